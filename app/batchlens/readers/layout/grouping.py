"""Which columns tell one series from another: above all, those under which times stop repeating."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import combinations, islice

import numpy as np
import polars as pl

from batchlens.core.arrays import Array, Floats
from batchlens.core.errors import Remedy
from batchlens.core.runtime.progress import report_progress
from batchlens.readers.layout import names
from batchlens.readers.layout.scoring import Candidate, choose
from batchlens.readers.tables.series_ids import numbered

Key = tuple[str, ...]

_JUDGED_ROWS = 300_000
_FIRST_ROWS = 2000
_MOST_CANDIDATES = 8
_SHORTEST_RUN = 10
_TIME = " "


def find_series_columns(
    labels: Mapping[str, pl.Series],
    numbers: Mapping[str, Floats],
    times: Array | None,
    first_column: str,
    file_name: str,
) -> Key:
    columns = {name: labels[name].to_physical() for name in labels if set(numbers) - {name}}
    clues: dict[Key, dict[str, float]] = defaultdict(dict)
    for name, codes in columns.items():
        if names.names_series(name) and _is_id(codes, name, name in numbers):
            clues[name,]["possible"] = 1
        if times is not None and _takes_turns(codes, times):
            clues[name,]["read_in_turn"] = 1
    if times is not None and not _is_strictly_monotonic(times):
        columns = _candidates(columns, numbers)
        for key, found in _ending_repeats(columns, times, set(columns) - set(labels)).items():
            clues[key] |= found
        for name, codes in columns.items():
            if _starts_again(codes, times, name == first_column):
                clues[name,]["time_starts_again"] = 1

    def propose(key: Key) -> Candidate[Key]:
        if "ends_repeats" not in clues[key]:
            return Candidate(key, clues[key])
        found = {"named": all(map(names.names_series, key)), "words": not set(key) & set(numbers)}
        answer = Remedy(f"A series for each {' and '.join(key)}", {"series_column": key})
        return Candidate(key, clues[key] | found, answer)

    def partition(key: Key) -> bytes:
        return numbered([columns[name].head(_JUDGED_ROWS) for name in key])[0].tobytes()

    doubt = f"In {file_name}, times repeat, and more than one column could tell the series apart."
    return choose(map(propose, list(clues)), doubt, partition) or ()


def _is_id(codes: pl.Series, name: str, holds_numbers: bool) -> bool:
    groups = codes.n_unique()
    # A column "sensor" or "meter" can hold readings as well as names.
    is_name = not holds_numbers or names.names_identifier(name) or len(codes.rle()) == groups
    return 1 < groups <= len(codes) / 2 and is_name


def _candidates(
    words: Mapping[str, pl.Series], numbers: Mapping[str, Floats]
) -> dict[str, pl.Series]:
    """Words, then whole numbers, then other numbers that repeat, such as depths."""
    ranks = {name: 0 if names.names_series(name) else 1 for name in words}
    for name, values in islice(numbers.items(), 100 if len(numbers) > 1 else 0):
        some = values[:_FIRST_ROWS]
        if (some == np.rint(some)).all() or names.names_place(name):
            ranks.setdefault(name, 2)
        elif 2 * len(np.unique(some)) <= len(some):
            ranks.setdefault(name, 3)
    ranked = sorted((n for n in ranks if not names.names_time(n)), key=ranks.__getitem__)
    return {n: words[n] if n in words else pl.Series(numbers[n]) for n in ranked[:_MOST_CANDIDATES]}


def _starts_again(key: pl.Series, times: Array, is_first_column: bool) -> bool:
    """Whether the time goes back only where the key changes, and over the same stretch again."""
    key, times = key.head(_JUDGED_ROWS), times[:_JUDGED_ROWS]
    firsts = np.flatnonzero(np.diff(key.rle_id().to_numpy())) + 1
    falls = np.flatnonzero(times[1:] < times[:-1]) + 1
    if not 0 < len(falls) <= len(times) / 4:
        return False
    if is_first_column and (len(firsts) + 1) * _SHORTEST_RUN <= len(times):
        # Each device may have a clock of its own.
        return bool(len(firsts) and np.isin(firsts, falls).mean() > 0.25)
    if key.n_unique() <= len(firsts):
        return False
    low, high = (ends.reduceat(times, np.r_[0, firsts]) for ends in (np.minimum, np.maximum))
    overlaps = (low[1:] < high[:-1]) & (high[1:] > low[:-1])
    return bool(np.isin(falls, firsts).all() and overlaps.mean() > 0.5)


def _takes_turns(codes: pl.Series, times: Array) -> bool:
    """Sensors that are read one just after another, and then again after a long pause."""
    codes, times = codes.head(_FIRST_ROWS), times[:_FIRST_ROWS]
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


def _ending_repeats(
    columns: Mapping[str, pl.Series], times: Array, numeric: set[str]
) -> dict[Key, dict[str, float]]:
    """The keys of fewest columns under which most repeated times are no repeats."""
    rows = pl.DataFrame({**columns, _TIME: times})
    if len(rows) > _JUDGED_ROWS:
        # All the rows of some times, so that repeats stay repeats.
        some = rows.filter(pl.col(_TIME).hash() % (len(rows) // _JUDGED_ROWS + 1) == 0)
        rows = some if len(some) else rows
    per_time = rows[_TIME].unique_counts().to_numpy()
    repeats = len(rows) - len(per_time)
    # Where only a few times repeat, as when the clocks go back, any column would end that.
    candidates = [n for n in columns if repeats >= 0.1 * len(rows) or names.names_series(n)]
    for size in range(1, 4 if repeats else 0):
        found = {}
        for key in combinations(candidates, size):
            report_progress("Telling the series apart")
            groups = rows.n_unique(key)
            # A count such as sales can end the repeats too, but takes many more values.
            limit = 1.25 * per_time.max() if numeric & set(key) else len(times)
            if groups > min(limit, len(times) / 2):
                continue
            if (left := (len(rows) - rows.n_unique([*key, _TIME])) / repeats) <= 1 / 3:
                found[key] = {
                    "ends_repeats": 1,
                    "repeats_left": left + 0.5 * (left > 0),
                    "surplus_series": min(4, np.log2(groups / per_time.max())),
                    "regular": _is_regular(rows.select(key).hash_rows().to_numpy(), groups),
                }
        if found:
            return found
    return {}


def _is_regular(codes: Array, groups: int) -> bool:
    """Each series in one run of rows, or all of them in the same order again."""
    return any(np.mean(codes[n:] == codes[:-n]) > 0.7 for n in (1, groups) if n < len(codes))
