"""Numbers as people write them: 1,234.5 and 1.234,5, $12, (30), 4.9%, 65K, and "n/a"."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping

import numpy as np
import polars as pl

from batchlens.core.arrays import Floats, Ints
from batchlens.core.table_layout import Decimal, NumberStyle, Rewrite

# Matched against a whole cell, trimmed and in lower case.
MISSING = (
    r"[-–—−.:*?_/\s]*|#?n[./]?a\.?|-?nan|nat|<na>|null|\(null\)|none|nil|missing|undefined|unknown"
    r"|\\n|n[./]?d\.?|k\.a\.|no ?data|not available|m|x|#[a-z/0]+[!?]|#nv|#+|н/д|нет данных"
)
UNIT = (
    r"[°º]\s?[CF]?|℃|[Dd]eg(?:rees)?\s?[CF]?|[CFK]|[kMG]?Wh?|[mk]?[VA]|[mkµμ]?g|[mckµμ]?m|[hkM]?Pa"
    r"|m?bar|psi|[mµμ]?s|min|h|[kM]?Hz|m/s|km/h|mph|[mk]?[lL]|lbs?|pp[mb]|dB|rpm|[KMG]B|W/m[2²]"
    r"|m[23²³]|[µμum]g/m[3³]"
)
_CURRENCY = r"(?:US|[RACS])?\$|[€£¥₹₽₩₺₫฿₪]|Rp\.?|Rs\.?|kr\.?|zł|Kč|руб\.?|USD|EUR|GBP|CHF|IDR|JPY"
_GAP = " \u00a0\u202f\u2009'’"
_MARKS: dict[Decimal, tuple[str, str]] = {"point": (".", ","), "comma": (",", ".")}
_OTHER: dict[Decimal, Decimal] = {"point": "comma", "comma": "point"}

# Full-width, Arabic and Persian digits and marks.
_OTHER_DIGITS = {chr(zero + n): str(n) for zero in (0xFF10, 0x660, 0x6F0) for n in range(10)}
_OTHER_DIGITS |= {"．": ".", "，": ",", "－": "-", "٫": ".", "٬": ","}
_AS_ASCII = str.maketrans(_OTHER_DIGITS)
# What is taken off a number before its digits are read.
_CLEANUP: tuple[Rewrite, ...] = (
    (rf"""\s*(?:{_CURRENCY}|[%"\u200b\u200e\u200f\ufeff])\s*|^['=]""", ""),
    (r"^[−–‐‑]\s*|^-\s+", "-"),
    (r"^\((.+)\)$|^(.*\d)-$", "-${1}${2}"),
    # Eurostat flags a value as provisional, estimated and so on. A lone "b" could be billions.
    (r"(\d) b?[depu]{1,3}$", "${1}"),
    (r"\s?[Kk]$", "e3"),
    (r"\s?M$", "e6"),
    (r"\s?(?:B|bn)$", "e9"),
    (r"\s?T$", "e12"),
)
_MULTIPLIED = r"\d\s?(?:[KkMBT]|bn)\W*$"
# The temperatures of air, ground and water.
_KELVIN = (170, 400)
UNREADABLE, MULTIPLIED = 1, 2


def _digits(decimal: Decimal) -> str:
    """Thousands marks are taken only where they group by three, or in the Indian way."""
    mark, group = _MARKS[decimal]
    whole = rf"[1-9]\d{{0,2}}(?:[{group}{_GAP}]\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}}|\d+"
    return rf"(?:(?:{whole})(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?"


_IS_MISSING = re.compile(MISSING)
# Some loggers end each record with a semicolon, which comes off as a unit does.
_NUMBER = re.compile(
    rf"(?:=\"|['=(])?[-+−–]?\s?(?:{_CURRENCY})?\s?[-+−–(]?(?:{_digits('point')}|{_digits('comma')}|inf)"
    rf"\s?(?:{_CURRENCY}|[%KkMBT]|bn|(?P<unit>{UNIT}|;))?[-)\"]?"
)


def is_missing(cell: str) -> bool:
    return _IS_MISSING.fullmatch(cell.lower()) is not None


def looks_like_number(cell: str) -> bool:
    if cell.isascii() and cell.replace(".", "", 1).isdecimal():
        return True
    return (
        len(cell) < 64
        and _NUMBER.fullmatch(cell if cell.isascii() else cell.translate(_AS_ASCII)) is not None
    )


def are_missing(cells: pl.Series) -> pl.Series:
    return cells.str.strip_chars().str.contains(f"(?i)^(?:{MISSING})$").fill_null(True)


def numbers_in(cells: pl.Series) -> Floats:
    """For parts of a time, which have no units or thousands marks. NaN for any other cell."""
    if cells.dtype == pl.String:
        cells = cells.str.strip_chars().str.replace(",", ".", literal=True)
    values = cells.cast(pl.Float64, strict=False).to_numpy()
    return np.where(np.abs(values) < 1e20, values, np.nan)


