"""What a format is: a cheap test, and a way to open what passes it."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Generic, TypeVar

from batchlens.core.recipe.settings.read_options import ReadOptions
from batchlens.core.runtime.progress import report_progress
from batchlens.readers.compression import unpacked_name

if TYPE_CHECKING:
    from batchlens.readers.formats.stored_tables import StoredTable
    from batchlens.readers.text_file import TextFile

Opened = TypeVar("Opened", covariant=True)


@dataclass(frozen=True)
class SourceFile:
    """A file or a folder. What one format has read of it is there for the next."""

    path: Path
    options: ReadOptions
    # The user has named a model's tokenizer or a chat template.
    has_model: bool = False

    def starts_with(self, magic: bytes) -> bool:
        with self.path.open("rb") as stored:
            return stored.read(len(magic)) == magic

    @cached_property
    def entries(self) -> list[Path]:
        """All that lies below this folder, but for folders and what is hidden."""
        return [*_files_below(self.path)]

    @cached_property
    def files(self) -> dict[str, Path]:
        """The `entries` that are plain files, by their names from here."""
        depth = len(self.path.parts)
        return {
            "/".join(path.parts[depth:]).encode(errors="replace").decode(): path
            for path in self.entries
            if path.is_file()
        }

    def unless_mostly_text(self, suffixes: tuple[str, ...]) -> dict[str, Path]:
        """The `files` that end so. A vectors.bin may lie among many texts or CSV files."""
        found, texts, tables = (
            {name: path for name, path in self.files.items() if name.lower().endswith(endings)}
            for endings in (suffixes, ".txt", (".csv", ".tsv"))
        )
        if len(tables) > len(found) > 0 and size_of(tables.values()) > size_of(found.values()):
            return {}
        return found if len(found) >= len(texts) else {}

    @cached_property
    def text(self) -> "TextFile":
        from batchlens.readers.text_file import TextFile

        return TextFile(self.path, self.options)

    @cached_property
    def stored_table(self) -> "StoredTable | None":
        from batchlens.readers.formats.stored_tables import find_stored_table

        return find_stored_table(self)


@dataclass(frozen=True)
class Format(Generic[Opened]):
    # From the name, the first bytes and the options.
    supports: Callable[[SourceFile], bool]
    # None passes the file on to the next format, where a closer look shows it to be another.
    open: Callable[[SourceFile], Opened | None]


def is_named_json(path: Path) -> bool:
    return unpacked_name(path.name).endswith((".json", ".jsonl", ".ndjson"))


def size_of(paths: Iterable[Path]) -> int:
    return sum(path.stat().st_size for path in paths)


def _files_below(folder: Path) -> Iterator[Path]:
    """Links to folders are followed, but no folder is entered twice."""

    def refuse(error: OSError) -> None:
        raise error

    entered: set[Path] = set()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        if (real := Path(parent).resolve()) in entered or real in folder.resolve().parents:
            folders.clear()
            continue
        entered.add(real)
        report_progress(f"Listing {folder.name}")
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (Path(parent, name) for name in sorted(names) if not name.startswith("."))
