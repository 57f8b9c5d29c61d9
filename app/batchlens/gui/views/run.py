"""A whole run on one axis: the loss and the spikes if it was watched, and each batch's numbers."""

from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QKeyEvent
from PySide6.QtWidgets import QApplication

from batchlens.core.arrays import Array
from batchlens.core.batch.calls import BatchNumbers, CallLog, blank_calls, outcome_of
from batchlens.core.feed import Feed
from batchlens.core.series.curves import Curve
from batchlens.core.stretches import Stretches, runs
from batchlens.core.wording import counted
from batchlens.gui.theme import theme
from batchlens.gui.views.parts.epoch_numbers import epoch_numbers
from batchlens.gui.views.view import View
from batchlens.gui.widgets.basics import label
from batchlens.gui.widgets.buttons import zoom_buttons
from batchlens.gui.widgets.figure import round_step
from batchlens.gui.widgets.keys import is_enter
from batchlens.gui.widgets.layouts import Grown, row
from batchlens.gui.widgets.plot import SeriesPlot
from batchlens.gui.widgets.plot_bands import Band
from batchlens.gui.widgets.plot_geometry import TimeAxis
from batchlens.gui.widgets.plot_lanes import Lane, rounded_text
from batchlens.gui.widgets.row_list import ListColumn, RowList
from batchlens.readers.batches import Lazy
from batchlens.state.document import Document

# Each number's lane, its value in words, and what it is multiplied by.
_NUMBERS = {
    "rows": ("batch size", "batch size {}", 1),
    "length": ("mean length", "mean length {}", 1),
    "padding": ("padding %", "{}% padding", 100),
    "trained": ("trained %", "{}% trained", 100),
    "largest": ("largest value", "largest value {}", 1),
}
# Of an epoch, this many batches are drawn while the rest are read.
_FIRST_BATCHES = 500
_REACH_PIXELS = 8
_LISTED_SPIKES, _STRESSED_SPIKES = 4, 20


@dataclass(frozen=True, eq=False)
class _Run:
    """All that takes long at a million calls."""

    log: CallLog
    is_watched: bool
    axis: TimeAxis
    curves: list[Curve]
    # The numbers that never change, which a flat line would only take room for.
    constants: list[str]
    spikes: Stretches
    # In a crowd, which is drawn faintly, these still stand out.
    worst_spikes: Stretches
    # Each call's optimizer step.
    steps: Array
    # Some calls name the row with the largest loss.
    has_rows: bool


def _prepare(feed: Feed, most_batches: int | None) -> _Run:
    log = feed.call_log or _overview(feed, most_batches)
    calls = log.worst[0]
    curves, constants = [], []
    if calls["has_loss"].any():
        curves.append(Curve("loss", np.where(np.isfinite(calls["loss"]), calls["loss"], np.nan)))
    for number, (name, words, factor) in _NUMBERS.items():
        values = calls[number] * factor
        low, high = (pick.reduce(values, initial=np.nan) for pick in (np.fmin, np.fmax))
        if low < high or (number == "largest" and not curves and low == high):
            curves.append(Curve(name, values))
        elif low == high:
            constants.append(words.format(rounded_text(float(low), 3)))
    curves = curves or [Curve("batch size", calls["rows"].copy())]
    is_watched = feed.call_log is not None
    # Batches count from 1, and iterations from 0.
    axis = TimeAxis(0, len(calls), None if is_watched else np.arange(len(calls)) + 1.0)
    log.batch_of(0, 0), log.spikes
    steps = np.maximum.accumulate(calls["step"])
    spikes = runs(calls["rise"] > 0)
    stressed = _STRESSED_SPIKES if len(log.spikes) > _STRESSED_SPIKES else 0
    worst = Stretches.of_rows(np.unique(log.spikes[:stressed, 0]))
    has_rows = bool((calls["worst_row"] >= 0).any())
    return _Run(log, is_watched, axis, curves, constants, spikes, worst, steps, has_rows)


def _overview(feed: Feed, most_batches: int | None) -> CallLog:
    count = min(feed.batch_count, most_batches or feed.batch_count)
    numbers = epoch_numbers(feed, count)
    calls = blank_calls(count)
    for name, values in zip(BatchNumbers._fields, numbers.T, strict=True):
        calls[name] = values
    return CallLog({0: calls}, Lazy(count, lambda index: (index, 0)))


