"""The part of each row, and the scaler that is fitted on the training part."""

import numpy as np

from batchlens.core.arrays import CACHED_ROWS, Ints
from batchlens.core.series.feed import SeriesFeed
from batchlens.export.script.draft import Code, Draft
from batchlens.export.script.literals import literal
from batchlens.export.script.series_rows import SERIES_OF_ROWS
from batchlens.export.script.snippets import cut_expressions

_FIT = '''
def mean_and_deviation(column):
    """Measured from the lowest value, so that large readings keep small differences."""
    low, count = np.nanmin(column), np.isfinite(column).sum()
    above = np.nan_to_num(column - low)
    mean = above.sum() / count
    variance = np.einsum("i,i", above, above) / count - mean * mean
    return low + mean, variance**0.5 or 1.0
'''
_FIT_EACH = """
# Each series has its own numbers, if it has training rows.
offset, scale = (np.tile(one, (len(edges) - 1, 1)) for one in (offset, scale))
for index in {columns}:
    rows = {trains}~np.isnan(values[:, index])
    fitted, firsts, counts = np.unique(series[rows], return_index=True, return_counts=True)
    low = np.minimum.reduceat(values[rows, index], firsts)
    above = values[rows, index] - low.repeat(counts)
{numbers}
    scale[fitted, index] = np.where(spread > 0, spread, 1)"""
_OWN_NUMBERS = {
    "standard": """\
    mean = np.add.reduceat(above, firsts) / counts
    spread = np.sqrt(np.add.reduceat((above - mean.repeat(counts)) ** 2, firsts) / counts)
    offset[fitted, index] = low + mean""",
    "minmax": "    offset[fitted, index], spread = low, np.maximum.reduceat(above, firsts)",
}


def write_parts(draft: Draft, feed: SeriesFeed) -> None:
    split, splitting = feed.split, feed.recipe.splitting
    if len(split.names) == 1:
        return
    part = np.full(len(feed.prepared.history.timeline), -1)
    for number, name in enumerate(split.names):
        part[np.asarray(split.rows_of(name))] = number
    if splitting.folds:
        draft.declare(f"FOLD, FOLDS = {feed.folds.index(split) + 1}, {splitting.folds}")
    if splitting.split_by == "series":
        draft.write("", "# The part of each row: whole series are held out.")
        draft.derive(_by_series(feed), part=part)
        return
    draft.write("", "# The part of each row: all the past, then all the future.")
    rule = [*(_by_fold(feed) if splitting.folds else _by_time(draft, feed, part))]
    if splitting.split_gap:
        rule += [
            "# The gap before a held-out part lies in none.",
            "for cut in np.setdiff1d(np.flatnonzero(np.diff(part) > 0) + 1, edges):",
            "    first = edges[edges.searchsorted(cut) - 1]",
            f"    part[max(cut - {splitting.split_gap}, first) : cut] = -1",
        ]
    draft.derive(rule, part=part)


def _by_series(feed: SeriesFeed) -> Code:
    splitting = feed.recipe.splitting
    rule = ["count = len(edges) - 1"]
    if splitting.folds:
        rule.append("part = (np.arange(count) * FOLDS // count == FOLD - 1).astype(int)")
    else:
        cuts = ", ".join(cut_expressions("count", splitting.split))
        rule.append(f'part = np.searchsorted([{cuts}], np.arange(count), side="right")')
    if splitting.split_seed is not None:
        rule.append(f"np.random.default_rng({splitting.split_seed}).shuffle(part)")
    return [*rule, "part = np.repeat(part, np.diff(edges))"]


def _by_fold(feed: SeriesFeed) -> Code:
    splitting, timeline = feed.recipe.splitting, feed.prepared.history.timeline
    cuts = cut_expressions("count", splitting.split) or ["count - FOLDS * (count // (FOLDS + 1))"]
    if splitting.split_at:
        cuts = [*map(str, (feed.folds[0].firsts - timeline.edges[:-1, None]).sum(0)[1:])]
    rank = "np.arange(count)"
    if timeline.group_count > 1 and timeline.clock is not None:
        rank = 'np.searchsorted(np.sort(time), time, side="right") - 1'
    return [
        "# The folds take the test part in turns. What follows a fold lies in no part.",
        "count = len(values)",
        f"cuts = np.array([{', '.join(cuts)}])",
        "moves = (count - cuts[-1]) * np.array([FOLD - 1, FOLD]) // FOLDS",
        f"rank = {rank}",
        'part = np.searchsorted(cuts + moves[0], rank, side="right")',
        "part[rank >= cuts[-1] + moves[1]] = -1",
    ]


def _by_time(draft: Draft, feed: SeriesFeed, part: Ints) -> Code:
    shares, timeline = feed.recipe.splitting.split, feed.prepared.history.timeline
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


def write_scaler(draft: Draft, feed: SeriesFeed) -> None:
    if not feed.scalers:
        return
    method, is_split = feed.recipe.columns.scale, len(feed.split.names) > 1
    train = "values[part == 0]" if is_split else "values"
    scalers = [feed.scalers[column.name] for column in feed.used_columns]
    comment = "# Each column's {}, over the training rows alone."
    if method == "minmax":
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
    label = feed.fields["labels"].columns if "labels" in feed.fields else ()
    if kept := [i for i, one in enumerate(feed.used_columns) if one.categories or one in label]:
        rule.append(
            f"offset[{kept}], scale[{kept}] = 0, 1  # categories and labels stay as they are"
        )
    draft.write("")
    draft.derive(
        rule,
        offset=np.array([scaler.offset for scaler in scalers]),
        scale=np.array([scaler.scale for scaler in scalers]),
    )
    if own := [index for index, scaler in enumerate(scalers) if scaler.per_series is not None]:
        draft.run(f"series = {SERIES_OF_ROWS}")
        trains = "(part == 0) & " if is_split else ""
        code = _FIT_EACH.format(columns=own, trains=trains, numbers=_OWN_NUMBERS[method])
        groups = np.arange(feed.timeline.group_count)
        offset, scale = np.stack([scaler.of(groups) for scaler in scalers], axis=-1)
        draft.derive(code.split("\n"), offset=offset, scale=scale)
