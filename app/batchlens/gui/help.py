"""The manual, the list of shortcuts and the About box, all offline."""

import platform
import re
from html import escape

from PySide6.QtCore import QUrl, qVersion
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QDialog, QListWidget, QMessageBox, QTextBrowser, QWidget

from batchlens.gui.widgets.basics import named, row
from batchlens.version import __version__
from batchlens_resources import MANUAL

_VIEW_KEYS = {
    "Arrows, Home, End": "Move the selected cell of a grid; with Shift, select a block",
    "Ctrl+Up, Ctrl+Down": "Go to the same cell in the next field",
    "Ctrl+A": "Select the whole field",
    "+, -, Ctrl+wheel": "Zoom a grid",
    "0, 1": "Show the whole grid; zoom to readable labels",
    "F4, Shift+F4": "Reading: go to the next or the previous trained span",
    "Ctrl+G, Shift+Ctrl+G": "Reading: go to the next or the previous match",
}


class Manual(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Batchlens Manual")
        self.resize(980, 680)
        contents = (MANUAL / "index.md").read_text(encoding="utf-8")
        self._pages = {"index.md": "Start here"} | {
            page: title
            for title, page in re.findall(r"^\| \[(.+?)\]\((.+?\.md)\)", contents, re.MULTILINE)
        }
        self.pages = named(QListWidget(), "Pages")
        self.pages.setSpacing(2)
        self.pages.addItems(list(self._pages.values()))
        self.pages.setFixedWidth(self.pages.sizeHintForColumn(0) + 24)
        self.text = named(QTextBrowser(openExternalLinks=True), "Manual page")
        self.text.document().setDocumentMargin(16)
        self.setLayout(row(self.pages, self.text, margin=8))
        self.pages.currentRowChanged.connect(self._open_page)
        self.text.sourceChanged.connect(self._follow_link)
        self.pages.setCurrentRow(0)

    def _open_page(self, index: int) -> None:
        name = list(self._pages)[index]
        if self.text.source().fileName() != name:
            self.text.setSource(QUrl.fromLocalFile(MANUAL / name))

    def _follow_link(self, url: QUrl) -> None:
        if url.fileName() in self._pages:
            self.pages.setCurrentRow(list(self._pages).index(url.fileName()))


def show_manual(window: QWidget) -> None:
    manual = window.findChild(Manual) or Manual(window)
    manual.show()
    manual.raise_()


def show_shortcuts(window: QWidget) -> None:
    native = QKeySequence.SequenceFormat.NativeText
    keys = {action.shortcut().toString(native): action.iconText() for action in window.actions()}
    rows = "".join(
        f"<tr><td><b>{escape(key)}</b></td><td>{escape(meaning)}</td></tr>"
        for key, meaning in (keys | _VIEW_KEYS).items()
        if key
    )
    dialog = QDialog(window)
    dialog.setWindowTitle("Keyboard Shortcuts")
    text = named(QTextBrowser(), "Keyboard shortcuts")
    text.setHtml(f'<table cellpadding="3">{rows}</table>')
    dialog.setLayout(row(text, margin=8))
    dialog.resize(620, 640)
    dialog.finished.connect(dialog.deleteLater)
    dialog.show()


def show_about(window: QWidget) -> None:
    QMessageBox.about(
        window,
        "About Batchlens",
        f"<h3>Batchlens {__version__}</h3><p>See what a sequence model is fed.</p>"
        f"<p>Python {platform.python_version()}, Qt {qVersion()} through PySide6 (LGPL 3). "
        "The desktop app keeps the licences of all that it bundles "
        "in its <i>_internal/licences</i> folder.</p>",
    )
