"""Which mark is the decimal one. "26,5" settles it for a table; "1,234" alone does not."""

from collections.abc import Mapping

import polars as pl

from batchlens.core.errors import InputError, Remedy
from batchlens.core.table_layout import Decimal
from batchlens.readers.layout.scoring import question
from batchlens.readers.tables.numbers import stacked, texts_of
from batchlens.readers.tables.table import Hints, Table

_EITHER = r"^\D*[1-9]\d{0,2}[.,]\d{3}\D*$"
_NUMBER = r"^\W*\d+(?:[.,]\d{3})*(?:[.,]\d+)?[^\d.,]*$"
_MARK_BESIDE: dict[str, Decimal] = {",": "point", ";": "comma"}
_PROOF: dict[Decimal, str] = {
    "point": r"^[^.]*\.\d+[^.,]*$|^[^.]*,\d{3},\d{3}\D*$",
    "comma": r"^[^,]*,\d+[^.,]*$|^[^,]*\.\d{3}\.\d{3}\D*$",
}


def proven_marks(cells: pl.DataFrame) -> dict[str, Decimal]:
    """The mark of each column that holds a number which can be read in one way only."""
    texts = texts_of(cells)
    if not texts.width:
        return {}
    everything = stacked(texts)
    telling = ~everything.str.contains(_EITHER)
    point, comma = (
        (everything.str.contains(proof) & telling)
        .fill_null(False)
        .to_numpy()
        .reshape(texts.width, len(texts))
        .sum(axis=1)
        for proof in _PROOF.values()
    )
    return {
        name: "comma" if commas > points else "point"
        for name, points, commas in zip(texts.columns, point, comma, strict=True)
        if points or commas
    }


def table_mark(table: Table, cells: pl.DataFrame) -> Decimal | None:
    """The mark for columns without proof of their own; None while the cells hold no mark."""
    texts = stacked(cells)
    marked = texts.filter(texts.str.contains_any([".", ","]))
    if marked.is_empty():
        return None
    either = marked.filter(marked.str.contains(_EITHER))
    if (mark := _commonest(cells.head(100))) or either.is_empty():
        return mark or _commonest(cells)
    example: str = either[0]
    separator = table.dialect.separator if table.dialect else None
    # Whole numbers among "1.234" hint at thousands, as in 987 and 1.012.
    mixed = any(
        column.str.contains(_EITHER).any() and column.str.contains(r"^\D*[1-9]\d{0,2}\D*$").any()
        for column in texts_of(cells)
    )
    for later in table.chunks(Hints(kept_per_row=0)):
        if mark := _commonest(later.cells[cells.columns]):
            return mark
    written = "," if "," in example else "."
    if separator == "," or (written == "." and (not separator or (separator != ";" and not mixed))):
        return "point"
    if separator == ";" and written == "," and not mixed:
        return "comma"
    raise _undecided(table, example.strip(), written)


def evident_mark(table: Table) -> Decimal | None:
    """From the first numbers of a delimited file, or else from its separator."""
    if table.dialect is None:
        return None
    numbers = table.sample.select(pl.when(pl.all().str.contains(_NUMBER)).then(pl.all()))
    if not stacked(numbers).str.contains_any([".", ","]).any():
        return None
    return _commonest(numbers) or _MARK_BESIDE.get(table.dialect.separator)


def with_marks_swapped(cells: pl.DataFrame) -> pl.DataFrame:
    texts = pl.col(pl.String)
    swapped = texts.str.replace_many([".", ","], [",", "."])
    return cells.with_columns(pl.when(texts.str.contains(_NUMBER)).then(swapped).otherwise(texts))


def commonest_mark(marks: Mapping[str, Decimal]) -> Decimal | None:
    return max(_PROOF, key=list(marks.values()).count) if marks else None


def _commonest(cells: pl.DataFrame) -> Decimal | None:
    return commonest_mark(proven_marks(cells))


def _undecided(table: Table, example: str, written: str) -> InputError:
    small, large = example.replace(",", "."), example.replace(written, "")
    as_point, as_comma = (small, large) if written == "." else (large, small)
    return question(
        f"In {table.file_name}, {example} could be {small} or {large}, and no other number tells.",
        [
            Remedy(f"Decimal point: {as_point}", {"decimal": "point"}),
            Remedy(f"Decimal comma: {as_comma}", {"decimal": "comma"}),
        ],
    )
