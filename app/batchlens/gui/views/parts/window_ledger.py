"""The count of windows with its formula, and what became of the candidates."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QToolButton, QWidget

from batchlens.core.series.feed import SeriesFeed
from batchlens.core.series.summary import count_formula, pauses_crossed
from batchlens.core.series.windows import DropReason
from batchlens.gui.widgets.basics import label
from batchlens.gui.widgets.buttons import toggle_button
from batchlens.gui.widgets.layouts import Grown, column, row


class LedgerBar(QWidget):
    reason_changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.reason: DropReason | None = None
        self.formula = label(shrinks=True)
        self.kept = label(bold=True)
        self.parts = label(muted=True, shrinks=True)
        self.buttons = {reason: self._button(reason) for reason in DropReason}
        self.pauses = label(muted=True, wrap=True)
        terms = row(self.kept, *self.buttons.values(), Grown(self.parts))
        self.setLayout(column(self.formula, terms, self.pauses, spacing=2))

    def show_feed(self, feed: SeriesFeed) -> None:
        ledger, counts = feed.items.ledger, feed.items.counts
        self.formula.setText(count_formula(feed.timeline, feed.items, feed.is_latest))
        self.kept.setText(f"= {ledger.kept:,} kept")
        parts = " · ".join(f"{part} {count:,}" for part, count in counts.items())
        none_dropped = "" if ledger.dropped else "none dropped"
        self.parts.setText(f"  kept: {parts}" if len(counts) > 1 else none_dropped)
        self.pauses.setText(pauses_crossed(feed.timeline, feed.items))
        self.pauses.setVisible(bool(self.pauses.text()))
        if self.reason not in ledger.dropped:
            self.reason = None
        for reason, button in self.buttons.items():
            button.setText(f"+ {ledger.dropped.get(reason, 0):,} {reason}")
            button.setVisible(reason in ledger.dropped)
            button.setChecked(reason is self.reason)

    def _button(self, reason: DropReason) -> QToolButton:
        name = f"Shade what was dropped: {reason}"
        button = toggle_button("", name, partial(self._choose, reason))
        button.hide()
        return button

    def _choose(self, reason: DropReason) -> None:
        self.reason = None if reason is self.reason else reason
        for other, button in self.buttons.items():
            button.setChecked(other is self.reason)
        self.reason_changed.emit()
