"""Rows, columns and panes, each built by one call."""

from typing import NamedTuple

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QBoxLayout,
    QFrame,
    QHBoxLayout,
    QLayout,
    QScrollArea,
    QSplitter,
    QVBoxLayout,
    QWidget,
)


class Grown(NamedTuple):
    """In a row or a column, it takes this share of the room that is left."""

    item: QWidget | QLayout
    share: int = 1


# An int stands for a stretchable space.
Item = QWidget | QLayout | Grown | int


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
