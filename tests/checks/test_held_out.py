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
    assert finding.code == "scaler-leak"
    assert "(all features as one) has" in finding.message or "min-max" in finding.message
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


@pytest.mark.parametrize(("first", "wanted"), [(2000, []), (1990, ["split-leak"])])
def test_of_a_series_too_long_to_keep_only_the_split_is_checked(first, wanted, monkeypatch):
    monkeypatch.setattr("batchlens.checks.rebuilt._MOST_BYTES", 30_000)
    monkeypatch.setattr("batchlens.checks.rebuilt._WAITING_BYTES", 5_000)
    monkeypatch.setattr("batchlens.checks.blocks._BLOCK_CELLS", 500)
    every = windows(walk(2100) / 10)
    train = in_batches(rows_of(every, np.random.default_rng(0).permutation(2000)), 50)
    report = batchlens.check(train, held_out=rows_of(every, np.s_[first:]), task="forecast")
    skipped = [each for each in report.skipped if each.code.endswith("leak")]
    assert (report.codes, skipped) == (wanted, [Skipped("scaler-leak", "a shorter series")])


REPEATS = {
    "twice": lambda count: np.tile(np.arange(count), 2),
    "with replacement": lambda count: np.random.default_rng(0).integers(count, size=5 * count),
    "some oversampled": lambda count: np.r_[:count, np.tile(np.arange(count // 2), 4)],
}


@pytest.mark.parametrize("repeated", REPEATS.values(), ids=REPEATS)
@pytest.mark.parametrize("stride", [1, 3])
def test_repeated_training_windows_hide_no_leak(repeated, stride):
    series = walk(900)
    train = windows(series[:600], 12, stride=stride)
    train = in_batches(rows_of(train, repeated(len(train["x"]))), 32)
    assert alarms(train, held_out=windows(series[550:], 12)) == ["split-leak"]
    report = batchlens.check(train, held_out=windows(series[588:], 12))
    assert (report.codes, "split-leak" in str(report)) == ([], False)


@pytest.mark.parametrize("repeated", REPEATS.values(), ids=REPEATS)
def test_repeated_training_texts_hide_no_leak(repeated):
    every = causal(texts(0, [15] * 260))
    train = rows_of(every, repeated(200))
    assert alarms(train, held_out=rows_of(every, np.s_[185:])) == ["split-leak"]
    assert batchlens.check(train, held_out=rows_of(every, np.s_[200:])).codes == []


def test_a_few_leaked_texts_are_found_in_two_epochs():
    every = causal(texts(0, [15] * 300))
    train = rows_of(every, REPEATS["twice"](200))
    assert alarms(train, held_out=rows_of(every, np.s_[196:])) == ["split-leak"]


@pytest.mark.parametrize("stride", [1, 2, 20])
def test_a_periodic_series_is_neither_accused_nor_cleared(stride):
    series = np.tile(walk(20), (30, 1))
    report = batchlens.check(windows(series[:500], 8, 1, stride), held_out=windows(series[500:], 8))
    assert report.passed
    assert "split-leak" in str(report)


@pytest.mark.parametrize("seed", range(10))
def test_a_slow_seller_repeats_by_chance(seed):
    sales = np.random.default_rng(seed).poisson(0.08, (1500, 1)).astype(np.float32)
    assert alarms(windows(sales[:1200], 14), held_out=windows(sales[1200:], 14)) == []


def test_part_of_the_training_data_clears_nothing():
    train, held_out = split_by_time(walk(300), 200)
    report = batchlens.check(in_batches(train, 8), held_out=held_out, limit=5)
    assert {"split-leak", "scaler-leak"} == {*report.skipped_by_need()["all the training data"]}


def test_a_healthy_test_set_does_not_dilute_a_leaking_validation_set():
    x = windows(walk(1200), 16, stride=4)["x"]
    dealt = np.arange(240) % 4 == 2
    held_out = np.concatenate([x[:240][dealt], x[244:], windows(walk(60, seed=1), 16)["x"][:20]])
    assert alarms(x[:240][~dealt], held_out=held_out) == ["split-leak"]


def test_chunks_that_are_cut_from_one_stream_at_other_offsets():
    stream = np.random.default_rng(0).integers(50, 900, 6000)

    def chunks(start, stop):
        ids = stream[start:stop][: (stop - start) // 100 * 100].reshape(-1, 100)
        return {"input_ids": ids, "labels": ids}

    assert alarms(chunks(0, 4000), held_out=chunks(3007, 6000)) == ["split-leak"]
    assert alarms(chunks(0, 4000), held_out=chunks(4007, 6000)) == []
    stream.reshape(-1, 100)[:, 60:] = stream[:40]
    assert alarms(chunks(0, 4000), held_out=chunks(4000, 6000)) == []


def test_held_out_data_of_another_kind_clears_nothing():
    assert "split-leak" in str(batchlens.check(causal(), held_out=windows(walk())))
    images = {"pixels": np.random.default_rng(0).random((4, 3, 5, 5))}
    assert "with the fields of the training data" in str(
        batchlens.check(causal(), held_out=images).skipped
    )


def test_a_few_short_rows_in_both_parts_are_no_leak():
    every = causal(texts(0, [3] * 400))
    train = rows_of(every, np.s_[:200])
    assert alarms(train, held_out=rows_of(every, np.s_[196:])) == []
    assert alarms(train, held_out=rows_of(every, np.s_[170:])) == ["split-leak"]


def test_a_held_out_document_inside_a_packed_row():
    documents = texts(0, [14] * 120)

    def packed(some):
        ids = np.concatenate(some).reshape(-1, 64)
        return {"input_ids": ids, "labels": ids, "position_ids": np.indices(ids.shape)[1] % 16}

    for held_out in (causal, packed):
        for first, wanted in ((70, ["split-leak"]), (80, [])):
            others = held_out(documents[first : first + 40][::-1])
            assert alarms(packed(documents[:80]), held_out=others, **IDS) == wanted


def test_targets_that_are_no_input_overlap_at_the_border():
    every = windows(walk(300, 3), 12, horizon=6)
    every = {"x": every["x"][..., :2], "y": every["y"][..., 2:]}
    train = rows_of(every, np.s_[:200])
    finding = only_finding(train, held_out=rows_of(every, np.s_[200:]))
    assert (finding.view, "5 of 88 held-out target steps" in finding.message) == ("split", True)
    assert alarms(train, held_out=rows_of(every, np.s_[205:])) == []


@pytest.mark.parametrize("scaler", SHARED_SCALERS.values(), ids=SHARED_SCALERS)
def test_a_scaler_for_each_series(scaler):
    panel = [walk(200, 1, seed) + np.arange(200)[:, None] * (seed - 2.5) / 9 for seed in range(6)]
    for fitted, wanted in ((200, ["scaler-leak"]), (150, [])):
        parts = [split_by_time(scaler(series[:fitted], series), 150) for series in panel]
        train, held_out = map(list, zip(*parts, strict=True))
        assert alarms(train, held_out=held_out) == wanted


@pytest.mark.parametrize("scaler", SHARED_SCALERS.values(), ids=SHARED_SCALERS)
def test_the_one_held_out_window_looks_back_at_rows_that_training_missed(scaler):
    series = walk(206, 1) + np.arange(206)[:, None] * 3
    for fitted, wanted in ((200, []), (206, ["scaler-leak"])):
        scaled = scaler(series[:fitted], series)
        train, held_out = windows(scaled[:196], 40, 6), windows(scaled[160:], 40, 6)
        assert alarms(train, held_out=held_out) == wanted


def test_held_out_fields_may_have_other_names():
    series = walk(300) + np.arange(300)[:, None] / 5
    train, held_out = split_by_time((series - series.mean(0)) / series.std(0), 200)
    assert alarms(train, held_out=tuple(held_out.values())) == ["scaler-leak"]


def rising(seed, features=3, steps=2000):
    return walk(steps, features, seed) / 4 + np.arange(steps)[:, None] / 50


def scaler_outcome(train, held_out):
    report = batchlens.check(train, held_out=held_out, task="forecast")
    is_skipped = "scaler-leak" in [skipped.code for skipped in report.skipped]
    return report.codes or ("skipped" if is_skipped else "passed")


@pytest.mark.parametrize("seed", range(4))
def test_a_scaler_whose_rows_are_mostly_in_no_window(seed):
    series = rising(seed)
    for fitted, wanted in ((2000, ["scaler-leak"]), (1400, "passed")):
        scaled = (series - series[:fitted].mean(0)) / series[:fitted].std(0)
        parts = (windows(part, 8, 1, stride=25) for part in np.split(scaled, [1400]))
        assert scaler_outcome(*parts) == wanted


@pytest.mark.parametrize("scaler", SHARED_SCALERS.values(), ids=SHARED_SCALERS)
def test_a_scaler_that_saw_rows_that_were_not_passed_is_not_cleared(scaler):
    series = rising(0, 1)
    for fitted, wanted in ((2000, "skipped"), (1400, "passed")):
        assert (
            scaler_outcome(*split_by_time(scaler(series[:fitted], series)[:1500], 1400)) == wanted
        )
    assert scaler_outcome(*split_by_time(series[:1500], 1400)) == "passed"


def test_a_scaler_fitted_on_the_validation_rows_but_not_the_test_rows():
    series = rising(0)
    scaled = (series - series[:1700].mean(0)) / series[:1700].std(0)
    assert scaler_outcome(*split_by_time(scaled, 1400)) == ["scaler-leak"]


def test_one_end_of_the_range_in_the_held_out_rows_is_enough():
    series = rising(0, 1)
    series[1500], series[1900] = 99, -99
    scaled = SHARED_SCALERS["minmax"](series, series)
    assert scaler_outcome(*split_by_time(scaled[:1600], 1400)) == ["scaler-leak"]


def min_max(fit, values):
    return (values - fit.min(0)) / np.ptp(fit, axis=0)


@pytest.mark.parametrize("features", [1, 3])
def test_a_min_max_scaler_that_saw_the_validation_rows_but_not_the_test_rows(features):
    series = rising(0, features)
    for fitted, wanted in ((1700, ["scaler-leak"]), (1400, "passed")):
        assert scaler_outcome(*split_by_time(min_max(series[:fitted], series), 1400)) == wanted


def test_columns_that_reach_both_ends_do_not_clear_one_that_does_not():
    series = np.random.default_rng(0).normal(size=(600, 3))
    series[:2], series[590, 2] = [[-9], [9]], 20
    assert scaler_outcome(*split_by_time(min_max(series, series)[:500], 400)) == "skipped"


def test_series_that_reach_both_ends_do_not_clear_one_that_does_not():
    panel = np.random.default_rng(0).normal(size=(3, 600, 1))
    panel[:, :2], panel[2, 590] = [[-9], [9]], 20
    for fitted, wanted in ((600, "skipped"), (400, "passed")):
        parts = [split_by_time(min_max(one[:fitted], one)[:500], 400) for one in panel]
        assert scaler_outcome(*map(list, zip(*parts, strict=True))) == wanted


def test_counts_that_share_a_scaler_reach_its_end_by_chance():
    counts = np.random.default_rng(0).integers(9, size=(300, 3))
    counts[10, 0] = counts[250] = 11
    assert scaler_outcome(*split_by_time(counts / 11, 200)) == "skipped"


@pytest.mark.parametrize("seed", range(20))
def test_levels_that_last_across_the_split_prove_no_leak(seed):
    random = np.random.default_rng(seed)
    panel = (random.normal(size=(4, 200, 1)) * (random.random((4, 200, 1)) < 0.1)).cumsum(1)
    parts = [
        [windows(part, 3, 1, stride=3) for part in np.split(min_max(one[:120], one), [120])]
        for one in panel
    ]
    train, held_out = map(list, zip(*parts, strict=True))
    assert {"split-leak", "scaler-leak"}.isdisjoint(alarms(train, held_out=held_out))


def test_some_series_of_a_panel_whose_period_is_the_stride():
    panel = [walk(85), *(np.tile(walk(12, seed=seed), (8, 1))[:85] for seed in (1, 2, 3))]
    train, held_out = (
        [windows(one[rows], 12, 1, stride=12)["x"] for one in panel]
        for rows in (np.s_[:61], np.s_[60:])
    )
    report = batchlens.check(train, held_out=held_out)
    assert "split-leak" in {skipped.code for skipped in report.skipped}


@pytest.mark.parametrize("seed", range(30))
def test_healthy_splits_of_every_kind_raise_no_alarm(seed):
    random = np.random.default_rng(seed)
    shape = 400, random.choice([1, 5])
    series = [
        random.poisson(0.2, shape),
        random.poisson(3, shape),
        (random.normal(size=shape) * (random.random(shape) < 0.1)).cumsum(0),
        np.resize(random.normal(size=(30, shape[1])), shape),
        random.normal(size=shape),
    ][seed % 5]
    scaled = list(SHARED_SCALERS.values())[seed % 2](series[:240], series).astype(np.float32)
    width, stride = random.choice([3, 8, 24]), random.choice([1, 2, 11])
    train, held_out = (windows(part, width, 6, stride) for part in np.split(scaled, [240]))
    train = rows_of(train, random.random(len(train["x"])) < random.choice([0.3, 1]))
    assert {"split-leak", "scaler-leak"}.isdisjoint(alarms(train, held_out=held_out))


@pytest.mark.parametrize("target", [np.s_[:], np.s_[2:]])
def test_windows_that_share_only_their_targets(target):
    every = windows(np.random.default_rng(0).normal(size=(900, 3)), 12, 2, stride=12)
    every["y"] = every["y"][..., target]
    for held, wanted in ((np.arange(74) % 5 == 2, ["split-leak"]), (np.arange(74) > 60, [])):
        assert alarms(rows_of(every, ~held), held_out=rows_of(every, held)) == wanted


def test_an_input_that_counts_the_steps_of_its_window_hides_no_leak():
    every = windows(walk(300, 1), 12)
    every["x"] = np.dstack([every["x"], np.indices((288, 12))[1] < 6])
    for first, wanted in ((190, ["split-leak"]), (200, [])):
        train, held_out = rows_of(every, np.s_[:200]), rows_of(every, np.s_[first:])
        assert alarms(train, held_out=held_out) == wanted


def test_training_rows_that_only_held_out_windows_hold_prove_no_scaler_leak():
    series = walk(400, 1).round(1)
    scaled = (series - series[:240].mean()) / series[:240].std()
    train, held_out = (windows(part, 24, 1, stride=24) for part in (scaled[:240], scaled[216:]))
    assert alarms(train, held_out=held_out) == []