class RunView(View):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.summary, self.readout = label(bold=True, shrinks=True), label(muted=True, shrinks=True)
        self.plot = SeriesPlot()
        self.spikes = RowList("Spikes, worst first", pinned=False)
        self.spikes.hide()
        self.controls = zoom_buttons(self._zoom, 2, "run", self.plot.show_all)
        top = row(Grown(self.summary), self.controls)
        self._hint = label(muted=True)
        below = row(Grown(self.readout), self._hint)
        self.lay_out(top, Grown(self.plot), below, self.spikes, focus=self.plot)
        self._run: _Run | None = None
        # The iteration and the rank that are marked. Their batch may not have been kept.
        self._place: tuple[int, int] | None = None
        self.plot.row_clicked.connect(self._click)
        self.plot.box.sigXRangeChanged.connect(self._show_bands)
        self.plot.box.sigResized.connect(self._show_bands)
        self.spikes.chosen.connect(self._choose_spike)
        self.spikes.activated.connect(self._open)

    def show_feed(self) -> None:
        self._hint.setText(self.hint("Click the plot to open a batch"))
        self._read(self.feed, None if self.feed.call_log else _FIRST_BATCHES)

    def show_selection(self) -> None:
        kept, index = self._run.log.kept if self._run else (), self.document.selection.batch
        self._mark(kept[index] if index < len(kept) else None)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Left, Qt.Key.Key_Right):
            self.document.step_batch(1 if event.key() == Qt.Key.Key_Right else -1)
        elif is_enter(event):
            self._open()
        else:
            event.ignore()

    def _read(self, feed: Feed, most_batches: int | None) -> None:
        def draw(run: _Run) -> None:
            self._draw(run)
            if most_batches and most_batches < feed.batch_count:
                self._read(feed, None)

        self.run(partial(_prepare, feed, most_batches), draw, "Reading the run")

    def _draw(self, run: _Run) -> None:
        before, (left, right), whole = self._run, self.plot.range, self.plot.full_range
        is_zoomed = before is not None and right - left < whole[1] - whole[0] - 0.5
        self._run, look = run, theme()
        lanes = [
            Lane(curve, QColor(look.accent if curve.name == "loss" else look.muted))
            for curve in run.curves
        ]
        self.plot.show_lanes(run.axis, lanes if run.axis.stop else [], keep_range=is_zoomed)
        if is_zoomed and right >= whole[1] - 0.5:  # it keeps to the end of a growing run
            end = self.plot.full_range[1]
            self.plot.set_range(end - (right - left), end)
        self.summary.setText(self._summary(run))
        self._list_spikes(run)
        self.show_selection()

    def _summary(self, run: _Run) -> str:
        count, log = run.axis.stop, run.log
        if not run.is_watched:
            total = self.feed.batch_count
            parts = [counted(count, "batch", "batches")]
            parts = parts if count == total else [f"The first {count:,} of {total:,} batches"]
        elif log.worst[0]["has_loss"].any():
            parts = [counted(count, "forward call"), counted(len(log.spikes), "spike")]
        else:
            parts = [counted(count, "forward call"), "no loss: give it with watcher.log(loss)"]
        if len(log.by_rank) > 1:
            parts.append(f"the worst of {len(log.by_rank)} ranks")
        if run.constants:
            parts.append(f"constant: {', '.join(run.constants)}")
        return "  ·  ".join(parts)

    def _list_spikes(self, run: _Run) -> None:
        log = run.log

        def cells(name: str, rows: range) -> list[str]:
            places = log.spikes[rows.start : rows.stop].tolist()
            return [_spike_cells(run, *place)[name] for place in places]

        names = list(_spike_cells(run, *log.spikes[0].tolist())) if len(log.spikes) else []
        columns = [
            ListColumn(name, partial(cells, name), name != "Batch", 12 if name == "Batch" else 0)
            for name in names
        ]
        self.spikes.show_rows(columns, len(log.spikes))
        self.spikes.fit_height(_LISTED_SPIKES)
        self.spikes.setVisible(len(log.spikes) > 0)

    def _mark(self, place: tuple[int, int] | None) -> None:
        self._place = place
        self._show_bands()
        if self._run is None or place is None:
            self.readout.clear()
            return
        log, (iteration, rank) = self._run.log, place
        call, parts = log.call(*place), [f"Batch {iteration + 1:,}"]
        if self._run.is_watched:
            of_rank = f" of rank {rank}" if len(log.by_rank) > 1 else ""
            parts = [f"Iteration {iteration:,}{of_rank}", f"update {call['step']:,}"]
            parts.append(outcome_of(call))
        if log.batch_of(*place) is None:
            parts.append("its batch was not kept")
        self.readout.setText(", ".join([*parts, *_numbers_in_words(self._run, call)]))

    def _show_bands(self) -> None:
        if (run := self._run) is None or not run.axis.stop:
            return
        look = theme()
        bands = self._step_bands(run) if run.is_watched else []
        bands += [Band(rows, QColor(look.error)) for rows in (run.spikes, run.worst_spikes)]
        if self._place and self._place[0] < run.axis.stop:
            bands.append(Band.region(self._place[0], self._place[0] + 1, QColor(look.accent)))
        self.plot.show_bands(bands)

    def _step_bands(self, run: _Run) -> list[Band]:
        """One for each optimizer step, or for a round number of them if their names need more."""
        viewport = self.plot.viewport
        low, high = run.steps[[viewport.first, max(viewport.stop - 1, 0)]].tolist()
        per_pixel, width_of = (
            (high - low + 1) / viewport.width,
            self.fontMetrics().horizontalAdvance,
        )
        size = 1
        if per_pixel * width_of(f" update {high:,} ") > 1:
            size = int(round_step(per_pixel * width_of(f" updates {high:,}–{high:,} ")))
        firsts = np.arange((low - 1) // size * size + 1, high + size + 1, size)
        edges = run.steps.searchsorted(firsts).tolist()
        bands = []
        for first, stop in pairwise(edges):
            if first < stop:
                begin, end = run.steps[[first, stop - 1]].tolist()
                name = f"update {begin:,}" if begin == end else f"updates {begin:,}–{end:,}"
                bands.append(Band.region(first, stop, QColor(theme().line), name, in_header=True))
        return bands

    def _zoom(self, factor: float) -> None:
        left, right = self.plot.range
        is_marked = self._place is not None and left <= self._place[0] <= right
        self.plot.zoom(factor, self._place[0] if self._place and is_marked else (left + right) / 2)

    def _click(self, iteration: int) -> None:
        """A pixel may hold a thousand calls, so a spike nearby is meant, or else a kept batch."""
        assert self._run is not None
        log, (calls, ranks) = self._run.log, self._run.log.worst
        reach = int(_REACH_PIXELS * np.ptp(self.plot.range) / self.plot.viewport.width)
        near = np.arange(max(iteration - reach, 0), min(iteration + reach + 1, len(calls)))
        near = near[np.lexsort((np.abs(near - iteration), -calls["rise"][near]))]
        places = list(zip(near.tolist(), ranks[near].tolist(), strict=True))
        if not calls["rise"][near[0]]:
            places = [place for place in places if log.batch_of(*place) is not None] or places
        self._go_to(places[0])
        self._open()

    def _choose_spike(self, number: int) -> None:
        assert self._run is not None
        iteration, rank = self._run.log.spikes[number].tolist()
        self.plot.keep_in_sight(iteration, iteration + 1)
        self._go_to((iteration, rank))
        # With the keys, one can walk the list before opening any.
        if QApplication.mouseButtons() & Qt.MouseButton.LeftButton:
            self._open()

    def _go_to(self, place: tuple[int, int]) -> None:
        if self._run and (index := self._run.log.batch_of(*place)) is not None:
            worst = int(self._run.log.call(*place)["worst_row"])
            self.document.select(batch=index, row=None if worst < 0 else worst, step=None)
        self._mark(place)

    def _open(self) -> None:
        if self._run and self._place and self._run.log.batch_of(*self._place) is not None:
            self.document.view_requested.emit("batch")


def _numbers_in_words(run: _Run, call: Array) -> list[str]:
    """Those that change in this run."""
    phrases = [
        words.format(rounded_text(float(call[number]) * factor, 3))
        for number, (_, words, factor) in _NUMBERS.items()
        if not np.isnan(call[number])
    ]
    return [phrase for phrase in phrases if phrase not in run.constants]


def _spike_cells(run: _Run, iteration: int, rank: int) -> dict[str, str]:
    log, call = run.log, run.log.call(iteration, rank)
    is_finite, row = np.isfinite(call["loss"]), call["worst_row"]
    about = ["not kept"] if log.batch_of(iteration, rank) is None else []
    return {
        "Spike at iteration": f"{iteration:,}",
        **({"Rank": str(rank)} if len(log.by_rank) > 1 else {}),
        **({"Row": f"{row:,}" if row >= 0 else ""} if run.has_rows else {}),
        "Update": f"{call['step']:,}",
        "Loss": rounded_text(call["loss"]),
        "Usual loss": rounded_text(call["loss"] - call["rise"]) if is_finite else "",
        "Batch": ", ".join(about + _numbers_in_words(run, call)),
    }
