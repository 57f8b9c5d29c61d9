"""What is wrong with a series that Batchlens reads."""

from collections.abc import Iterator, Sequence

import numpy as np

from batchlens.core.arrays import Ints
from batchlens.core.errors import Remedy
from batchlens.core.finding import Finding, Place, Severity
from batchlens.core.runtime.progress import report_progress
from batchlens.core.series.feed import SeriesFeed
from batchlens.core.series.gaps import LONG_STEP, steps_within
from batchlens.core.series.missing_codes import looks_like_code, suspected_codes
from batchlens.core.series.summary import ALLOW_GAPS, ALLOW_REPEATS, explain_empty_part
from batchlens.core.series.timeline import Timeline
from batchlens.core.series.windows import DropReason
from batchlens.core.stretches import Stretches
from batchlens.core.wording import counted

_PLACES_KEPT = 50
_NAMES_LISTED = 4


def series_findings(feed: SeriesFeed) -> list[Finding]:
    of_time = (_time_gaps, _irregular_time, _repeated_times, _reordered)
    checks = (_no_windows, *of_time, _unreadable, _odd_values)
    return [finding for check in checks for finding in check(feed)]


def _no_windows(feed: SeriesFeed) -> Iterator[Finding]:
    if empty := feed.why_empty():
        effect = "There is nothing to feed the model."
        remedy = next(iter(empty.remedies), None)
        yield Finding("no-windows", Severity.ERROR, str(empty), effect, remedy=remedy)
    elif part := next((part for part, count in feed.items.counts.items() if not count), None):
        message, fix = explain_empty_part(feed.items, part)
        effect = f"The model has nothing to be {'trained' if part == 'train' else 'judged'} on."
        yield Finding("no-windows", Severity.WARNING, message, effect, fix)


def _time_gaps(feed: SeriesFeed) -> Iterator[Finding]:
    timeline = feed.timeline
    rows = timeline.pace.gaps
    if not len(rows) or timeline.clock is None:
        return
    lengths = timeline.clock[rows] - timeline.clock[rows - 1]
    rows = rows[np.argsort(-lengths, kind="stable")]
    longest, step = int(rows[0]), timeline.pace.step
    usual = "" if step is None else f" where the usual step is {timeline.duration_text(step)}"
    drops = feed.items.shape is not None and feed.recipe.windowing.gaps == "drop"
    yield Finding(
        "time-gap",
        Severity.WARNING if drops else Severity.NOTE,
        f"{counted(len(rows), 'time gap')}{usual}. "
        f"{'It is' if len(rows) == 1 else 'The longest is'} "
        f"{timeline.duration_text(lengths.max())}, from {timeline.row_label(longest - 1)} "
        f"to {timeline.row_label(longest)} ({_both_lines(timeline, longest)})."
        + (_cost(feed, DropReason.GAP) if drops else ""),
        "Across a gap, the model would take readings that are far apart for neighbours.",
        "Restore the missing rows if you can. If the pauses do not matter, use --gaps allow."
        if drops
        else "Windows with --gaps drop never cross a gap.",
        _places(timeline, rows, rows_before=1),
        ALLOW_GAPS if drops else None,
    )


def _irregular_time(feed: SeriesFeed) -> Iterator[Finding]:
    timeline = feed.timeline
    if timeline.clock is None or timeline.pace.step is not None or feed.items.shape is None:
        return
    steps = steps_within(timeline.clock, timeline.edges)
    longest = int(steps.argmax())
    if steps[longest] <= 0 or steps[longest] <= LONG_STEP * (usual := np.median(steps[steps > 0])):
        return
    yield Finding(
        "irregular-time",
        Severity.NOTE,
        "The rows keep no steady pace, so no pause counts as a gap. The median step is "
        f"{timeline.duration_text(usual)} and the longest {timeline.duration_text(steps[longest])} "
        f"({_both_lines(timeline, longest)}).",
        "Windows of the same length cover different stretches of time.",
        "That suits events. If rows are left out, such as days without a sale, add them.",
        _places(timeline, np.array([longest]), rows_before=1),
    )


def _repeated_times(feed: SeriesFeed) -> Iterator[Finding]:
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
        f"{timeline.row_label(first)} ({_both_lines(timeline, first)})."
        + " The values are the same too." * are_copies
        + (_cost(feed, DropReason.REPEAT) if drops else ""),
        "The model would take two readings of one moment for two steps.",
        "If the table holds several series, name their column with --series-column. If the clock "
        "is coarser than the readings, use --repeats allow."
        if is_common and feed.recipe.windowing.repeats != "allow"
        else "Use --repeats first or --repeats last to keep one row for each time.",
        _places(timeline, rows, rows_before=1),
        ALLOW_REPEATS if is_common and drops else keep_last,
    )


def _are_copies(feed: SeriesFeed, rows: Ints) -> bool:
    later, earlier = feed.timeline.file_rows(rows), feed.timeline.file_rows(rows - 1)
    return all(np.array_equal(c[later], c[earlier], equal_nan=True) for c in feed.used_columns)


