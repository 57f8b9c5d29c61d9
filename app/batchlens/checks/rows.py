"""What a check is given, and what it gives back."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from batchlens.checks.blocks import BatchStack
from batchlens.core.arrays import Array, Bools, Ints
from batchlens.core.batch import KEEPING_ROLES, TOKEN_ROLES, Axis, Batch, Field, Role
from batchlens.core.batch.documents import document_starts
from batchlens.core.batch.labels import Labels, read_labels
from batchlens.core.batch.steps import (
    Evidence,
    any_within,
    between,
    by_step,
    extent,
    find_real_steps,
    input_field,
    moved,
    step_field,
)
from batchlens.core.batch.turn_table import TurnTable, read_turn_table
from batchlens.core.captured.intake import is_ragged_by_mistake
from batchlens.core.errors import Remedy
from batchlens.core.finding import Severity
from batchlens.core.lexicon import Lexicon, chat_format_of
from batchlens.core.recipe.settings.facts import Facts
from batchlens.core.wording import visible
from batchlens.integrations import transformers_fields, trl_fields

# An id that fills this many steps in a row beside a picture is no word.
_PLACEHOLDER_RUN = 8
_MOST_NAMES = 12


@dataclass(frozen=True, eq=False)
class Hit:
    """A fault in some rows."""

    field: str
    # (rows, steps) or (rows,); None for the field as a whole.
    cells: Bools | None
    # The start of a sentence that goes on "in 3 of 8 rows".
    what: str
    # Where these differ from the rule's.
    severity: Severity | None = None
    fix: str | None = None
    remedy: Remedy | None = None


@dataclass(frozen=True)
class Needs:
    """The check cannot decide without this fact."""

    what: str
    # Whether it saw something that is a fault under some facts.
    is_suspect: bool = False


Outcome = Hit | Needs | None


class TokenRows(NamedTuple):
    """A field that holds text: the inputs, or targets that are a text of their own."""

    name: str
    ids: Array
    real: Bools


class CheckedRows:
    """The rows of a block, with what several checks need worked out once."""

    def __init__(
        self, block: BatchStack, whole: Batch, batch: Batch, facts: Facts, lexicon: Lexicon | None
    ) -> None:
        """`whole` is the stacked block, and `batch` those of its fields that go with one input."""
        self.block, self.whole, self.batch = block, whole, batch
        self.facts, self.lexicon = facts, lexicon
        self.input = input_field(batch)
        self._also_read: set[str] = set()
        # (rows, steps, ...), and the steps that the model takes for real.
        self.values: Array = np.zeros((max(batch.size, 1), 0))
        self.attended: Bools = self.values.astype(bool)
        self.evidence = Evidence.NONE
        self.ids: Array | None = None
        if self.input is not None:
            self.values = by_step(self.input)
            self.attended, self.evidence = find_real_steps(batch, self.input, facts)
            is_whole = self.values.dtype.kind in "iu" and self.values.ndim == 2
            if self.input.role is Role.IDS and is_whole and self.values.size:
                self.ids = self.values
        self.count, self.width = self.attended.shape
        self.batch_size = max(self.count // len(block.batches), 1)
        # Each row's own width, and its own cells, which are fewer where stacking widened it.
        self.widths: Ints = np.full(self.count, self.width)
        self.present: Bools = np.broadcast_to(True, self.attended.shape)
        if block.widens and self.input is not None:
            self.widths = block.widths_of(self.input)
            self.present = np.arange(self.width) < self.widths[:, None]
            self.attended = self.attended & self.present

    @property
    def content(self) -> Field | None:
        """The inputs, also where they are no sequences, as images and choices are not."""
        return self.input or next(iter(self.fields(Role.IDS, Role.VALUES)), None)

    @property
    def name(self) -> str:
        return (self.content or self.batch.fields[0]).name

    @property
    def is_built(self) -> bool:
        """Whether Batchlens made these rows from a file."""
        return self.block.batches[0].items is not None

    @cached_property
    def advantages(self) -> Field | None:
        return trl_fields.advantages_of(self.whole)

    @property
    def is_rollout(self) -> bool:
        return self.facts.task == "rollout" or self.advantages is not None

    @cached_property
    def is_completion(self) -> bool:
        """Whether this text is an answer alone, with its prompt in another."""
        if self.input is None or self.ids is None or self.batch.field(Role.LABELS):
            return False
        return trl_fields.is_completion(self.name) and (self.is_rollout or self.input.text > 0)

    @cached_property
    def is_prompt(self) -> bool:
        """Whether the model generates from this text."""
        if self.is_rollout:
            return trl_fields.is_prompt(self.name)
        return self.facts.task == "generation" and self.input is not None and not self.input.text

    @cached_property
    def dropped(self) -> Bools:
        """Completions that are wholly masked, and that the length limit cut off."""
        idle = ~any_within(self.attended, 1)
        if self.ids is None or not self.is_completion:
            return idle & False
        return idle & ~np.isin(self.ids[:, -1], self.fillers)

    @property
    def fillers(self) -> list[int]:
        """The ids that rows may be filled out with."""
        ids = dict.fromkeys((self.facts.pad_id, *self.facts.eos_id))
        return [token_id for token_id in ids if token_id is not None]

    @cached_property
    def extent(self) -> tuple[Ints, Ints]:
        return extent(self.attended)

    @cached_property
    def lengths(self) -> Ints:
        # Summing in 32 bits is twice as quick.
        return np.asarray(self.attended.sum(1, np.int32), np.int64)

    @cached_property
    def attended_padding(self) -> Bools | None:
        """Runs of the pad id, or of the end token in its place, that the mask lets through."""
        if self.ids is None or self.evidence is not Evidence.MASK:
            return None
        runs = attended_pad_runs(self.ids, self.attended, self.facts)
        if runs is not None or self.width < 3:
            return runs
        # Two end tokens are a fault of their own, and only a filler runs on to the row's end.
        last = np.maximum(self.widths[:, None] - [1, 2, 3], 0)
        tails = np.take_along_axis(self.ids, last, 1)
        for end in self.facts.eos_id:
            if end != self.facts.pad_id and (tails == end).all(1).any():
                return attended_pad_runs(self.ids, self.attended, replace(self.facts, pad_id=end))
        return None

    @cached_property
    def real(self) -> Bools:
        """The steps that hold data, whether or not the mask is right about them."""
        wrong = self.attended_padding
        if wrong is None or self.ids is None:
            return self.attended
        # A mask that was padded on the other side hides text, too.
        mirrored, is_pad = self.attended[:, ::-1], self.ids == self.facts.pad_id
        is_mirrored = (mirrored | is_pad).all() and not (self.attended | is_pad).all()
        return mirrored if is_mirrored else self.attended & ~wrong

    @cached_property
    def real_extent(self) -> tuple[Ints, Ints]:
        return self.extent if self.real is self.attended else extent(self.real)

    @cached_property
    def labels(self) -> Labels | None:
        if self.facts.task == "generation" or (self.input and not self.attended.size):
            return None
        labels = read_labels(self.batch, self.facts, self.real) or self._marked_tokens()
        if labels is None or not labels.values.size or len(labels.values) != self.count:
            return None
        fields = filter(None, (self.input, labels.field))
        return None if any(is_ragged_by_mistake(self.batch, f) for f in fields) else labels

    def _marked_tokens(self) -> Labels | None:
        """With a mask of the tokens to learn, the inputs are their own labels."""
        mask = step_field(self.batch, self.attended.shape, Role.LOSS_MASK)
        if self.ids is None or mask is None or not trl_fields.marks_trained_tokens(mask.name):
            return None
        if self.is_completion or not (self.facts.is_causal or self.facts.task is None):
            return None
        facts = replace(self.facts, task="causal-lm", model_shifts=True)
        return Labels(mask, self.ids, by_step(mask) != 0, self.ids, self.real, False, facts)

    @property
    def causal_labels(self) -> Labels | None:
        """The labels, where they are the inputs' own next tokens."""
        labels = self.labels
        if labels is None or labels.tokens is None or self.ids is None:
            return None
        return labels if labels.facts.is_causal and labels.tokens.shape == self.ids.shape else None

    @cached_property
    def trained_tokens(self) -> Bools | None:
        """The input tokens that the model learns to write."""
        labels = self.causal_labels
        if labels is None or labels.offset not in (0, 1) or labels.of_decoder:
            return None
        return moved(labels.trained, -(labels.offset or 0))

    @cached_property
    def token_rows(self) -> list[TokenRows]:
        texts = [] if self.ids is None else [TokenRows(self.name, self.ids, self.real)]
        labels = self.labels
        if labels is not None and self.facts.task in ("seq2seq", "ctc"):
            real = labels.trained & (labels.values != self.facts.pad_id)
            texts.append(TokenRows(labels.field.name, labels.values, real))
        return texts

    @cached_property
    def document_starts(self) -> Bools | None:
        return document_starts(self.batch, self.facts)

    @property
    def is_packed(self) -> bool:
        """Whether some field marks several documents in a row."""
        return self.document_starts is not None and bool(self.document_starts.any())

    @cached_property
    def turns(self) -> TurnTable | None:
        """A file's turns are judged from its messages instead."""
        if self.ids is None or self.lexicon is None or self.is_built or self.is_completion:
            return None
        if self.facts.task == "masked-lm" or not chat_format_of(self.lexicon).templates:
            return None
        return read_turn_table(self.ids, self.real, self.document_starts, self.lexicon)

    @cached_property
    def placeholders(self) -> list[int]:
        """The ids in whose place the model puts the features of a picture or a sound."""
        if self.ids is None or not transformers_fields.has_media(self.whole):
            return []
        tokens, facts = self.ids[self.real], self.facts
        starts = np.flatnonzero(np.diff(tokens, prepend=tokens[:1] + 1))
        in_runs = tokens[starts[np.diff(starts, append=len(tokens)) >= _PLACEHOLDER_RUN]]
        found = set(tokens[tokens < 0].tolist())
        if self.lexicon is None:
            found.update(in_runs.tolist())
        else:
            specials = self.lexicon.specials
            found |= (specials.all - {specials.unknown}).intersection(in_runs.tolist())
            named = transformers_fields.PLACEHOLDER.fullmatch
            found.update(
                i for i in np.unique(tokens).tolist() if named(self.lexicon.token(i) or "")
            )
        return sorted(found - {facts.ignore_id, facts.bos_id, *self.fillers})

    @cached_property
    def _has_decoder(self) -> bool:
        return bool(self.fields(Role.DECODER_IDS))

    def read_too(self, *names: str) -> None:
        """For a check that has read fields whose role does not say so."""
        self._also_read.update(names)

    def reads(self, field: Field) -> bool:
        """Whether the checks of its role can use this field."""
        role = field.role
        if field.name in self._also_read or field is self.advantages:
            return True
        if self.labels is not None and self.labels.field is field:
            return True
        if role is Role.LABELS:
            return False
        if role is Role.DECODER_MASK:
            return Axis.KEY in field.axes or self._has_decoder
        if role is Role.LOSS_MASK and self.evidence is not Evidence.MASK:
            return self.labels is not None and self.evidence is not Evidence.NONE
        if role in (*TOKEN_ROLES, *KEEPING_ROLES, Role.PADDING_MASK):
            return Axis.STEP in field.axes
        if role in (Role.TARGETS, Role.CLASSES):
            return Axis.BATCH in field.axes
        return role is not Role.OTHER

    def is_end(self, ids: Array) -> Bools:
        matches = [ids == end for end in self.facts.eos_id]
        return reduce(np.logical_or, matches) if matches else np.zeros(ids.shape, bool)

    def fields(self, *roles: Role) -> list[Field]:
        return [field for field in self.batch.fields if field.role in roles]

    def as_given(self, field: Field) -> Field:
        """The first batch's own, whose shape and dtype stacking may have changed."""
        return self.block.batches[0].named(field.name) or field

    def text_of(self, ids: Array, *, by_token: bool = True) -> str:
        """The tokens' own texts joined, or else what the tokenizer decodes them to."""
        assert self.lexicon is not None
        known = ids[(ids >= 0) & (ids < len(self.lexicon))].tolist()
        if not by_token:
            return self.lexicon.decode(known)
        return "".join([spelling(self.lexicon.token(token_id) or "") for token_id in known])

    def token(self, token_id: int) -> str:
        """Such as "id 2, </s>"."""
        text = self.lexicon.token(int(token_id)) if self.lexicon and token_id >= 0 else None
        return f"id {token_id}" + (f", {visible(text)}" if text is not None else "")


