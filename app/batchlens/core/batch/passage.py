"""One row of token ids as a passage to read: what is learned, and what is padding."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from batchlens.core.arrays import Array, Bools, Ints
from batchlens.core.batch import Axis, Batch, Field, Role
from batchlens.core.batch.documents import document_starts
from batchlens.core.batch.labels import Labels, read_labels
from batchlens.core.batch.steps import by_step, find_real_steps, moved, step_field
from batchlens.core.recipe.settings.facts import Facts


class Use(IntEnum):
    """What training does with a token."""

    UNLABELLED = 0  # the batch has no labels for these steps
    TRAINED = 1
    IGNORED = 2
    PADDING = 3
    TRAINED_PADDING = 4


@dataclass(frozen=True, eq=False)
class Passage:
    """The arrays have one entry for each step."""

    field: Field
    ids: Ints
    uses: Array
    begins_document: Bools
    # What each position is trained to predict after the model's shift, and whether it is.
    targets: Ints | None
    predicts: Bools | None
    targets_are_tokens: bool
    # Each token is the target of an earlier position, as in a causal language model.
    is_shifted: bool = False

    def pieces(self) -> Ints:
        """The step at which each piece begins, then the length. A run of padding is one piece."""
        is_filler = self.uses >= Use.PADDING
        repeats = (self.ids[1:] == self.ids[:-1]) & (self.uses[1:] == self.uses[:-1])
        begins = np.ones(len(self.ids) + 1, bool)
        begins[1:-1] = ~(is_filler[1:] & repeats)
        return np.flatnonzero(begins)


def readable_fields(batch: Batch, facts: Facts) -> list[Field]:
    """The sequences of a batch, inputs first. Labels are one only where they are another text."""
    roles = [Role.IDS, Role.DECODER_IDS, Role.VALUES, Role.TARGETS]
    labels = read_labels(batch, facts)
    if labels is not None and _are_another_text(labels):
        roles.insert(2, Role.LABELS)
    fields = [
        field
        for field in batch.fields
        if field.role in roles and Axis.STEP in field.axes and field.values.size
        if field.values.dtype.kind in "biuf"
    ]
    return sorted(fields, key=lambda field: roles.index(field.role))


def holds_tokens(field: Field) -> bool:
    is_ids = field.role not in (Role.VALUES, Role.TARGETS) and field.values.dtype.kind in "iu"
    return is_ids and by_step(field).ndim == 2


def real_steps_of(field: Field, batch: Batch, facts: Facts) -> Bools:
    """(batch, length) for any of the `readable_fields`."""
    values = by_step(field)
    if field.role in (Role.IDS, Role.VALUES):
        return find_real_steps(batch, field, facts)[0]
    if field.role is Role.LABELS:
        present = find_real_steps(Batch((field,)), field, facts)[0]
        return np.asarray(present & (values != facts.ignore_id))
    if mask := step_field(batch, values.shape, Role.DECODER_MASK):
        return np.asarray(by_step(mask) != 0)
    return find_real_steps(Batch((field,)), field, facts)[0]


def read_passage(batch: Batch, field: Field, facts: Facts, row: int) -> Passage:
    """`field` is one of the `readable_fields` that `holds_tokens`."""
    stream, ids = batch.text_of(field), by_step(field)
    real = real_steps_of(field, batch, facts)[row]
    starts = document_starts(stream, facts) if field.role is Role.IDS else None
    begins = starts[row] if starts is not None and starts.shape == ids.shape else real & False
    labels = read_labels(stream, facts)
    is_input = field.role is Role.IDS
    if labels is None or labels.values.shape != ids.shape or _are_another_text(labels) == is_input:
        uses = np.where(real, Use.UNLABELLED, Use.PADDING)
        return Passage(field, ids[row], uses, begins, None, None, True)
    targets, predicts = (array[row] for array in labels.predictions())
    learned = labels.trained[row] if field is labels.field else _learned(labels, predicts)
    uses = np.where(
        real,
        np.where(learned, Use.TRAINED, Use.IGNORED),
        np.where(learned, Use.TRAINED_PADDING, Use.PADDING),
    )
    are_tokens = _are_another_text(labels) or labels.offset is not None
    are_tokens |= facts.task in ("masked-lm", "causal-lm")
    is_shifted = (
        are_tokens and field is not labels.field and labels.shift + (labels.offset or 0) > 0
    )
    return Passage(field, ids[row], uses, begins, targets, predicts, are_tokens, is_shifted)


def _are_another_text(labels: Labels) -> bool:
    """They are the decoder's, or do not line up with the inputs."""
    return labels.of_decoder or labels.real is None


def _learned(labels: Labels, predicts: Bools) -> Bools:
    """The tokens that some position must predict; for tags and masked-LM, those positions."""
    distance = labels.shift + (labels.offset or 0)
    return np.asarray(moved(predicts[None], -distance)[0])
