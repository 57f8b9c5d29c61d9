"""Lucide's line icons, in the colours of the theme."""

from functools import cache

from PySide6.QtCore import Qt
from PySide6.QtGui import QIcon, QPainter, QPixmap
from PySide6.QtSvg import QSvgRenderer

from batchlens.gui.theme import LINE_ICONS, theme

# In pixels: enough for a large font on a dense screen.
_SIDES = (16, 32, 96)


def icon(name: str, colour: str | None = None) -> QIcon:
    return _drawn(name, colour or theme().text, theme().faint)


@cache
def _drawn(name: str, ink: str, disabled_ink: str) -> QIcon:
    drawing, result = (LINE_ICONS / f"{name}.svg").read_bytes(), QIcon()
    for mode, colour in (QIcon.Mode.Normal, ink), (QIcon.Mode.Disabled, disabled_ink):
        renderer = QSvgRenderer(drawing.replace(b"currentColor", colour.encode()))
        for side in _SIDES:
            picture = QPixmap(side, side)
            picture.fill(Qt.GlobalColor.transparent)
            with QPainter(picture) as painter:
                renderer.render(painter)
            result.addPixmap(picture, mode)
    return result
