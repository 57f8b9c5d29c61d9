import numpy as np
import pytest
import torch

import batchlens
from batchlens.core.finding import Place
from tests.checks.making import alarms, in_batches, only_finding, rows_of, walk, windows

FORECAST = {"task": "forecast"}


def test_missing_feature_axis():
    batch = windows(walk()[:, 0])
    assert alarms(batch, consumer="rnn") == ["missing-feature-axis"]
    assert alarms(tuple(batch.values()), consumer="rnn") == ["missing-feature-axis"]
    assert alarms(batch, **FORECAST) == alarms(windows(walk()), consumer="rnn") == []
    assert alarms(np.arange(24).reshape(4, 6), consumer="rnn") == []


@pytest.mark.parametrize("batch_first", [True, False])
@pytest.mark.parametrize("target", [np.s_[:, 0, 0], np.s_[:, 0], np.s_[:]])
def test_swapped_axes(batch_first, target):
    batch = windows(walk(30), horizon=3)
    x, y = batch["x"], batch["y"][target]
    right, wrong = (x, x.swapaxes(0, 1))[:: 1 if batch_first else -1]
    assert alarms((right, y), batch_first=batch_first, **FORECAST) == []
    assert alarms((wrong, y), batch_first=batch_first, **FORECAST) == ["axes-swapped"]
    assert alarms((x[:7].swapaxes(0, 1), y[:7]), batch_first=batch_first) == []


@pytest.mark.parametrize("horizon", [1, 3, 7])
@pytest.mark.parametrize("column", [np.s_[:], np.s_[1], np.s_[1:]])
def test_target_that_starts_one_step_early(horizon, column):
    for gap, wanted in ((-1, ["target-in-input"]), (0, [])):
        batch = windows(walk(), horizon=horizon, gap=gap)
        batch["y"] = batch["y"][..., column]
        assert alarms(in_batches(batch, 16), **FORECAST) == wanted


@pytest.mark.parametrize("label_len", [1, 2, 3])
def test_a_short_decoder_context_is_only_a_note_beside_time_marks(label_len):
    series, marks = (windows(s, 12, label_len + 4, gap=-label_len) for s in (walk(), walk(seed=1)))
    report = batchlens.check((*series.values(), *marks.values()), **FORECAST)
    assert (report.passed, report.codes) == (True, ["target-in-input"])
    assert alarms(series, **FORECAST) == ["target-in-input"]


def test_time_marks_do_not_excuse_a_target_with_no_new_step():
    series, marks = (windows(s, 12, 2, gap=-2) for s in (walk(), walk(seed=1)))
    assert alarms((*series.values(), *marks.values()), **FORECAST) == ["target-in-input"]


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_a_copied_target_is_found_in_narrower_inputs(dtype):
    for gap, wanted in ((-1, ["target-in-input"]), (0, [])):
        x, y = map(torch.tensor, windows(walk(), gap=gap).values())
        assert alarms((x.to(dtype), y), **FORECAST) == wanted


def test_target_among_the_earlier_steps():
    assert only_finding(windows(walk(), gap=-3), **FORECAST).places[0] == Place(0, "x", 0, (4, 5))


@pytest.mark.parametrize(
    "batch",
    [
        windows(walk(), horizon=7, gap=-6),
        windows(walk(), width=12, horizon=10, gap=-6),
        windows(np.full((30, 1), 4.5)),
        windows(walk(240, 1) * np.tile([0] * 6 + [1] * 12 + [0] * 6, 10)[:, None], 24, 1, 24),
        windows(np.repeat([1.0, 2.0], [3, 30])[:, None]),
        windows(np.tile([1.0, 5.0, 2.0, 8.0], 10)[:, None]),
        windows(np.column_stack([walk()[:, 0], np.arange(120) % 7, np.ones(120)])),
    ],
    ids=["moved one step", "decoder context", "flat", "nights", "one jump", "periodic", "calendar"],
)
def test_targets_that_only_look_copied(batch):
    assert alarms(batch, **FORECAST) == []


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_non_finite_values_are_one_finding(value):
    series = walk()
    series[40, 1] = value
    finding = only_finding(in_batches(windows(series), 16), **FORECAST)
    assert finding.code == "non-finite"
    assert "8 of 113 rows" in finding.message


