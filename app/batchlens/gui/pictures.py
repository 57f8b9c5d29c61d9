"""Any widget as PNG, as SVG or on the clipboard."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from PySide6.QtCore import QBuffer, QPoint
from PySide6.QtGui import QPainter, QPixmap
from PySide6.QtWidgets import QWidget

from batchlens.core.errors import InputError
from batchlens.gui.views.view import View
from batchlens.saving import saving


def require_picture_format(path: Path) -> str:
    if path.suffix.lower() not in (".png", ".svg"):
        raise InputError(f"Cannot draw {path.name}: the name must end in .png or .svg.")
    return path.suffix.lower()


def picture_of(widget: QWidget) -> QPixmap:
    with _without_controls(widget):
        return widget.grab()


def save_picture(widget: QWidget, path: Path) -> None:
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    if require_picture_format(path) == ".png":
        picture_of(widget).save(buffer, "PNG", 80)
    else:
        _draw_svg(widget, buffer)
    with saving(path) as file:
        file.write(buffer.data().data())


def _draw_svg(widget: QWidget, buffer: QBuffer) -> None:
    from PySide6.QtSvg import QSvgGenerator

    generator = QSvgGenerator(QSvgGenerator.SvgVersion.Svg11)
    generator.setOutputDevice(buffer)
    generator.setResolution(widget.logicalDpiX())
    generator.setSize(widget.size())
    generator.setViewBox(widget.rect())
    generator.setTitle("Batchlens")
    with _without_controls(widget), QPainter(generator) as painter:
        widget.render(painter, QPoint())


@contextmanager
def _without_controls(widget: QWidget) -> Iterator[None]:
    controls = widget.controls if isinstance(widget, View) else None
    if controls is None or not controls.isVisible():
        yield
        return
    controls.hide()
    try:
        yield
    finally:
        controls.show()
