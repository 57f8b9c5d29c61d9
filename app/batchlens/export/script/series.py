"""The series pipeline as code: missing values, parts, scaling, filling and windows."""

import numpy as np

from batchlens.core.arrays import CACHED_ROWS, Ints
from batchlens.core.series.clock import DAY, HOUR, MINUTE, SECOND
from batchlens.core.series.feed import SeriesFeed
from batchlens.core.series.rates import steps_within
from batchlens.core.series.timeline import Timeline
from batchlens.export.script.draft import Code, Draft
from batchlens.export.script.literals import literal
from batchlens.export.script.series_dataset import dataset_code
from batchlens.export.script.shares import cut_expressions
from batchlens.export.script.timeline import write_timeline

_UNITS = {"D": DAY, "h": HOUR, "m": MINUTE, "s": SECOND, "us": 1}
_HOLDS = '''
def holds(flagged, first, stop):
    """Which windows have a flagged row among these of their steps."""
    before = np.append(0, np.cumsum(flagged))
    return before[starts + stop] > before[starts + first]
'''
_FIT = '''
def mean_and_deviation(column):
    """Measured from the lowest value, so that large readings keep small differences."""
    low, count = np.nanmin(column), np.isfinite(column).sum()
    above = np.nan_to_num(column - low)
    mean = above.sum() / count
    variance = np.einsum("i,i", above, above) / count - mean * mean
    return low + mean, variance**0.5 or 1.0
'''


def write_series_steps(draft: Draft, feed: SeriesFeed) -> None:
    """The steps up to `dataset`."""
    shape, parts = feed.items.shape, feed.items.split.names
    draft.declare(f"USED = {literal([column.name for column in feed.used_columns])}")
    if shape:
        draft.declare(f"WINDOW = {shape.window}")
        if shape.horizon:
            draft.declare(f"HORIZON = {shape.horizon}")
        draft.declare(f"STRIDE = {shape.stride}")
    if len(parts) > 1:
        named = ", ".join(f"{number} is {name}" for number, name in enumerate(parts))
        draft.declare(f"PART = {parts.index(feed.recipe.splitting.part)}  # {named}")
    for step in (write_timeline, _missing, _parts, _scaler, _gaps, _fill):
        step(draft, feed)
    (_windows if shape else _spans)(draft, feed)
    if feed.scalers:
        draft.write("", "values = (values - offset) / scale")
    draft.write(*dataset_code(feed))


def _is_split(feed: SeriesFeed) -> bool:
    return len(feed.items.split.names) > 1


def _missing(draft: Draft, feed: SeriesFeed) -> None:
    if any(column.missing for column in feed.used_columns):
        _missing_codes(draft, feed)
    if feed.recipe.columns.fill != "drop":
        draft.run("observed = ~np.isnan(values)")


def _missing_codes(draft: Draft, feed: SeriesFeed) -> None:
    rows, read = feed.timeline.file_rows(np.arange(len(feed.timeline))), draft.names["values"]
    values = np.column_stack([column[rows] for column in feed.used_columns])
    stand_ins = np.isnan(values) & ~np.isnan(read)
    codes = {
        column.name: np.unique(read[stand_ins[:, index], index]).tolist()
        for index, column in enumerate(feed.used_columns)
        if stand_ins[:, index].any()
    }
    if codes:
        rule = [
            f"MISSING_CODES = {literal(codes)}",
            "for name, column in zip(USED, values.T, strict=True):",
            "    column[np.isin(column, MISSING_CODES.get(name, []))] = np.nan",
        ]
        draft.derive(rule, values=values)


def _parts(draft: Draft, feed: SeriesFeed) -> None:
    if not _is_split(feed):
        return
    bounds = feed.items.split.bounds
    numbers = np.tile(np.arange(bounds.shape[1] - 1), len(bounds))
    part = np.repeat(numbers, np.diff(bounds).ravel())
    draft.write("", "# The part of each row: all the past, then all the future.")
    draft.derive(_part_rule(draft, feed, part), part=part)


