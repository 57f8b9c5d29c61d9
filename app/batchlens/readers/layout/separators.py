"""Whether a file is a table at all, and what separates its columns."""

import re
from itertools import pairwise

from batchlens.core.errors import InputError, Remedy
from batchlens.core.recipe.settings.read_options import ReadOptions
from batchlens.core.table_layout import ONE_COLUMN, SEPARATORS, SPACES, WIDE_SPACES
from batchlens.readers.compression import unpacked_name
from batchlens.readers.layout.pairs import is_puzzle
from batchlens.readers.layout.scoring import Candidate, choose, question
from batchlens.readers.layout.split import VALUES, Holds, Split, first_uncommented
from batchlens.readers.tables.records import is_well_quoted, quotes_are_letters

UNQUOTED_AT_TIMES = ("\t", "|")
# How seldom each separator stands inside a cell.
_RARITY = {"\t": 1.0, ";": 0.75, "|": 0.75, ",": 0.5, SPACES: 0.25}
_BLANKS = (SPACES, WIDE_SPACES, " ")
_TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".psv")
# The comma in "17:24:05,123 INFO" is a decimal mark.
_LOGGED = r"^[^,;|\t]*:\d\d,\d{3}\W* \S"
_LONGEST_SAMPLE = 4_000_000
_ROWS_ABOVE_DATA = 40


def separator_name(separator: str) -> str:
    return next((name for name, mark in SEPARATORS.items() if mark == separator), separator)


def is_named_as_table(file_name: str) -> bool:
    return unpacked_name(file_name).endswith(_TABLE_SUFFIXES)


def find_split(lines: list[str], file_name: str, options: ReadOptions) -> Split | None:
    """The best way to split a file's first lines into columns, or None if it is prose."""
    declared = re.fullmatch(r'"?sep=([ -~\t])"?\W*', lines[0]) if lines else None
    given = _given(options.separator) if options.separator else declared and declared[1]
    # One of the last comments may be the header.
    below_comments = max(first_uncommented(lines) - _ROWS_ABOVE_DATA, 2 if declared else 1)
    first_line = options.header_line or below_comments
    if first_line > len(lines) > 0 and options.header_line:
        raise InputError(
            f"--header-line {first_line} is past the first {len(lines):,} lines of "
            f"{file_name}, where the header must be. Give an earlier line, or 0 for none."
        )
    is_table = given not in (None, ONE_COLUMN) or options.wants_numbers
    is_table |= bool(options.text_column or options.time_column) or options.header_line is not None
    if not is_table and len("".join(lines[:3])) > _LONGEST_SAMPLE:
        return None
    named_so = is_named_as_table(file_name)
    marks = [given] if given is not None else _candidates(lines[first_line - 1 :], is_table)
    splits = [_split(lines, mark, first_line) for mark in marks]
    likely = [split for split in splits if _has_cells(split) and _is_table(split, lines, named_so)]
    if not likely and options.header_line is None:
        likely = _below_long_preamble(lines, is_table, given)
    if not likely and is_table:
        likely = [s for s in splits[:-1] if _has_cells(s) and s.separator not in _BLANKS]
    doubt = f"In {file_name}, more than one mark splits the lines into columns."
    if best := choose(map(_proposal, likely), doubt):
        is_open = best.separator == "," and given is None and not options.header_line
        return _commas_or_decimals(best, splits[-1], file_name, options) if is_open else best
    return splits[-1] if is_table or (named_so and _is_one_text_column(splits[-1], lines)) else None


def _has_cells(split: Split) -> bool:
    if split.separator == ONE_COLUMN:
        return bool(split.rows) and split.data_share >= 0.75
    return split.width > 1


def _proposal(split: Split) -> Candidate[Split]:
    clues = {
        "possible": 1,
        "even_rows": split.evenness,
        "values_in_cells": split.evenness * split.value_share * split.coverage**0.25,
        "header_fits": split.header_fits,
        "rare_in_cells": _RARITY.get(split.separator, 0),
    }
    name = separator_name(split.separator)
    # Spaces often give the same cells as a mark does, and rows of unequal length prove nothing.
    is_sure = split.separator not in (*_BLANKS, ONE_COLUMN) and split.evenness == 1
    return Candidate(split, clues, Remedy(name.title(), {"separator": name}) if is_sure else None)


def _given(option: str) -> str:
    separator = SEPARATORS.get(option.lower(), "\t" if option == r"\t" else option)
    is_mark = re.fullmatch(r"[^\w\n\r\"\x80-\U0010ffff]", option)
    if separator not in SEPARATORS.values() and not is_mark:
        raise InputError(
            f"--separator must be one punctuation mark or one of {', '.join(SEPARATORS)}; "
            f"not {option!r:.40}."
        )
    return separator


