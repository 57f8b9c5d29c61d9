"""Each field's shape and dtype, with the role and axes that were guessed, to be corrected."""

from functools import partial

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox

from batchlens.core.batch import Axis, Batch, Field, Role
from batchlens.core.captured.corrections import corrections_of
from batchlens.core.recipe import SETTINGS
from batchlens.core.recipe.settings.facts import fact_text
from batchlens.gui.field_cells import MOST_FIELDS
from batchlens.gui.panels.batch_stepper import BatchStepper
from batchlens.gui.views.view import View
from batchlens.gui.widgets.basics import label
from batchlens.gui.widgets.buttons import button
from batchlens.gui.widgets.cells import number_text
from batchlens.gui.widgets.layouts import holder, row
from batchlens.gui.widgets.row_list import RowList
from batchlens.state.document import Document

_TITLES = "Field", "dtype", "Shape", "Role", "Axes", "Values"
_ROLE, _AXES = 3, 4
_B, _L, _F = Axis.BATCH, Axis.STEP, Axis.FEATURE
_USUAL_AXES = (
    (_B,),
    (_L,),
    (Axis.OTHER,),
    (_B, _L),
    (_L, _B),
    (_B, _F),
    (_L, _F),
    (Axis.QUERY, Axis.KEY),
    (_B, _L, _F),
    (_L, _B, _F),
    (_B, _F, _L),
    (_B, Axis.QUERY, Axis.KEY),
    (_B, _L, _F, _F),
    (_B, Axis.HEAD, Axis.QUERY, Axis.KEY),
)
_FACTS = (
    "task",
    "consumer",
    "pad_id",
    "bos_id",
    "eos_id",
    "vocab_size",
    "ignore_id",
    "model_shifts",
)


class FieldsView(View):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.reset = button("Guess again", lambda: document.change(roles=(), axes=()))
        self.controls = holder(row(BatchStepper(document), 1, self.reset))
        # With room for a combo box in a cell.
        self.table = RowList("Fields", pinned=False, row_padding=14)
        self.note = label(muted=True, wrap=True)
        self.lay_out(self.controls, self.table, self.note, focus=self.table)

    def show_selection(self) -> None:
        batch = self.document.batch
        if batch is None:
            self.table.show_lines(_TITLES, [])
        elif self.turns_to(batch):
            fields = batch.fields[:MOST_FIELDS]
            self.run(lambda: list(map(_values_text, fields)), partial(self._draw, batch), "Reading")

    def _draw(self, batch: Batch, ranges: list[str]) -> None:
        feed, fields = self.feed, batch.fields[:MOST_FIELDS]
        corrections = corrections_of(feed.facts)
        lines = zip(fields, ranges, strict=True)
        self.table.show_lines(
            _TITLES, [(f.name, f.dtype, str(f.values.shape), "", "", v) for f, v in lines]
        )
        for line, field in enumerate(fields):
            layouts = [field.axes, *(a for a in _USUAL_AXES if len(a) == field.values.ndim)]
            axes = [", ".join(layout) for layout in dict.fromkeys(layouts)]
            role_box, axes_box = self._box(line, _ROLE, "roles"), self._box(line, _AXES, "axes")
            _fill(role_box, list(Role), field.role, field.name in corrections.roles)
            _fill(axes_box, axes, axes[0], field.name in corrections.axes)
            role_box.setAccessibleName(f"Role of {field.name}")
            axes_box.setAccessibleName(f"Axes of {field.name}")
        self.table.resizeColumnToContents(_ROLE)
        self.table.resizeColumnToContents(_AXES)
        self.reset.setEnabled(bool(feed.recipe.facts.roles or feed.recipe.facts.axes))
        stated = {name: fact_text(getattr(feed.facts, name)) for name in _FACTS}
        known = {n: text for n, text in stated.items() if text not in ("None", "")} | dict(
            feed.resolved()
        )
        facts = [f"{SETTINGS[name].about.label} {text}" for name, text in known.items()]
        more = len(batch.fields) - len(fields)
        self.note.setText(
            (f"{more:,} more fields are not listed. " if more else "")
            + "Roles and axes are guessed from values and names; your corrections are bold.\n"
            + f"Facts: {'; '.join(facts)}."
        )

    def _box(self, line: int, index: int, setting: str) -> QComboBox:
        """Boxes are kept from one drawing to the next, so that the focus stays in them."""
        cell = self.table.model().index(line, index)
        box = self.table.indexWidget(cell)
        if not isinstance(box, QComboBox):
            box = QComboBox(sizeAdjustPolicy=QComboBox.SizeAdjustPolicy.AdjustToContents)
            box.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
            box.textActivated.connect(partial(self._correct, setting, line))
            self.table.setIndexWidget(cell, box)
        return box

    def _correct(self, setting: str, line: int, choice: str) -> None:
        feed, name = self.feed, self.table.model().index(line, 0).data()
        # Corrections stored in a recording hold until the recipe has any of its own.
        entries = self.document.recipe.value(setting) or getattr(feed.facts, setting)
        others = [entry for entry in entries if entry.rpartition("=")[0].strip() != name]
        self.document.change(**{setting: [*others, f"{name}={choice.replace(', ', ':')}"]})


def _fill(box: QComboBox, choices: list[str], current: str, is_corrected: bool) -> None:
    box.clear()
    box.addItems([str(choice) for choice in choices])
    box.setCurrentText(str(current))
    box.setEnabled(len(choices) > 1)
    font = box.font()
    font.setBold(is_corrected)
    box.setFont(font)


def _values_text(field: Field) -> str:
    values = field.values
    if not values.size:
        return "none"
    if values.dtype.kind not in "biuf" or values.size == 1:
        return repr(values.item(0))[:80] + (", …" if values.size > 1 else "")
    finite = values[np.isfinite(values)] if values.dtype.kind == "f" else values
    ends = [finite.min().item(), finite.max().item()] if finite.size else []
    words = [" to ".join(map(number_text, dict.fromkeys(ends)))] if ends else []
    if finite.size < values.size:
        words.append(f"{values.size - finite.size:,} NaN or inf")
    if field.ragged_lengths is not None:
        lengths = field.ragged_lengths
        words = [f"rows of {lengths.min():,} to {lengths.max():,}"]
    return ", ".join(words)
