"""`batchlens render`: the real views, drawn with no display."""

import os
import re
import sys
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
from batchlens.gui.widgets.basics import column, holder
from batchlens.readers.opening import refuse_downloads, refuse_idle_options, source_and_recipe
from batchlens.readers.stored.saving import sparing
from batchlens.state.document import Document

_SIDES = range(200, 8193)
# The page, the part of it to save, and the files that were read beside the document's.
_Drawn = tuple[QWidget, QWidget, list[Path]]


def render_picture(request: Request, output: Path, size: str) -> None:
    require_picture_format(output)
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
    apply_theme(request.theme or "light", presenting=request.lesson is not None)
    # A check reads the whole file, and only these pictures show findings.
    shows_findings = request.lesson is not None or request.view == "compare"
    document = Document(EventLoop().post, checks=shows_findings)
    faults: list[BaseException] = []
    sys.excepthook = lambda _kind, error, _trace: faults.append(error)
    try:
        draw = _view if request.lesson is None else _lesson
        page, shown, inputs = draw(document, request, sides)
    finally:
        sys.excepthook = sys.__excepthook__
        # It is the cause of anything else that went wrong.
        if faults:
            raise faults[0]
    with sparing([*inputs, *document.inputs()]):
        save_picture(shown, output)
    page.close()


def _view(document: Document, request: Request, sides: list[int]) -> _Drawn:
    if request.path is None:
        raise InputError("Name a FILE or a --lesson to render.")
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
    return tabs, tabs.current, [request.path]


def _lesson(document: Document, request: Request, sides: list[int]) -> _Drawn:
    from batchlens.gui.panels.lesson_panel import LessonPanel
    from batchlens.gui.workspace import Workspace
    from batchlens.readers.stored.lessons import find_lesson, lesson_inputs

    lesson = find_lesson(request.lesson or "")
    if request.step not in range(len(lesson.steps)):
        raise InputError(f"--step goes from 1 to {len(lesson.steps)} in this lesson.")
    refuse_downloads(
        "This lesson", lesson.steps[request.step].recipes, request.options.get("tokenizer")
    )
    panel, workspace = LessonPanel(document), Workspace(document)
    layout = column(panel, workspace)
    layout.setStretch(1, 1)
    page = holder(layout)
    workspace.restyle(is_presenting=True)
    panel.start(lesson, request.step)
    if request.options.get("mistake"):
        if panel.step.mistake is None:
            raise InputError(f"Step {request.step + 1} has no mistake: choose another --step.")
        panel.mistake.click()
    workspace.tabs.bar.hide()
    _show_until_done(page, document, sides)
    panel.hide_controls()
    workspace.hide_controls()
    _show_until_done(page, document, sides)
    return page, page, list(lesson_inputs(lesson))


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
