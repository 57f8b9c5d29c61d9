"""The series pipeline as code: missing values, parts, scaling, filling and windows."""

import numpy as np

from batchlens.core.arrays import Ints
from batchlens.core.series.feed import SeriesFeed
from batchlens.core.series.rates import steps_within
from batchlens.core.series.timeline import Timeline
from batchlens.export.script.draft import Code, Draft
from batchlens.export.script.literals import literal
from batchlens.export.script.series_dataset import dataset_code, step_bounds
from batchlens.export.script.series_parts import write_parts, write_scaler
from batchlens.export.script.series_rows import (
    read_names,
    timedelta_code,
    values_of,
    write_covariates,
    write_grid,
    write_outlook,
)
from batchlens.export.script.snippets import part_setting
from batchlens.export.script.timeline import write_timeline

_HOLDS = '''
def holds(flagged, first, stop):
    """Which windows have a flagged row among these of their steps."""
    before = np.append(0, np.cumsum(flagged))
    return before[starts + stop] > before[starts + first]
'''


def write_series_steps(draft: Draft, feed: SeriesFeed) -> None:
    """The steps up to `dataset`."""
    shape, parts = feed.items.shape, feed.items.split.names
    draft.declare(f"USED = {literal(read_names(feed))}")
    if shape:
        draft.declare(f"WINDOW = {shape.window}")
        if shape.horizon:
            draft.declare(f"HORIZON = {shape.horizon}")
        if not feed.is_latest:
            draft.declare(f"STRIDE = {shape.stride}")
    if len(parts) > 1:
        draft.declare(part_setting(parts, feed.recipe.splitting.part))
    write_timeline(draft, feed)
    write_missing_codes(draft, feed)
    write_grid(draft, feed)
    write_parts(draft, feed)
    write_outlook(draft, feed)
    write_covariates(draft, feed)
    write_scaler(draft, feed)
    _gaps(draft, feed)
    _fill(draft, feed)
    (_windows if shape else _spans)(draft, feed)
    if feed.scales_each_series:
        draft.write("", "values = (values - offset[series]) / scale[series]")
    elif feed.scalers:
        draft.write("", "values = (values - offset) / scale")
    draft.write(*dataset_code(feed))


def _is_split(feed: SeriesFeed) -> bool:
    return len(feed.items.split.names) > 1


def _has_unused_rows(feed: SeriesFeed) -> bool:
    return len(feed.items.split.pieces) < len(feed.timeline)


def write_missing_codes(draft: Draft, feed: SeriesFeed) -> None:
    names, read = read_names(feed), draft.names["values"]
    if not any(feed.table.columns[name].missing for name in names):
        return
    values = values_of(feed.prepared.as_read, names)
    stand_ins = np.isnan(values) & ~np.isnan(read)
    codes = {
        name: np.unique(read[stand_ins[:, index], index]).tolist()
        for index, name in enumerate(names)
        if stand_ins[:, index].any()
    }
    if codes:
        rule = [
            f"MISSING_CODES = {literal(codes)}",
            "for name, column in zip(USED, values.T, strict=True):",
            "    column[np.isin(column, MISSING_CODES.get(name, []))] = np.nan",
        ]
        draft.derive(rule, values=values)


def _gaps(draft: Draft, feed: SeriesFeed) -> None:
    timeline, gaps = feed.timeline, feed.timeline.pace.gaps
    drops = feed.items.shape and feed.recipe.windowing.gaps == "drop"
    if len(gaps) and (drops or feed.recipe.columns.fill == "forward"):
        draft.write("", "# The rows that follow a time gap.")
        _rows_where(draft, timeline, f"np.diff(time) > {_longest_step(timeline)}", gaps=gaps)


def _fill(draft: Draft, feed: SeriesFeed) -> None:
    if feed.recipe.columns.fill != "drop":
        draft.run("observed = ~np.isnan(values)")
    if feed.recipe.columns.fill != "forward" or draft.names["observed"].all():
        return
    rule = ["latest = np.where(observed, np.arange(len(values))[:, None], 0)"]
    if feed.timeline.group_count > 1:
        rule.append("latest[edges[:-1]] = np.c_[edges[:-1]]  # but none from another series")
    if len(feed.timeline.pace.gaps):
        rule.append("latest[gaps] = np.c_[gaps]  # and none from before a gap")
    rule.append("latest = np.maximum.accumulate(latest)")
    rule.append("values = np.take_along_axis(values, latest, 0)")
    if limit := feed.recipe.columns.fill_limit:
        rule.append(f"values[np.arange(len(values))[:, None] - latest > {limit}] = np.nan")
    filled, _ = feed.inputs.unscaled(feed.used_columns, np.arange(len(feed.timeline)))
    draft.write("", "# A missing value takes the latest reading before it.")
    draft.derive(rule, values=filled.T)


