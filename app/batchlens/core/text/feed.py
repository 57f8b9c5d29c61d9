"""A feed of text: its padded batches, and the token behind each of their cells."""

import dataclasses
import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

import numpy as np
import polars as pl

from batchlens.core.arrays import Array, Bools, Ints
from batchlens.core.batch import Axis, Batch, Field, Role
from batchlens.core.batch.origin import Origin, SourceText
from batchlens.core.errors import InputError
from batchlens.core.feed import BuiltFeed
from batchlens.core.lexicon import Subwords
from batchlens.core.order.epoch import Epoch
from batchlens.core.recipe import Recipe
from batchlens.core.recipe.settings.declaration import Kind
from batchlens.core.recipe.settings.text import BUILT_IN_TOKENIZERS, SPECIALS, Padding
from batchlens.core.source_notes import SourceNotes
from batchlens.core.text.classes import Classes
from batchlens.core.text.corpus import Corpus
from batchlens.core.text.long_texts import each_text
from batchlens.core.text.padding import Framing, pad_batches
from batchlens.core.text.rows import RowSpans, TextParts
from batchlens.core.text.token_source import TokenField, TokenSource
from batchlens.core.text.tokenizers import split_texts, token_spans
from batchlens.core.text.vocabulary import TokenCounts, Vocabulary
from batchlens.core.wording import counted

if TYPE_CHECKING:
    from batchlens.core.text.chat_inspection import ChatInspection
    from batchlens.core.text.id_feed import IdFeed

Extension = TypeVar("Extension", bound="TextFeed")

_STEPS = (Axis.BATCH, Axis.STEP)
_ROLES = {"input_ids": Role.IDS, "attention_mask": Role.MASK, "position_ids": Role.POSITIONS}
# Padding this many cells at once spreads NumPy's cost per call and still fits the cache.
_CELLS_AT_ONCE = 40_000


