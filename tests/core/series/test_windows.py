import itertools
from collections import Counter

import numpy as np
import pandas as pd
import pytest
import torch
from torch.nn.utils.rnn import pad_sequence

from batchlens.core.batch import Axis, Role
from batchlens.core.errors import InputError
from batchlens.core.recipe import Recipe
from batchlens.core.recipe.stages import Stages
from batchlens.core.series.building import build_series_feed
from batchlens.core.source_notes import SourceNotes
from tests.series_tables import everything, feed_of, hours, table

NAN = np.nan


@pytest.mark.parametrize("seed", range(20))
def test_windows_agree_with_unfold(seed):
    random = np.random.default_rng(seed)
    window, horizon, stride = random.integers(1, 7, 3).tolist()
    values = random.normal(size=(random.integers(14, 60), 2))
    series = table(a=values[:, 0], b=values[:, 1])
    got = everything(feed_of(series, window=window, horizon=horizon, stride=stride))
    unfolded = torch.tensor(values).float().unfold(0, window + horizon, stride).transpose(1, 2)
    np.testing.assert_array_equal(got["x"], unfolded[:, :window])
    np.testing.assert_array_equal(got["y"], unfolded[:, window:])


def untidy_rows(random):
    """(series, hour, a, b) with a gap, a repeated time and holes in each series."""
    rows = []
    for name in "pqr"[: random.integers(1, 4)]:
        steps = np.ones(random.integers(25, 45), int)
        steps[random.choice(len(steps), 2, replace=False)] = 0, random.integers(2, 9)
        for hour in np.cumsum(steps) + random.integers(10):
            rows.append((name, hour, *np.where(random.random(2) < 0.06, NAN, random.random(2))))
    return [rows[index] for index in random.permutation(len(rows))]


def by_loop(rows, window, horizon, stride, fill):
    """The training and test windows of `a` with targets of `b`, and why the rest were dropped."""
    names = list(dict.fromkeys(row[0] for row in rows))
    cut = sorted(row[1] for row in rows)[int(len(rows) * 0.75)]
    parts, dropped = {"train": [], "test": []}, Counter()
    for name in names:
        own = sorted((row for row in rows if row[0] == name), key=lambda row: row[1])
        times, a, b = ([row[index] for row in own] for index in (1, 2, 3))
        is_test = [time >= cut for time in times]
        if len(names) == 1:
            is_test = [index >= int(len(rows) * 0.75) for index in range(len(rows))]
        for column, index in itertools.product((a, b), range(1, len(own))):
            if (
                fill == "forward"
                and np.isnan(column[index])
                and times[index] - times[index - 1] < 2
            ):
                column[index] = column[index - 1]
        for start in range(len(own) - window - horizon + 1):
            if (times[start] - times[0]) % stride:
                continue
            middle, stop = start + window, start + window + horizon
            steps, x, y = np.diff(times[start:stop]), a[start:middle], b[middle:stop]
            sides = set(is_test[middle if horizon else start : stop])
            if (steps > 1).any():
                dropped["time gap"] += 1
            elif (steps == 0).any():
                dropped["repeated time"] += 1
            elif fill != "mask" and np.isnan(x + y).any():
                dropped["missing value"] += 1
            elif len(sides) > 1:
                dropped["crosses the split"] += 1
            else:
                parts["test" if True in sides else "train"].append(np.nan_to_num(x + y))
    return parts, dropped


@pytest.mark.parametrize("fill", ["drop", "forward", "mask"])
@pytest.mark.parametrize("seed", range(40))
def test_untidy_series_agree_with_a_loop(seed, fill):
    random = np.random.default_rng(seed)
    rows = untidy_rows(random)
    window, horizon, stride = random.integers([1, 0, 1], [6, 4, 4]).tolist()
    names, times, a, b = zip(*rows, strict=True)
    series = table(hours(times), names, a=a, b=b)
    parts, dropped = by_loop(rows, window, horizon, stride, fill)
    sizes = {"window": window, "horizon": horizon, "stride": stride}
    for part, expected in parts.items():
        columns = {"features": "a", "target": "b" if horizon else None}
        feed = feed_of(series, fill=fill, split="0.75,0.25", part=part, **columns, **sizes)
        ledger = feed.describe()["windows"]
        assert ledger["dropped"] == dropped
        assert ledger["kept"] == sum(map(len, parts.values()))
        assert feed.item_count == len(expected)
        for item, wanted in enumerate(expected):
            shown = feed.gather(np.array([item])).arrays()
            got = np.concatenate([shown[name].ravel() for name in "xy" if name in shown])
            np.testing.assert_array_equal(got, wanted.astype(np.float32))
            np.testing.assert_equal(feed.gather_arrays(np.array([item])), shown)


