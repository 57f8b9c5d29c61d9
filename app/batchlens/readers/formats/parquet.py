"""Parquet. It has no lines, so a row's number stands in for its line."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from batchlens.core.errors import InputError
from batchlens.core.recipe.settings.read_options import ReadOptions
from batchlens.core.runtime.progress import report_progress
from batchlens.readers.formats.json_records import flattened, frame_of
from batchlens.readers.tables.table import Chunk, Hints, Table, column_names, row_texts
from batchlens.readers.text_file import MEMORY_PER_BYTE, PREVIEW_LINES, require_room

MAGIC = b"PAR1"
_CHUNK_CELLS = 2_000_000
_CHUNK_ROWS = 100_000


def open_parquet(path: Path, read_options: ReadOptions) -> Table:
    with _explaining_damage(path):
        # An absolute path, since Polars takes "hf:" or "s3:" for somewhere to download from.
        scan = pl.scan_parquet(path.absolute(), glob=False, hive_partitioning=False)
        schema = scan.collect_schema()
        kept = [i for i, dtype in enumerate(schema.dtypes()) if dtype not in (pl.Binary, pl.Null)]
        if not kept:
            raise InputError(f"{path.name} is empty: it has no column of text or numbers.")
        names = column_names([schema.names()[index] for index in kept])
        scan = scan.select(pl.nth(i).alias(name) for i, name in zip(kept, names, strict=True))
        row_count: int = scan.select(pl.len()).collect().item()
        row_count = min(row_count, read_options.first_rows or row_count)
        head = _plain(scan.head(PREVIEW_LINES).collect())
    size = head.estimated_size() / max(1, len(head)) * row_count
    require_room(path.name, size * MEMORY_PER_BYTE, row_count)
    chunks = partial(_chunks, path, scan.head(row_count), row_count, len(names))
    return Table(path.name, "Parquet", names, chunks, tuple(row_texts(head)))


@contextmanager
def _explaining_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        cause = str(error).partition("\n")[0][:120]
        raise InputError(
            f"{path.name} is a damaged or cut Parquet file ({cause}). Copy or save it again."
        ) from None


def _chunks(
    path: Path, scan: pl.LazyFrame, row_count: int, width: int, _: Hints
) -> Iterator[Chunk]:
    size = min(_CHUNK_ROWS, _CHUNK_CELLS // width)
    done = 0
    with _explaining_damage(path):
        for rows in scan.collect_batches(chunk_size=size):
            report_progress(f"Reading {path.name}", done / max(1, row_count))
            lines = np.arange(done + 1, done + len(rows) + 1)
            done += len(rows)
            yield Chunk(_plain(rows), lines, done / max(1, row_count))


def _plain(rows: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame([_plain_column(column) for column in rows])


def _plain_column(column: pl.Series) -> pl.Series:
    """A number, a date or a string."""
    if column.dtype.is_nested():
        records = [
            flattened([value] if isinstance(value, dict) else value) for value in column.to_list()
        ]
        return frame_of(records, ["text"]).to_series().alias(column.name)
    if column.dtype == pl.Duration:
        return column.dt.total_microseconds() / 1e6
    if column.dtype.is_numeric() or column.dtype in (pl.Date, pl.Datetime):
        return column
    return column.cast(pl.String)
