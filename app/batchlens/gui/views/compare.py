"""The open batches beside others: cell by cell, and the findings before and after."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtWidgets import QFileDialog, QMenu

from batchlens.checks.report import Report
from batchlens.checks.run import check_feed
from batchlens.core.batch import Batch
from batchlens.core.batch.comparison import FieldChange, Outcome, compare_batches, compare_findings
from batchlens.core.captured.feed import CapturedFeed
from batchlens.gui.field_cells import is_drawable
from batchlens.gui.panels.batch_stepper import BatchStepper
from batchlens.gui.theme import theme
from batchlens.gui.views.parts.compare_cells import Side, side_of
from batchlens.gui.views.view import KindView
from batchlens.gui.widgets.basics import icon_label, label, narrow_choice
from batchlens.gui.widgets.buttons import menu_button, tool_button
from batchlens.gui.widgets.counter import Counter
from batchlens.gui.widgets.grid import CellGrid, Flag, Spot
from batchlens.gui.widgets.grid_key import Legend, scale_entries
from batchlens.gui.widgets.layouts import Grown, clear, column, holder, row
from batchlens.readers.batches import open_batches
from batchlens.readers.stored.recording import TAKE_NAME, previous_take
from batchlens.state.document import Document

_INVITATION = (
    "Choose “Compare with” to set these batches beside those of another file or recording, "
    "such as the same run after a fix."
)
_ICONS = {Outcome.NEW: "circle-x", Outcome.STAYS: "triangle-alert", Outcome.GONE: "check"}


@dataclass(frozen=True, eq=False)
class _Pair:
    """The lists are [before, after]."""

    feeds: list[CapturedFeed]
    batches: list[Batch]
    titles: list[str]
    changes: list[FieldChange]
    other_index: int


class CompareView(KindView[CapturedFeed]):
    def __init__(self, document: Document) -> None:
        super().__init__(document, CapturedFeed)
        self.menu = QMenu(self)
        self.menu.addAction(
            "A file…", lambda: self.show_page(QFileDialog.getOpenFileName(self, "Compare with")[0])
        )
        self.menu.addAction(
            "A recording…",
            lambda: self.show_page(QFileDialog.getExistingDirectory(self, "Compare with")),
        )
        self.menu.addAction("Another of these batches", self._compare_with_itself)
        self.other_batch = Counter("its batch")
        self.other_batch.chosen.connect(self._pair_with)
        self.swap = tool_button("Swap", "Swap before and after", self._swap)
        self.fields = narrow_choice("Field to compare")
        self.fields.activated.connect(self._choose_field)
        self.next_change = tool_button(
            "Next change", "Go to the next changed cell", self._go_to_change
        )
        self._choices = holder(
            row(self.other_batch, Grown(self.fields), self.next_change, self.swap)
        )
        chooser = menu_button("Compare with", self.menu)
        self.controls = holder(row(BatchStepper(document), chooser, Grown(self._choices), 0))
        self.grid = CellGrid("Before and after")
        self.grid.chosen.connect(self._select)
        self.cell = label(bold=True, shrinks=True)
        self.findings = label(wrap=True)
        self.legend, self.outcomes = Legend(), column(spacing=2)
        parts = self.controls, self.grid, self.legend, self.cell, self.findings, self.outcomes
        self.lay_out(*parts, focus=self.grid)
        document.report_changed.connect(self._show_findings)

        # A run that was recorded again is most likely to be compared with its last take.
        self._path = previous_take(document.source) if document.source else None
        self._other_is_before = True
        self._other: CapturedFeed | None = None
        self._other_report: Report | None = None
        # How far the other's batch is from this one's; None to pair them by their steps.
        self._offset: int | None = None
        self._pair: _Pair | None = None
        self._field: str | None = None
        self.sides: list[Side] = []

    def compare_with(self, path: Path, offset: int | None = None) -> None:
        self._path, self._offset, self._other_is_before = path, offset, False
        self.take_feed()

    def show_page(self, page: str) -> None:
        """A page is the path of the other batches."""
        if page:
            self.compare_with(Path(page))

    def show_feed(self) -> None:
        self.cancel_work()
        self._other = self._other_report = self._pair = None
        self.sides = []
        self.grid.show_cells([], _INVITATION)
        clear(self.outcomes)
        for widget in (self._choices, self.legend, self.cell, self.findings):
            widget.hide()
        if self._path is not None:
            self.run(partial(_open_alike, self._path, self.feed), self._show_other, "Opening")

    def show_selection(self) -> None:
        batch, other, source = self.document.batch, self._other, self.document.source
        if batch is None or other is None or not self.turns_to(batch):
            return
        assert source is not None
        assert self._path is not None
        feed, index, offset = self.feed, self.document.selection.batch, self._offset
        order = -1 if self._other_is_before else 1
        names = _name(source, feed), _name(self._path, other)

        def pair() -> _Pair:
            other_index = _partner(feed, other, index, offset)
            batches = [batch, other.batch(other_index)][::order]
            titles = [f"{names[0]}, batch {index + 1:,}", f"{names[1]}, batch {other_index + 1:,}"]
            feeds, changes = [feed, other][::order], compare_batches(*batches)
            return _Pair(feeds, batches, titles[::order], changes, other_index)

        self.run(pair, self._show_pair, "Comparing")

    def _compare_with_itself(self) -> None:
        if self.document.source is not None:
            self.compare_with(self.document.source, offset=1)

    def _pair_with(self, number: int) -> None:
        self._offset = number - 1 - self.document.selection.batch
        self.redraw_selection()

    def _swap(self) -> None:
        self._other_is_before = not self._other_is_before
        self.redraw_selection()
        self._show_findings()

    def _show_other(self, other: CapturedFeed) -> None:
        self._other = other
        self.show_selection()
        if self._path != self.document.source:
            self.run(partial(check_feed, other), self._keep_report, "Checking the other")
            self._show_findings()

    def _keep_report(self, report: Report) -> None:
        self._other_report = report
        self._show_findings()

    def _show_findings(self) -> None:
        own, other = self.document.report, self._other_report
        self.findings.setVisible(self._other is not None and self._path != self.document.source)
        clear(self.outcomes)
        if own is None or other is None:
            self.findings.setText("Checking both…")
            return
        before, after = (other, own) if self._other_is_before else (own, other)
        outcomes = compare_findings(before.findings, after.findings, after.skipped)
        codes = {outcome: [f.code for o, f in outcomes if o is outcome] for outcome, _ in outcomes}
        self.findings.setText(f"Before: {before.headline()}  After: {after.headline()}")
        colours = {Outcome.NEW: theme().error, Outcome.GONE: theme().good}
        for outcome, listed in codes.items():
            sign = icon_label(_ICONS.get(outcome, "info"), colours.get(outcome, theme().warning))
            words = label(f"{outcome}: {', '.join(listed)}", wrap=True)
            self.outcomes.addWidget(holder(row(sign, Grown(words))))

    def _show_pair(self, pair: _Pair) -> None:
        assert self._other is not None
        self._pair = pair
        self.other_batch.show_number(pair.other_index + 1, range(1, self._other.batch_count + 1))
        self.fields.clear()
        self.fields.addItems(
            [f"{c.name}: {', '.join(c.differences) or 'the same'}" for c in pair.changes]
        )
        names = [change.name for change in pair.changes]
        first = next((i for i, change in enumerate(pair.changes) if change.differences), 0)
        self.fields.setCurrentIndex(names.index(self._field) if self._field in names else first)
        for widget in (self._choices, self.legend, self.cell):
            widget.show()
        self._ask_sides(pair)

    def _choose_field(self, index: int) -> None:
        assert self._pair is not None
        self._field = self._pair.changes[index].name
        self._ask_sides(self._pair)

    def _ask_sides(self, pair: _Pair) -> None:
        work = partial(_sides, pair, self.fields.currentIndex())
        self.run(work, partial(self._draw, pair), "Drawing")

    def _draw(self, pair: _Pair, sides: list[Side]) -> None:
        self.sides = sides
        self.grid.show_cells([side.cells for side in sides], "This field has no cells to draw.")
        flags = [Flag(i, *block) for i, side in enumerate(sides) for block in side.outlines]
        self.grid.show_marks(None, flags)
        scales = scale_entries(
            [replace(side.cells, title=side.cells.title.partition(":")[0]) for side in sides]
        )
        self.legend.show_entries([("fault", "changed (the rest is faded)"), *scales])
        self.next_change.setEnabled(len(sides) == 2 and sides[1].cells.changed.any().item())
        changed = [f"{c.name}: {', '.join(c.differences)}" for c in pair.changes if c.differences]
        self.cell.setText(";  ".join(changed) or "These two batches are the same in every cell.")

    def _go_to_change(self) -> None:
        changed, spot = self.sides[1].cells.changed, self.grid.spot
        here = -1
        if spot is not None and spot.row is not None and spot.column is not None:
            cell = spot.row, spot.lane or 0, spot.column
            here = int(np.ravel_multi_index(cell, changed.shape, mode="clip"))
        flat = changed.ravel()
        later = flat[here + 1 :]
        found = here + 1 + later.argmax() if later.any() else flat.argmax()
        down, lane, across = map(int, np.unravel_index(found, changed.shape))
        spot = Spot(1, down, across, lane if changed.shape[1] > 1 else None)
        self.grid.show_spot(spot)
        self._select(spot)

    def _select(self, spot: Spot) -> None:
        if spot.row is None or spot.column is None:
            return
        panel = self.sides[spot.panel].panel
        batch_row, step = panel.grid_order(spot.row, spot.column)
        values = [_value_text(side, (spot.row, spot.lane or 0, spot.column)) for side in self.sides]
        self.cell.setText(
            f"{panel.field.name}, row {batch_row}, step {step}:  {'  →  '.join(values)}"
        )
        self.document.select(row=batch_row, step=step, feature=spot.lane, field=panel.field.name)


def _open_alike(path: Path, feed: CapturedFeed) -> CapturedFeed:
    """With the same facts and tokenizer, so that findings differ only where the batches do."""
    other = open_batches(path, feed.recipe)
    if feed.lexicon is None or (
        other.lexicon is not None and not feed.recipe.tokenizing.is_subword
    ):
        return other
    return open_batches(path, feed.recipe, feed.lexicon)


def _name(path: Path, feed: CapturedFeed) -> str:
    shown = Path(feed.take or path)
    return f"{shown.parent.name}/{shown.name}" if TAKE_NAME.fullmatch(shown.name) else shown.name


def _partner(feed: CapturedFeed, other: CapturedFeed, index: int, offset: int | None) -> int:
    """Two recordings may have kept different steps."""
    if offset is None and feed.titles and other.titles and feed.titles[index] in other.titles:
        return other.titles.index(feed.titles[index])
    return min(max(index + (offset or 0), 0), other.batch_count - 1)


def _sides(pair: _Pair, index: int) -> list[Side]:
    if index < 0:
        return []
    change = pair.changes[index]
    fields, changed = (change.before, change.after), (change.changed_before, change.changed_after)
    return [
        side_of(f"{word}: {pair.titles[i]}", field, changed[i], pair.batches[i], pair.feeds[i])
        for i, (word, field) in enumerate(zip(("Before", "After"), fields, strict=True))
        if field is not None and is_drawable(field)
    ]


def _value_text(side: Side, cell: tuple[int, int, int]) -> str:
    if any(index >= size for index, size in zip(cell, side.cells.shape, strict=True)):
        return "no such cell"
    value = side.cells.values[cell]
    return " ".join(side.cells.label(value.item())) if side.cells.holds_tokens else str(value)
