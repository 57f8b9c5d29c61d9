"""Neighbouring windows one above the other, so that stride and overlap can be seen."""

import math
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QFontMetrics, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from batchlens.core.series.columns import NumericColumn
from batchlens.core.series.feed import SeriesFeed
from batchlens.core.wording import counted
from batchlens.gui.theme import theme
from batchlens.gui.widgets.plot_lanes import number_text, translucent

_MOST_WINDOWS = 7
_NARROWEST_CELL = 3
# Significant digits and the size of the font, from best to worst.
_NUMBER_STYLES = ((4, 1.0), (4, 0.85), (3, 1.0), (3, 0.85), (2, 0.85))


def input_colour() -> QColor:
    return QColor(theme().accent)


def target_colour() -> QColor:
    return QColor("#f2a33c" if theme().is_dark else "#c96a00")


@dataclass(frozen=True, eq=False)
class _Piece:
    """The inputs or the targets of one window."""

    box: QRectF
    colour: QColor
    is_current: bool
    column: NumericColumn
    # Empty where cells would be too narrow to see.
    values: list[float]

    def paint(self, painter: QPainter, low: float, high: float, digits: int | None) -> None:
        box, strength = self.box, 1.0 if self.is_current else 0.65
        if not self.values:
            painter.fillRect(box, translucent(self.colour, 0.4 * strength))
        width = box.width() / max(len(self.values), 1)
        painter.setPen(QColor(theme().text))
        shade, left, top, height = QColor(self.colour), box.left(), box.top(), box.height()
        for index, value in enumerate(self.values):
            share = (value - low) / (high - low) if 0 < high - low < math.inf else 0.5
            cell = QRectF(left + index * width, top, width - (width > 6), height)
            shade.setAlphaF((0.2 + 0.36 * share) * strength)
            painter.fillRect(cell, shade)
            if digits:
                painter.drawText(cell, Qt.AlignmentFlag.AlignCenter, number_text(value, digits))
        if self.is_current:
            painter.setPen(QPen(self.colour, 2, j=Qt.PenJoinStyle.MiterJoin))
            painter.drawRect(box.adjusted(0, 0, -1, 0))


