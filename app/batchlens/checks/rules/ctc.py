"""Faults in targets that CTC has to align with frames."""

import numpy as np

from batchlens.checks.registry import ERROR, Rule
from batchlens.checks.rows import CheckedRows, Hit, Needs, Outcome, called
from batchlens.checks.rules.label_padding import PADDING_IN_LOSS
from batchlens.core.arrays import Array, Ints
from batchlens.core.batch import Batch, Field, Role
from batchlens.core.batch.field_names import words_of
from batchlens.core.batch.masks import is_switch
from batchlens.core.batch.steps import Evidence
from batchlens.integrations.transformers_fields import output_frames

_OF_TARGETS = frozenset({"label", "labels", "target", "targets", "text", "token", "tokens", "y"})
_OF_COUNTS = frozenset({"length", "lengths", "len", "lens", "size", "sizes", "frames"})


class _Transcripts:
    """The targets of one batch, padded or laid end to end, and the lengths that go with them."""

    def __init__(self, rows: CheckedRows, batch: Batch) -> None:
        whole = [field for field in batch.fields if field.values.dtype.kind in "iu"]
        counts = [f for f in whole if f.values.shape == (rows.batch_size,) and f.values.min() >= 0]
        rest = set(whole).difference(counts)
        texts = [f for f in whole if f in rest and f.values.ndim in (1, 2) and f.values.size]
        texts = [f for f in texts if f.role is Role.LABELS or not is_switch(f.values)]
        self.field = max(texts, key=lambda field: field.role is Role.LABELS, default=None)
        self.lengths: Field | None = None
        self.frames: Field | None = None
        self.targets: list[Array] = []
        if self.field is None or self.field is batch.field(Role.IDS):
            return
        values = self.field.values
        fitting = [field for field in counts if _counts_targets(field, values)]
        self.lengths = max(fitting, key=_is_named_for_targets, default=None)
        others = [f for f in counts if f is not self.lengths and not _is_named_for_targets(f)]
        # Not a row's number or its speaker.
        named = (f for f in others if not words_of(f.name) or words_of(f.name) & _OF_COUNTS)
        self.frames = next(named, None)
        if values.ndim == 1 and self.lengths is not None:
            self.targets = np.split(values, self.lengths.values.cumsum()[:-1])
        elif values.ndim == 2 and len(values) == rows.batch_size:
            sizes = self.field.ragged_lengths if self.lengths is None else self.lengths.values
            sizes = np.full(len(values), values.shape[1]) if sizes is None else sizes
            self.targets = [
                row[:size][row[:size] >= 0] for row, size in zip(values, sizes, strict=True)
            ]


def _is_named_for_targets(field: Field) -> bool:
    return bool(words_of(field.name) & _OF_TARGETS)


def _counts_targets(field: Field, targets: Array) -> bool:
    lengths = field.values
    if targets.ndim == 1:
        return bool(lengths.sum() == len(targets))
    if len(targets) != len(lengths) or lengths.max() > targets.shape[1]:
        return False
    padding = targets[np.arange(targets.shape[1]) >= lengths[:, None]]
    return _is_named_for_targets(field) or len(np.unique(padding)) <= 1


def _transcripts(rows: CheckedRows) -> list[_Transcripts]:
    found = [_Transcripts(rows, batch) for batch in rows.block.batches]
    return found if all(each.targets for each in found) else []


@Rule(
    "target-too-long",
    ERROR,
    effect="No alignment exists, so the loss is infinite, or the row is silently left out.",
    fix="Drop these rows, or give the model more frames: subsample less, or cut no sound. A "
    "target needs a frame for each label, and one more between two that are the same.",
    explained_by=("padding-in-loss",),
)
def target_too_long(rows: CheckedRows) -> Outcome:
    content = rows.content
    if rows.facts.task != "ctc" or content is None:
        return None
    if not (batches := _transcripts(rows)):
        return Needs("targets that are padded, or have lengths")
    first = batches[0]
    assert first.field is not None
    rows.read_too(*(field.name for field in (first.field, first.lengths, first.frames) if field))
    if first.frames is not None:
        frames: Ints = np.concatenate([each.frames.values for each in batches if each.frames])
    elif rows.input is not None:
        # Without a mask, the frames may lie along either axis.
        is_masked = rows.evidence in (Evidence.MASK, Evidence.VALUE)
        frames = rows.lengths if is_masked else np.full(rows.count, max(rows.values.shape[1:]))
    else:
        return Needs("the lengths of the inputs")
    if frames.max() >= rows.width / 2:  # or else they already count frames, not samples
        frames = output_frames(content, frames)
    blank = rows.facts.pad_id
    targets = [target[target != blank] for each in batches for target in each.targets]
    needed = np.array([len(t) + np.count_nonzero(t[1:] == t[:-1]) for t in targets])
    if len(needed) != len(frames) or not (wrong := needed > frames).any():
        return None
    row = wrong.argmax()
    what = f"A target needs more frames than it has, such as {needed[row]:,} for {frames[row]:,},"
    return Hit(first.field.name, wrong, what)


@PADDING_IN_LOSS
def blank_in_targets(rows: CheckedRows) -> Outcome:
    """Hugging Face's CTC models take the pad id as the blank, and every label from 0 as text."""
    blank = rows.facts.pad_id
    if rows.facts.task != "ctc" or not (batches := _transcripts(rows)):
        return None
    if blank is None:
        return Needs("pad_id, which is the blank")
    field = batches[0].field
    assert field is not None
    what = f"{called(field.name)} holds the blank ({rows.token(blank)}) as a target"
    fix = "Pad the labels with the ignore id, and give the blank an id that no label has."
    wrong = np.array([(target == blank).any() for each in batches for target in each.targets])
    return Hit(field.name, wrong, what, fix=fix)
