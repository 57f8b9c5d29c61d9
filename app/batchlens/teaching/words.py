"""The stage's own words, in the lesson's language. `pyside6-lupdate` collects each `tr("…")`."""

from collections.abc import Callable

_translate: Callable[[str], str] = str


def tr(english: str) -> str:
    return _translate(english)


def translate_with(translate: Callable[[str], str]) -> None:
    """Only the window may import Qt, so it hands its translator down to the scenes."""
    global _translate
    _translate = translate
