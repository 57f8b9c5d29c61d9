"""Batches that someone else built: opened from a file, recorded, or passed in."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

from batchlens.core.batch import Batch
from batchlens.core.captured.interpretation import Interpretation, take_sample
from batchlens.core.captured.item_runs import ItemRun
from batchlens.core.captured.sources import Sampling
from batchlens.core.feed import Feed
from batchlens.core.lexicon import Lexicon, SpecialIds
from batchlens.core.recipe import Recipe
from batchlens.core.recipe.settings.declaration import Kind
from batchlens.core.recipe.settings.facts import Facts, fact_text

_FOR_TEXT = frozenset(
    {"tokenizer", "pad_id", "bos_id", "eos_id", "vocab_size", "ignore_id", "model_shifts"}
    | {"absolute_positions", "max_positions", "stop_id"}
)


class CapturedFeed(Feed):
    kind = Kind.BATCHES

    def __init__(
        self,
        batches: Sequence[Batch],
        recipe: Recipe,
        lexicon: Lexicon | None = None,
        held_out: Sequence[Batch] | None = None,
        *,
        sampling: Sampling | None = None,
        held_out_sampling: Sampling | None = None,
        passes: Sequence[int] | None = None,
        ranks: Sequence[int] | None = None,
        titles: Sequence[str] | None = None,
        notes: Sequence[str] = (),
        defaults: Mapping[str, object] | None = None,
        in_runs: Callable[[], Iterable[Batch | ItemRun]] | None = None,
    ) -> None:
        """`batches` and `held_out` are as `to_batch` makes them, and may be read lazily.

        Batches with equal `passes` belong to one pass over the data. `ranks` gives each batch's,
        where all the ranks of a run are there. `titles` name each batch, `notes` extend the trail,
        and `defaults` are facts that hold unless the recipe sets them. `in_runs` gives all of
        `batches` in order, with like items joined.
        """
        self.batches, self.held_out = batches, held_out
        self.in_runs = in_runs or (lambda: batches)
        self.held_out_sampling = held_out_sampling or Sampling()
        self.recipe = recipe
        self.sampling = sampling or Sampling()
        self.passes, self.ranks, self.titles, self.notes = passes, ranks, titles, notes
        self._lexicon = lexicon
        stated = recipe.options()
        self._defaults = {n: v for n, v in (defaults or {}).items() if n not in stated}
        self.interpretation = Interpretation(
            take_sample(iter(batches)),
            recipe.changed(**self._defaults).facts,
            lexicon,
            of_items=self.sampling.of_items,
        )

    @property
    def facts(self) -> Facts:
        """The stated facts, filled in from the tokenizer and from what the batches prove."""
        return self.interpretation.facts

    @property
    def of_items(self) -> bool:
        return self.sampling.of_items

    def title_of(self, index: int) -> str:
        return self.titles[index] if self.titles else ""

    @property
    def batch_count(self) -> int:
        return len(self.batches)

    def batch(self, index: int) -> Batch:
        return self.interpretation.apply(self.batches[index])

    @property
    def lexicon(self) -> Lexicon | None:
        return self._lexicon

    @cached_property
    def specials(self) -> SpecialIds:
        own, facts = super().specials, self.facts
        stated = {i for i in (facts.pad_id, facts.bos_id, *facts.eos_id) if i is not None}
        return SpecialIds(facts.pad_id, own.unknown, facts.bos_id, facts.eos_id, own.all | stated)

    def resolved(self) -> Mapping[str, str]:
        return {
            name: f"{fact_text(value)} ({origin})"
            for origin, found in (
                ("recorded", self._defaults),
                ("tokenizer", self.interpretation.from_tokenizer),
                ("inferred", self.interpretation.inferred),
            )
            for name, value in found.items()
        }

    def unused_settings(self) -> frozenset[str]:
        unset = _FOR_TEXT.difference(self.recipe.options())
        return frozenset() if self.interpretation.may_hold_text else unset

    def describe(self) -> dict[str, Any]:
        count = self.batch_count
        return {
            "kind": self.kind,
            "batches": count,
            "last_batch_size": self.batch(count - 1).size if count else 0,
            "fields": {
                field.name: {
                    "role": field.role,
                    "dtype": field.dtype,
                    "shape": list(field.values.shape),
                    "axes": list(field.axes),
                }
                for field in (self.batch(0).fields if count else ())
            },
            "facts": dict(self.resolved()),
        }

    def trail(self) -> list[str]:
        return [self.sampling.phrase(self.batch_count), *self.notes]
