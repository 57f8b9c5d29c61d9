"""The time zone of a series, for the times that the file does not have.

A zone is known where the file names it, or where its clock changes show in the rows.
"""

from collections import Counter
from collections.abc import Callable

import numpy as np

from batchlens.core.arrays import Array, Ints
from batchlens.core.series.clock import DAY, MINUTE
from batchlens.core.series.clock_changes import SHIFTS, in_utc, on_the_wall, zone_names
from batchlens.core.series.rates import steps_within
from batchlens.core.series.timeline import Timeline

_ROWS_COMPARED = 200


def zones_of(timeline: Timeline) -> Array:
    """For each series; empty where none is known."""
    series, count = timeline.series, timeline.group_count
    layout = series.notes.layout and series.notes.layout.time
    if series.utc_offsets is None:
        return np.full(count, _zone_of_changes(timeline) if series.is_local else "")
    if layout and layout.zone:
        return np.full(count, layout.zone)
    offsets = timeline.in_order(series.utc_offsets)
    if np.ptp(offsets) == 0:
        return np.full(count, "")
    changes = np.flatnonzero(steps_within(offsets, timeline.edges))
    spaced = np.arange(0, len(timeline), len(timeline) // _ROWS_COMPARED + 1)
    rows = np.concatenate([changes - 1, changes, spaced, timeline.edges[1:] - 1])
    if zone := _zone_of_offsets(timeline, rows):
        return np.full(count, zone)
    # Series in several zones: those with the same two offsets are tried together.
    ranges = [pick.reduceat(offsets, timeline.edges[:-1]) for pick in (np.minimum, np.maximum)]
    _, kinds = np.unique(ranges, axis=1, return_inverse=True)
    kind_of_rows = kinds[timeline.groups_of(rows)]
    zones = [_zone_of_offsets(timeline, rows[kind_of_rows == k]) for k in range(kinds.max() + 1)]
    return np.array(zones)[kinds]


def in_zones(
    convert: Callable[[Ints, str], Array], times: Ints, zones: Array, groups: Ints, other: Ints
) -> Ints:
    """Each time converted in the zone of its series, or `other` where that is not known."""
    converted = other.copy()
    for zone in filter(None, set(zones.tolist())):
        is_own = (zones == zone)[groups]
        converted[is_own] = convert(times[is_own], zone)
    return converted


def offsets_at(timeline: Timeline, rows: Ints, instants: Ints) -> Ints:
    """In minutes, in the series of `rows`. Without a zone, each row's own offset holds on."""
    offsets = timeline.utc_offsets(rows)
    if (instants == timeline.times_as_read(rows)).all():
        return offsets
    zones, groups, held = zones_of(timeline), timeline.groups_of(rows), instants + offsets * MINUTE
    return (in_zones(on_the_wall, instants, zones, groups, held) - instants) // MINUTE


def _zone_of_offsets(timeline: Timeline, rows: Ints) -> str:
    instants, walls = np.unique(
        [timeline.time_values(rows).view(np.int64), timeline.wall_time(rows)], axis=1
    )
    # One offset alone fits zones with daylight saving and zones without.
    if np.ptp(walls - instants) == 0:
        return ""
    fitting = [zone for zone in zone_names() if (on_the_wall(instants, zone) == walls).all()]
    return _commonest(fitting, instants.max())


def _zone_of_changes(timeline: Timeline) -> str:
    if not len(rows := timeline.pace.clock_changes):
        return ""
    before, after = np.unique([timeline.wall_time(rows - 1), timeline.wall_time(rows)], axis=1)

    def fits(zone: str) -> bool:
        elapsed = in_utc(after, zone, "latest") - in_utc(before, zone, "earliest")
        return bool(np.isin(np.abs(elapsed - (after - before)), SHIFTS).all())

    return _commonest(list(filter(fits, zone_names())), after.max())


def _commonest(zones: list[str], since: int) -> str:
    """One that changes its clocks as most of them do in the years to come."""
    days = since + DAY * np.arange(800)
    futures = {zone: np.diff(on_the_wall(days, zone)).tobytes() for zone in zones}
    counts, regions = Counter(futures.values()), Counter(zone.split("/")[0] for zone in zones)
    return max(zones, key=lambda z: (counts[futures[z]], regions[z.split("/")[0]]), default="")
