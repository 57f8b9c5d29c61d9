"""Excel and OpenDocument workbooks. A sheet is read as the CSV file that it would be saved as."""

import contextlib
import csv
import datetime
import io
import re
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from batchlens.core.errors import InputError, Remedy
from batchlens.core.recipe.settings.read_options import ReadOptions
from batchlens.core.runtime.memory import require_memory
from batchlens.core.runtime.progress import report_progress
from batchlens.readers.formats.delimited import open_delimited
from batchlens.readers.formats.format import Format, SourceFile
from batchlens.readers.tables.table import Chunk, Hints, Table, listed
from batchlens.readers.text_file import TextFile

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
# The reader holds a sheet as a full rectangle, however few of its cells are filled.
MOST_CELLS = 100_000_000
_MEMORY_PER_XML_BYTE = 2
# Stands in for a line end inside a cell, so that each row is one line.
_INNER_BREAK = "\v"
_ROWS_AT_ONCE = 5_000
_EXTENT = re.compile(rb'<(?:\w+:)?dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"')


def _is_workbook(file: SourceFile) -> bool:
    """By its content, since web sites save CSV and HTML under the name .xls."""
    if file.starts_with(b"PK\x03\x04") and zipfile.is_zipfile(file.path):
        with contextlib.suppress(zipfile.BadZipFile), zipfile.ZipFile(file.path) as archive:
            parts = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
            return not parts.isdisjoint(archive.namelist())
    return file.starts_with(b"\xd0\xcf\x11\xe0")


def _open(file: SourceFile) -> Table:
    import python_calamine

    name = file.path.name
    report_progress(f"Reading {name}")
    try:
        _require_room(file.path)
        with (
            file.path.open("rb") as stored,
            python_calamine.CalamineWorkbook.from_filelike(stored) as book,
        ):
            shown = python_calamine.SheetVisibleEnum.Visible
            is_shown = {sheet.name: sheet.visible == shown for sheet in book.sheets_metadata}
            names = _candidates(name, is_shown, file.options.sheet)
            sheet = max(
                (book.get_sheet_by_name(each, load_merged_cells=False) for each in names),
                key=lambda s: s.height * s.width,
            )
    except (python_calamine.CalamineError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{name} cannot be read as a workbook ({str(error)[:120]}). If it has a password, "
            "save it without one; otherwise save the sheet as CSV."
        ) from None
    others = [each for each in is_shown if each != sheet.name]
    # The rules for CSV then judge only the layout.
    options = replace(file.options, encoding="utf-8", separator=",")
    table = open_delimited(_SheetText(file.path, options, sheet), options) if sheet.height else None
    if table is None:
        raise InputError(
            f"The sheet {sheet.name!r} of {name} holds no table. Choose another with --sheet.",
            [Remedy(f"Read {each}", {"sheet": each}) for each in others[:3]],
        )

    def chunks(hints: Hints) -> Iterator[Chunk]:
        for chunk in table.chunks(hints):
            texts = pl.col(pl.String).str.replace_all(_INNER_BREAK, "\n", literal=True)
            yield replace(chunk, cells=chunk.cells.with_columns(texts))

    return replace(
        table,
        format=f"workbook, without its sheets {listed(others)}" if others else "workbook",
        chunks=chunks,
        decisions=lambda: {"sheet": sheet.name, "header_line": table.decisions()["header_line"]},
        sheets=tuple(is_shown),
    )


def _candidates(file_name: str, is_shown: dict[str, bool], wanted: str | None) -> list[str]:
    names = list(is_shown)
    if wanted is None:
        found = [name for name in names if is_shown[name]] or names
    else:
        found = [name for name in names if name.casefold().strip() == wanted.casefold().strip()]
        found = found or [name for number, name in enumerate(names, 1) if str(number) == wanted]
    if not found:
        raise InputError(f"--sheet: {file_name} has no sheet {wanted!r}. It has {listed(names)}.")
    return found


def _require_room(path: Path) -> None:
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        size = sum(part.file_size for part in archive.infolist())
        advice = "Save the sheet as CSV, which needs far less."
        require_memory(size * _MEMORY_PER_XML_BYTE, f"Unpacking {path.name}", advice)
        for name in archive.namelist():
            with archive.open(name) as part:
                extent = _EXTENT.search(part.read(4096))
            if extent and _column_number(extent[1]) * int(extent[2]) > MOST_CELLS:
                raise InputError(
                    f"A sheet of {path.name} reaches to the cell {(extent[1] + extent[2]).decode()}"
                    f", past the limit of {MOST_CELLS:,} cells. Delete its unused rows and columns."
                )


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(letters[::-1]))


def _written(cell: Any) -> object:
    if isinstance(cell, float):
        # A workbook has no whole numbers, and 2026.0 would be no year.
        if cell.is_integer():
            return int(cell)
        # With a fourth decimal, 1.125 cannot pass for thousands beside a typed "26,5".
        return f"{cell:.4f}" if repr(cell)[-4:-3] == "." and "e" not in repr(cell) else cell
    if isinstance(cell, str):
        return _INNER_BREAK.join(cell.splitlines())
    if isinstance(cell, datetime.timedelta):
        return cell.total_seconds()
    return cell


class _SheetText(TextFile):
    def __init__(self, path: Path, options: ReadOptions, sheet: "CalamineSheet") -> None:
        super().__init__(path, options)
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        # Rows come from the first of the sheet, so that a line's number is its row's.
        for number, row in enumerate(sheet.iter_rows()):
            if number % _ROWS_AT_ONCE == 0:
                report_progress(f"Reading {path.name}", number / (sheet.total_height + 1))
            writer.writerow(map(_written, row))
        self._content = text.getvalue().encode()

    def stored(self) -> io.BufferedReader:
        return io.BufferedReader(io.BytesIO(self._content))


FORMAT = Format(_is_workbook, _open)
