"""Small pieces that every panel uses. Labels are plain text, so `<pad>` is never markup."""

from collections.abc import Callable
from typing import TypeVar

from PySide6.QtCore import QEvent, QSize, Qt
from PySide6.QtGui import QFont, QPainter, QPaintEvent, QPalette
from PySide6.QtWidgets import (
    QBoxLayout,
    QHBoxLayout,
    QLabel,
    QLayout,
    QPushButton,
    QSizePolicy,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from batchlens.gui.icons import icon

Widget = TypeVar("Widget", bound=QWidget)
# An int stands for a stretchable space.
Item = QWidget | QLayout | int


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


def label(text: str = "", *, bold: bool = False, muted: bool = False, wrap: bool = False) -> QLabel:
    widget = _Label()
    widget.setTextFormat(Qt.TextFormat.PlainText)
    widget.setText(text)
    widget.setWordWrap(wrap)
    if bold:
        font = QFont()
        font.setBold(True)
        widget.setFont(font)
    if muted:
        widget.setForegroundRole(QPalette.ColorRole.PlaceholderText)
    return widget


def shrinkable(widget: QLabel) -> QLabel:
    """A label that ends in … when long, and never widens the window."""
    widget.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
    return widget


def heading(text: str) -> QLabel:
    return label(text.upper(), bold=True, muted=True)


def without_mnemonic(text: str) -> str:
    """For users' text on a button, tab or menu item, where & would mark a shortcut."""
    return text.replace("&", "&&")


def button(text: str, on_click: Callable[[], object]) -> QPushButton:
    widget = QPushButton(without_mnemonic(text))
    widget.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
    widget.clicked.connect(lambda: on_click())
    return widget


class IconButton(QToolButton):
    """Its icon follows the theme and the size of the font."""

    icon_name = ""

    def show_icon(self, name: str) -> None:
        self.icon_name, side = name, max(self.fontMetrics().height(), 16)
        self.setIcon(icon(name))
        self.setIconSize(QSize(side, side))

    def changeEvent(self, event: QEvent) -> None:
        looks = (QEvent.Type.StyleChange, QEvent.Type.PaletteChange, QEvent.Type.FontChange)
        if event.type() in looks and self.icon_name:
            self.show_icon(self.icon_name)
        super().changeEvent(event)


def tool_button(text: str, name: str, on_click: Callable[[], object]) -> QToolButton:
    """A button that shows a short text, and has `name` for screen readers and as its tooltip."""
    widget = QToolButton()
    widget.setText(text)
    _wire(widget, name, on_click)
    return widget


def icon_button(icon_name: str, name: str, on_click: Callable[[], object]) -> IconButton:
    """Like `tool_button`, with one of the files in icons/lucide."""
    widget = IconButton(autoRaise=True)
    widget.show_icon(icon_name)
    _wire(widget, name, on_click)
    return widget


def _wire(widget: QToolButton, name: str, on_click: Callable[[], object]) -> None:
    widget.setAccessibleName(name)
    widget.setToolTip(name)
    widget.clicked.connect(lambda: on_click())


def row(*items: Item, margin: int = 0) -> QBoxLayout:
    return _filled(QHBoxLayout(), items, margin)


def column(*items: Item, margin: int = 0) -> QBoxLayout:
    return _filled(QVBoxLayout(), items, margin)


def holder(layout: QLayout) -> QWidget:
    widget = QWidget()
    widget.setLayout(layout)
    return widget


def clear(layout: QLayout) -> None:
    while item := layout.takeAt(0):
        if widget := item.widget():
            widget.hide()
            widget.deleteLater()


def _filled(layout: QBoxLayout, items: tuple[Item, ...], margin: int) -> QBoxLayout:
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(6)
    for item in items:
        if isinstance(item, int):
            layout.addStretch(item)
        elif isinstance(item, QLayout):
            layout.addLayout(item)
        else:
            layout.addWidget(item)
    return layout
