"""One row for each time: repeated times merged, or all readings put on a regular grid.

Below a day, a step holds the readings after the step before and up to its own time. A day, week,
month or year holds the readings of the period that it names. Nothing is interpolated, and a sum
that a series' end cuts short is missing.
"""

import re
from dataclasses import dataclass, replace

import numpy as np

from batchlens.core.arrays import Array, Bools, Floats, Ints
from batchlens.core.errors import InputError, Remedy
from batchlens.core.recipe.settings.series import Aggregate
from batchlens.core.runtime.memory import require_memory
from batchlens.core.runtime.threads import two_at_once
from batchlens.core.series.clock import DAY, HOUR, MINUTE, SECOND, WEEK
from batchlens.core.series.columns import NumericColumn
from batchlens.core.series.coverage import Coverage
from batchlens.core.series.readings import PartialSums, Readings
from batchlens.core.series.timeline import Timeline
from batchlens.core.stretches import NO_ROWS, merged, spread

_MICROSECONDS = {
    "ms|milliseconds?": 1000,
    "s|secs?|seconds?": SECOND,
    "m|t|mins?|minutes?": MINUTE,
    "h|hours?": HOUR,
    "d|days?": DAY,
    "w|weeks?": WEEK,
}
_MONTHS = {"mo|months?": 1, "q|quarters?": 3, "y|years?": 12}
# 1970 began on a Thursday.
FIRST_MONDAY = 4 * DAY
# Of a step: a time that is this much late has only been rounded.
ROUNDING = 1e-6
_MOST_ROWS = 2**40
_UNDO = [Remedy("Do not resample", {"resample": None})]


