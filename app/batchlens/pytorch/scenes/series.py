"""Scenes on shapes, sliding windows and leakage."""

from math import nan
from typing import Any

from batchlens.pytorch.scenes import given
from batchlens.pytorch.scenes.scene import SceneList
from batchlens.pytorch.scenes.tiles import (
    BLANK,
    MORE,
    first_of,
    illustration,
    number,
    shape,
    shaped,
    table,
    value_row,
    wrapped,
)
from batchlens.teaching.figures import AxesBlock, Illustration, LinePlot, Tile
from batchlens.teaching.words import tr

scenes = SceneList()


def _of_window(value: Any, window: int) -> Tile:
    return Tile(number(value), token=4 + window)


def _block(x: Any, is_time_first: bool) -> Illustration:
    layers = [
        [
            first_of([_of_window(one, c if is_time_first else r) for c, one in enumerate(row)], 6)
            for r, row in enumerate(layer[:6])
        ]
        + ([[MORE]] if len(layer) > 6 else [])
        for layer in x.permute(2, 0, 1)
    ]
    first, second = ("length", "batch") if is_time_first else ("batch", "length")
    sizes = dict(zip((first, second, "features"), x.shape, strict=True))
    words = {"batch": tr("batch"), "length": tr("length"), "features": tr("features")}
    down, across, deep = (f"{words[axis]} = {size}" for axis, size in sizes.items())
    names = down, across, deep
    return illustration(AxesBlock(f"x {shape(x)}", layers, names), shape=shape(x), **sizes)


@scenes.add(
    given.short_series,
    """
    starts = range(0, len(readings) - $window + 1, $stride)
    x = torch.stack([readings[start : start + $window] for start in starts])
    """,
    "Keras: Input(shape=($length, $features))",
)
def three_axes(v: Any) -> Illustration:
    return _block(v.x, is_time_first=False)


@scenes.add(
    given.short_series,
    """
    starts = range(0, len(readings) - $window + 1, $stride)
    x = torch.stack([readings[start : start + $window] for start in starts]).transpose(0, 1)
    """,
)
def time_first(v: Any) -> Illustration:
    return _block(v.x, is_time_first=True)


@scenes.add(
    given.short_series,
    """
    windows = series.unfold(0, $window, $stride)[..., None]
    + x = windows
    - x = windows.transpose(0, 1)
    states, _ = nn.LSTM(1, 4, batch_first=True)(x)
    """,
)
def swapped_axes(v: Any) -> Illustration:
    rows = [
        [_of_window(one, r if v.x is v.windows else c) for c, one in enumerate(row)]
        for r, row in enumerate(v.x)
    ]
    names = [f"x[{index}]" for index in range(len(rows))]
    sequences = table(f"x {shape(v.x)}", rows, row_names=names)
    return illustration(sequences, batch=v.x.shape[0], length=v.x.shape[1])


@scenes.add(
    given.short_series,
    """
    + x = series.unfold(0, $window, $stride)[..., None]
    - x = series.unfold(0, $window, $stride)
    states, _ = nn.LSTM(input_size=1, hidden_size=4, batch_first=True)(x)
    """,
)
def feature_axis(v: Any) -> Illustration:
    def tile(value: Any, window: int) -> Tile:
        return Tile(f"[{number(value)}]" if value.ndim else number(value), token=4 + window)

    rows = [[tile(one, r) for one in row] for r, row in enumerate(v.x)]
    return illustration(table(f"x {shape(v.x)}", rows), shape=shape(v.x))


@scenes.add(
    given.short_series,
    """
    x = series.unfold(0, $window, $stride)
    + _, (last, _) = nn.LSTM(input_size=1, hidden_size=4, batch_first=True)(x[..., None])
    - _, (last, _) = nn.LSTM(input_size=$window, hidden_size=4, batch_first=True)(x)
    """,
)
def unbatched(v: Any) -> Illustration:
    is_batched = v.last.ndim == 3
    rows = [[_of_window(one, r if is_batched else 0) for one in row] for r, row in enumerate(v.x)]
    # A state has the colour of its sequence.
    last = enumerate(v.last.reshape(-1, 4).tolist())
    states = [[Tile(f"{one:z.3f}", token=4 + r) for one in state] for r, state in last]
    noun = tr("sequence") if is_batched else tr("step")
    names = [f"{noun} {r}" for r in range(len(rows))]
    return illustration(
        table("x", rows, row_names=names),
        table(shaped(tr("last"), v.last), states),
        rows=len(rows),
        shape=shape(v.x),
    )


