"""A column prepared for drawing: its lows and highs at every zoom, so that no spike is hidden."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from batchlens.core.arrays import CACHED_ROWS, Floats, Ints, Numbers
from batchlens.core.runtime.progress import allow_cancel
from batchlens.core.stretches import runs

_FINEST_BLOCK = 32
_GROWTH = 4
_COARSEST_ENTRIES = 256


@dataclass(frozen=True, eq=False)
class _Level:
    # Each entry stands for this many rows.
    block: int
    lows: Floats
    highs: Floats


def _extremes(lows: Floats, highs: Floats, block: int) -> tuple[Floats, Floats]:
    firsts = np.arange(0, len(lows), block)
    return np.fmin.reduceat(lows, firsts), np.fmax.reduceat(highs, firsts)


class Curve:
    """Building one reads every value, so do that away from the GUI thread."""

    def __init__(self, name: str, values: Numbers, order: Ints | None = None) -> None:
        """Row i is `values[order[i]]`. NaN is a missing value."""
        self.name = name
        self._values, self._order = values, order
        self.row_count = len(values if order is None else order)
        missing = np.empty(self.row_count, np.bool_)
        pieces = []
        for first in range(0, self.row_count, CACHED_ROWS):
            allow_cancel()
            piece = self.values(first, first + CACHED_ROWS)
            np.isnan(piece, out=missing[first : first + CACHED_ROWS])
            pieces.append(_extremes(piece, piece, _FINEST_BLOCK))
        self.holes = runs(missing)
        self._levels: list[_Level] = []
        if self.row_count > _COARSEST_ENTRIES:
            self._levels.append(_Level(_FINEST_BLOCK, *np.concatenate(pieces, axis=1)))
            while len((last := self._levels[-1]).lows) > _COARSEST_ENTRIES:
                coarser = _extremes(last.lows, last.highs, _GROWTH)
                self._levels.append(_Level(last.block * _GROWTH, *coarser))

    def values(self, first: int, stop: int) -> Floats:
        rows = slice(first, stop)
        return self._values[rows if self._order is None else self._order[rows]]

    def envelope(self, edges: Ints) -> tuple[Floats, Floats]:
        """The lowest and highest value between each two of the strictly rising `edges`.

        Inner edges are rounded to blocks of at most half a typical stretch. The outer two are
        exact, so nothing from beyond them, such as another series, gets in.
        """
        first, stop = int(edges[0]), int(edges[-1])
        typical = (stop - first) / len(edges)
        level = next((one for one in reversed(self._levels) if 2 * one.block <= typical), None)
        if level is None or stop - first < 2 * level.block:
            values, firsts = self.values(first, stop), edges[:-1] - first
            return np.fmin.reduceat(values, firsts), np.fmax.reduceat(values, firsts)
        block = level.block
        inner = slice(-(-first // block), stop // block)
        head, tail = self.values(first, inner.start * block), self.values(inner.stop * block, stop)
        firsts = (edges[:-1] // block).clip(inner.start, inner.stop - 1) - inner.start

        def extremes(pick: np.ufunc, blocks: Floats) -> Floats:
            found: Floats = pick.reduceat(blocks[inner], firsts)
            found[0] = pick.reduce(head, initial=found[0])
            found[-1] = pick.reduce(tail, initial=found[-1])
            return found

        return extremes(np.fmin, level.lows), extremes(np.fmax, level.highs)


# The values that stand in for the missing ones at some rows; NaN where there is none.
StandIns = Callable[[Ints], Floats]
