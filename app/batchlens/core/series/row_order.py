"""Putting a table's rows in time order, which gives its `Timeline`."""

import dataclasses

import numpy as np

from batchlens.core.arrays import Array, Ints
from batchlens.core.recipe.settings.series import Pause, Repeats
from batchlens.core.runtime.progress import report_progress
from batchlens.core.series.clock import HOUR
from batchlens.core.series.clock_changes import is_clock_change
from batchlens.core.series.rates import steps_within, usual_step
from batchlens.core.series.shared_column import SharedColumn
from batchlens.core.series.table import Series
from batchlens.core.series.timeline import Timeline
from batchlens.core.stretches import spread


def put_in_order(series: Series) -> Timeline:
    report_progress("Putting the rows in time order")
    if isinstance(shared := series.clock, SharedColumn) and (np.diff(shared.values) > 0).all():
        return Timeline(series, None, shared.edges, shared)
    order, edges = _by_series(series, None)
    if series.clock is None:
        return Timeline(series, order, edges)
    times = np.asarray(series.clock)
    report_progress("Putting the rows in time order")
    clock = times if order is None else times[order]
    back = _rows_that_fall(clock, edges)
    if not len(back):
        return Timeline(series, order, edges, clock)
    newest_first = len(back) > 4 * np.count_nonzero(steps_within(clock, edges) > 0)
    steps_back = back if order is None else order[back]
    if newest_first:
        order, _ = _by_series(series, np.arange(len(series))[::-1])
        clock = times[order]
    if series.is_local:
        clock = _with_repeated_hours_held(clock, edges)
    back = _rows_that_fall(clock, edges)
    if not newest_first:
        steps_back = back if order is None else order[back]
    if len(back):
        report_progress("Sorting the rows by time")
        by_time = np.argsort(clock, kind="stable")
        if len(edges) > 2:
            groups = np.repeat(_narrow(np.arange(len(edges) - 1)), np.diff(edges))
            by_time = by_time[np.argsort(groups[by_time], kind="stable")]
        order, clock = by_time if order is None else order[by_time], clock[by_time]
    return Timeline(series, order, edges, clock, steps_back, bool(newest_first))


def with_longest_pause(timeline: Timeline, longest: Pause) -> Timeline:
    is_same = longest == timeline.longest_pause
    return timeline if is_same else dataclasses.replace(timeline, longest_pause=longest)


def without_repeats(timeline: Timeline, repeats: Repeats) -> Timeline:
    """Only the first or the last row of each time, if `repeats` asks for that."""
    if repeats not in ("first", "last") or timeline.clock is None:
        return timeline
    unwanted = timeline.pace.repeats - (repeats == "last")
    if not len(unwanted):
        return timeline
    rows = np.delete(np.arange(len(timeline)), unwanted)
    return dataclasses.replace(
        timeline,
        order=timeline.file_rows(rows),
        edges=timeline.edges - np.searchsorted(unwanted, timeline.edges),
        clock=timeline.clock[rows],
    )


def _narrow(numbers: Ints) -> Ints:
    """NumPy sorts integers of up to 16 bits in linear time."""
    return numbers.astype(np.min_scalar_type(numbers.max()), copy=False)


def _by_series(series: Series, order: Ints | None) -> tuple[Ints | None, Ints]:
    """Bring each series' rows together, and otherwise keep their order."""
    if series.groups is None:
        return order, np.array([0, len(series)])
    groups = _narrow(np.asarray(series.groups)[slice(None) if order is None else order])
    if (groups[1:] < groups[:-1]).any():
        together = np.argsort(groups, kind="stable")
        report_progress("Bringing each series together")
        order, groups = together if order is None else order[together], groups[together]
    firsts = np.flatnonzero(groups[1:] != groups[:-1]) + 1
    return order, np.concatenate([[0], firsts, [len(series)]])


def _rows_that_fall(clock: Array, edges: Ints) -> Ints:
    falls = clock[1:] < clock[:-1]
    falls[edges[1:-1] - 1] = False
    return np.flatnonzero(falls) + 1


def _with_repeated_hours_held(clock: Ints, edges: Ints) -> Ints:
    """Stop the clock during an hour that autumn repeats, so that sorting cannot mix the two."""
    steps = steps_within(clock, edges)
    step = usual_step(steps)
    if step is None:
        return clock
    odd = np.setdiff1d(np.flatnonzero(np.abs(steps - step) > step / 2), edges, assume_unique=True)
    spans = clock[edges[:-1]], clock[edges[1:] - 1]
    explained = is_clock_change(clock[odd - 1], clock[odd], np.full(len(odd), step), spans)
    back = odd[explained & (steps[odd] < 0)]
    if not len(back):
        return clock
    series_stops = edges[np.searchsorted(edges, back, side="right")]
    counts = np.minimum(series_stops - back, round(HOUR / step) + 1)
    rows, held = spread(back, counts), np.repeat(clock[back - 1], counts)
    clock = clock.copy()
    clock[rows] = np.where(held - clock[rows] <= HOUR, np.maximum(held, clock[rows]), clock[rows])
    return clock
