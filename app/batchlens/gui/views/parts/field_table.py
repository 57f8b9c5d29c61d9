"""A table with a line for each field of a batch or an item."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from batchlens.gui.widgets.row_list import ListColumn, RowList

# A file of model weights has thousands of arrays, and no batch has.
MOST_FIELDS = 64


class FieldTable(RowList):
    def __init__(self, name: str, headings: Sequence[str]) -> None:
        # With room for a combo box in a cell.
        super().__init__(name, pinned=False, row_padding=14)
        self._headings = headings

    def show_lines(self, lines: Sequence[Sequence[str]]) -> None:
        def cells(index: int, rows: range) -> list[str]:
            return [lines[row][index] for row in rows]

        columns = [ListColumn(title, partial(cells, n)) for n, title in enumerate(self._headings)]
        columns[-1] = replace(columns[-1], stretch=8)
        self.show_rows(columns, len(lines))

    def height_for_all(self) -> int:
        return self.horizontalHeader().sizeHint().height() + self.verticalHeader().length() + 4
