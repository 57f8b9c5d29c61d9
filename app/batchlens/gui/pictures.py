"""Any widget as PNG, as SVG or on the clipboard."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from html import escape
from pathlib import Path

from PySide6.QtCore import QBuffer, QEvent, QPoint, QRect, QSize
from PySide6.QtGui import QFont, QFontInfo, QImage, QPainter, QPicture, QPixmap, QRegion
from PySide6.QtWidgets import QApplication, QWidget

from batchlens.core.errors import InputError
from batchlens.gui.views.view import View
from batchlens.readers.stored.saving import saving

_FONT_FAMILY = re.compile(r'(<[^<>]*\sfont-family=")([^"]*)')
# XML has no way to write these.
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def require_picture_format(path: Path) -> str:
    if path.suffix.lower() not in (".png", ".svg"):
        raise InputError(f"Cannot draw {path.name}: the name must end in .png or .svg.")
    return path.suffix.lower()


def picture_of(widget: QWidget) -> QPixmap:
    with _without_controls(widget):
        return widget.grab()


def save_picture(widget: QWidget, path: Path) -> None:
    if require_picture_format(path) == ".png":
        _save_png(picture_of(widget).toImage(), path)
        return
    with _without_controls(widget):
        save_painting(
            lambda painter: _replay(widget, painter, widget.rect(), QPoint()), widget.size(), path
        )


def save_painting(paint: Callable[[QPainter], object], size: QSize, path: Path) -> None:
    if require_picture_format(path) == ".png":
        image = QImage(size, QImage.Format.Format_ARGB32_Premultiplied)
        with QPainter(image) as painter:
            paint(painter)
        _save_png(image, path)
        return
    drawing = _FONT_FAMILY.sub(_with_fallback, _svg_of(paint, size))
    with saving(path) as file:
        file.write(_NOT_XML.sub(_as_symbol, drawing).encode())


def _save_png(image: QImage, path: Path) -> None:
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    QPixmap.fromImage(image).save(buffer, "PNG", 80)
    with saving(path) as file:
        file.write(bytes(buffer.data().data()))


def _as_symbol(control: re.Match[str]) -> str:
    return chr(ord("␀") + ord(control[0])) if control[0] < " " else "\ufffd"


def _with_fallback(family: re.Match[str]) -> str:
    """Qt writes names such as "Sans Serif", which a browser takes for a missing font."""
    font = QFontInfo(QFont(family[2]))
    generic = "monospace" if font.fixedPitch() else "sans-serif"
    return family[1] + f"'{escape(font.family())}', {generic}"


def _svg_of(paint: Callable[[QPainter], object], size: QSize) -> str:
    from PySide6.QtSvg import QSvgGenerator

    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    generator = QSvgGenerator(QSvgGenerator.SvgVersion.Svg11)
    generator.setOutputDevice(buffer)
    generator.setResolution(round(QApplication.primaryScreen().logicalDotsPerInchX()))
    generator.setSize(size)
    generator.setViewBox(QRect(QPoint(), size))
    generator.setTitle("Batchlens")
    with QPainter(generator) as painter:
        paint(painter)
    return bytes(buffer.data().data()).decode(errors="replace")


def _replay(widget: QWidget, painter: QPainter, in_sight: QRect, corner: QPoint) -> None:
    """Widget by widget: given them all at once, Qt's SVG clips each at the wrong place."""
    flag = QWidget.RenderFlag
    background = flag.DrawWindowBackground if corner.isNull() else flag.IgnoreMask
    recording = QPicture()
    with QPainter(recording) as recorder:
        # A chart has a `render` of its own.
        QWidget.render(widget, recorder, QPoint(), QRegion(), background)
    painter.save()
    painter.setClipRect(in_sight)
    painter.drawPicture(corner, recording)
    painter.restore()
    for child in widget.children():
        if isinstance(child, QWidget) and child.isVisible() and not child.isWindow():
            box = child.geometry().translated(corner)
            if box.intersects(in_sight):
                _replay(child, painter, box & in_sight, box.topLeft())


@contextmanager
def _without_controls(widget: QWidget) -> Iterator[None]:
    controls = widget.controls if isinstance(widget, View) else None
    if controls is None or not controls.isVisible():
        yield
        return
    try:
        _set_visible(controls, False)
        yield
    finally:
        _set_visible(controls, True)


def _set_visible(controls: QWidget, is_visible: bool) -> None:
    controls.setVisible(is_visible)
    # At once, or the picture would have a blank strip where the controls were.
    QApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
