"""The curves of a plot and their names, painted in pixels from the curves' lows and highs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import shiboken6
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QPainter, QPen

from batchlens.core.arrays import Array, Bools, Floats, Ints
from batchlens.core.series.curves import Curve, StandIns
from batchlens.gui.theme import theme
from batchlens.gui.widgets.figure import RIGHT, translucent, write
from batchlens.gui.widgets.plot_geometry import Trace, Viewport

# Smooth, thick lines are slow to draw, and so are kept for frames with few points.
_MOST_SMOOTH_POINTS = 700


@dataclass(frozen=True, eq=False)
class Lane:
    """One column, with a value axis of its own so that no other column's scale flattens it."""

    curve: Curve
    colour: QColor
    # Such as " (x, y)", after the name: what the column is used for.
    caption: str = ""
    stand_ins: StandIns | None = None


def rounded_text(value: float, digits: int = 4) -> str:
    """Short, and without an exponent for the sizes that people read more easily in full."""
    return f"{value:,.0f}" if 10**digits <= abs(value) < 1e7 else f"{value:.{digits}g}"


def draw_lanes(
    painter: QPainter, viewport: Viewport, area: QRectF, gutter: float, lanes: Sequence[Lane]
) -> None:
    """The names go into the `gutter`, to the left of `area`."""
    height, line = area.height() / len(lanes), painter.fontMetrics().height()
    traces = [viewport.trace(lane.curve) for lane in lanes]
    smooth = viewport.shows_every_row and len(lanes) * len(traces[0].xs) <= _MOST_SMOOTH_POINTS
    for index, (lane, trace) in enumerate(zip(lanes, traces, strict=True)):
        box = QRectF(0, area.top() + index * height, area.width(), height)
        painter.setPen(translucent(theme().text, 0.18))
        painter.drawLine(QPointF(-gutter, box.top()), box.topRight())
        _draw_name(painter, lane, trace, QRectF(4 - gutter, box.top(), gutter - 12, height))
        painter.save()
        painter.setClipRect(area)
        _draw_curve(painter, viewport, lane, trace, box, smooth)
        painter.restore()
    if viewport.axis.is_calendar:
        # The ruler's labels leave out what they share, such as the year.
        second = int(viewport.left + viewport.axis.step / 2) + viewport.utc_offset
        date = np.datetime64(second, "s").astype("M8[D]")
        _write_small(painter, QRectF(-gutter, area.bottom(), gutter - 8, 1.5 * line), str(date))


def fill_spans(
    painter: QPainter, lefts: Ints, rights: Ints, strip: QRectF, brush: QBrush | QColor
) -> None:
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(brush)
    top, height = round(strip.top()), round(strip.height())
    _draw_all(painter.drawRects, QRectF, lefts, top, rights - lefts, height)


def _draw_name(painter: QPainter, lane: Lane, trace: Trace, room: QRectF) -> None:
    metrics, line = painter.fontMetrics(), painter.fontMetrics().height()
    if trace.range and trace.range[0] < trace.range[1] and room.height() >= 3.4 * line:
        painter.setPen(QColor(theme().muted))
        for value, top in zip(
            trace.range, (room.bottom() - 1.1 * line, room.top() + 0.1 * line), strict=True
        ):
            painter.drawText(QRectF(room.x(), top, room.width(), line), RIGHT, rounded_text(value))
    elif trace.range and room.height() >= 1.7 * line:
        room = room.adjusted(0, spare := max(room.height() / 2 - line, 0), 0, -spare)
        extent = " … ".join(dict.fromkeys(rounded_text(value, 3) for value in trace.range))
        _write_small(painter, room.adjusted(0, 0.9 * line, 0, 0), extent)
        room = room.adjusted(0, 0, 0, -0.85 * line)
    width = int(room.width()) - metrics.horizontalAdvance(lane.caption)
    name = metrics.elidedText(lane.curve.name, Qt.TextElideMode.ElideMiddle, width)
    painter.setPen(lane.colour)
    painter.drawText(room, RIGHT | Qt.TextFlag.TextSingleLine, name + lane.caption)


def _write_small(painter: QPainter, room: QRectF, text: str) -> None:
    painter.save()
    font = painter.font()
    font.setPointSizeF(0.8 * font.pointSizeF())
    painter.setFont(font)
    write(painter, room, text, theme().muted, align=RIGHT)
    painter.restore()


