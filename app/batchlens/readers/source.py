"""From a path to a corpus or a series, decided by what the file holds."""

from pathlib import Path

from batchlens.core.corpus import Corpus
from batchlens.core.errors import InputError
from batchlens.core.series import Series
from batchlens.core.settings.reading import Reading
from batchlens.readers.prose import read_folder, read_prose, tagging_of
from batchlens.readers.tables import parquet
from batchlens.readers.tables.across import find_across, read_across
from batchlens.readers.tables.delimited import open_delimited
from batchlens.readers.tables.json_records import open_json
from batchlens.readers.tables.roles import Roles
from batchlens.readers.tables.table import Table
from batchlens.readers.tables.to_corpus import read_corpus
from batchlens.readers.tables.to_series import read_series
from batchlens.readers.text_file import TextFile, explaining_failures


def read_source(path: Path, reading: Reading) -> Corpus | Series:
    """The result's `notes` say how the file was read; for a table, `notes.layout` says it all."""
    with explaining_failures(path):
        if path.is_dir():
            return read_folder(path, reading)
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is a pipe or a device. Save its content to a file first.")
        with path.open("rb") as stored:
            is_parquet = stored.read(len(parquet.MAGIC) + 1) == parquet.MAGIC + b"\x15"
    if is_parquet or path.suffix.lower() == ".parquet":
        return _read_table(Roles(parquet.open_parquet(path, reading)), reading)
    file = TextFile(path, reading)
    if not _wants_table(reading) and (tagging := tagging_of(file, reading)):
        return read_prose(file, reading, tagging)
    table = None if _wants_prose(reading) else _open_table(file, reading)
    if table is None:
        return read_prose(file, reading)
    roles = Roles(table)
    if _wants_text(reading) and table.grid and not reading.text_column and not _holds_text(roles):
        return read_prose(file, reading)
    if not _wants_table(reading) and _is_pair_per_line(roles):
        return read_prose(file, reading)
    return _read_table(roles, reading)


def _open_table(file: TextFile, reading: Reading) -> Table | None:
    return (None if reading.separator else open_json(file)) or open_delimited(file, reading)


def _wants_table(reading: Reading) -> bool:
    if reading.examples == "sentence" and not reading.text_column:
        return False
    names_column = reading.text_column or reading.time_column or reading.series_column
    is_laid_out = reading.separator or reading.header_line is not None or reading.series_in
    return bool(reading.kind == "series" or names_column or is_laid_out or reading.label_column)


def _is_pair_per_line(roles: Roles) -> bool:
    """Source, tab, target: the same lines of text whether the file is named .txt or .tsv."""
    grid = roles.table.grid
    is_bare = grid is not None and grid.separator == "\t" and grid.first_data_line == 1
    return is_bare and len(roles.table.names) == 2 and bool(roles.pair)


def _wants_text(reading: Reading) -> bool:
    return reading.kind == "text" or bool(
        reading.kind is None and (reading.examples or reading.text_column)
    )


def _wants_prose(reading: Reading) -> bool:
    names_unit = reading.examples not in (None, "stream") and not reading.text_column
    return _wants_text(reading) and names_unit


def _holds_text(roles: Roles) -> bool:
    return not roles.table.sample.is_empty() and bool(roles.text_columns)


def _read_table(roles: Roles, reading: Reading) -> Corpus | Series:
    table = roles.table
    if table.sample.is_empty():
        raise InputError(
            f"{table.file_name} is empty below its header: no row fits its columns. Check "
            "--separator and --header-line, or read it as plain text with --examples line."
        )
    if not _wants_text(reading) and (across := find_across(roles, reading)):
        return read_across(roles, reading, across)
    is_open = not (
        reading.kind or reading.time_column or reading.series_column or reading.series_in
    )
    if _wants_text(reading) or (is_open and roles.is_text):
        return read_corpus(roles, reading)
    return read_series(roles, reading)
