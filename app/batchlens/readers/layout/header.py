"""Which line names the columns, among the titles, units and other lines above the data."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from batchlens.core.errors import InputError
from batchlens.core.table_layout import SPACES
from batchlens.readers.layout import names
from batchlens.readers.layout.across_names import names_times
from batchlens.readers.layout.scoring import Candidate, choose
from batchlens.readers.layout.split import VALUES, Holds, Row, Split
from batchlens.readers.tables.numbers import UNIT
from batchlens.readers.tables.time_formats import is_clock

# With a smaller share of its characters in numbers and times, a table is mainly words.
_FEWEST_VALUES = 0.15
# With fewer, a cell could be a name as well as a text.
_FEWEST_WORDS = 4
_UNIT_CELL = re.compile(
    rf"[(\[].*[)\]]|{UNIT}|[%$€£]|.?[°º].*|(?i:units?|utc|gmt|usd|eur|celsius|percent|count|"
    r"int\d*|integer|float\d*|double|str|string|number|numeric|iso ?8601|[ymdhs]{2,4}[-/.: ].*)"
)


@dataclass(frozen=True)
class Header:
    cells: list[str]
    # 0 where no line names the columns.
    line: int
    first_data_line: int


def find_header(split: Split, header_line: int | None, file_name: str) -> Header:
    header = _find(split, header_line, file_name)
    if split.value_share >= _FEWEST_VALUES:
        return header
    # Among words, "#" starts a hashtag, and a row without its number is a row all the same.
    rows = [
        row.line
        for row in (*split.rows, *split.comments)
        if row.line > header.line
        and len(row.cells) == split.width
        and (header.line or row.filled_width > 1)
        and any(len(cell.split()) > 1 for cell in row.cells)
        and not _is_unit_row(row)
        and not row.cells[0].startswith("# ")
    ]
    return replace(header, first_data_line=min([header.first_data_line, *rows]))


def _find(split: Split, header_line: int | None, file_name: str) -> Header:
    rows = split.rows
    if not rows:
        raise InputError(f"{file_name} is empty: it has no rows. Choose another file.")
    start = split.data_start
    if header_line == 0:
        return _headless(split, rows[0])
    if header_line:
        header = min(rows[:1] + split.comments, key=lambda row: row.line)
        if header.line != header_line:
            raise InputError(f"Line {header_line} of {file_name} is blank. Change --header-line.")
        return _fitted(split, _names_in(split, header), header, file_name)
    above = _wide_rows_above(split, start) if start else []
    if (best := choose(_proposals(split, above))) is None:
        if start is None:
            return _headless(split, next((r for r in rows[:5] if r.filled_width > 1), rows[0]))
        return _headless(split, next(row for row in rows if _is_first_data(split, row)))
    if best not in above or best is split.text_header:
        return _fitted(split, _names_in(split, best), best, file_name)
    higher = (row for row in rows if row.line < best.line - 1)
    if earlier := next((row for row in higher if _is_reordered(row, best)), None):
        return Header(earlier.cells, earlier.line, earlier.line + 1)
    return _fitted(split, _completed(split, best, above), best, file_name)


def _proposals(split: Split, above: list[Row]) -> Iterator[Candidate[Row]]:
    rows, start = split.rows, split.data_start
    if split.text_header and (start is None or split.text_header in rows[:start]):
        yield Candidate(split.text_header, {"names_text": 1})
    if start is None:
        yield Candidate(split.body[0], {"possible": _names_words(split)})
        return
    if names_times(split, rows[start]) or (start == 0 and _names_by_number(split)):
        yield Candidate(rows[start], {"names_steps": 1})
    # Above two columns, an equal row is more likely "Station,Oslo" than their names.
    is_stacked = split.width > 2 or (above and above[-1].filled_width == 1 < split.width)
    for row in above if is_stacked else reversed(above):
        cells = [cell for cell in row.cells if re.search(r"\w", cell)]
        named = {cell for cell in cells if not cell.endswith(":")}
        width = max(len(each.cells) for each in above)
        clues = {
            "above_data": 1,
            "distinct_cells": (len(named) + len(cells)) / 2 / width,
            "unit_cells": sum(bool(_UNIT_CELL.fullmatch(cell)) for cell in named) / width,
            "value_cells": row.values / width,
            "names_time": any(map(names.names_time, row.cells[:3])) / width,
            "like_data": _is_like_data(split, row) / width,
        }
        yield Candidate(row, clues)
    for comment in [row for row in split.comments if row.line < rows[start].line][:-4:-1]:
        cells = _names_in(split, comment)
        yield Candidate(comment, {"possible": len(cells) == split.width and all(cells)})


def _is_reordered(row: Row, header: Row) -> bool:
    """Whether it heads a shorter table of the same columns, which is no title to be skipped."""
    first, later = ([cell.casefold() for cell in each.cells] for each in (row, header))
    return first != later and sorted(first) == sorted(later)


def _headless(split: Split, first: Row) -> Header:
    return Header([""] * split.width, 0, first.line)


def _names_in(split: Split, row: Row) -> list[str]:
    if row not in split.comments:
        return row.cells
    first = row.cells[0].lstrip("#%/ ")
    return [first, *row.cells[1:]] if first or len(row.cells) == 1 else row.cells[1:]


def _is_first_data(split: Split, row: Row) -> bool:
    """The first sure row of data, or one before it that has holes where the values go."""
    if split.data_start is None or row.line >= split.rows[split.data_start].line:
        return True
    has_marks = any(re.search(r"\w", cell) for cell in row.cells)
    is_full = len(row.cells) == split.width and has_marks and not _is_unit_row(row)
    return is_full and _lacks_values(split, row) and Holds.TIME not in split.columns


def _lacks_values(split: Split, row: Row) -> bool:
    pairs = zip(split.columns, row.holds, strict=False)
    return {found for kind, found in pairs if kind in VALUES} == {Holds.NOTHING}


def _is_terse(row: Row) -> bool:
    return all(" " not in cell for cell in row.cells)


def _fitted(split: Split, cells: list[str], header: Row, file_name: str) -> Header:
    """With a name, or a blank, for every column that holds something."""
    below = [row for row in split.rows if row.line > header.line]
    widths = Counter(row.filled_width for row in split.body if row.line > header.line)
    usual = max(widths, key=widths.__getitem__, default=0)
    is_text = any(map(names.names_text, cells))
    if usual > len(cells) and not is_text:
        cells = _with_missing_name(split, cells, usual, header, file_name)
    # Between the header and the data there can be units, but a row with a value is data.
    data = (row.line for row in below if is_text or _is_like_data(split, row))
    return Header(cells, header.line, next(data, header.line + 1))


def _is_like_data(split: Split, row: Row) -> bool:
    return _is_first_data(split, row) or _has_value(split, row)


def _has_value(split: Split, row: Row) -> bool:
    return Holds.TIME not in split.columns and any(
        kind in VALUES and found in VALUES
        for kind, found in zip(split.columns, row.holds, strict=False)
    )


def _with_missing_name(
    split: Split, cells: list[str], width: int, header: Row, file_name: str
) -> list[str]:
    last = split.body[-1].cells
    if width == len(cells) + 1:
        clock = next((index for index, cell in enumerate(last) if index and is_clock(cell)), None)
        if clock and split.separator in (SPACES, " "):
            return [*cells[:clock], "", *cells[clock:]]
        # R and pandas leave the column of row names without a name.
        firsts = [row.cells[0] for row in split.body]
        counts = all(map(str.isdecimal, firsts)) and len(set(firsts)) == len(firsts)
        is_index = counts and firsts[0] in ("0", "1")
        if counts and names.names_time(cells[0]) and split.columns[1] == Holds.TIME:
            return ["", *cells]
        if (is_index or split.columns[0] != Holds.NUMBER) and split.separator != ",":
            if not names.names_time(cells[0]) or split.columns[1] == Holds.TIME:
                return ["", *cells]
        elif is_index and not names.names_step(cells[0]) and not last[-1].isdecimal():
            return ["", *cells]
    if split.separator != ",":
        return cells + [""] * (width - len(cells))
    raise InputError(
        f"Line {header.line} of {file_name} names {len(cells)} columns, but the rows below have "
        f"{width} cells. If numbers hold commas, save the file with quotes or with semicolons; "
        "otherwise name every column, or use --header-line 0."
    )


def _names_words(split: Split) -> bool:
    """Whether the first row of a table without values is its header."""
    first, rest = split.body[0], split.body[1:]
    for name, *cells in zip(*(row.cells for row in split.body), strict=True):
        # Above a column of a few classes, a word that is none of them.
        if name and name not in cells and 1 < len(set(cells)) <= len(cells) / 20:
            return True
    if len(first.cells) > 1 and all(map(names.mentions_text, first.cells)):
        return True
    if not all(re.fullmatch(r"[\w. -]{0,40}", cell) for cell in first.cells):
        return False
    repeated = any(
        a and a == b for row in rest for a, b in zip(first.cells, row.cells, strict=True)
    )
    is_terse = _is_terse(first) and len(first.cells) > 1
    return not repeated and (is_terse or any(map(names.names_label, first.cells)))


def _names_by_number(split: Split) -> bool:
    """The header 0,1,2 that pandas writes for columns without names."""
    first, *below = split.rows[:6]
    cells = first.cells[1:] if not first.cells[0] else first.cells
    if len(first.cells) < 2 or cells != [str(n) for n in range(len(cells))]:
        return False
    return not first.cells[0] or not any(row.cells[0].isdecimal() for row in below)


def _wide_rows_above(split: Split, start: int) -> list[Row]:
    """The rows just above the data that could be part of a header."""
    wanted = [index for index, kind in enumerate(split.columns) if kind != Holds.NOTHING]
    above: list[Row] = []
    for row in reversed(split.rows[max(0, start - 8) : start]):
        is_apart = above and above[0].line - row.line > 1 and any(map(_has_names, above))
        is_narrow = len(row.cells) < len(wanted) - 1 or len(row.cells) == 1 < len(wanted)
        if is_apart or (is_narrow and above):
            break
        is_alone = len(wanted) > 1 and row.filled_width == 1 and not names.names_time(row.cells[0])
        if not is_narrow and not is_alone and not (above and row.filled_width > split.width + 1):
            above.insert(0, row)
    if not any(map(_has_names, above)) and not any(map(_has_letters, above[:1])):
        return []
    if split.value_share < _FEWEST_VALUES:
        above = [row for row in above if not _is_example(split, row)]
        return [row for row in above if not _lacks_values(split, row) or _is_terse(row)]
    return above


def _is_example(split: Split, row: Row) -> bool:
    """Whether it has a text like those below, which outweighs a stray word where a number goes."""
    if len(row.cells) != split.width or any(map(names.names_label, row.cells)):
        return False
    below = [later.cells for later in split.body if later.line > row.line]
    return any(map(_reads_like, row.cells, zip(*below, strict=True)))


def _reads_like(cell: str, texts: tuple[str, ...]) -> bool:
    """A long name, such as a survey's question, has other words or ends in another way."""
    words = re.findall(r"\w+", cell.casefold())
    if len(words) < _FEWEST_WORDS:
        return False
    known = set(re.findall(r"\w+", " ".join(texts).casefold()))
    alike = sum(_closing_mark(text) == _closing_mark(cell) for text in texts)
    return 2 * sum(word in known for word in words) >= len(words) and 4 * alike >= len(texts)


