"""The part of a batch that the layer probe runs, and which of its steps are real."""

from dataclasses import dataclass

import numpy as np

from batchlens.core.arrays import Array, Bools, Ints
from batchlens.core.batch import Field, Role
from batchlens.core.batch.steps import (
    Evidence,
    by_step,
    equals_in_every_feature,
    find_real_steps,
    input_field,
)
from batchlens.core.errors import InputError, Remedy
from batchlens.core.feed import Feed
from batchlens.core.recipe.settings.declaration import Kind
from batchlens.core.recipe.settings.teaching import Probing
from batchlens.core.wording import counted

MOST_ROWS = 64
MOST_STEPS = 256


@dataclass(frozen=True, eq=False)
class ProbeInput:
    field: Field
    # Ids (batch, length), or numbers (batch, length, features).
    values: Array
    # The steps that belong to the sequences.
    real: Bools
    # The steps that the masked run is told to keep, which may be the wrong ones.
    mask: Bools
    # Each cell's step in the batch, which differs once padding is moved or rows are shortened.
    steps: Ints
    notes: tuple[str, ...]

    @property
    def has_ids(self) -> bool:
        return self.values.ndim == 2


def probe_input(feed: Feed, batch_index: int) -> ProbeInput:
    if not 0 <= batch_index < feed.batch_count:
        raise feed.why_empty() or InputError(
            f"There is no batch {batch_index + 1} to probe: the data makes "
            f"{counted(feed.batch_count, 'batch', 'batches')}. Check --batch-size and --drop-last."
        )
    if feed.kind is Kind.TABULAR:
        raise InputError(
            "Independent rows have no steps to probe. For windows of them, use --kind series."
        )
    batch, probing = feed.batch(batch_index), feed.recipe.probing
    field = input_field(batch)
    if field is None or not field.values.size:
        raise InputError(
            "This batch has no sequences of token ids or values to probe. "
            "Name them with --roles FIELD=ids or FIELD=values."
        )
    values = by_step(field)[:MOST_ROWS]
    if field.role is not Role.IDS or values.dtype.kind == "f" or values.ndim > 2:
        values = values.reshape(*values.shape[:2], -1)
    real, evidence = find_real_steps(batch, field, feed.facts)
    real = real[:MOST_ROWS]
    if evidence is Evidence.NONE and feed.built is None:
        # Nothing else says where the padding is, so it is what the chosen mask hides.
        real = _mask(values, real, probing)
    if feed.recipe.columns.fill == "mask" and (observed := batch.named("x_mask")):
        real = real & by_step(observed)[:MOST_ROWS].any(axis=2)
    steps = _kept_steps(real, probing)
    rows = np.arange(len(values))[:, None]
    values, real = values[rows, steps], real[rows, steps]
    if not np.isfinite(values[real]).all():
        raise InputError(
            f"{field.name} holds NaN or infinity that no mask covers, so every layer would give "
            "NaN. Fill or mask the missing values first."
        )
    mask = _mask(values, real, probing)
    return ProbeInput(field, values, real, mask, steps, _notes(field, real, mask))


def _kept_steps(real: Bools, probing: Probing) -> Ints:
    """At most `MOST_STEPS` of each row, chosen so that a padded row stays padded."""
    width = min(real.shape[1], MOST_STEPS)
    lengths = real.sum(axis=1, keepdims=True)
    pads = np.minimum(real.shape[1] - lengths, np.maximum(width // 4, width - lengths))
    kept = np.where(real, real.cumsum(axis=1) <= width - pads, (~real).cumsum(axis=1) <= pads)
    steps = np.nonzero(kept)[1].reshape(len(real), width)
    if probing.probe_padding == "as-is":
        return steps
    goes_last = real[kept].reshape(steps.shape) == (probing.probe_padding == "left")
    return np.take_along_axis(steps, np.argsort(goes_last, axis=1, kind="stable"), axis=1)


def _mask(values: Array, real: Bools, probing: Probing) -> Bools:
    if probing.mask_from == "batch":
        return real
    if probing.mask_from == "value":
        return ~equals_in_every_feature(values, probing.masking_value)
    if values.ndim > 2:
        raise InputError(
            "A mask from id 0 needs token ids, and this batch holds values: use --mask-from value.",
            [Remedy("Mask from a value", {"mask_from": "value"})],
        )
    return ~equals_in_every_feature(values, 0)


def _notes(field: Field, real: Bools, mask: Bools) -> tuple[str, ...]:
    rows, steps = by_step(field).shape[:2]
    notes = []
    if rows > MOST_ROWS:
        notes.append(f"Only the first {MOST_ROWS} of {rows:,} rows are run.")
    if steps > MOST_STEPS:
        notes.append(
            f"Rows are shortened from {steps:,} to {MOST_STEPS} steps: "
            "their first real steps and some of their padding."
        )
    if field.values.ndim == 2 and field.role is Role.VALUES:
        notes.append("The probe adds the missing feature axis.")
    elif real.all():
        notes.append("No step of this batch is padding, so a mask has nothing to hide.")
    if hidden := int((real & ~mask).sum()):
        notes.append(f"This mask hides {counted(hidden, 'real step')}.")
    if missed := int((mask & ~real).sum()):
        notes.append(f"This mask lets {counted(missed, 'padded step')} through.")
    return tuple(notes)
