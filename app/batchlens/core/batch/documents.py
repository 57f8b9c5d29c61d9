"""Where the documents of a packed row begin."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from batchlens.core.arrays import Array, Bools
from batchlens.core.batch import Axis, Batch, Field, Role
from batchlens.core.batch.masks import by_query, decode_mask
from batchlens.core.batch.steps import between, by_step, extent, input_field, moved, real_steps
from batchlens.core.recipe.settings.facts import Facts

# The most direct account first.
PACKING_ROLES = (Role.BOUNDARIES, Role.SEGMENTS, Role.MASK, Role.POSITIONS, Role.ATTENTION)


@dataclass(frozen=True, eq=False)
class Borders:
    """One field's account. Both arrays are (batch, length)."""

    field: Field
    # True where a step belongs to another document than the step before it.
    starts: Bools
    # The steps that the field speaks for, which leaves out padding.
    covered: Bools


def document_starts(batch: Batch, facts: Facts) -> Bools | None:
    """(batch, length), true on the first step of each document but a row's first.

    None if no field says anything about documents.
    """
    batch = batch.texts()[0]
    real = real_steps(batch, facts)
    accounts = [] if real is None else list(borders_by_field(batch, real))
    starts = [account.starts & account.covered for account in accounts]
    return next((found for found in starts if found.any()), starts[0] if starts else None)


def _packing_fields(batch: Batch) -> list[Field]:
    """A padding mask is among them if it numbers the documents: 1, 1, 2, 2, 0."""
    fields = [
        field
        for field in batch.fields
        if field.role in PACKING_ROLES
        and (field.role is not Role.MASK or field.values.max(initial=0) > 1)
    ]
    return sorted(fields, key=lambda field: PACKING_ROLES.index(field.role))


def borders_by_field(batch: Batch, real: Bools) -> Iterator[Borders]:
    """The most direct account first."""
    fields = _packing_fields(batch)
    if not fields or not real.size:
        return
    inside = real & moved(real, -1)
    for field in fields:
        if field.role is Role.BOUNDARIES:
            found = _from_boundaries(field.values, real)
        elif field.role is Role.ATTENTION:
            found = _from_attention(batch, field, real)
        elif (values := spread_over_rows(field, real)) is None:
            continue
        elif field.role is Role.POSITIONS:
            found = _from_positions(values)
        else:
            found = _from_segments(values, inside)
        if found is not None:
            yield Borders(field, found[0], found[1] & inside)


def is_sentence_pair(account: Borders) -> bool:
    """BERT's `segment_ids` tell two sentences apart that are meant to see each other."""
    field = account.field
    if field.role is not Role.SEGMENTS:
        return False
    return bool(field.values.max() <= 1 and not field.values[..., 0].any())


def spread_over_rows(field: Field, real: Bools) -> Array | None:
    """A per-step field as (batch, length), also where all rows share one."""
    if field.values.shape in ((real.shape[1],), (1, real.shape[1])):
        return np.broadcast_to(field.values, real.shape)
    fits = Axis.STEP in field.axes and by_step(field).shape == real.shape
    return by_step(field) if fits else None


def boundary_lists(values: Array) -> Array:
    """One list for the batch or one for each row. Filler at its end repeats the last boundary."""
    lists = np.atleast_2d(values).astype(np.int64)
    _, end = extent(lists > 0 if values.ndim > 1 else lists >= 0)
    last = np.maximum(end - 1, 0)[:, None]
    return np.take_along_axis(lists, np.minimum(np.arange(lists.shape[1]), last), 1)


def boundary_fault(lists: Array, capacity: Array | int) -> str | None:
    """`capacity` is the number of steps that each list may cover."""
    if (starts := lists[:, 0]).any():
        return f"starts at {starts[starts != 0][0]}, not 0"
    if (falls := lists[:, 1:] < lists[:, :-1]).any():
        return f"falls from {lists[:, :-1][falls][0]} to {lists[:, 1:][falls][0]}"
    if (overruns := lists[:, -1] > capacity).any():
        steps = np.broadcast_to(capacity, overruns.shape)[overruns][0]
        return f"ends at {lists[overruns, -1][0]}, beyond the {steps:,} steps that there are"
    return None


def _from_boundaries(values: Array, real: Bools) -> tuple[Bools, Bools] | None:
    if values.ndim > 2 or not values.size:
        return None
    lists = boundary_lists(values)
    capacity = real.size // len(lists)
    if len(lists) not in (1, len(real)) or boundary_fault(lists, capacity):
        return None
    starts = np.zeros((len(lists), capacity + 1), bool)
    np.put_along_axis(starts, lists, True, 1)
    total = lists[0, -1]
    if len(lists) == 1 and total == np.count_nonzero(real) < capacity:
        # The boundaries count the real steps alone, as after unpadding.
        spread = np.zeros_like(real)
        spread[real] = starts[0, :total]
        return spread, real
    if len(lists) == 1 and total == real.shape[1]:
        return np.broadcast_to(starts[0, :total], real.shape), real
    covered = between(lists[:, 0], lists[:, -1], capacity)
    return starts[:, :-1].reshape(real.shape), covered.reshape(real.shape)


def _from_positions(positions: Array) -> tuple[Bools, Bools]:
    before = moved(positions, -1)
    # A document of one token repeats the first position, which may be 2.
    is_first = (before == 0) | (before == positions[:, :1])
    starts = (positions < before) | ((positions == before) & is_first)
    if positions.shape[1] > 1 and (positions[:, -1] > positions[:, -2]).all():
        return starts, np.ones_like(starts)
    # Padding that no mask marks shows as positions that stop counting.
    _, end = extent(positions > before)
    return starts, between(np.zeros_like(end), end, positions.shape[1])


def _from_segments(segments: Array, inside: Bools) -> tuple[Bools, Bools] | None:
    before = moved(segments, -1)
    _, end = extent(segments > 0)
    end = np.where(end > 0, end, segments.shape[1])
    covered = between(np.zeros_like(end), end, segments.shape[1]) & (segments >= 0)
    if ((segments < before) & covered & inside).any():
        return None  # ids that come back mark speakers, not documents
    return segments != before, covered


def _from_attention(batch: Batch, field: Field, real: Bools) -> tuple[Bools, Bools] | None:
    matrix, width = by_query(field), real.shape[1]
    if matrix.shape[1:] != (width, width) or len(matrix) not in (1, len(real)):
        return None
    inputs = input_field(batch)
    allows = decode_mask(field, by_step(inputs) if inputs else None).allows
    starts = np.zeros_like(real)
    starts[:, 1:] = ~allows(np.diagonal(matrix, -1, 1, 2))
    return starts, np.broadcast_to(allows(np.diagonal(matrix, 0, 1, 2)), real.shape)
