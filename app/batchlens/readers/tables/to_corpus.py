"""A table with a column of text, read as a corpus."""

import numpy as np
import polars as pl

from batchlens.core.corpus import Corpus
from batchlens.core.errors import InputError
from batchlens.core.layout import Layout
from batchlens.core.settings.reading import Reading
from batchlens.core.threads import one_ahead
from batchlens.readers.prose import has_words
from batchlens.readers.tables.roles import Roles
from batchlens.readers.tables.table import KEPT_TEXTS, Hints, Tally, listed, row_texts, table_notes


def read_corpus(roles: Roles, reading: Reading) -> Corpus:
    table = roles.table
    columns = table.columns_named(reading.text_column, "--text-column") or roles.text_columns
    if not columns:
        raise InputError(
            f"{table.file_name} has no column of words among {listed(table.names)}. "
            "Name one with --text-column, or read it with --kind series."
        )
    label = roles.label_column(columns)
    if reading.label_column:
        label = next(iter(table.columns_named([reading.label_column], "--label-column")), None)
    cells = [pl.col(name).cast(pl.String) for name in columns]
    if len(cells) > 1:
        filled = [cell.replace("", None) for cell in cells]
        cells = [pl.concat_str(filled, separator="\n", ignore_nulls=True)]
    wanted = {"text": cells[0]}
    if label:
        wanted["label"] = pl.col(label).cast(pl.String).str.strip_chars().replace("", None)
    has_header = table.grid is not None and table.grid.header_line > 0 and len(table.names) > 1

    skipped, parts, line_parts = Tally(), [], []
    for chunk in one_ahead(table.chunks(Hints(spill=columns[-1]))):
        skipped.add_skipped(chunk)
        rows = chunk.cells.select(**wanted)
        # A table pasted from a web page can end with the fence of its code block.
        kept = has_words(rows["text"]) & rows["text"].ne_missing("```").to_numpy()
        empty = row_texts(chunk.cells.filter(~kept).head(KEPT_TEXTS))
        skipped.add("no text", chunk.lines[~kept], empty)
        if has_header:
            is_header = pl.all_horizontal(pl.col(n).eq_missing(n) for n in table.names[-2:])
            again = chunk.cells.select(is_header).to_series().to_numpy()
            skipped.add("repeated header", chunk.lines[again], row_texts(chunk.cells.filter(again)))
            kept = kept & ~again
        parts.append(rows.filter(kept))
        line_parts.append(chunk.lines[kept])
        if sum(map(len, line_parts)) >= (reading.first_rows or np.inf):
            break
    if not sum(map(len, line_parts)):
        raise InputError(
            f"The column {listed(columns)} of {table.file_name} is empty. "
            "Choose another with --text-column."
        )
    rows = pl.concat(parts)[: reading.first_rows]
    lines = np.concatenate(line_parts)[: reading.first_rows]
    is_stream = reading.examples == "stream"
    decisions = {
        "examples": "stream" if is_stream else "row",
        "text_column": ", ".join(columns),
        "label_column": label or "none",
    }
    layout = Layout(text_columns=columns, label_column=label)
    last_line = lines[-1] if len(lines) == reading.first_rows else np.inf
    return Corpus(
        rows["text"] + "\n" if is_stream else rows["text"],
        lines,
        labels=rows["label"] if label and not is_stream else None,
        is_stream=is_stream,
        notes=table_notes(table, layout, decisions, skipped, last_line),
    )
