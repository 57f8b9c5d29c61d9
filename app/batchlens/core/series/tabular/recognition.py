"""Whether a table's rows are independent examples, and which column holds their labels."""

import re
from statistics import NormalDist

import numpy as np
import polars as pl

from batchlens.core.arrays import Floats, Ints
from batchlens.core.recipe import SETTINGS, Recipe
from batchlens.core.recipe.settings.declaration import Kind
from batchlens.core.recipe.stages import Stages
from batchlens.core.series.columns import left_out_by_default, survey
from batchlens.core.series.row_order import put_in_order
from batchlens.core.series.table import Series

# What a table of independent rows can be told, of all that is for series.
_FOR_ROWS_TOO = {"decimal", "units", "features", "categories", "missing", "fill", "scale"}
SERIES_SETTINGS = frozenset(
    name
    for name, declared in SETTINGS.items()
    if declared.about.kinds == (Kind.SERIES,) and name not in _FOR_ROWS_TOO
)
_LABEL_NAME = re.compile(r"(class|target)?[ _]?(labels?|class|target|outcome)", re.I)
# Fewer rows cannot show that there is no relation. A label makes the case easier.
_FEWEST_ROWS, _FEWEST_LABELLED_ROWS = 100, 50
_BLOCKS, _BLOCK_ROWS, _MOST_COLUMNS = 10, 500, 32
_LAGS = range(1, 6)
# How often a table of unrelated rows is taken for a series.
_FALSE_ALARMS = 0.002
# In a short table chance allows much, so this much between next rows is a relation anyway.
_PLAIN_CORRELATION = 0.35


def _asks_for_series(recipe: Recipe) -> bool:
    is_in_time = recipe.columns.fill == "forward" or recipe.exercise.exercise is not None
    return is_in_time or not SERIES_SETTINGS.isdisjoint(recipe.options())


def are_classes(distinct: int, rows: int) -> bool:
    """Classes come again and again; the values of a quantity seldom do."""
    return distinct <= max(min(rows / 2, 20), rows**0.5)


def likely_label(series: Series) -> str | None:
    """A column that is named so; else a last one of classes; else y; else a first of classes."""
    names = [n for n in series.notes.column_names if n in series.columns or n in series.labels]
    if len(names) < 2:
        return None
    named = [name for name in names if _LABEL_NAME.fullmatch(name)]
    if named or _holds_classes(series, names[-1]):
        return (named or names)[-1]
    by_letter = {name.lower(): name for name in names}
    if "y" in by_letter and "z" not in by_letter:
        return by_letter["y"]
    stands_out = not any(_holds_classes(series, name) for name in names[1:_MOST_COLUMNS])
    return names[0] if stands_out and _holds_classes(series, names[0]) else None


def is_tabular(series: Series, recipe: Recipe, stages: Stages) -> bool:
    """As the recipe says, or else as the table shows."""
    options = recipe.read_options
    if options.kind or _asks_for_series(recipe):
        return options.kind == "tabular"
    return stages.run(has_independent_rows, series, options.label_column)


def has_independent_rows(series: Series, label_column: str | None) -> bool:
    """There is no time, and no column says more of the next rows than chance would."""
    if series.time is not None or series.steps is not None:
        return False
    label = label_column or likely_label(series)
    label = label if label in series.columns or label in series.labels else None
    if len(series) < (_FEWEST_LABELLED_ROWS if label else _FEWEST_ROWS):
        return False
    table, timeline, rows = survey(series), put_in_order(series), _sampled_rows(len(series))
    groups = series.groups
    # Series come in runs or take turns; the words of a mere category come at random.
    if groups is not None and _are_autocorrelated(_ranks(pl.Series(groups[rows]))[None]):
        return False
    rows, left_out = timeline.file_rows(rows), left_out_by_default(table, timeline)
    names = [name for name in table.columns if name != label and name not in left_out]
    names = names[:: len(names) // (_MOST_COLUMNS + 1) + 1]
    columns = [_ranks(pl.Series(table.columns[name][rows])) for name in names]
    if label:
        labels = _ranks(_cells(series, label).gather(rows))
        classes = np.unique(labels, return_inverse=True)[1]
        is_sorted = np.count_nonzero(np.diff(classes)) == classes.max()
        if groups is None and is_sorted and are_classes(classes.max() + 1, len(rows)):
            groups = np.zeros(len(series), np.int64)
            groups[rows] = classes
        else:
            columns.append(labels)
    if groups is not None:
        # Neighbours of one class or group are alike for that reason alone.
        own = groups[rows]
        sizes = np.bincount(own)[own]
        columns = [column - np.bincount(own, column)[own] / sizes for column in columns]
    varying = [column for column in columns if column.std() > 1e-9]
    return len(varying) >= (1 if label else 2) and not _are_autocorrelated(np.array(varying))


def _cells(series: Series, name: str) -> pl.Series:
    if name in series.columns:
        return pl.Series(series.columns[name])
    return series.labels[name].cast(pl.String)


def _holds_classes(series: Series, name: str) -> bool:
    cells = _cells(series, name).gather(_sampled_rows(len(series))).drop_nulls()
    if name in series.columns:
        cells = cells.drop_nans()
        if (cells != cells.round()).any():
            return False
    return cells.n_unique() > 1 and are_classes(cells.n_unique(), len(cells))


def _sampled_rows(count: int) -> Ints:
    """Runs of neighbours from all over the table."""
    if count <= _BLOCKS * _BLOCK_ROWS:
        return np.arange(count)
    firsts = np.linspace(0, count - _BLOCK_ROWS, _BLOCKS).astype(np.int64)
    return (firsts[:, None] + np.arange(_BLOCK_ROWS)).ravel()


def _ranks(cells: pl.Series) -> Floats:
    """Around 0, which is also what a missing value gets. Outliers mean little to ranks."""
    ranks = (cells.fill_nan(None) if cells.dtype.is_float() else cells).rank()
    return (ranks - (ranks.count() + 1) / 2).fill_null(0).to_numpy()


def _are_autocorrelated(columns: Floats) -> bool:
    """Products of neighbours add up to 0 by chance, give or take the root of their squares.

    That holds for a column of rare values too, where one coincidence is a high correlation.
    """
    products = [columns[:, lag:] * columns[:, :-lag] for lag in _LAGS]
    sums = np.array([each.sum(axis=1) for each in products])
    scores = sums / np.sqrt([np.square(each).sum(axis=1) for each in products]).clip(min=1e-9)
    limit = NormalDist().inv_cdf(1 - _FALSE_ALARMS / (2 * scores.size))
    is_plain = (sums[0] > _PLAIN_CORRELATION * np.square(columns).sum(axis=1)) & (scores[0] > 2)
    return bool(np.abs(scores).max() > limit or is_plain.any())
