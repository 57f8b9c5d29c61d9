"""Faults in the token ids and their positions."""

import numpy as np

from batchlens.checks.registry import ERROR, WARNING, Rule
from batchlens.checks.rows import CheckedRows, Hit, Needs, Outcome, called
from batchlens.checks.tracker import ShareTracker
from batchlens.core.arrays import Array, Bools
from batchlens.core.batch import Axis, Field, Role
from batchlens.core.batch.documents import spread_over_rows
from batchlens.core.batch.steps import Evidence, any_within, between, by_step
from batchlens.core.batch.turns import markers_of
from batchlens.integrations.transformers_fields import DECODER_START

_TWO_BYTES = 2**16
_MASKS = (Role.MASK, Role.PADDING_MASK, Role.ATTENTION)
# In fewer steps, every second id may be small by chance.
_STEPS_BEYOND_CHANCE = 16

WRONG_DTYPE = Rule(
    "wrong-dtype",
    ERROR,
    effect="The model raises an error on its first step, or reads other ids than were written.",
    fix="Convert it with .long().",
)

_DOUBLE_BOS = Rule(
    "double-bos",
    WARNING,
    effect="The model sees a start that it never saw in pretraining, and will not see in use.",
    fix="The chat template or the text already holds the start token: tokenize with "
    "add_special_tokens=False.",
    explained_by=("padding-attended", "special-token-in-text"),
)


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


@WRONG_DTYPE
def refused_dtype(rows: CheckedRows) -> Outcome:
    # A dataset's items may still be converted by the collator.
    if rows.is_built or rows.block.of_items:
        return None
    hits = (_refusal(field, rows.facts.consumer) for field in rows.block.batches[0].fields)
    hit = next(filter(None, hits), None)
    return Needs("consumer") if hit and rows.facts.consumer is None else hit


def _refusal(field: Field, consumer: str | None) -> Hit | None:
    if field.values.dtype.kind not in "iu":
        return None
    role, dtype, fix = field.role, field.dtype, None
    if role in (Role.IDS, Role.DECODER_IDS) and dtype not in ("int32", "int64"):
        refuser = "an embedding"
    elif role is Role.LABELS and consumer == "huggingface" and dtype not in ("uint8", "int64"):
        refuser = "the loss"
    elif role in _MASKS and consumer in ("sdpa", "torch-transformer"):
        refuser, fix = "attention", "Convert it with .bool()."
    else:
        return None
    return Hit(
        field.name, None, f"{called(field.name)} is {dtype}, which {refuser} refuses,", fix=fix
    )


@WRONG_DTYPE
def read_in_halves(rows: CheckedRows) -> Outcome:
    """Ids of four bytes, read two at a time, have their empty upper half after each."""
    ids = rows.ids
    if ids is None or rows.is_built or rows.width < _STEPS_BEYOND_CHANCE:
        return None
    start = ids[0, :_STEPS_BEYOND_CHANCE]
    small, large = sorted((start[::2], start[1::2]), key=np.max)
    if small.max() > 3 or large.max() < 256 or len(np.unique(large)) < 4 or small.min() != 0:
        return None
    halved = np.minimum(ids[:, ::2].max(1), ids[:, 1::2].max(1)) <= 3
    # A blank between all tokens, as in speech synthesis, goes with a small vocabulary or a mask.
    if not halved.all() or rows.evidence is Evidence.LENGTHS:
        return None
    what = "Every second id is nearly 0, so ids of 32 bits were read as 16,"
    return Hit(rows.name, halved, what, WARNING, "Read the file as uint32.")


def _misread(ids: Array, size: int | None, ignore_id: int) -> str | None:
    """The fix, if the ids would be in range under another dtype."""
    low, wide = int(ids.min()), ids.astype(np.int64)
    if size is not None and (wide >= _TWO_BYTES).mean() + (wide < 0).mean() > 0.5:
        halves = (wide % _TWO_BYTES, (wide >> 16) % _TWO_BYTES)
        if np.abs(wide).max() < _TWO_BYTES**2 and max(half.max() for half in halves) < size:
            return "The dtype is wrong: each id is two ids of 16 bits. Read the file as uint16."
    wrapped = np.unique(wide[(wide < 0) & (wide != ignore_id)]) + _TWO_BYTES
    if len(wrapped) and low >= -_TWO_BYTES // 2 and wrapped.max() < (size or _TWO_BYTES - 256):
        return "The dtype is wrong: ids above 32,767 wrapped around in int16. Use uint16 or wider."
    return None


ID_OUT_OF_RANGE = Rule(
    "id-out-of-range",
    ERROR,
    effect="The embedding lookup fails, even under a mask; on a GPU, with a device-side assert.",
    fix="Resize the embedding after adding tokens, or use the model's own tokenizer.",
)


