"""Scenes on the Dataset contract, and on mapping, shuffling and batching."""

from collections.abc import Iterable
from typing import Any

from batchlens.pytorch.scenes import given
from batchlens.pytorch.scenes.scene import SceneList
from batchlens.pytorch.scenes.tiles import (
    BLANK,
    MORE,
    brief,
    first_of,
    illustration,
    percent,
    shape,
    shaped,
    table,
    token_table,
    value_row,
)
from batchlens.teaching.figures import Illustration, Printout, Tile, TileTable
from batchlens.teaching.words import tr

scenes = SceneList()
_MOST_BATCHES, _MOST_CLASSES = 8, 6


def _numbered(noun: str, numbers: Iterable[int]) -> list[str]:
    return [f"{noun} {number}" for number in numbers]


def _item(title: str, item: Any) -> TileTable:
    x, y = item
    rows = [value_row(x, "input"), value_row(y, "target")]
    return table(title, rows, row_names=[f"x {shape(x)}", f"y {shape(y)}"])


def _stored(v: Any) -> TileTable:
    pairs = zip(v.x, v.y, strict=True)
    rows = [[*value_row(x, "input"), BLANK, *value_row(y, "target")] for x, y in pairs]
    names = [str(index) for index in range(len(rows))]
    if len(rows) > 4:
        rows, names = [*rows[:3], [MORE], rows[-1]], [*names[:3], "", names[-1]]
    title = f"x {shape(v.x)}, y {shape(v.y)}"
    return table(title, rows, lambda r, c: r == 1 and rows[r][c] != BLANK, row_names=names)


@scenes.add(
    given.windows,
    """
    class Eager(Dataset):
        def __init__(self, x, y):
            self.x, self.y = x, y
        def __len__(self):
            return len(self.x)
        def __getitem__(self, index):
            return self.x[index], self.y[index]

    dataset = Eager(x, y)
    item = dataset[1]
    """,
)
def eager_dataset(v: Any) -> Illustration:
    return illustration(_stored(v), _item("dataset[1]", v.item), count=len(v.dataset))


@scenes.add(
    given.windows,
    "dataset = TensorDataset(x, y)\nitem = dataset[1]",
    "tf.data: Dataset.from_tensor_slices((x, y))",
)
def tensor_dataset(v: Any) -> Illustration:
    return illustration(_stored(v), _item("dataset[1]", v.item), numbers=v.x.numel() + v.y.numel())


@scenes.add(
    given.windows,
    """
    class Lazy(Dataset):
        def __len__(self):
            return len(series) - $window
        def __getitem__(self, index):
            end = index + $window
            x = series[index:end, None]
            return x, series[end, None]

    item = Lazy()[1]
    """,
)
def lazy_dataset(v: Any) -> Illustration:
    end, series = 1 + len(v.item[0]), v.series
    row = value_row(series[:1]) + value_row(series[1:end], "input")
    row += [*value_row(series[end], "target"), *value_row(series[end + 1 : end + 2]), MORE]
    return illustration(
        table(shaped(tr("series"), series), [row]),
        _item("Lazy()[1]", v.item),
        readings=len(series),
        numbers=v.x.numel() + v.y.numel(),
    )


@scenes.add(
    given.windows,
    """
    items = [{"x": x[index], "y": y[index]} for index in range(len(x))]
    - del items[-1]["y"]
    batch = next(iter(DataLoader(items, batch_size=len(items))))
    """,
)
def missing_part(v: Any) -> Illustration:
    lacking = [Tile("?", is_marked=True)]
    rows = [
        [
            *value_row(one["x"], "input"),
            BLANK,
            *(value_row(one["y"], "target") if "y" in one else lacking),
        ]
        for one in v.items[-3:]
    ]
    names = [str(index) for index in range(len(v.items))][-3:]
    items = table(tr("items"), rows, row_names=names)
    if v.error:
        return illustration(items)
    shapes = ", ".join(f"{name}: {shape(one)}" for name, one in v.batch.items())
    return illustration(items, Printout(f"batch = {{{shapes}}}"))


