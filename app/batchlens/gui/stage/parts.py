"""Draws the parts of a figure, each at its natural size, and fits a figure into a box."""

import functools
import re
from collections.abc import Callable, Sequence
from itertools import accumulate, groupby
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import (
    QColor,
    QFont,
    QFontDatabase,
    QFontMetricsF,
    QImage,
    QPaintEngine,
    QPainter,
    QPen,
    QPolygonF,
)

from batchlens.core.batch.colours import token_colours
from batchlens.gui.theme import theme
from batchlens.gui.widgets.cells import DARK_INK, LIGHT_INK, Mark, kept_colour, mark_colour
from batchlens.gui.widgets.figure import CENTRE, LEFT, RIGHT
from batchlens.teaching.figures import AxesBlock, LinePlot, Part, Printout, Tile, TileTable

_Align = Qt.AlignmentFlag
WRAPPED = int(_Align.AlignLeft | _Align.AlignTop) | int(Qt.TextFlag.TextWordWrap)
_TEXT, _ROW, _TITLE, _GAP, _LARGEST = 22, 40, 34, 26, 2.2


class PlacedTile(NamedTuple):
    tile: Tile
    is_wrong: bool
    # In the units of the screen or the paper, which are `scale` times the tile's own.
    box: QRectF
    scale: float

    def towards(self, end: "PlacedTile", share: float) -> "PlacedTile":
        corner, far = (
            start + (stop - start) * share
            for start, stop in (
                (self.box.topLeft(), end.box.topLeft()),
                (self.box.bottomRight(), end.box.bottomRight()),
            )
        )
        scale = self.scale + (end.scale - self.scale) * share
        return (self if share < 0.5 else end)._replace(box=QRectF(corner, far), scale=scale)


class Drawing(NamedTuple):
    width: float
    height: float
    # Paints all but the tiles. Those it only places, so that the stage can move them.
    paint: Callable[[QPainter], list[PlacedTile] | None]


@functools.cache
def font(size: int, is_code: bool = False, is_bold: bool = False) -> QFont:
    """Unhinted, so that a text takes the same share of a slide at every size."""
    made = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont) if is_code else QFont()
    made.setPixelSize(size)
    made.setBold(is_bold)
    made.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    return made


def width_of(text: str, face: QFont) -> float:
    return QFontMetricsF(face).horizontalAdvance(text)


def _unbroken(text: str) -> str:
    """A shape such as (3, 5) stays on one line."""
    return re.sub(r"\([\d, ]+\)", lambda shape: shape[0].replace(" ", "\N{NO-BREAK SPACE}"), text)


def height_of(text: str, face: QFont, width: float) -> float:
    return (
        QFontMetricsF(face)
        .boundingRect(QRectF(0, 0, width, 1e5), WRAPPED, _unbroken(text))
        .height()
    )


def write(
    painter: QPainter, box: QRectF, text: str, face: QFont, ink: str, flags: int = LEFT
) -> None:
    painter.setFont(face)
    painter.setPen(QColor(ink))
    painter.drawText(box, int(flags) | int(Qt.TextFlag.TextDontClip), _unbroken(text))


def fitted(parts: Sequence[Drawing], box: QRectF) -> tuple[float, bool]:
    """The scale of the figure, and whether its parts stand side by side, which may be larger."""
    widths, heights = [one.width for one in parts], [one.height for one in parts]
    gaps = _GAP * (len(parts) - 1)
    across = min(box.width() / (sum(widths) + 2 * gaps), box.height() / max(heights), _LARGEST)
    down = min(box.width() / max(widths), box.height() / (sum(heights) + gaps), _LARGEST)
    return max(across, down), across >= down


def height_of_figure(parts: Sequence[Drawing], box: QRectF) -> float:
    heights = [one.height for one in parts]
    return max(heights) if fitted(parts, box)[1] else sum(heights) + _GAP * (len(parts) - 1)


def paint_figure(
    painter: QPainter, parts: Sequence[Drawing], box: QRectF, scale: float, height: float
) -> list[PlacedTile]:
    """It begins where a figure of `height` would, so that two versions line up."""
    is_across, widths = fitted(parts, box)[1], [one.width for one in parts]
    width = sum(widths) + 2 * _GAP * (len(parts) - 1) if is_across else max(widths)
    corner = QPointF(-width / 2, -height / 2)
    tiles: list[PlacedTile] = []
    for part in parts:
        painter.save()
        painter.translate(box.center())
        painter.scale(scale, scale)
        painter.translate(corner)
        tiles += part.paint(painter) or []
        painter.restore()
        corner += QPointF(part.width + 2 * _GAP, 0) if is_across else QPointF(0, part.height + _GAP)
    return tiles


