"""Curves in lanes over one time axis. A frame costs the same for any number of rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QPaintEngine, QPainter, QPixmap, QWheelEvent
from PySide6.QtWidgets import QGraphicsSceneWheelEvent, QScrollBar, QWidget

from batchlens.gui.theme import theme
from batchlens.gui.widgets.basics import named
from batchlens.gui.widgets.chart import style_axis
from batchlens.gui.widgets.keys import move_of
from batchlens.gui.widgets.layouts import row
from batchlens.gui.widgets.plot_bands import Band, draw_bands
from batchlens.gui.widgets.plot_geometry import TimeAxis, Viewport
from batchlens.gui.widgets.plot_lanes import Lane, draw_lanes
from batchlens.gui.widgets.plot_ruler import Ruler

_FEWEST_STEPS_SHOWN = 4
_GRIP_PIXELS = 6
_ZOOM_PER_NOTCH = 1.35
_LINES_PER_LANE = 1.75
_LINES_OF_RULER = 1.45


class SeriesPlot(QWidget):
    """Drag to pan, turn the wheel to zoom, and drag the grip to move it.

    plot.show_lanes(TimeAxis(0, len(values)), [Lane(Curve("load", values), colour)])
    plot.set_range(1000, 2000)

    `box` is the pyqtgraph view box: add items to it, or link another box to share the time axis.
    """

    row_clicked = Signal(int)
    # The row at which the grip would now begin.
    grip_dragged = Signal(int)
    # `viewport` has changed, which figures under the plot follow.
    moved = Signal()
    grip_dropped = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.axis = TimeAxis(0, 0)
        self.lanes: Sequence[Lane] = ()
        self.bands: Sequence[Band] = ()
        self.grip: tuple[int, int] | None = None
        # A zoom was asked for, by any means but `set_range`.
        self.is_zoomed = False
        self.viewport = Viewport(self.axis, 0, 1, 1)
        self.box, self.ruler = _TimeBox(self), Ruler()
        self.ruler.linkToView(self.box)
        self._drawing = _Drawing(self)
        self._view = named(pg.GraphicsLayoutWidget(), "Plot of the series")
        self._view.setCacheMode(self._view.CacheModeFlag.CacheNone)
        self._view.setMinimumSize(70, 40)
        self._view.addItem(self.box, 0, 0)
        self._view.addItem(self.ruler, 1, 0)
        self._view.ci.setSpacing(0)
        self._view.scene().addItem(self._drawing)
        self.canvas: QWidget = self._view.viewport()
        self._scroll = named(QScrollBar(Qt.Orientation.Vertical), "Columns shown")
        self._scroll.valueChanged.connect(self._follow_box)
        self.setLayout(row(self._view, self._scroll, spacing=0))
        self.setFocusProxy(self._view)
        self._view.sigDeviceRangeChanged.connect(self._arrange)
        self.box.sigResized.connect(self._follow_box)
        self.box.sigXRangeChanged.connect(self._follow_box)
        self._restyle()

    def show_lanes(self, axis: TimeAxis, lanes: Sequence[Lane], keep_range: bool = False) -> None:
        self.axis, self.lanes, before = axis, lanes, self.range
        self.ruler.follow(axis)
        self.ruler.setVisible(bool(lanes))
        left, right = self.full_range
        fewest = min(_FEWEST_STEPS_SHOWN * axis.step, right - left)
        self.box.setLimits(xMin=left, xMax=right, minXRange=fewest)
        self.set_range(*(before if keep_range else (left, right)))
        self._arrange()

    def show_bands(self, bands: Sequence[Band], grip: tuple[int, int] | None = None) -> None:
        """Later bands lie on top. `grip` is a stretch of rows that can be dragged."""
        self.bands, self.grip = bands, grip
        self._drawing.update()

    @property
    def range(self) -> tuple[float, float]:
        left, right = self.box.viewRange()[0]
        return left, right

    @property
    def lanes_in_sight(self) -> Sequence[Lane]:
        return self.lanes[self._scroll.value() : self._scroll.value() + self._scroll.pageStep()]

    @property
    def lanes_area(self) -> QRectF:
        """The view box below the strip that holds the labels of the bands."""
        return QRectF(self.box.rect()).adjusted(0, self.fontMetrics().height() + 2, 0, 0)

    @property
    def full_range(self) -> tuple[float, float]:
        return self.axis.extent(self.axis.first, self.axis.stop) if self.lanes else (0.0, 1.0)

    def set_range(self, left: float, right: float) -> None:
        """Show these positions of the axis, as far as the series reaches."""
        self.box.setXRange(left, right, padding=0)

    def shown_part(self) -> tuple[float, ...]:
        """What a lesson's page keeps: nothing, unless a zoom was asked for."""
        return self.range if self.is_zoomed else ()

    def show_part(self, part: Sequence[float]) -> None:
        self.is_zoomed = len(part) == 2 and part[0] < part[1]
        self.set_range(*(part if self.is_zoomed else self.full_range))
        # A view that chooses the zoom does so whenever the room changes.
        self.box.sigResized.emit(self.box)

    def show_all(self) -> None:
        self.is_zoomed = True
        self.set_range(*self.full_range)

    def zoom_to(self, first: int, stop: int, margin: float = 1.0) -> None:
        """Show these rows, with `margin` times their extent on each side."""
        self.is_zoomed = True
        self.box.setXRange(*self.axis.extent(first, stop), padding=margin)

    def zoom(self, factor: float, about: float | None = None) -> None:
        """About the grip by default, as far as it is in sight."""
        if about is None:
            middle = np.mean(self.axis.extent(*self.grip) if self.grip else self.range)
            about = float(np.clip(middle, *self.range))
        factor = min(factor, np.ptp(self.range) / (_FEWEST_STEPS_SHOWN * self.axis.step))
        self.is_zoomed = True
        self.box.scaleBy(x=1 / factor, center=(about, 0))

    def keep_in_sight(self, first: int, stop: int) -> None:
        (left, right), shown = self.axis.extent(first, stop), self.range
        # While the grip is dragged, the rows under the pointer must stay where they are.
        if self.box.held is None and (left < shown[0] or right > shown[1]):
            spare = max(shown[1] - shown[0] - (right - left), 0)
            share = 0.85 if left < shown[0] < right else 0.15 if left < shown[1] < right else 0.5
            self.box.translateBy(x=left - spare * share - shown[0])

    def scroll_lanes(self, count: int) -> None:
        self._scroll.setValue(self._scroll.value() + count)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if factor := {"+": 2.0, "=": 2.0, "-": 0.5}.get(event.text()):
            self.zoom(factor)
        elif event.text() == "0":
            self.show_all()
        elif down := move_of(event)[0]:
            self.scroll_lanes(down)
        else:
            event.ignore()

    def wheelEvent(self, event: QWheelEvent) -> None:
        """Comes only from over the names: elsewhere the view box takes it."""
        self.scroll_lanes(-round(event.angleDelta().y() / 120))

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() in (QEvent.Type.PaletteChange, QEvent.Type.FontChange):
            self._restyle()

    def _restyle(self) -> None:
        self._view.setBackground(theme().canvas)
        style_axis(self.ruler, self.font())
        self.ruler.setHeight(round(_LINES_OF_RULER * self.fontMetrics().height()))
        self._arrange()

    def _gutter(self) -> int:
        metrics, line = self.fontMetrics(), self.fontMetrics().height()
        titles = [lane.curve.name + lane.caption for lane in self.lanes[:50]]
        widest = max(map(metrics.horizontalAdvance, titles), default=0)
        return int(min(max(widest + line, 6.2 * line), self._view.width() / 4))

    def _arrange(self) -> None:
        """Make room for the names, and count the lanes that fit."""
        line = self.fontMetrics().height()
        self._view.ci.setContentsMargins(self._gutter(), 0, 0, 0)
        self._view.ci.layout.activate()
        self._drawing.setGeometry(QRectF(self._view.rect()))
        fitting = max(int(self.lanes_area.height() / (_LINES_PER_LANE * line)), 1)
        self._scroll.setRange(0, max(len(self.lanes) - fitting, 0))
        self._scroll.setPageStep(fitting)
        self._scroll.setVisible(len(self.lanes) > fitting)
        self._follow_box()

    def _follow_box(self) -> None:
        self.viewport = Viewport(self.axis, *self.range, max(int(self.box.width()), 1))
        self.ruler.shift = self.viewport.utc_offset
        # Left until it paints, pyqtgraph would move its items then, and paint the frame twice.
        self.box.updateMatrix()
        self._drawing.lanes_have_changed = True
        self._drawing.update()
        self.moved.emit()


