"""The source rows of a corpus or a series, in file order, and their places in the batches."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from batchlens.core.arrays import Floats, Ints
from batchlens.core.batch import Axis, Batch
from batchlens.core.source_notes import UnreadableCells
from batchlens.gui.theme import theme
from batchlens.gui.widgets.row_list import ListColumn, Tinted
from batchlens.state.selection import Selection

if TYPE_CHECKING:
    from batchlens.core.series.feed import SeriesFeed
    from batchlens.core.series.shared_column import SharedColumn
    from batchlens.core.text.feed import TextFeed

_SHOWN_LETTERS = 1000


class DataRows(ABC):
    lines: "Ints | SharedColumn"
    # What the colours of `shades` mean.
    key = ""
    order = "in file order"

    @abstractmethod
    def columns(self) -> list[ListColumn]:
        """Not kept here: they refer back, and the cycle would keep a closed file in memory."""

    @abstractmethod
    def place_of(
        self, row: int, column: int, item: int | None
    ) -> tuple[int, dict[str, Any]] | None:
        """The item that holds a cell, `item` if that does, and the rest of the selection."""

    @abstractmethod
    def cell_of(self, item: int, selection: Selection, batch: Batch) -> tuple[int, int | None]:
        """The row, and if it is known the column, behind a selection in an item."""

    @abstractmethod
    def shades(self, item: int, rows: range) -> Mapping[int, str]:
        """The colour of each of these rows that the item holds."""

    def _line_column(self) -> ListColumn:
        return ListColumn(
            "line", lambda rows: [f"{n:,}" for n in self.lines[_cut(rows)].tolist()], True
        )


def _cut(rows: range) -> slice:
    return slice(rows.start, rows.stop)


def _words(cells: pl.Series, rows: range) -> list[str]:
    shown = cells[_cut(rows)].cast(pl.String).str.head(_SHOWN_LETTERS)
    return [(cell or "").removesuffix("\n") for cell in shown.to_list()]


class TextRows(DataRows):
    def __init__(self, feed: "TextFeed") -> None:
        self._feed, self.lines = feed, feed.corpus.lines

    def columns(self) -> list[ListColumn]:
        corpus = self._feed.corpus
        layout = corpus.notes.layout
        beside = {"file": corpus.files, (layout and layout.label_column) or "label": corpus.labels}
        return [
            self._line_column(),
            *(
                ListColumn(n, partial(_words, cells))
                for n, cells in beside.items()
                if cells is not None
            ),
            ListColumn("tokens", self._token_counts, is_number=True),
            ListColumn(
                ", ".join(layout.text_columns) if layout else "text",
                partial(_words, corpus.texts),
                stretch=20,
            ),
        ]

    def _token_counts(self, rows: range) -> list[str]:
        offsets = self._feed.tokenized.offsets[rows.start : rows.stop + 1]
        return [f"{count:,}" for count in np.diff(offsets).tolist()]

    def place_of(
        self, row: int, column: int, item: int | None
    ) -> tuple[int, dict[str, Any]] | None:
        found = self._feed.item_of(row)
        return None if found is None else (found, {})

    def cell_of(self, item: int, selection: Selection, batch: Batch) -> tuple[int, int | None]:
        origin = self._feed.origin(batch, selection.row or 0, selection.step, selection.field)
        return origin.row if origin else 0, None

    def shades(self, item: int, rows: range) -> Mapping[int, str]:
        held = self._feed.examples_in(item)
        held = held[(held >= rows.start) & (held < rows.stop)]
        return dict.fromkeys(held.tolist(), theme().accent)


class SeriesDataRows(DataRows):
    def __init__(self, feed: "SeriesFeed") -> None:
        self._feed, self._series = feed, feed.timeline.series
        self.lines = self._series.lines
        self.key = " Its inputs are blue, its targets amber." if feed.has_targets else ""
        if self._series is not feed.prepared.source:
            self.order = "made from the file's rows by the settings"
        self._decimals: dict[str, int] = {}
        self._in_file_order = replace(feed.timeline, order=None)
        self._unreadable = {entry.column: entry for entry in feed.notes.unreadable}
        self._titles = [column.title for column in self.columns()]

    def columns(self) -> list[ListColumn]:
        series, layout = self._series, self._feed.notes.layout
        columns = [self._line_column()]
        if series.time is not None:
            title = ", ".join(layout.time.all_columns) if layout and layout.time else "time"
            columns.append(ListColumn(title, self._times))
        elif series.steps is not None:
            title = (layout and layout.step_column) or "step"
            columns.append(ListColumn(title, partial(self._numbers, title), is_number=True))
        if series.groups is not None:
            title = " / ".join(layout.series_columns) if layout else "series"
            columns.append(ListColumn(title, self._groups))
        others = {
            n: ListColumn(n, partial(self._numbers, n), is_number=True) for n in series.columns
        }
        others |= {n: ListColumn(n, partial(_words, cells)) for n, cells in series.labels.items()}
        in_file = dict.fromkeys([*self._feed.notes.column_names, *others])
        return columns + [others[name] for name in in_file if name in others]

    def _times(self, rows: range) -> list[str]:
        return [self._in_file_order.row_label(row) for row in rows]

    def _groups(self, rows: range) -> list[str]:
        assert self._series.groups is not None
        return [self._series.group_names[group] for group in self._series.groups[_cut(rows)]]

    def _numbers(self, name: str, rows: range) -> list[str | Tinted]:
        values = self._series.columns.get(name, self._series.steps)
        assert values is not None
        if name not in self._decimals:
            self._decimals[name] = _usual_decimals(values[:200])
        columns = self._feed.table.columns
        codes = columns[name].codes if name in columns else {}
        cells: list[str | Tinted] = []
        for row, value in zip(rows, values[_cut(rows)].tolist(), strict=True):
            text = f"{value:.{self._decimals[name]}f}"
            text = text if float(text) == value and len(text) < 17 else f"{value:.8g}"
            if math.isnan(value):
                cells.append(_hole(self._unreadable.get(name), self.lines[row]))
            else:
                cells.append(Tinted(text, theme().muted) if value in codes else text)
        return cells

    def place_of(
        self, row: int, column: int, item: int | None
    ) -> tuple[int, dict[str, Any]] | None:
        feed = self._feed
        in_time = feed.timeline.row_from_file(row)
        if in_time is None:
            return None
        if item is not None and in_time in feed.rows_of(item):
            step = in_time - feed.rows_of(item).start
        elif holding := feed.item_holding(in_time):
            item, step = holding
        else:
            return None
        field, step, feature = feed.cell_of(step, self._titles[column] if column else None)
        return item, {"step": step, "field": field, "feature": feature}

    def cell_of(self, item: int, selection: Selection, batch: Batch) -> tuple[int, int | None]:
        field = selection.field or "x"
        origin = self._feed.origin(batch, selection.row or 0, selection.step, field)
        in_time = origin.row if origin else self._feed.rows_of(item)[-1]
        names = self._feed.readings_of(field).names
        # A field without steps is drawn with its features across.
        held = batch.named(field)
        feature = selection.feature if held is None or Axis.STEP in held.axes else selection.step
        name = names[feature] if feature is not None and feature < len(names) else None
        column = next((i for i, title in enumerate(self._titles) if i and title == name), None)
        return int(self._feed.timeline.file_rows(np.array(in_time))), column

    def shades(self, item: int, rows: range) -> Mapping[int, str]:
        held, shape = self._feed.rows_of(item), self._feed.items.shape
        in_file = self._feed.timeline.file_rows(np.arange(held.start, held.stop))
        inputs = shape.window if shape else len(held)
        return {
            int(in_file[step]): theme().accent if step < inputs else theme().warning
            for step in np.flatnonzero((in_file >= rows.start) & (in_file < rows.stop))
        }


def _hole(unreadable: UnreadableCells | None, line: int) -> Tinted:
    index = int(np.searchsorted(unreadable.lines, line)) if unreadable else 0
    if unreadable is None or line not in unreadable.lines[index : index + 1]:
        return Tinted("missing", theme().muted)
    text = unreadable.texts[index] if index < len(unreadable.texts) else "unreadable"
    return Tinted(f"⚠ {text}", theme().error)


def _usual_decimals(values: Floats) -> int:
    """Enough for 27.0 to line up with 26.5."""
    known = values[np.abs(values) < 1e15]
    return next((places for places in range(7) if (known.round(places) == known).all()), 0)