def _below_long_preamble(lines: list[str], is_table: bool, given: str | None) -> list[Split]:
    """Lines full of digits can take over only after the rows that a split looks at."""

    def is_numeric(line: str) -> bool:
        return 3 * sum(map(line[:80].count, "0123456789")) > len("".join(line[:80].split()))

    if len(lines) < 2 * _ROWS_ABOVE_DATA or sum(map(is_numeric, lines[-20:])) < 10:
        return []
    numeric = list(map(is_numeric, lines))
    start = next((i for i in range(len(lines)) if all(numeric[i : i + 5])), 0)
    if start < _ROWS_ABOVE_DATA or sum(numeric[start:]) < 0.8 * (len(lines) - start):
        return []
    marks = _candidates(lines[start:], is_table) if given is None else [given]
    splits = filter(_has_cells, (_split(lines, m, start - _ROWS_ABOVE_DATA + 1) for m in marks))
    return [s for s in splits if s.header_fits and s.value_share > 0.8 and s.evenness > 0.9]


def _candidates(lines: list[str], is_table: bool) -> list[str]:
    text = "\n".join(line[:2000] for line in lines[:600])
    marks = [mark for mark in "\t;,|" if mark in text]
    # Splitting prose at every space is slow, and only a file full of digits can gain by it.
    has_digits = 8 * sum(map(text.count, "0123456789")) > len("".join(text[-20_000:].split()))
    # In "3 May 1979<tab>1979-05-03", the spaces lie within a cell.
    pairs = [cells for line in lines[:20] if len(cells := line.split("\t")) == 2]
    has_digits = has_digits and 2 * sum(is_puzzle(*pair) for pair in pairs) <= len(lines[:20])
    if (is_table or has_digits) and re.search(r"\S[ \t]+\S", text):
        marks += [mark for mark, sign in zip(_BLANKS, ("", "  ", '"'), strict=True) if sign in text]
    return [*marks, ONE_COLUMN]


def _split(lines: list[str], separator: str, first_line: int) -> Split:
    texts = ["\n".join(lines[first_line - 1 :])] if separator in UNQUOTED_AT_TIMES else []
    return Split(lines, separator, not quotes_are_letters(texts, separator), first_line)


def _is_table(split: Split, lines: list[str], named_so: bool) -> bool:
    values = sum(kind in VALUES for kind in split.columns)
    words = split.columns.count(Holds.WORDS)
    covers = split.coverage >= 0.3 and split.data_start is not None
    if split.separator in (*_BLANKS, ONE_COLUMN):
        is_numeric = Holds.NUMBER in split.columns and values >= 2 * words
        is_even = split.evenness >= 0.8 and (len(split.body) > 1 or named_so)
        return is_numeric and is_even and covers and (not words or split.value_share >= 0.6)
    if split.text_header and split.text_header.filled_width > 1:
        is_tight = not re.search(r"[,;] ", lines[split.text_header.line - 1])
        if named_so or is_tight:
            return True
    if covers and split.value_share >= 0.5 and Holds.NUMBER in split.columns:
        return named_so or split.evenness >= 0.7
    is_fair = split.evenness >= 0.6 if split.separator == "\t" else split.evenness >= 0.8 and values
    if named_so and is_fair:
        return True
    # In prose a space follows the mark; between cells it does not.
    mark = re.escape(split.separator)
    tight = sum(bool(re.search(mark + r"\S", lines[row.line - 1])) for row in split.body)
    if split.evenness < 0.9 or tight < 0.8 * len(split.body):
        return False
    if not named_so and all(re.search(_LOGGED, lines[row.line - 1]) for row in split.body):
        return False
    is_whole = len(split.body) > 1 and split.coverage >= 0.7
    return named_so or (is_whole and words > 0 and (values > 0 or _has_labels(split)))


def _has_labels(split: Split) -> bool:
    for column in zip(*(row.cells for row in split.body), strict=True):
        is_short = all(0 < len(cell.split()) <= 2 for cell in column[1:])
        if is_short and len(set(column[1:])) <= len(column) / 2:
            return True
    return False


def _is_one_text_column(split: Split, lines: list[str]) -> bool:
    """What a spreadsheet writes for one column: a name on top, or quotes around commas."""
    text = "\n".join(lines)
    if not split.rows or not is_well_quoted(text, ","):
        return split.text_header is not None
    return split.text_header is not None or ('"' in text and Split(lines, ",", True, 1).width == 1)


def _commas_or_decimals(best: Split, whole: Split, file_name: str, options: ReadOptions) -> Split:
    """Lines such as "26,5", with no header to count, are two columns or one decimal comma."""
    if best.width != 2 or best.header_fits or whole.value_share < 1 or options.decimal == "point":
        return best
    pairs = [row.cells for row in best.body]
    if not all(re.fullmatch(r"-?\d{1,15}", a) and b.isdecimal() for a, b in pairs):
        return best
    padded = any(b.startswith("0") and b != "0" for _, b in pairs)
    if options.decimal == "comma" or padded or best.evenness < 1:
        return whole
    if len({int(b[0]) - int(a[0]) for a, b in pairwise(pairs)} | {0}) == 2 and len(pairs) > 3:
        return best
    raise question(
        f"In {file_name}, {','.join(pairs[0])} could be two columns or one number.",
        [
            Remedy("Two columns", {"separator": "comma"}),
            Remedy("One number", {"separator": "none"}),
        ],
    )