def unit_of(cells: list[str]) -> str:
    """The unit after nearly every number. "300 K" all the way down is kelvin, not thousands."""
    if all(cell[-1:].isdecimal() for cell in cells):
        return ""
    numbers = [match for cell in cells if (match := _NUMBER.fullmatch(cell))]
    units = Counter("K" if match[0].endswith(" K") else match["unit"] for match in numbers)
    before_k = [re.fullmatch(r"(\d+)(?:[.,]\d+)? ?K", match[0]) for match in numbers]
    if numbers and all(each and _KELVIN[0] <= int(each[1]) < _KELVIN[1] for each in before_k):
        return "K"
    unit, count = units.most_common(1)[0] if units else (None, 0)
    return unit if unit and count >= 0.9 * units.total() else ""


def texts_of(cells: pl.DataFrame) -> pl.DataFrame:
    """The columns of strings. Among thousands, indexing is many times faster than a query."""
    kinds = zip(cells.columns, cells.dtypes, strict=True)
    return cells[:, [name for name, dtype in kinds if dtype == pl.String]]


def stacked(cells: pl.DataFrame) -> pl.Series:
    """The strings, column after column, so that 500 columns cost one call to Polars."""
    return pl.concat([pl.Series(dtype=pl.String), *texts_of(cells).get_columns()], rechunk=True)


def read_numbers(
    cells: pl.DataFrame, styles: Mapping[str, NumberStyle], either_mark: bool
) -> tuple[Floats, Ints]:
    """The values as (columns, rows), and which of them are UNREADABLE or MULTIPLIED.

    With `either_mark`, a cell that only the other decimal mark can explain is read by that.
    """
    names = list(styles)
    cells = cells[names]
    commas = [name for name in names if styles[name].decimal == "comma"]
    commas = texts_of(cells[:, commas]).columns
    plain = cells.with_columns(_bare_commas(pl.col(commas))) if commas else cells
    if set(plain.dtypes) != {pl.Float64}:
        plain = plain.cast(pl.Float64, strict=False)
    values = plain.to_numpy(order="fortran", writable=True).T
    marks = np.zeros(values.shape, np.int8)
    failed = np.flatnonzero(np.subtract(plain.null_count().row(0), cells.null_count().row(0)))
    for style in {styles[names[index]] for index in failed}:
        columns = [index for index in failed.tolist() if styles[names[index]] == style]
        some = values[columns].ravel()
        found = _read_dressed(stacked(cells[:, columns]), some, style, either_mark)
        values[columns] = some.reshape(len(columns), -1)
        marks[columns] = found.reshape(len(columns), -1)
    if (endless := np.isinf(values)).any():
        values[endless], marks[endless] = np.nan, UNREADABLE
    return values, marks


def _bare_commas(text: pl.Expr) -> pl.Expr:
    without_points = pl.when(~text.str.contains(".", literal=True)).then(text)
    return without_points.str.replace(",", ".", literal=True)


def _read_dressed(texts: pl.Series, values: Floats, style: NumberStyle, either_mark: bool) -> Ints:
    """Fill in the values that a plain cast missed, and return a mark for each."""
    marks = np.zeros(len(values), np.int8)
    left = np.flatnonzero(np.isnan(values) & texts.is_not_null().to_numpy())
    texts = texts.gather(left)
    for index, steps in enumerate(_attempts(style, either_mark)):
        if not len(left):
            break
        query = texts.to_frame().lazy().select(steps[0]).select(steps[1])
        values[left] = read = query.collect(engine="streaming").to_series().to_numpy()
        left, texts = left[np.isnan(read)], texts.filter(np.isnan(read))
        if index == 0:
            worded = ~are_missing(texts).to_numpy()
            left, texts = left[worded], texts.filter(worded)
            marks[left] = MULTIPLIED * texts.str.contains(_MULTIPLIED).to_numpy()
    marks[left] = UNREADABLE
    return marks


def _attempts(style: NumberStyle, either_mark: bool) -> Iterator[tuple[pl.Expr, pl.Expr]]:
    """How to clean a cell and how to read it, from the cheapest way to the most thorough."""
    trimmed = (
        pl.first().str.strip_chars().str.strip_suffix(style.unit) if style.unit else pl.first()
    )
    trimmed = trimmed.str.strip_chars(" $€£%")
    yield trimmed, _grouped(pl.first(), style.decimal, gaps=False)
    undressed = trimmed.str.strip_chars().str.replace_many(_OTHER_DIGITS)
    for pattern, replacement in _CLEANUP:
        undressed = undressed.str.replace_all(pattern, replacement)
    yield undressed, _grouped(pl.first(), style.decimal, gaps=True)
    if either_mark:
        yield undressed, _grouped(pl.first(), _OTHER[style.decimal], gaps=True)


def _grouped(text: pl.Expr, decimal: Decimal, gaps: bool) -> pl.Expr:
    digits = text.str.replace_all(_MARKS[decimal][1], "", literal=True)
    if gaps:
        digits = digits.str.replace_all(f"[{_GAP}]", "")
    if decimal == "comma":
        digits = digits.str.replace(",", ".", literal=True)
    valid = text.str.contains(f"^[-+]?{_digits(decimal)}$".replace(r"\d", "[0-9]"))
    return pl.when(valid).then(digits.cast(pl.Float64, strict=False))
