"""The steps that make rows and columns which the file does not have."""

import numpy as np

from batchlens.core.arrays import Array, Floats
from batchlens.core.recipe.settings.series import Aggregate
from batchlens.core.series.clock import DAY, HOUR, MINUTE, SECOND
from batchlens.core.series.feed import SeriesFeed
from batchlens.core.series.grid import ROUNDING, Grid, aggregate_of, grid_of
from batchlens.core.series.readings import Readings
from batchlens.core.series.timeline import Timeline
from batchlens.core.series.zones import zones_of
from batchlens.export.script.draft import Draft, holds
from batchlens.export.script.literals import literal

_UNITS = {"D": DAY, "h": HOUR, "m": MINUTE, "s": SECOND, "us": 1}
SERIES_OF_ROWS = "np.repeat(np.arange(len(edges) - 1), np.diff(edges))"
_MERGED = '''
def merged(places, count, methods):
    """Row i goes to places[i]. Each column has its method: mean, last or sum."""
    result = np.full((count, len(methods)), np.nan)
    for column, new, method in zip(values.T, result.T, methods, strict=True):
        rows, column = places[~np.isnan(column)], column[~np.isnan(column)]
        if method == "last":
            new[rows] = column
        else:
            divisor = np.bincount(rows)[rows] if method == "mean" else 1
            new[rows] = np.bincount(rows, column)[rows] / divisor
        if method == "sum":
            new[np.bincount(places, minlength=count) == 0] = 0
    return result
'''
_ZONED = """
ZONE = {zone}  # or any zone whose clocks change as the file's do
def on_the_wall(utc):
    zoned = pl.Series(utc).dt.replace_time_zone("UTC").dt.convert_time_zone(ZONE)
    return zoned.dt.replace_time_zone(None).to_numpy()
"""
_IN_UTC = """
def in_utc(wall):
    return pl.Series(wall).dt.replace_time_zone(ZONE, ambiguous="earliest").to_numpy()
"""
_CALENDAR = {"weekday": "weekday() - 1", "dayofyear": "ordinal_day()"}


def timedelta_code(microseconds: int) -> str:
    unit = next(unit for unit, size in _UNITS.items() if microseconds % size == 0)
    return f"np.timedelta64({microseconds // _UNITS[unit]}, {literal(unit)})"


def read_names(feed: SeriesFeed) -> list[str]:
    """The used columns that come from the file. Those of the calendar follow them."""
    return [c.name for c in feed.used_columns if c.name not in feed.prepared.use.calendar]


def values_of(readings: Readings, names: list[str]) -> Floats:
    in_order, columns = readings.timeline.in_order, readings.table.columns
    return np.column_stack([in_order(columns[name][:]) for name in names])


def _rows_of(readings: Readings, feed: SeriesFeed) -> dict[str, Array]:
    timeline = readings.timeline
    rows = {"values": values_of(readings, read_names(feed)), "edges": timeline.edges}
    if timeline.clock is not None:
        rows["time"] = timeline.time_values(np.arange(len(timeline)))
    return rows


def _methods(feed: SeriesFeed, how: Aggregate) -> str:
    columns = (feed.table.columns[name] for name in read_names(feed))
    return literal([aggregate_of(column, how, feed.prepared.levels) for column in columns])


def write_grid(draft: Draft, feed: SeriesFeed) -> None:
    prepared, windowing = feed.prepared, feed.recipe.windowing
    if prepared.history is not prepared.as_read:
        draft.run(_MERGED)
    if prepared.merged is not prepared.as_read:
        methods = _methods(feed, "sum" if windowing.repeats == "sum" else "mean")
        rule = [
            "# The rows of one time become one.",
            "is_first = np.append(True, time[1:] != time[:-1])",
            "is_first[edges[:-1]] = True",
            f"values = merged(is_first.cumsum() - 1, is_first.sum(), {methods})",
            "time, edges = time[is_first], np.flatnonzero(is_first).searchsorted(edges)",
        ]
        draft.derive(rule, **_rows_of(prepared.merged, feed))
    if windowing.resample is not None:
        draft.write("")
        _write_resampling(draft, feed, grid_of(prepared.merged.timeline, windowing.resample))


def _write_resampling(draft: Draft, feed: SeriesFeed, grid: Grid) -> None:
    history, windowing = feed.prepared.history, feed.recipe.windowing
    constants, step_of, times = _grid_code(grid)
    high = "steps.max()" if windowing.common_end else "steps[edges[1:] - 1]"
    head = [
        "# A regular grid. No step holds a reading that is later than it.",
        constants,
        f"def step_of(time):\n    return {step_of}",
        "steps = step_of(time)",
    ]
    rule = [
        f"firsts, series = steps[edges[:-1]], {SERIES_OF_ROWS}",
        f"edges = np.append(0, np.cumsum({high} - firsts + 1))",
        "places = steps - firsts[series] + edges[series]",
        f"values = merged(places, edges[-1], {_methods(feed, windowing.aggregate)})",
        "steps = np.arange(edges[-1]) + np.repeat(firsts - edges[:-1], np.diff(edges))",
        f"time = {times}",
    ]
    wanted, names = _rows_of(history, feed), read_names(feed)
    why = "# A sum over a step that the readings cover only in part is missing."
    summed = [place for place, name in enumerate(names) if name in history.partial.steps]
    if summed and (interval := feed.prepared.merged.timeline.pace.step):
        last = "time.max()" if windowing.common_end else "time[edges[1:] - 1]"
        ends = [
            f"INTERVAL = {timedelta_code(round(interval)) if grid.has_calendar else interval}",
            "begins_late = step_of(time[edges[:-1]] - INTERVAL) == steps[edges[:-1]]",
            f"ends_early = step_of({last} + INTERVAL) == {high}",
        ]
        blanking = [
            "partial = np.append(edges[:-1][begins_late], edges[1:][ends_early] - 1)",
            f"values[np.ix_(partial, {summed})] = np.nan",
        ]
        if draft.attempt([*head, *ends, *rule, why, *blanking], lambda got: holds(got, wanted)):
            return
    if summed:
        cells = [(step, place) for place in summed for step in history.partial.steps[names[place]]]
        draft.state(partial=np.array(cells))
        rule += [why, "values[tuple(partial.T)] = np.nan"]
    draft.derive([*head, *rule], **wanted)


