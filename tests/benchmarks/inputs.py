"""Seeded inputs, written a piece at a time."""

import numpy as np
import polars as pl

_PIECE = 50_000


def corpus(bench, lines):
    """Zipf-distributed words out of 200,000; a million lines are about 100 MB."""
    path = bench.folder / f"corpus-{lines}.txt"
    if path.exists():
        return path
    random = np.random.default_rng(1)
    letters = random.integers(ord("a"), ord("z") + 1, (200_000, 8), np.uint8)
    words = pl.Series([bytes(row[: random.integers(2, 9)]).decode() for row in letters])
    odds = np.arange(1, len(words) + 1) ** -1.05
    with path.open("wb") as file:
        for start in range(0, lines, _PIECE):
            lengths = random.integers(4, 31, min(_PIECE, lines - start))
            chosen = words.gather(random.choice(len(words), lengths.sum(), p=odds / odds.sum()))
            table = pl.DataFrame({"word": chosen, "line": np.arange(len(lengths)).repeat(lengths)})
            texts = table.group_by("line", maintain_order=True).agg(pl.col("word").str.join(" "))
            texts.select("word").write_csv(file, include_header=False)
    return path


def sensors(bench, rows):
    """A time and seven readings a minute, with a gap and a hole every few thousand rows."""
    path = bench.folder / "sensors.csv"
    random = np.random.default_rng(2)
    last = np.datetime64("2015-01-01T00:00", "ms")
    with path.open("wb") as file:
        for start in range(0, rows, _PIECE):
            count = min(_PIECE, rows - start)
            minutes = np.where(random.random(count) < 2e-4, random.integers(5, 500, count), 1)
            times = last + minutes.cumsum() * np.timedelta64(1, "m")
            last = times[-1]
            values = random.normal(50, 20, (7, count))
            values[random.random(values.shape) < 1e-4] = np.nan
            table = pl.DataFrame({"time": times} | {f"s{i}": v for i, v in enumerate(values)})
            table.fill_nan(None).write_csv(
                file,
                include_header=start == 0,
                float_precision=3,
                datetime_format="%Y-%m-%d %H:%M:%S",
            )
    return path
