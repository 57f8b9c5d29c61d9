"""The records of JSON, JSON Lines, Parquet, Arrow or CSV files, whole, as Python values."""

import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from batchlens.core.chat.records import LABEL_KEYS, example_of, unspelled
from batchlens.core.runtime.progress import report_progress
from batchlens.core.wording import counted
from batchlens.readers.file_changes import refusing_changes
from batchlens.readers.formats import json_records
from batchlens.readers.formats.format import SourceFile, is_named_json
from batchlens.readers.formats.parts import by_part
from batchlens.readers.formats.stored_tables import StoredTable, explaining_damage
from batchlens.readers.paths import explaining_failures
from batchlens.readers.room import MEMORY_PER_BYTE, require_room
from batchlens.readers.tables.table import Hints, Table
from batchlens.readers.text_file import PREVIEW_LETTERS

_PREVIEW_ROWS = 50
_FIRST_ROWS, _ROWS_AT_ONCE = 200, 20_000
_TRUTH = {"true": True, "false": False, "1": True, "0": False}


@dataclass(frozen=True)
class NestedRecords:
    format: str
    # Each with its line or row. A line that is not JSON comes as its text, and lines that the
    # reader has left out as `SkippedLines`.
    records: Iterator[tuple[int, Any]]
    preview: tuple[str, ...]
    decisions: Callable[[], Mapping[str, str]] = dict
    # As in `SourceNotes`.
    parts: Mapping[str, range] = field(default_factory=dict)


def nested_records(file: SourceFile) -> NestedRecords | None:
    if (table := file.stored_table) is not None:
        # Chats beside their ids were tokenized already.
        return None if table.holds_ids else _of_table(table)
    if file.path.is_dir():
        return _of_folder(file)
    if json_records.may_be_json(file.path):
        return NestedRecords(
            *json_records.json_values(file.text), file.text.preview, file.text.decisions
        )
    return None


def records_of_cells(table: Table, even_flat: bool) -> NestedRecords | None:
    """A table of text cells, of which some may spell lists and objects."""
    if table.sample.is_empty():
        return None
    cells = pl.concat(table.sample.head(_PREVIEW_ROWS).get_columns())
    if not (even_flat or cells.str.contains(r"^(\[\s*)?\{").any()):
        return None

    def records() -> Iterator[tuple[int, Any]]:
        for chunk in table.chunks(Hints()):
            yield from ((0, skipped) for skipped in chunk.skipped if len(skipped.lines))
            rows = chunk.cells.cast(pl.String).iter_rows(named=True)
            yield from zip(chunk.lines.tolist(), map(_record_of, rows), strict=True)

    return NestedRecords(table.format, records(), table.preview, table.decisions, table.parts)


def _record_of(row: Mapping[str, str | None]) -> dict[str, Any]:
    record: dict[str, Any] = {}
    for name, cell in row.items():
        whole = unspelled(cell) if cell and cell.startswith("{") else None
        if isinstance(whole, dict) and example_of(whole):
            record |= whole
        elif cell:
            record[name] = _TRUTH.get(cell.lower(), cell) if name in LABEL_KEYS else cell
    return record


def _of_folder(folder: SourceFile) -> NestedRecords | None:
    """None unless it is mostly JSON. The lines count on from one file to the next."""
    sizes = {path: path.stat().st_size for path in folder.files.values()}
    named = {n: p for n, p in folder.files.items() if sizes[p] and is_named_json(p)}
    paths = named.values()
    if 2 * sum(map(sizes.__getitem__, paths)) <= sum(sizes.values()):
        return None
    files = {part: [named[name] for name in own] for part, own in by_part([*named]).items()}
    # Filled in as the records are read.
    parts: dict[str, range] = {}

    def records() -> Iterator[tuple[int, Any]]:
        last = 0
        for part, own in files.items():
            start = last + 1
            if len(files) > 1:
                parts[part] = range(start, sys.maxsize)
            for path in own:
                before = last
                for line, record in _values_in(path, folder):
                    last = before + line
                    yield last, record
            if len(files) > 1:
                parts[part] = range(start, last + 1)

    first = SourceFile(files["train"][0], folder.options).text
    others = f", {len(sizes) - len(paths):,} others left out" if len(sizes) > len(paths) else ""
    format = f"folder of {counted(len(paths), 'JSON file')}{others}"
    return NestedRecords(format, records(), first.preview, first.decisions, parts)


def _values_in(path: Path, folder: SourceFile) -> Iterator[tuple[int, Any]]:
    with explaining_failures(path), refusing_changes(path):
        yield from json_records.json_values(SourceFile(path, folder.options).text)[1]


def _of_table(stored: StoredTable) -> NestedRecords | None:
    table, count, parts = stored.scan
    schema = table.collect_schema()
    kept = [name for name, dtype in schema.items() if dtype.is_nested() or dtype == pl.String]
    if not kept:
        return None
    table = table.select(
        pl.nth(i)
        for i, (name, dtype) in enumerate(schema.items())
        if name in kept or dtype.is_integer() or dtype == pl.Boolean
    )
    with explaining_damage(stored.path):
        head = table.head(_PREVIEW_ROWS).collect().to_dicts()
    preview = tuple(str(_as_json(row))[:PREVIEW_LETTERS] for row in head)
    return NestedRecords(stored.format, _rows(stored.path, table, count), preview, parts=parts)


def _rows(path: Path, table: pl.LazyFrame, count: int) -> Iterator[tuple[int, Any]]:
    name, done = path.name, 0
    with explaining_damage(path):
        while done < count:
            report_progress(f"Reading {name}", done / count)
            # Few at first, since most tables hold no chats.
            rows = table.slice(done, max(_FIRST_ROWS, min(10 * done, _ROWS_AT_ONCE))).collect()
            for row in rows.iter_rows(named=True):
                done += 1
                yield done, _as_json(row)
            size = rows.estimated_size() / len(rows)
            require_room(name, size * (count - done) * MEMORY_PER_BYTE, count)


def _as_json(value: Any) -> Any:
    """A table gives every struct the keys of all the others, as nulls. Those go again."""
    if isinstance(value, dict):
        return {key: _as_json(inner) for key, inner in value.items() if inner is not None}
    if isinstance(value, list):
        return [*map(_as_json, value)]
    if value is None or isinstance(value, str | int | float):
        return value
    # Older writers do not mark text as text. A picture's bytes are of no use to a template.
    return _text_of(value) if isinstance(value, bytes) else str(value)


def _text_of(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeError:
        return "<bytes>"
