"""Short programs that count a table's windows: python table_peers.py NAME FILE [DATE FORMAT].

Each is told what Batchlens has to work out: the time column, its format and the layout.
"""

import json
import sys

import numpy as np

SPAN = 25


def described(times, has_hole, missing, means):
    steps = np.diff(times)
    breaks = np.append(0, np.cumsum(steps != np.median(steps[:10_000])))
    holes = np.append(0, np.cumsum(has_hole))
    kept = (breaks[SPAN - 1 :] == breaks[: 1 - SPAN]) & (holes[SPAN:] == holes[:-SPAN])
    return {
        "rows": len(times),
        "windows": {"candidates": len(kept), "kept": int(kept.sum())},
        "columns": {name: {"missing": missing[name], "mean": means[name]} for name in means},
    }


def described_frame(table):
    if not table.index.is_monotonic_increasing:
        table = table.sort_index()
    holes = table.isna()
    times = table.index.to_numpy().view(np.int64)
    has_hole = holes.any(axis=1).to_numpy()
    return described(times, has_hole, holes.sum().to_dict(), table.mean().to_dict())


def pandas(path, date_format):
    import pandas as pd

    return described_frame(
        pd.read_csv(path, parse_dates=["time"], date_format=date_format, index_col="time")
    )


def pandas_workbook(path):
    import pandas as pd

    return described_frame(pd.read_excel(path, engine="calamine", index_col="time"))


def polars(path, date_format):
    import polars as pl

    table = pl.scan_csv(path).with_columns(pl.col("time").str.to_datetime(date_format, cache=False))
    table = table.collect()
    if not table["time"].is_sorted():
        table = table.sort("time")
    values = table.drop("time")
    return described(
        table["time"].to_physical().to_numpy(),
        values.select(pl.any_horizontal(pl.all().is_null())).to_series().to_numpy(),
        values.null_count().row(0, named=True),
        values.mean().row(0, named=True),
    )


def pandas_across(path):
    """A series in each row, from its first value to its last. It never builds the long table."""
    import pandas as pd

    values = pd.read_csv(path, index_col=0).to_numpy(float)
    known = ~np.isnan(values)
    lengths = values.shape[1] - known.argmax(axis=1) - known[:, ::-1].argmax(axis=1)
    seen = np.pad(known.cumsum(axis=1, dtype=np.int32), ((0, 0), (1, 0)))
    rows = int(lengths.sum())
    return {
        "rows": rows,
        "groups": len(values),
        "windows": {
            "candidates": int(np.maximum(lengths - SPAN + 1, 0).sum()),
            "kept": int(np.count_nonzero(seen[:, SPAN:] - seen[:, :-SPAN] == SPAN)),
        },
        "columns": {"value": {"missing": rows - int(known.sum()), "mean": values[known].mean()}},
    }


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
