"""Guessing each field's role from its name and its values."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from batchlens.core.arrays import Array
from batchlens.core.batch import Axis, Batch, Field, Role
from batchlens.core.batch.field_names import (
    affixes_of,
    is_input_ids,
    names_padding,
    role_by_name,
    streams_of,
    words_of,
)
from batchlens.core.batch.polarity import (
    is_additive,
    is_binary,
    is_edge_shaped,
    is_square,
    marks_padding,
)
from batchlens.core.batch.steps import (
    by_step,
    filler_of,
    input_field,
    is_uniform,
    step_field,
)
from batchlens.core.captured.axes import companion_axes, filled, input_axes
from batchlens.core.captured.corrections import Corrections, corrections_of
from batchlens.core.captured.input_role import input_role
from batchlens.core.captured.intake import OWN_LENGTHS
from batchlens.core.captured.lengths_role import are_lengths
from batchlens.core.recipe.settings.facts import Facts

_INPUTS = (Role.IDS, Role.VALUES)


def with_roles(batch: Batch, facts: Facts) -> Batch:
    """The batch with every field's role and axes: as corrected in `facts`, or else guessed."""
    corrections = corrections_of(facts)
    guessed: dict[int, Field] = {}
    for text, stream in enumerate(streams_of([field.name for field in batch.fields])):
        fields = _guess_stream([batch.fields[index] for index in stream], facts, corrections)
        guessed.update(zip(stream, [replace(f, text=text) for f in fields], strict=True))
    return replace(batch, fields=tuple(guessed[index] for index in sorted(guessed)))


def with_own_polarity(batch: Batch, facts: Facts) -> Batch:
    """The same batch, unless its padding mask is the opposite of what its role says."""
    main = input_field(batch)
    mask = main and step_field(batch, by_step(main).shape, Role.MASK, Role.PADDING_MASK)
    if main is None or mask is None or mask.name in corrections_of(facts).roles:
        return batch
    hides = marks_padding(by_step(mask) != 0, by_step(main), filler_of(main, facts))
    # A mask that is the same everywhere may as well belong to empty rows.
    if hides in (None, mask.role is Role.PADDING_MASK) or is_uniform(mask.values.ravel()):
        return batch
    turned = replace(mask, role=Role.PADDING_MASK if hides else Role.MASK)
    return replace(batch, fields=tuple(turned if f is mask else f for f in batch.fields))


def _guess_stream(fields: Sequence[Field], facts: Facts, corrections: Corrections) -> list[Field]:
    numeric = [field for field in fields if field.values.dtype.kind in "biuf"]
    named = _named_roles(numeric, corrections)
    chosen = _main_input(numeric, named)
    if chosen is None:
        return [_without_inputs(field, named.get(field.name), corrections) for field in fields]
    others = [field for field in numeric if field is not chosen]
    role = corrections.roles.get(chosen.name)
    role = role or input_role(chosen, named[chosen.name], others, facts)
    main = replace(chosen, role=role)
    main = corrections.with_axes(replace(main, axes=input_axes(main, others, facts)))
    named |= dict.fromkeys(_decoder_inputs(others, named), Role.OTHER)
    guesser = _Guesser(main, facts, named)
    done = {chosen.name: main}
    # Named fields claim their roles before the values of the others are looked at.
    for field in sorted(fields, key=lambda field: named.get(field.name) is None):
        if field is not chosen:
            field = replace(field, role=corrections.roles.get(field.name) or guesser.role(field))
            done[field.name] = corrections.with_axes(
                replace(field, axes=companion_axes(field, main))
            )
            guesser.taken[field.role] = done[field.name]
    return [done[field.name] for field in fields]


def _decoder_inputs(fields: Sequence[Field], named: dict[str, Role | None]) -> Iterator[str]:
    """In (x, decoder input, y), the second part is the third one step behind."""
    floats = [f for f in fields if named[f.name] is None and f.values.dtype.kind == "f"]
    for field, following in itertools.pairwise(floats):
        values, ahead = field.values, following.values
        is_alike = values.shape == ahead.shape and values.ndim > 1 and values.shape[1] > 1
        if is_alike and np.array_equal(values[:, 1:], ahead[:, :-1]) and not is_uniform(ahead[0]):
            yield field.name


