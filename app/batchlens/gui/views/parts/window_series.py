"""The series of a panel, each with the windows that it keeps and loses."""

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit, QWidget

from batchlens.core.arrays import Array, Ints
from batchlens.core.series.feed import SeriesFeed
from batchlens.core.stretches import NO_ROWS
from batchlens.gui.theme import theme
from batchlens.gui.widgets.basics import named
from batchlens.gui.widgets.buttons import toggle_button
from batchlens.gui.widgets.layouts import column, row
from batchlens.gui.widgets.row_list import ListColumn, RowList, Tinted


class SeriesList(QWidget):
    group_chosen = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self._names: Array = np.array([""])
        self._kept: Ints = NO_ROWS
        self._lost: Ints = NO_ROWS
        # The series that are listed, from the top.
        self._listed: Ints = NO_ROWS
        self._group = 0
        self.search = named(QLineEdit(clearButtonEnabled=True), "Find a series")
        self.worst_first = toggle_button(
            "Most lost", "List the series that lose most first", self._list
        )
        self.table = RowList("Series", pinned=False, row_padding=3)
        self.search.textChanged.connect(self._list)
        self.search.returnPressed.connect(lambda: self._choose(0))
        self.table.chosen.connect(self._choose)
        self.setLayout(column(row(self.search, self.worst_first), self.table))

    def show_feed(self, feed: SeriesFeed) -> None:
        timeline, ledger = feed.timeline, feed.items.ledger
        self.setVisible(timeline.group_count > 1)
        if timeline.group_count > 1:
            self._names = timeline.group_names
            self._kept = np.diff(ledger.kept_starts.count_before(timeline.edges))
            self._lost = np.diff(ledger.candidate_starts.count_before(timeline.edges)) - self._kept
            self.search.setPlaceholderText(f"Find among {timeline.group_count:,} series")
            self._list()

    def show_group(self, group: int) -> None:
        self._group, found = group, np.flatnonzero(self._listed == group)
        self.table.go_to(int(found[0]) if len(found) else None)

    def _list(self) -> None:
        self._listed = np.arange(len(self._kept))
        if text := self.search.text().strip().lower():
            names = np.char.lower(self._names)
            found = np.flatnonzero(np.char.find(names, text) >= 0)
            # "12" before "112".
            self._listed = found[np.argsort(names[found] != text, kind="stable")]
        if self.worst_first.isChecked():
            listed = self._listed
            self._listed = listed[np.lexsort((-self._lost[listed], self._kept[listed] > 0))]
        most = f"{max(self._kept.max(), self._lost.max()):,}"
        columns = [
            ListColumn(
                "series",
                lambda rows: self._names[self._listed[rows.start : rows.stop]].tolist(),
                stretch=6,
            ),
            ListColumn("kept", self._kept_cells, is_number=True, widest=most),
            ListColumn("lost", self._lost_cells, is_number=True, widest=most),
        ]
        self.table.show_rows(columns, len(self._listed))
        self.show_group(self._group)

    def _kept_cells(self, rows: range) -> list[str | Tinted]:
        counts = self._kept[self._listed[rows.start : rows.stop]].tolist()
        return [f"{count:,}" if count else Tinted("none", theme().error) for count in counts]

    def _lost_cells(self, rows: range) -> list[str | Tinted]:
        counts = self._lost[self._listed[rows.start : rows.stop]].tolist()
        return [f"{count:,}" if count else Tinted("0", theme().muted) for count in counts]

    def _choose(self, listed_at: int) -> None:
        if len(self._listed):
            self.group_chosen.emit(int(self._listed[listed_at]))
