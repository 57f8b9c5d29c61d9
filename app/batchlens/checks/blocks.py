"""Stacking batches, since checking a small one costs more per NumPy call than per cell."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from batchlens.core.arrays import Array, Ints
from batchlens.core.batch import Axis, Batch, Field, Role
from batchlens.core.captured.interpretation import as_one_row
from batchlens.core.captured.item_runs import ItemRun
from batchlens.core.recipe.settings.facts import Facts

_BLOCK_CELLS = 2**19
_WAITING_CELLS = 2**20
_WAITING_BATCHES = 1024
_MOST_ITEMS = 4096
_PER_STEP = (Axis.BATCH, Axis.STEP)
_NEVER_WIDENED = (Role.LENGTHS, Role.DECODER_MASK, Role.ATTENTION, Role.VALUES)

# Batches of one kind share a block. It begins with whether they may differ in width.
_Kind = tuple[bool, object]
_Interpreter = Callable[[Batch], Batch]


class _OnDemand(Sequence[Batch]):
    """Most checks read only the stacked rows, so a batch gets its roles when one asks for it."""

    def __init__(self, count: int, make: Callable[[int], Batch]) -> None:
        self._indices, self._make = range(count), functools.cache(make)

    def __len__(self) -> int:
        return len(self._indices)

    def __getitem__(self, index: Any) -> Any:
        return self._make(self._indices[index])


@dataclass(eq=False)
class BatchStack:
    """Batches whose fields have the same names, dtypes and shapes, or differ in width alone."""

    # As they came, and so perhaps without roles.
    sources: Sequence[Batch]
    with_roles: _Interpreter
    numbers: list[int]
    # Whether stacking may have to fill out some rows.
    widens: bool
    of_items: bool

    @functools.cached_property
    def batches(self) -> Sequence[Batch]:
        sources, with_roles = self.sources, self.with_roles
        return _OnDemand(len(sources), lambda index: with_roles(sources[index]))

    def stacked(self, facts: Facts) -> Batch:
        """One batch of all their rows. A field without a batch axis is the first batch's."""
        if len(self.sources) == 1:
            return self.batches[0]
        fields = enumerate(self.batches[0].fields)
        return Batch(tuple(replace(f, values=self._joined(i, f, facts)) for i, f in fields))

    def widths_of(self, stacked: Field) -> Ints:
        """Each row's own width in a per-step field."""
        index = [field.name for field in self.sources[0].fields].index(stacked.name)
        widths = np.array([batch.fields[index].values.shape[1] for batch in self.sources])
        return widths.repeat(len(stacked.values) // len(widths))

    def _joined(self, index: int, first: Field, facts: Facts) -> Array:
        parts = [batch.fields[index].values for batch in self.sources]
        if first.role is Role.BOUNDARIES:
            return _widened([part[None] for part in parts], None)
        if self.widens and first.axes == _PER_STEP:
            return _widened(parts, _filler(first, facts))
        if Axis.BATCH in first.axes:
            return np.concatenate(parts, first.axes.index(Axis.BATCH))
        return first.values


@dataclass(eq=False)
class _ItemStack(BatchStack):
    """Some items of a run, stacked straight from its columns."""

    run: ItemRun
    chosen: Ints

    def widths_of(self, stacked: Field) -> Ints:
        offsets = self.run.columns[stacked.name][1]
        assert offsets is not None
        return offsets[self.chosen + 1] - offsets[self.chosen]

    def _joined(self, index: int, first: Field, facts: Facts) -> Array:
        values, offsets = self.run.columns[first.name]
        if offsets is None:
            return np.asarray(values[self.chosen])
        widths = self.widths_of(first)
        steps = np.arange(widths.max())
        cells = values.take(offsets[self.chosen, None] + steps, mode="clip")
        if self.widens:
            cells[steps >= widths[:, None]] = _filler(first, facts)
        return np.asarray(cells)


def stacks_of(
    run: ItemRun, first_number: int, with_roles: _Interpreter, facts: Facts
) -> Iterator[BatchStack]:
    """What `blocks_of` does for batches."""

    def items(chosen: Ints) -> Sequence[Batch]:
        return _OnDemand(len(chosen), lambda index: as_one_row(run.item(chosen[index])))

    first = with_roles(as_one_row(run.item(0)))
    lengths = np.array([np.diff(at) for _, at in run.columns.values() if at is not None])
    is_plain = all(field.axes in (_PER_STEP, (Axis.BATCH,)) for field in first.fields)
    is_even = lengths.size and (lengths == lengths[:, :1]).all()
    if not (is_plain and lengths.all() and (is_even or _can_widen(first, facts))):
        each = enumerate((as_one_row(run.item(index)) for index in range(run.count)), first_number)
        yield from blocks_of(each, facts, with_roles, of_items=True)
        return
    # Labels as long as their ids are read in another way than labels of their own length.
    is_text = [field.role is Role.IDS for field in first.fields if field.axes == _PER_STEP]
    alike = (lengths == lengths[is_text, None]).reshape(-1, run.count)
    kinds = np.zeros(run.count, int)
    for pattern in alike[alike.any(1) != alike.all(1)]:
        kinds = np.unique(2 * kinds + pattern, return_inverse=True)[1]
    for kind in range(kinds.max() + 1):
        rest = np.flatnonzero(kinds == kind)
        while len(rest):
            widest = np.maximum.accumulate(lengths[:, rest[:_MOST_ITEMS]], axis=1).sum(0)
            count = int((widest * np.arange(1, len(widest) + 1) <= _BLOCK_CELLS).sum()) or 1
            chosen, rest = rest[:count], rest[count:]
            numbers, widens = (first_number + chosen).tolist(), count > 1 and not is_even
            yield _ItemStack(items(chosen), with_roles, numbers, widens, True, run, chosen)


def blocks_of(
    batches: Iterable[tuple[int, Batch]],
    facts: Facts | None,
    with_roles: _Interpreter = lambda batch: batch,
    *,
    of_items: bool = False,
) -> Iterator[BatchStack]:
    """Every numbered batch that has fields, not in order. Only a bounded number wait at a time.

    With `facts`, which say what padding looks like, token batches of any width share a block.
    """

    def stack(alike: dict[int, Batch], widens: bool) -> BatchStack:
        widens &= len(alike) > 1
        return BatchStack([*alike.values()], with_roles, [*alike], widens, of_items)

    known: dict[object, tuple[_Kind | None, int]] = {}
    waiting: dict[_Kind, dict[int, Batch]] = {}
    widest: dict[_Kind, int] = {}
    held_cells = held_batches = 0
    for number, batch in batches:
        if (shapes := _shapes(batch)) not in known:
            known = known if len(known) < _WAITING_BATCHES else {}
            known[shapes] = (
                _kind(with_roles(batch), facts),
                sum(f.values.size for f in batch.fields),
            )
        kind, cells = known[shapes]
        if kind is None or cells >= _BLOCK_CELLS:
            yield from [stack({number: batch}, False)] if batch.fields else []
            continue
        if kind in waiting and max(widest[kind], cells) * len(waiting[kind]) >= _BLOCK_CELLS:
            del widest[kind]
            yield stack(waiting.pop(kind), kind[0])
        waiting.setdefault(kind, {})[number] = batch
        widest[kind] = max(widest.get(kind, 0), cells)
        held_cells, held_batches = held_cells + cells, held_batches + 1
        if held_cells >= _WAITING_CELLS or held_batches >= _WAITING_BATCHES:
            yield from (stack(alike, kind[0]) for kind, alike in waiting.items())
            waiting, widest, held_cells, held_batches = {}, {}, 0, 0
    yield from (stack(alike, kind[0]) for kind, alike in waiting.items())


def _shapes(batch: Batch) -> object:
    return tuple(
        [
            (f.name, f.role, f.values.shape, f.values.dtype, f.ragged_lengths is None)
            for f in batch.fields
        ]
    )


def _kind(batch: Batch, facts: Facts | None) -> _Kind | None:
    """None for a batch that has to stand alone."""
    if facts is None or not _can_widen(batch, facts):
        return (False, _shapes(batch)) if _can_stack(batch) else None
    # Which fields are as wide as each other.
    last = {field.values.shape: field.name for field in batch.fields}
    alike = [(f.name, f.values.dtype, f.values.ndim, last[f.values.shape]) for f in batch.fields]
    return True, (batch.size, *alike)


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
