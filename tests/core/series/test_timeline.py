import numpy as np
import pandas as pd
import pytest

from batchlens.core.series.row_order import put_in_order
from batchlens.core.source_notes import SourceNotes
from batchlens.core.table_layout import Layout, TimeLayout
from tests.series_tables import everything, feed_of, hours, table


def breaks(time=None, **others):
    pace = put_in_order(table(time, **others)).pace
    return pace.gaps.tolist(), pace.repeats.tolist()


def wall(index):
    return index.tz_localize(None).to_numpy()


def sessions(days, frequency="5min", opens="09:30", closes="15:55"):
    index = pd.date_range(days[0], days[-1] + pd.Timedelta("1D"), freq=frequency)
    return index[index.normalize().isin(days)].to_series().between_time(opens, closes).index


@pytest.mark.parametrize(
    "frequency", ["ms", "s", "15min", "h", "D", "W", "SMS", "MS", "ME", "BME", "QE", "YS", "YE"]
)
def test_a_steady_calendar_has_a_gap_only_where_a_row_is_lost(frequency):
    time = pd.date_range("2019-01-01", periods=60, freq=frequency).to_numpy()
    assert breaks(time) == ([], [])
    assert breaks(np.delete(time, 25)) == ([25], [])


@pytest.mark.parametrize(
    "zone",
    [
        "Europe/Madrid",
        "Europe/Lisbon",
        "America/Denver",
        "NZ",
        "Africa/Cairo",
        "America/Havana",
        "Asia/Jerusalem",
    ],
)
@pytest.mark.parametrize("frequency", ["10min", "h"])
@pytest.mark.parametrize("direction", [1, -1])
def test_clock_changes_without_offsets_keep_their_order(zone, frequency, direction):
    time = wall(pd.date_range("2024-01-01", "2024-12-31", freq=frequency, tz=zone))
    series = table(time[::direction], v=np.arange(len(time))[::direction] + 0.5)
    feed = feed_of(series, window=2, horizon=0)
    assert feed.describe()["windows"]["dropped"] == {}
    assert (np.diff(everything(feed)["x"], axis=1) == 1).all()


@pytest.mark.parametrize("frequency", ["10min", "30min", "h"])
def test_clocks_that_change_by_half_an_hour_leave_no_gap(frequency):
    time = wall(pd.date_range("2024-01-01", "2024-12-31", freq=frequency, tz="Australia/Lord_Howe"))
    feed = feed_of(table(time, v=np.arange(len(time)) + 0.5), window=2, horizon=0)
    assert feed.describe()["windows"]["dropped"] == {}
    assert (np.diff(everything(feed)["x"], axis=1) == 1).all()


def test_half_an_hour_lost_on_that_night_is_a_gap_if_no_other_change_shows():
    time = pd.date_range("2024-01-01", "2024-12-31", freq="30min").drop("2024-10-06 02:00")
    assert len(breaks(time)[0]) == 1


def test_an_hour_lost_or_repeated_on_an_ordinary_night_is_found():
    assert breaks(hours([*range(26), *range(27, 50), *range(49, 60)])) == ([26], [49])


