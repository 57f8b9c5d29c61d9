"""Small pieces that every panel uses. Labels are plain text, so `<pad>` is never markup."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

from PySide6.QtCore import QEvent, QSize, Qt
from PySide6.QtGui import QFont, QFontDatabase, QPainter, QPaintEvent, QPalette
from PySide6.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QMenu,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QSplitter,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from batchlens.gui.icons import icon

Widget = TypeVar("Widget", bound=QWidget)
Button = TypeVar("Button", bound=QToolButton)


class Grown(NamedTuple):
    """In a row or a column, it takes this share of the room that is left."""

    item: QWidget | QLayout
    share: int = 1


# An int stands for a stretchable space.
Item = QWidget | QLayout | Grown | int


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
    return _wired(widget, name, on_click)


def icon_button(icon_name: str, name: str, on_click: Callable[[], object]) -> IconButton:
    """Like `tool_button`, with one of the files in icons/lucide."""
    widget = IconButton(autoRaise=True)
    widget.show_icon(icon_name)
    return _wired(widget, name, on_click)


def toggle_button(text: str, name: str, on_click: Callable[[], object]) -> QToolButton:
    """Like `tool_button`, and it stays down until the next click."""
    widget = tool_button(text, name, on_click)
    widget.setCheckable(True)
    return widget


def link_button(text: str, name: str, on_click: Callable[[], object]) -> QToolButton:
    """Like `tool_button`, and no higher than a line of text."""
    widget = tool_button(text, name, on_click)
    widget.setAutoRaise(True)
    widget.setFixedHeight(widget.fontMetrics().height() + 2)
    widget.setProperty("isLink", True)
    return widget


def menu_button(text: str, menu: QMenu) -> QToolButton:
    widget = named(QToolButton(popupMode=QToolButton.ToolButtonPopupMode.InstantPopup), text)
    # The space keeps the arrow clear of the text.
    widget.setText(f"{text} ")
    widget.setMenu(menu)
    return widget


def zoom_buttons(
    zoom_by: Callable[[float], object],
    step: float,
    whole: str,
    fit: Callable[[], object],
    *more: QWidget,
) -> QWidget:
    """`whole` names what `fit` shows."""
    return holder(
        row(
            icon_button("zoom-out", "Zoom out (-)", lambda: zoom_by(1 / step)),
            icon_button("zoom-in", "Zoom in (+)", lambda: zoom_by(step)),
            tool_button("Fit all", f"Show the whole {whole} (0)", fit),
            *more,
            spacing=3,
        )
    )


def narrow_choice(name: str, letters: int = 4) -> QComboBox:
    """A box whose long entries never widen the window."""
    policy = QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
    return named(QComboBox(sizeAdjustPolicy=policy, minimumContentsLength=letters), name)


def entries_of(box: QComboBox) -> list[str]:
    return [box.itemText(index) for index in range(box.count())]


def _wired(widget: Button, name: str, on_click: Callable[[], object]) -> Button:
    widget.setToolTip(name)
    widget.clicked.connect(lambda: on_click())
    return named(widget, name)


def row(*items: Item, margin: int = 0, spacing: int = 6) -> QBoxLayout:
    return _filled(QHBoxLayout(), items, margin, spacing)


def column(*items: Item, margin: int = 0, spacing: int = 6) -> QBoxLayout:
    return _filled(QVBoxLayout(), items, margin, spacing)


def splitter(orientation: Qt.Orientation, *parts: Grown) -> QSplitter:
    widget = QSplitter(orientation, childrenCollapsible=False, handleWidth=8)
    for part, _ in parts:
        widget.addWidget(holder(part) if isinstance(part, QLayout) else part)
    widget.setSizes([1000 * share for _, share in parts])
    return widget


def holder(layout: QLayout) -> QWidget:
    widget = QWidget()
    widget.setLayout(layout)
    return widget


def scrolling(layout: QLayout) -> QScrollArea:
    area = QScrollArea(widgetResizable=True)
    area.setFrameShape(QFrame.Shape.NoFrame)
    area.setWidget(holder(layout))
    return area


def settings_pane(layout: QLayout) -> QScrollArea:
    """It scrolls only up and down, and Tab goes straight to what it holds."""
    area = scrolling(layout)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    return area


def clear(layout: QLayout) -> None:
    while item := layout.takeAt(0):
        if widget := item.widget():
            widget.hide()
            widget.deleteLater()


def _filled(layout: QBoxLayout, items: tuple[Item, ...], margin: int, spacing: int) -> QBoxLayout:
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(spacing)
    for item in items:
        part, share = item if isinstance(item, Grown) else (item, 0)
        if isinstance(part, int):
            layout.addStretch(part)
        elif isinstance(part, QLayout):
            layout.addLayout(part, share)
        else:
            layout.addWidget(part, share)
    return layout
