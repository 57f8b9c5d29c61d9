"""The programs that forecasts.py times: python forecast_programs.py NAME FILE [STEP]."""

import json
import sys

import numpy as np
import polars as pl

WINDOW, FOLDS = 24, 5


def _scanned(path):
    """With its series column, if it has one. The peers are told the date format."""
    table = pl.scan_csv(path)
    time = pl.col("time").str.to_datetime("%Y-%m-%d %H:%M:%S", time_unit="us")
    return table.with_columns(time), [name for name in table.collect_schema() if name == "item"]


def polars_grid(path, step):
    table, keys = _scanned(path)
    time, size = pl.col("time"), pl.duration(minutes={"5m": 5, "1w": 10_080}[step])
    # Below a day, a step is named for its end.
    label = (time + size - pl.duration(microseconds=1) if step == "5m" else time).dt.truncate(step)
    means = table.group_by(*keys, label).mean().sort(*keys, "time").collect()
    is_whole = [time.diff(WINDOW) == WINDOW * size]
    is_whole += [pl.col(key) == pl.col(key).shift(WINDOW) for key in keys]
    return {
        "windows": {"kept": len(means.filter(is_whole))},
        "columns": {one.name: {"mean": one.mean()} for one in means.drop(*keys, "time")},
    }


def polars_folds(path):
    """For each fold: its test windows, and the sums of its scalers' offsets and scales."""
    table, keys = _scanned(path)
    values, place = pl.exclude("time", "place", *keys), pl.int_range(pl.len())
    table = table.with_columns(place=place.over(keys) if keys else place).collect()
    times, ends = table["time"].sort(), table.filter(pl.col("place") >= WINDOW)["time"]
    held_out = FOLDS * (len(table) // (FOLDS + 1))
    cuts = [times[len(table) - held_out + held_out * k // FOLDS] for k in range(FOLDS)]
    counts = -np.diff([*((ends >= cut).sum() for cut in cuts), 0])
    answers = []
    for cut, count in zip(cuts, counts.tolist(), strict=True):
        train = table.lazy().filter(pl.col("time") < cut)
        fit = values.mean().name.prefix("offset "), values.std(ddof=0).name.prefix("scale ")
        scalers = (train.group_by(keys).agg(fit) if keys else train.select(fit)).collect()
        sums = (scalers.select(f"^{kind} .*$").to_numpy().sum() for kind in ("offset", "scale"))
        answers.append([count, *sums])
    return answers


def our_folds(path):
    import batchlens

    options = {"window": WINDOW, "folds": FOLDS, "scale": "standard", "scale_per_series": True}
    backtest, answers = batchlens.load(path, **options), []
    for number in range(1, FOLDS + 1):
        data = backtest.fold(number)
        told = data.describe()
        names = [f"sku-{n}" for n in range(told["groups"])]
        zeros = np.zeros((len(names), 1, len(told["targets"])))
        offsets, ones = (data.unscale(zeros + n, series_id=names) for n in (0, 1))
        answers.append([told["parts"]["test"]["windows"], offsets.sum(), (ones - offsets).sum()])
    return answers


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
