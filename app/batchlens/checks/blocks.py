"""Stacking batches, since checking a small one costs more per NumPy call than per cell."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from batchlens.core.arrays import Array, Ints
from batchlens.core.batch import Axis, Batch, Field, Role
from batchlens.core.recipe.settings.facts import Facts

_BLOCK_CELLS = 2**18
_WAITING_CELLS = 2**20
_WAITING_BATCHES = 1024
_PER_STEP = (Axis.BATCH, Axis.STEP)
_NEVER_WIDENED = (Role.LENGTHS, Role.DECODER_MASK, Role.ATTENTION, Role.VALUES)


@dataclass(eq=False)
class BatchStack:
    """Batches whose fields have the same names, dtypes and shapes, or differ in width alone."""

    batches: list[Batch] = field(default_factory=list)
    numbers: list[int] = field(default_factory=list)
    may_differ_in_width: bool = False

    @cached_property
    def widths(self) -> Ints | None:
        """The width of each batch's token ids, where stacking has to widen something."""
        if not self.may_differ_in_width or len(self.batches) == 1:
            return None
        return np.array([batch.fields[0].values.shape[1] for batch in self.batches])

    def stacked(self, facts: Facts) -> Batch:
        """One batch of all their rows. A field without a batch axis is the first batch's."""
        if len(self.batches) == 1:
            return self.batches[0]
        fields = []
        for index, first in enumerate(self.batches[0].fields):
            parts = [batch.fields[index].values for batch in self.batches]
            if first.role is Role.BOUNDARIES:
                first = replace(first, values=_widened([part[None] for part in parts], None))
            elif self.may_differ_in_width and first.axes == _PER_STEP:
                first = replace(first, values=_widened(parts, _filler(first, facts)))
            elif Axis.BATCH in first.axes:
                first = replace(first, values=np.concatenate(parts, first.axes.index(Axis.BATCH)))
            fields.append(first)
        return Batch(tuple(fields))


def blocks_of(batches: Iterable[tuple[int, Batch]], facts: Facts | None) -> Iterator[BatchStack]:
    """Every numbered batch that has fields, not in order. Only a bounded number wait at a time.

    With `facts`, which say what padding looks like, token batches of any width share a block.
    """
    waiting: dict[object, BatchStack] = {}
    widest: dict[object, int] = {}
    held_cells = held_batches = 0
    for number, batch in batches:
        cells = sum([f.values.size for f in batch.fields])
        widens = facts is not None and _can_widen(batch, facts)
        if cells >= _BLOCK_CELLS or not (widens or _can_stack(batch)):
            yield from [BatchStack([batch], [number])] if batch.fields else []
            continue
        key = _key(batch, widens)
        if key in waiting and max(widest[key], cells) * len(waiting[key].batches) >= _BLOCK_CELLS:
            yield waiting.pop(key)
        if key not in waiting:
            waiting[key], widest[key] = BatchStack(may_differ_in_width=widens), 0
        waiting[key].batches.append(batch)
        waiting[key].numbers.append(number)
        widest[key] = max(widest[key], cells)
        held_cells, held_batches = held_cells + cells, held_batches + 1
        if held_cells >= _WAITING_CELLS or held_batches >= _WAITING_BATCHES:
            yield from waiting.values()
            waiting, widest, held_cells, held_batches = {}, {}, 0, 0
    yield from waiting.values()


def _key(batch: Batch, widens: bool) -> object:
    if not widens:
        return tuple([(f.name, f.role, f.values.shape, f.values.dtype) for f in batch.fields])
    shape = batch.fields[0].values.shape
    return shape[0], *[
        (f.name, f.values.dtype, f.values.ndim, f.values.shape == shape) for f in batch.fields
    ]


def _can_stack(batch: Batch) -> bool:
    return bool(batch.fields) and all(
        f.ragged_lengths is None
        and (Axis.BATCH in f.axes or (f.role is Role.OTHER and f.values.dtype.kind != "f"))
        and f.role not in (Role.BOUNDARIES, Role.ATTENTION)
        for f in batch.fields
    )


def _can_widen(batch: Batch, facts: Facts) -> bool:
    ids = batch.fields[0] if batch.fields else None
    if ids is None or ids.role is not Role.IDS or ids.axes != _PER_STEP or not ids.values.size:
        return False
    rows = len(ids.values)
    for f in batch.fields:
        role, values = f.role, f.values
        if f.ragged_lengths is not None or role in _NEVER_WIDENED:
            return False
        if f.axes == _PER_STEP:
            fits = len(values) == rows and values.dtype.kind in "bi"
            # A filler that is not the pad id would spoil inferring it from what the mask hides.
            fits &= facts.pad_id is not None or role not in (Role.MASK, Role.PADDING_MASK)
            fits &= f is ids or role is not Role.IDS
        elif role is Role.BOUNDARIES:
            fits = rows == 1 and values.ndim == 1 and bool(values.size)
        else:
            fits = values.shape == (rows,) or (not values.ndim and values.dtype.kind != "f")
        if not fits:
            return False
    return facts.batch_first is not False


def _filler(field: Field, facts: Facts) -> int:
    if field.role in (Role.IDS, Role.DECODER_IDS):
        return facts.pad_id or 0
    return facts.ignore_id if field.role is Role.LABELS else int(field.role is Role.PADDING_MASK)


def _widened(parts: list[Array], filler: int | None) -> Array:
    """Without a filler, each row repeats its last value."""
    rows, width = len(parts[0]), max([part.shape[1] for part in parts])
    dtype = np.result_type(parts[0].dtype, np.min_scalar_type(filler)) if filler else parts[0].dtype
    stack = np.full((len(parts), rows, width), filler or 0, dtype)
    for index, part in enumerate(parts):
        stack[index, :, : part.shape[1]] = part
        if filler is None and part.shape[1] < width:
            stack[index, :, part.shape[1] :] = part[0, -1]
    return stack.reshape(-1, width)
