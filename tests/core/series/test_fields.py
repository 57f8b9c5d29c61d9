"""Known, static and calendar inputs, labels, and the latest windows."""

import numpy as np
import pandas as pd
import pytest

from batchlens.core.errors import InputError
from tests.series_tables import everything, feed_of, feed_of_frame, hours, shops, table


@pytest.mark.parametrize("seed", range(4))
def test_every_field_holds_what_pandas_finds_at_the_index(tmp_path, seed):
    frame, window, horizon = shops(seed), 2 + seed, 4 - seed
    options = {"known": "price,promo", "static": "region,shop", "calendar": "weekday,day,month"}
    feed = feed_of_frame(
        frame,
        tmp_path,
        features="units,sky",
        target="units",
        window=window,
        horizon=horizon,
        stride=3,
        **options,
    )
    batch, index, dates = everything(feed), feed.index(), frame["date"].dt
    frame = frame.assign(weekday=dates.day_of_week, day=dates.day, month=dates.month)
    frame.index = pd.MultiIndex.from_frame(frame[["shop", "date"]])
    for name in ("sky", "region", "shop"):
        frame[name] = frame[name].astype("category").cat.codes
    assert index["x_future_columns"].tolist() == ["price", "promo", "weekday", "day", "month"]
    for row, (shop, origin) in enumerate(
        zip(index["series_id"], index["origin_time"], strict=True)
    ):
        own = frame.loc[shop].astype({"promo": int})
        past, future = own[:origin].tail(window), own[origin:][1 : horizon + 1]
        np.testing.assert_array_equal(index["target_time"][row], future.index)
        for field, rows in {"x": past, "y": future, "x_future": future, "static": past[:1]}.items():
            wanted = rows[index[f"{field}_columns"]].to_numpy("float32")
            np.testing.assert_array_equal(batch[field][row].ravel(), wanted.ravel())


def test_the_default_targets_are_not_known_in_advance(tmp_path):
    feed = feed_of_frame(
        shops(), tmp_path, known="price,promo", calendar="weekday", static="region"
    )
    assert (feed.inputs.names, feed.targets.names) == (
        ("units", "price", "promo", "weekday"),
        ("units",),
    )


def test_categories_are_not_scaled_and_spellings_are_one(tmp_path):
    frame = shops().assign(
        open="Yes", size=lambda one: one["shop"].map({"Elm": 7, "Ash": 30, "Oak": 9})
    )
    frame.loc[0, "sky"] = "Sun"
    options = {"features": "sky,open,size", "categories": "size", "scale": "standard", "window": 1}
    feed = feed_of_frame(frame, tmp_path, **options)
    assert everything(feed)["x"][0, 0].tolist() == [2, 1, 0]
    assert feed.describe()["columns"]["sky"]["categories"] == ["fog", "rain", "sun"]


@pytest.mark.parametrize(
    ("words", "numbers"),
    [
        (["TRUE", "NA", "FALSE"], [1, np.nan, 0]),
        (["N", "F", "T"], [1, 0, 2]),
        (["NA", "EU", "EU"], [1, 0, 0]),
    ],
)
def test_only_a_pair_of_truth_words_is_boolean(tmp_path, words, numbers):
    frame = pd.DataFrame({"time": hours(range(9)), "v": np.arange(9) * 1.5, "flag": words * 3})
    feed = feed_of_frame(frame, tmp_path, features="v,flag")
    np.testing.assert_array_equal(feed.inputs.columns[1][:3], numbers)


def test_a_static_value_may_be_given_once():
    series = table(
        groups="aaabbb", v=np.arange(6) * 1.5, area=[4, np.nan, np.nan, np.nan, 9, np.nan]
    )
    batch = everything(feed_of(series, static="area", window=1, time_first=True))
    assert (batch["static"].tolist(), batch["x"].shape) == ([[4], [4], [9], [9]], (1, 4, 1))


