"""Whether the scaler was fitted before the split."""

from typing import TYPE_CHECKING

import numpy as np

from batchlens.checks.moments import INEXACT, Moments, off_range
from batchlens.checks.rebuilt import RebuiltSeries
from batchlens.checks.registry import WARNING, Rule, feed_rule
from batchlens.checks.rows import CheckedRows, Needs, called
from batchlens.checks.tally import Diagnosis
from batchlens.checks.tracker import Tracker, Verdict
from batchlens.checks.windows import windows_of
from batchlens.core.arrays import Bools, Floats
from batchlens.core.batch import Role
from batchlens.core.finding import Finding, Place
from batchlens.core.recipe.settings.declaration import Kind

if TYPE_CHECKING:
    from batchlens.core.series.feed import SeriesFeed

_EXACT = 1e-4
# With some steps in no window, both parts together must come this much nearer than one alone.
_NEARLY, _FAR, _NEARER = 0.01, 0.05, 20
_ONE_PIECE = np.zeros(1, np.int64)
_SPANS = "spans exactly a min-max scaler's range"

_SCALER_LEAK = Rule(
    "scaler-leak",
    WARNING,
    effect="The training data knows the level and spread of the held-out data, which flatters "
    "the score.",
    fix="Fit the scaler on the training rows alone, and apply it to the rest.",
)


@_SCALER_LEAK
class ScalerLeak(Tracker):
    def start(self) -> None:
        self._field: str | None = None

    def add(self, rows: CheckedRows) -> None:
        if windows_of(rows):
            self._field = rows.name
            self.run.add_windows(rows)

    def conclude(self) -> Verdict:
        if self._field is None:
            return None
        if self.run.held_out is None:
            return Needs("held_out")
        if self.run.sampling.is_partial:
            return self.run.unread
        series = self.run.series()
        if self.run.rebuilder.lacks:
            return Needs(self.run.rebuilder.lacks)
        if series and (found := _standardised_together(series) or _ranged_together(series)):
            column, state = found
            subject = f"{called(self._field)} (all features as one)"
            message = (
                f"{subject if column is None else series.columns[column]} {state} over the "
                f"training and held-out data together, but not over the {self.run.rows:,} "
                "training rows alone."
            )
            field = self._field if column is None else series.columns[column].field
            return Diagnosis(message, [Place(0, field)])
        return self.run.unread


def _standardised_together(series: RebuiltSeries) -> tuple[int | None, str] | None:
    """A column, or None for a scaler that all share, and what holds for it."""
    values, training, held_out = series.values, series.training, series.held_out
    inputs, firsts = series.input_columns, series.edges[:-1]
    is_main = np.array([column.role is Role.VALUES for column in series.columns])
    # Small counts can hit 0 and 1 with no scaler.
    has_fractions = (values % 1 > 0).any(0)
    # A scaler is fitted on the series, or on the windows, which hold a step many times.
    readings = [
        [Moments.of(values, weights, firsts) for weights in pair]
        for pair in (
            (series.training_rows, training.steps | held_out.steps),
            (training.inputs > 0, training.inputs + held_out.inputs > 0),
            (training.inputs, training.inputs + held_out.inputs),
        )
    ]
    alone, together = np.min([[m.pooled().off_standard() for m in r] for r in readings], axis=0)
    leaks = _leaks(alone, together) & has_fractions
    # Among many columns, one comes near by chance.
    is_telling = 8 * leaks.sum() >= inputs and leaks.sum() > (alone < _EXACT).sum()
    if leaks[series.lead] or is_telling:
        column = series.lead if leaks[series.lead] else int(leaks.argmax())
        return column, _state(together[column])
    if alone[series.lead] > INEXACT:
        shared = [[m.pooled().pooled(is_main).off_standard() for m in r] for r in readings]
        if _leaks(*(offs := np.min(shared, axis=0))) and has_fractions.any():
            return None, _state(offs[1])
    # A scaler for each series, which then is one piece with both its parts.
    alone, together = np.min([[m.off_standard() for m in r] for r in readings], axis=0)
    has_both = series.has_both_parts
    leaking = _leaks(alone[has_both], together[has_both]).sum(0) * has_fractions
    if leaking.max() > max(1, has_both.sum() / 3):
        column = int(leaking.argmax())
        return column, f"{_state(np.median(together[has_both, column]))} in each series"
    return None


