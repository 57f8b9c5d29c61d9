"""Parquet and Arrow. They have no lines, so a row's number stands in for its line."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from polars.datatypes import DataTypeClass

from batchlens.core.errors import InputError
from batchlens.core.runtime.progress import report_progress
from batchlens.readers.formats.format import Format, SourceFile
from batchlens.readers.formats.json_records import as_text
from batchlens.readers.formats.stored_tables import explaining_damage
from batchlens.readers.room import MEMORY_PER_BYTE, MEMORY_PER_ROW, require_room
from batchlens.readers.tables.table import Chunk, Hints, Table, column_names, listed, row_texts
from batchlens.readers.text_file import PREVIEW_LINES

PolarsDataType = pl.DataType | DataTypeClass

_CHUNK_CELLS = 2_000_000
_CHUNK_ROWS = 100_000
_CHUNK_BYTES = 2**25


def _open(file: SourceFile) -> Table | None:
    if (stored := file.stored_table) is None:
        return None
    path, (scan, row_count, parts) = file.path, stored.scan
    with explaining_damage(path):
        schema = scan.collect_schema()
        leaves = [
            leaf
            for i, (name, dtype) in enumerate(schema.items())
            for leaf in _leaves(pl.nth(i), name, dtype)
        ]
        names = column_names([name for name, _ in leaves])
        scan = scan.select(leaf.alias(name) for name, (_, leaf) in zip(names, leaves, strict=True))
        head = scan.head(PREVIEW_LINES).collect()
    binary = [column.name for column in head if not _is_readable(column)]
    head = _plain(head.drop(binary), path, 0)
    if not head.width:
        raise InputError(f"{path.name} is empty: it has no column of text or numbers.")
    row_bytes = max(head.estimated_size() / max(1, len(head)), MEMORY_PER_ROW / MEMORY_PER_BYTE)
    require_room(path.name, row_bytes * row_count * MEMORY_PER_BYTE, row_count)
    size = min(_CHUNK_ROWS, _CHUNK_CELLS // head.width, int(_CHUNK_BYTES / (row_bytes + 1)) + 1)
    chunks = partial(_chunks, path, scan.drop(binary).head(row_count), row_count, size)
    left_out = f", without the binary data in {listed(binary)}" if binary else ""
    names, preview = tuple(head.columns), tuple(row_texts(head))
    return Table(path.name, stored.format + left_out, names, chunks, preview, parts=parts)


def _leaves(column: pl.Expr, name: str, dtype: PolarsDataType) -> Iterator[tuple[str, pl.Expr]]:
    """The field b of the struct a is the column "a.b", as it is in JSON."""
    if isinstance(dtype, pl.Struct):
        for index, field in enumerate(dtype.fields):
            yield from _leaves(column.struct[index], f"{name}.{field.name}", field.dtype)
    else:
        yield name, column


def _chunks(path: Path, scan: pl.LazyFrame, row_count: int, size: int, _: Hints) -> Iterator[Chunk]:
    done = held = 0
    with explaining_damage(path):
        for rows in scan.collect_batches(chunk_size=size):
            report_progress(f"Reading {path.name}", done / max(1, row_count))
            cells, lines = _plain(rows, path, done), np.arange(done + 1, done + len(rows) + 1)
            done, held = done + len(rows), held + int(cells.estimated_size())
            # Later rows can be far longer than the first.
            needed = held * (MEMORY_PER_BYTE * row_count / max(1, done) - 1)
            require_room(path.name, needed, row_count)
            yield Chunk(cells, lines, done / max(1, row_count))


def _with_strings(dtype: PolarsDataType) -> PolarsDataType:
    """Older writers do not mark their text as text."""
    if isinstance(dtype, pl.List | pl.Array):
        return pl.List(_with_strings(dtype.inner))
    if isinstance(dtype, pl.Struct):
        return pl.Struct({field.name: _with_strings(field.dtype) for field in dtype.fields})
    return pl.String if dtype == pl.Binary else dtype


def _undecodable(column: pl.Series) -> Iterator[int]:
    """The rows that hold bytes which are not UTF-8."""
    dtype = _with_strings(column.dtype)
    try:
        column.cast(dtype)
    except pl.exceptions.PolarsError:
        if len(column) == 1:
            yield 0
            return
        half = len(column) // 2
        yield from _undecodable(column[:half])
        yield from (half + row for row in _undecodable(column[half:]))


def _is_readable(column: pl.Series) -> bool:
    """False for pictures, sound and the like."""
    return 2 * len([*_undecodable(column)]) <= column.count()


def _plain(rows: pl.DataFrame, path: Path, rows_before: int) -> pl.DataFrame:
    for column in rows:
        for row in _undecodable(column):
            raise InputError(
                f"Row {rows_before + row + 1:,} of {path.name} is not UTF-8 text in the column "
                f"{column.name!r}. Mend that row, or save the file without the column."
            )
    return pl.DataFrame([_plain_column(c.cast(_with_strings(c.dtype))) for c in rows])


def _plain_column(column: pl.Series) -> pl.Series:
    """A number, a date or a string."""
    if column.dtype.is_nested():
        return pl.Series(column.name, [*map(as_text, column.to_list())], pl.String)
    if column.dtype == pl.Duration:
        return column.dt.total_microseconds() / 1e6
    if column.dtype.is_numeric() or column.dtype in (pl.Date, pl.Datetime):
        return column
    return column.cast(pl.String)


FORMAT = Format(lambda _: True, _open)
