"""Sliding windows. A window is nothing but the row at which it starts.

With window 3, horizon 1 and stride 2, eight rows give (8 - 3 - 1) // 2 + 1 = 3 candidates:

    row       0 1 2 3 4 5 6 7
    start 0   x x x y
    start 2       x x x y
    start 4           x x x y

Each obstacle spoils one stretch of starts. A time gap between rows 4 and 5 spoils the starts
2 to 4, whose windows hold both rows. The ledger notes what became of every candidate.

The stride counts absent rows too, so that windows which begin at midnight still do after a gap.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from itertools import pairwise

import numpy as np

from batchlens.core.arrays import Bools, Ints
from batchlens.core.stretches import Stretches, merged

# An unset window is the first of these that keeps this share of what a window of 1 would.
_USUAL_WINDOWS = (24, 12, 8, 5, 3, 2, 1)
_SHARE_TO_KEEP = 0.6


class DropReason(StrEnum):
    """Why a candidate is dropped. One with several reasons counts under the first."""

    GAP = "time gap"
    RATE = "change of rate"
    REPEAT = "repeated time"
    MISSING = "missing value"
    MIXED = "mixed labels"
    UNUSED = "in no part"
    SPLIT = "crosses the split"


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

    def steps_of(self, field: str) -> range:
        """The steps of a window that a field of the batch holds, or that its mask does."""
        if field.startswith(("y", "x_future")):
            return range(self.window, self.span) or range(self.window - 1, self.window)
        return range(self.window)


@dataclass(frozen=True, eq=False)
class Obstacles:
    """A gap, change, repeat or cut lies between its row and the one before."""

    gaps: Stretches
    rate_changes: Stretches
    repeats: Stretches
    label_changes: Stretches
    cuts: Stretches
    # The rows between the parts and after them.
    unused: Stretches
    # For each field of the batch, the rows that it cannot hold.
    missing: Mapping[str, Stretches]


@dataclass(frozen=True, eq=False)
class Ledger:
    """candidates = kept + dropped."""

    # The starts of all candidates, then those that are left after each `DropReason` in turn.
    survivors: tuple[Stretches, ...]

    @property
    def candidate_starts(self) -> Stretches:
        return self.survivors[0]

    @property
    def candidates(self) -> int:
        return len(self.candidate_starts)

    @property
    def kept_starts(self) -> Stretches:
        return self.survivors[-1]

    @property
    def kept(self) -> int:
        return len(self.kept_starts)

    @cached_property
    def dropped(self) -> dict[DropReason, int]:
        counts = {reason: len(before) - len(after) for reason, (before, after) in self._steps}
        return {reason: count for reason, count in counts.items() if count}

    def dropped_starts(self, reason: DropReason) -> Stretches:
        before, after = dict(self._steps)[reason]
        return before.within(after.clear_of())

    @property
    def _steps(self) -> Iterator[tuple[DropReason, tuple[Stretches, Stretches]]]:
        return zip(DropReason, pairwise(self.survivors), strict=True)


def candidate_starts(edges: Ints, shape: Shape, jumps: Ints, absent: Ints) -> Stretches:
    """Every stride of each series, as if so many `absent` rows stood before each of `jumps`."""
    matters = absent % shape.stride != 0
    firsts = merged(edges[:-1], jumps[matters])
    series = edges.searchsorted(firsts, side="right") - 1
    lacking = np.zeros(len(firsts), np.int64)
    np.add.at(lacking, firsts.searchsorted(jumps[matters]), absent[matters])
    lacking = lacking.cumsum()
    steps_taken = firsts - edges[series] + lacking - lacking[firsts.searchsorted(edges[series])]
    stops = np.minimum(np.append(firsts[1:], edges[-1]), edges[series + 1] - shape.span + 1)
    return Stretches.between(firsts + -steps_taken % shape.stride, stops, shape.stride)


def slide(candidates: Stretches, shape: Shape, obstacles: Obstacles) -> Ledger:
    """Judge the windows that begin at `candidates`."""
    window, span = shape.window, shape.span

    def avoiding(starts: Stretches, rows: Stretches, steps: range) -> Stretches:
        """The windows that have none of `rows` among these of their steps."""
        return starts.within(rows.clear_of(steps.stop - 1, -steps.start)) if steps else starts

    # A window may begin just after a gap, so its step 0 does not count.
    unbroken = avoiding(candidates, obstacles.gaps, range(1, span))
    steady = avoiding(unbroken, obstacles.rate_changes, range(1, span))
    unrepeated = avoiding(steady, obstacles.repeats, range(1, span))
    complete = unrepeated
    for field, rows in obstacles.missing.items():
        complete = avoiding(complete, rows, shape.steps_of(field))
    unmixed = avoiding(complete, obstacles.label_changes, range(1, window))
    # Inputs may look back across the split; the targets must all lie in one part.
    judged = shape.steps_of("y") if "y" in obstacles.missing else range(span)
    used = avoiding(unmixed, obstacles.unused, judged)
    kept = avoiding(used, obstacles.cuts, judged[1:])
    return Ledger((candidates, unbroken, steady, unrepeated, complete, unmixed, used, kept))


def judge_whole(pieces: Stretches, obstacles: Obstacles) -> Ledger:
    """The ledger when each of `pieces` is one item, however long."""

    def is_clear(rows: Stretches, skipped: int = 0) -> Bools:
        return np.asarray(
            rows.count_before(pieces.stops) == rows.count_before(pieces.firsts + skipped)
        )

    is_complete = np.logical_and.reduce([*map(is_clear, obstacles.missing.values())])
    is_kept = is_complete & is_clear(obstacles.label_changes, 1)
    every, complete, kept = (
        Stretches.of_rows(pieces.firsts[which]) for which in (..., is_complete, is_kept)
    )
    return Ledger((every, every, every, every, complete, kept, kept, kept))


def fitting_window(edges: Ints, obstacles: Obstacles, horizon: int) -> int:
    """A usual window size that these series and their obstacles leave room for."""
    clear = Stretches(edges[:-1], edges[1:])
    for holes in obstacles.missing.values():
        clear = clear.within(holes.clear_of())
    for breaks in (
        obstacles.gaps,
        obstacles.rate_changes,
        obstacles.repeats,
        obstacles.label_changes,
    ):
        clear = clear.within(breaks.clear_of(after=-1))
    lengths = clear.stops - clear.firsts
    lengths = lengths[lengths > 1]
    kept = {size: Shape(size, horizon, 1).candidates(lengths).sum() for size in _USUAL_WINDOWS}
    enough = max(kept[1] * _SHARE_TO_KEEP, 1)
    return next((size for size in _USUAL_WINDOWS if kept[size] >= enough), 1)
