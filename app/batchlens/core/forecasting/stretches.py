"""Stretches of rows, many at a time. Each is half-open, as in `range`."""

import numpy as np

from batchlens.core.arrays import Bools, Ints

NO_ROWS: Ints = np.empty(0, np.int64)


def covered(count: int, firsts: Ints, stops: Ints) -> Bools:
    """Which of `count` rows lie in a stretch. `firsts` ascends, and stretches may overlap."""
    bounds = np.empty(2 * len(firsts) + 2, np.int64)
    bounds[0], bounds[1:-1:2], bounds[2:-1:2], bounds[-1] = 0, firsts, stops, count
    bounds = np.maximum.accumulate(bounds.clip(0, count))
    inside = np.zeros(len(bounds) - 1, np.bool_)
    inside[1::2] = True
    return np.repeat(inside, np.diff(bounds))


def runs(flags: Bools) -> tuple[Ints, Ints]:
    """The firsts and stops of the stretches in which `flags` is true."""
    changes = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return changes[::2], changes[1::2]


def spread(firsts: Ints, counts: Ints, stride: int = 1) -> Ints:
    """`range(first, first + count * stride, stride)` for each stretch, end to end."""
    before = np.cumsum(counts) - counts
    rows: Ints = np.repeat(firsts - before * stride, counts)
    rows += np.arange(0, len(rows) * stride, stride)
    return rows
