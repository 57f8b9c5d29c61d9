"""The code that reads a series into `table`, with its rows in time order."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from batchlens.core.arrays import Array
from batchlens.core.series.categories import BOOLEANS, word_columns, words_of
from batchlens.core.series.feed import SeriesFeed
from batchlens.core.table_layout import Layout, TimeLayout
from batchlens.export.script.draft import Code, Draft, holds
from batchlens.export.script.literals import literal
from batchlens.export.script.series_rows import read_names
from batchlens.export.script.table import table_code


@dataclass(frozen=True)
class _AddedColumns:
    """What the script calls its own columns; empty where the series has no use for one."""

    time: str
    series: str


def write_timeline(draft: Draft, feed: SeriesFeed) -> None:
    """Gives `values` and `edges`, with `time` if there is one and `names` for several series."""
    timeline, used = feed.prepared.as_read.timeline, read_names(feed)
    series = timeline.series
    read = [timeline.in_order(feed.table.columns[name].as_read) for name in used]
    columns: dict[str, Array | pl.Series] = dict(zip(used, read, strict=True))
    times = series.steps if series.time is None else series.time
    added = _AddedColumns(
        time="" if times is None else _free_name("time", feed),
        series=_free_name("series", feed) if timeline.group_count > 1 else "",
    )
    wanted: dict[str, Array] = {"values": np.column_stack(read), "edges": timeline.edges}
    arrays = ["values = np.column_stack([table[name] for name in USED])  # (rows, columns)"]
    if times is not None:
        columns[added.time] = wanted["time"] = timeline.in_order(times)
        arrays.append(f"time = table[{literal(added.time)}].to_numpy()")
    if added.series:
        assert series.groups is not None
        columns[added.series] = pl.Series(series.group_names)[timeline.in_order(series.groups)]
        arrays += [
            "# Series i has the rows from edges[i] up to edges[i + 1].",
            f"edges = np.array([*table[{literal(added.series)}].arg_unique(), len(table)])",
        ]
    else:
        arrays.append("edges = np.array([0, len(table)])")
    reading = _reading(feed, feed.notes.layout, added) if feed.notes.layout else []
    if not reading or not draft.attempt([*reading, *arrays], lambda names: holds(names, wanted)):
        draft.read_cleaned(pl.DataFrame(columns))
        draft.write(*arrays)
        draft.names |= wanted
    if added.series:
        rule = f"names = np.array(table[{literal(added.series)}][edges[:-1]].to_list())"
        draft.derive([rule], names=timeline.group_names)


def _free_name(name: str, feed: SeriesFeed) -> str:
    keys = feed.notes.layout.series_columns if feed.notes.layout else ()
    while name in (*keys, *feed.table.columns, *feed.prepared.source.columns):
        name += "_"
    return name


def _reading(feed: SeriesFeed, layout: Layout, added: _AddedColumns) -> Code:
    source, series = feed.prepared.source, feed.prepared.as_read.timeline.series
    used, columns = read_names(feed), feed.table.columns
    words = [name for name in used if name not in series.columns and columns[name].categories]
    timing = layout.time.all_columns if layout.time else tuple(filter(None, [layout.step_column]))
    pivot = feed.recipe.columns.pivot
    spread = [name for name in source.columns if name not in series.columns and name != pivot]
    in_file = [
        name for name in used if not pivot or name in (*source.columns, *word_columns(source))
    ]
    read = [*timing, *layout.series_columns, *in_file, *spread, *filter(None, [pivot])]
    code = list(table_code(feed.notes, read))
    if not code:
        return []
    if timing:
        code += _time(layout.time) if layout.time else [f"time = {_number(timing[0])}"]
        dated = f"table.with_columns({added.time}=time)"
        code.append(f"table = {dated}.drop_nulls({literal(added.time)})")
    if feed.recipe.read_options.first_rows:
        code.append(f"table = table.head({len(source)})")
    if pivot:
        index = literal(list(dict.fromkeys([added.time, *layout.series_columns, *in_file])))
        options = f"index={index}, values={literal(spread)}"
        code.append(f"table = table.pivot({literal(pivot)}, {options})")
    if added.series:
        name = f'pl.concat_str({literal(list(layout.series_columns))}, separator=" / ")'
        code.append(f'table = table.with_columns({added.series}={name}.fill_null("(blank)"))')
    cells = f"pl.col({literal([name for name in used if name not in words]) if words else 'USED'})"
    if layout.grid:
        cells += ".str.strip_chars()"
    if any(layout.numbers[n].decimal == "comma" for n in (*used, *spread) if n in layout.numbers):
        cells += '.str.replace(",", ".")'
    if len(words) < len(used):
        code.append(f"table = table.with_columns({cells}.cast(pl.Float64, strict=False))")
    for name in used:
        if categories := columns[name].categories:
            number = 'rank("dense") - 1.0'
            if categories in BOOLEANS:
                pairs = zip(words_of(series, name), columns[name].as_read.tolist(), strict=True)
                codes = {word: number for word, number in pairs if number >= 0}
                number = f"cast(pl.String).replace_strict({literal(codes)}, default=None)"
            code.append(f"table = table.with_columns(pl.col({literal(name)}).{number})")
    return [*code, *_sorting(feed, added)]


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


def _sorting(feed: SeriesFeed, added: _AddedColumns) -> Code:
    timeline, code = feed.prepared.as_read.timeline, []
    keys = [literal(added.time)] if added.time else []
    if added.series:
        code += [
            "# The series keep the order in which they first appear.",
            f"firsts = table[{literal(added.series)}].unique(maintain_order=True)",
            f"table = table.cast({{{literal(added.series)}: pl.Enum(firsts)}})",
        ]
        keys.insert(0, literal(added.series))
    if keys:
        by = keys[0] if len(keys) == 1 else f"[{', '.join(keys)}]"
        start = "table.reverse()" if timeline.newest_first else "table"
        code.append(f"table = {start}.sort({by}, maintain_order=True)")
        if len(timeline) < len(timeline.series):
            keep = literal(feed.recipe.windowing.repeats)
            code.append(f"table = table.unique({by}, keep={keep}, maintain_order=True)")
    return code