def drawing_of(part: Part, is_wrong: bool, room: float) -> Drawing:
    """Marks are red in a mistake. A plot is `room` wide, and a printout leaves room to grow."""
    if isinstance(part, Printout):
        return _printout(part, min(0.8 * room, 700))
    if isinstance(part, LinePlot):
        body = _plot(part, min(room, 860), is_wrong)
    else:
        body = _block(part) if isinstance(part, AxesBlock) else _table(part, is_wrong)
    if not part.title:
        return body
    title, face = part.title, font(20, is_code=True)

    def paint(painter: QPainter) -> list[PlacedTile] | None:
        write(painter, QRectF(0, 0, body.width, _TITLE - 6), title, face, theme().muted)
        painter.translate(0, _TITLE)
        return body.paint(painter)

    return Drawing(max(body.width, width_of(title, face)), body.height + _TITLE, paint)


def drawing_of_view(picture: QImage) -> Drawing:
    box = QRectF(QPointF(), picture.deviceIndependentSize())

    def paint(painter: QPainter) -> None:
        shown, pixels = picture, round(painter.deviceTransform().mapRect(box).width())
        if painter.paintEngine().type() == QPaintEngine.Type.Raster and pixels < picture.width():
            # The painter would skip pixels, and so lose thin lines.
            shown = picture.scaledToWidth(pixels, Qt.TransformationMode.SmoothTransformation)
        painter.drawImage(box, shown)

    return Drawing(box.width(), box.height(), paint)


def _paper(tile: Tile) -> QColor:
    if tile.token is not None:
        return QColor(*token_colours(np.array(tile.token)).tolist())
    if tile.heat is not None:
        return QColor.fromHsvF(0.6 if tile.heat > 0 else 0.07, 0.5 * abs(tile.heat), 0.98)
    return QColor(
        {
            "special": mark_colour(Mark.SPECIAL),
            "unknown": mark_colour(Mark.UNKNOWN),
            "padding": theme().padding,
            "kept": kept_colour(),
            "input": "#b5d0fb",
            "target": "#ffc682",
        }.get(tile.tone, theme().canvas)
    )


def paint_tiles(painter: QPainter, tiles: Sequence[PlacedTile]) -> None:
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    for tile, is_wrong, box, scale in tiles:
        painter.save()
        painter.translate(box.topLeft())
        painter.scale(scale, scale)
        _paint_tile(painter, QRectF(QPointF(), box.size() / scale), tile, is_wrong)
        painter.restore()


def _paint_tile(painter: QPainter, box: QRectF, tile: Tile, is_wrong: bool) -> None:
    paper, look, box = _paper(tile), theme(), box.adjusted(2, 2, -2, -2)
    if tile.tone != "blank":
        mark = QPen(QColor(look.error if is_wrong else look.text), 3.5)
        dashes = Qt.PenStyle.DashLine if tile.tone == "padding" else Qt.PenStyle.SolidLine
        painter.setPen(mark if tile.is_marked else QPen(QColor(look.line), 1, dashes))
        painter.setBrush(paper)
        painter.drawRoundedRect(box, 5, 5)
        if tile.is_marked and (paper.lightness() > 135) == look.is_dark:
            # A dark outline alone is lost on a dark tile, and a light one on a light tile.
            painter.setPen(QPen(QColor(look.canvas if look.is_dark else "#ffc682"), 3))
            painter.drawRoundedRect(box.adjusted(2, 2, -2, -2), 4, 4)
    ink = DARK_INK if paper.lightness() > 135 else LIGHT_INK
    ink = look.muted if tile.tone == "padding" else ink
    if tile.under:
        write(painter, box.adjusted(0, 30, 0, 0), tile.under, font(19, is_bold=True), ink, CENTRE)
        box.setHeight(34)
    write(painter, box, tile.text, font(_TEXT), ink, CENTRE)


def _tile_width(tile: Tile) -> float:
    return (
        max(width_of(tile.text, font(_TEXT)), width_of(tile.under, font(19, is_bold=True)), 14) + 16
    )


def _row_height(row: Sequence[Tile]) -> float:
    if all(tile.tone == "blank" for tile in row):
        return _ROW * 0.6
    return _ROW + 24 if any(tile.under for tile in row) else _ROW


def _table(table: TileTable, is_wrong: bool) -> Drawing:
    face = font(20, is_code=True)
    left = max((width_of(name, face) + 12 for name in table.row_names), default=0)
    widths = [[_tile_width(tile) for tile in row] for row in table.rows]
    if not table.is_flowing:
        count = max(map(len, widths))
        columns = [max(row[at] for row in widths if at < len(row)) for at in range(count)]
        widths = [columns[: len(row)] for row in widths]
    heights = [_row_height(row) for row in table.rows]

    def paint(painter: QPainter) -> list[PlacedTile]:
        tops, place, tiles = list(accumulate(heights, initial=0)), painter.transform(), []
        for name, top, height in zip(table.row_names, tops, heights, strict=False):
            write(painter, QRectF(0, top, left - 10, height), name, face, theme().muted, RIGHT)
        for row, sizes, top, height in zip(table.rows, widths, tops, heights, strict=False):
            for tile, x, width in zip(row, accumulate(sizes, initial=left), sizes, strict=False):
                box = place.mapRect(QRectF(x, top, width, height))
                tiles.append(PlacedTile(tile, is_wrong, box, place.m11()))
        return tiles

    return Drawing(left + max(map(sum, widths)), sum(heights), paint)


