"""Progress and Cancel, for work that lasts long enough to be noticed."""

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QProgressBar, QWidget

from batchlens.gui.document import Document
from batchlens.gui.widgets.basics import label, named, row, tool_button

_REFRESH_MS = 150


class Activity(QWidget):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self._jobs = document.jobs
        self._text = label(muted=True)
        self._bar = named(QProgressBar(textVisible=False), "Progress")
        self._bar.setFixedSize(140, 10)
        self.cancel = tool_button("Cancel", "Cancel (Esc)", document.cancel)
        self.setLayout(row(self._text, self._bar, self.cancel))
        policy = self.sizePolicy()
        policy.setRetainSizeWhenHidden(True)
        self.setSizePolicy(policy)
        self.hide()
        self._timer = QTimer(self, interval=_REFRESH_MS)
        self._timer.timeout.connect(self._refresh)
        self._jobs.busy_changed.connect(self._follow)

    def _follow(self) -> None:
        if not self._jobs.live():
            self._timer.stop()
            self.hide()
        elif not self._timer.isActive():
            self._timer.start()

    def _refresh(self) -> None:
        for job in self._jobs.live()[:1]:
            self._text.setText(f"{job.activity[:60]}…")
            self._bar.setMaximum(0 if job.share_done is None else 100)
            self._bar.setValue(round(100 * (job.share_done or 0)))
            self.show()
