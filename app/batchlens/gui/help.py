"""The manual, the list of shortcuts and the About box, all offline."""

import platform
import re
from collections.abc import Iterator
from functools import cached_property
from html import escape

from PySide6.QtCore import Qt, QUrl, qVersion
from PySide6.QtGui import (
    QColor,
    QImage,
    QKeyEvent,
    QKeySequence,
    QShortcut,
    QTextCursor,
    QTextDocument,
)
from PySide6.QtWidgets import (
    QDialog,
    QLineEdit,
    QListWidget,
    QMessageBox,
    QTextBrowser,
    QTextEdit,
    QWidget,
)

from batchlens.gui.widgets.basics import label, named
from batchlens.gui.widgets.keys import is_enter, with_shift
from batchlens.gui.widgets.layouts import column, holder, row
from batchlens.version import __version__
from batchlens_resources import MANUAL

_PICTURE_WIDTH = 760
# Translucent, so that it suits both themes.
_MATCH_COLOUR = QColor(255, 190, 0, 110)
_VIEW_KEYS = {
    "Arrows, Home, End": "Move the selected cell of a grid; with Shift, select a block",
    "Ctrl+Up, Ctrl+Down": "Go to the same cell in the next field",
    "Ctrl+A": "Select the whole field",
    "+, -, Ctrl+wheel": "Zoom a grid",
    "0, 1": "Fit all of a grid; fit its text",
    "F4, Shift+F4": "Reading: go to the next or the previous trained span",
    "Ctrl+G, Shift+Ctrl+G": "Reading: go to the next or the previous match",
    "Left, Right": "Windows: move the window. Run and the stage: go back or on",
    "Space": "Windows: play or pause. The stage: go to the next page",
    "Alt+M": "A lesson's inspector: switch the page's mistake on or off",
}


class _ManualPage(QTextBrowser):
    def loadResource(self, kind: int, name: QUrl | str) -> object:
        """Pictures are as wide as a whole window, and Qt's own shrinking leaves text unreadable."""
        resource = super().loadResource(kind, name)
        if kind != QTextDocument.ResourceType.ImageResource.value or not resource:
            return resource
        ratio = self.devicePixelRatioF()
        picture = QImage.fromData(resource).scaledToWidth(
            round(_PICTURE_WIDTH * ratio), Qt.TransformationMode.SmoothTransformation
        )
        picture.setDevicePixelRatio(ratio)
        return picture


def _parsed(page: str) -> QTextDocument:
    document = QTextDocument()
    document.setMarkdown((MANUAL / page).read_text(encoding="utf-8"))
    return document


def _occurrences(document: QTextDocument, phrase: str) -> Iterator[QTextCursor]:
    cursor = QTextCursor(document)
    while phrase and not (cursor := document.find(phrase, cursor)).isNull():
        yield cursor


class Manual(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Batchlens Manual")
        self.resize(1140, 680)
        contents = (MANUAL / "index.md").read_text(encoding="utf-8")
        self._pages = {"index.md": "Start here"} | {
            page: title
            for title, page in re.findall(r"^\| \[(.+?)\]\((.+?\.md)\)", contents, re.MULTILINE)
        }
        # Each match is the row of its page, and its number on that page.
        self._matches: list[tuple[int, int]] = []
        self._match = 0
        self.search = named(QLineEdit(clearButtonEnabled=True), "Search the manual")
        self.search.setPlaceholderText("Search all pages (Ctrl+F)")
        self.status = label(muted=True, shrinks=True)
        self.pages = named(QListWidget(), "Pages")
        self.pages.setSpacing(2)
        self.pages.addItems(list(self._pages.values()))
        side = holder(column(self.search, self.status, self.pages))
        side.setFixedWidth(self.pages.sizeHintForColumn(0) + 56)
        self.text = named(_ManualPage(openExternalLinks=True), "Manual page")
        self.text.document().setDocumentMargin(16)
        self.setLayout(row(side, self.text, margin=8))
        self.pages.currentRowChanged.connect(self._open_page)
        self.text.sourceChanged.connect(self._follow_link)
        self.search.textChanged.connect(self._find)
        QShortcut(QKeySequence.StandardKey.Find, self).activated.connect(self._focus_search)
        self.pages.setCurrentRow(0)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if (is_enter(event) or event.key() == Qt.Key.Key_F3) and self._matches:
            self._go_to(self._match + (-1 if with_shift(event) else 1))
        elif event.key() == Qt.Key.Key_Escape and self.search.text():
            self.search.clear()
        else:
            super().keyPressEvent(event)

    @cached_property
    def _documents(self) -> dict[str, QTextDocument]:
        return {page: _parsed(page) for page in self._pages}

    @property
    def _phrase(self) -> str:
        return " ".join(self.search.text().split())

    def _focus_search(self) -> None:
        self.search.setFocus()
        self.search.selectAll()

    def _find(self) -> None:
        self._matches = []
        for index, (page, title) in enumerate(self._pages.items()):
            count = sum(1 for _ in _occurrences(self._documents[page], self._phrase))
            self._matches += [(index, number) for number in range(count)]
            item = self.pages.item(index)
            item.setText(f"{title} ({count})" if count else title)
            item.setHidden(bool(self._phrase) and not count)
        if self._matches:
            self._go_to(0)
        else:
            self.text.setExtraSelections([])
            self.status.setText("No matches" if self._phrase else "")

    def _go_to(self, match: int) -> None:
        match %= len(self._matches)
        self.pages.setCurrentRow(self._matches[match][0])
        self._select(match)

    def _select(self, match: int) -> None:
        self._match = match
        cursors = list(_occurrences(self.text.document(), self._phrase))
        current = cursors.pop(self._matches[match][1])
        self.text.setExtraSelections([_marked(cursor) for cursor in cursors])
        self.text.setTextCursor(current)
        bar = self.text.verticalScrollBar()
        bar.setValue(bar.value() + self.text.cursorRect().top() - self.text.height() // 3)
        self.status.setText(f"{match + 1} of {len(self._matches)}. Enter: next")

    def _open_page(self, index: int) -> None:
        name = list(self._pages)[index]
        if self.text.source().fileName() != name:
            self.text.setExtraSelections([])
            self.text.setSource(QUrl.fromLocalFile(MANUAL / name))
        if (index, 0) in self._matches:
            self._select(self._matches.index((index, 0)))

    def _follow_link(self, url: QUrl) -> None:
        if url.fileName() in self._pages:
            self.pages.setCurrentRow(list(self._pages).index(url.fileName()))


def _marked(cursor: QTextCursor) -> QTextEdit.ExtraSelection:
    mark = QTextEdit.ExtraSelection()
    mark.cursor = cursor
    mark.format.setBackground(_MATCH_COLOUR)
    return mark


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