@dataclass(frozen=True, eq=False)
class TextFeed(BuiltFeed):
    kind: ClassVar[Kind] = Kind.TEXT
    recipe: Recipe
    tokenized: TokenSource
    parts: TextParts
    token_counts: TokenCounts
    vocabulary: Vocabulary | Subwords
    id_of_code: Ints
    framing: Framing
    kept_lengths: Ints
    classes: Classes | None
    epoch: Epoch

    @property
    def corpus(self) -> Corpus:
        if self.tokenized.corpus is None:
            raise InputError("These ids came without their text.")
        return self.tokenized.corpus

    @property
    def id_feed(self) -> "IdFeed | None":
        """The token file behind these rows, if they come from one."""
        return None if self.unpacked is self else self.unpacked.id_feed

    @property
    def has_stored_ids(self) -> bool:
        return self.id_feed is not None

    def line_of(self, example: int) -> int | None:
        """A table's row stands in for its line. A shard has neither."""
        source = self.tokenized
        if source.corpus is not None:
            return int(source.corpus.lines[example])
        return None if source.is_stream else example + 1

    @property
    def rows(self) -> RowSpans:
        return self.parts.rows[self.recipe.splitting.part]

    @property
    def lexicon(self) -> Vocabulary | Subwords:
        return self.vocabulary

    @property
    def subwords(self) -> Subwords | None:
        return None if isinstance(self.vocabulary, Vocabulary) else self.vocabulary

    @property
    def tokens_by_id(self) -> pl.Series:
        if isinstance(self.vocabulary, Vocabulary):
            return self.vocabulary.tokens
        return self.tokenized.tokens

    @cached_property
    def lost_codes(self) -> Bools:
        """Which codes fall to the unknown id. A literal <unk> in the text has lost nothing."""
        lost: Bools = self.id_of_code == self.specials.unknown
        if self.subwords is None:
            lost[list(self.token_counts.special_ids)] = False
        return lost

    @cached_property
    def counts_by_id(self) -> Ints:
        """How often each id occurs in the training part's text."""
        size = len(self.tokens_by_id)
        return np.bincount(self.id_of_code, self.token_counts.counts, size).astype(np.int64)

    @property
    def notes(self) -> SourceNotes:
        return self.tokenized.notes

    @property
    def item_count(self) -> int:
        return len(self.rows.starts)

    @property
    def item_lengths(self) -> Ints:
        return self.kept_lengths

    @cached_property
    def cell_count(self) -> int:
        return self.framing.cell_count(self.kept_lengths, self.epoch) if self.batch_count else 0

    @cached_property
    def full_lengths(self) -> Ints:
        """The steps of each sequence before truncation."""
        return self.framing.full_lengths(self.rows.lengths)

    @cached_property
    def steps_cut(self) -> Ints:
        """How many steps each item loses to truncation."""
        return self.full_lengths - self.kept_lengths

    @cached_property
    def cut_count(self) -> int:
        return int(np.count_nonzero(self.steps_cut))

    @property
    def chats(self) -> "ChatInspection | None":
        return None

    @property
    def unpacked(self) -> "TextFeed":
        """The examples one to a row, cut as they are before any packing."""
        return self

    def costs(self) -> list[str]:
        """Sentences on what packing does."""
        return []

    def extended(self, kind: type[Extension], **changes: Any) -> Extension:
        """A feed of a subclass, with all that this one has."""
        own = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        names = {field.name for field in dataclasses.fields(kind)}
        return kind(**{name: own[name] for name in own.keys() & names} | changes)

    @cached_property
    def item_classes(self) -> Ints | None:
        return self.classes.of_example[self.rows.examples] if self.classes else None

    @property
    def class_names(self) -> Sequence[str]:
        return self.classes.names if self.classes else ()

    def encode(self, text: str) -> tuple[list[str], list[int]]:
        """The tokens of any text and their ids, with nothing added, padded or cut."""
        tokenizing = self.recipe.tokenizing
        if isinstance(self.vocabulary, Vocabulary):
            tokens = split_texts(pl.Series([text]), tokenizing)[0]
            return tokens.to_list(), self.vocabulary.encode(tokens).tolist()
        ids = self.vocabulary.encode([text.lower() if tokenizing.lowercase else text])[0]
        return [self.vocabulary.token(token_id) or "" for token_id in ids], ids

    def gather(self, items: Ints) -> Batch:
        arrays = self.padded(items, np.array([0, len(items)]))[0]
        # A stream loses nothing, and may have billions of rows.
        cut = np.zeros(len(items), np.int64) if self.tokenized.is_stream else self.steps_cut[items]
        return Batch(tuple(itertools.starmap(self.field_of, arrays.items())), items, cut)

    def field_of(self, name: str, values: Array) -> Field:
        side = self.tokenized.side_fields.get(name)
        own = side.field if side else self.tokenized.fields.get(name)
        role = own.role if own else _ROLES.get(name, Role.CLASSES)
        return Field(name, values, role, _STEPS[: values.ndim])

    def arrays_of_batches(self, items: Ints, edges: Ints) -> Iterator[dict[str, Array]]:
        if not len(items):
            return
        cells = np.cumsum(self.framing.widths(self.item_lengths[items], edges) * np.diff(edges))
        cuts = np.flatnonzero(np.diff(cells // _CELLS_AT_ONCE)) + 1
        for first, last in itertools.pairwise([0, *cuts.tolist(), len(edges) - 1]):
            run = edges[first : last + 1]
            yield from self.padded(items[run[0] : run[-1]], run - run[0])

    def padded(self, items: Ints, edges: Ints) -> list[dict[str, Array]]:
        source, rows = self.tokenized, (self.rows.starts[items], self.rows.lengths[items], edges)
        batches: list[dict[str, Array]] = [
            {"input_ids": ids, "attention_mask": mask}
            for ids, mask in pad_batches(source.codes, self.id_of_code, *rows, self.framing)
        ]
        for name, field in source.fields.items():
            lookup = self.id_of_code if field.holds_codes else None
            padded = pad_batches(field.values, lookup, *rows, self.framing_of(field))
            for batch, (values, _) in zip(batches, padded, strict=True):
                batch[name] = values
        if self.rows.examples is None:
            return batches
        examples = self.rows.examples[items]
        for name, side in source.side_fields.items():
            starts, stops = side.offsets[examples], side.offsets[examples + 1]
            framing = Framing((), (), side.field.filler, Padding())
            padded = pad_batches(side.field.values, None, starts, stops - starts, edges, framing)
            for batch, (values, _) in zip(batches, padded, strict=True):
                batch[name] = values
        if labelled := ("labels", self.classes.of_example) if self.classes else source.labels:
            name, labels = labelled[0], labelled[1][examples]
            for batch, (start, stop) in zip(batches, itertools.pairwise(edges), strict=True):
                batch[name] = labels[start:stop]
        return batches

    def framing_of(self, field: TokenField) -> Framing:
        return self.framing.filled_with(field.filler)

    def stretches(self, item: int, width: int) -> Sequence[tuple[int, range, int]]:
        """Each example in a row: which of its tokens are there, and from which step.

        The tokens that are added to it count from below 0, and on past its own. A block of a
        stream counts on from the example in which it begins.
        """
        kept, rules = int(self.item_lengths[item]), self.framing.rules
        if self.rows.examples is None:
            example, first = self.tokenized.token_at(int(self.rows.starts[item]))
        else:
            lost_in_front = int(self.steps_cut[item]) if rules.cut_side == "left" else 0
            example, first = int(self.rows.examples[item]), lost_in_front - len(self.framing.prefix)
        step = max(width - kept, 0) if rules.pad_side == "left" else 0
        return [(example, range(first, first + kept), step)]

    def field_cut(self, item: int) -> str:
        """The field of ids in which an item loses the most."""
        return "input_ids"

    def examples_in(self, item: int) -> Ints:
        """The examples of which an item holds any part."""
        start, source = int(self.rows.starts[item]), self.tokenized
        last = start + max(int(self.rows.lengths[item]) - 1, 0)
        return np.arange(source.example_at(start), source.example_at(last) + 1)

    def cell_of(self, example: int, index: int) -> tuple[int, int, str, int | None] | None:
        """The batch, row, field and step of one of an example's tokens; no step if it is cut."""
        item = self.item_of(example, index)
        if item is None or (located := self.epoch.locate(item)) is None:
            return None
        kept = self.item_lengths[self.epoch.items(located[0])]
        width = int(self.widths(kept, np.array([0, len(kept)]))[0])
        return *located, *self.step_of(item, width, example, index)

    def cell_at(self, position: int) -> tuple[int, int, str, int | None] | None:
        """The same for a place among all the tokens."""
        return self.cell_of(*self.tokenized.token_at(position))

    def step_of(self, item: int, width: int, example: int, index: int) -> tuple[str, int | None]:
        offsets = self.tokenized.offsets
        if index in self.surviving(example):
            for other, indices, first_step in self.stretches(item, width):
                counted_on = index + int(offsets[example] - offsets[other])
                if counted_on in indices and (other == example or self.tokenized.is_stream):
                    return "input_ids", first_step + counted_on - indices.start
        return "input_ids", None

    def source_of(self, item: int, step: int | None, width: int) -> tuple[int, int | None]:
        """The example behind a cell, and which of its tokens the cell holds, if any."""
        stretches = self.stretches(item, width)
        begun = [each for each in stretches if step is not None and each[2] <= step]
        example, indices, first_step = (begun or stretches[:1])[-1]
        if step is None or (index := indices.start + step - first_step) not in indices:
            return example, None
        if self.tokenized.is_stream:
            return self.tokenized.token_at(int(self.tokenized.offsets[example]) + index)
        return example, index if index in self.surviving(example) else None

    def origin(
        self, batch: Batch, row: int, step: int | None = None, field: str | None = None
    ) -> Origin | None:
        if batch.items is None:
            return None
        item, width = int(batch.items[row]), batch.fields[0].values.shape[1]
        return self.unpacked.origin_of(item, *self.source_of(item, step, width))

    def origin_of(self, item: int, example: int, index: int | None) -> Origin | None:
        if (corpus := self.tokenized.corpus) is None:
            return None
        return Origin(
            example,
            int(corpus.lines[example]),
            file="" if corpus.files is None else corpus.files[example],
            read_text=partial(self._source_text, example, index),
        )

    def widths(self, lengths: Ints, edges: Ints) -> Ints:
        return self.framing.widths(lengths, edges)

    def surviving(self, example: int) -> range:
        """Which of an example's tokens are left after truncation."""
        length = self.tokenized.lengths[example : example + 1]
        first, stop = ([0], length) if self.tokenized.is_stream else self.framing.surviving(length)
        return range(first[0], stop[0])

    def _source_text(self, example: int, index: int | None) -> SourceText:
        text, first, spans = self.text_around(example, index or 0)
        kept = self.surviving(example)
        lost_before, kept_until = min(kept.start - first, len(spans)), max(kept.stop - first, 0)
        has_token = index is not None and index - first < len(spans)
        return SourceText(
            text,
            token=range(*spans[(index or 0) - first]) if has_token else range(0),
            kept=range(
                spans[lost_before - 1][1] if lost_before > 0 else 0,
                spans[kept_until][0] if kept_until < len(spans) else len(text),
            ),
            cut_tokens=int(self.tokenized.lengths[example]) - len(kept),
        )

    def text_around(self, example: int, index: int) -> tuple[str, int, list[tuple[int, int]]]:
        """An example's text, or of a very long one the piece that holds its token `index`.

        With it come the index of its first token, and the letters that each token came from.
        """
        source = self.tokenized
        start, stop = source.offsets[example : example + 2].tolist()
        first = max((at for at in source.cuts if start < at <= start + index), default=start)
        last = min((at for at in source.cuts if start + index < at < stop), default=stop)
        skipped = source.cuts[first] if first > start else 0
        length = source.cuts[last] - skipped if last < stop else None
        whole = self.corpus.texts[example : example + 1]
        text = each_text(whole, lambda texts: texts.str.slice(skipped, length)).item()
        spans = token_spans(text, self.recipe.tokenizing, self.subwords)
        # On its own, a piece can gain a token at its start.
        return text, first - start, spans[max(len(spans) - (last - first), 0) :]

    def item_of(self, example: int, index: int = 0) -> int | None:
        """The item that holds an example's token `index`; None if that is in another part."""
        rows, position = self.rows, self.tokenized.offsets[example] + index
        if rows.examples is not None:
            item = int(np.searchsorted(rows.examples, example))
            return item if item < self.item_count and rows.examples[item] == example else None
        item, step = divmod(int(position - rows.starts[0]), int(rows.lengths[0]))
        return item if 0 <= item < self.item_count and step < rows.lengths[item] else None

    def extra_arrays(self) -> dict[str, Array]:
        return {"class_names": np.array(self.class_names)} if self.classes else {}

    def describe(self) -> dict[str, Any]:
        sizes = {part: len(rows.starts) for part, rows in self.parts.rows.items()}
        return {
            "kind": self.kind,
            "examples": sum(sizes.values()),
            "tokens": len(self.tokenized.codes),
            "distinct_tokens": int(np.count_nonzero(self.tokenized.counts)),
            "vocabulary_size": len(self.vocabulary),
            "parts": sizes,
            **({"classes": list(self.class_names)} if self.classes else {}),
            **super().describe(),
        }

    def trail(self) -> list[str]:
        rows = counted(self.item_count, "block" if self.tokenized.is_stream else "example")
        if len(self.parts.rows) > 1:
            rows += f" in {self.recipe.splitting.part}"
        return [
            rows,
            counted(len(self.vocabulary), "id"),
            counted(self.batch_count, "batch", "batches"),
        ]

    def resolved(self) -> Mapping[str, str]:
        length = self.framing.rules.max_length
        block = {"max_length": str(length)} if self.tokenized.is_stream else {}
        return {**self.notes.decisions, "tokenizer": "whitespace", **block}

    def choices(self) -> Mapping[str, Sequence[str]]:
        return {
            **self.notes.choices(),
            "part": tuple(self.parts.rows),
            "tokenizer": BUILT_IN_TOKENIZERS,
            "specials": SPECIALS,
        }

    def unused_settings(self) -> frozenset[str]:
        rules, subwords, is_stream = self.recipe.padding, self.subwords, self.tokenized.is_stream
        is_saved = isinstance(self.vocabulary, Vocabulary) and not self.vocabulary.is_counted
        unused = {
            "vocabulary_order top_k min_count": subwords or is_saved,
            "vocabulary_from specials": subwords,
            # Turning off a token that is not there is harmless.
            "sos": not subwords and self.specials.start is None and rules.sos,
            "eos": not subwords and not self.specials.end and rules.eos,
            "keep_eos": not self.framing.suffix or rules.cut_side == "left",
            "split split_seed": self.notes.parts,
            "sos eos cut_side split_seed group_by_length pack": is_stream,
            "chat_template train_on": True,
        }
        names = (name for group, is_unused in unused.items() if is_unused for name in group.split())
        return self.notes.unused_settings().union(names)
