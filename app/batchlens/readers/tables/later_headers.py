"""Files joined end to end, where a later header has the same columns in another order."""

import polars as pl

from batchlens.core.arrays import Ints
from batchlens.core.errors import InputError
from batchlens.core.table_layout import Dialect
from batchlens.readers.tables.numbers import looks_like_number
from batchlens.readers.tables.table import listed


class ColumnOrder:
    def __init__(self, dialect: Dialect, file_name: str) -> None:
        self._first, self._file_name = dialect.names, file_name
        # As the latest header has them.
        self.names = dialect.names
        worded = [name for name in dialect.names if not looks_like_number(name)]
        self._by_folded = {name.casefold(): name for name in worded if dialect.header_line}
        spellings = {*self._by_folded, *worded, *map(str.upper, worded), *map(str.title, worded)}
        self._spellings = pl.Series(list(spellings), dtype=pl.String).implode()

    def restored(self, cells: pl.DataFrame, lines: Ints) -> pl.DataFrame:
        """`cells` are named by `names`. The result has each in the column that it belongs to."""
        parts, start = [], 0
        for row in self._rows_with_a_name(cells):
            names = self._named_by(cells.row(row)[: len(self.names)], int(lines[row]))
            if names != self.names:
                parts.append(cells[start:row])
                cells = cells.rename(dict(zip(self.names, names, strict=True)))
                self.names, start = names, row
        if not parts and self.names == self._first:
            return cells
        order = [*self._first, *cells.columns[len(self._first) :]]
        return pl.concat(part[order] for part in (*parts, cells[start:]))

    def _rows_with_a_name(self, cells: pl.DataFrame) -> list[int]:
        # Where a column came out as numbers, no row is a header.
        if len(self._by_folded) < 2 or any(dtype != pl.String for dtype in cells.dtypes):
            return []
        is_name = pl.any_horizontal(pl.all().is_in(self._spellings))
        rows: list[int] = cells[:, :2].select(is_name.arg_true()).to_series().to_list()
        # A word that comes this often is a value.
        return rows if len(rows) <= len(cells) / 3 else []

    def _named_by(self, row: tuple[str | None, ...], line: int) -> tuple[str, ...]:
        """The order that a row sets; the present one if it is no header."""
        cells = [" ".join((cell or "").strip("\ufeff").split()) for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        known = [self._by_folded.get(cell.casefold()) for cell in cells]
        found = list(filter(None, known))
        is_header = len(set(found)) == len(found) > max(1, len(cells) / 2)
        if not is_header or any(map(looks_like_number, cells)):
            return self.names
        for order in (self.names, self._first):
            if all(name in (None, usual) for name, usual in zip(known, order, strict=False)):
                return order
        if len(found) < len(cells):
            raise InputError(
                f"Line {line:,} of {self._file_name} starts a table with other columns: "
                f"{listed(cells)}. Give both tables the same header, or save them as two files."
            )
        return (*found, *(name for name in self._first if name not in found))
