"""Whether the scaler was fitted before the split."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from batchlens.checks.chance import RARE
from batchlens.checks.moments import INEXACT, Moments
from batchlens.checks.rebuilt import RebuiltSeries
from batchlens.checks.registry import WARNING, Rule, feed_rule
from batchlens.checks.rows import CheckedRows, Needs, called
from batchlens.checks.rules.row_leaks import BY_CHANCE
from batchlens.checks.tally import Diagnosis
from batchlens.checks.tracker import Tracker, Verdict
from batchlens.core.arrays import Array, Bools, Floats, Ints
from batchlens.core.batch import Role
from batchlens.core.finding import Finding, Place
from batchlens.core.recipe.settings.declaration import Kind

if TYPE_CHECKING:
    from batchlens.core.series.feed import SeriesFeed

# Distances from what a scaler makes. A part of the scaled rows is seldom beyond the last.
_ROUNDING, _EXACT, _FAR, _UNSCALED = 1e-6, 1e-4, 0.05, 0.9
# With rows in no window, most columns must come this many times nearer with both parts.
_NEARER = 8
_SAMPLED, _MANY_VALUES, _SUSPECTS, _SELDOM = 4096, 24, 8, 0.01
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
        if np.isnan(series.values[:, series.lead]).all():  # its windows were joined by chance
            return BY_CHANCE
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
        stands_out = nearer[best] ** -2 * is_scaled.sum() < RARE
        is_doubted = typical < 1 and not (scope is not None and is_lead[best])
        if typical > _NEARER or (stands_out and not is_doubted):
            state = _state(np.median(together[:, best])) + where
            yield _Fit(True, None if scope is None else int(scope[best]), state)
        elif np.median(alone[:, is_scaled]) < _EXACT:
            yield _Fit(False)
        elif scope is not None and (is_scaled[is_lead].any() or np.median(nearest) < _UNSCALED / 2):
            if not where:
                yield _fit_on_a_beginning(series, int(scope[nearest.argmin()]))
            # Clearing, too, takes evidence against chance.
            is_near = typical < min(1 / _NEARER, RARE ** (0.5 / is_scaled.sum()))
            yield _Fit(False if is_near and np.median(alone[:, is_scaled]) < _FAR else None)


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
    side_by_side = np.argsort(
        np.arange(len(later)) - np.searchsorted(pieces, pieces), kind="stable"
    )
    for order in (later, later[side_by_side]):
        steps = np.append(np.flatnonzero(is_training), order)
        firsts = np.append(0, np.arange(is_training.sum(), len(steps)))
        offs = Moments.of(values[steps], np.ones(len(steps)), firsts).running().off_standard()[:, 0]
        # The steps that held-out windows only look back at may be training rows.
        is_past_the_split = np.logical_or.accumulate(series.scored[order])
        off = offs[1:][is_past_the_split & np.isfinite(values[order, 0])].min(initial=np.inf)
        # Where most steps come near, as in plain noise, one of them comes very near by chance.
        usual = np.minimum(offs[0], np.median(offs))
        if off < _EXACT and len(offs) * _nearer(usual, off, firsts[1:2]) ** -2 < RARE:
            return _Fit(True, column, f"{_state(off)} up to some step")
    return _Fit(None)


def _range_fits(series: RebuiltSeries, columns: Ints) -> Iterator[_Fit]:
    """For a min-max scaler of each column, one that all share, and one of each series."""
    columns = columns[[series.columns[c].role is Role.VALUES or c == series.lead for c in columns]]
    if not len(columns):
        return
    ranges, has_both = _Ranges(series, columns), series.has_both_parts
    ends, holds = ranges.ends, ranges.holds
    yield from ranges.fits(*_pooled(ends, holds, (-2,)), columns)
    yield from ranges.fits(*_pooled(ends, holds, (-2, -1)), None)
    own = np.flatnonzero(has_both if has_both.sum() > 1 else ~np.isnan(ends[0, 0]).all(1))
    if len(own) > 1:
        yield from ranges.fits(ends[:, :, own], holds[:, own], columns, own)


class _Ranges:
    """Only a held-out value at an end of the range shows that a min-max scaler saw it."""

    def __init__(self, series: RebuiltSeries, columns: Ints) -> None:
        values, firsts = series.values[:, columns], series.edges[:-1]
        self._is_lead, self._is_whole = columns == series.lead, series.is_training_whole
        self._pieces = np.arange(len(firsts)).repeat(np.diff(series.edges))
        # Calendar columns reach the ends by design, and most seldom change.
        self._is_judged = _mostly_changes(values, 1) | self._is_lead
        self._is_clock = ~_mostly_changes(values, 2)
        # The first held-out windows look back at training steps that no training window holds.
        # Where the parts join, it is known which steps those are.
        is_placed = np.outer(series.has_both_parts[self._pieces] | self._is_whole, self._is_lead)
        self._training = np.where(series.training_rows[:, None], values, np.nan)
        self._seen = np.where(is_placed | series.scored[:, None], values, self._training)
        # (low and high, training and all, pieces, columns)
        parts = self._training, self._seen
        self.ends = np.array([[pick.reduceat(part, firsts) for part in parts] for pick in _PICKS])
        lowest = np.where(np.fmin.reduce(self._training) < -INEXACT, -1, 0)
        certain = np.where(series.scored[:, None], values, self._training)
        self.holds = _ends_held(certain, lowest, firsts, self._pieces)
        # Only where the parts join is it known that the last training rows are there too.
        self._is_complete = self._is_whole and series.has_both_parts.all()
        sample = values[:: len(values) // _SAMPLED + 1, self._is_judged]
        distinct = np.unique(sample)
        long_numbers = np.count_nonzero(np.abs(distinct - distinct.round(3)) > _ROUNDING)
        self._has_digits = 2 * long_numbers > len(distinct)
        # Where they also seldom repeat, one end is enough: nothing else gives exactly that number.
        self._enough = np.any if 2 * long_numbers > np.isfinite(sample).sum() else np.all
        # Where they are few or last long, a training row in no window may have had the same.
        brief = np.count_nonzero(~np.isin(distinct, values[1:][values[1:] == values[:-1]]))
        self._can_tell = self._is_whole or brief > _MANY_VALUES * sample.shape[1]

    def fits(
        self, ends: Array, holders: Array, columns: Ints | None, pieces: Ints | None = None
    ) -> Iterator[_Fit]:
        """Of a scaler for each of these columns and pieces. None stands for all as one."""
        (low, high), is_shared = ends, columns is None
        is_inside = (low > -1 - _ROUNDING) & (high < 1 + _ROUNDING)
        offs = np.array([np.minimum(np.abs(low), np.abs(low + 1)), np.abs(high - 1)])
        alone, together = offs[:, 0] < INEXACT, offs[:, 1] < _ROUNDING
        is_scaled, is_open = is_inside[1] & self._enough(together, 0), is_inside[0] & ~alone.all(0)
        is_lead = np.zeros(1, bool) if is_shared else self._is_lead
        may_leak = is_open & (high[0] > low[0]) & (is_shared or self._is_judged)
        gains = may_leak & is_scaled & (together & ~alone).any(0)
        gains &= (is_scaled.all(0) & is_lead) | (is_scaled.mean() > 0.5)
        # Rows that the scaler did not see may go beyond the end, as a test part after validation.
        crosses = may_leak & holders.all(0) & self._has_digits & (is_shared or ~self._is_clock)
        suspects = sorted(np.argwhere(gains | crosses).tolist(), key=lambda c: not is_lead[c[1]])
        for piece, at in suspects[:_SUSPECTS] if self._can_tell else ():
            cells = np.ones(self._seen.shape, bool)
            if columns is not None:
                cells &= columns == columns[at]
            if pieces is not None:
                cells &= self._pieces[:, None] == pieces[piece]
            if self._is_no_repeat(cells, is_extreme=gains[piece, at]):
                state = _REACHES if pieces is None else _REACHES + _IN_EACH
                yield _Fit(True, None if columns is None else int(columns[at]), state)
        looks_scaled = is_inside[0].all(0)
        if gains.any() or (looks_scaled & is_lead).any() or looks_scaled.mean() > 0.5:
            # A scaler leaves one value at each end, so more of them speak of several scalers.
            is_unsure = self._enough(holders > 1, 0).any() or (is_shared and not self._is_whole)
            yield _Fit(None if is_open.any() or is_unsure else False)

    def _is_no_repeat(self, cells: Bools, *, is_extreme: bool) -> bool:
        """A scaler that other cells share, or a row in no window, may have set the end."""
        later = self._seen[cells & np.isnan(self._training)]
        # The other held-out values show how often one repeats a training value.
        inner, counts = np.unique(
            later[np.abs(later - later.round()) > _ROUNDING], return_counts=True
        )
        repeats = np.isin(inner, rivals := self._training[~cells])
        if not (is_extreme or self._is_complete):
            repeats |= np.isin(inner, self._training) | (counts > 1)
        share = repeats.mean() if len(inner) else np.isfinite(rivals).any()
        return bool(share < (0.5 if is_extreme else _SELDOM))


def _ends_held(values: Array, lowest: Array, firsts: Ints, pieces: Ints) -> Bools:
    """(low and high, pieces, columns): whether a value is there before any goes beyond."""
    is_beyond = (values < lowest - _ROUNDING) | (values > 1 + _ROUNDING)
    before = is_beyond.cumsum(0, np.int32) - is_beyond
    is_early = before == before[firsts][pieces]
    are_there = [is_early & (np.abs(values - end) < _ROUNDING) for end in (lowest, 1)]
    return np.logical_or.reduceat(are_there, firsts, axis=1)


def _mostly_changes(values: Array, order: int) -> Bools:
    changes = np.abs(np.diff(values, order, axis=0))
    return np.asarray(2 * (changes > _ROUNDING).sum(0) > (changes >= 0).sum(0))


def _pooled(ends: Array, holds: Bools, axes: tuple[int, ...]) -> tuple[Array, Array]:
    """The lowest of the lows, the highest of the highs, and how many hold each end."""
    pairs = zip(_PICKS, ends, strict=True)
    extremes = [pick.reduce(end, axes, keepdims=True) for pick, end in pairs]
    return np.array(extremes), holds.sum(axes, keepdims=True)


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
    if _nearer(alone, together, np.array(len(values))) ** -2 > RARE:
        return None
    return _SCALER_LEAK.finding(
        f"{column.name!r} {_state(together)} over the whole file, but not over the training "
        "rows alone."
    )


def _state(together: float) -> str:
    return f"has {'exactly' if together < _EXACT else 'nearly'} mean 0 and deviation 1"
