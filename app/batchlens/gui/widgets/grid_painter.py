"""Drawing one panel of a grid. Only cells in view are ever looked at."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QFont, QFontMetricsF, QImage, QPaintEngine, QPainter, QPen

from batchlens.core.arrays import Bools, Ints
from batchlens.core.batch.colours import Colours
from batchlens.gui.theme import theme
from batchlens.gui.widgets.basics import bolded
from batchlens.gui.widgets.cells import LIGHT_INK, Mark
from batchlens.gui.widgets.figure import round_step
from batchlens.gui.widgets.grid_labels import LabelPainter
from batchlens.gui.widgets.grid_layout import (
    LABEL_SIZE,
    LABELLED_ZOOM,
    GridLayout,
    PanelLayout,
    ScrolledPanel,
    header_text,
)

_PATTERNED_SIZE = 7
_MOST_VECTOR_CELLS = 20_000


def colour_image(colours: Colours) -> QImage:
    """(height, width, 3) as an image that owns its pixels."""
    height, width, _ = colours.shape
    pixels = np.ascontiguousarray(colours)
    image = QImage(pixels.data, width, height, 3 * width, QImage.Format.Format_RGB888)
    return image.convertToFormat(QImage.Format.Format_RGB32)


def runs(flags: Bools) -> Iterator[tuple[int, int, int]]:
    """The line, first column and length of each unbroken run of true cells."""
    lines, edges = np.nonzero(np.diff(flags, axis=1, prepend=False, append=False))
    return zip(
        lines[::2].tolist(), edges[::2].tolist(), (edges[1::2] - edges[::2]).tolist(), strict=True
    )


def draw_mark(painter: QPainter, mark: Mark, rect: QRectF) -> None:
    """The pattern of a run of cells, or the notch of one special token."""
    if mark in (Mark.PADDING, Mark.NON_FINITE):
        is_padding = mark is Mark.PADDING
        pattern = Qt.BrushStyle.BDiagPattern if is_padding else Qt.BrushStyle.DiagCrossPattern
        ink = QColor(128, 134, 150, 95) if is_padding else QColor(255, 255, 255, 90)
        painter.fillRect(rect, QBrush(ink, pattern))
    elif mark is Mark.IGNORED:
        painter.fillRect(rect, QBrush(QColor(128, 134, 150, 90), Qt.BrushStyle.Dense7Pattern))
    elif mark is Mark.UNKNOWN:
        painter.fillRect(rect, QBrush(QColor(110, 50, 0, 110), Qt.BrushStyle.Dense7Pattern))
        painter.fillRect(rect.adjusted(0, rect.height() * 0.9 - 1, 0, 0), QColor("#8a3c00"))
    elif mark is Mark.SPECIAL:
        size, corner = min(rect.width(), rect.height()) * 0.26, rect.bottomLeft()
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(LIGHT_INK))
        painter.drawPolygon([corner, corner + QPointF(size, 0), corner - QPointF(0, size)])
        painter.setBrush(Qt.BrushStyle.NoBrush)


class PanelPainter:
    """Lasts as long as the layout does, so that scrolling draws only the labels that are new."""

    def __init__(self, panel: PanelLayout, layout: GridLayout, font: QFont) -> None:
        self._cells, self._layout, self._font = panel.cells, layout, font
        label_font = _scaled(font, min(layout.zoom, 2.2) * LABEL_SIZE)
        self._labels = LabelPainter(panel.cells, label_font, panel.cell_height)
        self._header_font = _scaled(font, 0.88)
        self._header_width = lru_cache(1024)(QFontMetricsF(self._header_font).horizontalAdvance)

    def draw(self, painter: QPainter, panel: ScrolledPanel, marked_token: int | None) -> None:
        lines, columns = panel.visible()
        self._draw_headers(painter, panel, lines, columns)
        values, colours, marks = self._cells.block(lines, columns)
        first = int(lines[0]), int(columns[0])
        # Of the cells in view, with the end of the last.
        edges = (panel.left + panel.edges[np.append(columns, columns[-1] + 1)]).astype(int)
        tops = (panel.top + np.append(lines, lines[-1] + 1) * panel.cell_height).astype(int)
        is_detailed = min(panel.cell_width, panel.cell_height) >= _PATTERNED_SIZE
        found = (
            values == marked_token
            if self._cells.holds_tokens and marked_token is not None
            else None
        )
        if found is not None and not is_detailed:
            colours[found] = QColor(theme().text).red()

        painter.save()
        painter.setClipRect(panel.area)
        _fill(painter, edges, tops, colours)
        if is_detailed:
            for mark in map(Mark, np.unique(marks[marks > 0]).tolist()):
                stretches: Iterable[tuple[int, int, int]] = runs(marks == mark)
                if mark is Mark.SPECIAL:
                    stretches = [(y, x, 1) for y, x in np.argwhere(marks == mark).tolist()]
                for line, column, length in stretches:
                    rect = panel.rect(first[0] + line, first[1] + column, 1, length)
                    draw_mark(painter, mark, rect)
            self._draw_gaps(painter, panel, edges.tolist(), tops.tolist(), first[0])
            if self._layout.zoom >= LABELLED_ZOOM:
                self._labels.draw(painter, edges, tops, (values, colours, marks))
            if found is not None:
                painter.setPen(QPen(QColor(theme().text), 2))
                for line, column in np.argwhere(found).tolist():
                    painter.drawRect(
                        panel.rect(first[0] + line, first[1] + column).adjusted(2, 2, -2, -2)
                    )
        self._draw_cuts(painter, panel, lines)
        painter.restore()

    def draw_title(self, painter: QPainter, panel: ScrolledPanel, taken: QPointF) -> QPointF:
        """`taken` is where the title before it ended, and the result is where this one does."""
        if not self._cells.title:
            return taken
        bold = bolded(self._font)
        baseline = panel.area.top() - self._layout.header_height - QFontMetricsF(bold).descent() - 1
        length = QFontMetricsF(bold).horizontalAdvance(self._cells.title) + 16
        length += QFontMetricsF(self._font).horizontalAdvance(self._cells.subtitle)
        left = panel.area.left() - self._layout.header_width + 6
        if baseline == taken.y():
            # Beside another panel, the title keeps clear of that one's and ends inside the view.
            left = max(min(left, self._layout.view_width - length), taken.x() + 6)
        for font, colour, text in (
            (bold, theme().text, self._cells.title),
            (self._font, theme().muted, self._cells.subtitle),
        ):
            painter.setFont(font)
            painter.setPen(QColor(colour))
            painter.drawText(QPointF(left, baseline), text)
            left += QFontMetricsF(font).horizontalAdvance(text) + 10
        return QPointF(left, baseline)

    def _draw_headers(
        self, painter: QPainter, panel: ScrolledPanel, lines: Ints, columns: Ints
    ) -> None:
        painter.setFont(self._header_font)
        painter.setPen(QColor(theme().muted))
        metrics, area = QFontMetricsF(self._header_font), panel.area
        name = self._cells.column_label
        height, width = metrics.height(), metrics.horizontalAdvance(name(int(columns[-1]))) + 8
        left, top, right, bottom = area.left(), area.top(), area.right(), area.bottom()
        baseline = int(top - 1 - metrics.descent())
        for column in _every(int(columns[0]), int(columns[-1]), width / panel.cell_width):
            middle = panel.left + (panel.edges.item(column) + panel.edges.item(column + 1)) / 2
            if left <= middle <= right:
                text = name(column)
                painter.drawText(round(middle - self._header_width(text) / 2), baseline, text)
        lanes = self._cells.shape[1]
        if panel.cell_height >= height - 2:
            headed = lines.tolist()
        else:
            rows = _every(
                int(lines[0]) // lanes, int(lines[-1]) // lanes, height / panel.row_height
            )
            headed = [row * lanes for row in rows]
        is_first, drop = True, metrics.ascent() - height / 2
        for line in headed:
            middle = panel.top + (line + 0.5) * panel.cell_height
            if top <= middle <= bottom:
                text = header_text(self._cells, line // lanes, line % lanes, is_first)
                start = left - 6 - self._header_width(text)
                painter.drawText(round(start), round(middle + drop), text)
                is_first = False

    def _draw_gaps(
        self, painter: QPainter, panel: ScrolledPanel, edges: list[int], tops: list[int], line: int
    ) -> None:
        """`line` is the one at the first of `tops`."""
        gap = 2 if min(panel.cell_width, panel.cell_height) >= 24 else 1
        paper, lanes = QColor(theme().canvas), self._cells.shape[1]
        for x in edges:
            painter.fillRect(x - gap // 2, tops[0], gap, tops[-1] - tops[0], paper)
        for below, y in enumerate(tops, line):
            thickness = 4 if lanes > 1 and below % lanes == 0 else gap
            painter.fillRect(edges[0], y - thickness // 2, edges[-1] - edges[0], thickness, paper)

    def _draw_cuts(self, painter: QPainter, panel: ScrolledPanel, lines: Ints) -> None:
        cut, lanes = self._cells.cut, self._cells.shape[1]
        if cut is None:
            return
        x = panel.left + (panel.width - 3 if self._cells.cut_side == "right" else 3)
        if panel.area.left() <= x <= panel.area.right():
            painter.setPen(QPen(QColor(theme().error), 4, c=Qt.PenCapStyle.FlatCap))
            for line in lines[cut[lines // lanes] > 0].tolist():
                top = panel.rect(line, 0).top()
                painter.drawLine(QLineF(x, top + 1, x, top + max(panel.cell_height - 1, 2)))


def _scaled(font: QFont, factor: float) -> QFont:
    scaled = QFont(font)
    scaled.setPointSizeF(max(font.pointSizeF() * factor, 1))
    return scaled


def _every(first: int, last: int, at_least: float) -> range:
    """Round numbers from `first` to `last` that are `at_least` apart."""
    step = int(round_step(max(at_least, 1)))
    return range(first + -first % step, last + 1, step)


def _fill(painter: QPainter, edges: Ints, tops: Ints, colours: Colours) -> None:
    def box(left: int, top: int, right: int, bottom: int) -> QRectF:
        x, y = edges.item(left), tops.item(top)
        return QRectF(x, y, edges.item(right) - x, tops.item(bottom) - y)

    (lines, columns, _), widths = colours.shape, np.diff(edges)
    is_vector = painter.paintEngine().type() != QPaintEngine.Type.Raster
    if not is_vector or lines * columns > _MOST_VECTOR_CELLS:
        pixels = colours.repeat(widths, axis=1) if np.ptp(widths) else colours
        painter.drawImage(box(0, 0, columns, lines), colour_image(pixels))
        return
    # An SVG viewer would blur a stretched image.
    for line, column in np.ndindex(lines, columns):
        cell = box(column, line, column + 1, line + 1)
        painter.fillRect(cell, QColor(*colours[line, column].tolist()))
