"""Pivoting, merging and resampling, against pandas."""

import numpy as np
import pandas as pd
import pytest

from batchlens.core.errors import InputError
from tests.series_tables import everything, feed_of, feed_of_frame, hours, rows_as_frame, table


def events(seed, unit, count=200):
    random = np.random.default_rng(seed)
    ticks = random.integers(0, 600, count)
    return pd.DataFrame(
        {
            "time": pd.Timestamp("2025-06-02") + pd.to_timedelta(ticks, unit),
            "site": random.choice(["east", "west"], count),
            "a": np.where(random.random(count) < 0.1, np.nan, random.normal(size=count)),
            "b": random.normal(size=count),
        }
    )


def series_of(frame):
    return table(frame["time"], list(frame["site"]), a=frame["a"], b=frame["b"])


GRIDS = {
    "7min": ("min", {"rule": "7min", "closed": "right", "label": "right", "origin": "epoch"}),
    "1h": ("min", {"rule": "1h", "closed": "right", "label": "right"}),
    "1d": ("h", {"rule": "1D"}),
    "1w": ("D", {"rule": "W-MON", "closed": "left", "label": "left"}),
    "1mo": ("D", {"rule": "MS"}),
    "quarter": ("D", {"rule": "QS"}),
}


@pytest.mark.parametrize("how", ["mean", "last", "sum"])
@pytest.mark.parametrize("step", GRIDS)
def test_resampling_agrees_with_pandas(step, how):
    unit, rule = GRIDS[step]
    frame = events(len(step + how), unit)
    got = rows_as_frame(feed_of(series_of(frame), resample=step, aggregate=how, window=1))
    for site, own in frame.sort_values("time", kind="stable").groupby("site"):
        bins = own.set_index("time")[["a", "b"]].resample(**rule)
        wanted = bins.sum(min_count=1) if how == "sum" else bins.agg(how)
        if how == "sum":
            wanted.loc[bins.size() == 0] = 0
        np.testing.assert_array_equal(got.loc[site].index, wanted.index)
        np.testing.assert_allclose(got.loc[site], wanted, atol=1e-12)


@pytest.mark.parametrize("seed", range(8))
def test_no_input_depends_on_a_reading_after_its_origin(seed):
    frame, cut = events(seed, "min"), pd.Timestamp("2025-06-02 05:00")
    changed = frame.assign(b=frame["b"] + 100 * (frame["time"] > cut))
    how = ["mean", "last", "sum"][seed % 3]
    feeds = [
        feed_of(series_of(one), resample="15min", aggregate=how, fill="forward", window=3)
        for one in (frame, changed)
    ]
    early = feeds[0].index()["origin_time"] <= cut
    first, second = (everything(feed)["x"] for feed in feeds)
    assert early.any()
    np.testing.assert_array_equal(first[early], second[early])
    assert (first != second).any()


@pytest.mark.parametrize("how", ["sum", "mean"])
def test_repeats_are_merged_as_pandas_groups_them(how):
    frame = events(3, "h", 900)
    got = rows_as_frame(feed_of(series_of(frame), repeats=how, take_last="b", window=1))
    groups = frame.groupby(["site", "time"])
    a = groups["a"].sum(min_count=1) if how == "sum" else groups["a"].mean()
    np.testing.assert_allclose(got.sort_index(), np.c_[a, groups["b"].last()], atol=1e-12)


def test_a_missing_code_is_not_averaged():
    series = table(hours([1, 1, 2, 3]), v=[4, -9999, 6, 8])
    assert everything(feed_of(series, repeats="mean", missing=-9999, window=2))[
        "x"
    ].ravel().tolist() == [4, 6]


def test_days_follow_the_clock_on_the_wall():
    series = table(hours(range(-7, 41)), utc_offsets=np.full(48, 420), v=np.ones(48))
    got = rows_as_frame(feed_of(series, resample="1d", aggregate="sum", window=1)).loc[""]
    assert (got.index.day.tolist(), got["v"].tolist()) == ([2, 3], [24, 24])


@pytest.mark.parametrize("step", ["1h", "30min"])
@pytest.mark.parametrize("day", ["2025-03-29", "2025-10-25"])
def test_daylight_saving_makes_and_merges_no_step(day, step):
    times = pd.date_range(day, periods=6 * 72, freq="10min", tz="Europe/Berlin")
    readings = pd.Series(np.arange(len(times)) % 17.0, times)
    feed = feed_of(table(times.tz_localize(None), v=readings), resample=step, aggregate="sum")
    wanted = readings.resample(step, closed="right", label="right").sum().tz_localize(None)
    got = rows_as_frame(feed).droplevel(0)["v"]
    assert got.index.tolist() == wanted.index.tolist()
    np.testing.assert_array_equal(got, [np.nan, *wanted.iloc[1:-1], np.nan])
    assert not len(feed.timeline.pace.breaks) + len(feed.timeline.pace.repeats)


