"""A feed's chats as a person looks at them: one at a time, and counted by role."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from batchlens.core.arrays import Bools, Ints
from batchlens.core.chat.layout import Flaw, lay_out
from batchlens.core.chat.shown import ChatPiece, RoleCount, ShownChat
from batchlens.core.chat.template import ChatTemplate
from batchlens.core.stretches import spread
from batchlens.core.text.chat_tokens import ChatTokens, disjoint, tokens_over
from batchlens.core.text.chats import PAIR_SIDES
from batchlens.core.text.feed import TextFeed
from batchlens.core.text.tokenizers import token_spans
from batchlens.core.wording import counted, percent


@dataclass(frozen=True, eq=False)
class ChatInspection:
    """Implements `FedChats`."""

    feed: TextFeed
    # The same chats, one to a row.
    singles: TextFeed
    tokens: ChatTokens
    has_template: bool

    @property
    def template(self) -> ChatTemplate:
        return self.tokens.rendered.template

    def pieces(self, item: int, width: int) -> Sequence[ChatPiece]:
        found = [("input_ids", each) for each in self.feed.stretches(item, width)]
        if self.tokens.rendered.chats.are_pairs:
            found = [
                (f"{side}_input_ids", self.singles.stretches(2 * item + number, width)[0])
                for number, side in enumerate(PAIR_SIDES)
            ]
        added = len(self.singles.framing.prefix)
        return [
            ChatPiece(chat, field, range(own.start + added, own.stop + added), step)
            for field, (chat, own, step) in found
        ]

    def shown(self, chat: int, template: str | None = None) -> ShownChat:
        feed, chats, framing = self.singles, self.tokens.rendered.chats, self.singles.framing
        used = self.template
        if template is not None:
            used = replace(used, source=template, source_for_tools=None)
            framing = replace(framing, prefix=(), suffix=())
        layout, train_on = lay_out(used, chats.chat(chat)), feed.recipe.chatting.train_on
        own = feed.encode(layout.text)[1]
        spans = token_spans(layout.text, feed.recipe.tokenizing, feed.subwords)
        letters = np.array(spans, np.int64).reshape(-1, 2).clip(max=len(layout.text))
        starts, stops = np.maximum.accumulate(letters).T
        answers = [a[:2] for a, last in layout.trained_answers() if last or train_on == "answers"]
        ranges = tokens_over(starts, stops, *np.array(answers, np.int64).reshape(-1, 2).T)
        trained = disjoint(*ranges).flags(len(own)) | (train_on == "all")
        turn_starts = np.searchsorted(stops, [turn.start for turn in layout.turns], side="right")
        turns = np.searchsorted(turn_starts, np.arange(len(own)), side="right").clip(1) - 1

        def framed(values: Any, before: int, after: int) -> Any:
            added = len(framing.prefix), len(framing.suffix)
            return np.pad(values, added, constant_values=(before, after))

        ids = np.array([*framing.prefix, *own, *framing.suffix], np.int64)
        kept = int(framing.kept_lengths(np.array([len(own)]))[0])
        first = len(ids) - kept if framing.rules.cut_side == "left" else 0
        return ShownChat(
            layout,
            int(chats.lines[chat]),
            ids,
            framed(starts, 0, len(layout.text)),
            framed(stops, 0, len(layout.text)),
            framed(turns, 0, len(layout.turns) - 1),
            framed(trained, train_on == "all", True),
            range(first, first + kept),
        )

    @cached_property
    def _kept(self) -> tuple[Bools, Ints, Ints]:
        """For each chat: whether it is in the part, and which of the codes truncation leaves."""
        source = self.tokens.source
        is_in = np.zeros(len(source.lengths), np.bool_)
        is_in[self.singles.rows.examples] = True
        firsts, stops = self.singles.framing.surviving(source.lengths)
        return is_in, source.offsets[:-1] + firsts, source.offsets[:-1] + stops

    def role_counts(self) -> Sequence[RoleCount]:
        return self._role_counts

    @cached_property
    def _role_counts(self) -> list[RoleCount]:
        tokens, (is_in, kept_starts, kept_stops) = self.tokens, self._kept
        chat = tokens.rendered.turns["chat"].to_numpy()
        edges = np.append(tokens.turn_starts, len(tokens.source.codes))
        low, high = (
            each.clip(kept_starts[chat], kept_stops[chat]) for each in (edges[:-1], edges[1:])
        )
        before = tokens.trained(self.feed.recipe.chatting.train_on).count_before
        table = tokens.rendered.turns.select("role").with_columns(
            tokens=pl.Series(high - low),
            trained=pl.Series(before(high) - before(low)),
            cut=pl.Series(np.diff(edges) - (high - low)),
        )
        sums = table.filter(is_in[chat]).group_by("role", maintain_order=True).sum()
        return [RoleCount(*row) for row in sums.iter_rows()]

    def answers(self) -> tuple[Ints, Ints, Ints]:
        """Of each answer that is to be trained: its chat, its tokens, and those that are kept."""
        tokens, (is_in, kept_starts, kept_stops) = self.tokens, self._kept
        train_on = self.feed.recipe.chatting.train_on
        chosen = tokens.chosen_answers(train_on) & is_in[tokens.answer_chats]
        chat = tokens.answer_chats[chosen]
        starts, stops = tokens.answer_starts[chosen], tokens.answer_stops[chosen]
        left = np.minimum(stops, kept_stops[chat]) - np.maximum(starts, kept_starts[chat])
        return chat, stops - starts, left.clip(0)

    def with_flaw(self, flaw: Flaw) -> Ints:
        """The chats of the part that have it."""
        return np.flatnonzero(self._kept[0] & self.tokens.rendered.with_flaw(flaw))

    def matching(self, pattern: str) -> Ints:
        """The chats of the part in whose rendered text a Polars pattern is found."""
        matches = self.tokens.rendered.texts.str.contains(pattern).to_numpy()
        return np.flatnonzero(self._kept[0] & matches)

    def identical_pairs(self) -> Ints:
        """The chosen side of each pair of the part whose sides are the same, as they are cut."""
        is_in, starts, stops = self._kept
        lengths, codes = stops - starts, self.tokens.source.codes
        alike = 2 * np.flatnonzero(is_in[::2] & (lengths[::2] == lengths[1::2]))
        chosen, rejected = (codes[spread(starts[alike + side], lengths[alike])] for side in (0, 1))
        return np.setdiff1d(alike, alike.repeat(lengths[alike])[chosen != rejected])

    @cached_property
    def _counts(self) -> dict[str, int]:
        chat, lengths, left = self.answers()
        untrained = len(self.singles.rows.starts) - len(np.unique(chat[left > 0]))
        return {
            "answers": len(chat),
            "answers_cut": int(np.count_nonzero(left < lengths)),
            "tokens_cut": int(self.singles.steps_cut.sum()),
            "untrained_chats": 0 if self.feed.recipe.chatting.train_on == "all" else untrained,
            "incomplete_chats": len(self.with_flaw(Flaw.INCOMPLETE)),
            "simplified_chats": len(self.with_flaw(Flaw.SIMPLIFIED)),
        }

    def describe(self) -> dict[str, Any]:
        roles = {role: {"tokens": n, "trained": t} for role, n, t, _ in self.role_counts()}
        return {"has_template": self.has_template, "roles": roles, **self._counts}

    def costs(self) -> Sequence[str]:
        counts, sentences = self._counts, []
        if lost := counts["tokens_cut"]:
            sentences.append(
                f"Truncation at {self.singles.framing.rules.max_length:,} cuts "
                f"{counts['answers_cut']:,} of {counted(counts['answers'], 'answer')} and loses "
                f"{counted(lost, 'token')} ({percent(lost / self.singles.full_lengths.sum())})."
            )
        wordings = {
            "untrained_chats": "Nothing is trained in {}.",
            "incomplete_chats": "The template leaves out a text, a tool call or the tools in {}.",
            "simplified_chats": "The template fails on {} as written, so absent content was made "
            "empty, text parts were joined and tool arguments were parsed.",
        }
        sentences += [
            wording.format(counted(counts[key], "chat"))
            for key, wording in wordings.items()
            if counts[key]
        ]
        return [*sentences, *self.feed.costs()]
