"""The documents in a token file: a list that leads into the batches, and their lengths."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from PySide6.QtCore import Qt

from batchlens.core.arrays import Ints
from batchlens.core.errors import InputError
from batchlens.core.text.feed import TextFeed
from batchlens.core.text.id_feed import IdFeed
from batchlens.core.wording import counted
from batchlens.gui.theme import theme
from batchlens.gui.views.view import KindView
from batchlens.gui.widgets.basics import label
from batchlens.gui.widgets.buttons import button
from batchlens.gui.widgets.chart import Chart
from batchlens.gui.widgets.layouts import Grown, column, holder, row, splitter
from batchlens.gui.widgets.row_list import ListColumn, RowList, Tinted
from batchlens.state.document import Document

_SHOWN_TOKENS = 48
_BARS = 60
# A few very long documents would squeeze all the others into one bar.
_PLOTTED_SHARE = 0.99


@dataclass(frozen=True, eq=False)
class DocumentList:
    feed: IdFeed
    # Of the documents, or of the shards where nothing tells the documents apart.
    offsets: Ints
    summary: str
    bar_width: int
    bars: Ints

    @classmethod
    def of(cls, feed: IdFeed) -> "DocumentList":
        found, tokens = feed.documents, counted(len(feed.stored.ids), "token")
        if found.offsets is None:
            why = (
                "No end token keeps the documents apart."
                if found.marks
                else "To see the documents, name the tokenizer or the end id."
            )
            return cls(feed, feed.stored.offsets, f"{tokens}. {why}", 1, np.zeros(0, np.int64))
        lengths = np.diff(found.offsets)
        summary = (
            f"{counted(len(lengths), 'document')} in {tokens}. Lengths: {lengths.min():,} to "
            f"{lengths.max():,}, median {np.median(lengths):,.0f}."
        )
        plotted = int(np.quantile(lengths, _PLOTTED_SHARE, method="higher"))
        width = plotted // _BARS + 1
        if longer := np.count_nonzero(lengths > plotted):
            summary += f" The chart leaves out the longest {longer:,}."
        return cls(
            feed, found.offsets, summary, width, np.bincount(lengths[lengths <= plotted] // width)
        )

    def columns(self) -> list[ListColumn]:
        stored, is_known = self.feed.stored, self.feed.documents.offsets is not None
        title = "row" if not stored.shards else "document" if is_known else "shard"
        files = [ListColumn("file", self._files)] if len(stored.shards) > 1 else []
        return [
            ListColumn(title, lambda rows: [f"{n + 1:,}" for n in rows], is_number=True),
            *files,
            ListColumn("tokens", self._lengths, is_number=True, widest="000,000"),
            ListColumn("last token", self._last_tokens, widest="<|endoftext|>"),
            ListColumn("text" if self.feed.lexicon else "ids", self._starts, stretch=20),
        ]

    def _files(self, rows: range) -> list[str]:
        source = self.feed.tokenized
        return [self.feed.stored.files[source.example_at(self.offsets[n])] for n in rows]

    def _lengths(self, rows: range) -> list[str]:
        return [f"{self.offsets[n + 1] - self.offsets[n]:,}" for n in rows]

    def _last_tokens(self, rows: range) -> list[str | Tinted]:
        unmarked, cells = self.feed.documents.unmarked, list[str | Tinted]()
        for n in rows:
            text = self._text(max(self.offsets[n + 1] - 1, self.offsets[n]), self.offsets[n + 1])
            is_faulty = unmarked is not None and unmarked[n]
            cells.append(Tinted(f"{text} (no end)", theme().warning) if is_faulty else text)
        return cells

    def _starts(self, rows: range) -> list[str]:
        edges = self.offsets
        return [self._text(edges[n], min(edges[n] + _SHOWN_TOKENS, edges[n + 1])) for n in rows]

    def _text(self, start: int, stop: int) -> str:
        try:
            return self.feed.vocabulary.decode(self.feed.stored.ids[start:stop].tolist())
        except InputError as error:  # the file changed, and this is called while painting
            return str(error)


class DocumentsView(KindView[TextFeed]):
    def __init__(self, document: Document) -> None:
        super().__init__(document, TextFeed)
        self.summary = label(bold=True, wrap=True)
        self.table = RowList("Documents")
        self.status = label(shrinks=True)
        self.show_button = button("Show in batch", self._show_in_batch)
        self.chart = Chart("Document lengths", "length in tokens", "documents")
        self.controls = holder(row(self.show_button))
        listing = Grown(column(self.table, row(Grown(self.status), self.controls)), 13)
        parts = splitter(Qt.Orientation.Vertical, listing, Grown(self.chart, 7))
        self.lay_out(self.summary, Grown(parts), focus=self.table)
        self.table.chosen.connect(self._choose)
        self.table.activated.connect(self._show_in_batch)
        self._listed: DocumentList | None = None

    def show_feed(self) -> None:
        feed = self.feed.id_feed
        assert feed is not None
        if self._listed is None:
            self.summary.setText("Finding the documents…")
        self.run(partial(DocumentList.of, feed), self._show, "Finding documents")

    def show_selection(self) -> None:
        feed, batch, selection = self.feed, self.document.batch, self.document.selection
        self.show_button.setEnabled(selection.row is not None)
        if not self._listed or batch is None or batch.items is None or selection.row is None:
            self.status.clear()
            return
        item, width = int(batch.items[selection.row]), batch.fields[0].values.shape[1]
        example, index = feed.source_of(item, selection.step or 0, width)
        position = int(feed.tokenized.offsets[example]) + (index or 0)
        self.table.go_to(int(np.searchsorted(self._listed.offsets[:-1], position, "right")) - 1)
        self.status.setText(f"In row {selection.row:,} of batch {selection.batch + 1:,}.")

    def copy_text(self) -> str | None:
        return self.table.current_text()

    def _show(self, listed: DocumentList) -> None:
        self._listed = listed
        self.summary.setText(listed.summary)
        self.table.show_rows(listed.columns(), len(listed.offsets) - 1)
        self.chart.clear()
        self.chart.setVisible(bool(len(listed.bars)))
        if len(listed.bars):
            width = listed.bar_width
            lefts = np.arange(len(listed.bars)) * width - 0.5
            self.chart.add_bars(lefts, width, listed.bars, theme().accent)
            self.chart.setRange(xRange=(0, len(lefts) * width), yRange=(0, listed.bars.max()))
        self.show_selection()

    def _choose(self, chosen: int, _column: int) -> None:
        assert self._listed is not None
        if cell := self.feed.cell_at(int(self._listed.offsets[chosen])):
            batch, in_batch, field, step = cell
            self.document.select(batch=batch, row=in_batch, field=field, step=step)
        else:
            self.document.select(row=None, step=None)
            self.status.setText(f"It is in no batch of the {self.feed.recipe.splitting.part} part.")

    def _show_in_batch(self) -> None:
        if self.document.selection.row is not None:
            self.document.view_requested.emit("batch")
