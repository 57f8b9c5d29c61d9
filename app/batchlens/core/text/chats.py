"""Chats as they were read, before any template.

A chat is kept as its shape, which is all of it but its texts, and the texts. Tools and the
arguments of calls count as texts, in JSON. Most chats of a file share a few shapes, so that they
can be stored and rendered together.
"""

import json
import marshal
import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from batchlens.core.arrays import Bools, Ints
from batchlens.core.chat import Chat
from batchlens.core.chat.records import Example
from batchlens.core.source_notes import SourceNotes

PAIR_SIDES = ("chosen", "rejected")
_HOLE = "?"
_TEXTS_AT_ONCE = 50_000
# As a template's `tojson` writes it.
_as_json = json.JSONEncoder(ensure_ascii=False).encode


@dataclass(frozen=True, eq=False)
class Chats:
    shapes: Sequence[bytes]
    shape_of: Ints
    # Chat i has texts[offsets[i]:offsets[i + 1]].
    texts: pl.Series
    offsets: Ints
    # The source line of each chat.
    lines: Ints
    # Chats 2i and 2i + 1 are the chosen and the rejected side of example i.
    are_pairs: bool
    # Whether each example is a good one, for KTO.
    labels: Bools | None
    # Some came as lists of turns, and not as a prompt and an answer.
    has_turns: bool
    notes: SourceNotes

    def __len__(self) -> int:
        return len(self.shape_of)

    def shape(self, number: int) -> Chat:
        # These bytes were made by `ChatCollector`, and never come from a file.
        return Chat(*marshal.loads(self.shapes[number]))

    def chat(self, index: int) -> Chat:
        texts = iter(self.texts[self.offsets[index] : self.offsets[index + 1]].to_list())
        chat = self.shape(self.shape_of[index]).with_texts(lambda *_: next(texts))
        return chat.with_details(
            lambda hole: next(texts) if hole == _HOLE else json.loads(next(texts))
        )


class ChatCollector:
    def __init__(self) -> None:
        self.lines: list[int] = []
        self.labels: list[bool | None] = []
        self.has_turns = False
        self._numbers: dict[bytes, int] = {}
        self._number_of_likeness: dict[Hashable, int] = {}
        self._shape_of: list[int] = []
        self._counts = [0]
        self._texts: list[str] = []
        self._stored: list[pl.Series] = []

    def add(self, example: Example, line: int) -> list[str]:
        """Returns the example's texts."""
        first = len(self._texts)
        for chat in example.chats:
            before = len(self._texts)
            hollow = chat.with_texts(self._take).with_details(self._take)
            parts: Any = hollow.messages, hollow.variables, hollow.prompt_length
            # Version 2 writes equal values as equal bytes.
            shape = marshal.dumps(parts, 2)
            self._shape_of.append(self._numbers.setdefault(shape, len(self._numbers)))
            self._counts.append(len(self._texts) - before)
            self.lines.append(line)
        self.labels.append(example.label)
        self.has_turns |= example.has_turns
        taken = self._texts[first:]
        if len(self._texts) > _TEXTS_AT_ONCE:
            self._store()
        return taken

    def add_like(self, likeness: Hashable, texts: list[str], line: int) -> bool:
        """The quick way for a record that `remember` has seen the like of."""
        number = self._number_of_likeness.get(likeness)
        if number is None:
            return False
        self._shape_of.append(number)
        self._counts.append(len(texts))
        self._texts += texts
        self.lines.append(line)
        self.labels.append(None)
        if len(self._texts) > _TEXTS_AT_ONCE:
            self._store()
        return True

    def remember(self, likeness: Hashable) -> None:
        """Records with this likeness have the shape of the chat that was added last."""
        self._number_of_likeness[likeness] = self._shape_of[-1]

    def finish(self, notes: SourceNotes) -> Chats:
        self._store()
        return Chats(
            list(self._numbers),
            np.array(self._shape_of, np.int64),
            pl.concat(self._stored, rechunk=True),
            np.cumsum(self._counts),
            np.array(self.lines, np.int64),
            len(self.lines) > len(self.labels),
            None if None in self.labels else np.array(self.labels, np.bool_),
            self.has_turns,
            notes,
        )

    def _take(self, value: Any, _message: int = 0) -> Any:
        is_text = isinstance(value, str)
        self._texts.append(value if is_text else _as_json(value))
        return _HOLE if is_text else {_HOLE: None}

    def _store(self) -> None:
        try:
            texts = pl.Series(self._texts, dtype=pl.String)
        except UnicodeError:
            # JSON can spell half of a surrogate pair, which is no character.
            texts = pl.Series([re.sub("[\ud800-\udfff]", "\ufffd", text) for text in self._texts])
        self._stored.append(texts)
        self._texts = []
