"""What the first columns of a table without a header are, from their numbers alone."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from batchlens.core.arrays import Array, Floats
from batchlens.readers.tables.table import Table

# The lowest and the highest year, month, day, hour, minute and second.
_RANGES = ((1700, 2100), (1, 12), (1, 31), (0, 24), (0, 59), (0, 59))
_SHORTEST_RUN = 10


def date_parts(table: Table) -> tuple[str, ...]:
    """Year, month and so on: as many leading columns as it takes to make every row later."""
    moment: Floats = np.zeros(1)
    for count, (values, (low, high)) in enumerate(zip(_leading(table), _RANGES, strict=False), 1):
        if not low <= values.min() <= values.max() <= high:
            break
        steps = np.diff(moment := moment * 100 + values)
        if len(steps) > 3 and np.mean(steps > 0) > 0.9:
            return table.names[:count] if count > 1 else ()
    return ()


def unit_and_cycle(table: Table) -> tuple[str, ...]:
    """A number for each run of rows, then a count that starts again with each run."""
    columns = _leading(table)
    if len(columns) < 2 or len(table.names) < 3:
        return ()
    units, cycles = columns[:2]
    same = np.diff(units) == 0
    counts = np.where(same, np.diff(cycles) == 1, cycles[1:] == cycles[0])
    return table.names[:2] if cycles[0] in (0, 1) and counts.all() and same.sum() > 3 else ()


def leading_count(table: Table) -> int:
    """In how many columns at the left to look for a time that no name announces."""
    has_id = _is_unnamed(table) and 2 * table.sample.to_series().n_unique() <= len(table.sample)
    return 3 if has_id else 1


def id_before_time(
    table: Table, times: Array | None, numbers: Mapping[str, Floats]
) -> tuple[str, ...]:
    """A whole number in the first column that never changes, or with which time starts again."""
    first = table.names[0]
    if not (_is_unnamed(table) and times is not None and first in numbers and len(numbers) > 1):
        return ()
    ids = numbers[first]
    changes = np.flatnonzero(np.diff(ids))
    if (len(changes) + 1) * _SHORTEST_RUN > len(ids) or (ids % 1).any():
        return ()
    return (first,) if not len(changes) or (times[changes + 1] <= times[changes]).any() else ()


def _is_unnamed(table: Table) -> bool:
    return table.grid is not None and not table.grid.header_line


def _leading(table: Table) -> list[Floats]:
    """The columns of whole numbers at the left."""
    if not _is_unnamed(table):
        return []
    numbers = table.sample[:, : len(_RANGES)].cast(pl.Float64, strict=False)
    columns = []
    for column in numbers.drop_nulls(table.names[0]):
        values = column.to_numpy()
        if not len(values) or (values != np.rint(values)).any() or np.isinf(values).any():
            break
        columns.append(values)
    return columns
