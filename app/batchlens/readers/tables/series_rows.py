"""The one pass over a table of readings: chunks in; numbers, labels and an account out."""

from collections.abc import Iterator
from functools import cache

import numpy as np
import polars as pl

from batchlens.core.arrays import Bools, Floats, Ints
from batchlens.core.errors import InputError, Remedy
from batchlens.core.recipe.settings.read_options import ReadOptions
from batchlens.core.runtime.memory import free_memory
from batchlens.core.runtime.progress import allow_cancel, report_progress
from batchlens.core.runtime.threads import one_ahead
from batchlens.core.table_layout import NumberStyle
from batchlens.readers.layout.column_kinds import ColumnKinds
from batchlens.readers.layout.decimal_marks import commonest_mark, proven_marks, table_mark
from batchlens.readers.tables.numbers import (
    MULTIPLIED,
    UNREADABLE,
    are_missing,
    read_numbers,
    stacked,
    unit_of,
)
from batchlens.readers.tables.stray_rows import NO_TIME_REASON, StrayRows
from batchlens.readers.tables.table import KEPT_TEXTS, Chunk, Hints, LineTally, Table, listed
from batchlens.readers.tables.times import TimeColumn

MULTIPLIER = "multiplier"
_COLUMNS_AT_ONCE = 64
_BYTES_PER_NUMBER = 11

_style = cache(NumberStyle)


class GrowingColumns:
    """With room for the whole file: pages that are never written cost no memory."""

    def __init__(self, width: int) -> None:
        self._room, self._count = np.empty((width, 0)), 0

    @property
    def values(self) -> Floats:
        return self._room[:, : self._count]

    def append(self, values: Floats, share_done: float) -> None:
        end = self._count + values.shape[1]
        if end > self._room.shape[1]:
            room = end if share_done == 1 else int(1.3 * end / max(share_done, 1e-3))
            fitting = free_memory() // (8 * len(values)) if room > end else 0
            grown = np.empty((len(values), min(room, max(end * 2, fitting))))
            grown[:, : self._count] = self.values
            self._room = grown
        # The first write to a column has the system clear megabytes for it.
        for first in range(0, len(values), _COLUMNS_AT_ONCE):
            allow_cancel()
            some = slice(first, first + _COLUMNS_AT_ONCE)
            self._room[some, self._count : end] = values[some]
        self._count = end


