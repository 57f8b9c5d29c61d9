"""Read-only text in runs of several looks, whose letters stand for places in another text."""

import bisect
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor, QFont, QTextCharFormat, QTextCursor
from PySide6.QtWidgets import QFrame, QPlainTextEdit, QTextEdit

from batchlens.gui.theme import theme


@dataclass(frozen=True)
class TextRun:
    text: str
    # The place that its first letter stands for. If `is_copy`, its letters count on from there.
    place: int
    is_copy: bool = True
    ink: str | None = None
    paper: str | None = None
    is_bold: bool = False
    is_struck: bool = False

    def look(self) -> QTextCharFormat:
        look = QTextCharFormat()
        look.setForeground(QColor(self.ink or theme().text))
        if self.paper:
            look.setBackground(QColor(self.paper))
        look.setFontWeight(QFont.Weight.Bold if self.is_bold else QFont.Weight.Normal)
        look.setFontStrikeOut(self.is_struck)
        return look


class MarkedText(QPlainTextEdit):
    # The user put the cursor on this place.
    chosen = Signal(int)

    def __init__(self, name: str) -> None:
        super().__init__(readOnly=True, undoRedoEnabled=False, tabChangesFocus=True)
        self.setAccessibleName(name)
        self.setFrameShape(QFrame.Shape.NoFrame)
        flags = Qt.TextInteractionFlag
        self.setTextInteractionFlags(flags.TextSelectableByMouse | flags.TextSelectableByKeyboard)
        self._runs: Sequence[TextRun] = ()
        # Where each run begins, in Qt's units.
        self._starts = [0]
        self._is_drawing = False
        self.cursorPositionChanged.connect(self._report_cursor)

    def show_runs(self, runs: Sequence[TextRun]) -> None:
        self._is_drawing = True
        self._runs, self._starts = runs, [0, *accumulate(_units(run.text) for run in runs)]
        self.clear()
        cursor = QTextCursor(self.document())
        cursor.beginEditBlock()
        for run in runs:
            # Qt would make one position of "\r\n".
            cursor.insertText(run.text.replace("\r", "␍"), run.look())
        cursor.endEditBlock()
        self.moveCursor(QTextCursor.MoveOperation.Start)
        self._is_drawing = False

    def mark(self, places: range) -> None:
        """Highlight these places, and bring them into view."""
        look = TextRun("", 0, ink=theme().canvas, paper=theme().accent).look()
        marks = []
        for run, start in zip(self._runs, self._starts, strict=False):
            first, stop = max(places.start - run.place, 0), places.stop - run.place
            if run.is_copy and first < min(stop, len(run.text)):
                cursor = QTextCursor(self.document())
                cursor.setPosition(start + _units(run.text[:stop]))
                cursor.setPosition(
                    start + _units(run.text[:first]), QTextCursor.MoveMode.KeepAnchor
                )
                marks.append(QTextEdit.ExtraSelection())
                marks[-1].cursor, marks[-1].format = cursor, look
        self.setExtraSelections(marks)
        if marks and not self.hasFocus():
            self._is_drawing = True
            cursor.clearSelection()
            self.setTextCursor(cursor)
            self._is_drawing = False

    def _report_cursor(self) -> None:
        if self._is_drawing or not self._runs:
            return
        position = self.textCursor().position()
        number = min(bisect.bisect(self._starts, position), len(self._runs)) - 1
        run = self._runs[number]
        before = run.text.encode("utf-16-le")[: 2 * (position - self._starts[number])]
        offset = min(len(before.decode("utf-16-le", "ignore")), len(run.text) - 1)
        self.chosen.emit(run.place + (offset if run.is_copy else 0))


def _units(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2
