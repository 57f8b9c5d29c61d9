"""The forecast itself: where each series ends, and the rows that lie ahead of it."""

from dataclasses import dataclass

import numpy as np

from batchlens.core.arrays import Array, Ints
from batchlens.core.runtime.memory import require_memory
from batchlens.core.series.clock import MONTH, WEEK
from batchlens.core.series.gaps import LONG_STEP
from batchlens.core.series.rates import sorted_sample, steps_within
from batchlens.core.series.readings import Readings
from batchlens.core.series.timeline import Timeline
from batchlens.core.stretches import spread


@dataclass(frozen=True, eq=False)
class Outlook:
    """The readings, with empty rows added until each series has a horizon after its origin."""

    readings: Readings
    observed: tuple[str, ...]
    # Of each series: how many rows it was given, and the row of its last input.
    added: Ints
    origins: Ints


def look_ahead(history: Readings, observed: tuple[str, ...], horizon: int) -> Outlook:
    """A series ends with its last reading in the `observed` columns. Later rows are plans."""
    timeline, edges = history.timeline, history.timeline.edges
    is_empty = np.full(len(timeline.series), bool(observed))
    for name in observed:
        is_empty &= np.isnan(history.table.columns[name][:])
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
    assert timeline.clock is not None
    pace, last = timeline.pace, timeline.clock[rows]
    if pace.excused and pace.step:
        # Data that rests at night or at weekends goes on by its weekly timetable.
        slots = np.unique(timeline.wall_time(np.arange(len(timeline))) % WEEK)
        now = timeline.wall_time(rows) % WEEK
        weeks, slot = np.divmod(slots.searchsorted(now) + ahead, len(slots))
        if np.diff(slots).min(initial=WEEK) * LONG_STEP > pace.step:
            return np.asarray(last + weeks * WEEK + slots[slot] - now)
    steps = steps_within(timeline.clock, timeline.edges)
    usual = pace.step or float(np.median(some if len(some := sorted_sample(steps)) else 1))
    steps[pace.gaps] = 0
    own = steps[rows]
    has_own_pace = (own > 0) & ((own > usual * LONG_STEP) | (own * LONG_STEP < usual))
    step = np.where(has_own_pace & (pace.step is not None), own, usual)
    if not timeline.has_calendar:
        return np.asarray(last + ahead * step)
    months = np.rint(step / MONTH).astype(np.int64)
    is_monthly = (months > 0) & (np.abs(step / MONTH - months) < 0.09)
    wall = timeline.wall_time(rows)
    by_months = _months_later(wall.view("M8[us]"), ahead * months).view(np.int64) - wall
    return np.asarray(last + np.where(is_monthly, by_months, ahead * step.astype(np.int64)))


def _months_later(time: Array, months: Ints) -> Array:
    """The same day of the month; from the last day of one month, the last of the other."""
    day, month, one_day = time.astype("M8[D]"), time.astype("M8[M]"), np.timedelta64(1, "D")
    end = (month + months + 1).astype("M8[D]") - one_day
    same = np.minimum((month + months).astype("M8[D]") + (day - month), end)
    return np.asarray(np.where((day + one_day).astype("M8[M]") > month, end, same) + (time - day))
