"""Stretches of rows, many at a time. Each is half-open, as in `range`."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from batchlens.core.arrays import Array, Bools, Ints

NO_ROWS: Ints = np.empty(0, np.int64)
_FAR = 2**61


@dataclass(frozen=True, eq=False)
class Stretches:
    """The rows of `range(first, stop, step)` for each stretch, end to end, never spelled out.

    Stretches ascend, do not overlap, and are not empty. Work on them grows with their number
    and not with that of the rows.
    """

    firsts: Ints
    stops: Ints
    step: int = 1

    @classmethod
    def between(cls, firsts: Ints, stops: Ints, step: int = 1) -> "Stretches":
        """Leaves the empty ones out."""
        holds_rows = firsts < stops
        return cls(firsts[holds_rows], stops[holds_rows], step)

    @classmethod
    def of_rows(cls, rows: Ints) -> "Stretches":
        return cls(rows, rows + 1).widened()

    @cached_property
    def _rows_before(self) -> Ints:
        return np.append(0, np.cumsum(-((self.firsts - self.stops) // self.step)))

    def __len__(self) -> int:
        return int(self._rows_before[-1])

    def __getitem__(self, index: Ints | int) -> Any:
        stretch = self._rows_before.searchsorted(index, side="right") - 1
        return self.firsts[stretch] + (index - self._rows_before[stretch]) * self.step

    def __array__(self, dtype: object = None, copy: object = None) -> Array:
        return spread(self.firsts, np.diff(self._rows_before), self.step)

    def count_before(self, rows: Ints | int) -> Any:
        stretch = self.stops.searchsorted(rows, side="right")
        inside = np.maximum(rows - self._firsts_then_far[stretch], 0)
        return self._rows_before[stretch] - (-inside // self.step)

    @cached_property
    def _firsts_then_far(self) -> Ints:
        return np.append(self.firsts, _FAR)

    def moved(self, rows: int) -> "Stretches":
        return Stretches(self.firsts + rows, self.stops + rows, self.step)

    def flags(self, count: int) -> Bools:
        """Which of `count` rows lie in a stretch."""
        bounds = np.column_stack([self.firsts, self.stops]).ravel()
        sizes = np.diff(bounds, prepend=0, append=count)
        return np.repeat(np.arange(len(sizes)) % 2 == 1, sizes)

    def within(self, other: "Stretches") -> "Stretches":
        """The rows that lie in one of the other's stretches."""
        low = other.stops.searchsorted(self.firsts, side="right")
        overlaps = other.firsts.searchsorted(self.stops) - low
        theirs, own_firsts = spread(low, overlaps), self.firsts.repeat(overlaps)
        firsts = np.maximum(own_firsts, other.firsts[theirs])
        if self.step > 1:
            firsts += (own_firsts - firsts) % self.step
        stops = np.minimum(self.stops.repeat(overlaps), other.stops[theirs])
        return Stretches.between(firsts, stops, self.step)

    def clear_of(self, before: int = 0, after: int = 0) -> "Stretches":
        """All that is left when each stretch is widened by so many rows and taken away."""
        firsts, stops = np.append(-_FAR, self.stops + after), np.append(self.firsts - before, _FAR)
        return Stretches.between(firsts, stops)

    def joined(self, other: "Stretches") -> "Stretches":
        """The rows that lie in either."""
        return self.clear_of().within(other.clear_of()).clear_of() if len(other.firsts) else self

    def widened(self, before: int = 0, after: int = 0) -> "Stretches":
        """Stretches that come to overlap are joined."""
        return self.clear_of(before, after).clear_of()


NO_STRETCHES = Stretches(NO_ROWS, NO_ROWS)


def runs(flags: Bools) -> Stretches:
    """The stretches in which `flags` is true."""
    changes = np.flatnonzero(flags[1:] != flags[:-1]) + 1
    ends = np.flatnonzero(flags[:1]), changes, np.flatnonzero(flags[-1:]) + len(flags)
    firsts, stops = np.concatenate(ends).reshape(-1, 2).T.copy()
    return Stretches(firsts, stops)


def merged(*rows: Ints) -> Ints:
    """As `np.union1d`, but in linear time for rows that ascend."""
    joined = np.concatenate(rows)
    joined.sort(kind="stable")
    return joined.compress(np.diff(joined, prepend=-1) > 0)


def spread(firsts: Ints, counts: Ints, stride: int = 1) -> Ints:
    """`range(first, first + count * stride, stride)` for each stretch, end to end."""
    before = np.cumsum(counts) - counts
    rows: Ints = np.repeat(firsts - before * stride, counts)
    rows += np.arange(0, len(rows) * stride, stride)
    return rows
