"""Find a text or an id, across the batches."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtGui import QKeyEvent, QKeySequence, QShortcut
from PySide6.QtWidgets import QLineEdit, QToolButton, QWidget

from batchlens.core.batch.passage import token_fields
from batchlens.core.feed import Feed
from batchlens.core.text.search import Match, find_next
from batchlens.gui.widgets.basics import label, named
from batchlens.gui.widgets.buttons import icon_button
from batchlens.gui.widgets.keys import is_enter, with_shift
from batchlens.gui.widgets.layouts import Grown, row
from batchlens.state.document import Document

_CHANNEL = "find"


def arrow_buttons(noun: str, key: str, go: Callable[[bool], object]) -> list[QToolButton]:
    """Previous and next, with their keys. `go` is told whether to go backwards."""
    buttons: list[QToolButton] = []
    for icon_name, word, keys in (
        ("chevron-up", "Previous", f"Shift+{key}"),
        ("chevron-down", "Next", key),
    ):
        act = partial(go, word == "Previous")
        buttons.append(icon_button(icon_name, f"{word} {noun} ({keys})", act))
        # A button's own shortcut waits for its animation, and so drops quick presses.
        QShortcut(QKeySequence(keys), buttons[-1]).activated.connect(act)
    return buttons


class FindBar(QWidget):
    # `match` is another.
    changed = Signal()

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self.match: Match | None = None
        self.query = named(QLineEdit(placeholderText="Find text or id (Ctrl+F)"), "Find")
        self.query.setMaximumWidth(260)
        self.outcome = label(muted=True, shrinks=True)
        arrows = arrow_buttons("match", "Ctrl+G", self.search)
        self.setLayout(row(Grown(self.query), *arrows, Grown(self.outcome), spacing=3))
        self.query.textChanged.connect(lambda: self.forget())

    def stop(self) -> None:
        self._document.jobs.cancel(_CHANNEL)

    def forget(self) -> None:
        self.stop()
        self.outcome.clear()
        if self.match is not None:
            self.match = None
            self.changed.emit()

    def search(self, backwards: bool = False) -> None:
        document, query = self._document, self.query.text()
        feed, batch, selection = document.feed, document.batch, document.selection
        if feed is None or not query.strip():
            self.query.setFocus()
            return
        names = [field.name for field in token_fields(batch, feed.facts)] if batch else []
        text = names.index(selection.field) if selection.field in names else 0
        step = -1 if selection.step is None else selection.step
        after = Match(selection.batch, selection.row or 0, text, step)
        work = partial(find_next, feed, query, after, backwards)
        self.outcome.clear()
        document.jobs.run(_CHANNEL, work, partial(self._show, feed), activity="Searching")

    def _show(self, feed: Feed, match: Match | None) -> None:
        document = self._document
        if document.feed is not feed:
            return
        self.match = match
        if match is None:
            can_read = feed.lexicon is not None
            self.outcome.setText("Not found" if can_read else "Not found. Text needs a tokenizer.")
        else:
            self.outcome.setText(f"Batch {match.batch + 1:,}, row {match.row:,}")
            document.select(batch=match.batch, row=match.row, step=match.start, field=match.field)
        self.changed.emit()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if is_enter(event):
            self.search(with_shift(event))
        else:
            event.ignore()
