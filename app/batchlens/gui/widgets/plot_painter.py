"""Drawing one frame of the plot, in pixels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import shiboken6
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QFontMetrics, QPainter, QPalette, QPen

from batchlens.core.arrays import Array, Bools, Floats, Ints
from batchlens.core.series.curves import Curve, StandIns
from batchlens.core.stretches import Stretches
from batchlens.gui.widgets.plot_geometry import Trace, Viewport
from batchlens.gui.widgets.plot_ruler import calendar_ticks, clock_ticks, number_ticks

_PADDING = 4
# Smooth, thick lines are slow to draw, and so are kept for frames with few points.
_MOST_SMOOTH_POINTS = 700
# Slivers need a stronger colour to be seen, but a crowd of them would hide the curves.
_MOST_STRESSED_SPANS = 20


@dataclass(frozen=True, eq=False)
class Lane:
    """One column, with a value axis of its own so that no other column's scale flattens it."""

    curve: Curve
    colour: QColor
    # Such as "x, y": what the column is used for.
    caption: str = ""
    stand_ins: StandIns | None = None


@dataclass(frozen=True, eq=False)
class Band:
    """Rows to shade."""

    rows: Stretches
    colour: QColor
    label: str = ""
    hatched: bool = False
    # Only in the strip above the lanes, with a line down from its first row.
    in_header: bool = False

    @classmethod
    def one(cls, first: int, stop: int, colour: QColor, label: str = "") -> "Band":
        return cls(Stretches(np.array([first]), np.array([stop])), colour, label)


def translucent(colour: QColor, alpha: float) -> QColor:
    faint = QColor(colour)
    faint.setAlphaF(alpha)
    return faint


def number_text(value: float, digits: int = 4) -> str:
    """Short, and without an exponent for the sizes that people read more easily in full."""
    return f"{value:,.0f}" if 10**digits <= abs(value) < 1e7 else f"{value:.{digits}g}"


def _draw_all(draw: Callable[[Any, int], None], shape: type, *coordinates: Array | int) -> None:
    """Hand Qt an array of lines or rectangles as it lies in memory: four doubles each."""
    shapes = np.stack(np.broadcast_arrays(*coordinates), axis=1, dtype=np.float64)
    if len(shapes):
        draw(shiboken6.wrapInstance(shapes.ctypes.data, shape), len(shapes))


