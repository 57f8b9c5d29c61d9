"""The account of how a file was read."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from batchlens.core.arrays import Ints
from batchlens.core.layout import Layout


@dataclass(frozen=True, eq=False)
class SkippedLines:
    reason: str
    lines: Ints
    # What the first of them held.
    texts: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class UnreadableCells:
    column: str
    lines: Ints
    # What the first of them held.
    texts: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class ReadingNotes:
    format: str = ""
    # The file's first lines, as they are.
    preview: tuple[str, ...] = ()
    # The name of each reading setting that mattered, to the value that was used.
    decisions: Mapping[str, str] = field(default_factory=dict)
    column_names: tuple[str, ...] = ()
    skipped: tuple[SkippedLines, ...] = ()
    unreadable: tuple[UnreadableCells, ...] = ()
    # None for plain text.
    layout: Layout | None = None
