"""The language of the stage's own words. A lesson's words are in its file."""

from functools import cache

from PySide6.QtCore import QTranslator

from batchlens.teaching.words import translate_with
from batchlens_resources import TRANSLATIONS


def use_language(language: str) -> None:
    translator = _translator(language)
    translate_with(lambda english: translator.translate("", english) or english)


@cache
def _translator(language: str) -> QTranslator:
    """English has no file, and so stays empty."""
    translator = QTranslator()
    translator.load(f"stage_{language}", str(TRANSLATIONS))
    return translator