def test_steps_that_are_plain_numbers():
    series = table(steps=np.arange(1, 13) * 0.05, v=np.arange(12))
    got = rows_as_frame(feed_of(series, resample="0.15", window=1))
    assert got["v"].tolist() == [1, 4, 7, 10]


def test_a_common_end_gives_a_quiet_series_its_zeros():
    series = table(hours([0, 1, 2, 3, 0, 1]), "aaaabb", v=[1, 2, 3, 4, 5, 6])
    feed = feed_of(series, resample="1h", aggregate="sum", common_end=True, window=1)
    assert rows_as_frame(feed).loc["b", "v"].tolist() == [5, 6, 0, 0]


@pytest.mark.parametrize("limit", [1, 2, 5])
def test_the_limit_on_filling_agrees_with_pandas(limit):
    random = np.random.default_rng(limit)
    values = np.where(random.random(120) < 0.5, np.nan, random.normal(size=120))
    groups = np.repeat([0, 1, 2], 40)
    wanted = pd.Series(values).groupby(groups).ffill(limit=limit).dropna()
    options = {"fill": "forward", "fill_limit": limit, "window": 1, "horizon": 0}
    got = everything(feed_of(table(groups=list(groups), v=values), **options))["x"]
    np.testing.assert_array_equal(got.ravel(), wanted.astype("float32"))


@pytest.mark.parametrize("seed", range(4))
def test_pivoting_agrees_with_pandas(tmp_path, seed):
    random = np.random.default_rng(seed)
    names = ["time", "station", "parameter"]
    levels = [hours(range(20)), ["north", "south"], ["ozone", "wind", "heat"]]
    frame = pd.MultiIndex.from_product(levels, names=names).to_frame(index=False)
    frame["unit"] = frame["parameter"].str[:2]
    frame["height"] = frame["station"].map({"north": 3.5, "south": 9.5})
    frame["value"] = random.normal(size=len(frame)).round(3)
    frame = frame.sample(frac=0.9, random_state=seed)
    options = (
        {"series_column": "station,parameter"} if seed % 2 else {"series_column": "station,unit"}
    )
    got = rows_as_frame(feed_of_frame(frame, tmp_path, pivot="parameter", window=1, **options))
    wanted = frame.pivot_table("value", ["station", "time"], "parameter")
    assert set(got) == {*wanted, "height"}
    np.testing.assert_array_equal(got.sort_index()[list(wanted)], wanted)


def test_a_quantity_read_twice_at_one_time_is_a_repeat(tmp_path):
    frame = pd.DataFrame({"time": hours([0, 0, 1, 1, 1, 2, 2]), "kind": list("pqpqqpq")})
    frame["value"] = [1.5, 20, 2.5, 30, 50, 3.5, 60]
    feed = feed_of_frame(frame, tmp_path, pivot="kind", repeats="mean", window=1)
    assert rows_as_frame(feed).to_numpy().tolist() == [[1.5, 20], [2.5, 40], [3.5, 60]]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"resample": "soon"}, "such as 30s"),
        ({"resample": "0h"}, "such as 30s"),
        ({"resample": "0.001ms"}, "GB of memory"),
        ({"pivot": "sort"}, "not one of"),
        ({"pivot": "value"}, "readings themselves"),
    ],
)
def test_refusals(options, words):
    with pytest.raises(InputError, match=words):
        feed_of(table(hours(range(400))), **options)


@pytest.mark.parametrize("repeats", ["allow", "sum"])
def test_a_pivoted_quantity_without_a_row_sums_to_zero(repeats):
    sales = events(0, "h").assign(a=lambda frame: frame["b"].abs()).drop(columns="b")
    series = table(sales["time"], list(sales["site"]), a=sales["a"])
    feed = feed_of(series, pivot="series", repeats=repeats, resample="1w", aggregate="sum")
    hourly = feed_of(series, pivot="series", repeats=repeats, resample="1h", aggregate="sum")
    wanted = sales.pivot_table("a", "time", "site", "sum").resample("1h").sum()
    for site in ("east", "west"):
        np.testing.assert_allclose(hourly.prepared.final.table.columns[site][:], wanted[site])
        assert feed.prepared.final.table.columns[site][:].sum() == pytest.approx(wanted[site].sum())


def test_an_absent_step_among_plans_is_no_sale_of_zero():
    nan = np.nan
    series = table(
        hours([0, 1, 3, 4, 5, 7]), units=[2, 5, 3, 4, nan, nan], offer=[0, 1, 0, 1, 1, 1]
    )
    options = {"resample": "1h", "aggregate": "sum", "target": "units", "known": "offer"}
    feed = feed_of(series, window=2, horizon=3, latest=True, **options)
    np.testing.assert_equal(
        feed.prepared.final.table.columns["units"][:], [2, 5, 0, 3, 4, nan, nan, nan]
    )
    latest = feed.gather(np.array([0]))
    assert latest.named("x").values[0, :, 0].tolist() == [3, 4]
    assert latest.named("x_future").values.ravel().tolist() == [1, 0, 1]
