"""The text pipeline for chats: a template before the tokenizer, and labels after it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from batchlens.core.arrays import CACHED_ROWS, Array, Ints
from batchlens.core.batch import Batch, Field, Role
from batchlens.core.batch.origin import Origin
from batchlens.core.chat.template import ChatTemplate
from batchlens.core.errors import InputError, Remedy
from batchlens.core.lexicon import Subwords, chat_format_of
from batchlens.core.order.epoch import plan_epoch
from batchlens.core.recipe import Recipe
from batchlens.core.recipe.settings.facts import Facts
from batchlens.core.recipe.settings.text import TrainOn
from batchlens.core.recipe.stages import Stages
from batchlens.core.text.building import build_text_feed
from batchlens.core.text.chat_inspection import ChatInspection
from batchlens.core.text.chat_rendering import render_chats
from batchlens.core.text.chat_tokens import ChatTokens, tokenize_chats
from batchlens.core.text.chats import PAIR_SIDES, Chats
from batchlens.core.text.classes import IGNORED_TARGET
from batchlens.core.text.corpus import Corpus
from batchlens.core.text.feed import TextFeed
from batchlens.core.text.padding import Framing
from batchlens.core.text.rows import RowSpans
from batchlens.core.text.token_source import TokenField, TokenSource
from batchlens.core.text.vocabulary import Vocabulary, specials_alone

# For a tokenizer with no template. Chats get a line for each turn, and other records their texts.
_PLAIN_TEXTS = """\
{%- for message in messages %}
    {%- set before = "" if loop.first else messages[loop.index0 - 1].content %}
    {%- set is_spaced = before.endswith((" ", "\\n")) or message.content.startswith((" ", "\\n")) %}
    {{- "\\n" if before and not is_spaced }}
    {{- message.content }}
{%- endfor %}"""
_PLAIN_TURNS = """\
{%- for key, value in [("tools", tools), ("documents", documents)] if value %}
    {{- key + ": " + value | tojson + "\\n" }}
{%- endfor %}
{%- for message in messages %}
    {{- "\\n" if not loop.first }}
    {{- message.role + ":" }}
    {%- set said = message.content %}
    {%- set is_list = said is iterable and said is not string and said is not mapping %}
    {%- set parts = said | list if is_list else [said] %}
    {%- for part in [message.reasoning_content] + parts if part or part is number %}
        {%- if part is string %}{{ " " + part }}
        {%- elif part.text or part.type %}{{ " " ~ (part.text or "<" ~ part.type ~ ">") }}
        {%- else %}{{ " " + part | tojson }}{% endif %}
    {%- endfor %}
    {%- for call in message.tool_calls or [message.function_call] if call %}
        {{- " " + (call.function or call) | tojson }}
    {%- endfor %}
{%- endfor %}
{{- "\\nassistant:" if add_generation_prompt }}"""


@dataclass(frozen=True, eq=False)
class ChatFeed(TextFeed):
    chat_tokens: ChatTokens
    has_template: bool

    @cached_property
    def chats(self) -> ChatInspection:
        return ChatInspection(self, self, self.chat_tokens, self.has_template)

    @property
    def facts(self) -> Facts:
        return Facts(task="causal-lm", model_shifts=True)

    @property
    def model_facts(self) -> Facts:
        return self.facts

    def framing_of(self, field: TokenField) -> Framing:
        framing = super().framing_of(field)
        prefix = self.framing.prefix if self.recipe.chatting.train_on == "all" else framing.prefix
        return replace(framing, prefix=prefix, suffix=self.framing.suffix)

    def describe(self) -> dict[str, Any]:
        return {**super().describe(), "chat": self.chats.describe()}

    def trail(self) -> list[str]:
        first, *rest = super().trail()
        noun = "pair" if self.chat_tokens.rendered.chats.are_pairs else "chat"
        return [first.replace("example", noun), *rest]

    def resolved(self) -> Mapping[str, str]:
        return {**super().resolved(), **({} if self.has_template else {"chat_template": "none"})}

    def unused_settings(self) -> frozenset[str]:
        chats = self.chat_tokens.rendered.chats
        unused = super().unused_settings() - {"chat_template", "train_on", "text_column"}
        unused |= {"sos", "eos"} if self.has_template else set()
        return unused | ({"pack"} if chats.are_pairs or chats.labels is not None else set())


@dataclass(frozen=True, eq=False)
class PairFeed(ChatFeed):
    """An example is the chosen chat and the rejected one, end to end. Each gets its own row."""

    # The same tokens, with an example for each chat.
    sides: TextFeed

    @cached_property
    def full_lengths(self) -> Ints:
        return self.sides.full_lengths

    @cached_property
    def steps_cut(self) -> Ints:
        cut: Ints = self.sides.steps_cut.reshape(-1, 2).sum(axis=1)
        return cut

    @cached_property
    def chats(self) -> ChatInspection:
        return ChatInspection(self, self.sides, self.chat_tokens, self.has_template)

    def origin(
        self, batch: Batch, row: int, step: int | None = None, field: str | None = None
    ) -> Origin | None:
        assert batch.items is not None
        side = int((field or "").startswith(PAIR_SIDES[1]))
        origin = self.sides.origin(replace(batch, items=2 * batch.items + side), row, step)
        return origin and replace(origin, row=origin.row // 2)

    def field_of(self, name: str, values: Array) -> Field:
        side, _, own = name.partition("_")
        return replace(super().field_of(own, values), name=name, text=PAIR_SIDES.index(side))

    def field_cut(self, item: int) -> str:
        return f"{PAIR_SIDES[self.sides.steps_cut[2 * item : 2 * item + 2].argmax()]}_input_ids"

    def step_of(self, item: int, width: int, example: int, index: int) -> tuple[str, int | None]:
        chosen = int(self.sides.tokenized.lengths[2 * example])
        side = int(index >= chosen)
        found = self.sides.step_of(
            2 * item + side, width, 2 * example + side, index - side * chosen
        )
        return f"{PAIR_SIDES[side]}_{found[0]}", found[1]

    def padded(self, items: Ints, edges: Ints) -> list[dict[str, Array]]:
        both = self.sides.padded((2 * items[:, None] + np.arange(2)).ravel(), 2 * edges)
        return [
            {
                f"{side}_{name}": np.ascontiguousarray(values[number::2])
                for number, side in enumerate(PAIR_SIDES)
                for name, values in batch.items()
            }
            for batch in both
        ]


def build_chat_feed(
    chats: Chats,
    recipe: Recipe,
    stages: Stages,
    given: Vocabulary | Subwords | None,
    source: str | None,
) -> TextFeed:
    """`source` is the Jinja of a template that takes the place of the tokenizer's."""
    subwords = None if isinstance(given, Vocabulary) else given
    format = chat_format_of(specials_alone(recipe.vocabulary) if given is None else given)
    own = None if recipe.chatting.chat_template == "none" else ChatTemplate.of(format, source)
    plain = ChatTemplate(
        _PLAIN_TURNS if chats.has_turns else _PLAIN_TEXTS, (*format.tokens.items(),)
    )
    rendered = stages.run(render_chats, chats, own or plain)
    tokens = stages.run(tokenize_chats, rendered, recipe.tokenizing, subwords)
    if own and not len(tokens.source.codes):
        raise InputError("The chat template writes nothing for these chats. Give another one.")
    examples = stages.run(_as_pairs, tokens.source) if chats.are_pairs else tokens.source
    # A template writes its own start and end tokens.
    text = build_text_feed(
        examples, recipe.changed(sos=False, eos=False) if own else recipe, stages, given
    )
    labelled = stages.run(_labelled, examples, tokens, recipe.chatting.train_on, text.id_of_code)
    feed = text.extended(
        ChatFeed, recipe=recipe, tokenized=labelled, chat_tokens=tokens, has_template=bool(own)
    )
    if recipe.padding.pack != "none" and (chats.are_pairs or chats.labels is not None):
        raise InputError(
            "Preference data cannot be packed, since its loss is worked out for each example. "
            "Leave out --pack.",
            [Remedy("Do not pack", {"pack": "none"})],
        )
    return _with_sides(feed) if chats.are_pairs else feed


