"""Batches and tokenized examples in JSON and JSON Lines."""

import codecs
import io
import json
import re
from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, cast

import numpy as np
import simdjson

from batchlens.core.arrays import Array, Ints
from batchlens.core.batch import Batch
from batchlens.core.captured.item_runs import ItemRun
from batchlens.core.runtime.memory import require_memory
from batchlens.core.runtime.progress import report_progress
from batchlens.readers.compression import unpacking
from batchlens.readers.encoding import encoding_of

_CHUNK_BYTES = 2**20
_RUN_BYTES = 2**19
# Python's lists and numbers, for each byte of JSON.
_MEMORY_PER_BYTE = 10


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

    def in_runs(self, item: Callable[[int], Batch]) -> Iterator[ItemRun | Batch]:
        """All the lines in order: in columns where they are alike, and else one by one."""
        firsts = np.flatnonzero(np.diff(self._spans[:, 0] // _RUN_BYTES, prepend=-1)).tolist()
        parser = simdjson.Parser()
        for first, after in pairwise([*firsts, len(self)]):
            lines = [self._content[start:stop] for start, stop in self._spans[first:after].tolist()]
            run = _item_run(lines, parser)
            yield from [run] if run else map(item, range(first, after))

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


def _item_run(lines: list[bytes], parser: simdjson.Parser) -> ItemRun | None:
    """If they have the same keys, and no list but of integers. No Python object is made per id."""
    text = b"[%b]" % b",".join(lines)
    columns: dict[str, tuple[Array, Ints | None]] = {}
    brackets = 1
    try:
        records: list[Any] = [*cast(Any, parser.parse(text))]
        for key in records[0].keys():  # noqa: SIM118
            values = [record[key] for record in records]
            (kind,) = set(map(type, values))
            if kind is simdjson.Array:
                buffers = [value.as_buffer(of_type="i") for value in values]
                offsets = np.cumsum([0, *map(len, values)])
                columns[key] = np.frombuffer(bytearray().join(buffers), np.int64), offsets
                brackets += len(values)
            elif kind in (int, float, bool, str):
                columns[key] = np.array(values), None
                brackets += "".join(values).count("[") if kind is str else 0
    except (AttributeError, LookupError, RuntimeError, TypeError, ValueError):
        return None
    is_whole = len(records) == len(lines) and set(map(len, records)) == {len(columns)}
    # The buffer of nested lists is flat too, so only the brackets tell.
    is_flat = brackets == np.count_nonzero(np.frombuffer(text, np.uint8) == ord("["))
    return ItemRun(len(lines), columns) if is_whole and is_flat else None


def _utf8(path: Path) -> bytes:
    advice, size = "Open a part of it.", path.stat().st_size
    require_memory(size, path.name, advice)
    # It hands over its bytes without a copy.
    whole = io.BytesIO()
    with path.open("rb") as stored, unpacking(stored, path.name) as file:
        while chunk := file.read(_CHUNK_BYTES):
            report_progress(f"Reading {path.name}")
            if whole.tell() > size:
                require_memory(whole.tell(), f"Unpacking {path.name}", advice)
            whole.write(chunk)
    content = whole.getvalue()
    encoding = codecs.lookup(encoding_of(content[:_CHUNK_BYTES])).name
    return content if encoding == "utf-8" else content.decode(encoding).encode()
