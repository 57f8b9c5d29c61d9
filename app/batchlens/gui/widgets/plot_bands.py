"""Shaded rows of a plot, and their labels in the strip above the lanes."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QLineF, QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QPainter, QPen

from batchlens.core.stretches import Stretches
from batchlens.gui.theme import theme
from batchlens.gui.widgets.figure import translucent
from batchlens.gui.widgets.plot_geometry import Viewport
from batchlens.gui.widgets.plot_lanes import fill_spans

# Slivers need a stronger colour to be seen, but a crowd of them would hide the curves.
_MOST_STRESSED_SPANS = 20


@dataclass(frozen=True, eq=False)
class Band:
    rows: Stretches
    colour: QColor
    label: str = ""
    # Only in the strip above the lanes, with a line down from its first row.
    in_header: bool = False
    # Otherwise it is hatched, and may have millions of stretches.
    is_region: bool = False
    # The names of the only lanes that it shades, plainly.
    lanes: Collection[str] | None = None

    @classmethod
    def region(
        cls, first: int, stop: int, colour: QColor, label: str = "", in_header: bool = False
    ) -> "Band":
        return cls(Stretches(np.array([first]), np.array([stop])), colour, label, in_header, True)


def draw_bands(
    painter: QPainter, viewport: Viewport, area: QRectF, bands: Sequence[Band], lanes: Sequence[str]
) -> None:
    """Their shades over `area`, and their labels above it."""
    painter.setClipRect(QRectF(0, 0, area.width(), area.bottom()))
    header, labels = QRectF(0, 0, area.width(), area.top()), []
    for band in bands:
        (lefts, rights), colour = viewport.spans(band.rows), band.colour
        if not len(lefts):
            continue
        if band.lanes is not None:
            height = area.height() / len(lanes)
            shade = translucent(colour, 0.22 if (rights - lefts > 6).all() else 0.7)
            for index in (index for index, name in enumerate(lanes) if name in band.lanes):
                lane = QRectF(0, area.top() + index * height, area.width(), height)
                fill_spans(painter, lefts, rights, lane, shade)
        elif band.in_header:
            fill_spans(painter, lefts, rights, header, translucent(colour, 0.25))
            if band.rows.firsts[0] > viewport.axis.first:
                painter.setPen(QPen(colour, 0, Qt.PenStyle.DashLine))
                painter.drawLine(QLineF(lefts[0], 0, lefts[0], area.bottom()))
        else:
            fill_spans(painter, lefts, rights, area, translucent(colour, 0.2))
            if band.is_region:
                edges = np.append(lefts, rights - 1)
                fill_spans(painter, edges, edges + 1, area, translucent(colour, 0.7))
            elif len(lefts) <= _MOST_STRESSED_SPANS:
                wide = rights - lefts > 6
                hatch = QBrush(translucent(colour, 0.45), Qt.BrushStyle.BDiagPattern)
                fill_spans(painter, lefts[wide], rights[wide], area, hatch)
                fill_spans(painter, lefts[~wide], rights[~wide], area, translucent(colour, 0.6))
        if band.label and area.top():
            labels.append((band, QRectF(lefts[0], 0, rights[0] - lefts[0], area.top()) & header))
            if not band.in_header:
                fill_spans(painter, lefts, rights, header, colour)
    for index, (band, room) in enumerate(labels, 1):
        _draw_label(painter, band, room, [box for top, box in labels[index:] if not top.in_header])


def _draw_label(painter: QPainter, band: Band, room: QRectF, covered: list[QRectF]) -> None:
    """Wherever it fits inside its band and clear of the bands that lie on top."""
    metrics = painter.fontMetrics()
    text = metrics.elidedText(band.label, Qt.TextElideMode.ElideRight, int(room.width()) - 2)
    width = metrics.horizontalAdvance(text) + 2
    for centre in (room.center().x(), room.right() - width, room.left() + width):
        box = QRectF(centre - width / 2, 0, width, room.height())
        if text != "…" and room.contains(box) and not any(map(box.intersects, covered)):
            painter.setPen(QColor(theme().text if band.in_header else theme().canvas))
            painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)
            return