def _as_pairs(source: TokenSource) -> TokenSource:
    assert source.corpus is not None
    texts = source.corpus.texts
    joined = texts.gather_every(2) + "\n" + texts.gather_every(2, offset=1)
    corpus = Corpus(joined, source.corpus.lines[::2], notes=source.notes)
    return replace(source, offsets=source.offsets[::2], corpus=corpus, cuts={})


def _labelled(
    source: TokenSource, tokens: ChatTokens, train_on: TrainOn, id_of_code: Ints
) -> TokenSource:
    labels = np.empty(len(source.codes), np.int32)
    trained = tokens.trained(train_on).flags(len(labels))
    for start in range(0, len(labels), CACHED_ROWS):
        some = slice(start, start + CACHED_ROWS)
        labels[some] = np.where(trained[some], id_of_code.take(source.codes[some]), IGNORED_TARGET)
    fields = {"labels": TokenField(labels, Role.LABELS, IGNORED_TARGET)}
    good = tokens.rendered.chats.labels
    return replace(source, fields=fields, labels=None if good is None else ("label", good))


def _with_sides(pairs: ChatFeed) -> PairFeed:
    source, part = pairs.chat_tokens.source, pairs.recipe.splitting.part
    assert pairs.rows.examples is not None
    chats = (2 * pairs.rows.examples[:, None] + np.arange(2)).ravel()
    rows = RowSpans(source.offsets[chats], source.lengths[chats], chats)
    sides = replace(
        pairs,
        tokenized=replace(source, fields=pairs.tokenized.fields),
        parts=replace(pairs.parts, rows={part: rows}),
        kept_lengths=pairs.framing.kept_lengths(rows.lengths),
    )
    longer = sides.kept_lengths.reshape(-1, 2).max(axis=1)
    epoch = plan_epoch(len(longer), longer, pairs.recipe.ordering)
    return pairs.extended(PairFeed, sides=sides, kept_lengths=longer, epoch=epoch)
