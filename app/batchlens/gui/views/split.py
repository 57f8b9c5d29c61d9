"""The training and held-out windows on one time line, with what they share marked."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from PySide6.QtGui import QColor

from batchlens.checks.rebuilt import RebuiltSeries, rebuilt_series
from batchlens.core.arrays import Bools, Ints
from batchlens.core.captured.feed import CapturedFeed
from batchlens.core.series.curves import Curve
from batchlens.core.stretches import Stretches, runs, spread
from batchlens.core.wording import counted
from batchlens.gui.theme import theme
from batchlens.gui.views.view import KindView
from batchlens.gui.widgets.basics import label
from batchlens.gui.widgets.buttons import button, zoom_buttons
from batchlens.gui.widgets.layouts import Grown, row
from batchlens.gui.widgets.plot import SeriesPlot
from batchlens.gui.widgets.plot_bands import Band
from batchlens.gui.widgets.plot_geometry import TimeAxis
from batchlens.gui.widgets.plot_lanes import Lane
from batchlens.state.document import Document


@dataclass(frozen=True, eq=False)
class _SplitPicture:
    axis: TimeAxis
    training: Curve
    inputs: Curve
    scored: Curve
    leaked: Stretches
    caption: str


def _picture_of(feed: CapturedFeed) -> _SplitPicture | None:
    if (series := rebuilt_series(feed)) is None:
        return None
    rows, seams = _laid_out(series)
    values, held_out = series.values[rows, series.lead].astype(np.float64), series.held_out

    def curve(name: str, steps: Bools) -> Curve:
        made = Curve(name, np.where(steps[rows], values, np.nan))
        made.holes = runs(np.zeros(0, bool))  # what the part lacks is no missing value
        return made

    return _SplitPicture(
        TimeAxis(0, len(rows), gaps=seams),
        curve("training windows", series.training.steps),
        curve("held-out inputs", held_out.inputs > 0),
        curve("held-out targets" if series.horizon else "held-out last steps", series.scored),
        runs(series.leaked[rows]),
        _caption(series, feed),
    )


def _laid_out(series: RebuiltSeries) -> tuple[Ints, Ints]:
    """The steps with the training pieces first, and where each piece then begins."""
    firsts, is_used = series.edges[:-1], series.training.steps | series.held_out.steps
    order = np.argsort(~np.logical_or.reduceat(series.training.steps, firsts), kind="stable")
    rows = spread(firsts[order], np.diff(series.edges)[order])
    return rows[is_used[rows]], np.add.reduceat(is_used, firsts, dtype=int)[order].cumsum()[:-1]


def _caption(series: RebuiltSeries, feed: CapturedFeed) -> str:
    leaked, scored, pieces = series.leaked.sum(), series.scored.sum(), len(series.edges) - 1
    noun = "held-out target step" if series.horizon else "held-out last step"
    name = series.columns[series.lead]
    parts = [
        f"Training windows hold {leaked:,} of {counted(int(scored), noun)}.",
        "They are hatched." if leaked else "Held-out inputs may look back into them.",
        f"The curve is {name}, rebuilt from {counted(int(series.training.ends.sum()), 'window')} "
        f"for training and {series.held_out.ends.sum():,} held out.",
    ]
    if pieces > 1:
        parts.append(f"No window joins its {pieces:,} pieces, so their order is not known.")
    if not series.is_certain:
        parts.append("Its values repeat, so some windows may overlap by chance.")
    if feed.sampling.is_partial or feed.held_out_sampling.is_partial:
        parts.append("Only a part of the data was taken.")
    return " ".join(parts)


class SplitView(KindView[CapturedFeed]):
    def __init__(self, document: Document) -> None:
        super().__init__(document, CapturedFeed)
        self.plot, self.caption = SeriesPlot(), label(wrap=True)
        self.next_button = button("Next overlap", self._zoom_to_next)
        zooms = self.plot.zoom, 2, "series", self.plot.show_all
        self.controls = zoom_buttons(*zooms, self.next_button)
        self._leaked, self._next = runs(np.zeros(0, bool)), 0
        self.lay_out(row(Grown(self.caption), self.controls), Grown(self.plot), focus=self.plot)

    def show_feed(self) -> None:
        self.run(partial(_picture_of, self.feed), self._show, "Rebuilding the series")

    def _show(self, picture: _SplitPicture | None) -> None:
        self.next_button.setVisible(bool(picture and len(picture.leaked)))
        if picture is None:
            self.caption.setText("The windows hold no steps to place in time.")
            self.plot.show_lanes(TimeAxis(0, 0), [])
            return
        look, self._leaked, self._next = theme(), picture.leaked, 0
        colours = map(QColor, (look.accent, look.muted, look.warning))
        curves = picture.training, picture.inputs, picture.scored
        self.plot.show_lanes(picture.axis, list(map(Lane, curves, colours)))
        self.plot.show_bands([Band(picture.leaked, QColor(look.error), "overlap")])
        self.caption.setText(picture.caption)

    def _zoom_to_next(self) -> None:
        first, stop = int(self._leaked.firsts[self._next]), int(self._leaked.stops[self._next])
        self._next = (self._next + 1) % len(self._leaked.firsts)
        self.plot.zoom_to(first, stop, margin=max(1, 40 / (stop - first)))
