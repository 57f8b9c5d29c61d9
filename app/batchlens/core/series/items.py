"""Which windows, or whole series, there are to batch."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from batchlens.core.arrays import Ints
from batchlens.core.errors import InputError, Remedy
from batchlens.core.order.splits import require_part
from batchlens.core.recipe.settings.batching import Part
from batchlens.core.recipe.settings.series import Pause
from batchlens.core.series.clock import DAY
from batchlens.core.series.scaled_values import ScaledValues
from batchlens.core.series.time_split import TimeSplit, unsplit
from batchlens.core.series.timeline import Timeline
from batchlens.core.series.windows import (
    DropReason,
    Ledger,
    Obstacles,
    Shape,
    candidate_starts,
    fitting_window,
    judge_whole,
    slide,
)
from batchlens.core.stretches import NO_ROWS, Stretches
from batchlens.core.wording import counted


@dataclass(frozen=True, eq=False)
class Items:
    split: TimeSplit
    ledger: Ledger
    # None where each item is a whole series, or as much of it as lies in one part.
    shape: Shape | None
    # How many kept windows cross a pause of each kind that is no gap.
    across_pauses: Mapping[Pause, int] = field(default_factory=dict)
    called: tuple[str, str] = ("window", "windows")

    @property
    def noun(self) -> tuple[str, str]:
        return self.called if self.shape else ("series", "series")

    @cached_property
    def counts(self) -> dict[Part, int]:
        return {part: len(starts) for part, starts in self._starts_by_part.items()}

    def starts(self, part: Part) -> Stretches:
        require_part(part, self.split.names)
        return self._starts_by_part[part]

    def stops(self, starts: Ints) -> Ints:
        if self.shape:
            return starts + self.shape.span
        stops = self.split.pieces.stops
        return stops[np.searchsorted(stops, starts, side="right")]

    def in_part(self, starts: Stretches, part: Part) -> Stretches:
        """A window belongs to the part that holds its last row."""
        last_step = self.shape.span - 1 if self.shape else 0
        return starts.within(self.split.rows_of(part).moved(-last_step))

    def dropped_rows(self, reason: DropReason) -> Stretches:
        """The rows that the items dropped for `reason` would have covered."""
        starts = self.ledger.dropped_starts(reason)
        if self.shape is None:
            return Stretches(np.asarray(starts), self.stops(np.asarray(starts)))
        if starts.step > self.shape.span:
            return Stretches.of_rows(np.asarray(starts)).widened(after=self.shape.span - 1)
        lasts = starts.stops - 1 - (starts.stops - 1 - starts.firsts) % starts.step
        return Stretches(starts.firsts, lasts + 1).widened(after=self.shape.span - 1)

    @cached_property
    def _starts_by_part(self) -> dict[Part, Stretches]:
        return {part: self.in_part(self.ledger.kept_starts, part) for part in self.split.names}


def find_obstacles(
    split: TimeSplit, at_gaps: bool, at_repeats: bool, fields: tuple[tuple[str, ScaledValues], ...]
) -> Obstacles:
    timeline, changes = fields[0][1].timeline, NO_ROWS
    if labels := dict(fields).get("labels"):
        values = timeline.in_order(labels.columns[0][:])
        changes = np.flatnonzero(values[1:] != values[:-1]) + 1
    pace = timeline.pace
    return Obstacles(
        gaps=Stretches.of_rows(pace.gaps if at_gaps else NO_ROWS),
        rate_changes=Stretches.of_rows(pace.rate_changes if at_gaps else NO_ROWS),
        repeats=Stretches.of_rows(pace.repeats if at_repeats else NO_ROWS),
        label_changes=Stretches.of_rows(changes),
        cuts=Stretches.of_rows(split.firsts[:, 1:].ravel()),
        unused=split.pieces.clear_of(),
        missing={name: readings.unusable_rows for name, readings in fields},
    )


def whole_series(split: TimeSplit, obstacles: Obstacles) -> Items:
    return Items(split, judge_whole(split.pieces, obstacles), None)


def latest_windows(timeline: Timeline, origins: Ints, shape: Shape, obstacles: Obstacles) -> Items:
    """`origins` are the last input rows, one for each series."""
    _require_room(timeline, shape)
    starts = origins + 1 - shape.window
    candidates = Stretches.of_rows(starts[starts >= timeline.edges[:-1]])
    return Items(unsplit(timeline.edges), slide(candidates, shape, obstacles), shape)


def sliding_windows(
    timeline: Timeline,
    split: TimeSplit,
    obstacles: Obstacles,
    window: int | None,
    horizon: int,
    stride: int,
    keeps_to_clock: bool,
) -> Items:
    shape = Shape(window or fitting_window(timeline.edges, obstacles, horizon), horizon, stride)
    _require_room(timeline, shape)
    jumps = _jumps(timeline, obstacles, stride) if keeps_to_clock else (NO_ROWS, NO_ROWS)
    ledger = slide(candidate_starts(timeline.edges, shape, *jumps), shape, obstacles)
    across = {
        kind: len(ledger.kept_starts.within(_crossing(rows, shape)))
        for kind, rows in timeline.pace.excused.items()
    }
    return Items(split, ledger, shape, across)


def _crossing(rows: Ints, shape: Shape) -> Stretches:
    """The starts of the windows that hold one of `rows` and the row before it."""
    return Stretches.between(rows - shape.span + 1, rows).widened()


def _jumps(timeline: Timeline, obstacles: Obstacles, stride: int) -> tuple[Ints, Ints]:
    """The rows at which the clock moves on by other than one step, and by how many steps more."""
    pace = timeline.pace
    jumps = [(pace.gaps, pace.absent)]
    if pace.step:
        repeats = np.asarray(obstacles.repeats)
        jumps.append((repeats, np.full(len(repeats), -1)))
        # Daylight saving matters only to a stride that fits the day.
        period = stride * pace.step
        if timeline.has_calendar and not (period % DAY and DAY % period):
            rows, moved = timeline.clock_moves(pace.step)
            jumps.append((rows, np.rint(moved / pace.step).astype(np.int64)))
    rows, absent = map(np.concatenate, zip(*jumps, strict=True))
    return rows, absent


def _require_room(timeline: Timeline, shape: Shape) -> None:
    longest = int(np.diff(timeline.edges).max())
    if shape.span <= longest:
        return
    horizon = shape.horizon if shape.horizon < longest else min(1, longest - 1)
    needs = f"A window of {shape.window:,}"
    if shape.horizon:
        needs += f" with a horizon of {shape.horizon:,}"
    which = "the series" if timeline.group_count == 1 else "the longest series"
    advice = f"--window {longest - horizon}" + (" or less" if longest - horizon > 1 else "")
    label = "Fit the window to the series"
    if horizon != shape.horizon:
        advice += f" with --horizon {horizon}"
        label = "Fit the window and the horizon to the series"
    raise InputError(
        f"{needs} needs {shape.span:,} rows, and {which} has only {counted(longest, 'row')}. "
        f"Use {advice}.",
        [Remedy(label, {"window": None, "horizon": horizon})],
    )
