"""The source rows as they were read, linked both ways with the selection."""

from collections.abc import Callable
from typing import Any

import numpy as np
from PySide6.QtWidgets import QLineEdit

from batchlens.core.recipe.settings.declaration import Kind
from batchlens.core.wording import counted
from batchlens.gui.views.parts.data_rows import DataRows, SeriesDataRows, TextRows
from batchlens.gui.views.view import View
from batchlens.gui.widgets.basics import label, named
from batchlens.gui.widgets.buttons import button
from batchlens.gui.widgets.layouts import Grown, holder, row
from batchlens.gui.widgets.row_list import RowList
from batchlens.state.document import Document

_ROWS: dict[Kind, Callable[[Any], DataRows]] = {
    Kind.TEXT: TextRows,
    Kind.SERIES: SeriesDataRows,
    Kind.TABULAR: SeriesDataRows,
}


class DataView(View):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.table = RowList("Source rows")
        self.status = label(shrinks=True)
        self.line_box = named(QLineEdit(placeholderText="Go to line"), "Go to line")
        self.show_button = button("Show in batch", self._show_elsewhere)
        self.controls = holder(row(self.line_box, self.show_button))
        footer = row(Grown(self.status), self.controls)
        self.lay_out(self.table, footer, focus=self.table)
        self.table.chosen.connect(self._choose)
        self.table.activated.connect(self._show_elsewhere)
        self.line_box.returnPressed.connect(self._go_to_typed_line)
        self._rows: DataRows

    @property
    def _item(self) -> int | None:
        batch, selected = self.document.batch, self.document.selection.row
        if batch is None or batch.items is None or selected is None:
            return None
        return int(batch.items[selected])

    def show_feed(self) -> None:
        feed = self.built_feed
        self._rows = _ROWS[feed.kind](feed)
        self.table.show_rows(self._rows.columns(), len(self._rows.lines))
        self.line_box.setFixedWidth(self.fontMetrics().horizontalAdvance("0") * 12)
        self.show_button.setText("Show on plot" if feed.kind == Kind.SERIES else "Show in batch")

    def show_selection(self) -> None:
        selection, batch, item = self.document.selection, self.document.batch, self._item
        rows, table = self._rows, self.table
        table.shades = lambda shown: {} if item is None else rows.shades(item, shown)
        self.show_button.setEnabled(item is not None)
        if item is not None and batch is not None:
            # A block holds several lines: the one that was clicked stays.
            current = table.current if selection.step is None else None
            if current is None or rows.place_of(current, 0, item) != (item, {}):
                table.go_to(*rows.cell_of(item, selection, batch))
            place = f"row {selection.row:,} of batch {selection.batch + 1:,}"
            self.status.setText(f"Line {rows.lines[table.current or 0]:,} is in {place}.{rows.key}")
        elif selection.line is not None:
            self._show_line(selection.line)
        else:
            table.go_to(None)
            self.status.setText(f"{counted(table.count, 'row')}, {rows.order}.")

    def copy_text(self) -> str | None:
        return self.table.current_text()

    def _row_from(self, line: int) -> int:
        """The first row on or after the line. In a folder, lines start again with each file."""
        later = self._rows.lines >= line
        return int(np.argmax(later)) if later.any() else len(later) - 1

    def _show_line(self, line: int) -> None:
        lines, current = self._rows.lines, self.table.current
        found = current if current is not None and lines[current] == line else self._row_from(line)
        self.table.go_to(found)
        place = self._rows.place_of(found, 0, None)
        if lines[found] != line:
            reason = self.built_feed.notes.reason_for_skipping(line)
            state = f"was skipped: {reason}" if reason else "starts no row"
        elif place and (located := self.built_feed.locate(place[0])):
            state = f"is in row {located[1]:,} of batch {located[0] + 1:,}"
        else:
            state = f"is in no batch of the {self.built_feed.recipe.splitting.part} part"
        self.status.setText(f"Line {line:,} {state}.")

    def _choose(self, chosen: int, in_column: int) -> None:
        place = self._rows.place_of(chosen, in_column, self._item)
        if place is None or not self.document.select_item(place[0], **place[1]):
            self.document.select(row=None, step=None, line=int(self._rows.lines[chosen]))

    def _go_to_typed_line(self) -> None:
        digits = "".join(filter(str.isdecimal, self.line_box.text()))[:12]
        if not digits:
            return
        found = self._row_from(int(digits))
        self.table.go_to(found)
        self.table.setFocus()
        if self._rows.lines[found] == int(digits):
            self._choose(found, 0)
        else:
            self.document.select(row=None, step=None, line=int(digits))

    def _show_elsewhere(self) -> None:
        if self._item is not None:
            self.document.view_requested.emit(
                "windows" if self.built_feed.kind == Kind.SERIES else "batch"
            )