def _part_rule(draft: Draft, feed: SeriesFeed, part: Ints) -> Code:
    shares, timeline = feed.recipe.splitting.split, feed.timeline
    by_time = 'part = np.searchsorted(cuts, time, side="right")'
    if not shares:
        later = [draft.names["time"][part > number] for number in range(part.max())]
        firsts = np.array([times.min() for times in later])
        if firsts.dtype.kind != "M":
            return [f"cuts = {literal(firsts.tolist())}", by_time]
        dates = np.datetime_as_string(firsts, "auto").tolist()
        return [f'cuts = np.array({literal(dates)}, "datetime64[us]")', by_time]
    cuts = f"[{', '.join(cut_expressions('len(values)', shares))}]"
    if timeline.group_count == 1:
        return [f"cuts = {cuts}", by_time.replace("time", "np.arange(len(values))")]
    if timeline.clock is not None:
        return [f"cuts = np.sort(time)[{cuts}]", by_time]
    return [
        "def parts_of(count):",
        f"    cuts = [{', '.join(cut_expressions('count', shares))}]",
        '    return np.searchsorted(cuts, np.arange(count), side="right")',
        "part = np.concatenate([parts_of(count) for count in np.diff(edges)])",
    ]


def _scaler(draft: Draft, feed: SeriesFeed) -> None:
    if not feed.scalers:
        return
    train = "values[part == 0]" if _is_split(feed) else "values"
    comment = "# Each column's {}, over the training rows alone."
    if feed.recipe.columns.scale == "minmax":
        rule = [
            comment.format("minimum and range"),
            f"offset = np.nanmin({train}, 0)",
            f"scale = np.nanmax({train}, 0) - offset",
            "scale[scale == 0] = 1",
        ]
    else:
        rule = [comment.format("mean and standard deviation")]
        # More rows are summed in pieces, which changes the last digits.
        if len(feed.timeline) <= CACHED_ROWS:
            fit = f"offset, scale = np.apply_along_axis(mean_and_deviation, 0, {train})"
            rule = [_FIT, *rule, fit]
    scalers = [feed.scalers[column.name] for column in feed.used_columns]
    draft.write("")
    draft.derive(
        rule,
        offset=np.array([scaler.offset for scaler in scalers]),
        scale=np.array([scaler.scale for scaler in scalers]),
    )


def _gaps(draft: Draft, feed: SeriesFeed) -> None:
    timeline, gaps = feed.timeline, feed.timeline.pace.gaps
    drops = feed.items.shape and feed.recipe.windowing.gaps == "drop"
    if len(gaps) and (drops or feed.recipe.columns.fill == "forward"):
        draft.write("", "# The rows that follow a time gap.")
        _rows_where(draft, timeline, f"np.diff(time) > {_longest_step(timeline)}", gaps=gaps)


def _fill(draft: Draft, feed: SeriesFeed) -> None:
    if feed.recipe.columns.fill != "forward" or draft.names["observed"].all():
        return
    rule = ["latest = np.where(observed, np.arange(len(values))[:, None], 0)"]
    if feed.timeline.group_count > 1:
        rule.append("latest[edges[:-1]] = np.c_[edges[:-1]]  # but none from another series")
    if len(feed.timeline.pace.gaps):
        rule.append("latest[gaps] = np.c_[gaps]  # and none from before a gap")
    rule.append("values = np.take_along_axis(values, np.maximum.accumulate(latest), 0)")
    filled, _ = feed.inputs.unscaled(feed.used_columns, np.arange(len(feed.timeline)))
    draft.write("", "# A missing value takes the latest reading before it.")
    draft.derive(rule, values=filled.T)


def _lacking(feed: SeriesFeed, field: str) -> str:
    """Which rows lack a value of the field."""
    names, used = feed.readings_of(field).names, [column.name for column in feed.used_columns]
    columns = "" if list(names) == used else f"[:, {[used.index(name) for name in names]}]"
    return f"np.isnan(values{columns}).any(1)"


def _spans(draft: Draft, feed: SeriesFeed) -> None:
    edges = "edges" if feed.timeline.group_count > 1 else "[0, len(values)]"
    if _is_split(feed):
        edges = f"np.union1d({edges}, np.flatnonzero(np.diff(part)) + 1)"
    rule = [f"spans = list(pairwise({edges}))"]
    if len(feed.inputs.unusable_rows):
        rule.append(f"lacking = {_lacking(feed, 'x')}")
        rule.append("spans = [(a, b) for a, b in spans if not lacking[a:b].any()]")
    starts = np.asarray(feed.items.ledger.kept_starts)
    draft.write("", "# Each item is the rows of one series, from a start up to a stop.")
    draft.derive(rule, spans=np.column_stack([starts, feed.items.stops(starts)]))
    if _is_split(feed):
        draft.write("spans = [(a, b) for a, b in spans if part[a] == PART]")


