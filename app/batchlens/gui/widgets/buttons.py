"""Buttons that are given their action, and their name for screen readers, as they are made."""

from collections.abc import Callable
from typing import TypeVar

from PySide6.QtCore import QEvent, QSize
from PySide6.QtWidgets import QMenu, QPushButton, QSizePolicy, QToolButton, QWidget

from batchlens.gui.icons import icon
from batchlens.gui.widgets.basics import named
from batchlens.gui.widgets.layouts import holder, row

Button = TypeVar("Button", bound=QToolButton)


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


def _wired(widget: Button, name: str, on_click: Callable[[], object]) -> Button:
    widget.setToolTip(name)
    widget.clicked.connect(lambda: on_click())
    return named(widget, name)
