"""The text on a panel's cells, laid out once and kept, so scrolling lays out only what is new."""

from typing import Any

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QPainter, QStaticText, QTransform

from batchlens.core.arrays import Array
from batchlens.core.colours import Colours
from batchlens.gui.theme import theme
from batchlens.gui.widgets.cells import DARK_INK, LIGHT_INK, Cells, Mark
from batchlens.gui.widgets.grid_layout import ScrolledPanel

_MOST_KEPT = 20_000
_PLAIN_TEXT = Qt.TextFormat.PlainText
_UNMOVED = QTransform()

# A laid-out line of text, and its offset within its cell.
Line = tuple[QStaticText, int, int]


class LabelPainter:
    def __init__(self, cells: Cells, font: QFont) -> None:
        self._cells, self._font = cells, QFont(font)
        # Coloured fringes are slower to draw, and look wrong on coloured cells.
        self._font.setStyleStrategy(QFont.StyleStrategy.NoSubpixelAntialias)
        self._font.setKerning(False)
        self._metrics = QFontMetricsF(self._font)
        self._line_height = self._metrics.height()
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
        painter.setFont(self._font)
        is_faint = (marks == Mark.PADDING) | (marks == Mark.IGNORED)
        is_plain = ~is_faint & (marks != Mark.ABSENT)
        is_light = colours @ np.array([0.299, 0.587, 0.114]) > 135
        draw, labels = painter.drawStaticText, self._labels
        for ink, chosen in (
            (DARK_INK, is_plain & is_light),
            (LIGHT_INK, is_plain & ~is_light),
            (theme().muted, is_faint),
        ):
            painter.setPen(QColor(ink))
            lines, columns = np.nonzero(chosen)
            lefts = (whole.left() + columns * panel.cell_width).astype(int).tolist()
            tops = (whole.top() + lines * panel.cell_height).astype(int).tolist()
            for value, left, top in zip(values[chosen].tolist(), lefts, tops, strict=True):
                for text, across, down in labels.get(value) or self._lay_out(value, panel):
                    draw(left + across, top + down, text)

    def _lay_out(self, value: Any, panel: ScrolledPanel) -> list[Line]:
        texts, room = self._cells.label(value), panel.cell_width - 4
        pitch = self._line_height * 0.9
        top = (panel.cell_height - pitch * (len(texts) - 1) - self._line_height) / 2
        lines = []
        for index, text in enumerate(texts):
            static = QStaticText(text)
            static.setTextFormat(_PLAIN_TEXT)
            # Drawing reuses this layout, so the text is measured only once.
            static.prepare(_UNMOVED, self._font)
            if (width := static.size().width()) > room:
                static.setText(self._metrics.elidedText(text, Qt.TextElideMode.ElideRight, room))
                width = static.size().width()
            lines.append(
                (static, round((panel.cell_width - width) / 2), round(top + index * pitch))
            )
        self._labels[value] = lines
        return lines
