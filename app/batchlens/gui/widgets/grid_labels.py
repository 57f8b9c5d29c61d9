"""The text on a panel's cells, measured once and kept, so scrolling measures only what is new."""

from functools import lru_cache
from typing import Any

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QPainter

from batchlens.core.arrays import Array
from batchlens.core.batch.colours import Colours
from batchlens.gui.theme import theme
from batchlens.gui.widgets.cells import (
    DARK_INK,
    LIGHT_INK,
    Cells,
    Mark,
    letter_widths,
    needs_shaping,
    token_font,
)

_MOST_KEPT = 20_000
# A line of text, half its width, and its baseline within its cell.
Line = tuple[str, int, int]


class LabelPainter:
    def __init__(self, cells: Cells, font: QFont, cell_height: float) -> None:
        self._cells = cells
        self._use_font(font, "")
        self._labels: dict[Any, list[Line]] = {}
        self._pitch = self._metrics.height() * 0.9
        self._baseline = (cell_height - self._metrics.height()) / 2 + self._metrics.ascent()

    def draw(
        self, painter: QPainter, edges: Array, tops: Array, block: tuple[Array, Colours, Array]
    ) -> None:
        """`edges` are those of the block's columns, and `tops` those of its lines."""
        values, colours, marks = block
        if len(self._labels) > _MOST_KEPT:
            self._labels.clear()
        is_faint = (marks == Mark.PADDING.value) | (marks == Mark.IGNORED.value)
        is_plain = ~is_faint & (marks != Mark.ABSENT.value)
        is_light = colours @ np.array([0.299, 0.587, 0.114]) > 135
        middles, reaches = (edges[:-1] + edges[1:]) // 2, np.diff(edges) // 2 - 1
        draw, labels = painter.drawText, self._labels
        for ink, chosen in (
            (DARK_INK, is_plain & is_light),
            (LIGHT_INK, is_plain & ~is_light),
            (theme().muted, is_faint),
        ):
            # Before the font is set, which a new label may change.
            shown = [labels.get(value) or self._lay_out(value) for value in values[chosen].tolist()]
            painter.setFont(self._font)
            painter.setPen(QColor(ink))
            lines, columns = np.nonzero(chosen)
            places = middles[columns].tolist(), reaches[columns].tolist(), tops[lines].tolist()
            for label, middle, reach, top in zip(shown, *places, strict=True):
                for text, half, down in label:
                    if half <= reach:
                        draw(middle - half, top + down, text)
                    else:
                        draw(middle - reach, top + down, self._shortened(text, 2 * reach))

    def _use_font(self, font: QFont, letters: str) -> None:
        self._font, self._is_ascii = token_font(font, letters), letters.isascii()
        self._is_shaped = needs_shaping(letters)
        self._metrics = metrics = QFontMetricsF(self._font)
        self._letter_width = letter_widths(self._font)
        # Words that share a beginning, as <|im_start|> and <|im_end|> do, still differ.
        middle = Qt.TextElideMode.ElideMiddle
        mode = middle if self._cells.holds_tokens else Qt.TextElideMode.ElideRight
        self._shortened = lru_cache(_MOST_KEPT)(
            lambda text, width: metrics.elidedText(text, mode, width)
        )

    def _lay_out(self, value: Any) -> list[Line]:
        texts = self._cells.label(value)
        baseline = self._baseline - self._pitch * (len(texts) - 1) / 2
        lines = self._labels[value] = []
        for text in texts:
            lines.append((text, int(self._width_of(text) / 2), round(baseline)))
            baseline += self._pitch
        return lines

    def _width_of(self, text: str) -> float:
        if text.isascii():
            return sum(map(self._letter_width, text))
        if self._is_ascii or (not self._is_shaped and needs_shaping(text)):
            self._use_font(self._font, text)
        return self._metrics.horizontalAdvance(text)
