"""One row of float values as curves, a lane for each feature."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PySide6.QtGui import QColor

from batchlens.core.arrays import Bools
from batchlens.core.batch import Batch, Field
from batchlens.core.batch.passage import real_steps_of
from batchlens.core.batch.steps import by_step
from batchlens.core.recipe.settings.facts import Facts
from batchlens.core.runtime.progress import report_progress
from batchlens.core.series.curves import Curve
from batchlens.core.stretches import runs
from batchlens.core.wording import counted
from batchlens.gui.theme import theme
from batchlens.gui.widgets.plot import SeriesPlot
from batchlens.gui.widgets.plot_bands import Band
from batchlens.gui.widgets.plot_geometry import TimeAxis
from batchlens.gui.widgets.plot_lanes import Lane

_MOST_FEATURES = 1024


@dataclass(frozen=True, eq=False)
class RowCurves:
    curves: list[Curve]
    real: Bools
    counts: list[str]


def row_curves(batch: Batch, field: Field, facts: Facts, row: int) -> RowCurves:
    values = by_step(field)[row]
    values = values.reshape(len(values), -1)
    real, is_finite = real_steps_of(field, batch, facts)[row], np.isfinite(values)
    names, curves = field.feature_names, []
    for feature in range(min(values.shape[1], _MOST_FEATURES)):
        report_progress("Plotting the row")
        column = np.where(is_finite[:, feature], values[:, feature].astype(np.float64), np.nan)
        curves.append(Curve(names[feature] if names else f"feature {feature}", column))
    counts = [counted(int(real.sum()), "step")]
    if not real.all():
        counts.append(f"{(~real).sum():,} padding")
    if not is_finite.all():
        counts.append(f"{(~is_finite).sum():,} NaN or inf")
    if values.shape[1] > _MOST_FEATURES:
        counts.append(f"the first {_MOST_FEATURES:,} features")
    return RowCurves(curves, real, counts)


class RowPlot(SeriesPlot):
    def __init__(self) -> None:
        super().__init__()
        self._padding: list[Band] = []

    def show_curves(self, row: RowCurves) -> None:
        look = theme()
        padding = Band(runs(~row.real), QColor(look.muted), "padding")
        self._padding = [] if row.real.all() else [padding]
        lanes = [Lane(curve, QColor(look.accent)) for curve in row.curves]
        self.show_lanes(TimeAxis(0, len(row.real)), lanes, self.axis.stop == len(row.real))

    def show_step(self, step: int | None, faults: Sequence[range]) -> None:
        look = theme()
        bands = [
            Band.region(fault.start, fault.stop, QColor(look.error), "finding") for fault in faults
        ]
        if step is not None:
            bands.append(Band.region(step, step + 1, QColor(look.accent), f"step {step:,}"))
            self.keep_in_sight(step, step + 1)
        self.show_bands([*self._padding, *bands])
