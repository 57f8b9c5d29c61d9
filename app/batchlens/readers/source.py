"""From a path to what it holds, by the first format that takes it."""

from dataclasses import dataclass, replace
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, TypeAlias

from batchlens.core.errors import InputError
from batchlens.core.recipe.settings.read_options import ReadOptions
from batchlens.readers.file_changes import refusing_changes
from batchlens.readers.formats.batch_files import BatchFiles
from batchlens.readers.formats.format import Format, SourceFile
from batchlens.readers.paths import explaining_failures, refuse_pipe

if TYPE_CHECKING:
    from batchlens.core.series.table import Series
    from batchlens.core.text.chats import Chats
    from batchlens.core.text.corpus import Corpus
    from batchlens.core.text.stored_ids import StoredIds
    from batchlens.readers.tables.table import Table

Content: TypeAlias = "Corpus | Chats | Series | StoredIds | BatchFiles"

# Each is imported when its turn comes, so a file does not wait for the libraries of later ones.
FORMATS = (
    "formats.batch_files:FORMAT",
    "formats.shard_stream:FILE",
    "formats.id_table:FORMAT",
    "chats:FORMAT",
    "formats.shard_stream:FOLDER",
    "formats.parquet:FORMAT",
    "formats.table_folder:FORMAT",
    "formats.prose:FOLDER",
    "formats.workbook:FORMAT",
    "source:ARCHIVE",
    "formats.tsf:FORMAT",
    "formats.prose:TAGGED",
    "formats.json_records:FORMAT",
    "formats.delimited:FORMAT",
    "formats.prose:FORMAT",
)


def read_source(path: Path, read_options: ReadOptions, has_model: bool = False) -> Content:
    """The result's `notes` say how the file was read; for a table, `notes.layout` says it all."""
    file = SourceFile(path, read_options, has_model)
    refuse_pipe(path)
    formats = (resolve_name(f"batchlens.readers.{name}") for name in FORMATS)
    opened = (each.open(file) for each in formats if each.supports(file))
    read = (_content_of(one, file) for one in opened if one is not None)
    try:
        data = next(one for one in read if one is not None)
    except OSError as error:
        with explaining_failures(Path(error.filename or path)):
            raise
    if not isinstance(data, BatchFiles) and not data.notes.column_names:
        _refuse_named_columns(file)
    return data


@dataclass
class SourceReader:
    """Keeps the last thing that it has read, for as long as reading again would give the same."""

    _asked: tuple[Path, ReadOptions] | None = None
    _had_model: bool = False
    _content: "Corpus | Chats | Series | StoredIds | None" = None

    def read(self, path: Path, options: ReadOptions, has_model: bool = False) -> Content:
        kept = self._content if self._asked == (path, options) else None
        # A model only changes how the fields of records are read.
        if kept is not None and (has_model == self._had_model or not kept.notes.column_names):
            return kept
        with refusing_changes(path):
            data = read_source(path, options, has_model)
        if not isinstance(data, BatchFiles):
            self._asked, self._had_model, self._content = (path, options), has_model, data
        return data


def _content_of(opened: "Table | Content", file: SourceFile) -> "Content | None":
    if isinstance(opened, BatchFiles):
        return opened
    from batchlens.core.text.stored_ids import StoredIds
    from batchlens.readers.tables.table import Table

    if file.options.kind == "series" and isinstance(opened, StoredIds):
        raise InputError(f"--kind series: {file.path.name} holds token ids. Leave it out.")
    if not isinstance(opened, Table):
        return opened
    from batchlens.readers.chats import chats_in_table
    from batchlens.readers.tables.reading import read_table

    return chats_in_table(opened, file) or read_table(opened, file.options)


def _open_archive(file: SourceFile) -> Content:
    from batchlens.core.text.stored_ids import StoredIds
    from batchlens.readers.formats.archive import unpacked

    with unpacked(file) as path:
        data = read_source(path, file.options, file.has_model)
    if isinstance(data, StoredIds | BatchFiles):
        raise InputError(
            f"{file.path.name} holds token files or batches, which are read in place. "
            "Unpack it yourself, and open the file that you need."
        )
    return replace(data, notes=replace(data.notes, format=f"{data.notes.format}, in a zip archive"))


def _refuse_named_columns(file: SourceFile) -> None:
    for option, names in file.options.named_columns().items():
        for name in names:
            # These are what the Source view calls the labels of a folder and of fastText.
            if name.casefold() not in ("none", "subfolder", "__label__"):
                raise InputError(
                    f"{option}: {file.path.name} has no column {name!r}. It was read as plain "
                    "text; if it is a table, name its --separator."
                )


ARCHIVE = Format(lambda file: file.starts_with(b"PK\x03\x04"), _open_archive)
