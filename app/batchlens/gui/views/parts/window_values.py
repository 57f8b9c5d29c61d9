"""The numbers of one window, exactly as the model gets them."""

from functools import cache, lru_cache
from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QResizeEvent
from PySide6.QtWidgets import (
    QFrame,
    QHeaderView,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
)

from batchlens.core.series.columns import NumericColumn
from batchlens.core.series.feed import SeriesFeed
from batchlens.gui.theme import Theme, theme
from batchlens.gui.views.parts.window_stack import input_colour, target_colour
from batchlens.gui.widgets.plot_lanes import number_text, translucent

Index = QModelIndex | QPersistentModelIndex
_ROOT = QModelIndex()
_LONGEST_NAME = 18
_REMEMBERED_CELLS = 2000
_ROWS_AT_ONCE = 16
_TEXT, _DOWN = Qt.ItemDataRole.DisplayRole, Qt.Orientation.Vertical
_SELECTED = QStyle.StateFlag.State_Selected


class WindowValues(QAbstractTableModel):
    """A row for each input and target step. Only the cells in sight are ever computed."""

    def __init__(self, table: QTableView) -> None:
        super().__init__(table)
        self._feed: SeriesFeed | None = None
        self.columns: tuple[NumericColumn, ...] = ()
        self._start = self._steps = self._inputs = 0
        # The next window has all but one of this one's rows.
        self._reading = lru_cache(_REMEMBERED_CELLS)(self._read)
        self._row_label = lru_cache(_REMEMBERED_CELLS)(self._label)

    def show_item(self, feed: SeriesFeed | None, item: int = 0) -> None:
        rows = feed.rows_of(item) if feed else range(0)
        start, steps = rows.start, len(rows)
        if feed is self._feed and steps == self._steps:
            # Without a reset, the table stays scrolled as it is while windows go by.
            self._start = start
            self.headerDataChanged.emit(_DOWN, 0, max(steps - 1, 0))
            self.dataChanged.emit(self.index(0, 0), self.index(steps - 1, len(self.columns) - 1))
            return
        self.beginResetModel()
        self._reading.cache_clear()
        self._row_label.cache_clear()
        self._feed, self._start, self._steps = feed, start, steps
        self.columns = feed.used_columns if feed else ()
        self._inputs = feed.items.shape.window if feed and feed.items.shape else steps
        self.endResetModel()

    def cell_at(self, index: Index) -> tuple[str, int, int | None]:
        """The batch's field, step and feature for a cell; no feature if it is not in the field."""
        assert self._feed is not None
        is_input = index.row() < self._inputs
        columns = self._feed.readings_of("x" if is_input else "y").columns
        column = self.columns[index.column()]
        feature = columns.index(column) if column in columns else None
        return (
            ("x", index.row(), feature) if is_input else ("y", index.row() - self._inputs, feature)
        )

    def rowCount(self, parent: Index = _ROOT) -> int:
        return self._steps

    def columnCount(self, parent: Index = _ROOT) -> int:
        return len(self.columns)

    def data(self, index: Index, role: int = _TEXT) -> Any:
        reading = self.reading_at(index) if role == _TEXT else None
        return reading and reading[1]

    def reading_at(self, index: Index) -> tuple[str, str, bool] | None:
        """The field, the value as text and whether it was missing; None if it is in no field."""
        assert self._feed is not None
        step, column = index.row(), index.column()
        field = "x" if step < self._inputs else "y"
        if self.columns[column] not in self._feed.readings_of(field).columns:
            return None
        block, row = divmod(self._start + step, _ROWS_AT_ONCE)
        return field, *self._reading(block, column)[row]

    def _read(self, block: int, column: int) -> list[tuple[str, bool]]:
        assert self._feed is not None
        first = block * _ROWS_AT_ONCE
        rows = np.arange(first, min(first + _ROWS_AT_ONCE, len(self._feed.timeline)))
        values, missing = self._feed.model_values(self.columns[column], rows)
        mark = {"forward": "filled ", "mask": "masked "}.get(self._feed.inputs.fill, "")
        return [
            (f"{mark * is_missing}{value:.7g}", is_missing)
            for value, is_missing in zip(values.tolist(), missing.tolist(), strict=True)
        ]

    def _label(self, row: int) -> str:
        assert self._feed is not None
        return self._feed.timeline.row_label(row)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _TEXT) -> Any:
        if self._feed is None or role != _TEXT:
            return None
        if orientation == _DOWN:
            step = f"x {section}" if section < self._inputs else f"y {section - self._inputs}"
            return f"{step}   {self._row_label(self._start + section)}"
        name = self.columns[section].name
        name = name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}…"
        if scaler := self._feed.scalers.get(name):
            sign = "−" if scaler.offset >= 0 else "+"
            offset, scale = number_text(abs(scaler.offset)), number_text(scaler.scale)
            return f"{name}\n(v{sign}{offset})/{scale}"
        return name


