"""The batch on screen: one grid per field, aligned under one selection."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import cast

from PySide6.QtWidgets import QComboBox, QMenu

from batchlens.core.batch import Axis, Batch, Field, Role
from batchlens.core.batch.labels import read_labels
from batchlens.core.feed import Feed
from batchlens.core.finding import Place
from batchlens.export.literal import tensor_literal
from batchlens.gui.field_cells import FieldPanel, field_panel, is_drawable
from batchlens.gui.panels.batch_stepper import BatchStepper
from batchlens.gui.views.view import View
from batchlens.gui.widgets.basics import named
from batchlens.gui.widgets.buttons import icon_button, menu_button, without_mnemonic
from batchlens.gui.widgets.cells import Mark, Showing
from batchlens.gui.widgets.grid import CellGrid, Flag, Spot
from batchlens.gui.widgets.grid_key import Legend, Overview, Swatch, scale_entries
from batchlens.gui.widgets.layouts import holder, row
from batchlens.state.document import Document

_MOST_PANELS = 4
# The order in which fields are worth the room.
_FIRST_SHOWN = (
    Role.IDS,
    Role.VALUES,
    Role.MASK,
    Role.PADDING_MASK,
    Role.LABELS,
    Role.TARGETS,
    Role.KNOWN,
    Role.STATIC,
)
_FIELD = "field "
_PAGES = {
    "tokens": (Role.IDS, Role.VALUES),
    "mask": (Role.MASK, Role.PADDING_MASK),
    "labels": (Role.LABELS,),
}


class BatchView(View):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.stepper = BatchStepper(document)
        self.grid = CellGrid("Batch grid")
        self.legend = Legend()
        self.showing = named(QComboBox(), "Cell labels")
        # It gives way on a small screen.
        self.showing.setMinimumWidth(60)
        for text, value in (("tokens and ids", "both"), ("ids", "ids"), ("tokens", "tokens")):
            self.showing.addItem(text, value)
        self.fields_menu = QMenu(self)
        tools = menu_button("Fields", self.fields_menu), self.grid.zoom_buttons("batch")
        self.first = icon_button("chevron-first", "First batch", lambda: document.select(batch=0))
        last = icon_button("chevron-last", "Last batch", lambda: document.select(batch=2**62))
        self.stepper.line.insertWidget(0, self.first)
        self.stepper.line.addWidget(last)
        self.controls = holder(row(self.stepper, 1, self.showing, *tools))
        self.lay_out(
            self.controls, self.grid, row(self.legend, Overview(self.grid)), focus=self.grid
        )

        self.panels: list[FieldPanel] = []
        self._marks: set[Mark] = set()
        self._page = ""
        # The fields that the user switched on or off.
        self._switched: dict[str, bool] = {}
        self.showing.activated.connect(self.redraw_selection)
        self.fields_menu.aboutToShow.connect(self._list_fields)
        self.grid.chosen.connect(self._select)

    def show_page(self, page: str) -> None:
        if page != self._page:
            self._page, self._switched = page, {}

    def show_selection(self) -> None:
        feed, batch, selection = self.feed, self.document.batch, self.document.selection
        shown = self._shown_fields(batch) if batch else []
        if self.turns_to(batch, shown, self._page):
            self._draw(feed, batch, shown)
        flags = self._flags()
        self.grid.show_marks(selection.token, flags)
        spot = self._spot()
        if spot and spot != self.grid.spot and spot.column is None:
            self._reveal_trained(spot)
        self.grid.show_spot(spot)
        self.legend.show_entries(self._legend(bool(flags)))

    def control_values(self) -> dict[str, str]:
        return {_FIELD + name: "shown" if on else "hidden" for name, on in self._switched.items()}

    def set_control_values(self, values: Mapping[str, str]) -> None:
        self._switched = {
            name.removeprefix(_FIELD): value == "shown"
            for name, value in values.items()
            if name.startswith(_FIELD)
        }
        self.show_selection()

    def copy_text(self) -> str | None:
        if not self.panels:
            return None
        index, down, across = self.grid.selected_block() or (0, slice(None), slice(None))
        panel = self.panels[index]
        return tensor_literal(panel.block(down, across), panel.field.dtype)

    def _draw(self, feed: Feed, batch: Batch | None, fields: list[Field]) -> None:
        showing = cast(Showing, self.showing.currentData())
        self.panels = (
            [field_panel(field, batch, feed, showing) for field in fields] if batch else []
        )
        self._marks = {mark for panel in self.panels for mark in panel.cells.possible_marks()}
        self.showing.setVisible(feed.lexicon is not None)
        self.grid.show_cells([panel.cells for panel in self.panels], _why_empty(feed, batch))

    def _shown_fields(self, batch: Batch) -> list[Field]:
        drawable = [field for field in batch.fields if is_drawable(field)]
        ranks = {role: rank for rank, role in enumerate(_FIRST_SHOWN)}
        drawable.sort(key=lambda field: ranks.get(field.role, len(ranks)))
        usual = [field for field in drawable if field.role in _PAGES.get(self._page, ())]
        if not any(Axis.STEP in field.axes for field in drawable):
            usual = drawable
        is_built = batch.items is not None
        usual = usual or [
            field
            for field in drawable
            if field.role in ranks or (Axis.STEP in field.axes and not is_built)
        ]
        usual = (usual or drawable)[:_MOST_PANELS]
        pointed_at = self.document.place.field if self.document.place else None
        return [
            f for f in drawable if self._switched.get(f.name, f in usual or f.name == pointed_at)
        ]

    def _list_fields(self) -> None:
        self.fields_menu.clear()
        shown = [panel.field for panel in self.panels]
        for field in filter(is_drawable, self.document.batch.fields if self.document.batch else ()):
            action = self.fields_menu.addAction(
                without_mnemonic(f"{field.name}\t{field.signature()}")
            )
            action.setCheckable(True)
            action.setChecked(field in shown)
            action.toggled.connect(partial(self._switch, field.name))

    def _switch(self, name: str, is_on: bool) -> None:
        self._switched[name] = is_on
        self.show_selection()

    def _select(self, spot: Spot) -> None:
        panel = self.panels[spot.panel]
        batch_row, step = panel.grid_order(spot.row, spot.column)
        self.document.select(row=batch_row, step=step, feature=spot.lane, field=panel.field.name)

    def _spot(self) -> Spot | None:
        selection, spot = self.document.selection, self.grid.spot
        index = self._panel_of(selection.field)
        if not self.panels or selection.row is None:
            is_column = (
                spot is not None
                and self.panels[spot.panel].grid_order(spot.row, spot.column)[0] is None
            )
            return spot if is_column else None
        panel = self.panels[index]
        has_steps = Axis.STEP in panel.field.axes
        if not has_steps and spot is not None and (spot.panel, spot.row) == (index, selection.row):
            return spot
        down, across = panel.grid_order(selection.row, selection.step if has_steps else None)
        rows, lanes, columns = panel.cells.shape
        if (down or 0) >= rows or (across or 0) >= columns:
            return None
        lane = selection.feature if lanes > max(selection.feature or 0, 1) else None
        return Spot(index, down, across, lane)

    def _reveal_trained(self, spot: Spot) -> None:
        """Rows that begin with one long prompt differ only from where they are trained."""
        batch = self.document.batch
        labels = read_labels(batch, self.feed.facts) if batch else None
        if labels and not labels.of_decoder and not self.panels[spot.panel].is_time_first:
            for trained in labels.trained[spot.row :][:1]:
                if trained.any():
                    self.grid.show_spot(replace(spot, column=int(trained.argmax())))

    def _panel_of(self, name: str | None) -> int:
        return next((i for i, panel in enumerate(self.panels) if panel.field.name == name), 0)

    def _flags(self) -> list[Flag]:
        finding, here = self.document.finding, self.document.selection.batch
        places = finding.places if finding and self.panels else ()
        return [self._flag(place) for place in places if place.batch == here]

    def _flag(self, place: Place) -> Flag:
        index = self._panel_of(place.field)
        panel = self.panels[index]
        rows, steps = panel.grid_order(*panel.cells.shape[::2])
        down = range(rows) if place.row is None else range(place.row, place.row + 1)
        return Flag(index, *panel.grid_order(down, range(*place.steps or (0, steps))))

    def _legend(self, has_flags: bool) -> list[tuple[Swatch, str]]:
        cells = [panel.cells for panel in self.panels]
        marks, batch = self._marks, self.document.batch
        is_filled = batch is not None and batch.named("x_mask") is not None
        entries: list[tuple[bool, Swatch, str]] = [
            (has_flags, "fault", "finding"),
            (any(each.holds_tokens for each in cells), "tokens", "token"),
            (Mark.SPECIAL in marks, Mark.SPECIAL, "special"),
            (Mark.UNKNOWN in marks, Mark.UNKNOWN, "unknown (OOV)"),
            (Mark.PADDING in marks, Mark.PADDING, "no reading" if is_filled else "padding"),
            (Mark.IGNORED in marks, Mark.IGNORED, "ignored by the loss"),
            (Mark.NON_FINITE in marks, Mark.NON_FINITE, "NaN or inf"),
            (any(each.cut is not None and each.cut.any() for each in cells), "cut", "✂ truncated"),
        ]
        marked = [(swatch, text) for applies, swatch, text in entries if applies]
        return [*marked, *scale_entries(cells, self.document.selection.feature)]


def _why_empty(feed: Feed, batch: Batch | None) -> str:
    if batch is not None:
        return "No field is shown. Choose some under Fields."
    if reason := feed.why_empty():
        return str(reason)
    if feed.recipe.ordering.drop_last:
        return "There are fewer examples than the batch size, and the last batch is dropped."
    return "There are no batches yet."
