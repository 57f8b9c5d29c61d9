"""Curves in lanes over one time axis. A frame costs the same for any number of rows."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QEvent, QSize, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QKeyEvent,
    QMouseEvent,
    QPaintEngine,
    QPainter,
    QPaintEvent,
    QPixmap,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QHBoxLayout, QScrollBar, QSizePolicy, QWidget

from batchlens.gui.widgets.plot_geometry import TimeAxis, Viewport
from batchlens.gui.widgets.plot_painter import Band, Lane, PlotFrame

_FEWEST_STEPS_SHOWN = 4
_GRIP_PIXELS = 6
_ZOOM_PER_NOTCH = 1.35
_LINES_PER_LANE = 1.75


class SeriesPlot(QWidget):
    """Drag to pan, turn the wheel to zoom, and drag the grip to move it.

    plot.show_lanes(TimeAxis(0, len(values)), [Lane(Curve("load", values), colour)])
    plot.set_range(1000, 2000)
    """

    row_clicked = Signal(int)
    # The row at which the grip would now begin.
    grip_dragged = Signal(int)

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.axis = TimeAxis(0, 0)
        self.lanes: Sequence[Lane] = ()
        self.bands: Sequence[Band] = ()
        self.grip: tuple[int, int] | None = None
        self.missing_colour = QColor(Qt.GlobalColor.red)
        self.range = (0.0, 1.0)
        self.canvas = _Canvas(self)
        self._scroll = QScrollBar(Qt.Orientation.Vertical)
        self._scroll.setAccessibleName("Columns shown")
        self._scroll.valueChanged.connect(self._refresh)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(self.canvas)
        layout.addWidget(self._scroll)
        self.setFocusProxy(self.canvas)

    def show_lanes(self, axis: TimeAxis, lanes: Sequence[Lane], keep_range: bool = False) -> None:
        self.axis, self.lanes = axis, lanes
        self.canvas.arrange()
        self.set_range(*(self.range if keep_range else self.full_range))

    def show_bands(self, bands: Sequence[Band], grip: tuple[int, int] | None = None) -> None:
        """Later bands lie on top. `grip` is a stretch of rows that can be dragged."""
        self.bands, self.grip = bands, grip
        self._refresh()

    @property
    def full_range(self) -> tuple[float, float]:
        return self.extent(self.axis.first, self.axis.stop) if self.lanes else (0.0, 1.0)

    def extent(self, first: int, stop: int) -> tuple[float, float]:
        lefts, rights = self.axis.extents(np.array([first]), np.array([stop]))
        return float(lefts[0]), float(rights[0])

    def set_range(self, left: float, right: float) -> None:
        """Show these positions of the axis, as far as the series reaches."""
        lowest, highest = self.full_range
        width = min(max(right - left, _FEWEST_STEPS_SHOWN * self.axis.step), highest - lowest)
        left = min(max((left + right - width) / 2, lowest), highest - width)
        self.range = (left, left + width)
        self._refresh()

    def show_all(self) -> None:
        self.set_range(*self.full_range)

    def zoom_to(self, first: int, stop: int, margin: float = 1.0) -> None:
        """Show these rows, with `margin` times their extent on each side."""
        left, right = self.extent(first, stop)
        self.set_range(left - margin * (right - left), right + margin * (right - left))

    def zoom(self, factor: float, about: float) -> None:
        left, right = self.range
        factor = min(factor, (right - left) / (_FEWEST_STEPS_SHOWN * self.axis.step))
        self.set_range(about - (about - left) / factor, about + (right - about) / factor)

    def keep_in_sight(self, first: int, stop: int) -> None:
        left, right = self.extent(first, stop)
        width = self.range[1] - self.range[0]
        if left < self.range[0] or right > self.range[1]:
            spare = max(width - (right - left), 0)
            left -= spare * (0.85 if left < self.range[0] else 0.15)
            self.set_range(left, left + width)

    def scroll_lanes(self, count: int) -> None:
        self._scroll.setValue(self._scroll.value() + count)

    def lanes_in(self, height: float) -> Sequence[Lane]:
        first = self._scroll.value()
        return self.lanes[first : first + self._lanes_that_fit(height)]

    def fit_scroll_bar(self, height: float) -> None:
        fitting = self._lanes_that_fit(height)
        self._scroll.setRange(0, max(len(self.lanes) - fitting, 0))
        self._scroll.setPageStep(fitting)
        self._scroll.setVisible(len(self.lanes) > fitting)

    def _lanes_that_fit(self, height: float) -> int:
        line = self.fontMetrics().height()
        return max(int((height - line - 2) / (_LINES_PER_LANE * line)), 1)

    def _refresh(self) -> None:
        self.canvas.update()


class _Canvas(QWidget):
    def __init__(self, plot: SeriesPlot) -> None:
        super().__init__()
        self._plot = plot
        self.gutter = 0
        self._lanes_height = 1.0
        # Where the button went down, the range then, and the grabbed row's place in the grip.
        self._press: tuple[float, tuple[float, float], int | None] | None = None
        self._has_moved = False
        # The lanes as last drawn, and what they showed: a moving window redraws only its bands.
        self._lanes_layer = QPixmap()
        self._lanes_layer_shows: object = None
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setMinimumSize(70, 70)
        self.setMouseTracking(True)
        self.setAccessibleName("Plot of the series")

    def sizeHint(self) -> QSize:
        return QSize(400, 240)

    def view(self) -> Viewport:
        return Viewport(self._plot.axis, *self._plot.range, max(self.width() - self.gutter, 1))

    def arrange(self) -> None:
        plot, metrics = self._plot, self.fontMetrics()
        line = metrics.height()
        names = [f"{lane.curve.name} {lane.caption}" for lane in plot.lanes[:50]]
        widest = max(map(metrics.horizontalAdvance, names), default=0) + line
        self.gutter = int(min(max(widest, 6.2 * line), self.width() / 5))
        self._lanes_height = max(self.height() - 1.45 * line, 1)
        plot.fit_scroll_bar(self._lanes_height)
        self._lanes_layer_shows = None

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(event.rect(), self.palette().base())
            if not self._plot.lanes:
                return
            view = self.view()
            painter.save()
            self._frame(painter, view).draw_bands(self._plot.bands)
            painter.restore()
            if painter.paintEngine().type() == QPaintEngine.Type.Raster:
                painter.drawPixmap(0, 0, self._current_lanes_layer(view))
            else:  # An SVG keeps its lines.
                self._draw_lanes(painter, view)

    def _current_lanes_layer(self, view: Viewport) -> QPixmap:
        ratio, lanes = self.devicePixelRatioF(), self._plot.lanes_in(self._lanes_height)
        if (shows := (self._plot.range, lanes, ratio)) != self._lanes_layer_shows:
            self._lanes_layer_shows = shows
            if self._lanes_layer.size() != self.size() * ratio:
                self._lanes_layer = QPixmap(self.size() * ratio)
            self._lanes_layer.setDevicePixelRatio(ratio)
            self._lanes_layer.fill(Qt.GlobalColor.transparent)
            with QPainter(self._lanes_layer) as painter:
                painter.setFont(self.font())
                self._draw_lanes(painter, view)
        return self._lanes_layer

    def _draw_lanes(self, painter: QPainter, view: Viewport) -> None:
        self._frame(painter, view).draw_lanes(self._plot.lanes_in(self._lanes_height))

    def _frame(self, painter: QPainter, view: Viewport) -> PlotFrame:
        painter.translate(self.gutter, 0)
        size = self._lanes_height, self.gutter
        return PlotFrame(painter, view, *size, self.palette(), self._plot.missing_colour)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.arrange()

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() in (QEvent.Type.PaletteChange, QEvent.Type.FontChange) and self.gutter:
            self.arrange()

    def wheelEvent(self, event: QWheelEvent) -> None:
        plot, turn = self._plot, event.angleDelta()
        if not plot.lanes:
            return
        if event.position().x() < self.gutter:
            plot.scroll_lanes(-round(turn.y() / 120))
        elif abs(turn.x()) > abs(turn.y()):
            self._pan(plot.range, turn.x())
        else:
            plot.zoom(_ZOOM_PER_NOTCH ** (turn.y() / 120), self._position(event.position().x()))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        plot, x = self._plot, event.position().x()
        if event.button() == Qt.MouseButton.LeftButton and plot.lanes and x >= self.gutter:
            held = self._row(x) - plot.grip[0] if plot.grip and self._is_on_grip(x) else None
            self._press, self._has_moved = (x, plot.range, held), False

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        x = event.position().x()
        if self._press is None:
            on_grip = self._is_on_grip(x)
            self.setCursor(Qt.CursorShape.SizeHorCursor if on_grip else Qt.CursorShape.ArrowCursor)
            return
        pressed_x, pressed_range, held = self._press
        self._has_moved |= abs(x - pressed_x) > 3
        if self._has_moved and held is not None:
            self._plot.grip_dragged.emit(self._row(min(max(x, self.gutter), self.width())) - held)
        elif self._has_moved:
            self._pan(pressed_range, x - pressed_x)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._press and not self._has_moved:
            self._plot.row_clicked.emit(self._row(event.position().x()))
        self._press = None

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self._plot.show_all()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        plot = self._plot
        factor = {"+": 2.0, "=": 2.0, "-": 0.5, "0": 1e-12}.get(event.text())
        if factor and plot.lanes:
            left, right = plot.extent(*plot.grip) if plot.grip else plot.range
            plot.zoom(factor, min(max((left + right) / 2, plot.range[0]), plot.range[1]))
        elif event.key() in (Qt.Key.Key_Up, Qt.Key.Key_Down):
            plot.scroll_lanes(1 if event.key() == Qt.Key.Key_Down else -1)
        else:
            event.ignore()

    def _pan(self, start: tuple[float, float], pixels: float) -> None:
        shift = pixels * (start[1] - start[0]) / self.view().width
        self._plot.set_range(start[0] - shift, start[1] - shift)

    def _position(self, x: float) -> float:
        left, right = self._plot.range
        return left + (x - self.gutter) / max(self.width() - self.gutter, 1) * (right - left)

    def _row(self, x: float) -> int:
        return self._plot.axis.nearest_row(self._position(x))

    def _is_on_grip(self, x: float) -> bool:
        if self._plot.grip is None:
            return False
        left, right = self._plot.extent(*self._plot.grip)
        return (
            left <= self._position(x + _GRIP_PIXELS) and self._position(x - _GRIP_PIXELS) <= right
        )
