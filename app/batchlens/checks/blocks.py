"""Stacking batches of one shape, since checking costs more per call than per cell."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from batchlens.core.batch import Axis, Batch, Role

_BLOCK_CELLS = 2**17
_WAITING_CELLS = 2**20
_WAITING_BATCHES = 1024


@dataclass(eq=False)
class Block:
    """Batches whose fields have the same names, shapes and dtypes."""

    batches: list[Batch] = field(default_factory=list)
    numbers: list[int] = field(default_factory=list)

    def stacked(self) -> Batch:
        """One batch of all their rows. A field without a batch axis is the first batch's."""
        if len(self.batches) == 1:
            return self.batches[0]
        fields = []
        for index, first in enumerate(self.batches[0].fields):
            if Axis.BATCH in first.axes:
                parts = [batch.fields[index].values for batch in self.batches]
                first = replace(first, values=np.concatenate(parts, first.axes.index(Axis.BATCH)))
            fields.append(first)
        return Batch(tuple(fields))


def blocks_of(batches: Iterable[Batch]) -> Iterator[Block]:
    """Every batch that has fields, not in order. Only a bounded number wait at a time."""
    waiting: dict[object, Block] = {}
    held_cells = held_batches = 0
    for number, batch in enumerate(batches):
        if not batch.fields:
            continue
        key = tuple(
            [
                (f.name, f.values.shape, f.values.dtype, f.ragged_lengths is None)
                for f in batch.fields
            ]
        )
        if key not in waiting:
            if not _can_stack(batch):
                yield Block([batch], [number])
                continue
            waiting[key] = Block()
        block, cells = waiting[key], sum([f.values.size for f in batch.fields])
        block.batches.append(batch)
        block.numbers.append(number)
        held_cells, held_batches = held_cells + cells, held_batches + 1
        if cells * len(block.batches) >= _BLOCK_CELLS:
            held_cells -= cells * len(block.batches)
            held_batches -= len(block.batches)
            yield waiting.pop(key)
        elif held_cells >= _WAITING_CELLS or held_batches >= _WAITING_BATCHES:
            yield from waiting.values()
            waiting, held_cells, held_batches = {}, 0, 0
    yield from waiting.values()


def _can_stack(batch: Batch) -> bool:
    return all(
        f.ragged_lengths is None
        and f.role is not Role.BOUNDARIES
        and (Axis.BATCH in f.axes or (f.role is Role.OTHER and f.values.dtype.kind != "f"))
        for f in batch.fields
    )