@dataclass(frozen=True)
class Grid:
    """Step k is at `origin + k * size`, in months or on the scale of `Timeline.clock`."""

    size: float
    origin: int = 0
    in_months: bool = False
    # Its steps are days or longer, by the clock on the wall.
    has_periods: bool = False
    has_calendar: bool = True

    def clock_of(self, timeline: Timeline, moves: Ints | None) -> Array:
        """Each row's time as the grid counts it, once `moves` are taken off the clock."""
        if moves is not None:
            return timeline.wall_time(np.arange(len(timeline))) - moves
        if self.has_periods and timeline.series.utc_offsets is not None:
            return timeline.wall_time(np.arange(len(timeline)))
        return np.asarray(timeline.clock)

    def steps(self, clock: Array) -> Ints:
        """The step that each time belongs to."""
        if not self.has_calendar:
            steps = np.ceil(clock / self.size - ROUNDING)
            return np.asarray(steps.clip(-(2**61), 2**61), np.int64)
        if not self.has_periods:
            return np.asarray(-((self.origin - clock) // int(self.size)))
        if self.in_months:
            clock = clock.view("datetime64[us]").astype("datetime64[M]").view(np.int64)
        return np.asarray((clock - self.origin) // int(self.size))

    def times(self, steps: Ints) -> Array:
        times = steps * self.size + self.origin
        if self.in_months:
            return times.view("datetime64[M]").astype("datetime64[us]").view(np.int64)
        return times


def grid_of(timeline: Timeline, text: str) -> Grid:
    if timeline.clock is None:
        raise InputError("--resample needs a time column, and this table has none.", _UNDO)
    written = re.fullmatch(r"(\d*\.?\d+)? *([a-zA-Z]*)", text.strip())
    # To pandas, M and MS are months.
    unit = (
        {"M": "mo", "MS": "mo", "ME": "mo"}.get(written[2], written[2].lower()) if written else ""
    )
    count = float(written[1] or 1) if written else 0
    size, months = (
        next((count * each for names, each in units.items() if re.fullmatch(names, unit)), 0)
        for units in (_MICROSECONDS, _MONTHS)
    )
    if not timeline.has_calendar:
        if count and (not unit or (size and timeline.counts_seconds)):
            return Grid(size / SECOND or count, has_calendar=False)
        wanted = "a number on the scale of the time column, such as 0.5 or 10"
    elif 0 < months < 12_000 and months % 1 == 0:
        return Grid(int(months), in_months=True, has_periods=True)
    elif 1 <= size < 2**56:
        if size % DAY == 0:
            return Grid(round(size), 0 if size % WEEK else FIRST_MONDAY, has_periods=True)
        return Grid(round(size), -int(timeline.utc_offsets(np.array([0]))[0]) * MINUTE)
    else:
        wanted = "an interval such as 30s, 15min, 1h, 1d, 1w or 1mo"
    raise InputError(f"--resample must be {wanted}, not {text!r:.40}.", _UNDO)


def merge_repeats(readings: Readings, how: str, latest: frozenset[str]) -> Readings:
    """The columns in `latest`, and categories, take their last reading whatever `how` is."""
    timeline = readings.timeline
    if how not in ("sum", "mean") or not len(repeats := timeline.pace.repeats):
        return readings
    is_first = np.ones(len(timeline), np.bool_)
    is_first[repeats] = False
    firsts, places = np.flatnonzero(is_first), is_first.cumsum() - 1
    values = _aggregated(readings, places, len(firsts), "sum" if how == "sum" else "mean", latest)
    edges = firsts.searchsorted(timeline.edges)
    absent = {name: _absent(timeline, name, places, len(firsts)) for name in timeline.series.absent}
    times = timeline.times_as_read(firsts)
    return readings.with_new_rows(firsts, edges, times, values, absent=absent)


def resample(
    readings: Readings, step: str | None, how: Aggregate, latest: frozenset[str], common_end: bool
) -> Readings:
    if step is None:
        return readings
    timeline = readings.timeline
    grid = grid_of(timeline, step)
    moves = _daylight_saving(timeline, grid)
    clock = grid.clock_of(timeline, moves)
    steps, firsts = grid.steps(clock), timeline.edges[:-1]
    low, high = np.minimum.reduceat(steps, firsts), np.maximum.reduceat(steps, firsts)
    counts = (high.max() if common_end else high) - low + 1
    total = int(min(counts.sum(dtype=float), _MOST_ROWS))
    what = f"A grid of {total:,} rows"
    require_memory(
        total * (64 + 10 * len(readings.table.columns)), what, "Use a longer interval.", _UNDO
    )
    edges = np.append(0, counts.cumsum())
    places = steps + np.repeat(edges[:-1] - low, np.diff(timeline.edges))
    # An absent step has no line of its own, and takes that of the reading before it.
    sources = np.zeros(total, np.int64)
    sources[places] = np.arange(len(places))
    on_grid = spread(low, counts)
    sources, times = np.maximum.accumulate(sources), grid.times(on_grid)
    times = times if moves is None else times + moves[sources]
    values = _aggregated(readings, places, total, how, latest)
    summed = [c for c in readings.table.columns.values() if aggregate_of(c, how, latest) == "sum"]
    coverage = Coverage(timeline, clock, grid.steps)
    partial = _partly_covered(coverage, summed, places, edges if common_end else None)
    for column in summed:
        values[column.name][partial.steps.get(column.name, NO_ROWS)] = np.nan
        if column.missing:
            values[column.name][on_grid > _last_known_step(timeline, column, steps)] = np.nan
    gridded = readings.with_new_rows(sources, edges, times, values, on_the_wall=grid.has_periods)
    return replace(gridded, partial=partial)


def _partly_covered(
    coverage: Coverage, summed: list[NumericColumn], places: Ints, common_edges: Ints | None
) -> PartialSums:
    """`common_edges` are those of the grid, if all its series run on to the file's last time."""
    if not summed:
        return PartialSums()
    timeline, times = coverage.timeline, coverage.times
    firsts, lasts = coverage.cut_short(np.ones(len(places), np.bool_))
    of_rows = merged(places[firsts], places[lasts])
    if common_edges is not None:
        is_open = (times[lasts] == times.max()).any()
        of_rows = merged(places[firsts], common_edges[1:] - 1 if is_open else NO_ROWS)
    steps = dict.fromkeys((column.name for column in summed), of_rows)
    for column in summed:
        # Its readings may begin after the rows do, or end before them.
        if column.missing:
            own = np.concatenate(coverage.cut_short(~np.isnan(timeline.in_order(column[:]))))
            steps[column.name] = merged(of_rows, places[np.setdiff1d(own, lasts)])
    size = 0 if common_edges is None else int(common_edges[-1])
    steps = {name: own for name, own in steps.items() if len(own)}
    return PartialSums(steps, np.bincount(places, minlength=size)) if steps else PartialSums()


def _last_known_step(timeline: Timeline, column: NumericColumn, steps: Ints) -> float:
    """Empty cells after a column's last reading are plans: an absent step among them is not 0."""
    is_empty = np.isnan(column[:])
    is_listed = ~timeline.series.absent.get(column.name, np.zeros_like(is_empty))
    last = steps[~timeline.in_order(is_empty)].max(initial=steps.min() - 1)
    return float(last) if (steps[timeline.in_order(is_listed)] > last).any() else np.inf


def _absent(timeline: Timeline, name: str, places: Ints, count: int) -> Bools:
    """The places that no row of the file gives a cell of a pivoted column."""
    is_listed = ~timeline.in_order(timeline.series.absent[name])
    return np.asarray(np.bincount(places[is_listed], minlength=count) == 0)


def _daylight_saving(timeline: Timeline, grid: Grid) -> Ints | None:
    """How far each row's clock is ahead of its series' last, if that would make or merge steps."""
    if not timeline.series.is_local or grid.has_periods or HOUR % grid.size:
        return None
    if not len(timeline.pace.clock_changes):
        return None
    rows, moved = timeline.clock_moves(timeline.pace.step or 0)
    moves = np.zeros(len(timeline), np.int64)
    moves[rows] = np.sign(moved) * np.where(np.abs(moved) < 0.75 * HOUR, HOUR // 2, HOUR)
    moves = moves.cumsum()
    return np.asarray(moves - moves[timeline.edges[1:] - 1].repeat(np.diff(timeline.edges)))


def aggregate_of(column: NumericColumn, how: Aggregate, latest: frozenset[str]) -> Aggregate:
    return "last" if column.categories or column.name in latest else how


def _aggregated(
    readings: Readings, places: Ints, count: int, how: Aggregate, latest: frozenset[str]
) -> dict[str, Floats]:
    """Row i goes to `places[i]`. Where rows came and none had a reading, the value is missing."""
    timeline, rows = readings.timeline, np.bincount(places, minlength=count)

    def aggregated(column: NumericColumn) -> Floats:
        values, own = timeline.in_order(column[:]), places
        if column.missing:
            was_read = ~np.isnan(values)
            values, own = values[was_read], places[was_read]
        method, result = aggregate_of(column, how, latest), np.full(count, np.nan)
        if method == "last":
            result[own] = values
            return result
        counts = np.bincount(own, minlength=count) if column.missing else rows
        sums = np.bincount(own, values, count)
        np.divide(sums, counts if method == "mean" else 1, out=result, where=counts > 0)
        if method == "sum":
            is_pivoted = column.name in timeline.series.absent
            result[_absent(timeline, column.name, places, count) if is_pivoted else rows == 0] = 0
        return result

    columns = readings.table.columns
    results = two_at_once(aggregated, list(columns.values()), "Making the grid", len(places))
    return dict(zip(columns, results, strict=True))
