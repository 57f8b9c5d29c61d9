"""Tables of independent rows: when they are recognised, and what they become."""

import random

import numpy as np
import polars as pl
import pytest

import batchlens
from batchlens.checks.run import check_feed
from batchlens.core.errors import InputError
from batchlens.core.recipe import Recipe
from batchlens.export.files import export_file
from batchlens.export.tensors import part_arrays
from batchlens.readers.opening import open_feed
from batchlens_resources import SAMPLES
from tests.export.test_script import compare, drawn

SEEDS = SAMPLES / "seeds.csv"


@pytest.fixture
def table(tmp_path):
    def write(frame=None, **columns):
        frame = pl.DataFrame(columns) if frame is None else frame
        frame.fill_nan(None).write_csv(tmp_path / "table.csv")
        return tmp_path / "table.csv"

    return write


def opened(path, **options):
    return open_feed(path, Recipe().changed(**options))


def noise(seed, count=120):
    return np.random.default_rng(seed).normal(size=count).round(4)


def codes(path, **options):
    return {finding.code for finding in check_feed(opened(path, **options)).findings}


def test_each_row_is_an_example():
    frame, feed = pl.read_csv(SEEDS), opened(SEEDS)
    arrays = part_arrays(feed)
    np.testing.assert_array_equal(arrays["x"], frame.drop("grain").to_numpy().astype(np.float32))
    assert arrays["labels"].dtype == np.int64
    assert arrays["class_names"][arrays["labels"]].tolist() == frame["grain"].to_list()
    wanted = {"kind": "tabular", "examples": 150, "label": "grain", "last_batch_size": 22}
    assert wanted.items() <= feed.describe().items()
    assert codes(SEEDS, split=(0.8, 0.2), scale="standard") == set()


