"""The hour or half hour that daylight saving adds or removes, in times that name no zone.

One zone of the time zone database must account for the whole file. Some zone changes its clocks
on most weekends of spring and autumn, so a single match proves little.
"""

import zoneinfo
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from typing import Literal

import numpy as np
import polars as pl

from batchlens.core.arrays import Array, Bools, Ints
from batchlens.core.series.clock import DAY, HOUR

# Clocks change in the small hours.
_LATEST_CHANGE = 5 * HOUR
SLOWEST_STEP = 2 * HOUR
SHIFTS = (HOUR, HOUR // 2)


def is_clock_change(before: Ints, after: Ints, step: Array, spans: tuple[Ints, Ints]) -> Bools:
    """Which pairs of wall-clock times are one `step` apart in the zone that fits the file best.

    The pairs are all the unusual steps, and `spans` the first and last time of each series.
    A zone gains by each step that it explains, and loses by each change that the rows ignore.
    """
    explained = np.zeros(len(before), np.bool_)
    slack = np.minimum(step, HOUR) / 2
    shift = np.abs(after - before - step)
    asked = np.flatnonzero(
        (np.abs(np.subtract.outer(SHIFTS, shift)).min(axis=0) < slack)
        & ((after + HOUR) % DAY <= _LATEST_CHANGE + HOUR)
        & (step <= SLOWEST_STEP)
    )
    if not len(asked):
        return explained
    days = np.arange(spans[0].min() - 2 * DAY, spans[1].max() + 3 * DAY, DAY)
    (firsts, lasts), befores, afters = map(np.sort, spans), np.sort(before), np.sort(after)
    best = 0
    for zone, since, until in _changing_zones(days, _zones_changing_near(after[asked])):
        is_near = since.searchsorted(after[asked] + HOUR) > until.searchsorted(after[asked] - HOUR)
        if len(near := asked[is_near]) <= best:
            continue
        elapsed = in_utc(after[near], zone, "latest") - in_utc(before[near], zone, "earliest")
        fitting = near[np.abs(elapsed - step[near]) < slack[near]]
        running = firsts.searchsorted(since, "right") - lasts.searchsorted(until)
        pausing = befores.searchsorted(until + HOUR) - afters.searchsorted(since - HOUR)
        if (score := len(fitting) - np.maximum(running - pausing, 0).sum()) > best:
            best, explained = score, np.isin(np.arange(len(before)), fitting)
    return explained


def _zones_changing_near(times: Ints) -> Iterator[str]:
    """Only these can explain a step. Asking about a few days is far quicker than about all."""
    days = np.unique(np.unique(times // DAY)[:, None] + np.arange(-2, 4)) * DAY
    return (zone for zone, _, _ in _changing_zones(days, zone_names()))


def _changing_zones(days: Ints, zones: Iterable[str]) -> Iterator[tuple[str, Ints, Ints]]:
    """Each zone, with its wall-clock times on the days before and after each of its changes."""
    for zone in zones:
        wall = on_the_wall(days, zone)
        if len(changes := np.flatnonzero(np.isin(np.abs(np.diff(wall) - DAY), SHIFTS))):
            yield zone, wall[changes], wall[changes + 1]


@cache
def zone_names() -> list[str]:
    names = []
    for name in sorted(name for name in zoneinfo.available_timezones() if "/" in name):
        # The database of Polars can be older than the list of names.
        with suppress(pl.exceptions.ComputeError):
            on_the_wall(np.zeros(1, np.int64), name)
            names.append(name)
    return names


def on_the_wall(instants: Ints, zone: str) -> Ints:
    local = pl.Series(instants).cast(pl.Datetime("us", zone)).dt.replace_time_zone(None)
    return local.to_numpy().view(np.int64)


def in_utc(wall_times: Ints, zone: str, ambiguous: Literal["earliest", "latest"]) -> Array:
    """NaN for a time that the zone skips."""
    wall = pl.Series(wall_times).cast(pl.Datetime("us"))
    zoned = wall.dt.replace_time_zone(zone, ambiguous=ambiguous, non_existent="null")
    return zoned.dt.epoch("us").cast(pl.Float64).to_numpy()
