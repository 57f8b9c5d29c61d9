"""CSV and its kin: the dialect that the first lines show."""

from dataclasses import replace
from functools import partial
from itertools import takewhile

import numpy as np

from batchlens.core.errors import InputError
from batchlens.core.recipe.settings.read_options import ReadOptions
from batchlens.core.source_notes import SkippedLines
from batchlens.core.table_layout import Dialect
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
from batchlens.readers.tables.records import quotes_are_letters
from batchlens.readers.tables.splitting import split_blocks, whole_records
from batchlens.readers.tables.table import KEPT_TEXTS, Table, column_names
from batchlens.readers.text_file import PREVIEW_LETTERS, TextFile

LAST_HEADER_LINE = 100_000
_LONG_HEAD_BYTES = 32_000_000
_JUDGED_LINES = 200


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
    dialect = Dialect(
        split.separator,
        split.quoted,
        column_names(header.cells),
        header.line,
        header.first_data_line,
    )
    chosen = {"separator": separator_name(dialect.separator), "header_line": str(header.line)}
    return Table(
        file.path.name,
        "table",
        dialect.names,
        partial(split_blocks, file, dialect, _lines_above(lines, dialect)),
        preview,
        lambda: file.decisions() | chosen,
        dialect,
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
    blocks = whole_records(file.blocks(0), Dialect("", True, (), 0, split.first_line))
    read = takewhile(lambda block: block.first_line <= (rows or np.inf) + len(lines), blocks)
    quoted = not quotes_are_letters((block.data.decode() for block in read), split.separator)
    if quoted == split.quoted:
        return split
    return Split(lines, split.separator, quoted, split.first_line)


def _lines_above(head: list[str], dialect: Dialect) -> list[SkippedLines]:
    first = dialect.header_line or dialect.first_data_line
    groups = {
        "above the table": range(1, first),
        "between the header and the data": range(first + 1, dialect.first_data_line),
    }
    return [
        SkippedLines(
            reason,
            np.array(lines),
            tuple(head[n - 1][:PREVIEW_LETTERS] for n in lines[:KEPT_TEXTS]),
        )
        for reason, lines in groups.items()
    ]