@scenes.add(
    given.windows,
    """
    + class Windows(Dataset):
    +     def __len__(self): return len(x)
    - class Windows(Dataset):  # no __len__
        def __getitem__(self, index): return x[index], y[index]
    batches = list(DataLoader(Windows(), batch_size=4))
    """,
)
def no_length(v: Any) -> Illustration:
    item = _item("Windows()[1]", v.Windows()[1])
    if v.error:
        return illustration(item)
    sizes = [len(x) for x, _ in v.batches]
    return illustration(item, Printout(f"batches: {' + '.join(map(str, sizes))}"), count=sum(sizes))


@scenes.add(
    given.sentences,
    """
    def to_ids(text):
        return encode(text.split(), vocabulary)
    mapped = list(map(to_ids, texts))
    """,
    "tf.data: dataset.map(vectorizer) — $remark",
)
def mapped_items(v: Any) -> Illustration:
    before = [[Tile(" ".join(map(brief, row)))] for row in v.words]
    after = [
        [Tile(tile.under, tile.tone, token=tile.token) for tile in row]
        for row in token_table("", v.names, v.mapped, with_ids=True).rows
    ]
    return illustration(
        table(tr("texts"), before),
        table(tr("mapped"), after),
        count=len(after),
        remark=tr("with a Keras TextVectorization"),
    )


def _batches_by_class(v: Any) -> Illustration:
    batches = [[int(index) for index in batch] for batch in v.batches]
    rows = [
        first_of([Tile(str(v.labels[i]), token=4 + v.labels[i]) for i in batch], 32)
        for batch in batches[:_MOST_BATCHES]
    ]
    more = [[MORE]] if len(batches) > len(rows) else []
    return illustration(
        table(tr("classes"), rows + more, row_names=_numbered(tr("batch"), range(len(rows)))),
        count=len(v.labels),
        batches=len(batches),
        last=len(batches[-1]),
        one_class=sum(len({v.labels[index] for index in batch}) == 1 for batch in batches),
    )


@scenes.add(
    given.labelled,
    "batches = list(DataLoader(range(len(labels)), batch_size=$batch_size))",
    "tf.data: dataset.batch($batch_size)",
)
def unshuffled(v: Any) -> Illustration:
    return _batches_by_class(v)


@scenes.add(
    given.labelled,
    """
    buffer, order = list(range(len(labels)))[:$shuffle_buffer], []
    for item in range($shuffle_buffer, len(labels)):
        slot = random.integers($shuffle_buffer)
        order.append(buffer[slot])
        buffer[slot] = item
    order += random.permutation(buffer).tolist()
    """,
    "tf.data: dataset.shuffle($shuffle_buffer)",
)
def buffer(v: Any) -> Illustration:
    size = len(v.buffer)
    held, rows = list(range(size)), []
    for turn, given_out in enumerate(v.order[: min(4, len(v.order) - size)]):
        tiles = [Tile(str(one), "input", is_marked=one == given_out) for one in held]
        rows.append([*first_of(tiles, 12), Tile("→", "blank"), Tile(str(given_out), "target")])
        held[held.index(given_out)] = size + turn
    turns = rows or [first_of([Tile(str(one), "target") for one in v.order], 12)]
    moves = [(place - item, item, place) for place, item in enumerate(v.order)]
    farthest = [
        [
            Tile(str(item), "input"),
            Tile("→", "blank"),
            Tile(str(place), "target"),
            Tile(f"{move:+}"),
        ]
        for move, item, place in (min(moves), max(moves))
    ]
    return illustration(
        table(tr("buffer → order"), [*turns, [MORE]]),
        table(
            tr("place: before → after"),
            farthest,
            lambda _, c: c == 3,
            row_names=[tr("earlier"), tr("later")],
        ),
        later=max(moves)[0],
        most=size - 1,
    )