def _draw_curve(
    painter: QPainter, viewport: Viewport, lane: Lane, trace: Trace, box: QRectF, smooth: bool
) -> None:
    size, missing_colour = painter.fontMetrics().height() / 16, QColor(theme().error)
    foot = box.adjusted(0, box.height() - 3 * size, 0, 0)
    if len(lane.curve.holes):
        fill_spans(painter, *viewport.spans(lane.curve.holes), foot, missing_colour)
    if trace.range is None:
        return
    low, high = trace.range
    margin = min(box.height() * 0.12, 8 * size)
    room = box.height() - 2 * margin
    scale, bottom = room / (high - low or 1), box.bottom() - margin - room / 2 * (high == low)

    def heights(values: Floats) -> Floats:
        return bottom - (values - low) * scale

    painter.setPen(QPen(lane.colour, 1.7 * size if smooth else 0))
    if not viewport.shows_every_row:
        if painter.device().devicePixelRatioF() > 1:
            # A hairline would fill only part of each pixel column, and look faint.
            painter.setPen(QPen(lane.colour, 1, c=Qt.PenCapStyle.FlatCap))
        _draw_envelope(painter, trace, heights(trace.highs), heights(trace.lows))
        return
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    xs, ys, known = trace.xs, heights(trace.lows), ~np.isnan(trace.lows)
    joins = trace.joins_next[:-1] & known[:-1] & known[1:]
    _draw_lines(painter, joins, xs[:-1], ys[:-1], xs[1:], ys[1:])
    roomy = smooth and len(xs) * 9 * size <= viewport.width
    # A reading with no neighbour on either side has no line to show it.
    dots = known if roomy else known & ~np.append(joins, False) & ~np.append(False, joins)
    _draw_dots(painter, xs[dots], ys[dots], lane.colour, (5.5 if roomy else 2.5) * size)
    if lane.stand_ins and not known.all():
        values = lane.stand_ins(viewport.first + np.flatnonzero(~known))
        xs, values = xs[~known][~np.isnan(values)], values[~np.isnan(values)]
        ys = heights(values.clip(low, high))
        _draw_dots(painter, xs, ys, missing_colour, (8 if roomy else 3) * size)
        if roomy:
            _draw_dots(painter, xs, ys, QColor(theme().canvas), 4.5 * size)


def _draw_envelope(painter: QPainter, trace: Trace, tops: Floats, bottoms: Floats) -> None:
    """An upright line in each pixel column, stretched to meet the next."""
    xs, joins = trace.xs, trace.joins_next[:-1]
    touches = joins & (xs[1:] - xs[:-1] <= 1)
    if (apart := joins & ~touches).any():
        middles = (tops + bottoms) / 2
        apart &= ~np.isnan(middles[:-1] + middles[1:])
        _draw_lines(painter, apart, xs[:-1], middles[:-1], xs[1:], middles[1:])
    known, next_tops = ~np.isnan(tops), tops[1:].copy()
    np.fmin(tops[:-1], bottoms[1:], out=tops[:-1], where=touches)
    np.fmax(bottoms[:-1], next_tops, out=bottoms[:-1], where=touches)
    _draw_lines(painter, known, xs, tops, xs, bottoms + 1)


def _draw_lines(painter: QPainter, wanted: Bools, *ends: Floats) -> None:
    _draw_all(painter.drawLines, QLineF, *(coordinates[wanted] for coordinates in ends))


def _draw_dots(painter: QPainter, xs: Floats, ys: Floats, colour: QColor, diameter: float) -> None:
    if len(xs):
        cap = Qt.PenCapStyle.RoundCap if diameter > 3 else Qt.PenCapStyle.SquareCap
        painter.setPen(QPen(QBrush(colour), diameter, Qt.PenStyle.SolidLine, cap))
        # Given arrays of two types, it draws nothing.
        ys = ys.astype(xs.dtype)
        painter.drawPointsNp(xs, ys)  # type: ignore[arg-type]  # the stubs omit arrays


def _draw_all(draw: Callable[[Any, int], None], shape: type, xs: Array, *rest: Array | int) -> None:
    """Hand Qt an array of lines or rectangles as it lies in memory: four doubles each."""
    if len(xs):
        shapes = np.empty((len(xs), 4))
        shapes[:, 0], shapes[:, 1], shapes[:, 2], shapes[:, 3] = xs, *rest
        draw(shiboken6.wrapInstance(shapes.ctypes.data, shape), len(shapes))
