"""The text on a panel's cells, measured once and kept, so scrolling measures only what is new."""

from functools import lru_cache
from itertools import pairwise
from operator import add
from typing import Any

import numpy as np
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QPaintEngine, QPainter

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
_MOST_SPACES = 8
_LIGHTNESS = np.array([0.299, 0.587, 0.114], np.float32)
# A line of text, its width, and its baseline within its cell.
Line = tuple[str, float, int]


class LabelPainter:
    def __init__(self, cells: Cells, font: QFont, cell_height: float) -> None:
        self._cells = cells
        self._use_font(font, "")
        # No label so far has a space or a letter that might not add up.
        self._is_plain = True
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
        is_light = colours.astype(np.float32) @ _LIGHTNESS > 135
        middles, rooms, labels = (edges[:-1] + edges[1:]) // 2, np.diff(edges) - 2, self._labels
        for ink, chosen in (
            (DARK_INK, is_plain & is_light),
            (LIGHT_INK, is_plain & ~is_light),
            (theme().muted, is_faint),
        ):
            shown = [labels.get(value) or self._lay_out(value) for value in values[chosen].tolist()]
            painter.setPen(QColor(ink))
            lines, columns = np.nonzero(chosen)
            for line in zip(*shown, strict=True):
                texts, measured, downs = map(list, zip(*line, strict=True))
                widths, room = np.array(measured), rooms[columns]
                for index in np.flatnonzero(widths > room).tolist():
                    texts[index] = self._shortened(texts[index], room.item(index))
                    widths[index] = self._width_of(texts[index])
                baselines = tops[lines] + downs
                self._write(painter, texts, middles[columns] - widths / 2, widths, baselines)

    def _write(
        self, painter: QPainter, texts: list[str], lefts: Array, widths: Array, baselines: Array
    ) -> None:
        """A call costs as much as its letters do. So a space is made as wide as the usual gap, and
        neighbours that are a whole number of spaces apart, as numbers are, share a call.
        """
        font, joins = QFont(self._font), np.zeros(len(texts), bool)
        is_raster = painter.paintEngine().type() == QPaintEngine.Type.Raster
        if is_raster and self._is_plain and len(texts) > 1:
            gaps, space = np.diff(lefts) - widths[:-1], self._letter_width(" ")
            usual = np.sort(gaps)[len(gaps) // 2]
            # Qt widens only the last of several spaces.
            more = (gaps - usual) / space
            is_whole = np.abs(more - more.round().clip(0, _MOST_SPACES)) < 0.01
            joins[1:] = is_whole & (np.diff(baselines) == 0) & (widths[:-1] > 0)
            spaces = np.append(0, more.round() + 1).astype(int) * joins
            texts = list(map(add, map(" ".__mul__, spaces.tolist()), texts))
            font.setWordSpacing(usual - space)
        painter.setFont(font)
        firsts = np.flatnonzero(~joins)
        starts = map(QPointF, lefts[firsts].tolist(), baselines[firsts].tolist())
        for start, (first, stop) in zip(starts, pairwise([*firsts.tolist(), None]), strict=True):
            painter.drawText(start, "".join(texts[first:stop]))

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
        for text in (*texts, "")[: self._cells.lines]:
            lines.append((text, self._width_of(text), round(baseline)))
            self._is_plain &= text.isascii() and " " not in text
            baseline += self._pitch
        return lines

    def _width_of(self, text: str) -> float:
        if text.isascii():
            return sum(map(self._letter_width, text))
        if self._is_ascii or (not self._is_shaped and needs_shaping(text)):
            self._use_font(self._font, text)
        return self._metrics.horizontalAdvance(text)
