"""Train, validation and test parts of a series: all the past, then all the future."""

import datetime
import re
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from batchlens.core.arrays import Array, Bools, Ints
from batchlens.core.errors import InputError, Remedy
from batchlens.core.order.splits import part_names, split_by_share
from batchlens.core.recipe.settings.batching import Part
from batchlens.core.series.clock import seconds_of
from batchlens.core.series.timeline import Timeline
from batchlens.core.stretches import Stretches

_SPELLED_DATES = ("%Y %m %d", "%b %Y", "%B %Y", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
_NUMBERED_DATES = {"day-first": ("%d %m %Y",), "month-first": ("%m %d %Y",)}


@dataclass(frozen=True, eq=False)
class TimeSplit:
    names: tuple[Part, ...]
    # Part p of series s has the rows from bounds[s, p] up to bounds[s, p + 1].
    bounds: Ints

    def rows_of(self, part: Part) -> Stretches:
        index = self.names.index(part)
        return Stretches.between(self.bounds[:, index], self.bounds[:, index + 1])

    def part_of(self, group: int, row: int) -> Part:
        return self.names[int(np.searchsorted(self.bounds[group, 1:-1], row, side="right"))]

    def row_count(self, part: Part) -> int:
        return len(self.rows_of(part))


def split_by_time(
    timeline: Timeline, shares: tuple[float, ...], dates: tuple[str, ...]
) -> TimeSplit:
    """Every series is cut at the same moments, so that none shows another's future."""
    if shares and dates:
        raise InputError(
            "--split and --split-at both say where to split. Give only one of them.",
            [Remedy("Split by date", {"split": ()}), Remedy("Split by share", {"split_at": ()})],
        )
    edges, clock = timeline.edges, timeline.clock
    names = part_names(len(dates) + 1 if dates else len(shares) or 1)
    if dates:
        cuts = [_first_rows_from(_has_come(timeline, date), edges) for date in dates]
        _require_rows_in_each_part(timeline, dates, cuts)
    elif clock is None or timeline.group_count == 1:
        cuts = _cuts_by_own_share(edges, shares)
    else:
        ranks = _cut_ranks(len(timeline), shares)
        moments = [np.partition(clock, r)[r] if r < len(clock) else np.inf for r in ranks]
        cuts = [_first_rows_from(clock >= moment, edges) for moment in moments]
    return TimeSplit(names, np.column_stack([edges[:-1], *cuts, edges[1:]]))


def _cut_ranks(count: int, shares: tuple[float, ...]) -> list[int]:
    return [rows.start for rows in split_by_share(count, shares).values()][1:]


def _cuts_by_own_share(edges: Ints, shares: tuple[float, ...]) -> list[Ints]:
    lengths, which = np.unique(np.diff(edges), return_inverse=True)
    ranks = np.array([_cut_ranks(length, shares) for length in lengths.tolist()], np.int64)
    return list(edges[:-1] + ranks[which].T)


def _first_rows_from(has_come: Bools, edges: Ints) -> Ints:
    """In each series, the first row for which the moment has come, or else its end."""
    arrives = has_come.copy()
    arrives[1:] &= ~has_come[:-1]
    arrives[edges[:-1]] = has_come[edges[:-1]]
    rows = np.append(np.flatnonzero(arrives), edges[-1])
    return np.minimum(rows[np.searchsorted(rows, edges[:-1])], edges[1:])


def _has_come(timeline: Timeline, text: str) -> Bools:
    clock: Array | None = timeline.clock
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
