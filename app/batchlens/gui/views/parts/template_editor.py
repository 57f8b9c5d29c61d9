"""The chat template as text to edit. The view tries each change on the chat that it shows."""

from collections.abc import Callable

from PySide6.QtCore import QSignalBlocker, QTimer, Signal
from PySide6.QtWidgets import QPlainTextEdit, QWidget

from batchlens.core.recipe.settings.text import is_jinja
from batchlens.gui.theme import theme
from batchlens.gui.widgets.basics import code_font, heading, label, named
from batchlens.gui.widgets.buttons import button
from batchlens.gui.widgets.layouts import column, row

_PAUSE_MS = 120


class TemplateEditor(QWidget):
    edited = Signal()

    def __init__(self, apply: Callable[[str], object]) -> None:
        super().__init__()
        self.text = named(QPlainTextEdit(tabChangesFocus=True), "Chat template")
        self.text.setFont(code_font(self))
        self.status = label(wrap=True)
        self.apply_button = button("Use for all chats", lambda: apply(self.text.toPlainText()))
        self.revert_button = button("Revert", lambda: self.text.setPlainText(self._in_use))
        buttons = row(heading("Template"), 1, self.revert_button, self.apply_button)
        self.setLayout(column(buttons, self.text, self.status))
        self._in_use = ""
        self._pause = QTimer(self, singleShot=True, interval=_PAUSE_MS)
        self._pause.timeout.connect(self.edited)
        self.text.textChanged.connect(self._pause.start)

    @property
    def draft(self) -> str | None:
        """None while the text is the template in use."""
        text = self.text.toPlainText()
        return None if text == self._in_use else text

    def show_template(self, source: str) -> None:
        """A draft stays for as long as the template in use does."""
        if (plain := _as_edited(source)) != self._in_use:
            self._in_use = plain
            if self.draft is not None:
                with QSignalBlocker(self.text):
                    self.text.setPlainText(source)

    def show_outcome(self, failure: str) -> None:
        draft = self.draft
        note = "" if draft is None else "Only the chat on show uses this template so far."
        self.status.setText(failure or note)
        self.status.setVisible(bool(failure or note))
        self.status.setStyleSheet(f"color: {theme().error if failure else theme().muted}")
        self.revert_button.setEnabled(draft is not None)
        self.apply_button.setEnabled(draft is not None and not failure and is_jinja(draft))


def _as_edited(source: str) -> str:
    """Qt keeps line ends and no-break spaces in a form of its own."""
    return source.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")
