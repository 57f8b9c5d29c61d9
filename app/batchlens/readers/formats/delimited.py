"""CSV and its kin: a grid from the sample, then each block split by Polars."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import takewhile

import numpy as np
import polars as pl

from batchlens.core.arrays import Ints
from batchlens.core.errors import InputError
from batchlens.core.recipe.settings.read_options import ReadOptions
from batchlens.core.runtime.progress import report_progress
from batchlens.core.source_notes import SkippedLines
from batchlens.core.table_layout import ONE_COLUMN, Dialect
from batchlens.readers.formats.arff import declared_header
from batchlens.readers.formats.format import Format
from batchlens.readers.formats.wrapped import UnwrappedFile, is_wrapped
from batchlens.readers.layout.header import find_header
from batchlens.readers.layout.known import known_options
from batchlens.readers.layout.separators import (
    UNQUOTED_AT_TIMES,
    find_split,
    is_named_as_table,
    separator_name,
)
from batchlens.readers.layout.split import Holds, Split, first_uncommented
from batchlens.readers.tables.later_headers import ColumnOrder
from batchlens.readers.tables.records import is_well_quoted, quotes_are_letters, split_records
from batchlens.readers.tables.table import (
    KEPT_TEXTS,
    MOST_COLUMNS,
    Chunk,
    Hints,
    Table,
    column_names,
)
from batchlens.readers.text_file import (
    BLOCK_BYTES,
    FIRST_BLOCK_BYTES,
    PREVIEW_LETTERS,
    TextBlock,
    TextFile,
    count_bytes,
)

TOO_LONG = "more cells than columns"
LAST_HEADER_LINE = 100_000
_LONG_HEAD_BYTES = 32_000_000
_MOST_SPARE_CELLS = 2_000_000
_JUDGED_LINES = 200
# A block takes time for each of its columns, so the blocks of a wider table have to be longer.
_COLUMNS_PER_BLOCK = 1000
# One column more than the table has catches rows that are too long. No real name is this.
_OVERFLOW = " "
_NO_SEPARATOR = "\x1f"


def open_delimited(file: TextFile, options: ReadOptions) -> Table | None:
    """None if the file is prose."""
    preview, implied = file.preview, known_options(options, file.head)
    options = replace(options, **implied)
    declared = declared_header(file) if options.header_line is None else None
    if options.separator != "none" and is_wrapped(file):
        file = UnwrappedFile(file.path, options, file.content)
    lines = file.head
    if declared:
        options = replace(options, header_line=min(declared.first_data_line, len(lines)))
    is_far_down = (
        max(first_uncommented(lines), options.header_line or 0) > len(lines) - _JUDGED_LINES > 0
    )
    split = None if is_far_down else find_split(lines, file.path.name, options)
    if is_far_down or (split is None and is_named_as_table(file.path.name)):
        lines = _long_head(file)
        split = find_split(lines, file.path.name, options)
    if split is None:
        return None
    if split.separator in UNQUOTED_AT_TIMES and (Holds.WORDS in split.columns or not split.quoted):
        split = _with_quoting_of_all(split, lines, file, options.first_rows)
    header = declared or find_header(split, options.header_line, file.path.name)
    grid = Dialect(
        split.separator,
        split.quoted,
        column_names(header.cells),
        header.line,
        header.first_data_line,
    )
    chosen = {"separator": separator_name(grid.separator), "header_line": str(header.line)}
    return Table(
        file.path.name,
        "table",
        grid.names,
        partial(_chunks, file, grid, _lines_above(lines, grid)),
        preview,
        lambda: file.decisions() | chosen,
        grid,
        implied,
    )


FORMAT = Format(
    lambda source: not source.options.wants_prose,
    lambda source: open_delimited(source.text, source.options),
)


def _long_head(file: TextFile) -> list[str]:
    """For a table that may start below a long preamble."""
    lines: list[str] = []
    size = 0
    for block in file.blocks(0):
        if (size := size + len(block.data)) > _LONG_HEAD_BYTES or len(lines) > LAST_HEADER_LINE:
            break
        lines += block.lines().to_list()
    if (start := first_uncommented(lines)) > LAST_HEADER_LINE:
        raise InputError(
            f"{file.path.name} starts with more than {LAST_HEADER_LINE:,} lines of comments. "
            "Take them out, or read it as plain text with --examples line."
        )
    return lines[: max(start + _JUDGED_LINES, LAST_HEADER_LINE)] or file.head


def _with_quoting_of_all(split: Split, lines: list[str], file: TextFile, rows: int | None) -> Split:
    """One line far down can show that the quotes of every line are part of the text."""
    blocks = _whole_records(file.blocks(0), Dialect("", True, (), 0, split.first_line))
    read = takewhile(lambda block: block.first_line <= (rows or np.inf) + len(lines), blocks)
    quoted = not quotes_are_letters((block.data.decode() for block in read), split.separator)
    if quoted == split.quoted:
        return split
    return Split(lines, split.separator, quoted, split.first_line)


def _blocks_at_once(grid: Dialect) -> int:
    return max(len(grid.names) // _COLUMNS_PER_BLOCK, 1)


def _refuse_endless_row(block: TextBlock, grid: Dialect, file_name: str) -> None:
    """Polars takes some 60 bytes for each cell of a row, however many columns it is told of."""
    if len(block.data) > (_blocks_at_once(grid) + 1) * BLOCK_BYTES and grid.separator:
        outside = pl.Series([block.data]).cast(pl.String).str.replace_all(r'"[^"]*"', "")
        marks = outside.str.count_matches(grid.separator, literal=len(grid.separator) == 1).item()
        if marks > block.line_count * len(grid.names) + _MOST_SPARE_CELLS:
            raise InputError(
                f"Line {block.first_line + (block.lines().str.len_bytes().arg_max() or 0):,} of "
                f"{file_name} has far more cells than the limit of {MOST_COLUMNS:,}. "
                "Check its line ends, and put text that holds the separator in quotes."
            )


def _chunks(
    file: TextFile, grid: Dialect, above: list[SkippedLines], hints: Hints
) -> Iterator[Chunk]:
    surprises, names = 0, list(grid.names)
    order = ColumnOrder(grid, file.path.name)
    for block in _whole_records(file.blocks(hints.kept_per_row, _blocks_at_once(grid)), grid):
        grid = replace(grid, names=order.names)
        _refuse_endless_row(block, grid, file.path.name)
        # Parsing numbers while splitting is fastest, but one word among them wastes the attempt.
        split = _split_fast(block, grid, hints.floats) if hints.floats and surprises < 3 else None
        surprises = 0 if split else surprises + 1
        split = split or _split_fast(block, grid, {})
        if split is None or (hints.spill and split[0][_OVERFLOW].str.len_bytes().sum()):
            split = _split_slowly(block, grid, hints.spill)
        cells = order.restored(*split)
        chunk = _without_ragged(Chunk(cells, split[1], block.share_done, above), block, grid)
        yield replace(chunk, cells=chunk.cells[names])
        above = []


def _lines_above(head: list[str], grid: Dialect) -> list[SkippedLines]:
    first = grid.header_line or grid.first_data_line
    groups = {
        "above the table": range(1, first),
        "between the header and the data": range(first + 1, grid.first_data_line),
    }
    return [
        SkippedLines(
            reason,
            np.array(lines),
            tuple(head[n - 1][:PREVIEW_LETTERS] for n in lines[:KEPT_TEXTS]),
        )
        for reason, lines in groups.items()
    ]


def _whole_records(blocks: Iterator[TextBlock], grid: Dialect) -> Iterator[TextBlock]:
    """The blocks from the first row of data on, cut so that none ends inside quotes."""
    carried = b""
    for block in blocks:
        data, line = block.data, block.first_line
        if line < grid.first_data_line:
            *above, data = data.split(b"\n", grid.first_data_line - line)
            line += len(above)
        if carried:
            data, line = carried + data, line - carried.count(b"\n")
        cut = len(data) if not grid.quoted or block.share_done == 1 else _last_even_end(data)
        data, carried = data[:cut], data[cut:]
        if data and line >= grid.first_data_line:
            yield block if data is block.data else TextBlock(data, line, block.share_done)
    if carried:
        yield TextBlock(carried, line + data.count(b"\n"), 1.0)


def _last_even_end(data: bytes) -> int:
    if b'"' not in data:
        return len(data)
    quotes = count_bytes(data, '"')
    cut = len(data)
    while quotes % 2:
        start = data.rfind(b"\n", 0, data.rfind(b'"', 0, cut)) + 1
        if len(data) - start > FIRST_BLOCK_BYTES:
            # No cell is that long: the odd quote is a stray one.
            return len(data)
        quotes -= data.count(b'"', start, cut)
        cut = start
    return cut


def _split_fast(
    block: TextBlock, grid: Dialect, floats: Mapping[str, str]
) -> tuple[pl.DataFrame, Ints] | None:
    """None where the quotes are beyond Polars, or a cell of `floats` is no plain number."""
    names = [*grid.names, _OVERFLOW]
    lines = np.arange(block.first_line, block.first_line + block.line_count, dtype=np.int32)
    if len(grid.separator) > 1:
        cells = pl.first().str.strip_chars(" \t").str.replace_all(grid.separator, _NO_SEPARATOR)
        parts = cells.replace("", None).str.split_exact(_NO_SEPARATOR, len(names) - 1)
        query = block.lines().to_frame().lazy().select(parts.struct.rename_fields(names))
        return query.collect(engine="streaming").to_series().struct.unnest(), lines
    quoted = grid.quoted and b'"' in block.data
    if quoted and not is_well_quoted(block.data, grid.separator):
        return None
    if quoted and floats and count_bytes(block.data, '"') % 2:
        # Polars panics at a number that is cut off after its opening quote.
        return None
    # The fastest attempt does without the overflow column, and fails on a row that needs it.
    parsed = grid.names if floats else names
    try:
        rows = pl.read_csv(
            block.for_polars,
            has_header=False,
            separator=_NO_SEPARATOR if grid.separator == ONE_COLUMN else grid.separator,
            quote_char='"' if quoted else None,
            schema={name: pl.Float64 if name in floats else pl.String for name in parsed},
            null_values={name: word for name, word in floats.items() if word} or None,
            truncate_ragged_lines=not floats,
            missing_columns="insert",
            extra_columns="raise" if floats else "ignore",
        ).slice(block.lines_in_front)
    except pl.exceptions.PolarsError:
        return None
    if len(rows) == len(lines):
        return rows, lines
    inner_ends = pl.sum_horizontal(pl.col(pl.String).str.count_matches("\n", literal=True))
    spans = rows.select(inner_ends).to_series().to_numpy().astype(np.int64) + 1
    return (rows, block.first_line + spans.cumsum() - spans) if spans.sum() == len(lines) else None


def _split_slowly(block: TextBlock, grid: Dialect, spill: str | None) -> tuple[pl.DataFrame, Ints]:
    width = len(grid.names)
    joint = grid.separator if len(grid.separator) == 1 else " "
    at = grid.names.index(spill) if spill else None
    rows: list[list[str | None]] = []
    lines = []
    text = block.data.decode()
    for line, cells in split_records(text, grid.separator, grid.quoted, block.first_line):
        if at is not None and any(cells[width:]):
            after = at + len(cells) - width + 1
            cells[at:after] = [joint.join(cells[at:after])]
        rows.append(
            [cell or None for cell in cells[: width + 1]] + [None] * (width + 1 - len(cells))
        )
        lines.append(line)
        if len(lines) % 20_000 == 0:
            report_progress("Reading quoted cells", block.share_done)
    schema = dict.fromkeys([*grid.names, _OVERFLOW], pl.String)
    return pl.DataFrame(rows, schema, orient="row"), np.array(lines)


def _without_ragged(chunk: Chunk, block: TextBlock, grid: Dialect) -> Chunk:
    """Without the rows whose cells cannot be matched to their columns."""
    cells = chunk.cells
    ragged = {}
    if _OVERFLOW in cells and cells[_OVERFLOW].null_count() < len(cells):
        ragged[TOO_LONG] = cells[_OVERFLOW].str.contains(r"[^\s;]").fill_null(False).to_numpy()
    if len(grid.separator) > 1:
        # Between spaces an empty cell leaves no trace, so there is no telling which one it was.
        is_short = cells[grid.names[-1]].is_null() & cells[grid.names[0]].is_not_null()
        ragged["fewer cells than columns"] = is_short.to_numpy()
    elif _is_cut_short(block, grid, chunk.lines):
        ragged["last line, cut short"] = np.arange(len(cells)) == len(cells) - 1
    ragged = {reason: rows for reason, rows in ragged.items() if rows.any()}
    if not ragged:
        return chunk
    texts = block.lines().str.head(PREVIEW_LETTERS)
    skipped = [*chunk.skipped]
    for reason, rows in ragged.items():
        shown = texts.gather(chunk.lines[rows][:KEPT_TEXTS] - block.first_line)
        skipped.append(SkippedLines(reason, chunk.lines[rows], tuple(shown)))
    kept = ~np.logical_or.reduce(list(ragged.values()))
    return Chunk(cells.filter(kept), chunk.lines[kept], chunk.share_done, skipped)


def _is_cut_short(block: TextBlock, grid: Dialect, lines: Ints) -> bool:
    """A logger that is still writing leaves "12" of "12.5,3" on a last line without its end."""
    last_line = block.first_line + block.line_count - 1
    if block.data.endswith(b"\n") or list(lines[-2:]) != [last_line - 1, last_line]:
        return False
    before, last = (
        next(split_records(line.decode() + "\n", grid.separator, grid.quoted))[1]
        for line in block.data.rsplit(b"\n", 2)[-2:]
    )
    return any(last) and len(last) < min(len(before) - (not before[-1]), len(grid.names))
