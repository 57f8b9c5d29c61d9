"""The series pipeline as code: parts, scaling, missing values, windows and dataset."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from batchlens.core.arrays import CACHED_ROWS, Ints
from batchlens.core.series.clock import DAY, HOUR, MINUTE, SECOND
from batchlens.core.series.feed import SeriesFeed
from batchlens.core.series.gaps import LONG_STEP, steps_within
from batchlens.export.script.draft import Code, Draft
from batchlens.export.script.series_dataset import dataset_code
from batchlens.export.script.shares import cut_expressions
from batchlens.export.script.timeline import TimelineCode
from batchlens.export.script.values import literal, numbers_constant, path_literal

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


def series_code(feed: SeriesFeed, source: Path) -> tuple[Code, Code]:
    """The settings, and the steps up to `dataset`."""
    shape, parts = feed.items.shape, feed.items.split.names
    settings = [f"USED = {literal([column.name for column in feed.used_columns])}"]
    if feed.recipe.columns.missing:
        settings.append(f"MISSING_CODES = {literal(list(feed.recipe.columns.missing))}")
    if shape:
        settings += [f"WINDOW = {shape.window}"]
        settings += [f"HORIZON = {shape.horizon}"] * bool(shape.horizon)
        settings += [f"STRIDE = {shape.stride}"]
    if len(parts) > 1:
        named = ", ".join(f"{number} is {name}" for number, name in enumerate(parts))
        settings.append(f"PART = {parts.index(feed.recipe.splitting.part)}  # {named}")
    draft = Draft.given([f"DATA = {path_literal(source)}", *settings])
    draft = TimelineCode(feed).read(draft, source)
    for step in (_values, _parts, _scaler, _filled, _windows if shape else _stretches):
        draft = step(draft, feed)
    return settings, [*draft.lines, *dataset_code(feed)]


def _has_holes(feed: SeriesFeed) -> bool:
    return any(column.missing for column in feed.used_columns)


def _values(draft: Draft, feed: SeriesFeed) -> Draft:
    draft = draft.then(["values = table[USED].to_numpy(writable=True)  # (rows, columns)"])
    code = ["values[np.isinf(values)] = np.nan"] if np.isinf(draft["values"]).any() else []
    if feed.recipe.columns.missing:
        code.append("values[np.isin(values, MISSING_CODES)] = np.nan")
    if feed.recipe.columns.fill != "drop":
        code.append("observed = ~np.isnan(values)")
    return draft.then(code)


def _parts(draft: Draft, feed: SeriesFeed) -> Draft:
    bounds = feed.items.split.bounds
    if bounds.shape[1] == 2:
        return draft
    numbers = np.tile(np.arange(bounds.shape[1] - 1), len(bounds))
    part = np.repeat(numbers, np.diff(bounds).ravel())
    draft = draft.then(["", "# The part of each row: all the past, then all the future."])
    return draft.first(
        "the parts", _part_ways(draft, feed, part), lambda d: np.array_equal(d["part"], part)
    )


def _part_ways(draft: Draft, feed: SeriesFeed, part: Ints) -> Iterator[Code]:
    shares, timeline, bounds = feed.recipe.splitting.split, feed.timeline, feed.items.split.bounds
    by_time = 'part = np.searchsorted(cuts, time, side="right")'
    if shares:
        cuts = f"[{', '.join(cut_expressions('len(table)', shares))}]"
        if timeline.group_count == 1:
            yield [f"cuts = {cuts}", by_time.replace("time", "np.arange(len(table))")]
        elif timeline.clock is not None:
            yield [f"cuts = np.sort(time)[{cuts}]", by_time]
        else:
            yield [
                "def parts_of(count):",
                f"    cuts = [{', '.join(cut_expressions('count', shares))}]",
                '    return np.searchsorted(cuts, np.arange(count), side="right")',
                "part = np.concatenate([parts_of(count) for count in np.diff(edges)])",
            ]
    later = [part >= number for number in range(1, bounds.shape[1] - 1)]
    if timeline.clock is not None and later[-1].any():
        firsts = np.array([draft["time"][rows].min() for rows in later])
        if timeline.has_calendar:
            dates = np.datetime_as_string(firsts, "auto").tolist()
            yield [f'cuts = np.array({literal(dates)}, "datetime64[us]")', by_time]
        else:
            yield [f"cuts = {literal(firsts.tolist())}", by_time]
    yield [
        *numbers_constant(
            "BEGINS", bounds[:, :-1].ravel(), "Where each part of each series begins."
        ),
        'part = np.searchsorted(BEGINS, np.arange(len(table)), side="right") - 1',
        f"part %= {bounds.shape[1] - 1}",
    ]


def _scaler(draft: Draft, feed: SeriesFeed) -> Draft:
    if not feed.scalers:
        return draft
    scalers = [feed.scalers[column.name] for column in feed.used_columns]
    offset, scale = [s.offset for s in scalers], [s.scale for s in scalers]
    is_split, nan = len(feed.items.split.names) > 1, "nan" * _has_holes(feed)
    train = "train" if is_split else "values"
    start = ["# The scaler sees the training rows alone.", "train = values[part == 0]"] * is_split
    if feed.recipe.columns.scale == "minmax":
        fitted = "minimum and range"
        plain = [f"offset = np.{nan}min({train}, 0)", f"scale = np.{nan}max({train}, 0) - offset"]
        rules = [plain, [*plain, "scale[scale == 0] = 1"]]
    else:
        fitted = "mean and standard deviation"
        rules = [
            [f"offset, scale = np.{nan}mean({train}, 0), np.{nan}std({train}, 0)"],
            [_FIT, f"offset, scale = np.apply_along_axis(mean_and_deviation, 0, {train})"],
        ]
    if feed.recipe.columns.scale == "standard" and len(feed.timeline) > CACHED_ROWS:
        # Sums taken in pieces differ from NumPy's in their last digits.
        rules = []
    stated = [
        f"# Each column's {fitted}, over the training rows alone.",
        f"offset = np.array({literal(offset)})",
        f"scale = np.array({literal(scale)})",
    ]
    draft = draft.then([""]).first(
        "the scaler",
        [*([*start, *rule] for rule in rules), stated],
        lambda d: np.array_equal([d["offset"], d["scale"]], [offset, scale], equal_nan=True),
    )
    return draft.then(["values = (values - offset) / scale"])


def _filled(draft: Draft, feed: SeriesFeed) -> Draft:
    if feed.recipe.columns.fill != "forward" or not _has_holes(feed):
        return draft
    code = [
        "",
        "# A missing value takes the latest reading before it.",
        "latest = np.where(observed, np.arange(len(values))[:, None], 0)",
    ]
    if feed.timeline.group_count > 1:
        code.append("latest[edges[:-1]] = np.c_[edges[:-1]]  # but none from another series")
    filling = "values = np.take_along_axis(values, np.maximum.accumulate(latest), 0)"
    return draft.then([*code, filling])


def _lacking(feed: SeriesFeed, field: str) -> str:
    """Which rows lack a value of the field."""
    names, used = feed.readings_of(field).names, [column.name for column in feed.used_columns]
    columns = "" if list(names) == used else f"[:, {[used.index(name) for name in names]}]"
    return f"np.isnan(values{columns}).any(1)"


def _stretches(draft: Draft, feed: SeriesFeed) -> Draft:
    several = feed.timeline.group_count > 1
    rows = (
        "np.split(np.arange(len(values)), edges[1:-1])" if several else "[np.arange(len(values))]"
    )
    code = ["", "# Each item is the rows of one series.", f"items = {rows}"]
    if len(feed.items.split.names) > 1:
        code.append("items = [rows[part[rows] == PART] for rows in items if PART in part[rows]]")
    if len(feed.inputs.unusable_rows):
        code.append(f"lacking = {_lacking(feed, 'x')}")
        code.append("items = [rows for rows in items if not lacking[rows].any()]")
    return draft.first(
        "the series", [code], lambda d: np.array_equal([r[0] for r in d["items"]], feed.starts)
    )


def _windows(draft: Draft, feed: SeriesFeed) -> Draft:
    windowing, pace = feed.recipe.windowing, feed.timeline.pace
    span = "SPAN" if feed.has_targets else "WINDOW"
    drops = []
    draft = draft.then([""])
    if windowing.gaps == "drop" and len(pace.gaps):
        draft = _flagged(draft, feed, "after_gap", pace.gaps, _gap_rules(feed))
        drops.append(f"holds(after_gap, 1, {span})")
    if windowing.repeats == "drop" and len(pace.repeats):
        draft = _flagged(draft, feed, "repeated", pace.repeats, iter(["time[1:] == time[:-1]"]))
        drops.append(f"holds(repeated, 1, {span})")
    if len(feed.inputs.unusable_rows):
        drops.append(f"holds({_lacking(feed, 'x')}, 0, WINDOW)")
    if feed.has_targets and len(feed.targets.unusable_rows):
        drops.append(f"holds({_lacking(feed, 'y')}, WINDOW, SPAN)")
    code = ["# A window is nothing but the row at which it starts."]
    code += ["SPAN = WINDOW + HORIZON"] * feed.has_targets
    if feed.timeline.group_count > 1:
        code.append(f"starts = [np.arange(a, b - {span} + 1, STRIDE) for a, b in pairwise(edges)]")
        code.append("starts = np.concatenate(starts)")
    else:
        code.append(f"starts = np.arange(0, len(values) - {span} + 1, STRIDE)")
    if len(feed.items.split.names) > 1:
        first = "starts + WINDOW" if feed.has_targets else "starts"
        code += ["# Inputs may look back into an earlier part; targets may not."] * feed.has_targets
        code.append(
            f"starts = starts[(part[{first}] == PART) & (part[starts + {span} - 1] == PART)]"
        )
    code += [_HOLDS] * bool(drops) + [f"starts = starts[~{drop}]" for drop in drops]
    return draft.first("the windows", [code], lambda d: np.array_equal(d["starts"], feed.starts))


def _gap_rules(feed: SeriesFeed) -> Iterator[str]:
    timeline = feed.timeline
    assert timeline.clock is not None
    ordinary = np.delete(steps_within(timeline.clock, timeline.edges), timeline.pace.gaps)
    for longest in (LONG_STEP * (timeline.pace.step or 0), float(ordinary.max())):
        limit = literal(longest)
        if timeline.has_calendar:
            unit = next(unit for unit, size in _UNITS.items() if int(longest) % size == 0)
            limit = f"np.timedelta64({int(longest) // _UNITS[unit]}, {literal(unit)})"
        yield f"np.diff(time) > {limit}"


def _flagged(draft: Draft, feed: SeriesFeed, name: str, rows: Ints, rules: Iterator[str]) -> Draft:
    """Go on to flags called `name` that mark these rows: by a rule if one fits, else by a list."""

    def ways() -> Iterator[Code]:
        yield from ([f"{name} = np.append(False, {rule})"] for rule in rules)
        what = "follow a time gap" if name == "after_gap" else "repeat a time"
        comment = f"The rows that {what}. Weekends, closing times and clock changes do not count."
        yield [
            *numbers_constant(name.upper(), rows, comment),
            f"{name} = np.isin(np.arange(len(values)), {name.upper()})",
        ]

    def fits(tried: Draft) -> bool:
        # No window has the first row of a series after its own first step.
        return bool(
            np.isin(np.setxor1d(np.flatnonzero(tried[name]), rows), feed.timeline.edges).all()
        )

    return draft.first("the gaps", ways(), fits)
