"""A table with a column of text, read as a corpus."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from batchlens.core.arrays import Bools, Ints
from batchlens.core.errors import InputError
from batchlens.core.recipe.settings.read_options import ReadOptions
from batchlens.core.runtime.threads import one_ahead
from batchlens.core.table_layout import Layout
from batchlens.core.text.corpus import Corpus
from batchlens.readers.formats.prose import has_words
from batchlens.readers.layout.column_kinds import ColumnKinds
from batchlens.readers.tables.table import (
    KEPT_TEXTS,
    Chunk,
    Hints,
    LineTally,
    Table,
    listed,
    row_texts,
    table_notes,
)
from batchlens.readers.tables.totals import totals_at_foot


def read_corpus(kinds: ColumnKinds, options: ReadOptions) -> Corpus:
    table = kinds.table
    columns = table.columns_named(options.text_column, "--text-column") or kinds.text_columns
    if not columns:
        raise InputError(
            f"{table.file_name} has no column of words among {listed(table.names)}. "
            "Name one with --text-column, or read it with --kind series."
        )
    numbering = kinds.sentence_and_token
    sentence = numbering[0] if columns == numbering[1:] and not options.text_column else None
    # A tag belongs to one token, not to its sentence.
    label = None if sentence else kinds.label_column(columns)
    if options.label_column:
        label = next(iter(table.columns_named([options.label_column], "--label-column")), None)
    wanted = {}
    if label:
        wanted["label"] = pl.col(label).cast(pl.String).str.strip_chars().replace("", None)
    if sentence:
        wanted["sentence"] = pl.col(sentence).cast(pl.String).replace("", None)

    skipped, parts, line_parts = LineTally(), [], []
    for chunk in one_ahead(table.chunks(Hints(spill=columns[-1]))):
        skipped.add_skipped(chunk)
        while not options.text_column and (more := _under_other_names(table, chunk, columns)):
            columns += more
        rows = chunk.cells.select(text=_joined(columns), **wanted)
        kept = np.ones(len(rows), bool)
        for reason, found in _stray_rows(table, chunk, rows["text"], columns[0]):
            if (stray := found & kept).any():
                shown = row_texts(chunk.cells.filter(stray).head(KEPT_TEXTS))
                skipped.add(reason, chunk.lines[stray], shown)
                kept &= ~stray
        parts.append(rows.filter(kept))
        line_parts.append(chunk.lines[kept])
        if sum(map(len, line_parts)) >= (options.first_rows or np.inf):
            break
    if not sum(map(len, line_parts)):
        raise InputError(
            f"The column {listed(columns)} of {table.file_name} is empty. "
            "Choose another with --text-column."
        )
    rows = pl.concat(parts)[: options.first_rows]
    lines = np.concatenate(line_parts)[: options.first_rows]
    last_line = lines[-1] if len(lines) == options.first_rows else np.inf
    if sentence:
        rows, lines = _by_sentence(rows, lines)
    is_stream = options.examples == "stream"
    decisions = {
        "examples": "stream" if is_stream else "sentence" if sentence else "row",
        "text_column": ", ".join(columns),
        "label_column": label or "none",
    }
    unread = tuple(name for name in kinds.prose if name not in (*columns, label))
    decisions |= {"unread_columns": ", ".join(unread)} if unread else {}
    layout = Layout(text_columns=columns, label_column=label)
    notes = table_notes(table, layout, decisions, skipped, last_line)
    return Corpus(
        rows["text"] + "\n" if is_stream else rows["text"],
        lines,
        labels=rows["label"] if label and not is_stream else None,
        is_stream=is_stream,
        notes=replace(notes, unread_columns=unread, parts=table.parts),
    )


def _stray_rows(
    table: Table, chunk: Chunk, texts: pl.Series, text_column: str
) -> Iterator[tuple[str, Bools]]:
    # A table pasted from a web page can end with the fence of its code block.
    yield "no text", ~has_words(texts) | texts.eq_missing("```").to_numpy()
    if table.dialect and table.dialect.header_line and len(table.names) > 1:
        is_header = pl.all_horizontal(pl.col(name).eq_missing(name) for name in table.names[-2:])
        yield "repeated header", chunk.cells.select(is_header).to_series().to_numpy()
    if chunk.share_done == 1:
        yield "totals", totals_at_foot(chunk.cells, text_column)


def _joined(columns: tuple[str, ...]) -> pl.Expr:
    cells = [pl.col(name).cast(pl.String) for name in columns]
    filled = [cell.replace("", None) for cell in cells]
    return pl.concat_str(filled, separator="\n", ignore_nulls=True) if cells[1:] else cells[0]


def _under_other_names(table: Table, chunk: Chunk, columns: tuple[str, ...]) -> tuple[str, ...]:
    """In joined files, the rows that lack `columns` can have columns of text that only they use."""
    has_text = pl.any_horizontal(pl.col(name).is_not_null() for name in columns)
    rest = chunk.cells.filter(~has_text)
    if rest.is_empty():
        return ()
    usual = [cells.filter(has_text) for cells in (table.first_rows, chunk.cells)]
    own = [c.name for c in rest if c.count() and not any(cells[c.name].count() for cells in usual)]
    if not own or not any(map(len, usual)):
        return ()
    alone = replace(chunk, cells=rest.select(own))
    kinds = ColumnKinds(replace(table, names=tuple(own), chunks=lambda _: iter([alone])))
    return kinds.text_columns if kinds.is_text else ()


def _by_sentence(rows: pl.DataFrame, lines: Ints) -> tuple[pl.DataFrame, Ints]:
    """A sentence's number may stand in each of its rows, or only in the first."""
    numbered = rows.with_columns(pl.col("sentence").forward_fill().rle_id(), line=pl.Series(lines))
    sentences = numbered.group_by("sentence", maintain_order=True).agg(
        pl.col("text").str.join(" "), pl.exclude("text").first()
    )
    return sentences, sentences["line"].to_numpy()
