"""Where the rows of a series do not follow one another at their usual pace.

A gap is a step of more than one and a half usual steps that nothing else explains. That margin
already covers the lengths of months and years. In irregular data a gap is an outage: a step far
longer than the spread of the others allows.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from batchlens.core.arrays import Array, Bools, Floats, Ints
from batchlens.core.recipe.settings.series import PAUSES, Pause
from batchlens.core.runtime.progress import allow_cancel
from batchlens.core.series.clock import DAY
from batchlens.core.series.clock_changes import SLOWEST_STEP, is_clock_change
from batchlens.core.series.opening_hours import HOLIDAY, Pauses, closing_kinds, open_steps
from batchlens.core.series.rates import (
    alike_series,
    find_rate_changes,
    sample,
    sorted_sample,
    steps_within,
    usual_step,
)
from batchlens.core.series.shared_column import SharedColumn
from batchlens.core.stretches import NO_ROWS, merged, spread

LONG_STEP = 1.5
# An outage is this many times the step that one in ten exceeds: at least, and for certain.
_OUTAGE_RATIOS = (10, 100)
_APART = 5
_WallTime = Callable[[Ints], Ints]


def _no_rows() -> Ints:
    return NO_ROWS


@dataclass(frozen=True, eq=False)
class Pace:
    """Each array of rows ascends, and names the later of two neighbours."""

    # The commonest step between rows; None for irregular data.
    step: float | None = None
    gaps: Ints = field(default_factory=_no_rows)
    # For each gap, the usual step there (NaN in irregular data) and the rows that it lacks.
    gap_steps: Floats = field(default_factory=lambda: np.empty(0))
    absent: Ints = field(default_factory=_no_rows)
    repeats: Ints = field(default_factory=_no_rows)
    rate_changes: Ints = field(default_factory=_no_rows)
    # What is no gap or repeat: closing times by their kind, and daylight saving without offsets.
    excused: Mapping[Pause, Ints] = field(default_factory=dict)
    clock_changes: Ints = field(default_factory=_no_rows)

    @cached_property
    def breaks(self) -> Ints:
        """What no window crosses, unless gaps are allowed."""
        return merged(self.gaps, self.rate_changes)

    def shared_by(self, times: SharedColumn) -> "Pace":
        """From the pace of `times.values`, that of the series which each have a part of them."""

        def rows_at(places: Ints) -> Ints:
            return times.rows_stepping_to(places)[0]

        gaps, which = times.rows_stepping_to(self.gaps)
        excused = {kind: rows_at(places) for kind, places in self.excused.items()}
        return Pace(
            self.step,
            gaps,
            self.gap_steps[which],
            self.absent[which],
            rows_at(self.repeats),
            rows_at(self.rate_changes),
            {kind: rows for kind, rows in excused.items() if len(rows)},
            rows_at(self.clock_changes),
        )


@dataclass(frozen=True, eq=False)
class _LongSteps:
    """Those of a set of series that share a pace."""

    rows: Ints
    # An index into PAUSES; 0 where no closing time explains the step.
    kinds: Ints
    absent: Ints


def find_pace(
    times: Array, edges: Ints, wall_time: _WallTime | None, is_local: bool, longest_pause: Pause
) -> Pace:
    """`times` never fall between `edges`: they stand still in an hour that the clocks repeat.

    `wall_time` gives the local calendar time of rows, and is None for plain numbers.
    `is_local` says that `times` are wall-clock times too, and so jump when the clocks change.
    """
    steps = steps_within(times, edges)
    repeats = np.setdiff1d(np.flatnonzero(steps <= 0), edges, assume_unique=True)
    rate_changes = find_rate_changes(times, steps, edges)
    # From here on, each stretch at one rate counts as a series.
    edges = merged(edges, rate_changes)
    usual, common, found = np.empty(len(edges) - 1), [], []
    for members, grid in alike_series(steps, edges):
        allow_cancel()
        firsts, stops = edges[members], edges[members + 1]
        rows = None if len(members) == len(usual) else spread(firsts, stops - firsts)
        step = grid or usual_step(steps if rows is None else steps[rows])
        usual[members] = step or np.nan
        common.append(step)
        found.append(_long_steps(steps, rows, step, (firsts, stops - 1), wall_time))
    order = np.argsort(long := np.concatenate([each.rows for each in found]), kind="stable")
    long, kinds = long[order], np.concatenate([each.kinds for each in found])[order]
    absent = np.concatenate([each.absent for each in found])[order]

    def usual_at(rows: Ints) -> Floats:
        return usual[edges.searchsorted(rows, side="right") - 1]

    clock_changes = NO_ROWS
    if wall_time is not None and is_local:
        repeats = repeats[wall_time(repeats) <= wall_time(repeats - 1)]
        odd, quick = np.append(long, repeats), usual <= SLOWEST_STEP
        spans = wall_time(edges[:-1][quick]), wall_time(edges[1:][quick] - 1)
        explained = is_clock_change(wall_time(odd - 1), wall_time(odd), usual_at(odd), spans)
        clock_changes, repeats = np.sort(odd[explained]), repeats[~explained[len(long) :]]
        long, kinds, absent = (each[~explained[: len(long)]] for each in (long, kinds, absent))
    allowed = PAUSES.index(longest_pause)
    is_gap = (kinds == 0) | (kinds > allowed)
    excused = {PAUSES[k]: long[kinds == k] for k in range(1, allowed + 1) if (kinds == k).any()}
    gaps, absent = long[is_gap], absent[is_gap]
    return Pace(
        common[0], gaps, usual_at(gaps), absent, repeats, rate_changes, excused, clock_changes
    )


def _long_steps(
    steps: Array,
    rows: Ints | None,
    step: float | None,
    ends: tuple[Ints, Ints],
    wall_time: _WallTime | None,
) -> _LongSteps:
    """`rows` are those of the set, or None for all; `ends` the first and last of each series."""
    own_steps = steps if rows is None else steps[rows]

    def rows_at(places: Ints) -> Ints:
        return places if rows is None else rows[places]

    some = sorted_sample(own_steps)
    if not len(some):
        return _LongSteps(NO_ROWS, NO_ROWS, NO_ROWS)
    longest = _longest_wait(own_steps, some) if step is None else steps.dtype.type(LONG_STEP * step)
    long = rows_at(np.flatnonzero(own_steps > longest))
    long = long if step is None else long[~_is_jitter(steps, long, step)]
    kinds: Ints = np.zeros(len(long), np.int64)
    absent = kinds if step is None else np.rint(steps[long] / step).astype(np.int64) - 1
    if wall_time is None or not len(long):
        return _LongSteps(long, kinds, absent)
    around = wall_time(rows_at(sample(len(own_steps)))), wall_time(ends[0]), wall_time(ends[1])
    pace = step or float(np.median(some))
    pauses = Pauses(wall_time(long - 1), wall_time(long), pace, step is not None, *around)
    kinds = closing_kinds(pauses)
    if len(ends[0]) > 1 and (kinds == HOLIDAY).any():
        # A day on which another series has rows is no holiday.
        dates = np.unique(wall_time(rows_at(np.arange(len(own_steps)))) // DAY)
        since = dates.searchsorted(pauses.before // DAY, side="right")
        kinds[(kinds == HOLIDAY) & (dates.searchsorted(pauses.after // DAY) > since)] = 0
    if step is not None and kinds.any():
        may_hold_a_close = steps[long] >= steps[long][kinds > 0].min()
        absent = np.where(may_hold_a_close, np.maximum(open_steps(pauses) - 1, 0), absent)
    return _LongSteps(long, kinds, absent)


def _longest_wait(steps: Array, some: Array) -> float:
    """In irregular data. `some` is a sorted sample of the steps."""
    middle = (len(some) - 1) // 2
    # A few outages in a short file must not pass for its long steps.
    long = float(some[max(min(len(some) * 9 // 10, len(some) - 4), middle)])
    # More steps, and more varied ones, reach further by chance.
    reach = np.clip((long / some[middle]) ** max(2, 0.7 * np.log10(len(steps))), *_OUTAGE_RATIOS)
    # But chance leaves no wide space among them.
    tail = np.sort(steps[steps >= long])
    is_apart = (tail[1:] > _APART * tail[:-1]) & (tail[1:] > _OUTAGE_RATIOS[0] * long)
    return float(np.min(tail[:-1][is_apart].astype(float), initial=long * reach))


def _is_jitter(steps: Array, rows: Ints, step: float) -> Bools:
    """A reading that came early or late makes one long step beside one short step."""
    beside = np.stack([steps[rows - 1], steps[np.minimum(rows + 1, len(steps) - 1)]])
    shortest = np.where(beside > 0, beside, np.inf).min(axis=0)
    return np.asarray((steps[rows] < 1.9 * step) & (steps[rows] + shortest < 2.5 * step))
