"""Splitting lines into cells in Python: for the sample, and for quoting that Polars refuses."""

import re
from collections.abc import Iterable, Iterator
from functools import cache

import numpy as np

from batchlens.core.table_layout import ONE_COLUMN

# A quote inside a cell is doubled or, as Spark and MySQL write it, escaped with a backslash.
_QUOTED_CELL = r'"(?:((?:[^"]++|"")*+)"|((?:[^"\\]++|\\.)*+)")'
# So many cells in quotes settle it.
_ENOUGH_PROOF = 1000


def split_records(
    text: str, separator: str, quoted: bool = True, first_line: int = 1
) -> Iterator[tuple[int, list[str]]]:
    """Each record's first line and its cells. A quote that encloses no whole cell is a letter."""
    line, start = first_line, 0
    while start < len(text):
        end = text.find("\n", start)
        end = len(text) if end < 0 else end
        record = text[start:end]
        if quoted and '"' in record and len(separator) < 2:
            cells, end = _quoted_record(text, start, separator)
            yield line, cells
            line += text.count("\n", start, end)
        elif len(separator) > 1:
            yield line, re.split(separator, record.strip(" \t"))
        else:
            yield line, [record] if separator == ONE_COLUMN else record.split(separator)
        line, start = line + 1, end + 1


@cache
def _cell_pattern(separator: str) -> re.Pattern[str]:
    ends = re.escape(separator) + r"\n"
    spaces = "" if separator == " " else " *+"
    return re.compile(rf"{spaces}{_QUOTED_CELL}{spaces}(?![^{ends}])|([^{ends}]*+)")


def _quoted_record(text: str, start: int, separator: str) -> tuple[list[str], int]:
    cells = []
    while cell := _cell_pattern(separator).match(text, start):
        doubled, escaped, bare = cell.groups()
        if escaped is not None:
            cells.append(re.sub(r'\\(["\\])', r"\1", escaped))
        else:
            cells.append(bare if doubled is None else doubled.replace('""', '"'))
        if text[cell.end() : cell.end() + 1] in ("\n", ""):
            return cells, cell.end()
        start = cell.end() + 1
    return cells, len(text)


def is_well_quoted(text: str | bytes, separator: str) -> bool:
    """Whether every quote is where a CSV writer would have put it. The last may stay open."""
    codes = np.frombuffer(text.encode() if isinstance(text, str) else text, np.uint8)
    quotes = np.flatnonzero(codes == ord('"'))
    # Outside a quote lies the end of a cell or its twin; at either end of the text, itself.
    outside = np.concatenate([quotes[::2] - 1, quotes[1::2] + 1])
    is_allowed = np.zeros(256, bool)
    is_allowed[list(f'{separator}\n"'.encode())] = True
    return bool(is_allowed[codes.take(outside, mode="clip")].all())


def quotes_are_letters(texts: Iterable[str], separator: str) -> bool:
    """Text between tabs is often written with no quoting, so that its quotes are part of it."""
    ends = re.escape(separator) + r"\n"
    whole_cell = re.compile(rf"(?<![^{ends}]) *+{_QUOTED_CELL} *+(?![^{ends}])|\"[^\n]*")
    strays = enclosed = escaped = lines = 0
    for text in texts:
        lines += text.count("\n") + 1
        for found in whole_cell.finditer(text) if '"' in text else ():
            cell = found[1] if found[2] is None else found[2]
            strays += cell is None
            enclosed += cell is not None
            escaped += '"' in (cell or "")
        if max(strays, enclosed if 2 * enclosed > lines else escaped) > _ENOUGH_PROOF:
            break
    # A writer shows itself by the quotes that it escapes, or by quoting in most lines.
    return strays > escaped and (2 * enclosed <= lines or enclosed < 5 * strays)
