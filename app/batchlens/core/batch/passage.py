"""One row of token ids as a passage to read: what is learned, and what is padding."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property

import numpy as np

from batchlens.core.arrays import Array, Bools, Ints
from batchlens.core.batch import Axis, Batch, Field, Role
from batchlens.core.batch.documents import document_starts
from batchlens.core.batch.labels import Labels, read_labels
from batchlens.core.batch.steps import by_step, find_real_steps, moved, step_field
from batchlens.core.batch.turns import NO_TURN, Turns, read_turns
from batchlens.core.chat.template import ChatTemplate
from batchlens.core.lexicon import Lexicon
from batchlens.core.recipe.settings.facts import Facts
from batchlens.core.wording import counted


class Use(IntEnum):
    """What training does with a token."""

    UNLABELLED = 0  # the batch has no labels for these steps
    TRAINED = 1
    IGNORED = 2
    PADDING = 3
    TRAINED_PADDING = 4


@dataclass(frozen=True)
class Parting:
    """Where one side of a pair leaves the other."""

    other: str
    # None if this side has no token beyond those that they share.
    step: int | None
    is_identical: bool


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
    row: int = 0
    # The other side of its pair is another row of the same field.
    is_stacked: bool = False
    # How many tokens truncation took, where Batchlens built the row.
    cut: int = 0
    turns: Turns | None = None
    parting: Parting | None = None
    # The loss of producing each token; NaN where it was not measured.
    losses: Array | None = None
    # The loss of a model that knows nothing, which is the top of their scale.
    chance_loss: float = 1.0

    @property
    def name(self) -> str:
        return f"{self.field.name}[{self.row}]" if self.is_stacked else self.field.name

    @cached_property
    def trained(self) -> Bools:
        return np.asarray((self.uses == Use.TRAINED) | (self.uses == Use.TRAINED_PADDING))

    @cached_property
    def trained_spans(self) -> Ints:
        """(spans, 2): the first step of each, and the step after its last."""
        return np.flatnonzero(np.diff(self.trained, prepend=False, append=False)).reshape(-1, 2)

    @cached_property
    def begins_turn(self) -> Bools:
        if self.turns is None:
            return np.zeros(len(self.ids), bool)
        turn = self.turns.turn
        return np.asarray((turn != NO_TURN) & (np.diff(turn, prepend=NO_TURN) != 0))

    def role_at(self, step: int) -> str:
        """Empty outside a chat's turns."""
        if self.turns is None or self.turns.turn[step] == NO_TURN:
            return ""
        return self.turns.roles[int(self.turns.turn[step])]

    def counts(self) -> str:
        """Such as "45 tokens, 12 trained, 3 padding"."""
        counts = np.bincount(self.uses, minlength=len(Use)).tolist()
        words = [counted(sum(counts[: Use.PADDING]), "token")]
        if self.predicts is not None:
            words.append(f"{counts[Use.TRAINED]:,} trained")
        if padding := sum(counts[Use.PADDING :]):
            trained = counts[Use.TRAINED_PADDING]
            words.append(f"{padding:,} padding" + (f" ({trained:,} trained)" if trained else ""))
        if self.cut:
            words.append(f"{self.cut:,} cut")
        if self.turns is not None:
            words.append(counted(len(self.turns.roles), "turn"))
        if borders := int(self.begins_document.sum()):
            words.append(counted(borders + 1, "document"))
        if (parting := self.parting) and parting.is_identical:
            words.append(f"the same as {parting.other}")
        elif parting and parting.step is None:
            words.append(f"ends before {parting.other}")
        elif parting:
            words.append(f"parts from {parting.other} at step {parting.step:,}")
        return ", ".join(words)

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


def token_fields(batch: Batch, facts: Facts) -> list[Field]:
    return list(filter(holds_tokens, readable_fields(batch, facts)))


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


