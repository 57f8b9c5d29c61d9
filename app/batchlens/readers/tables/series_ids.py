"""From the cells that name a series to its number. "Pump A" and "pump  a" are one series."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from batchlens.core.arrays import Array, Ints
from batchlens.core.runtime.progress import report_progress


def filled_down(cells: pl.Series, times: Array | None) -> pl.Series:
    """A pivot table or a merged cell names a series only on its first row."""
    if times is None or not len(cells) / 2 < cells.null_count() < len(cells) or cells[0] is None:
        return cells
    named = cells.is_not_null().arg_true().to_numpy()[1:]
    rises = np.count_nonzero(times[1:] > times[:-1]) > len(times) / 2
    starts_again = (np.less_equal if rises else np.greater_equal)(times[named], times[named - 1])
    return cells.forward_fill() if len(named) and starts_again.mean() > 0.5 else cells


def number_groups(
    columns: Sequence[pl.Series], times: Array | None
) -> tuple[Ints, tuple[str, ...]]:
    """Each row's group, numbered in order of first appearance, and the groups' names."""
    groups, firsts = numbered([column.to_physical() for column in columns])
    spellings = [column.gather(firsts).cast(pl.String) for column in columns]
    plain = [part.str.normalize("NFKC").str.replace_all(r"\s+", " ") for part in spellings]
    plain = [part.str.strip_chars_end(".\0") for part in plain]
    meant, _ = numbered([part.str.to_lowercase() for part in plain])
    if meant.max() + 1 < len(firsts):
        if _case_is_meant(plain) or _share_times(groups, meant, times):
            meant, _ = numbered(plain)
        by_use = np.lexsort((-np.bincount(groups), meant))
        commonest = by_use[np.unique(meant[by_use], return_index=True)[1]]
        groups, spellings = meant[groups], [part.gather(commonest) for part in spellings]
    parts = [part.fill_null("(blank)").str.strip_suffix(".0") for part in spellings]
    return groups, tuple(map(" / ".join, zip(*parts, strict=True)))


def numbered(columns: Sequence[pl.Series]) -> tuple[Ints, pl.Series]:
    """A number for each different row, and the row in which each number first appears."""
    keys = pl.DataFrame([column.alias(str(index)) for index, column in enumerate(columns)])
    rows = keys.with_row_index("row")
    firsts = rows.unique(keys.columns, keep="first", maintain_order=True).with_row_index("group")
    report_progress("Numbering the series")
    joined = keys.join(
        firsts.drop("row"), keys.columns, how="left", nulls_equal=True, maintain_order="left"
    )
    return joined["group"].to_numpy().astype(np.int32), firsts["row"]


def _case_is_meant(spellings: Sequence[pl.Series]) -> bool:
    """Nobody types "aBc" for "abC", and in a code as short as "mW" the case tells."""
    for part in spellings:
        names = part.drop_nulls().unique().rename("name").to_frame()
        name = pl.col("name")
        lower = name.str.to_lowercase()
        rivals = names.filter(pl.len().over(lower) > 1)
        is_odd = name.str.contains(r"\p{Ll}\p{Lu}").sum().over(lower) > 1
        if rivals.select((is_odd | (name.str.len_chars() < 3)).any()).item():
            return True
    return False


def _share_times(groups: Ints, meant: Ints, times: Array | None) -> bool:
    """Whether two spellings have readings at the same times, as two series would."""
    if times is None:
        return False
    is_rival = (np.bincount(meant) > 1)[meant][groups]
    rivals = pl.DataFrame({"group": groups[is_rival], "time": times[is_rival]}).unique()
    rivals = rivals.with_columns(meant=meant[rivals["group"].to_numpy()])
    is_shared = rivals.select("meant", "time").is_duplicated().to_numpy()
    group = rivals["group"].to_numpy()
    return bool((2 * np.bincount(group, is_shared) > np.bincount(group)).any())
