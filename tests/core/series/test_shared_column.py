"""A shared column against the plain array that it stands for."""

import numpy as np
import pytest

from batchlens.core.series.shared_column import SharedColumn


@pytest.mark.parametrize("seed", range(20))
def test_it_reads_as_its_slices_end_to_end(seed):
    random = np.random.default_rng(seed)
    values = random.integers(1, 5, 12).cumsum()
    extents = [sorted(random.choice(13, 2, replace=False)) for _ in range(random.integers(1, 6))]
    places = np.concatenate([np.arange(first, stop) for first, stop in extents])
    firsts, stops = np.transpose(extents)
    edges, plain = np.append(0, np.cumsum(stops - firsts)), values[places]
    column = SharedColumn(values, firsts, edges)

    assert np.array_equal(column, plain)
    for rows in (0, -1, slice(1, None, 2), random.integers(len(plain), size=(2, 3))):
        assert np.array_equal(column[rows], plain[rows])
    assert np.array_equal(40 - column, 40 - plain)
    assert np.array_equal(column >= plain[::-1], plain >= plain[::-1])
    assert np.array_equal(column.sorted()[:], np.sort(plain))
    assert np.array_equal(SharedColumn.by_series(stops, edges), stops.repeat(np.diff(edges)))

    asked = np.array([0, 3, 4, 11])
    rows, which = column.rows_stepping_to(asked)
    assert np.array_equal(rows, np.setdiff1d(np.flatnonzero(np.isin(places, asked)), edges))
    assert np.array_equal(asked[which], places[rows])
