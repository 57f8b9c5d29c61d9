"""Windows that a series should have given, and did not."""

from collections.abc import Iterator

import numpy as np

from batchlens.checks.registry import feed_rule
from batchlens.checks.rules.series_places import listed, places, series_named
from batchlens.core.errors import Remedy
from batchlens.core.finding import Finding, Severity
from batchlens.core.recipe.settings.declaration import Kind
from batchlens.core.series.feed import SeriesFeed
from batchlens.core.series.latest import look_ahead
from batchlens.core.series.summary import explain_empty_part
from batchlens.core.series.windows import DropReason
from batchlens.core.stretches import Stretches
from batchlens.core.wording import counted

# Missing values may cost this share of a part's windows without a warning.
_BEARABLE_LOSS = 0.25


@feed_rule(Kind.SERIES, "no-windows")
def no_windows(feed: SeriesFeed) -> Iterator[Finding]:
    if empty := feed.why_empty():
        effect = "There is nothing to feed the model."
        remedy = next(iter(empty.remedies), None)
        yield Finding("no-windows", Severity.ERROR, str(empty), effect, remedy=remedy)
    elif part := next((part for part, count in feed.items.counts.items() if not count), None):
        message, fix = explain_empty_part(feed.items, part)
        effect = f"The model has nothing to be {'trained' if part == 'train' else 'judged'} on."
        yield Finding("no-windows", Severity.WARNING, message, effect, fix)


@feed_rule(Kind.SERIES, "windows-lost")
def windows_lost(feed: SeriesFeed) -> Iterator[Finding]:
    items, timeline = feed.items, feed.timeline
    if feed.why_empty() or feed.is_latest or DropReason.MISSING not in items.ledger.dropped:
        return
    lost, many = items.ledger.dropped_starts(DropReason.MISSING), items.noun[1]
    rows = items.dropped_rows(DropReason.MISSING)
    if feed.recipe.columns.known and items.shape and feed.has_targets:
        # Rows after the last target hold what is known in advance. They are no loss.
        firsts = timeline.edges[:-1]
        ends = look_ahead(feed.prepared.final, tuple(feed.targets.names), 0).origins + 1
        stops = ends - items.shape.span + 1
        lost = lost.within(Stretches(firsts[stops > firsts], stops[stops > firsts]))
        rows = rows.within(Stretches(firsts, ends))
    costs = []
    for part, kept in items.counts.items():
        count = len(items.in_part(lost, part))
        # A part that keeps nothing has a finding of its own.
        if kept and count > _BEARABLE_LOSS * (count + kept):
            which = f"{part} {many}" if len(items.counts) > 1 else many
            costs.append(f"{count:,} of {count + kept:,} {which}")
    lost_in, kept_in = (
        np.diff(starts.count_before(timeline.edges)) for starts in (lost, items.ledger.kept_starts)
    )
    gone = np.flatnonzero((lost_in > 0) & (kept_in == 0))
    if len(gone):
        costs.append(f"all of {series_named(timeline, gone)}")
    if not costs:
        return
    # Where only whole series are lost, the columns to blame are those that they lack.
    if len(gone) and len(costs) == 1:
        rows = Stretches(timeline.edges[gone], timeline.edges[gone + 1])
    among = timeline.in_file_order(rows.flags(len(timeline)))
    holes = {
        column.name: int(np.count_nonzero(column.holes & among))
        for column in feed.used_columns
        if column.holes is not None
    }
    blamed = sorted(filter(holes.__getitem__, holes), key=lambda name: -holes[name])
    others = f", then {listed(blamed[1:])}" if blamed[1:] else ""
    yield Finding(
        "windows-lost",
        Severity.WARNING,
        f"Missing values cost {' and '.join(costs)}. "
        f"Most are in {blamed[0]!r} ({counted(holes[blamed[0]], 'cell')}){others}.",
        "The model learns from, and is judged on, only the stretches in which every column works.",
        "Leave the worst columns out with --features, or use --fill forward or mask.",
        places(timeline, rows.firsts),
        Remedy("Keep them with a mask", {"fill": "mask"}),
    )


@feed_rule(Kind.SERIES, "windows-lost")
def forecasts_lost(feed: SeriesFeed) -> Iterator[Finding]:
    if message := feed.without_forecast():
        fix = "Use a smaller --window, --resample, or --fill forward or mask."
        yield Finding("windows-lost", Severity.WARNING, message, "They get no forecast.", fix)


@feed_rule(Kind.SERIES, "windows-lost")
def short_series(feed: SeriesFeed) -> Iterator[Finding]:
    timeline, shape = feed.timeline, feed.items.shape
    if shape and len(short := np.flatnonzero(np.diff(timeline.edges) < shape.span)):
        yield Finding(
            "windows-lost",
            Severity.NOTE,
            f"A window needs {shape.span:,} rows, and there are fewer in "
            f"{series_named(timeline, short)}.",
            "The model never sees a series that is too short.",
            "Use a smaller --window or --horizon, or --whole-series.",
            places(timeline, timeline.edges[short]),
        )