def _grid_code(grid: Grid) -> tuple[str, str, str]:
    """The constants, and the expressions for the step of a time and for the time of a step."""
    if not grid.has_calendar:
        step_of = f"np.ceil(time / STEP - {ROUNDING}).astype(int)"
        return f"STEP = {grid.size!r}", step_of, "steps * STEP"
    if grid.in_months:
        step_of = 'time.astype("datetime64[M]").astype(int) // MONTHS'
        times = '(steps * MONTHS).astype("datetime64[M]").astype(time.dtype)'
        return f"MONTHS = {grid.size}", step_of, times
    origin = literal(str(np.datetime_as_string(np.datetime64(grid.origin, "us"), "auto")))
    return (
        f'ORIGIN, STEP = np.datetime64({origin}, "us"), {timedelta_code(int(grid.size))}',
        "(time - ORIGIN) // STEP" if grid.has_periods else "-((ORIGIN - time) // STEP)",
        "ORIGIN + steps * STEP",
    )


def write_outlook(draft: Draft, feed: SeriesFeed) -> None:
    """Gives `origins`, and adds the rows that lie ahead."""
    outlook, history = feed.prepared.outlook, feed.prepared.history.timeline
    if outlook is None:
        return
    names = read_names(feed)
    observed = [names.index(name) for name in outlook.observed]
    rule = [
        "# Each series ends with its last reading. Later rows hold what is known in advance.",
        f"read = np.flatnonzero(~np.isnan(values[:, {observed}]).all(1))",
        "origins = read[read.searchsorted(edges[1:]) - 1]",
    ]
    draft.write("")
    draft.derive(rule, origins=outlook.origins - (feed.timeline.edges - history.edges)[:-1])
    if not outlook.added.any():
        return
    draft.run(
        "added = np.maximum(origins + 1 + HORIZON - edges[1:], 0)",
        "ends, moves = np.repeat(edges[1:], added), np.append(0, added.cumsum())",
        "values = np.insert(values, ends, np.nan, axis=0)",
        "edges, origins = edges + moves, origins + moves[:-1]",
    )
    if "part" in draft.names:
        draft.run("part = np.insert(part, ends, -1)")
    if history.clock is not None:
        step = history.pace.step or 1
        size = timedelta_code(round(step)) if history.has_calendar else literal(step)
        rule = [
            "# The times of the rows that were added.",
            "ahead = np.concatenate([np.arange(count) + 1 for count in added])",
        ]
        added = draft.names["ends"] + np.arange(outlook.added.sum())
        future = feed.timeline.time_values(added)
        plain = [*rule, f"future = time[ends - 1] + ahead * {size}"]
        # Rows with offsets may keep their time of day, and rows without may keep their distance.
        there, back = ("in_utc", "on_the_wall")[:: 1 if history.series.is_local else -1]
        by_zone = f"future = {back}({there}(time[ends - 1]) + ahead * {size})"
        if not draft.attempt(plain, lambda names: holds(names, {"future": future})):
            zoned = _zone_code(history)
            draft.derive([zoned, _IN_UTC, *rule, by_zone] if zoned else plain, future=future)
        draft.run("time = np.insert(time, ends, future)")


def _zone_code(timeline: Timeline) -> str:
    """Defines `on_the_wall`, if one known zone holds for all series."""
    zones = set(zones_of(timeline).tolist())
    return _ZONED.format(zone=literal(zones.pop())) if len(zones) == 1 and all(zones) else ""


def write_covariates(draft: Draft, feed: SeriesFeed) -> None:
    final, used = feed.prepared.final, [column.name for column in feed.used_columns]
    if "static" in feed.fields:
        rule = [
            "# A series needs to give a static value only once.",
            f"once = {[used.index(name) for name in feed.fields['static'].names]}",
            "values = values.copy()",
            f"values[:, once] = np.fmin.reduceat(values[:, once], edges[:-1])[{SERIES_OF_ROWS}]",
        ]
        values = values_of(final, read_names(feed))
        if not np.array_equal(values, draft.names["values"], equal_nan=True):
            draft.derive(rule, values=values)
    units = dict(zip(feed.prepared.use.calendar, feed.recipe.columns.calendar, strict=True))
    if made := [name for name in used if name in units]:
        calls = (f"dates.{_CALENDAR.get(units[name], f'{units[name]}()')}" for name in made)
        wall, zoned = "time", ""
        if final.timeline.series.utc_offsets is not None:
            offset = int(final.timeline.utc_offsets(np.array([0]))[0]) * MINUTE
            zoned = _zone_code(feed.prepared.history.timeline)
            wall = "on_the_wall(time)" if zoned else f"time + {timedelta_code(offset)}"
        rule = [
            *([zoned] if zoned and "ZONE" not in draft.names else []),
            "# From the clock on the wall. Monday is 0.",
            f"dates = pl.Series({wall}).dt",
            f"calendar = np.column_stack([{', '.join(calls)}])",
        ]
        draft.write("")
        draft.derive(rule, calendar=values_of(final, made))
        draft.run("values = np.hstack([values, calendar])", f"USED = [*USED, *{literal(made)}]")
