"""The ways to write an expression `time` for a table's calendar time, in UTC if it has offsets."""

from collections.abc import Iterator, Mapping

import polars as pl

from batchlens.core.table_layout import TimeFormat, TimeLayout
from batchlens.export.script.draft import Code
from batchlens.export.script.values import literal, pattern_literal


def time_ways(layout: TimeLayout, schema: Mapping[str, pl.DataType]) -> Iterator[Code]:
    added = []
    for name, seconds in layout.added:
        added += [
            f"count = {_number(name, schema)}",
            f"time += (count * {seconds} * 1e6).round().cast(pl.Int64, strict=False)"
            '.cast(pl.Duration("us"))',
        ]
    for way in _ways(layout, schema):
        yield [*way, *added]
        yield [*way, *added, "time = pl.when(time.dt.year().is_between(1000, 9998)).then(time)"]


def clock_way(name: str) -> Code:
    return [
        "# Clock times, as seconds since the first midnight.",
        f'parts = pl.col({literal(name)}).cast(pl.String).str.strip_chars().str.split(":")',
        "parts = [parts.list.get(i, null_on_oob=True).cast(float, strict=False) for i in range(3)]",
        "time = parts[0] * 3600 + parts[1] * 60 + parts[2].fill_null(0)",
        "time += 86400 * (time.diff() < -43200).fill_null(False).cum_sum()",
    ]


def _number(name: str, schema: Mapping[str, pl.DataType]) -> str:
    tidy = '.str.strip_chars().str.replace(",", ".")' * (schema[name] == pl.String)
    return f"pl.col({literal(name)}){tidy}.cast(float, strict=False)"


def _ways(layout: TimeLayout, schema: Mapping[str, pl.DataType]) -> Iterator[Code]:
    name, formats = layout.columns[0], layout.formats
    column = f"pl.col({literal(name)})"
    if layout.unix_unit:
        micros = f"(count * {layout.unix_unit!r}).round()"
        if layout.unix_zero:
            micros = f"((count - {layout.unix_zero}) * {layout.unix_unit / 1e6!r}).round() * 1e6"
        yield [
            f"count = {_number(name, schema)}",
            f"micros = {micros}  # since 1970",
            'time = micros.cast(pl.Int64, strict=False).cast(pl.Datetime("us"))',
        ]
        return
    if len(layout.columns) == 1 and schema[name].is_temporal():
        yield [f'time = {column}.dt.epoch("us").cast(pl.Datetime("us"))']
        return
    as_text = ".cast(pl.String)" * any(schema[one] != pl.String for one in layout.columns)
    spellings: list[Code] = [[f"written = {column}{as_text}"]]
    if len(layout.columns) > 1:
        parts = f"parts = pl.col({literal(list(layout.columns))}){as_text}"
        joined = 'written = pl.concat_str(parts, separator=" ")'
        tidy = 'parts = parts.str.strip_chars().str.strip_suffix(".0")'
        spellings = [[parts, joined], [parts, tidy, joined]]
    for written in spellings:
        if len(formats) == 1 and not formats[0].utc_offset:
            yield [*written, f"time = written.{_parsing(literal(formats[0].pattern))}"]
        yield [*written, *_by_formats(formats)]


def _parsing(pattern: str) -> str:
    return f'str.to_datetime({pattern}, time_unit="us", strict=False)'


def _by_formats(formats: tuple[TimeFormat, ...]) -> Code:
    rewrites = any(spelling.rewrites for spelling in formats)
    offsets = any(spelling.utc_offset for spelling in formats)
    parameters = "pattern" + ", minutes_east=0" * offsets + ", rewrites=()" * rewrites
    code = [f"def read_time(text, {parameters}):"]
    if rewrites:
        code += ["    for old, new in rewrites:", "        text = text.str.replace_all(old, new)"]
    code.append(f"    time = text.{_parsing('pattern')}")
    if any("%y" in spelling.pattern for spelling in formats):
        code += [
            '    if "%y" in pattern:  # two digits are a year from 1945 to 2044',
            '        earlier = time.dt.offset_by("-100y")',
            "        time = pl.when(time.dt.year() > 2044).then(earlier).otherwise(time)",
        ]
    if offsets:
        code.append("    time -= pl.duration(minutes=minutes_east)")
    code.append("    return pl.when(time.dt.year() >= 1000).then(time)")
    calls = []
    for spelling in formats:
        arguments = ["written", literal(spelling.pattern)]
        if spelling.utc_offset:
            arguments.append(f"minutes_east={spelling.utc_offset}")
        if spelling.rewrites:
            pairs = (f"({pattern_literal(old)}, {literal(new)})" for old, new in spelling.rewrites)
            arguments.append(f"rewrites=[{', '.join(pairs)}]")
        calls.append(f"read_time({', '.join(arguments)})")
    if len(calls) == 1:
        return [*code, f"time = {calls[0]}"]
    first_fit = "# A time is read by the first spelling that fits it."
    return [*code, first_fit, f"time = pl.coalesce({', '.join(calls)})"]
