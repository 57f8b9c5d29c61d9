"""A Dataset as its two methods show it: `len(dataset)` and `dataset[i]`."""

from dataclasses import replace
from functools import partial

from batchlens.core.batch import Batch, Field, Role
from batchlens.core.batch.passage import holds_tokens, readable_fields
from batchlens.core.captured.feed import CapturedFeed
from batchlens.gui.field_cells import MOST_FIELDS, field_panel, is_drawable
from batchlens.gui.views.view import KindView
from batchlens.gui.widgets.basics import label
from batchlens.gui.widgets.cells import number_text
from batchlens.gui.widgets.counter import Counter
from batchlens.gui.widgets.grid import CellGrid, Spot
from batchlens.gui.widgets.grid_key import Legend, scale_entries
from batchlens.gui.widgets.layouts import Grown, holder, row
from batchlens.gui.widgets.row_list import RowList
from batchlens.state.document import Document

_SHOWN_VALUES = 40
_DECODED_TOKENS = 80
_MOST_PANELS = 3
_MOST_LINES = 6


class ItemsView(KindView[CapturedFeed]):
    def __init__(self, document: Document) -> None:
        super().__init__(document, CapturedFeed)
        self.counter = Counter("item")
        self.counter.chosen.connect(lambda index: document.select(batch=index))
        self.bound = label(muted=True, shrinks=True)
        self.controls = holder(row(self.counter, Grown(self.bound)))
        self.length, self.call = label(bold=True), label(bold=True)
        self.table = RowList("The item's fields", pinned=False)
        self.decoded = label(shrinks=True)
        self.grid = CellGrid("The item's values")
        self.legend = Legend()
        self.grid.chosen.connect(self._select)
        parts = row(self.call, 1, self.length), self.table, self.decoded, self.grid, self.legend
        self.lay_out(self.controls, *parts, focus=self.grid)
        self._gridded: list[str] = []

    def show_feed(self) -> None:
        feed, sampling = self.feed, self.feed.sampling
        total = (
            feed.batch_count
            if sampling.total is None and not sampling.is_partial
            else sampling.total
        )
        if sampling.lacks_length:
            self.length.setText("len(dataset) fails: it has no __len__")
        elif total is None:
            self.length.setText("An iterable dataset, with no length")
        else:
            self.length.setText(f"len(dataset) = {total:,}")
        is_whole = total == feed.batch_count and not sampling.is_partial
        taken = f"Only {sampling.phrase(feed.batch_count)} were taken."
        self.bound.setText("" if is_whole else f"{taken} For others: show(dataset, items=[…])")

    def show_selection(self) -> None:
        feed, batch, index = self.feed, self.document.batch, self.document.selection.batch
        self.counter.show_number(index, range(feed.batch_count))
        if batch is not None and self.turns_to(batch):
            # The document's batch has been given a batch axis, which the item does not have.
            self.run(lambda: feed.batches[index], partial(self._draw, batch, index), "Reading")

    def _draw(self, batch: Batch, index: int, item: Batch) -> None:
        feed = self.feed
        number = feed.titles[index].removeprefix("item ") if feed.titles else f"{index:,}"
        self.counter.number.setPrefix("item " if number == f"{index:,}" else "choice ")
        self.call.setText(f"dataset[{number.replace(',', '_')}]")
        fields = item.fields[:MOST_FIELDS]
        lines = [(f.name, f.dtype, str(f.values.shape), _first_values(f)) for f in fields]
        self.table.show_lines(("Field", "dtype", "Shape", "Values"), lines)
        self.table.fit_height(_MOST_LINES)
        sequences = readable_fields(batch, feed.facts)
        text = next(filter(holds_tokens, sequences), None) if feed.lexicon else None
        self.decoded.setVisible(text is not None)
        if text is not None and feed.lexicon is not None:
            self.decoded.setText(
                repr(feed.lexicon.decode(text.values.flat[:_DECODED_TOKENS].tolist()))
            )
        labels = [f for f in batch.fields if f.role is Role.LABELS and f not in sequences]
        drawn = [field for field in sequences + labels if is_drawable(field)][:_MOST_PANELS]
        self._gridded = [field.name for field in drawn]
        shapes = {field.name: f"{field.dtype} {field.values.shape}" for field in item.fields}
        panels = [field_panel(field, batch, feed).cells for field in drawn]
        self.legend.show_entries(scale_entries(panels))
        self.grid.show_cells(
            [
                replace(cells, subtitle=shapes[cells.title], row_label=lambda _row: "")
                for cells in panels
            ]
        )

    def _select(self, spot: Spot) -> None:
        field = self._gridded[spot.panel]
        self.document.select(row=spot.row, step=spot.column, feature=spot.lane, field=field)


def _first_values(field: Field) -> str:
    values = field.values.flat[:_SHOWN_VALUES].tolist()
    words = [
        number_text(value) if isinstance(value, float) else repr(value)[:200] for value in values
    ]
    return ", ".join(words) + (", …" if field.values.size > _SHOWN_VALUES else "")
