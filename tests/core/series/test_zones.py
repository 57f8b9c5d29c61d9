"""Times that the file does not have, on the other side of a clock change."""

import numpy as np
import pandas as pd
import pytest

import batchlens
from tests.export.test_script import compare
from tests.series_tables import everything, feed_of_frame

LATEST = {"latest": True, "window": 3, "calendar": "hour,minute", "features": "load"}
# Each ends shortly before a change, and holds the change before that one.
ENDS = [
    ("Europe/Oslo", "2025-03-29 20:00"),
    ("Europe/London", "2025-10-25 22:00"),
    ("America/Chicago", "2025-11-01 21:00"),
    ("Australia/Adelaide", "2025-10-04 19:00"),
]


def readings(times):
    return pd.DataFrame({"time": times, "load": np.sin(np.arange(len(times))).round(3)})


def past_and_future(zone, end, step, count=12):
    past = pd.date_range(pd.Timestamp(end) - pd.Timedelta(days=300), end, freq=step, tz=zone)
    return past, pd.date_range(past[-1], periods=count + 1, freq=step)[1:]


def assert_forecasts(feed, future, has_offsets=True):
    wanted = future.tz_convert(None) if has_offsets else future.tz_localize(None)
    np.testing.assert_array_equal(feed.index()["target_time"], [wanted])
    assert everything(feed)["x_future"][0].T.tolist() == [[*future.hour], [*future.minute]]


@pytest.mark.parametrize(("zone", "end"), ENDS)
@pytest.mark.parametrize("step", ["h", "D", "6h", "W"])
def test_offsets_show_the_zone(tmp_path, zone, end, step):
    past, future = past_and_future(zone, end, step)
    assert_forecasts(feed_of_frame(readings(past), tmp_path, horizon=12, **LATEST), future)


@pytest.mark.parametrize(("zone", "end"), ENDS)
@pytest.mark.parametrize("step", ["h", "30min"])
def test_the_last_clock_change_shows_the_zone_without_offsets(tmp_path, zone, end, step):
    past, future = past_and_future(zone, end, step, 24)
    feed = feed_of_frame(readings(past.tz_localize(None)), tmp_path, horizon=24, **LATEST)
    assert_forecasts(feed, future, has_offsets=False)


@pytest.mark.parametrize("rows", range(1, 6))
def test_a_file_that_ends_within_the_repeated_hour(tmp_path, rows):
    times = pd.date_range("2025-03-01", "2025-10-26 06:00", freq="30min", tz="Europe/Rome")
    stop = times.get_loc(pd.Timestamp("2025-10-26 00:00", tz="UTC")) + rows
    feed = feed_of_frame(readings(times[:stop].tz_localize(None)), tmp_path, horizon=5, **LATEST)
    assert_forecasts(feed, times[stop : stop + 5], has_offsets=False)


def test_clocks_that_change_by_half_an_hour(tmp_path):
    past, future = past_and_future("Australia/Lord_Howe", "2025-10-04 22:00", "15min", 24)
    feed = feed_of_frame(readings(past.tz_localize(None)), tmp_path, horizon=24, **LATEST)
    assert_forecasts(feed, future, has_offsets=False)


def test_a_day_in_utc_stays_one_though_it_is_written_with_local_offsets(tmp_path):
    times = pd.date_range("2024-09-01", "2025-04-03", tz="UTC").tz_convert("Europe/Oslo")
    assert_forecasts(feed_of_frame(readings(times[:-9]), tmp_path, horizon=9, **LATEST), times[-9:])


def test_a_market_opens_at_the_same_hour_on_the_wall(tmp_path):
    days = pd.bdate_range("2024-10-01", "2025-03-10").to_numpy()[:, None]
    times = pd.DatetimeIndex((days + np.arange(9, 16).astype("m8[h]")).ravel(), tz="US/Eastern")
    assert_forecasts(feed_of_frame(readings(times[:-9]), tmp_path, horizon=9, **LATEST), times[-9:])


def test_a_frame_names_its_zone_before_any_change():
    times = pd.date_range("2025-03-01", "2025-04-02", tz="Europe/Oslo")
    index = batchlens.load(readings(times[:-5]), window=3, horizon=5).index("latest")
    np.testing.assert_array_equal(index["target_time"], [times[-5:].tz_convert(None)])


def test_one_offset_alone_is_kept(tmp_path):
    times = pd.date_range("2025-03-01", "2025-04-02", tz="Africa/Lagos")
    assert_forecasts(feed_of_frame(readings(times[:-5]), tmp_path, horizon=5, **LATEST), times[-5:])


def test_each_series_has_its_own_zone(tmp_path):
    zones = ["Europe/Oslo", "America/Denver", "Africa/Lagos"]
    times = [pd.date_range("2024-09-01", "2025-04-02", tz=zone) for zone in zones]
    frames = [readings(one[:-30].astype(str)).assign(site=str(one.tz)) for one in times]
    feed = feed_of_frame(pd.concat(frames), tmp_path, horizon=30, series_column="site", **LATEST)
    wanted = [one[-30:].tz_convert(None) for one in times]
    np.testing.assert_array_equal(feed.index()["target_time"], wanted)


def test_a_grid_changes_its_offset_with_the_zone_and_not_with_the_next_reading(tmp_path):
    times = pd.date_range("2025-03-28 00:20", "2025-04-01", freq="h", tz="Europe/Oslo")
    feed = feed_of_frame(readings(times.delete(range(45, 55))), tmp_path, resample="1h")
    wall = pd.date_range(times[0].ceil("h"), periods=len(times), freq="h").tz_localize(None)
    np.testing.assert_array_equal(feed.timeline.series.wall_times(), wall)


@pytest.mark.parametrize(("step", "has_offsets"), [("h", True), ("D", True), ("h", False)])
def test_the_script_names_the_zone(tmp_path, step, has_offsets):
    past, _ = past_and_future(*ENDS[0], step)
    readings(past if has_offsets else past.tz_localize(None)).to_csv(
        tmp_path / "a.csv", index=False
    )
    script, _ = compare(tmp_path / "a.csv", tmp_path, horizon=12, **LATEST)
    assert 'ZONE = "Europe/' in script.read_text()
    assert not list(tmp_path.glob("*.npz"))