def padded_series(filler):
    lengths = np.array([9, 4, 6, 2])
    x, real = walk(36).reshape(4, 9, 2), np.arange(9) < lengths[:, None]
    x[~real] = filler
    return x, real, lengths


def test_masked_gaps_may_be_nan():
    x, real, lengths = padded_series(np.nan)
    assert alarms({"x": x, "mask": real}) == alarms({"x": x, "lengths": lengths}) == []
    assert alarms({"x": x, "padding_mask": ~real}) == alarms((x, lengths, np.ones(4))) == []
    assert alarms(x, mask_value=np.nan) == []
    assert alarms({"x": x, "mask": real[..., None]}) == []
    x[0, 3, 1] = np.nan
    assert alarms({"x": x, "mask": real}) == ["non-finite"]
    assert alarms({"past_values": x, "past_observed_mask": ~np.isnan(x)}) == []


@pytest.mark.parametrize("filler", [0.0, -999.9])
def test_mask_value(filler):
    x, real, lengths = padded_series(filler)
    x[0, 2, 0] = filler
    assert alarms({"x": x, "mask": real}, mask_value=filler) == alarms(x, mask_value=filler) == []
    scaled = (x - 1.5) / 2
    for batch in ({"x": scaled, "lengths": lengths}, scaled):
        assert alarms(batch, mask_value=filler) == ["mask-value-collision"]
    x[0, 2, 1] = filler
    finding = only_finding({"x": x, "mask": real}, mask_value=filler)
    assert finding.places == (Place(0, "x", 0, (2, 3)),)


@pytest.mark.parametrize(
    ("start", "step"), [(1.6e9, 1), (1.6e9, 60), (1.6e12, 1000), (1.7e12, 10), (2**24 + 500, 1)]
)
def test_counters_too_large_for_float32(start, step):
    series = np.column_stack([walk(400)[:, 0], start + step * np.arange(400)])
    assert alarms(windows(series)) == []
    assert alarms(windows(series.astype(np.float32))) == ["float32-collapse"]


@pytest.mark.parametrize(
    "column",
    [
        3e9 + 1e7 * walk()[:, 0],
        np.full(120, 8e9),
        1.6e9 + 86400 * np.arange(120),
        np.repeat([3e8, 3.1e8, 3.3e8], 40),
    ],
    ids=["measurement", "constant", "daily", "census"],
)
def test_large_values_that_keep_their_steps(column):
    assert alarms(windows(column[:, None].astype(np.float32))) == []


def test_counters_in_bfloat16():
    assert alarms(torch.arange(600.0).reshape(4, 150, 1).bfloat16()) == ["float32-collapse"]


def classified(shares, rows=480, seed=0):
    random = np.random.default_rng(seed)
    classes = random.choice(len(shares), rows, p=shares)
    return {"tokens": random.integers(5, 500, (rows, 6)), "label": classes}


@pytest.mark.parametrize("shares", [(0.5, 0.5), (0.9, 0.1), (0.2,) * 5])
@pytest.mark.parametrize("size", [4, 16, 50])
def test_shuffling(shares, size):
    data = classified(shares)
    ordered = in_batches(rows_of(data, np.argsort(data["label"])), size)
    assert alarms(ordered, training=True) == ["poorly-shuffled"]
    assert alarms(ordered, training=False) == alarms(ordered) == []


@pytest.mark.parametrize("seed", range(30))
def test_true_shuffles_pass_however_imbalanced(seed):
    rare = [0.5, 0.1, 0.01][seed % 3]
    data = classified((1 - rare, rare), rows=[24, 400][seed % 2], seed=seed)
    assert alarms(in_batches(data, [2, 4, 8, 32, 3][seed % 5]), training=True) == []


@pytest.mark.parametrize("times", [2, 3, 8])
@pytest.mark.parametrize("data", [classified((0.5, 0.5), 64), windows(walk(71))])
def test_repeated_rows(times, data):
    order = np.random.default_rng(0).permutation(np.tile(np.arange(64), times))
    batches = in_batches(rows_of(data, order), 10)
    assert f"{times} times" in only_finding(batches, training=True).message
    assert alarms(batches, training=False) == []
    assert alarms(in_batches(rows_of(data, [*range(64), 3, 9, 9]), 10), training=True) == []


