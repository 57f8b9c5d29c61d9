"""Leaks that are hard to tell from chance, and how much held-out data is kept."""

import numpy as np
import pytest

import batchlens
from batchlens.core.finding import Skipped
from tests.checks.making import (
    IDS,
    alarms,
    causal,
    in_batches,
    only_finding,
    rows_of,
    texts,
    walk,
    windows,
)

SHARED_SCALERS = {
    "standard": lambda fit, values: (values - fit.mean()) / fit.std(),
    "minmax": lambda fit, values: (values - fit.min()) / np.ptp(fit),
}


def split_by_time(series, cut, width=8):
    return windows(series[:cut], width), windows(series[cut - width :], width)


@pytest.mark.parametrize("scaler", SHARED_SCALERS.values(), ids=SHARED_SCALERS)
def test_one_scaler_for_all_features(scaler):
    series = walk(300, 3) + np.arange(300)[:, None] / 5 + [30, 60, 0]
    train, held_out = split_by_time(scaler(series, series), 200)
    finding = only_finding(in_batches(train, 32), held_out=held_out)
    assert (finding.code, "all features as one" in finding.message) == ("scaler-leak", True)
    train, held_out = split_by_time(scaler(series[:200], series), 200)
    assert alarms(in_batches(train, 32), held_out=held_out) == []


def test_one_scaler_fitted_on_the_windows_themselves():
    x = windows(walk(300, 3) + np.arange(300)[:, None] / 5 + [30, 60, 0])["x"]
    for fit, wanted in ((x, ["scaler-leak"]), (x[:200], [])):
        scaled = (x - fit.mean()) / fit.std()
        assert alarms(scaled[:200], held_out=scaled[200:]) == wanted


@pytest.mark.parametrize("rate", [0.3, 1, 5])
@pytest.mark.parametrize(("steps", "width"), [(12, 3), (14, 2), (30, 4)])
def test_short_series_of_counts_repeat_by_chance(rate, steps, width):
    for seed in range(40):
        counts = np.random.default_rng(seed).poisson(rate, (steps, 1)).astype(np.float32)
        train, held_out = split_by_time(counts, int(0.7 * steps), width)
        assert alarms(train, held_out=held_out, training=True) == [], seed


def test_a_held_out_dataset_need_not_have_the_collators_fields():
    train = causal(texts(0) + texts(1))
    for seed, wanted in ((1, ["split-leak"]), (2, [])):
        items = [{"input_ids": ids} for ids in texts(seed)]
        assert alarms(train, held_out=items, **IDS) == wanted


def test_the_order_of_the_fields_hides_no_leak():
    every = {"input_ids": causal()["input_ids"], "label": np.arange(5) % 2}
    assert alarms(every, held_out=dict(reversed(every.items()))) == ["split-leak"]


def test_used_up_held_out_data_clears_nothing():
    report = batchlens.check(windows(walk()), held_out=iter([]))
    assert Skipped("split-leak", "held_out") in report.skipped


@pytest.mark.parametrize("limit", ["_MOST_STEPS", "_MOST_HEAD_BYTES"])
def test_a_series_too_long_to_keep_is_skipped(monkeypatch, limit):
    monkeypatch.setattr(f"batchlens.checks.moments.{limit}", 10)
    every = windows(walk(300) / 10)
    report = batchlens.check(rows_of(every, np.s_[:200]), held_out=rows_of(every, np.s_[200:]))
    assert Skipped("scaler-leak", "a shorter series") in report.skipped
