"""Gaps, folds, whole series held out, and a scaler for each series."""

import numpy as np
import pandas as pd
import pytest

from batchlens.core.errors import InputError
from tests.series_tables import everything, feed_of, feed_of_frame, hours, shops, table


def target_rows(count, part, **options):
    feed = feed_of(table(hours(range(count))), window=1, part=part, **options)
    return (everything(feed)["y"].ravel() - 0.5).astype(int).tolist()


def test_folds_are_those_of_an_expanding_backtest():
    for fold, origin in enumerate([8, 13, 18], 1):
        options = {"folds": 3, "fold": fold, "split_gap": 2}
        assert target_rows(23, "train", **options) == [*range(1, origin - 2)]
        assert target_rows(23, "test", **options) == [*range(origin, origin + 5)]


@pytest.mark.parametrize(
    "split", [{"split": "0.5,0.2,0.3"}, {"split_at": "2025-06-02 10:00,2025-06-02 14:00"}]
)
def test_folds_take_the_test_part_in_turns_and_validation_moves_along(split):
    parts = [
        target_rows(20, part, folds=3, fold=2, **split) for part in ("train", "validation", "test")
    ]
    assert parts == [[*range(1, 12)], [12, 13, 14, 15], [16, 17]]


@pytest.mark.parametrize("seed", range(12))
def test_no_training_target_comes_near_a_held_out_one(seed):
    random = np.random.default_rng(seed)
    spans = [range(first, first + random.integers(25, 60)) for first in random.integers(0, 20, 4)]
    series = table(
        hours([h for span in spans for h in span]),
        [n for n, span in enumerate(spans) for _ in span],
    )
    gap, folds = int(random.integers(4)), int(random.integers(2, 4))
    options = {"window": 3, "horizon": 2, "split_gap": gap, "folds": folds}
    tested = []
    for fold in range(1, folds + 1):
        train, test = (
            feed_of(series, fold=fold, part=part, **options) for part in ("train", "test")
        )
        times = test.index()["target_time"]
        assert times.min() - train.index()["target_time"].max() == np.timedelta64(gap + 1, "h")
        assert train.item_count + test.item_count == train.items.ledger.kept
        tested.append(set(times.ravel().tolist()))
    assert sum(map(len, tested)) == len(set().union(*tested))


@pytest.mark.parametrize("seed", [None, 1, 2])
def test_each_series_is_held_out_whole_and_once(seed):
    series = table(hours([*range(4)] * 6), np.repeat(list("abcdef"), 4).tolist())

    def names(part, **options):
        feed = feed_of(series, split_by="series", split_seed=seed, part=part, window=2, **options)
        return feed.index()["series_id"].tolist()

    everyone = sorted("abcdef" * 2)
    test = names("test", split="0.5,0.5")
    assert sorted(names("train", split="0.5,0.5") + test) == everyone
    assert len(set(test)) == 3
    assert (test == list("ddeeff")) == (seed is None)
    assert sorted(name for k in (1, 2, 3) for name in names("test", folds=3, fold=k)) == everyone


@pytest.mark.parametrize("scale", ["standard", "minmax"])
@pytest.mark.parametrize("fold", [1, 3])
def test_each_series_is_scaled_by_its_training_rows_of_the_fold(tmp_path, scale, fold):
    frame = shops(fold)
    options = {"scale": scale, "scale_per_series": True, "folds": 3, "fold": fold, "split_gap": 1}
    feed = feed_of_frame(frame, tmp_path, features="units", window=2, part="test", **options)
    index = feed.index()
    times = index["target_time"][:, 0]
    past = frame[frame["date"] < times.min() - np.timedelta64(1, "D")].groupby("shop")["units"]
    offset, spread = (
        (past.mean(), past.std(ddof=0))
        if scale == "standard"
        else (past.min(), past.max() - past.min())
    )
    scaled = (frame.set_index(["shop", "date"])["units"].sub(offset, level=0)).div(spread, level=0)
    wanted = scaled[pd.MultiIndex.from_arrays([index["series_id"], times])]
    np.testing.assert_allclose(everything(feed)["y"].ravel(), wanted, rtol=1e-5, atol=1e-6)


def test_a_new_series_takes_the_shared_scaler_and_a_constant_one_is_only_shifted():
    series = table(hours([*range(8), 6, 7]), "aaaaaaaabb", v=[0.1] * 8 + [3, 4])
    options = {"scale": "standard", "scale_per_series": True, "split": "0.6,0.4", "window": 1}
    np.testing.assert_array_equal(
        feed_of(series, **options).scaling("y", np.array(["a", "b"])), [[[0.1]] * 2, [[1]] * 2]
    )


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"folds": 3, "fold": 4}, "from 1 to 3"),
        ({"folds": 3, "split_by": "series"}, "at least 3 series"),
        ({"split_at": "2025-06-02 03:00", "split_by": "series"}, "no dates"),
        (
            {"split": "0.5,0.5", "split_by": "series", "scale": "minmax", "scale_per_series": True},
            "has none",
        ),
    ],
)
def test_refusals(options, words):
    with pytest.raises(InputError, match=words):
        feed_of(table(hours([*range(6)] * 2), "aaaaaabbbbbb"), **options)
