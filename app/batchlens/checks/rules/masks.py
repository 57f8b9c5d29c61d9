"""Faults in masks and lengths."""

import numpy as np

from batchlens.checks.registry import ERROR, NOTE, WARNING, Rule
from batchlens.checks.rows import CheckedRows, Hit, Needs, Outcome, attended_pad_runs, called
from batchlens.core.arrays import Bools, Ints
from batchlens.core.batch import Axis, Field, Role
from batchlens.core.batch.documents import spread_over_rows
from batchlens.core.batch.masks import DecodedMask, decode_mask, is_binary
from batchlens.core.batch.steps import (
    Evidence,
    any_within,
    between,
    by_step,
    extent,
    filler_of,
    moved,
    step_field,
)

_CONSUMERS = {
    "huggingface": "Hugging Face",
    "sdpa": "scaled_dot_product_attention",
    "torch-transformer": "nn.Transformer",
}


def _consumed_masks(rows: CheckedRows) -> list[DecodedMask]:
    """A batch may carry one padding mask for each API; only the consumer's own is judged."""
    wanted = Role.PADDING_MASK if rows.facts.consumer == "torch-transformer" else Role.MASK
    flat = rows.fields(wanted) or rows.fields(Role.MASK, Role.PADDING_MASK)
    return [
        _decoded(rows, mask) for mask in flat[:1] + rows.fields(Role.ATTENTION, Role.DECODER_MASK)
    ]


def _decoded(rows: CheckedRows, mask: Field) -> DecodedMask:
    under = rows.batch.field(Role.DECODER_IDS) if mask.role is Role.DECODER_MASK else rows.input
    if under is None or Axis.STEP not in under.axes:
        return decode_mask(mask, None)
    return decode_mask(mask, by_step(under), filler_of(under, rows.facts))


def _is_added(mask: DecodedMask, consumer: str) -> bool:
    values = mask.field.values
    return values.dtype.kind == "f" and (consumer != "huggingface" or values.ndim == 4)


@Rule(
    "float-mask-added",
    ERROR,
    effect="The mask is added to the scores, so it hides nothing.",
    fix="Pass a bool mask, or use 0 to keep a step and -inf to hide it.",
)
def float_mask_added(rows: CheckedRows) -> Outcome:
    consumer = rows.facts.consumer
    for mask in (mask for mask in _consumed_masks(rows) if mask.is_float_switch):
        if consumer is None:
            return Needs("consumer")
        if consumer in _CONSUMERS and _is_added(mask, consumer):
            name = mask.field.name
            what = f"{called(name)} is a float mask of 0 and 1, which {_CONSUMERS[consumer]} adds,"
            return Hit(name, None, what)
    return None


@Rule(
    "mask-inverted",
    ERROR,
    effect="The model attends to what should be hidden, and hides the rest.",
    fix="Invert the mask. True keeps a step for Hugging Face and "
    "scaled_dot_product_attention, and hides it for nn.Transformer and "
    "nn.MultiheadAttention.",
)
def mask_inverted(rows: CheckedRows) -> Outcome:
    consumer = rows.facts.consumer
    masks = _consumed_masks(rows)
    if not masks or consumer == "rnn":
        return None
    for mask in masks:
        name, hides = mask.field.name, mask.hides_where_true
        if consumer is None:
            # The layers that want true on padding refuse integers.
            if not hides or mask.field.values.dtype.kind not in "iu":
                return Needs("consumer")
            what = f"{called(name)} is 1 on padding, which is wrong if Hugging Face takes it,"
            return Hit(name, None, what, NOTE)
        if _is_added(mask, consumer):
            if mask.is_additive and hides is False:
                return Hit(name, None, f"{called(name)} puts -inf on the steps to keep")
        elif hides == (consumer != "torch-transformer") and not mask.is_additive:
            does, wants = ("hide", "keep") if hides else ("keep", "hide")
            what = (
                f"{called(name)} is true on the steps to {does}, "
                f"but {_CONSUMERS[consumer]} takes true to mean {wants},"
            )
            return Hit(name, None, what)
    return None


