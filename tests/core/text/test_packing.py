import numpy as np
import polars as pl
import pytest

from batchlens.core.errors import InputError
from batchlens.core.text.packing import pack_best_fit, pack_wrapped
from batchlens.export.tensors import part_arrays
from batchlens_resources import SAMPLES
from tests.chats import decoded, opened


@pytest.fixture
def letters(tmp_path):
    (path := tmp_path / "letters.txt").write_text("a a a\nb b\nc c c c\n")
    return lambda **options: opened(path, tokenizer=None, **{"sos": False, **options})


def test_wrapped(letters):
    feed = letters(pack="wrapped", max_length=5)
    assert decoded(feed) == ["a a a <eos> b", "b <eos> c c c", "c <eos>"]
    positions = [[0, 1, 2, 3, 0], [0, 1, 0, 1, 2], [0, 1, 0, 0, 0]]
    assert part_arrays(feed)["position_ids"].tolist() == positions
    cost = {"rows": 3, "padding": 0.2, "padding_unpacked": 0.2, "examples_split": 2}
    assert feed.describe()["packing"] == pytest.approx({**cost, "tokens_cut": 0})
    assert [feed.origin(feed.batch(0), 1, step).line for step in range(5)] == [2, 2, 3, 3, 3]
    assert feed.cell_of(2, 3) == (0, 2, "input_ids", 0)


def test_best_fit(letters):
    assert decoded(letters(pack="best-fit", max_length=7)) == [
        "c c c c <eos>",
        "a a a <eos> b b <eos>",
    ]
    feed = letters(pack="best-fit", max_length=4, keep_eos=True, sos=True)
    assert decoded(feed) == ["<sos> a a <eos>", "<sos> b b <eos>", "<sos> c c <eos>"]
    assert feed.batch(0).cut.tolist() == [1, 0, 2]


@pytest.mark.parametrize("pack", ["wrapped", "best-fit"])
def test_the_padding_that_is_stated_is_that_of_the_batches(pack):
    options = {"max_length": 20, "pad_to": "longest", "batch_size": 4, "shuffle": True}
    packed, plain = (opened(SAMPLES / "reviews.txt", pack=p, **options) for p in (pack, "none"))
    for key, feed in ("padding", packed), ("padding_unpacked", plain):
        masks = [feed.batch(i).arrays()["attention_mask"].ravel() for i in range(feed.batch_count)]
        assert packed.describe()["packing"][key] == pytest.approx(1 - np.concatenate(masks).mean())


@pytest.mark.parametrize("pack", ["none", "best-fit"])
def test_a_token_that_gave_way_to_the_end_token_is_in_no_step(letters, pack):
    feed = letters(pack=pack, max_length=3, keep_eos=True)
    assert [feed.cell_of(0, index)[3] for index in range(3)] == [0, 1, None]


def test_packed_ids_know_their_row_of_the_table(tmp_path):
    pl.DataFrame({"input_ids": [[5, 6], [7, 8, 9]]}).write_parquet(path := tmp_path / "a.parquet")
    feed = opened(path, pack="wrapped", max_length=5)
    assert [feed.origin(feed.batch(0), 0, step).line for step in range(5)] == [1, 1, 2, 2, 2]


def test_classes_cannot_be_packed():
    with pytest.raises(InputError, match="--label-column none"):
        opened(SAMPLES / "sorted-reviews.csv", pack="wrapped")


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("pack", [pack_wrapped, pack_best_fit])
def test_every_step_is_packed_once(pack, seed):
    lengths = np.random.default_rng(seed).integers(0, 11, 50)
    packs = pack(lengths, 10)
    assert 0 < packs.row_lengths.min() <= packs.row_lengths.max() <= 10
    assert np.bincount(packs.examples, packs.lengths, 50).tolist() == lengths.tolist()
    # Two rows that would fit into one are a waste.
    assert np.sort(packs.row_lengths)[:2].sum() > 10
