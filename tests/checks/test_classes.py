import numpy as np
import pytest
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

import batchlens
from tests.checks.making import (
    CAUSAL,
    IDS,
    IGNORE,
    alarms,
    causal,
    padded,
    unlabelled,
)

PIECES = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "sun", "rain", "moon", "##bow", "##light", "##s"]


@pytest.mark.parametrize(
    ("classes", "facts", "is_wrong"),
    [
        ([0, 1, 2, 2, 1], {"num_labels": 3}, False),
        ([1, 2, 3, 3, 1], {"num_labels": 3}, True),
        ([0, IGNORE, 2, 2, 1], {"num_labels": 3}, False),
        ([0, -1, 2, 2, 1], {"task": "classification"}, True),
        ([1, -1, 1, 1, -1], {"task": "classification"}, False),
        ([4, -7, 2, 2, 1], {}, False),
        ([4, 7, 2, 2, 1], {"num_labels": 1}, False),
        ([4.5, -7.0, 2.0, 2.0, 1.0], {"num_labels": 3}, False),
    ],
)
def test_classes_outside_the_table(classes, facts, is_wrong):
    found = alarms(unlabelled() | {"labels": np.array(classes)}, **facts)
    assert found == (["label-out-of-range"] if is_wrong else [])


def test_tags_and_tokens_outside_the_table():
    batch = causal()
    tagged = batch | {"labels": np.where(batch["labels"] < 0, IGNORE, batch["labels"] % 5)}
    assert alarms(tagged, task="tagging", num_labels=5) == []
    assert alarms(tagged, task="tagging", num_labels=4) == ["label-out-of-range"]
    assert alarms(batch, **CAUSAL, vocab_size=500) == ["id-out-of-range"]
    batch["labels"][:, :2] = -1
    assert alarms(batch, **CAUSAL) == ["label-out-of-range"]
    batch["labels"][batch["labels"] < 0] = -1
    assert alarms(batch, **CAUSAL) == ["padding-in-loss"]


@pytest.fixture(scope="module")
def pieces(tmp_path_factory):
    made = Tokenizer(models.WordPiece({piece: n for n, piece in enumerate(PIECES)}))
    made.pre_tokenizer, made.decoder = pre_tokenizers.Whitespace(), decoders.WordPiece()
    made.add_special_tokens(PIECES[:4])
    path = tmp_path_factory.mktemp("pieces") / "tokenizer.json"
    made.save(str(path))
    return path


def tagged(spread, with_words=False):
    """`spread` gives the labels of a word's pieces, from its tag and their number."""
    rng, rows, labels, words = np.random.default_rng(0), [], [], []
    for _ in range(16):
        sizes = rng.choice([1, 1, 2, 3], rng.integers(4, 10))
        ids = [i for size in sizes for i in (rng.integers(4, 7), *rng.integers(7, 10, size - 1))]
        tags = [label for size in sizes for label in spread(int(rng.integers(4)), int(size))]
        rows.append([2, *ids, 3])
        labels.append([IGNORE, *tags])
        words.append([-1, *np.repeat(range(len(sizes)), sizes)])
    batch = unlabelled(rows, 0)
    width = batch["input_ids"].shape[1]
    batch["labels"] = padded(labels, IGNORE, width=width)
    return batch | ({"word_ids": padded(words, -1, width=width)} if with_words else {})


SPREADS = {
    "first": (lambda tag, size: [tag] + [IGNORE] * (size - 1), []),
    "last": (lambda tag, size: [IGNORE] * (size - 1) + [tag], []),
    "all": (lambda tag, size: [tag] * size, []),
    "per word": (lambda tag, _: [tag], ["labels-misaligned"]),
    "some": (
        lambda tag, size: [tag] + [tag if tag % 2 else IGNORE] * (size - 1),
        ["labels-misaligned"],
    ),
}


@pytest.mark.parametrize("name", SPREADS)
def test_tags_beside_the_pieces_of_words(pieces, name):
    spread, wanted = SPREADS[name]
    assert alarms(tagged(spread), tokenizer=pieces, task="tagging") == wanted
    assert alarms(tagged(spread, with_words=True), task="tagging") == wanted
    assert alarms(tagged(spread), task="tagging") == (wanted if name == "per word" else [])


def test_tags_that_may_be_a_feature_may_be_padded_with_a_tag():
    batch = unlabelled()
    batch["pos_tags"] = batch["input_ids"] % 4 * batch["attention_mask"]
    assert alarms(batch, **IDS) == []
    assert alarms(batch, **IDS, task="tagging") == ["padding-in-loss"]
    batch["labels"] = np.where(batch["attention_mask"], batch["input_ids"] % 3, IGNORE)
    report = batchlens.check(batch, **IDS, task="tagging")
    assert (report.codes, report.roles["labels"]) == ([], "labels")