@pytest.mark.parametrize("seed", range(6))
def test_only_unrelated_rows_are_tabular_by_default(table, seed):
    a, b, labels = noise(seed), noise(seed + 50), (noise(seed + 99) > 0) * 1
    assert opened(table(a=a, b=b)).kind == "tabular"
    assert opened(table(row=range(120), a=a, kind=labels)).kind == "tabular"
    assert opened(table(a=a + 5 * np.sort(labels), kind=np.sort(labels))).kind == "tabular"
    for related in (b.cumsum(), b + 2 * np.sin(np.arange(120) * np.pi / 2)):
        assert opened(table(a=a, b=related, label=labels)).kind == "series"
    assert opened(table(a=a, b=b, label=np.arange(120) // 20 % 2)).kind == "series"
    assert opened(table(seconds=np.arange(120) / 2, a=a, b=b)).kind == "series"
    assert opened(table(a=a)).kind == opened(table(a=a[:20], b=b[:20])).kind == "series"


def test_a_category_is_no_series_and_rare_values_are_no_relation(table):
    dice = np.random.default_rng(0)
    a, b, cities = noise(0, 300), noise(1, 300), dice.choice(["Oslo", "Riga", "Rome"], 300)
    feed = opened(table(city=cities, a=a + 9 * (cities == "Oslo"), b=b), features=("city", "a"))
    np.testing.assert_array_equal(
        part_arrays(feed)["x"][:, 0], np.unique(cities, return_inverse=True)[1]
    )
    assert opened(table(city=np.sort(cities), a=a, b=b)).kind == "series"
    assert opened(table(city=cities, a=a, b=b.cumsum())).kind == "series"
    pixels = {f"p{i}": dice.integers(1, 256, 300) * (dice.random(300) < 0.02) for i in range(90)}
    assert opened(table(**pixels)).kind == "tabular"


@pytest.mark.parametrize(
    "options",
    [{"kind": "series"}, {"window": 3}, {"horizon": 1}, {"stride": 1}, {"target": "width"}],
    ids=str,
)
def test_a_setting_for_windows_keeps_a_series(options):
    assert batchlens.load(SEEDS, **options).dataset()[0]["x"].ndim == 2
    assert "unrelated" not in str(batchlens.check(SEEDS, **options))


def test_a_frame_that_is_checked_for_look_ahead_is_a_series():
    assert "unrelated" not in str(batchlens.check(pl.read_csv(SEEDS), prepare=lambda frame: frame))


def test_settings_for_windows_are_refused_or_ignored_when_stored():
    with pytest.raises(InputError, match="independent rows"):
        batchlens.load(SEEDS, kind="tabular", window=3)
    with pytest.raises(InputError, match="unrelated"):
        opened(SEEDS, kind="tabular", fill="forward")
    stored = opened(SEEDS, kind="tabular", window=3, time_first=True, latest=True, resample="1h")
    assert stored.batch(0).arrays()["x"].shape == (32, 3)


@pytest.mark.parametrize(
    ("names", "classes_at", "label"),
    [
        ("a Class b", None, "Class"),
        ("x y colour", 2, "colour"),
        ("x1 x2 y", None, "y"),
        ("x y z", None, None),
        ("digit a b", 0, "digit"),
    ],
)
def test_the_label_is_found(table, names, classes_at, label):
    columns = {
        name: (noise(i) > 0) * 1 if i == classes_at else noise(i)
        for i, name in enumerate(names.split())
    }
    feed = opened(table(**columns))
    assert feed.label == label
    assert feed.inputs.names == tuple(name for name in columns if name != label)


def test_prices_are_values_and_a_time_is_no_obstacle(table):
    days = np.datetime64("2026-01-01") + np.random.default_rng(0).integers(9, size=120)
    prices = (noise(1) * 900 + 5000).astype(int)
    arrays = part_arrays(
        opened(table(day=days, size=noise(0), price=prices), kind="tabular", target="price")
    )
    np.testing.assert_array_equal(arrays["labels"], prices.astype(np.float32), strict=True)
    assert arrays["x_columns"].tolist() == ["size"]


def test_the_scaler_sees_only_the_training_rows():
    data = batchlens.load(SEEDS, split=(0.7, 0.3), split_seed=3, scale="standard", batch_size=200)
    raw = pl.read_csv(SEEDS).drop("grain").to_numpy()
    train, test = (data.index(part)["line"] - 2 for part in ("train", "test"))
    assert sorted([*train, *test]) == list(range(150)) != [*train, *test]
    x = next(iter(data.loader("test")))["x"]
    np.testing.assert_allclose(x, (raw[test] - raw[train].mean(0)) / raw[train].std(0), atol=1e-5)
    np.testing.assert_allclose(data.unscale(x, field="x"), raw[test], atol=1e-4)


def test_rows_that_lack_a_value_are_dropped_or_masked(table):
    a, labels = noise(0), (noise(1) > 0) * 1.0
    a[[3, 7]], labels[[7, 9]] = np.nan, np.nan
    path = table(a=a, b=noise(2), label=labels)
    assert opened(path).describe()["dropped"] == {"missing value": 3}
    assert codes(path) == {"rows-lost"}
    arrays = part_arrays(opened(path, fill="mask"))
    assert len(arrays["x"]) == 118
    assert np.argwhere(~arrays["x_mask"]).tolist() == [[3, 0]]


def test_faults_are_found_and_their_remedies_work(table):
    frame, split = pl.read_csv(SEEDS), {"kind": "tabular", "split": (0.8, 0.2)}
    assert "uneven-split" in codes(path := table(frame.sort("grain")), **split)
    assert "uneven-split" not in codes(path, **split, split_seed=0)
    assert codes(table(pl.concat([frame, frame[:20]])), **split) == {"split-leak"}
    path = table(frame.select(pl.col("grain").rank("dense").alias("code"), pl.all()))
    (finding,) = check_feed(opened(path)).findings
    assert finding.code == "target-in-input"
    assert not codes(path, **finding.remedy.changes)
    assert codes(table(frame.drop("grain"))) == {"no-label"}


@pytest.mark.parametrize("seed", range(20))
def test_the_script_gives_the_same_tensors(table, tmp_path, seed):
    dice, a = random.Random(seed), noise(seed, 60)
    a[5 :: dice.choice([7, 100])] = dice.choice([np.nan, 0.5])
    labels = dice.choice([["cat", "dog", None], [0, 1, 2], [0.5, 1.25, None]])
    path = table(a=a, size=dice.choices("SML", k=60), b=noise(99, 60), label=labels * 20)
    options = drawn(
        seed,
        features=[(), ("b", "size")],
        label_column=[None, None, "none"],
        fill=["drop", "mask"],
        scale=["none", "standard", "minmax"],
        split_seed=[None, 4],
        time_first=[False, True],
    )
    compare(path, tmp_path, kind="tabular", **options)


def test_the_report_and_torch_file_are_written(tmp_path):
    import torch

    for name in ("out.html", "out.pt"):
        export_file(opened(SEEDS), SEEDS, tmp_path / name)
    assert "150 examples of 3 features" in (tmp_path / "out.html").read_text("utf-8")
    assert torch.load(tmp_path / "out.pt")["x"].shape == (150, 3)
