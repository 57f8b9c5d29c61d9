"""One reading of a stream of batches: their roles, their axes and the facts."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from batchlens.core.batch import TOKEN_ROLES, Axis, Batch, Field, Role
from batchlens.core.batch.field_names import is_input_ids
from batchlens.core.captured.corrections import corrections_of
from batchlens.core.captured.facts import infer_facts
from batchlens.core.captured.folding import as_plain_rows
from batchlens.core.captured.roles import guess_roles
from batchlens.core.lexicon import Lexicon
from batchlens.core.recipe.settings.facts import Facts

_SAMPLE_BATCHES = 16
_SAMPLE_ROWS = 32
_SAMPLE_CELLS = 250_000

_Structure = tuple[tuple[str, int, str], ...]
_Layout = tuple[Role, tuple[Axis, ...], int]


def take_sample(batches: Iterator[Batch]) -> list[Batch]:
    """The first few batches: enough rows to guess from."""
    sample: list[Batch] = []
    rows = cells = 0
    for batch in batches:
        sample.append(batch)
        rows += next((min(f.values.shape[:2]) for f in batch.fields if f.values.ndim > 1), 1)
        cells += sum(field.values.size for field in batch.fields)
        if len(sample) == _SAMPLE_BATCHES or rows >= _SAMPLE_ROWS or cells >= _SAMPLE_CELLS:
            break
    return sample


class Interpretation:
    """Guesses once, so that a field keeps its role from batch to batch."""

    def __init__(
        self, sample: Sequence[Batch], facts: Facts, lexicon: Lexicon | None, *, of_items: bool
    ) -> None:
        self.lexicon, self.of_items = lexicon, of_items
        self.from_tokenizer = _tokenizer_facts(facts, lexicon)
        self._layouts: dict[_Structure, list[_Layout]] = {}
        # The fields whose values also fit another role, each with that role.
        self.doubts: dict[str, Role] = {}
        self._stated = replace(facts, **self.from_tokenizer)
        if of_items:  # the axis that `apply` adds comes first, whatever the collator will do
            self._stated = replace(self._stated, batch_first=None)
        if names := {field.name for batch in sample for field in batch.fields}:
            corrections_of(facts).require_fields(names)
        for batch in sorted(sample, key=_is_square):
            self._layout(self.in_rows(batch))
        guessed = [self.with_roles(self.in_rows(batch)) for batch in sample]
        self.may_hold_text = (
            not guessed
            or Role.IDS in self.doubts.values()
            or any(field.role in TOKEN_ROLES for batch in guessed for field in batch.fields)
        )
        # What the mask hides is the pad id in use, whatever the tokenizer would pad with.
        self.inferred = infer_facts(guessed, replace(self._stated, pad_id=facts.pad_id))
        if self.inferred.get("pad_id") == self._stated.pad_id:
            self.inferred.pop("pad_id", None)
        if of_items:
            self.inferred.pop("batch_first", None)
        if facts.task is None and any(map(is_documented, sample)):
            self.inferred["task"] = "forecast"
        self.facts = replace(self._stated, **self.inferred)

    def apply(self, batch: Batch) -> Batch:
        """The batch with roles and axes. A dataset's item becomes a batch of one row."""
        return self.with_roles(as_one_row(batch) if self.of_items else batch)

    def in_rows(self, batch: Batch) -> Batch:
        """With the tensors in the shape that the checks read, and still without roles."""
        if self.of_items:
            return as_one_row(batch)
        is_told = self._stated.task == "ctc" or self._stated.axes or is_documented(batch)
        return batch if is_told else as_plain_rows(batch)

    def with_roles(self, batch: Batch) -> Batch:
        fields = [
            Field(
                f.name,
                f.values,
                role,
                axes,
                f.source_dtype,
                f.ragged_lengths,
                f.feature_names,
                text,
            )
            for f, (role, axes, text) in zip(batch.fields, self._layout(batch), strict=True)
        ]
        return Batch(tuple(fields), batch.items, batch.cut)

    def _layout(self, batch: Batch) -> list[_Layout]:
        structure = tuple([(f.name, f.values.ndim, f.values.dtype.kind) for f in batch.fields])
        if structure not in self._layouts:
            guessed, doubts = (
                (_corrected(batch, self._stated), {})
                if is_documented(batch)
                else guess_roles(batch, self._stated)
            )
            self.doubts.update(doubts)
            self._layouts[structure] = [(f.role, f.axes, f.text) for f in guessed.fields]
        return self._layouts[structure]


def is_documented(batch: Batch) -> bool:
    """Whether it comes with the roles of a forecast, which then need no guess."""
    return Role.VALUES in [field.role for field in batch.fields]


def _corrected(batch: Batch, facts: Facts) -> Batch:
    corrections = corrections_of(facts)
    fields = (replace(f, role=corrections.roles.get(f.name, f.role)) for f in batch.fields)
    return Batch(tuple(map(corrections.with_axes, fields)))


def as_one_row(item: Batch) -> Batch:
    """A dataset's item as a batch of one, unless it already holds rows of token ids."""
    if any(is_input_ids(field.name) and field.values.ndim > 1 for field in item.fields):
        return item
    if is_documented(item):
        rows = (replace(f, values=f.values[None], axes=(Axis.BATCH, *f.axes)) for f in item.fields)
        return Batch(tuple(rows))
    fields = [Field(f.name, f.values[None], source_dtype=f.source_dtype) for f in item.fields]
    return Batch(tuple(fields))


def _is_square(batch: Batch) -> bool:
    """Such a batch hides which axis is which, so another is the better one to guess from."""
    shape = next((field.values.shape for field in batch.fields if field.values.ndim > 1), (0, 0))
    return bool(shape[0] == shape[1] or min(shape[:2]) == 0)


def _tokenizer_facts(facts: Facts, lexicon: Lexicon | None) -> dict[str, Any]:
    if lexicon is None:
        return {}
    specials = lexicon.specials
    known = {
        "pad_id": specials.pad,
        "bos_id": specials.start,
        "eos_id": specials.end,
        "vocab_size": len(lexicon),
    }
    unset = (None, ())
    return {n: v for n, v in known.items() if getattr(facts, n) in unset and v not in unset}
