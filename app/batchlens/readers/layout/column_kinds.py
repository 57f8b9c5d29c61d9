"""What each column holds, and so whether a table is a series or a corpus."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from batchlens.core.runtime.progress import allow_cancel, report_progress
from batchlens.core.text.corpus import UNSPACED_SCRIPTS
from batchlens.readers.layout import names
from batchlens.readers.layout.pairs import find_pair
from batchlens.readers.tables.numbers import is_missing, looks_like_number
from batchlens.readers.tables.table import Table
from batchlens.readers.tables.time_formats import looks_like_date

_JUDGED_CELLS = 12_000
_MOST_CLASSES = 200


def are_numbers(cells: list[str]) -> bool:
    """A word that stands for a fault, such as "offline", counts once however often it comes."""
    return any(3 * sum(map(looks_like_number, some)) >= len(some) for some in (cells, set(cells)))


def _has_words(name: str, cells: list[str]) -> bool:
    return not all(map(looks_like_number, cells)) if cells else name.casefold() == "text"


@dataclass(frozen=True)
class Roles:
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
    def numeric(self) -> tuple[str, ...]:
        """Columns that are empty so far count too: their numbers may come later."""
        return tuple(
            name
            for name, cells in self.cells.items()
            if are_numbers(cells) and not (names.names_text(name) and _has_words(name, cells))
        )

    @cached_property
    def _dates(self) -> list[str]:
        return [
            name
            for name, cells in self.cells.items()
            if name not in self._numeric_set
            and 2 * sum(map(looks_like_date, cells[:9])) > len(cells[:9])
        ]

    @cached_property
    def _numeric_set(self) -> frozenset[str]:
        return frozenset(self.numeric)

    @cached_property
    def wordiness(self) -> dict[str, float]:
        """Words per row in each column of words; two characters of Chinese count as one word."""
        found = {}
        for name in self.cells:
            if name not in self._numeric_set and name not in self._dates:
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
        columns = self.text_columns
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
            return not self._dates or words >= 2
        has_label = any(map(names.names_label, self.table.names))
        if self._dates:
            return is_varied and words >= (2 if is_named else 4 if has_label else 4 * numbers)
        fewest = max(2, numbers - 1 if has_label else numbers + 0.5) if is_varied else 5 * numbers
        return (is_named and (words >= 0.5 or has_label)) or words >= fewest

    @cached_property
    def text_columns(self) -> tuple[str, ...]:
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
            (count == 1, name not in self._numeric_set and self._has_digits(name), index, name)
            for index, (name, count) in enumerate(zip(others, counts, strict=True))
            if count <= min(_MOST_CLASSES, max(len(rows) * 0.7, min(len(rows) - 1, 5)))
            and self.wordiness.get(name, 0) < 4
            and name not in self._dates
        ]
        return min(fitting)[-1] if fitting else None
