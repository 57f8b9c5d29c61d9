"""A vocabulary gives each known token an id, and every other token the id of <unk>.

From "b a b" it is <pad> 0, <unk> 1, <sos> 2, <eos> 3, a 4, b 5, and "a c" becomes [4, 1].
An id is a pointer into an embedding table: that b is 5 and a is 4 says nothing about either.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from batchlens.core.arrays import Ints
from batchlens.core.lexicon import SpecialIds
from batchlens.core.recipe.settings.text import VocabularyRules
from batchlens.core.text.rows import TextParts

SPECIAL_TOKENS = ("<pad>", "<unk>", "<sos>", "<eos>")
PAD, UNKNOWN, START, END = range(4)


@dataclass(frozen=True, eq=False)
class Vocabulary:
    # Each token's text, by id.
    tokens: pl.Series
    # What goes between tokens when they are decoded.
    joiner: str = " "
    # Built from a corpus by the recipe's rules, and not loaded from a file.
    is_counted: bool = False

    @property
    def specials(self) -> SpecialIds:
        return SpecialIds(PAD, UNKNOWN, START, (END,), frozenset(range(len(SPECIAL_TOKENS))))

    def __len__(self) -> int:
        return len(self.tokens)

    def token(self, token_id: int) -> str | None:
        return self.tokens[token_id] if 0 <= token_id < len(self) else None

    def encode(self, tokens: pl.Series) -> Ints:
        known = self.tokens.is_in(tokens.implode()).arg_true()
        ids = tokens.replace_strict(
            self.tokens.gather(known), known, default=UNKNOWN, return_dtype=pl.Int64
        )
        return ids.to_numpy()

    def decode(self, ids: Sequence[int]) -> str:
        return self.joiner.join(self.token(int(i)) or SPECIAL_TOKENS[UNKNOWN] for i in ids)


@dataclass(frozen=True, eq=False)
class TokenCounts:
    """How often each code occurs in the training part, which is all that a vocabulary may see."""

    parts: TextParts

    @property
    def counts(self) -> Ints:
        return self.parts.counts["train"]

    @cached_property
    def special_ids(self) -> dict[int, int]:
        """The code of each special token that the text itself holds, to its id."""
        tokens = self.parts.source.tokens
        codes = tokens.is_in(SPECIAL_TOKENS).arg_true().to_list()
        return {code: SPECIAL_TOKENS.index(tokens[code]) for code in codes}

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


def build_vocabulary(
    census: TokenCounts, rules: VocabularyRules, joiner: str
) -> tuple[Vocabulary, Ints]:
    """The vocabulary, and the id of each of the corpus's codes."""
    wanted = census.counts >= rules.min_count
    if rules.top_k is not None:
        wanted[census.by_frequency[rules.top_k :]] = False
    order = census.by_frequency if rules.vocabulary_order == "frequency" else census.by_code_point
    kept = order[wanted[order]]

    id_of_code = np.full(len(wanted), UNKNOWN, np.int64)
    id_of_code[kept] = np.arange(len(kept)) + len(SPECIAL_TOKENS)
    id_of_code[list(census.special_ids)] = list(census.special_ids.values())
    tokens = pl.concat([pl.Series(SPECIAL_TOKENS), census.parts.source.tokens.gather(kept)])
    return Vocabulary(tokens, joiner, is_counted=True), id_of_code