def _lacking(feed: SeriesFeed, field: str) -> str:
    """Which rows lack a value of the field."""
    names, used = feed.readings_of(field).names, [column.name for column in feed.used_columns]
    columns = "" if list(names) == used else f"[:, {[used.index(name) for name in names]}]"
    if field == "labels" and feed.recipe.columns.fill != "drop":
        return f"~observed{columns}.all(1)"
    return f"np.isnan(values{columns}).any(1)"


def _label_changes(feed: SeriesFeed) -> str:
    """Which rows have another label than the row before."""
    index = feed.used_columns.index(feed.fields["labels"].columns[0])
    return f"np.diff(values[:, {index}], prepend=0) != 0"


def _spans(draft: Draft, feed: SeriesFeed) -> None:
    edges = "np.union1d(edges, np.flatnonzero(np.diff(part)) + 1)" if _is_split(feed) else "edges"
    rule = [f"spans = list(pairwise({edges}))"]
    if _has_unused_rows(feed):
        rule.append("spans = [(a, b) for a, b in spans if part[a] >= 0]")
    if lacking := [_lacking(feed, name) for name, one in feed.fields.items() if one.unusable_rows]:
        rule.append(f"lacking = {' | '.join(lacking)}")
        rule.append("spans = [(a, b) for a, b in spans if not lacking[a:b].any()]")
    if "labels" in feed.fields:
        rule.append(f"changes = {_label_changes(feed)}")
        rule.append("spans = [(a, b) for a, b in spans if not changes[a + 1 : b].any()]")
    starts = np.asarray(feed.items.ledger.kept_starts)
    draft.write("", "# Each item is the rows of one series, from a start up to a stop.")
    draft.derive(rule, spans=np.column_stack([starts, feed.items.stops(starts)]))
    if _is_split(feed):
        draft.write("spans = [(a, b) for a, b in spans if part[a] == PART]")


def _windows(draft: Draft, feed: SeriesFeed) -> None:
    has_horizon = feed.recipe.windowing.horizon > 0
    span = "SPAN" if has_horizon else "WINDOW"
    drops = _drops(draft, feed, span)
    draft.write("", "# A window is nothing but the row at which it starts.")
    if has_horizon:
        draft.run("SPAN = WINDOW + HORIZON")
    rule = [*_candidates(feed, span)]
    if drops:
        rule += [_HOLDS, *(f"starts = starts[~{drop}]" for drop in drops)]
    last_part = f"part[starts + {span} - 1]"
    if _is_split(feed) and has_horizon:
        rule.append("# Inputs may look back into an earlier part; targets may not.")
        rule.append(f"starts = starts[part[starts + WINDOW] == {last_part}]")
    elif _is_split(feed) and not feed.has_targets:
        rule.append(f"starts = starts[part[starts] == {last_part}]")
    if _has_unused_rows(feed):
        rule.append(f"starts = starts[{last_part} >= 0]")
    # Those of every part, so that PART can be changed even where they are saved.
    draft.derive(rule, starts=np.asarray(feed.items.ledger.kept_starts))
    if _is_split(feed):
        draft.write(f"starts = starts[{last_part} == PART]")


def _drops(draft: Draft, feed: SeriesFeed, span: str) -> list[str]:
    """For each reason, an expression for the windows that it drops."""
    windowing, timeline, pace = feed.recipe.windowing, feed.timeline, feed.timeline.pace
    breaks = []
    if windowing.gaps == "drop" and len(pace.gaps):
        breaks.append("gaps")
    if windowing.gaps == "drop" and len(pace.rate_changes):
        draft.write("", "# The first rows at a new rate.")
        draft.state(changes=pace.rate_changes)
        breaks.append("changes")
    if windowing.repeats == "drop" and len(pace.repeats):
        draft.write("", "# The rows that repeat a time.")
        _rows_where(draft, timeline, "time[1:] == time[:-1]", repeats=pace.repeats)
        breaks.append("repeats")
    drops = [f"holds(np.isin(np.arange(len(values)), {rows}), 1, {span})" for rows in breaks]
    for name, readings in feed.fields.items():
        if readings.unusable_rows:
            drops.append(f"holds({_lacking(feed, name)}, {', '.join(step_bounds(feed, name))})")
    if "labels" in feed.fields:
        drops.append(f"holds({_label_changes(feed)}, 1, WINDOW)")
    return drops


def _candidates(feed: SeriesFeed, span: str) -> Code:
    timeline = feed.timeline
    if feed.is_latest:
        return ["starts = origins + 1 - WINDOW", "starts = starts[starts >= edges[:-1]]"]
    if np.isin(feed.items.ledger.candidate_starts.firsts, timeline.edges).all():
        if timeline.group_count == 1:
            return [f"starts = np.arange(0, len(values) - {span} + 1, STRIDE)"]
        return [
            f"starts = [np.arange(a, b - {span} + 1, STRIDE) for a, b in pairwise(edges)]",
            "starts = np.concatenate(starts)",
        ]
    step = literal(timeline.pace.step or 1)
    if timeline.has_calendar:
        step = timedelta_code(round(timeline.pace.step or 1))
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
    return timedelta_code(int(longest))
