"""What the pipeline does to the order of an epoch."""

from dataclasses import replace
from functools import partial
from html import escape

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QPlainTextEdit, QStackedWidget

from batchlens.core.feed import BuiltFeed
from batchlens.gui.panels.form import SettingsForm
from batchlens.gui.panels.paging import PageButtons, settings_button
from batchlens.gui.views.parts.order_buffer import BufferFigure, BufferPlayer
from batchlens.gui.views.parts.order_figures import CLASS_COLOURS, Pipeline, StudyCard
from batchlens.gui.views.parts.order_prefetch import PrefetchControls, PrefetchFigure
from batchlens.gui.views.view import View
from batchlens.gui.widgets.basics import code_font, label, named
from batchlens.gui.widgets.buttons import tool_button
from batchlens.gui.widgets.layouts import Grown, clear, column, holder, row
from batchlens.state.document import Document
from batchlens.teaching.buffer_replay import BufferReplay
from batchlens.teaching.order_study import MOST_BATCHES, Study, compare_orderings, pipeline_stages
from batchlens.teaching.pipeline_calls import data_loader_call, tf_data_call

_TITLES = {"compare": "Shuffling", "buffer": "Buffer", "prefetch": "Prefetch", "code": "Code"}


class OrderView(View):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.pipeline, self.buffer = Pipeline(), BufferFigure()
        self.player, self.times = BufferPlayer(self.buffer), PrefetchControls()
        self.prefetch = PrefetchFigure(self.times)
        self.cards: list[StudyCard] = []
        self._cards = row()
        self.calls = [named(QPlainTextEdit(readOnly=True), n) for n in ("DataLoader", "tf.data")]
        code = row(*(column(label(c.accessibleName(), bold=True), c) for c in self.calls))
        self._pages = {
            "compare": (holder(self._cards), self._show_comparison),
            "buffer": (self.buffer, self._show_buffer),
            "prefetch": (self.prefetch, self._show_prefetch),
            "code": (holder(code), self._show_code),
        }
        self._stack = QStackedWidget()
        for page, _ in self._pages.values():
            self._stack.addWidget(page)
        self.pages = PageButtons(document, "order", _TITLES)
        self.next_epoch = tool_button(
            "Next epoch",
            "Draw the next epoch's order",
            lambda: document.change(epoch=document.recipe.ordering.epoch + 1),
        )
        settings = settings_button(
            "Batching", SettingsForm(document, ("ordering",), headings=False)
        )
        controls = row(self.pages, Grown(self.player, 20), self.times, 1, self.next_epoch, settings)
        self.controls = holder(controls)
        self.caption = label(muted=True, wrap=True)
        self.caption.setTextFormat(Qt.TextFormat.RichText)
        self.lay_out(
            self.controls,
            self.pipeline,
            Grown(self._stack),
            self.caption,
            focus=self.pages.buttons["compare"],
        )
        self.times.changed.connect(self.redraw_selection)

    def show_page(self, page: str) -> None:
        is_sent_here = self.isAncestorOf(QApplication.focusWidget() or self) and not (
            page in self.pages.buttons and self.pages.buttons[page].hasFocus()
        )
        self.pages.turn_to(page)
        # So that Space plays the buffer, and does not press another page's button.
        is_buffer = self.pages.page == "buffer"
        self.player.setVisible(is_buffer)
        self.setFocusProxy(self.player.play if is_buffer else self.pages.buttons[self.pages.page])
        if is_sent_here:
            self.setFocus()

    def show_selection(self) -> None:
        feed, page = self.built_feed, self.pages.page
        if not self.turns_to(page):
            return
        self.cancel_work()
        widget, show = self._pages[page]
        self._stack.setCurrentWidget(widget)
        self.player.setVisible(page == "buffer")
        self.times.setVisible(page == "prefetch")
        self.next_epoch.setVisible(page in ("compare", "buffer"))
        self.next_epoch.setEnabled(feed.recipe.ordering.shuffles)
        widget.setVisible(feed.batch_count > 0)
        if not feed.batch_count:
            self.pipeline.show_stages(())
            self.caption.setText("There are no batches to put in order.")
            return
        stages = partial(pipeline_stages, feed, self.times.ahead.value())
        self.run(stages, self.pipeline.show_stages, "Measuring the pipeline")
        show(feed)

    def copy_text(self) -> str | None:
        chosen = [call for call in self.calls if call.hasFocus()] or self.calls
        return "\n\n".join(c.toPlainText() for c in chosen) if self.pages.page == "code" else None

    def _show_comparison(self, feed: BuiltFeed) -> None:
        caption = "Across: place in the epoch. Up: place in the source."
        if names := feed.class_names:
            keys = [
                f'<span style="color:{colour}">■</span>&nbsp;{escape(name[:16])}'
                for name, colour in zip(names, CLASS_COLOURS, strict=False)
            ]
            caption += f" Classes: {' '.join(keys)}{' …' if len(names) > len(keys) else ''}"
        if feed.batch_count > MOST_BATCHES:
            caption = f"Plots show an even sample; figures count everything. {caption}"
        self.caption.setText(caption)
        self.run(partial(compare_orderings, feed), self._show_cards, "Comparing orders")

    def _show_cards(self, studies: list[Study]) -> None:
        focused = [card.hasFocus() for card in self.cards]
        clear(self._cards)
        self.cards = [
            StudyCard(one, one.ordering == self.built_feed.recipe.ordering) for one in studies
        ]
        for card in self.cards:
            self._cards.addWidget(card, 1)
            card.chosen.connect(partial(self._apply, card.study))
            card.show()
        for card, had_focus in zip(self.cards, focused, strict=False):
            if had_focus:
                card.setFocus()

    def _apply(self, study: Study) -> None:
        self.document.set_recipe(replace(self.document.recipe, ordering=study.ordering))

    def _show_buffer(self, feed: BuiltFeed) -> None:
        ordering = feed.recipe.ordering
        of_batches = ordering.shuffles and ordering.shuffle_stage == "batches"
        count = feed.batch_count if of_batches else feed.item_count
        caption = f"A tile is {'a batch' if of_batches else 'an example'}, "
        caption += "numbered and coloured by its place in the source."
        if not ordering.shuffles:
            caption += " No shuffle is a buffer of 1."
        if ordering.group_by_length and feed.item_lengths is not None:
            caption += f" Grouping by length comes {'before' if of_batches else 'after'} this."
        self.caption.setText(caption)
        self.player.show_replay(None)
        self.run(partial(BufferReplay, count, ordering), self.player.show_replay, "Replaying")

    def _show_prefetch(self, feed: BuiltFeed) -> None:
        self.prefetch.batch_count = feed.batch_count
        self.prefetch.update()
        self.caption.setText(
            "A model, not a measurement: one loader, and every batch takes the times set here."
        )

    def _show_code(self, feed: BuiltFeed) -> None:
        self.caption.setText("The method is the same, but each library draws its own random order.")
        ahead = self.times.ahead.value()
        self.run(
            lambda: (data_loader_call(feed, ahead), tf_data_call(feed, ahead)), self._show_calls
        )

    def _show_calls(self, texts: tuple[str, str]) -> None:
        for call, text in zip(self.calls, texts, strict=True):
            call.setFont(code_font(self))
            call.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
            call.setPlainText(text)