def _reordered(feed: SeriesFeed) -> Iterator[Finding]:
    timeline = feed.timeline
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
        f"{what}, first at line {timeline.line(int(rows[0])):,}. "
        "The rows were put in time order, which costs no windows.",
        "Code that reads the file in its own order would predict the past from the future.",
        "Sort by time in any other code that reads this file.",
        _places(timeline, rows),
    )


def _unreadable(feed: SeriesFeed) -> Iterator[Finding]:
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
        f"{counted(len(lines), 'cell')} of {_listed([entry.column for entry in entries])} "
        f"cannot be read{example} on line {first.lines[0]:,}.",
        "They count as missing values.",
        "Correct the cells in the file, or choose what missing values do with --fill.",
        _places(timeline, rows) or (Place(line=int(first.lines[0])),),
    )


def _odd_values(feed: SeriesFeed) -> Iterator[Finding]:
    """Missing codes and constant columns, together: a column of nothing but a code is both."""
    coded: dict[float, list[str]] = {}
    constant: dict[str, float] = {}
    for done, column in enumerate(feed.used_columns):
        report_progress("Checking the columns", done / len(feed.used_columns))
        low, high = column.range
        if low == high and len(column) - column.missing > 1:
            constant[column.name] = low
        elif looks_like_code(low) or looks_like_code(high):
            for code in suspected_codes(column[:]):
                coded.setdefault(code, []).append(column.name)
    for name, value in list(constant.items()):
        if value in coded or (value <= -999 and looks_like_code(value)):
            coded.setdefault(constant.pop(name), []).append(name)
    if coded:
        yield _missing_codes(feed, coded)
    if constant:
        yield _constant_columns(feed, constant)


def _missing_codes(feed: SeriesFeed, coded: dict[float, list[str]]) -> Finding:
    timeline = feed.timeline
    has_code, cells = np.zeros(len(timeline.series), np.bool_), 0
    for code, names in coded.items():
        for name in names:
            found = feed.table.columns[name].as_read == code
            has_code |= found
            cells += int(np.count_nonzero(found))
    rows = np.flatnonzero(timeline.in_order(has_code))
    codes = [f"{code:.12g}" for code in coded]
    columns = list(dict.fromkeys(name for names in coded.values() for name in names))
    touched = ""
    if feed.items.shape and feed.item_count:
        holds_code = Stretches.of_rows(rows).widened(before=feed.items.shape.span - 1)
        count = len(feed.starts.within(holds_code))
        touched = f" Such rows lie in {count:,} of {counted(feed.item_count, 'window')}."
    where = f", first on line {timeline.line(int(rows[0])):,}" if len(rows) else ""
    return Finding(
        "missing-code",
        Severity.WARNING,
        f"{' and '.join(codes)} {'looks like a code' if len(codes) == 1 else 'look like codes'} "
        f'for "no reading": {counted(cells, "cell")} of {_listed(columns)}{where}.{touched}',
        "The model learns the code as a real reading, and it distorts the scaling.",
        f"Use {' '.join(f'--missing={code}' for code in codes)}.",
        _places(timeline, rows),
        Remedy(
            f"Treat {' and '.join(codes)} as missing",
            {"missing": (*feed.recipe.columns.missing, *coded)},
        ),
    )


def _constant_columns(feed: SeriesFeed, constant: dict[str, float]) -> Finding:
    others = tuple(name for name in feed.inputs.names if name not in constant)
    can_leave_out = 0 < len(others) < len(feed.inputs.names)
    name, value = next(iter(constant.items()))
    return Finding(
        "constant-feature",
        Severity.WARNING,
        f"{name!r} is {value:.6g} in every row."
        if len(constant) == 1
        else f"{_listed(list(constant))} never change.",
        "A constant tells the model nothing, and dividing by its spread gives NaN in other code.",
        "Leave it out with --features, or check that the sensor worked.",
        _places(feed.timeline, np.array([0])),
        Remedy("Leave out constant columns", {"features": others}) if can_leave_out else None,
    )


def _cost(feed: SeriesFeed, reason: DropReason) -> str:
    ledger = feed.items.ledger
    return (
        f" This costs {ledger.dropped.get(reason, 0):,} of {counted(ledger.candidates, 'window')}."
    )


def _both_lines(timeline: Timeline, row: int) -> str:
    name = timeline.group_name(timeline.group_of(row))
    lines = f"lines {timeline.line(row - 1):,} and {timeline.line(row):,}"
    return f"series {name!r}, {lines}" if name else lines


def _places(timeline: Timeline, rows: Ints, rows_before: int = 0) -> tuple[Place, ...]:
    return tuple(
        Place(line=timeline.line(row), series_rows=(row - rows_before, row + 1))
        for row in rows[:_PLACES_KEPT].tolist()
    )


def _listed(names: Sequence[str]) -> str:
    listed = ", ".join(map(repr, names[:_NAMES_LISTED]))
    more = len(names) - _NAMES_LISTED
    return f"{listed} and {counted(more, 'more column')}" if more > 0 else listed
