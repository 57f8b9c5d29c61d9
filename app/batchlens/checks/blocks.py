"""Stacking batches, since checking a small one costs more per NumPy call than per cell."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from batchlens.core.arrays import Array, Ints
from batchlens.core.batch import Axis, Batch, Field, Role
from batchlens.core.captured.item_runs import ItemRun
from batchlens.core.recipe.settings.facts import Facts

_BLOCK_CELLS = 2**18
_WAITING_CELLS = 2**20
_WAITING_BATCHES = 1024
_MOST_ITEMS = 4096
_PER_STEP = (Axis.BATCH, Axis.STEP)
_NEVER_WIDENED = (Role.LENGTHS, Role.DECODER_MASK, Role.ATTENTION, Role.VALUES)

_Key = tuple[bool, object]


@dataclass(eq=False)
class BatchStack:
    """Batches whose fields have the same names, dtypes and shapes, or differ in width alone."""

    batches: Sequence[Batch]
    numbers: list[int]
    # The width of each batch's token ids, where stacking has to widen something.
    widths: Ints | None = None
    of_items: bool = False

    def stacked(self, facts: Facts) -> Batch:
        """One batch of all their rows. A field without a batch axis is the first batch's."""
        if len(self.batches) == 1:
            return self.batches[0]
        fields = enumerate(self.batches[0].fields)
        return Batch(tuple(replace(f, values=self._joined(i, f, facts)) for i, f in fields))

    def _joined(self, index: int, first: Field, facts: Facts) -> Array:
        parts = [batch.fields[index].values for batch in self.batches]
        if first.role is Role.BOUNDARIES:
            return _widened([part[None] for part in parts], None)
        if self.widths is not None and first.axes == _PER_STEP:
            return _widened(parts, _filler(first, facts))
        if Axis.BATCH in first.axes:
            return np.concatenate(parts, first.axes.index(Axis.BATCH))
        return first.values


class _ItemStack(BatchStack):
    """Stacked straight from their columns. An item becomes a batch only if a check asks for it."""

    batches: "_ChosenItems"

    def _joined(self, index: int, first: Field, facts: Facts) -> Array:
        chosen, (values, offsets) = self.batches.chosen, self.batches.run.columns[first.name]
        if offsets is None:
            return np.asarray(values[chosen])
        starts, lengths = offsets[chosen], offsets[chosen + 1] - offsets[chosen]
        steps = np.arange(lengths.max())
        cells = values.take(starts[:, None] + steps, mode="clip")
        if self.widths is not None:
            cells[steps >= lengths[:, None]] = _filler(first, facts)
        return np.asarray(cells)


@dataclass(frozen=True, eq=False)
class _ChosenItems(Sequence[Batch]):
    run: ItemRun
    chosen: Ints
    with_roles: Callable[[Batch], Batch]

    def __len__(self) -> int:
        return len(self.chosen)

    def __getitem__(self, index: Any) -> Any:
        return self.with_roles(self.run.item(self.chosen[index]))


def stacks_of(
    run: ItemRun, first_number: int, with_roles: Callable[[Batch], Batch], facts: Facts
) -> Iterator[BatchStack]:
    """What `blocks_of` does for batches."""
    first = with_roles(run.item(0))
    lengths = np.array([np.diff(at) for _, at in run.columns.values() if at is not None])
    is_plain = all(field.axes in (_PER_STEP, (Axis.BATCH,)) for field in first.fields)
    is_even = lengths.size and (lengths == lengths[:, :1]).all()
    if not (is_plain and lengths.all() and (is_even or _can_widen(first, facts))):
        items = _ChosenItems(run, np.arange(run.count), with_roles)
        yield from blocks_of(enumerate(items, first_number), facts, of_items=True)
        return
    # Labels as long as their ids are read in another way than labels of their own length.
    patterns = np.packbits(lengths == lengths[0], axis=0).T.copy()
    _, kinds = np.unique(patterns.view(f"V{patterns.shape[1]}").ravel(), return_inverse=True)
    for kind in range(kinds.max() + 1):
        rest = np.flatnonzero(kinds == kind)
        while len(rest):
            widest = np.maximum.accumulate(lengths[:, rest[:_MOST_ITEMS]], axis=1).sum(0)
            count = max(np.count_nonzero(widest * np.arange(1, len(widest) + 1) <= _BLOCK_CELLS), 1)
            chosen, rest = rest[:count], rest[count:]
            widths = None if is_even or count == 1 else lengths[0, chosen]
            numbers = (first_number + chosen).tolist()
            yield _ItemStack(_ChosenItems(run, chosen, with_roles), numbers, widths, of_items=True)


def blocks_of(
    batches: Iterable[tuple[int, Batch]], facts: Facts | None, *, of_items: bool = False
) -> Iterator[BatchStack]:
    """Every numbered batch that has fields, not in order. Only a bounded number wait at a time.

    With `facts`, which say what padding looks like, token batches of any width share a block.
    """

    def stack(alike: dict[int, Batch], widens: bool) -> BatchStack:
        own = list(alike.values())
        widens &= len(own) > 1
        widths = np.array([batch.fields[0].values.shape[1] for batch in own]) if widens else None
        return BatchStack(own, list(alike), widths, of_items)

    waiting: dict[_Key, dict[int, Batch]] = {}
    widest: dict[_Key, int] = {}
    held_cells = held_batches = 0
    for number, batch in batches:
        cells = sum([f.values.size for f in batch.fields])
        widens = facts is not None and _can_widen(batch, facts)
        if cells >= _BLOCK_CELLS or not (widens or _can_stack(batch)):
            yield from [stack({number: batch}, False)] if batch.fields else []
            continue
        key = widens, _key(batch, widens)
        if key in waiting and max(widest[key], cells) * len(waiting[key]) >= _BLOCK_CELLS:
            del widest[key]
            yield stack(waiting.pop(key), widens)
        waiting.setdefault(key, {})[number] = batch
        widest[key] = max(widest.get(key, 0), cells)
        held_cells, held_batches = held_cells + cells, held_batches + 1
        if held_cells >= _WAITING_CELLS or held_batches >= _WAITING_BATCHES:
            yield from (stack(alike, key[0]) for key, alike in waiting.items())
            waiting, widest, held_cells, held_batches = {}, {}, 0, 0
    yield from (stack(alike, key[0]) for key, alike in waiting.items())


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
