"""The forecast itself: where each series ends, and the rows that lie ahead of it."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from batchlens.core.arrays import Array, Bools, Ints
from batchlens.core.runtime.memory import require_memory
from batchlens.core.series.clock import DAY, HOUR, MONTH, WEEK
from batchlens.core.series.clock_changes import in_utc, on_the_wall
from batchlens.core.series.gaps import LONG_STEP
from batchlens.core.series.rates import sorted_sample, steps_within
from batchlens.core.series.readings import Readings
from batchlens.core.series.timeline import Timeline
from batchlens.core.series.zones import in_zones, zones_of
from batchlens.core.stretches import spread


@dataclass(frozen=True, eq=False)
class Outlook:
    """The readings, with empty rows added until each series has a horizon after its origin."""

    readings: Readings
    observed: tuple[str, ...]
    # Of each series: how many rows it was given, and the row of its last input.
    added: Ints
    origins: Ints


def look_ahead(
    history: Readings, observed: tuple[str, ...], horizon: int, inputs: tuple[str, ...] = ()
) -> Outlook:
    """A series ends with its last reading in the `observed` columns. Later rows are plans.

    So is a step that is not over yet, for those columns or for the `inputs`.
    """
    timeline, edges = history.timeline, history.timeline.edges
    is_empty = np.full(len(timeline.series), bool(observed))
    for name in observed:
        is_empty &= np.isnan(history.table.columns[name][:])
    is_empty[history.partial.steps_of((*observed, *inputs))] = True
    read = np.append(-1, np.flatnonzero(~timeline.in_order(is_empty)))
    origins = read[read.searchsorted(edges[1:]) - 1]
    origins = np.where(origins < edges[:-1], edges[1:] - 1, origins)
    added = np.maximum(origins + 1 + horizon - edges[1:], 0)
    if not added.any():
        return Outlook(history, observed, added, origins)
    size = (len(timeline) + int(added.sum())) * (40 + 9 * len(history.table.columns))
    require_memory(size, "Adding the horizon to each series", "Use a smaller --horizon.")
    rows, at = np.arange(len(timeline)), np.repeat(edges[1:], added)
    times = timeline.times_as_read(rows)
    if times is not None:
        times = np.insert(times, at, _times_after(timeline, at - 1, spread(0 * added + 1, added)))
    values = {
        name: np.insert(timeline.in_order(column[:]), at, np.nan)
        for name, column in history.table.columns.items()
    }
    before = np.append(0, added.cumsum())
    longer = history.with_new_rows(np.insert(rows, at, at - 1), edges + before, times, values)
    return Outlook(longer, observed, added, origins + before[:-1])


def _times_after(timeline: Timeline, rows: Ints, ahead: Ints) -> Array:
    """The time that is so many steps `ahead` of each row, at the pace that led up to it."""
    last, step = timeline.times_as_read(rows), _own_steps(timeline, rows)
    assert last is not None
    if not timeline.has_calendar:
        return np.asarray(last + ahead * step)
    wall, elapsed = timeline.wall_time(rows), ahead * step.astype(np.int64)
    zones, groups = zones_of(timeline), timeline.groups_of(rows)
    later = _by_timetable(timeline, wall, ahead)
    keeps_wall = np.full(len(rows), later is not None) | _keeps_to_the_wall(timeline, step)
    if later is None:
        months = np.rint(step / MONTH).astype(np.int64)
        is_monthly = (months > 0) & (np.abs(step / MONTH - months) < 0.09)
        by_months = _months_later(wall.view("M8[us]"), ahead * months).view(np.int64)
        later = np.where(is_monthly, by_months, wall + elapsed)
    if timeline.series.utc_offsets is not None:
        held = last + later - wall
        return np.where(keeps_wall, in_zones(_instants, later, zones, groups, held), held)
    first = in_zones(_instants, wall, zones, groups, wall)
    second = in_zones(partial(_instants, turn="latest"), wall, zones, groups, wall)
    now = np.where(_is_second_turn(timeline, rows), second, first)
    return np.where(keeps_wall, later, in_zones(on_the_wall, now + elapsed, zones, groups, later))


def _own_steps(timeline: Timeline, rows: Ints) -> Array:
    """The usual step, or the step before each row where its series has another pace."""
    assert timeline.clock is not None
    pace, steps = timeline.pace, steps_within(timeline.clock, timeline.edges)
    usual = pace.step or float(np.median(some if len(some := sorted_sample(steps)) else 1))
    steps[pace.gaps] = steps[pace.clock_changes] = 0
    for pauses in pace.excused.values():
        steps[pauses] = 0
    own = steps[rows]
    has_own_pace = (own > 0) & ((own > usual * LONG_STEP) | (own * LONG_STEP < usual))
    return np.where(has_own_pace & (pace.step is not None), own, usual)


def _by_timetable(timeline: Timeline, wall: Ints, ahead: Ints) -> Ints | None:
    """Data that rests at night or at weekends goes on by its weekly timetable."""
    if not (timeline.pace.excused and timeline.pace.step):
        return None
    slots = np.unique(timeline.wall_time(np.arange(len(timeline))) % WEEK)
    if np.diff(slots).min(initial=WEEK) * LONG_STEP <= timeline.pace.step:
        return None
    weeks, slot = np.divmod(slots.searchsorted(wall % WEEK) + ahead, len(slots))
    return np.asarray(wall - wall % WEEK + weeks * WEEK + slots[slot])


def _keeps_to_the_wall(timeline: Timeline, step: Array) -> Bools:
    """Whether rows keep their time of day when the clocks change, rather than their distance."""
    is_daily = step >= DAY - HOUR
    if timeline.series.utc_offsets is None:
        return np.asarray(is_daily)
    rows, _ = timeline.clock_moves(0)
    if not len(rows):
        return np.asarray(is_daily)
    unit = np.minimum(step, DAY).astype(np.int64)
    moved = timeline.wall_time(rows[-1:]) - timeline.wall_time(rows[-1:] - 1)
    return np.asarray((unit > HOUR) & (moved % unit == 0))


def _instants(wall: Ints, zone: str, turn: Literal["earliest", "latest"] = "earliest") -> Array:
    """A time that the clocks skip comes an hour later by them."""
    instants = in_utc(wall, zone, turn)
    return np.where(np.isnan(instants), in_utc(wall + HOUR, zone, turn), instants)


def _is_second_turn(timeline: Timeline, rows: Ints) -> Bools:
    """Which rows lie in an hour that the clocks are running through again."""
    changes = np.append(0, timeline.pace.clock_changes)
    latest = changes[changes.searchsorted(rows, side="right") - 1]
    is_own = latest > timeline.edges[timeline.groups_of(rows)]
    return np.asarray(is_own & (timeline.wall_time(rows) <= timeline.wall_time(latest - 1)))


def _months_later(time: Array, months: Ints) -> Array:
    """The same day of the month; from the last day of one month, the last of the other."""
    day, month, one_day = time.astype("M8[D]"), time.astype("M8[M]"), np.timedelta64(1, "D")
    end = (month + months + 1).astype("M8[D]") - one_day
    same = np.minimum((month + months).astype("M8[D]") + (day - month), end)
    return np.asarray(np.where((day + one_day).astype("M8[M]") > month, end, same) + (time - day))
