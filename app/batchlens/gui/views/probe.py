"""What a mask does: the batch on screen, run through a layer in three ways."""

from functools import partial

import numpy as np
from PySide6.QtCore import QTimer
from PySide6.QtGui import QPalette
from PySide6.QtWidgets import QSizePolicy, QWidget

from batchlens.core.errors import InputError
from batchlens.core.feed import Feed
from batchlens.gui.icons import icon
from batchlens.gui.panels.batch_stepper import BatchStepper
from batchlens.gui.panels.form import SettingsForm
from batchlens.gui.panels.paging import PageButtons, settings_button
from batchlens.gui.theme import theme
from batchlens.gui.views.parts import probe_cells
from batchlens.gui.views.view import View
from batchlens.gui.widgets.basics import label
from batchlens.gui.widgets.cells import Cells
from batchlens.gui.widgets.grid import CellGrid, Spot
from batchlens.gui.widgets.grid_key import Legend, scale_entries
from batchlens.gui.widgets.layouts import Grown, column, holder, row
from batchlens.pytorch.probe import probe_feed
from batchlens.state.document import Document
from batchlens.teaching.probe_result import TOLERANCE, Probe, ProbeRun

_CAPTIONS = {
    "states": "Row {row}: the hidden state after each step (down), by unit (across).",
    "outputs": "What the next layer gets for each row, by unit.",
    "gradients": "The size of the output's gradient at each step (across) of each row.",
    "lookup": "Each step becomes a vector.",
}
_TITLES = {
    "states": "Hidden states",
    "outputs": "Outputs",
    "gradients": "Gradients",
    "lookup": "Embedding",
}
_STALE_MS = 250
_RUNS = ("Alone", "No mask", "With mask")
_OPTIONS = ("bidirectional", "probe_padding", "mask_from", "masking_value", "custom_layer")


