"""One chat three ways, under one selection: its turns, its rendered text and its tokens."""

from dataclasses import dataclass, replace

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QSplitter, QWidget

from batchlens.core.batch import Axis, Field, Role
from batchlens.core.batch.passage import Parting, Passage, Use
from batchlens.core.batch.passage_script import Script, script_of
from batchlens.core.chat.shown import ShownChat
from batchlens.core.feed import Feed
from batchlens.core.wording import counted
from batchlens.gui.views.parts.chat_runs import text_runs, turn_runs
from batchlens.gui.widgets.basics import heading, label
from batchlens.gui.widgets.layouts import Grown, column, holder
from batchlens.gui.widgets.marked_text import MarkedText
from batchlens.gui.widgets.passage_text import PassageText


@dataclass(frozen=True, eq=False)
class DrawnChat:
    chat: ShownChat
    # For a side of a pair, its first token that the other side does not have.
    parting: int | None
    # Of the tokens that are kept; None if there are none.
    script: Script | None

    @classmethod
    def of(cls, chat: ShownChat, parting: int | None, feed: Feed) -> "DrawnChat":
        ids, trained = chat.ids[chat.kept], chat.trained[chat.kept]
        field = Field("input_ids", ids[None], Role.IDS, (Axis.BATCH, Axis.STEP))
        uses = np.where(trained, Use.TRAINED, Use.IGNORED)
        passage = Passage(field, ids, uses, np.zeros(len(ids), np.bool_), None, None, True)
        if parting is not None and parting in chat.kept:
            passage = replace(passage, parting=Parting("", chat.kept.index(parting), False))
        script = script_of(passage, feed.lexicon, feed.specials) if len(ids) else None
        return cls(chat, parting, script)

    def letters_of(self, token: int | None) -> range:
        if token is None or not 0 <= token < len(self.chat.ids):
            return range(0)
        start = int(self.chat.starts[token])
        return range(start, max(int(self.chat.stops[token]), start))


class ChatPanes(QWidget):
    # The user chose this token of the chat, counted from its first, cut or not.
    chosen = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.title = label(bold=True, shrinks=True)
        self.turns, self.text = MarkedText("Turns"), MarkedText("Rendered text")
        self.tokens = PassageText(largest_type=1.05)
        self._splitter = QSplitter(childrenCollapsible=False)
        panes = {"Turns": self.turns, "Rendered text": self.text, "Tokens": self.tokens}
        for name, pane in panes.items():
            self._splitter.addWidget(holder(column(heading(name, shrinks=True), pane)))
        self.setLayout(column(self.title, Grown(self._splitter)))
        self.drawn: DrawnChat | None = None
        self._is_stacked: bool | None = None
        self.turns.chosen.connect(self._choose_letter)
        self.text.chosen.connect(self._choose_letter)
        self.tokens.chosen.connect(self._choose_step)

    def show_chat(self, drawn: DrawnChat, side: str) -> None:
        """`side` is "chosen", "rejected" or empty."""
        self.drawn, chat, parting = drawn, drawn.chat, drawn.parting
        trained = int(chat.trained[chat.kept].sum())
        counts = f"{counted(len(chat.kept), 'token')}, {trained:,} trained"
        if cut := len(chat.ids) - len(chat.kept):
            counts += f", {cut:,} truncated ({int(chat.trained.sum()) - trained:,} of them trained)"
        self.title.setText(f"{side.capitalize() or f'Line {chat.line:,}'}: {counts}")
        if self._is_stacked != bool(side):
            self._is_stacked, orientation = bool(side), Qt.Orientation
            self._splitter.setOrientation(orientation.Vertical if side else orientation.Horizontal)
            self._splitter.setSizes([3000, 3600, 4400])
        self.turns.show_runs(turn_runs(chat))
        self.text.show_runs(text_runs(chat, drawn.letters_of(parting)))
        self.tokens.show_script(drawn.script)
        if parting is not None:
            # Scrolls there. The selection then takes the mark away again.
            self.show_token(min(parting, chat.kept.stop - 1))

    def show_token(self, token: int | None) -> None:
        if self.drawn is None:
            return
        letters, kept = self.drawn.letters_of(token), self.drawn.chat.kept
        self.turns.mark(letters)
        self.text.mark(letters)
        self.tokens.show_step(kept.index(token) if token is not None and token in kept else None)

    def _choose_letter(self, place: int) -> None:
        if self.drawn is not None and len(stops := self.drawn.chat.stops):
            self.chosen.emit(min(int(stops.searchsorted(place, side="right")), len(stops) - 1))

    def _choose_step(self, step: int) -> None:
        if self.drawn is not None:
            self.chosen.emit(self.drawn.chat.kept[step])
