"""A shard in which only some documents have their end token."""

import numpy as np
import pytest

import batchlens

END = 7


def findings(path, lengths, has_end):
    random = np.random.default_rng(0)
    ids = random.integers(10, 5000, sum(lengths), np.uint16)
    ids[np.cumsum(lengths)[has_end] - 1] = END
    ids.tofile(path / "train.bin")
    return batchlens.check(path / "train.bin", eos_id=END, vocab_size=5000).findings


@pytest.mark.parametrize(
    "lacking", [[(0, 200)], [(200, 400)], [(50, 150), (250, 380)], [(12, 400)]]
)
def test_a_part_without_end_tokens_is_found_where_it_begins(tmp_path, lacking):
    lengths, has_end = np.random.default_rng(1).integers(20, 200, 400), np.ones(400, bool)
    for start, stop in lacking:
        has_end[start:stop] = False
    (finding,) = findings(tmp_path, lengths, has_end)
    assert finding.code == "eos-missing"
    assert f"first from token {lengths[: lacking[0][0]].sum():,} of train.bin" in finding.message


@pytest.mark.parametrize("seed", range(10))
def test_lengths_with_a_long_tail_pass(tmp_path, seed):
    lengths = np.random.default_rng(seed).lognormal(5, 1.5, 300).astype(int) + 2
    assert findings(tmp_path, lengths, np.ones(300, bool)) == []
