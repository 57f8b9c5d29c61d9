"""A text feed on ids that were tokenized before. Nothing is added to them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from batchlens.core.arrays import Ints
from batchlens.core.batch import Role
from batchlens.core.batch.origin import Origin
from batchlens.core.lexicon import SpecialIds, Subwords
from batchlens.core.recipe import Recipe
from batchlens.core.recipe.settings.facts import Facts
from batchlens.core.recipe.stages import Stages
from batchlens.core.text.building import build_text_feed, pad_id_of
from batchlens.core.text.classes import IGNORED_TARGET
from batchlens.core.text.feed import TextFeed
from batchlens.core.text.lazy_ints import lazy_ints, positions
from batchlens.core.text.stored_documents import DocumentFinder, StoredDocuments
from batchlens.core.text.stored_ids import NumberedIds, StoredIds, StoredSource
from batchlens.core.text.token_source import TokenField
from batchlens.core.wording import counted

# Without a tokenizer, the table has room for the ids of any that is in use.
_USUAL_IDS = 2**19
_MOST_COMPARED = 50_000_000
_SAMPLED_TOKENS = 100_000


@dataclass(frozen=True, eq=False)
class IdFeed(TextFeed):
    stored: StoredIds
    finder: DocumentFinder

    @property
    def has_tokenizer(self) -> bool:
        return not isinstance(self.vocabulary, NumberedIds)

    @property
    def lexicon(self) -> Subwords | None:  # type: ignore[override]
        return self.subwords if self.has_tokenizer else None

    @property
    def specials(self) -> SpecialIds:
        return _specials(self.vocabulary.specials, self.recipe.facts)

    @property
    def vocabulary_size(self) -> int | None:
        return self.recipe.facts.vocab_size or (
            len(self.vocabulary) if self.has_tokenizer else None
        )

    @property
    def id_feed(self) -> "IdFeed":
        return self

    @property
    def documents(self) -> StoredDocuments:
        """Slow the first time: it reads every shard."""
        return self.finder.documents

    @property
    def tokens_by_id(self) -> pl.Series:
        tokens = self.tokenized.tokens
        return tokens if self.has_tokenizer else tokens[: len(self.stored.id_counts.counts)]

    @cached_property
    def counts_by_id(self) -> Ints:
        return self.token_counts.counts[: len(self.tokens_by_id)]

    @property
    def model_facts(self) -> Facts | None:
        if self.stored.shards:
            return None
        specials, labels = self.specials, self.stored.fields.get("labels")
        facts = Facts(eos_id=specials.end, bos_id=specials.start)
        if labels is None:
            return facts
        # Labels that repeat their own ids, or the next ones, are those of a language model.
        ids, values = self.stored.ids[:_SAMPLED_TOKENS], labels.values[:_SAMPLED_TOKENS]
        trained = values != labels.filler
        for shifts, same in (True, values == ids), (False, values == np.roll(ids, -1)):
            if 2 * np.count_nonzero(same & trained) > np.count_nonzero(trained):
                return replace(facts, task="causal-lm", model_shifts=shifts)
        return facts

    def origin_of(self, item: int, example: int, index: int | None) -> Origin:
        if not self.stored.shards:
            return Origin(example, example + 1)
        if index is None:
            index = int(self.rows.starts[item] - self.stored.offsets[example])
        return Origin(example, 0, f"{self.stored.files[example]}, token {index:,}")

    def unchecked(self) -> list[str]:
        notes = []
        if self.vocabulary_size is None:
            notes.append("The ids were not held against a table: give --tokenizer or --vocab-size.")
        if self.stored.shards and self.documents.offsets is None and not self.documents.marks:
            notes.append("End tokens were not looked for: give --tokenizer or --eos-id.")
        if len(self.parts.rows) > 1 and self.is_too_large_to_compare:
            notes.append(f"The parts were not compared: there are over {_MOST_COMPARED:,} tokens.")
        if (facts := self.model_facts) and facts.model_shifts is False:
            notes.append(
                "The labels are shifted already. That is wrong for a model that shifts them "
                "itself, as those of transformers do, and the file cannot tell which you use."
            )
        return notes

    @property
    def is_too_large_to_compare(self) -> bool:
        return bool(self.stored.shards) and len(self.stored.ids) > _MOST_COMPARED

    @cached_property
    def cut_count(self) -> int:
        return 0 if self.stored.shards else super().cut_count

    @property
    def rows_by_length(self) -> Ints | None:
        if not self.stored.shards:
            return super().rows_by_length
        # Every block but the last is full, and there may be billions.
        last, full = self.item_count - 1, int(self.item_lengths[0])
        counts = np.zeros(full + 1, np.int64)
        counts[full] = self.epoch.edges[-1]
        if self.epoch.edges[-1] == self.item_count or self.locate(last):
            counts[full] -= 1
            counts[self.item_lengths[last]] += 1
        return counts

    @cached_property
    def cell_count(self) -> int:
        if not self.stored.shards or not self.batch_count:
            return super().cell_count
        last, rows = self.item_count - 1, int(self.epoch.edges[-1])
        full, short = self.widths(self.item_lengths[np.array([0, last])], np.arange(3)).tolist()
        located = self.locate(last) if short < full else None
        is_alone = located is not None and len(self.epoch.items(located[0])) == 1
        return int(full * (rows - 1) + (short if is_alone else full))

    def describe(self) -> dict[str, Any]:
        id_counts, offsets = self.stored.id_counts, self.documents.offsets
        described = super().describe() | {
            "distinct_tokens": int(np.count_nonzero(id_counts.counts)),
            "vocabulary_size": self.vocabulary_size,
            "largest_id": id_counts.largest,
            "documents": None if offsets is None else len(offsets) - 1,
        }
        if offsets is not None:
            lengths = np.diff(offsets)
            described["document_lengths"] = {
                "shortest": int(lengths.min()),
                "median": float(np.median(lengths)),
                "longest": int(lengths.max()),
            }
        return described

    def trail(self) -> list[str]:
        rows, _, batches = super().trail()
        return [rows, counted(len(self.stored.ids), "token"), batches]

    def resolved(self) -> Mapping[str, str]:
        known = {
            "eos_id": ", ".join(map(str, self.specials.end)),
            "vocab_size": self.vocabulary_size,
        }
        stated = {name: str(value) for name, value in known.items() if value}
        return {**super().resolved(), **stated, "tokenizer": "none"}

    def choices(self) -> Mapping[str, Any]:
        return {"part": tuple(self.parts.rows)}

    def unused_settings(self) -> frozenset[str]:
        unused = {"sos", "eos", "lowercase", "examples", "time_column", "series_column"}
        if self.stored.shards:
            unused |= {"first_rows"}
        if self.stored.side_fields or self.stored.labels or "attention_mask" in self.stored.fields:
            unused |= {"pack"}
        return super().unused_settings() - {"eos_id", "vocab_size"} | unused


def build_id_feed(
    stored: StoredIds, recipe: Recipe, stages: Stages, subwords: Subwords | None
) -> IdFeed:
    vocabulary = subwords or NumberedIds(_table_size(stored), SpecialIds())
    source = stages.run(_source, stored, vocabulary)
    text = build_text_feed(source, recipe.changed(sos=False, eos=False), stages, vocabulary)
    specials = _specials(vocabulary.specials, recipe.facts)
    return text.extended(
        IdFeed,
        recipe=recipe,
        # Each id stands for itself, even one that the table lacks.
        id_of_code=lazy_ints(len(source.tokens), positions),
        framing=replace(text.framing, pad_id=pad_id_of(specials)),
        stored=stored,
        finder=stages.run(DocumentFinder, stored, specials),
    )


def _source(stored: StoredIds, vocabulary: Subwords) -> StoredSource:
    if isinstance(vocabulary, NumberedIds):
        tokens = pl.int_range(len(vocabulary), eager=True).cast(pl.String)
    else:
        tokens = pl.Series(vocabulary.tokens(), dtype=pl.String)
    fields = stored.fields
    if stored.shards:
        fields = {"targets": TokenField(stored.ids[1:], Role.LABELS, IGNORED_TARGET)}
    return StoredSource(
        stored.ids,
        stored.offsets,
        tokens,
        fields,
        bool(stored.shards),
        stored.notes,
        side_fields=stored.side_fields,
        labels=stored.labels,
        stored=stored,
    )


def _table_size(stored: StoredIds) -> int:
    if not stored.shards:
        return max(len(stored.id_counts.counts), 1)
    return min(max(256**shard.dtype.itemsize for shard in stored.shards), _USUAL_IDS)


def _specials(specials: SpecialIds, facts: Facts) -> SpecialIds:
    if not facts.eos_id:
        return specials
    return replace(specials, end=facts.eos_id, all=specials.all.union(facts.eos_id))
