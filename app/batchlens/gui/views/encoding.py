"""From a sentence to a row of ids, and what the length limit does to the corpus."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from PySide6.QtWidgets import QLineEdit

from batchlens.core.arrays import Ints
from batchlens.core.errors import InputError
from batchlens.core.text.feed import TextFeed
from batchlens.core.text.padding import pad_batches
from batchlens.core.wording import counted, percent, visible
from batchlens.export.literal import tensor_literal
from batchlens.gui.theme import theme
from batchlens.gui.views.view import KindView
from batchlens.gui.widgets.basics import label
from batchlens.gui.widgets.cells import token_cells
from batchlens.gui.widgets.chart import Chart, Marker
from batchlens.gui.widgets.grid import CellGrid
from batchlens.gui.widgets.layouts import Grown, row
from batchlens.state.document import Document

_MOST_BARS = 80


@dataclass(frozen=True, eq=False)
class Lengths:
    """Each distinct row length before cutting, and how many rows have it."""

    sizes: Ints
    rows: Ints

    @classmethod
    def of(cls, feed: TextFeed) -> "Lengths":
        return cls(*np.unique(feed.unpacked.full_lengths, return_counts=True))

    def cost_of(self, limit: int) -> str:
        cut_rows = int(self.rows[self.sizes > limit].sum())
        if not cut_rows:
            return (
                f"Nothing is truncated: the longest row has {counted(int(self.sizes[-1]), 'step')}."
            )
        lost = (self.sizes - limit).clip(min=0) @ self.rows / (self.sizes @ self.rows)
        return (
            f"A limit of {limit:,} truncates {counted(cut_rows, 'row')} "
            f"({percent(cut_rows / self.rows.sum())}) and loses {percent(lost)} of the tokens."
        )


@dataclass(frozen=True, eq=False)
class Sentence:
    tokens: list[str]
    own_ids: list[int]
    ids: Ints
    mask: Ints
    # Why the sentence has no ids.
    refusal: str = ""

    @classmethod
    def of(cls, feed: TextFeed, text: str) -> "Sentence":
        try:
            (tokens, own_ids), refusal = feed.encode(text), ""
        except InputError as error:
            tokens, own_ids, refusal = [], [], str(error)
        # The extra id keeps an empty sentence from being an empty array to take from.
        lookup = np.array([*own_ids, 0])
        whole = np.array([0]), np.array([len(own_ids)]), np.array([0, 1])
        ((ids, mask),) = pad_batches(np.arange(len(lookup)), lookup, *whole, feed.framing)
        return cls(tokens, own_ids, ids, mask, refusal)


class EncodingView(KindView[TextFeed]):
    def __init__(self, document: Document) -> None:
        super().__init__(document, TextFeed)
        self.sentence = QLineEdit(placeholderText="Type a sentence", clearButtonEnabled=True)
        self.sentence.setAccessibleName("Sentence to encode")
        self.tokens = label(shrinks=True)
        self.grid = CellGrid("The sentence's ids")
        self.decoded = label(shrinks=True)
        self.cost = label(wrap=True)
        self.chart = Chart("Row lengths", "row length in steps, special tokens included", "rows")
        self.lay_out(
            row(label("Try a sentence", bold=True), self.sentence),
            self.tokens,
            self.grid,
            self.decoded,
            row(label("Lengths", bold=True), Grown(self.cost)),
            Grown(self.chart),
            focus=self.sentence,
        )
        self._encoded: Sentence | None = None
        self._is_typed = False
        self.sentence.textEdited.connect(self._encode_typed)

    def show_feed(self) -> None:
        self.grid.setFixedHeight(self.fontMetrics().height() * 5 + 8)
        if not self._is_typed:
            self.sentence.setText(" ".join(self.feed.corpus.texts[0][:80].split()))
        self._encode()
        self.run(partial(Lengths.of, self.feed), self._plot, "Measuring the rows")

    def copy_text(self) -> str | None:
        return tensor_literal(self._encoded.ids[0], "int64") if self._encoded else None

    def _encode_typed(self) -> None:
        self._is_typed = True
        self._encode()

    def _encode(self) -> None:
        self.run(
            partial(Sentence.of, self.feed, self.sentence.text()), self._show_sentence, "Encoding"
        )

    def _show_sentence(self, sentence: Sentence) -> None:
        feed, self._encoded = self.feed, sentence
        real = sentence.mask.astype(bool)
        tokens = "Tokens:  " + "  |  ".join(map(visible, sentence.tokens[:200]))
        self.tokens.setText(sentence.refusal or tokens)
        cut = feed.framing.full_lengths(np.array([len(sentence.tokens)])) - real.sum()
        details = {"real": real[:, None], "cut": cut, "cut_side": feed.framing.rules.cut_side}
        cells = token_cells(
            sentence.ids, feed.lexicon, feed.specials, row_label=lambda _: "ids", **details
        )
        self.grid.show_cells([cells])
        self.decoded.setText(
            "Decoded:  " + feed.lexicon.decode(sentence.ids[real][:200].tolist()).replace("\n", "↵")
        )

    def _plot(self, lengths: Lengths) -> None:
        limit, longest = self.feed.framing.rules.max_length, int(lengths.sizes[-1])
        width = -(-longest // _MOST_BARS)
        heights = np.bincount((lengths.sizes - 1) // width, lengths.rows)
        lefts = np.arange(len(heights)) * width + 0.5
        is_cut = lefts >= (limit or longest)
        self.chart.clear()
        for chosen, colour in ((~is_cut, theme().accent), (is_cut, theme().warning)):
            self.chart.add_bars(lefts[chosen], width, heights[chosen], colour)
        end = max(longest, limit or 0) + 0.5
        self.chart.setRange(xRange=(0, end), yRange=(0, heights.max()))
        self.marker = Marker((limit or longest) + 0.5, (1, end))
        self.marker.sigDragged.connect(lambda: self._tell_cost(lengths, self._marked_limit()))
        self.marker.sigPositionChangeFinished.connect(
            lambda: self.document.change(max_length=self._marked_limit())
        )
        self.chart.addItem(self.marker)
        self._tell_cost(lengths, limit or longest)

    def _marked_limit(self) -> int:
        return max(round(float(self.marker.value()) - 0.5), 1)

    def _tell_cost(self, lengths: Lengths, limit: int) -> None:
        feed = self.feed
        is_uncut = feed.costs() and feed.unpacked.framing.rules.max_length is None
        sentences = feed.costs() if is_uncut else [lengths.cost_of(limit), *feed.costs()]
        self.cost.setText(" ".join(sentences) + self.hint(" Drag the line to set Max length."))
