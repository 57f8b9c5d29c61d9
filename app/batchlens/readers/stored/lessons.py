"""Lesson files. A step has the lesson's source and settings, except where it gives its own."""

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
from batchlens.readers.stored.recipes import path_settings, relative_path
from batchlens.teaching.lesson import Lesson, Mistake, Step
from batchlens_resources import LESSONS, SAMPLES

LESSON_SUFFIX = ".lesson"
# Version 2 added values for `missing`. Those of version 1 read as they did.
_VERSION = 2
# Names a bundled sample, wherever Batchlens is installed.
_SAMPLE = "sample:"

Value = TypeVar("Value")


def is_lesson(path: Path) -> bool:
    return path.suffix.lower() == LESSON_SUFFIX or document_format(path) == "lesson"


def bundled_lessons() -> list[Lesson]:
    """In teaching order. The file 03-windows.lesson is the lesson "windows"."""
    return [
        dataclasses.replace(read_lesson(path), name=path.stem.partition("-")[2])
        for path in sorted(LESSONS.glob(f"*{LESSON_SUFFIX}"))
    ]


def find_lesson(name: str) -> Lesson:
    """A bundled lesson by its name, or a saved one by its path."""
    bundled = {lesson.name: lesson for lesson in bundled_lessons()}
    if name in bundled:
        return bundled[name]
    if os.path.isfile(name):  # noqa: PTH113 (Path raises on an overlong name)
        return read_lesson(Path(name))
    raise InputError(f"There is no lesson {name!r}. Give a file, or one of {', '.join(bundled)}.")


def read_lesson(path: Path) -> Lesson:
    document = read_document(path, "lesson", _VERSION)
    folder = real_path(path).parent
    try:
        steps = tuple(_step(one, document, folder) for one in _entry(document, "steps", list))
        if not steps:
            raise InputError("it has no steps")
        return Lesson(path.stem, _entry(document, "title", str), steps, path.absolute())
    except InputError as error:
        raise damaged(path, "lesson", str(error).rstrip(".")) from error


def save_lesson(path: Path, lesson: Lesson) -> None:
    steps = [_stored_step(step, real_path(path).parent) for step in lesson.steps]
    save_document(path, "lesson", _VERSION, {"title": lesson.title, "steps": steps})


def lesson_inputs(lesson: Lesson) -> Iterator[Path]:
    """Its own file, and every file and folder that its steps read."""
    if lesson.path:
        yield lesson.path
    for step in lesson.steps:
        for recipe in step.recipes:
            yield from input_paths(Path(step.source), recipe)


def _entry(holder: object, key: str, kind: type[Value], default: Value | None = None) -> Value:
    value = holder.get(key, default) if isinstance(holder, dict) else None
    if not isinstance(value, kind):
        raise InputError(f"{key!r} is missing or of the wrong kind")
    return value


def _step(stored: Any, document: dict[str, Any], folder: Path) -> Step:
    def settings(holder: object) -> dict[str, Any]:
        return _with_paths(_entry(holder, "settings", dict, {}), lambda text: _found(text, folder))

    text = _entry(stored, "text", str)
    recipe = Recipe().changed(**settings(document) | settings(stored))
    source = _entry(stored, "source", str, document.get("source"))
    if "\0" in source:
        raise InputError("'source' is not a path")
    mistake = None
    if "mistake" in stored:
        entry = _entry(stored, "mistake", dict)
        changes = settings(entry)
        made = recipe.changed(**changes)
        changes = {name: made.value(name) for name in changes}
        finding = _entry(entry, "finding", str, "") or None
        mistake = Mistake(_entry(entry, "label", str), changes, finding)
    place = _place(_entry(stored, "select", dict)) if "select" in stored else None
    source = os.path.normpath(folder / _found(source, folder))
    return Step(text, source, recipe, _entry(stored, "view", str), place, mistake)


def _place(stored: dict[str, Any]) -> Place:
    numbers = {key: _entry(stored, key, int) for key in ("batch", "row", "step") if key in stored}
    if not all(0 <= number < 2**31 for number in numbers.values()):
        raise InputError("'select' points outside any batch")
    step = numbers.get("step")
    steps = None if step is None else (step, step + 1)
    field = _entry(stored, "field", str, "") or None
    return Place(numbers.get("batch", 0), field, numbers.get("row"), steps)


def _stored_step(step: Step, folder: Path) -> dict[str, object]:
    def settings(values: Mapping[str, Any]) -> dict[str, Any]:
        return _with_paths(values, lambda t: _stored(t, folder) if Path(t).exists() else t)

    stored: dict[str, object] = {
        "text": step.text,
        "view": step.view,
        "source": _stored(step.source, folder),
        "settings": settings(step.recipe.options()),
    }
    if place := step.place:
        first = place.steps[0] if place.steps else None
        select = {"batch": place.batch, "field": place.field, "row": place.row, "step": first}
        stored["select"] = {key: value for key, value in select.items() if value is not None}
    if mistake := step.mistake:
        stored["mistake"] = {
            "label": mistake.label,
            "settings": settings(mistake.changes),
            "finding": mistake.finding or "",
        }
    return stored


def _with_paths(settings: Mapping[str, Any], convert: Callable[[str], str]) -> dict[str, Any]:
    return {**settings, **{name: convert(settings[name]) for name in path_settings(dict(settings))}}


def _stored(text: str, folder: Path) -> str:
    path = real_path(Path(text))
    return _SAMPLE + path.name if path.parent == SAMPLES.resolve() else relative_path(path, folder)


def _found(text: str, folder: Path) -> str:
    if text.startswith(_SAMPLE):
        return str(SAMPLES / text.removeprefix(_SAMPLE))
    return os.path.normpath(folder / text) if text.startswith(("./", "../")) else text
