"""Small tables of readings, made in memory."""

import numpy as np
import pandas as pd

from batchlens.core.recipe import Recipe
from batchlens.core.recipe.stages import Stages
from batchlens.core.series.building import build_series_feed
from batchlens.core.series.table import Series
from batchlens.readers.opening import open_feed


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


def feed_of_frame(frame, folder, **options):
    frame.to_csv(folder / "frame.csv", index=False)
    return open_feed(folder / "frame.csv", Recipe().changed(**options))


def rows_as_frame(feed):
    """The rows that windows are cut from, by series and time."""
    timeline = feed.timeline
    rows = np.arange(len(timeline))
    index = [timeline.group_names[timeline.groups_of(rows)], timeline.time_values(rows)]
    columns = feed.prepared.final.table.columns
    return pd.DataFrame({name: timeline.in_order(one[:]) for name, one in columns.items()}, index)


def shops(seed=0, days=40):
    """Three shops that open on different days, with a day's rows side by side."""
    random = np.random.default_rng(seed)
    frames = [
        pd.DataFrame(
            {
                "date": pd.date_range("2026-01-05", periods=days)[late:],
                "shop": name,
                "region": region,
                "units": (size * (1 + random.random(days - late))).round(2),
                "price": (5 + random.random(days - late)).round(2),
                "promo": random.random(days - late) < 0.3,
                "sky": random.choice(["sun", "rain", "fog"], days - late),
            }
        )
        for name, region, size, late in [
            ("Elm", "west", 10, 0),
            ("Ash", "east", 90, 2),
            ("Oak", "west", 40, 5),
        ]
    ]
    return pd.concat(frames).sort_values("date", kind="stable", ignore_index=True)
