"""JSON Lines, or a JSON array of records. Read as a table, a list becomes one text."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from batchlens.core.errors import InputError
from batchlens.core.runtime.progress import allow_cancel, report_progress
from batchlens.core.runtime.threads import mapped_ahead
from batchlens.core.source_notes import SkippedLines
from batchlens.core.text.long_texts import each_text
from batchlens.readers.formats.format import Format, is_named_json
from batchlens.readers.formats.prose import has_words
from batchlens.readers.room import MEMORY_PER_ROW
from batchlens.readers.tables.table import (
    KEPT_TEXTS,
    MOST_COLUMNS,
    Chunk,
    Hints,
    Table,
    column_names,
)
from batchlens.readers.text_file import PREVIEW_LETTERS, TextBlock, TextFile

Record = dict[str, str | None]

_ARRAY = re.compile(r'\s*(?:\{[^\[]{0,2000}:\s*)?\[\s*(?=\{\s*"|")')
# Indented objects, one after another, as jq writes them.
_OBJECTS = re.compile(r"\s*(?=\{ *\n(?:[ \t].*\n){1,2000}\}[\s,]*\{)")
_TURN = re.compile(r'\{[^{}\[]*?"(?:role|from)"\s*:')
_BETWEEN = re.compile(r"\s*,?\s*")
# A line's keys and brackets. It can also match inside a text, which only costs a needless parse.
_SHAPE = r'"(?:[^"\\]|\\.)*"\s*:\s*[{\[]*|\}[\s}\]]*,|^\s*"'
_ARRAY_CHUNK = 20_000
_DEEPEST = 16
_PARSE_ERRORS = (ValueError, RecursionError)


def open_json(file: TextFile, limit: int | None = None) -> Table | None:
    """None if the file is not JSON. Only the first `limit` records will be read."""
    lines = [line for line in file.head if line.strip()]
    named_so = is_named_json(file.path)
    if not lines or not (named_so or any(line.lstrip()[0] in "[{" for line in lines[:2])):
        return None
    objects = _OBJECTS.match("\n".join(lines))
    opening = objects or _ARRAY.match("\n".join(line[:3000] for line in lines[:100]))
    if len(lines) == 1 and lines[0].startswith("{") and (not opening or "jsonl" in file.path.name):
        # The head holds only the start of a very long line.
        lines = [line for line in next(file.blocks()).lines().head(100) if line.strip()]
    values = [_parsed(line) for line in lines]
    records = [v for v in values if isinstance(v, dict) or (named_so and isinstance(v, str))]
    is_chat = len(records) == 1 and '"role"' in lines[0]
    is_array = objects or (opening and lines[0].lstrip().startswith("["))
    is_one_list = len(values) == 1 and opening and not is_chat
    if 2 * len(records) >= len(values) and not (is_array or is_one_list):
        is_table = len(records) == 1 and _holds_columns(records[0])
        keys, is_flat = ([], False) if is_table else _survey(file, limit)
        label, chunks = "JSON Lines", partial(_line_chunks, file, keys, is_flat)
    elif opening and (named_so or objects or re.match(r'\s*\[\s*\{\s*"', opening.string)):
        text = file.whole()
        keys = _keys(_flattened(value) for _, value, _ in islice(_array_items(text, file), limit))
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


def may_be_json(path: Path) -> bool:
    """From the name and the first bytes alone."""
    with path.open("rb") as stored:
        return is_named_json(path) or stored.read(100).lstrip(b"\xef\xbb\xbf \r\n")[:1] in b"[{"


def json_values(file: TextFile) -> tuple[str, Iterator[tuple[int, Any]]]:
    """The format's name, and each value with its line. A line that is not JSON comes as text."""
    lines = [line for line in file.head if line.strip()]
    first = _parsed(lines[0]) if len(lines) > 1 else None
    if isinstance(first, dict | list):
        return "JSON Lines", _line_values(file)
    opening = _ARRAY.match("\n".join(line[:3000] for line in lines[:100]))
    is_array = opening and not _TURN.match(opening.string, opening.end())
    if is_array or _OBJECTS.match("\n".join(lines)):
        return "JSON", _array_values(file)
    # A single chat, on one line or on many.
    block = next(file.blocks(), None)
    whole = _parsed(block.data.decode()) if block and block.share_done == 1 else None
    if isinstance(whole, list) and all(isinstance(item, list) for item in whole):
        return "JSON", ((1, item) for item in whole)
    return ("JSON Lines", _line_values(file)) if whole is None else ("JSON", iter([(1, whole)]))


