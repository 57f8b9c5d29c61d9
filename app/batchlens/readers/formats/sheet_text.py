"""Saves a sheet as CSV, in a process of its own.

A workbook of 2 kB can ask calamine for gigabytes, which it takes without a way to stop it, and
it aborts if they are not there. This process can be watched and ended. It imports little.
"""

import datetime
import json
import re
from pathlib import Path
from typing import Any

import python_calamine

# Stands in for a line end inside a cell, so that each row is one line.
INNER_BREAK = "\v"
_NEEDS_QUOTES = re.compile('[",]').search


def save_sheet(book_path: str, target: str, wanted: str = "") -> None:
    """The first line is JSON: the "sheets" and the "sheet" that follows, or else an "error"."""
    with Path(target).open("w", encoding="utf-8", newline="") as text:
        try:
            names, sheet = _chosen_sheet(Path(book_path), wanted)
        except python_calamine.CalamineError as error:
            text.write(json.dumps({"error": str(error)[:120]}) + "\n")
            return
        text.write(json.dumps({"sheets": names, "sheet": sheet and sheet.name}) + "\n")
        # Rows come from the first of the sheet, so that a line's number is its row's.
        for row in sheet.iter_rows() if sheet and sheet.height else ():
            is_blank = row[0] == "" and row.count("") == len(row)
            line = "," * (len(row) - 1) if is_blank else ",".join(map(_written, row))
            text.write((line or '""') + "\n")


def _chosen_sheet(
    path: Path, wanted: str
) -> tuple[list[str], python_calamine.CalamineSheet | None]:
    """The names of all, and the largest of those that are `wanted` or else visible."""
    with path.open("rb") as stored, python_calamine.CalamineWorkbook.from_filelike(stored) as book:
        names, visible = book.sheet_names, python_calamine.SheetVisibleEnum.Visible
        found = [each.name for each in book.sheets_metadata if each.visible == visible] or names
        if wanted:
            found = [name for name in names if name.casefold().strip() == wanted.casefold().strip()]
            found = found or [name for number, name in enumerate(names, 1) if str(number) == wanted]
        sheets = (book.get_sheet_by_name(each, load_merged_cells=False) for each in found)
        return names, max(sheets, key=lambda sheet: sheet.height * sheet.width, default=None)


def _written(cell: Any) -> str:
    if isinstance(cell, float):
        # A workbook has no whole numbers, and 2026.0 would be no year.
        if cell.is_integer():
            return str(int(cell))
        text = repr(cell)
        # With a fourth decimal, 1.125 cannot pass for thousands beside a typed "26,5".
        return text + "0" if text[-4:-3] == "." else text
    if isinstance(cell, str):
        text = INNER_BREAK.join(cell.splitlines())
        return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES(text) else text
    return str(cell.total_seconds() if isinstance(cell, datetime.timedelta) else cell)
