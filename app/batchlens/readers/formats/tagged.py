"""Text with a token and its tags on each line, as CoNLL writes it."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import polars as pl

from batchlens.core.table_layout import SPACES
from batchlens.readers.tables.records import is_well_quoted, split_records
from batchlens.readers.tables.time_formats import looks_like_date

_MARKS = ("\t", SPACES, ",", ";")
# A "#" can be a token too, and between spaces only what follows it tells.
_COMMENT_AMONG_SPACES = r"^# (?:.+ = |id |newdoc|newpar)"
_HEADER = r"^\W?(?i:(?:word|token)s?\W(?:.*[\W_])?(?:tag|label|ner|pos)s?\W*$)"
# CoNLL-U spells a contraction as 3-4 above its parts, and an implied word as 8.1.
_BETWEEN_WORDS = r"^\d+[-.]\d+[ \t,;]"
_SPAN_TAG = re.compile(r"O|[BIESLUM][-_]\S+|[BIEMS]")
_SENTENCE_END = re.compile(r"[.!?。！？।؟]+")
_FRACTION = re.compile(r"-?\d+[.,]\d+")
_JUDGED_LINES = 600
_JUDGED_COLUMNS = 12
_FEWEST_SENTENCES = 3
_LONGEST_LINE = 20_000

_Sentence = list[list[str]]


@dataclass(frozen=True)
class Tagging:
    """A token and its tags on each line. Python and Polars read the patterns alike."""

    # Its group is the line's token.
    token: str
    # What ends a sentence.
    blank: str
    # Comments and the like, which hold no token.
    aside: str
    # A token can stand in quotes, as in a CSV file.
    quoted: bool


def find_tagging(head: Sequence[str], is_certain: bool = False) -> Tagging | None:
    """None unless the lines are tokens with tags, and blank lines end the sentences."""
    head = head[:_JUDGED_LINES]
    filled = [line for line in head if line.strip(' \t,;"')]
    is_short = max(map(len, filled), default=0) < _LONGEST_LINE
    for mark in _MARKS if len(filled) < len(head) and is_short else ():
        is_usual = 2 * sum(bool(re.search(mark, line)) for line in filled) > len(filled)
        if is_usual and (tagging := _split_at(head, mark)):
            return tagging
    return _tagging(SPACES, 0, quoted=False) if is_certain else None


def tokens_of(lines: pl.Series, tagging: Tagging) -> pl.Series:
    """Empty for a blank line, and null for any other without a token."""
    line = pl.first()
    token = line.str.extract(tagging.token)
    if tagging.quoted:
        token = token.str.replace(r'^"(.*)"$', "${1}").str.replace_all('""', '"', literal=True)
    blank = pl.when(line.str.contains(tagging.blank)).then(pl.lit(""))
    found = blank.when(~line.str.contains(tagging.aside)).then(token)
    return lines.to_frame().lazy().select(found).collect(engine="streaming").to_series()


def _split_at(head: Sequence[str], mark: str) -> Tagging | None:
    # A spreadsheet doubles a quote and puts it in quotes; a tagger writes it as it is.
    with_quotes = [f"{line}\n" for line in head if '"' in line]
    quoted = mark != SPACES and all(
        line.count('"') % 2 == 0 and is_well_quoted(line, mark) for line in with_quotes
    )
    quoted = quoted and (bool(with_quotes) or mark != "\t")
    tagging = _tagging(mark, 0, quoted)
    sentences = _sentences(head, mark, tagging)
    if is_numbered := _is_numbered(sentences):
        tagging = replace(tagging, aside=f"{tagging.aside}|^#|{_BETWEEN_WORDS}")
        sentences = _sentences(head, mark, tagging)
    place = _token_place(sentences, is_numbered, mark != SPACES)
    return None if place is None else replace(_tagging(mark, place, quoted), aside=tagging.aside)


def _tagging(mark: str, place: int, quoted: bool) -> Tagging:
    aside = f"^\\W?-DOCSTART-|{_HEADER}"
    if mark == SPACES:
        token = rf"^[ \t]*(?:[^ \t]+[ \t]+){{{place}}}([^ \t]+)"
        return Tagging(token, r"^\s*$", f"{aside}|{_COMMENT_AMONG_SPACES}", quoted)
    mark = mark.replace("\t", r"\t")
    cell = f'"(?:[^"]|"")*"|[^{mark}]*' if quoted else f"[^{mark}]*"
    token = f"^(?:(?:{cell}){mark}){{{place}}} *({cell}[^{mark} ])"
    blank = rf'^(?:[\s{mark}]|"")*$' if quoted else rf"^[\s{mark}]*$"
    return Tagging(token, blank, f"{aside}|^[^{mark}]*[{mark} ]*$|^#(?: |{mark}http)", quoted)


def _sentences(head: Sequence[str], mark: str, tagging: Tagging) -> list[_Sentence]:
    is_aside = re.compile(tagging.aside).search
    return [
        rows
        for is_blank, lines in groupby(head, lambda line: bool(re.match(tagging.blank, line)))
        if not is_blank
        and (rows := [_cells(line, mark, tagging.quoted) for line in lines if not is_aside(line)])
    ]


def _cells(line: str, mark: str, quoted: bool) -> list[str]:
    _, cells = next(split_records(line, mark, quoted))
    return [cell.strip() for cell in cells]


def _is_numbered(sentences: list[_Sentence]) -> bool:
    counts = [[row[0] for row in rows if row[0].isdecimal()] for rows in sentences]
    counting = sum(
        len(count)
        for count in counts
        if any(count == [str(n + first) for n in range(len(count))] for first in (0, 1))
    )
    return counting > 0.5 * sum(map(len, sentences))


def _token_place(sentences: list[_Sentence], is_numbered: bool, is_marked: bool) -> int | None:
    rows = [row for sentence in sentences for row in sentence]
    width, count = max(Counter(map(len, rows)).items(), key=lambda n: n[1], default=(0, 0))
    # Between spaces, only the same count of words on every line tells these from prose.
    count += is_marked * sum(len(row) > width for row in rows)
    if width < 2 or count < 0.95 * len(rows) or len(rows) < 2 * len(sentences):
        return None
    columns = list(zip(*(row[:_JUDGED_COLUMNS] for row in rows if len(row) == width), strict=True))
    if any(_share(column, _FRACTION) > 0.5 for column in columns):
        return None
    spans = [place for place, column in enumerate(columns) if _are_span_tags(column)]
    place = 1 if is_numbered or spans == [0] else 0
    tokens = columns[place]
    if _share(tokens, re.compile(r".*[^\W\d].*")) < 0.5 or _share(tokens, re.compile(r"\S+")) < 0.7:
        return None
    if tag_places := set(spans) - {place}:
        # Bare letters such as I and O are codes in many a table.
        is_typed = any(tag[1:2] in ("-", "_") for each in tag_places for tag in columns[each])
        return place if is_typed or _are_sentences(sentences, place) else None
    # Other tags look like any class, so the tokens themselves have to read as sentences.
    ends = [rows[-1][place] for rows in sentences if len(rows[-1]) == width]
    is_prose = (is_numbered and width >= 10) or _share(ends, _SENTENCE_END) > 0.3
    has_tags = any(
        len(set(tags)) <= len(set(tokens)) / 2 or _share(tags, re.compile(r"[A-Z$\W]{1,6}")) > 0.9
        for tags in columns[place + 1 :]
    )
    return place if is_prose and has_tags else None


def _are_sentences(sentences: list[_Sentence], place: int) -> bool:
    tokens = [[row[place] for row in rows if len(row) > place] for rows in sentences]
    is_varied = 2 * sum(len(set(some)) for some in tokens) > sum(map(len, tokens))
    is_dated = any(map(looks_like_date, sentences[-1][0]))
    return len(sentences) >= _FEWEST_SENTENCES and is_varied and not is_dated


def _are_span_tags(cells: Sequence[str]) -> bool:
    """A and B are grades as well, so a span has to begin somewhere, and something lie beyond."""
    initials = {cell[:1] for cell in cells}
    return _share(cells, _SPAN_TAG) > 0.95 and bool(
        initials & set("BIS") and initials & set("OE") and len(set(cells)) < len(cells)
    )


def _share(cells: Sequence[str], pattern: re.Pattern[str]) -> float:
    return sum(pattern.fullmatch(cell) is not None for cell in cells) / max(1, len(cells))
