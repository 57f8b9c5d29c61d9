"""A view of one row of the batch at a time."""

from batchlens.gui.panels.batch_stepper import BatchStepper
from batchlens.gui.views.view import View
from batchlens.gui.widgets.counter import Counter
from batchlens.state.document import Document


class RowView(View):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.stepper = BatchStepper(document)
        self.rows = Counter("row")
        self.rows.chosen.connect(lambda row: document.select(row=row, step=None))

    def follow_row(self, count: int) -> int:
        """The selected row, or the first. The row counter now shows it."""
        row = self.document.selection.row or 0
        row = row if row < count else 0
        self.rows.show_number(row, range(count))
        return row