class TitledGrid(QWidget):
    """A grid under a title and a verdict."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.title, self.sign, self.verdict = label(bold=True), label(), label(shrinks=True)
        self.grid, self.scale = CellGrid(name), Legend()
        self.grid.setMinimumSize(1, 1)
        heading = row(self.title, self.sign, Grown(self.verdict), spacing=4)
        self.setLayout(column(heading, self.grid, self.scale, spacing=2))

    def display(
        self, title: str, cells: list[Cells], verdict: str = "", is_right: bool | None = None
    ) -> None:
        ink = {None: theme().muted, True: theme().good, False: theme().error}[is_right]
        self.sign.setPixmap(
            icon("check" if is_right else "x", ink).pixmap(self.fontMetrics().height())
        )
        self.sign.setAccessibleName("right" if is_right else "wrong")
        self.sign.setVisible(is_right is not None)
        self.title.setText(title)
        self.verdict.setText(verdict)
        palette = QPalette()
        palette.setColor(QPalette.ColorRole.WindowText, ink)
        self.verdict.setPalette(palette)
        self.grid.show_cells(cells)
        self.scale.show_entries(scale_entries(cells))


class ProbeView(View):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.pages = PageButtons(document, "probe", _TITLES)
        self.layer = SettingsForm(document, ("probing",), headings=False, without=_OPTIONS)
        self.layer.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        self.options = SettingsForm(document, ("probing",), headings=False, without=("layer",))
        more = settings_button("Options", self.options)
        self.controls = holder(row(self.pages, self.layer, more, 1, BatchStepper(document)))
        self.panes = [TitledGrid(name) for name in _RUNS]
        self.errors = TitledGrid("Error of each row, with no mask and with the mask")
        self.shapes, self.caption = label(wrap=True), label(muted=True, wrap=True)
        self.notes = label(bold=True, wrap=True)
        for index, pane in enumerate(self.panes):
            pane.grid.chosen.connect(partial(self._select, index))
        self.errors.grid.chosen.connect(lambda spot: document.select(row=spot.row, step=None))
        grids = Grown(row(*(Grown(pane, 2) for pane in self.panes), Grown(self.errors)))
        self.lay_out(
            self.controls, self.shapes, self.notes, grids, self.caption, focus=self.panes[0].grid
        )

        self.probe: Probe | None = None
        self._drawn: object = None
        self._explain("Running the layer…")
        # The last result may bridge a short wait, but must not pass for the new one.
        self._patience = QTimer(self, singleShot=True, interval=_STALE_MS)
        self._patience.timeout.connect(lambda: self._explain("Running the layer…"))

    def show_feed(self) -> None:
        self.probe = None
        # Both columns of errors must show whole: a clipped 6e-8 reads as 6.
        self.errors.setMinimumWidth(self.fontMetrics().horizontalAdvance("0") * 19)

    def show_page(self, page: str) -> None:
        self.pages.turn_to(page)

    def show_selection(self) -> None:
        feed, batch = self.feed, self.document.batch
        if self.turns_to(batch) or batch is None:
            self.probe = None
            work = partial(_probe, feed, self.document.selection.batch)
            self._patience.start()
            self.run(work, self._receive, "Running the layer")
        elif self.probe is not None:
            self._draw(self.probe, feed)

    def copy_text(self) -> str | None:
        return str(self.probe) if self.probe else None

    def _receive(self, result: Probe | InputError) -> None:
        self._patience.stop()
        if isinstance(result, InputError):
            self._explain(str(result))
            return
        self.probe = result
        self.shapes.setText(result.shapes().replace(">", "›"))
        self.notes.setText("\n".join([*result.axis_trials, " ".join(result.source.notes)]).strip())
        self.notes.setVisible(bool(self.notes.text()))
        self.show_selection()

    def _explain(self, message: str) -> None:
        self.shapes.setText(message)
        self.caption.clear()
        self.notes.hide()
        for pane in (*self.panes, self.errors):
            pane.display("", [])

    def _row(self, probe: Probe) -> int:
        """The selected row, or else the one with the most padding."""
        lengths, chosen = probe.source.real.sum(axis=1), self.document.selection.row
        if chosen is not None and chosen < len(lengths):
            return chosen
        return int(np.where(lengths > 0, lengths, np.inf).argmin())

    def _draw(self, probe: Probe, feed: Feed) -> None:
        page, row = self.pages.page, self._row(probe)
        wanted = (probe, page, row if page in ("states", "lookup") else None)
        if wanted != self._drawn:
            self._drawn = wanted
            self._fill(probe, page, row, feed)
        self.errors.grid.show_spot(Spot(0, row, None))
        at = np.flatnonzero(probe.source.steps[row] == self.document.selection.step)
        step = int(at[0]) if len(at) and row == self.document.selection.row else None
        for index, pane in enumerate(self.panes):
            spot = None if step is None or page == "outputs" else Spot(0, row, step)
            if spot and self._has_steps_down(index):
                spot = Spot(0, step, None)
            pane.grid.show_spot(spot if pane.grid.panels else None)

    def _fill(self, probe: Probe, page: str, row: int, feed: Feed) -> None:
        caption = _CAPTIONS[page].format(row=row)
        has_errors = page in ("states", "outputs")
        if has_errors:
            caption += " Error: the difference from running alone."
        self.caption.setText(caption)
        self.errors.setVisible(has_errors)
        self.errors.display("Error by row", probe_cells.error_cells(probe))
        self.panes[2].setVisible(page != "lookup")
        if page == "lookup":
            source, vectors = probe.source, [probe_cells.vector_cells(probe, row, feed)]
            inputs = [probe_cells.input_cells(probe, feed)]
            self.panes[0].display(source.field.name, inputs, str(source.values.shape))
            self.panes[1].display("vectors", vectors, f"{probe.vectors.shape}, of row {row}")
            self.panes[0].grid.set_zoom(None)
            return
        runs = probe.alone, probe.unmasked, probe.masked
        for pane, title, run in zip(self.panes, _RUNS, runs, strict=True):
            if page == "states":
                cells = probe_cells.state_cells(probe, run, row, feed)
            elif page == "outputs":
                cells = [probe_cells.output_cells(probe, run)]
            else:
                cells = [probe_cells.gradient_cells(probe, run)]
            pane.display(title, cells, *_verdict(probe, run, page, row))
            pane.grid.set_zoom(0)

    def _has_steps_down(self, pane: int) -> bool:
        return self.pages.page == "states" or (self.pages.page == "lookup" and pane == 1)

    def _select(self, pane: int, spot: Spot) -> None:
        if self.probe is None or spot.panel or spot.row is None:
            return
        row, step = spot.row, None if self.pages.page == "outputs" else spot.column
        if self._has_steps_down(pane):
            row, step = self._row(self.probe), spot.row
        step = None if step is None else int(self.probe.source.steps[row, step])
        self.document.select(row=row, step=step, field=None, feature=None)


def _verdict(probe: Probe, run: ProbeRun, page: str, row: int) -> tuple[str, bool | None]:
    if run is probe.alone:
        return "the right answer", None
    if page == "gradients":
        size = probe.gradient_on_padding(run)
        return f"{probe_cells.error_text(size)} on padding", size == 0
    size = float(run.errors[row]) if page == "states" else run.error
    return f"error {probe_cells.error_text(size)}", size < TOLERANCE


def _probe(feed: Feed, batch_index: int) -> Probe | InputError:
    try:
        return probe_feed(feed, batch_index)
    except InputError as error:
        return error