def _without_inputs(field: Field, named: Role | None, corrections: Corrections) -> Field:
    rank = field.values.ndim
    role, axes = Role.OTHER, filled((Axis.BATCH,), rank, Axis.OTHER)[:rank]
    if named is Role.MASK and is_square(field.values):
        role, axes = Role.ATTENTION, (*axes[:-2], Axis.QUERY, Axis.KEY)
    role = corrections.roles.get(field.name, role)
    return corrections.with_axes(replace(field, role=role, axes=axes))


def _named_roles(fields: Sequence[Field], corrections: Corrections) -> dict[str, Role | None]:
    ids = [field.name for field in fields if is_input_ids(field.name)]
    prefix, suffix = affixes_of(min(ids, key=len, default=""))
    return {
        field.name: corrections.roles.get(field.name)
        or role_by_name(field.name.removeprefix(prefix).removesuffix(suffix))
        for field in fields
    }


def _main_input(fields: Sequence[Field], named: dict[str, Role | None]) -> Field | None:
    def rank(field: Field) -> tuple[int, ...]:
        role, values = named[field.name], field.values
        flat = values.ndim < 2
        # Among flat parts, such as labels, tokens and offsets, the tokens are the most.
        size = -values.size * flat
        return not is_input_ids(field.name), flat, role is not Role.IDS, role is None, size

    candidates = [
        field
        for field in fields
        if field.values.ndim
        and field.values.dtype.kind != "b"
        and named[field.name] in (*_INPUTS, None)
    ]
    return min(candidates, key=rank, default=None)


