"""Batches and tokenized examples in JSON and JSON Lines."""

import codecs
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedIOBase
from pathlib import Path

import numpy as np

from batchlens.core.arrays import Ints
from batchlens.core.runtime.memory import require_memory
from batchlens.core.runtime.progress import report_progress
from batchlens.readers.compression import unpacked_name, unpacking
from batchlens.readers.encoding import encoding_of

_SUFFIXES = (".json", ".jsonl", ".ndjson")
_HEAD_BYTES = 2**20
_CHUNK_BYTES = 2**24
# Python's lists and numbers, for each byte of JSON.
_MEMORY_PER_BYTE = 10

_NUMBER = r"(?:-?\d|true|false|NaN|-?Infinity)"
_NESTED_NUMBERS = rf"\[\s*\[[\s\[\],]{{0,200}}{_NUMBER}"
_TOKEN_FIELD = re.compile(
    rf'"(?:\w{{0,40}}(?:input|token)_ids|attention_mask)"\s*:\s*\[[\s\[]{{0,200}}{_NUMBER}'
)
_ARRAY_FIELD = re.compile(rf'"\s*:\s*{_NESTED_NUMBERS}')
_TENSOR_FIELD = re.compile(rf'"(?:x|X|inputs?|ids|src|mask|past_values)"\s*:\s*{_NESTED_NUMBERS}')
_BARE_ARRAY = re.compile(rf"\s*{_NESTED_NUMBERS}")
_TEXT_VALUE = re.compile(r'"\s*:[\s\[]{0,200}"|"columns"\s*:|[\d\[]\s*,?\s*"[^"]*"\s*[,\]]')


def holds_json_batches(path: Path) -> bool:
    """Token ids, or nested lists of numbers with no text beside them, make it batches.

    Records of text with their spans or embeddings are a corpus, and flat columns are a series.
    """
    if not unpacked_name(path.name).endswith(_SUFFIXES):
        return False
    try:
        with _opened(path) as file:
            start = file.read(_HEAD_BYTES)
    except Exception:  # the reader that gets the file next says what is wrong with it
        return False
    head = start.decode(encoding_of(start), "ignore")
    if _TOKEN_FIELD.search(head) or _TENSOR_FIELD.search(head):
        return True
    return bool(_BARE_ARRAY.match(head) or _ARRAY_FIELD.search(head)) and not _TEXT_VALUE.search(
        head
    )


class JsonRecords:
    """The file's lines, each parsed only when it is asked for; or its one JSON value."""

    def __init__(self, path: Path) -> None:
        self._content = _utf8(path)
        self._spans = self._lines() if self._is_lines() else np.array([[0, len(self._content)]])
        longest = int(np.diff(self._spans).max())
        require_memory(
            longest * _MEMORY_PER_BYTE, path.name, "Save it as JSON Lines, .npz or .safetensors."
        )

    def __len__(self) -> int:
        return len(self._spans)

    def __getitem__(self, index: int) -> object:
        start, stop = self._spans[index]
        try:
            return json.loads(self._content[start:stop])
        except json.JSONDecodeError as error:
            line = self._content.count(b"\n", 0, start) + error.lineno
            raise ValueError(f"line {line:,}: {error.msg}") from error

    def _is_lines(self) -> bool:
        """Only in JSON Lines does a line end one value and the next begin another."""
        return bool(re.search(rb"[}\]][ \t\r]*\n\s*[{\[]", self._content))

    def _lines(self) -> Ints:
        letters = np.frombuffer(self._content, np.uint8)
        breaks = [
            np.flatnonzero(letters[start : start + _CHUNK_BYTES] == ord("\n")) + start
            for start in range(0, len(letters), _CHUNK_BYTES)
        ]
        ends = np.concatenate([[-1], *breaks, [len(letters)]])
        spans = np.stack([ends[:-1] + 1, ends[1:]], axis=1)
        spans = spans[spans[:, 1] > spans[:, 0]]
        indented = np.flatnonzero(letters[spans[:, 0]] <= ord(" "))
        blank = [index for index in indented if self._content[slice(*spans[index])].isspace()]
        return np.delete(spans, blank, axis=0)


@contextmanager
def _opened(path: Path) -> Iterator[BufferedIOBase]:
    with path.open("rb") as stored:
        yield unpacking(stored)


def _chunks(path: Path) -> Iterator[bytes]:
    with _opened(path) as file:
        yield from iter(lambda: file.read(_CHUNK_BYTES), b"")


def _utf8(path: Path) -> bytearray:
    advice = "Open a part of it."
    require_memory(path.stat().st_size, path.name, advice)
    content = bytearray()
    for chunk in _chunks(path):
        report_progress(f"Reading {path.name}")
        if unpacked_name(path.name) != path.name.lower():
            require_memory(len(content), f"Unpacking {path.name}", advice)
        content += chunk
    encoding = codecs.lookup(encoding_of(bytes(content[:_HEAD_BYTES]))).name
    return content if encoding == "utf-8" else bytearray(codecs.decode(content, encoding), "utf-8")