class WindowStack(QWidget):
    item_clicked = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self._feed: SeriesFeed | None = None
        self._item = 0
        self._column: NumericColumn | None = None
        self.setAccessibleName("Neighbouring windows")

    def show_item(
        self, feed: SeriesFeed | None, item: int = 0, column: NumericColumn | None = None
    ) -> None:
        """The cells hold `column` where it is used, and else the first feature or target."""
        self._feed, self._item, self._column = feed, item, column
        self.update()

    def minimumSizeHint(self) -> QSize:
        return QSize(8 * self._line, 4 * self._line)

    @property
    def items(self) -> range:
        total = self._feed.item_count if self._feed else 0
        count = min(max(int(self._room / (1.25 * self._line)), 2), _MOST_WINDOWS, total)
        first = min(max(self._item - count // 2, 0), total - count)
        return range(first, first + count)

    def caption(self) -> str:
        assert self._feed is not None
        shape = self._feed.items.shape
        if shape is None:
            return "A batch pads each series to its longest"
        shared = shape.window - shape.stride
        if shared > 0:
            overlap = f"neighbours share {shared:,} of {shape.window:,} inputs"
        else:
            overlap = f"{counted(-shared, 'row')} skipped" if shared else "no overlap"
        return f"{self._columns()[0].name} · stride {shape.stride:,}: {overlap}"

    def box_of(self, item: int) -> QRectF:
        """The whole line of one of `items`."""
        height = min(self._room / len(self.items), 2.2 * self._line)
        top = 1.35 * self._line + (item - self.items.start) * height
        return QRectF(0, top, self.width(), height)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        for item in self.items:
            if self.box_of(item).contains(event.position()):
                self.item_clicked.emit(item)
                return

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(theme().canvas))
            if self._feed and self.items:
                self._paint(painter, self._feed)

    @property
    def _line(self) -> int:
        return self.fontMetrics().height()

    @property
    def _room(self) -> float:
        return self.height() - 1.6 * self._line

    def _columns(self) -> list[NumericColumn]:
        assert self._feed is not None
        return [
            self._column
            if self._column is not None and self._column in readings.columns
            else readings.columns[0]
            for readings in (self._feed.inputs, self._feed.targets)
        ]

    def _paint(self, painter: QPainter, feed: SeriesFeed) -> None:
        look, metrics, shape = theme(), self.fontMetrics(), feed.items.shape
        painter.setPen(QColor(look.muted))
        caption = metrics.elidedText(self.caption(), Qt.TextElideMode.ElideRight, self.width() - 12)
        painter.drawText(6, round(1.05 * self._line), caption)
        starts = feed.starts[np.arange(self.items.start, self.items.stop)]
        lengths = feed.items.stops(starts) - starts
        # Windows that are far apart are drawn closer, or the cells would be too small to see.
        moves = np.minimum(np.diff(starts), lengths[:-1] + 2) if shape else 0 * starts[1:]
        offsets = np.append(0, np.cumsum(moves))
        left = metrics.horizontalAdvance(f"{self.items.stop:,}") + self._line
        cell = min((self.width() - left - 6) / (offsets + lengths).max(), 4.0 * self._line)
        pieces = []
        columns, colours = self._columns(), (input_colour(), target_colour())
        for item, offset, start, length in zip(self.items, offsets, starts, lengths, strict=True):
            rows, line = range(start, start + length), self.box_of(item).adjusted(0, 2, 0, -2)
            x = float(left + offset * cell)
            self._paint_margin(painter, item, QRectF(0, line.top(), x, line.height()), left)
            halves = (rows[: shape.window], rows[shape.window :]) if shape else (rows,)
            for half, column, colour in zip(filter(None, halves), columns, colours, strict=False):
                shown = np.arange(half.start, half.stop if cell >= _NARROWEST_CELL else 0)
                box = QRectF(x, line.top(), len(half) * cell, line.height())
                values = feed.model_values(column, shown)[0].tolist()
                pieces.append(_Piece(box, colour, item == self._item, column, values))
                x = box.right()
        digits = self._fit_numbers(painter, pieces, cell)
        for column in set(columns):
            alike = [piece for piece in pieces if piece.column is column]
            values = [value for piece in alike for value in piece.values] or [0]
            low, high = min(values), max(values)
            for piece in alike:
                piece.paint(painter, low, high, digits)

    def _paint_margin(self, painter: QPainter, item: int, room: QRectF, left: float) -> None:
        """The item's number, and why it does not follow on from the one above."""
        assert self._feed is not None
        look, feed = theme(), self._feed
        flags = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        painter.setPen(QColor(look.text if item == self._item else look.muted))
        number_room = QRectF(0, room.top(), left - self._line / 2, room.height())
        painter.drawText(number_room, flags, f"{item + 1:,}")
        if feed.items.shape and item > self.items.start:
            before, start = feed.starts[np.array([item - 1, item])].tolist()
            candidates = feed.items.ledger.candidate_starts
            dropped = candidates.count_before(start) - candidates.count_before(before) - 1
            note = f"{dropped:,} dropped" if dropped else ""
            if feed.timeline.group_of(before) != feed.timeline.group_of(start):
                note = "next series"
            room = room.adjusted(left, 0, -6, 0)
            if self.fontMetrics().horizontalAdvance(note) <= room.width():
                painter.setPen(QColor(look.muted))
                painter.drawText(room, flags, note)

    def _fit_numbers(self, painter: QPainter, pieces: list[_Piece], cell: float) -> int | None:
        """Choose a font and say how many digits fit in every cell; None if too few do."""
        values = {value for piece in pieces for value in piece.values} if cell > self._line else ()
        for digits, size in _NUMBER_STYLES if values else ():
            font = self.font()
            font.setPointSizeF(font.pointSizeF() * size)
            width = QFontMetrics(font).horizontalAdvance
            if all(width(number_text(value, digits)) <= cell - 3 for value in values):
                painter.setFont(font)
                return digits
        return None
