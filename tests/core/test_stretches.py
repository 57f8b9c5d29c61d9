"""Stretches against plain sets of rows."""

import numpy as np
import pytest

from batchlens.core.stretches import Stretches, runs

ROWS = 60


def some_stretches(random, step=1):
    found = runs(random.random(ROWS) < random.choice([0, 0.2, 0.8, 1]))
    pairs = zip(found.firsts, found.stops, strict=True)
    rows = [row for first, stop in pairs for row in range(first, stop, step)]
    return Stretches(found.firsts, found.stops, step), rows


@pytest.mark.parametrize("seed", range(60))
def test_stretches_act_as_their_rows(seed):
    random = np.random.default_rng(seed)
    stretches, rows = some_stretches(random, step=int(random.integers(1, 4)))
    other, other_rows = some_stretches(random)
    before, after = random.integers(4, size=2).tolist()
    near = {row + move for row in other_rows for move in range(-before, after + 1)}
    everywhere = np.arange(-2, ROWS + 2)

    assert np.asarray(stretches).tolist() == stretches[np.arange(len(stretches))].tolist() == rows
    assert stretches.count_before(everywhere).tolist() == np.searchsorted(rows, everywhere).tolist()
    assert np.flatnonzero(other.flags(ROWS)).tolist() == other_rows
    assert np.asarray(other.widened(before, after)).tolist() == sorted(near)
    assert np.asarray(stretches.within(other)).tolist() == sorted({*rows} & {*other_rows})
    clear = stretches.within(other.clear_of(before, after))
    assert np.asarray(clear).tolist() == sorted({*rows} - near)
