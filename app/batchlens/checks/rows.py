"""What a check is given, and what it gives back."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from batchlens.checks.blocks import BatchStack
from batchlens.core.arrays import Array, Bools, Ints
from batchlens.core.batch import KEEPING_ROLES, TOKEN_ROLES, Axis, Batch, Field, Role
from batchlens.core.batch.labels import Labels, read_labels
from batchlens.core.batch.steps import (
    Evidence,
    between,
    by_step,
    extent,
    find_real_steps,
    input_field,
)
from batchlens.core.captured.intake import is_ragged_by_mistake
from batchlens.core.errors import Remedy
from batchlens.core.finding import Severity
from batchlens.core.lexicon import Lexicon
from batchlens.core.recipe.settings.facts import Facts
from batchlens.core.wording import visible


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


class CheckedRows:
    """The rows of a block, with what several checks need worked out once."""

    def __init__(
        self, block: BatchStack, whole: Batch, batch: Batch, facts: Facts, lexicon: Lexicon | None
    ) -> None:
        """`whole` is the stacked block, and `batch` those of its fields that go with one input."""
        self.block, self.whole, self.batch = block, whole, batch
        self.facts, self.lexicon = facts, lexicon
        self.input = input_field(batch)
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
        if block.widths is not None:
            self.widths = block.widths.repeat(self.batch_size)
            self.present = np.arange(self.width) < self.widths[:, None]
            self.attended = self.attended & self.present

    @property
    def content(self) -> Field | None:
        """The inputs, also where they are no sequences, as images and choices are not."""
        return self.input or next(iter(self.fields(Role.IDS, Role.VALUES)), None)

    @property
    def name(self) -> str:
        return (self.content or self.batch.fields[0]).name

    @cached_property
    def extent(self) -> tuple[Ints, Ints]:
        return extent(self.attended)

    @cached_property
    def lengths(self) -> Ints:
        return np.asarray(self.attended.sum(1))

    @cached_property
    def attended_padding(self) -> Bools | None:
        """Runs of the pad id that the mask lets through."""
        if self.ids is None or self.evidence is not Evidence.MASK:
            return None
        return attended_pad_runs(self.ids, self.attended, self.facts)

    @cached_property
    def real(self) -> Bools:
        """The steps that hold data, whether or not the mask is right about them."""
        wrong = self.attended_padding
        return self.attended if wrong is None else self.attended & ~wrong

    @cached_property
    def labels(self) -> Labels | None:
        if self.facts.task == "generation" or (self.input and not self.attended.size):
            return None
        labels = read_labels(self.batch, self.facts, self.real)
        if labels is None or not labels.values.size or len(labels.values) != self.count:
            return None
        fields = filter(None, (self.input, labels.field))
        return None if any(is_ragged_by_mistake(self.batch, f) for f in fields) else labels

    @property
    def causal_labels(self) -> Labels | None:
        """The labels, where they are the inputs' own next tokens."""
        labels = self.labels
        is_causal = self.facts.task == "causal-lm" and self.ids is not None
        return labels if is_causal and labels and labels.tokens is not None else None

    def reads(self, field: Field) -> bool:
        """Whether the checks of its role can use this field."""
        role = field.role
        if role is Role.LABELS:
            return self.labels is not None and self.labels.field is field
        if role is Role.DECODER_MASK:
            return Axis.KEY in field.axes or bool(self.fields(Role.DECODER_IDS))
        if role is Role.LOSS_MASK and self.evidence is not Evidence.MASK:
            return self.labels is not None and self.evidence is not Evidence.NONE
        if role in (*TOKEN_ROLES, *KEEPING_ROLES, Role.PADDING_MASK):
            return Axis.STEP in field.axes
        if role in (Role.TARGETS, Role.CLASSES):
            return Axis.BATCH in field.axes
        return role is not Role.OTHER

    def is_end(self, ids: Array) -> Bools:
        first, *others = self.facts.eos_id
        found: Bools = ids == first
        for other in others:
            found |= ids == other
        return found

    def fields(self, *roles: Role) -> list[Field]:
        return [field for field in self.batch.fields if field.role in roles]

    def token(self, token_id: int) -> str:
        """Such as "id 2, </s>"."""
        text = self.lexicon.token(int(token_id)) if self.lexicon and token_id >= 0 else None
        return f"id {token_id}" + (f", {visible(text)}" if text is not None else "")


def called(name: str) -> str:
    """A field's name in a sentence, where a tuple's part "1" would read as a number."""
    return f"batch[{name}]" if name.isdecimal() else name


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
