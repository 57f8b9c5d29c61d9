"""Sliding windows. A window is nothing but the row at which it starts.

With window 3, horizon 1 and stride 2, eight rows give (8 - 3 - 1) // 2 + 1 = 3 candidates:

    row       0 1 2 3 4 5 6 7
    start 0   x x x y
    start 2       x x x y
    start 4           x x x y

Each obstacle spoils one stretch of starts. A time gap between rows 4 and 5 spoils the starts
2 to 4, whose windows hold both rows. The ledger notes what became of every candidate.
"""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

import numpy as np

from batchlens.core.arrays import Array, Bools, Ints
from batchlens.core.forecasting.stretches import covered, runs, spread

# An unset window is the first of these that keeps this share of what a window of 1 would.
_USUAL_WINDOWS = (24, 12, 8, 5, 3, 2, 1)
_SHARE_TO_KEEP = 0.6


class Reason(StrEnum):
    """Why a candidate is dropped. One with several reasons counts under the first."""

    GAP = "time gap"
    REPEAT = "repeated time"
    MISSING = "missing value"
    SPLIT = "crosses the split"


_NO_CANDIDATE, _KEPT = 0, 1
_DROPPED = {reason: code for code, reason in enumerate(Reason, start=2)}


@dataclass(frozen=True)
class Shape:
    window: int
    horizon: int
    stride: int

    @property
    def span(self) -> int:
        return self.window + self.horizon

    def candidates(self, rows: Ints) -> Ints:
        """How many windows fit into series of these lengths."""
        return np.maximum((rows - self.span) // self.stride + 1, 0)

    def input_rows(self, starts: Ints) -> Ints:
        """(windows, window) row numbers."""
        return starts[:, None] + np.arange(self.window)

    def target_rows(self, starts: Ints) -> Ints:
        """(windows, horizon) row numbers."""
        return starts[:, None] + np.arange(self.window, self.span)


@dataclass(frozen=True, eq=False)
class Obstacles:
    """Ascending row numbers. A gap, repeat or cut lies between its row and the one before."""

    gaps: Ints
    repeats: Ints
    cuts: Ints
    missing_inputs: Ints
    missing_targets: Ints


@dataclass(frozen=True, eq=False)
class Ledger:
    """candidates = kept + dropped."""

    # For each row, what became of the window that starts there.
    verdicts: Array

    @cached_property
    def kept(self) -> int:
        return int(np.count_nonzero(self.kept_starts()))

    @cached_property
    def dropped(self) -> dict[Reason, int]:
        counts = {reason: int(np.count_nonzero(self.dropped_starts(reason))) for reason in Reason}
        return {reason: count for reason, count in counts.items() if count}

    @property
    def candidates(self) -> int:
        return self.kept + sum(self.dropped.values())

    def kept_starts(self) -> Bools:
        return np.equal(self.verdicts, _KEPT)

    def dropped_starts(self, reason: Reason) -> Bools:
        return np.equal(self.verdicts, _DROPPED[reason])


def slide(edges: Ints, shape: Shape, obstacles: Obstacles) -> Ledger:
    """Judge every window of the series that lie between consecutive `edges`."""
    count, window, span = int(edges[-1]), shape.window, shape.span
    verdicts = _candidate_starts(edges, shape).view(np.uint8)

    def drop(reason: Reason, rows: Ints, first_step: int, stop_step: int) -> None:
        """Drop the windows that have one of `rows` among these of their steps."""
        if len(rows) and first_step < stop_step:
            spoiled = covered(count, rows - stop_step + 1, rows - first_step + 1)
            verdicts[spoiled & (verdicts == _KEPT)] = _DROPPED[reason]

    # A window may begin just after a gap, so its step 0 does not count.
    drop(Reason.GAP, obstacles.gaps, 1, span)
    drop(Reason.REPEAT, obstacles.repeats, 1, span)
    drop(Reason.MISSING, obstacles.missing_inputs, 0, window)
    drop(Reason.MISSING, obstacles.missing_targets, window, span)
    # Inputs may look back across the split; the targets must all lie on one side of it.
    drop(Reason.SPLIT, obstacles.cuts, window + 1 if shape.horizon else 1, span)
    return Ledger(verdicts)


def _candidate_starts(edges: Ints, shape: Shape) -> Bools:
    firsts, counts = edges[:-1], shape.candidates(np.diff(edges))
    if shape.stride == 1:
        return covered(int(edges[-1]), firsts, firsts + counts)
    flags = np.zeros(edges[-1], np.bool_)
    flags[spread(firsts, counts, shape.stride)] = True
    return flags


def judge_whole(bounds: Ints, missing: Ints) -> Ledger:
    """The ledger when each stretch between `bounds` is one item, however long."""
    verdicts = np.full(bounds[-1], _NO_CANDIDATE, np.uint8)
    holes = np.diff(np.searchsorted(missing, bounds))
    verdicts[bounds[:-1]] = np.where(holes > 0, _DROPPED[Reason.MISSING], _KEPT)
    return Ledger(verdicts)


def rows_of_dropped(ledger: Ledger, reason: Reason, span: int) -> tuple[Ints, Ints]:
    """The stretches of rows that the windows dropped for `reason` would have covered."""
    firsts, stops = runs(ledger.dropped_starts(reason))
    return runs(covered(len(ledger.verdicts), firsts, stops + span - 1))


def fitting_window(edges: Ints, obstacles: Obstacles, horizon: int) -> int:
    """A usual window size that these series and their obstacles leave room for."""
    is_wall = np.zeros(edges[-1] + 1, np.bool_)
    holes = np.concatenate([obstacles.missing_inputs, obstacles.missing_targets])
    for rows in (edges, obstacles.gaps, obstacles.repeats, holes, holes + 1):
        is_wall[rows] = True
    clear = np.diff(np.flatnonzero(is_wall))
    clear = clear[clear > 1]
    kept = {size: Shape(size, horizon, 1).candidates(clear).sum() for size in _USUAL_WINDOWS}
    enough = max(kept[1] * _SHARE_TO_KEEP, 1)
    return next((size for size in _USUAL_WINDOWS if kept[size] >= enough), 1)
