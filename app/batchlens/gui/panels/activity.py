"""A note in the window's corner: progress and Cancel for slow work, or a passing message."""

from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtWidgets import QFrame, QProgressBar, QWidget

from batchlens.gui.widgets.basics import label, named
from batchlens.gui.widgets.buttons import tool_button
from batchlens.gui.widgets.layouts import row
from batchlens.state.document import Document

# Work that ends sooner than this is never shown.
_REFRESH_MS = 200
_MESSAGE_MS = 4000
_INSET = 8


class Activity(QFrame):
    def __init__(self, document: Document, window: QWidget) -> None:
        super().__init__(window)
        self._jobs, self._window = document.jobs, window
        self.setFrameShape(QFrame.Shape.StyledPanel)
        self.setAutoFillBackground(True)
        self.text = label()
        self._bar = named(QProgressBar(textVisible=False), "Progress")
        self._bar.setFixedSize(140, 10)
        self.cancel = tool_button("Cancel", "Cancel (Esc)", document.cancel)
        self.setLayout(row(self.text, self._bar, self.cancel, margin=_INSET))
        self.hide()
        self._progress = QTimer(self, interval=_REFRESH_MS)
        self._progress.timeout.connect(self._show_progress)
        self._message = QTimer(self, singleShot=True, interval=_MESSAGE_MS)
        self._message.timeout.connect(self.hide)
        self._jobs.busy_changed.connect(self._follow)
        window.installEventFilter(self)

    def tell(self, message: str) -> None:
        self._message.start()
        self._appear(message, is_progress=False)

    def eventFilter(self, _watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._go_to_corner()
        return False

    def _follow(self) -> None:
        if not self._jobs.live():
            self._progress.stop()
            self.setVisible(self._message.isActive())
        elif not self._progress.isActive():
            self._progress.start()

    def _show_progress(self) -> None:
        for job in self._jobs.live()[:1]:
            self._message.stop()
            self._bar.setMaximum(0 if job.share_done is None else 100)
            self._bar.setValue(round(100 * (job.share_done or 0)))
            self._appear(f"{job.activity}…", is_progress=True)

    def _appear(self, text: str, is_progress: bool) -> None:
        room = self._window.width() // 2
        self.text.setText(self.fontMetrics().elidedText(text, Qt.TextElideMode.ElideMiddle, room))
        self._bar.setVisible(is_progress)
        self.cancel.setVisible(is_progress)
        self.show()
        self.raise_()
        self.adjustSize()
        self._go_to_corner()

    def _go_to_corner(self) -> None:
        spare = self._window.size() - self.size()
        self.move(spare.width() - _INSET, spare.height() - _INSET)
