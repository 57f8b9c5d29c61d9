"""Where rows are missing from a series that otherwise keeps a steady pace.

A gap is a step of more than one and a half usual steps that nothing else explains. That margin
already covers the lengths of months and years. Data with no steady pace has no gaps.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from batchlens.core.arrays import Array, Bools, Ints
from batchlens.core.runtime.progress import allow_cancel
from batchlens.core.series.clock import is_clock_change
from batchlens.core.series.opening_hours import Pauses, is_closing_time
from batchlens.core.stretches import NO_ROWS, spread

LONG_STEP = 1.5
# A pace is steady when this share of the steps lie this close to the median.
_STEADY_SHARE = 0.6
_JITTER = 0.3
_SAMPLE = 20_000
_STEPS_JUDGED_PER_SERIES = 15


@dataclass(frozen=True, eq=False)
class Pace:
    # The commonest step between rows; None for irregular data.
    step: float | None
    # The rows that come after a gap, and those that repeat the time of the row before.
    gaps: Ints
    repeats: Ints


def usual_step(steps: Array) -> float | None:
    """The median step forward, if most steps are close to it."""
    steps = steps[_sample(len(steps))]
    steps = np.sort(steps[steps > 0])
    if not len(steps):
        return None
    median = float(steps[(len(steps) - 1) // 2])
    return median if np.mean(np.abs(steps - median) <= _JITTER * median) >= _STEADY_SHARE else None


def find_pace(
    times: Array, edges: Ints, wall_time: Callable[[Ints], Ints] | None, is_local: bool
) -> Pace:
    """`times` never fall between `edges`: they stand still in an hour that the clocks repeat.

    `wall_time` gives the local calendar time of rows, and is None for plain numbers.
    `is_local` says that `times` are wall-clock times too, and so jump when the clocks change.
    """
    steps = steps_within(times, edges)
    paces = [
        _pace_of(members, steps, edges, wall_time, is_local) for members in _alike(steps, edges)
    ]
    return Pace(
        paces[0].step,
        np.sort(np.concatenate([pace.gaps for pace in paces])),
        np.sort(np.concatenate([pace.repeats for pace in paces])),
    )


def steps_within(times: Array, edges: Ints) -> Array:
    """The time from the row before to each row; 0 for the first row of a series."""
    steps = np.empty_like(times)
    np.subtract(times[1:], times[:-1], out=steps[1:])
    steps[edges[:-1]] = 0
    return steps


def _sample(count: int) -> Ints:
    """At random, since any fixed stride could fall in with a weekly or daily rhythm."""
    if count <= _SAMPLE:
        return np.arange(count)
    return np.random.default_rng(0).integers(count, size=_SAMPLE)


def _alike(steps: Array, edges: Ints) -> list[Ints]:
    """The series, in sets of about the same pace. The set with the most rows comes first."""
    counts = np.diff(edges) - 1
    places = (np.arange(_STEPS_JUDGED_PER_SERIES) * 0.618034) % 1
    judged = edges[:-1, None] + np.ceil((1 - places) * counts[:, None]).astype(np.int64)
    some = np.sort(steps[judged], axis=1)
    medians = some[:, _STEPS_JUDGED_PER_SERIES // 2]
    # A short series shows a pace of its own only by keeping to it exactly.
    exact = (counts >= 3) & (some[:, -1] <= 1.11 * some[:, 0])
    shows_pace = (medians > 0) & ((counts >= 8) | exact)
    if len(counts) == 1 or not shows_pace.any():
        return [np.arange(len(counts))]
    common = np.median(medians[shows_pace])
    ratios = np.where(shows_pace, medians, common) / common
    classes = np.rint(np.log(ratios) / np.log(LONG_STEP))
    sets = [np.flatnonzero(classes == value) for value in np.unique(classes)]
    return sorted(sets, key=lambda members: -counts[members].sum())


def _pace_of(
    members: Ints,
    steps: Array,
    edges: Ints,
    wall_time: Callable[[Ints], Ints] | None,
    is_local: bool,
) -> Pace:
    allow_cancel()
    firsts, stops = edges[members], edges[members + 1]
    rows = None if len(members) == len(edges) - 1 else spread(firsts, stops - firsts)
    own_steps = steps if rows is None else steps[rows]

    def rows_at(places: Ints) -> Ints:
        return places if rows is None else rows[places]

    repeats = rows_at(np.flatnonzero(own_steps <= 0))
    repeats = repeats[~np.isin(repeats, firsts)]
    step = usual_step(own_steps)
    if step is None:
        return Pace(None, NO_ROWS, repeats)
    gaps = rows_at(np.flatnonzero(own_steps > steps.dtype.type(LONG_STEP * step)))
    gaps = gaps[~_is_jitter(steps, gaps, step)]
    if wall_time is not None and len(gaps):
        sample = wall_time(rows_at(_sample(len(own_steps))))
        ends = wall_time(firsts), wall_time(stops - 1)
        pauses = Pauses(wall_time(gaps - 1), wall_time(gaps), step, sample, *ends)
        gaps = gaps[~is_closing_time(pauses)]
    if wall_time is not None and is_local:
        repeats = repeats[wall_time(repeats) <= wall_time(repeats - 1)]
        gaps, repeats = (
            found[~is_clock_change(wall_time(found - 1), wall_time(found), step)]
            for found in (gaps, repeats)
        )
    return Pace(step, gaps, repeats)


def _is_jitter(steps: Array, rows: Ints, step: float) -> Bools:
    """A reading that came early or late makes one long step beside one short step."""
    beside = np.stack([steps[rows - 1], steps[np.minimum(rows + 1, len(steps) - 1)]])
    shortest = np.where(beside > 0, beside, np.inf).min(axis=0)
    return np.asarray((steps[rows] < 1.9 * step) & (steps[rows] + shortest < 2.5 * step))
