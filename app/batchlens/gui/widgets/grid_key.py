"""What goes under a grid: its legend, and an overview that shows which part is in view."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QImage, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QSizePolicy, QWidget

from batchlens.core.arrays import Array
from batchlens.core.batch.colours import Colours, heat_colours, token_colours
from batchlens.gui.theme import Theme, theme
from batchlens.gui.widgets.cells import Cells, Mark, mark_colour, number_text
from batchlens.gui.widgets.grid import CellGrid
from batchlens.gui.widgets.grid_painter import colour_image, draw_mark


@dataclass(frozen=True)
class HeatScale:
    """The colour map, after the value at its dark end. The entry's text names the light end."""

    low: str
    # From shares of the scale.
    colours: Callable[[Array], Colours] = lambda shares: heat_colours(shares, 0, 1)


# A string is a colour such as "#c4ecd5", or one of "tokens", "cut" and "fault".
Swatch = Mark | HeatScale | str


def scale_entries(panels: Sequence[Cells], lane: int | None = None) -> list[tuple[Swatch, str]]:
    """A scale for each colour map. Where features differ in range, it is that of `lane`."""
    titles: dict[tuple[str, str], list[str]] = {}
    for cells in panels:
        if cells.span is None or not cells.span[0].size:
            continue
        low, high = cells.span
        is_shared = (low == low[0]).all() and (high == high[0]).all()
        at = 0 if is_shared else lane
        if at is None or at >= len(low):
            titles.setdefault(("min", "max of each feature"), []).append(cells.title)
        elif low[at] <= high[at]:
            name = cells.lane_names[at] if at < len(cells.lane_names) else f"feature {at}"
            ends = number_text(float(low[at])), number_text(float(high[at]))
            titles.setdefault(ends, []).append(cells.title if is_shared else name)
    named = {ends: ", ".join(dict.fromkeys(names)) for ends, names in titles.items()}
    return [
        (HeatScale(low), f"{high} ({name})" if name else high)
        for (low, high), name in named.items()
    ]


class Legend(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.entries: Sequence[tuple[Swatch, str]] = ()

    def show_entries(self, entries: Sequence[tuple[Swatch, str]]) -> None:
        self.entries = entries
        self.setAccessibleName("Legend: " + ", ".join(text for _, text in entries))
        self.update()

    def sizeHint(self) -> QSize:
        return QSize(100, self.fontMetrics().height() + 6)

    def paintEvent(self, _event: QPaintEvent) -> None:
        metrics = QFontMetricsF(self.font())
        size = metrics.height()
        swatch = QRectF(0, (self.height() - size) // 2, size * 1.4, size)
        with QPainter(self) as painter:
            for kind, text in self.entries:
                swatch.setWidth(size * (3 if isinstance(kind, HeatScale) else 1.4))
                low = kind.low if isinstance(kind, HeatScale) else ""
                start = QPointF(swatch.left(), swatch.top() + metrics.ascent())
                swatch.translate(metrics.horizontalAdvance(low) + 5 if low else 0, 0)
                if swatch.right() + 5 + metrics.horizontalAdvance(text) > self.width():
                    break
                _draw_swatch(painter, kind, swatch)
                painter.setPen(QColor(theme().muted))
                painter.drawText(start, low)
                painter.drawText(QPointF(swatch.right() + 5, swatch.top() + metrics.ascent()), text)
                swatch.translate(swatch.width() + metrics.horizontalAdvance(text) + size, 0)


def _draw_swatch(painter: QPainter, kind: Swatch, rect: QRectF) -> None:
    if isinstance(kind, Mark):
        painter.fillRect(rect, QColor(mark_colour(kind)))
        draw_mark(painter, kind, rect)
    elif kind == "tokens":
        painter.drawImage(rect, colour_image(token_colours(np.array([[6, 7, 8]]))))
    elif isinstance(kind, HeatScale):
        painter.drawImage(rect, colour_image(kind.colours(np.linspace(0, 1, 64)[None])))
    elif kind.startswith("#"):
        painter.fillRect(rect, QColor(kind))
    elif kind == "cut":
        painter.fillRect(rect.adjusted(rect.width() - 5, 0, 0, 0), QColor(theme().error))
    painter.setPen(
        QPen(QColor(theme().error), 2) if kind == "fault" else QPen(QColor(theme().line))
    )
    painter.drawRect(rect)


class Overview(QWidget):
    """The grid's whole first panel. Click or drag to go there."""

    def __init__(self, grid: CellGrid) -> None:
        super().__init__()
        self.setAccessibleName("Overview of the whole batch")
        self.setFixedSize(150, 34)
        self._grid = grid
        self._image = QImage()
        self._drawn: tuple[Cells, Theme] | None = None
        grid.moved.connect(self.update)

    def paintEvent(self, _event: QPaintEvent) -> None:
        if not self._grid.panels:
            return
        panel = self._grid.scrolled()[0]
        if panel.hidden_width < 1 and panel.hidden_height < 1:
            return
        rows, lanes, columns = panel.cells.shape
        if self._drawn != (panel.cells, theme()):
            self._drawn = (panel.cells, theme())
            down = np.linspace(0, rows * lanes - 1, min(rows * lanes, self.height())).astype(int)
            across = np.linspace(0, columns - 1, min(columns, self.width())).astype(int)
            self._image = colour_image(panel.cells.block(down, across)[1])
        whole = QRectF(self.rect()).adjusted(1, 1, -1, -1)
        across_scale = whole.width() / panel.width
        down_scale = whole.height() / (rows * panel.row_height)
        with QPainter(self) as painter:
            painter.drawImage(whole, self._image)
            painter.setPen(QColor(theme().line))
            painter.drawRect(whole)
            painter.setPen(QPen(QColor(theme().accent), 2))
            painter.drawRect(
                QRectF(
                    1 + (panel.area.left() - panel.left) * across_scale,
                    1 + (panel.area.top() - panel.top) * down_scale,
                    max(panel.area.width() * across_scale, 2),
                    max(panel.area.height() * down_scale, 2),
                )
            )

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._grid.panels and event.buttons() & Qt.MouseButton.LeftButton:
            panel = self._grid.scrolled()[0]
            rows, _, columns = panel.cells.shape
            self._grid.scroll_to(
                event.position().y() / self.height() * rows
                - panel.area.height() / panel.row_height / 2,
                event.position().x() / self.width() * columns,
                panel.area.width() / 2,
            )
