"""Saved vocabularies: the tokens by id, and how text must be split to match them."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from batchlens.core.errors import InputError
from batchlens.core.recipe.settings.text import BUILT_IN_TOKENIZERS, SPECIALS, Tokenizing
from batchlens.core.text.tokenizers import joiner
from batchlens.core.text.vocabulary import SPECIAL_TOKENS, Vocabulary, numbered
from batchlens.readers.stored.documents import damaged, read_document, save_document

# Version 2 names the ids of its special tokens. Version 1 starts with all four.
_VERSION = 2


@dataclass(frozen=True, eq=False)
class SavedVocabulary:
    vocabulary: Vocabulary
    tokenizing: Tokenizing


def save_vocabulary(
    path: Path, tokens: pl.Series, tokenizing: Tokenizing, id_of_special: Mapping[str, int]
) -> None:
    content = {
        "tokenizer": tokenizing.tokenizer or "whitespace",
        "lowercase": tokenizing.lowercase,
        "specials": dict(id_of_special),
        "tokens": tokens.to_list(),
    }
    save_document(path, "vocabulary", _VERSION, content)


def read_vocabulary(path: Path) -> SavedVocabulary:
    document = read_document(path, "vocabulary", _VERSION)
    tokenizer = document.get("tokenizer")
    if tokenizer not in BUILT_IN_TOKENIZERS:
        raise InputError(
            f"{path.name} lists the tokens of {tokenizer!s:.200}, and a list cannot split text "
            "into subwords. Pass that tokenizer itself with --tokenizer."
        )
    try:
        tokens = pl.Series(list(document["tokens"]), dtype=pl.String)
    except (KeyError, TypeError, ValueError) as error:
        raise damaged(path, "vocabulary", "its tokens are not a list of texts") from error
    specials = document.get("specials")
    if document["version"] < 2:
        specials = numbered(SPECIALS)
        if tuple(tokens[: len(SPECIAL_TOKENS)]) != SPECIAL_TOKENS:
            raise damaged(path, "vocabulary", "it does not start with " + ", ".join(SPECIAL_TOKENS))
    if tokens.has_nulls() or tokens.n_unique() != len(tokens):
        raise damaged(path, "vocabulary", "a token is missing or listed twice")
    if not isinstance(specials, dict) or not all(
        name in SPECIALS and type(token_id) is int and 0 <= token_id < len(tokens)
        for name, token_id in specials.items()
    ):
        raise damaged(path, "vocabulary", "its specials are not ids of its tokens")
    tokenizing = Tokenizing(tokenizer, document.get("lowercase") is True)
    return SavedVocabulary(Vocabulary(tokens, joiner(tokenizing), False, specials), tokenizing)
