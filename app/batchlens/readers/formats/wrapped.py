"""A table that a spreadsheet opened without splitting it, and saved with each line in quotes."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from batchlens.readers.layout.split import Holds, Split, holds
from batchlens.readers.text_file import TextBlock, TextFile

_JUDGED_LINES = 50
_WRAPPED_LINE = r'(?m)^"((?:[^"\n]++|"")*+)"$'


def is_wrapped(file: TextFile) -> bool:
    lines = [line for line in file.head[:_JUDGED_LINES] if line]
    inner = [
        _unwrapped(line) for line in lines if line[0] == '"' and re.fullmatch(_WRAPPED_LINE, line)
    ]
    # One column of "26,5" needs its quotes too.
    if not inner or sum(holds(line) == Holds.WORDS for line in inner) < 0.8 * len(lines):
        return False
    splits = (Split(list(map(_unwrapped, lines)), mark, True, 1) for mark in ",;\t")
    return any(
        split.width > 1 and split.evenness > 0.9 and (split.value_share > 0.6 or split.text_header)
        for split in splits
    )


def _unwrapped(text: str) -> str:
    return re.sub(_WRAPPED_LINE, lambda line: line[1].replace('""', '"'), text)


class UnwrappedFile(TextFile):
    @cached_property
    def head(self) -> list[str]:
        return list(map(_unwrapped, super().head))

    def blocks(self, kept_per_line: int | None = None, joined: int = 1) -> Iterator[TextBlock]:
        for block in super().blocks(kept_per_line, joined):
            yield replace(block, data=_unwrapped(block.data.decode()).encode())
