"""Faults in per-step labels."""

from collections import Counter
from dataclasses import replace

import numpy as np

from batchlens.checks.registry import ERROR, NOTE, WARNING, Rule
from batchlens.checks.rows import CheckedRows, Hit, Needs, Outcome, called
from batchlens.checks.tally import FaultTally
from batchlens.checks.tracker import Tracker, Verdict
from batchlens.core.arrays import Bools, Ints
from batchlens.core.batch import Role
from batchlens.core.batch.field_names import names_tags
from batchlens.core.batch.labels import OFFSETS, Labels
from batchlens.core.batch.steps import (
    Evidence,
    any_within,
    between,
    by_step,
    extent,
    is_uniform,
    moved,
    step_field,
)
from batchlens.core.batch.turns import markers_of
from batchlens.core.chat import Chat
from batchlens.core.chat.template import ChatTemplate
from batchlens.core.errors import InputError, Remedy
from batchlens.core.lexicon import chat_format_of

# Masked-LM draws about one token in seven, so this many tokens never go without.
_TOKENS_WITHOUT_A_MASK = 200
_FEWEST_TAGS = 5
_LABELS_BEYOND_CHANCE = 32
_FEWEST_CHUNKS = 4
# Translations as wide as their inputs have them too.
_LABELS_ON_PADDING = Needs("task", is_suspect=True)
_SPAN_TOO_SHORT = "The labels stop one token early. Extend the trained span over the end token."
_PREDICTS = {-1: "the token before", 0: "the token it was given", 2: "the token after next"}

MISALIGNED = Rule(
    "labels-misaligned",
    ERROR,
    effect="Each label stands beside the wrong token, so the model learns noise from padded rows.",
    fix="Pad the labels on the same side as the inputs.",
    needs_collation=True,
)


def _wanted_offset(labels: Labels) -> int | None:
    shifts = labels.facts.model_shifts
    if shifts is None:
        return 1 if labels.of_decoder else None
    return 1 - shifts


def _following(labels: Labels, offset: int, at_least: int = 1) -> Bools:
    """The rows whose labels are their tokens, `offset` steps on."""
    comparable, differing = labels.compare(offset)
    enough = comparable.any(1) if at_least == 1 else comparable.sum(1) >= at_least
    return np.asarray(enough & ~differing.any(1))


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
    healthy = np.logical_or.reduce([_following(labels, offset) for offset in right])
    for offset in (offset for offset in OFFSETS if offset not in right):
        shifted = _following(labels, offset, 1 if offset == labels.offset else 2) & ~healthy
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
    if labels.is_exact and not _on_padding(rows, labels).any():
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
        found |= _following(realigned, offset, at_least) & ~_following(labels, offset)
    # Labels that are shifted alike in full rows too are a shift, not a side.
    full = labels.real.all(1)
    if labels.offset is not None and (_following(labels, labels.offset) & full).any():
        found &= ~_following(labels, labels.offset)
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


def _on_padding(rows: CheckedRows, labels: Labels) -> Bools:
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


PADDING_IN_LOSS = Rule(
    "padding-in-loss",
    ERROR,
    effect="The model is rewarded for predicting padding, and the loss looks better than it is.",
    fix="Set the labels to the ignore id on padding. If your loss ignores another value, "
    "state it as ignore_id.",
    explained_by=("empty-row", "pad-id-in-text", "labels-misaligned"),
    needs_collation=True,
)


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
        cells = _on_padding(rows, labels)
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
    is_a_tag = labels.real is not None and (labels.values[labels.real] == value).any()
    if is_a_tag and names_tags(name) and rows.facts.task != "tagging":
        return Needs(f"task, since {name} may be a feature", is_suspect=True)
    what = f"{called(name)} holds {value} on padding, not the ignore id {rows.facts.ignore_id},"
    remedy = Remedy(f"My loss ignores {value}", {"ignore_id": value})
    is_proved = labels.offset is not None or labels.of_decoder
    severity = None if is_proved else WARNING
    return Hit(name, cells, what, severity, remedy=remedy)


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