@dataclass(frozen=True, eq=False)
class PlotFrame:
    painter: QPainter
    viewport: Viewport
    height: float
    # The room for the lanes' names, to the left of x = 0.
    gutter: float
    palette: QPalette
    missing_colour: QColor

    @property
    def line_height(self) -> int:
        return self.painter.fontMetrics().height()

    def draw_lanes(self, lanes: Sequence[Lane]) -> None:
        header = self.line_height + 2
        lane_height = (self.height - header) / max(len(lanes), 1)
        boxes = [
            QRectF(0, header + index * lane_height, self.viewport.width, lane_height)
            for index in range(len(lanes))
        ]
        traces = [self.viewport.trace(lane.curve) for lane in lanes]
        for lane, trace, box in zip(lanes, traces, boxes, strict=True):
            self._draw_name(lane, trace, box)
        self._draw_ruler()
        self._draw_date()
        self.painter.setClipRect(QRectF(0, 0, self.viewport.width, self.height))
        smooth = sum(len(trace.xs) for trace in traces) <= _MOST_SMOOTH_POINTS
        for lane, trace, box in zip(lanes, traces, boxes, strict=True):
            self._draw_lane(lane, trace, box, smooth and self.viewport.shows_every_row)

    def draw_bands(self, bands: Sequence[Band]) -> None:
        header = self.line_height + 2
        self.painter.setClipRect(QRectF(0, 0, self.viewport.width, self.height))
        for band in bands:
            self._draw_band(band, header)
        labels_placed: list[QRectF] = []
        for band in reversed(bands):
            if band.label:
                self._draw_label(band, header, labels_placed)

    def _draw_ruler(self) -> None:
        painter, viewport, axis = self.painter, self.viewport, self.viewport.axis
        left, right = viewport.left + axis.utc_offset, viewport.right + axis.utc_offset
        ticks, letters = calendar_ticks, 9
        if axis.is_time_of_day:
            ticks, letters = clock_ticks, 12
        elif not axis.is_calendar:
            ticks, letters = number_ticks, len(f"{max(abs(left), abs(right)):,.0f}") + 4
        label_width = letters * painter.fontMetrics().horizontalAdvance("0")
        apart = max((right - left) * label_width / viewport.width, axis.step * 0.9)
        positions, labels = ticks(left, right, apart)
        xs = viewport.pixels(positions - axis.utc_offset).tolist()
        ink, top = self.palette.text().color(), int(self.height)
        painter.setPen(translucent(ink, 0.35))
        painter.drawLine(0, top, int(viewport.width), top)
        for x in xs:
            painter.drawLine(int(x), top, int(x), top + 4)
        painter.setPen(translucent(ink, 0.8))
        baseline = top + 4 + painter.fontMetrics().ascent()
        for x, label in zip(xs, labels, strict=True):
            half = painter.fontMetrics().horizontalAdvance(label) / 2
            if half - 2 * _PADDING <= x <= viewport.width - half:
                painter.drawText(int(x - half), baseline, label)

    def _draw_date(self) -> None:
        """The ruler's labels leave out what they share, such as the month and the year."""
        viewport, axis = self.viewport, self.viewport.axis
        if axis.is_calendar:
            second = int(viewport.left + axis.step / 2) + axis.utc_offset
            room = QRectF(-self.gutter, self.height, self.gutter - _PADDING, 1.5 * self.line_height)
            self.painter.setPen(translucent(self.palette.text().color(), 0.65))
            self._draw_small(
                room.adjusted(0, 0, -3 * _PADDING, 0), str(np.datetime64(second, "s"))[:10]
            )

    def _draw_name(self, lane: Lane, trace: Trace, box: QRectF) -> None:
        painter, line = self.painter, self.line_height
        room = QRectF(-self.gutter + _PADDING, box.top(), self.gutter - 3 * _PADDING, box.height())
        painter.setPen(translucent(self.palette.text().color(), 0.18))
        painter.drawLine(QPointF(-self.gutter, box.top()), box.topRight())
        right, quiet = Qt.AlignmentFlag.AlignRight, translucent(self.palette.text().color(), 0.65)
        painter.setPen(quiet)
        name_room = room
        if trace.range and box.height() >= 3 * line:
            painter.drawText(room, right | Qt.AlignmentFlag.AlignTop, number_text(trace.range[1]))
            painter.drawText(
                room, right | Qt.AlignmentFlag.AlignBottom, number_text(trace.range[0])
            )
        elif trace.range and box.height() >= 1.7 * line:
            name_room = room.adjusted(0, 0, 0, -0.85 * line)
            extent = " … ".join(number_text(value, 3) for value in trace.range)
            self._draw_small(room.adjusted(0, 0.9 * line, 0, 0), extent)
        painter.setPen(lane.colour)
        caption = f" {lane.caption}" if lane.caption else ""
        metrics = painter.fontMetrics()
        width = int(room.width()) - metrics.horizontalAdvance(caption)
        name = metrics.elidedText(lane.curve.name, Qt.TextElideMode.ElideMiddle, width)
        painter.drawText(name_room, right | Qt.AlignmentFlag.AlignVCenter, name + caption)

    def _draw_small(self, room: QRectF, text: str) -> None:
        self.painter.save()
        font = self.painter.font()
        font.setPixelSize(round(self.line_height * 0.68))
        needed = QFontMetrics(font).horizontalAdvance(text)
        font.setPixelSize(max(int(font.pixelSize() * min(room.width() / needed, 1)), 1))
        self.painter.setFont(font)
        flags = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        self.painter.drawText(room, flags, text)
        self.painter.restore()

    def _draw_lane(self, lane: Lane, trace: Trace, box: QRectF, smooth: bool) -> None:
        painter, size = self.painter, self.line_height / 16
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        holes = self.viewport.spans(lane.curve.holes)
        self._fill(*holes, box.bottom() - 3 * size, box.bottom(), self.missing_colour)
        if trace.range is None:
            return
        low, high = trace.range
        margin = min(box.height() * 0.12, 8 * size)

        room = box.height() - 2 * margin
        scale, bottom = room / (high - low or 1), box.bottom() - margin - room / 2 * (high == low)

        def heights(values: Floats) -> Floats:
            return bottom - (values - low) * scale

        painter.setPen(QPen(lane.colour, 1.7 * size if smooth else 0))
        if not self.viewport.shows_every_row:
            if painter.device().devicePixelRatioF() > 1:
                # A hairline would fill only part of each pixel column, and look faint.
                painter.setPen(QPen(lane.colour, 1, c=Qt.PenCapStyle.FlatCap))
            self._draw_envelope(trace, heights(trace.highs), heights(trace.lows))
            return
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        xs, ys, known = trace.xs, heights(trace.lows), ~np.isnan(trace.lows)
        joins = trace.joins_next[:-1] & known[:-1] & known[1:]
        self._draw_lines(joins, xs[:-1], ys[:-1], xs[1:], ys[1:])
        roomy = smooth and len(xs) * 9 * size <= self.viewport.width
        # A reading with no neighbour on either side has no line to show it.
        dots = known if roomy else known & ~np.append(joins, False) & ~np.append(False, joins)
        self._draw_dots(xs[dots], ys[dots], lane.colour, (5.5 if roomy else 2.5) * size)
        if lane.stand_ins:
            values = lane.stand_ins(self.viewport.first + np.flatnonzero(~known))
            xs, values = xs[~known][~np.isnan(values)], values[~np.isnan(values)]
            ys = heights(values.clip(low, high))
            self._draw_dots(xs, ys, self.missing_colour, (8 if roomy else 3) * size)
            if roomy:
                self._draw_dots(xs, ys, self.palette.base().color(), 4.5 * size)

    def _draw_envelope(self, trace: Trace, tops: Floats, bottoms: Floats) -> None:
        """An upright line in each pixel column, stretched to meet the next."""
        xs, joins = trace.xs, trace.joins_next[:-1]
        touches = joins & (xs[1:] - xs[:-1] <= 1)
        if (apart := joins & ~touches).any():
            middles = (tops + bottoms) / 2
            apart &= ~np.isnan(middles[:-1] + middles[1:])
            self._draw_lines(apart, xs[:-1], middles[:-1], xs[1:], middles[1:])
        known, next_tops = ~np.isnan(tops), tops[1:].copy()
        np.fmin(tops[:-1], bottoms[1:], out=tops[:-1], where=touches)
        np.fmax(bottoms[:-1], next_tops, out=bottoms[:-1], where=touches)
        self._draw_lines(known, xs, tops, xs, bottoms + 1)

    def _draw_lines(self, wanted: Bools, *ends: Floats) -> None:
        _draw_all(self.painter.drawLines, QLineF, *(coordinates[wanted] for coordinates in ends))

    def _draw_dots(self, xs: Floats, ys: Floats, colour: QColor, diameter: float) -> None:
        if len(xs):
            cap = Qt.PenCapStyle.RoundCap if diameter > 3 else Qt.PenCapStyle.SquareCap
            self.painter.setPen(QPen(QBrush(colour), diameter, Qt.PenStyle.SolidLine, cap))
            self.painter.drawPointsNp(xs, ys)  # type: ignore[arg-type]  # the stubs omit arrays

    def _fill(
        self, lefts: Ints, rights: Ints, top: float, bottom: float, brush: QBrush | QColor
    ) -> None:
        self.painter.setPen(Qt.PenStyle.NoPen)
        self.painter.setBrush(brush)
        sides = lefts, round(top), rights - lefts, round(bottom - top)
        _draw_all(self.painter.drawRects, QRectF, *sides)

    def _draw_band(self, band: Band, header: int) -> None:
        lefts, rights = self.viewport.spans(band.rows)
        if band.in_header:
            self._fill(lefts, rights, 0, header, translucent(band.colour, 0.25))
            if len(lefts) and band.rows.firsts[0] > self.viewport.axis.first:
                self.painter.setPen(QPen(band.colour, 1, Qt.PenStyle.DashLine))
                self.painter.drawLine(int(lefts[0]), 0, int(lefts[0]), int(self.height))
            return
        self._fill(lefts, rights, header, self.height, translucent(band.colour, 0.2))
        if len(lefts) <= _MOST_STRESSED_SPANS:
            wide = rights - lefts > 6
            self._fill(
                lefts[~wide], rights[~wide], header, self.height, translucent(band.colour, 0.6)
            )
            if band.hatched:
                hatch = QBrush(translucent(band.colour, 0.45), Qt.BrushStyle.BDiagPattern)
                self._fill(lefts[wide], rights[wide], header, self.height, hatch)
        if band.label:
            self._fill(lefts, rights, 0, header, band.colour)

    def _draw_label(self, band: Band, header: int, placed: list[QRectF]) -> None:
        """In the header, wherever it fits inside its band and clear of the bands above it."""
        lefts, rights = self.viewport.spans(band.rows)
        if not len(lefts):
            return
        left, right = max(int(lefts[0]), 0), min(int(rights[0]), self.viewport.width)
        metrics = self.painter.fontMetrics()
        text = metrics.elidedText(band.label, Qt.TextElideMode.ElideRight, right - left - 2)
        width = metrics.horizontalAdvance(text) + 2
        for centre in ((left + right) / 2, right - width, left + width) if text != "…" else ():
            box = QRectF(centre - width / 2, 0, width, header)
            inside = left <= box.left() and box.right() <= right
            if inside and not any(box.intersects(other) for other in placed):
                ink = self.palette.text() if band.in_header else self.palette.base()
                self.painter.setPen(ink.color())
                self.painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)
                break
        if not band.in_header:
            placed.append(QRectF(left, 0, right - left, header))
