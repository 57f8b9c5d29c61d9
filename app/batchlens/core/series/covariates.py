"""Columns that are made and not read: calendar values, and one value for a whole series."""

from collections.abc import Callable, Mapping

import numpy as np

from batchlens.core.arrays import Array, Ints
from batchlens.core.errors import InputError, Remedy
from batchlens.core.recipe.settings.series import Calendar
from batchlens.core.series.columns import NumericColumn, named_columns
from batchlens.core.series.readings import Readings


def _since(time: Array, unit: str, start: str) -> Ints:
    return np.asarray((time.astype(f"M8[{unit}]") - time.astype(f"M8[{start}]")).astype(np.int64))


# As pandas counts them: Monday is 0, and January is 1.
_CALENDAR: Mapping[Calendar, Callable[[Array], Ints]] = {
    "minute": lambda time: _since(time, "m", "h"),
    "hour": lambda time: _since(time, "h", "D"),
    "weekday": lambda time: (time.astype("M8[D]").astype(np.int64) + 3) % 7,
    "day": lambda time: _since(time, "D", "M") + 1,
    "dayofyear": lambda time: _since(time, "D", "Y") + 1,
    "month": lambda time: _since(time, "M", "Y") + 1,
}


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
    wall = timeline.series.wall_times()
    return readings.with_columns(
        {
            name: NumericColumn.of(name, _CALENDAR[unit](wall).astype(np.float64))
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
