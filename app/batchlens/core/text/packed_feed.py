"""A text feed whose rows hold several examples each, with `position_ids` that restart at each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from batchlens.core.arrays import Array, Ints
from batchlens.core.batch import Role
from batchlens.core.errors import InputError, Remedy
from batchlens.core.order.epoch import plan_epoch
from batchlens.core.recipe.settings.facts import Facts
from batchlens.core.recipe.stages import Stages
from batchlens.core.stretches import spread
from batchlens.core.text.feed import TextFeed
from batchlens.core.text.packing import Packs, pack_best_fit, pack_wrapped
from batchlens.core.text.padding import Framing, pad_batches
from batchlens.core.wording import counted, percent

if TYPE_CHECKING:
    from batchlens.core.text.chat_inspection import ChatInspection

DEFAULT_PACKED_LENGTH = 1024


@dataclass(frozen=True, eq=False)
class PackedFeed(TextFeed):
    """An item is a packed row. `rows` still has one entry for each example."""

    examples: TextFeed
    packs: Packs

    @property
    def unpacked(self) -> TextFeed:
        return self.examples

    @property
    def item_count(self) -> int:
        return len(self.packs.row_lengths)

    @cached_property
    def steps_cut(self) -> Ints:
        return np.add.reduceat(self.unpacked.steps_cut[self.packs.examples], self.packs.edges[:-1])

    @property
    def facts(self) -> Facts:
        return self.unpacked.facts

    @property
    def model_facts(self) -> Facts | None:
        return self.unpacked.model_facts

    @cached_property
    def chats(self) -> "ChatInspection | None":
        return self.unpacked.chats and replace(self.unpacked.chats, feed=self)

    def padded(self, items: Ints, edges: Ints) -> list[dict[str, Array]]:
        packs, source = self.packs, self.tokenized
        pieces = spread(packs.edges[items], packs.edges[items + 1] - packs.edges[items])
        positions = spread(np.zeros_like(pieces), packs.lengths[pieces])
        ids = self._steps(source.codes, self.id_of_code, self.unpacked.framing, pieces)
        flat = {"input_ids": (ids, self.framing.pad_id)}
        for name, field in source.fields.items():
            lookup = self.id_of_code if field.holds_codes else None
            values = self._steps(field.values, lookup, self.unpacked.framing_of(field), pieces)
            if field.role is Role.LABELS:
                # Or the end of one example would learn to predict the start of another.
                values[positions == 0] = field.filler
            flat[name] = (values, field.filler)
        flat["position_ids"] = (positions, 0)
        lengths = self.item_lengths[items]
        rows = np.cumsum(lengths) - lengths, lengths, edges
        batches: list[dict[str, Array]] = [{} for _ in edges[1:]]
        for name, (values, filler) in flat.items():
            padded = pad_batches(values, None, *rows, self.framing.filled_with(filler))
            for batch, (array, mask) in zip(batches, padded, strict=True):
                batch[name] = array
                batch.setdefault("attention_mask", mask)
        return batches

    def _steps(self, values: Ints, lookup: Ints | None, framing: Framing, pieces: Ints) -> Ints:
        """The pieces end to end, with the tokens that `framing` adds to their examples."""
        examples, counts = self.packs.examples[pieces], self.packs.lengths[pieces]
        starts, lengths = self.rows.starts[examples], self.rows.lengths[examples]
        indices = spread(self._first_indices(pieces), counts)
        taken = values.take(starts.repeat(counts) + indices, mode="clip")
        steps: Ints = (taken if lookup is None else lookup.take(taken)).astype(np.int64)
        if framing.rules.keep_eos and framing.rules.cut_side == "right":
            lengths = lengths - self.unpacked.steps_cut[examples]
        from_start, past_end = indices + len(framing.prefix), indices - lengths.repeat(counts)
        for added, offsets in (framing.prefix, from_start), (framing.suffix, past_end):
            for offset, token_id in enumerate(added):
                steps[offsets == offset] = token_id
        return steps

    def _first_indices(self, pieces: Ints) -> Ints:
        """Which of its example's own tokens each piece begins with; below 0 for an added one."""
        framing, first = self.unpacked.framing, self.packs.skips[pieces]
        if framing.rules.cut_side == "left":
            first = first + self.unpacked.steps_cut[self.packs.examples[pieces]]
        return first - len(framing.prefix)

    def stretches(self, item: int, width: int) -> Sequence[tuple[int, range, int]]:
        packs = self.packs
        pieces = np.arange(*packs.edges[item : item + 2])
        steps = packs.steps_before[pieces] - packs.steps_before[pieces[0]]
        if self.framing.rules.pad_side == "left":
            steps += max(width - self.item_lengths[item], 0)
        assert self.rows.examples is not None
        examples, firsts = self.rows.examples[packs.examples[pieces]], self._first_indices(pieces)
        found = np.column_stack([examples, firsts, firsts + packs.lengths[pieces], steps]).tolist()
        return [(example, range(first, stop), step) for example, first, stop, step in found]

    def surviving(self, example: int) -> range:
        return self.unpacked.surviving(example)

    def examples_in(self, item: int) -> Ints:
        return np.array([example for example, _, _ in self.stretches(item, 0)])

    def item_of(self, example: int, index: int = 0) -> int | None:
        number, packs = self.unpacked.item_of(example), self.packs
        if number is None or not len(pieces := np.flatnonzero(packs.examples == number)):
            return None
        piece = pieces[np.count_nonzero(self._first_indices(pieces[1:]) <= index)]
        return int(np.searchsorted(packs.edges, piece, side="right")) - 1

    def costs(self) -> list[str]:
        cost = self._cost()
        sentences = [
            f"Packing puts {counted(len(self.rows.starts), 'example')} in "
            f"{counted(self.item_count, 'row')}. Padding is {percent(cost['padding'])} of the "
            f"cells; it would be {percent(cost['padding_unpacked'])} without packing."
        ]
        if split := int(cost["examples_split"]):
            sentences.append(f"Wrapping splits {counted(split, 'example')} between rows.")
        return sentences

    def _cost(self) -> dict[str, float]:
        ordering, packs = self.recipe.ordering, self.packs
        lengths = self.framing.kept_lengths(self.unpacked.full_lengths)
        plain = plan_epoch(len(lengths), lengths, ordering)
        cells = self.framing.cell_count(lengths, plain)
        return {
            "rows": self.item_count,
            "padding": _empty_share(self.item_lengths[self.epoch.order], self.cell_count),
            "padding_unpacked": _empty_share(lengths[plain.order], cells),
            "examples_split": len(np.unique(packs.examples[packs.skips > 0])),
            "tokens_cut": int(self.steps_cut.sum()),
        }

    def describe(self) -> dict[str, Any]:
        return {**self.unpacked.describe(), **super().describe(), "packing": self._cost()}

    def trail(self) -> list[str]:
        rows = counted(self.item_count, "packed row")
        return [*self.unpacked.trail()[:-1], rows, super().trail()[-1]]

    def resolved(self) -> Mapping[str, str]:
        return {**self.unpacked.resolved(), "max_length": str(self.framing.rules.max_length)}

    def unused_settings(self) -> frozenset[str]:
        return self.unpacked.unused_settings()


