"""The one read-only table. It asks only for the cells in sight, so its length costs nothing."""

from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from PySide6.QtCore import QAbstractTableModel, QRect, QSize, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QResizeEvent
from PySide6.QtWidgets import QHeaderView, QTableView

from batchlens.core.wording import is_right_to_left
from batchlens.gui.theme import theme
from batchlens.gui.widgets.basics import label
from batchlens.gui.widgets.figure import translucent
from batchlens.gui.widgets.keys import is_enter, move_of

_PAD = 6
_MEASURED = 30
_WIDEST_DIGITS = 44
# Qt adds up the heights of the rows in 32 bits.
_MOST_PIXELS = 2**31 - 2**16
_LEFT = (Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignAbsolute).value
_RIGHT = _LEFT | Qt.AlignmentFlag.AlignRight.value
_TEXT = Qt.ItemDataRole.DisplayRole
_ONE_LINE = str.maketrans({"\t": " ⇥ ", "\n": " ↵ ", "\r": " ↵ ", "\u2028": " ↵ "})


class Tinted(NamedTuple):
    text: str
    colour: str
    paper: QColor | None = None


@dataclass(frozen=True)
class ListColumn:
    title: str
    cells: Callable[[range], Sequence[str | Tinted]]
    is_number: bool = False
    # Takes the room that is left, and at least this many digits' width; 0 to fit the content.
    stretch: int = 0
    subtitle: str = ""
    # Only the first and last rows are measured: a cell from between them to make room for.
    widest: str = ""

    @property
    def heading(self) -> str:
        # Qt's headers have less padding than our cells, and two titles would touch.
        indent = "" if self.is_number else " "
        return f"{indent}{self.title.translate(_ONE_LINE)}\n{self.subtitle}".removesuffix("\n")


