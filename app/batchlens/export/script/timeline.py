"""The code that reads a series into `table`, with its rows in time order."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from batchlens.core.arrays import Array
from batchlens.core.series.feed import SeriesFeed
from batchlens.core.table_layout import Layout, TimeLayout
from batchlens.export.script.draft import Code, Draft, holds
from batchlens.export.script.literals import literal
from batchlens.export.script.table import table_code


@dataclass(frozen=True)
class _AddedColumns:
    """What the script calls its own columns; empty where the series has no use for one."""

    time: str
    series: str


def write_timeline(draft: Draft, feed: SeriesFeed) -> None:
    """Gives `values`, with `time` if there is one and `edges` if there are several series."""
    timeline, series = feed.timeline, feed.timeline.series
    columns: dict[str, Array | pl.Series] = {}
    read = [timeline.in_order(column.as_read) for column in feed.used_columns]
    columns |= zip((column.name for column in feed.used_columns), read, strict=True)
    times: Array | None = series.steps if series.time is None else series.time
    added = _AddedColumns(
        time="" if times is None else _free_name("time", feed),
        series=_free_name("series", feed) if timeline.group_count > 1 else "",
    )
    wanted: dict[str, Array] = {"values": np.column_stack(read)}
    arrays = ["values = np.column_stack([table[name] for name in USED])  # (rows, columns)"]
    if times is not None:
        columns[added.time] = wanted["time"] = timeline.in_order(times)
        arrays.append(f"time = table[{literal(added.time)}].to_numpy()")
    if added.series:
        assert series.groups is not None
        columns[added.series] = pl.Series(series.group_names)[timeline.in_order(series.groups)]
        wanted["edges"] = timeline.edges
        arrays += [
            "# Series i has the rows from edges[i] up to edges[i + 1].",
            f"edges = [*table[{literal(added.series)}].arg_unique(), len(table)]",
        ]
    reading = _reading(feed, feed.notes.layout, added) if feed.notes.layout else []
    if not reading or not draft.attempt([*reading, *arrays], lambda names: holds(names, wanted)):
        draft.read_cleaned(pl.DataFrame(columns))
        draft.write(*arrays)
        draft.names |= wanted


def _free_name(name: str, feed: SeriesFeed) -> str:
    keys = feed.notes.layout.series_columns if feed.notes.layout else ()
    while name in keys or name in feed.timeline.series.columns:
        name += "_"
    return name


def _reading(feed: SeriesFeed, layout: Layout, added: _AddedColumns) -> Code:
    numbers = [column.name for column in feed.used_columns]
    timing = layout.time.all_columns if layout.time else tuple(filter(None, [layout.step_column]))
    code = list(table_code(feed.notes, [*timing, *layout.series_columns, *numbers]))
    if not code:
        return []
    cells = "pl.col(USED)"
    if layout.grid:
        cells += ".str.strip_chars()"
    if any(layout.numbers[name].decimal == "comma" for name in numbers if name in layout.numbers):
        cells += '.str.replace(",", ".")'
    code.append(f"numbers = {cells}.cast(pl.Float64, strict=False)")
    if timing:
        code += _time(layout.time) if layout.time else [f"time = {_number(timing[0])}"]
        code.append(f"table = table.with_columns(numbers, {added.time}=time)")
        code.append(f"table = table.drop_nulls({literal(added.time)})")
    else:
        code.append("table = table.with_columns(numbers)")
    if feed.recipe.read_options.first_rows:
        code.append(f"table = table.head({len(feed.timeline.series)})")
    return [*code, *_sorting(feed, layout, added)]


def _number(name: str) -> str:
    return f"pl.col({literal(name)}).cast(pl.Float64, strict=False)"


def _time(layout: TimeLayout) -> Code:
    written = f"pl.col({literal(layout.columns[0])})"
    if len(layout.columns) > 1:
        written = f'pl.concat_str({literal(list(layout.columns))}, separator=" ")'
    if layout.unix_unit:
        code = [
            f"micros = {_number(layout.columns[0])} * {layout.unix_unit!r}  # since 1970",
            'time = pl.from_epoch(micros.round().cast(pl.Int64), "us")',
        ]
    elif not layout.formats:
        code = [f'time = {written}.cast(pl.Datetime("us"))']
    else:
        spelling = layout.formats[0]
        how = literal(spelling.pattern) if spelling.utc_offset is None else 'time_zone="UTC"'
        code = [f'time = {written}.str.to_datetime({how}, time_unit="us", strict=False)']
    for name, seconds in layout.added:
        code.append(f"time += pl.duration(seconds={_number(name)} * {seconds})")
    return code


def _sorting(feed: SeriesFeed, layout: Layout, added: _AddedColumns) -> Code:
    timeline, code = feed.timeline, []
    if added.series:
        first_row = f"pl.col({literal(added.series)}).min()"
        code += [
            "# A series is known by the row in which it first appears.",
            f"table = table.with_columns({added.series}=pl.row_index())",
            f"table = table.with_columns({first_row}.over({literal(list(layout.series_columns))}))",
        ]
    if keys := [name for name in (added.series, added.time) if name]:
        by = literal(keys[0] if len(keys) == 1 else keys)
        start = "table.reverse()" if timeline.newest_first else "table"
        code.append(f"table = {start}.sort({by}, maintain_order=True)")
        if len(timeline) < len(timeline.series):
            keep = literal(feed.recipe.windowing.repeats)
            code.append(f"table = table.unique({by}, keep={keep}, maintain_order=True)")
    return code
