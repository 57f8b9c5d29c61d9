"""Everything that was worked out about a table, as plain data: enough to read it again."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

Decimal = Literal["point", "comma"]
DateOrder = Literal["day-first", "month-first", "year-first"]
Weeks = Literal[
    "iso",
    "epidemiological",
    "first-sunday",
    "first-monday",
    "spreadsheet",
    "spreadsheet-monday",
    "from-january-1",
]
# A regular expression and what replaces each match, in the syntax of Polars.
Rewrite = tuple[str, str]

# Separators that are not one character. The last two are regular expressions.
ONE_COLUMN = ""
SPACES = r"[ \t]+"
WIDE_SPACES = r"[ \t]{2,}"
# By the names that --separator takes.
SEPARATORS = {
    "tab": "\t",
    "semicolon": ";",
    "comma": ",",
    "pipe": "|",
    "spaces": SPACES,
    "wide-spaces": WIDE_SPACES,
    "space": " ",
    "none": ONE_COLUMN,
}


@dataclass(frozen=True)
class Dialect:
    """How the lines of a file become cells."""

    separator: str
    # Either way, a quote that encloses no whole cell is a letter.
    quoted: bool
    names: tuple[str, ...]
    # From 1; 0 if no line names the columns.
    header_line: int
    first_data_line: int


@dataclass(frozen=True)
class NumberStyle:
    decimal: Decimal = "point"
    # What follows every number of the column, such as "kg".
    unit: str = ""


@dataclass(frozen=True)
class TimeFormat:
    """One spelling of a time: the rewrites, in order, then `strptime` with the pattern."""

    pattern: str
    rewrites: tuple[Rewrite, ...] = ()
    # An offset is literal text in the pattern; these are its minutes east of UTC.
    utc_offset: int | None = None


@dataclass(frozen=True)
class TimeLayout:
    # Joined with spaces, their cells spell the time. Parquet's own dates need no format.
    columns: tuple[str, ...]
    # A cell is read by the first that fits it.
    formats: tuple[TimeFormat, ...] = ()
    # In place of formats: the column counts from 1970, in units of this many microseconds.
    unix_unit: float | None = None
    # What it holds at the start of 1970: 25569 for the days of a spreadsheet, read to the second.
    unix_zero: int = 0
    # Columns of hours, minutes or seconds, each with the seconds that one of them adds.
    added: tuple[tuple[str, int], ...] = ()
    # These make a usual date of the joined cells, before any format is tried.
    rewrites: tuple[Rewrite, ...] = ()
    # For a year and a week, how the weeks are numbered.
    weeks: Weeks | None = None
    # The time zone that a stored column of times names, such as "Europe/Oslo".
    zone: str | None = None

    @property
    def all_columns(self) -> tuple[str, ...]:
        return self.columns + tuple(name for name, _ in self.added)


@dataclass(frozen=True)
class Layout:
    # None for JSON and Parquet, which name their own columns.
    grid: Dialect | None = None
    numbers: Mapping[str, NumberStyle] = field(default_factory=dict)
    time: TimeLayout | None = None
    step_column: str | None = None
    # In place of either: times such as 17:24:05, counted in seconds from the first midnight.
    clock_column: str | None = None
    series_columns: tuple[str, ...] = ()
    # Joined with line ends, their cells are one example.
    text_columns: tuple[str, ...] = ()
    label_column: str | None = None