class RowList(QTableView):
    """Qt lays it out, scrolls it and reads it aloud. We paint it a column at a time, since Qt
    would ask Python seven questions about each cell.
    """

    # The user moved to a row and a column.
    chosen = Signal(int, int)

    def __init__(self, name: str, pinned: bool = True, row_padding: int = 6) -> None:
        """A `pinned` first column stays in place when the others scroll."""
        super().__init__()
        self.columns: Sequence[ListColumn] = ()
        self.count = 0
        self.current: int | None = None
        self.current_column = 0
        # The background colour of some rows.
        self.shades: Callable[[range], Mapping[int, str]] = lambda _rows: {}
        self._is_pinned, self._row_padding = pinned, row_padding
        self._model, self._corner = _ListModel(self), label(bold=True)
        self._corner.setParent(self)
        self.setModel(self._model)
        self.setVerticalHeader(_PinnedColumn(self))
        self.verticalHeader().setVisible(pinned)
        self.horizontalHeader().setFont(self._corner.font())
        self.horizontalHeader().setTextElideMode(Qt.TextElideMode.ElideRight)
        # Highlighting a header asks whether each of a million rows is selected.
        self.horizontalHeader().setHighlightSections(False)
        self.setAccessibleName(name)
        self.setTabKeyNavigation(False)
        self.setCornerButtonEnabled(False)
        self.setSelectionMode(self.SelectionMode.SingleSelection)
        self.setSelectionBehavior(self.SelectionBehavior.SelectRows)
        self.setHorizontalScrollMode(self.ScrollMode.ScrollPerPixel)

    @property
    def row_height(self) -> int:
        return self.fontMetrics().height() + self._row_padding

    @property
    def rows_in_sight(self) -> range:
        top = max(self.rowAt(0), 0)
        return self._model.rows[top : top + self.viewport().height() // self.row_height + 1]

    def show_rows(self, columns: Sequence[ListColumn], count: int) -> None:
        self.columns, self.count = columns, count
        self.current_column = min(self.current_column, len(columns) - 1)
        self._model.show(range(min(count, _MOST_PIXELS // self.row_height)), columns)
        self.verticalHeader().setDefaultSectionSize(self.row_height)
        self.setColumnHidden(0, self._is_pinned)
        for index, column in enumerate(columns):
            if not column.stretch:
                self.setColumnWidth(index, self._width_of(column, index < _MEASURED))
        if self._is_pinned and columns:
            self.verticalHeader().setFixedWidth(self._width_of(columns[0]))
            self._corner.setText(columns[0].title)
            self._corner.setAlignment(Qt.AlignmentFlag(_RIGHT if columns[0].is_number else _LEFT))
        self.fit_columns()
        self.go_to(None)

    def show_lines(
        self,
        titles: Sequence[str],
        lines: Sequence[Sequence[str | Tinted]],
        numbers: Container[str] = (),
    ) -> None:
        """A small table, given whole. `numbers` are the titles of the columns that hold those."""

        def cells(index: int, rows: range) -> list[str | Tinted]:
            return [lines[row][index] for row in rows]

        columns = []
        for index, title in enumerate(titles):
            widest = max((_text(line[index]) for line in lines), key=len, default="")
            stretch = 8 if title == titles[-1] and title not in numbers else 0
            columns.append(
                ListColumn(title, partial(cells, index), title in numbers, stretch, widest=widest)
            )
        self.show_rows(columns, len(lines))

    def fit_height(self, most_rows: int) -> None:
        rows = min(self.count, most_rows) * self.row_height
        self.setFixedHeight(self.horizontalHeader().sizeHint().height() + rows + 4)

    def current_text(self) -> str | None:
        return None if self.current is None else "\t".join(self.texts(self.current))

    def go_to(self, row: int | None, column: int | None = None) -> None:
        self.current = row
        self.current_column = self.current_column if column is None else column
        if row is None:
            self.selectionModel().clear()
        else:
            if row not in self._model.rows:
                length = len(self._model.rows)
                first = min(max(row - length // 2, 0), self.count - length)
                self._model.show(range(first, first + length), self.columns)
            shown_column = max(self.current_column, self._is_pinned)
            index = self._model.index(row - self._model.rows.start, shown_column)
            across, in_sight = self.horizontalScrollBar().value(), self.rows_in_sight
            if not in_sight.start - 1 <= row <= in_sight.stop:
                self.scrollTo(index, self.ScrollHint.PositionAtCenter)
                self.horizontalScrollBar().setValue(across)
            self.setCurrentIndex(index)
            self.scrollTo(index)
            # Only a column that was asked for, and that fits, is worth moving sideways.
            if not column or self.columnWidth(column) > self.viewport().width():
                self.horizontalScrollBar().setValue(across)
        self.viewport().update()
        self.verticalHeader().viewport().update()

    def texts(self, row: int) -> list[str]:
        return [_text(column.cells(range(row, row + 1))[0]) for column in self.columns]

    def cell_rect(self, row: int, column: int) -> QRect:
        top = self.rowViewportPosition(row - self._model.rows.start)
        if column == 0 and self._is_pinned:
            return QRect(0, top, self.verticalHeader().width(), self.row_height)
        left = self.columnViewportPosition(column)
        return QRect(left, top, self.columnWidth(column), self.row_height)

    def _width_of(self, column: ListColumn, is_measured: bool = True) -> int:
        metrics = self.fontMetrics()
        digit = metrics.horizontalAdvance("0")
        if column.stretch or not is_measured:
            return digit * (column.stretch or min(max(len(column.title) + 3, 13), _WIDEST_DIGITS))
        ends = range(self.count)[:_MEASURED], range(self.count)[-3:]
        cells = [_text(cell)[:60] for rows in ends for cell in column.cells(rows)]
        cells.append(column.widest)
        title = self._corner.fontMetrics().horizontalAdvance(column.title[:60]) + digit
        widest = max([title, *map(metrics.horizontalAdvance, cells)])
        return min(widest + digit, _WIDEST_DIGITS * digit) + 2 * _PAD

    def fit_columns(self) -> None:
        for index, column in enumerate(self.columns):
            if column.stretch:
                others = self.horizontalHeader().length() - self.columnWidth(index)
                room = self.viewport().width() - others
                self.setColumnWidth(index, max(room, self._width_of(column)))

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.fit_columns()
        corner = self.viewport().pos()
        self._corner.setGeometry(_PAD, 0, max(corner.x() - 2 * _PAD, 0), corner.y())

    def paintEvent(self, _event: object) -> None:
        first, last = self.columnAt(0), self.columnAt(self.viewport().width() - 1)
        indices = range(max(first, self._is_pinned), len(self.columns) if last < 0 else last + 1)
        with QPainter(self.viewport()) as painter:
            self.paint_columns(painter, indices, theme().text)

    def paint_columns(self, painter: QPainter, indices: range, ink: str) -> None:
        look, rows, width = theme(), self.rows_in_sight, self.width()
        painter.setFont(self.font())
        painter.fillRect(self.rect(), look.canvas)
        for row, colour in self.shades(rows).items():
            shade = translucent(colour, 44 / 255)
            painter.fillRect(0, self.cell_rect(row, 0).top(), width, self.row_height, shade)
        if self.current is not None and self.current in rows:
            top = self.cell_rect(self.current, 0).top()
            painter.fillRect(0, top, width, self.row_height, look.accent)
        for index in indices:
            column, box = self.columns[index], self.cell_rect(rows.start, index)
            is_framed = column.is_number and 0 < index == self.current_column
            for row, cell in zip(rows, column.cells(rows), strict=True):
                text, colour, paper = cell if isinstance(cell, Tinted) else (cell, ink, None)
                painter.setPen(look.canvas if row == self.current else colour)
                if paper and row != self.current:
                    painter.fillRect(box, paper)
                _paint_text(painter, box.adjusted(_PAD, 0, -_PAD, 0), text, column.is_number)
                if row == self.current and is_framed:
                    painter.drawRect(box.adjusted(2, 1, -3, -2))
                box.translate(0, box.height())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        point = event.position().toPoint()
        self.choose_at(point.y(), max(self.columnAt(point.x()), 0))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        event.ignore()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)
        if self.current is not None:
            self.activated.emit(self.currentIndex())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        page = max(len(self.rows_in_sight) - 1, 1)
        # In a list, Home and End go up and down.
        jumps: dict[int, tuple[int, int]] = {
            Qt.Key.Key_PageUp: (-page, 0),
            Qt.Key.Key_PageDown: (page, 0),
            Qt.Key.Key_Home: (-self.count, 0),
            Qt.Key.Key_End: (self.count, 0),
        }
        down, across = jumps.get(event.key()) or move_of(event)
        if is_enter(event) and self.current is not None:
            self.activated.emit(self.currentIndex())
        elif (down or across) and self.count:
            row = (self.rows_in_sight.start - 1 if self.current is None else self.current) + down
            column = min(max(self.current_column + across, 0), len(self.columns) - 1)
            self._choose(min(max(row, 0), self.count - 1), column)
        else:
            # Qt would search every row for a typed letter.
            event.ignore()

    def choose_at(self, y: int, column: int) -> None:
        if (row := self.rowAt(y)) >= 0:
            self._choose(self._model.rows[row], column)

    def _choose(self, row: int, column: int) -> None:
        self.go_to(row, column)
        self.chosen.emit(row, column)


class _ListModel(QAbstractTableModel):
    # All the rows, unless there are more than Qt can lay out.
    rows = range(0)
    columns: Sequence[ListColumn] = ()

    def show(self, rows: range, columns: Sequence[ListColumn]) -> None:
        """A reset would delete the widgets in the cells, and with them the focus."""
        if (len(rows), len(columns)) != (len(self.rows), len(self.columns)):
            self.beginResetModel()
            self.rows, self.columns = rows, columns
            self.endResetModel()
        elif columns:
            self.rows, self.columns = rows, columns
            self.headerDataChanged.emit(Qt.Orientation.Horizontal, 0, len(columns) - 1)

    def rowCount(self, parent: object = None) -> int:
        return len(self.rows)

    def columnCount(self, parent: object = None) -> int:
        return len(self.columns)

    def data(self, index: Any, role: int = _TEXT) -> str | None:
        if role != _TEXT or not index.isValid():
            return None
        return _text(self.columns[index.column()].cells(self.rows[index.row() :][:1])[0])

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _TEXT) -> Any:
        if orientation == Qt.Orientation.Vertical:
            return self.data(self.index(section, 0), role)
        if role == Qt.ItemDataRole.TextAlignmentRole:
            return _RIGHT if self.columns[section].is_number else _LEFT
        return self.columns[section].heading if role == _TEXT else None


class _PinnedColumn(QHeaderView):
    def __init__(self, table: RowList) -> None:
        super().__init__(Qt.Orientation.Vertical, table)
        self._table = table
        self.setMinimumSectionSize(1)
        self.setSectionResizeMode(self.ResizeMode.Fixed)

    def sizeHint(self) -> QSize:
        """Qt's own measures two hundred rows."""
        return QSize(0, 0)

    def paintEvent(self, _event: object) -> None:
        with QPainter(self.viewport()) as painter:
            self._table.paint_columns(painter, range(len(self._table.columns))[:1], theme().muted)
            painter.fillRect(self.width() - 1, 0, 1, self.height(), theme().line)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._table.choose_at(int(event.position().y()), 0)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self._table.activated.emit(self._table.currentIndex())


def _text(cell: str | Tinted) -> str:
    return cell.text if isinstance(cell, Tinted) else cell


def _paint_text(painter: QPainter, box: QRect, text: str, is_number: bool) -> None:
    flags, width = _RIGHT if is_number else _LEFT, box.width()
    # Shaping is the slow part, so letters that cannot fit are not even measured.
    text = text[: width // 3]
    if not text.isprintable():
        text = text.translate(_ONE_LINE)
    if is_right_to_left(text):
        text, flags = "\u200f" + text, _RIGHT | Qt.TextFlag.TextForceRightToLeft.value
    if 3 * len(text) * box.height() > 4 * width:
        text = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, width)
    painter.drawText(box, flags, text)
