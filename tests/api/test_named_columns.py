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