def _windows(draft: Draft, feed: SeriesFeed) -> None:
    span = "SPAN" if feed.has_targets else "WINDOW"
    drops = _drops(draft, feed, span)
    draft.write("", "# A window is nothing but the row at which it starts.")
    if feed.has_targets:
        draft.run("SPAN = WINDOW + HORIZON")
    rule = [*_candidates(feed, span)]
    if drops:
        rule += [_HOLDS, *(f"starts = starts[~{drop}]" for drop in drops)]
    last_part = f"part[starts + {span} - 1]"
    if _is_split(feed) and feed.has_targets:
        rule.append("# Inputs may look back into an earlier part; targets may not.")
        rule.append(f"starts = starts[part[starts + WINDOW] == {last_part}]")
    elif _is_split(feed):
        rule.append(f"starts = starts[part[starts] == {last_part}]")
    # Those of every part, so that PART can be changed even where they are saved.
    draft.derive(rule, starts=np.asarray(feed.items.ledger.kept_starts))
    if _is_split(feed):
        draft.write(f"starts = starts[{last_part} == PART]")


def _drops(draft: Draft, feed: SeriesFeed, span: str) -> list[str]:
    """For each reason, an expression for the windows that it drops."""
    windowing, timeline, pace = feed.recipe.windowing, feed.timeline, feed.timeline.pace
    drops = []
    if windowing.gaps == "drop" and len(pace.gaps):
        drops.append(f"holds(np.isin(np.arange(len(values)), gaps), 1, {span})")
    if windowing.gaps == "drop" and len(pace.rate_changes):
        draft.write("", "# The first rows at a new rate.")
        draft.state(changes=pace.rate_changes)
        drops.append(f"holds(np.isin(np.arange(len(values)), changes), 1, {span})")
    if windowing.repeats == "drop" and len(pace.repeats):
        draft.write("", "# The rows that repeat a time.")
        _rows_where(draft, timeline, "time[1:] == time[:-1]", repeats=pace.repeats)
        drops.append(f"holds(np.isin(np.arange(len(values)), repeats), 1, {span})")
    if len(feed.inputs.unusable_rows):
        drops.append(f"holds({_lacking(feed, 'x')}, 0, WINDOW)")
    if feed.has_targets and len(feed.targets.unusable_rows):
        drops.append(f"holds({_lacking(feed, 'y')}, WINDOW, SPAN)")
    return drops


def _candidates(feed: SeriesFeed, span: str) -> Code:
    timeline = feed.timeline
    if np.isin(feed.items.ledger.candidate_starts.firsts, timeline.edges).all():
        if timeline.group_count == 1:
            return [f"starts = np.arange(0, len(values) - {span} + 1, STRIDE)"]
        return [
            f"starts = [np.arange(a, b - {span} + 1, STRIDE) for a, b in pairwise(edges)]",
            "starts = np.concatenate(starts)",
        ]
    step = literal(timeline.pace.step or 1)
    if timeline.has_calendar:
        step = _timedelta(round(timeline.pace.step or 1))
    first, stop = "time[0]", "len(time)"
    if timeline.group_count > 1:
        first = "np.repeat(time[edges[:-1]], np.diff(edges))"
        stop = "np.repeat(edges[1:], np.diff(edges))"
    return [
        "# The stride keeps to the clock: it counts absent rows too.",
        f"steps = np.rint((time - {first}) / {step})",
        f"fits = np.arange(len(time)) + {span} <= {stop}",
        "starts = np.flatnonzero((steps % STRIDE == 0) & fits)",
    ]


def _rows_where(draft: Draft, timeline: Timeline, test: str, **rows: Ints) -> None:
    """`test` compares each row with the one before it."""
    (name,) = rows
    rule = [f"{name} = np.flatnonzero({test}) + 1"]
    if timeline.group_count > 1:
        rule.append(f"{name} = np.setdiff1d({name}, edges)")
    draft.derive(rule, **rows)


def _longest_step(timeline: Timeline) -> str:
    """The longest step that is no gap."""
    assert timeline.clock is not None
    steps = steps_within(timeline.clock, timeline.edges)
    longest = np.delete(steps, timeline.pace.gaps).max(initial=0)
    if not timeline.has_calendar:
        return literal(float(longest))
    return _timedelta(int(longest))


def _timedelta(microseconds: int) -> str:
    unit = next(unit for unit, size in _UNITS.items() if microseconds % size == 0)
    return f"np.timedelta64({microseconds // _UNITS[unit]}, {literal(unit)})"
