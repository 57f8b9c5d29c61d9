"""One example of a chat file as the model gets it, with a table by role and the template."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox

from batchlens.core.batch.passage_script import token_text
from batchlens.core.chat import shared_length
from batchlens.core.chat.shown import ChatPiece, FedChats, RoleCount
from batchlens.core.errors import InputError
from batchlens.core.feed import Feed
from batchlens.core.wording import percent
from batchlens.gui.theme import theme
from batchlens.gui.views.parts.chat_panes import ChatPanes, DrawnChat
from batchlens.gui.views.parts.chat_runs import template_colours
from batchlens.gui.views.parts.row_view import RowView
from batchlens.gui.views.parts.template_editor import TemplateEditor
from batchlens.gui.widgets.basics import label
from batchlens.gui.widgets.counter import Counter
from batchlens.gui.widgets.grid_key import Legend, Swatch
from batchlens.gui.widgets.layouts import Grown, holder, row, splitter
from batchlens.gui.widgets.passage_colours import parting_colour, trained_colour
from batchlens.gui.widgets.row_list import RowList
from batchlens.state.document import Document

_NO_TEMPLATE = (
    "There is no chat template, so this is plain text, which a chat model would not get. "
    "Choose the model's tokenizer or a template in the settings."
)


class ChatView(RowView):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.packed = Counter("chat")
        self.edit_switch = QCheckBox("Edit template")
        self.controls = holder(row(self.stepper, self.rows, self.packed, 1, self.edit_switch))
        self.sides = ChatPanes(), ChatPanes()
        self.editor = TemplateEditor(lambda source: document.change(chat_template=source))
        self.status, self.costs = label(wrap=True), label(wrap=True)
        self.costs.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.legend = Legend()
        self.roles = RowList("Tokens by role", pinned=False)
        self._totals = holder(row(Grown(self.roles), Grown(self.costs)))
        both = Grown(row(*map(Grown, self.sides)), 6)
        panes = Grown(splitter(Qt.Orientation.Vertical, both, Grown(self.editor, 4)))
        self.lay_out(
            self.controls, panes, self.status, self.legend, self._totals, focus=self.sides[0].tokens
        )
        for hidden in self.editor, self.sides[1], self.packed:
            hidden.hide()
        # All that the row holds, and those of them that are on show.
        self._pieces: Sequence[ChatPiece] = ()
        self._shown: Sequence[ChatPiece] = ()
        self._is_drawn = False
        self._parting = ""
        for number, side in enumerate(self.sides):
            side.chosen.connect(partial(self._choose, number))
        self.packed.chosen.connect(lambda number: self._select(self._pieces[number], 0))
        self.edit_switch.toggled.connect(self._edit)
        self.editor.edited.connect(self.show_selection)

    @property
    def _chats(self) -> FedChats:
        chats = self.built_feed.chats
        assert chats is not None
        return chats

    @property
    def _draft(self) -> str | None:
        return self.editor.draft if self.edit_switch.isChecked() else None

    def show_feed(self) -> None:
        chats = self._chats
        self.editor.show_template(chats.template.source)
        self.run(lambda: (chats.role_counts(), chats.costs()), self._show_totals, "Counting")

    def show_page(self, page: str) -> None:
        self.edit_switch.setChecked(page == "template")

    def show_selection(self) -> None:
        batch, step = self.document.batch, self.document.selection.step or 0
        number = self.follow_row(batch.size if batch else 0)
        if batch is None or batch.items is None:
            self.status.setText("There is no batch to show.")
            return
        pieces = self._chats.pieces(int(batch.items[number]), batch.fields[0].values.shape[1])
        self._pieces = self._shown = pieces
        is_packed = len(pieces) > 1 and pieces[0].field == pieces[1].field
        self.packed.setVisible(is_packed)
        if is_packed:
            current = sum(piece.first_step <= step for piece in pieces[1:])
            self.packed.show_number(current, range(len(pieces)))
            self._shown = [pieces[current]]
        wanted = [piece.chat for piece in self._shown], self._draft
        if self.turns_to(*wanted):
            self._is_drawn = False
            self.run(
                partial(_drawn, self.built_feed, self._chats, *wanted), self._draw, "Rendering"
            )
        elif self._is_drawn:
            self._follow_step()

    def copy_text(self) -> str | None:
        drawn = self.sides[0].drawn
        return drawn.chat.layout.text if drawn else None

    def _edit(self, is_editing: bool) -> None:
        self.editor.setVisible(is_editing)
        self._totals.setVisible(not is_editing)
        self.show_selection()

    def _draw(self, drawn: Sequence[DrawnChat] | str) -> None:
        self.editor.show_outcome(drawn if isinstance(drawn, str) else "")
        if isinstance(drawn, str):
            return
        self._is_drawn, is_pair = True, len(drawn) == 2
        parting = drawn[0].parting
        self._parting = "" if parting is None else _parting(drawn, parting, self.built_feed)
        self.sides[1].setVisible(is_pair)
        for panes, each, piece in zip(self.sides, drawn, self._shown, strict=False):
            panes.show_chat(each, piece.field.partition("_")[0] if is_pair else "")
        entries: list[tuple[Swatch, str]] = [
            (template_colours()[1], "added by the template"),
            (trained_colour(), "trained (underlined)"),
            (theme().padding, "ignored by the loss"),
        ]
        if is_pair:
            entries.append((parting_colour(), "first difference"))
        self.legend.show_entries(entries)
        self._follow_step()

    def _follow_step(self) -> None:
        selection = self.document.selection
        side = int(len(self._shown) == 2 and selection.field == self._shown[1].field)
        piece = self._shown[side]
        index = -1 if selection.step is None else selection.step - piece.first_step
        is_token = 0 <= index < len(piece.tokens) and self._draft is None
        self._show_token(side, piece.tokens[index] if is_token else None)

    def _show_token(self, side: int, token: int | None) -> None:
        for number, panes in enumerate(self.sides):
            panes.show_token(token if number == side else None)
        drawn = self.sides[side].drawn
        about = "" if token is None or drawn is None else _about(drawn, token, self.built_feed)
        hint = self.hint("Choose a word or a token to see it in all three places.")
        self.status.setText("   ".join(filter(None, [self._parting, about])) or hint)

    def _choose(self, side: int, token: int) -> None:
        if not self._is_drawn:
            return
        piece = self._shown[side]
        if token in piece.tokens and self._draft is None:
            self._select(piece, piece.tokens.index(token))
        # The token may be in no cell of this row, or be selected already.
        self._show_token(side, token)

    def _select(self, piece: ChatPiece, index: int) -> None:
        step = piece.first_step + index
        self.document.select(row=self.rows.number.value(), step=step, field=piece.field)

    def _show_totals(self, totals: tuple[Sequence[RoleCount], Sequence[str]]) -> None:
        counts, costs = totals
        sums = map(sum, zip(*(count[1:] for count in counts), strict=True))
        counts = [*counts, RoleCount("all", *sums)]
        titles = "role", "tokens", "trained", "% trained", "truncated"
        lines = [
            (role, f"{tokens:,}", f"{trained:,}", percent(trained / max(tokens, 1)), f"{cut:,}")
            for role, tokens, trained, cut in counts
        ]
        self.roles.show_lines(titles, lines, numbers=titles[1:])
        self.roles.fit_height(6)
        sentences = [*costs] if self._chats.has_template else [_NO_TEMPLATE, *costs]
        self.costs.setText(
            "\n".join(sentences) or "Nothing is truncated, and every chat is trained."
        )


def _drawn(
    feed: Feed, chats: FedChats, numbers: Sequence[int], draft: str | None
) -> list[DrawnChat] | str:
    """Or what is wrong with the draft of a template."""
    try:
        sides = [chats.shown(number, draft) for number in numbers]
    except InputError as error:
        if draft is None:
            raise
        return str(error)
    parting = shared_length(*(side.ids.tolist() for side in sides)) if len(sides) == 2 else None
    return [DrawnChat.of(side, parting, feed) for side in sides]


def _quoted(drawn: DrawnChat, token: int, feed: Feed) -> str:
    ids = drawn.chat.ids
    return f"“{token_text(int(ids[token]), feed.lexicon)}”" if token < len(ids) else "the end"


def _about(drawn: DrawnChat, token: int, feed: Feed) -> str:
    chat = drawn.chat
    role = chat.layout.role_of(chat.layout.turns[chat.turns[token]].message)
    fate = "trained" if chat.trained[token] else "not trained"
    fate = fate if token in chat.kept else "truncated"
    return f"{_quoted(drawn, token, feed)} (id {chat.ids[token]}, {role} turn) is {fate}."


def _parting(sides: Sequence[DrawnChat], token: int, feed: Feed) -> str:
    chosen, rejected = (each.chat.ids[each.chat.kept].tolist() for each in sides)
    if chosen == rejected:
        is_cut = token < max(len(each.chat.ids) for each in sides)
        return f"The sides are the same tokens{' after truncation' if is_cut else ''}."
    words = " against ".join(_quoted(each, token, feed) for each in sides)
    return f"The sides first differ at token {token:,}: {words}."