def _ranged_together(series: RebuiltSeries) -> tuple[int | None, str] | None:
    values, training, held_out = series.values, series.training_rows, series.held_out
    lead, split = series.lead, series.input_columns
    # Flags and calendar columns reach 0 and 1 by design, and seldom change.
    steps = np.abs(np.diff(values[:, :split], axis=0))
    is_lively = 2 * (steps > 0).sum(0) > (steps >= 0).sum(0)
    is_lively &= np.array([column.role is Role.VALUES for column in series.columns[:split]])
    if not (values[:, :split] % 1 > 0).any():
        return None
    # The first held-out windows look back at training steps that no training window holds.
    both = training | held_out.targets | (held_out.ends > 0)
    falls_short = off_range(values[training, :split]) > INEXACT
    spans = off_range(values[both, :split]) < _EXACT / 100
    everywhere = off_range(values[:, lead]) < _EXACT / 100
    if falls_short[lead] and everywhere and np.nanstd(values[training, lead]) > 0:
        return lead, _SPANS
    together, alone = (off_range(values[rows, :split].ravel()) for rows in (np.s_[:], training))
    if is_lively.all() and together < _EXACT / 100 and alone > INEXACT:
        return None, _SPANS
    leaks = spans & falls_short & is_lively
    if leaks.any() and 2 * (spans & is_lively).sum() > is_lively.sum():
        return int(leaks.argmax()), _SPANS
    return _ranged_in_each_series(series)


def _ranged_in_each_series(series: RebuiltSeries) -> tuple[int, str] | None:
    """Only the series that peak after the split show it, but then all span the range."""
    column, firsts = series.values[:, series.lead], series.edges[:-1]
    together, alone = (
        off_range(values, firsts)[series.has_both_parts]
        for values in (column, np.where(series.training_rows, column, np.nan))
    )
    is_scaled = len(together) > 1 and (together < _EXACT / 100).all()
    if is_scaled and (alone > INEXACT).any() and (column % 1 > 0).any():
        return series.lead, f"{_SPANS} in each series"
    return None


@feed_rule(Kind.SERIES, _SCALER_LEAK.code)
def scaled_before_the_split(feed: "SeriesFeed") -> Finding | None:
    """Batchlens fits its own scaler on the training rows, which also undoes an earlier one."""
    split, column, timeline = feed.items.split, feed.targets.columns[0], feed.timeline
    if len(split.names) == 1 or feed.scalers or abs(column.mean or 0) > _NEARLY:
        return None
    values = timeline.in_order(column[:])[:, None]
    alone, together = (
        Moments.of(values, weights, _ONE_PIECE).off_standard()[0, 0]
        for weights in (split.rows_of("train").flags(len(values)), np.ones(len(values), bool))
    )
    if not _leaks(alone, together):
        return None
    return _SCALER_LEAK.finding(
        f"{column.name!r} {_state(together)} over the whole file, but not over the training "
        "rows alone."
    )


def _leaks(alone: Floats, together: Floats) -> Bools:
    is_exact = (alone > INEXACT) & (together < _EXACT)
    is_near = (together < _NEARLY) & (alone > np.maximum(_FAR, _NEARER * together))
    return np.asarray((is_exact | is_near) & np.isfinite(alone))


def _state(together: float) -> str:
    return f"has {'exactly' if together < _EXACT else 'very nearly'} mean 0 and deviation 1"
