"""The figure of a page that has no scene: its view, without controls and without blank space.

The view is drawn out of sight, at one size and from a document of its own. So the inspector is not
disturbed, and the window and a handout get the same figure.
"""

from collections.abc import Generator
from concurrent.futures import Future
from pathlib import Path

import numpy as np
from PySide6.QtCore import QObject, QPoint, QRect, Qt, QTimer
from PySide6.QtGui import QColor, QFont, QImage, QPainter, QPalette, QPicture
from PySide6.QtWidgets import QPushButton, QScrollBar, QWidget

from batchlens.core.errors import InputError
from batchlens.gui.event_loop import EventLoop
from batchlens.gui.pictures import replay
from batchlens.gui.stage.parts import ViewPicture
from batchlens.gui.tabs import ViewTabs
from batchlens.gui.theme import theme
from batchlens.gui.widgets.grid_key import Overview
from batchlens.state.document import Document
from batchlens.teaching.lesson import Page

# Alone and beside a mistake. They are smaller than a slide, which so enlarges the text.
_VIEW_SIZES = {1: (900, 400), 2: (500, 400)}
_POINTS, _GAP = 9.5, 10
# Pauses until the document is idle.
_Shooting = Generator[None, None, list[ViewPicture]]


class ViewCamera(QObject):
    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._post = EventLoop(self).post
        self._studio: tuple[Document, ViewTabs] | None = None
        self._has_checks = False
        self._order: tuple[_Shooting, Future[list[ViewPicture]]] | None = None

    def photograph(self, page: Page) -> Future[list[ViewPicture]]:
        """A picture for each of the page's recipes. The event loop must run, or none comes."""
        self.cancel()
        # A check reads the whole file, and only this view shows findings.
        checks = page.view == "compare"
        if self._studio is None or checks != self._has_checks:
            self.close()
            document, self._has_checks = Document(self._post, checks), checks
            document.jobs.busy_changed.connect(self._advance_soon)
            self._studio = document, ViewTabs(document)
        self._order = _shoot(*self._studio, page), Future()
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


def _shoot(document: Document, tabs: ViewTabs, page: Page) -> _Shooting:
    _prepare(tabs, *_VIEW_SIZES[len(page.recipes)])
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
        # Twice, since a search may bring the rows that are then scrolled to.
        for _ in range(2):
            for control in (view.controls, *view.findChildren(QPushButton)):
                if control:
                    control.hide()
            yield
            view.restore(page.controls)
            yield
        pictures.append(_cropped(view))
    return pictures


def _prepare(tabs: ViewTabs, width: int, height: int) -> None:
    font, palette = QFont(), QPalette()
    font.setPointSizeF(_POINTS)
    palette.setColor(QPalette.ColorRole.Window, QColor(theme().canvas))
    tabs.setFont(font)
    tabs.setPalette(palette)
    tabs.bar.hide()
    tabs.setAttribute(Qt.WidgetAttribute.WA_DontShowOnScreen)
    tabs.setAttribute(Qt.WidgetAttribute.WA_QuitOnClose, False)
    tabs.setFixedSize(width, height)
    tabs.show()
    tabs.redraw()


def _cropped(view: QWidget) -> ViewPicture:
    recording, paper = QPicture(), QColor(theme().canvas)
    with QPainter(recording) as painter:
        replay(view, painter, leave_out=(QScrollBar, Overview))
    image = QImage(view.size(), QImage.Format.Format_RGB32)
    image.fill(paper)
    with QPainter(image) as painter:
        painter.drawPicture(0, 0, recording)
    ink = np.frombuffer(image.constBits(), np.uint32).reshape(image.height(), -1) != paper.rgb()
    rows, columns = np.flatnonzero(ink.any(axis=1)), np.flatnonzero(ink.any(axis=0))
    if not len(rows):
        return ViewPicture(recording, [view.rect()])
    # Blank rows go only where a widget ends: inside a plot they stand for values.
    shown = (one for one in view.findChildren(QWidget) if one.isVisible())
    ends = [one.mapTo(view, QPoint(0, one.height())).y() for one in shown]
    cuts = [
        at + 1
        for at in np.flatnonzero(np.diff(rows) > _GAP)
        if any(rows[at] < end <= rows[at + 1] for end in ends)
    ]
    left, right, half = int(columns[0]), int(columns[-1]), _GAP // 2
    strips = [
        QRect(QPoint(left - 1, int(run[0]) - half), QPoint(right + 1, int(run[-1]) + half))
        for run in np.split(rows, cuts)
    ]
    return ViewPicture(recording, strips)
