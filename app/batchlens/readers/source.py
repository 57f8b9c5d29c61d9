"""From a path to a corpus or a series, decided by what the file holds."""

from pathlib import Path

from batchlens.core.errors import InputError
from batchlens.core.recipe.settings.read_options import ReadOptions
from batchlens.core.series.table import Series
from batchlens.core.text.corpus import Corpus
from batchlens.readers.formats import parquet
from batchlens.readers.formats.delimited import open_delimited
from batchlens.readers.formats.json_records import open_json
from batchlens.readers.formats.prose import read_folder, read_prose, tagging_of
from batchlens.readers.layout.column_kinds import Roles
from batchlens.readers.tables.across import find_across, read_across
from batchlens.readers.tables.table import Table
from batchlens.readers.tables.to_corpus import read_corpus
from batchlens.readers.tables.to_series import read_series
from batchlens.readers.text_file import TextFile, explaining_failures


def read_source(path: Path, read_options: ReadOptions) -> Corpus | Series:
    """The result's `notes` say how the file was read; for a table, `notes.layout` says it all."""
    with explaining_failures(path):
        if path.is_dir():
            return read_folder(path, read_options)
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is a pipe or a device. Save its content to a file first.")
        with path.open("rb") as stored:
            is_parquet = stored.read(len(parquet.MAGIC) + 1) == parquet.MAGIC + b"\x15"
    if is_parquet or path.suffix.lower() == ".parquet":
        return _read_table(Roles(parquet.open_parquet(path, read_options)), read_options)
    file = TextFile(path, read_options)
    if not _wants_table(read_options) and (tagging := tagging_of(file, read_options)):
        return read_prose(file, read_options, tagging)
    table = None if _wants_prose(read_options) else _open_table(file, read_options)
    if table is None:
        return read_prose(file, read_options)
    roles = Roles(table)
    if (
        _wants_text(read_options)
        and table.grid
        and not read_options.text_column
        and not _holds_text(roles)
    ):
        return read_prose(file, read_options)
    if not _wants_table(read_options) and _is_pair_per_line(roles):
        return read_prose(file, read_options)
    return _read_table(roles, read_options)


def _open_table(file: TextFile, read_options: ReadOptions) -> Table | None:
    return (None if read_options.separator else open_json(file)) or open_delimited(
        file, read_options
    )


def _wants_table(read_options: ReadOptions) -> bool:
    if read_options.examples == "sentence" and not read_options.text_column:
        return False
    names_column = (
        read_options.text_column or read_options.time_column or read_options.series_column
    )
    is_laid_out = (
        read_options.separator or read_options.header_line is not None or read_options.series_in
    )
    return bool(
        read_options.kind == "series" or names_column or is_laid_out or read_options.label_column
    )


def _is_pair_per_line(roles: Roles) -> bool:
    """Source, tab, target: the same lines of text whether the file is named .txt or .tsv."""
    grid = roles.table.grid
    is_bare = grid is not None and grid.separator == "\t" and grid.first_data_line == 1
    return is_bare and len(roles.table.names) == 2 and bool(roles.pair)


def _wants_text(read_options: ReadOptions) -> bool:
    return read_options.kind == "text" or bool(
        read_options.kind is None and (read_options.examples or read_options.text_column)
    )


def _wants_prose(read_options: ReadOptions) -> bool:
    names_unit = read_options.examples not in (None, "stream") and not read_options.text_column
    return _wants_text(read_options) and names_unit


def _holds_text(roles: Roles) -> bool:
    return not roles.table.sample.is_empty() and bool(roles.text_columns)


def _read_table(roles: Roles, read_options: ReadOptions) -> Corpus | Series:
    table = roles.table
    if table.sample.is_empty():
        raise InputError(
            f"{table.file_name} is empty below its header: no row fits its columns. Check "
            "--separator and --header-line, or read it as plain text with --examples line."
        )
    if not _wants_text(read_options) and (across := find_across(roles, read_options)):
        return read_across(roles, read_options, across)
    is_open = not (
        read_options.kind
        or read_options.time_column
        or read_options.series_column
        or read_options.series_in
    )
    if _wants_text(read_options) or (is_open and roles.is_text):
        return read_corpus(roles, read_options)
    return read_series(roles, read_options)
