"""A table with a line for each field of a batch or an item."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QHeaderView, QTableWidget, QTableWidgetItem

# A file of model weights has thousands of arrays, and no batch has.
MOST_FIELDS = 64


class FieldTable(QTableWidget):
    def __init__(self, name: str, headings: Sequence[str]) -> None:
        super().__init__(0, len(headings))
        self.setAccessibleName(name)
        self.setHorizontalHeaderLabels(headings)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.setSelectionMode(QTableWidget.SelectionMode.NoSelection)
        self.setHorizontalScrollMode(QTableWidget.ScrollMode.ScrollPerPixel)
        self.setTabKeyNavigation(False)
        self.setWordWrap(False)
        self.setShowGrid(False)
        self.setAlternatingRowColors(True)
        self.verticalHeader().hide()
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        self.horizontalHeader().setSectionResizeMode(
            len(headings) - 1, QHeaderView.ResizeMode.Stretch
        )

    def show_lines(self, lines: Sequence[Sequence[str]]) -> None:
        metrics = self.fontMetrics()
        self.verticalHeader().setDefaultSectionSize(metrics.height() + 14)
        self.setRowCount(len(lines))
        for line, texts in enumerate(lines):
            for index, text in enumerate(texts):
                self.setItem(line, index, QTableWidgetItem(text))
        for index in range(self.columnCount() - 1):
            self.resizeColumnToContents(index)
            self.setColumnWidth(index, min(self.columnWidth(index) + 12, 20 * metrics.height()))

    def height_for_all(self) -> int:
        return self.horizontalHeader().sizeHint().height() + self.verticalHeader().length() + 2
