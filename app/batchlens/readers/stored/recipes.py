"""Recipe files: the settings, and where the data is."""

import os
from pathlib import Path
from typing import Any

from batchlens.core.errors import InputError
from batchlens.core.recipe import SETTINGS, Recipe
from batchlens.core.recipe.settings.text import is_jinja
from batchlens.readers.paths import real_path
from batchlens.readers.stored.documents import (
    damaged,
    document_format,
    read_document,
    save_document,
)

RECIPE_SUFFIX = ".batchlens"
# Version 2 added values for `missing`. Those of version 1 read as they did.
_VERSION = 2


def is_recipe(path: Path) -> bool:
    return path.suffix.lower() == RECIPE_SUFFIX or document_format(path) == "recipe"


def save_recipe(path: Path, source: Path, recipe: Recipe) -> None:
    """Paths are stored relative to the recipe, so a folder that holds both can be moved."""
    folder = real_path(path).parent
    settings = recipe.options()
    for name in path_settings(settings):
        if Path(settings[name]).exists():
            settings[name] = relative_path(Path(settings[name]), folder)
    content = {"source": relative_path(source, folder), "settings": settings}
    save_document(path, "recipe", _VERSION, content)


def read_recipe(path: Path) -> tuple[Path, Recipe]:
    """The path of the data, which may be gone, and the settings."""
    document = read_document(path, "recipe", _VERSION)
    source, settings = document.get("source"), document.get("settings")
    if not isinstance(source, str) or "\0" in source or not isinstance(settings, dict):
        raise damaged(path, "recipe", "it lacks its source or its settings")
    folder = real_path(path).parent
    for name in path_settings(settings):
        if settings[name].startswith(("./", "../")):
            settings[name] = os.path.normpath(folder / settings[name])
    try:
        return Path(os.path.normpath(folder / source)), Recipe().changed(**settings)
    except InputError as error:
        raise damaged(path, "recipe", str(error).rstrip(".")) from error


def path_settings(settings: dict[str, Any]) -> list[str]:
    return [
        name
        for name, declared in SETTINGS.items()
        if declared.about.is_path and isinstance(settings.get(name), str)
        if name != "chat_template" or not (is_jinja(settings[name]) or settings[name] == "none")
    ]


def relative_path(path: Path, folder: Path) -> str:
    path = real_path(path)
    if path.anchor != folder.anchor:
        return path.as_posix()
    relative = Path(os.path.relpath(path, folder)).as_posix()
    return relative if relative.startswith("../") else f"./{relative}"