def _closing_mark(text: str) -> str:
    return "" if text[-1:].isalnum() else text[-1:]


def _has_names(row: Row) -> bool:
    return Holds.WORDS in row.holds and not _is_unit_row(row)


def _has_letters(row: Row) -> bool:
    """Names such as "x" and "m" also stand for a missing value or a unit."""
    is_missing = re.compile(r"(?i)\W*(n.?a|nan|null|none)?")
    return not all(map(is_missing.fullmatch, row.cells))


def _is_unit_row(row: Row) -> bool:
    filled = [cell for cell in row.cells if re.search(r"[^-=_:\s]", cell)]
    return 2 * sum(bool(_UNIT_CELL.fullmatch(cell)) for cell in filled) >= len(filled)


def _completed(split: Split, header: Row, above: list[Row]) -> list[str]:
    """Names that are blank or shared take what the other header rows say."""
    others = [
        row for row in above if row is not header and _has_names(row) and not _has_value(split, row)
    ]
    counts = Counter(header.cells)
    cells = list(header.cells)
    for index, name in enumerate(header.cells):
        beside = [(row, row.cells[index]) for row in others if index < len(row.cells)]
        if split.columns[index : index + 1] == [Holds.TIME] and not names.names_time(name):
            cells[index] = next((cell for _, cell in beside if names.names_time(cell)), name)
        if not cells[index]:
            lower = (cell for row, cell in beside if cell and row.line > header.line)
            cells[index] = next(lower, "")
        elif counts[name] > 1:
            parts = {header.line: name} | {row.line: _spanning(row, index) for row, _ in beside}
            cells[index] = " ".join(parts[line] for line in sorted(parts))
    return cells


def _spanning(row: Row, index: int) -> str:
    """A merged cell is saved once, at its left end."""
    return next((cell for cell in row.cells[index:0:-1] if cell), "")