@Rule(
    "empty-row",
    ERROR,
    effect="Attention and mean pooling over nothing can give NaN, and pack_padded_sequence raises.",
    fix="Filter out empty examples before batching.",
)
def empty_row(rows: CheckedRows) -> Outcome:
    # A completion has its prompt to attend to.
    if rows.input is None or rows.is_completion:
        return None
    if rows.evidence is Evidence.NONE and rows.width:
        return Needs("pad_id") if rows.ids is not None else None
    # A forecaster may be taught to start with no past, as GluonTS does by default.
    severity = NOTE if rows.facts.task == "forecast" else None
    return Hit(rows.name, ~any_within(rows.real, 1), "There is no real step", severity)


@Rule(
    "padding-attended",
    ERROR,
    effect="The model reads padding as text, so a row's result depends on the rest of its batch.",
    fix="Build the mask before padding, and pad it with the value that hides a step.",
    explained_by=("empty-row", "mask-inverted"),
    needs_collation=True,
)
def padding_attended(rows: CheckedRows) -> Outcome:
    pad = rows.facts.pad_id
    mask = step_field(rows.batch, rows.attended.shape, Role.MASK, Role.PADDING_MASK)
    if rows.ids is None:
        return None
    if mask is None:
        return _may_be_the_attention_mask(rows)
    if pad is None:
        return Needs("pad_id")
    cells, ids = rows.attended_padding, rows.ids
    if (
        cells is None
        and (decoder := rows.batch.field(Role.DECODER_IDS))
        and Axis.STEP in decoder.axes
    ):
        ids = by_step(decoder)
        mask = step_field(rows.batch, ids.shape, Role.DECODER_MASK)
        if mask is not None and ids.ndim == 2 and _decoded(rows, mask).hides_where_true is False:
            cells = attended_pad_runs(ids, by_step(mask) != 0, rows.facts)
    if cells is None or mask is None:
        return None
    filler = int(ids[cells][0]) if cells.any() else pad
    fix = None
    if (rows.real > rows.attended).any():
        fix = "The mask is padded on the other side than the ids. Pad both on the same side."
    elif filler != pad:
        fix = "The rows are filled with the end token, not the pad id. Mask all after the first."
    what = f"{called(mask.name)} lets padding ({rows.token(filler)}) through"
    return Hit(mask.name, cells, what, fix=fix)


def _may_be_the_attention_mask(rows: CheckedRows) -> Outcome:
    """The only mask has a loss mask's name. In either role it should be zero on padding."""
    mask = step_field(rows.batch, rows.attended.shape, Role.LOSS_MASK)
    if mask is None or rows.ids is None:
        return None
    cells = attended_pad_runs(rows.ids, by_step(mask) != 0, rows.facts)
    if cells is not None and rows.labels is None:
        return Hit(mask.name, cells, f"{called(mask.name)} lets padding through")
    is_open = cells is not None or (rows.facts.pad_id is None and by_step(mask).all())
    return Needs(f"roles, if {mask.name} is the attention mask") if is_open else None


@Rule(
    "pad-id-in-text",
    WARNING,
    effect="Real tokens are hidden from the model as if they were padding.",
    fix="Build the mask from the rows' lengths, or give padding an id of its own.",
    explained_by=("wrong-dtype",),
)
def pad_id_in_text(rows: CheckedRows) -> Outcome:
    facts, pad = rows.facts, rows.facts.pad_id
    if rows.ids is None or pad is None:
        return None
    first, end = rows.extent
    if rows.evidence is Evidence.MASK:
        if (end - first == rows.lengths).all() or (rows.attended != (rows.ids != pad)).any():
            return None
        holes = between(first, end, rows.width) & ~rows.attended
        what = f"The mask hides the pad id ({rows.token(pad)}) inside the text"
    elif rows.evidence is Evidence.VALUE and pad not in (facts.bos_id, *facts.eos_id):
        holes = rows.attended & (rows.ids == pad)
        if not holes.any() or rows.fields(Role.ATTENTION):
            return None
        if facts.is_causal and not facts.eos_id:
            return Needs("eos_id, since the pad id may also end each document")
        if facts.task == "masked-lm" and rows.labels:  # a random replacement may be any id
            holes &= ~rows.labels.trained
        what = f"With no mask, the pad id ({rows.token(pad)}) stands between real ids"
    else:
        return None
    lone = holes & ~moved(holes, 1) & ~moved(holes, -1) & ~_at_segment_change(rows)
    for start in range(0, rows.count, rows.batch_size):
        batch = slice(start, start + rows.batch_size)
        if lone[batch].any():
            lone[batch] &= ~_at_shared_border(holes[batch])
    return Hit(rows.name, lone, what)


