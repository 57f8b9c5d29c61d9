"""Independent rows as points: two columns at a time, coloured by class, with the batch ringed."""

from html import escape
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtWidgets import QComboBox

from batchlens.core.arrays import Floats, Ints
from batchlens.core.series.tabular.feed import AS_SERIES, TabularFeed
from batchlens.core.wording import visible
from batchlens.gui.theme import theme
from batchlens.gui.views.parts.order_figures import CLASS_COLOURS
from batchlens.gui.views.view import KindView
from batchlens.gui.widgets.basics import label, named
from batchlens.gui.widgets.buttons import button
from batchlens.gui.widgets.chart import Chart
from batchlens.gui.widgets.layouts import Grown, holder, row
from batchlens.state.document import Document

_MOST_POINTS = 1500
_MOST_CLASSES = 12
# Classes differ by shape as well as by colour.
_SYMBOLS = ("o", "s", "t1", "d", "t", "p")


class FeaturesView(KindView[TabularFeed]):
    def __init__(self, document: Document) -> None:
        super().__init__(document, TabularFeed)
        self.across, self.up = (named(QComboBox(), name) for name in ("Across", "Up"))
        self.as_series = button(AS_SERIES.label, lambda: document.change(**AS_SERIES.changes))
        self.summary = label(wrap=True)
        self.status = label(muted=True, shrinks=True)
        self.chart = Chart("The examples as points")
        self.rings = pg.ScatterPlotItem(brush=None)
        self.controls = holder(
            row(label("Across"), self.across, label("Up"), self.up, 1, self.as_series)
        )
        self.lay_out(self.controls, self.summary, Grown(self.chart), self.status, focus=self.across)
        for box in (self.across, self.up):
            box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
            box.activated.connect(self.show_selection)

    def show_feed(self) -> None:
        feed = self.feed
        names = [visible(one.name)[:40] for one in feed.used_columns]
        second = len(names) - 1 if feed.label and not feed.class_names else min(1, len(names) - 1)
        for box, usual in ((self.across, 0), (self.up, second)):
            before = box.currentText()
            box.clear()
            box.addItems(names)
            box.setCurrentIndex(names.index(before) if before in names else usual)
        shapes = f"x is float32 (batch, {len(feed.inputs.names):,})"
        if feed.label:
            dtype = "int64" if feed.class_names else "float32"
            shapes += f" and labels is {dtype} (batch,), from {feed.label!r}"
        self.summary.setText(f"{feed.how_recognised() or 'Each row is an example.'} {shapes}.")

    def show_selection(self) -> None:
        if self.turns_to(self.across.currentIndex(), self.up.currentIndex()):
            self._plot()
        batch, selection = self.document.batch, self.document.selection
        items = np.empty(0, np.int64) if batch is None or batch.items is None else batch.items
        is_chosen = (np.arange(len(items)) == selection.row)[:_MOST_POINTS]
        pens = pg.mkPen(theme().text, width=1.2), pg.mkPen(theme().error, width=3)
        self.rings.setData(
            *self._points(items[:_MOST_POINTS]),
            size=self._size * np.where(is_chosen, 2.6, 1.8),
            pen=[pens[chosen] for chosen in is_chosen.tolist()],
            brush=None,
        )
        count = self.feed.item_count
        drawn = (
            f"{_MOST_POINTS:,} of {count:,} examples are drawn. " if count > _MOST_POINTS else ""
        )
        ringed = f"The ringed points are batch {selection.batch + 1:,}." if len(items) else ""
        self.status.setText(drawn + ringed)

    @property
    def _size(self) -> float:
        return self.fontMetrics().height() * 0.55

    def _points(self, items: Ints) -> list[Floats]:
        """As the model gets them."""
        feed = self.feed
        columns = [feed.used_columns[box.currentIndex()] for box in (self.across, self.up)]
        return [feed.model_values(one, feed.starts[items])[0] for one in columns]

    def _plot(self) -> None:
        feed, look, count = self.feed, theme(), self.feed.item_count
        items = np.linspace(0, count - 1, min(count, _MOST_POINTS)).astype(np.int64)
        classes = np.zeros(len(items), np.int64)
        if is_classed := 0 < len(feed.class_names) <= _MOST_CLASSES:
            classes = feed.fields["labels"].columns[0][feed.starts[items]].astype(np.int64)
        self.chart.clear()
        legend = self.chart.legend_at(offset=(-8, 8))
        self.chart.addItem(self.rings)
        for number in np.unique(classes).tolist():
            own = items[classes == number]
            colour = CLASS_COLOURS[number % len(CLASS_COLOURS)] if is_classed else look.accent
            symbol = _SYMBOLS[number % len(_SYMBOLS)]
            points = pg.ScatterPlotItem(
                *self._points(own), data=own, symbol=symbol, size=self._size, pen=None, brush=colour
            )
            points.sigClicked.connect(self._choose)
            self.chart.addItem(points)
            if is_classed:
                name = visible(feed.class_names[number])[:40]
                legend.addItem(points, escape(name if name == str(number) else f"{number}: {name}"))
        self.chart.show_titles(self.across.currentText(), self.up.currentText())
        self.chart.enableAutoRange()

    def _choose(self, _item: object, points: Any) -> None:
        self.document.select_item(int(points[0].data()))
