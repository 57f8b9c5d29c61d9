"""The Qt application, set up for a program whose work happens on threads."""

import gc
import sys

from PySide6 import QtCore, QtGui, QtWidgets
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from batchlens.version import __version__

_COLLECT_MS = 500
_MODULES_OF_A_LIBRARY = 100
# A busy worker hands the interpreter back this soon, so that frames stay smooth.
_SWITCH_SECONDS = 0.0005


def start_application() -> QApplication:
    """Safe to call again."""
    existing = QApplication.instance()
    application = existing if isinstance(existing, QApplication) else QApplication(["batchlens"])
    if application.applicationName() != "Batchlens":
        application.setApplicationName("Batchlens")
        application.setApplicationVersion(__version__)
        application.setDesktopFileName("batchlens")
        _finish_loading_qt()
        sys.setswitchinterval(_SWITCH_SECONDS)
        # Left alone, Python's collector may run on a worker and destroy Qt objects there.
        gc.disable()
        timer = QTimer(application, interval=_COLLECT_MS)
        timer.timeout.connect(_Collector())
        timer.start()
    return application


def _finish_loading_qt() -> None:
    """Views are imported in the background, but PySide makes each class on its first use, and
    crashes if two threads do so at once.
    """
    for module in (QtCore, QtGui, QtWidgets):
        for name in dir(module):
            getattr(module, name)


class _Collector:
    def __init__(self) -> None:
        self._modules = 0

    def __call__(self) -> None:
        young, middle, old = gc.get_count()
        if len(sys.modules) > self._modules + _MODULES_OF_A_LIBRARY:
            # A library lives as long as the process, and walking it would stall every collection.
            self._modules = len(sys.modules)
            gc.freeze()
        elif young > 1000:
            gc.collect(2 if old > 5 else 1 if middle > 5 else 0)
