"""Seeded tables of readings, two unlike ones of each shape."""

import numpy as np
import polars as pl

from inputs import sensors

ISO, DAY_FIRST = "%Y-%m-%d %H:%M:%S", "%d/%m/%Y %H:%M"
_PIECE = 50_000


def long_tables(bench):
    """Each path, with the format of its dates."""
    rows = bench.sized(5_000_000)
    yield sensors(bench, rows), ISO
    yield meters(bench, rows), DAY_FIRST


def meters(bench, rows):
    """Short numbers, whole or with one decimal; days first, Windows line ends and more holes."""
    path, random = bench.folder / "meters.csv", np.random.default_rng(4)
    with path.open("wb") as file:
        for start in range(0, rows, _PIECE):
            count = min(_PIECE, rows - start)
            table = _timed(_mixed(random, count, 7, 1e-3), "5m", start)
            table.write_csv(
                file, include_header=start == 0, datetime_format=DAY_FIRST, line_terminator="\r\n"
            )
    return path


def wide_tables(bench):
    columns, random = bench.sized(5000), np.random.default_rng(5)
    loads, counts = bench.folder / "loads.csv", bench.folder / "counts.csv"
    _timed(_readings(random, 2000, columns), "1h").write_csv(loads, datetime_format=ISO)
    yield loads, ISO
    _timed(_mixed(random, 2000, columns, 2e-6), "1d").write_csv(counts, datetime_format=DAY_FIRST)
    yield counts, DAY_FIRST


def across_tables(bench):
    """50 MB each: prices under dates, which start late or have holes, and sales under d_1, d_2."""
    random = np.random.default_rng(6)
    prices = random.lognormal(4, 1, (bench.sized(9000), 1000)).round(2)
    prices[np.arange(1000) < random.integers(-2000, 900, (len(prices), 1))] = np.nan
    prices[random.random(prices.shape) < 1e-3] = np.nan
    dates = (np.datetime64("2021-01-01") + np.arange(1000)).astype(str).tolist()
    yield _with_row_names(bench.folder / "prices.csv", pl.DataFrame(prices, dates).fill_nan(None))
    sales = random.poisson(1.5, (bench.sized(13_000), 1900)).astype(np.int8)
    days = [f"d_{day}" for day in range(1, 1901)]
    yield _with_row_names(bench.folder / "sales.csv", pl.DataFrame(sales, days))


def workbooks(bench):
    random = np.random.default_rng(7)
    tables = {
        "log.xlsx": _timed(_readings(random, bench.sized(200_000), 7), "1m"),
        "shops.xlsx": _timed(_mixed(random, 3000, bench.sized(400), 1e-5), "1d"),
    }
    for name, table in tables.items():
        table.write_excel(bench.folder / name)
        yield bench.folder / name


def _readings(random, rows, columns):
    values = random.normal(50, 20, (rows, columns)).round(3)
    return pl.DataFrame(values, [f"s{number}" for number in range(columns)], orient="row")


def _mixed(random, rows, columns, missing):
    """Counts, and in every third column a reading with one decimal."""
    table = {}
    for number in range(columns):
        values = random.poisson(30, rows) if number % 3 else random.normal(9, 6, rows).round(1)
        holes = np.flatnonzero(random.random(rows) < missing)
        table[f"MT_{number:03}"] = pl.Series(values).scatter(holes, None)
    return pl.DataFrame(table)


def _timed(table, step, first_row=0):
    steps = np.arange(first_row, first_row + len(table))
    unit = np.timedelta64(int(step[:-1]), step[-1].replace("d", "D"))
    times = np.datetime64("1990-01-01T00:00", "ms") + steps * unit
    return table.insert_column(0, pl.Series("time", times))


def _with_row_names(path, table):
    names = pl.Series("item", [f"ITEM_{number:05}" for number in range(len(table))])
    table.insert_column(0, names).write_csv(path)
    return path
