"""Features that were computed from later targets, in batches and in files."""

import numpy as np
import pandas as pd
import pytest

import batchlens
from tests.checks.making import alarms, in_batches, only_finding, rows_of, windows

# Each with how far it looks.
LEAKING = {
    "next": (lambda load: load.shift(-1), 1),
    "tomorrow": (lambda load: 3 * load.shift(-24) + 100, 24),
    "centred mean": (lambda load: load.rolling(7, center=True).mean(), 3),
    "forward mean": (lambda load: load.rolling(12).mean().shift(-12), 12),
    "forward difference": (lambda load: -load.diff(-1), 1),
}
HEALTHY = {
    "lag": lambda load: load.shift(24),
    "trailing mean": lambda load: load.rolling(24).mean(),
    "smoothed": lambda load: load.ewm(alpha=0.05).mean(),
    "difference": lambda load: load.diff(),
    "total": lambda load: load.cumsum(),
    "hour": lambda load: np.sin(np.arange(len(load)) * np.pi / 12),
    "a good forecast": lambda load: (
        load.shift(-1) + np.random.default_rng(1).normal(0, 1, len(load))
    ),
}


def readings(steps=900, seed=0):
    noise = np.random.default_rng(seed).normal(size=steps)
    return pd.Series(50 + 8 * np.sin(np.arange(steps) * np.pi / 12) + noise.cumsum() / 3 + noise)


def table(feature, steps=900):
    frame = pd.DataFrame({"load": readings(steps).round(2)})
    frame.index = pd.date_range("2031-03-01", periods=steps, freq="h", name="time")
    return frame.assign(extra=feature(frame["load"])).dropna()


def batches(frame, horizon):
    every = windows(frame.to_numpy(np.float32), 30, horizon)
    every["y"] = every["y"][..., :1]
    return in_batches(rows_of(every, np.random.default_rng(0).permutation(len(every["x"]))), 32)


def findings(frame, tmp_path, **options):
    frame.round(2).to_csv(tmp_path / "load.csv")
    found = batchlens.check(tmp_path / "load.csv", window=8, **options).findings
    return [finding for finding in found if finding.code == "future-in-feature"]


@pytest.mark.parametrize("horizon", [1, 24])
@pytest.mark.parametrize(("feature", "offset"), LEAKING.values(), ids=LEAKING)
def test_in_batches(feature, offset, horizon):
    finding = only_finding(batches(table(feature), horizon), task="forecast")
    assert finding.code == "future-in-feature"
    assert "x (feature 1) is computed from y" in finding.message
    assert f"(offset +{offset})" in finding.message


@pytest.mark.parametrize(("feature", "offset"), LEAKING.values(), ids=LEAKING)
def test_in_a_rounded_file(feature, offset, tmp_path):
    (finding,) = findings(table(feature), tmp_path, target="load")
    assert finding.severity == "error"
    assert "'extra' is computed from 'load'" in finding.message
    assert f"(offset +{offset})" in finding.message
    assert findings(table(feature), tmp_path, target="load", **finding.remedy.changes) == []


@pytest.mark.parametrize("feature", HEALTHY.values(), ids=HEALTHY)
def test_healthy_features(feature, tmp_path):
    assert alarms(batches(table(feature), 6), task="forecast") == []
    assert findings(table(feature), tmp_path, target="load") == []


def test_holes_and_a_few_odd_rows_hide_nothing(tmp_path):
    frame = table(LEAKING["centred mean"][0], 3000)
    frame.iloc[500::700, 1] += 30
    frame.iloc[::170, 1] = frame.iloc[5::900, 0] = np.nan
    (finding,) = findings(frame, tmp_path, target="load")
    assert "(offset +3)" in finding.message


def test_each_series_of_a_panel_may_have_its_own_scale(tmp_path):
    parts = [table(lambda load, n=n: load.shift(-2) * n).assign(shop=f"s{n}") for n in (1, 2, 5)]
    (finding,) = findings(pd.concat(parts), tmp_path, target="load")
    assert "(offset +2)" in finding.message


@pytest.mark.parametrize(("lag", "count"), [(0, 1), (5, 1), (6, 0), (24, 0)])
def test_a_known_input_must_be_a_whole_horizon_old(lag, count, tmp_path):
    frame = table(lambda load: load.shift(lag))
    assert len(findings(frame, tmp_path, target="load", known="extra", horizon=6)) == count


def test_without_a_target_a_lead_is_only_a_note(tmp_path):
    (finding,) = findings(table(LEAKING["next"][0]), tmp_path)
    assert finding.severity == "note"


@pytest.mark.parametrize("seed", range(12))
def test_short_sparse_and_periodic_columns_are_not_accused(seed, tmp_path):
    random = np.random.default_rng(seed)
    steps = [20, 60, 400][seed % 3]
    columns = {f"c{i}": random.poisson(rate, steps) for i, rate in enumerate((0.05, 0.3, 2, 30))}
    frame = pd.DataFrame(columns | {"day": np.arange(steps) % 7, "wave": np.arange(steps) % 7 == 3})
    frame.index = pd.date_range("2031-03-01", periods=steps, name="time")
    for target in frame:
        assert findings(frame.astype(int), tmp_path, target=target) == []
