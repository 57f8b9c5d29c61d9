"""The turns of a chat in a row of ids, by the markers of the tokenizer's own chat template."""

import functools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from batchlens.core.arrays import Array, Ints
from batchlens.core.chat.markers import MARKER, TurnMarkers, any_of, learn_markers
from batchlens.core.chat.template import ChatTemplate
from batchlens.core.errors import InputError
from batchlens.core.lexicon import Lexicon, chat_format_of

NO_TURN = -1
_BYTE = re.compile(r"<0x([0-7][0-9A-F])>")
# Tokenizers disagree on which token a space belongs to, so spaces are left out of the search.
_NO_SPACES = str.maketrans("", "", " ▁")


class TurnPart(IntEnum):
    OUTSIDE = 0  # a start token, padding, the line break after an end token
    HEADER = 1  # <|im_start|>user↵
    CONTENT = 2
    END = 3  # <|im_end|>


@dataclass(frozen=True, eq=False)
class Turns:
    # For each token, its turn (or NO_TURN) and its `TurnPart`.
    turn: Ints
    part: Array
    # For each turn: system, user, assistant, tool, or any other name that its header spells.
    roles: Sequence[str]


def markers_of(lexicon: Lexicon | None, template: ChatTemplate | None = None) -> TurnMarkers | None:
    """None if there is no chat template, or none that shows where an answer begins."""
    template = template or ChatTemplate.of(chat_format_of(lexicon))
    return _usable_markers(template) if template else None


def read_turns(ids: Ints, lexicon: Lexicon, template: ChatTemplate | None = None) -> Turns | None:
    """`ids` is one row, which may be cut, padded or packed. None where `markers_of` is.

    A turn runs from its header to its end token, or to the next header if it has none. A role
    that the template writes as a user's turn, as Gemma does with `system`, reads as `user`.
    """
    if (markers := markers_of(lexicon, template)) is None:
        return None
    distinct, which = np.unique(ids, return_inverse=True)
    texts = [_plain(lexicon.token(token_id) or "") for token_id in distinct.tolist()]
    lengths = np.array([*map(len, texts)], np.int64)[which]
    starts, text = np.cumsum(lengths) - lengths, "".join([texts[i] for i in which.tolist()])
    turn, part = np.full(len(ids), NO_TURN), np.zeros(len(ids), np.uint8)
    roles: list[str] = []
    for role, edges in _find_turns(text, markers):
        header, content, end, stop = np.searchsorted(starts, edges).tolist()
        turn[header:stop] = len(roles)
        part[header:content], part[content:end] = TurnPart.HEADER, TurnPart.CONTENT
        part[end:stop] = TurnPart.END
        roles.append(role)
    return Turns(turn, part, roles)


@functools.lru_cache(maxsize=4)
def _usable_markers(template: ChatTemplate) -> TurnMarkers | None:
    try:
        markers = learn_markers(template)
    except InputError:
        return None
    return markers if markers.headers["assistant"] else None


def _plain(text: str) -> str:
    return _BYTE.sub(lambda byte: chr(int(byte[1], 16)), text).translate(_NO_SPACES)


def _find_turns(text: str, markers: TurnMarkers) -> Iterator[tuple[str, list[int]]]:
    """Each turn's role, and where its header, its content and its end begin, and where it stops."""
    role_of: dict[str, str] = {}
    for role in ("user", "assistant", "system", "tool"):
        for header in markers.headers.get(role, ()):
            role_of.setdefault(_plain(header), role)
    patterns = [any_of(role_of).pattern]
    # Where the role is part of one marker, as in <|user|>, any other marker would pass for a role.
    if markers.around_role and not MARKER.fullmatch("x".join(markers.around_role).strip()):
        before, after = (re.escape(_plain(side)) for side in markers.around_role)
        patterns.append(rf"{before}(\w{{1,30}}){after}")
    ends = any_of(map(_plain, markers.ends))
    headers = list(re.finditer("|".join(patterns), text))
    limits = [header.start() for header in headers[1:]] + [len(text)]
    for found, limit in zip(headers, limits, strict=False):
        end = ends.search(text, found.end(), limit)
        closing = end.span() if end else (limit, limit)
        yield role_of.get(found[0]) or found[1], [*found.span(), *closing]