@pytest.mark.parametrize("seed", range(4))
def test_a_window_has_one_label_or_is_dropped(tmp_path, seed):
    random = np.random.default_rng(seed)
    doing = pd.Series(random.choice(["walk", "sit", None], 20).repeat(random.integers(1, 9, 20)))
    frame = pd.DataFrame({"time": hours(range(len(doing))), "doing": doing})
    frame["tilt"] = random.normal(size=len(frame))
    feed = feed_of_frame(frame, tmp_path, label_column="doing", window=3, horizon=0, fill="forward")
    is_steady = (doing == doing.shift(1)) & (doing == doing.shift(2))
    assert [feed.class_names[n] for n in everything(feed)["labels"]] == doing[is_steady].tolist()
    assert feed.inputs.names == ("tilt",)
    assert feed.items.ledger.dropped["mixed labels"] > 0


@pytest.mark.parametrize(("labels", "dtype"), [([3, 1], "int64"), ([0.5, 2], "float32")])
def test_whole_series_with_numbers_for_labels(labels, dtype):
    series = table(
        groups="aabbbcc", v=np.arange(7) * 1.5, grade=[labels[0]] * 2 + [labels[1]] * 3 + [0, 1]
    )
    batch = everything(feed_of(series, label_column="grade", whole_series=True, scale="minmax"))
    assert (batch["labels"].tolist(), batch["labels"].dtype, batch["x"].shape) == (
        labels,
        dtype,
        (2, 3, 1),
    )


def test_a_target_at_the_last_step_is_no_default_feature():
    series = table(wear=[0.5, 0.7, 0.8, 0.95], life=[30, 20, 10, 0])
    feed = feed_of(series, target="life", horizon=0, window=2, split="0.75,0.25", part="test")
    assert (feed.inputs.names, everything(feed)["y"].tolist()) == (("wear",), [[[0]]])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"target": "units", "known": "units"}, "must predict"),
        ({"label_column": "sky", "features": "sky,units"}, "must predict"),
        ({"static": "price"}, "changes within 'Elm'"),
        ({"known": "units,price"}, "Name a --target"),
        ({"known": "prono"}, "Did you mean 'promo'"),
        ({"known": "prize"}, "Did you mean 'price'"),
    ],
)
def test_refusals(tmp_path, options, words):
    with pytest.raises(InputError, match=words):
        feed_of_frame(shops(), tmp_path, **options)


@pytest.mark.parametrize("frequency", ["15min", "D", "B", "W", "MS", "ME", "QS", "YE", "bh"])
def test_the_latest_window_looks_ahead_as_pandas_counts(frequency):
    times = pd.date_range("1990-01-01", periods=130 + 7, freq=frequency)
    feed = feed_of(table(times[:-7]), latest=True, window=4, horizon=7, calendar="month")
    batch = everything(feed)
    np.testing.assert_array_equal(feed.index()["target_time"], [times[-7:]])
    assert list(batch) == ["x", "x_future"]
    assert batch["x"][0, :, 0].tolist() == [126.5, 127.5, 128.5, 129.5]
    assert batch["x_future"].ravel().tolist() == times[-7:].month.tolist()


def test_the_latest_window_of_a_calendar_alone_ends_with_the_file():
    options = {"features": "hour", "calendar": "hour", "horizon": 0, "window": 2}
    feed = feed_of(table(hours(range(5))), latest=True, **options)
    assert everything(feed)["x"].ravel().tolist() == [3, 4]


def test_the_latest_window_ends_where_the_plans_begin_and_keeps_the_training_scaler(tmp_path):
    frame = shops()
    frame.loc[frame["date"] > "2026-02-10", "units"] = None
    options = {
        "known": "price",
        "horizon": 3,
        "split": "0.7,0.3",
        "scale": "standard",
        "scale_per_series": True,
    }
    feed, trained = (feed_of_frame(frame, tmp_path, latest=one, **options) for one in (True, False))
    assert (feed.index()["origin_time"] == np.datetime64("2026-02-10")).tolist() == [True] * 3
    assert feed.items.shape.window == trained.items.shape.window
    shop_names = feed.index()["series_id"]
    np.testing.assert_array_equal(feed.scaling("y"), trained.scaling("y", shop_names))
    longer = feed_of_frame(frame, tmp_path, latest=True, **options | {"horizon": 4})
    assert "Add a row" in str(longer.why_empty())
    np.testing.assert_array_equal(longer.scaling("y", shop_names), feed.scaling("y"))