def _staircase(v: Any, spans: list[tuple[int, int, int]]) -> Any:
    """Each span is where a window starts, where its target starts, and where that ends."""
    rows = [
        [BLANK] * start
        + value_row(v.series[start:end], "input")
        + value_row(v.series[end:stop], "target")
        for start, end, stop in spans
    ]
    names = [str(index) for index in range(len(rows))]
    if len(rows) > 6:
        rows, names = (
            [*rows[:3], [BLANK] * spans[3][0] + [MORE], *rows[-2:]],
            [*names[:3], "", *names[-2:]],
        )
    return table("", [value_row(v.series), *rows], row_names=[tr("readings"), *names])


@scenes.add(
    given.short_series,
    """
    starts = range(0, len(series) - $window + 1, $stride)
    x = torch.stack([series[start : start + $window, None] for start in starts])
    """,
    "Keras: timeseries_dataset_from_array(series, None, $window, sequence_stride=$stride)\n"
    "tf.data: dataset.window($window, shift=$stride, drop_remainder=True)"
    ".flat_map(lambda w: w.batch($window))",
)
def windows(v: Any) -> Illustration:
    ends = [(start, start + v.x.shape[1], 0) for start in v.starts]
    return illustration(_staircase(v, ends), readings=len(v.series), count=len(v.x), x=shape(v.x))


@scenes.add(
    given.short_series,
    """
    starts = range(0, len(series) - $window - $horizon + 1, $stride)
    x = torch.stack([series[start : start + $window, None] for start in starts])
    y = torch.stack([series[start + $window :][:$horizon, None] for start in starts])
    """,
)
def targets(v: Any) -> Illustration:
    window, horizon = v.x.shape[1], v.y.shape[1]
    spans = [(start, start + window, start + window + horizon) for start in v.starts]
    return illustration(_staircase(v, spans), count=len(v.x), x=shape(v.x), y=shape(v.y))


@scenes.add(
    given.windows,
    """
    x = series[:-1].unfold(0, $window, 1)
    + y = series[$window:]
    - y = series[$window - 1 : -1]
    loss_of_copying = (x[:, -1] - y).abs().mean()
    """,
)
def early_target(v: Any) -> Illustration:
    pairs = zip(v.x[:4], v.y, strict=False)
    rows = [[*value_row(x, "input"), BLANK, *value_row(y, "target")] for x, y in pairs]
    last, is_copy = v.x.shape[1] - 1, not v.loss_of_copying
    rows += [[MORE]] if len(v.x) > len(rows) else []
    pairs_table = table("x, y", rows, lambda _, c: is_copy and c in (last, last + 2))
    return illustration(pairs_table, loss=f"{v.loss_of_copying:.2f}")


@scenes.add(
    given.long_series,
    "cut = int(0.8 * len(series))\ntrain, test = series[:cut], series[cut:]",
)
def time_split(v: Any) -> Illustration:
    curves = {
        tr("training part"): v.train.tolist(),
        tr("test part"): [nan] * v.cut + v.test.tolist(),
    }
    plot = LinePlot(
        tr("series"), tr("step"), curves, bands={tr("test part"): (v.cut, len(v.series) - 1)}
    )
    return illustration(plot, train=len(v.train), test=len(v.test))


@scenes.add(
    given.long_series,
    """
    cut = int(0.8 * len(series))
    + seen = series[:cut]
    - seen = series
    mean, deviation = seen.mean(), seen.std()
    scaled = (series - mean) / deviation
    """,
)
def scaler_leak(v: Any) -> Illustration:
    count = len(v.seen)
    curves = {
        "": v.series.tolist(),
        tr("seen"): v.seen.tolist(),
        tr("mean = {}").format(number(v.mean)): [float(v.mean)] * count,
    }
    plot = LinePlot(
        tr("series"), tr("step"), curves, bands={tr("test part"): (v.cut, len(v.series) - 1)}
    )
    return illustration(plot, mean=number(v.mean))


@scenes.add(
    given.long_series,
    """
    + starts = torch.arange(len(series) - $window)
    - starts = torch.randperm(len(series) - $window)
    cut = int(0.8 * len(starts))
    train, test = starts[:cut], starts[cut:]
    """,
)
def split_leak(v: Any) -> Illustration:
    window = len(v.series) - len(v.starts)
    read = {start + step for start in v.train.tolist() for step in range(window)}
    tested = {start + window for start in v.test.tolist()}
    tiles = [
        Tile(str(step), "target" if step in tested else "input", is_marked=step in tested & read)
        for step in range(len(v.series))
    ]
    steps = table(tr("step"), wrapped(tiles, 15))
    return illustration(steps, leaked=len(tested & read), test=len(tested))
