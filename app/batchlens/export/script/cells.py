"""The ways to read a file of any format into `text`, or into a `table` of cells."""

import itertools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from batchlens.core.source_notes import SourceNotes
from batchlens.core.table_layout import ONE_COLUMN, WRAPPED_LINE, Dialect
from batchlens.export.script.draft import Code
from batchlens.export.script.values import literal, numbers_constant, pattern_literal
from batchlens.readers.tables.records import QUOTED_CELL
from batchlens.readers.text_file import explaining_failures

_AS_TEXT = '''
def as_text(value):
    """A message reads "role: content", and each starts a new line."""
    if isinstance(value, list):
        joint = "\\n" if value and isinstance(value[0], dict) else " "
        return joint.join(filter(None, map(as_text, value)))
    if isinstance(value, dict):
        text = as_text(value.get("content") or value.get("value") or value.get("text") or None)
        speaker = value.get("role") or value.get("from")
        return f"{speaker}: {text}" if speaker and text else text
    if isinstance(value, str):
        return re.sub(r"[\\ud800-\\udfff]", "\\ufffd", value)
    return None if value is None else str(value).lower()
'''
_FIELDS = '''
def fields(record, prefix=""):
    """{"a": {"b": 1}} has the field "a.b"."""
    if not isinstance(record, dict):
        return {"text": as_text(record)}
    found = {}
    for key, value in record.items():
        if isinstance(value, dict):
            found |= fields(value, f"{prefix}{key}.")
        else:
            found[" ".join((prefix + key).split())] = as_text(value)
    return found
'''
_PARSE = '''
def parse(line):
    """Forgives a comma too many at the end of a record."""
    try:
        return json.loads(line)
    except ValueError:
        return json.loads(line.rstrip(" \\t,").removesuffix("}").rstrip(" ,") + "}")
'''
_RECORDS = '''
def records(text):
    """Each record's first line and cells. A stray quote is a letter."""
    line, first, cells = {line}, {line}, []
    for doubled, escaped, bare, end in re.findall(CELL, text.removesuffix("\\n") + "\\n"):
        quoted = doubled.replace('""', '"') or re.sub(r'\\\\(["\\\\])', r"\\1", escaped)
        cells.append(quoted or bare)
        line += quoted.count("\\n") + (end == "\\n")
        if end == "\\n":
            yield first, cells
            first, cells = line, []
'''
_UNWRAP = [
    "# Each line was saved as one quoted cell.",
    f"WRAPPED = {literal(WRAPPED_LINE)}",
    """text = re.sub(WRAPPED, lambda line: line[1].replace('""', '"'), text)""",
]
_STRINGS = "dict.fromkeys(COLUMNS, pl.String)"


def is_gzipped(path: Path) -> bool:
    with explaining_failures(path), path.open("rb") as file:
        return file.read(2) == b"\x1f\x8b"


def script_encoding(encoding: str) -> str:
    """Editors add a byte order mark to UTF-8 unasked."""
    return "utf-8-sig" if encoding in ("utf-8", "ascii") else encoding


def text_ways(path: Path, name: str, notes: SourceNotes) -> Iterator[Code]:
    """`name` is what the script calls the path."""
    encoding = f"encoding={literal(script_encoding(notes.decisions['encoding']))}"
    # The second forgives a stray byte order mark, and a file that was cut within a letter.
    for options, tidy in ((encoding, ""), (f'{encoding}, errors="ignore"', r'.lstrip("\ufeff")')):
        if is_gzipped(path):
            opening = f'with gzip.open({name}, "rt", {options}) as file:'
            yield [opening, f"    text = file.read(){tidy}"]
        else:
            yield [f"text = {name}.read_text({options}){tidy}"]


def table_ways(
    path: Path, name: str, notes: SourceNotes, used: Sequence[str], spill: str | None = None
) -> Iterator[Code]:
    """With no `used`, every column. In `spill`, separators without quotes belong to the text."""
    assert notes.layout is not None
    grid, junks = notes.layout.grid, list(_junks(notes))
    used = used if used or grid else notes.column_names
    if notes.format == "Parquet":
        way = _parquet_way(path, name, notes, used)
        yield from ([*junk, *way, *_without_junk(1, junk)] for junk in junks)
        return
    is_utf8 = notes.decisions["encoding"] in ("utf-8", "ascii")
    if grid and is_utf8 and _suits_polars(grid) and len(junks) == 1 and not grid.is_wrapped:
        yield next(_polars_ways(grid, used, f"{name}, glob=False"))
    for text in text_ways(path, name, notes):
        if grid and grid.is_wrapped:
            text = [*text, *_UNWRAP]
        if grid:
            ways = _delimited_ways(grid, used, spill, junks)
        else:
            ways = _json_ways(used, notes.format == "JSON Lines", junks)
        yield from ([*text, *way] for way in ways)


