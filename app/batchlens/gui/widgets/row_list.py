"""A read-only table that asks only for the cells in sight, so its length costs nothing."""

from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from PySide6.QtCore import QRect, Qt, Signal
from PySide6.QtGui import QColor, QFont, QKeyEvent, QMouseEvent, QPainter
from PySide6.QtWidgets import QAbstractScrollArea

from batchlens.core.wording import is_right_to_left
from batchlens.gui.theme import theme

_PAD = 8
_MEASURED_COLUMNS = 30
_MEASURED_ROWS = 30
_WIDEST_DIGITS = 44
_LEFT = (Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignAbsolute).value
_RIGHT = _LEFT | Qt.AlignmentFlag.AlignRight.value
_ONE_LINE = str.maketrans({"\t": " ⇥ ", "\n": " ↵ ", "\r": " ↵ ", "\u2028": " ↵ "})


class Tinted(NamedTuple):
    text: str
    colour: str


@dataclass(frozen=True)
class ListColumn:
    title: str
    cells: Callable[[range], Sequence[str | Tinted]]
    is_number: bool = False
    # Takes the room that is left, and at least this many digits' width; 0 to fit the content.
    stretch: int = 0


class RowList(QAbstractScrollArea):
    """The first column stays in place when the others scroll."""

    # The user moved to a row and a column.
    chosen = Signal(int, int)
    activated = Signal()

    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.columns: Sequence[ListColumn] = ()
        self.count = 0
        self.current: int | None = None
        self.current_column = 0
        # The background colour of some rows.
        self.shades: Callable[[range], Mapping[int, str]] = lambda _rows: {}
        self._widths: list[int] = []
        self._edges = [0]

    @property
    def row_height(self) -> int:
        return self.fontMetrics().height() + 6

    @property
    def rows_in_sight(self) -> range:
        top = self.verticalScrollBar().value()
        return range(top, min(self.count, top + self._page + 1))

    @property
    def _page(self) -> int:
        return max(1, self.viewport().height() // self.row_height - 1)

    def show_rows(self, columns: Sequence[ListColumn], count: int) -> None:
        self.columns, self.count = columns, count
        self.current = None
        self._widths = [self._width_of(column) for column in columns[:_MEASURED_COLUMNS]]
        digit = self.fontMetrics().horizontalAdvance("0")
        self._widths += [
            digit * (column.stretch or min(max(len(column.title) + 3, 13), _WIDEST_DIGITS))
            for column in columns[_MEASURED_COLUMNS:]
        ]
        self._lay_out()

    def go_to(self, row: int | None, column: int | None = None) -> None:
        self.current = row
        if row is not None:
            bar = self.verticalScrollBar()
            if not bar.value() - 1 <= row <= bar.value() + self._page:
                bar.setValue(row - self._page // 2)
            bar.setValue(min(row, max(bar.value(), row - self._page + 1)))
            self.setAccessibleDescription(", ".join(self.texts(row, 20)))
        if column is not None:
            self.current_column = column
            if column:
                across = self.horizontalScrollBar()
                hidden = self._edges[column + 1] - self.viewport().width()
                across.setValue(
                    min(max(across.value(), hidden), self._edges[column] - self._edges[1])
                )
        self.viewport().update()

    def texts(self, row: int, count: int | None = None) -> list[str]:
        return [_text(column.cells(range(row, row + 1))[0]) for column in self.columns[:count]]

    def cell_rect(self, row: int, column: int) -> QRect:
        """Row -1, counted from the top row in sight, is the header."""
        left = self._edges[column] - (self.horizontalScrollBar().value() if column else 0)
        top = (row - self.verticalScrollBar().value() + 1) * self.row_height
        return QRect(left, top, self._edges[column + 1] - self._edges[column], self.row_height)

    def _width_of(self, column: ListColumn) -> int:
        digit = self.fontMetrics().horizontalAdvance("0")
        if column.stretch:
            return column.stretch * digit
        widths = [int(1.15 * self.fontMetrics().horizontalAdvance(column.title[:60]))]
        ends = range(min(self.count, _MEASURED_ROWS)), range(self.count)[-3:]
        cells = [_text(cell)[:60] for rows in ends for cell in column.cells(rows)]
        widths += map(self.fontMetrics().horizontalAdvance, cells)
        return min(max(widths) + digit, _WIDEST_DIGITS * digit) + 2 * _PAD

    def _lay_out(self) -> None:
        room = self.viewport().width()
        spare = max(0, room - sum(self._widths))
        widths = (
            w + spare * bool(c.stretch) for w, c in zip(self._widths, self.columns, strict=True)
        )
        self._edges = [0, *accumulate(widths)]
        down, across = self.verticalScrollBar(), self.horizontalScrollBar()
        down.setRange(0, max(0, self.count - self._page))
        down.setPageStep(self._page)
        across.setRange(0, max(0, self._edges[-1] - room))
        across.setPageStep(room)
        across.setSingleStep(self.row_height)
        self.viewport().update()

    def resizeEvent(self, _event: object) -> None:
        self._lay_out()

    def _column_at(self, x: int) -> int:
        shifted = x if x < self._edges[1] else x + self.horizontalScrollBar().value()
        return min(bisect_right(self._edges, shifted), len(self.columns)) - 1

    def paintEvent(self, _event: object) -> None:
        look, area = theme(), self.viewport().rect()
        with QPainter(self.viewport()) as painter:
            painter.fillRect(area, look.canvas)
            if not self.columns:
                return
            self._paint_backgrounds(painter)
            self._paint_column(painter, 0)
            painter.setClipRect(area.adjusted(self._edges[1], 0, 0, 0))
            for index in range(self._column_at(self._edges[1]), self._column_at(area.right()) + 1):
                self._paint_column(painter, index)

    def _paint_backgrounds(self, painter: QPainter) -> None:
        look, area, rows = theme(), self.viewport().rect(), self.rows_in_sight
        painter.fillRect(0, 0, area.width(), self.row_height, look.window)
        for row, colour in self.shades(rows).items():
            shade = QColor(colour)
            shade.setAlpha(44)
            painter.fillRect(0, self.cell_rect(row, 0).top(), area.width(), self.row_height, shade)
        if self.current is not None and self.current in rows:
            top = self.cell_rect(self.current, 0).top()
            painter.fillRect(0, top, area.width(), self.row_height, look.accent)
        painter.setPen(look.line)
        painter.drawLine(0, self.row_height - 1, area.width(), self.row_height - 1)
        painter.drawLine(self._edges[1], 0, self._edges[1], area.height())

    def _paint_column(self, painter: QPainter, index: int) -> None:
        look, column, rows = theme(), self.columns[index], self.rows_in_sight
        bold = QFont(self.font())
        bold.setBold(True)
        painter.setFont(bold)
        painter.setPen(look.text)
        box = self.cell_rect(rows.start - 1, index).adjusted(_PAD, 0, -_PAD, 0)
        _paint_text(painter, box, column.title, column.is_number)
        plain = look.text if index else look.muted
        painter.setFont(self.font())
        height, pen = self.row_height, None
        # A number of up to this many digits needs no measuring.
        digits = box.width() // self.fontMetrics().horizontalAdvance("0") * column.is_number
        for row, cell in zip(rows, column.cells(rows), strict=True):
            box.translate(0, height)
            text, colour = cell if isinstance(cell, Tinted) else (cell, plain)
            colour = look.canvas if row == self.current else colour
            if colour != pen:
                painter.setPen(QColor(pen := colour))
            if len(text) <= digits and text[-1:].isdecimal():
                painter.drawText(box, _RIGHT, text)
            else:
                _paint_text(painter, box, text, column.is_number)
        if self.current is not None and index == self.current_column and column.is_number and index:
            painter.setPen(look.canvas)
            painter.drawRect(self.cell_rect(self.current, index).adjusted(2, 1, -3, -2))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        point = event.position().toPoint()
        row = self.verticalScrollBar().value() + point.y() // self.row_height - 1
        if point.y() >= self.row_height and row < self.count:
            self._choose(row, self._column_at(point.x()))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)
        if self.current is not None:
            self.activated.emit()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = Qt.Key
        moves: dict[int, tuple[int, int]] = {
            key.Key_Up: (-1, 0),
            key.Key_Down: (1, 0),
            key.Key_Left: (0, -1),
            key.Key_Right: (0, 1),
            key.Key_PageUp: (-self._page, 0),
            key.Key_PageDown: (self._page, 0),
            key.Key_Home: (-self.count, 0),
            key.Key_End: (self.count, 0),
        }
        if event.key() in (key.Key_Return, key.Key_Enter) and self.current is not None:
            self.activated.emit()
        elif event.key() in moves and self.count:
            down, across = moves[event.key()]
            row = (self.rows_in_sight.start - 1 if self.current is None else self.current) + down
            column = min(max(self.current_column + across, 0), len(self.columns) - 1)
            self._choose(min(max(row, 0), self.count - 1), column)
        else:
            event.ignore()

    def _choose(self, row: int, column: int) -> None:
        self.go_to(row, column)
        self.chosen.emit(row, column)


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
    if 3 * len(text) * box.height() > 8 * width:
        text = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, width)
    painter.drawText(box, flags, text)
