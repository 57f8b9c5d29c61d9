import threading

import numpy as np
import pytest
from PySide6.QtCore import QEvent, QEventLoop, Qt, QTimer
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QApplication

from batchlens.core.recipe import Recipe
from batchlens.gui.main_window import MainWindow
from batchlens.gui.menus import Menus
from batchlens.gui.preferences import Preferences
from batchlens.gui.runtime import start_application


class Driver:
    """The real main window, and what tests do with it again and again."""

    def __init__(self, qtbot, window):
        self.qtbot, self.window, self.document = qtbot, window, window.document

    def settle(self):
        """Wait until all background work has been shown."""
        patience = QTimer(singleShot=True)
        patience.start(60_000)
        QApplication.processEvents()
        while not self.document.jobs.is_idle:
            assert patience.isActive(), "a job did not end"
            QApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        QApplication.processEvents()

    def open(self, path, view=None, **settings):
        self.document.open(path, Recipe().changed(**settings))
        self.settle()
        return self.view(view)

    def view(self, name=None):
        if name:
            self.window.workspace.tabs.show_view(name)
            self.settle()
        return self.window.workspace.tabs.current

    def click(self, widget, position=None, modifier=Qt.KeyboardModifier.NoModifier):
        where = widget.rect().center() if position is None else position
        self.qtbot.mouseClick(widget, Qt.MouseButton.LeftButton, modifier, where)
        self.settle()

    def press(self, widget, key, modifier=Qt.KeyboardModifier.NoModifier):
        self.qtbot.keyClick(widget, key, modifier)
        self.settle()

    @staticmethod
    def pixels(widget):
        """What the widget draws, as (height, width, RGB)."""
        image = widget.grab().toImage().convertToFormat(QImage.Format.Format_RGBA8888)
        return np.array(image.constBits()).reshape(image.height(), image.width(), 4)[..., :3]


@pytest.fixture(scope="session")
def application(qapp):
    return start_application()


@pytest.fixture
def driver(application, qtbot, tmp_path):
    threads_before = set(threading.enumerate())
    window = MainWindow(Preferences(tmp_path / "preferences.ini"), "light")
    Menus(window)
    window.resize(1280, 720)
    with qtbot.waitActive(window):
        window.show()
        window.activateWindow()
    driver = Driver(qtbot, window)
    yield driver
    assert window.document.jobs.stop(30)
    window.hide()
    window.deleteLater()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    assert set(threading.enumerate()) <= threads_before, "a thread was left running"
