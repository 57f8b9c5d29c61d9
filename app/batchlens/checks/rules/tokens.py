"""Faults in the token ids and their positions."""

import numpy as np

from batchlens.checks.registry import ERROR, WARNING, Rule
from batchlens.checks.rows import CheckedRows, Hit, Needs, Outcome, called
from batchlens.core.arrays import Array, Bools
from batchlens.core.batch import Axis, Field, Role
from batchlens.core.batch.documents import spread_over_rows
from batchlens.core.batch.steps import Evidence, any_within, between, by_step


@Rule(
    "ids-not-integer",
    ERROR,
    effect="An embedding refuses floats, and scaled ids no longer point at their tokens.",
    fix="Keep token ids as int64, and leave them out of any scaling.",
)
def ids_not_integer(rows: CheckedRows) -> Outcome:
    floats = (field for field in rows.batch.fields if field.values.dtype.kind == "f")
    field = next((field for field in floats if _is_of_tokens(rows, field)), None)
    if field is None:
        return None
    scaled = (field.values != np.round(field.values)).any()
    state = "scaled to fractions" if scaled else f"stored as {field.dtype}"
    return Hit(field.name, None, f"The token ids of {called(field.name)} are {state}")


def _is_of_tokens(rows: CheckedRows, field: Field) -> bool:
    if field.role is not Role.TARGETS:
        return field.role in (Role.IDS, Role.DECODER_IDS)
    if rows.ids is None or rows.facts.task not in ("causal-lm", "masked-lm", "seq2seq"):
        return False
    values = field.values
    return values.ndim == 2 and values.max(initial=0) > 1 and bool((values % 1 == 0).all())


@Rule(
    "id-out-of-range",
    ERROR,
    effect="The embedding lookup fails, even under a mask; on a GPU, with a device-side assert.",
    fix="Resize the embedding after adding tokens, or use the model's own tokenizer.",
)
def id_out_of_range(rows: CheckedRows) -> Outcome:
    size = rows.facts.vocab_size
    fields = [f for f in rows.fields(Role.IDS, Role.DECODER_IDS) if f.values.dtype.kind in "iu"]
    for field in fields:
        low, high = int(field.values.min(initial=0)), int(field.values.max(initial=0))
        if low >= 0 and (size is None or high < size):
            continue
        ids = by_step(field) if Axis.STEP in field.axes else field.batch_first
        cells = any_within((ids < 0) | (ids >= (high + 1 if size is None else size)), 2)
        if low >= 0:
            what = f"{called(field.name)} holds id {high}, beyond the table of {size:,} ids,"
            return Hit(field.name, cells, what)
        fix = "Write the ignore id into a copy made for the labels: labels = input_ids.clone()."
        what = f"{called(field.name)} holds the negative id {low}"
        return Hit(field.name, cells, what, fix=fix)
    return Needs("vocab_size") if fields and size is None else None


@Rule(
    "double-bos",
    WARNING,
    effect="The model sees a start that it never saw in pretraining, and will not see in use.",
    fix="The chat template or the text already holds the start token: tokenize with "
    "add_special_tokens=False.",
    explained_by=("padding-attended", "special-token-in-text"),
)
def double_bos(rows: CheckedRows) -> Outcome:
    start = rows.facts.bos_id
    if rows.ids is None or rows.width < 2:
        return None
    if start is None:
        return Needs("bos_id")
    first, end = rows.extent
    every = np.arange(rows.count)
    doubled = rows.ids[every, np.minimum(first + 1, rows.width - 1)] == start
    if not doubled.any():
        return None
    doubled &= (rows.ids[every, first] == start) & (end - first > 1)
    if start in rows.facts.eos_id:
        # An empty text, or a chunk that begins between two documents, looks the same.
        doubled &= (end - first > 2) & (doubled.mean() > 0.5)
    if rows.evidence is Evidence.NONE and _may_be_left_padding(rows, rows.ids, doubled):
        return Needs("pad_id")
    cells = between(first, first + 2, rows.width) & doubled[:, None]
    return Hit(rows.name, cells, f"The start token ({rows.token(start)}) comes twice")


def _may_be_left_padding(rows: CheckedRows, ids: Array, doubled: Bools) -> bool:
    labels = rows.labels
    if labels and labels.real is not None and (labels.trained[:, 1] > labels.trained[:, 0]).any():
        return True
    return not doubled.all() or bool((ids[:, 2:3] == ids[:, :1]).any())


@Rule(
    "right-padded-generation",
    ERROR,
    effect="The model continues from a pad token instead of from the prompt's last token.",
    fix='Pad prompts on the left: tokenizer.padding_side = "left".',
)
def right_padded_generation(rows: CheckedRows) -> Outcome:
    task = rows.facts.task
    if rows.ids is None or task not in (None, "generation") or rows.batch.field(Role.DECODER_IDS):
        return None
    if rows.input is None or rows.input.text:  # a later text, such as a completion, is no prompt
        return None
    _, end = rows.extent
    if task is None:
        has_targets = rows.fields(Role.LABELS, Role.CLASSES, Role.TARGETS)
        return None if has_targets or (end == rows.widths).all() else Needs("task")
    if rows.evidence is Evidence.NONE:
        return Needs("pad_id")
    if rows.input.ragged_lengths is not None:
        return None
    cells = between(end, rows.widths, rows.width) & (end > 0)[:, None]
    return Hit(rows.name, cells, "The prompt ends in padding")


@Rule(
    "positions-count-padding",
    ERROR,
    effect="The same text gets other position embeddings, depending on the rest of its batch.",
    fix="Pass position_ids = (attention_mask.cumsum(-1) - 1).clamp(min=0), or pad on the right.",
)
def positions_count_padding(rows: CheckedRows) -> Outcome:
    if rows.ids is None or rows.facts.absolute_positions is False:
        return None
    first, end = rows.extent
    if not first.any():
        return None
    if rows.facts.absolute_positions is None:
        return Needs("absolute_positions")
    field = rows.batch.field(Role.POSITIONS)
    if field is None:
        if rows.facts.task == "generation":  # generate() makes positions from the mask
            return None
        what = "No positions are passed, so the model's own will count the left padding"
        cells = between(np.zeros_like(first), first, rows.width)
        return Hit(rows.name, cells, what, WARNING)
    positions = spread_over_rows(field, rows.attended)
    if positions is None:
        return None
    at_start = positions[np.arange(rows.count), first].astype(np.int64)
    counts_padding = (first > 0) & (at_start - positions[:, 0] == first)
    # A model may start every row at 1 or 2, so only a start that is not shared is wrong.
    is_late = (at_start > at_start[end > 0].min()) | ((at_start == first) & (first > 2))
    cells = between(first, end, rows.width) & (counts_padding & is_late)[:, None]
    return Hit(field.name, cells, f"{called(field.name)} counts the left padding")
