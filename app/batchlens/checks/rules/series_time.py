"""What is wrong with the times of a series."""

from collections.abc import Iterator

import numpy as np

from batchlens.checks.registry import feed_rule
from batchlens.checks.rules.series_places import both_lines, places, places_as_read
from batchlens.core.arrays import Ints
from batchlens.core.errors import Remedy
from batchlens.core.finding import Finding, Severity
from batchlens.core.recipe.settings.declaration import Kind
from batchlens.core.recipe.settings.series import PAUSES
from batchlens.core.series.feed import SeriesFeed
from batchlens.core.series.gaps import LONG_STEP
from batchlens.core.series.rates import sorted_sample, steps_within
from batchlens.core.series.summary import ALLOW_GAPS, ALLOW_REPEATS, pauses_crossed
from batchlens.core.series.windows import DropReason
from batchlens.core.wording import counted


@feed_rule(Kind.SERIES, "time-gap")
def time_gaps(feed: SeriesFeed) -> Iterator[Finding]:
    timeline = feed.timeline
    rows = timeline.pace.gaps
    if not len(rows) or timeline.clock is None or _spares_forecast(feed, DropReason.GAP):
        return
    lengths = timeline.clock[rows] - timeline.clock[rows - 1]
    order = np.argsort(-lengths, kind="stable")
    rows, step = rows[order], timeline.pace.gap_steps[order[0]]
    longest = int(rows[0])
    usual = "" if np.isnan(step) else f" where the usual interval is {timeline.duration_text(step)}"
    drops = feed.items.shape is not None and feed.recipe.windowing.gaps == "drop"
    yield Finding(
        "time-gap",
        Severity.WARNING if drops else Severity.NOTE,
        f"{counted(len(rows), 'time gap')}{usual}. "
        f"{'It is' if len(rows) == 1 else 'The longest is'} "
        f"{timeline.duration_text(lengths.max())}, from {timeline.row_label(longest - 1)} "
        f"to {timeline.row_label(longest)} ({both_lines(timeline, longest)})."
        + (_cost(feed, DropReason.GAP) if drops else ""),
        "Across a gap, the model would take readings that are far apart for neighbours.",
        "Restore the missing rows if you can. If an absent row means 0, use --resample with "
        "--aggregate sum. If the pauses do not matter, use --gaps allow."
        if drops
        else "Windows with --gaps drop never cross a gap.",
        places(timeline, rows, rows_before=1),
        ALLOW_GAPS if drops else None,
    )


@feed_rule(Kind.SERIES, "excused-pause")
def excused_pauses(feed: SeriesFeed) -> Iterator[Finding]:
    timeline, across = feed.timeline, feed.items.across_pauses
    if timeline.clock is None or feed.recipe.windowing.gaps != "drop" or not any(across.values()):
        return
    kind = max(filter(across.__getitem__, across), key=PAUSES.index)
    rows, shorter = timeline.pace.excused[kind], PAUSES[PAUSES.index(kind) - 1]
    rows = rows[np.argsort(timeline.clock[rows - 1] - timeline.clock[rows], kind="stable")]
    longest = int(rows[0])
    yield Finding(
        "excused-pause",
        Severity.NOTE,
        f"{pauses_crossed(timeline, feed.items)}. The longest {kind} is from "
        f"{timeline.row_label(longest - 1)} to {timeline.row_label(longest)} "
        f"({both_lines(timeline, longest)}).",
        "The model takes the rows before and after a closing time for neighbours.",
        f"If these are lost readings, use --longest-pause {shorter}.",
        places(timeline, rows, rows_before=1),
        Remedy(f"Count {kind}s as gaps", {"longest_pause": shorter}),
    )


@feed_rule(Kind.SERIES, "partial-period")
def partial_periods(feed: SeriesFeed) -> Iterator[Finding]:
    history, steps = feed.prepared.history, feed.partial_steps
    if not len(steps):
        return
    timeline, counts = history.timeline, history.partial.row_counts[steps]
    ends = dict.fromkeys(timeline.row_label(int(step)) for step in (steps[0], steps[-1]))
    # The latest windows add rows after each series.
    added = (feed.timeline.edges - timeline.edges)[timeline.groups_of(steps)]
    yield Finding(
        "partial-period",
        Severity.NOTE,
        f"The readings cover only a part of {counted(len(steps), 'step')} at the ends of a series"
        f"{', such as' if len(steps) > len(ends) else ':'} {' and '.join(ends)}. A sum there "
        f"counts as missing, which leaves out readings of {counted(int(counts.sum()), 'row')}.",
        "It would be too low, and the model would take it for a whole one.",
        "To use those readings, add the rest of the period to the file, or use a shorter step.",
        places(feed.timeline, steps + added),
    )


