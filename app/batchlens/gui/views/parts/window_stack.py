"""Neighbouring windows under the plot and on its time axis, with the values of the chosen one."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np
from PySide6.QtCore import QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QFontMetrics, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from batchlens.core.arrays import Floats, Ints
from batchlens.core.series.columns import NumericColumn
from batchlens.core.series.feed import SeriesFeed, columns_of
from batchlens.core.series.fields import has_steps
from batchlens.core.series.scaling import Scaler
from batchlens.core.wording import counted
from batchlens.gui.theme import theme
from batchlens.gui.widgets.figure import CENTRE, RIGHT, translucent, write
from batchlens.gui.widgets.plot import SeriesPlot
from batchlens.gui.widgets.plot_geometry import Viewport
from batchlens.gui.widgets.plot_lanes import rounded_text

_MOST_WINDOWS = 7
_STACKED = ("y", "x_future", "x")
_NARROWEST_CELL = 3
# Significant digits and the size of the font, from best to worst.
_NUMBER_STYLES = ((4, 1.0), (4, 0.85), (3, 1.0), (3, 0.85), (2, 0.85))
# In lines of text: the caption, the least and most for a row of cells, and a cell with a number.
_CAPTION, _LOWEST, _HIGHEST, _READABLE = 1.3, 1.2, 2.2, 2.2


def field_colour(field: str) -> QColor:
    if field in ("y", "labels"):
        return QColor("#f2a33c" if theme().is_dark else "#c96a00")
    return QColor(theme().accent if field == "x" else "#3cc9b0" if theme().is_dark else "#0a8570")


def scaling_formula(feed: SeriesFeed, column: NumericColumn, group: int) -> str:
    if (scaler := feed.scalers.get(column.name, Scaler())) == Scaler():
        return ""
    offset, scale = scaler.of(np.array([group])).ravel().tolist()
    return f"(v{'−' if offset >= 0 else '+'}{rounded_text(abs(offset))})/{rounded_text(scale)}"


@dataclass(frozen=True, eq=False)
class _Piece:
    """What one field of one window holds of a column."""

    box: QRectF
    colour: QColor
    is_current: bool
    column: NumericColumn
    # The left edge of each cell in sight, and its value. Empty where cells are too narrow to see.
    cells: list[tuple[float, float]]

    def paint(
        self, painter: QPainter, width: float, low: float, high: float, texts: Mapping[float, str]
    ) -> None:
        box, strength = self.box, 1.0 if self.is_current else 0.65
        if not self.cells:
            painter.fillRect(box, translucent(self.colour, 0.4 * strength))
        painter.setPen(QColor(theme().text))
        shade, top, height = QColor(self.colour), box.top(), box.height()
        for left, value in self.cells:
            share = (value - low) / (high - low) if 0 < high - low < math.inf else 0.5
            cell = QRectF(left, top, width - (width > 6), height)
            shade.setAlphaF(_opacity(share) * strength)
            painter.fillRect(cell, shade)
            if texts:
                painter.drawText(cell, CENTRE, texts[value])
        if self.is_current:
            painter.setPen(QPen(self.colour, 2, j=Qt.PenJoinStyle.MiterJoin))
            painter.drawRect(box.adjusted(0, 0, -1, 0))


class WindowStack(QWidget):
    item_clicked = Signal(int)

    def __init__(self, plot: SeriesPlot) -> None:
        super().__init__()
        self._plot = plot
        self._feed: SeriesFeed | None = None
        self._item = 0
        self._column: NumericColumn | None = None
        self._every_column: list[NumericColumn] = []
        self.note = ""
        self.setAccessibleName("Neighbouring windows")
        plot.moved.connect(self.update)

    def show_item(self, feed: SeriesFeed, item: int, column: NumericColumn | None = None) -> None:
        """The neighbours hold `column` where it is used, and else the first feature or target."""
        if feed is not self._feed:
            fields = feed.named_fields
            self._every_column = [*columns_of(*(fields[n] for n in _STACKED if n in fields))]
        column = column if column in self._every_column else None
        self._feed, self._item, self._column, self.note = feed, item, column, ""
        rows = len(feed.used_columns) + (0 if feed.is_latest else _MOST_WINDOWS - 1)
        self.setMaximumHeight(round((max(rows, 2) * _HIGHEST + _CAPTION) * self._line))
        self.update()

    def show_note(self, note: str) -> None:
        """In place of any window."""
        self._feed, self.note = None, note
        self.setAccessibleDescription(note)
        self.update()

    def minimumSizeHint(self) -> QSize:
        return QSize(8 * self._line, 5 * self._line)

    @property
    def items(self) -> range:
        """Windows of one series, since they share its axis; or else neighbouring whole series."""
        if (feed := self._feed) is None:
            return range(0)
        low, high = 0, feed.item_count
        if feed.items.shape:
            axis = self._plot.axis
            low, high = feed.starts.count_before(np.array([axis.first, axis.stop])).tolist()
        count = min(max(self._rows_that_fit - len(self.columns) + 1, 2), _MOST_WINDOWS, high - low)
        first = min(max(self._item - count // 2, low), high - count)
        return range(first, first + count)

    @property
    def columns(self) -> list[NumericColumn]:
        """Those that the chosen window shows, each in a row: targets and the selected one first."""
        neighbours = 0 if self._feed and self._feed.is_latest else 2
        shown = self._every_column[: max(self._rows_that_fit - neighbours, 1)]
        return [*shown[:-1], self._column] if self._column and self._column not in shown else shown

    def best_range(self) -> tuple[float, float]:
        """What the plot should show for the windows, and their numbers if they fit, to be seen."""
        feed, axis, items, whole = self._feed, self._plot.axis, self.items, self._plot.full_range
        if feed is None or self._item not in items:
            return whole
        rows = feed.rows_of(self._item)
        left, right = axis.extent(rows.start, rows.stop)
        if feed.items.shape is None:
            longest = max(len(feed.rows_of(item)) for item in items)
            return whole[0], max(whole[1], left + longest * axis.step)
        first, last = axis.extent(feed.rows_of(items[0]).start, feed.rows_of(items[-1]).stop)
        own = right - left
        readable = self._plot.viewport.width * axis.step / (_READABLE * self._line)
        # Far neighbours are left out. Where no numbers fit, more of the series is worth the room.
        span = max(min(last - first, 3 * own), 1.12 * own, readable)
        span = span if own < 1.4 * readable else max(span, 2 * own)
        if whole[1] - whole[0] <= 1.5 * span:
            return whole
        middle = min(max((first + last) / 2, right - 0.45 * span), left + 0.45 * span)
        return middle - span / 2, middle + span / 2

    def caption(self) -> str:
        assert self._feed is not None
        feed, shape = self._feed, self._feed.items.shape
        start = np.array([feed.rows_of(self._item).start])
        told = []
        for field in ("labels", "static"):
            for column in feed.fields[field].columns[:8] if field in feed.fields else ():
                value = float(feed.model_values(column, start)[0][0])
                word = f" ({column.categories[int(value)]})" if column.categories else ""
                told.append(f"{column.name} = {rounded_text(value)}{word}")
        column = self._column or self.columns[0]
        if formula := scaling_formula(feed, column, feed.timeline.group_of(start[0])):
            told.append(f"{column.name} as {formula}")
        if shape is None:
            told.append("A batch pads each series to its longest")
        elif feed.is_latest:
            told.append(
                f"The forecast is made at {feed.timeline.row_label(start[0] + shape.window - 1)}"
            )
        elif (shared := shape.window - shape.stride) > 0:
            told.append(
                f"stride {shape.stride:,}: neighbours share {shared:,} of {shape.window:,} inputs"
            )
        else:
            overlap = f"{counted(-shared, 'row')} skipped" if shared else "no overlap"
            told.append(f"stride {shape.stride:,}: {overlap}")
        return " · ".join(told)

    @property
    def boxes(self) -> dict[int, QRectF]:
        """All the room of each of `items`."""
        rows = {item: len(self.columns) if item == self._item else 1 for item in self.items}
        height = min(self._room / max(sum(rows.values()), 1), _HIGHEST * self._line)
        return {
            item: QRectF(0, (stop - count) * height, self.width(), count * height)
            for (item, count), stop in zip(rows.items(), accumulate(rows.values()), strict=True)
        }

    def mousePressEvent(self, event: QMouseEvent) -> None:
        for item, box in self.boxes.items():
            if box.contains(event.position()):
                self.item_clicked.emit(item)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(theme().canvas))
            if self._feed and self._item in self.items and self._plot.lanes:
                self._paint(painter, self._feed)
            else:
                painter.setPen(QColor(theme().text))
                flags = CENTRE | Qt.TextFlag.TextWordWrap
                painter.drawText(self.rect().adjusted(12, 0, -12, 0), flags, self.note)

    @property
    def _line(self) -> int:
        return self.fontMetrics().height()

    @property
    def _room(self) -> float:
        return self.height() - _CAPTION * self._line

    @property
    def _rows_that_fit(self) -> int:
        return int(self._room / (_LOWEST * self._line))

    def _paint(self, painter: QPainter, feed: SeriesFeed) -> None:
        look, gutter, viewport = theme(), self._plot.box.x(), self._plot.viewport
        painter.save()
        painter.translate(gutter, 0)
        pieces: list[_Piece] = []
        boxes, shown = self.boxes, self.columns
        for item, box in boxes.items():
            columns: list[NumericColumn | None] = [*shown] if item == self._item else [None]
            height = box.height() / len(columns)
            for index, column in enumerate(columns):
                line = QRectF(-gutter, box.top() + index * height + 1, gutter - 8, height - 3)
                name = column.name if column and len(feed.used_columns) > 1 else f"{item + 1:,}"
                write(painter, line, name, look.text if column else look.muted, align=RIGHT)
                pieces += self._pieces(viewport, item, column, line)
        painter.setClipRect(QRectF(-1, 0, viewport.width + 2, self.height()))
        rows = feed.rows_of(self._item)
        if rows.stop <= viewport.first or viewport.stop <= rows.start:
            note = "Click the plot for a window here, or Fit window to go back"
            write(painter, QRectF(0, 0, viewport.width, self._room), note, look.muted)
        if feed.items.shape:
            self._paint_drops(painter, viewport, boxes)
        cell = _cell_width(viewport)
        ranges = []
        for column in {piece.column for piece in pieces}:
            alike = [piece for piece in pieces if piece.column is column]
            values = {value for piece in alike for _, value in piece.cells} or {0}
            low, high = min(values), max(values)
            if low < high:
                ranges.append((rounded_text(low, 4), rounded_text(high, 4)))
            # Irregular steps may lie closer than a cell is wide.
            room = min([cell, *(b[0] - a[0] for one in alike for a, b in pairwise(one.cells))])
            texts = self._fit_numbers(painter, values, room)
            for piece in alike:
                piece.paint(painter, cell, low, high, texts)
        painter.restore()
        self._paint_caption(painter, ranges)

    def _paint_caption(self, painter: QPainter, ranges: list[tuple[str, str]]) -> None:
        """With the scale of the shades, in numbers if one column is shaded."""
        metrics, line, right = self.fontMetrics(), self._line, self.width() - 6
        baseline = self.height() - round(0.35 * line)
        painter.setPen(QColor(theme().muted))
        if ranges:
            low, high = ranges[0] if len(ranges) == 1 else ("low", "high")
            right -= metrics.horizontalAdvance(high)
            painter.drawText(right, baseline, high)
            right -= 5
            for share in (1, 0.75, 0.5, 0.25, 0):
                right -= line // 2
                shade = translucent(field_colour("x"), _opacity(share))
                painter.fillRect(right, baseline - metrics.ascent(), line // 2, line, shade)
            right -= metrics.horizontalAdvance(low) + 5
            painter.drawText(right, baseline, low)
        caption = metrics.elidedText(self.caption(), Qt.TextElideMode.ElideRight, right - line)
        painter.drawText(6, baseline, caption)

    def _pieces(
        self, viewport: Viewport, item: int, only: NumericColumn | None, line: QRectF
    ) -> Iterator[_Piece]:
        """Of `only` that column in every field, or else of one column each of x and y."""
        assert self._feed is not None
        feed, shape, cell = self._feed, self._feed.items.shape, _cell_width(viewport)
        rows = feed.rows_of(item)

        def lefts(some: Ints) -> Floats:
            if shape or item == self._item:
                return viewport.pixels(viewport.axis.positions(some)) - cell / 2
            # Another series has other times. In a batch, it begins where the chosen one does.
            begin = viewport.axis.positions(np.array([feed.rows_of(self._item).start]))
            return viewport.pixels(begin + (some - rows.start) * viewport.axis.step) - cell / 2

        wanted = only or self._column or self._every_column[0]
        for field, readings in feed.fields.items():
            column = wanted if wanted in readings.columns else readings.columns[0]
            if not has_steps(field) or (column is not only if only else field == "x_future"):
                continue
            steps = shape.steps_of(field) if shape else range(len(rows))
            first, stop = rows.start + steps.start, rows.start + steps.stop
            if field == "x" and not only and shape and "y" in feed.fields and not shape.horizon:
                # In a neighbour's single line, the target takes the last cell.
                stop = max(stop - 1, first + 1)
            ends = [first, stop - 1]
            if shape:
                first, stop = max(first, viewport.first), min(stop, viewport.stop)
            shown = np.arange(first, stop if cell >= _NARROWEST_CELL and stop - first < 2000 else 0)
            left, last, *others = lefts(np.concatenate([ends, shown])).tolist()
            cells = list(zip(others, feed.model_values(column, shown)[0].tolist(), strict=True))
            box = QRectF(left, line.top(), last + cell - left, line.height())
            yield _Piece(box, field_colour(field), item == self._item, column, cells)

    def _paint_drops(self, painter: QPainter, viewport: Viewport, boxes: dict[int, QRectF]) -> None:
        """Why a window does not follow on from the one above."""
        assert self._feed is not None
        starts = self._feed.starts[np.array([*boxes])]
        dropped = np.diff(self._feed.items.ledger.candidate_starts.count_before(starts)) - 1
        lefts = viewport.pixels(viewport.axis.positions(starts[1:])) - _cell_width(viewport)
        painter.setPen(QColor(theme().muted))
        for box, count, left in zip([*boxes.values()][1:], dropped, lefts, strict=True):
            note = f"{count:,} dropped"
            room = QRectF(0, box.top(), min(left, viewport.width - self._line) - 6, box.height())
            if count and self.fontMetrics().horizontalAdvance(note) <= room.width():
                painter.drawText(room, RIGHT, note)

    def _fit_numbers(self, painter: QPainter, values: set[float], cell: float) -> dict[float, str]:
        """Choose a font, and give the values the digits that fit in every cell, if enough do."""
        largest = max(filter(math.isfinite, map(abs, values)), default=0) or 1
        # Under 1, the 0 before the point takes the room of a digit.
        lead = math.floor(math.log10(largest)) + (0.1 <= largest < 1)
        for digits, size in _NUMBER_STYLES if cell > self._line else ():
            font = self.font()
            font.setPointSizeF(font.pointSizeF() * size)
            # One value near 0 must not need more places than the rest.
            places, texts = max(digits - 1 - lead, 0), {}
            width = QFontMetrics(font).horizontalAdvance
            for value in values:
                texts[value] = rounded_text(round(value, places) + 0.0, digits)
                if width(texts[value]) > cell - 3:
                    break
            else:
                painter.setFont(font)
                return texts
        return {}


def _opacity(share: float) -> float:
    return 0.2 + 0.36 * share


def _cell_width(viewport: Viewport) -> float:
    return viewport.width * viewport.axis.step / (viewport.right - viewport.left)
