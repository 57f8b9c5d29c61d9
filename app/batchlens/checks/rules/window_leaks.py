"""Held-out steps of a series that the training windows hold too."""

import itertools
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from batchlens.checks.chance import is_beyond_chance
from batchlens.checks.rebuilt import RebuiltSeries
from batchlens.checks.registry import MOST_PLACES, feed_rule
from batchlens.checks.rows import CheckedRows, Needs
from batchlens.checks.rules.row_leaks import BY_CHANCE, RUN, SPLIT_LEAK, copied_runs, holds
from batchlens.checks.tally import Diagnosis, describe_place
from batchlens.checks.tracker import Tracker, Verdict
from batchlens.core.arrays import Bools
from batchlens.core.finding import Finding, Place
from batchlens.core.recipe.settings.declaration import Kind

if TYPE_CHECKING:
    from batchlens.core.series.feed import SeriesFeed


@SPLIT_LEAK
class SplitLeakInWindows(Tracker):
    def add(self, rows: CheckedRows) -> None:
        if self.run.held_out:
            self.run.rebuilder.add(rows)

    def conclude(self) -> Verdict:
        if not self.run.held_out or (series := self.run.rebuilder.series) is None:
            return None
        leaked, held = series.leaked, int(series.scored.sum())
        if not series.horizon and 2 * leaked.sum() <= held:
            # The first held-out window may rightly look back as far as the last training step.
            leaked = leaked & np.append(series.training.steps[1:], False)
            leaked[series.edges[1:] - 1] = False
        if _is_proved(series, leaked):
            places = list(itertools.islice(series.places(leaked), MOST_PLACES))
            what = holds(series.leaked.sum(), held, "target step" if series.horizon else "window")
            first = describe_place(places[0], self.run.unit)
            return Diagnosis(f"{what}; first at {first}.", places, view="split")
        if self.run.rebuilder.lacks or not held:
            return Needs(self.run.rebuilder.lacks or "held-out windows like the training ones")
        # A leak would have had to stand out.
        is_clear = not leaked.any() and is_beyond_chance(held, held, series.chance)
        return self.run.unread if is_clear else BY_CHANCE


def _is_proved(series: RebuiltSeries, leaked: Bools) -> bool:
    """By one long shared stretch, or by many short ones. Each window may be a coincidence."""
    doubts = np.sort(series.doubts(leaked))
    windows = max(int(np.count_nonzero(series.held_out.ends)), len(doubts))
    counts = {min(2**power, len(doubts)) for power in range(len(doubts).bit_length() + 1)} - {0}
    return any(is_beyond_chance(count, windows, doubts[count - 1]) for count in counts)


@feed_rule(Kind.SERIES, SPLIT_LEAK.code, explained_by=SPLIT_LEAK.explained_by)
def leak_in_a_series(feed: "SeriesFeed") -> Finding | None:
    """The parts share no target, so only readings that the file holds twice can leak."""
    split, column, timeline = feed.items.split, feed.targets.columns[0], feed.timeline
    if len(split.names) == 1:
        return None
    values, trains = timeline.in_order(column[:]), split.rows_of("train").flags(len(timeline))
    is_held = np.any([split.rows_of(part).flags(len(timeline)) for part in split.names[1:]], axis=0)
    found, held = copied_runs(values[trains], values[is_held])
    if not len(found):
        return None
    rows = np.flatnonzero(is_held)[found[:MOST_PLACES]].tolist()
    places = [Place(line=timeline.line(row), series_rows=(row, row + RUN)) for row in rows]
    what = f"{holds(len(found), held, 'run')} of {RUN} readings of {column.name!r}"
    finding = SPLIT_LEAK.finding(f"{what}; first on line {places[0].line:,}.", places)
    return replace(finding, fix="Remove the repeated rows from the file.")