@ID_OUT_OF_RANGE
def id_out_of_range(rows: CheckedRows) -> Outcome:
    size = rows.facts.vocab_size
    fields = [f for f in rows.fields(Role.IDS, Role.DECODER_IDS) if f.values.dtype.kind in "iu"]
    for field in fields:
        low, high = int(field.values.min(initial=0)), int(field.values.max(initial=0))
        if low >= 0 and (size is None or high < size):
            continue
        ids = by_step(field) if Axis.STEP in field.axes else field.batch_first
        outside = (ids < 0) | (ids >= (high + 1 if size is None else size))
        fix = _misread(ids, size, rows.facts.ignore_id)
        if fix is None:
            # The model replaces these before it looks anything up.
            outside &= ~np.isin(ids, [each for each in rows.placeholders if each < 0])
        if not outside.any():
            continue
        cells, low = any_within(outside, 2), int(ids[outside].min())
        cause = " as if read with a wrong dtype," if fix else ""
        if low >= 0:
            what = f"{called(field.name)} holds id {high}, beyond the table of {size:,} ids,{cause}"
            return Hit(field.name, cells, what, fix=fix)
        fix = fix or "Write the ignore id into a copy made for the labels: input_ids.clone()."
        what = f"{called(field.name)} holds the negative id {low}{cause and ','}{cause}"
        return Hit(field.name, cells, what, fix=fix)
    return Needs("vocab_size") if fields and size is None else None


@_DOUBLE_BOS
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


@_DOUBLE_BOS
def decoder_starts_twice(rows: CheckedRows) -> Outcome:
    labels = rows.labels
    if labels is None or not labels.of_decoder or labels.values.shape[1] < 2:
        return None
    fed = labels.values if labels.tokens is None else labels.tokens
    start, facts = int(fed[0, 0]), rows.facts
    is_whispers = rows.lexicon is not None and rows.lexicon.token(start) == DECODER_START
    if not is_whispers and (start != facts.bos_id or start in rows.fillers):
        return None
    steps, what = 2, f"The decoder's start token ({rows.token(start)}) comes twice"
    # BART's labels begin with its start token, which is not its decoder's.
    is_decoders = is_whispers or (rows.ids is None and rows.lexicon is None)
    if labels.tokens is None and is_decoders and facts.consumer == "huggingface":
        steps, what = 1, f"{what}, since the model puts it before labels that begin with it,"
    cells = (fed[:, :steps] == start).all(1)[:, None] & (np.arange(fed.shape[1]) < steps)
    return Hit(labels.field.name, cells, what, fix="Cut the first token off the labels.")


@_DOUBLE_BOS
class AnswersThatStartAgain(ShareTracker):
    """An answer that was tokenized by itself has a start token of its own after its prompt."""

    MORE_THAN = 0.5

    def add(self, rows: CheckedRows) -> None:
        start, ids = rows.facts.bos_id, rows.ids
        trained = rows.real if rows.is_completion else rows.trained_tokens
        if ids is None or trained is None or start is None or start in rows.fillers:
            return
        every, first = np.arange(rows.count), trained.argmax(1)
        again = (ids[every, first] == start) & trained[every, first]
        if not rows.is_completion:
            # Or else it starts the row, or the next document.
            again &= (ids[every, rows.extent[0]] == start) & (first - rows.extent[0] > 1)
            for border in (start, *rows.fillers):
                again &= ids[every, first - 1] != border
        if again.any() and (markers := markers_of(rows.lexicon)):
            again &= rows.text_of(np.array([start])) not in "".join(markers.headers["assistant"])
        if not again.any():
            self.judged += rows.count
            return
        what = f"The answer begins with a second start token ({rows.token(start)})"
        fix = "Tokenize the answer with add_special_tokens=False."
        cells = between(first, first + again, rows.width)
        self.count(rows, Hit(rows.name, cells, what, fix=fix), again, rows.count)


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
    if rows.ids is None or not (task is None or rows.is_prompt) or rows.is_completion:
        return None
    if rows.batch.field(Role.DECODER_IDS):
        return None
    if rows.input is None or rows.input.text:  # a later text, such as a completion, is no prompt
        return None
    _, end = rows.extent
    if not rows.is_prompt:
        has_targets = rows.fields(Role.LABELS, Role.CLASSES, Role.TARGETS, Role.LOSS_MASK)
        return None if has_targets or (end == rows.widths).all() else Needs("task")
    if rows.evidence is Evidence.NONE:
        return Needs("pad_id")
    if rows.input.ragged_lengths is not None:
        return None
    # An encoder's inputs are whole texts, and its decoder does not continue them.
    are_whole = rows.is_end(rows.ids[np.arange(rows.count), end - 1]).all()
    if are_whole and rows.lexicon and rows.facts.pad_id not in rows.facts.eos_id and not rows.turns:
        return Needs('task="seq2seq", if an encoder takes these whole texts')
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