class _TimeBox(pg.ViewBox):  # type: ignore[misc]
    """Pans and zooms in time only, and turns clicks and drags of the grip into rows."""

    def __init__(self, plot: SeriesPlot) -> None:
        super().__init__(enableMenu=False)
        self._plot = plot
        # The dragged row's place in the grip.
        self.held: int | None = None
        self.setRange(xRange=(0, 1), yRange=(0, 1), padding=0)
        self.setMouseEnabled(y=False)
        # Keys are the plot's.
        self.setFlag(self.GraphicsItemFlag.ItemIsFocusable, False)

    def wheelEvent(self, event: QGraphicsSceneWheelEvent, axis: int | None = None) -> None:
        if event.orientation() == Qt.Orientation.Horizontal:
            self.translateBy(x=-event.delta() * self.viewRect().width() / self.width())
        else:
            about = self.mapSceneToView(event.scenePos()).x()
            self._plot.zoom(_ZOOM_PER_NOTCH ** (event.delta() / 120), about)

    def hoverEvent(self, event: Any) -> None:
        is_on_grip = not event.isExit() and self._is_on_grip(event.scenePos())
        self.setCursor(Qt.CursorShape.SizeHorCursor if is_on_grip else Qt.CursorShape.ArrowCursor)

    def mouseClickEvent(self, event: Any) -> None:
        if event.button() == Qt.MouseButton.LeftButton and self._plot.lanes:
            event.accept()
            if event.double():
                self._plot.show_all()
            else:
                self._plot.row_clicked.emit(self._row_at(event.scenePos()))

    def mouseDragEvent(self, event: Any, axis: int | None = None) -> None:
        if event.isStart():
            pressed, grip = event.buttonDownScenePos(), self._plot.grip
            holds = event.button() == Qt.MouseButton.LeftButton and self._is_on_grip(pressed)
            self.held = self._row_at(pressed) - grip[0] if grip and holds else None
        if self.held is None:
            super().mouseDragEvent(event, axis)
        else:
            event.accept()
            self._plot.grip_dragged.emit(self._row_at(event.scenePos()) - self.held)
            if event.isFinish():
                self.held = None
                self._plot.grip_dropped.emit()

    def _row_at(self, point: QPointF) -> int:
        position = np.clip(self.mapSceneToView(point).x(), *self._plot.range)
        return self._plot.axis.nearest_row(float(position))

    def _is_on_grip(self, point: QPointF) -> bool:
        plot = self._plot
        if plot.grip is None or not plot.lanes:
            return False
        left, right = plot.viewport.pixels(np.array(plot.axis.extent(*plot.grip)))
        return bool(left - _GRIP_PIXELS <= point.x() - self.x() <= right + _GRIP_PIXELS)


