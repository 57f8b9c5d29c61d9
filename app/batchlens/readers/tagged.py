"""Text with its answers written into it: CoNLL's columns of tags, and fastText's labels."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby

import polars as pl

from batchlens.core.reading_notes import Tagging

LEADING_LABELS = r"^(?:__label__\S+[ \t]+(?:, )?)+"
LABEL = r"__label__(\S+)"

# A "#" can be a token too, and between spaces only what follows it tells.
_COMMENT_AMONG_TABS = r"^#(?:[^\t]*$|\thttp| )"
_COMMENT_AMONG_SPACES = r"^# (?:.+ = |id |newdoc|newpar)"
_HEADER = r"^(?i:(?:word|token)s?[ \t](?:.*[ \t_])?(?:tag|label|ner|pos)s?[ \t]*$)"
# CoNLL-U spells a contraction as 3-4 above its parts, and an implied word as 8.1.
_BETWEEN_WORDS = r"^\d+[-.]\d+[ \t]"
_SPAN_TAG = re.compile(r"O|[BIESLUM][-_]\S+|[BIEMS]")
_SENTENCE_END = re.compile(r"[.!?。！？।؟]+")
_FRACTION = re.compile(r"-?\d+[.,]\d+")
_JUDGED_COLUMNS = 12

_Sentence = list[list[str]]


def find_tagging(head: Sequence[str], is_certain: bool = False) -> Tagging | None:
    """None unless the lines are tokens with tags, and blank lines end the sentences."""
    filled = [line for line in head if line.strip()]
    if not is_certain and (len(filled) == len(head) or max(map(len, filled), default=0) > 20_000):
        return None
    by_tabs = 2 * sum("\t" in line.strip() for line in filled) > len(filled)
    aside = f"^-DOCSTART-|{_COMMENT_AMONG_TABS if by_tabs else _COMMENT_AMONG_SPACES}|{_HEADER}"
    sentences = _sentences(head, aside, by_tabs)
    is_numbered = _is_numbered(sentences)
    if is_numbered:
        aside += f"|^#|{_BETWEEN_WORDS}"
        sentences = _sentences(head, aside, by_tabs)
    place = _token_place(sentences, is_numbered)
    if place is None and not is_certain:
        return None
    place = int(is_numbered) if place is None else place
    if by_tabs:
        return Tagging(rf"^(?:[^\t]*\t){{{place}}} *([^\t]*[^\t ])", aside)
    return Tagging(rf"^[ \t]*(?:[^ \t]+[ \t]+){{{place}}}([^ \t]+)", aside)


def tokens_of(lines: pl.Series, tagging: Tagging) -> pl.Series:
    """Empty for a blank line, and null for any other without a token."""
    line = pl.first()
    token = (
        pl.when(line.str.strip_chars() == "")
        .then(pl.lit(""))
        .when(~line.str.contains(tagging.aside))
        .then(line.str.extract(tagging.token))
    )
    return lines.to_frame().lazy().select(token).collect(engine="streaming").to_series()


def has_leading_labels(texts: pl.Series) -> bool:
    return bool(texts.head(100).str.contains(LEADING_LABELS).to_numpy().mean() > 0.9)


def split_labels(texts: pl.Series) -> tuple[pl.Series, pl.Series]:
    """The texts without their labels, and the labels."""
    written = texts.str.extract(LEADING_LABELS, 0).str.extract_all(LABEL)
    labels = written.list.join(", ").str.replace_all("__label__", "", literal=True)
    return texts.str.replace(LEADING_LABELS, ""), labels


def _sentences(head: Sequence[str], aside: str, by_tabs: bool) -> list[_Sentence]:
    is_aside = re.compile(aside).search
    rows = [
        [cell.strip() for cell in line.strip().split("\t" if by_tabs else None) if line.strip()]
        for line in head
        if not is_aside(line)
    ]
    return [list(sentence) for is_filled, sentence in groupby(rows, bool) if is_filled]


def _is_numbered(sentences: list[_Sentence]) -> bool:
    counts = [[row[0] for row in rows if row[0].isdecimal()] for rows in sentences]
    counting = sum(
        len(count)
        for count in counts
        if any(count == [str(n + first) for n in range(len(count))] for first in (0, 1))
    )
    return counting > 0.5 * sum(map(len, sentences))


def _token_place(sentences: list[_Sentence], is_numbered: bool) -> int | None:
    rows = [row for sentence in sentences for row in sentence]
    width, count = max(Counter(map(len, rows)).items(), key=lambda n: n[1], default=(0, 0))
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
    if set(spans) - {place}:
        return place
    # Other tags look like any class, so the tokens themselves have to read as sentences.
    ends = [rows[-1][place] for rows in sentences if len(rows[-1]) == width]
    is_prose = (is_numbered and width >= 10) or _share(ends, _SENTENCE_END) > 0.3
    has_tags = any(
        len(set(tags)) <= len(set(tokens)) / 2 or _share(tags, re.compile(r"[A-Z$\W]{1,6}")) > 0.9
        for tags in columns[place + 1 :]
    )
    return place if is_prose and has_tags else None


def _are_span_tags(cells: Sequence[str]) -> bool:
    """A and B are grades as well, so a span has to begin somewhere, and something lie beyond."""
    initials = {cell[:1] for cell in cells}
    return _share(cells, _SPAN_TAG) > 0.95 and bool(
        initials & set("BIS") and initials & set("OE") and len(set(cells)) < len(cells)
    )


def _share(cells: Sequence[str], pattern: re.Pattern[str]) -> float:
    return sum(pattern.fullmatch(cell) is not None for cell in cells) / max(1, len(cells))
