"""What is remembered between runs. Anything missing or damaged reads as its default."""

import os
from pathlib import Path

from PySide6.QtCore import QByteArray, QSettings

from batchlens.teaching.lesson import LANGUAGES

_MOST_RECENT = 10


class Preferences:
    def __init__(self, path: Path | None = None) -> None:
        ini = QSettings.Format.IniFormat
        user = QSettings.Scope.UserScope
        self._settings = (
            QSettings(str(path), ini) if path else QSettings(ini, user, "Batchlens", "Batchlens")
        )

    @property
    def recent(self) -> list[Path]:
        stored = self._settings.value("recent")
        entries = stored if isinstance(stored, list) else [stored]
        names = (
            os.fsdecode(bytes(entry.data())) if isinstance(entry, QByteArray) else entry
            for entry in entries
        )
        return [Path(name) for name in names if name and isinstance(name, str) and "\0" not in name]

    def remember(self, path: Path) -> None:
        paths = [path, *(each for each in self.recent if each != path)]
        # As bytes, because Qt's text drops those of a name that are not UTF-8.
        self.store("recent", [QByteArray(os.fsencode(each)) for each in paths[:_MOST_RECENT]])

    @property
    def pasted_folder(self) -> Path:
        """Pasted data is kept, so that a recipe or a lesson made from it still opens."""
        return Path(self._settings.fileName()).with_name("pasted")

    @property
    def theme(self) -> str | None:
        stored = self._settings.value("theme")
        return str(stored) if stored in ("light", "dark") else None

    @property
    def language(self) -> str:
        stored = str(self._settings.value("language"))
        return stored if stored in LANGUAGES else "en"

    def state(self, name: str) -> QByteArray:
        stored = self._settings.value(name)
        return stored if isinstance(stored, QByteArray) else QByteArray()

    def store(self, name: str, value: object) -> None:
        self._settings.setValue(name, value)

    def flush(self) -> None:
        self._settings.sync()
