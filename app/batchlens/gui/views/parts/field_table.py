"""A table with a line for each field of a batch or an item."""

from collections.abc import Sequence
from dataclasses import replace

from batchlens.gui.widgets.row_list import ListColumn, RowList

# A file of model weights has thousands of arrays, and no batch has.
MOST_FIELDS = 64


class FieldTable(RowList):
    def __init__(self, name: str, headings: Sequence[str]) -> None:
        # With room for a combo box in a cell.
        super().__init__(name, pinned=False, row_padding=14)
        self._headings = headings

    def show_lines(self, lines: Sequence[Sequence[str]]) -> None:
        columns = [
            _column(title, [line[index] for line in lines])
            for index, title in enumerate(self._headings)
        ]
        columns[-1] = replace(columns[-1], stretch=8)
        self.show_rows(columns, len(lines))

    def height_for_all(self) -> int:
        return self.horizontalHeader().sizeHint().height() + self.verticalHeader().length() + 4


def _column(title: str, cells: list[str]) -> ListColumn:
    widest = max(cells, key=len, default="")
    return ListColumn(title, lambda rows: cells[rows.start : rows.stop], widest=widest)
