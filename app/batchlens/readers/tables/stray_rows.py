"""Rows of a table of readings that are no data: blanks, comments, headers, totals and notes."""

import numpy as np
import polars as pl

from batchlens.core.arrays import Bools, Floats, Ints
from batchlens.core.errors import InputError, Remedy
from batchlens.readers.layout.split import COMMENT
from batchlens.readers.tables.splitting import TOO_LONG
from batchlens.readers.tables.table import LineTally, Table, row_texts
from batchlens.readers.tables.totals import TOTALS

NO_TIME_REASON = "no readable time"
# For each reason to skip rows: how many are trifling, as notes below a small table are; the advice.
_TOO_MANY = {
    TOO_LONG: (
        5,
        "If numbers hold commas, save the file with quotes or with semicolons; "
        "otherwise check --separator and --header-line.",
        [],
    ),
    NO_TIME_REASON: (
        30,
        "Check --time-column and --date-order, or keep the rows in the file's order "
        "with --time-column none.",
        [Remedy("Keep the file's order", {"time_column": ("none",)})],
    ),
}


class StrayRows:
    def __init__(self, table: Table, numeric: list[str]) -> None:
        self._table, self._numeric = table, numeric
        self.skipped = LineTally()
        # Rows of words only are readings that failed, unless the table ends with them.
        self._wordy_tail: list[tuple[Ints, pl.Series]] = []

    def refuse_heavy_losses(self, kept: int) -> None:
        """Skipping a few rows is tidying. Skipping many would hide that the layout is wrong."""
        for reason, lines, texts, _ in self.skipped.entries(np.inf):
            if reason in _TOO_MANY and len(lines) > max(_TOO_MANY[reason][0], 0.2 * kept):
                _, advice, remedies = _TOO_MANY[reason]
                raise InputError(
                    f"{len(lines):,} rows of {self._table.file_name} have {reason}, such as line "
                    f"{lines[0]:,}: {texts[0]!r:.80}. {advice}",
                    remedies,
                )

    def skip(self, cells: pl.DataFrame, lines: Ints, otherwise: str | None) -> Bools:
        """Note each row that is no data under its reason, and return which those are."""
        texts = row_texts(cells).str.strip_prefix("\ufeff")
        names = self._table.names
        is_header = pl.any_horizontal(
            pl.col(name).cast(pl.String).str.strip_chars() == name for name in names[-50:]
        )
        text = pl.lit(texts)
        # In a single column, "" is how a missing value is told from a blank line.
        is_blank = (text == "") & (pl.first().cast(pl.String).ne_missing("") | (len(names) > 1))
        reasons = cells.select(
            pl.when(is_blank)
            .then(pl.lit("blank"))
            .when(text.str.contains(f"^(?:{COMMENT})"))
            .then(pl.lit("comment"))
            .when(is_header)
            .then(pl.lit("repeated header"))
            .when(text.str.contains(TOTALS))
            .then(pl.lit("totals"))
            .otherwise(pl.lit(otherwise, pl.String))
        ).to_series()
        for reason in reasons.drop_nulls().unique(maintain_order=True):
            chosen = reasons.eq_missing(reason).to_numpy()
            self.skipped.add(reason, lines[chosen], texts.filter(chosen))
        return reasons.is_not_null().to_numpy()

    def data_rows(self, cells: pl.DataFrame, lines: Ints, values: Floats, failed: Ints) -> Bools:
        """Without a time to go by, a row is data unless it shows itself to be something else."""
        numberless = np.asarray(np.isnan(values).all(axis=0))
        doubtful = numberless.copy()
        doubtful[failed] = True
        first = cells.to_series()
        if first.name not in self._numeric and first.dtype == pl.String:
            doubtful |= first.str.contains(TOTALS).fill_null(False).to_numpy()
        kept = np.ones(len(cells), bool)
        if doubtful.any():
            kept[doubtful] = ~self.skip(cells.filter(doubtful), lines[doubtful], None)
        wordy = np.zeros(len(cells), bool)
        wordy[failed] = True
        if first.name not in self._numeric and cells.width > 1:
            notes = first.cast(pl.String).filter(numberless).str.contains(r"\S \S+ \S|:\s")
            wordy[numberless] |= notes.fill_null(False).to_numpy()
        data = np.flatnonzero(kept & ~(wordy & numberless))
        tail = kept.copy()
        if len(data):
            self._wordy_tail.clear()
            tail[: data[-1] + 1] = False
        if tail.any():
            self._wordy_tail.append((lines[tail], row_texts(cells.filter(tail))))
        return kept

    def skip_notes_below(self) -> int:
        """Once all rows are read. Returns how many of the last were notes after all."""
        for lines, texts in self._wordy_tail:
            self.skipped.add("below the table", lines, texts)
        return sum(len(lines) for lines, _ in self._wordy_tail)
