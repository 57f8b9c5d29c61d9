"""The account of how a file was read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from batchlens.core.arrays import Ints
from batchlens.core.table_layout import SEPARATORS, Layout

# Only some files have a use for these.
_OCCASIONAL_SETTINGS = frozenset(
    {"encoding", "sheet", "separator", "header_line", "text_column", "label_column"}
    | {"decimal", "units", "date_order", "weeks"}
    | {"dtype", "eos_id", "vocab_size"}
)


@dataclass(frozen=True, eq=False)
class SkippedLines:
    reason: str
    lines: Ints
    # What the first of them held.
    texts: tuple[str, ...] = ()
    # In a folder of tables, the file of each line.
    files: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class UnreadableCells:
    column: str
    lines: Ints
    # What the first of them held.
    texts: tuple[str, ...]
    files: Sequence[str] = ()


@dataclass(frozen=True)
class TimeAcross:
    """A series in each row of a table."""

    # The columns that are neither times nor the series' names.
    unused: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class SourceNotes:
    format: str = ""
    # The file's first lines, as they are.
    preview: tuple[str, ...] = ()
    # The name of each reading setting that mattered, to the value that was used.
    decisions: Mapping[str, str] = field(default_factory=dict)
    column_names: tuple[str, ...] = ()
    skipped: tuple[SkippedLines, ...] = ()
    unreadable: tuple[UnreadableCells, ...] = ()
    # Columns without a single value, which are left out.
    empty_columns: tuple[str, ...] = ()
    # A sentence for each column whose numbers had a unit or a multiplier, with an example.
    conversions: tuple[str, ...] = ()
    # Columns of prose that are no part of the examples.
    unread_columns: tuple[str, ...] = ()
    sheets: tuple[str, ...] = ()
    # In a folder of tables, the column of words that names each row's file.
    file_column: str | None = None
    # In a folder of tables, the file that `preview` is from.
    preview_file: str = ""
    named_as_ids: tuple[str, ...] = ()
    # None for plain text.
    layout: Layout | None = None
    across: TimeAcross | None = None
    # It has a token and its tags on each line.
    is_tagged: bool = False
    # The lines of each part, where the data was saved with its splits.
    parts: Mapping[str, range] = field(default_factory=dict)

    def reason_for_skipping(self, line: int) -> str | None:
        return next((one.reason for one in self.skipped if line in self.previewed(one)), None)

    def previewed(self, entry: SkippedLines | UnreadableCells) -> Ints:
        """The lines of the entry that are of the same file as `preview`."""
        return entry.lines[: entry.files.count(self.preview_file)] if entry.files else entry.lines

    def unused_settings(self) -> frozenset[str]:
        return _OCCASIONAL_SETTINGS - self.decisions.keys()

    def choices(self) -> Mapping[str, Sequence[str]]:
        columns = ("none", *self.column_names)
        return {
            "separator": (*SEPARATORS, ":"),
            "sheet": self.sheets,
            "text_column": self.column_names,
            **dict.fromkeys(("label_column", "time_column", "series_column"), columns),
        }
