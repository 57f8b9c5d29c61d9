"""`batchlens render --lesson`: one page, or all of them."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QEventLoop, QSize
from PySide6.QtWidgets import QApplication

from batchlens.core.errors import InputError
from batchlens.core.runtime.progress import report_progress
from batchlens.gui.pictures import require_picture_format
from batchlens.gui.request import Request
from batchlens.gui.stage.camera import USUAL_DENSITY, ViewCamera
from batchlens.gui.stage.handout import is_for_whole_lesson, save_slides
from batchlens.gui.stage.language import use_language
from batchlens.gui.stage.slide import WIDTH, Slide, perform_scene
from batchlens.readers.downloads import refuse_downloads
from batchlens.readers.opening import open_feed
from batchlens.readers.stored.lessons import find_lesson, lesson_inputs
from batchlens.readers.stored.saving import sparing
from batchlens.teaching.lesson import Lesson
from batchlens.teaching.material import material_of

# A picture then takes about 100 MB.
_MOST_DENSITY = 8


def draw_lesson(request: Request, sides: list[int], output: Path) -> Callable[[], None]:
    """Gives what saves the result."""
    if not is_for_whole_lesson(output):
        require_picture_format(output)
    lesson = find_lesson(request.lesson or "", request.language or "en")
    if request.page not in range(len(lesson.pages)):
        raise InputError(f"--page goes from 1 to {len(lesson.pages)} in this lesson.")
    indices = range(len(lesson.pages)) if is_for_whole_lesson(output) else [request.page]
    recipes = [recipe for index in indices for recipe in lesson.pages[index].recipes]
    refuse_downloads("This lesson", recipes, request.options.get("tokenizer"))
    inputs, wants_mistake = list(lesson_inputs(lesson)), request.options.get("mistake")
    if wants_mistake and not any(lesson.pages[index].mistake for index in indices):
        raise InputError(f"Page {request.page + 1} has no mistake: choose another --page.")
    if wants_mistake is False:
        lesson = replace(lesson, pages=tuple(replace(one, mistake=None) for one in lesson.pages))
    use_language(lesson.language)
    camera = ViewCamera()
    density = min(max(2 * sides[0] // WIDTH, USUAL_DENSITY), _MOST_DENSITY)
    try:
        slides = [_slide(camera, lesson, index, density) for index in indices]
    finally:
        camera.close()
    return partial(sparing(inputs)(save_slides), slides, output, QSize(*sides))


def _slide(camera: ViewCamera, lesson: Lesson, index: int, density: int) -> Slide:
    report_progress("Drawing the pages", index / len(lesson.pages))
    page = lesson.pages[index]
    source = Path(page.source)
    try:
        if page.scene:
            material = material_of(open_feed(source, page.recipe))
            performance = perform_scene(page.scene, material, page.recipe_for_scene(page.recipe))
            return Slide.of(lesson, index, performance, source)
        pictures = camera.photograph(page, density)
        while not pictures.done():
            QApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
        return Slide.of(lesson, index, pictures.result(), source)
    except InputError as error:
        raise InputError(f"Page {index + 1}: {error}") from error
