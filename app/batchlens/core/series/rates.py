"""The usual step between rows: of a table, of each series, and before and after it changes."""

from collections.abc import Iterator

import numpy as np

from batchlens.core.arrays import Array, Bools, Ints
from batchlens.core.series.clock import DAY, MONTH
from batchlens.core.series.shared_column import SharedColumn
from batchlens.core.stretches import NO_ROWS, spread

# A pace is steady when this share of the steps lie this close to the median.
_STEADY_SHARE = 0.6
_JITTER = 0.3
# Rows lie on a grid when nearly all steps are this close to a multiple of its step,
_OFF_GRID = 0.11
# and this share of them are a single step. Dates that several series share need less.
_GRID_SHARE = 0.4
_PANEL_GRID_SHARE = 0.15
# Series that hold this share of the rows show the others what the grid is.
_LEADING_SHARE = 0.05
# Steps within this ratio keep one rate; loose paces within the next are judged together.
_SAME_RATE = 1.15
_ALIKE = 1.5
_SAMPLE = 20_000
_STEPS_JUDGED_PER_SERIES = 15


def steps_within(times: Array | SharedColumn, edges: Ints) -> Array:
    """The time from the row before to each row; 0 for the first row of a series."""
    times = np.asarray(times)
    steps = np.empty_like(times)
    np.subtract(times[1:], times[:-1], out=steps[1:])
    steps[edges[:-1]] = 0
    return steps


def sample(count: int) -> Ints:
    """At random, since any fixed stride could fall in with a weekly or daily rhythm."""
    if count <= _SAMPLE:
        return np.arange(count)
    return np.random.default_rng(0).integers(count, size=_SAMPLE)


def sorted_sample(steps: Array) -> Array:
    """Some of the steps forward."""
    steps = steps[sample(len(steps))]
    return np.sort(steps[steps > 0])


