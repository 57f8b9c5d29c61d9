"""`batchlens render`: the real views, drawn with no display."""

import os
import re
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QEventLoop, QLoggingCategory, QSize, Qt
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QApplication, QWidget

from batchlens.core.errors import InputError
from batchlens.core.recipe import Recipe
from batchlens.gui.event_loop import EventLoop
from batchlens.gui.pictures import require_picture_format, save_picture
from batchlens.gui.request import Request
from batchlens.gui.runtime import start_application
from batchlens.gui.stage.handout import is_for_whole_lesson, save_slides
from batchlens.gui.stage.language import use_language
from batchlens.gui.stage.screen import perform_scene
from batchlens.gui.stage.slide import WIDTH, Pane, Slide
from batchlens.gui.tabs import ViewTabs, require_view
from batchlens.gui.theme import apply_theme
from batchlens.readers.opening import (
    open_feed,
    refuse_downloads,
    refuse_idle_options,
    source_and_recipe,
)
from batchlens.readers.stored.lessons import find_lesson, lesson_inputs
from batchlens.readers.stored.saving import sparing
from batchlens.state.document import Document
from batchlens.teaching.lesson import Lesson, Step

_SIDES = range(200, 8193)
# The room that a slide has for a view, alone and beside a mistake.
_VIEW_SIDES = {1: [1192, 520], 2: [700, 560]}
# What saves the result, and the files that were read beside the document's.
_Drawn = tuple[Callable[[], None], list[Path]]


def render_picture(request: Request, output: Path, size: str) -> None:
    if request.lesson is None or not is_for_whole_lesson(output):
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
    apply_theme(request.theme or "light")
    # A check reads the whole file, and only this picture shows findings.
    document = Document(EventLoop().post, checks=request.view == "compare")
    faults: list[BaseException] = []
    sys.excepthook = lambda _kind, error, _trace: faults.append(error)
    try:
        draw = _view if request.lesson is None else _lesson
        save, inputs = draw(document, request, sides, output)
    finally:
        sys.excepthook = sys.__excepthook__
        # It is the cause of anything else that went wrong.
        if faults:
            raise faults[0]
    with sparing([*inputs, *document.inputs()]):
        save()


def _view(document: Document, request: Request, sides: list[int], output: Path) -> _Drawn:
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
    view = tabs.current

    def save() -> None:
        save_picture(view, output)
        tabs.close()

    return save, [request.path]


def _lesson(document: Document, request: Request, sides: list[int], output: Path) -> _Drawn:
    lesson = find_lesson(request.lesson or "", request.language)
    if request.step not in range(len(lesson.steps)):
        raise InputError(f"--step goes from 1 to {len(lesson.steps)} in this lesson.")
    pages = list(range(len(lesson.steps))) if is_for_whole_lesson(output) else [request.step]
    recipes = [recipe for page in pages for recipe in lesson.steps[page].recipes]
    refuse_downloads("This lesson", recipes, request.options.get("tokenizer"))
    inputs, wants_mistake = list(lesson_inputs(lesson)), request.options.get("mistake")
    if wants_mistake and not any(lesson.steps[page].mistake for page in pages):
        raise InputError(f"Step {request.step + 1} has no mistake: choose another --step.")
    if wants_mistake is False:
        lesson = replace(lesson, steps=tuple(replace(one, mistake=None) for one in lesson.steps))
    use_language(lesson.language)
    tabs = ViewTabs(document)
    tabs.bar.hide()
    slides = [_slide(tabs, document, lesson, page, sides[0] / WIDTH) for page in pages]
    tabs.close()
    return lambda: save_slides(slides, output, QSize(*sides)), inputs


def _slide(tabs: ViewTabs, document: Document, lesson: Lesson, index: int, zoom: float) -> Slide:
    step = lesson.steps[index]
    source = Path(step.source)
    if step.scene:
        feed = open_feed(source, step.recipe)
        performance = perform_scene(step.scene, feed, step.recipe_for_scene(step.recipe))
        return Slide.of(lesson, index, performance, source)
    right, *wrong = (_view_of(tabs, document, step, recipe, zoom) for recipe in step.recipes)
    panes = [Pane(step.text, right)]
    if step.mistake:
        panes.append(Pane(step.mistake.text, wrong[0], step.mistake.label))
    return Slide(lesson, index, panes, source=source.name)


def _view_of(tabs: ViewTabs, document: Document, step: Step, recipe: Recipe, zoom: float) -> QImage:
    document.open(Path(step.source), recipe)
    document.select(**step.selection)
    tabs.show_view(step.view)
    sides = _VIEW_SIDES[len(step.recipes)]
    _show_until_done(tabs, document, sides)
    view = tabs.current
    assert view is not None
    view.set_control_values(step.controls)
    if view.controls:
        view.controls.hide()
    _show_until_done(tabs, document, sides)
    ratio = max(zoom, 2)
    image = QImage(view.size() * ratio, QImage.Format.Format_RGB32)
    image.setDevicePixelRatio(ratio)
    view.render(image)
    return image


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
