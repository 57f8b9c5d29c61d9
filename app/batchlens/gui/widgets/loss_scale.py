"""The scale of the colours that stand for each token's loss."""

import numpy as np
from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from batchlens.gui.theme import theme
from batchlens.gui.widgets.grid_painter import colour_image
from batchlens.gui.widgets.passage_colours import loss_colours


class LossScale(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        self._ends = "", ""

    def show_range(self, highest: float) -> None:
        self._ends = " loss 0", f"{highest:.1f} nats or more "
        self.setAccessibleName(f"Scale: {' to '.join(map(str.strip, self._ends))}")
        self.updateGeometry()
        self.update()

    def sizeHint(self) -> QSize:
        metrics = self.fontMetrics()
        words = metrics.horizontalAdvance("".join(self._ends))
        return QSize(words + 4 * metrics.height(), metrics.height() + 4)

    def paintEvent(self, _event: QPaintEvent) -> None:
        box, flag = QRectF(self.rect()), Qt.AlignmentFlag
        with QPainter(self) as painter:
            painter.drawImage(box, colour_image(loss_colours(np.linspace(0, 1, 64)[None])))
            painter.setPen(QColor(theme().text))
            for side, words in zip((flag.AlignLeft, flag.AlignRight), self._ends, strict=True):
                painter.drawText(box, side | flag.AlignVCenter, words)
