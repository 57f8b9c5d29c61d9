"""The steps of a grid, at the ends of a series, that its readings cover only in part.

Only a regular interval shows that: one more reading was due in the step. Events show nothing.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from batchlens.core.arrays import Array, Bools, Ints
from batchlens.core.series.clock import DAY, MONTH, WEEK
from batchlens.core.series.timeline import Timeline

# The intervals nearest to an end are judged, since the rate may have been another before.
_FEWEST_JUDGED, _MOST_JUDGED = 5, 40
# They are regular when this share of them lie this close to their median.
_REGULAR_SHARE, _JITTER = 0.85, 0.15


@dataclass(frozen=True, eq=False)
class Coverage:
    timeline: Timeline
    # Each row's time on the grid's own clock, and the step that holds any such time.
    times: Array
    steps_at: Callable[[Array], Ints]

    def cut_short(self, is_read: Bools) -> tuple[Ints, Ints]:
        """Of each series' first and of its last reading, those whose step had another one due."""
        rows = np.flatnonzero(is_read)
        times, edges = self.times[rows], np.unique(rows.searchsorted(self.timeline.edges))
        is_new = np.ones(len(rows), np.bool_)
        is_new[1:] = times[1:] != times[:-1]
        is_new[edges[:-1]] = True
        rows = rows[is_new]
        edges = np.unique(rows.searchsorted(self.timeline.edges))
        is_long = np.diff(edges) > _FEWEST_JUDGED
        firsts, lasts = edges[:-1][is_long], edges[1:][is_long] - 1
        return self._open_ends(rows, firsts, lasts, -1), self._open_ends(rows, lasts, firsts, 1)

    def _open_ends(self, rows: Ints, ends: Ints, far_ends: Ints, outward: int) -> Ints:
        near = ends[:, None] - outward * np.arange(_MOST_JUDGED + 1)
        near = rows[near.clip(*np.sort([ends, far_ends], axis=0)[:, :, None])]
        intervals = np.abs(np.diff(self.times[near])).astype(float)
        pauses = list(self.timeline.pace.excused.values())
        if pauses:
            intervals[np.isin(np.maximum(near[:, 1:], near[:, :-1]), np.concatenate(pauses))] = 0
        judged = np.count_nonzero(intervals, axis=1)
        middle = _MOST_JUDGED - 1 - judged // 2
        usual = np.sort(intervals)[np.arange(len(ends)), middle][:, None]
        intervals[np.abs(intervals - usual) > _JITTER * usual] = 0
        needed = _REGULAR_SHARE * np.maximum(judged, _FEWEST_JUDGED)
        is_regular = np.count_nonzero(intervals, axis=1) >= needed
        found, intervals = rows[ends[is_regular]], intervals[is_regular]
        interval = intervals.sum(axis=1) / np.count_nonzero(intervals, axis=1)
        due = self._due(self.times[found], interval.astype(self.times.dtype), outward)
        return np.asarray(found[self.steps_at(due) == self.steps_at(self.times[found])])

    def _due(self, ends: Array, interval: Array, outward: int) -> Array:
        """The time of the reading that would lie beyond each end."""
        if not self.timeline.has_calendar:
            return np.asarray(ends + outward * interval)
        # Months are unlike in length, so such readings count from the middle of theirs.
        mid_month = ends.view("M8[us]").astype("M8[M]").astype("M8[us]").view(np.int64) + 14 * DAY
        due = np.where(interval > 0.95 * MONTH, mid_month, ends) + outward * interval
        if not self.timeline.pace.excused:
            return np.asarray(due)
        # After closing time it is due when it came in the weeks before. One may have a holiday.
        times = np.sort(outward * self.times)
        period = WEEK if times[-1] - times[0] > WEEK else DAY
        waits = np.full(len(ends), np.inf)
        for shift in (period, 2 * period):
            then = outward * ends - shift
            following = times[times.searchsorted(then + interval // 2).clip(max=len(times) - 1)]
            waits = np.where(then >= times[0], np.minimum(waits, following - then), waits)
        is_closed = np.isfinite(waits) & (waits > interval)
        return np.where(is_closed, ends + outward * waits.clip(max=WEEK).astype(np.int64), due)
