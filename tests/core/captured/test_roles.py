import numpy as np
import pytest

from batchlens.core.batch.documents import document_starts
from batchlens.core.batch.labels import read_labels
from batchlens.core.batch.steps import real_steps
from batchlens.core.captured.feed import CapturedFeed
from batchlens.core.captured.intake import to_batch
from batchlens.core.recipe import Recipe
from tests.checks.making import END, PAD, causal, packed, shifted, texts, walk, windows

IDS, MASK, LABELS = causal().values()
X, Y = windows(walk(20)).values()


def opened(*batches, **facts):
    return CapturedFeed([to_batch(batch) for batch in batches], Recipe().changed(**facts))


@pytest.mark.parametrize(
    ("source", "roles"),
    [
        ((IDS, MASK, LABELS), "ids mask labels"),
        ((IDS, LABELS, MASK == 0), "ids labels padding-mask"),
        ((IDS, MASK.sum(1), np.array([0, 1, 1, 0, 2])), "ids lengths classes"),
        ((IDS, MASK * 0, MASK, LABELS), "ids other mask labels"),
        (
            {"token_type_ids": MASK * 0, "inputIds": IDS, "special_tokens_mask": IDS < 50},
            "other ids other",
        ),
        (
            {"net": {"src_tokens": IDS, "src_lengths": MASK.sum(1)}, "target": LABELS},
            "ids lengths labels",
        ),
        ({"src": IDS, "tgt": IDS, "tgt_mask": np.tri(11) > 0}, "ids decoder-ids decoder-mask"),
        ({"premise": IDS, "hypothesis": IDS[::-1], "label": np.zeros(5, int)}, "ids ids classes"),
        (
            {"input_ids": IDS, "start_positions": np.ones(5, int), "id": np.arange(5)},
            "ids other other",
        ),
        ({"history": X, "horizon": Y}, "values targets"),
        (packed(), "ids labels positions boundaries segments attention"),
        (tuple(packed().values()), "ids labels positions boundaries other attention"),
    ],
)
def test_guessed_roles(source, roles):
    assert " ".join(field.role for field in opened(source).batch(0).fields) == roles


def test_corrections_outrank_guesses():
    feed = opened({"a": X, "b": Y}, roles="b=other", axes="a=batch:features:length")
    first, second = feed.batch(0).fields
    assert first.signature() == "float32 (batch 13, features 7, length 2)"
    assert second.role == "other"


def test_a_square_batch_takes_its_axes_from_the_others():
    feed = opened(*((X[:size].swapaxes(0, 1), Y[:size, 0, 0]) for size in (7, 4)))
    assert feed.batch(0).fields[0].axes == ("length", "batch", "features")


def test_inferred_facts_are_shown_and_stated_ones_win():
    batch = causal(texts(start=()), pad=END)
    assert opened(batch).resolved() == {
        "pad_id": "17 (inferred)",
        "eos_id": "17 (inferred)",
        "task": "causal-lm (inferred)",
    }
    feed = opened(batch, eos_id=5, task="seq2seq")
    assert (feed.specials.pad, feed.specials.end, list(feed.resolved())) == (END, (5,), ["pad_id"])


@pytest.mark.parametrize("side", ["left", "right"])
def test_real_steps_whatever_says_so(side):
    ids, mask, _ = causal(side=side).values()
    floats = np.where(mask, ids, -9.0)[..., None]
    for source, facts in (
        ({"ids": ids, "mask": mask}, {}),
        ({"ids": ids, "mask": 1 - mask}, {}),
        ({"ids": ids.T, "mask": mask.T}, {}),
        ({"ids": ids, "mask": np.where(mask, 0, -np.inf)}, {}),
        ({"ids": ids, "lengths": mask.sum(1)}, {}),
        (ids, {"pad_id": PAD}),
        (floats, {"mask_value": -9}),
    ):
        feed = opened(source, **facts)
        assert np.array_equal(real_steps(feed.batch(0), feed.facts), mask)


@pytest.mark.parametrize("offset", [0, 1])
def test_each_position_predicts_the_next_token_wherever_the_shift_is_done(offset):
    feed = opened((IDS, MASK, shifted(LABELS) if offset else LABELS))
    labels = read_labels(feed.batch(0), feed.facts)
    predicted, trained = labels.predictions()
    assert labels.offset == offset
    assert predicted[0][trained[0]].tolist() == texts()[0][1:]
    assert trained[0, 0]


@pytest.mark.parametrize("name", ["position_ids", "cu_seqlens", "seq_idx", "attention_mask"])
def test_document_starts_from_any_one_field(name):
    feed = opened({key: packed()[key] for key in ("input_ids", name)})
    assert np.flatnonzero(document_starts(feed.batch(0), feed.facts)).tolist() == [5, 12]
