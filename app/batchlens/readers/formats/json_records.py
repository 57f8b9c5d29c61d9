"""JSON Lines, or a JSON array of records. A chat's messages become one text."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from batchlens.core.errors import InputError
from batchlens.core.runtime.progress import report_progress
from batchlens.core.source_notes import SkippedLines
from batchlens.readers.formats.prose import has_words
from batchlens.readers.tables.table import KEPT_TEXTS, Chunk, Hints, Table, column_names
from batchlens.readers.text_file import PREVIEW_LETTERS, TextBlock, TextFile

Record = dict[str, str | None]

_ARRAY = re.compile(r'\s*(?:\{[^\[]{0,2000}:\s*)?\[\s*(?=\{\s*"|")')
_BETWEEN = re.compile(r"\s*,?\s*")
_ARRAY_CHUNK = 20_000
_PARSE_ERRORS = (ValueError, RecursionError)


def open_json(file: TextFile) -> Table | None:
    """None if the file is not JSON."""
    lines = [line for line in file.head if line.strip()]
    named_so = file.path.name.lower().removesuffix(".gz").endswith((".json", ".jsonl", ".ndjson"))
    if not lines or not (named_so or any(line.lstrip()[0] in "[{" for line in lines[:2])):
        return None
    values = [_parsed(line) for line in lines]
    records = [v for v in values if isinstance(v, dict) or (named_so and isinstance(v, str))]
    opening = _ARRAY.match("\n".join(line[:3000] for line in lines[:100]))
    is_chat = len(records) == 1 and '"role"' in lines[0]
    is_array = opening and lines[0].lstrip().startswith("[")
    if (
        2 * len(records) >= len(values)
        and not is_array
        and (len(values) > 1 or not opening or is_chat)
    ):
        keys = (
            []
            if len(records) == 1 and _holds_columns(records[0])
            else _keys(map(flattened, records))
        )
        is_flat = all(
            isinstance(record, dict)
            and not any(isinstance(v, dict | list) for v in record.values())
            for record in records
        )
        label, chunks = "JSON Lines", partial(_line_chunks, file, keys, is_flat)
    elif opening and (named_so or re.match(r'\s*\[\s*\{\s*"', opening.string)):
        text = "".join(block.data.decode() for block in file.blocks())
        keys = _keys(record for _, record, _ in islice(_array_items(text, file), 2000))
        label, chunks = "JSON", partial(_array_chunks, text, file, keys)
    elif named_so:
        keys = []
    else:
        return None
    if not keys:
        raise InputError(
            f"{file.path.name} is neither JSON Lines nor a JSON array of records. Save it with one "
            "object on each line, or read it as plain text with --examples line."
        )
    return Table(file.path.name, label, column_names(keys), chunks, file.preview, file.decisions)


def _holds_columns(record: Any) -> bool:
    """{"day": [...], "depth": [...]} is a whole table, which must not pass for one row."""
    values = record.values() if isinstance(record, dict) else ()
    return len(values) > 1 and all(isinstance(value, dict | list) for value in values)


def flattened(value: Any, prefix: str = "") -> Record:
    """One string for each field; {"a": {"b": 1}} has the field "a.b"."""
    if not isinstance(value, dict):
        return {"text": _as_text(value)}
    record: Record = {}
    for key, inner in value.items():
        if isinstance(inner, dict) and prefix.count(".") < 8:
            record |= flattened(inner, f"{prefix}{key}.")
        else:
            record[prefix + key] = inner if type(inner) is str else _as_text(inner)
    return record


def _as_text(value: Any, depth: int = 0) -> str | None:
    """A message reads "role: content", and each starts a new line."""
    if value is None or isinstance(value, str) or depth > 8:
        return value if isinstance(value, str) else None
    if isinstance(value, list):
        joint = "\n" if value and isinstance(value[0], dict) else " "
        return joint.join(filter(None, (_as_text(item, depth + 1) for item in value)))
    if isinstance(value, dict):
        content = next((value[k] for k in ("content", "value", "text") if value.get(k)), None)
        speaker = value.get("role") or value.get("from")
        text = _as_text(content, depth + 1)
        return f"{speaker}: {text}" if speaker and text else text
    return str(value).lower() if isinstance(value, bool) else str(value)


def frame_of(records: Sequence[Record], keys: Sequence[str]) -> pl.DataFrame:
    def column(key: str) -> pl.Series:
        cells = [record.get(key) for record in records]
        try:
            return pl.Series(cells, dtype=pl.String)
        except UnicodeError:
            # JSON can spell half of a surrogate pair, which is no character.
            return pl.Series([cell and _encodable(cell) for cell in cells], dtype=pl.String)

    return pl.DataFrame(
        dict(zip(column_names([*map(_encodable, keys)]), map(column, keys), strict=True))
    )


def _encodable(text: str) -> str:
    return re.sub("[\ud800-\udfff]", "\ufffd", text)


def _keys(records: Iterable[Record]) -> list[str]:
    return [*dict.fromkeys(_encodable(key) for record in records for key in record)]


def _parsed(line: str) -> Any:
    try:
        return json.loads(line)
    except _PARSE_ERRORS:
        # Typed or pasted records often have a comma too many at their end.
        tidy = line.rstrip(" \t,")
        tidy = tidy[:-1].rstrip(" ,") + "}" if tidy.endswith("}") else tidy
        return None if tidy == line else _parsed(tidy)


def _line_chunks(file: TextFile, keys: list[str], is_flat: bool, hints: Hints) -> Iterator[Chunk]:
    for block in file.blocks(hints.kept_per_row):
        texts = block.lines()
        filled = has_words(texts)
        lines = np.arange(len(texts)) + block.first_line
        skipped = [SkippedLines("blank", lines[~filled])]
        texts, lines = texts.filter(filled), lines[filled]
        cells = _decoded_fast(block, keys) if is_flat else None
        if cells is None or len(cells) != len(lines):
            values = [_parsed(text) for text in texts.to_list()]
            valid = np.array([isinstance(value, dict | str) for value in values], bool)
            broken = texts.filter(~valid).head(KEPT_TEXTS).str.head(PREVIEW_LETTERS)
            skipped.append(SkippedLines("not a JSON record", lines[~valid], tuple(broken)))
            records = [flattened(value) for value in values if isinstance(value, dict | str)]
            cells, lines = frame_of(records, keys), lines[valid]
        yield Chunk(cells, lines, block.share_done, skipped)


def _decoded_fast(block: TextBlock, keys: list[str]) -> pl.DataFrame | None:
    try:
        cells = pl.read_ndjson(block.for_polars, schema=dict.fromkeys(keys, pl.String))
    except pl.exceptions.PolarsError:
        return None
    cells.columns = list(column_names(keys))
    return cells


def _array_items(text: str, file: TextFile) -> Iterator[tuple[int, Record, int]]:
    """Each item's line, its fields, and where it ends."""
    opening = _ARRAY.match(text)
    start, counted, line = opening.end() if opening else 0, 0, 1
    decoder = json.JSONDecoder()
    while not text.startswith("]", start):
        line += text.count("\n", counted, start)
        try:
            value, end = decoder.raw_decode(text, start)
        except _PARSE_ERRORS:
            raise InputError(
                f"{file.path.name} is not valid JSON from line {line:,} on. Mend it there, or "
                "copy the file again if it was cut short."
            ) from None
        yield line, flattened(value), end
        between = _BETWEEN.match(text, end)
        counted, start = start, between.end() if between else end


def _array_chunks(text: str, file: TextFile, keys: list[str], _: Hints) -> Iterator[Chunk]:
    items = _array_items(text, file)
    while some := list(islice(items, _ARRAY_CHUNK)):
        lines, records, ends = zip(*some, strict=True)
        report_progress(f"Reading {file.path.name}", ends[-1] / len(text))
        yield Chunk(frame_of(records, keys), np.array(lines), ends[-1] / len(text))
