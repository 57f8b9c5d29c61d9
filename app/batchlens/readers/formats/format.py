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

    @cached_property
    def text(self) -> "TextFile":
        from batchlens.readers.text_file import TextFile

        return TextFile(self.path, self.options)


@dataclass(frozen=True)
class Format:
    # From the name, the first bytes and the options.
    supports: Callable[[SourceFile], bool]
    # None passes the file on to the next format, where a closer look shows it to be another.
    open: Callable[[SourceFile], "Table | Corpus | Series | None"]
