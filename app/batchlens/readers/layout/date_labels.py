"""Labels that can be read as months of some year, but mean something else."""

import re
from collections.abc import Sequence

import numpy as np

from batchlens.core.arrays import Array

_NEARLY_A_YEAR = 330 * 86400e6
_JUDGED_CELLS = 40
_SHORTEST_MONTH = 28


def are_labels(cells: Sequence[str], times: Array) -> bool:
    """`times` are the cells read as dates, in microseconds and in the file's order."""
    return _are_seasons(cells[:_JUDGED_CELLS]) or _are_days_without_a_year(cells, times)


def _are_seasons(cells: Sequence[str]) -> bool:
    """2008-09 and then 2009-10 are labels of two years each, not September and October."""
    spans = [re.fullmatch(r"(\d{4})[-/](\d\d)", cell) for cell in set(cells)]
    return len(spans) > 1 and all(s and (int(s[1]) + 1) % 100 == int(s[2]) for s in spans)


def _are_days_without_a_year(cells: Sequence[str], times: Array) -> bool:
    """Mar 13 and Mar 14 are not March of 2013 and of 2014, while Mar 90 is March of 1990."""
    short = [match for cell in cells if (match := re.fullmatch(r"\D+(\d\d)|(\d\d?)-\D+", cell))]
    numbers = {int(match[1] or match[2]) for match in short}
    if 2 * len(short) <= len(cells) or max(numbers) > 31:
        return False
    # 15-Jan, 15-Feb and so on could be the middle of each month.
    if len(numbers) == 1 and short[0][2]:
        return True
    # The days of several months, read as years, fill in each other's gaps once they are sorted.
    steps = np.abs(np.diff(times if max(numbers) >= _SHORTEST_MONTH else np.sort(times)))
    return not steps.any() or bool(np.median(steps[steps > 0]) > _NEARLY_A_YEAR)