NO_TARGETS = Rule(
    "no-targets",
    ERROR,
    effect="Such a row teaches nothing, and a batch of them gives a NaN loss.",
    fix="Raise the maximum length, cut the prompt instead of the answer, or drop these rows. "
    "If all rows are hit, check the marker that finds the answer.",
    explained_by=("empty-row", "labels-misaligned", "answers-cut"),
    needs_collation=True,
)


@NO_TARGETS
def no_targets(rows: CheckedRows) -> Outcome:
    labels, task = rows.labels, rows.facts.task
    if labels is None or labels.field.role is Role.LOSS_MASK:
        return _nothing_marked(rows)
    trained = labels.trained
    if labels.real is not None and not labels.of_decoder and labels.shift:
        trained = trained & moved(labels.real, -1)  # a label needs a step before it
    idle = ~any_within(trained, 1)
    if not idle.any():
        return None
    if task == "masked-lm":
        idle &= idle.all() and rows.lengths.sum() >= _TOKENS_WITHOUT_A_MASK
    elif task is None and not idle.all() and _may_be_drawn(labels, ~idle):
        return Needs("task")
    what = "Every label is ignored"
    if labels.trained[idle].any():
        what = "No label is left after the model's shift"
    return Hit(labels.field.name, idle, what)


def _nothing_marked(rows: CheckedRows) -> Outcome:
    roles = (Role.LOSS_MASK, Role.MASK) if rows.is_completion else (Role.LOSS_MASK,)
    mask = step_field(rows.batch, rows.attended.shape, *roles)
    if mask is None or rows.ids is None or not (rows.facts.task is None or rows.facts.is_causal):
        return None
    idle = ~any_within(by_step(mask), 1) & ~rows.dropped
    fix = None
    if rows.is_completion:
        fix = "Keep a completion's first end token in the mask, even if it is its first token."
    return Hit(mask.name, idle, f"{called(mask.name)} is all zero", fix=fix)


@NO_TARGETS
class PackingRemainder(Tracker):
    """Wrapped packing leaves one short row, which may hold nothing to train."""

    def start(self) -> None:
        self._lengths: Counter[int] = Counter()
        self._idle, self._idle_length = FaultTally(), 0

    def add(self, rows: CheckedRows) -> None:
        if len(self._lengths) > 2 or rows.ids is None:
            return
        self._lengths.update(rows.lengths.tolist())
        hit = no_targets(rows)
        if isinstance(hit, Hit) and hit.cells is not None and hit.cells.any():
            self._idle.add(rows, hit)
            self._idle_length = int(rows.lengths[hit.cells][0])

    def conclude(self) -> Verdict:
        lengths, idle = self._lengths, self._idle
        if idle.hit is None or idle.rows > 1 or len(lengths) != 2:
            return None
        short, full = sorted(lengths)
        if self._idle_length != short or lengths[short] > 1 or lengths[full] < _FEWEST_CHUNKS:
            return None
        fix = "It is what packing left over, and can be dropped."
        idle.hit = replace(idle.hit, severity=NOTE, fix=fix)
        return idle.counted_in(self.run.rows, self.run.batches, self.run.unit)


def _may_be_drawn(labels: Labels, busy: Bools) -> bool:
    """Masked-LM labels are few, and unlike an answer they do not run to the end of the text."""
    if labels.real is None:
        return False
    trained, real = labels.trained[busy], labels.real[busy]
    count = np.count_nonzero(trained)
    if labels.offset in (0, 1) and count > 1:
        return bool((labels.untrained_tails() > 0).all())
    return bool(count < _FEWEST_TAGS or 2 * count <= np.count_nonzero(real))


EOS_NOT_TRAINED = Rule(
    "eos-not-trained",
    ERROR,
    effect="The model never learns to stop, and generates until it reaches the length limit.",
    fix="Ignore labels by the attention mask, not by the id: labels[attention_mask == 0] = "
    "-100. Or give the tokenizer a pad token of its own.",
    explained_by=("labels-misaligned", "label-shift", "pad-id-in-text"),
    needs_collation=True,
)