@scenes.add(
    given.labelled,
    """
    + order = random.permutation(len(labels))
    - order = list(shuffle_buffer(range(len(labels)), $shuffle_buffer, random))
    batches = list(DataLoader(order, batch_size=$batch_size))
    """,
    "tf.data: dataset.shuffle(len(labels)).batch($batch_size)",
)
def small_buffer(v: Any) -> Illustration:
    """Counts, since half a slide has no room for every sample."""
    batches = [[v.labels[int(index)] for index in batch] for batch in v.batches[:_MOST_BATCHES]]
    classes = sorted({label for batch in batches for label in batch})[:_MOST_CLASSES]

    def counted(label: int, batch: list[int]) -> Tile:
        count = batch.count(label)
        if not count:
            return Tile("0", "padding")
        return Tile(str(count), token=4 + label, is_marked=count == len(batch))

    rows = [first_of([Tile(str(one), "blank") for one in range(len(v.batches))], _MOST_BATCHES)]
    rows += [[counted(label, batch) for batch in batches] for label in classes]
    names = [tr("batch"), *_numbered(tr("class"), classes)]
    return illustration(
        table(tr("samples in each batch"), rows, row_names=names), **_batches_by_class(v).values
    )


@scenes.add(
    None,
    """
    + loader = DataLoader(range(12), batch_size=4, shuffle=True)
    - batches = list(DataLoader(range(12), batch_size=4))
    - loader = DataLoader(batches, batch_size=None, shuffle=True)
    epochs = [list(loader), list(loader)]
    """,
    "✓ tf.data: dataset.shuffle(12).batch(4)    ✗ tf.data: dataset.batch(4).shuffle(3)",
)
def shuffled_batches(v: Any) -> Illustration:
    def drawn(epoch: int) -> TileTable:
        """A sample has the colour of the batch that file order gives it."""
        rows = [[Tile(str(i), token=4 + i // 4) for i in one.tolist()] for one in v.epochs[epoch]]
        names = _numbered(tr("batch"), range(len(rows)))
        return table(tr("epoch") + f" {epoch}", rows, row_names=() if epoch else names)

    return illustration(drawn(0), drawn(1))


@scenes.add(
    given.labelled,
    """
    mixed = random.permutation(lengths).tolist()
    grouped = sorted(mixed)
    """,
    "tf.data: dataset.bucket_by_sequence_length(tf.size, [5, 9], [4, 4, 4])",
)
def grouped_by_length(v: Any) -> Illustration:
    def drawn(title: str, lengths: list[int]) -> tuple[TileTable, int]:
        batches = [lengths[start : start + 4] for start in range(0, len(lengths), 4)]
        rows: list[list[Tile]] = []
        for batch in batches[len(batches) // 2 :][:2]:
            steps = range(min(max(batch), 24))
            rows += [[Tile("", "input" if s < n else "padding") for s in steps] for n in batch]
            rows.append([])
        cells = sum(len(batch) * max(batch) for batch in batches)
        share = percent(1 - sum(lengths) / cells)
        return table(f"{title}: {share}% <pad>", [*rows[:-1], [MORE]]), share

    (mixed, before), (grouped, after) = drawn(tr("mixed"), v.mixed), drawn(tr("grouped"), v.grouped)
    return illustration(mixed, grouped, before=before, after=after)


@scenes.add(
    None,
    """
    load, train = 1, 2
    in_turn = [batch * (load + train) + load for batch in range(4)]
    ahead = [batch * max(load, train) + load for batch in range(4)]
    """,
    "torch: DataLoader(dataset, num_workers=1, prefetch_factor=1)    tf.data: dataset.prefetch(1)",
)
def prefetch(v: Any) -> Illustration:
    def timeline(title: str, starts: list[int]) -> TileTable:
        rows = [[Tile("", "padding")] * (starts[-1] + v.train) for _ in range(2)]
        for batch, start in enumerate(starts):
            tile = Tile(str(batch), token=4 + batch)
            rows[0][start - v.load : start] = [tile] * v.load
            rows[1][start : start + v.train] = [tile] * v.train
        return table(title, rows, row_names=[tr("load"), tr("train")])

    parts = timeline(tr("in_turn"), v.in_turn), timeline(tr("ahead"), v.ahead)
    return illustration(*parts, before=v.in_turn[-1] + v.train, after=v.ahead[-1] + v.train)
