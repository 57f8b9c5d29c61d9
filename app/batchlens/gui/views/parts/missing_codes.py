"""The numbers that stand for "no reading", or look as if they did, column by column."""

from typing import TYPE_CHECKING, NamedTuple

from PySide6.QtWidgets import QWidget

from batchlens.gui.theme import theme
from batchlens.gui.widgets.basics import label
from batchlens.gui.widgets.buttons import button
from batchlens.gui.widgets.layouts import column, row
from batchlens.gui.widgets.row_list import RowList, Tinted
from batchlens.state.document import Document

if TYPE_CHECKING:
    from batchlens.core.series.columns import NumericColumns


class _CodeInColumn(NamedTuple):
    name: str
    code: float
    cells: int
    is_missing: bool


class MissingCodeList(QWidget):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self._entries: list[_CodeInColumn] = []
        self.table = RowList("Missing codes")
        self.switch = button("", self._switch)
        title = row(label('Codes for "no reading"', muted=True, shrinks=True), self.switch)
        self.setLayout(column(title, self.table))
        self.table.chosen.connect(self._label_switch)
        self.table.activated.connect(self._switch)

    def show_columns(self, numbers: "NumericColumns | None") -> None:
        self._entries = entries = _entries_of(numbers) if numbers else []
        self.setVisible(bool(entries))
        chosen = self.table.current or 0
        uses: dict[bool, str | Tinted] = {
            True: "missing",
            False: Tinted("a reading", theme().warning),
        }
        lines = [(e.name, f"{e.code:.12g}", f"{e.cells:,}", uses[e.is_missing]) for e in entries]
        self.table.show_lines(("column", "code", "cells", "counts as"), lines, ("code", "cells"))
        if entries:
            self.table.go_to(min(chosen, len(entries) - 1))
            self._label_switch()

    def _label_switch(self) -> None:
        is_missing = self._entries[self.table.current or 0].is_missing
        self.switch.setText("Keep as a reading" if is_missing else "Treat as missing")

    def _switch(self) -> None:
        chosen = self._entries[self.table.current or 0]
        codes = {e.code for e in self._entries if e.name == chosen.name and e.is_missing}
        columns = self._document.recipe.columns
        self._document.change(missing=columns.with_only_codes(chosen.name, codes ^ {chosen.code}))


def _entries_of(numbers: "NumericColumns") -> list[_CodeInColumn]:
    return [
        _CodeInColumn(name, code, cells, code in each.codes)
        for name, each in numbers.columns.items()
        for code, cells in sorted(numbers.possible_codes(name).items())
    ]
