"""What every format of table becomes: named columns, read a chunk of rows at a time."""

import difflib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import polars as pl

from batchlens.core.arrays import Ints
from batchlens.core.errors import InputError
from batchlens.core.source_notes import SkippedLines, SourceNotes
from batchlens.core.table_layout import Dialect, Layout
from batchlens.readers.text_file import PREVIEW_LETTERS

MOST_COLUMNS = 20_000
KEPT_TEXTS = 1000
_SAMPLE_ROWS = 2000
_SAMPLE_CELLS = 100_000


@dataclass(frozen=True)
class Chunk:
    # Strings, but for columns that are stored as numbers or dates, or were hinted to be numbers.
    cells: pl.DataFrame
    lines: Ints
    share_done: float
    skipped: Sequence[SkippedLines] = ()
    # In a folder of tables, the file that the lines are of.
    file: str = ""


@dataclass(frozen=True)
class Hints:
    """What the reader of a chunk knows about the columns."""

    # The column in which unquoted separators belong to the text.
    spill: str | None = None
    # Columns of plain numbers, each with the word that it uses for "missing", or "".
    floats: Mapping[str, str] = field(default_factory=dict)
    # The bytes of memory that a row will take; None where that follows the length of its text.
    kept_per_row: int | None = None


@dataclass(frozen=True)
class Table:
    file_name: str
    format: str
    names: tuple[str, ...]
    chunks: Callable[[Hints], Iterator[Chunk]]
    preview: tuple[str, ...]
    # Called after reading, when the encoding is known.
    decisions: Callable[[], Mapping[str, str]] = dict
    dialect: Dialect | None = None
    # The read options that the file itself implies.
    implied: Mapping[str, Any] = field(default_factory=dict)
    sheets: tuple[str, ...] = ()
    # In a folder of tables, the column that is added to name each row's file.
    file_column: str | None = None
    preview_file: str = ""
    # As in `SourceNotes`. Each part comes cut to the `first_rows` that are wanted.
    parts: Mapping[str, range] = field(default_factory=dict)

    @cached_property
    def first_rows(self) -> pl.DataFrame:
        for chunk in self.chunks(Hints(kept_per_row=0)):
            if len(chunk.cells):
                return chunk.cells
        return pl.DataFrame(schema=dict.fromkeys(self.names, pl.String))

    @cached_property
    def sample(self) -> pl.DataFrame:
        """The first rows as trimmed strings, null where a cell is empty."""
        rows = self.first_rows.head(min(_SAMPLE_ROWS, max(20, _SAMPLE_CELLS // len(self.names))))
        if rows.is_empty():
            return rows.cast(pl.String)
        # Stacked, so that thousands of columns cost one call.
        cells = pl.concat([c if c.dtype == pl.String else c.cast(pl.String) for c in rows])
        cells = cells.rechunk().str.strip_chars().replace("", None)
        return pl.DataFrame(
            {n: cells.slice(i * len(rows), len(rows)) for i, n in enumerate(self.names)}
        )

    def as_first_of(self, **changes: Any) -> "Table":
        """The table of a folder, which takes over the sample of its first file."""
        whole = replace(self, **changes)
        added = dict.fromkeys(whole.names[len(self.names) :], pl.lit(whole.preview_file))
        for cached in ("first_rows", "sample") if len(self.sample) else ():
            vars(whole)[cached] = getattr(self, cached).with_columns(**added)
        return whole

    def columns_named(self, wanted: Iterable[str], option: str) -> tuple[str, ...]:
        """The columns that an option names, in any letter case; "none" names no column."""
        wanted = list(wanted)
        known = {name.casefold().replace(", ", ","): name for name in reversed(self.names)}
        # The option's value was split at commas, and a name may hold one.
        if len(wanted) > 1 and (whole := known.get(",".join(wanted).casefold())):
            return (whole,)
        found = []
        for name in wanted:
            if match := name if name in self.names else known.get(name.strip().casefold()):
                found.append(match)
            elif name.casefold() != "none":
                close = difflib.get_close_matches(name, self.names, n=1)
                hint = f"Did you mean {close[0]!r}?" if close else f"It has {listed(self.names)}."
                raise InputError(f"{option}: {self.file_name} has no column {name!r}. {hint}")
        return tuple(dict.fromkeys(found))


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - 12:,} more" if len(names) > 12 else ""
    return ", ".join(f"{name!r:.40}" for name in names[:12]) + more


def column_names(cells: Sequence[str]) -> tuple[str, ...]:
    """A different name for each column: "load", "load 2", and "column 3" for a blank."""
    if len(cells) > MOST_COLUMNS:
        raise InputError(
            f"The table has {len(cells):,} columns, and the limit is {MOST_COLUMNS:,}. "
            "Save it with a row for each time step, or with fewer columns."
        )
    names: dict[str, None] = {}
    copies: dict[str, int] = defaultdict(lambda: 1)
    for number, cell in enumerate(cells, 1):
        # To Polars, "*" and "^...$" are patterns that stand for other columns.
        base = " ".join(cell.split())
        base = base.lstrip("^") if base.endswith("$") else base
        name = base = base if base.strip("*") else f"column {number}"
        while name in names:
            copies[base] += 1
            name = f"{base} {copies[base]}"
        names[name] = None
    return tuple(names)


def row_texts(cells: pl.DataFrame) -> pl.Series:
    """Each row's cells as one short string, to show or to match."""
    cells = cells.with_columns(pl.col(pl.Float64).cast(pl.String).str.strip_suffix(".0"))
    texts = pl.all().cast(pl.String).str.strip_chars().replace("", None)
    joined = pl.concat_str(texts, separator="  ", ignore_nulls=True)
    return cells.select(joined.str.head(PREVIEW_LETTERS)).to_series()


@dataclass
class LineTally:
    """Lines noted under a key, with the text of the first of them."""

    # The file of the lines that are added now, in a folder of tables.
    file: str = ""
    counts: Counter[str] = field(default_factory=Counter)
    _files: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    _lines: dict[str, list[Ints]] = field(default_factory=lambda: defaultdict(list))
    _texts: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def add(
        self,
        key: str,
        lines: Ints,
        texts: Sequence[str] | pl.Series = (),
        files: Sequence[str] = (),
    ) -> None:
        if len(lines):
            # Texts line up with the first lines, so they end at the first line that has none.
            if len(self._texts[key]) == self.counts[key]:
                self._texts[key].extend(texts[: KEPT_TEXTS - len(self._texts[key])])
            self._lines[key].append(lines)
            self.counts[key] += len(lines)
            if self.file:
                self._files[key] += files or [self.file] * len(lines)

    def add_skipped(self, chunk: Chunk) -> None:
        self.file = chunk.file
        for entry in chunk.skipped:
            self.add(entry.reason, entry.lines, entry.texts)

    def entries(self, last_line: float) -> Iterator[tuple[str, Ints, tuple[str, ...], list[str]]]:
        for key, parts in self._lines.items():
            lines = np.concatenate(parts)
            kept = lines <= last_line
            if kept.any():
                texts, files = (compress(one[key], kept) for one in (self._texts, self._files))
                yield key, lines[kept], tuple(texts), list(files)


def table_notes(
    table: Table, layout: Layout, decisions: Mapping[str, str], skipped: LineTally, last_line: float
) -> SourceNotes:
    return SourceNotes(
        table.format,
        table.preview,
        {"kind": "text" if layout.text_columns else "series", **table.decisions(), **decisions},
        table.names,
        tuple(SkippedLines(*entry) for entry in skipped.entries(last_line)),
        layout=replace(layout, grid=table.dialect),
        sheets=table.sheets,
        file_column=table.file_column,
        preview_file=table.preview_file,
    )
