"""The panel that says what the selected cell holds, and where it came from."""

from functools import partial

from PySide6.QtWidgets import QFrame, QTextBrowser, QWidget

from batchlens.core.recipe.settings.declaration import Kind
from batchlens.gui.theme import theme
from batchlens.gui.widgets.basics import heading, label, named
from batchlens.gui.widgets.buttons import icon_button
from batchlens.gui.widgets.layouts import column, holder, row
from batchlens.state.document import Document


class SelectionPanel(QWidget):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self.text = named(QTextBrowser(openLinks=False), "Selected cell")
        self.text.setFrameShape(QFrame.Shape.NoFrame)
        self.text.viewport().setAutoFillBackground(False)
        self.text.document().setDocumentMargin(0)
        self.previous = icon_button(
            "chevron-left", "Previous occurrence (Shift+F3)", lambda: self.step(True)
        )
        self.next = icon_button("chevron-right", "Next occurrence (F3)", lambda: self.step(False))
        self._stepping = holder(row(label("Occurrences"), 1, self.previous, self.next))
        self.deselect = icon_button(
            "x", "Deselect (Esc)", lambda: document.select(row=None, step=None, token=None)
        )
        title = row(heading("Selected cell"), 1, self.deselect)
        self.setLayout(column(title, self.text, self._stepping, margin=8))
        document.feed_changed.connect(self._clear)
        document.selection_changed.connect(self.refresh)

    def height_for_all(self) -> int:
        around = self.sizeHint().height() - self.text.sizeHint().height()
        return around + int(self.text.document().size().height()) + self.fontMetrics().height()

    def step(self, backwards: bool) -> None:
        from batchlens.gui.occurrences import step_to_occurrence

        if (token := self._token()) is not None:
            step_to_occurrence(self._document, token, backwards)

    def refresh(self) -> None:
        document = self._document
        feed, batch, selection = document.feed, document.batch, document.selection
        self._stepping.setVisible(
            feed is not None and feed.kind is Kind.TEXT and self._token() is not None
        )
        if feed is None or batch is None or selection.row is None:
            document.jobs.cancel(self)
            hint = (
                "Click a cell, or use the arrow keys, to see what it holds and where it came from."
            )
            self.text.setHtml(f'<p style="color:{theme().muted}">{hint}</p>')
            return
        from batchlens.gui.panels.selection_text import selection_html

        document.jobs.run(self, partial(selection_html, feed, batch, selection), self.text.setHtml)

    def _clear(self) -> None:
        self.text.clear()
        self.refresh()

    def _token(self) -> int | None:
        feed, batch, selection = self._document.feed, self._document.batch, self._document.selection
        if feed is None or batch is None or selection.step is None or selection.token is not None:
            return selection.token
        from batchlens.gui.panels.selection_text import selected_token

        return selected_token(batch, selection, feed.facts)
