"""From a path to a corpus or a series."""

from pathlib import Path

import numpy as np
import polars as pl

from batchlens.core.corpus import Corpus
from batchlens.core.errors import InputError
from batchlens.core.reading_notes import ReadingNotes
from batchlens.core.series import Series
from batchlens.core.settings.reading import Reading


def read_source(path: Path, reading: Reading) -> Corpus | Series:
    if not path.is_file():
        raise InputError(f"{path} does not exist. Check its name and folder.")
    if not path.stat().st_size:
        raise InputError(f"{path.name} is empty. Choose a file that holds text or a table.")
    if reading.kind == "series" or (reading.kind is None and path.suffix == ".csv"):
        return _read_series(path, reading)
    rows = pl.read_lines(
        path, n_rows=reading.first_rows, row_index_name="number", row_index_offset=1, glob=False
    ).filter(pl.col("line").str.contains(r"\S"))
    lines = rows["number"].to_numpy().astype(np.int64)
    return Corpus(rows["line"], lines, notes=ReadingNotes("text"))


def _read_series(path: Path, reading: Reading) -> Series:
    rows = pl.read_csv(path, n_rows=reading.first_rows, try_parse_dates=True, glob=False)
    columns = {c.name: c.cast(pl.Float64).to_numpy() for c in rows if c.dtype.is_numeric()}
    times = [c.cast(pl.Datetime("us")).to_numpy() for c in rows if c.dtype.is_temporal()]
    notes = ReadingNotes("table", column_names=tuple(rows.columns))
    return Series(columns, np.arange(2, len(rows) + 2), times[0] if times else None, notes=notes)