def _junks(notes: SourceNotes) -> Iterator[Code]:
    """No list of junk lines, then one of those that hold something, then one of them all."""
    yield []
    grid = notes.layout.grid if notes.layout else None
    count = 0
    for obvious in (("blank", "no text"), ()):
        entries = [
            entry
            for entry in notes.skipped
            if entry.reason not in obvious
            and (entry.lines >= (grid.first_data_line if grid else 0)).any()
        ]
        if len(entries) > count:
            count = len(entries)
            lines = np.unique(np.concatenate([entry.lines for entry in entries]))
            reasons = "; ".join(entry.reason for entry in entries)
            yield numbers_constant("JUNK_LINES", lines, f"Not data: {reasons:.70}.")


def _without_junk(first_line: int, junk: Code) -> Code:
    lines = f"(pl.row_index() + {first_line})"
    return [f"table = table.filter(~{lines}.is_in(JUNK_LINES))"] if junk else []


def _delimited_ways(
    grid: Dialect, used: Sequence[str], spill: str | None, junks: Sequence[Code]
) -> Iterator[Code]:
    if _suits_polars(grid):
        for way, junk in itertools.product(_polars_ways(grid, used, "text.encode()"), junks):
            yield [*junk, *way, *_without_junk(grid.first_data_line, junk)]
    for spills, junk in itertools.product(dict.fromkeys((None, spill)), junks):
        yield [*junk, *_python_way(grid, spills, bool(junk))]


def _suits_polars(grid: Dialect) -> bool:
    return len(grid.separator) < 2 and grid.quoting != "loose"


def _polars_ways(grid: Dialect, used: Sequence[str], source: str) -> Iterator[Code]:
    def call(*options: str, **counts: int) -> str:
        arguments = [source]
        if grid.separator != ",":
            arguments.append(f"separator={literal(grid.separator or chr(0x1F))}")
        arguments += ["quote_char=None"] * (grid.quoting == "none")
        arguments += [f"{option}={count}" for option, count in counts.items() if count]
        return f"table = pl.read_csv({', '.join([*arguments, *options])})"

    if grid.header_line:
        between = grid.first_data_line - grid.header_line - 1
        above = grid.header_line - 1
        plain = call("infer_schema=False", skip_lines=above, skip_rows_after_header=between)
        yield [plain, *[f"table = table.select({', '.join(map(literal, used))})"] * bool(used)]
    names = list(grid.names[: max(map(grid.names.index, used)) + 1] if used else grid.names)
    named = ("has_header=False", f"schema={_STRINGS}")
    ragged = ("truncate_ragged_lines=True", 'missing_columns="insert"', 'extra_columns="ignore"')
    for options in (named, named + ragged):
        yield [f"COLUMNS = {literal(names)}", call(*options, skip_lines=grid.first_data_line - 1)]


def _python_way(grid: Dialect, spill: str | None, has_junk: bool) -> Code:
    separator, width = grid.separator, len(grid.names)
    code = [f"COLUMNS = {literal(list(grid.names))}"]
    if grid.first_data_line > 1:
        code.append(f'text = text.split("\\n", {grid.first_data_line - 1})[-1]')
    if len(separator) < 2 and grid.quoting != "none":
        ends = (r"\t" if separator == "\t" else re.escape(separator)) + r"\n"
        spaces = "" if separator == " " else " *+"
        cell = rf"(?:{spaces}{QUOTED_CELL}{spaces}|([^{ends}]*+))([{ends}])"
        code += [f"CELL = {literal(cell)}", _RECORDS.format(line=grid.first_data_line)]
        code += ["rows = []", f"for {'number' if has_junk else '_'}, cells in records(text):"]
    else:
        cells = "[line]" if separator == ONE_COLUMN else f"line.split({literal(separator)})"
        if len(separator) > 1:
            cells = f're.split({pattern_literal(separator)}, line.strip(" \\t"))'
        lines = 'text.removesuffix("\\n").split("\\n")'
        loop = f"number, line in enumerate({lines}, {grid.first_data_line})"
        code += ["rows = []", f"for {loop if has_junk else f'line in {lines}'}:"]
        code.append(f"    cells = {cells}")
    if has_junk:
        code += ["    if number in junk:", "        continue"]
        code.insert(0, "junk = set(JUNK_LINES)")
    if spill:
        at, joint = grid.names.index(spill), separator if len(separator) == 1 else " "
        code += [
            f"    if any(cells[{width}:]):  # the text itself holds separators",
            f"        spilled = slice({at}, len(cells) - {width - 1 - at})",
            f"        cells[spilled] = [{literal(joint)}.join(cells[spilled])]",
        ]
    return [
        *code,
        f"    rows.append(([cell or None for cell in cells] + [None] * {width})[:{width}])",
        f'table = pl.DataFrame(rows, {_STRINGS}, orient="row")',
    ]


