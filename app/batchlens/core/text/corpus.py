"""Text as it was read, before any tokenizing."""

from dataclasses import dataclass, field

import polars as pl

from batchlens.core.arrays import Ints
from batchlens.core.source_notes import SourceNotes

# Written with no spaces between words, as a Polars pattern.
UNSPACED_SCRIPTS = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"


@dataclass(frozen=True, eq=False)
class Corpus:
    # One string per example; none is null or blank.
    texts: pl.Series
    # The source line on which each example starts, from 1.
    lines: Ints
    labels: pl.Series | None = None
    # For a folder, the file of each example.
    files: pl.Series | None = None
    # The texts are pieces of one stream, line ends included, to be cut into blocks.
    is_stream: bool = False
    notes: SourceNotes = field(default_factory=SourceNotes)

    def __len__(self) -> int:
        return len(self.texts)