def _array_values(file: TextFile) -> Iterator[tuple[int, Any]]:
    """What follows the array comes last, as `SkippedLines`."""
    text, end = file.whole(), 0
    for line, value, following in _array_items(text, file):
        end = following
        yield line, value
    yield from ((int(rest.lines[0]), rest) for rest in _after_the_array(text, end))


def _line_values(file: TextFile) -> Iterator[tuple[int, Any]]:
    for block in file.blocks():
        for line, text in enumerate(block.data.decode().split("\n"), block.first_line):
            if text and not text.isspace():
                value = _parsed(text)
                yield line, text if value is None else value


def _survey(file: TextFile, limit: int | None) -> tuple[list[str], bool]:
    """The keys of all lines, and whether none is nested. One line of each shape is parsed."""
    keys: dict[str, None] = {}
    is_flat, count = True, 0
    # The least that a row will need, so that a file which cannot fit is refused at once.
    letters = sum(len(text) for line in file.head for text in re.findall(r':\s*"[^"]*"', line))
    blocks = file.blocks(max(MEMORY_PER_ROW, letters // len(file.head)))
    for block, values in mapped_ahead(_one_of_each_shape, blocks):
        keys |= dict.fromkeys(_keys(map(_flattened, values)))
        is_flat = is_flat and not any(map(_is_nested, values))
        count += int(has_words(block.lines()).sum()) if limit else 0
        if len(keys) > MOST_COLUMNS or (limit and count > 2 * limit):
            break
    return list(keys), is_flat


def _one_of_each_shape(block: TextBlock) -> tuple[TextBlock, list[Any]]:
    lines = block.lines()
    shapes = each_text(lines, lambda some: some.str.extract_all(_SHAPE).list.join(""))
    numbered = shapes.to_frame("shape").with_row_index()
    groups = numbered.group_by("shape", maintain_order=True).agg("index")["index"]
    values: list[Any] = []
    for group in groups.to_list():
        # A broken line can have the shape of a sound one.
        parsed = (_parsed(lines[index]) for index in group)
        values += islice((value for value in parsed if isinstance(value, dict | str)), 1)
    return block, values


def _is_nested(value: Any) -> bool:
    return isinstance(value, str) or any(isinstance(v, dict | list) for v in value.values())


def _holds_columns(record: Any) -> bool:
    """{"day": [...], "depth": [...]} is a whole table, which must not pass for one row."""
    values = record.values() if isinstance(record, dict) else ()
    return len(values) > 1 and all(isinstance(value, dict | list) for value in values)


def _flattened(value: Any, prefix: str = "") -> Record:
    """One string for each field; {"a": {"b": 1}} has the field "a.b"."""
    if not isinstance(value, dict):
        return {"text": as_text(value)}
    record: Record = {}
    for key, inner in value.items():
        if isinstance(inner, dict) and prefix.count(".") < _DEEPEST:
            record |= _flattened(inner, f"{prefix}{key}.")
        else:
            record[prefix + key] = inner if type(inner) is str else as_text(inner)
    return record


def as_text(value: Any, depth: int = 0) -> str | None:
    """A message reads "role: content", and each starts a new line."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, list) and depth < _DEEPEST:
        joint = "\n" if value and isinstance(value[0], dict) else " "
        return joint.join(filter(None, (as_text(item, depth + 1) for item in value)))
    if isinstance(value, dict) and depth < _DEEPEST:
        rest = dict(value)
        speaker = rest.pop("role", None) or rest.pop("from", None)
        said = [rest.pop(key) for key in ("content", "value", "text") if rest.get(key)]
        # Beside a text, its type, its id and its offset are no part of the prose.
        others = [one for one in rest.values() if not said or _may_be_prose(one)]
        text = as_text([*said, *others], depth + 1)
        return f"{speaker}: {text}" if speaker else text
    return str(value).lower() if isinstance(value, bool) else str(value)


def _may_be_prose(value: Any) -> bool:
    return isinstance(value, list | dict) or (isinstance(value, str) and " " in value)


def _frame_of(records: Sequence[Record], keys: Sequence[str]) -> pl.DataFrame:
    def column(key: str) -> pl.Series:
        cells = [record.get(key) for record in records]
        try:
            return pl.Series(cells, dtype=pl.String)
        except UnicodeError:
            # JSON can spell half of a surrogate pair, which is no character.
            return pl.Series([cell and _encodable(cell) for cell in cells], dtype=pl.String)

    return pl.DataFrame(dict(zip(column_names(keys), map(column, keys), strict=True)))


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
            records = [_flattened(value) for value in values if isinstance(value, dict | str)]
            cells, lines = _frame_of(records, keys), lines[valid]
        yield Chunk(cells, lines, block.share_done, skipped)


def _decoded_fast(block: TextBlock, keys: list[str]) -> pl.DataFrame | None:
    try:
        cells = pl.read_ndjson(block.for_polars, schema=dict.fromkeys(keys, pl.String))
    except pl.exceptions.PolarsError:
        return None
    cells.columns = list(column_names(keys))
    return cells


def _array_items(text: str, file: TextFile) -> Iterator[tuple[int, Any, int]]:
    """Each item's line, its value, and where the next begins."""
    objects = _OBJECTS.match(text)
    opening = objects or _ARRAY.match(text)
    start, counted, line = opening.end() if opening else 0, 0, 1
    decoder = json.JSONDecoder()
    while not (start == len(text) if objects else text.startswith("]", start)):
        line += text.count("\n", counted, start)
        try:
            value, end = decoder.raw_decode(text, start)
        except _PARSE_ERRORS:
            raise InputError(
                f"{file.path.name} is not valid JSON from line {line:,} on. Mend it there, or "
                "copy the file again if it was cut short."
            ) from None
        between = _BETWEEN.match(text, end)
        counted, start = start, between.end() if between else end
        yield line, value, start
        allow_cancel()


def _array_chunks(text: str, file: TextFile, keys: list[str], _: Hints) -> Iterator[Chunk]:
    items = _array_items(text, file)
    while some := list(islice(items, _ARRAY_CHUNK)):
        lines, values, ends = zip(*some, strict=True)
        records = [*map(_flattened, values)]
        report_progress(f"Reading {file.path.name}", ends[-1] / len(text))
        skipped = _after_the_array(text, ends[-1]) if text.startswith("]", ends[-1]) else []
        yield Chunk(_frame_of(records, keys), np.array(lines), ends[-1] / len(text), skipped)


def _after_the_array(text: str, end: int) -> list[SkippedLines]:
    """Such as the second list of {"train": [...], "test": [...]}."""
    more = re.compile(r'\[\s*[{"]').search(text, end)
    if more is None:
        return []
    first = text.count("\n", 0, more.start()) + 1
    lines = np.arange(first, first + text.count("\n", more.start(), len(text) - 1) + 1)
    return [SkippedLines("after the first list of records", lines)]


FORMAT = Format(
    lambda file: not (file.options.wants_prose or file.options.separator),
    lambda file: open_json(file.text, file.options.first_rows),
)