def test_offsets_give_local_weekdays_and_times():
    index = pd.bdate_range("2024-03-01", "2024-04-30", tz="Europe/Rome")
    offsets = np.array([moment.utcoffset().total_seconds() // 60 for moment in index], np.int16)
    summary = feed_of(table(wall(index.tz_convert("UTC")), utc_offsets=offsets)).describe()
    assert summary["windows"]["dropped"] == {}
    assert summary["first_time"] == "2024-03-01T00:00:00+01:00"


def test_jitter_is_no_gap_but_a_lost_reading_among_it_is():
    random = np.random.default_rng(0)
    seconds = np.arange(500) * 60 + random.uniform(-9, 9, 500)
    seconds[100] = 100 * 60 + 38
    assert breaks(steps=seconds) == ([], [])
    assert breaks(steps=np.delete(seconds, 300)) == ([300], [])


@pytest.mark.parametrize("series_count", [1, 200])
def test_irregular_events_have_no_gaps(series_count):
    waits = np.random.default_rng(1).exponential(30, (series_count, 2000 // series_count))
    groups = np.repeat(np.arange(series_count), waits.shape[1]).tolist()
    assert breaks(steps=waits.cumsum(axis=1).ravel(), groups=groups) == ([], [])


@pytest.mark.parametrize("weekmask", ["1111100", "1111001", "1111110"])
def test_weekends_and_holidays_are_no_gaps_but_a_lost_fortnight_is(weekmask):
    days = pd.bdate_range("2024-01-01", periods=120, freq="C", weekmask=weekmask)
    days = days.delete([7, 29, 30, 52])
    assert breaks(wall(days)) == ([], [])
    assert breaks(wall(days.delete(range(70, 80)))) == ([70], [])


@pytest.mark.parametrize(
    ("lengths", "gaps"),
    [([3], 1), ([2], 1), ([1, 1, 1, 3], 1), ([3, 3], 2), ([1, 2, 4], 1)]
    + [(usual, 0) for usual in ([1], [1, 2], [3, 1, 2], [3, 3, 3])],
)
@pytest.mark.parametrize("is_daily", [True, False])
def test_a_holiday_is_as_long_as_the_data_shows_holidays_to_be(lengths, gaps, is_daily):
    lost = [21 + 40 * turn + day for turn, days in enumerate(lengths) for day in range(days)]
    days = pd.bdate_range("2024-01-01", periods=200).delete(lost)
    pace = put_in_order(table(wall(days if is_daily else sessions(days, "30min")))).pace
    assert (len(pace.gaps), len(pace.excused.get("holiday", ()))) == (gaps, len(lengths) - gaps)


def test_a_weekend_lost_from_daily_data_is_a_gap():
    assert breaks(wall(pd.date_range("2024-01-01", periods=30).delete([12, 13]))) == ([12], [])


def test_trading_hours_close_overnight_at_lunch_and_early_before_a_holiday():
    time = sessions(pd.bdate_range("2024-06-17", "2024-07-19").drop("2024-07-04"))
    time = time[(time.hour != 12) & ~((time.normalize() == "2024-07-03") & (time.hour > 13))]
    assert breaks(wall(time)) == ([], [])
    assert breaks(wall(time.delete(range(10, 14)))) == ([10], [])
    lost_afternoon = time[(time.normalize() != "2024-06-18") | (time.hour < 12)]
    assert len(breaks(wall(lost_afternoon))[0]) == 1


def test_trading_hours_in_utc_move_with_the_summer():
    local = sessions(pd.bdate_range("2024-01-02", "2024-03-20"), "30min")
    assert breaks(wall(local.tz_localize("America/New_York").tz_convert("UTC"))) == ([], [])


def test_a_lost_day_is_no_holiday_until_a_weekend_has_been_seen():
    assert breaks(hours([*range(24), *range(48, 96)])) == ([24], [])
    assert breaks(wall(pd.bdate_range("2024-01-01", periods=9).delete(2))) == ([], [])


def test_outages_that_happen_to_share_their_hour_are_gaps():
    assert breaks(hours(np.delete(np.arange(96), [10, 11, 58, 59]))) == ([10, 56], [])


def test_two_sessions_are_enough_to_show_the_night():
    assert breaks(wall(sessions(pd.bdate_range("2024-06-18", periods=2)))) == ([], [])


def test_markets_that_trade_all_week_rest_at_the_weekend():
    time = pd.date_range("2024-01-01", "2024-02-20", freq="h")
    assert breaks(wall(time[time.day_of_week < 5])) == ([], [])
    assert breaks(wall(time[(time + pd.Timedelta("2h")).day_of_week < 5])) == ([], [])


def test_each_series_keeps_its_own_pace():
    slow = np.delete(np.arange(20) * 24, 5)
    assert breaks(hours([*range(50), *slow]), groups="p" * 50 + "q" * 19) == ([55], [])


@pytest.mark.parametrize(("repeats", "kept"), [("first", [1.5, 2, 5]), ("last", [1.5, 4, 5])])
def test_one_row_of_a_repeated_time_can_be_kept(repeats, kept):
    series = table(hours([0, 1, 1, 1, 2]), v=[1.5, 2, 3, 4, 5])
    feed = feed_of(series, window=3, horizon=0, repeats=repeats)
    assert everything(feed)["x"].ravel().tolist() == kept


def test_a_single_row_is_a_series():
    assert feed_of(table(hours([0])), horizon=0).describe()["windows"]["kept"] == 1


def hours_without(first, last, *absent):
    return pd.date_range(first, last, freq="h").drop(list(map(pd.Timestamp, absent)))


@pytest.mark.parametrize(
    ("layout", "gap_count"),
    [
        (TimeLayout(("time",)), 0),
        (TimeLayout(("outcome time",)), 0),
        (TimeLayout(("day",), unix_unit=86400e6, unix_zero=25569), 0),
        (TimeLayout(("time",), unix_unit=1e6), 1),
        (TimeLayout(("Date", "Time (GMT+1)")), 1),
        (TimeLayout(("timestampUtc",)), 1),
    ],
)
def test_utc_and_unix_time_have_no_daylight_saving(layout, gap_count):
    time = hours_without("2024-03-08", "2024-03-12", "2024-03-10 02:00")
    assert len(breaks(time, notes=SourceNotes(layout=Layout(time=layout)))[0]) == gap_count


def test_one_zone_must_explain_the_whole_file():
    america, europe = "2024-03-10 02:00", "2024-03-31 02:00"
    assert len(breaks(hours_without("2024-03-01", "2024-04-05", america, europe))[0]) == 1
    # The rows run straight through the other changes of any zone that has this one.
    assert len(breaks(hours_without("2023-01-01", "2024-12-31", america))[0]) == 1
    whole, holed = (hours_without("2024-03-08", "2024-03-12", *lost) for lost in ([], [america]))
    groups = "p" * len(whole) + "q" * len(holed)
    assert len(breaks(whole.append(holed), groups=groups)[0]) == 1


@pytest.mark.parametrize("count", [30, 300, 30_000])
@pytest.mark.parametrize("waits", ["exponential", "uniform", "lognormal"])
def test_an_outage_in_irregular_data_is_the_only_gap(waits, count):
    steps = getattr(np.random.default_rng(count), waits)(size=count)
    steps[[10, 20]] = 3000, 90_000
    pace = put_in_order(table(steps=steps.cumsum())).pace
    assert (pace.step, pace.breaks.tolist()) == (None, [10, 20])


def test_a_shorter_outage_shows_by_standing_apart():
    minutes = np.tile([9, 3, 20, 2, 45, 6, 1], 9)
    minutes[30] = 600
    assert breaks(steps=minutes.cumsum().astype(float)) == ([30], [])


def test_irregular_sales_rest_at_night_but_not_for_a_month():
    minutes = np.sort(np.random.default_rng(0).uniform(0, 80 * 1440, 30_000))
    time = pd.Timestamp("2024-01-01") + pd.to_timedelta(minutes, "min")
    time = time[(time.hour >= 8) & (time.hour < 18) & (time.day_of_week < 6) & (time.month != 2)]
    pace = put_in_order(table(time)).pace
    assert time[pace.gaps].month.tolist() == [3]
    assert set(pace.excused) == {"night", "weekend"}


@pytest.mark.parametrize("frequency", ["D", "B", "W", "MS"])
@pytest.mark.parametrize("shares", [[1, 0.1], [1, 0.5, 0.3, 0.2, 0.9], [0.3] * 20])
def test_every_absent_row_of_a_slow_seller_is_a_gap(frequency, shares):
    random, dates = np.random.default_rng(0), pd.date_range("2001", periods=200, freq=frequency)
    sold = [np.flatnonzero(random.random(200) < share) for share in shares]
    groups = np.repeat(np.arange(len(sold)), list(map(len, sold))).tolist()
    days = np.concatenate(sold)
    wanted = np.flatnonzero(np.diff(days) > 1) + 1
    assert breaks(dates[days], groups=groups) == (wanted.tolist(), [])


def test_a_logger_that_loses_half_its_rows_still_has_a_step():
    kept = np.flatnonzero(np.random.default_rng(0).random(2000) < 0.5)
    assert breaks(hours(kept))[0] == (np.flatnonzero(np.diff(kept) > 1) + 1).tolist()


@pytest.mark.parametrize("jitter", [0, 0.03])
@pytest.mark.parametrize(("old", "new"), [(10, 1), (1, 10), (10, 15), (60, 45)])
@pytest.mark.parametrize(("before", "after"), [(300, 20), (150, 150), (20, 300)])
def test_a_change_of_rate_is_one_break_and_each_rate_has_its_gaps(old, new, before, after, jitter):
    steps = np.repeat([old, new], [before, after]).astype(float)
    steps *= 1 + np.random.default_rng(0).uniform(-jitter, jitter, len(steps))
    steps[[4, -4]] *= 2
    pace = put_in_order(table(steps=steps.cumsum())).pace
    assert (pace.rate_changes.tolist(), pace.gaps.tolist()) == ([before], [4, len(steps) - 4])


def test_no_window_holds_two_rates():
    time = hours(np.repeat([1, 6, 1], 30).cumsum())
    feed = feed_of(table(time), window=5, horizon=0)
    assert feed.describe()["windows"]["dropped"] == {"change of rate": 8}
    assert all(len(set(np.diff(time[start : start + 5]))) == 1 for start in np.asarray(feed.starts))
    assert feed_of(table(time), window=5, horizon=0, gaps="allow").item_count == 86


def test_working_days_that_become_weeks_are_no_holidays():
    time = pd.bdate_range("2024-01-01", "2024-03-29").append(
        pd.date_range("2024-04-05", periods=20, freq="7D")
    )
    pace = put_in_order(table(time)).pace
    assert (pace.breaks.tolist(), list(pace.excused)) == ([65], ["weekend"])


@pytest.mark.parametrize(
    ("longest", "excused"),
    [
        ("holiday", {"night": 14, "weekend": 3, "holiday": 1}),
        ("weekend", {"night": 14, "weekend": 3}),
        ("night", {"night": 14}),
        ("none", {}),
    ],
)
def test_pauses_are_counted_and_can_be_made_gaps(longest, excused):
    time = sessions(pd.bdate_range("2024-06-17", "2024-07-12").drop("2024-07-04"), "30min")
    summary = feed_of(table(time), window=4, horizon=0, longest_pause=longest).describe()
    assert summary["excused_pauses"] == excused
    assert summary["windows"].get("kept_across", {}) == {k: 3 * n for k, n in excused.items()}
    assert summary["windows"]["dropped"].get("time gap", 0) == 3 * (18 - sum(excused.values()))