class _Drawing(pg.GraphicsWidget):  # type: ignore[misc]
    """Lies over the whole plot, and is painted in pixels."""

    def __init__(self, plot: SeriesPlot) -> None:
        super().__init__()
        self._plot = plot
        # While only the bands move, the lanes are not drawn again.
        self._lanes_layer, self.lanes_have_changed = QPixmap(), True
        self.setZValue(1)

    def paint(self, painter: QPainter, *_: object) -> None:
        plot = self._plot
        if not plot.lanes:
            return
        painter.save()
        painter.setFont(plot.font())
        painter.translate(plot.box.pos())
        names = [lane.curve.name for lane in plot.lanes_in_sight]
        draw_bands(painter, plot.viewport, plot.lanes_area, plot.bands, names)
        painter.restore()
        # Qt's own cache for an item would put a bitmap into an SVG too.
        if painter.paintEngine().type() != QPaintEngine.Type.Raster:
            self._draw_lanes(painter)
            return
        # That of the real target, which for a slide is finer than the screen.
        ratio = painter.paintEngine().paintDevice().devicePixelRatioF()
        if self._lanes_layer.size() != plot.canvas.size() * ratio:
            self._lanes_layer, self.lanes_have_changed = QPixmap(plot.canvas.size() * ratio), True
            self._lanes_layer.setDevicePixelRatio(ratio)
        if self.lanes_have_changed:
            self.lanes_have_changed = False
            self._lanes_layer.fill(Qt.GlobalColor.transparent)
            with QPainter(self._lanes_layer) as layer:
                self._draw_lanes(layer)
        painter.drawPixmap(0, 0, self._lanes_layer)

    def _draw_lanes(self, painter: QPainter) -> None:
        plot = self._plot
        painter.setFont(plot.font())
        painter.translate(plot.box.pos())
        draw_lanes(painter, plot.viewport, plot.lanes_area, plot.box.x(), plot.lanes_in_sight)
