"""Finding a text or an id in the batches of any feed, however the text was split into tokens."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from batchlens.core.arrays import Ints
from batchlens.core.batch.passage import real_steps_of, token_fields
from batchlens.core.batch.steps import by_step
from batchlens.core.feed import Feed
from batchlens.core.lexicon import Lexicon
from batchlens.core.runtime.progress import report_progress

_ID = re.compile(r"(id\s*)?(-?[0-9]{1,18})", re.IGNORECASE)
_BYTE = re.compile(rb"<0x([0-9a-f]{2})>")
# Spaces, and the marks by which tokenizers stand for them or for their absence.
_JOINTS = re.compile(r"[\s▁␣↵⇥]+|^##(?=\w)|</w>$")
# Scripts from U+2E80 on do not set their words apart.
_WORD = re.compile("[^\\W\u2e80-\U0010ffff]+")


@dataclass(frozen=True, order=True)
class Match:
    """In the order of reading."""

    batch: int
    row: int
    # The index among the batch's `token_fields`.
    text: int
    start: int
    stop: int = 0
    field: str = ""


def find_next(feed: Feed, query: str, after: Match, backwards: bool = False) -> Match | None:
    """The nearest match beyond `after`, going round at the end. A number is an id and a text."""
    sought, count = _Sought(query, feed.lexicon), feed.batch_count
    direction = -1 if backwards else 1
    # The batch that holds `after` is searched twice: first beyond it, and last up to it.
    for turn in range(count + 1 if count and sought.can_match else 0):
        number = (after.batch + turn * direction) % count
        report_progress("Searching", turn / count)
        for match in _matches(feed, number, sought, direction):
            here, there = ((each.row, each.text, each.start) for each in (match, after))
            if turn or (here < there if backwards else here > there):
                return match
    return None


def _matches(feed: Feed, number: int, sought: "_Sought", direction: int) -> Iterator[Match]:
    batch = feed.batch(number)
    fields = [(field, by_step(field)) for field in token_fields(batch, feed.facts)]
    for row in range(max((len(ids) for _, ids in fields), default=0))[::direction]:
        for text, (field, ids) in list(enumerate(fields))[::direction]:
            if row < len(ids) and (spans := sought.spans(ids[row])):
                real = real_steps_of(field, batch, feed.facts)[row]
                for start, stop in spans[::direction]:
                    # A run of padding is one place.
                    if real[start] or not start or real[start - 1]:
                        yield Match(number, row, text, start, stop, field.name)


class _Spellings(dict[int, bytes]):
    def __init__(self, lexicon: Lexicon) -> None:
        self._lexicon = lexicon

    def __missing__(self, token_id: int) -> bytes:
        token = self._lexicon.token(token_id) if token_id >= 0 else None
        self[token_id] = spelling = b"\xff" if token is None else _spelled(token.casefold())
        return spelling


class _Sought:
    def __init__(self, query: str, lexicon: Lexicon | None) -> None:
        query, self._lexicon = query.strip(), lexicon
        number = _ID.fullmatch(query)
        self._id = int(number[2]) if number else None
        # A letter that is split into bytes keeps its case.
        forms = {query, query.casefold()} if not (number and number[1]) else set()
        pattern = b"|".join(re.escape(form) for form in map(_spelled, forms) if form)
        self._pattern = re.compile(pattern) if pattern and lexicon is not None else None
        self._spellings = None if lexicon is None else _Spellings(lexicon)
        self._words = _WORD.findall(query.casefold())
        self.can_match = self._id is not None or self._pattern is not None

    def spans(self, ids: Ints) -> list[tuple[int, int]]:
        steps = [] if self._id is None else np.flatnonzero(ids == self._id).tolist()
        return sorted(({step: step + 1 for step in steps} | dict(self._texts(ids))).items())

    def _texts(self, row: Ints) -> Iterator[tuple[int, int]]:
        if self._pattern is None or self._spellings is None or self._lexicon is None:
            return
        ids = row.tolist()
        spellings = list(map(self._spellings.__getitem__, ids))
        found = [each.span() for each in self._pattern.finditer(b"".join(spellings))]
        if not found:
            return
        ends = np.cumsum([*map(len, spellings)])
        for start, last in ends.searchsorted(np.array(found) - (0, 1), "right").tolist():
            # Without spaces, "tea" is also in "white apple".
            text = self._lexicon.decode(ids[start : last + 1]).casefold()
            if all(word in text for word in self._words):
                yield start, last + 1


def _spelled(text: str) -> bytes:
    letters = _JOINTS.sub("", text).encode(errors="replace")
    return b"".join(_BYTE.sub(lambda byte: bytes.fromhex(byte[1].decode()), letters).split())
