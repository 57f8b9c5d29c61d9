"""What a format is: a cheap test, and a way to open what passes it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from batchlens.core.recipe.settings.read_options import ReadOptions

if TYPE_CHECKING:
    from batchlens.core.series.table import Series
    from batchlens.core.text.corpus import Corpus
    from batchlens.core.text.stored_ids import StoredIds
    from batchlens.readers.tables.table import Table
    from batchlens.readers.text_file import TextFile


@dataclass(frozen=True)
class SourceFile:
    """A file or a folder. What one format has read of it is there for the next."""

    path: Path
    options: ReadOptions

    def starts_with(self, magic: bytes) -> bool:
        with self.path.open("rb") as stored:
            return stored.read(len(magic)) == magic

    def files_ending(self, suffixes: tuple[str, ...]) -> dict[str, Path]:
        """Those in this folder and in its subfolders, one deep, by their names from here."""
        found = (p for p in self._entries if p.name.lower().endswith(suffixes) and p.is_file())
        return {path.relative_to(self.path).as_posix(): path for path in found}

    @cached_property
    def _entries(self) -> list[Path]:
        return [*self.path.glob("[!.]*"), *self.path.glob("[!.]*/[!.]*")]

    @cached_property
    def text(self) -> "TextFile":
        from batchlens.readers.text_file import TextFile

        return TextFile(self.path, self.options)


@dataclass(frozen=True)
class Format:
    # From the name, the first bytes and the options.
    supports: Callable[[SourceFile], bool]
    # None passes the file on to the next format, where a closer look shows it to be another.
    open: Callable[[SourceFile], "Table | Corpus | Series | StoredIds | None"]