class _CellPainter(QStyledItemDelegate):
    """Qt's own asks the model for seven roles of every cell at every step of a drag."""

    def __init__(self, values: WindowValues, table: QTableView) -> None:
        super().__init__(table)
        self._values = values

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        box, reading = option.rect, self._values.reading_at(index)
        is_selected = _SELECTED in option.state
        if reading is None:
            if is_selected:
                painter.fillRect(box, QColor(theme().accent))
            return
        field, text, was_missing = reading
        paper, ink = _cell_look(field, was_missing, is_selected, theme())
        painter.fillRect(box, paper)
        painter.setPen(ink)
        metrics, room = option.fontMetrics, box.width() - 6
        if (width := metrics.horizontalAdvance(text)) > room:
            text, width = metrics.elidedText(text, Qt.TextElideMode.ElideRight, room), room
        painter.drawText(box.right() - 3 - width, box.bottom() + 1 - metrics.descent(), text)


@cache
def _cell_look(
    field: str, was_missing: bool, is_selected: bool, look: Theme
) -> tuple[QColor, QColor]:
    if is_selected:
        return QColor(look.accent), QColor(look.canvas)
    paper = translucent(input_colour(), 0.07) if field == "x" else translucent(target_colour(), 0.2)
    return paper, QColor(look.error if was_missing else look.text)


class _EvenHeader(QHeaderView):
    """Qt's own measures up to two hundred sections whenever the model changes."""

    def __init__(self, orientation: Qt.Orientation, table: QTableView) -> None:
        super().__init__(orientation, table)
        self.setSectionsClickable(True)
        self.setHighlightSections(True)

    def sizeHint(self) -> QSize:
        return self.sectionSizeFromContents(0) if self.count() else QSize(0, 0)


class ValuesTable(QTableView):
    def __init__(self) -> None:
        super().__init__()
        self.values = WindowValues(self)
        self.setHorizontalHeader(_EvenHeader(Qt.Orientation.Horizontal, self))
        self.setModel(self.values)
        self.setItemDelegate(_CellPainter(self.values, self))
        self.setAccessibleName("Values of the window")
        self.setWordWrap(False)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setTabKeyNavigation(False)
        self.setCornerButtonEnabled(False)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.verticalHeader().setResizeContentsPrecision(2)

    def show_item(self, feed: SeriesFeed | None, item: int = 0) -> None:
        self.values.show_item(feed, item)
        self.clearSelection()
        self._fit()

    def mark(self, step: int, column: NumericColumn) -> None:
        if column in self.values.columns:
            self.setCurrentIndex(self.values.index(step, self.values.columns.index(column)))

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit()

    def _fit(self) -> None:
        """Whole columns only, since a number cut off at the edge reads as another number."""
        line, room = self.fontMetrics().height(), self.viewport().width()
        count = len(self.values.columns)
        headers = [self.values.headerData(i, Qt.Orientation.Horizontal) for i in range(count)[:50]]
        widths = [self.fontMetrics().size(0, header).width() for header in headers]
        fitting = min(int(room / max(max(widths, default=0) + line, 4.5 * line)), count)
        sizes = {self.horizontalHeader(): room // max(fitting, 1), self.verticalHeader(): line + 1}
        for header, size in sizes.items():
            if header.defaultSectionSize() != size:
                header.setMinimumSectionSize(line)
                header.setDefaultSectionSize(max(size, line))
