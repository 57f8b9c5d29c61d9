"""Columns that a setting names are read, and what is said of a row is true."""

import zipfile

import numpy as np
import pandas as pd
import pytest

import batchlens
from batchlens.core.errors import DataWarning

RANDOM = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "time": pd.date_range("2026-02-01", periods=40, freq="h"),
        "load": RANDOM.normal(50, 5, 40).round(2),
        "wind": RANDOM.normal(9, 1, 40).round(2),
    }
)


@pytest.mark.parametrize("name", ["wide.csv", "wide.zip"])
def test_any_column_of_words_can_be_named(tmp_path, name):
    words = {
        f"flag {letter}": RANDOM.choice(["dry", "wet"], 40) for letter in "abcdefghijklmnopqrst"
    }
    frame = TABLE.assign(**words, coast="yes")
    frame.to_csv(tmp_path / "wide.csv", index=False)
    with zipfile.ZipFile(tmp_path / "wide.zip", "w") as archive:
        archive.write(tmp_path / "wide.csv", "wide.csv")
    data = batchlens.load(tmp_path / name, window=2, known="Flag T", static="coast", batch_size=64)
    (batch,) = data.loader()
    assert batch["x_future"].ravel().tolist() == (frame["flag t"][2:] == "wet").tolist()
    assert batch["static"].unique().tolist() == [1]


@pytest.mark.parametrize("later", [0, 40])
def test_findings_name_the_file_of_a_line(tmp_path, later):
    TABLE.to_csv(tmp_path / "a.csv", index=False)
    second = TABLE.assign(time=TABLE["time"] + pd.Timedelta(hours=later)).astype({"load": object})
    second.loc[5, "load"] = "broken"
    second.drop([20, 21, 22]).to_csv(tmp_path / "b.csv", index=False)
    told = str(batchlens.check(tmp_path, window=2)).replace("\n  ", " ")
    assert "'broken' on line 7 of b.csv" in told
    assert "lines 21 and 22 of b.csv" in told


def test_a_forecast_without_any_window_says_why():
    data = batchlens.load(TABLE, window=4, horizon=2, known="wind")
    with pytest.warns(DataWarning, match="Add a row to the file for each step"):
        assert not list(data.loader("latest"))


def test_rows_of_plans_cost_no_windows():
    planned = TABLE.assign(load=TABLE["load"].where(TABLE.index < 28))
    options = {"window": 4, "horizon": 6, "target": "load", "known": "wind"}
    assert "windows-lost" not in str(batchlens.check(planned, **options))
    planned.loc[10, "load"] = None
    assert "10 of 19 windows" in str(batchlens.check(planned, **options))


def test_quantities_that_are_read_in_turn_are_offered_a_pivot():
    turns = np.arange(40) % 2
    frame = TABLE[["time"]].assign(what=np.where(turns, "level", "pressure"))
    frame["time"] += pd.to_timedelta(RANDOM.integers(0, 3000, 40), "s")
    frame["value"] = np.where(turns, TABLE["wind"], TABLE["load"] + 1e5)
    report = batchlens.check(frame, window=2, scale="standard", series_column="none")
    assert "unlike-series" in str(report)


def test_codes_that_are_partly_numbers_stay_apart(tmp_path):
    codes = np.array(["007", "7", "A-1", "12"])[RANDOM.integers(0, 4, 40)]
    holiday = np.where(np.arange(40) % 9, "0", "a")
    TABLE.drop(columns="wind").assign(code=codes, holiday=holiday).to_csv(
        path := tmp_path / "t.csv", index=False
    )
    grid = {"resample": "1d", "aggregate": "sum", "window": 1}
    assert set(batchlens.load(path, pivot="code", **grid).index()["x_columns"]) >= {
        "load_007",
        "load_7",
        "load_A-1",
    }
    (batch,) = batchlens.load(
        path, window=1, features="load", known="holiday", batch_size=64
    ).loader()
    assert batch["x_future"].ravel().tolist() == (holiday[1:] == "a").tolist()
