"""Where a grid's panels and cells go, for a size and a zoom."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSize
from PySide6.QtGui import QFontMetricsF

from batchlens.core.arrays import Array, Ints
from batchlens.gui.widgets.cells import Cells

# Below this zoom, labels would be too small to read.
LABELLED_ZOOM = 0.72
LARGEST_ZOOM = 4.0
# At a zoom of 1, as a share of the font's size.
LABEL_SIZE = 0.95
_LARGEST_FIT = 2.6
_SMALLEST_FIT = 0.85
_MARGIN = 6
_GAP = 8


@dataclass(frozen=True)
class PanelLayout:
    cells: Cells
    # The area that shows cells; headers and the title lie to its left and above it.
    area: QRectF
    # Where each column begins, from 0, and where the last one ends.
    edges: Array
    cell_height: float

    @property
    def width(self) -> float:
        return float(self.edges[-1])

    @property
    def cell_width(self) -> float:
        """On average."""
        return self.width / self.cells.shape[2]

    @property
    def row_height(self) -> float:
        return self.cell_height * self.cells.shape[1]

    @property
    def hidden_width(self) -> float:
        return max(self.width - self.area.width(), 0)

    @property
    def hidden_height(self) -> float:
        return max(self.cells.shape[0] * self.row_height - self.area.height(), 0)


@dataclass(frozen=True)
class ScrolledPanel(PanelLayout):
    # Where the first cell would be.
    left: float
    top: float

    @classmethod
    def of(cls, panel: PanelLayout, pixels_across: float, rows_down: float) -> "ScrolledPanel":
        left = panel.area.left() - round(min(pixels_across, panel.hidden_width))
        top = panel.area.top() - round(min(rows_down * panel.row_height, panel.hidden_height))
        return cls(panel.cells, panel.area, panel.edges, panel.cell_height, left, top)

    def visible(self) -> tuple[Ints, Ints]:
        """The lines and columns in view; of cells smaller than a pixel, one per pixel."""
        area = self.area
        top, left = self.cell_at(area.left(), area.top())
        bottom, right = self.cell_at(area.right() - 1e-3, area.bottom() - 1e-3)
        return _in_view(top, bottom, area.height()), _in_view(left, right, area.width())

    def rect(self, line: int, column: int, lines: int = 1, columns: int = 1) -> QRectF:
        left, right = self.edges.take((column, column + columns), mode="clip").tolist()
        height = self.cell_height
        return QRectF(self.left + left, self.top + line * height, right - left, lines * height)

    def place_at(self, point: QPointF) -> tuple[float, float]:
        """The row and the column, with their fractions."""
        column = np.interp(point.x() - self.left, self.edges, np.arange(len(self.edges)))
        return (min(point.y(), self.area.bottom()) - self.top) / self.row_height, float(column)

    def cell_at(self, x: float, y: float) -> tuple[int, int]:
        """The nearest line and column."""
        rows, lanes, _ = self.cells.shape
        line = min(max((y - self.top) // self.cell_height, 0), rows * lanes - 1)
        return int(line), int(self.edges[1:-1].searchsorted(x - self.left, "right"))


def _in_view(first: int, last: int, pixels: float) -> Ints:
    if last - first <= pixels:
        return np.arange(first, last + 1)
    return np.linspace(first, last, max(int(pixels), 1)).astype(np.int64)


class GridLayout:
    """Panels share their columns' widths and are stacked, so that their steps line up.

    A narrow second panel, such as the targets of windows, stands beside the first instead.
    """

    def __init__(
        self, panels: Sequence[Cells], size: QSize, metrics: QFontMetricsF, zoom: float | None
    ) -> None:
        """A zoom of None fills the view, but keeps the labels readable."""
        text_height = math.ceil(metrics.height())
        self.view_width = size.width()
        self.header_height = text_height
        self.header_width = max(_header_width(cells, metrics) for cells in panels)
        letter = metrics.horizontalAdvance("0")
        natural_widths = np.zeros(max(cells.shape[2] for cells in panels))
        for cells in panels:
            own = natural_widths[: cells.shape[2]]
            np.maximum(own, (cells.column_characters * LABEL_SIZE + 1.4) * letter, out=own)
        natural_heights = np.array([text_height * (cells.lines * 0.9 + 0.35) for cells in panels])
        above = [2 * text_height + 2 if cells.title else text_height for cells in panels]
        rows, lanes, columns = np.array([cells.shape for cells in panels]).T

        is_beside = _fit_side_by_side(
            panels, size.width() / natural_widths.mean(), size.width() / letter
        )
        if is_beside:
            width = max(size.width() - 2 * self.header_width - _GAP - _MARGIN, 2)
            height = max(size.height() - above[0] - _MARGIN, 1)
            natural_heights = (natural_heights * lanes).max() / lanes
            across = np.concatenate([natural_widths[:count] for count in columns])
            needed = across.sum(), rows[0] * lanes[0] * natural_heights[0]
        else:
            width = max(size.width() - self.header_width - _MARGIN, 1)
            height = max(size.height() - sum(above) - _GAP * len(panels), len(panels))
            across = natural_widths
            needed = across.sum(), (rows * lanes) @ natural_heights
        fit_across, fit_down = width / needed[0], height / needed[1]
        self.zoom = zoom = _settled_zoom(zoom, fit_across, fit_down)

        # Cells stretch into room that is left over: a little while labelled, fully in an overview.
        room = min(fit_across, max(zoom * 1.5, 1))
        edges = np.append(0, _column_widths(natural_widths, zoom, max(room, zoom)).cumsum())
        stretch = max(zoom, min(fit_down, max(zoom * 1.25, 1)))
        heights = _snapped(natural_heights * stretch)
        if is_beside:
            heights = (heights * lanes).min() / lanes
            widths = _shared_out(width, edges[columns], np.ones(2))
            shares = np.minimum(rows * lanes * heights, height).tolist()
        else:
            widths = np.minimum(edges[columns], width).tolist()
            shares = _shared_out(height, rows * lanes * heights, lanes.clip(max=6) * heights)

        self.panels: list[PanelLayout] = []
        left, top = 0.0, 2.0
        for index, cells in enumerate(panels):
            corner = left + self.header_width, top + above[index]
            area = QRectF(*corner, math.ceil(widths[index]), math.ceil(shares[index]))
            own_edges = edges[: columns[index] + 1]
            self.panels.append(PanelLayout(cells, area, own_edges, float(heights[index])))
            left, top = (area.right() + _GAP, top) if is_beside else (left, area.bottom() + _GAP)


def _fit_side_by_side(panels: Sequence[Cells], cells_across: float, letters_across: float) -> bool:
    if len(panels) != 2:
        return False
    (rows, lanes, columns), (other_rows, other_lanes, other_columns) = (p.shape for p in panels)
    is_narrow = other_columns < columns and other_columns <= cells_across / 3
    titles_fit = sum(len(cells.title + cells.subtitle) for cells in panels) * 0.9 < letters_across
    return rows == other_rows and lanes <= 8 * other_lanes and is_narrow and titles_fit


def _settled_zoom(asked: float | None, fit_across: float, fit_down: float) -> float:
    whole = min(fit_across, fit_down, _LARGEST_FIT)
    if asked is not None:
        return float(np.clip(asked, min(whole, 1), LARGEST_ZOOM))
    if whole >= _SMALLEST_FIT:
        return float(whole)
    # Shrinking the labels is worth it only if that brings much of the width into view.
    return float(np.clip(fit_across, _SMALLEST_FIT, 1)) if fit_across > _SMALLEST_FIT / 2 else 1.0


def _column_widths(natural: Array, zoom: float, room: float) -> Array:
    """Together `room` times the natural width. The narrow columns get what the zoom leaves over."""
    if zoom < LABELLED_ZOOM or natural.max() * zoom <= natural.mean() * room + 1e-6:
        return _snapped(np.full(len(natural), natural.mean() * room))
    lacking = natural.max() - natural
    return _snapped(natural * zoom + lacking * natural.sum() * (room - zoom) / lacking.sum())


def _snapped(sizes: Array) -> Array:
    """Whole pixels keep the lines between cells sharp and even."""
    return np.where(sizes >= 8, np.floor(sizes + 1e-6), sizes)


def _shared_out(room: float, wanted: Array, weights: Array) -> list[float]:
    """Divide by weight, passing on what a panel does not need."""
    shares = [0.0] * len(wanted)
    weight_left = float(weights.sum())
    for index in np.argsort(wanted / weights):
        shares[index] = min(float(wanted[index]), room * weights[index] / weight_left)
        room -= shares[index]
        weight_left -= weights[index]
    return shares


def header_text(cells: Cells, row: int, lane: int, is_first_in_view: bool = False) -> str:
    name = cells.lane_names[lane][:14] if lane < len(cells.lane_names) else ""
    cut = " ✂" if cells.cut is not None and cells.cut[row] else ""
    start = cells.row_label(row) + cut if lane == 0 or is_first_in_view else ""
    return f"{start}  {name}".strip() if cells.shape[1] > 1 else start


def _header_width(cells: Cells, metrics: QFontMetricsF) -> int:
    rows, lanes, _ = cells.shape
    sample = {*range(min(rows, 40)), rows - 1}
    longest = max(
        range(min(lanes, len(cells.lane_names))), key=lambda i: len(cells.lane_names[i]), default=0
    )
    texts = [header_text(cells, row, longest, True) for row in sample]
    if cells.cut is not None and cells.cut.any():
        texts.append(f"{cells.row_label(rows - 1)} ✂")
    return math.ceil(max(map(metrics.horizontalAdvance, texts))) + 2 * _MARGIN + 2
