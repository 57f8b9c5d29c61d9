"""The figure of a page that has no scene: its view, without controls and without blank space.

The view is drawn out of sight, at one size and from a document of its own. So the inspector is not
disturbed, and the window and a handout get the same figure.
"""

import math
from collections.abc import Generator, Iterator
from concurrent.futures import Future
from itertools import pairwise
from pathlib import Path

import numpy as np
from PySide6.QtCore import QObject, QPoint, QSize, Qt, QTimer
from PySide6.QtGui import QColor, QImage, QPen
from PySide6.QtWidgets import (
    QApplication,
    QGraphicsView,
    QLineEdit,
    QPushButton,
    QScrollBar,
    QWidget,
)

from batchlens.core.errors import InputError
from batchlens.gui.event_loop import EventLoop
from batchlens.gui.tabs import ViewTabs
from batchlens.gui.theme import theme
from batchlens.gui.views.view import RESTORING_ROUNDS, View
from batchlens.gui.widgets.editors import Editor
from batchlens.gui.widgets.grid_key import Overview
from batchlens.state.document import Document
from batchlens.teaching.lesson import Page

# Alone and beside a mistake, for type of _POINTS. The slide is larger, and so enlarges the text.
_VIEW_SIZES = {1: (900, 400), 2: (540, 420)}
_POINTS, _GAP = 9.5, 10
# Pixels of a picture for each of its view. This is enough for a 4K screen.
USUAL_DENSITY = 4
# Pauses until the document is idle.
_Shooting = Generator[None, None, list[QImage]]


class ViewCamera(QObject):
    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._post = EventLoop(self).post
        self._studio: tuple[Document, ViewTabs] | None = None
        self._order: tuple[_Shooting, Future[list[QImage]]] | None = None

    def photograph(self, page: Page, density: int = USUAL_DENSITY) -> Future[list[QImage]]:
        """A picture for each of the page's recipes. The event loop must run, or none comes."""
        self.cancel()
        if self._studio is None:
            document = Document(self._post)
            document.jobs.busy_changed.connect(self._advance_soon)
            self._studio = document, ViewTabs(document)
        self._order = _shoot(*self._studio, page, density), Future()
        self._advance_soon()
        return self._order[1]

    def cancel(self) -> None:
        if self._order:
            (_, future), self._order = self._order, None
            future.set_result([])

    def close(self) -> None:
        """Let go of the file."""
        self.cancel()
        if self._studio:
            (document, tabs), self._studio = self._studio, None
            document.close()
            tabs.close()
            tabs.deleteLater()

    def _advance_soon(self) -> None:
        # A turn of the event loop lets the layouts settle.
        QTimer.singleShot(1, self, self._advance)

    def _advance(self) -> None:
        if self._order and self._studio and self._studio[0].jobs.is_idle:
            (shooting, future), self._order = self._order, None
            try:
                next(shooting)
            except StopIteration as end:
                future.set_result(end.value)
            except Exception as error:  # whoever waits must hear of it
                future.set_exception(error)
            else:
                self._order = shooting, future
                self._advance_soon()


def _shoot(document: Document, tabs: ViewTabs, page: Page, density: int) -> _Shooting:
    # A presentation has larger type. The view grows with it, and so keeps its layout.
    growth = QApplication.font().pointSizeF() / _POINTS
    _prepare(tabs, QSize(*_VIEW_SIZES[len(page.recipes)]) * growth)
    density = math.ceil(density / growth)
    # A check reads the whole file, and only this view shows findings.
    document.set_checking(page.view == "compare")
    pictures = []
    for recipe in page.recipes:
        if document.source == Path(page.source).absolute() and document.problem is None:
            document.set_recipe(recipe)
        else:
            document.open(Path(page.source), recipe)
        yield
        document.select(**page.selection)
        tabs.show_view(page.view)
        yield
        if document.problem and document.problem.is_error:
            raise InputError(document.problem.message)
        view = tabs.current
        assert view is not None
        for _ in range(RESTORING_ROUNDS):
            _hide_controls(view)
            yield
            view.restore(page.controls)
            yield
        for bar in view.findChildren(QScrollBar):
            bar.setVisible(bar.maximum() > 0)
        pictures.append(_cropped(view, density))
        pictures[-1].setDevicePixelRatio(density * growth)
    return pictures


def _prepare(tabs: ViewTabs, size: QSize) -> None:
    tabs.bar.hide()
    tabs.setAttribute(Qt.WidgetAttribute.WA_DontShowOnScreen)
    tabs.setAttribute(Qt.WidgetAttribute.WA_QuitOnClose, False)
    tabs.setFixedSize(size)
    tabs.show()
    tabs.redraw()


def _hide_controls(view: View) -> None:
    for control in (view.controls, *view.findChildren(QPushButton), *view.findChildren(Overview)):
        # A setting's button shows its value.
        if control and not isinstance(control.parent(), Editor):
            control.hide()
    for line in view.findChildren(QLineEdit):
        line.setClearButtonEnabled(False)


def _cropped(view: QWidget, density: int) -> QImage:
    """What to keep is decided at one density, so that a sharper picture is the same picture."""
    plain = _painted(view, 1)
    pixels = np.frombuffer(plain.constBits(), np.uint32).reshape(plain.height(), -1)
    ink = pixels != QColor(theme().canvas).rgb()
    rows, columns = np.flatnonzero(ink.any(axis=1)), np.flatnonzero(ink.any(axis=0))
    if not len(rows):
        return plain
    kept = np.zeros(plain.height(), bool)
    kept[max(rows[0] - 1, 0) : rows[-1] + 2] = True
    # Blank rows go only where a widget ends: inside a plot they stand for values.
    shown = (one for one in view.findChildren(QWidget) if one.isVisible())
    ends = [one.mapTo(view, QPoint(0, one.height())).y() for one in shown]
    for above, below in pairwise(rows):
        if below - above > _GAP and any(above < end <= below for end in ends):
            kept[above + _GAP : below - 1] = False
    sharp = _painted(view, density)
    pixels = np.frombuffer(sharp.constBits(), np.uint32).reshape(sharp.height(), -1)
    across = slice(max(columns[0] - 1, 0) * density, (columns[-1] + 2) * density)
    pixels = np.ascontiguousarray(pixels[kept.repeat(density), across])
    return QImage(pixels.data, pixels.shape[1], pixels.shape[0], sharp.format()).copy()


def _painted(view: QWidget, density: int) -> QImage:
    """On the slide's paper, and not on the window's grey."""
    image = QImage(view.size() * density, QImage.Format.Format_RGB32)
    image.setDevicePixelRatio(density)
    image.fill(QColor(theme().canvas))
    # pyqtgraph gives a curve's width in the image's pixels, so a dense image would thin it.
    pens = [(pen, pen.widthF()) for pen in _curve_pens(view)]
    for pen, width in pens:
        pen.setWidthF(width * density)
    view.render(image, renderFlags=QWidget.RenderFlag.DrawChildren)
    for pen, width in pens:
        pen.setWidthF(width)
    return image


def _curve_pens(view: QWidget) -> Iterator[QPen]:
    for chart in view.findChildren(QGraphicsView):
        from pyqtgraph import PlotCurveItem

        curves = (one for one in chart.scene().items() if isinstance(one, PlotCurveItem))
        yield from (curve.opts["pen"] for curve in curves if curve.opts["pen"])
