"""A diagram that paints itself."""

import math

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QSizePolicy, QWidget

from batchlens.gui.theme import theme

CENTRE = Qt.AlignmentFlag.AlignCenter
LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
_SMALLEST_TEXT = 0.72


class Figure(QWidget):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Expanding)

    def draw(self, painter: QPainter, area: QRectF, line: float) -> None:
        """`line` is the height of a line of text."""
        raise NotImplementedError

    def paintEvent(self, _event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self.draw(
                painter, QRectF(self.rect()).adjusted(1, 1, -1, -1), self.fontMetrics().height()
            )


def write(
    painter: QPainter,
    box: QRectF,
    text: str,
    ink: str | None = None,
    *,
    bold: bool = False,
    align: Qt.AlignmentFlag = CENTRE,
) -> None:
    """One line of plain text, made a little smaller, and then cut short, to fit its box."""
    font = QFont(painter.font())
    font.setBold(bold)
    width = QFontMetricsF(font).horizontalAdvance(text)
    if width > box.width():
        font.setPointSizeF(font.pointSizeF() * max(0.95 * box.width() / width, _SMALLEST_TEXT))
        text = QFontMetricsF(font).elidedText(text, Qt.TextElideMode.ElideRight, box.width())
    painter.save()
    painter.setFont(font)
    painter.setPen(QColor(ink or theme().text))
    painter.drawText(box, align | Qt.TextFlag.TextDontClip, text)
    painter.restore()


def translucent(colour: QColor | str, alpha: float) -> QColor:
    faint = QColor(colour)
    faint.setAlphaF(alpha)
    return faint


def frame(painter: QPainter, box: QRectF, is_marked: bool = False) -> None:
    look = theme()
    painter.setPen(QPen(QColor(look.accent if is_marked else look.line), 2.5 if is_marked else 1))
    painter.setBrush(QColor(look.canvas))
    painter.drawRoundedRect(box, 5, 5)


def round_step(at_least: float) -> float:
    """The smallest of 1, 2, 5, 10, 20 and so on, or of their tenths, that is large enough."""
    decade = 10.0 ** math.floor(math.log10(at_least))
    return next(decade * factor for factor in (1, 2, 5, 10) if decade * factor >= at_least)