@EOS_NOT_TRAINED
def eos_not_trained(rows: CheckedRows) -> Outcome:
    labels = rows.causal_labels
    if rows.is_completion:
        return _completion_end_not_trained(rows)
    if labels is None:
        return _decoder_end_not_trained(rows)
    if not rows.facts.eos_id:
        return Needs("eos_id")
    if labels.offset is None or rows.ids is None:
        return None
    ends = rows.is_end(rows.ids) & rows.real
    learned = moved(labels.trained, -labels.offset)
    cells = ends & ~learned & moved(learned & rows.real & ~ends, -1)
    if labels.offset < 0:
        cells[:, labels.offset :] = False
    if not cells.any():
        return None
    if (starts := rows.document_starts) is not None:
        cells &= ~starts
    cells &= _following(labels, labels.offset)[:, None]
    if not cells.any():
        return None
    end = int(rows.ids[cells][0])
    also_pad = ", which is also the pad id," if end == rows.facts.pad_id else ""
    what = f"The end token ({rows.token(end)}){also_pad} has its label ignored"
    fix = unlearned_end_fix(rows)
    if fix == _SPAN_TOO_SHORT and (also_pad or rows.facts.pad_id is None):
        fix = EOS_NOT_TRAINED.fix
    return Hit(labels.field.name, moved(cells, labels.offset), what, fix=fix)


def unlearned_end_fix(rows: CheckedRows) -> str:
    """A template's `generation` block says what is trained, so it may be the cause."""
    template, markers = ChatTemplate.of(chat_format_of(rows.lexicon)), markers_of(rows.lexicon)
    chat = Chat([{"role": role, "content": role} for role in ("user", "assistant")])
    if template is None or markers is None or not template.has_generation_block(chat):
        return _SPAN_TOO_SHORT
    try:
        after = template.render(chat, generation_marks=("", "\0")).rpartition("\0")[2]
    except InputError:
        return _SPAN_TOO_SHORT
    if not after.lstrip().startswith(markers.answer_ends):
        return _SPAN_TOO_SHORT
    return (
        "The chat template writes the end token after its generation block. Move it inside, "
        "before {% endgeneration %}."
    )


def _completion_end_not_trained(rows: CheckedRows) -> Outcome:
    """The mask stops just before the end token, as it does if it is `ids != pad` and pad ends."""
    mask = step_field(rows.batch, rows.attended.shape, Role.MASK, Role.LOSS_MASK)
    if mask is None or rows.ids is None:
        return None
    if not rows.facts.eos_id:
        return Needs("eos_id")
    _, end = extent(by_step(mask) != 0)
    # Generation may also stop at another special token, and be filled with this one.
    stops = [*rows.facts.eos_id, *(rows.lexicon.specials.all if rows.lexicon else ())]
    has_stopped = np.isin(rows.ids[np.arange(rows.count), end - 1], stops) | (end == 0)
    cells = between(end, end + ~has_stopped, rows.width) & rows.is_end(rows.ids) & rows.present
    if not cells.any():
        return None
    what = f"{called(mask.name)} stops before the end token ({rows.token(rows.ids[cells][0])})"
    return Hit(mask.name, cells, what, fix="Mask what comes after the first end token, not it.")


def _decoder_end_not_trained(rows: CheckedRows) -> Outcome:
    """The decoder's inputs keep the end token that its labels lost."""
    labels = rows.labels
    if labels is None or not labels.of_decoder or labels.tokens is None or labels.offset != 1:
        return None
    if not rows.facts.eos_id or rows.facts.pad_id in (None, *rows.facts.eos_id):
        return None
    _, end = extent(labels.trained)
    next_label = between(end, end + (end > 0), labels.values.shape[1])
    cells = next_label & moved(rows.is_end(labels.tokens), 1)
    what = "The decoder's end token has its label ignored"
    return Hit(labels.field.name, cells, what, fix=_SPAN_TOO_SHORT)
