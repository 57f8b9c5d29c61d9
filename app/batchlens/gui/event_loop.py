"""Qt's event loop, as the document's jobs use it."""

from collections.abc import Callable

import shiboken6
from PySide6.QtCore import QObject, Qt, QTimer, Signal


class EventLoop(QObject):
    _posted = Signal(object, int)

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._posted.connect(self._call, Qt.ConnectionType.QueuedConnection)

    def post(self, call: Callable[[], object], delay_ms: int) -> None:
        if shiboken6.isValid(self):
            self._posted.emit(call, delay_ms)

    def _call(self, call: Callable[[], object], delay_ms: int) -> None:
        if delay_ms:
            QTimer.singleShot(delay_ms, self, call)
        else:
            call()
