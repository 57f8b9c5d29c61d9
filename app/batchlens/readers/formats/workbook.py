"""Excel and OpenDocument workbooks. A sheet is read as the CSV file that it would be saved as."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import polars as pl

from batchlens.core.errors import InputError, Remedy
from batchlens.core.runtime.memory import require_memory
from batchlens.core.runtime.progress import report_progress
from batchlens.readers.formats.delimited import open_delimited
from batchlens.readers.formats.format import Format, SourceFile
from batchlens.readers.tables.table import Chunk, Hints, Table, listed
from batchlens.readers.text_file import TextFile

SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_MEMORY_PER_XML_BYTE = 2
_SECONDS_BETWEEN_LOOKS = 0.02
# Calamine holds a sheet as a full rectangle, however few of its cells are filled.
_ADVICE = "Delete any stray cells far from the table, or save the sheet as CSV."


def _is_workbook(file: SourceFile) -> bool:
    """By its content, since web sites save CSV and HTML under the name .xls."""
    if file.starts_with(b"PK\x03\x04") and zipfile.is_zipfile(file.path):
        with contextlib.suppress(zipfile.BadZipFile), zipfile.ZipFile(file.path) as archive:
            parts = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
            return not parts.isdisjoint(archive.namelist())
    return file.starts_with(b"\xd0\xcf\x11\xe0")


def _open(file: SourceFile) -> Table:
    from batchlens.readers.formats.sheet_text import INNER_BREAK

    name = file.path.name
    first_line, _, text = _saved_sheet(file).partition(b"\n")
    found = json.loads(first_line)
    if "error" in found:
        raise InputError(
            f"{name} cannot be read as a workbook ({found['error']}). It may be damaged, have a "
            f"password, or reach past the limit of 100 million cells in a sheet. {_ADVICE}"
        )
    sheet, sheets = found["sheet"], tuple(found["sheets"])
    if sheet is None:
        wanted = file.options.sheet
        raise InputError(f"--sheet: {name} has no sheet {wanted!r}. It has {listed(sheets)}.")
    others = [each for each in sheets if each != sheet]
    # The rules for CSV then judge only the layout.
    options = replace(file.options, encoding="utf-8", separator=",")
    table = open_delimited(TextFile(file.path, options, text), options) if text else None
    if table is None:
        raise InputError(
            f"The sheet {sheet!r} of {name} holds no table. Choose another with --sheet.",
            [Remedy(f"Read {each}", {"sheet": each}) for each in others[:3]],
        )

    has_breaks = INNER_BREAK.encode() in text
    texts = pl.col(pl.String).str.replace_all(INNER_BREAK, "\n", literal=True)

    def chunks(hints: Hints) -> Iterator[Chunk]:
        for chunk in table.chunks(hints):
            yield replace(chunk, cells=chunk.cells.with_columns(texts)) if has_breaks else chunk

    return replace(
        table,
        format=f"workbook, without its sheets {listed(others)}" if others else "workbook",
        chunks=chunks,
        decisions=lambda: {"sheet": sheet, "header_line": table.decisions()["header_line"]},
        sheets=sheets,
    )


def _saved_sheet(file: SourceFile) -> bytes:
    """What `sheet_text.save_sheet` writes."""
    what = f"Reading {file.path.name}"
    with contextlib.suppress(zipfile.BadZipFile), zipfile.ZipFile(file.path) as archive:
        size = sum(part.file_size for part in archive.infolist())
        require_memory(size * _MEMORY_PER_XML_BYTE, what, _ADVICE)
    module = [] if getattr(sys, "frozen", False) else ["-m", "batchlens"]
    with tempfile.TemporaryDirectory(prefix="batchlens-") as folder:
        target = Path(folder, "sheet.csv")
        words = ["--save-sheet", str(file.path), str(target), file.options.sheet or ""]
        with subprocess.Popen(
            [sys.executable, *module, *words],
            # The same modules as here, and no random.py of the working folder.
            env=os.environ
            | {"PYTHONSAFEPATH": "1", "PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        ) as process:
            try:
                _watch(process, what)
            finally:
                process.kill()
        if process.returncode:
            raise InputError(
                f"{file.path.name} is damaged, or needs more memory or temporary disk space than "
                f"is free. {_ADVICE}"
            )
        return target.read_bytes()


def _watch(process: "subprocess.Popen[bytes]", what: str) -> None:
    """Until it ends, is cancelled, or holds about as much memory as is left."""
    import psutil

    while process.poll() is None:
        report_progress(what)
        with contextlib.suppress(psutil.Error, subprocess.TimeoutExpired):
            require_memory(psutil.Process(process.pid).memory_info().rss, what, _ADVICE)
            process.wait(_SECONDS_BETWEEN_LOOKS)


FORMAT = Format(_is_workbook, _open)
