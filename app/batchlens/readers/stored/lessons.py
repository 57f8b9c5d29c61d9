"""Lesson files. A page has the lesson's source and settings, except where it gives its own."""

import dataclasses
import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

from batchlens.core.errors import InputError
from batchlens.core.finding import Place
from batchlens.core.recipe import Recipe
from batchlens.readers.opening import input_paths
from batchlens.readers.paths import real_path
from batchlens.readers.stored.documents import (
    damaged,
    document_format,
    read_document,
    save_document,
)
from batchlens.readers.stored.lesson_data import copy_of, is_scratch, scratch_file
from batchlens.readers.stored.recipes import path_settings, relative_path
from batchlens.teaching.lesson import LANGUAGES, Lesson, Mistake, Page
from batchlens_resources import LESSONS, SAMPLES

LESSON_SUFFIX = ".lesson"
# Version 2 added values for `missing`. Version 3 added scenes, languages, copies of small data,
# and more of what is on screen. Version 4 keeps every control, and says what a model translated.
_VERSION = 4
# Earlier names of controls. One that is reworded in the window needs a line here.
_RENAMED_CONTROLS = {"sentence": "Sentence to encode", "labels": "Cell labels"}
# Names a bundled sample, wherever Batchlens is installed.
_SAMPLE = "sample:"
# Names data that is nowhere but in the lesson.
_INSIDE = "inside:"

Value = TypeVar("Value")


def is_lesson(path: Path) -> bool:
    return path.suffix.lower() == LESSON_SUFFIX or document_format(path) == "lesson"


def bundled_lessons(language: str = "en") -> list[Lesson]:
    """In teaching order. The file 03-windows.lesson is the lesson "windows"."""
    return [
        dataclasses.replace(read_lesson(path, language), name=path.stem.partition("-")[2])
        for path in sorted(LESSONS.glob(f"*{LESSON_SUFFIX}"))
    ]


def find_lesson(name: str, language: str = "en") -> Lesson:
    """A bundled lesson by its name, or a saved one by its path."""
    bundled = {lesson.name: lesson for lesson in bundled_lessons(language)}
    if name in bundled:
        return bundled[name]
    if os.path.isfile(name):  # noqa: PTH113 (Path raises on an overlong name)
        return read_lesson(Path(name), language)
    raise InputError(f"There is no lesson {name!r}. Give a file, or one of {', '.join(bundled)}.")


def read_lesson(path: Path, language: str = "en") -> Lesson:
    """In that language if the file has it, or else in its own."""
    document = read_document(path, "lesson", _VERSION)
    folder = real_path(path).parent
    try:
        title = document.get("title")
        own = list(title) if isinstance(title, dict) else [_entry(document, "language", str, "en")]
        languages = tuple(one for one in LANGUAGES if one in own) or ("en",)
        language = language if language in languages else languages[0]
        copies = _entry(document, "data", dict, {})
        data = {name: _data_or_copy(name, _entry(copies, name, str), folder) for name in copies}
        stored = _entry(document, "steps", list)
        pages = tuple(_page(one, document, folder, language, data) for one in stored)
        if not pages:
            raise InputError("it has no pages")
        by_model = _entry(document, "model_translated", list, [])
        return Lesson(
            path.stem,
            _words(document, "title", language),
            pages,
            path.absolute(),
            language,
            languages,
            language in by_model,
        )
    except InputError as error:
        raise damaged(path, "lesson", str(error).rstrip(".")) from error


def save_lesson(path: Path, lesson: Lesson) -> None:
    folder = real_path(path).parent
    sources = {_stored(page.source, folder): Path(page.source) for page in lesson.pages}
    copies = {name: copy_of(file) for name, file in sources.items() if not name.startswith(_SAMPLE)}
    content = {
        "title": lesson.title,
        "language": lesson.language,
        "model_translated": [lesson.language] if lesson.is_translated else [],
        "steps": [_stored_page(page, folder) for page in lesson.pages],
        "data": {name: copy for name, copy in copies.items() if copy is not None},
    }
    save_document(path, "lesson", _VERSION, content)


def lesson_inputs(lesson: Lesson) -> Iterator[Path]:
    """Its own file, and every file and folder that its pages read."""
    if lesson.path:
        yield lesson.path
    for page in lesson.pages:
        for recipe in page.recipes:
            yield from input_paths(Path(page.source), recipe)


def _entry(holder: object, key: str, kind: type[Value], default: Value | None = None) -> Value:
    value = holder.get(key, default) if isinstance(holder, dict) else None
    if not isinstance(value, kind):
        raise InputError(f"{key!r} is missing or of the wrong kind")
    return value


