"""The same ordering, as `DataLoader` and as `tf.data` spell it."""

import numpy as np

from batchlens.core.feed import BuiltFeed
from batchlens.core.order.epoch import BATCHES_PER_POOL
from batchlens.core.recipe.settings.batching import Ordering
from batchlens.core.recipe.settings.declaration import Kind
from batchlens.core.text.feed import TextFeed

_BUFFERED = """\
def buffered(things, size):  # not built in
    held = []
    for thing in things:
        held.append(thing)
        if len(held) == size:
            yield held.pop(random.randrange(size))
    yield from random.sample(held, len(held))
"""


def data_loader_call(feed: BuiltFeed, ahead: int) -> str:
    """`dataset[i]` does the map, and `pad` pads a list of items into a batch."""
    ordering, is_ragged = feed.recipe.ordering, feed.item_lengths is not None
    groups = ordering.group_by_length and is_ragged
    shuffles_examples = ordering.shuffle and ordering.shuffle_stage == "examples"
    if groups or (ordering.shuffles and not shuffles_examples):
        lines, arguments = _batch_sampler(ordering, groups), ["batch_sampler=batches"]
    else:
        lines = []
        arguments = [f"batch_size={ordering.batch_size}", f"shuffle={ordering.shuffle}"]
        arguments += [f"drop_last={ordering.drop_last}"]
    if is_ragged:
        arguments.append("collate_fn=pad")
    if ahead:
        arguments.append(f"num_workers=1, prefetch_factor={ahead}")
    lines += ["loader = DataLoader(", "    dataset,  # dataset[i] does the map"]
    return "\n".join([*lines, *(f"    {one}," for one in arguments), ")"])


def _batch_sampler(ordering: Ordering, groups: bool) -> list[str]:
    def shuffle(name: str) -> str:
        if ordering.shuffle:
            return f"random.shuffle({name})"
        return f"{name} = list(buffered({name}, {ordering.shuffle_buffer}))"

    size = ordering.batch_size
    early = ordering.shuffles and ordering.shuffle_stage == "examples"
    lines = [_BUFFERED] if ordering.shuffles and not ordering.shuffle else []
    lines += ["order = list(range(len(dataset)))  # each epoch"]
    if early:
        lines.append(shuffle("order"))
    if groups and ordering.drop_last:
        lines += [f"del order[len(order) // {size} * {size}:]"]
    if groups and early:
        lines += [
            f"pools = BatchSampler(order, {size * BATCHES_PER_POOL}, False)",
            "order = [i for pool in pools",
            "         for i in sorted(pool, key=length_of)]",
        ]
    elif groups:
        lines += ["order.sort(key=length_of)"]
    lines += [f"batches = list(BatchSampler(order, {size}, {ordering.drop_last}))"]
    if ordering.shuffles and (groups or not early):
        lines.append(shuffle("batches"))
    return lines


def tf_data_call(feed: BuiltFeed, ahead: int) -> str:
    """`encode` turns an element of `source` into an example."""
    ordering = feed.recipe.ordering
    late = ordering.shuffle_stage == "batches"
    everything = feed.batch_count if late else feed.item_count
    size = everything if ordering.shuffle else ordering.shuffle_buffer
    shuffle = [f".shuffle({size})  # anew each epoch"] if ordering.shuffles else []
    middle = _tf_batch(feed) + shuffle if late else shuffle + _tf_batch(feed)
    calls = ["source", ".map(encode)", *middle]
    if ahead:
        calls.append(f".prefetch({ahead})")
    return "\n".join(["batches = (", *(f"    {call}" for call in calls), ")"])


def _tf_batch(feed: BuiltFeed) -> list[str]:
    ordering, lengths = feed.recipe.ordering, feed.item_lengths
    size, drop = ordering.batch_size, f"drop_remainder={ordering.drop_last}"
    if lengths is None:
        return [f".batch({size}, {drop})"]
    remarks = []
    if feed.kind is Kind.TEXT:
        framing = feed.narrowed(TextFeed).framing
        rules = framing.rules
        if rules.max_length is not None and rules.pad_to == "max-length":
            width = framing.widths(lengths[:1], np.array([0, 1]))[0]
            remarks = [f"# encode pads to {width} steps"]
            if not ordering.group_by_length:
                return [*remarks, f".batch({size}, {drop})"]
        elif rules.pad_side == "left" or rules.pad_multiple > 1 or framing.pad_id:
            remarks = ["# pads with 0, on the right, to the longest"]
    if not ordering.group_by_length:
        return [*remarks, f".padded_batch({size}, {drop})"]
    boundaries = np.unique(np.quantile(lengths, (0.25, 0.5, 0.75)).astype(int) + 1).tolist()
    return [
        *remarks,
        "# each bucket has its own last batch",
        ".bucket_by_sequence_length(",
        "    lambda x, *rest: tf.shape(x)[0],",
        f"    bucket_boundaries={boundaries},",
        f"    bucket_batch_sizes=[{size}] * {len(boundaries) + 1},",
        f"    {drop})",
    ]
