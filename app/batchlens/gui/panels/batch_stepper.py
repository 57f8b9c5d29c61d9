"""Previous, batch n of N, next."""

from batchlens.gui.widgets.basics import label
from batchlens.gui.widgets.counter import Counter
from batchlens.state.document import Document


class BatchStepper(Counter):
    def __init__(self, document: Document) -> None:
        super().__init__("batch")
        self._document = document
        self._total = label()
        self.line.insertWidget(2, self._total)
        self.chosen.connect(lambda number: document.select(batch=number - 1))
        document.feed_changed.connect(self._refresh)
        document.selection_changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        count = self._document.feed.batch_count if self._document.feed else 0
        self.show_number(self._document.selection.batch + 1, range(min(count, 1), count + 1))
        self._total.setText(f"of {count:,} ")
