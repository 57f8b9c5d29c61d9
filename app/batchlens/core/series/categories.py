"""Words as numbers: true and false become 1 and 0, and any other words their sorted places."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from batchlens.core.arrays import Floats
from batchlens.core.batch.spellings import other_spellings
from batchlens.core.errors import InputError
from batchlens.core.recipe.settings.series import code_text
from batchlens.core.series.columns import NumericColumn, among, named_columns
from batchlens.core.series.readings import Readings
from batchlens.core.series.table import Series

# For 0 and 1, in any letter case, and even where only one of a pair occurs.
BOOLEANS = (("false", "true"), ("no", "yes"), ("n", "y"), ("f", "t"), ("off", "on"))
# Beside other words these may be names, as NA is of a region.
_NEITHER = {"na", "n/a", "nan", "null", "none", "-", "?"}


def word_columns(series: Series) -> tuple[str, ...]:
    return (*series.labels, *series.key_names)


def words_of(series: Series, name: str) -> pl.Series:
    """In file order, with null for an empty cell."""
    if name in series.labels:
        return series.labels[name].cast(pl.String).replace("", None)
    assert series.groups is not None
    if len(series.key_names) > 1 and any(
        one.count(" / ") >= len(series.key_names) for one in series.group_names
    ):
        raise InputError(
            f"{name!r} cannot be used apart from the other series columns, since one of their "
            "cells holds ' / '. Replace that in the file."
        )
    return pl.Series(name, key_cells(series, name)).gather(np.asarray(series.groups))


def key_cells(series: Series, name: str) -> list[str]:
    """What one of the series columns holds for each of the `group_names`."""
    keys = series.key_names
    parts = (group.split(" / ", len(keys) - 1) for group in series.group_names)
    return [one[min(keys.index(name), len(one) - 1)] for one in parts]


def with_categories(
    readings: Readings, named: tuple[str, ...], numbered: tuple[str, ...]
) -> Readings:
    """Adds the `named` columns of words or steps. Those in `numbered` hold categories too."""
    series = readings.timeline.series
    wanted = among(word_columns(series), (*named, *numbered))
    readings = readings.with_columns({n: _of_words(n, words_of(series, n)) for n in wanted})
    layout = series.notes.layout
    if layout and layout.step_column and among([layout.step_column], named):
        # A machine's age in cycles is both its time and a reading.
        assert series.steps is not None
        steps = NumericColumn.of(layout.step_column, np.asarray(series.steps))
        readings = readings.with_columns({steps.name: steps})
    columns = named_columns(readings.table, numbered, "categories")
    return readings.with_columns({c.name: _of_numbers(c) for c in columns if not c.categories})


def _of_words(name: str, cells: pl.Series) -> NumericColumn:
    words: Sequence[str] = cells.drop_nulls().unique().to_list()
    if pl.Series(words, dtype=pl.String).cast(pl.Float64, strict=False).is_not_null().all():
        return NumericColumn.of(name, cells.cast(pl.Float64).to_numpy())
    said = {word.lower() for word in words} - _NEITHER
    if pair := next((pair for pair in BOOLEANS if said and said <= set(pair)), None):
        names = list(pair)
        codes = {word: names.index(word.lower()) for word in words if word.lower() in said}
    else:
        usual = other_spellings(cells)
        names = sorted(set(words) - usual.keys())
        places = {word: place for place, word in enumerate(names)}
        codes = {word: places[usual.get(word, word)] for word in words}
    values = cells.replace_strict(codes, default=None, return_dtype=pl.Float64).to_numpy()
    return NumericColumn.of(name, values, tuple(names))


def _of_numbers(column: NumericColumn) -> NumericColumn:
    values = column[:]
    numbers = np.unique(values[~np.isnan(values)])
    codes: Floats = np.where(np.isnan(values), np.nan, numbers.searchsorted(values))
    return NumericColumn.of(column.name, codes, tuple(map(code_text, numbers.tolist())))
