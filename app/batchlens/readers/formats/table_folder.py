"""A folder of like tables, such as a file for each month or each station, read as one table."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import polars as pl

from batchlens.core.errors import InputError
from batchlens.core.recipe.settings.read_options import ReadOptions
from batchlens.core.runtime.progress import report_progress
from batchlens.core.wording import counted
from batchlens.readers.compression import unpacked_name
from batchlens.readers.file_changes import refusing_changes
from batchlens.readers.formats import delimited, json_records, parquet, workbook
from batchlens.readers.formats.format import Format, SourceFile, size_of
from batchlens.readers.formats.prose import is_named_as_text
from batchlens.readers.layout.column_kinds import ColumnKinds
from batchlens.readers.layout.decimal_marks import evident_mark, with_marks_swapped
from batchlens.readers.layout.separators import is_named_as_table
from batchlens.readers.paths import explaining_failures
from batchlens.readers.room import MEMORY_PER_BYTE, RoomWatch
from batchlens.readers.tables.table import Chunk, Hints, Table, column_names, listed

_FORMATS = (workbook.FORMAT, parquet.FORMAT, json_records.FORMAT, delimited.FORMAT)
_SUFFIXES = (*workbook.SUFFIXES, ".parquet", ".jsonl", ".ndjson")


def _open(folder: SourceFile) -> Table | None:
    """None if it holds more text than tables."""
    # Excel keeps a file "~$name" beside each workbook that is open.
    found = {p: name for name, p in folder.files.items() if not p.name.startswith("~$")}
    paths = [
        p for p in found if is_named_as_table(p.name) or unpacked_name(p.name).endswith(_SUFFIXES)
    ]
    texts = [path for path in found if is_named_as_text(path)]
    if size_of(texts) > size_of(paths) and len(texts) > len(paths):
        paths = texts if folder.options.wants_table else []
    if not paths:
        return None
    first = _table(paths[0], folder.options)
    # The file may be all that tells one series from another.
    is_text = folder.options.wants_text or ColumnKinds(first).is_text
    added = () if is_text else column_names([*first.names, "file"])[-1:]
    left_out = f", {len(found) - len(paths):,} others left out" if len(found) > len(paths) else ""
    return first.as_first_of(
        file_name=folder.path.name,
        format=f"folder of {counted(len(paths), 'table')}{left_out}",
        names=first.names + added,
        file_column=added[0] if added else None,
        preview_file=found[paths[0]],
        chunks=partial(_chunks, folder, {p: found[p] for p in paths}, first, added),
    )


def _table(path: Path, options: ReadOptions) -> Table:
    file = SourceFile(path, options)
    with explaining_failures(path):
        opened = (each.open(file) for each in _FORMATS if each.supports(file))
        table = next((one for one in opened if isinstance(one, Table)), None)
    if table is None:
        raise InputError(f"{path} is empty, or no table like those beside it. Move it elsewhere.")
    return table


def _chunks(
    folder: SourceFile, named: dict[Path, str], first: Table, added: tuple[str, ...], hints: Hints
) -> Iterator[Chunk]:
    paths = [*named]
    total, done = size_of(paths) + 1, 0
    room, kept, rows = RoomWatch(folder.path.name, folder.options.first_rows is None), 0.0, 0
    mark = None if folder.options.decimal or not added else evident_mark(first)
    for path in paths:
        report_progress(f"Reading {folder.path.name}", done / total)
        size, name = path.stat().st_size, named[path]
        with refusing_changes(path):
            table = first if path is paths[0] else _table(path, folder.options)
            own = _own_names(table, first)
            # Numbers are parsed early only where the first file's decimal mark is sure to hold.
            is_alike = table.names == first.names and _separator(table) == _separator(first)
            is_swapped = bool(mark and not is_alike and evident_mark(table) not in (None, mark))
            plain = Hints(own.get(hints.spill or ""), {}, hints.kept_per_row)
            for chunk in table.chunks(hints if is_alike else plain):
                cells = with_marks_swapped(chunk.cells) if is_swapped else chunk.cells
                cells = cells.select(
                    *(pl.col(theirs).alias(ours) for ours, theirs in own.items()),
                    *(pl.lit(name).alias(column) for column in added),
                )
                share = (done + size * chunk.share_done) / total
                # Files that are small or compressed each fit, whatever they come to together.
                rows += len(cells)
                kept += _bytes_kept(cells, hints)
                room.require(kept, rows, share)
                yield replace(chunk, cells=cells, share_done=share, file=name)
        done += size


def _bytes_kept(cells: pl.DataFrame, hints: Hints) -> float:
    if hints.kept_per_row is None:
        return cells.estimated_size() * MEMORY_PER_BYTE
    return len(cells) * hints.kept_per_row


def _separator(table: Table) -> str | None:
    return table.dialect.separator if table.dialect else None


def _own_names(table: Table, first: Table) -> dict[str, str]:
    """What a table calls each column of the first, in any order and letter case."""
    folded = {name.casefold(): name for name in table.names}
    own = {n: n if n in table.names else folded.get(n.casefold(), "") for n in first.names}
    if sorted(own.values()) != sorted(table.names):
        raise InputError(
            f"The tables of a folder must have the same columns, but {first.file_name} has "
            f"{listed(first.names)} and {table.file_name} has {listed(table.names)}. "
            "Open one of the files, or move the odd one elsewhere."
        )
    return own


FORMAT = Format(lambda file: file.path.is_dir() and not file.options.wants_prose, _open)
