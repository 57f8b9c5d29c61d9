"""A vocabulary as courses and libraries write it: one JSON object of {"token": id}."""

import json
import re
from pathlib import Path
from typing import Any

import polars as pl

from batchlens.core.errors import InputError
from batchlens.core.recipe.settings.text import Tokenizing
from batchlens.core.text.tokenizers import joiner
from batchlens.core.text.vocabulary import Vocabulary

_MOST_UNUSED_IDS = 1_000_000
# The first value of a vocabulary is a number; or its first key is, if it was written backwards.
_START = re.compile(r'\s*\{\s*(?:"(?:[^"\\]|\\.)*"\s*:\s*"?-?\d|"\d+"\s*:\s*"|\})')
# The usual names, in brackets of any kind or in capitals, the first choice first.
_NAMES = {
    "pad": ("pad", "padding"),
    "unk": ("unk", "oov", "unknown"),
    "sos": ("sos", "bos", "start", "s", "cls"),
    "eos": ("eos", "end", "/s", "sep", "endoftext"),
}
_MARKED = re.compile(r"[<\[_]\|?(/?[a-zA-Z]+)\|?[>\]_]|(PAD|UNK|OOV|SOS|BOS|EOS)")


def read_plain_vocabulary(path: Path, tokenizing: Tokenizing) -> Vocabulary | None:
    """None for any other file, such as a corpus in JSON."""
    ids = _entries(path)
    if ids is None:
        return None
    token_of = _tokens_by_id(path, ids)
    specials = _specials(ids)
    if "pad" not in specials and token_of.get(0, "") == "":
        # Keras counts from 1, or gives 0 to the empty text, and pads with 0.
        specials["pad"] = 0
        token_of.setdefault(0, "<pad>")
    tokens = (token_of.get(i, f"<unused {i}>") for i in range(max(token_of) + 1))
    try:
        return Vocabulary(pl.Series(tokens, dtype=pl.String), joiner(tokenizing), False, specials)
    except UnicodeError as error:
        raise _refusal(path, "a token holds half of a character") from error


def _entries(path: Path) -> dict[str, Any] | None:
    if path.suffix.lower() != ".json" or not path.is_file():
        return None
    try:
        with path.open("rb") as file:
            head = file.read(4096)
        if not _START.match(head.decode(json.detect_encoding(head), "ignore")):
            return None
        entries: dict[str, Any] = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot open {path}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        if getattr(error, "msg", "") == "Extra data":  # a record on each line
            return None
        raise _refusal(path, str(error)) from error
    return None if any(isinstance(value, list | dict) for value in entries.values()) else entries


def _tokens_by_id(path: Path, ids: dict[str, Any]) -> dict[int, str]:
    if not ids:
        raise _refusal(path, "it has no tokens")
    token_of: dict[int, str] = {}
    most = len(ids) + _MOST_UNUSED_IDS
    for token, token_id in ids.items():
        if type(token_id) is not int or not 0 <= token_id <= most:
            wanted = f"a whole number from 0 to {most:,}"
            raise _refusal(path, f"the id of {token!r:.40} is {token_id!r:.40}, not {wanted}")
        if token_of.setdefault(token_id, token) != token:
            both = f"{token_of[token_id]!r:.40} and {token!r:.40}"
            raise _refusal(path, f"{both} have the same id, {token_id}")
    return token_of


def _specials(ids: dict[str, int]) -> dict[str, int]:
    marked: dict[str, int] = {}
    for token, token_id in ids.items():
        found = _MARKED.fullmatch(token)
        # Among the other words, SOS in capitals is only a word.
        if found and (found[1] or token_id < len(_NAMES)):
            marked.setdefault((found[1] or found[2]).lower(), token_id)
    known = {role: [marked[n] for n in names if n in marked] for role, names in _NAMES.items()}
    return {role: candidates[0] for role, candidates in known.items() if candidates}


def _refusal(path: Path, cause: str) -> InputError:
    return InputError(
        f'{path.name} cannot be used as a vocabulary: {cause}. Write it as {{"token": id, ...}}.'
    )