def _at_segment_change(rows: CheckedRows) -> Bools:
    """Steps whose two neighbours belong to different parts of the row."""
    changes = np.zeros_like(rows.attended)
    for field in rows.fields(Role.SEGMENTS, Role.OTHER):
        parts = spread_over_rows(field, rows.attended)
        if parts is not None and (field.role is Role.SEGMENTS or is_binary(parts)):
            changes |= moved(parts, 1) != moved(parts, -1)
    facts = rows.facts
    if rows.ids is None or facts.pad_id in facts.eos_id:  # then the hole is the end token
        return changes
    if facts.eos_id:
        changes |= moved(rows.is_end(rows.ids), -1)
    if facts.bos_id not in (None, facts.pad_id):
        changes |= moved(rows.ids == facts.bos_id, 1)
    return changes


def _at_shared_border(holes: Bools) -> Bools:
    """Columns where padding between two segments lines up across the rows of one batch."""
    wide = holes & (moved(holes, 1) | moved(holes, -1))
    with_holes = holes[holes.any(1)]
    in_every_row = with_holes.all(0) & (1 < len(with_holes) < len(holes))
    return np.asarray(wide.any(0) | in_every_row)


@Rule(
    "length-mismatch",
    ERROR,
    effect="Packing and last-step lookups read padding, lose real steps or raise.",
    fix="Take the lengths after adding special tokens and cutting, just before padding.",
    explained_by=("pad-id-in-text",),
)
def length_mismatch(rows: CheckedRows) -> Outcome:
    field = rows.batch.field(Role.LENGTHS)
    if field is None or rows.input is None or field.values.size != rows.count:
        return None
    # Lengths cannot be held against a mask that is wrong itself.
    if rows.input.ragged_lengths is not None or rows.attended_padding is not None:
        return None
    stated = field.values.reshape(-1)
    wrong = (stated > rows.width) | (stated < 0)
    seen, of_what = np.full(rows.count, rows.width), "the width is"
    if not wrong.any() and rows.evidence is Evidence.MASK:
        seen, of_what = rows.lengths, "the mask has"
        wrong = stated != seen
    elif not wrong.any() and rows.ids is not None and rows.facts.pad_id is not None:
        first, end = extent(rows.ids != rows.facts.pad_id)
        seen, of_what = end - first, "the text has"
        fewer, more = _leeway(rows, first)
        wrong = (stated < seen - fewer) | (stated > seen + more)
        # Lengths may also count from the row's first step, whatever it holds.
        wrong &= (stated < end - fewer) | (stated > end + more)
    if not wrong.any():
        return None
    row = int(wrong.argmax())
    what = f"{called(field.name)} is wrong, such as {stated[row]} where {of_what} {seen[row]},"
    return Hit(field.name, wrong, what)


def _leeway(rows: CheckedRows, first: Ints) -> tuple[int, Ints]:
    """How many steps fewer, and how many more, than the text has a right length may count."""
    facts = rows.facts
    # A model that predicts tokens may leave out a step for its shift. A classifier has none.
    classifies = rows.fields(Role.CLASSES) and not rows.fields(Role.LABELS, Role.DECODER_IDS)
    fewer = 0 if classifies and facts.task in (None, "classification") else 1
    # The start and the end token may share the pad id, unless they are known not to.
    pad_may_end = not facts.eos_id or facts.pad_id in facts.eos_id
    pad_may_start = (first > 0) & (facts.bos_id in (None, facts.pad_id))
    return fewer, pad_may_start.astype(int) + pad_may_end
