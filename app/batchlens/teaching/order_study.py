"""What an ordering does to an epoch, in numbers that are small enough to draw."""

from dataclasses import dataclass

import numpy as np

from batchlens.core.arrays import Floats, Ints
from batchlens.core.batch import Axis, Role
from batchlens.core.feed import BuiltFeed
from batchlens.core.order.epoch import Epoch, plan_epoch
from batchlens.core.recipe.settings.batching import Ordering
from batchlens.core.recipe.settings.declaration import Kind
from batchlens.core.runtime.progress import report_progress
from batchlens.core.wording import counted

MOST_POINTS = 1000
MOST_BATCHES = 100
_MOST_CLASSES = 16


@dataclass(frozen=True)
class PipelineStage:
    name: str
    count: str
    element: str
    is_used: bool = True


@dataclass(frozen=True, eq=False)
class Study:
    title: str
    ordering: Ordering
    # Of evenly spaced items: their place in the epoch, and in the source.
    epoch_positions: Ints
    source_positions: Ints
    # The furthest that any item moved.
    earlier: int
    later: int
    batch_count: int
    # Evenly spaced batches, the last included, with their sizes as shares of a full batch.
    batches: Ints
    fullness: Floats
    # The commonest classes of each of those batches, each with its share.
    classes: list[list[tuple[int, float]]] | None
    one_class_batches: int
    # The share of padded cells in each of those batches, and in the whole epoch.
    padding: Floats | None
    padding_share: float


def pipeline_stages(feed: BuiltFeed, ahead: int) -> list[PipelineStage]:
    """Source, map, shuffle, batch and prefetch, with what comes out of each."""
    ordering, is_text = feed.recipe.ordering, feed.kind is Kind.TEXT
    one = feed.gather(feed.epoch.items(0)[:1])
    field = one.field(Role.IDS if is_text else Role.VALUES)
    assert field is not None
    sizes = dict(zip(field.axes, map(str, field.values.shape), strict=True))
    padded = dict(sizes)
    if feed.item_lengths is not None:
        sizes[Axis.STEP] = _span(feed.item_lengths)
        padded[Axis.STEP] = _span(_widths(feed, feed.epoch))
    padded[Axis.BATCH] = str(min(ordering.batch_size, feed.item_count))
    item = [size for axis, size in sizes.items() if axis is not Axis.BATCH]
    if len(item) == 1:
        item = [f"length {item[0]}" if Axis.STEP in sizes else f"{item[0]},"]
    element = f"{field.dtype} ({', '.join(item)})"
    batch = f"{field.dtype} ({', '.join(padded.values())})"
    items, batches = counted(feed.item_count, "example"), _batch_count(feed.epoch)
    late = ordering.shuffles and ordering.shuffle_stage == "batches"
    how = "all" if ordering.shuffle else f"{ordering.shuffle_buffer:,}"
    shuffle = PipelineStage(
        f"shuffle({how})" if ordering.shuffles else "no shuffle",
        batches if late else items,
        batch if late else element,
        ordering.shuffles,
    )
    middle = [shuffle, PipelineStage(f"batch({ordering.batch_size:,})", batches, batch)]
    return [
        PipelineStage("source", feed.trail()[0], "text" if is_text else "a table"),
        PipelineStage("map", items, element),
        *middle[:: -1 if late else 1],
        PipelineStage(f"prefetch({ahead})" if ahead else "no prefetch", batches, batch, ahead > 0),
    ]


def _span(sizes: Ints) -> str:
    low, high = sizes.min(), sizes.max()
    return str(low) if low == high else f"{low} to {high}"


def _batch_count(epoch: Epoch) -> str:
    sizes = np.diff(epoch.edges)
    if sizes.min() == sizes.max():
        return counted(len(sizes), "batch", "batches")
    return f"{len(sizes):,} batches, one of {sizes.min():,}"


def _widths(feed: BuiltFeed, epoch: Epoch) -> Ints:
    assert feed.item_lengths is not None
    lengths = feed.item_lengths[epoch.order]
    return feed.widths(lengths, epoch.edges)


def compare_orderings(feed: BuiltFeed) -> list[Study]:
    """No shuffle, a small buffer, a full shuffle and grouping. One of them is the feed's own."""
    own = feed.recipe.ordering
    things = feed.batch_count if own.shuffle_stage == "batches" else feed.item_count
    small = own.shuffle_buffer if own.shuffle_buffer > 1 else max(2, min(things // 20, 1000))
    plain: dict[str, object] = {"shuffle": False, "shuffle_buffer": 0, "group_by_length": False}
    rivals: dict[str, dict[str, object]] = {
        "No shuffle": plain,
        f"Buffer of {small:,}": {**plain, "shuffle_buffer": small},
        "Full shuffle": {**plain, "shuffle": True},
    }
    own_column = 2 if own.shuffle else int(own.shuffles)
    if feed.item_lengths is not None:
        rivals["Grouped by length"] = {**plain, "shuffle": True, "group_by_length": True}
        own_column = 3 if own.group_by_length else own_column
    studies: list[Study] = []
    for title, changes in rivals.items():
        report_progress("Comparing orders", len(studies) / len(rivals))
        if len(studies) == own_column:
            ordering, epoch = own, feed.epoch
        else:
            ordering = feed.recipe.changed(**changes).ordering
            epoch = plan_epoch(feed.item_count, feed.item_lengths, ordering)
        studies.append(_study(title, feed, ordering, epoch))
    return studies


def _study(title: str, feed: BuiltFeed, ordering: Ordering, epoch: Epoch) -> Study:
    positions, batches = _spaced(len(epoch.order), MOST_POINTS), _spaced(len(epoch), MOST_BATCHES)
    moves = np.arange(len(epoch.order)) - epoch.order
    starts, sizes = epoch.edges[:-1], np.diff(epoch.edges)
    classes, one_class = None, 0
    if feed.item_classes is not None:
        drawn = feed.item_classes[epoch.order]
        pure = np.minimum.reduceat(drawn, starts) == np.maximum.reduceat(drawn, starts)
        one_class = int(pure.sum())
        classes = [_mix(feed.item_classes[epoch.items(one)]) for one in batches.tolist()]
    padding, share = None, 0.0
    if feed.item_lengths is not None:
        real = np.add.reduceat(feed.item_lengths[epoch.order], starts, dtype=np.int64)
        cells = np.maximum(_widths(feed, epoch) * sizes, 1)
        padding, share = (1 - real / cells)[batches], float(1 - real.sum() / cells.sum())
    return Study(
        title,
        ordering,
        positions,
        epoch.order[positions],
        int(-moves.min(initial=0)),
        int(moves.max(initial=0)),
        len(epoch),
        batches,
        sizes[batches] / sizes.max(),
        classes,
        one_class,
        padding,
        share,
    )


def _mix(classes: Ints) -> list[tuple[int, float]]:
    numbers, counts = np.unique(classes, return_counts=True)
    kept = np.sort(np.argsort(-counts, kind="stable")[:_MOST_CLASSES])
    return list(zip(numbers[kept].tolist(), (counts[kept] / len(classes)).tolist(), strict=True))


def _spaced(count: int, most: int) -> Ints:
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.int64)