@pytest.mark.parametrize("time_first", [False, True])
@pytest.mark.parametrize("whole_series", [False, True])
def test_copying_in_pieces_changes_nothing(monkeypatch, whole_series, time_first):
    series = table(groups="ppppppqqqqrrrrr", v=[*range(7), NAN, *range(7)], w=np.arange(15) / 7)
    settings = {"window": 2, "fill": "mask", "whole_series": whole_series, "time_first": time_first}
    at_once = everything(feed_of(series, **settings))
    monkeypatch.setattr("batchlens.core.series.copying._CELLS_AT_ONCE", 13)
    np.testing.assert_equal(everything(feed_of(series, **settings)), at_once)


@pytest.mark.parametrize("gaps", ["drop", "allow"])
def test_no_reading_is_carried_over_a_gap(gaps):
    series = table(hours([*range(5), *range(4000, 4005)]), v=[1, 2, 3, 4, NAN, NAN, NAN, 8, NAN, 9])
    got = everything(feed_of(series, window=1, horizon=0, fill="forward", gaps=gaps))
    assert got["x"].ravel().tolist() == [1, 2, 3, 4, 4, 8, 8, 9]


@pytest.mark.parametrize("has_offsets", [False, True])
def test_daily_windows_begin_at_midnight_after_absent_rows_and_clock_changes(has_offsets):
    time = pd.date_range("2024-03-01", "2024-11-30", freq="h", tz="Europe/Paris")
    time = time.delete([30, 500, 501, 502, 3000])
    series = table(time.tz_localize(None))
    if has_offsets:
        offsets = np.array([moment.utcoffset().seconds // 60 for moment in time], np.int16)
        series = table(time.tz_convert(None), utc_offsets=offsets)
    starts = time[np.asarray(feed_of(series, window=12, horizon=0, stride=24).starts)]
    assert set(starts.hour) == {0}
    assert len(starts) == 274 - 2


def test_the_stride_counts_only_the_hours_and_days_that_have_rows():
    days = pd.bdate_range("2024-01-01", periods=90).delete(range(21, 28))
    weekly = feed_of(table(days), window=3, stride=5)
    assert set(days[np.asarray(weekly.starts)].day_name()) == {"Monday"}
    time = pd.date_range("2024-01-01", "2024-02-01", freq="h")
    time = time[(time.day_of_week < 5) & (time.hour >= 9) & (time.hour < 16)]
    time = time.delete([10, *range(32, 39)])
    assert set(time[np.asarray(feed_of(table(time), window=3, stride=7).starts)].hour) == {9}


def test_yearly_windows_begin_in_january_after_absent_years():
    months = pd.date_range("1950-01-01", periods=900, freq="MS").delete(range(40, 571))
    assert set(months[np.asarray(feed_of(table(months), window=6, stride=12).starts)].month) == {1}


def test_where_gaps_are_allowed_the_stride_counts_rows():
    series = table(hours(np.delete(np.arange(100), 30)))
    assert np.asarray(feed_of(series, window=4, stride=24, gaps="allow").starts).tolist() == [
        0,
        24,
        48,
        72,
    ]


def test_filled_and_masked_points_are_marked():
    series = table(groups="ppppqqq", v=[1.5, NAN, NAN, 4, NAN, 6, 7])
    filled = everything(feed_of(series, window=2, horizon=0, fill="forward"))
    assert filled["x"][..., 0].tolist() == [[1.5, 1.5], [1.5, 1.5], [1.5, 4], [6, 7]]
    assert filled["x_mask"][..., 0].tolist() == [[1, 0], [0, 0], [0, 1], [1, 1]]
    masked = everything(feed_of(series, window=1, fill="mask", scale="minmax"))
    assert masked["y_mask"].ravel().tolist() == [0, 0, 1, 1, 1]
    assert masked["y"].ravel()[:2].tolist() == [0, 0]


@pytest.mark.parametrize("method", ["standard", "minmax"])
def test_scaling_sees_only_training_rows_and_keeps_small_differences(method):
    values = 1e9 + np.array([1, 3, NAN, 2, 7, 4, 6, 5, 900, 1000])
    series = table(v=values, flat=[0.1] * 10)
    feed = feed_of(series, window=1, split="0.8,0.2", part="test", scale=method)
    train = values[:8]
    offset, scale = (np.nanmean(train), np.nanstd(train)) if method == "standard" else (1e9 + 1, 6)
    got = everything(feed)
    np.testing.assert_allclose(got["x"][:, 0, 0], (values[7:9] - offset) / scale, rtol=1e-6)
    assert not got["y"][..., 1].any()
    np.testing.assert_allclose(feed.extra_arrays()["y_scale"], [scale, 1])
    assert feed.describe()["scaler"]["v"]["offset"] == pytest.approx(offset, abs=1e-6)


@pytest.mark.parametrize("method", ["standard", "minmax"])
def test_long_interleaved_series_with_a_missing_code_are_scaled_as_numpy_would(method):
    values = np.random.default_rng(0).normal(50, 9, 200_000)
    values[:70_000] = NAN
    values[150_000::7] = -999
    series = table(groups="pq" * 100_000, v=values, clean=np.arange(200_000) % 9.5)
    stages, recipe = Stages(), Recipe().changed(split="0.8,0.2", scale=method, features="v,clean")
    before = build_series_feed(series, recipe.changed(missing="none"), stages)
    feed = build_series_feed(series, recipe.changed(missing=-999), stages)
    known = np.where(values == -999, NAN, values)
    train = known[:160_000]
    low, high = np.nanmin(train), np.nanmax(train)
    wanted = (np.nanmean(train), np.nanstd(train)) if method == "standard" else (low, high - low)
    assert (feed.scalers["v"].offset, feed.scalers["v"].scale) == pytest.approx(wanted, rel=1e-12)
    column = feed.table.columns["v"]
    assert (column.range[0], column.mean) == pytest.approx((np.nanmin(known), np.nanmean(known)))
    assert before.table.columns["v"].range[0] == -999
    assert feed.table.columns["clean"] is before.table.columns["clean"]


def test_series_of_different_ages_are_cut_at_one_moment():
    times = [*range(20), *range(15, 20)]
    series = table(hours(times), "p" * 20 + "q" * 5, v=np.array(times) + 0.5)
    train, test = (
        everything(feed_of(series, window=1, split="0.8,0.2", part=part))["y"]
        for part in ("train", "test")
    )
    assert train.max() < test.min()


def test_split_by_date():
    series = table(hours(range(72)))
    feed = feed_of(series, window=2, split_at="2025-06-03,2025-06-04 12:00", part="validation")
    assert {name: part["rows"] for name, part in feed.describe()["parts"].items()} == {
        "train": 24,
        "validation": 36,
        "test": 12,
    }
    assert feed.origin(feed.batch(0), 0, 0, "y").time == "2025-06-03 00:00"
    for bad, message in [("2030", "without rows"), ("soon", "cannot read")]:
        with pytest.raises(InputError, match=message):
            feed_of(series, split_at=bad)


@pytest.mark.parametrize("time_first", [False, True])
def test_whole_series_agree_with_pad_sequence(time_first):
    values = np.arange(9) + 0.5
    feed = feed_of(table(groups="ppqqqqrrr", v=values), whole_series=True, time_first=time_first)
    pieces = torch.tensor(values).float()[:, None].split([2, 4, 3])
    padded = pad_sequence(pieces, batch_first=not time_first)
    batch = feed.batch(0)
    np.testing.assert_array_equal(batch.field(Role.VALUES).values, padded)
    np.testing.assert_array_equal(batch.field(Role.MASK).values, padded[..., 0] > 0)
    assert batch.field(Role.LENGTHS).values.tolist() == feed.item_lengths.tolist() == [2, 4, 3]
    assert feed.origin(feed.batch(0), 0, 2) is None


def test_time_first_moves_the_batch_axis():
    series = table(hours(range(9)))
    field = feed_of(series, window=3, time_first=True).batch(0).named("x")
    assert field.axes == (Axis.STEP, Axis.BATCH, Axis.FEATURE)
    assert field.values.flags.c_contiguous
    np.testing.assert_array_equal(field.batch_first, everything(feed_of(series, window=3))["x"])


def test_default_features_leave_out_counters_and_empty_columns():
    series = table(
        groups="pq" * 6,
        row=np.arange(12),
        within=np.arange(12) // 2 + 1,
        id=np.arange(12) * 3 + 40,
        rare=[NAN] * 11 + [2],
        rising=np.arange(12) + 20,
        holed=[NAN, *np.arange(11) / 3],
    )
    assert feed_of(series).describe()["features"] == ["rising", "holed"]
    assert feed_of(table(v=range(9))).describe()["features"] == ["v"]


def test_column_names_ignore_case_and_mistakes_get_a_hint():
    series = table(**{"Load": [1.5, 2, 4], "Heat, °C": [3, 1, 2]})
    assert feed_of(series, features="heat, °c,load").inputs.names == ("Heat, °C", "Load")
    with pytest.raises(InputError, match="Did you mean 'Load'"):
        feed_of(series, target="lod")


def test_missing_codes_and_infinities_are_missing():
    summary = feed_of(table(v=[1, -99, 3, np.inf, 5]), missing=-99).describe()
    assert summary["columns"] == {"v": {"missing": 2, "mean": 3.0, "missing_codes": [-99]}}


@pytest.mark.parametrize("options", [{"window": 30}, {"horizon": 50}])
def test_a_window_too_long_is_refused_with_a_working_remedy(options):
    series = table(hours(range(17)))
    with pytest.raises(InputError, match="17 rows") as caught:
        feed_of(series, **options)
    assert feed_of(series, **{**options, **caught.value.remedies[0].changes}).item_count > 0


def test_losing_every_window_is_explained():
    series = table(v=[1.5, 2, NAN] * 6)
    feed = feed_of(series, window=4)
    assert "missing value: 14" in feed.describe()["problem"]
    with pytest.raises(InputError, match="--fill forward"):
        everything(feed)
    assert feed_of(series, window=4, **feed.why_empty().remedies[0].changes).item_count == 14
    assert feed_of(series).item_count == 6


@pytest.mark.parametrize("date", ["2025/07/01", "Jul 2025", "1 July 2025", "01.07.2025 00:00"])
def test_a_split_date_can_be_spelled_as_people_do(date):
    notes = SourceNotes(decisions={"date_order": "day-first"})
    feed = feed_of(table(hours(range(1000)), notes=notes), split_at=(date,))
    assert feed.items.split.row_count("train") == 29 * 24
    with pytest.raises(InputError, match="cannot read"):
        feed_of(table(hours(range(1000))), split_at="01.07.2025")


def test_steps_lead_to_source_lines_and_back():
    feed = feed_of(table(hours(range(9, -1, -1))), window=3, stride=2)
    origin = feed.origin(feed.batch(0), 1, 2)
    assert (origin.line, origin.time) == (7, "2025-06-02 04:00")
    assert feed.item_holding(feed.timeline.row_from_file(4)) == (2, 1)


def test_a_change_redoes_only_what_follows_it():
    series, stages, recipe = table(hours(range(40))), Stages(), Recipe().changed(window=4)
    first = build_series_feed(series, recipe, stages)
    rebatched = build_series_feed(series, recipe.changed(batch_size=3), stages)
    rewindowed = build_series_feed(series, recipe.changed(window=5), stages)
    assert rebatched.starts is first.starts
    assert rewindowed.inputs is first.inputs
    assert rewindowed.item_count == first.item_count - 1


def test_a_copy_too_large_for_memory_is_refused():
    feed = feed_of(table(v=np.full(2_000_000, 0.5)), window=1_000_000)
    with pytest.raises(InputError, match="GB of memory"):
        everything(feed)
