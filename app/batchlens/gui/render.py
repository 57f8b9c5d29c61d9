"""`batchlens render`: the real views, drawn with no display."""

import os
import re
import sys
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QEventLoop, QLoggingCategory, Qt
from PySide6.QtWidgets import QApplication, QWidget

from batchlens.core.errors import InputError
from batchlens.gui.event_loop import EventLoop
from batchlens.gui.pictures import require_picture_format, save_picture
from batchlens.gui.request import Request
from batchlens.gui.runtime import start_application
from batchlens.gui.tabs import ViewTabs, require_view
from batchlens.gui.theme import apply_theme
from batchlens.readers.idle_options import refuse_idle_options
from batchlens.readers.opening import source_and_recipe
from batchlens.readers.stored.saving import sparing
from batchlens.state.document import Document

_SIDES = range(200, 8193)


def render_picture(request: Request, output: Path, size: str) -> None:
    sides = [int(side) for side in re.findall(r"\d{1,9}", size)]
    if len(sides) != 2 or not all(side in _SIDES for side in sides):
        raise InputError(
            f"--size must be like 1280x720, each side from {_SIDES[0]} to {_SIDES[-1]}."
        )
    if sys.platform == "linux":
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
    # The offscreen platform warns of window features that it lacks.
    QLoggingCategory.setFilterRules("default.warning=false")
    start_application()
    apply_theme(request.theme or "light")
    faults: list[BaseException] = []
    sys.excepthook = lambda _kind, error, _trace: faults.append(error)
    try:
        if request.lesson is None:
            save = _draw_view(request, sides, output)
        else:
            from batchlens.gui.stage.render_lesson import draw_lesson

            save = draw_lesson(request, sides, output)
    finally:
        sys.excepthook = sys.__excepthook__
        # It is the cause of anything else that went wrong.
        if faults:
            raise faults[0]
    save()


def _draw_view(request: Request, sides: list[int], output: Path) -> Callable[[], None]:
    """Gives what saves the result."""
    require_picture_format(output)
    if request.path is None:
        raise InputError("Name a FILE or a --lesson to render.")
    # A check reads the whole file, and only this picture shows findings.
    document = Document(EventLoop().post, checks=request.view == "compare")
    tabs = ViewTabs(document)
    tabs.bar.hide()
    document.open(*source_and_recipe(request.path, request.options))
    document.select(batch=request.batch)
    if request.view:
        tabs.show_view(request.view)
    _show_until_done(tabs, document, sides)
    assert document.feed is not None
    assert tabs.current is not None
    refuse_idle_options(document.feed, request.options)
    if request.view:
        require_view(request.view, document.feed, document.batch)
    if request.batch != document.selection.batch:
        raise InputError(
            f"There is no batch {request.batch + 1}: "
            f"--batch goes from 1 to {document.feed.batch_count}."
        )
    view, inputs = tabs.current, [request.path, *document.inputs()]

    def save() -> None:
        with sparing(inputs):
            save_picture(view, output)
        tabs.close()

    return save


def _show_until_done(page: QWidget, document: Document, sides: list[int]) -> None:
    page.setAttribute(Qt.WidgetAttribute.WA_DontShowOnScreen)
    page.setFixedSize(*sides)
    page.show()
    QApplication.processEvents()
    while not document.jobs.is_idle:
        QApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
        QApplication.processEvents()
    if document.problem is not None and document.problem.is_error:
        raise InputError(document.problem.message)
