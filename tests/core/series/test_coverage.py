"""Sums over the steps that a series' ends cut short."""

import numpy as np
import pandas as pd
import pytest

from tests.export.test_script import compare
from tests.series_tables import everything, feed_of, hours, rows_as_frame, table

NAN = np.nan
DAILY = {"resample": "1d", "aggregate": "sum"}


def sums(time, step, groups=None, **options):
    series = table(time, groups, v=np.ones(len(time)))
    feed = feed_of(series, resample=step, aggregate="sum", window=1, features="v", **options)
    return rows_as_frame(feed)["v"].to_numpy()


def shop_hours():
    time = pd.date_range("2024-01-01", "2026-01-01", freq="h")
    return time[(time.day_of_week < 5) & (time.hour >= 9) & (time.hour < 17)]


@pytest.mark.parametrize(
    ("frequency", "step", "period"),
    [
        ("h", "1d", "D"),
        ("7h", "1w", "W"),
        ("D", "1w", "W"),
        ("D", "1mo", "M"),
        ("B", "1w", "W"),
        ("B", "1mo", "M"),
        ("W", "1mo", "M"),
        ("MS", "1q", "Q"),
        ("ME", "1q", "Q"),
        ("QE", "1y", "Y"),
        ("shop", "1d", "D"),
        ("shop", "1w", "W"),
    ],
)
def test_a_sum_is_that_of_the_uncut_series_or_missing(frequency, step, period):
    is_shop = frequency == "shop"
    time = shop_hours() if is_shop else pd.date_range("1980-01-01", periods=400, freq=frequency)
    whole, random = time.to_period(period).value_counts(), np.random.default_rng(0)
    for first, stop in random.integers([40, 250], [100, 350], (25, 2)):
        counts = time[first:stop].to_period(period).value_counts().sort_index()
        got = sums(time[first:stop], step)
        np.testing.assert_array_equal(got[got != 0], counts.where(counts == whole[counts.index]))


def test_the_rows_left_out_are_counted_and_the_forecast_begins_with_the_unfinished_day():
    series = table(hours(range(18, 138)), v=np.ones(120), price=np.arange(120) % 7)
    options = DAILY | {"window": 2, "take_last": "price", "features": "v,price"}
    summary = feed_of(series, **options).describe()
    assert summary["partly_covered"] == {"steps": 2, "rows": 24}
    assert (summary["windows"]["candidates"], summary["windows"]["kept"]) == (4, 2)
    for target in ((), "v", "price"):
        latest = feed_of(series, latest=True, target=target, **options)
        assert everything(latest)["x"][0, :, 0].tolist() == [24, 24]
        assert latest.index()["target_time"][0, 0] == hours(120)


def test_readings_that_end_before_the_plans_do():
    series = table(hours(range(144)), v=[1] * 90 + [NAN] * 54, plan=np.full(144, 2))
    options = {"target": "v", "known": "plan", "window": 2, "horizon": 2, "latest": True}
    batch = everything(feed_of(series, **DAILY, **options))
    assert (batch["x"][0, :, 0].tolist(), batch["x_future"].ravel().tolist()) == (
        [24, 24],
        [48, 48],
    )


def test_each_end_of_each_series_has_its_own_interval():
    time = hours([*range(0, 240, 4), *range(240, 311), *range(4, 96, 4)])
    got = sums(time, "1d", "a" * 131 + "b" * 23)
    np.testing.assert_array_equal(got, [*[6] * 10, 24, 24, NAN, NAN, 6, 6, 6])


def test_a_common_end_is_the_end_of_every_series():
    time = hours([*range(60), *range(30), 3, 50])
    got = sums(time, "1d", "a" * 60 + "b" * 30 + "cc", common_end=True)
    np.testing.assert_array_equal(got, [24, 24, NAN, 24, 6, NAN, 1, 0, NAN])


def test_readings_that_come_a_little_late():
    late = np.random.default_rng(0).integers(20, 90, 96).astype("m8[s]")
    assert sums(hours(range(96)) + late, "1d").tolist() == [24] * 4
    np.testing.assert_array_equal(sums((hours(range(96)) + late)[1:-1], "1d"), [NAN, 24, 24, NAN])


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("unit", "span", "step"), [("s", 900_000, "1d"), ("D", 400, "1w")])
def test_events_keep_every_sum(seed, unit, span, step):
    ticks = np.sort(np.random.default_rng(seed).integers(0, span, 200))
    assert sums(hours(61) + ticks.astype(f"m8[{unit}]"), step).sum() == 200


def test_an_empty_column_has_no_ends():
    series = table(hours(range(72)), v=np.ones(72), unused=np.full(72, NAN))
    assert "partly_covered" not in feed_of(series, window=1, **DAILY).describe()


def test_steps_that_are_plain_numbers():
    series = table(steps=np.arange(2, 15) * 0.05, v=np.ones(13))
    feed = feed_of(series, resample="0.15", aggregate="sum", window=1, features="v")
    np.testing.assert_array_equal(rows_as_frame(feed)["v"], [NAN, 3, 3, 3, NAN])


@pytest.mark.parametrize("latest", [False, True])
@pytest.mark.parametrize(("frequency", "step"), [("h", "1d"), ("B", "1w"), ("ME", "1q")])
def test_the_script_leaves_out_the_same_sums(tmp_path, frequency, step, latest):
    time = pd.date_range("2024-02-07 18:00", periods=118, freq=frequency, name="time")
    pd.DataFrame({"kwh": np.arange(118) % 5 + 0.5}, time).to_csv(tmp_path / "meter.csv")
    options = {"resample": step, "aggregate": "sum", "window": 2, "latest": latest}
    script, _ = compare(tmp_path / "meter.csv", tmp_path, **options)
    assert "cover only in part" in script.read_text()
    assert frequency != "h" or "As Batchlens found" not in script.read_text()