def spelling(token: str) -> str:
    """SentencePiece writes a space and a line break in its own way."""
    return token.replace("▁", " ").replace("<0x0A>", "\n")


def called(name: str) -> str:
    """A field's name in a sentence, where a tuple's part "1" would read as a number."""
    return f"batch[{name}]" if name.isdecimal() else name


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMES:,} more" if len(names) > _MOST_NAMES else ""
    return ", ".join(names[:_MOST_NAMES]) + more


def attended_pad_runs(ids: Array, attended: Bools, facts: Facts) -> Bools | None:
    """At either end of a row. A single pad id may be a real start or end token, so it passes."""
    if facts.pad_id is None:
        return None
    pads = attended & (ids == facts.pad_id)
    if not pads.any():
        return None
    text = attended & ~pads
    (first, end), (text_first, text_end) = extent(attended), extent(text)
    is_start, is_end = facts.pad_id == facts.bos_id, facts.pad_id in facts.eos_id
    leading, trailing = text_first - first, end - np.maximum(text_end, first)
    # Two start tokens are a fault of their own, unless longer runs show them to be padding.
    leads = leading > (2 if is_start and leading.max() <= 2 else 1)
    is_empty_text = (text_end == 0) & (trailing == 2) & is_start & is_end
    trails = (trailing > 1) & ~is_empty_text
    if facts.eos_id and not is_end:
        after_end = np.isin(ids[np.arange(len(ids)), text_end - 1], facts.eos_id)
        trails |= (trailing == 1) & after_end
    if not (leads.any() or trails.any()):
        return None
    keep_from = np.where(leads, text_first - is_start, first)
    keep_to = np.where(trails, text_end + (is_end & (text_end > 0)), end)
    return np.asarray(pads & ~between(keep_from, keep_to, ids.shape[1]))