class _Guesser:
    """The roles of the fields that go with one input."""

    def __init__(self, main: Field, facts: Facts, named: dict[str, Role | None]) -> None:
        self.main, self.facts, self.named = main, facts, named
        self.taken: dict[Role, Field] = {}
        self.inputs = by_step(main) if Axis.STEP in main.axes else main.batch_first[:, None]
        self.rows, self.width = self.inputs.shape[:2]

    def role(self, field: Field) -> Role:
        if field.name not in self.named:
            return Role.OTHER
        named, is_float = self.named[field.name], field.values.dtype.kind == "f"
        if named is None:
            return self._by_values(field)
        if named is Role.MASK:
            return self._mask_role(field)
        if named is Role.LABELS or (named is Role.DECODER_IDS and is_float):
            return self._target_role(field) if named is Role.LABELS else self._float_tgt(field)
        if named is Role.LENGTHS:
            owner = field.name.removesuffix(OWN_LENGTHS)
            of_another = owner in self.named and owner not in (field.name, self.main.name)
            return named if field.values.size == self.rows and not of_another else Role.OTHER
        if named in (Role.POSITIONS, Role.SEGMENTS):
            shared = field.values.shape in ((1, self.width), (self.width,))
            fits = self._steps(field) is not None or (shared and named is Role.POSITIONS)
            return named if fits and not is_float else Role.OTHER
        if words_of(field.name) == {"sequence", "ids"} and self._steps(field) is not None:
            return Role.SEGMENTS
        if named in _INPUTS:
            return Role.VALUES if is_float and field.values.ndim > 1 else Role.OTHER
        return named if field.values.ndim else Role.OTHER

    def _steps(self, field: Field) -> Array | None:
        """The values as (batch, length), if there is one for each step of the inputs."""
        axes = companion_axes(replace(field, role=Role.OTHER), self.main)
        if Axis.STEP not in axes:
            return None
        values = by_step(replace(field, axes=axes))
        return values if values.shape == (self.rows, self.width) else None

    def _float_tgt(self, field: Field) -> Role:
        alone = Role.LABELS not in self.named.values() and "input" not in field.name
        return Role.TARGETS if alone else Role.OTHER

    def _mask_role(self, field: Field) -> Role:
        values, steps = field.values, self._steps(field)
        if steps is not None and not (is_square(values) and self._is_causal(field, steps)):
            hides = self._marks_padding(steps)
            if hides is None:
                by_consumer = self.facts.consumer == "torch-transformer"
                hides = by_consumer or names_padding(field.name) or is_additive(values)
            return Role.PADDING_MASK if hides else Role.MASK
        if field.ragged_lengths is not None:
            return Role.MASK
        per_feature = values.shape == self.main.values.shape and "att" not in field.name
        over_keys = values.shape[-2:] == (1, self.width) or is_square(values)
        return Role.ATTENTION if over_keys and not per_feature else Role.OTHER

    def _marks_padding(self, steps: Array) -> bool | None:
        return marks_padding(steps != 0, self.inputs, filler_of(self.main, self.facts))

    def _is_causal(self, field: Field, steps: Array) -> bool:
        """With as many rows as steps, a triangle is an attention mask unless it covers padding."""
        if self.width < 2 or names_padding(field.name) or "attention_mask" in field.name:
            return False
        on, lower = field.values != 0, np.tri(self.width, dtype=bool)
        is_triangle = (on == lower).all() or (on != lower).all()
        return bool(is_triangle) and (self.width == 2 or self._marks_padding(steps) is None)

    def _target_role(self, field: Field) -> Role:
        values, facts = field.values, self.facts
        single = values.size == self.rows and (self.width > 1 or values.ndim < 2)
        if values.dtype.kind == "f":
            is_class = facts.task == "classification" and (values == np.round(values)).all()
            return Role.CLASSES if is_class else Role.TARGETS
        if facts.task == "forecast":
            return Role.TARGETS
        if field.ragged_lengths is not None:
            return Role.LABELS
        if single:
            return Role.CLASSES
        if values.ndim != min(self.main.values.ndim, 2):
            return Role.OTHER
        per_step = self._steps(field) is not None
        one_hot = is_binary(values) and (not per_step or (values.sum(-1) == 1).all())
        if one_hot or (facts.task == "classification" and not per_step):
            return Role.CLASSES
        return Role.LABELS

    def _by_values(self, field: Field) -> Role:
        """For a tuple's parts, and for names that say nothing."""
        values, steps = field.values, self._steps(field)
        unnamed = not words_of(field.name)
        has_target = bool({Role.LABELS, Role.TARGETS, Role.CLASSES} & set(self.taken))
        if steps is not None and is_binary(steps) and (role := self._switch_role(steps, unnamed)):
            return role
        mask, filler = self.taken.get(Role.MASK), filler_of(self.main, self.facts)
        # A field with a name of its own, or the only one that can be the target, may count words.
        may_be_off = unnamed and len(self.named) - bool(mask) > 2
        if Role.LENGTHS not in self.taken and are_lengths(
            values, self.inputs, mask, filler, may_be_off
        ):
            return Role.LENGTHS
        if unnamed and (role := self._packing_role(values, steps)):
            return role
        ignores = values.dtype.kind == "i" and bool((values == self.facts.ignore_id).any())
        if has_target or not values.ndim or not (unnamed or ignores or len(self.named) == 2):
            return Role.OTHER
        if self.main.role is Role.IDS and self.main.values.ndim == 1 < values.size != self.width:
            return Role.OTHER  # the classes or offsets of texts that are laid end to end
        role = self._target_role(field)
        # A second sequence under a name of its own, such as `hypothesis`, is another input.
        return Role.OTHER if role is Role.LABELS and not (unnamed or ignores) else role

    def _switch_role(self, steps: Array, unnamed: bool) -> Role | None:
        """For zeros and ones at every step. None where they may be binary tags."""
        has_mask = Role.MASK in self.taken or Role.PADDING_MASK in self.taken
        is_bool, at_edges = steps.dtype.kind == "b", is_edge_shaped(steps != 0)
        if not has_mask and (unnamed or at_edges) and (is_bool or steps.any()):
            hides = self._marks_padding(steps)
            if hides is not None or (unnamed and at_edges and self.width > 3):
                return Role.PADDING_MASK if hides else Role.MASK
        if unnamed and Role.LABELS in self.taken and steps.any():
            return Role.LOSS_MASK
        return Role.OTHER if has_mask or is_bool or not steps.any() else None

    def _packing_role(self, values: Array, steps: Array | None) -> Role | None:
        if self.main.role is not Role.IDS or self.width < 3 or not values.size:
            return None
        if steps is None and values.shape[-2:] == (self.width, self.width):
            return Role.ATTENTION if is_binary(values) or is_additive(values) else None
        if values.dtype.kind != "i" or not values.ndim or values[..., 0].any():
            return None
        if steps is not None:
            return Role.POSITIONS if (np.diff(steps) == 1).mean() > 0.6 else None
        is_list = values.ndim == 1 and len(values) != self.rows and values[-1] >= len(values)
        return Role.BOUNDARIES if is_list else None
