"""Starting and ending the window's process."""

import os
import signal
import sys
from importlib import import_module

from PySide6.QtCore import QTimer
from PySide6.QtGui import QIcon

from batchlens.gui.crashes import CrashReporter, default_log
from batchlens.gui.main_window import MainWindow
from batchlens.gui.menus import Menus
from batchlens.gui.preferences import Preferences
from batchlens.gui.request import Request
from batchlens.gui.runtime import start_application
from batchlens.readers.stored.saving import discard_drafts
from batchlens.state.jobs import Jobs
from batchlens_resources import ICONS

_EXIT_PATIENCE_SECONDS = 0.5
_PRELOAD_MS = 1500


def build_window(preferences: Preferences, theme: str | None = None) -> MainWindow:
    start_application().setWindowIcon(QIcon(str(ICONS / "batchlens.svg")))
    window = MainWindow(preferences, theme)
    Menus(window)
    return window


def run_window(request: Request) -> int:
    application = start_application()
    window = build_window(Preferences(), request.theme)
    sys.excepthook = CrashReporter(window, default_log()).report
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: application.exit())
    window.fulfil(request)
    window.show()
    QTimer.singleShot(_PRELOAD_MS, lambda: _preload(window.document.jobs))
    status = application.exec()
    # A field that loses the focus while the window is destroyed would apply its text.
    window.hide()
    if not window.document.jobs.stop(_EXIT_PATIENCE_SECONDS):
        # A thread deep inside a library cannot be stopped, and would crash a normal exit.
        discard_drafts()
        os._exit(status)
    return status


def _preload(jobs: Jobs) -> None:
    """Import now what the first file and the first chart would otherwise wait for."""
    names = ("polars", "pyqtgraph")
    jobs.run(
        "preload",
        lambda: [import_module(name) for name in names],
        lambda _: None,
        activity="Starting",
    )
