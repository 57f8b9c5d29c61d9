"""What is remembered between runs. Anything missing or damaged reads as its default."""

from pathlib import Path

from PySide6.QtCore import QByteArray, QSettings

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
        return [
            Path(entry)
            for entry in entries
            if entry and isinstance(entry, str) and "\0" not in entry
        ]

    def remember(self, path: Path) -> None:
        paths = [path, *(each for each in self.recent if each != path)]
        self.store("recent", [str(each) for each in paths[:_MOST_RECENT]])

    @property
    def theme(self) -> str | None:
        stored = self._settings.value("theme")
        return str(stored) if stored in ("light", "dark") else None

    def state(self, name: str) -> QByteArray:
        stored = self._settings.value(name)
        return stored if isinstance(stored, QByteArray) else QByteArray()

    def store(self, name: str, value: object) -> None:
        self._settings.setValue(name, value)

    def flush(self) -> None:
        self._settings.sync()
