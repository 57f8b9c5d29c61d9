"""The vocabulary: its table, the tokens that it loses, and what a given K keeps."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QLineEdit

from batchlens.core.arrays import Floats, Ints
from batchlens.core.text.feed import TextFeed
from batchlens.core.wording import counted, percent
from batchlens.gui.occurrences import step_to_occurrence
from batchlens.gui.panels.selection_text import selected_token
from batchlens.gui.theme import theme
from batchlens.gui.views.parts.vocabulary_table import COUNT, ID, Listing, list_tokens
from batchlens.gui.views.view import KindView
from batchlens.gui.widgets.basics import label, named
from batchlens.gui.widgets.buttons import button
from batchlens.gui.widgets.chart import Chart, Marker
from batchlens.gui.widgets.layouts import Grown, column, holder, row, splitter
from batchlens.gui.widgets.row_list import RowList
from batchlens.state.document import Document

_PLOTTED_POINTS = 400


@dataclass(frozen=True, eq=False)
class CoverageCurves:
    """Per part, the share of its tokens that the K commonest training tokens cover, from K = 0."""

    shares: dict[str, Floats]
    plotted: Ints


def coverage_of(feed: TextFeed) -> CoverageCurves:
    ranked, always_kept = feed.token_counts.by_frequency, list(feed.token_counts.special_ids)
    shares: dict[str, Floats] = {
        part: np.cumsum(np.append(counts[always_kept].sum(), counts[ranked])) / max(counts.sum(), 1)
        for part, counts in feed.parts.counts.items()
    }
    sizes = np.geomspace(1, max(len(ranked), 1), _PLOTTED_POINTS).round().astype(int)
    return CoverageCurves(shares, np.unique(sizes.clip(max=len(ranked))))


class VocabularyView(KindView[TextFeed]):
    def __init__(self, document: Document) -> None:
        super().__init__(document, TextFeed)
        self.search = QLineEdit(placeholderText="Search tokens or ids", clearButtonEnabled=True)
        self.search.setAccessibleName("Search the vocabulary")
        self.which = named(QComboBox(), "Which tokens")
        self.which.addItems(["In the vocabulary", "Out of vocabulary (OOV)"])
        self.table = RowList("Vocabulary", pinned=False)
        self.table.horizontalHeader().setSortIndicatorShown(True)
        self.table.horizontalHeader().setSortIndicator(ID, Qt.SortOrder.AscendingOrder)
        self._listing: Listing | None = None
        self.summary = label(muted=True)
        self.show_in_batch = button("Show in batch", self._show_in_batch)
        self.chart = Chart("Coverage", "tokens kept (top K)", "% of the text covered")
        self.chart.setLogMode(x=True)
        self.coverage_text = label(wrap=True)

        self.controls = holder(row(self.search, self.which))
        listing = column(self.controls, self.table, row(self.summary, 1, self.show_in_batch))
        coverage = column(label("Coverage", bold=True), self.coverage_text, self.chart)
        parts = splitter(Qt.Orientation.Horizontal, Grown(listing, 27), Grown(coverage, 23))
        self.lay_out(parts, focus=self.table)

        self.search.textChanged.connect(self._list)
        self.which.activated.connect(self._switch_listing)
        self.table.horizontalHeader().sortIndicatorChanged.connect(self._list)
        self.table.chosen.connect(self._choose)
        self.table.activated.connect(self._show_in_batch)

    def show_page(self, page: str) -> None:
        if (page == "lost") != bool(self.which.currentIndex()):
            self.which.setCurrentIndex(int(page == "lost"))
            self._switch_listing()

    def show_feed(self) -> None:
        self._list()
        self.run(partial(coverage_of, self.feed), self._plot, "Ranking the tokens")

    def show_selection(self) -> None:
        selection, batch = self.document.selection, self.document.batch
        self.show_in_batch.setEnabled(selection.token is not None)
        token = selection.token
        if token is None and batch:
            token = selected_token(batch, selection, self.feed.facts)
        if token is not None and self._listing and not self.which.currentIndex():
            # In the vocabulary itself, an entry's number is its id.
            for listed in np.flatnonzero(self._listing.order == token).tolist():
                self.table.go_to(listed)

    def copy_text(self) -> str | None:
        listing, row = self._listing, self.table.current
        return listing.tokens[int(listing.order[row])] if listing and row is not None else None

    def _switch_listing(self) -> None:
        by, order = ID, Qt.SortOrder.AscendingOrder
        if self.which.currentIndex():
            by, order = COUNT, Qt.SortOrder.DescendingOrder
        self.table.horizontalHeader().setSortIndicator(by, order)
        self._list()

    def _list(self) -> None:
        header = self.table.horizontalHeader()
        descending = header.sortIndicatorOrder() == Qt.SortOrder.DescendingOrder
        asked = bool(self.which.currentIndex()), self.search.text(), header.sortIndicatorSection()
        self.run(
            partial(list_tokens, self.feed, *asked, descending),
            self._show_listing,
            "Listing the tokens",
        )

    def _show_listing(self, listing: Listing) -> None:
        self._listing = listing
        self.table.show_rows(listing.columns(), len(listing.order))
        total = counted(len(listing.tokens), "OOV token" if self.which.currentIndex() else "id")
        if not self.which.currentIndex() and not self.search.text():
            total += f", {len(listing.specials.all):,} of them special"
        self.summary.setText(f"{len(listing.order):,} of {total}" if self.search.text() else total)
        self.show_selection()

    def _choose(self, chosen: int, _column: int) -> None:
        assert self._listing is not None
        self.document.select(token=int(self._listing.ids[self._listing.order[chosen]]))

    def _show_in_batch(self) -> None:
        if (token := self.document.selection.token) is not None:
            step_to_occurrence(self.document, token)

    def _plot(self, coverage: CoverageCurves) -> None:
        look = theme()
        self.chart.clear()
        legend = self.chart.legend_at(offset=(-8, -8))
        colours = {"train": look.accent, "validation": look.good, "test": look.warning}
        sizes = coverage.plotted.clip(min=1)
        for part, shares in coverage.shares.items():
            pen = pg.mkPen(colours[part], width=2)
            curve = self.chart.plot(sizes, 100 * shares[coverage.plotted], pen=pen, antialias=True)
            if len(coverage.shares) > 1:
                legend.addItem(curve, part)
        largest = int(sizes[-1])
        leading = (1, 2, 5) if largest < 300 else (1,)
        ticks = [digit * 10**power for power in range(len(str(largest))) for digit in leading]
        self.chart.getAxis("bottom").setTicks([[(np.log10(k), _short(k)) for k in ticks]])
        self.chart.setRange(xRange=(0, max(np.log10(largest), 0.1)), yRange=(0, 100))
        kept = min(self.feed.recipe.vocabulary.top_k or largest, largest)
        is_own = self.feed.subwords is None and self.feed.recipe.vocabulary.vocabulary_from is None
        can_lose = is_own and self.feed.specials.unknown is not None
        self.marker = Marker(np.log10(kept), (0, np.log10(largest)), movable=can_lose)
        self.marker.sigDragged.connect(lambda: self._tell_coverage(coverage, self._marked_size()))
        self.marker.sigPositionChangeFinished.connect(lambda: self._apply_marker(coverage))
        self.chart.addItem(self.marker)
        self._tell_coverage(coverage, kept)

    def _marked_size(self) -> int:
        return round(10 ** float(self.marker.value()))

    def _apply_marker(self, coverage: CoverageCurves) -> None:
        size = self._marked_size()
        self.document.change(top_k=None if size >= coverage.plotted[-1] else size)

    def _tell_coverage(self, coverage: CoverageCurves, size: int) -> None:
        parts = coverage.shares
        covered = ", ".join(
            f"{percent(shares[min(size, len(shares) - 1)])} of "
            + (part if len(parts) > 1 else "the text")
            for part, shares in parts.items()
        )
        hint = self.hint(" Drag the line to set Max size.") if self.marker.movable else ""
        self.coverage_text.setText(f"Top {counted(size, 'token')}: {covered}.{hint}")


def _short(number: int) -> str:
    if number >= 10**6:
        return f"{number // 10**6}M"
    return f"{number // 1000}k" if number >= 1000 else str(number)
