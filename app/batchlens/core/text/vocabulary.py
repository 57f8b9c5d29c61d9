"""A vocabulary gives each known token an id, and every other token the id of <unk>.

From "b a b" it is <pad> 0, <unk> 1, <sos> 2, <eos> 3, a 4, b 5, and "a c" becomes [4, 1].
An id is a pointer into an embedding table: that b is 5 and a is 4 says nothing about either.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl

from batchlens.core.arrays import CACHED_ROWS, Ints
from batchlens.core.errors import InputError, Remedy
from batchlens.core.lexicon import SpecialIds
from batchlens.core.recipe.settings.text import SPECIALS, VocabularyRules
from batchlens.core.runtime.progress import allow_cancel
from batchlens.core.text.rows import TextParts
from batchlens.core.wording import visible

SPECIAL_TOKENS = tuple(f"<{name}>" for name in SPECIALS)
_NO_ID = -1
_MOST_NAMED = 5

# Each special token's text and id.
Reserved = tuple[tuple[str, int], ...]


def numbered(names: Sequence[str]) -> dict[str, int]:
    return {name: token_id for token_id, name in enumerate(names)}


@dataclass(frozen=True, eq=False)
class Vocabulary:
    # Each token's text, by id.
    tokens: pl.Series
    # What goes between tokens when they are decoded.
    joiner: str = " "
    # Built from a corpus by the recipe's rules, and not loaded from a file.
    is_counted: bool = False
    # Those of "pad", "unk", "sos" and "eos" that it has.
    id_of_special: Mapping[str, int] = field(default_factory=lambda: numbered(SPECIALS))

    @cached_property
    def specials(self) -> SpecialIds:
        pad, unknown, start, end = map(self.id_of_special.get, SPECIALS)
        ends = () if end is None else (end,)
        return SpecialIds(pad, unknown, start, ends, frozenset(self.id_of_special.values()))

    @property
    def reserved(self) -> Reserved:
        return tuple((self.tokens[token_id], token_id) for token_id in self.id_of_special.values())

    def with_specials(self, names: tuple[str, ...]) -> "Vocabulary":
        """The other special tokens keep their ids, as ordinary tokens."""
        kept = {name: token_id for name, token_id in self.id_of_special.items() if name in names}
        return replace(self, id_of_special=kept)

    def __len__(self) -> int:
        return len(self.tokens)

    def token(self, token_id: int) -> str | None:
        return self.tokens[token_id] if 0 <= token_id < len(self) else None

    def encode(self, tokens: pl.Series) -> Ints:
        known = self.tokens.is_in(tokens.implode()).arg_true()
        unknown = self.id_of_special.get("unk", _NO_ID)
        ids = tokens.replace_strict(
            self.tokens.gather(known), known, default=unknown, return_dtype=pl.Int64
        ).to_numpy()
        if (ids == _NO_ID).any():
            advice = "Add unk to --specials." if self.is_counted else 'Give it a "<unk>".'
            raise InputError(f"{_without_ids(tokens.filter(ids == _NO_ID))} {advice}")
        return ids

    def decode(self, ids: Sequence[int]) -> str:
        tokens = (self.token(int(token_id)) for token_id in ids)
        return self.joiner.join("<unk>" if token is None else token for token in tokens)


@dataclass(frozen=True, eq=False)
class TokenCounts:
    """How often each code occurs in the training part, which is all that a vocabulary may see."""

    parts: TextParts
    reserved: Reserved

    @property
    def counts(self) -> Ints:
        return self.parts.counts["train"]

    @cached_property
    def special_ids(self) -> dict[int, int]:
        """The code of each special token that the text itself holds, to its id."""
        tokens, ids = self.parts.source.tokens, dict(self.reserved)
        codes = tokens.is_in(list(ids)).arg_true().to_list() if ids else []
        return {code: ids[tokens[code]] for code in codes}

    @cached_property
    def by_code_point(self) -> Ints:
        """The codes that could get an id of their own."""
        candidate = self.counts > 0
        candidate[list(self.special_ids)] = False
        order = self.parts.source.code_point_order
        return order[candidate[order]]

    @cached_property
    def by_frequency(self) -> Ints:
        """The same codes, commonest first; ties stay in code-point order."""
        return self.by_code_point[np.argsort(-self.counts[self.by_code_point], kind="stable")]

    @cached_property
    def by_first_place(self) -> Ints:
        """The same codes, as a reader of the training part meets them."""
        codes = self.parts.codes_of("train")
        first = np.full(len(self.counts), len(codes))
        for start in range(0, len(codes), CACHED_ROWS):
            allow_cancel()
            some = codes[start : start + CACHED_ROWS]
            np.minimum.at(first, some, np.arange(start, start + len(some)))
        return self.by_code_point[np.argsort(first[self.by_code_point])]

    def ordered(self, order: str) -> Ints:
        if order == "first-seen":
            return self.by_first_place
        return self.by_frequency if order == "frequency" else self.by_code_point


def specials_alone(rules: VocabularyRules) -> Vocabulary:
    """What every vocabulary that is built by these rules starts with."""
    tokens = pl.Series([f"<{name}>" for name in rules.special_names], dtype=pl.String)
    return Vocabulary(tokens, id_of_special=numbered(rules.special_names))


def build_vocabulary(
    token_counts: TokenCounts, rules: VocabularyRules, joiner: str
) -> tuple[Vocabulary, Ints]:
    """The vocabulary, and the id of each of the corpus's codes."""
    wanted = token_counts.counts >= rules.min_count
    if rules.top_k is not None:
        wanted[token_counts.by_frequency[rules.top_k :]] = False
    order = token_counts.ordered(rules.vocabulary_order)
    kept = order[wanted[order]]

    source, id_of_special = token_counts.parts.source, numbered(rules.special_names)
    id_of_code = np.full(len(wanted), id_of_special.get("unk", _NO_ID), np.int64)
    id_of_code[kept] = np.arange(len(kept)) + len(id_of_special)
    id_of_code[list(token_counts.special_ids)] = list(token_counts.special_ids.values())
    if (lost := id_of_code == _NO_ID).any():
        is_thinned = token_counts.counts[lost].any()
        cause = "--top-k and --min-count leave out" if is_thinned else "the training part lacks"
        raise InputError(
            f"{_without_ids(source.tokens.filter(lost))} "
            f"Add unk to --specials, for the tokens that {cause}.",
            [Remedy("Add <unk>", {"specials": (*rules.special_names, "unk")})],
        )
    tokens = pl.concat([specials_alone(rules).tokens, source.tokens.gather(kept)])
    return Vocabulary(tokens, joiner, True, id_of_special), id_of_code


def _without_ids(tokens: pl.Series) -> str:
    tokens = tokens.unique().sort()
    named = ", ".join(f"'{visible(token[:40])}'" for token in tokens[:_MOST_NAMED])
    if len(tokens) > _MOST_NAMED:
        named += f" and {len(tokens) - _MOST_NAMED:,} more"
    return f"The vocabulary has no id for {named}, and no <unk> to use instead."
