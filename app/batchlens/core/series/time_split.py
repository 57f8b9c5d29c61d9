"""Train, validation and test parts: all the past and then all the future, or whole series."""

import datetime
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from batchlens.core.arrays import Bools, Ints
from batchlens.core.errors import InputError, Remedy
from batchlens.core.order.splits import part_names, split_by_share
from batchlens.core.recipe.settings.batching import Part, Splitting
from batchlens.core.runtime.progress import allow_cancel
from batchlens.core.series.clock import seconds_of
from batchlens.core.series.timeline import Timeline
from batchlens.core.stretches import Stretches

_SPELLED_DATES = ("%Y %m %d", "%b %Y", "%B %Y", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
_NUMBERED_DATES = {"day-first": ("%d %m %Y",), "month-first": ("%m %d %Y",)}


@dataclass(frozen=True, eq=False)
class TimeSplit:
    names: tuple[Part, ...]
    # Part p of series s has the rows from firsts[s, p] up to stops[s, p].
    firsts: Ints
    stops: Ints

    def rows_of(self, part: Part) -> Stretches:
        index = self.names.index(part)
        return Stretches.between(self.firsts[:, index], self.stops[:, index])

    @cached_property
    def pieces(self) -> Stretches:
        """Each part of each series. A gap, and what follows a fold, lie in none."""
        return Stretches.between(self.firsts.ravel(), self.stops.ravel())

    def part_of(self, group: int, row: int) -> Part:
        """For a row in no part, the next one if there is one."""
        return self.names[int(np.searchsorted(self.stops[group, :-1], row, side="right"))]

    def row_count(self, part: Part) -> int:
        return len(self.rows_of(part))


def unsplit(edges: Ints) -> TimeSplit:
    return TimeSplit(("train",), edges[:-1, None], edges[1:, None])


def chosen_fold(folds: tuple[TimeSplit, ...], fold: int | None) -> TimeSplit:
    if fold and fold > len(folds) > 1:
        raise InputError(
            f"--fold must be from 1 to {len(folds)}, not {fold:,}.",
            [Remedy("Show the last fold", {"fold": None})],
        )
    return folds[min(fold or len(folds), len(folds)) - 1]


def split_into_folds(timeline: Timeline, splitting: Splitting) -> tuple[TimeSplit, ...]:
    """One split for each fold, or the only one."""
    shares, dates = splitting.split, splitting.split_at
    if shares and dates:
        raise InputError(
            "--split and --split-at both say where to split. Give only one of them.",
            [Remedy("Split by date", {"split": ()}), Remedy("Split by share", {"split_at": ()})],
        )
    if not (shares or dates or splitting.folds):
        return (unsplit(timeline.edges),)
    by_series = splitting.split_by == "series"
    return tuple((_by_series if by_series else _by_time)(timeline, splitting))


def _by_series(timeline: Timeline, splitting: Splitting) -> Iterator[TimeSplit]:
    """A fold holds out its own run of series."""
    edges, count, folds = timeline.edges, timeline.group_count, splitting.folds
    by_time = [Remedy("Split by time", {"split_by": "time"})]
    if splitting.split_at or (folds and splitting.split):
        raise InputError(
            "--split-by series takes either --split or --folds, and no dates.", by_time
        )
    if count < (needed := folds or len(splitting.split)):
        raise InputError(
            f"--split-by series needs at least {needed} series, and this table has {count}. "
            "Name their column with --series-column.",
            by_time,
        )
    if folds:
        dealings = [(np.arange(count) * folds // count == k).astype(int) for k in range(folds)]
    else:
        dealings = [np.searchsorted(_cut_ranks(count, splitting.split), np.arange(count), "right")]
    names = part_names(len(splitting.split) or 2)
    for parts in dealings:
        if splitting.split_seed is not None:
            np.random.default_rng(splitting.split_seed).shuffle(parts)
        is_past = np.arange(len(names) + 1) > parts[:, None]
        bounds = np.where(is_past, edges[1:, None], edges[:-1, None])
        yield TimeSplit(names, bounds[:, :-1], bounds[:, 1:])


def _by_time(timeline: Timeline, splitting: Splitting) -> Iterator[TimeSplit]:
    """Every series is cut at the same moments, so that none shows another's future.

    Folds take the test part in turns, and the earlier cuts move along with them.
    """
    edges, clock, folds = timeline.edges, timeline.clock, splitting.folds or 1
    # Ranks count the rows of all series in time order, or without a clock those of each.
    counts = np.diff(edges) if clock is None else np.array([len(timeline)])
    if splitting.split_at:
        cuts = [_first_rows_from(_has_come(timeline, date), edges) for date in splitting.split_at]
        _require_rows_in_each_part(timeline, splitting.split_at, cuts)
        ranks = np.array([[(cut - edges[:-1]).sum() for cut in cuts]])
    elif splitting.split:
        lengths, which = np.unique(counts, return_inverse=True)
        by_length = [_cut_ranks(length, splitting.split) for length in lengths.tolist()]
        ranks = np.array(by_length, np.int64)[which]
    else:
        ranks = (counts - folds * (counts // (folds + 1)))[:, None]
    names = part_names(ranks.shape[1] + 1)
    if len(names) == 1:
        yield unsplit(edges)
        return
    held_out = counts[:, None] - ranks[:, -1:]
    in_time = timeline.sorted_clock() if clock is not None and timeline.group_count > 1 else None

    def rows_at(rank: Ints) -> Ints:
        if clock is None or in_time is None:
            return edges[:-1] + rank
        return _first_rows_from(clock >= in_time[rank], edges) if rank < len(clock) else edges[1:]

    for fold in range(folds):
        allow_cancel()
        end = ranks[:, -1:] + held_out * (fold + 1) // folds
        moved = np.hstack([ranks + held_out * fold // folds, end])
        bounds = np.column_stack([edges[:-1], *map(rows_at, moved.T)])
        if splitting.split_at and folds == 1:
            bounds[:, 1:-1] = np.column_stack(cuts)
        firsts, stops = bounds[:, :-1], bounds[:, 1:].copy()
        for part in range(len(names) - 1 if splitting.split_gap else 0):
            before = _before_gap(timeline, stops[:, part], splitting.split_gap)
            stops[:, part] = np.maximum(before, firsts[:, part])
        yield TimeSplit(names, firsts, stops)


def _before_gap(timeline: Timeline, cuts: Ints, gap: int) -> Ints:
    """A series that ends before the cut loses only the rows that come close to it."""
    edges, clock, step = timeline.edges, timeline.clock, timeline.pace.step
    goes_on = cuts < edges[1:]
    ended = cuts
    if clock is not None and step and goes_on.any() and not goes_on.all():
        ended = _first_rows_from(clock > clock[cuts[goes_on]].min() - (gap + 0.5) * step, edges)
    return np.where(goes_on, cuts - gap, ended)


def _cut_ranks(count: int, shares: tuple[float, ...]) -> list[int]:
    return [rows.start for rows in split_by_share(count, shares).values()][1:]


def _first_rows_from(has_come: Bools, edges: Ints) -> Ints:
    """In each series, the first row for which the moment has come, or else its end."""
    arrives = has_come.copy()
    arrives[1:] &= ~has_come[:-1]
    arrives[edges[:-1]] = has_come[edges[:-1]]
    rows = np.append(np.flatnonzero(arrives), edges[-1])
    return np.minimum(rows[np.searchsorted(rows, edges[:-1])], edges[1:])


def _has_come(timeline: Timeline, text: str) -> Bools:
    clock = timeline.clock
    if clock is None:
        raise InputError(
            "--split-at needs a time column, and this table has none. Use --split 0.8,0.2.",
            [Remedy("Split by share", {"split_at": (), "split": (0.8, 0.2)})],
        )
    try:
        if not timeline.has_calendar:
            return clock >= (seconds_of(text) if ":" in text else float(text))
        moment = _moment(text, timeline)
    except ValueError:
        example = timeline.time_text(len(timeline) // 2)
        raise InputError(f"--split-at cannot read {text!r}. Write it like {example}.") from None
    if timeline.series.utc_offsets is not None:
        if moment.tzinfo is None:
            clock = timeline.wall_time(np.arange(len(timeline)))
        else:
            moment = moment.astimezone(datetime.UTC)
    return np.asarray(clock >= np.datetime64(moment.replace(tzinfo=None), "us").astype(np.int64))


def _moment(text: str, timeline: Timeline) -> datetime.datetime:
    """In ISO 8601, with the month's name, or with the date as the file spells it."""
    with suppress(ValueError):
        # A year, or a year and month, stands for its first day.
        return datetime.datetime.fromisoformat(text + {4: "-01-01", 7: "-01"}.get(len(text), ""))
    order = timeline.series.notes.decisions.get("date_order", "")
    plain = re.sub(r"[-./, ]+", " ", text.strip())
    for date in (*_SPELLED_DATES, *_NUMBERED_DATES.get(order, ())):
        for clock in ("", " %H:%M", " %H:%M:%S"):
            with suppress(ValueError):
                return datetime.datetime.strptime(plain, date + clock)
    raise ValueError(text)


def _require_rows_in_each_part(
    timeline: Timeline, dates: tuple[str, ...], cuts: list[Ints]
) -> None:
    bounds = np.column_stack([timeline.edges[:-1], *cuts, timeline.edges[1:]])
    if (np.diff(bounds).sum(axis=0) <= 0).any():
        first, last = map(timeline.time_text, timeline.first_and_last_rows())
        raise InputError(
            f"--split-at {','.join(dates)} leaves a part without rows. "
            f"Give rising times after {first} and up to {last}.",
            [Remedy("Do not split", {"split_at": (), "part": "train"})],
        )
