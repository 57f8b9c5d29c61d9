"""Who may attend to whom in one row, that mask as each API wants it, and what was measured."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox

from batchlens.checks.tally import describe_place
from batchlens.core.arrays import Array, Ints
from batchlens.core.batch import Batch, Field, Role
from batchlens.core.batch.attention import (
    MASK_FORMS,
    MaskForm,
    MaskReason,
    RowAttention,
    row_attention,
)
from batchlens.core.batch.colours import Colours
from batchlens.core.batch.influence import Dependence, RowInfluence
from batchlens.core.batch.passage import holds_tokens
from batchlens.core.batch.passage_script import token_text
from batchlens.core.batch.steps import by_step, input_field
from batchlens.core.feed import Feed
from batchlens.core.finding import Place
from batchlens.core.wording import counted
from batchlens.gui.theme import theme
from batchlens.gui.views.parts.row_view import RowView
from batchlens.gui.widgets.basics import code_font, label, narrow_choice
from batchlens.gui.widgets.buttons import toggle_button, tool_button
from batchlens.gui.widgets.cells import Cells, Mark, kept_colour, number_text, rgb
from batchlens.gui.widgets.grid import CellGrid, Spot
from batchlens.gui.widgets.grid_key import Legend, Swatch
from batchlens.gui.widgets.layouts import Grown, holder, row
from batchlens.state.document import Document

_NOTHING = "This batch has no sequence. If it should, correct the roles in the Fields view."
_MEANINGS = {
    MaskReason.ALLOWED: "may attend",
    MaskReason.PADDING: "padding",
    MaskReason.FUTURE: "a later step (causal)",
    MaskReason.OTHER_DOCUMENT: "another document",
    MaskReason.OWN_MASK: "hidden by the batch's own mask",
}
_MARKS = {MaskReason.PADDING: Mark.PADDING, MaskReason.OWN_MASK: Mark.IGNORED}
# In the legend, and in a cell.
_DEPENDENCES = {
    Dependence.UNMEASURED: ("not measured", ""),
    Dependence.NONE: ("does not move", "0"),
    Dependence.MOVES: ("moves", "1"),
    Dependence.LEAKS: ("moves, but must not", "!"),
}


def _colour(reason: MaskReason) -> str:
    look = theme()
    other_document = "#453a28" if look.is_dark else "#fbecd3"
    colours = {MaskReason.ALLOWED: kept_colour(), MaskReason.OTHER_DOCUMENT: other_document}
    return colours.get(reason, look.chosen)


def _measured_colour(dependence: Dependence) -> str:
    look = theme()
    return (look.canvas, "#4a5268" if look.is_dark else "#c9cfdd", kept_colour(), look.error)[
        dependence
    ]


@dataclass(frozen=True, eq=False)
class _Matrix:
    """A matrix as the grid indexes it, worked out only where it looks."""

    cells: Callable[[Ints, Ints], Array]
    shape: tuple[int, int, int]

    def __getitem__(self, index: tuple[Ints, Ints, Ints]) -> Array:
        return self.cells(index[0].ravel(), index[2].ravel())


class AttentionView(RowView):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.padding, self.causal, self.documents = switches = [
            QCheckBox(text) for text in ("Padding", "Causal", "Documents")
        ]
        self.form = narrow_choice("The API that takes the mask")
        self.form.addItems([f"{form.api}: {form.argument}" for form in MASK_FORMS])
        self.grid = CellGrid("Attention matrix")
        zooming = (
            tool_button("Fit all", "Show the whole matrix (0)", lambda: self._zoom(0)),
            tool_button("Fit text", "Zoom to readable labels (1)", lambda: self._zoom(None)),
        )
        self.whole_code = toggle_button("Code", "Show how to build this mask", self._show_code)
        self.controls = holder(
            row(self.stepper, self.rows, *switches, Grown(self.form), self.whole_code, *zooming)
        )
        self.explanation = label(bold=True, shrinks=True)
        self.measured_explanation = label(bold=True, shrinks=True)
        self.code = label(shrinks=True)
        self.code.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.code.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.legend = Legend()
        self.measured_grid, self.measured_legend = CellGrid("Measured dependence"), Legend()
        self._show_measured(False)
        pictures = row(Grown(self.grid), Grown(self.measured_grid))
        legends = self.legend, self.measured_legend
        parts = self.controls, holder(pictures), *legends, self.code, self.explanation
        self.lay_out(*parts, self.measured_explanation, focus=self.grid)

        self.attention: RowAttention | None = None
        self._found: RowAttention | None = None
        self._influence: RowInfluence | None = None
        self._drawn: tuple[Field, int] | None = None
        self._causal_was_chosen = self._has_fitted = False
        for switch in switches:
            switch.setChecked(True)
            switch.clicked.connect(lambda: self._draw())
        self.causal.clicked.connect(lambda: setattr(self, "_causal_was_chosen", True))
        self.form.activated.connect(lambda: self._draw())
        for grid, other in ((self.grid, self.measured_grid), (self.measured_grid, self.grid)):
            grid.chosen.connect(partial(self._select, grid))
            grid.moved.connect(partial(self._follow, grid, other))
        self._is_following = False

    @property
    def _mask_form(self) -> MaskForm:
        return MASK_FORMS[self.form.currentIndex()]

    def show_page(self, page: str) -> None:
        if page.isdecimal() and int(page) < len(MASK_FORMS):
            self.form.setCurrentIndex(int(page))
            self.redraw_selection()

    def show_feed(self) -> None:
        self.code.setFont(code_font(self, 0.9))

    def show_selection(self) -> None:
        feed, batch = self.feed, self.document.batch
        inputs = input_field(batch) if batch else None
        shown_row = self.follow_row(0 if inputs is None else len(by_step(inputs)))
        if not self.turns_to(batch, shown_row):
            self._show_query()
            return
        if batch is None or inputs is None:
            self.cancel_work()
            self._show_found(None, None)
            return
        record = feed.measured and feed.measured.rows.get(
            (self.document.selection.batch, shown_row)
        )
        influences = record.influences if record else ()
        self._influence = RowInfluence(influences, by_step(inputs).shape[1]) if influences else None
        if not self._causal_was_chosen:
            self.causal.setChecked(_is_causal(feed, batch))
        work = partial(row_attention, batch, feed.facts, shown_row)
        self.run(work, partial(self._show_found, (inputs, shown_row)), "Reading the masks")

    def copy_text(self) -> str | None:
        return self._mask_form.code_for(self.attention) if self.attention else None

    def _show_found(self, drawn: tuple[Field, int] | None, found: RowAttention | None) -> None:
        if found is not None and found.own is not None and not self._causal_was_chosen:
            self.causal.setChecked(False)
        self._drawn, self._found = drawn, found
        self.padding.setEnabled(found is not None and found.real is not None)
        self.documents.setVisible(found is not None and found.documents is not None)
        self._draw(is_new=True)

    def _draw(self, *, is_new: bool = False) -> None:
        found, form = self._found, self._mask_form
        self.attention = found and replace(
            found,
            real=found.real if self.padding.isChecked() else None,
            causal=self.causal.isChecked(),
            documents=found.documents if self.documents.isChecked() else None,
        )
        self._draw_measured()
        if self.attention is None:
            self.grid.show_cells([], _NOTHING)
            self.legend.show_entries([])
        else:
            self.grid.show_cells([self._cells(self.attention, form)])
            self.legend.show_entries(_legend(form.part_of(self.attention)))
            # Another row was measured at other steps.
            is_due = not self._has_fitted or (is_new and self._influence is not None)
            if is_due and (self._has_fitted or self.grid.verticalScrollBar().maximum()):
                self._has_fitted = True
                self._fit(self.attention.length)
        self._show_code()
        self._show_query()

    def _draw_measured(self) -> None:
        feed, attention, influence = self.feed, self.attention, self._influence
        is_measured = feed.measured and any(r.influences for r in feed.measured.rows.values())
        self._show_measured(bool(is_measured))
        if attention is None or influence is None:
            self.measured_grid.show_cells([], _unmeasured(feed))
            self.measured_legend.show_entries([])
            return
        palette = np.array([rgb(_measured_colour(one)) for one in Dependence], np.uint8)
        cells = Cells(
            _Matrix(
                partial(influence.dependences, attention), (attention.length, 1, attention.length)
            ),
            lambda block, _: (palette.take(block, axis=0), np.zeros_like(block)),
            lambda dependence: (_DEPENDENCES[dependence][1],),
            title="Measured",
            subtitle="does the key move the query's output?",
            characters=2,
            row_label=self._row_label,
        )
        self.measured_grid.show_cells([cells])
        entries = [(_measured_colour(one), _DEPENDENCES[one][0]) for one in reversed(Dependence)]
        self.measured_legend.show_entries(entries)

    def _show_measured(self, is_shown: bool) -> None:
        self.measured_grid.setVisible(is_shown)
        self.measured_legend.setVisible(is_shown)
        self.measured_explanation.setVisible(is_shown)

    def _fit(self, length: int) -> None:
        """The pattern says more than a corner of the values does."""
        self._zoom(0)
        if self._influence is not None and 2 * len(watched := self._influence.watched) < length:
            self.grid.show_square(watched, length)

    def _zoom(self, zoom: float | None) -> None:
        self.measured_grid.set_zoom(zoom)
        self.grid.set_zoom(zoom)

    def _follow(self, leader: CellGrid, follower: CellGrid) -> None:
        if not self._is_following and self.measured_grid.panels and self.grid.panels:
            self._is_following = True
            # At the same zoom, whatever their sizes.
            follower.show_part((*leader.shown_part()[:3], follower.width(), follower.height()))
            self._is_following = False

    def _row_label(self, query: int) -> str:
        return f"{self._token(query)[:12]}  {query}"

    def _show_code(self) -> None:
        lines = (self.copy_text() or "").splitlines()
        self.code.setText("\n".join(lines if self.whole_code.isChecked() else lines[-2:]))

    def _cells(self, attention: RowAttention, form: MaskForm) -> Cells:
        palette = np.array([rgb(_colour(reason)) for reason in MaskReason], np.uint8)
        marks = np.array([_MARKS.get(reason, Mark.NONE) for reason in MaskReason], np.uint8)
        labels = [
            number_text(form.convert(np.array(r is MaskReason.ALLOWED)).item()) for r in MaskReason
        ]

        def paint(block: Array, _lanes: Any) -> tuple[Colours, Array]:
            return palette.take(block, axis=0), marks.take(block)

        shape = (1 if form.keys_only else attention.length, 1, attention.length)
        return Cells(
            _Matrix(form.part_of(attention).reasons, shape),
            paint,
            lambda reason: (labels[reason],),
            title=f"Intended: {form.meaning}" if self._influence else form.meaning,
            subtitle=f"{form.shape}: "
            + ("keys across" if form.keys_only else "queries down, keys across"),
            characters=max(2, *map(len, labels)),
            row_label=(lambda _: "") if form.keys_only else self._row_label,
        )

    def _token(self, step: int) -> str:
        if self._drawn is None or not holds_tokens(self._drawn[0]):
            return ""
        field, shown_row = self._drawn
        return token_text(int(by_step(field)[shown_row, step]), self.feed.lexicon).strip()

    def _select(self, grid: CellGrid, spot: Spot) -> None:
        if self._drawn is not None:
            if grid is not self.grid:
                self.grid.show_spot(spot)
            step = spot.column if self._mask_form.keys_only else spot.row
            self.document.select(row=self._drawn[1], step=step, field=self._drawn[0].name)
            self._show_query()

    def _show_query(self) -> None:
        attention, step, spot = self.attention, self.document.selection.step, self.grid.spot
        keys_only = self._mask_form.keys_only
        self.measured_explanation.clear()
        if attention is None or step is None or step >= attention.length:
            self.grid.show_spot(None)
            hint = self.hint("Choose a cell to see why it is allowed or not.")
            self.explanation.setText(hint if attention else "")
        elif keys_only:
            self.grid.show_spot(Spot(0, 0, step))
            self.explanation.setText(
                "This form marks padding alone; the model adds any other mask."
            )
        else:
            key = spot.column if spot and spot.row == step and spot.column is not None else step
            self.grid.show_spot(Spot(0, step, key))
            self.explanation.setText(self._explained(attention, step, key))
            self.measured_explanation.setText(self._as_measured(attention, step, key))
        if self.measured_grid.panels:
            self.measured_grid.show_spot(None if keys_only else self.grid.spot)

    def _as_measured(self, attention: RowAttention, query: int, key: int) -> str:
        influence = self._influence
        if influence is None or (changed := influence.changed_with(query, key)) is None:
            return ""
        found = Dependence(
            influence.dependences(attention, np.array([query]), np.array([key]))[0, 0]
        )
        first, last = changed[0], changed[1] - 1
        keys = f"key {key:,}" if first == last else f"keys {first:,} to {last:,}"
        return f"With {keys} changed, its output {_DEPENDENCES[found][0]}." if found else ""

    def _explained(self, attention: RowAttention, query: int, key: int) -> str:
        def called(step: int) -> str:
            return f"{step:,} “{self._token(step)}”" if self._token(step) else f"{step:,}"

        reasons = attention.reasons(np.array([query]), np.arange(attention.length))[0]
        seen = int(np.count_nonzero(reasons == MaskReason.ALLOWED))
        if not seen:
            return f"Query {called(query)} may attend to nothing, which some layers turn into NaN."
        reason = MaskReason(reasons[key])
        verdict = (
            f"not to key {called(key)}: {_MEANINGS[reason]}"
            if reason
            else f"key {called(key)} among them"
        )
        return f"Query {called(query)} may attend to {counted(seen, 'key')}, {verdict}."


def _unmeasured(feed: Feed) -> str:
    rows = feed.measured.rows if feed.measured else {}
    places = [describe_place(Place(b, row=r)) for (b, r), one in rows.items() if one.influences]
    return f"This row was not measured. Try {'; or '.join(places[:3])}."


def _is_causal(feed: Feed, batch: Batch) -> bool:
    if feed.measured is not None and feed.measured.is_causal:
        return True
    if feed.facts.task is not None:
        return feed.facts.task in ("causal-lm", "generation")
    # A corpus cut into blocks has next-token targets.
    return batch.items is not None and batch.field(Role.LABELS) is not None


def _legend(attention: RowAttention) -> list[tuple[Swatch, str]]:
    applies = {
        MaskReason.ALLOWED: True,
        MaskReason.PADDING: attention.real is not None,
        MaskReason.FUTURE: attention.causal,
        MaskReason.OTHER_DOCUMENT: attention.documents is not None,
    }
    entries: list[tuple[Swatch, str]]
    entries = [(_MARKS.get(r) or _colour(r), _MEANINGS[r]) for r, shown in applies.items() if shown]
    if attention.own is not None:
        entries.append((Mark.IGNORED, f"hidden by {attention.own.name} (first head)"))
    return entries