def pack_feed(feed: TextFeed, stages: Stages) -> TextFeed:
    """The feed itself, unless its recipe asks for packing and it can be packed."""
    rules, ordering = feed.recipe.padding, feed.recipe.ordering
    if rules.pack == "none" or "pack" in feed.unused_settings():
        return feed
    if feed.classes is not None:
        raise InputError(
            "Each of these examples has a class, so it needs a row of its own. "
            "Leave out --pack, or leave out the classes with --label-column none.",
            [Remedy("Do not pack", {"pack": "none"})],
        )
    width, is_wrapped = rules.max_length or DEFAULT_PACKED_LENGTH, rules.pack == "wrapped"
    cutting = replace(feed.framing, rules=replace(rules, max_length=None if is_wrapped else width))
    kept = stages.run(_kept_lengths, cutting, feed.rows.lengths)
    packs = stages.run(pack_wrapped if is_wrapped else pack_best_fit, kept, width)
    return feed.extended(
        PackedFeed,
        framing=Framing((), (), feed.framing.pad_id, replace(rules, max_length=width)),
        kept_lengths=packs.row_lengths,
        epoch=plan_epoch(len(packs.row_lengths), packs.row_lengths, ordering),
        examples=replace(feed, framing=cutting, kept_lengths=kept),
        packs=packs,
    )


def _kept_lengths(framing: Framing, lengths: Ints) -> Ints:
    return framing.kept_lengths(lengths)


def _empty_share(lengths: Ints, cells: int) -> float:
    return float(1 - lengths.sum() / cells) if cells else 0.0
