"""Guessing which axis is the batch and which the steps."""

from collections.abc import Sequence

import numpy as np

from batchlens.core.arrays import Array
from batchlens.core.batch import Axis, Field, Role
from batchlens.core.batch.field_names import role_by_name, words_of
from batchlens.core.batch.masks import is_edge_shaped, is_square, is_switch
from batchlens.core.batch.steps import is_uniform
from batchlens.core.recipe.settings.facts import Facts

Axes = tuple[Axis, ...]
_BATCH_FIRST, _TIME_FIRST = (Axis.BATCH, Axis.STEP), (Axis.STEP, Axis.BATCH)


def input_axes(main: Field, others: Sequence[Field], facts: Facts) -> Axes:
    """The axes that the batch itself proves; failing that, the declared ones."""
    values = main.values
    if values.ndim == 1:
        return (Axis.STEP,)
    if values.ndim > 3 or (values.ndim == 3 and main.role is Role.IDS and values.shape[2] > 1):
        return filled((Axis.BATCH,), values.ndim, Axis.OTHER)
    time_first = None
    if values.shape[0] != values.shape[1] and main.ragged_lengths is None:
        time_first = _by_sizes(values, others)
        if time_first is None and min(values.shape[:2]) > 1:
            time_first = _by_values(main, others, facts)
    if time_first is None:
        time_first = facts.batch_first is False and main.ragged_lengths is None
    return filled(_TIME_FIRST if time_first else _BATCH_FIRST, values.ndim)


def _by_sizes(values: Array, others: Sequence[Field]) -> bool | None:
    """A field with one entry for each row shares only the batch axis with the inputs."""
    first, second = values.shape[:2]
    votes = set()
    for other in others:
        shape, role = other.values.shape, role_by_name(other.name)
        is_mask = len(shape) > 1 and is_switch(other.values)
        # 0, 1, 2 and so on may number the steps as well as the rows.
        is_count = role is None and np.array_equal(other.values.squeeze(), np.arange(second))
        telling = not (is_mask or is_count or role in (Role.OTHER, Role.BOUNDARIES, Role.POSITIONS))
        if "key" in words_of(other.name) and role is Role.MASK and len(shape) == 2:
            votes.add(shape == (second, first))  # always (batch, length) in torch
        elif not telling or not shape or shape[:2] in ((first, second), (second, second)):
            continue
        elif values.ndim == 2 and shape == (second, first):
            continue  # one of the two is turned, but which?
        elif shape[0] == first:
            votes.add(False)
        elif second in shape[:2] and (second > 1 or len(shape) == 1):
            votes.add(True)
    return votes.pop() if len(votes) == 1 else None


def _by_values(main: Field, others: Sequence[Field], facts: Facts) -> bool | None:
    """Padding runs along the steps, and next-token targets are moved along them."""
    ids = main.values if main.role is Role.IDS and main.values.ndim == 2 else None
    alike = [other for other in others if other.values.shape == main.values.shape[:2]]
    marks = [other.values != 0 for other in alike if _may_mask(other)]
    if ids is not None:
        for other in (other for other in alike if not np.array_equal(other.values, ids)):
            down = np.array_equal(other.values[:-1], ids[1:])
            if down != np.array_equal(other.values[:, :-1], ids[:, 1:]):
                return down
        marks += [] if facts.pad_id is None else [ids != facts.pad_id]
    for on in marks[:1]:
        down, across = _pads_one_side(on.T), _pads_one_side(on[on.any(1)])
        if across and not down:
            return False
        # Wholly empty rows, seen sideways, look like padding of one length.
        if down and not across and not is_uniform(on.sum(0)) and min(on.sum(), (~on).sum()) > 2:
            return True
    return None


def _may_mask(field: Field) -> bool:
    return role_by_name(field.name) in (Role.MASK, None) and is_switch(field.values)


def _pads_one_side(on: Array) -> bool:
    return (is_uniform(on[:, 0]) or is_uniform(on[:, -1])) and is_edge_shaped(on)


def companion_axes(field: Field, main: Field) -> Axes:
    """The axes of another field, from the sizes that it shares with the inputs."""
    shape, rank = field.values.shape, field.values.ndim
    if not rank or field.role is Role.BOUNDARIES:
        return (Axis.OTHER,) * rank
    sizes = dict(zip(main.axes, main.values.shape, strict=True))
    rows, width = sizes.get(Axis.BATCH), sizes.get(Axis.STEP)
    if field.role is Role.ATTENTION or _is_decoder_matrix(field, rows):
        front = (Axis.BATCH,) if rank > 2 and shape[0] == rows else ()
        return (*filled(front, rank - 2, Axis.HEAD), Axis.QUERY, Axis.KEY)[-rank:]
    if rows is None:
        is_sequence = shape[0] == width or field.role in (Role.LABELS, Role.DECODER_IDS)
        return filled((Axis.STEP,) if is_sequence else (), rank, Axis.OTHER)
    if width is None:  # an image, whose caption has steps of its own
        own = _BATCH_FIRST if field.role is Role.LABELS and rank == 2 else (Axis.BATCH,)
        return filled(own if shape[0] == rows else (), rank, Axis.OTHER)
    return _sequence_axes(field, rows, width, time_first=main.axes[0] is Axis.STEP)


def _is_decoder_matrix(field: Field, rows: int | None) -> bool:
    values = field.values
    if field.role is not Role.DECODER_MASK or not is_square(values):
        return False
    return values.ndim > 2 or len(values) != rows or words_of(field.name) == {"tgt", "mask"}


def _sequence_axes(field: Field, rows: int, width: int, *, time_first: bool) -> Axes:
    shape, rank = field.values.shape, field.values.ndim
    per_row = rank == 1 or field.role in (Role.CLASSES, Role.LENGTHS)
    own_width = field.role is not Role.OTHER
    always_batch_first = "key" in words_of(field.name) or field.ragged_lengths is not None
    if not per_row:
        if time_first and shape[1] == rows and (shape[0] == width or own_width):
            is_turned = shape[0] == width or shape[0] != rows
            if is_turned and not always_batch_first:
                return filled(_TIME_FIRST, rank)
        if shape[0] == rows and (shape[1] == width or own_width):
            return filled(_BATCH_FIRST, rank)
        if shape[:2] == (1, width):
            return filled((Axis.OTHER, Axis.STEP), rank)
    return filled((Axis.BATCH,) if shape[0] == rows else (), rank, Axis.OTHER)


def filled(front: Axes, rank: int, rest: Axis = Axis.FEATURE) -> Axes:
    return front + (rest,) * (rank - len(front))
