"""DataFrames give what the same table gives as a CSV file."""

import gc
import sys
from datetime import timedelta, timezone

import numpy as np
import pandas as pd
import polars as pl
import pytest

import batchlens
from batchlens.api.frames import SavedFrame, to_polars

HOURS = pd.date_range("2026-02-01", periods=60, freq="h")
LOADS = np.round(20 + 5 * np.sin(np.arange(60) / 3), 2)
TABLE = pd.DataFrame({"time": HOURS, "load": LOADS, "wind": LOADS[::-1] / 2})
FORMS = {
    "columns": TABLE,
    "time as the index": TABLE.set_index("time"),
    "an index without a name": TABLE.set_index("time").rename_axis(None),
    "periods": TABLE.set_index("time").to_period(),
    "a time zone": TABLE.set_index("time").tz_localize("UTC").tz_convert("Asia/Jakarta"),
    "dates as text": TABLE.astype({"time": str}),
    "nullable numbers": TABLE.astype({"load": "Float64"}),
    "rows in another order": TABLE.sample(frac=1, random_state=0),
    "polars": pl.DataFrame({name: values.to_numpy() for name, values in TABLE.items()}),
}


def windows(source, **settings):
    batch = next(iter(batchlens.load(source, window=6, batch_size=999, **settings).loader()))
    return batch["x"].tolist(), batch["y"].tolist()


@pytest.mark.parametrize("form", FORMS)
def test_a_frame_gives_the_windows_of_its_csv_file(form, tmp_path):
    TABLE.to_csv(tmp_path / "table.csv", index=False)
    assert windows(FORMS[form]) == windows(tmp_path / "table.csv")


def test_a_multiindex_gives_a_series_for_each_key():
    panel = pd.concat({"north": TABLE, "south": TABLE}, names=["site"]).set_index(
        "time", append=True
    )
    summary = batchlens.load(panel, window=6).describe()
    assert (summary["groups"], list(summary["columns"])) == (2, ["load", "wind"])


def test_holes_and_odd_cells_survive_the_conversion():
    frame = pd.DataFrame(
        {
            0: pd.array([1, None, 3], dtype="Int64"),
            "kind": pd.Categorical(["a", None, "b"]),
            "mixed": [1, "two", None],
            "level": [0.5, np.nan, 2.0],
        }
    )
    assert to_polars(frame).to_dict(as_series=False) == {
        "0": [1, None, 3],
        "kind": ["a", None, "b"],
        "mixed": ["1", "two", None],
        "level": [0.5, None, 2.0],
    }


def test_check_finds_a_gap_and_leaves_the_frame_alone():
    frame = TABLE.drop(index=range(20, 30))
    before = frame.copy()
    assert "time-gap" in batchlens.check(frame, window=6).codes
    pd.testing.assert_frame_equal(frame, before)


def test_show_keeps_a_frame_where_there_is_no_display(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys.modules[batchlens.show.__module__], "has_display", lambda: False)
    kept = batchlens.show(TABLE, window=6)
    assert windows(kept) == windows(TABLE)


def test_the_copy_goes_with_its_owner():
    saved = SavedFrame(TABLE)
    path = saved.path
    assert path.exists()
    del saved
    gc.collect()
    assert not path.parent.exists()


def offset(hours):
    return timezone(timedelta(hours=hours))


@pytest.mark.parametrize("offsets", [(5.5, 5.5), (-3, -3), (0, 0), (1, 2)])
def test_the_calendar_follows_a_bare_offset(offsets):
    utc = HOURS.tz_localize("UTC")
    times = [time.tz_convert(offset(offsets[row >= 30])) for row, time in enumerate(utc)]
    data = batchlens.load(TABLE.assign(time=times), window=2, calendar="hour", batch_size=64)
    (batch,) = data.loader()
    assert batch["x_future"].ravel().tolist() == [time.hour for time in times[2:]]
    assert (data.index()["origin_time"] == HOURS[1:-1]).all()


def test_an_outer_level_of_numbers_without_a_name_tells_series_apart():
    frame = pd.concat({7: TABLE, 3: TABLE})
    index = batchlens.load(frame, window=2).index()
    assert (set(index["series_id"]), list(index["x_columns"])) == ({"7", "3"}, ["load", "wind"])


def test_an_index_of_durations_is_the_time_in_seconds():
    frame = pd.DataFrame({"load": LOADS}, pd.to_timedelta(np.arange(60) * 500, "ms"))
    index = batchlens.load(frame, window=2).index()
    assert (index["origin_time"][:2].tolist(), list(index["x_columns"])) == ([0.5, 1], ["load"])


def test_the_column_of_steps_can_be_a_feature():
    frame = pd.DataFrame({"cycle": np.arange(60) + 1, "load": LOADS})
    batch = next(iter(batchlens.load(frame, window=3, features="load,cycle").loader()))
    assert batch["x"][1, :, 1].tolist() == [2, 3, 4]
