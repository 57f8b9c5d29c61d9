"""From a path to what it holds, by the first format that takes it."""

from pathlib import Path

from batchlens.core.errors import InputError
from batchlens.core.recipe.settings.read_options import ReadOptions
from batchlens.core.series.table import Series
from batchlens.core.text.corpus import Corpus
from batchlens.core.text.stored_ids import StoredIds
from batchlens.readers.formats import (
    archive,
    arrow,
    delimited,
    id_table,
    json_records,
    llmc_shard,
    megatron_shard,
    npy_shard,
    parquet,
    prose,
    raw_shard,
    shard_folder,
    table_folder,
    tsf,
    workbook,
)
from batchlens.readers.formats.format import Format, SourceFile
from batchlens.readers.tables.reading import read_table
from batchlens.readers.tables.table import Table
from batchlens.readers.text_file import explaining_failures

FORMATS = (
    megatron_shard.FORMAT,
    llmc_shard.FORMAT,
    npy_shard.FORMAT,
    id_table.FORMAT,
    shard_folder.FORMAT,
    arrow.FORMAT,
    table_folder.FORMAT,
    prose.FOLDER,
    parquet.FORMAT,
    raw_shard.FORMAT,
    workbook.FORMAT,
    Format(archive.is_archive, lambda file: archive.read_archive(file, read_source)),
    tsf.FORMAT,
    prose.TAGGED,
    json_records.FORMAT,
    delimited.FORMAT,
    prose.FORMAT,
)


def read_source(path: Path, read_options: ReadOptions) -> Corpus | Series | StoredIds:
    """The result's `notes` say how the file was read; for a table, `notes.layout` says it all."""
    file = SourceFile(path, read_options)
    with explaining_failures(path):
        if path.exists() and not (path.is_file() or path.is_dir()):
            raise InputError(f"{path} is a pipe or a device. Save its content to a file first.")
        opened = (each.open(file) for each in FORMATS if each.supports(file))
        read = (read_table(one, read_options) if isinstance(one, Table) else one for one in opened)
        data = next(one for one in read if one is not None)
    if read_options.kind == "series" and isinstance(data, StoredIds):
        raise InputError(f"--kind series: {path.name} holds token ids. Leave it out.")
    if not data.notes.column_names:
        _refuse_named_columns(file)
    return data


def _refuse_named_columns(file: SourceFile) -> None:
    for option, names in file.options.named_columns().items():
        for name in names:
            # These are what the Source view calls the labels of a folder and of fastText.
            if name.casefold() not in ("none", "subfolder", "__label__"):
                raise InputError(
                    f"{option}: {file.path.name} has no column {name!r}. It was read as plain "
                    "text; if it is a table, name its --separator."
                )
