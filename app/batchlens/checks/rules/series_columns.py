"""What is wrong with the values in the columns of a series."""

from collections.abc import Iterator

import numpy as np

from batchlens.checks.registry import feed_rule
from batchlens.checks.rules.series_places import listed, places
from batchlens.core.arrays import Ints
from batchlens.core.errors import Remedy
from batchlens.core.finding import Finding, Place, Severity
from batchlens.core.recipe.settings.declaration import Kind
from batchlens.core.recipe.settings.series import code_text
from batchlens.core.series.feed import SeriesFeed
from batchlens.core.stretches import Stretches
from batchlens.core.wording import counted


@feed_rule(Kind.SERIES, "unreadable-cells")
def unreadable(feed: SeriesFeed) -> Iterator[Finding]:
    used = {column.name for column in feed.used_columns}
    timeline = feed.timeline
    entries = [entry for entry in feed.notes.unreadable if len(entry.lines)]
    if not entries:
        return
    entries.sort(key=lambda entry: entry.column not in used)
    lines = np.concatenate([entry.lines for entry in entries])
    in_file = np.isin(timeline.series.lines, lines)
    if feed.notes.across:
        # One line holds a whole series.
        in_file &= np.isnan(timeline.series.columns[entries[0].column])
    rows = np.flatnonzero(timeline.in_order(in_file))
    first = entries[0]
    example = f", such as {first.texts[0][:40]!r}" if first.texts else ""
    yield Finding(
        "unreadable-cells",
        Severity.WARNING if first.column in used else Severity.NOTE,
        f"{counted(len(lines), 'cell')} of {listed([entry.column for entry in entries])} "
        f"cannot be read{example} on line {first.lines[0]:,}.",
        "They count as missing values.",
        "Correct the cells in the file, or choose what missing values do with --fill.",
        places(timeline, rows) or (Place(line=int(first.lines[0])),),
    )


@feed_rule(Kind.SERIES, "missing-code")
def missing_codes(feed: SeriesFeed) -> Iterator[Finding]:
    """A warning for codes that reach the model, and a note for those found and kept from it."""
    fed: dict[str, list[float]] = {}
    found: dict[str, list[float]] = {}
    judged = {column.name for column in feed.used_columns} - feed.table.vouched_for
    for name, suspects in feed.table.suspects.items():
        column = feed.table.columns[name]
        for suspect in suspects:
            if suspect.code in column.codes:
                found.setdefault(name, []).append(suspect.code)
            # A column of one value is reported as constant.
            elif name in judged and np.ptp(column.range):
                fed.setdefault(name, []).append(suspect.code)
    if fed:
        what, rows = _codes_in(feed, fed)
        entries = [f"{name}={code_text(code)}" for name in fed for code in fed[name]]
        if feed.items.shape and feed.item_count:
            holds_code = Stretches.of_rows(rows).widened(before=feed.items.shape.span - 1)
            count = len(feed.starts.within(holds_code))
            what += f". Such rows lie in {count:,} of {counted(feed.item_count, 'window')}"
        yield Finding(
            "missing-code",
            Severity.WARNING,
            f'The model is fed what looks like a code for "no reading": {what}.',
            "It learns the code as a real reading, which also distorts the scaling.",
            f"If it is a code, use --missing={entries[0]}. "
            f"If it is a reading, use --missing={next(iter(fed))}=none.",
            places(feed.timeline, rows),
            Remedy("Treat it as missing", {"missing": (*feed.recipe.columns.missing, *entries)}),
        )
    if found:
        what, rows = _codes_in(feed, found)
        yield Finding(
            "missing-code",
            Severity.NOTE,
            f'Taken as a code for "no reading": {what}.',
            "These cells count as missing values. Other code that reads the file gets the number.",
            "If they are real readings, use --missing=none.",
            places(feed.timeline, rows),
        )


def _codes_in(feed: SeriesFeed, codes: dict[str, list[float]]) -> tuple[str, Ints]:
    """In words, and as rows."""
    has_code, cells = np.zeros(len(feed.timeline.series), np.bool_), 0
    for name, own in codes.items():
        has_code |= (found := np.isin(feed.table.columns[name].as_read, own))
        cells += int(np.count_nonzero(found))
    rows = np.flatnonzero(feed.timeline.in_order(has_code))
    numbers = " and ".join(dict.fromkeys(code_text(code) for own in codes.values() for code in own))
    where = f", first on line {feed.timeline.line(int(rows[0])):,}" if len(rows) else ""
    return f"{numbers} in {counted(cells, 'cell')} of {listed(list(codes))}{where}", rows


@feed_rule(Kind.SERIES, "column-left-out")
def columns_left_out(feed: SeriesFeed) -> Iterator[Finding]:
    by_reason: dict[str, list[str]] = {}
    for name, reason in feed.columns_left_out().items():
        if name not in feed.notes.named_as_ids:
            by_reason.setdefault(reason, []).append(name)
    if not by_reason or feed.recipe.columns.features:
        return
    reasons = "; ".join(f"{listed(names)} ({reason})" for reason, names in by_reason.items())
    yield Finding(
        "column-left-out",
        Severity.NOTE,
        f"Left out of the features: {reasons}.",
        "The model does not see what is left out.",
        "Name the columns of numbers that you want with --features or --target. For one that is "
        "mostly empty, add --fill forward or mask.",
    )


@feed_rule(Kind.SERIES, "constant-feature")
def constant_columns(feed: SeriesFeed) -> Iterator[Finding]:
    constant = {
        column.name: column.range[0]
        for column in feed.used_columns
        if np.ptp(column.range) == 0 and len(column) - column.missing > 1
    }
    if not constant:
        return
    others = tuple(name for name in feed.inputs.names if name not in constant)
    can_leave_out = 0 < len(others) < len(feed.inputs.names)
    name, value = next(iter(constant.items()))
    yield Finding(
        "constant-feature",
        Severity.WARNING,
        f"{name!r} is {value:.6g} in every row."
        if len(constant) == 1
        else f"{listed(list(constant))} never change.",
        "A constant tells the model nothing, and dividing by its spread gives NaN in other code.",
        "Leave it out with --features, or check that the sensor worked.",
        places(feed.timeline, np.array([0])),
        Remedy("Leave out constant columns", {"features": others}) if can_leave_out else None,
    )
