"""Small tables of readings, made in memory."""

import numpy as np

from batchlens.core.recipe import Recipe
from batchlens.core.recipe.stages import Stages
from batchlens.core.series.feed import build_series_feed
from batchlens.core.series.table import Series


def table(time=None, groups=None, **others):
    """Keywords that `Series` does not have are columns. The first row is on line 2."""
    fields = {
        name: others.pop(name) for name in ("steps", "utc_offsets", "notes") if name in others
    }
    columns = {name: np.array(values, float) for name, values in others.items()}
    if not columns:
        count = len(fields["steps"] if time is None else time)
        columns = {"value": np.arange(count) + 0.5}
    if time is not None:
        fields["time"] = np.array(time, "datetime64[us]")
    if groups is not None:
        names = tuple(dict.fromkeys(groups))
        fields["groups"] = np.array([names.index(name) for name in groups])
        fields["group_names"] = tuple(map(str, names))
    return Series(columns, np.arange(len(next(iter(columns.values())))) + 2, **fields)


def hours(numbers):
    return np.datetime64("2025-06-02T00", "us") + np.array(numbers) * np.timedelta64(1, "h")


def feed_of(series, **options):
    return build_series_feed(series, Recipe().changed(**options), Stages())


def everything(feed):
    return feed.gather(np.arange(feed.item_count)).arrays()
