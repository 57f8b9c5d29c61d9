"""The manual's recipes, and the way back from predictions to dates and units."""

import re

import numpy as np
import pandas as pd
import pytest
import torch

import batchlens
from batchlens.core.errors import DataWarning, InputError
from batchlens_resources import MANUAL, SAMPLES
from tests.series_tables import shops

RECIPES = re.findall("```python\n(.*?)```", (MANUAL / "forecasting.md").read_text("utf-8"), re.S)


@pytest.fixture
def printed(monkeypatch, capsys):
    def run(number):
        monkeypatch.chdir(SAMPLES)
        exec(RECIPES[number], {})
        return [line.split() for line in capsys.readouterr().out.splitlines()]

    return run


def test_the_load_recipe(printed):
    frame = pd.read_csv(SAMPLES / "load.csv", parse_dates=["time"])
    times, loads = zip(*printed(0), strict=True)
    assert pd.to_datetime(times).tolist() == frame["time"][-24:].tolist()
    assert list(map(float, loads)) == frame["load"][-48:-24].tolist()


def test_the_retail_recipe(printed):
    frame = pd.read_csv(SAMPLES / "till.csv")
    wanted = frame[frame["date"] >= "2026-02-23"].groupby("item")["units"].sum().to_dict()
    lines = printed(1)
    assert {" ".join(line[:-5]): int(line[-4]) for line in lines} == wanted
    assert {line[-5][:10] for line in lines} == {"2026-03-02"}


def test_the_activity_and_life_recipe(printed):
    motion, pumps = pd.read_csv(SAMPLES / "motion.csv"), pd.read_csv(SAMPLES / "pumps.csv")
    activity, life = printed(2)
    assert activity == ["5", "0.9", motion.query("subject == 5")["activity"].iloc[9]]
    assert life[1:5] == ["5,", "cycle", "12:", str(pumps.query("unit == 5")["life"].iloc[11])]


def test_the_logger_recipe(printed):
    levels = pd.read_csv(SAMPLES / "logger.csv").query("parameter == 'level'")["value"]
    ((time, level),) = printed(3)
    assert time.startswith("2026-04-07T13:00")
    assert float(level) == pytest.approx(levels[-2:].mean(), abs=0.006)


def test_the_backtest_recipe(printed):
    load = pd.read_csv(SAMPLES / "load.csv")["load"]
    changes = load.diff(24).abs()
    wanted = [changes[first:stop].mean() for first, stop in [(96, 168), (192, 264), (288, 336)]]
    assert [float(line[-1]) for line in printed(4)] == pytest.approx(wanted, abs=0.06)


@pytest.fixture
def panel():
    options = {
        "split": (0.7, 0.3),
        "scale": "standard",
        "scale_per_series": True,
        "static": "region",
    }
    return lambda **more: batchlens.load(shops(), window=3, horizon=2, **options | more)


@pytest.mark.parametrize("time_first", [False, True])
@pytest.mark.parametrize("target", ["units", "units,price"])
def test_shuffled_targets_go_back_to_their_rows(panel, target, time_first):
    data = panel(target=target, time_first=time_first, shuffle=True, batch_size=7)
    index = data.index("test")
    y = torch.cat([batch["y"] for batch in data.loader("test")], int(time_first))
    rows = shops().set_index(["shop", "date"])[target.split(",")]
    wanted = np.array(
        [
            rows.loc[shop].loc[times]
            for shop, times in zip(index["series_id"], index["target_time"], strict=True)
        ]
    ).swapaxes(0, int(time_first))
    np.testing.assert_allclose(data.unscale(y, "test"), wanted, rtol=1e-5)
    np.testing.assert_allclose(
        data.unscale(y.numpy(), series_id=index["series_id"]), wanted, rtol=1e-5
    )
    if target == "units":
        np.testing.assert_allclose(data.unscale(y[..., 0], "test"), wanted[..., 0], rtol=1e-5)
    assert data.dataset()[0]["static"].shape == (1,)


def test_unscale_never_guesses_the_series(panel):
    data = panel()
    y = next(iter(data.loader("test", batch_size=4)))["y"]
    for arguments, words in [
        ({}, "own scaler"),
        ({"part": "test"}, "own scaler"),
        ({"series_id": "Fir"}, "no series 'Fir'"),
        ({"series_id": "Elm", "field": "z"}, "not 'z'"),
    ]:
        with pytest.raises(InputError, match=words):
            data.unscale(y, **arguments)
    with pytest.raises(InputError, match="last axis"):
        data.unscale(y[..., :1], series_id="Elm")


def test_a_series_without_a_forecast_is_told():
    frame = shops()
    frame.loc[len(frame) - 4, "units"] = None
    data = batchlens.load(frame, window=3)
    with pytest.warns(DataWarning, match="1 of 3 series have no latest window. 'Oak'"):
        data.loader("latest")
    assert data.index("latest")["series_id"].tolist() == ["Elm", "Ash"]


def test_text_has_no_index():
    data = batchlens.load(SAMPLES / "cafe.txt")
    with pytest.raises(InputError, match="Only a series"):
        data.index()
    with pytest.raises(InputError, match="it is for series"):
        data.loader("latest")


def test_a_fold_is_what_loading_it_gives_and_leaves_the_others_alone():
    options = {"features": "load", "window": 24, "folds": 3, "scale": "standard"}
    backtest = batchlens.load(SAMPLES / "load.csv", **options)
    last, first = backtest.describe(), backtest.fold(1)
    loaded = batchlens.load(SAMPLES / "load.csv", fold=1, **options)
    assert backtest.fold(3).describe() == backtest.describe() == last != first.describe()
    assert first.describe() == loaded.describe()
    assert first.unscale([1.0]) == loaded.unscale([1.0]) != backtest.unscale([1.0])
    with pytest.raises(InputError, match="from 1 to 3"):
        backtest.fold(4)
    with pytest.raises(InputError, match="folds="):
        batchlens.load(SAMPLES / "load.csv", features="load").fold(1)
