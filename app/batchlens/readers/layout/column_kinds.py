"""What each column holds, and so whether a table is a series or a corpus."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from batchlens.core.runtime.progress import allow_cancel, report_progress
from batchlens.core.text.corpus import UNSPACED_SCRIPTS
from batchlens.readers.layout import names
from batchlens.readers.layout.known import CREDIT
from batchlens.readers.layout.pairs import find_pair
from batchlens.readers.tables.numbers import is_missing, looks_like_number
from batchlens.readers.tables.table import Table
from batchlens.readers.tables.time_formats import looks_like_date

_JUDGED_CELLS = 12_000
_MOST_CLASSES = 200
# Names of people and places have fewer.
_WORDS_OF_A_TITLE = 3


def are_numbers(cells: list[str]) -> bool:
    """A word that stands for a fault, such as "offline", counts once however often it comes."""
    return any(3 * sum(map(looks_like_number, some)) >= len(some) for some in (cells, set(cells)))


def _has_words(name: str, cells: list[str]) -> bool:
    return not all(map(looks_like_number, cells)) if cells else name.casefold() == "text"


@dataclass(frozen=True)
class ColumnKinds:
    table: Table

    @cached_property
    def cells(self) -> dict[str, list[str]]:
        """Some cells of each column, from all over the sample; none that means "missing"."""
        sample = self.table.sample
        count = min(100, max(10, _JUDGED_CELLS // sample.width))
        report_progress("Looking at the columns")
        found = {}
        for name, column in sample.to_dict(as_series=False).items():
            allow_cancel()
            filled = list(filter(None, column))
            # An odd stride, so that it does not fall in step with rows that alternate.
            spread = filled[:: len(filled) // count | 1]
            found[name] = [cell for cell in spread if not is_missing(cell) and cell != name]
        return found

    @cached_property
    def numeric(self) -> frozenset[str]:
        """Columns that are empty so far count too: their numbers may come later."""
        return frozenset(
            name
            for name, cells in self.cells.items()
            if are_numbers(cells) and not (names.names_text(name) and _has_words(name, cells))
        )

    @cached_property
    def dates(self) -> list[str]:
        return [
            name
            for name, cells in self.cells.items()
            if name not in self.numeric
            and 2 * sum(map(looks_like_date, cells[:9])) > len(cells[:9])
        ]

    @cached_property
    def wordiness(self) -> dict[str, float]:
        """Words per row in each column of words; two characters of Chinese count as one word."""
        found = {}
        others = self.numeric.union(self.dates)
        for name, cells in self.cells.items():
            if name not in others and not re.match(CREDIT, "".join(cells[:1])):
                column = self.table.sample[name].head(300).str.head(1000)
                words = (
                    column.str.count_matches(r"\p{L}\S*")
                    + column.str.count_matches(UNSPACED_SCRIPTS) / 2
                )
                found[name] = float(np.mean(words.fill_null(0).to_numpy()))
        return found

    def _has_digits(self, name: str) -> bool:
        """Words such as "gj04" are more often the code of a source than a class."""
        return all(cell[-1].isdigit() for cell in self.cells[name])

    def _variety(self, name: str) -> float:
        return self.table.sample[name].drop_nulls().n_unique() / len(self.table.sample)

    @cached_property
    def pair(self) -> tuple[str, ...]:
        return find_pair(self.table.sample, self.wordiness)

    @cached_property
    def sentence_and_token(self) -> tuple[str, ...]:
        """With a token in each row, the column that numbers the sentences and that of tokens."""
        token = next(filter(names.names_token, self.wordiness), None)
        sentence = next(filter(names.names_sentence_number, self.table.names), None)
        if not (token and sentence) or self.wordiness[token] > 1.5:
            return ()
        is_number = self.table.sample[sentence].str.contains(r"^\S+ ?\S*$").all()
        numbers = self.table.sample[sentence].drop_nulls()
        # A count of messages sent comes back to its earlier values.
        never_returns = len(numbers.rle()) == numbers.n_unique()
        is_numbering = is_number and never_returns and self._variety(sentence) < 0.5
        return (sentence, token) if is_numbering else ()

    @property
    def is_text(self) -> bool:
        columns = self._main_text
        has_readings = any(self.cells[name] for name in self.numeric if name not in self.pair)
        if self.sentence_and_token or (self.pair and not has_readings):
            return True
        if not columns:
            return False
        numbers = sum(bool(self.cells[name]) for name in self.numeric)
        words = sum(self.wordiness.get(name, 0) for name in columns)
        is_named = any(map(names.names_text, columns)) or len(columns) > 1
        is_varied = max(map(self._variety, columns)) > 0.5
        if not numbers:
            return not self.dates or words >= 2
        has_label = any(map(names.names_label, self.table.names))
        if self.dates:
            return is_varied and words >= (2 if is_named else 4 if has_label else 4 * numbers)
        fewest = max(2, numbers - 1 if has_label else numbers + 0.5) if is_varied else 5 * numbers
        return (is_named and (words >= 0.5 or has_label)) or words >= fewest

    @cached_property
    def prose(self) -> tuple[str, ...]:
        """The columns of titles, sentences and longer texts."""
        wordy = (name for name, words in self.wordiness.items() if words >= _WORDS_OF_A_TITLE)
        return tuple(name for name in wordy if self._variety(name) > 0.3)

    @cached_property
    def text_columns(self) -> tuple[str, ...]:
        """The main column with the other prose of its row, but for copies of it."""
        if len(self._main_text) != 1 or names.names_token(main := self._main_text[0]):
            return self._main_text
        # Where the header names the text, it tells what else is text.
        others = [
            name
            for name in self.prose
            if not names.names_text(main) or names.names_text(name) or names.names_title(name)
            if not names.names_label(name) and not self._is_copy(name, main)
        ]
        return tuple(name for name in self.wordiness if name == main or name in others)

    def _is_copy(self, name: str, other: str) -> bool:
        """Whether its words all come from the other column, or the other way round."""
        ours, theirs = (
            self.table.sample[each].head(100).str.to_lowercase().str.extract_all(r"\w+")
            for each in (name, other)
        )
        shared = int(ours.list.set_intersection(theirs).list.len().sum())
        return shared > 0.85 * min(int(words.list.n_unique().sum()) for words in (ours, theirs))

    @cached_property
    def _main_text(self) -> tuple[str, ...]:
        known = {name.casefold(): name for name in self.table.names}
        for wanted in names.TEXT_SETS:
            if all(name in known for name in wanted) and known[wanted[0]] in self.wordiness:
                return tuple(known[name] for name in wanted)
        named = [name for name in self.wordiness if names.names_text(name)]
        if self.sentence_and_token:
            return self.sentence_and_token[1:]
        if self.pair and (not named or not set(named).isdisjoint(self.pair)):
            return self.pair
        best = max(
            named or self.wordiness,
            key=lambda name: self.wordiness[name] * (0.1 + self._variety(name)),
            default=None,
        )
        return () if best is None else (best,)

    def label_column(self, text_columns: tuple[str, ...]) -> str | None:
        others = [n for n in self.table.names if n not in text_columns and self.cells[n]]
        named = [name for name in others if names.names_label(name)]
        if named:
            return min(named, key=len)
        rows = self.table.first_rows
        counts = rows[others].select(pl.all().n_unique()).row(0) if others else ()
        # A file sorted by class shows only one in its first rows.
        fitting = [
            (count == 1, name not in self.numeric and self._has_digits(name), index, name)
            for index, (name, count) in enumerate(zip(others, counts, strict=True))
            if count <= min(_MOST_CLASSES, max(len(rows) * 0.7, min(len(rows) - 1, 5)))
            and (name in self.numeric or self.wordiness.get(name, np.inf) < 4)
        ]
        return min(fitting)[-1] if fitting else None
