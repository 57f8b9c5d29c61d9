"""`check(frame, prepare=...)`: an experiment on the user's own feature code."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import torch

import batchlens
from batchlens.core.errors import InputError

STEPS = 480
LOAD = pl.col("load")


def frame():
    random = np.random.default_rng(0)
    load = 50 + random.normal(size=STEPS).cumsum()
    load[[100, 101, 102, 230]] = np.nan
    time = pd.date_range("2031-03-01", periods=STEPS, freq="h")
    return pd.DataFrame({"time": time, "load": load, "visits": random.integers(0, 90, STEPS)})


def in_polars():
    return pl.DataFrame({n: c.to_numpy() for n, c in frame().items()}, nan_to_null=True)


def look_ahead(source, prepare, **options):
    options = {"split": (0.8, 0.2), "target": "load", "window": 4} | options
    report = batchlens.check(source, prepare=prepare, **options)
    assert "look-ahead" not in [skipped.code for skipped in report.skipped]
    return next((f.message for f in report.findings if f.code == "look-ahead"), None)


def standardised(values, fitted):
    return (values - fitted.mean()) / fitted.std()


ALL_ROWS = "as a statistic of all rows does"
# In pandas, in Polars, and what is said.
FEATURES = {
    "bfill": (lambda f: f.load.bfill(), LOAD.backward_fill(), "looks 3 steps ahead"),
    "interpolation": (lambda f: f.load.interpolate(), LOAD.interpolate(), "looks 3 steps ahead"),
    "centred maximum": (
        lambda f: f.visits.rolling(9, center=True).max(),
        pl.col("visits").rolling_max(9, center=True),
        "looks 4 steps ahead",
    ),
    "day's mean": (
        lambda f: f.groupby(f.time.dt.date).load.transform("mean"),
        LOAD.mean().over(pl.col("time").dt.date()),
        "looks 23 steps ahead",
    ),
    "ranks": (lambda f: f.load.rank(), LOAD.rank(), ALL_ROWS),
    "mean filling": (lambda f: f.load.fillna(f.load.mean()), LOAD.fill_null(LOAD.mean()), ALL_ROWS),
    "scaler": (lambda f: standardised(f.load, f.load), standardised(LOAD, LOAD), ALL_ROWS),
    "ffill": (lambda f: f.load.ffill(), LOAD.forward_fill(), None),
    "trailing mean": (lambda f: f.load.rolling(24).mean(), LOAD.rolling_mean(24), None),
    "logarithm": (lambda f: np.log(f.load), LOAD.log(), None),
    "training scaler": (
        lambda f: standardised(f.load, f.load[:384]),
        standardised(LOAD, LOAD.head(384)),
        None,
    ),
}


@pytest.mark.parametrize(("function", "expression", "said"), FEATURES.values(), ids=FEATURES)
def test_both_libraries(function, expression, said):
    for message in (
        look_ahead(frame(), lambda f: f.assign(extra=function(f))),
        look_ahead(in_polars(), lambda f: f.with_columns(extra=expression)),
    ):
        assert message is None if said is None else "'extra'" in message and said in message


def test_a_time_index_a_lazy_frame_and_no_split():
    indexed = frame().set_index("time")
    assert "'load' looks 3" in look_ahead(indexed, lambda f: f.interpolate("time"), split=())
    assert "'load' looks 3" in look_ahead(in_polars().lazy(), lambda f: f.interpolate())
    assert look_ahead(indexed, lambda f: standardised(f, f[:400]), split=()) is None


@pytest.mark.parametrize(("shift", "said"), [(2, None), (-2, "'extra' looks 2 steps ahead.")])
def test_a_panel_that_is_sorted_and_loses_rows(shift, said):
    panel = pd.concat([frame().assign(shop=shop) for shop in "ba"]).sort_values("time")

    def prepare(f):
        f = f.sort_values(["shop", "time"])
        return f.assign(extra=f.groupby("shop").visits.shift(shift).to_numpy()).dropna()

    message = look_ahead(panel, prepare)
    assert message is None if said is None else message.endswith(said)


def test_what_is_meant_to_look_ahead():
    def prepare(f):
        return f.assign(extra=f.visits.shift(-1))

    assert look_ahead(frame(), prepare, known=["visits"]) is None
    assert look_ahead(frame(), prepare, target="extra", horizon=0) is None
    assert look_ahead(frame(), prepare, features=["load"]) is None


def test_the_frame_and_a_kept_scaler_are_left_as_they_were():
    source, kept = frame(), {}

    def prepare(f):
        kept["mean"] = f.load.mean()
        f["load"] -= kept["mean"]
        return f

    assert ALL_ROWS in look_ahead(source, prepare)
    assert source.equals(frame())
    assert kept["mean"] == source.load.mean()


def test_a_random_column_is_said_to_be_unchecked():
    random = np.random.default_rng(0)
    report = batchlens.check(frame(), prepare=lambda f: f.assign(noise=random.random(len(f))))
    assert "look-ahead" not in report.codes
    assert "not checked in 'noise'" in str(report)


@pytest.mark.parametrize(
    ("source", "prepare", "cause"),
    [
        (frame, lambda f: f.load.to_numpy(), "must return a DataFrame"),
        (frame, lambda f: f["absent"], "prepare raised KeyError"),
        (frame, "add_features", "must be a function"),
        (frame, lambda f: f[["load"]].dropna(), "the same rows"),
        (lambda: np.ones((4, 5)), lambda f: f, "needs a pandas or Polars DataFrame"),
    ],
)
def test_refusals(source, prepare, cause):
    with pytest.raises(InputError, match=cause):
        batchlens.check(source(), prepare=prepare)


def test_columns_of_any_type():
    random = np.random.default_rng(0)
    mixed = frame().assign(
        sky=pd.Categorical(random.choice(["sun", "rain"], STEPS)),
        is_open=random.random(STEPS) < 0.5,
        queue=pd.array(random.integers(0, 9, STEPS), dtype="Int8"),
    )
    mixed.loc[50:51, ["sky", "queue"]] = None
    assert look_ahead(mixed, lambda f: pd.get_dummies(f.ffill())) is None
    message = look_ahead(mixed, lambda f: f.bfill())
    assert "'sky' looks" in message
    assert "'queue' looks" in message


def test_the_longest_hole_tells_how_far_filling_looks():
    source = frame()
    source.loc[440, "load"] = np.nan
    assert "looks 3 steps ahead" in look_ahead(source, lambda f: f.bfill())


def test_a_shift_across_the_series_of_a_panel():
    panel = pd.concat([frame().assign(shop=shop) for shop in "ab"], ignore_index=True)
    message = look_ahead(panel, lambda f: f.assign(extra=f.visits.shift(1)))
    assert "from one series into the next" in message


@pytest.mark.parametrize("name", ["limit", "model", "call"])
@pytest.mark.parametrize("form", ["prepared", "frame", "file", "shown frame", "shown file"])
def test_an_argument_for_loaders_is_refused(name, form, tmp_path):
    frame().to_csv(tmp_path / "load.csv", index=False)
    source = tmp_path / "load.csv" if form.endswith("file") else frame()
    arguments = {name: {"limit": 3, "model": torch.nn.Linear(2, 1), "call": print}[name]}
    if form == "prepared":
        arguments["prepare"] = pd.DataFrame.ffill
    with pytest.raises(InputError, match=f"{name}="):
        (batchlens.show if form.startswith("shown") else batchlens.check)(source, **arguments)