def _json_ways(used: Sequence[str], by_line: bool, junks: Sequence[Code]) -> Iterator[Code]:
    columns = f"COLUMNS = {literal(list(used))}"
    lines = 'text.split("\\n")'
    parsings: list[Code]
    if by_line:
        yield [columns, f"table = pl.read_ndjson(text.encode(), schema={_STRINGS})"]
        parsings = [[f"records = [json.loads(line) for line in {lines} if line.strip()]"]]
        for junk in junks:
            kept = [f"lines = {lines}"]
            if junk:
                kept = [
                    "junk = set(JUNK_LINES)",
                    f"lines = [line for n, line in enumerate({lines}, 1) if n not in junk]",
                ]
            parsed = "records = [parse(line) for line in lines if line.strip()]"
            parsings.append([*junk, _PARSE, *kept, parsed])
    else:
        parsings = [
            ["records = json.loads(text)"],
            ['records, _ = json.JSONDecoder().raw_decode(text, text.index("["))'],
            [
                "# The array is read a record at a time, which forgives stray commas.",
                'records, at = [], text.index("[") + 1',
                'while text[at := re.compile(r"[\\s,]*").match(text, at).end()] != "]":',
                "    record, at = json.JSONDecoder().raw_decode(text, at)",
                "    records.append(record)",
            ],
        ]
    table = f"table = pl.DataFrame(rows, {_STRINGS}"
    shapes: list[Code] = [[columns, f"table = pl.DataFrame(records, {_STRINGS}, strict=False)"]]
    if len(used) == 1:
        said = "f\"{message['role']}: {message['content']}\""
        chat = f'["\\n".join({said} for message in chat) for chat in chats]'
        shapes.append(
            [
                f"chats = [record[{literal(used[0])}] for record in records]",
                f"chats = {chat}",
                f"table = pl.DataFrame({{{literal(used[0])}: chats}})",
            ]
        )
    rows = "rows = [[found.get(name) for name in COLUMNS] for found in map(fields, records)]"
    shapes.append([columns, _AS_TEXT, _FIELDS, rows, f'{table}, orient="row")'])
    for parsing, shape in itertools.product(parsings, shapes):
        yield [*parsing, *shape]


def _parquet_way(path: Path, name: str, notes: SourceNotes, used: Sequence[str]) -> Code:
    with explaining_failures(path):
        schema = pl.scan_parquet(
            path.absolute(), glob=False, hive_partitioning=False
        ).collect_schema()
    kept = [i for i, dtype in enumerate(schema.values()) if dtype not in (pl.Binary, pl.Null)]
    stored = dict(zip(notes.column_names, kept, strict=False))
    names, dtypes = list(schema), list(schema.values())
    picks = [
        literal(one)
        if names[stored[one]] == one
        else f"pl.nth({stored[one]}).alias({literal(one)})"
        for one in used
    ]
    code = [
        f"table = pl.read_parquet({name}, glob=False)",
        f"table = table.select({', '.join(picks)})",
    ]
    if any(dtypes[stored[one]].is_nested() for one in used):
        code.append(_AS_TEXT)
    for one in used:
        dtype, column = dtypes[stored[one]], f"pl.col({literal(one)})"
        if dtype.is_nested():
            code.append(f"cells = [as_text(value) for value in table[{literal(one)}].to_list()]")
            column = f"pl.Series({literal(one)}, cells, pl.String)"
        elif dtype == pl.Duration:
            column += ".dt.total_microseconds() / 1e6"
        elif dtype.is_numeric() or dtype in (pl.Date, pl.Datetime, pl.String):
            continue
        else:
            column += ".cast(pl.String)"
        code.append(f"table = table.with_columns({column})")
    return code