def test_repeats_are_found_under_different_padding():
    ids = classified((1,), 12)["tokens"]
    batches = [np.pad(ids, ((0, 0), widths)) for widths in ((0, 1), (4, 0))]
    assert alarms([{"ids": b} for b in batches], training=True, pad_id=0) == ["duplicate-rows"]


@pytest.mark.parametrize("digits", [0, 1, 6])
@pytest.mark.parametrize(("width", "horizon", "stride"), [(3, 1, 1), (12, 4, 1), (10, 1, 3)])
@pytest.mark.parametrize("column", [np.s_[:], np.s_[1:]])
def test_split_leak(digits, width, horizon, stride, column):
    series = (3 * walk(400)).round(digits)

    def cut(part):
        batch = windows(part, width, horizon, stride)
        return {"x": batch["x"], "y": batch["y"][..., column]}

    every = cut(series)
    held = np.random.default_rng(1).random(len(every["x"])) < 0.2
    train = in_batches(rows_of(every, ~held), 32)
    assert alarms(train, held_out=rows_of(every, held), **FORECAST) == ["split-leak"]
    train = in_batches(cut(series[:300]), 32)
    for start in (300, 300 - width):
        assert alarms(train, held_out=in_batches(cut(series[start:]), 8), **FORECAST) == []


def test_split_leak_at_the_border_only():
    every = windows(walk(300), 12, horizon=6)
    held_out = rows_of(every, np.s_[200:])
    finding = only_finding(rows_of(every, np.s_[:200]), held_out=held_out, **FORECAST)
    assert "5 of 88 held-out target steps" in finding.message
    assert [place.row for place in finding.places] == [195, 196, 197, 198, 199]


def test_overlapping_windows_with_classes_split_at_random():
    x = windows(walk(400), 16, stride=4)["x"]
    every = {"x": x, "y": np.arange(len(x)) % 2}
    for held, wanted in (
        (np.arange(len(x)) % 5 == 2, ["split-leak"]),
        (np.arange(len(x)) > 70, []),
    ):
        assert alarms(rows_of(every, ~held), held_out=rows_of(every, held)) == wanted


def test_a_periodic_series_repeats_without_leaking():
    series = np.sin(np.arange(400) * np.pi / 10).round(4)[:, None]
    assert alarms(windows(series[:300]), held_out=windows(series[300:]), **FORECAST) == []


def test_held_out_texts_among_the_training_rows():
    data = classified((0.5, 0.5), 100)
    train = rows_of(data, np.s_[:80])
    assert alarms(train, held_out=rows_of(data, np.s_[70:])) == ["split-leak"]
    assert alarms(train, held_out=rows_of(data, np.s_[80:])) == []


SCALERS = {
    "standard": lambda fit, values: (values - fit.mean(0)) / fit.std(0),
    "sample deviation": lambda fit, values: (values - fit.mean(0)) / fit.std(0, ddof=1),
    "minmax": lambda fit, values: (values - fit.min(0)) / np.ptp(fit, axis=0),
}


@pytest.mark.parametrize("scaler", SCALERS.values(), ids=SCALERS)
@pytest.mark.parametrize(("width", "horizon", "stride"), [(5, 1, 1), (24, 6, 1), (9, 1, 2)])
@pytest.mark.parametrize("digits", [1, 6])
@pytest.mark.parametrize("looks_back", [True, False])
def test_scaler_leak(scaler, width, horizon, stride, digits, looks_back):
    series = (walk(300) + np.arange(300)[:, None] / 5).round(digits)
    start = 200 - (width - stride + 1) * looks_back
    for fit, wanted in ((series, ["scaler-leak"]), (series[:200], [])):
        scaled = scaler(fit, series)
        train, held_out = (
            windows(p, width, horizon, stride) for p in (scaled[:200], scaled[start:])
        )
        train = rows_of(train, np.random.default_rng(0).permutation(len(train["x"])))
        assert alarms(in_batches(train, 32), held_out=held_out, **FORECAST) == wanted


@pytest.mark.parametrize("scaler", SCALERS.values(), ids=SCALERS)
def test_per_window_scaling_is_no_leak(scaler):
    every = windows(walk(200), 10)
    every = {n: np.stack(list(map(scaler, every["x"], values))) for n, values in every.items()}
    report = batchlens.check(rows_of(every, np.s_[:150]), held_out=rows_of(every, np.s_[150:]))
    assert report.passed, report
