"""Columns that are made and not read: calendar values, and one value for a whole series."""

from collections.abc import Callable, Mapping

import numpy as np

from batchlens.core.arrays import Array, Floats, Ints
from batchlens.core.errors import InputError, Remedy
from batchlens.core.recipe.settings.series import Calendar
from batchlens.core.series.clock import DAY, HOUR, MINUTE
from batchlens.core.series.columns import NumericColumn, named_columns
from batchlens.core.series.readings import Readings


def _since(days: Array, start: str) -> Ints:
    return np.asarray((days - days.astype(f"M8[{start}]")).astype(np.int64))


# As pandas counts them: Monday is 0, and January is 1.
_OF_DAYS: Mapping[Calendar, Callable[[Array], Ints]] = {
    "weekday": lambda days: (days.astype(np.int64) + 3) % 7,
    "day": lambda days: _since(days, "M") + 1,
    "dayofyear": lambda days: _since(days, "Y") + 1,
    "month": lambda days: days.astype("M8[M]").astype(np.int64) % 12 + 1,
}


def _calendar_values(wall: Ints, unit: Calendar) -> Floats:
    if unit not in _OF_DAYS:
        return (wall // HOUR % 24 if unit == "hour" else wall // MINUTE % 60).astype(np.float64)
    # The calendar is slow, so each day is looked up in it only once.
    days = wall // DAY
    every_day = np.arange(first := days.min(), days.max() + 1).view("M8[D]")
    return np.asarray(_OF_DAYS[unit](every_day).astype(np.float64)[days - first])


def calendar_names(readings: Readings, units: tuple[Calendar, ...]) -> tuple[str, ...]:
    """Each is named for its unit, unless the file has a column of that name."""
    taken = {*readings.table.columns, *readings.timeline.series.labels}
    return tuple(f"calendar_{unit}" if unit in taken else unit for unit in units)


def with_calendar(readings: Readings, units: tuple[Calendar, ...]) -> Readings:
    timeline = readings.timeline
    if not units:
        return readings
    if not timeline.has_calendar:
        raise InputError(
            "--calendar needs a column of dates, and none was found. Name it with --time-column.",
            [Remedy("Use no calendar", {"calendar": ()})],
        )
    wall = timeline.series.wall_times().view(np.int64)
    return readings.with_columns(
        {
            name: NumericColumn.of(name, _calendar_values(wall, unit))
            for name, unit in zip(calendar_names(readings, units), units, strict=True)
        }
    )


def with_static(readings: Readings, names: tuple[str, ...]) -> Readings:
    """A series needs to give its value only once."""
    timeline, columns = readings.timeline, {}
    for column in named_columns(readings.table, names, "static"):
        values = timeline.in_order(column[:])
        low, high = (pick.reduceat(values, timeline.edges[:-1]) for pick in (np.fmin, np.fmax))
        if len(changing := np.flatnonzero(low < high)):
            name = timeline.group_name(int(changing[0]))
            raise InputError(
                f"--static needs one value for each series, and {column.name!r} changes"
                f"{f' within {name!r}' if name else ''}. Use it with --known or --features.",
                [Remedy("Use no static columns", {"static": ()})],
            )
        filled = np.full(len(column), np.nan)
        filled[timeline.file_rows(np.arange(len(timeline)))] = low.repeat(np.diff(timeline.edges))
        columns[column.name] = NumericColumn.of(column.name, filled, column.categories)
    return readings.with_columns(columns)
