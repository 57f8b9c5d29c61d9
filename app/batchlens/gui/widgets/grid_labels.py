"""The text on a panel's cells, measured once and kept, so scrolling measures only what is new."""

from functools import cache
from typing import Any

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QPainter

from batchlens.core.arrays import Array
from batchlens.core.batch.colours import Colours
from batchlens.gui.theme import theme
from batchlens.gui.widgets.cells import DARK_INK, LIGHT_INK, Cells, Mark, needs_shaping, token_font
from batchlens.gui.widgets.grid_layout import ScrolledPanel

_MOST_KEPT = 20_000
# A line of text, and the offset of its baseline's start within its cell.
Line = tuple[str, int, int]


class LabelPainter:
    def __init__(self, cells: Cells, font: QFont) -> None:
        self._cells = cells
        self._use_font(font, is_shaped=False)
        self._line_height, self._ascent = self._metrics.height(), self._metrics.ascent()
        self._labels: dict[Any, list[Line]] = {}

    def draw(
        self,
        painter: QPainter,
        panel: ScrolledPanel,
        whole: QRectF,
        block: tuple[Array, Colours, Array],
    ) -> None:
        values, colours, marks = block
        if len(self._labels) > _MOST_KEPT:
            self._labels.clear()
        is_faint = (marks == Mark.PADDING) | (marks == Mark.IGNORED)
        is_plain = ~is_faint & (marks != Mark.ABSENT)
        is_light = colours @ np.array([0.299, 0.587, 0.114]) > 135
        draw, labels = painter.drawText, self._labels
        for ink, chosen in (
            (DARK_INK, is_plain & is_light),
            (LIGHT_INK, is_plain & ~is_light),
            (theme().muted, is_faint),
        ):
            # Before the font is set, which a new label may change.
            shown = [labels.get(v) or self._lay_out(v, panel) for v in values[chosen].tolist()]
            painter.setFont(self._font)
            painter.setPen(QColor(ink))
            lines, columns = np.nonzero(chosen)
            lefts = (whole.left() + columns * panel.cell_width).astype(int).tolist()
            tops = (whole.top() + lines * panel.cell_height).astype(int).tolist()
            for label, left, top in zip(shown, lefts, tops, strict=True):
                for text, across, down in label:
                    draw(left + across, top + down, text)

    def _use_font(self, font: QFont, is_shaped: bool) -> None:
        self._font, self._is_shaped = token_font(font, is_shaped), is_shaped
        self._metrics = QFontMetricsF(self._font)
        self._letter_width = cache(self._metrics.horizontalAdvance)

    def _lay_out(self, value: Any, panel: ScrolledPanel) -> list[Line]:
        texts, cell_width = self._cells.label(value), panel.cell_width
        pitch = self._line_height * 0.9
        baseline = (panel.cell_height - pitch * (len(texts) - 1) - self._line_height) / 2
        baseline += self._ascent
        lines = []
        for whole in texts:
            text, width = whole, self._width_of(whole)
            if width > cell_width - 4:
                text = self._metrics.elidedText(whole, Qt.TextElideMode.ElideRight, cell_width - 4)
                width = self._width_of(text)
            lines.append((text, round((cell_width - width) / 2), round(baseline)))
            baseline += pitch
        self._labels[value] = lines
        return lines

    def _width_of(self, text: str) -> float:
        if text.isascii():
            # Without kerning the letters add up, which is quicker than asking Qt.
            return sum(map(self._letter_width, text))
        if not self._is_shaped and needs_shaping(text):
            self._use_font(self._font, is_shaped=True)
        return self._metrics.horizontalAdvance(text)