def _block(block: AxesBlock) -> Drawing:
    """Each layer stands behind the one before, and far enough out to be read."""
    layers = [_table(TileTable("", rows), False) for rows in block.layers]
    face, look = font(_TEXT, is_code=True), theme()
    width, height = max(one.width for one in layers), layers[0].height
    left, shift = width_of(block.axis_names[0], face) + 30, QPointF(width + 24, -64)
    top = 64 * (len(layers) - 1) + 6

    def paint(painter: QPainter) -> list[PlacedTile]:
        painter.translate(left, top)
        far = shift * (len(layers) - 1)
        painter.setPen(QPen(QColor(look.line), 1.5, Qt.PenStyle.DashLine))
        painter.drawLine(QPointF(), far)
        painter.drawLine(QPointF(layers[0].width, height), QPointF(layers[-1].width, height) + far)
        tiles: list[PlacedTile] = []
        for index, layer in enumerate(layers):
            painter.save()
            painter.translate(shift * index)
            tiles += layer.paint(painter) or []
            painter.restore()
        down, across, deep = block.axis_names
        write(painter, QRectF(-left, 0, left - 8, height), f"{down}↓", face, look.accent, RIGHT)
        write(painter, QRectF(0, height, width, 40), f"{across} →", face, look.accent, CENTRE)
        write(painter, QRectF(width + 40, height, 0, 40), f"↗ {deep}", face, look.accent)
        return tiles

    beside = max(width + 24, width_of(f"↗ {block.axis_names[2]}", face) + 40)
    return Drawing(left + width + beside, top + height + 40, paint)


def _plot(plot: LinePlot, width: float, is_wrong: bool) -> Drawing:
    values = np.concatenate([plot.reach, *plot.curves.values()])
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    last = max(max(map(len, plot.curves.values())) - 1, 1)
    area, look, face = QRectF(66, 32, width - 80, 220), theme(), font(19)
    inks = [look.error if is_wrong else look.accent, look.warning, look.text]
    if "" in plot.curves and len(plot.curves) > 1:
        inks = [look.line, inks[0], look.text]

    def at(x: float, y: float) -> QPointF:
        share = (y - low) / (high - low or 1)
        return QPointF(area.left() + x / last * area.width(), area.bottom() - share * area.height())

    def paint(painter: QPainter) -> None:
        for name, (start, stop) in plot.bands.items():
            band = QRectF(at(max(start - 0.5, 0), high), at(min(stop + 0.5, last), low))
            painter.fillRect(band, QColor(look.padding))
            # The name goes to the side that the curves leave free.
            inside = np.concatenate([one[start : stop + 1] for one in plot.curves.values()])
            side = _Align.AlignBottom if np.nanmean(inside) > (low + high) / 2 else _Align.AlignTop
            fits = width_of(name, face) < band.width()
            flags = side | (_Align.AlignHCenter if fits else _Align.AlignLeft)
            write(painter, band.adjusted(4, 4, -4, -4), name, face, look.muted, flags)
        painter.setPen(QPen(QColor(look.muted), 1.5))
        painter.drawPolyline([area.topLeft(), area.bottomLeft(), area.bottomRight()])
        for y in (low, high):
            label = f"{y:.0f}" if abs(y) >= 100 else f"{y:.2g}"
            write(painter, QRectF(0, at(0, y).y() - 12, 58, 24), label, face, look.muted, RIGHT)
        under = QRectF(area.left(), area.bottom() + 4, area.width(), 28)
        for text, side in (("0", LEFT), (plot.x_name, CENTRE), (str(last), RIGHT)):
            write(painter, under, text, face, look.muted, side)
        x = area.left()
        for (name, curve), ink in zip(plot.curves.items(), inks, strict=False):
            painter.setPen(QPen(QColor(ink), 3.5))
            for is_there, run in groupby(enumerate(curve), lambda point: np.isfinite(point[1])):
                if is_there:
                    painter.drawPolyline(QPolygonF([at(*point) for point in run]))
            if name:
                write(painter, QRectF(x, 0, 0, 26), f"— {name}", face, ink)
                x += width_of(name, face) + 50
        curve, bold = next(iter(plot.curves.values())), font(24, is_bold=True)
        for step, note in plot.notes.items():
            point = at(step, curve[step])
            painter.setPen(QPen(QColor(inks[0]), 13, c=Qt.PenCapStyle.RoundCap))
            painter.drawPoint(point)
            # Above the point, on the side where the curve is lower.
            is_left = step == last or (step > 0 and curve[step + 1] > curve[step])
            spot = QRectF(point.x() + (-4 if is_left else 8), point.y() - 36, 0, 30)
            write(painter, spot, note, bold, inks[0], RIGHT if is_left else LEFT)

    return Drawing(width, area.bottom() + 32, paint)


def _printout(printout: Printout, width: float) -> Drawing:
    face = font(19, is_code=True)
    box = QRectF(0, 0, width, height_of(printout.text, face, width))
    ink = theme().error if printout.is_error else theme().text
    return Drawing(width, box.height(), lambda p: write(p, box, printout.text, face, ink, WRAPPED))
