"""Splitting lines into cells in Python: for the sample, and for quoting that Polars refuses."""

import re
from collections.abc import Iterator
from functools import cache

from batchlens.core.table_layout import ONE_COLUMN

# A quote inside a cell is doubled or, as Spark and MySQL write it, escaped with a backslash.
QUOTED_CELL = r'"(?:((?:[^"]++|"")*+)"|((?:[^"\\]++|\\.)*+)")'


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
    return re.compile(rf"{spaces}{QUOTED_CELL}{spaces}(?![^{ends}])|([^{ends}]*+)")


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


def is_well_quoted(text: str, separator: str) -> bool:
    """Whether every quote is where a CSV writer would have put it."""
    ends = re.escape(separator) + r"\n"
    cell = rf'(?:"(?:[^"]++|"")*+(?:"|\Z)|[^"{ends}]*+)'
    return re.fullmatch(rf"{cell}(?:[{ends}]{cell})*+", text) is not None
