"""The choice of the lessons' language."""

from collections.abc import Callable

from PySide6.QtWidgets import QComboBox

from batchlens.teaching.lesson import LANGUAGES


class LanguageBox(QComboBox):
    def __init__(self, choose: Callable[[str], object]) -> None:
        super().__init__()
        self.setAccessibleName("Language of the lessons")
        for code, name in LANGUAGES.items():
            self.addItem(name, code)
        self.activated.connect(lambda: choose(self.currentData()))

    def show_language(self, language: str) -> None:
        self.setCurrentIndex(self.findData(language))
