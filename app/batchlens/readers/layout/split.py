"""The first lines of a file under one separator: where the data is, and how like a table."""

import re
from collections import Counter
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from itertools import islice

from batchlens.core.table_layout import ONE_COLUMN
from batchlens.readers.layout import names
from batchlens.readers.tables.numbers import is_missing, looks_like_number
from batchlens.readers.tables.records import split_records
from batchlens.readers.tables.time_formats import is_clock, looks_like_date

COMMENT = r"#(?:[^A-Z]|$|[A-Z][a-z ])|//|%[ %]"
_ROWS = 200
_FEWEST_ROWS = 20
_CELLS = 4000
# Columns past these say nothing new about the shape.
_JUDGED_COLUMNS = 200


class Holds(Enum):
    NOTHING = auto()
    NUMBER = auto()
    TIME = auto()
    WORDS = auto()


VALUES = (Holds.NUMBER, Holds.TIME)


def holds(cell: str) -> Holds:
    if looks_like_number(cell):
        return Holds.NUMBER
    if is_missing(cell):
        return Holds.NOTHING
    return Holds.TIME if is_clock(cell) or looks_like_date(cell) else Holds.WORDS


def first_uncommented(lines: list[str]) -> int:
    is_aside = re.compile(rf'"?(?:{COMMENT})|\W*$').match
    return next((index for index, line in enumerate(lines) if not is_aside(line)), len(lines))


@dataclass(frozen=True, eq=False)
class Row:
    line: int
    cells: list[str]

    @cached_property
    def holds(self) -> list[Holds]:
        return [holds(cell) for cell in self.cells[:_JUDGED_COLUMNS]]

    @cached_property
    def values(self) -> int:
        return sum(kind in VALUES for kind in self.holds)

    @cached_property
    def filled_width(self) -> int:
        """Without the empty cells that trailing separators leave."""
        return max(index for index, cell in enumerate(self.cells) if cell) + 1


class Split:
    def __init__(self, lines: list[str], separator: str, quoted: bool, first_line: int) -> None:
        self.separator = separator
        self.quoted = quoted
        self.first_line = first_line
        self.rows: list[Row] = []
        self.comments: list[Row] = []
        cell_count = 0
        text = "\n".join(lines[first_line - 1 :])
        for line, cells in split_records(text, separator, quoted, first_line):
            row = Row(line, [cell.strip() for cell in cells])
            if re.match(COMMENT, lines[line - 1]):
                self.comments.append(row)
            elif any(row.cells):
                self.rows.append(row)
                cell_count += len(cells)
            if len(self.rows) >= (_ROWS if cell_count < _CELLS else _FEWEST_ROWS):
                break

    @cached_property
    def body(self) -> list[Row]:
        """The rows of the usual width; of those that hold values, if a fair share does."""
        valued = [row for row in self.rows if row.values]
        rows = valued if len(valued) >= 0.25 * len(self.rows) else self.rows
        weights: Counter[int] = Counter()
        for index, row in enumerate(rows):
            # Later rows count for more: what comes first may be a preamble.
            weights[len(row.cells)] += (index + len(rows)) * max(1, min(row.values, 3))
        width = max(weights, key=weights.__getitem__, default=0)
        return [row for row in rows if len(row.cells) == width]

    @property
    def width(self) -> int:
        return len(self.body[0].cells) if self.body else 0

    @cached_property
    def columns(self) -> list[Holds]:
        """What each column mostly holds."""
        kinds = []
        for column in zip(*(row.holds for row in self.body), strict=True):
            filled = [kind for kind in column if kind != Holds.NOTHING]
            later = filled[len(filled) // 3 :]
            kinds.append(max((*VALUES, Holds.WORDS), key=later.count) if later else Holds.NOTHING)
        return kinds

    def is_data(self, row: Row) -> bool:
        """Whether the row holds values where the body does, and a time where it has one."""
        pairs = [
            (wanted, found)
            for wanted, found in zip(self.columns, row.holds, strict=False)
            if wanted in VALUES and found != Holds.NOTHING
        ]
        if not pairs or 2 * len(row.cells) <= min(self.width, 8) or row.filled_width > self.width:
            return False
        if Holds.TIME in self.columns:
            return (Holds.TIME, Holds.TIME) in pairs
        return 2 * sum(found in VALUES for _, found in pairs) > len(pairs)

    @cached_property
    def data_start(self) -> int | None:
        """The index of the first row of data; None where no column holds values."""
        for index, row in enumerate(self.rows):
            if self.is_data(row) and not self._header_follows(index):
                return index
        return None

    def _header_follows(self, index: int) -> bool:
        """A date alone, or a line of numbers, can stand in a title."""
        for row in islice(self.rows, index + 1, index + 4):
            if self.is_data(row):
                continue
            is_full = sum(map(bool, row.cells)) >= max(2, self.body[-1].filled_width)
            is_repeat = any(row.cells == earlier.cells for earlier in self.rows[:index])
            rest = [later for later in self.body if later.line > row.line]
            if is_full and not row.values and not is_repeat and len(rest) > len(self.body) / 2:
                return Holds.WORDS in row.holds and row.holds.count(Holds.NOTHING) < 2
        return False

    @cached_property
    def _inside(self) -> list[Row]:
        """From the first row of data to the last; without values, every row."""
        if self.data_start is None:
            return self.rows
        rows = self.rows[self.data_start :]
        return [row for row in rows if row.line <= self.body[-1].line] or rows

    @property
    def evenness(self) -> float:
        return sum(len(row.cells) == self.width for row in self._inside) / len(self._inside)

    @property
    def data_share(self) -> float:
        return sum(map(self.is_data, self._inside)) / len(self._inside)

    @property
    def coverage(self) -> float:
        return len(self._inside) / len(self.rows)

    @cached_property
    def value_share(self) -> float:
        """The share of the characters that are in numbers and times."""
        letters: Counter[Holds] = Counter()
        for row in self._inside:
            for cell, kind in zip(row.cells, row.holds, strict=False):
                letters[kind] += len(cell)
        values = letters[Holds.NUMBER] + letters[Holds.TIME]
        return values / max(1, values + letters[Holds.WORDS])

    @cached_property
    def text_header(self) -> Row | None:
        """An early row that names a column of text or of labels."""
        for row in self.rows[:10]:
            is_short = all(len(cell) < 60 and len(cell.split()) < 7 for cell in row.cells)
            if is_short and not row.values and any(map(names.names_text, row.cells)):
                is_first = row is self.rows[0]
                if sum(map(bool, row.cells)) > 1 or (is_first and self.width == 1):
                    return row
        return None

    @property
    def header_fits(self) -> bool:
        if self.data_start is None:
            return self.text_header is not None and len(self.text_header.cells) > 1
        above = self.rows[max(0, self.data_start - 3) : self.data_start]
        widths = range(self.body[-1].filled_width, self.width + 1)
        if self.separator == ONE_COLUMN:
            return bool(above) and not re.search(r"[,;\t|]|\S  +\S", above[-1].cells[0])
        return any(row.filled_width in widths for row in above)