def usual_step(steps: Array, grid_share: float = _GRID_SHARE) -> float | None:
    """The median step if most are close to it, or else the step of a grid with many absent rows."""
    steps = sorted_sample(steps)
    if not len(steps):
        return None
    median, short = _evened(steps[[(len(steps) - 1) // 2, len(steps) // 20]]).tolist()
    if np.mean(np.abs(steps - median) <= _JITTER * median) >= _STEADY_SHARE:
        return float(median)
    is_grid = _is_on_grid(steps, short) and np.mean(steps < _SAME_RATE * short) >= grid_share
    return float(short) if is_grid else None


def _evened(steps: Array) -> Array:
    """Months, quarters and years become their mean lengths."""
    months = np.rint(steps / MONTH)
    return np.where((months > 0) & (np.abs(steps / MONTH - months) < 0.03), months * MONTH, steps)


def _is_on_grid(steps: Array, grid: Array | float) -> Bools:
    """For each line of `steps`."""
    ratios = steps / grid
    fits = (np.abs(ratios - np.maximum(np.rint(ratios), 1)) <= _OFF_GRID) | (steps == 0)
    return np.asarray(fits.mean(axis=-1) >= 0.9)


def alike_series(steps: Array, edges: Ints) -> Iterator[tuple[Ints, float | None]]:
    """The series in sets of about the same pace, the set with the most rows first.

    A series with no pace of its own, such as an item that seldom sells, joins the set on whose
    grid its rows lie. Such a set comes with the step of the grid.
    """
    counts = np.diff(edges) - 1
    places = (np.arange(_STEPS_JUDGED_PER_SERIES) * 0.618034) % 1
    judged = edges[:-1, None] + np.ceil((1 - places) * counts[:, None]).astype(np.int64)
    some = np.sort(steps[judged], axis=1)
    medians = _evened(some[:, _STEPS_JUDGED_PER_SERIES // 2])
    # A short series shows a pace of its own only by keeping to it exactly.
    exact = (counts >= 3) & (some[:, -1] <= (1 + _OFF_GRID) * some[:, 0])
    shows_pace = (medians > 0) & ((counts >= 8) | exact)
    if len(counts) == 1 or not shows_pace.any():
        yield np.arange(len(counts)), None
        return
    common = np.median(medians[shows_pace])
    paces = np.where(shows_pace, medians, common)
    is_firm = shows_pace & _is_on_grid(some, paces[:, None])

    def class_of(pace: Array, width: float = _SAME_RATE) -> Array:
        return np.asarray(np.rint(np.log(pace / common) / np.log(width)) * np.log(width))

    classes = np.where(is_firm, class_of(paces), class_of(paces, _ALIKE))
    leaders = (is_firm & (classes == value) for value in np.unique(classes[is_firm]))
    grids = [np.median(paces[m]) for m in leaders if counts[m].sum() >= _LEADING_SHARE * len(steps)]
    if (shared := usual_step(steps, _PANEL_GRID_SHARE) or 0) >= DAY:
        grids.append(shared)
    grid_of, loose = {}, np.flatnonzero(~is_firm)
    for grid in sorted(grids):
        if len(joining := loose[_is_on_grid(some[loose], grid)]):
            classes[joining] = value = float(class_of(grid))
            grid_of[value] = float(grid)
    sets = {value: np.flatnonzero(classes == value) for value in np.unique(classes).tolist()}
    for value in sorted(sets, key=lambda value: -counts[sets[value]].sum()):
        yield sets[value], grid_of.get(value)


def find_rate_changes(times: Array, steps: Array, edges: Ints) -> Ints:
    """The rows whose step is the first at another rate, which then lasts."""
    # Irregular data would take long to show the same.
    if _are_unlike(steps[rows := sample(len(steps))], steps[rows - 1]).mean() > 0.8:
        return NO_ROWS
    differs = np.flatnonzero(steps[1:] != steps[:-1]) + 1
    firsts = np.append(0, differs[_are_unlike(steps[differs - 1], steps[differs])])
    stops = np.append(firsts[1:], len(steps))
    is_run = (stops - firsts >= 3) & (steps[firsts] > 0)
    firsts, stops = firsts[is_run], stops[is_run]
    counts, lengths = stops - firsts, times[stops - 1] - times[firsts - 1]
    series = edges.searchsorted(firsts, side="right") - 1
    # Runs that no other rate parts are one. The longer the table, the longer its chance runs.
    for fewest in (max(np.log2(len(steps)), 5), 0):
        if len(firsts) < 2:
            return NO_ROWS
        rates = lengths / counts
        parts = (series[1:] != series[:-1]) | _are_unlike(rates[1:], rates[:-1])
        heads = np.append(0, np.flatnonzero(parts) + 1)
        counts, lengths = np.add.reduceat(counts, heads), np.add.reduceat(lengths, heads)
        joined = firsts[heads], np.maximum.reduceat(stops, heads), counts, lengths, series[heads]
        firsts, stops, counts, lengths, series = (each[counts >= fewest] for each in joined)
    keeps_rates = np.bincount(series, counts, len(edges) - 1) >= np.diff(edges) / 2
    changes = np.flatnonzero((series[1:] == series[:-1]) & keeps_rates[series[1:]])
    if not len(changes):
        return NO_ROWS
    # Between two runs, the quicker rate reaches as far as its short steps do.
    old, new = (lengths / counts)[changes], (lengths / counts)[changes + 1]
    sizes = firsts[changes + 1] - stops[changes] + 2
    rows, heads = spread(stops[changes] - 1, sizes), np.cumsum(sizes) - sizes
    is_short = (steps[rows] > 0) & (steps[rows] < np.sqrt(old * new).repeat(sizes))
    first_short = np.minimum.reduceat(np.where(is_short, rows, len(steps)), heads)
    last_short = np.maximum.reduceat(np.where(is_short, rows, 0), heads)
    found = np.where(new < old, first_short, last_short + 1)
    return np.asarray(found.clip(stops[changes], firsts[changes + 1]))


def _are_unlike(one: Array, other: Array) -> Bools:
    return np.asarray(np.maximum(one, other) > _SAME_RATE * np.minimum(one, other))
