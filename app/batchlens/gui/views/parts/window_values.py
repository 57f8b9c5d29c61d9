"""The numbers of one window, exactly as the model gets them."""

from functools import partial

import numpy as np
from PySide6.QtCore import Qt

from batchlens.core.series.columns import NumericColumn
from batchlens.core.series.feed import SeriesFeed
from batchlens.core.series.fields import has_steps
from batchlens.gui.theme import theme
from batchlens.gui.views.parts.window_stack import field_colour, scaling_formula
from batchlens.gui.widgets.figure import translucent
from batchlens.gui.widgets.row_list import ListColumn, RowList, Tinted

_LONGEST_NAME = 18
_FILL_MARKS = {"forward": "filled ", "mask": "masked "}


class ValuesTable(RowList):
    """A row for each input and target step."""

    _feed: SeriesFeed

    def __init__(self) -> None:
        super().__init__("Values of the window", row_padding=3)
        self.setFrameShape(self.Shape.NoFrame)
        self.setHorizontalScrollMode(self.ScrollMode.ScrollPerItem)
        # Qt would elide both lines of a heading as if they were one.
        self.horizontalHeader().setTextElideMode(Qt.TextElideMode.ElideNone)
        self._start = self._group = 0

    def show_feed(self, feed: SeriesFeed) -> None:
        self._feed, self._group = feed, 0
        longest = feed.items.shape.window if feed.items.shape else 1000
        widest = f"x {longest}   {feed.timeline.row_label(len(feed.timeline) - 1)}"
        steps = ListColumn("step", self._labels, widest=widest)
        self.show_rows([steps, *map(self._column, feed.used_columns)], 0)

    def show_steps(self, rows: range) -> None:
        group = self._feed.timeline.group_of(rows.start)
        has_new_scaler = self._feed.scales_each_series and group != self._group
        self._start, self._group = rows.start, group
        if has_new_scaler:
            self.show_rows(
                [self.columns[0], *map(self._column, self._feed.used_columns)], len(rows)
            )
        elif len(rows) == self.count:
            self.go_to(None)
        else:
            self.show_rows(self.columns, len(rows))

    def mark(self, step: int, column: NumericColumn | None) -> None:
        self.go_to(step, None if column is None else self._feed.used_columns.index(column) + 1)

    def cell_at(self, row: int, column: int) -> tuple[str, int, int | None]:
        """The batch's field, step and feature for a cell; no feature if it is not in the field."""
        return self._feed.cell_of(row, self._feed.used_columns[column - 1].name if column else None)

    def fit_columns(self) -> None:
        """Whole columns only, since a number cut off at the edge reads as another number."""
        metrics, room = self.horizontalHeader().fontMetrics(), self.viewport().width()
        widths = [metrics.size(0, column.heading).width() for column in self.columns[1:50]]
        least = max([*widths, 5 * metrics.height()]) + metrics.height()
        width = room // max(min(room // least, len(self.columns) - 1), 1)
        if width != self.columnWidth(1):
            self.horizontalHeader().setDefaultSectionSize(width)

    def _step_at(self, row: int) -> tuple[str, int]:
        shape = self._feed.items.shape
        return ("y", row - shape.window) if shape and row >= shape.window else ("x", row)

    def _labels(self, rows: range) -> list[str]:
        label = self._feed.timeline.row_label
        return ["{} {}   {}".format(*self._step_at(row), label(self._start + row)) for row in rows]

    def _column(self, column: NumericColumn) -> ListColumn:
        name, formula = column.name, scaling_formula(self._feed, column, self._group)
        name = name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}…"
        return ListColumn(name, partial(self._cells, column), True, stretch=1, subtitle=formula)

    def _cells(self, column: NumericColumn, rows: range) -> list[str | Tinted]:
        feed, look = self._feed, theme()
        shape, papers = feed.items.shape, {}
        for field, readings in feed.fields.items():
            if column in readings.columns:
                steps = shape.steps_of(field) if shape else range(self.count)
                paper = translucent(field_colour(field), 0.07 if field == "x" else 0.2)
                papers[steps if has_steps(field) else steps[:1]] = paper
        values, missing = feed.model_values(column, self._start + np.arange(rows.start, rows.stop))
        cells: list[str | Tinted] = []
        for row, value, is_missing in zip(rows, values.tolist(), missing.tolist(), strict=True):
            own = [paper for steps, paper in papers.items() if row in steps]
            text, ink = f"{value:.7g}", look.text
            if column.categories and not is_missing:
                text = f"{column.categories[int(value)]} {text}"
            if is_missing:
                text, ink = _FILL_MARKS.get(feed.inputs.fill, "") + text, look.error
            cells.append(Tinted(text, ink, own[-1]) if own else "")
        return cells
