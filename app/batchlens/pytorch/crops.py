"""A short stretch of one of the user's rows, as a batch that their model can take."""

import copy
import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch

from batchlens.core.arrays import Array, Bools
from batchlens.core.batch import Axis, Batch, Field, Role
from batchlens.core.batch.steps import by_step, input_field
from batchlens.core.captured.intake import array_attributes, named_parts

_OF_DECODER = (Role.DECODER_IDS, Role.DECODER_MASK)


@dataclass(frozen=True, eq=False)
class SampleRow:
    """The arrays have one value for each step."""

    number: int
    batch: Batch
    index: int
    real: Bools
    # The steps with a label, or the real ones where the batch has no labels.
    labelled: Bools
    # True on the first step of each document but the first.
    starts: Bools
    # Whether the labels are a text of their own, however wide they are.
    has_decoder: bool

    @cached_property
    def inputs(self) -> Field:
        field = input_field(self.batch)
        assert field is not None
        return field

    @cached_property
    def extent(self) -> tuple[int, int]:
        steps = np.flatnonzero(self.real)
        return int(steps[0]), int(steps[-1]) + 1

    def runs_beside_inputs(self, field: Field) -> bool:
        is_target = field.role in (Role.LABELS, Role.LOSS_MASK)
        if field.role in _OF_DECODER or (self.has_decoder and is_target):
            return False
        sizes = dict(zip(field.axes, field.values.shape, strict=True))
        return field.text == 0 and sizes.get(Axis.STEP, sizes.get(Axis.KEY)) == len(self.real)


@dataclass(frozen=True)
class Crop:
    """`copies` of the row make the batch, for a model that takes no single row."""

    row: SampleRow
    start: int
    stop: int
    copies: int
    # How much is kept of a text with steps of its own, such as a translation.
    other_steps: int

    @property
    def steps(self) -> slice:
        return slice(self.start, self.stop)

    @property
    def real(self) -> Bools:
        return self.row.real[self.steps]

    def batch(self) -> Batch:
        """With values of its own, which an experiment may change."""
        fields = [replace(f, values=self._values(f).copy()) for f in self.row.batch.fields]
        return Batch(tuple(fields))

    def _values(self, field: Field) -> Array:
        if field.role is Role.BOUNDARIES:
            return self._boundaries(field.values)
        values, is_beside = field.values, self.row.runs_beside_inputs(field)
        if Axis.BATCH in field.axes:
            values = values.take([self.row.index] * self.copies, field.axes.index(Axis.BATCH))
        if field.role is Role.LENGTHS:
            most = self.other_steps if field.text else self.real.sum()
            return np.asarray(np.minimum(values, most), values.dtype)
        # A forecast's horizon is the model's own, and is left whole.
        is_whole = values.dtype.kind == "f" and field.role is not Role.DECODER_MASK
        kept = self.steps if is_beside else slice(None if is_whole else self.other_steps)
        cuts = [
            kept if axis in (Axis.STEP, Axis.QUERY, Axis.KEY) and size > 1 else slice(None)
            for axis, size in zip(field.axes, values.shape, strict=True)
        ]
        values = np.asarray(values[tuple(cuts)])
        if field.role is Role.POSITIONS and is_beside and Axis.STEP in field.axes:
            return self._counted_afresh(replace(field, values=values.copy()))
        return values

    def _counted_afresh(self, positions: Field) -> Array:
        """The document that the crop cuts into begins where the crop does."""
        row, documents = self.row, np.cumsum(self.row.starts)
        own = (documents == documents[self.start]) & row.real
        cut_off = np.count_nonzero(own[: self.start])
        steps = np.moveaxis(positions.values, positions.axes.index(Axis.STEP), 0)
        steps[own[self.steps]] -= min(cut_off, steps[own[self.steps]].min(initial=cut_off))
        return positions.values

    def _boundaries(self, given: Array) -> Array:
        width = self.stop - self.start
        ends = np.append(np.flatnonzero(self.row.starts[self.steps][1:]) + 1, width)
        if given.ndim > 1:
            return np.tile(np.append(0, ends), (self.copies, 1)).astype(given.dtype)
        return np.append(0, np.arange(self.copies)[:, None] * width + ends).astype(given.dtype)


def steps_of(batch: Batch, field: Field) -> Array:
    """A view of this batch's field of that name, as (copies, steps, ...)."""
    own = batch.named(field.name)
    assert own is not None
    return by_step(own)


def rebuilt(
    template: Any, arrays: Mapping[str, Array], device: torch.device | None, name: str = ""
) -> Any:
    """A batch of the template's types that holds these arrays: the reverse of `to_batch`."""
    parts = named_parts(template)
    if parts is None and (values := arrays.get(name or "data")) is not None:
        if isinstance(template, torch.Tensor):
            return torch.tensor(values, dtype=template.dtype, device=device or template.device)
        if isinstance(template, np.ndarray):
            return values.copy()
        if not isinstance(template, list | tuple):
            return values.item() if isinstance(template, int | float) else template
        if template and isinstance(first := template[0], torch.Tensor | np.ndarray):
            return [rebuilt(first, {name: row}, device, name) for row in values]
        return type(template)(values.tolist())
    if parts is None:
        is_sequence = isinstance(template, list | tuple)
        parts = dict(enumerate(template)) if is_sequence else array_attributes(template)
    new = {
        key: rebuilt(part, arrays, device, f"{name}.{key}" if name else str(key))
        for key, part in parts.items()
    }
    return _like(template, new)


def _like(template: Any, parts: dict[Any, Any]) -> Any:
    if isinstance(template, list | tuple):
        return getattr(template, "_make", type(template))(parts.values())
    if isinstance(template, Mapping) and not dataclasses.is_dataclass(template):
        twin: Any = copy.copy(template)
        twin.update(parts)
        return twin
    if not parts:
        return template
    twin = copy.copy(template)
    for key, part in parts.items():
        object.__setattr__(twin, key, part)
    return twin