def read_row(
    batch: Batch,
    row: int,
    facts: Facts,
    lexicon: Lexicon | None,
    template: ChatTemplate | None = None,
) -> list[Passage]:
    """Every text of a row, with its turns. `template` stands in for the tokenizer's own."""
    fields = token_fields(batch, facts)
    places = [(field, row) for field in fields if row < len(by_step(field))]
    half, is_odd = divmod(batch.size, 2)
    is_stacked = facts.task == "preference" and len(fields) == len(places) == 1 and not is_odd
    if is_stacked and half:
        # All the chosen rows come first, then the rejected ones.
        places = [(fields[0], row % half), (fields[0], row % half + half)]
    # The batch counts what its row lost in all its texts together.
    cut = int(batch.cut[row]) if batch.cut is not None and len(places) == 1 else 0
    passages = []
    for field, own_row in places:
        passage = read_passage(batch, field, facts, own_row)
        turns = None if lexicon is None else read_turns(passage.ids, lexicon, template)
        passage = _with_turns(passage, turns) if turns and turns.roles else passage
        passages.append(replace(passage, row=own_row, is_stacked=is_stacked, cut=cut))
    return _with_parting(passages, frozenset() if lexicon is None else lexicon.specials.all)


def _with_turns(passage: Passage, turns: Turns) -> Passage:
    """Padding is in no turn, even where the pad token is the one that would end it."""
    turn = np.where(passage.uses < Use.PADDING, turns.turn, NO_TURN)
    return replace(passage, turns=replace(turns, turn=turn))


def _with_parting(passages: Sequence[Passage], specials: frozenset[int]) -> list[Passage]:
    """The pair is the two inputs with the longest common start, if that is more than markers."""
    steps = {p: np.flatnonzero(p.uses < Use.PADDING) for p in passages if p.field.role is Role.IDS}
    shared, pair = 0, {}
    for one, other in itertools.combinations(steps, 2):
        length = min(len(steps[one]), len(steps[other]))
        ours, theirs = (side.ids[steps[side][:length]] for side in (one, other))
        count = int(np.append(ours != theirs, True).argmax())
        # A prompt comes before its two answers, so the later pair wins a tie.
        if count >= shared and not specials.issuperset(ours[:count].tolist()):
            shared, pair = count, {one: other, other: one}
    is_identical = all(len(steps[side]) == shared for side in pair)

    def parted(side: Passage) -> Passage:
        step = int(steps[side][shared]) if shared < len(steps[side]) else None
        return replace(side, parting=Parting(pair[side].name, step, is_identical))

    return [parted(passage) if passage in pair else passage for passage in passages]


def read_passage(batch: Batch, field: Field, facts: Facts, row: int) -> Passage:
    """`field` is one of the `readable_fields` that `holds_tokens`."""
    stream, ids = batch.text_of(field), by_step(field)
    real = real_steps_of(field, batch, facts)[row]
    starts = document_starts(stream, facts) if field.role is Role.IDS else None
    begins = starts[row] if starts is not None and starts.shape == ids.shape else real & False
    labels = read_labels(stream, facts)
    is_input = field.role is Role.IDS
    mask = step_field(stream, ids.shape, Role.LOSS_MASK)
    is_completion = facts.task == "rollout" and field.text > 0
    if labels is None and is_input and (mask or is_completion):
        # Without labels, the mask picks the tokens that the model learns to produce.
        picked = by_step(mask)[row, None] != 0 if mask else real[None]
        targets, predicts = moved(ids[row, None], 1)[0], moved(picked, 1)[0]
        uses = _uses(real, picked[0])
        return Passage(field, ids[row], uses, begins, targets, predicts, True, True)
    if labels is None or labels.values.shape != ids.shape or _are_another_text(labels) == is_input:
        uses = np.where(real, Use.UNLABELLED, Use.PADDING)
        return Passage(field, ids[row], uses, begins, None, None, True)
    targets, predicts = (array[row] for array in labels.predictions())
    # The tokens that some position must predict; for tags and masked-LM, those positions.
    distance = labels.shift + (labels.offset or 0)
    learned = labels.trained[row] if field is labels.field else moved(predicts[None], -distance)[0]
    uses = _uses(real, learned)
    are_tokens = _are_another_text(labels) or labels.offset is not None
    are_tokens |= facts.task in ("masked-lm", "causal-lm")
    is_shifted = are_tokens and field is not labels.field and distance > 0
    return Passage(field, ids[row], uses, begins, targets, predicts, are_tokens, is_shifted)


def _uses(real: Bools, learned: Bools) -> Array:
    return np.where(
        real,
        np.where(learned, Use.TRAINED, Use.IGNORED),
        np.where(learned, Use.TRAINED_PADDING, Use.PADDING),
    )


def _are_another_text(labels: Labels) -> bool:
    """They are the decoder's, or do not line up with the inputs."""
    return labels.of_decoder or labels.real is None
