"""Whether the scaler was fitted before the split."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from batchlens.checks.moments import INEXACT, Moments
from batchlens.checks.rebuilt import RebuiltSeries
from batchlens.checks.registry import WARNING, Rule, feed_rule
from batchlens.checks.rows import CheckedRows, Needs, called
from batchlens.checks.tally import Diagnosis
from batchlens.checks.tracker import Tracker, Verdict
from batchlens.core.arrays import Array, Floats, Ints
from batchlens.core.batch import Role
from batchlens.core.finding import Finding, Place
from batchlens.core.recipe.settings.declaration import Kind

if TYPE_CHECKING:
    from batchlens.core.series.feed import SeriesFeed

# Distances from what a scaler makes. A part of the scaled rows is seldom beyond the last.
_ROUNDING, _EXACT, _FAR, _UNSCALED = 1e-6, 1e-4, 0.05, 0.9
_RARE = 1e-3
# With rows in no window, most columns must come this many times nearer with both parts.
_NEARER = 8
_SAMPLED, _MANY_VALUES = 4096, 24
_PICKS = np.fmin, np.fmax
_ONE_PIECE = np.zeros(1, np.int64)
_REACHES = "reaches exactly the end of a min-max scaler's range"
_IN_EACH = " in each series"
_UNDECIDED = Needs("all the rows that the scaler was fitted on, such as a test part")

_SCALER_LEAK = Rule(
    "scaler-leak",
    WARNING,
    effect="The training data knows the level and spread of the held-out data, which flatters "
    "the score.",
    fix="Fit the scaler on the training rows alone, and apply it to the rest.",
)


class _Fit(NamedTuple):
    """What one kind of scaler would say of the series: it saw the held-out rows, or did not."""

    leaks: bool | None
    # None stands for all features as one.
    column: int | None = None
    state: str = ""


@_SCALER_LEAK
class ScalerLeak(Tracker):
    def start(self) -> None:
        self._is_relevant = False

    def add(self, rows: CheckedRows) -> None:
        self._is_relevant |= rows.input is not None and rows.input.role is Role.VALUES
        if self.run.held_out:
            self.run.rebuilder.add(rows)

    def conclude(self) -> Verdict:
        rebuilder = self.run.rebuilder
        if not (self._is_relevant and self.run.held_out):
            return Needs("held_out") if self._is_relevant else None
        if self.run.sampling.is_partial:
            return self.run.unread
        if rebuilder.lacks or rebuilder.has_forgotten:
            return Needs(rebuilder.lacks or "a shorter series")
        if (series := rebuilder.series) is None:
            return None
        # Small counts and flags can hit 0 and 1 with no scaler.
        columns = np.flatnonzero((series.values[:, : series.input_columns] % 1 > 0).any(0))
        fits = [*_standard_fits(series, columns), *_range_fits(series, columns)]
        # Whole periods have the same level and spread in any part.
        if (leak := next((fit for fit in fits if fit.leaks), None)) and not series.is_periodic:
            named = series.columns[leak.column or 0]
            subject = f"{called(named.field)} (all features as one)"
            message = (
                f"{subject if leak.column is None else named} {leak.state} over the training and "
                f"held-out data together, but not over the {self.run.rows:,} training rows alone."
            )
            return Diagnosis(message, [Place(0, named.field)])
        is_open = leak or (fits and all(fit.leaks is None for fit in fits))
        return self.run.unread or (_UNDECIDED if is_open else None)


def _standard_fits(series: RebuiltSeries, columns: Ints) -> Iterator[_Fit]:
    """For a scaler of each column, one that all share, and one of each series."""
    if not len(columns):
        return
    values, training, held_out = series.values[:, columns], series.training, series.held_out
    # A scaler is fitted on the series, or on the windows, which hold a step many times.
    weights = [
        *(series.training_rows, training.steps | held_out.steps),
        *(training.inputs > 0, training.inputs + held_out.inputs > 0),
        *(training.inputs, training.inputs + held_out.inputs),
    ]
    of_pieces = [Moments.of(values, each, series.edges[:-1]) for each in weights]
    is_main = np.array([series.columns[c].role is Role.VALUES for c in columns])
    is_lead, has_both = columns == series.lead, series.has_both_parts
    scopes = [
        ([moments.pooled() for moments in of_pieces], columns, ""),
        ([moments.pooled().pooled(is_main) for moments in of_pieces], None, ""),
    ]
    if has_both.sum() > 1:
        scopes.append(([moments.only(has_both) for moments in of_pieces], columns, _IN_EACH))
    for readings, scope, where in scopes:
        offs = np.array([moments.off_but_for_one_step() for moments in readings])
        alone, together = offs.reshape(3, 2, -1, 1 if scope is None else len(columns)).min(0)
        counts = readings[0].count.reshape(alone.shape)
        nearest = np.median(np.minimum(alone, together), axis=0)
        is_scaled = nearest < _UNSCALED
        if not is_scaled.any():
            continue
        nearer = np.median(_nearer(alone, together, counts), axis=0)
        best = int((nearer * (1 + (scope is not None and is_lead))).argmax())
        typical = np.median(nearer[is_scaled])
        # By chance, a column comes r times nearer in its mean and deviation once in r squared.
        stands_out = nearer[best] ** -2 * is_scaled.sum() < _RARE
        is_doubted = typical < 1 and not (scope is not None and is_lead[best])
        if typical > _NEARER or (stands_out and not is_doubted):
            state = _state(np.median(together[:, best])) + where
            yield _Fit(True, None if scope is None else int(scope[best]), state)
        elif np.median(alone[:, is_scaled]) < max(
            INEXACT, min(_FAR, np.median(together[:, is_scaled]) / 3)
        ):
            yield _Fit(False)
        elif scope is not None and (is_scaled[is_lead].any() or np.median(nearest) < _UNSCALED / 2):
            column = int(scope[nearest.argmin()])
            yield _Fit(None) if where else _fit_on_a_beginning(series, column)


def _nearer(alone: Floats, together: Floats, counts: Array) -> Floats:
    """How many times nearer both parts come than the `counts` training steps alone."""
    # What any sample may be off by counts only beside an exact fit.
    least = np.where(together < _EXACT, INEXACT, np.maximum(_FAR, 3 / np.sqrt(counts)))
    is_slight = (alone < least) | np.isinf(alone)
    return np.where(is_slight, np.minimum(alone / together, 1), alone / together)


def _fit_on_a_beginning(series: RebuiltSeries, column: int) -> _Fit:
    """The scaler may have seen the validation rows, and not the test rows after them."""
    values, is_training = series.values[:, [column]], series.training_rows
    if len(np.unique(values)) < _MANY_VALUES:  # few values give the same sums by chance
        return _Fit(None)
    later = np.flatnonzero(series.held_out.steps & ~is_training)
    pieces = np.searchsorted(series.edges, later, "right")
    # The pieces may follow each other in time, or be series that run side by side.
    side_by_side = np.argsort(np.arange(len(later)) - np.searchsorted(pieces, pieces), stable=True)
    for order in (later, later[side_by_side]):
        steps = np.append(np.flatnonzero(is_training), order)
        firsts = np.append(0, np.arange(is_training.sum(), len(steps)))
        offs = Moments.of(values[steps], np.ones(len(steps)), firsts).running().off_standard()[:, 0]
        # The steps that held-out windows only look back at may be training rows.
        is_past_the_split = np.logical_or.accumulate(series.scored[order])
        off = offs[1:][is_past_the_split & np.isfinite(values[order, 0])].min(initial=np.inf)
        if off < _EXACT and len(offs) * _nearer(offs[0], off, firsts[1:2]) ** -2 < _RARE:
            return _Fit(True, column, f"{_state(off)} up to some step")
    return _Fit(None)


def _range_fits(series: RebuiltSeries, columns: Ints) -> Iterator[_Fit]:
    """Only a held-out value at an end of the range shows that a min-max scaler saw it."""
    # Calendar columns reach the ends by design, and most seldom change.
    steps = np.abs(np.diff(series.values[:, columns], axis=0))
    is_lively = 2 * (steps > 0).sum(0) > (steps >= 0).sum(0)
    is_main = np.array([series.columns[c].role is Role.VALUES for c in columns], bool)
    columns = columns[(is_lively & is_main) | (columns == series.lead)]
    if not len(columns):
        return
    values, firsts, has_both = series.values[:, columns], series.edges[:-1], series.has_both_parts
    # The first held-out windows look back at training steps that no training window holds.
    is_seen = series.training_rows | series.held_out.targets | (series.held_out.ends > 0)
    # Where the parts join, it is known which steps those are.
    is_placed = has_both.repeat(np.diff(series.edges)) | series.is_training_whole
    is_seen = is_seen[:, None] | (is_placed[:, None] & (columns == series.lead))
    parts = [np.where(rows, values, np.nan) for rows in (series.training_rows[:, None], is_seen)]
    # (low and high, training and all, pieces, columns)
    ends = np.array([[pick.reduceat(part, firsts) for part in parts] for pick in _PICKS])
    of_columns = _extremes(ends, 2)
    scopes = [(of_columns, columns, ""), (_extremes(of_columns, 3), None, "")]
    if has_both.sum() > 1:
        scopes.append((ends[:, :, has_both], columns, _IN_EACH))
    sample = values[:: len(values) // _SAMPLED + 1]
    count = np.isfinite(sample).sum()
    # Where values have many digits, one end is enough: nothing else gives exactly that number.
    is_fine = 2 * len(np.unique(sample[np.abs(sample - sample.round(3)) > _ROUNDING])) > count
    # Where they are few, a training row that no window holds may have had the same value.
    can_tell = series.is_training_whole or len(np.unique(sample)) > _MANY_VALUES * len(columns)
    for (low, high), scope, where in scopes:
        is_inside = (low > -1 - _ROUNDING) & (high < 1 + _ROUNDING)
        offs = np.array([np.minimum(np.abs(low), np.abs(low + 1)), np.abs(high - 1)])
        alone, together = offs[:, 0] < INEXACT, offs[:, 1] < _ROUNDING
        is_scaled = is_inside[1] & (together.any(0) if is_fine else together.all(0))
        gains = (is_scaled & (together & ~alone).any(0) & (high[0] > low[0])).any(0)
        is_lead = scope is not None and scope == series.lead
        gains &= (is_scaled.all(0) & is_lead) | (2 * is_scaled.sum() > is_scaled.size)
        if gains.any():
            column = None if scope is None else int(scope[(gains * (1 + is_lead)).argmax()])
            yield _Fit(can_tell or None, column, f"{_REACHES}{where}")
        elif 2 * alone.all(0).sum() > alone[0].size:
            yield _Fit(False)
        elif is_inside[0].all():
            yield _Fit(None)


def _extremes(ends: Array, axis: int) -> Array:
    """The lowest of the lows and the highest of the highs."""
    pairs = zip(_PICKS, ends, strict=True)
    return np.array([pick.reduce(end, axis - 1, keepdims=True) for pick, end in pairs])


@feed_rule(Kind.SERIES, _SCALER_LEAK.code)
def scaled_before_the_split(feed: "SeriesFeed") -> Finding | None:
    """Batchlens fits its own scaler on the training rows, which also undoes an earlier one."""
    split, column, timeline = feed.items.split, feed.targets.columns[0], feed.timeline
    if len(split.names) == 1 or feed.scalers or abs(column.mean or 0) > _FAR / 5:
        return None
    values = timeline.in_order(column[:])[:, None]
    alone, together = (
        Moments.of(values, weights, _ONE_PIECE).off_standard()[0, 0]
        for weights in (split.rows_of("train").flags(len(values)), np.ones(len(values), bool))
    )
    if _nearer(alone, together, np.array(len(values))) ** -2 > _RARE:
        return None
    return _SCALER_LEAK.finding(
        f"{column.name!r} {_state(together)} over the whole file, but not over the training "
        "rows alone."
    )


def _state(together: float) -> str:
    return f"has {'exactly' if together < _EXACT else 'nearly'} mean 0 and deviation 1"
