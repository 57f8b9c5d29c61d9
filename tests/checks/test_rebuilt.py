"""The series that windows were cut from, however they come."""

import numpy as np
import pytest

from batchlens.checks import rebuilt
from batchlens.checks.rebuilt import rebuilt_series
from batchlens.core.captured.feed import CapturedFeed
from batchlens.core.captured.intake import to_batch
from batchlens.core.recipe import Recipe
from tests.checks.making import in_batches, rows_of, walk, windows


def rebuild(batches, held_out=()):
    return rebuilt_series(
        CapturedFeed(list(map(to_batch, batches)), Recipe(), None, list(map(to_batch, held_out)))
    )


@pytest.mark.parametrize("seed", range(25))
def test_shuffled_and_repeated_windows_give_their_series(seed, monkeypatch):
    monkeypatch.setattr(rebuilt, "_WAITING_BYTES", 20_000)
    monkeypatch.setattr("batchlens.checks.blocks._BLOCK_CELLS", 500)
    random = np.random.default_rng(seed)
    width, horizon = random.integers(6, 40), random.integers(1, 9)
    stride, count = random.integers(1, width - 3), random.integers(20, 90)
    series = walk((count - 1) * stride + width + horizon, 2, seed)
    order = random.permutation(np.r_[:count, random.integers(count, size=count)])
    found = rebuild(in_batches(rows_of(windows(series, width, horizon, stride), order), 7))
    np.testing.assert_allclose(found.values[:, :2], series, atol=1e-4)
    assert found.training.ends.sum() == 2 * count
    assert found.is_certain


def test_the_series_of_a_panel_stay_apart():
    found = rebuild([windows(walk(size, seed=size)) for size in (30, 50, 70)])
    assert sorted(np.diff(found.edges)) == [30, 50, 70]


@pytest.mark.parametrize("side", [np.s_[:], np.s_[::-1]], ids=["right", "left"])
def test_padding_is_no_part_of_it(side):
    series, x, mask = walk(60, 1), np.zeros((55, 20, 1)), np.zeros((55, 20), bool)
    for row, end in enumerate(range(5, 60)):
        seen = series[max(end - 20, 0) : end]
        mask[row] = (np.arange(20) < len(seen))[side]
        x[row, mask[row]] = seen
    found = rebuild([{"x": x, "mask": mask, "y": series[5:, None]}])
    np.testing.assert_allclose(found.values[:, :1], series, atol=1e-4)


def test_only_the_shared_targets_are_leaked():
    series = walk(100)
    found = rebuild([windows(series[:70], 8, 3)], [windows(series[57:], 8, 3)])
    assert np.flatnonzero(found.leaked).tolist() == [65, 66, 67, 68, 69]


def test_a_periodic_series_has_no_certain_time_line():
    found = rebuild([windows(np.tile(walk(40), (5, 1)))])
    assert (found.is_periodic, found.is_certain) == (True, False)


def test_a_long_horizon_joins_the_parts():
    series = walk(300)
    found = rebuild([windows(series[:200], 24, 24)], [windows(series[176:], 24, 24)])
    np.testing.assert_array_equal(found.values[:, :2], series)
    assert (found.is_certain, found.leaked.any()) == (True, False)
