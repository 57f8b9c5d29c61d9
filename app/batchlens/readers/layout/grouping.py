"""Which columns tell one series from another: those under which times stop repeating."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np
import polars as pl

from batchlens.core.arrays import Array, Floats
from batchlens.core.runtime.progress import report_progress
from batchlens.readers.layout import names

_JUDGED_ROWS = 300_000
_TURNS = 2000
_MOST_CANDIDATES = 8
_TIME = " "


def find_series_columns(
    labels: Mapping[str, pl.Series], numbers: Mapping[str, Floats], times: Array | None
) -> tuple[str, ...]:
    hinted = [name for name in labels if names.names_series(name)]
    if times is not None and not _is_strictly_monotonic(times):
        whole = [
            name
            for name, values in numbers.items()
            if len(numbers) > 1
            and name not in labels
            and (_is_whole(values[:1000]) or names.names_place(name))
        ]
        ranked = [n for n in dict.fromkeys([*hinted, *labels, *whole]) if not names.names_time(n)]
        columns = {
            name: labels[name].to_physical() if name in labels else pl.Series(numbers[name])
            for name in ranked[:_MOST_CANDIDATES]
        }
        if columns and (found := _ending_repeats(columns, times, hinted, whole)):
            return found
        if restarting := [name for name in columns if _starts_again(columns[name], times)]:
            return (restarting[0],)
    for name in hinted:
        codes = labels[name].to_physical()
        groups = codes.n_unique()
        # A column "sensor" or "meter" can hold readings as well as names.
        is_id = name not in numbers or names.names_identifier(name)
        is_id = is_id or codes.rle_id().max() == groups - 1
        if 1 < groups <= len(codes) / 2 and is_id and set(numbers) - {name}:
            return (name,)
    for name, cells in labels.items():
        if times is not None and set(numbers) - {name} and _takes_turns(cells, times):
            return (name,)
    return ()


def _starts_again(key: pl.Series, times: Array) -> bool:
    """Whether the time goes back only where the key changes, and over the same stretch again."""
    key, times = key.head(_JUDGED_ROWS), times[:_JUDGED_ROWS]
    firsts = np.flatnonzero(np.diff(key.rle_id().to_numpy())) + 1
    falls = np.flatnonzero(times[1:] < times[:-1]) + 1
    if not 0 < len(falls) <= len(times) / 4 or key.n_unique() <= len(firsts):
        return False
    low, high = (ends.reduceat(times, np.r_[0, firsts]) for ends in (np.minimum, np.maximum))
    overlaps = (low[1:] < high[:-1]) & (high[1:] > low[:-1])
    return bool(np.isin(falls, firsts).all() and overlaps.mean() > 0.5)


def _takes_turns(key: pl.Series, times: Array) -> bool:
    """Sensors that are read one just after another, and then again after a long pause."""
    codes, times = key.head(_TURNS).to_physical(), times[:_TURNS]
    count = codes.n_unique()
    if not 1 < count <= len(codes) / 4:
        return False
    rows = pl.DataFrame({"key": codes, _TIME: times})
    own = rows.select(pl.col(_TIME).diff().over("key").drop_nulls().abs()).to_series().to_numpy()
    step = np.median(own)
    is_steady = np.mean(np.abs(own - step) < 0.1 * step) > 0.8
    return bool(is_steady and 0 < 2 * count * np.quantile(np.abs(np.diff(times)), 0.4) < step)


def _is_strictly_monotonic(times: Array) -> bool:
    return bool((times[1:] > times[:-1]).all() or (times[1:] < times[:-1]).all())


def _is_whole(values: Floats) -> bool:
    return bool((values == np.rint(values)).all())


def _ending_repeats(
    columns: Mapping[str, pl.Series], times: Array, hinted: Sequence[str], whole: Sequence[str]
) -> tuple[str, ...]:
    rows = pl.DataFrame({**columns, _TIME: times})
    if len(rows) > _JUDGED_ROWS:
        # All the rows of some times, so that repeats stay repeats.
        some = rows.filter(pl.col(_TIME).hash() % (len(rows) // _JUDGED_ROWS + 1) == 0)
        rows = some if len(some) else rows
    per_time = rows[_TIME].unique_counts().to_numpy()
    repeats = len(rows) - len(per_time)
    # Where only a few times repeat, as when the clocks go back, any column would end that.
    candidates = (
        list(columns) if repeats >= 0.1 * len(rows) else [n for n in hinted if n in columns]
    )
    for size in range(1, 4 if repeats else 0):
        fits: list[tuple[bool, int, int, int, tuple[str, ...]]] = []
        for key in combinations(candidates, size):
            report_progress("Telling the series apart")
            groups = rows.n_unique(key)
            # A count such as sales can end the repeats too, but takes many more values.
            limit = 1.25 * per_time.max() if set(key) & set(whole) else len(times) / 2
            if groups <= min(limit, len(times) / 2):
                left = len(rows) - rows.n_unique([*key, _TIME])
                if left <= repeats / 3:
                    fits.append((not set(key) <= set(hinted), left, groups, len(fits), key))
        if fits:
            return min(fits)[-1]
    return ()
