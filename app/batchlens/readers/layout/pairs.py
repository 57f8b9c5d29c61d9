"""Two columns that make one example together: a source and its target, or two sentences."""

import re
from collections.abc import Mapping
from itertools import combinations

import polars as pl

from batchlens.readers.layout import names
from batchlens.readers.tables.numbers import looks_like_number
from batchlens.readers.tables.time_formats import looks_like_date

_JUDGED_ROWS = 100
_MOST_CANDIDATES = 12
_LONGEST_DATE = 40
# Names, titles and addresses have fewer.
_WORDS_OF_A_SENTENCE = 4


def find_pair(sample: pl.DataFrame, wordiness: Mapping[str, float]) -> tuple[str, ...]:
    """`wordiness` has the words per row of each column of words."""
    rows = sample[:_JUDGED_ROWS, :_MOST_CANDIDATES]
    columns = {
        name: cells
        for name, cells in rows.fill_null("").to_dict(as_series=False).items()
        if _mostly(list(map(bool, cells)))
    }
    is_alone = len(columns) == 2
    for (a, firsts), (b, seconds) in combinations(columns.items(), 2):
        both = list(zip(firsts, seconds, strict=True))
        if is_alone and _mostly([is_puzzle(*row) for row in both]):
            return a, b
        fewer, more = sorted(wordiness.get(name, 0) for name in (a, b))
        is_varied = min(len(set(firsts)), len(set(seconds))) > 0.3 * len(rows)
        is_longest = more == max(wordiness.values(), default=0)
        is_named_so = names.names_pair(a, b)
        is_varied = is_varied or (is_named_so and fewer >= _WORDS_OF_A_SENTENCE)
        is_copy = _mostly([first == second for first, second in both])
        if is_copy or not (fewer and is_varied and is_longest):
            continue
        is_text = names.mentions_text(a) or names.mentions_text(b)
        has_role = is_text or any(names.names_label(n) or names.names_token(n) for n in (a, b))
        is_like = more <= 2.5 * fewer and fewer >= _WORDS_OF_A_SENTENCE
        # "Team A" and "Team B" hold names, which are shorter than sentences.
        is_twin = is_named_so and (is_text or (fewer >= 2 and more >= 3))
        if is_twin or (is_alone and is_like and not has_role):
            return a, b
    return ()


def _mostly(flags: list[bool]) -> bool:
    return sum(flags) > 0.8 * len(flags)


def is_puzzle(first: str, second: str) -> bool:
    """Toy corpora for translation: a date in two spellings, or a sum and its result."""
    if re.fullmatch(r"\d+( ?[+*] ?\d+)+ ?=?", first):
        return re.fullmatch(r"_?\d+", second) is not None
    is_respelled = _respells(first, second) or _respells(second, first)
    return is_respelled and _shape(first) != _shape(second)


def _respells(date: str, other: str) -> bool:
    if len(other) > _LONGEST_DATE or not looks_like_date(date) or looks_like_number(other):
        return False
    ours, theirs = ({int(n) % 100 for n in re.findall(r"\d+", cell)} for cell in (date, other))
    return bool(theirs) and theirs <= ours and len(re.findall(r"\w+", other)) > 2


def _shape(cell: str) -> str:
    return re.sub(r"\d+", "1", re.sub(r"[^\W\d]+", "a", cell))
