"""Starting and ending the window's process."""

import gc
import importlib
import os
import signal
import sys
import threading

from PySide6.QtCore import QTimer
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication

from batchlens.gui.crashes import CrashReporter, default_log
from batchlens.gui.main_window import MainWindow
from batchlens.gui.menus import Menus
from batchlens.gui.preferences import Preferences
from batchlens.gui.request import Request
from batchlens.saving import discard_drafts
from batchlens.version import __version__
from batchlens_resources import ICONS

_EXIT_PATIENCE_SECONDS = 0.5
_COLLECT_MS = 500
# A busy worker hands the interpreter back this soon, so that frames stay smooth.
_SWITCH_SECONDS = 0.0005


def start_application() -> QApplication:
    existing = QApplication.instance()
    application = existing if isinstance(existing, QApplication) else QApplication(["batchlens"])
    application.setApplicationName("Batchlens")
    application.setApplicationVersion(__version__)
    application.setDesktopFileName("batchlens")
    return application


def collect_garbage_on_this_thread(application: QApplication) -> None:
    """Left alone, Python's collector may run on a worker and destroy Qt objects there."""
    gc.disable()

    def collect() -> None:
        young, middle, old = gc.get_count()
        if young > 1000:
            gc.collect(2 if old > 20 else 1 if middle > 5 else 0)

    timer = QTimer(application, interval=_COLLECT_MS)
    timer.timeout.connect(collect)
    timer.start()


def build_window(preferences: Preferences, theme: str | None = None) -> MainWindow:
    sys.setswitchinterval(_SWITCH_SECONDS)
    application = start_application()
    collect_garbage_on_this_thread(application)
    application.setWindowIcon(QIcon(str(ICONS / "batchlens.svg")))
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
    QTimer.singleShot(700, threading.Thread(target=_preload, daemon=True).start)
    status = application.exec()
    if not window.document.jobs.stop(_EXIT_PATIENCE_SECONDS):
        # A thread deep inside a library cannot be stopped, and would crash a normal exit.
        discard_drafts()
        os._exit(status)
    return status


def _preload() -> None:
    """Import now what would otherwise stall the first click on a tab."""
    for name in ("polars", "pyqtgraph"):
        importlib.import_module(name)
