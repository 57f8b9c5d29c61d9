"""The checks of leaks, on the loaders of one long series and of a panel."""

import numpy as np
import polars as pl
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch.utils.data import DataLoader, TensorDataset

import batchlens
from measuring import race

WINDOW, HORIZON = 48, 12


def leaking_loaders(series, steps, features):
    """Scaled on all rows, and training runs 5 steps into the validation targets."""
    values = np.random.default_rng(0).normal(size=(series, steps, features)).cumsum(1)
    values = ((values - values.mean((0, 1))) / values.std((0, 1))).astype(np.float32)
    cut, loaders = 3 * steps // 4, []
    for part in (values[:, : cut + 5], values[:, cut - WINDOW :]):
        windows = sliding_window_view(part, WINDOW + HORIZON, 1).swapaxes(2, 3)
        x, y = torch.tensor(np.concatenate(windows)).split([WINDOW, HORIZON], 1)
        loaders.append(DataLoader(TensorDataset(x, y), 32, shuffle=not loaders))
    return loaders


def by_distinct_steps(*loaders):
    """It takes equal rows for one step, which holds only where no readings repeat."""

    def distinct(rows):
        return pl.DataFrame(torch.cat(rows).flatten(0, 1).numpy()).unique()

    (x, y), (held_x, held_y) = (map(distinct, zip(*each, strict=True)) for each in loaders)
    trained = pl.concat([x, y]).unique()
    alone, together = (
        max(np.abs(rows.mean(0)).max(), np.abs(rows.std(0) - 1).max())
        for part in (trained, pl.concat([trained, held_x, held_y]).unique())
        for rows in [part.to_numpy().astype(float)]
    )
    found = {
        "split-leak": len(held_y.join(trained, on=y.columns)) > 0,
        "scaler-leak": together < 1e-4 < alone,
    }
    return {code for code in found if found[code]}


def leaks(bench):
    """`check(loader, held_out=loader)`, with all its checks, on windows of 48 + 12 steps.

    The peer reads the same loaders, and tests the split and the scaler on their distinct rows.
    """
    for name, shape in (
        ("one long series", (1, 400 + bench.sized(60_000), 7)),
        ("a panel", (bench.sized(500), 200, 3)),
    ):
        train, held_out = leaking_loaders(*shape)
        row, report, found = race(
            lambda a=train, b=held_out: batchlens.check(a, held_out=b, task="forecast"),
            lambda a=train, b=held_out: by_distinct_steps(a, b),
            "Polars, two of the leaks",
            rounds=3,
        )
        assert set(report.codes) == found == {"split-leak", "scaler-leak"}, (report, found)
        yield row | {"input": name}


JOBS = [leaks]
