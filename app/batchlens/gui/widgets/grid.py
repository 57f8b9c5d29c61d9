"""A stack of colour-coded panels that scroll, zoom and select together."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
from PySide6.QtCore import QEvent, QPointF, QRect, QRectF, QSize, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QFontMetricsF,
    QKeyEvent,
    QKeySequence,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QAbstractScrollArea, QFrame, QWidget

from batchlens.gui.theme import theme
from batchlens.gui.widgets.buttons import tool_button, zoom_buttons
from batchlens.gui.widgets.cells import Cells
from batchlens.gui.widgets.grid_layout import GridLayout, ScrolledPanel
from batchlens.gui.widgets.grid_painter import PanelPainter
from batchlens.gui.widgets.keys import move_of, with_control, with_shift

_ZOOM_STEP = 1.3
_MOST_PIXELS = 2**31 - 1
_Key = Qt.Key
_ZOOM_KEYS = {_Key.Key_Plus: _ZOOM_STEP, _Key.Key_Equal: _ZOOM_STEP, _Key.Key_Minus: 1 / _ZOOM_STEP}


@dataclass(frozen=True)
class Spot:
    """A cell of a panel. With no column it is a whole row, and with no row a whole column."""

    panel: int
    row: int | None
    column: int | None
    lane: int | None = None


@dataclass(frozen=True)
class Flag:
    """Cells to outline as faulty."""

    panel: int
    rows: range
    columns: range


class CellGrid(QAbstractScrollArea):
    # The user chose a `Spot`.
    chosen = Signal(object)
    # What is in view changed.
    moved = Signal()

    def __init__(self, name: str = "Grid") -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.viewport().setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.panels: Sequence[Cells] = ()
        self.spot: Spot | None = None
        # The other corner of a selected block.
        self.anchor: Spot | None = None
        self._flags: Sequence[Flag] = ()
        self._marked_token: int | None = None
        self._empty_text = ""
        self._zoom: float | None = None
        self._layout: GridLayout | None = None
        self._painters: list[PanelPainter] = []

    def show_cells(self, panels: Sequence[Cells], empty_text: str = "") -> None:
        self.panels = [cells for cells in panels if all(cells.shape)]
        self._empty_text = empty_text
        self.spot = self.anchor = None
        self._flags = ()
        self._lay_out()

    def show_spot(self, spot: Spot | None) -> None:
        """Move the cursor and bring it into view, without `chosen`."""
        if spot != self.spot:
            self.spot = self.anchor = spot
            self._reveal()
        self.viewport().update()

    def show_marks(self, token: int | None, flags: Sequence[Flag] = ()) -> None:
        self._marked_token, self._flags = token, flags
        self.viewport().update()

    def set_zoom(self, zoom: float | None, around: QPointF | None = None) -> None:
        """None fills the view with readable labels, and 0 shows the whole."""
        if self._layout is None:
            return
        before = self.scrolled()[0]
        point = before.area.topLeft() if around is None else around
        row, column = before.place_at(point)
        self._zoom = zoom
        self._lay_out()
        after = self.scrolled()[0]
        down = min(point.y(), after.area.bottom()) - after.area.top()
        self.scroll_to(row - down / after.row_height, column, point.x() - after.area.left())
        if around is None:
            self._reveal()

    def zoom_by(self, factor: float, around: QPointF | None = None) -> None:
        if self._layout is not None:
            # Far out, where nothing is labelled, bigger steps reach the overview sooner.
            self.set_zoom(
                self._layout.zoom * factor ** (2 if self._layout.zoom < 0.5 else 1), around
            )

    def zoom_buttons(self, whole: str) -> QWidget:
        text = tool_button("Fit text", "Zoom to readable labels (1)", lambda: self.set_zoom(None))
        return zoom_buttons(self.zoom_by, _ZOOM_STEP, whole, lambda: self.set_zoom(0), text)

    def scroll_to(self, row: float, column: float, indent: float = 0) -> None:
        """Put this place at the top, `indent` pixels from the left."""
        if self._layout is not None:
            first = self._layout.panels[0]
            row, column = np.clip((row, column), 0, first.cells.shape[::2]).tolist()
            cell = first.edges.take((int(column), int(column) + 1), mode="clip")
            left = np.interp(column - int(column), (0, 1), cell)
            self.horizontalScrollBar().setValue(round(left - indent))
            self.verticalScrollBar().setValue(min(round(row * first.row_height), _MOST_PIXELS))

    def show_square(self, steps: range, length: int) -> None:
        """Fill the view with these rows and columns of a matrix of `length`."""
        self.set_zoom(0)
        if self._layout is not None:
            self.set_zoom(self._layout.zoom * length / len(steps))
            self.scroll_to(steps.start, steps.start)

    def shown_part(self) -> tuple[float, ...]:
        """The first row and column in view, and the zoom (-1 for None) at this size."""
        if self._layout is None:
            return ()
        first = self.scrolled()[0]
        zoom = -1 if self._zoom is None else self._zoom
        return *first.place_at(first.area.topLeft()), zoom, self.width(), self.height()

    def show_part(self, part: Sequence[float]) -> None:
        """The same cells as `shown_part` gave, in a grid of any size."""
        row, column, zoom, width, height = part
        growth = min(self.width() / max(width, 1), self.height() / max(height, 1))
        if (wanted := None if zoom < 0 else zoom * growth) != self._zoom:
            self.set_zoom(wanted)
        self.scroll_to(row, column)

    def scrolled(self) -> list[ScrolledPanel]:
        if self._layout is None:
            return []
        rows_down = self.verticalScrollBar().value() / self._layout.panels[0].row_height
        across = self.horizontalScrollBar().value()
        return [ScrolledPanel.of(panel, across, rows_down) for panel in self._layout.panels]

    def selected_block(self) -> tuple[int, slice, slice] | None:
        """The panel, rows and columns between the anchor and the cursor."""
        if self.spot is None or self.anchor is None:
            return None
        rows, _, columns = self.panels[self.spot.panel].shape
        return (
            self.spot.panel,
            _between(self.anchor.row, self.spot.row, rows),
            _between(self.anchor.column, self.spot.column, columns),
        )

    def _lay_out(self) -> None:
        self._layout = None
        hidden_across = hidden_down = 0.0
        if self.panels:
            metrics, size = QFontMetricsF(self.font()), self.size()
            layout = GridLayout(self.panels, size, metrics, self._zoom)
            bar = self.verticalScrollBar().sizeHint().width()
            # Making room for one scroll bar can bring on the other.
            for _ in range(2):
                down = any(panel.hidden_height >= 1 for panel in layout.panels)
                across = any(panel.hidden_width >= 1 for panel in layout.panels)
                left = size.boundedTo(self.size() - QSize(bar * down, bar * across))
                if left != size:
                    size, layout = left, GridLayout(self.panels, left, metrics, self._zoom)
            self._layout, first = layout, layout.panels[0]
            self._painters = [PanelPainter(panel, layout, self.font()) for panel in layout.panels]
            hidden_across = max(panel.hidden_width for panel in layout.panels)
            hidden_down = first.row_height * max(
                p.hidden_height / p.row_height for p in layout.panels
            )
            self.horizontalScrollBar().setSingleStep(max(round(first.cell_width), 12))
            self.verticalScrollBar().setSingleStep(max(round(first.cell_height), 12))
            self.horizontalScrollBar().setPageStep(round(first.area.width()))
            self.verticalScrollBar().setPageStep(round(first.area.height()))
        on, off = Qt.ScrollBarPolicy.ScrollBarAlwaysOn, Qt.ScrollBarPolicy.ScrollBarAlwaysOff
        self.horizontalScrollBar().setRange(0, min(math.floor(hidden_across), _MOST_PIXELS))
        self.verticalScrollBar().setRange(0, min(math.floor(hidden_down), _MOST_PIXELS))
        self.setHorizontalScrollBarPolicy(on if hidden_across >= 1 else off)
        self.setVerticalScrollBarPolicy(on if hidden_down >= 1 else off)
        self.scrollContentsBy(0, 0)

    def _reveal(self) -> None:
        if self.spot is None or self._layout is None:
            return
        spot, panel = self.spot, self.scrolled()[self.spot.panel]
        cell = panel.rect(
            (spot.row or 0) * panel.cells.shape[1] + (spot.lane or 0), spot.column or 0
        )
        if spot.column is not None and (
            shift := _overhang(cell.left(), cell.right(), panel.area.left(), panel.area.right())
        ):
            self.horizontalScrollBar().setValue(round(panel.area.left() - panel.left + shift))
        if spot.row is not None and (
            shift := _overhang(cell.top(), cell.bottom(), panel.area.top(), panel.area.bottom())
        ):
            rows_down = (panel.area.top() - panel.top + shift) / panel.row_height
            self.verticalScrollBar().setValue(round(rows_down * self._layout.panels[0].row_height))

    def _choose(self, spot: Spot, extends: bool) -> None:
        if not extends or self.anchor is None or self.anchor.panel != spot.panel:
            self.anchor = spot
        self.spot = spot
        self._reveal()
        self.viewport().update()
        self.chosen.emit(spot)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self.viewport()) as painter:
            paper = event.region()
            for panel in self.scrolled():
                # The cells cover the rest, so it is not painted twice.
                paper -= panel.area.toRect().adjusted(2, 2, -2, -2)
            for part in cast("Iterable[QRect]", paper):
                painter.fillRect(part, QColor(theme().canvas))
            if self._layout is None:
                painter.setPen(QColor(theme().muted))
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.viewport().rect(), flags, self._empty_text)
            title_end = QPointF()
            for index, panel in enumerate(self.scrolled()):
                title_end = self._painters[index].draw_title(painter, panel, title_end)
                self._painters[index].draw(painter, panel, self._marked_token)
                painter.save()
                painter.setClipRect(panel.area.adjusted(-3, -3, 3, 3))
                self._draw_outlines(painter, index, panel)
                painter.restore()

    def _draw_outlines(self, painter: QPainter, index: int, panel: ScrolledPanel) -> None:
        rows, lanes, columns = panel.cells.shape
        for flag in self._flags:
            if flag.panel == index:
                block = panel.rect(
                    flag.rows.start * lanes,
                    flag.columns.start,
                    len(flag.rows) * lanes,
                    len(flag.columns),
                )
                _outline(painter, block, theme().error)
        if self.spot is None or (selected := self.selected_block()) is None:
            return
        _, down, across = selected
        own_rows, own_lanes, own_columns = self.panels[self.spot.panel].shape
        if (own_rows, own_columns) != (rows, columns):
            return
        line, lines = down.start * lanes, (down.stop - down.start) * lanes
        if self.spot == self.anchor and self.spot.lane is not None and lanes == own_lanes:
            line, lines = line + self.spot.lane, 1
        block = panel.rect(line, across.start, lines, across.stop - across.start)
        is_flagged = any(
            flag.panel == index and down.start in flag.rows and across.start in flag.columns
            for flag in self._flags
        )
        _outline(painter, block, theme().error if is_flagged else theme().accent)

    def scrollContentsBy(self, _dx: int, _dy: int) -> None:
        self.viewport().update()
        self.moved.emit()

    def resizeEvent(self, _event: QResizeEvent) -> None:
        self._lay_out()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() in (QEvent.Type.FontChange, QEvent.Type.PaletteChange):
            self._lay_out()
        super().changeEvent(event)

    def wheelEvent(self, event: QWheelEvent) -> None:
        if with_control(event):
            self.zoom_by(_ZOOM_STEP ** (event.angleDelta().y() / 120), event.position())
        elif with_shift(event) or not self.verticalScrollBar().maximum():
            bar = self.horizontalScrollBar()
            turned = event.angleDelta().y() or event.angleDelta().x()
            bar.setValue(bar.value() - round(turned / 40 * bar.singleStep()))
        else:
            super().wheelEvent(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        point = event.position()
        for index, panel in enumerate(self.scrolled()):
            area = panel.area
            if area.top() <= point.y() < area.bottom() and point.x() < area.right():
                spot = _spot_at(index, panel, point)
                if point.x() < area.left():  # on the row's header
                    spot = replace(spot, column=None, lane=None)
                self._choose(spot, with_shift(event))
                return

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.spot is not None and self.spot.column is not None and event.buttons():
            spot = _spot_at(self.spot.panel, self.scrolled()[self.spot.panel], event.position())
            if spot != self.spot:
                self._choose(spot, extends=True)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = _Key(event.key())
        if not self.panels:
            event.ignore()
        elif key in _ZOOM_KEYS:
            self.zoom_by(_ZOOM_KEYS[key])
        elif key in (_Key.Key_0, _Key.Key_1):
            self.set_zoom(0 if key == _Key.Key_0 else None)
        elif event.matches(QKeySequence.StandardKey.SelectAll):
            self._choose(Spot(self.spot.panel if self.spot else 0, None, None), extends=False)
        elif any(move := move_of(event)):
            self._choose(self._spot_after(move, with_control(event)), with_shift(event))
        else:
            event.ignore()

    def _spot_after(self, move: tuple[int, int], changes_panel: bool) -> Spot:
        spot = self.spot or Spot(0, 0, 0)
        down, across = move if self.spot else (0, 0)
        panel = (spot.panel + down * changes_panel) % len(self.panels)
        rows, lanes, columns = self.panels[panel].shape
        line = (spot.row or 0) * lanes + min(spot.lane or 0, lanes - 1) + down * (not changes_panel)
        row, lane = divmod(min(max(line, 0), rows * lanes - 1), lanes)
        column = min(max((spot.column or 0) + across, 0), columns - 1)
        return Spot(panel, row, column, lane if lanes > 1 else None)


def _spot_at(index: int, panel: ScrolledPanel, point: QPointF) -> Spot:
    line, column = panel.cell_at(point.x(), point.y())
    lanes = panel.cells.shape[1]
    return Spot(index, line // lanes, column, line % lanes if lanes > 1 else None)


def _between(one: int | None, other: int | None, count: int) -> slice:
    if one is None or other is None:
        return slice(0, count)
    return slice(min(one, other), max(one, other) + 1)


def _overhang(start: float, end: float, low: float, high: float) -> float:
    """How far to scroll to see a cell. A distant one goes to the middle, to show its neighbours."""
    shift = start - low if start < low else max(end - high, 0)
    return (start + end - low - high) / 2 if abs(shift) > 2 * (end - start) else shift


def _outline(painter: QPainter, block: QRectF, colour: str) -> None:
    # Even in an overview, where a cell is under a pixel, the outline must be seen.
    grow_across, grow_down = max(6 - block.width(), 0) / 2, max(6 - block.height(), 0) / 2
    block = block.adjusted(-grow_across, -grow_down, grow_across, grow_down)
    block = block.intersected(painter.clipBoundingRect().adjusted(-9, -9, 9, 9))
    for ink, width in ((theme().canvas, 5), (colour, 3)):
        painter.setPen(QPen(QColor(ink), width, j=Qt.PenJoinStyle.MiterJoin))
        painter.drawRect(block)
