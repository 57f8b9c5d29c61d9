"""A forecaster's jobs against short Polars programs, as whole processes."""

import json
from pathlib import Path

import numpy as np
import polars as pl

from measuring import python, race
from processes import describe_against

PROGRAMS = Path(__file__).with_name("forecast_programs.py")


def meter(bench):
    """One series with a reading every few seconds, and outages."""
    random, count = np.random.default_rng(11), bench.sized(3_000_000)
    waits = random.integers(1, 20, count) + 9000 * (random.random(count) < 1e-4)
    columns = {f"phase{i}": random.gamma(2, 3, count) for i in range(4)}
    return _saved(bench, "meter", np.datetime64("2023-01-01", "s") + waits.cumsum(), columns)


def plant(bench):
    """One series with a row a minute, many columns and no gap."""
    random, count = np.random.default_rng(12), bench.sized(600_000)
    columns = {f"tag{i}": random.normal(10 * i, 2, count) for i in range(24)}
    return _saved(bench, "plant", np.datetime64("2023-01-01", "m") + np.arange(count), columns)


def shops(bench):
    """10,000 series that begin on different days, with the rows of a day side by side."""
    random, count = np.random.default_rng(13), bench.sized(10_000)
    day, item = np.nonzero(np.arange(300)[:, None] >= random.integers(0, 30, count))
    columns = {"item": "sku-" + pl.Series(item).cast(str), "sold": random.gamma(2, 1 + item % 40)}
    return _saved(bench, "shops", np.datetime64("2023-01-01") + day, columns)


def _saved(bench, name, times, columns):
    path = bench.folder / f"{name}.csv"
    if not path.exists():
        table = pl.DataFrame({"time": times.astype("M8[ms]")} | columns)
        table.write_csv(path, float_precision=3, datetime_format="%Y-%m-%d %H:%M:%S")
    return path


def resample(bench):
    """Means on a grid, and the count of windows with no empty step."""
    for path, step in [(meter(bench), "5m"), (shops(bench), "1w")]:
        peer, options = (PROGRAMS, "polars_grid", path, step), ("--resample", step, "--window", 24)
        yield describe_against(peer, "Polars", path, *options) | {"input": path.stem}


def folds(bench):
    """Five rolling origins, each with its count of test windows and its scalers."""
    for path in (plant(bench), shops(bench)):
        row, (ours, _), (theirs, _) = race(
            lambda path=path: python(PROGRAMS, "our_folds", path),
            lambda path=path: python(PROGRAMS, "polars_folds", path),
            "Polars",
            rounds=3,
        )
        np.testing.assert_allclose(json.loads(ours), json.loads(theirs), rtol=1e-9)
        yield row | {"input": path.stem}


JOBS = [resample, folds]