def _words(holder: Any, key: str, language: str, default: str | None = None) -> str:
    """A text, or one for each language."""
    if isinstance(holder, dict) and isinstance(holder.get(key), dict):
        return _entry(holder[key], language, str)
    return _entry(holder, key, str, default)


def _data_or_copy(name: str, copy: str, folder: Path) -> str:
    """The file itself while it is there, so that the lesson follows its changes."""
    path = os.path.normpath(folder / name)
    is_there = not name.startswith(_INSIDE) and os.path.isfile(path)  # noqa: PTH113
    return path if is_there else str(scratch_file(name.removeprefix(_INSIDE), copy))


def _page(
    stored: Any, document: dict[str, Any], folder: Path, language: str, data: Mapping[str, str]
) -> Page:
    def settings(holder: object) -> dict[str, Any]:
        return _with_paths(_entry(holder, "settings", dict, {}), lambda text: _found(text, folder))

    text = _words(stored, "text", language)
    recipe = Recipe().changed(**settings(document) | settings(stored))
    source = _words(stored if "source" in stored else document, "source", language)
    if "\0" in source:
        raise InputError("'source' is not a path")
    mistake = None
    if "mistake" in stored:
        entry = _entry(stored, "mistake", dict)
        changes = settings(entry)
        made = recipe.changed(**changes)
        changes = {name: made.value(name) for name in changes}
        finding = _entry(entry, "finding", str, "") or None
        label, caption = _words(entry, "label", language), _words(entry, "text", language, "")
        mistake = Mistake(label, changes, finding, caption)
    select = _entry(stored, "select", dict, {})
    keys = select.keys() & {"batch", "row", "step", "feature", "token"}
    numbers = {key: _entry(select, key, int) for key in keys}
    if not all(0 <= number < 2**31 for number in numbers.values()):
        raise InputError("'select' points outside any batch")
    controls = _entry(stored, "controls", dict, {})
    return Page(
        text,
        data.get(source) or os.path.normpath(folder / _found(source, folder)),
        recipe,
        _entry(stored, "view", str),
        _place(select, numbers) if "select" in stored else None,
        mistake,
        _entry(stored, "scene", str, "") or None,
        numbers.get("feature"),
        numbers.get("token"),
        {_RENAMED_CONTROLS.get(name, name): _entry(controls, name, str) for name in controls},
    )


def _place(stored: dict[str, Any], numbers: Mapping[str, int]) -> Place:
    step = numbers.get("step")
    steps = None if step is None else (step, step + 1)
    field = _entry(stored, "field", str, "") or None
    return Place(numbers.get("batch", 0), field, numbers.get("row"), steps)


def _stored_page(page: Page, folder: Path) -> dict[str, object]:
    def settings(values: Mapping[str, Any]) -> dict[str, Any]:
        return _with_paths(values, lambda t: _stored(t, folder) if Path(t).exists() else t)

    stored: dict[str, object] = {
        "text": page.text,
        "view": page.view,
        "source": _stored(page.source, folder),
        "settings": settings(page.recipe.options()),
    }
    if page.scene:
        stored["scene"] = page.scene
    if page.controls:
        stored["controls"] = dict(page.controls)
    if place := page.place:
        first = place.steps[0] if place.steps else None
        select = {"batch": place.batch, "field": place.field, "row": place.row, "step": first}
        select |= {"feature": page.feature, "token": page.token}
        stored["select"] = {key: value for key, value in select.items() if value is not None}
    if mistake := page.mistake:
        stored["mistake"] = {
            "label": mistake.label,
            "text": mistake.text,
            "settings": settings(mistake.changes),
            "finding": mistake.finding or "",
        }
    return stored


def _with_paths(settings: Mapping[str, Any], convert: Callable[[str], str]) -> dict[str, Any]:
    return {**settings, **{name: convert(settings[name]) for name in path_settings(dict(settings))}}


def _stored(text: str, folder: Path) -> str:
    path = real_path(Path(text))
    if path.is_relative_to(SAMPLES.resolve()):
        return _SAMPLE + path.relative_to(SAMPLES.resolve()).as_posix()
    if is_scratch(path):
        return f"{_INSIDE}{path.parent.name}/{path.name}"
    return relative_path(path, folder)


def _found(text: str, folder: Path) -> str:
    if text.startswith(_SAMPLE):
        return str(SAMPLES / text.removeprefix(_SAMPLE))
    return os.path.normpath(folder / text) if text.startswith(("./", "../")) else text
