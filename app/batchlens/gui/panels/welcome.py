"""The empty window: Open, recent files, samples and lessons."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QFont, QIcon
from PySide6.QtWidgets import QFrame, QLabel, QListWidget, QWidget

from batchlens.gui.widgets.basics import button, column, heading, holder, label, row
from batchlens_resources import ICONS

Entries = Sequence[tuple[str, Callable[[], object]]]


class _Choices(QListWidget):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setSpacing(2)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
        self._entries: Entries = ()
        self.itemClicked.connect(self._choose)
        self.itemActivated.connect(self._choose)

    def show_entries(self, entries: Entries) -> None:
        self._entries = entries
        self.clear()
        self.addItems([text for text, _ in entries])
        if titled := self.parentWidget():
            titled.setVisible(bool(entries))

    def _choose(self) -> None:
        self._entries[self.currentRow()][1]()


class Welcome(QWidget):
    def __init__(self, choose_file: Callable[[], object]) -> None:
        super().__init__()
        self.recent, self.samples, self.lessons = map(_Choices, ("Recent", "Samples", "Lessons"))
        icon = QLabel()
        icon.setPixmap(QIcon(str(ICONS / "batchlens.svg")).pixmap(64, 64))
        title = label("Batchlens")
        font = QFont()
        font.setPointSize(26)
        font.setBold(True)
        title.setFont(font)
        self.open_button = button("Open a file…", choose_file)
        pitch = label("See what your model is fed: tokens, masks, windows and batches.")
        hint = label(
            "or drop a corpus, a CSV series, saved batches or a recording here", muted=True
        )
        lists = row()
        lists.setSpacing(18)
        for each, share in ((self.recent, 2), (self.samples, 2), (self.lessons, 3)):
            each.setMinimumHeight(200)
            lists.addWidget(holder(column(heading(each.accessibleName()), each)), share)
        body = column(
            1, row(icon, column(title, pitch), 1), row(self.open_button, hint, 1), lists, 1
        )
        body.setSpacing(20)
        body.setStretchFactor(lists, 6)
        page = row(1, body, 1, margin=16)
        page.setStretchFactor(body, 9)
        self.setLayout(page)
