"""Padding that enters the loss."""

import numpy as np

from batchlens.checks.registry import ERROR, WARNING, Rule
from batchlens.checks.rows import CheckedRows, Hit, Needs, Outcome, called
from batchlens.core.arrays import Bools
from batchlens.core.batch import Role
from batchlens.core.batch.field_names import names_tags
from batchlens.core.batch.labels import Labels
from batchlens.core.batch.steps import (
    Evidence,
    between,
    extent,
    is_uniform,
    moved,
)
from batchlens.core.errors import Remedy

# Translations as wide as their inputs have them too.
_LABELS_ON_PADDING = Needs("task", is_suspect=True)

PADDING_IN_LOSS = Rule(
    "padding-in-loss",
    ERROR,
    effect="The model is rewarded for predicting padding, and the loss looks better than it is.",
    fix="Set the labels to the ignore id on padding. If your loss ignores another value, "
    "state it as ignore_id.",
    explained_by=(
        "empty-row",
        "pad-id-in-text",
        "labels-misaligned",
        "label-shift",
        "mask-inverted",
        "wrong-dtype",
    ),
    needs_collation=True,
)


def trained_padding(rows: CheckedRows, labels: Labels) -> Bools:
    """Trained labels that neither stand on a real step nor name one."""
    assert labels.real is not None
    cells = labels.trained & ~labels.real
    if not cells.any():
        return cells
    if labels.offset:
        cells &= ~moved(labels.real, labels.offset)
    return cells if (cells & ~_perhaps_text(rows, labels, cells)).any() else cells & False


def _perhaps_text(rows: CheckedRows, labels: Labels, cells: Bools) -> Bools:
    """The pad id next to the text, where it may be the end or the start token."""
    assert labels.real is not None
    facts, offset = rows.facts, labels.offset or 0
    is_guessed = rows.evidence is Evidence.VALUE or rows.attended_padding is not None
    perhaps = np.zeros(cells.shape, bool)
    if labels.offset is None and not is_guessed:
        return perhaps
    # A mask that hides the end token is harmless, as long as the padding after it is ignored.
    stops = is_guessed or (rows.present & ~labels.real & ~labels.trained).any()
    if facts.pad_id in facts.eos_id or (stops and not facts.eos_id):
        perhaps |= moved(labels.real, offset - 1)
    if is_guessed and (facts.bos_id is None or facts.bos_id in facts.eos_id):
        perhaps |= moved(labels.real, offset + 1)
    if rows.evidence is Evidence.VALUE and facts.pad_id in facts.eos_id:
        # A chunk of a stream may begin with one document's end and the next one's start.
        for step in range(1 + (facts.bos_id in facts.eos_id)):
            perhaps |= moved(labels.real, offset + 1 + step)
    return perhaps


@PADDING_IN_LOSS
def padding_in_loss(rows: CheckedRows) -> Outcome:
    labels = rows.labels
    if labels is None or rows.facts.task == "ctc":
        return None
    if labels.of_decoder or labels.real is None:
        cells = _padded_decoder_labels(rows, labels)
    elif rows.evidence is Evidence.NONE:
        return Needs("pad_id") if rows.ids is not None else None
    else:
        cells = trained_padding(rows, labels)
        may_be_no_tags = rows.facts.task in (None, "classification")
        if cells.any() and may_be_no_tags and not _all_filled_alike(rows, labels, cells):
            if rows.facts.task:
                return None
            cells = _padded_decoder_labels(rows, labels)
            if cells is None:
                return _LABELS_ON_PADDING
    if cells is None or not cells.any():
        return None
    value, name = int(labels.values[cells][0]), labels.field.name
    if labels.field.role is Role.LOSS_MASK:
        return Hit(name, cells, f"{called(name)} is not zero on padding", fix="Pad it with 0.")
    if is_reversed(rows, labels):
        fix = (
            "Ignore the labels where the mask marks padding. The condition is the wrong way round."
        )
        return Hit(name, cells, f"{called(name)} ignores the text and trains the padding", fix=fix)
    is_a_tag = labels.real is not None and (labels.values[labels.real] == value).any()
    if is_a_tag and names_tags(name) and rows.facts.task != "tagging":
        return Needs(f"task, since {name} may be a feature", is_suspect=True)
    what = f"{called(name)} holds {value} on padding, not the ignore id {rows.facts.ignore_id},"
    remedy = Remedy(f"My loss ignores {value}", {"ignore_id": value})
    is_proved = labels.offset is not None or labels.of_decoder
    severity = None if is_proved else WARNING
    return Hit(name, cells, what, severity, remedy=remedy)


def is_reversed(rows: CheckedRows, labels: Labels) -> bool:
    """Whether the labels are ignored on all of the text, and on none of the padding."""
    if labels.real is None or labels.of_decoder or not labels.trained.any():
        return False
    return np.array_equal(labels.trained, rows.present & ~labels.real)


def _all_filled_alike(rows: CheckedRows, labels: Labels, cells: Bools) -> bool:
    assert labels.real is not None
    filling = labels.values[~labels.real]
    is_usual = len(filling) > 1 or filling[0] in {-1, rows.facts.pad_id} - {*rows.facts.eos_id}
    return is_uniform(filling) and is_usual and np.count_nonzero(cells) == len(filling)


def _padded_decoder_labels(rows: CheckedRows, labels: Labels) -> Bools | None:
    """Labels with a length of their own show their padding only by its id."""
    pad = rows.facts.pad_id
    if pad is None:
        return None
    text = extent(labels.trained & (labels.values != pad))
    if any(np.array_equal(field.values, text[1]) for field in rows.fields(Role.OTHER)):
        return None  # a loss that takes their lengths, as CTC does, reads no padding
    cells = labels.trained & ~between(*text, labels.values.shape[1])
    ends = rows.facts.eos_id
    if not labels.of_decoder and (rows.ids is None or labels.real is not None):
        # These may be tags, of which one has the pad id's number. Texts show by their end token.
        last = labels.values[np.arange(rows.count), text[1] - 1][cells.any(1)]
        if len(last) < 2 or not np.isin(last, ends).all():
            return None
    # One pad id may be a decoder's start token, or the end token.
    is_plain = bool(ends) and pad not in ends and cells[:, -1:].any()
    return cells if is_plain or (cells & moved(cells, 1)).any() else None
