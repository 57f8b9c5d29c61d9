"""An unexpected exception is logged and shown, and the window carries on."""

import sys
import traceback
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from types import TracebackType

from PySide6.QtCore import QObject, QStandardPaths, Qt, Signal
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QMessageBox, QWidget

from batchlens.version import __version__

_LARGEST_LOG = 1_000_000


def default_log() -> Path:
    folder = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.AppLocalDataLocation)
    return Path(folder, "errors.log")


class CrashReporter(QObject):
    _caught = Signal(str)

    def __init__(self, window: QWidget, log: Path) -> None:
        super().__init__(window)
        self._window, self._log = window, log
        self.dialog: QMessageBox | None = None
        # Queued, because the exception may come from a paint event or from another thread.
        self._caught.connect(self._show, Qt.ConnectionType.QueuedConnection)

    def report(
        self, kind: type[BaseException], error: BaseException, trace: TracebackType | None
    ) -> None:
        """Has the signature of `sys.excepthook`."""
        details = f"Batchlens {__version__} on {sys.platform}, {datetime.now():%Y-%m-%d %H:%M:%S}\n"
        details += "".join(traceback.format_exception(kind, error, trace))
        with suppress(OSError):
            self._log.parent.mkdir(parents=True, exist_ok=True)
            is_full = self._log.exists() and self._log.stat().st_size > _LARGEST_LOG
            with self._log.open("w" if is_full else "a", encoding="utf-8") as log:
                print(details, file=log)
        print(details, file=sys.stderr)
        self._caught.emit(details)

    def _show(self, details: str) -> None:
        # A fault that repeats on every frame must not bury the window in dialogs.
        if self.dialog is not None and self.dialog.isVisible():
            return
        self.dialog = dialog = QMessageBox(
            QMessageBox.Icon.Warning, "Batchlens", "", parent=self._window
        )
        dialog.setTextFormat(Qt.TextFormat.PlainText)
        dialog.setText(
            "Something went wrong inside Batchlens. "
            "Your data is untouched, and you can carry on.\n\n"
            f"The details are in {self._log}."
        )
        dialog.setDetailedText(details)
        copy = dialog.addButton("Copy Details", QMessageBox.ButtonRole.ActionRole)
        copy.clicked.connect(lambda: QGuiApplication.clipboard().setText(details))
        dialog.addButton(QMessageBox.StandardButton.Close)
        dialog.setModal(False)
        dialog.show()
