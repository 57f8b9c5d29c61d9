"""A whole row in one strip: whose turn it is, what is trained, and which part is in view."""

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from batchlens.core.arrays import Array
from batchlens.core.batch.passage_script import Script
from batchlens.gui.theme import Theme, theme
from batchlens.gui.widgets.cells import rgb
from batchlens.gui.widgets.grid_painter import colour_image
from batchlens.gui.widgets.passage_colours import loss_colours, role_colour, untrained_colour
from batchlens.gui.widgets.passage_text import PassageText


class PassageOverview(QWidget):
    """Click or drag to go there."""

    def __init__(self, text: PassageText) -> None:
        super().__init__()
        self.setAccessibleName("Overview of the whole row")
        self._text = text
        self._lanes: dict[str, QImage] = {}
        self._drawn: tuple[Script, int, Theme] | None = None
        text.verticalScrollBar().valueChanged.connect(lambda: self.update())
        text.verticalScrollBar().rangeChanged.connect(lambda: self.update())

    def follow_text(self) -> None:
        script = self._text.script
        count = 0 if script is None else len(_lanes(script, 1))
        self.setFixedHeight(count * self.fontMetrics().height() + 4)
        self.setVisible(count > 0)
        self.update()

    def strip(self) -> QRectF:
        left = self.fontMetrics().horizontalAdvance("trained") + 8
        return QRectF(self.rect()).adjusted(left, 2, -2, -2)

    def paintEvent(self, _event: QPaintEvent) -> None:
        script, strip = self._text.script, self.strip()
        if script is None or strip.width() < 1:
            return
        if self._drawn != (script, self.width(), theme()):
            self._drawn = script, self.width(), theme()
            lanes = _lanes(script, int(strip.width()))
            self._lanes = {name: colour_image(colours[None]) for name, colours in lanes.items()}
        height = self.fontMetrics().height()
        scale, shown = strip.width() / len(script.text_of_piece), self._text.pieces_in_view()
        with QPainter(self) as painter:
            painter.setPen(QColor(theme().muted))
            for number, (name, image) in enumerate(self._lanes.items()):
                top = strip.top() + number * height
                painter.drawText(QRectF(0, top, strip.left(), height), name)
                painter.drawImage(QRectF(strip.left(), top + 1, strip.width(), height - 2), image)
            painter.setPen(QPen(QColor(theme().text), 2))
            left, width = strip.left() + shown.start * scale, max(len(shown) * scale, 3)
            painter.drawRect(QRectF(left, 1, width, self.height() - 2))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if (script := self._text.script) and event.buttons() & Qt.MouseButton.LeftButton:
            strip, count = self.strip(), len(script.text_of_piece)
            piece = int((event.position().x() - strip.left()) / strip.width() * count)
            self._text.scroll_to(int(script.steps[min(max(piece, 0), count - 1)]), 0.5)


def _lanes(script: Script, width: int) -> dict[str, Array]:
    """RGB for each column. One trained token among thousands still gets its column."""
    passage, count = script.passage, len(script.text_of_piece)
    columns = min(width, count)
    firsts, plain = script.steps[np.arange(columns) * count // columns], rgb(untrained_colour())
    lanes = {}
    if passage.turns is not None:
        palette = [*(rgb(role_colour(role)) for role in passage.turns.roles), plain]
        lanes["role"] = np.array(palette, np.uint8)[np.maximum.reduceat(passage.turns.turn, firsts)]
    if passage.predicts is not None:
        trained = np.logical_or.reduceat(passage.trained, firsts)[:, None]
        lanes["trained"] = np.where(trained, rgb(theme().good), plain).astype(np.uint8)
    if passage.losses is not None:
        losses = np.fmax.reduceat(passage.losses, firsts)
        colours = loss_colours(losses / passage.chance_loss)
        lanes["loss"] = np.where(np.isnan(losses)[:, None], plain, colours).astype(np.uint8)
    return lanes
