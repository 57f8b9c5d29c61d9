"""First, previous, batch n of N, next, last."""

from PySide6.QtWidgets import QSpinBox, QWidget

from batchlens.gui.widgets.basics import icon_button, label, named, row
from batchlens.state.document import Document


class BatchStepper(QWidget):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self.first = icon_button("chevron-first", "First batch", lambda: document.select(batch=0))
        self.previous = icon_button(
            "chevron-left", "Previous batch", lambda: document.step_batch(-1)
        )
        self.next = icon_button("chevron-right", "Next batch", lambda: document.step_batch(1))
        self.last = icon_button("chevron-last", "Last batch", lambda: document.select(batch=2**62))
        self.number = named(QSpinBox(prefix="batch "), "Batch")
        self.number.setKeyboardTracking(False)
        self.number.setButtonSymbols(QSpinBox.ButtonSymbols.NoButtons)
        self.number.valueChanged.connect(lambda number: document.select(batch=number - 1))
        self._total = label()
        layout = row(self.first, self.previous, self.number, self._total, self.next, self.last)
        layout.setSpacing(3)
        self.setLayout(layout)
        document.feed_changed.connect(self._refresh)
        document.selection_changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        count = self._document.feed.batch_count if self._document.feed else 0
        self.number.blockSignals(True)
        self.number.setRange(min(count, 1), count)
        self.number.setValue(self._document.selection.batch + 1)
        self.number.blockSignals(False)
        self._total.setText(f"of {count:,} ")
        self.setEnabled(count > 1)
