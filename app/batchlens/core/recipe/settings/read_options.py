"""How a file is read. Whatever is left unset is worked out from its content."""

from dataclasses import dataclass, replace
from typing import Literal

from batchlens.core.recipe.settings.declaration import Kind, setting
from batchlens.core.table_layout import DateOrder, Decimal, Weeks

_TEXT = (Kind.TEXT,)
_SERIES = (Kind.SERIES,)


@dataclass(frozen=True)
class ReadOptions:
    TITLE = "Source"
    KINDS = (Kind.TEXT, Kind.SERIES)

    kind: Literal["text", "series", "tabular"] | None = setting(
        None, "Read as", "text, a series cut into windows, or tabular: each row is an example"
    )
    examples: Literal["line", "sentence", "paragraph", "file", "stream"] | None = setting(
        None,
        "One example per",
        "line, sentence (of a token per line), paragraph or file, or one stream cut into blocks "
        "with next-token targets",
        kinds=_TEXT,
    )
    encoding: str | None = setting(None, "Encoding", "the file's encoding, such as cp1252")
    sheet: str | None = setting(None, "Sheet", "the sheet of a workbook, by name or number")
    dtype: Literal["uint8", "uint16", "uint32", "int32", "int64"] | None = setting(
        None, "Dtype", "the type of the ids in a file of raw tokens", kinds=_TEXT
    )
    separator: str | None = setting(
        None, "Separator", "the character between columns, or tab, spaces or none"
    )
    header_line: int | None = setting(
        None, "Header line", "the line that names the columns; 0 for none", minimum=0
    )
    decimal: Decimal | None = setting(
        None, "Decimal mark", "the decimal mark of the numbers", kinds=_SERIES
    )
    units: tuple[str, ...] = setting(
        (),
        "Units",
        "what the letters after a column's numbers are: COLUMN=K for a unit, which is left off, "
        "or COLUMN=multiplier for thousands (K), millions (M) and so on",
        kinds=_SERIES,
    )
    date_order: DateOrder | None = setting(
        None, "Date order", "how to read a date such as 01/02/2026", kinds=_SERIES
    )
    weeks: Weeks | None = setting(
        None, "Week numbers", "how the weeks of a year are numbered", kinds=_SERIES
    )
    text_column: tuple[str, ...] = setting(
        (), "Text column", "the column or columns of text", kinds=_TEXT
    )
    label_column: str | None = setting(
        None, "Label column", "the column of class labels, or 'none'"
    )
    time_column: tuple[str, ...] = setting(
        (), "Time column", "the column or columns that hold the time, or 'none'", kinds=_SERIES
    )
    series_column: tuple[str, ...] = setting(
        (),
        "Series column",
        "the column or columns that tell series apart, or 'none'",
        kinds=_SERIES,
    )
    series_in: Literal["columns", "rows"] | None = setting(
        None,
        "Series in",
        "columns, with time running down, or rows, with time running across",
        kinds=_SERIES,
    )
    first_rows: int | None = setting(
        None, "First rows", "read only this many rows", unset="all", minimum=1
    )

    @property
    def wants_text(self) -> bool:
        return self.kind == "text" or (not self.kind and bool(self.examples or self.text_column))

    @property
    def wants_numbers(self) -> bool:
        return self.kind in ("series", "tabular")

    @property
    def wants_prose(self) -> bool:
        """Whether the lines are to be read as they are, even those of a table."""
        return self.wants_text and self.examples not in (None, "stream") and not self.text_column

    @property
    def wants_table(self) -> bool:
        is_laid_out = self.separator or self.header_line is not None or self.series_in
        is_asked = self.wants_numbers or is_laid_out or self.named_columns()
        return bool(is_asked) and (self.examples != "sentence" or bool(self.text_column))

    def named_columns(self) -> dict[str, tuple[str, ...]]:
        """The columns that each option names."""
        named = {
            "--text-column": self.text_column,
            "--label-column": (self.label_column,) if self.label_column else (),
            "--time-column": self.time_column,
            "--series-column": self.series_column,
        }
        return {option: names for option, names in named.items() if names}

    def for_vocabulary(self, is_same_format: bool) -> "ReadOptions":
        """How to read the other corpus that a vocabulary is built from: whole, and as text."""
        alike = self if is_same_format else ReadOptions(examples=self.examples)
        return replace(alike, kind="text", first_rows=None)
