"""Which iteration of a recording is on show, and following the recording as it grows."""

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QCheckBox, QWidget

from batchlens.gui.widgets.basics import label
from batchlens.gui.widgets.layouts import row
from batchlens.readers.stored.recording import recording_state
from batchlens.state.document import Document

_LOOK_MS = 1000
_LAST = 2**62


class RecordingBar(QWidget):
    """As in a log viewer, the window keeps to the newest batch until the user looks at another."""

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self.title = label(muted=True)
        self.follow = QCheckBox("Follow")
        self.follow.setToolTip("The recording is growing. Keep to its newest batch.")
        self.follow.clicked.connect(self._resume)
        self.title.setMinimumWidth(1)
        self.setLayout(row(self.title, self.follow))
        self._followed_batch = 0
        self._timer = QTimer(self, interval=_LOOK_MS)
        self._timer.timeout.connect(self.look_for_growth)
        document.source_changed.connect(self._begin)
        document.feed_changed.connect(self._follow_feed)
        document.selection_changed.connect(self._follow_selection)
        self._begin()

    def look_for_growth(self) -> None:
        document = self._document
        feed, source = document.feed, document.source
        if feed is None or feed.take is None or source is None:
            return
        if recording_state(source) in (feed.state, None):
            return
        self.follow.show()
        # Waiting lets each check end, however fast the recording grows.
        if self.follow.isChecked() and document.jobs.is_idle:
            document.reload()
            document.select(batch=_LAST)

    def _begin(self) -> None:
        self.follow.hide()
        self.follow.setChecked(True)
        if self._document.feed and self._document.feed.take:
            self._timer.start()
        else:
            self._timer.stop()

    def _resume(self, is_on: bool) -> None:
        if is_on:
            self._document.reload()
            self._document.select(batch=_LAST, row=None, step=None)

    def _follow_feed(self) -> None:
        self._followed_batch = self._document.selection.batch
        self._show_title()

    def _follow_selection(self) -> None:
        feed, selection = self._document.feed, self._document.selection
        if feed and (
            selection.row is not None
            or selection.batch not in (self._followed_batch, feed.batch_count - 1)
        ):
            self.follow.setChecked(False)
        self._show_title()

    def _show_title(self) -> None:
        feed = self._document.feed
        title = feed.title_of(self._document.selection.batch) if feed else ""
        batch = self._document.batch
        was_dropped = title and batch is not None and not batch.fields
        self.title.setText(f"{title}: damaged, or no longer kept" if was_dropped else title)
        self.title.setVisible(bool(title))
