"""Blocks of delimited text, split into cells: by Polars where it can, and else in Python."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from batchlens.core.arrays import Ints
from batchlens.core.errors import InputError
from batchlens.core.runtime.progress import report_progress
from batchlens.core.source_notes import SkippedLines
from batchlens.core.table_layout import ONE_COLUMN, Dialect
from batchlens.readers.tables.later_headers import ColumnOrder
from batchlens.readers.tables.records import is_well_quoted, split_records
from batchlens.readers.tables.table import KEPT_TEXTS, MOST_COLUMNS, Chunk, Hints
from batchlens.readers.text_file import (
    BLOCK_BYTES,
    FIRST_BLOCK_BYTES,
    PREVIEW_LETTERS,
    TextBlock,
    TextFile,
    count_bytes,
)

TOO_LONG = "more cells than columns"
_MOST_SPARE_CELLS = 2_000_000
# A block takes time for each of its columns, so the blocks of a wider table have to be longer.
_COLUMNS_PER_BLOCK = 1000
# One column more than the table has catches rows that are too long. No real name is this.
_OVERFLOW = " "
_NO_SEPARATOR = "\x1f"


def split_blocks(
    file: TextFile, dialect: Dialect, above: list[SkippedLines], hints: Hints
) -> Iterator[Chunk]:
    surprises, names = 0, list(dialect.names)
    order = ColumnOrder(dialect, file.path.name)
    for block in whole_records(file.blocks(hints.kept_per_row, _blocks_at_once(dialect)), dialect):
        dialect = replace(dialect, names=order.names)
        _refuse_endless_row(block, dialect, file.path.name)
        # Parsing numbers while splitting is fastest, but one word among them wastes the attempt.
        split = (
            _split_fast(block, dialect, hints.floats) if hints.floats and surprises < 3 else None
        )
        surprises = 0 if split else surprises + 1
        split = split or _split_fast(block, dialect, {})
        if split is None or (hints.spill and split[0][_OVERFLOW].str.len_bytes().sum()):
            split = _split_slowly(block, dialect, hints.spill)
        cells = order.restored(*split)
        chunk = _without_ragged(Chunk(cells, split[1], block.share_done, above), block, dialect)
        yield replace(chunk, cells=chunk.cells[names])
        above = []


def _blocks_at_once(dialect: Dialect) -> int:
    return max(len(dialect.names) // _COLUMNS_PER_BLOCK, 1)


def _refuse_endless_row(block: TextBlock, dialect: Dialect, file_name: str) -> None:
    """Polars takes some 60 bytes for each cell of a row, however many columns it is told of."""
    if len(block.data) > (_blocks_at_once(dialect) + 1) * BLOCK_BYTES and dialect.separator:
        outside = pl.Series([block.data]).cast(pl.String).str.replace_all(r'"[^"]*"', "")
        marks = outside.str.count_matches(
            dialect.separator, literal=len(dialect.separator) == 1
        ).item()
        if marks > block.line_count * len(dialect.names) + _MOST_SPARE_CELLS:
            raise InputError(
                f"Line {block.first_line + (block.lines().str.len_bytes().arg_max() or 0):,} of "
                f"{file_name} has far more cells than the limit of {MOST_COLUMNS:,}. "
                "Check its line ends, and put text that holds the separator in quotes."
            )


def whole_records(blocks: Iterator[TextBlock], dialect: Dialect) -> Iterator[TextBlock]:
    """The blocks from the first row of data on, cut so that none ends inside quotes."""
    carried = b""
    for block in blocks:
        data, line = block.data, block.first_line
        if line < dialect.first_data_line:
            *above, data = data.split(b"\n", dialect.first_data_line - line)
            line += len(above)
        if carried:
            data, line = carried + data, line - carried.count(b"\n")
        cut = len(data) if not dialect.quoted or block.share_done == 1 else _last_even_end(data)
        data, carried = data[:cut], data[cut:]
        if data and line >= dialect.first_data_line:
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
    block: TextBlock, dialect: Dialect, floats: Mapping[str, str]
) -> tuple[pl.DataFrame, Ints] | None:
    """None where the quotes are beyond Polars, or a cell of `floats` is no plain number."""
    names = [*dialect.names, _OVERFLOW]
    lines = np.arange(block.first_line, block.first_line + block.line_count, dtype=np.int32)
    if len(dialect.separator) > 1:
        cells = pl.first().str.strip_chars(" \t").str.replace_all(dialect.separator, _NO_SEPARATOR)
        parts = cells.replace("", None).str.split_exact(_NO_SEPARATOR, len(names) - 1)
        query = block.lines().to_frame().lazy().select(parts.struct.rename_fields(names))
        return query.collect(engine="streaming").to_series().struct.unnest(), lines
    quoted = dialect.quoted and b'"' in block.data
    if quoted and not is_well_quoted(block.data, dialect.separator):
        return None
    if quoted and floats and count_bytes(block.data, '"') % 2:
        # Polars panics at a number that is cut off after its opening quote.
        return None
    # The fastest attempt does without the overflow column, and fails on a row that needs it.
    parsed = dialect.names if floats else names
    try:
        rows = pl.read_csv(
            block.for_polars,
            has_header=False,
            separator=_NO_SEPARATOR if dialect.separator == ONE_COLUMN else dialect.separator,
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


def _split_slowly(
    block: TextBlock, dialect: Dialect, spill: str | None
) -> tuple[pl.DataFrame, Ints]:
    width = len(dialect.names)
    joint = dialect.separator if len(dialect.separator) == 1 else " "
    at = dialect.names.index(spill) if spill else None
    rows: list[list[str | None]] = []
    lines = []
    text = block.data.decode()
    for line, cells in split_records(text, dialect.separator, dialect.quoted, block.first_line):
        if at is not None and any(cells[width:]):
            after = at + len(cells) - width + 1
            cells[at:after] = [joint.join(cells[at:after])]
        rows.append(
            [cell or None for cell in cells[: width + 1]] + [None] * (width + 1 - len(cells))
        )
        lines.append(line)
        if len(lines) % 20_000 == 0:
            report_progress("Reading quoted cells", block.share_done)
    schema = dict.fromkeys([*dialect.names, _OVERFLOW], pl.String)
    return pl.DataFrame(rows, schema, orient="row"), np.array(lines)


def _without_ragged(chunk: Chunk, block: TextBlock, dialect: Dialect) -> Chunk:
    """Without the rows whose cells cannot be matched to their columns."""
    cells = chunk.cells
    ragged = {}
    if _OVERFLOW in cells and cells[_OVERFLOW].null_count() < len(cells):
        ragged[TOO_LONG] = cells[_OVERFLOW].str.contains(r"[^\s;]").fill_null(False).to_numpy()
    if len(dialect.separator) > 1:
        # Between spaces an empty cell leaves no trace, so there is no telling which one it was.
        is_short = cells[dialect.names[-1]].is_null() & cells[dialect.names[0]].is_not_null()
        ragged["fewer cells than columns"] = is_short.to_numpy()
    elif _is_cut_short(block, dialect, chunk.lines):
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


def _is_cut_short(block: TextBlock, dialect: Dialect, lines: Ints) -> bool:
    """A logger that is still writing leaves "12" of "12.5,3" on a last line without its end."""
    last_line = block.first_line + block.line_count - 1
    if block.data.endswith(b"\n") or list(lines[-2:]) != [last_line - 1, last_line]:
        return False
    before, last = (
        next(split_records(line.decode() + "\n", dialect.separator, dialect.quoted))[1]
        for line in block.data.rsplit(b"\n", 2)[-2:]
    )
    return any(last) and len(last) < min(len(before) - (not before[-1]), len(dialect.names))
