"""Neighbouring windows one above the other, so that stride and overlap can be seen."""

import numpy as np
from PySide6.QtCore import QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from batchlens.core.arrays import Floats, Ints
from batchlens.core.columns import Column
from batchlens.core.series_feed import SeriesFeed
from batchlens.core.wording import counted
from batchlens.gui.theme import theme
from batchlens.gui.widgets.plot_painter import number_text, translucent

_MOST_WINDOWS = 7
_NARROWEST_CELL = 3


def input_colour() -> QColor:
    return QColor(theme().accent)


def target_colour() -> QColor:
    return QColor("#f2a33c" if theme().is_dark else "#c96a00")


class WindowStack(QWidget):
    item_clicked = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self._feed: SeriesFeed | None = None
        self._item = 0
        self._column: Column | None = None
        self.setAccessibleName("Neighbouring windows")

    def show_item(
        self, feed: SeriesFeed | None, item: int = 0, column: Column | None = None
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

    def _columns(self) -> list[Column]:
        assert self._feed is not None
        return [
            self._column
            if self._column in readings.columns and self._column
            else readings.columns[0]
            for readings in (self._feed.inputs, self._feed.targets)
        ]

    def _paint(self, painter: QPainter, feed: SeriesFeed) -> None:
        look, metrics, shape = theme(), self.fontMetrics(), feed.items.shape
        painter.setPen(QColor(look.muted))
        caption = metrics.elidedText(self.caption(), Qt.TextElideMode.ElideRight, self.width() - 12)
        painter.drawText(6, round(1.05 * self._line), caption)
        starts = feed.starts[self.items.start : self.items.stop]
        lengths = feed.items.stops(starts) - starts
        # Windows that are far apart are drawn closer, or the cells would be too small to see.
        moves = np.minimum(np.diff(starts), lengths[:-1] + 2) if shape else 0 * starts[1:]
        offsets = np.append(0, np.cumsum(moves))
        left = metrics.horizontalAdvance(f"{self.items.stop:,}") + self._line
        cell = min((self.width() - left - 6) / (offsets + lengths).max(), 4.0 * self._line)
        inputs = np.full_like(lengths, shape.window) if shape else lengths
        pieces = (input_colour(), 0 * inputs, inputs), (target_colour(), inputs, lengths)
        for column, (colour, firsts, stops) in zip(self._columns(), pieces, strict=True):
            shown = self._values(column, starts + firsts, starts + stops, cell)
            for index, item in enumerate(self.items):
                line = self.box_of(item).adjusted(0, 2, 0, -2)
                x = left + (offsets[index] + firsts[index]) * cell
                box = QRectF(x, line.top(), (stops[index] - firsts[index]) * cell, line.height())
                if box.width():
                    self._paint_piece(painter, box, colour, item == self._item, *shown[index])
        for item in self.items:
            line = self.box_of(item)
            line.setWidth(left - self._line / 2)
            painter.setPen(QColor(look.text if item == self._item else look.muted))
            flags = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
            painter.drawText(line, flags, f"{item + 1:,}")

    def _values(
        self, column: Column, firsts: Ints, stops: Ints, cell: float
    ) -> list[tuple[Floats, Floats]]:
        """Each piece's values, and the same from 0 to 1; none if the cells are too narrow."""
        assert self._feed is not None
        stops = stops if cell >= _NARROWEST_CELL else firsts
        pieces = [
            self._feed.model_values(column, np.arange(first, stop))[0]
            for first, stop in zip(firsts.tolist(), stops.tolist(), strict=True)
        ]
        every = np.concatenate(pieces).astype(np.float64)
        low, spread = (every.min(), np.ptp(every)) if len(every) else (0, 0)
        return [(piece, np.nan_to_num((piece - low) / (spread or 1))) for piece in pieces]

    def _paint_piece(
        self,
        painter: QPainter,
        box: QRectF,
        colour: QColor,
        is_current: bool,
        values: Floats,
        shares: Floats,
    ) -> None:
        strength = 1.0 if is_current else 0.6
        if not len(values):
            painter.fillRect(box, translucent(colour, 0.4 * strength))
        width = box.width() / max(len(values), 1)
        texts = self._texts(values, width)
        painter.setPen(QColor(theme().text))
        for index, share in enumerate(shares.tolist()):
            cell = QRectF(box.left() + index * width, box.top(), width - (width > 6), box.height())
            painter.fillRect(cell, translucent(colour, (0.16 + 0.4 * share) * strength))
            if texts:
                painter.drawText(cell, Qt.AlignmentFlag.AlignCenter, texts[index])
        if is_current:
            painter.setPen(QPen(colour, 2, j=Qt.PenJoinStyle.MiterJoin))
            painter.drawRect(box.adjusted(0, 0, -1, 0))

    def _texts(self, values: Floats, width: float) -> list[str]:
        """With as many digits as fit; none if even two do not."""
        for digits in (4, 3, 2) if width > self._line else ():
            texts = [number_text(value, digits) for value in values.tolist()]
            if all(self.fontMetrics().horizontalAdvance(text) <= width - 3 for text in texts):
                return texts
        return []
