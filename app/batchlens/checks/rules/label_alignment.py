"""Labels that do not stand beside the tokens that they belong to."""

import numpy as np

from batchlens.checks.registry import ERROR, WARNING, Rule
from batchlens.checks.rows import CheckedRows, Hit, Needs, Outcome
from batchlens.checks.rules.label_padding import trained_padding
from batchlens.core.arrays import Bools, Ints
from batchlens.core.batch import Role
from batchlens.core.batch.labels import OFFSETS, Labels
from batchlens.core.batch.steps import (
    extent,
)

_LABELS_BEYOND_CHANCE = 32
_PREDICTS = {-1: "the token before", 0: "the token it was given", 2: "the token after next"}

MISALIGNED = Rule(
    "labels-misaligned",
    ERROR,
    effect="Each label stands beside the wrong token, so the model learns noise from padded rows.",
    fix="Pad the labels on the same side as the inputs.",
    explained_by=("wrong-dtype",),
    needs_collation=True,
)


def _wanted_offset(labels: Labels) -> int | None:
    shifts = labels.facts.model_shifts
    if shifts is None:
        return 1 if labels.of_decoder else None
    return 1 - shifts


@Rule(
    "label-shift",
    ERROR,
    effect="The model learns to predict something other than the next token.",
    fix="Shift once: in the data or in the model. Hugging Face models shift by themselves.",
    explained_by=("labels-misaligned", "ids-not-integer"),
    needs_collation=True,
)
def label_shift(rows: CheckedRows) -> Outcome:
    labels = rows.labels
    if labels is None or labels.tokens is None or labels.field.role is Role.LOSS_MASK:
        return None
    if not (rows.facts.is_causal or rows.facts.task == "seq2seq"):
        return None
    wanted = _wanted_offset(labels)
    right = (0, 1) if wanted is None else (wanted,)
    undecided = Needs("model_shifts") if wanted is None else None
    if labels.offset in right and labels.is_exact:
        return undecided
    healthy = np.logical_or.reduce([labels.following(offset) for offset in right])
    for offset in (offset for offset in OFFSETS if offset not in right):
        shifted = labels.following(offset, 1 if offset == labels.offset else 2) & ~healthy
        if shifted.any():
            cells = labels.compare(offset)[0] & shifted[:, None]
            fix = None
            if labels.field.role is not Role.LABELS:
                fix = f"The loss takes {labels.field.name} as they stand: shift them by one step."
            return Hit(labels.field.name, cells, _shift_wording(offset, wanted), fix=fix)
    return undecided


def _shift_wording(offset: int, wanted: int | None) -> str:
    data = {0: "not shifted", 1: "already shifted", 2: "shifted twice", -1: "shifted backwards"}
    if wanted is None:
        return f"The labels are {data[offset]}"
    total = offset + 1 - wanted
    model = "does not shift" if wanted else "shifts"
    predicts = _PREDICTS.get(total, f"the token {total} steps on")
    return f"The labels are {data[offset]} and the model {model}, so a step predicts {predicts},"


@MISALIGNED
def labels_misaligned(rows: CheckedRows) -> Outcome:
    labels = rows.labels
    if labels is None or labels.of_decoder or labels.real is None or labels.real.all():
        return None
    if labels.is_exact and not trained_padding(rows, labels).any():
        return None
    first, end = extent(labels.real)
    # How far each row's labels must move to stand beside its tokens.
    distance = first - (rows.width - end)
    padded = (distance != 0) & (end > 0)
    wrong = padded & _copies_from_afar(labels, distance)
    if not rows.facts.is_causal and 2 * wrong.sum() <= labels.trained[padded].any(1).sum():
        wrong = padded & _tags_on_other_side(rows, labels, padded)
    if not wrong.any():
        return None
    wrong |= padded & (labels.trained & ~labels.real).any(1)
    sides = ("left", "right") if distance[wrong][0] > 0 else ("right", "left")
    what = "The inputs are padded on the {} and the labels on the {}".format(*sides)
    return Hit(labels.field.name, labels.trained & wrong[:, None], what)


@MISALIGNED
def labels_of_another_text(rows: CheckedRows) -> Outcome:
    """A causal model that is given the prompt as inputs and the answer as labels, as in seq2seq."""
    labels, ids = rows.labels, rows.ids
    if labels is None or ids is None or rows.facts.task != "causal-lm" or labels.of_decoder:
        return None
    text = labels.trained & (labels.values != rows.facts.pad_id)
    if labels.offset is not None or np.count_nonzero(text) < _LABELS_BEYOND_CHANCE:
        return None
    # However they are shifted or padded, a row's labels are among its tokens.
    found = sum(
        np.isin(own[kept], row).sum()
        for own, kept, row in zip(labels.values, text, ids, strict=True)
    )
    if 2 * found >= np.count_nonzero(text):
        return None
    fix = (
        "Join prompt and answer in the inputs, copy them as labels, and ignore the prompt's labels."
    )
    what = "The labels are another text than the inputs"
    return Hit(labels.field.name, labels.trained, what, WARNING, fix)


def _copies_from_afar(labels: Labels, distance: Ints) -> Bools:
    if labels.tokens is None or labels.real is None or labels.facts.task == "masked-lm":
        return np.zeros(len(distance), bool)
    width = labels.values.shape[1]
    source = (np.arange(width) - distance[:, None]) % width
    values, trained = (np.take_along_axis(a, source, 1) for a in (labels.values, labels.trained))
    realigned = Labels(
        labels.field, values, trained, labels.tokens, labels.real, False, labels.facts
    )
    # Tags that stand on real steps can equal a token or two by chance.
    strays = (labels.trained & ~labels.real).any()
    at_least = 1 if labels.facts.is_causal else 2 if strays else 3
    found = np.zeros(len(distance), bool)
    wanted = _wanted_offset(labels)
    for offset in (0, 1) if wanted is None else (wanted,):
        found |= realigned.following(offset, at_least) & ~labels.following(offset)
    # Labels that are shifted alike in full rows too are a shift, not a side.
    full = labels.real.all(1)
    if labels.offset is not None and (labels.following(labels.offset) & full).any():
        found &= ~labels.following(labels.offset)
    return found


def _tags_on_other_side(rows: CheckedRows, labels: Labels, padded: Bools) -> Bools:
    """Tags cannot be matched to tokens, but they fill the mirror image of the real steps."""
    assert labels.real is not None
    mirrored = labels.real[:, ::-1]
    strays = (labels.trained & ~labels.real).any(1)
    if not strays.any() or (labels.trained & ~mirrored).any():
        return np.zeros_like(padded)
    (first, end), (low, high) = extent(labels.trained), extent(mirrored)
    snug = (first - low <= 1) & (high - end <= 1)
    if labels.tokens is not None:  # a translation ends in the same token as its source
        every, last = np.arange(len(end)), extent(labels.real)[1] - 1
        snug &= labels.values[every, end - 1] != labels.tokens[every, last]
    return np.asarray(strays & (rows.facts.task is not None or snug[padded].mean() >= 0.5))
