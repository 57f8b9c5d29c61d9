"""First, previous, batch n of N, next, last."""

from batchlens.gui.widgets.basics import icon_button, label
from batchlens.gui.widgets.counter import Counter
from batchlens.state.document import Document


class BatchStepper(Counter):
    def __init__(self, document: Document) -> None:
        super().__init__("batch")
        self._document = document
        self.first = icon_button("chevron-first", "First batch", lambda: document.select(batch=0))
        self.last = icon_button("chevron-last", "Last batch", lambda: document.select(batch=2**62))
        self._total = label()
        for place, widget in (0, self.first), (3, self._total), (5, self.last):
            self.line.insertWidget(place, widget)
        self.chosen.connect(lambda number: document.select(batch=number - 1))
        document.feed_changed.connect(self._refresh)
        document.selection_changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        count = self._document.feed.batch_count if self._document.feed else 0
        self.show_number(self._document.selection.batch + 1, range(min(count, 1), count + 1))
        self._total.setText(f"of {count:,} ")