@feed_rule(Kind.SERIES, "rate-change")
def rate_changes(feed: SeriesFeed) -> Iterator[Finding]:
    timeline, clock = feed.timeline, feed.timeline.clock
    rows = timeline.pace.rate_changes
    if not len(rows) or clock is None or _spares_forecast(feed, DropReason.RATE):
        return
    row = int(rows[0])
    group = timeline.group_of(row)
    first, stop = timeline.edges[group], min(timeline.edges[group + 1], *rows[1:2], len(timeline))
    old, new = (
        timeline.duration_text(float(np.median(sorted_sample(np.diff(times)))))
        for times in (clock[first:row], clock[row - 1 : stop])
    )
    drops = feed.items.shape is not None and feed.recipe.windowing.gaps == "drop"
    yield Finding(
        "rate-change",
        Severity.WARNING if feed.recipe.windowing.gaps == "drop" else Severity.NOTE,
        f"The interval changes from {old} to {new} at {timeline.row_label(row - 1)} "
        f"({both_lines(timeline, row)})."
        + (f" It changes {counted(len(rows) - 1, 'more time')}." if len(rows) > 1 else "")
        + (_cost(feed, DropReason.RATE) if drops else ""),
        "Windows before and after it cover different stretches of time, and the model cannot "
        "tell which it is given.",
        "Put all rows on one grid with --resample, or keep only the rows at one rate. If the "
        "rate does not matter, use --gaps allow.",
        places(timeline, rows, rows_before=1),
        ALLOW_GAPS if drops else None,
    )


@feed_rule(Kind.SERIES, "irregular-time")
def irregular_time(feed: SeriesFeed) -> Iterator[Finding]:
    timeline = feed.timeline
    if timeline.clock is None or timeline.pace.step is not None or feed.items.shape is None:
        return
    steps = steps_within(timeline.clock, timeline.edges)
    steps[timeline.pace.gaps] = 0
    longest = int(steps.argmax())
    if steps[longest] <= 0 or steps[longest] <= LONG_STEP * (usual := np.median(steps[steps > 0])):
        return
    yield Finding(
        "irregular-time",
        Severity.NOTE,
        "The rows keep no steady pace, so only an outage counts as a gap. The median interval is "
        f"{timeline.duration_text(usual)}, and the longest that is no gap "
        f"{timeline.duration_text(steps[longest])} ({both_lines(timeline, longest)}).",
        "Windows of the same length cover different stretches of time.",
        "That suits events. For a regular grid use --resample, with --aggregate sum if an absent "
        "row means 0.",
        places(timeline, np.array([longest]), rows_before=1),
    )


@feed_rule(Kind.SERIES, "duplicate-time")
def repeated_times(feed: SeriesFeed) -> Iterator[Finding]:
    timeline = feed.timeline
    rows = timeline.pace.repeats
    if not len(rows):
        return
    first = int(rows[0])
    drops = feed.items.shape is not None and feed.recipe.windowing.repeats == "drop"
    are_copies = _are_copies(feed, rows)
    is_common = len(rows) > len(timeline) / 3 and not are_copies
    keep_last = Remedy("Keep the last row of each time", {"repeats": "last"})
    yield Finding(
        "duplicate-time",
        Severity.NOTE if feed.recipe.windowing.repeats == "allow" else Severity.WARNING,
        f"{len(rows):,} of {counted(len(timeline), 'row')} "
        f"{'repeats' if len(rows) == 1 else 'repeat'} the time of another, first at "
        f"{timeline.row_label(first)} ({both_lines(timeline, first)})."
        + (" The values are the same too." if are_copies else "")
        + (_cost(feed, DropReason.REPEAT) if drops else ""),
        "The model would take two readings of one moment for two steps.",
        "If the table holds several series, name their column with --series-column. If the clock "
        "is coarser than the readings, use --repeats allow."
        if is_common and feed.recipe.windowing.repeats != "allow"
        else "Use --repeats first, last, sum or mean to keep one row for each time.",
        places(timeline, rows, rows_before=1),
        ALLOW_REPEATS if is_common and drops else keep_last,
    )


def _are_copies(feed: SeriesFeed, rows: Ints) -> bool:
    later, earlier = feed.timeline.file_rows(rows), feed.timeline.file_rows(rows - 1)
    return all(np.array_equal(c[later], c[earlier], equal_nan=True) for c in feed.used_columns)


@feed_rule(Kind.SERIES, "time-reordered")
def reordered(feed: SeriesFeed) -> Iterator[Finding]:
    timeline = feed.prepared.as_read.timeline
    if not len(timeline.steps_back):
        return
    stepped_back = np.zeros(len(timeline.series), np.bool_)
    stepped_back[timeline.steps_back] = True
    rows = np.flatnonzero(timeline.in_order(stepped_back))
    if not timeline.newest_first:
        # A step back to a time that the file already had is reported as a repeat.
        rows = rows[~np.isin(rows, timeline.pace.repeats)]
    if not len(rows):
        return
    rows = rows[np.argsort(timeline.file_rows(rows), kind="stable")]
    what = (
        "The file runs from newest to oldest"
        if timeline.newest_first
        else f"Time steps back at {counted(len(rows), 'row')}"
    )
    yield Finding(
        "time-reordered",
        Severity.NOTE,
        f"{what}, first at {timeline.line_text(int(rows[0]))}. "
        "The rows were put in time order, which costs no windows.",
        "Code that reads the file in its own order would predict the past from the future.",
        "Sort by time in any other code that reads this file.",
        places_as_read(feed, rows),
    )


def _spares_forecast(feed: SeriesFeed, reason: DropReason) -> bool:
    """A break in the past is nothing to latest windows that are known to lie clear of it."""
    is_judged = feed.is_latest and feed.recipe.windowing.gaps == "drop"
    return is_judged and reason not in feed.items.ledger.dropped


def _cost(feed: SeriesFeed, reason: DropReason) -> str:
    ledger = feed.items.ledger
    return (
        f" This costs {ledger.dropped.get(reason, 0):,} of {counted(ledger.candidates, 'window')}."
    )