class SeriesCollector:
    def __init__(
        self,
        kinds: ColumnKinds,
        numeric: list[str],
        worded: list[str],
        time: TimeColumn | None,
        options: ReadOptions,
    ) -> None:
        self.table = kinds.table
        self.time = time
        self._strays = StrayRows(self.table, numeric)
        self.skipped, self.unreadable = self._strays.skipped, LineTally()
        self.count = 0
        self._options = options
        report_progress("Looking at the numbers")
        self._marks = {} if options.decimal else proven_marks(self.table.sample[numeric].head(300))
        self.decimal = options.decimal or commonest_mark(self._marks)
        allow_cancel()
        given = _given_units(self.table, options, numeric)
        self._units = {n: given[n] if n in given else unit_of(kinds.cells[n]) for n in numeric}
        # For each column with a unit or a multiplier: which, and an example of what that did.
        self._converted = {
            name: (unit, f"{unit} is a unit, and is left off")
            for name, unit in self._units.items()
            if unit.strip(";")
        }
        self._categories = {name: pl.Categorical(pl.Categories.random()) for name in worded}
        self._lines: list[Ints] = []
        self._labels: list[pl.DataFrame] = []

    @property
    def styles(self) -> dict[str, NumberStyle]:
        return {
            name: _style(self._marks.get(name) or self.decimal or "point", unit)
            for name, unit in self._units.items()
        }

    def numbers(self) -> Iterator[tuple[Floats, float]]:
        """Each chunk's values as (columns, rows), and the share of the reading that is done."""
        limit = self._options.first_rows
        # Measured through to a shuffled epoch, with a margin.
        size = (84 if self.time else 36) + 16 * len(self._categories)
        size += _BYTES_PER_NUMBER * len(self._units)
        for chunk in one_ahead(self.table.chunks(Hints(None, self._plain_columns(), size))):
            if (values := self._add(chunk)) is not None:
                yield values, chunk.share_done if limit is None else 1.0
            if self.count >= (limit or np.inf):
                break

    def lines_and_words(self) -> tuple[Ints, dict[str, pl.Series]]:
        """Once the `numbers` are read. Rows of these past the last line were notes after all."""
        self._strays.refuse_heavy_losses(self.count)
        report_progress("Putting the columns together")
        count = self.count - self._strays.skip_notes_below()
        if not count:
            raise no_numbers(self.table)
        return np.concatenate(self._lines)[:count], pl.concat(self._labels)[:count].to_dict()

    def account(self, shown_as: str = "") -> tuple[dict[str, str], tuple[str, ...]]:
        """The decisions on numbers, and the conversions. All columns may be shown as one."""
        found = {shown_as or name: each for name, each in self._converted.items()}
        units = ", ".join(f"{name}={unit}" for name, (unit, _) in found.items())
        decisions = {"decimal": self.decimal or "point", **({"units": units} if units else {})}
        return decisions, tuple(f"{name}: {told}" for name, (_, told) in found.items())

    def _plain_columns(self) -> dict[str, str]:
        """The columns that Polars can parse as it splits, each with its word for "missing"."""
        dialect, sample = self.table.dialect, self.table.sample
        if dialect is None or sample.width == 1:
            return {}
        self._settle_decimal(self.table.first_rows)
        allow_cancel()
        styles = self.styles
        if (self.decimal or ("point" if dialect.separator == "," else None)) != "point":
            return {}
        usual = _style("point", "")
        names = [n for n in styles if styles[n] == usual and n not in self._categories]
        cells = stacked(sample[:, names])
        failed = (cells.cast(float, strict=False).is_null() & cells.is_not_null()).arg_true()
        words, usual_word = cells.gather(failed), ""
        # Without a time, a row of missing values has to be told from a blank line by its text.
        if (self.time or self._options.series_in == "rows") and are_missing(words).any():
            usual_word = words.filter(are_missing(words)).mode().sort()[0]
        worded = set(failed.filter(words != usual_word) // len(sample))
        return {name: usual_word for place, name in enumerate(names) if place not in worded}

    def _add(self, chunk: Chunk) -> Floats | None:
        self.skipped.add_skipped(chunk)
        self.unreadable.file = chunk.file
        cells, lines = chunk.cells, chunk.lines
        if self.time:
            timed = self.time.read(cells)
            if not timed.all():
                self._strays.skip(cells.filter(~timed), lines[~timed], NO_TIME_REASON)
                cells, lines = cells.filter(timed), lines[timed]
        if not len(cells):
            return None
        self._settle_decimal(cells)
        allow_cancel()
        values, marks = read_numbers(cells, self.styles, self._options.decimal is None)
        marked = np.flatnonzero(marks != 0)
        is_unreadable = marks.ravel()[marked] == UNREADABLE
        columns, rows = np.divmod(marked[is_unreadable], len(cells))
        kept = np.ones(len(cells), bool)
        if not self.time:
            kept = self._strays.data_rows(cells, lines, values, rows)
        allow_cancel()
        self._note_unreadable(cells, lines, columns[kept[rows]], rows[kept[rows]])
        if not is_unreadable.all():
            self._note_multipliers(cells, values, (marks == MULTIPLIED) & kept)
        if not kept.all():
            cells, lines, values = cells.filter(kept), lines[kept], values[:, kept]
        self.count += len(lines)
        self._lines.append(lines)
        self._labels.append(
            cells[:, list(self._categories)].select(
                pl.col(name).cast(pl.String).str.strip_chars().cast(dtype)
                for name, dtype in self._categories.items()
            )
        )
        return values

    def _settle_decimal(self, cells: pl.DataFrame) -> None:
        self.decimal = self.decimal or table_mark(self.table, cells[list(self._units)])

    def _note_unreadable(self, cells: pl.DataFrame, lines: Ints, columns: Ints, rows: Ints) -> None:
        names = list(self._units)
        found, starts = np.unique(columns, return_index=True)
        for column, some in zip(found, np.split(rows, starts[1:]), strict=False):
            texts = cells[names[column]].gather(some[:KEPT_TEXTS]).cast(pl.String).str.head(200)
            self.unreadable.add(names[column], lines[some], texts)

    def _note_multipliers(self, cells: pl.DataFrame, values: Floats, multiplied: Bools) -> None:
        names = list(self._units)
        for column in np.flatnonzero(multiplied.any(axis=1)):
            if self._converted.get(name := names[column], ("",))[0] != MULTIPLIER:
                row = int(multiplied[column].argmax())
                told = f"{cells[name][row].strip()} was read as {values[column, row]:,.15g}"
                self._converted[name] = (MULTIPLIER, told)


def _given_units(table: Table, options: ReadOptions, numeric: list[str]) -> dict[str, str]:
    """A unit without a column is that of every column; "" stands for a multiplier."""
    given = {}
    for entry in options.units:
        name, _, unit = (part.strip() for part in entry.rpartition("="))
        # With time across the header, all the columns are one, named "value".
        is_all = not name or (name == "value" and name not in table.names)
        for each in numeric if is_all else table.columns_named([name], "--units"):
            given[each] = "" if unit.lower() == MULTIPLIER else unit
    return given


def no_numbers(table: Table) -> InputError:
    return InputError(
        f"{table.file_name} has no column of numbers to make a series of; its columns are "
        f"{listed(table.names)}. Check --separator and --header-line, or use --kind text.",
        [Remedy("Read as text", {"kind": "text"})],
    )
