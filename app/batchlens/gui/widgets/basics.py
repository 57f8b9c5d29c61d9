"""Small pieces that every panel uses. Labels are plain text, so `<pad>` is never markup."""

from typing import TypeVar

from PySide6.QtCore import Qt
from PySide6.QtGui import QFont, QFontDatabase, QPainter, QPaintEvent, QPalette
from PySide6.QtWidgets import QComboBox, QLabel, QSizePolicy, QWidget

from batchlens.gui.icons import icon

Widget = TypeVar("Widget", bound=QWidget)


def named(widget: Widget, name: str) -> Widget:
    """Give a widget the name that screen readers announce."""
    widget.setAccessibleName(name)
    return widget


class _Label(QLabel):
    def paintEvent(self, event: QPaintEvent) -> None:
        room, metrics = self.contentsRect(), self.fontMetrics()
        is_one_line = not self.wordWrap() and "\n" not in self.text()
        is_plain = self.textFormat() == Qt.TextFormat.PlainText
        if not (
            is_one_line and is_plain and metrics.horizontalAdvance(self.text()) > room.width() + 2
        ):
            super().paintEvent(event)
            return
        with QPainter(self) as painter:
            text = metrics.elidedText(self.text(), Qt.TextElideMode.ElideRight, room.width())
            painter.drawText(room, self.alignment(), text)


def label(
    text: str = "",
    *,
    bold: bool = False,
    muted: bool = False,
    wrap: bool = False,
    shrinks: bool = False,
) -> QLabel:
    """One that `shrinks` ends in … when long, and never widens the window."""
    widget = _Label()
    widget.setTextFormat(Qt.TextFormat.PlainText)
    widget.setText(text)
    widget.setWordWrap(wrap)
    if bold:
        widget.setFont(bolded(QFont()))
    if muted:
        widget.setForegroundRole(QPalette.ColorRole.PlaceholderText)
    if shrinks:
        widget.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
    return widget


def heading(text: str, shrinks: bool = False) -> QLabel:
    return label(text.upper(), bold=True, muted=True, shrinks=shrinks)


def bolded(font: QFont) -> QFont:
    bold = QFont(font)
    bold.setBold(True)
    return bold


def code_font(beside: QWidget, scale: float = 1) -> QFont:
    font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
    font.setPointSizeF(beside.font().pointSizeF() * scale)
    return font


def icon_label(name: str, colour: str) -> QLabel:
    widget = QLabel(alignment=Qt.AlignmentFlag.AlignTop)
    widget.setPixmap(icon(name, colour).pixmap(widget.fontMetrics().height()))
    return widget


def narrow_choice(name: str, letters: int = 4) -> QComboBox:
    """A box whose long entries never widen the window."""
    policy = QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
    return named(QComboBox(sizeAdjustPolicy=policy, minimumContentsLength=letters), name)


def entries_of(box: QComboBox) -> list[str]:
    return [box.itemText(index) for index in range(box.count())]
