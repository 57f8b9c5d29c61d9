"""The .tsf files of the Monash forecasting archive: a whole series on each line.

@attribute series_name string
@attribute start_timestamp date
@frequency weekly
@data
T1:2026-01-05 00-00-00:10,17,?,13
"""

import itertools
import re
from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl

from batchlens.core.errors import InputError
from batchlens.readers.compression import unpacked_name
from batchlens.readers.formats.format import Format, SourceFile
from batchlens.readers.room import RoomWatch
from batchlens.readers.tables.table import Chunk, Hints, Table, column_names
from batchlens.readers.text_file import TextFile, count_bytes

# Each frequency's step, as Polars writes it. "10_minutes" is ten steps of "minutes".
_STEPS = {
    **{"yearly": "y", "quarterly": "q", "monthly": "mo", "weekly": "w", "daily": "d"},
    **{"hourly": "h", "hours": "h", "minutely": "m", "minutes": "m", "seconds": "s"},
}
_BYTES_PER_VALUE = 100


def _open(source: SourceFile) -> Table:
    file = source.text
    words = [line.split() for line in file.head]
    header = list(itertools.takewhile(lambda line: line[:1] != ["@data"], words))
    attributes = [line[1:3] for line in header if line[:1] == ["@attribute"] and len(line) > 2]
    if len(header) == len(words) or not attributes:
        raise InputError(f"{file.path.name} lacks the @attribute or @data lines of a .tsf file.")
    declared, types = zip(*attributes, strict=True)
    *names, time, step, value = column_names([*declared, "time", "step", "value"])
    start = names[types.index("date")] if "date" in types else None
    frequency = next((line[-1] for line in header if line[:1] == ["@frequency"]), None)
    keys = [name for name in names if name != start]
    clock = pl.col(step)
    if start and frequency:
        count, unit = _step_of(frequency, file.path.name)
        first = pl.col(start).str.to_datetime("%Y-%m-%d %H-%M-%S", time_unit="us", strict=False)
        clock = first.dt.offset_by(pl.format("{}" + unit, pl.col(step) * count)).alias(time)
    columns = [*map(pl.col, keys), clock, pl.col(value).replace("?", None)]
    shown = [column.meta.output_name() for column in columns]
    chunks = partial(_chunks, file, len(header) + 2, [*names, value], step, columns)
    options = source.options
    implied = {
        "time_column": options.time_column or (shown[-2],),
        "series_column": options.series_column or tuple(keys[:1]),
    }
    label = "forecasting archive"
    return Table(
        file.path.name, label, tuple(shown), chunks, file.preview, file.decisions, None, implied
    )


def _step_of(frequency: str, file_name: str) -> tuple[int, str]:
    found = re.fullmatch(r"(?:(\d{1,6})_)?(\w+)", frequency.replace("half_hourly", "30_minutes"))
    if not found or found[2] not in _STEPS:
        raise InputError(
            f"{file_name} has the @frequency {frequency!r:.40}, which is not known. "
            "Take that line out to count the steps instead."
        )
    return int(found[1] or 1), _STEPS[found[2]]


def _chunks(
    file: TextFile, first_line: int, names: list[str], step: str, columns: list[pl.Expr], _: Hints
) -> Iterator[Chunk]:
    value, count, room = names[-1], 0, RoomWatch(file.path.name, file.reads_all)
    for block in file.blocks():
        count += count_bytes(block.data, ",") + block.line_count
        room.require(count * _BYTES_PER_VALUE, count, block.share_done)
        lines = block.lines().str.strip_chars()
        numbers = np.arange(len(lines), dtype=np.int32) + block.first_line
        is_data = (numbers >= first_line) & lines.str.contains("^[^#]").to_numpy()
        parts, numbers = lines.filter(is_data).str.split(":"), numbers[is_data]
        for line in numbers[(parts.list.len() != len(names)).to_numpy()]:
            raise InputError(
                f"Line {line:,} of {file.path.name} does not have the {len(names) - 1} attributes "
                "that its header declares, with a colon after each. Mend that line."
            )
        series = pl.DataFrame({name: parts.list.get(i) for i, name in enumerate(names)})
        series = series.with_columns(pl.col(value).str.split(","))
        lengths = series[value].list.len()
        rows = series.with_columns(pl.int_ranges(lengths).alias(step)).explode(step, value)
        yield Chunk(rows.select(columns), np.repeat(numbers, lengths), block.share_done)


FORMAT = Format(lambda file: unpacked_name(file.path.name).endswith(".tsf"), _open)
