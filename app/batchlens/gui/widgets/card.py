"""A large button with a small drawing of what it opens."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QColor, QKeyEvent, QPainter, QPaintEvent, QPen, QResizeEvent
from PySide6.QtWidgets import QAbstractButton, QGridLayout, QSizePolicy, QWidget

from batchlens.core.batch.colours import heat_colours, token_colours
from batchlens.gui.theme import Theme, theme
from batchlens.gui.widgets.basics import bolded
from batchlens.gui.widgets.cells import Mark, kept_colour, mark_colour
from batchlens.gui.widgets.keys import is_enter
from batchlens.gui.widgets.layouts import clear

_MARGIN = 10
# In lines of text.
_LEAST_WIDTH = 16
_TEXT_FLAGS = Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextWordWrap


class Card(QAbstractButton):
    """`sketch` is a grid of letters, its rows parted by spaces: see `_cell_colour`.

    A card with a `note` has its drawing above the words, and one without has it beside them.
    """

    def __init__(
        self, title: str, sketch: str, on_click: Callable[[], object], note: str = ""
    ) -> None:
        super().__init__()
        self.title, self._note, self._rows = title, note, sketch.split()
        self.setAccessibleName(title)
        self.setAccessibleDescription(note)
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.clicked.connect(lambda: on_click())

    def sizeHint(self) -> QSize:
        line = self.fontMetrics().height()
        return QSize(12 * line, (7 if self._note else 2) * line + 2 * _MARGIN)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if is_enter(event):
            self.click()
        else:
            super().keyPressEvent(event)

    def paintEvent(self, _event: QPaintEvent) -> None:
        look, line = theme(), self.fontMetrics().height()
        inside = QRectF(self.rect()).adjusted(_MARGIN, _MARGIN, -_MARGIN, -_MARGIN)
        edge = look.accent if self.hasFocus() or self.underMouse() else look.line
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(QColor(edge), 2 if self.hasFocus() else 1))
            painter.setBrush(QColor(look.canvas))
            painter.drawRoundedRect(QRectF(self.rect()).adjusted(1.5, 1.5, -1.5, -1.5), 7, 7)
            if self._note:
                self._draw_sketch(painter, inside.adjusted(0, 0, 0, -2.5 * line))
                words = inside.adjusted(0, 5 * line, 0, -line)
                painter.setPen(QColor(look.muted))
                painter.drawText(words.translated(0, line), _TEXT_FLAGS, self._note)
                painter.setFont(bolded(self.font()))
            else:
                self._draw_sketch(painter, QRectF(inside.left(), inside.top(), 3 * line, 2 * line))
                words = inside.adjusted(3 * line + _MARGIN, -_MARGIN, 0, _MARGIN)
            painter.setPen(QColor(look.text))
            painter.drawText(words, _TEXT_FLAGS, self.title)

    def _draw_sketch(self, painter: QPainter, box: QRectF) -> None:
        width, height = box.width() / len(self._rows[0]), box.height() / len(self._rows)
        gap = 2 if self._note else 1
        painter.setPen(Qt.PenStyle.NoPen)
        for down, letters in enumerate(self._rows):
            for across, letter in enumerate(letters):
                left, top = box.left() + across * width, box.top() + down * height
                painter.setBrush(_cell_colour(letter, theme()))
                painter.drawRoundedRect(QRectF(left, top, width - gap, height - gap), gap, gap)


class CardGrid(QWidget):
    """As many cards in a row as there is room for."""

    def __init__(self) -> None:
        super().__init__()
        self.cards: Sequence[Card] = ()
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(6)

    def show_cards(self, cards: Sequence[Card]) -> None:
        clear(self._grid)
        self.cards = cards
        self._arrange()

    def resizeEvent(self, _event: QResizeEvent) -> None:
        self._arrange()

    def _arrange(self) -> None:
        columns = max(self.width() // (_LEAST_WIDTH * self.fontMetrics().height()), 1)
        for index, card in enumerate(self.cards):
            self._grid.removeWidget(card)
            self._grid.addWidget(card, *divmod(index, columns))


@cache
def _cell_colour(letter: str, look: Theme) -> QColor:
    """A digit is a reading and a small letter a token. The others are in the table."""
    if letter.isdigit():
        return QColor(*heat_colours(np.array(int(letter)), 0, 9).tolist())
    if letter.islower():
        return QColor(*token_colours(np.array(ord(letter))).tolist())
    colours = {
        "S": mark_colour(Mark.SPECIAL),
        "U": mark_colour(Mark.UNKNOWN),
        "K": kept_colour(),
        "E": look.error,
        "X": look.accent,
        "Y": look.warning,
        "-": look.padding,
        ".": look.canvas,
    }
    return QColor(colours[letter])
