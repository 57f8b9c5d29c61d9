"""Plain text, from one file or a folder of them: an example per line, sentence or more."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from batchlens.core.arrays import Bools, Ints
from batchlens.core.errors import InputError
from batchlens.core.recipe.settings.read_options import ReadOptions
from batchlens.core.runtime.progress import report_progress
from batchlens.core.runtime.threads import one_ahead
from batchlens.core.source_notes import SkippedLines, SourceNotes
from batchlens.core.text.corpus import Corpus
from batchlens.core.text.long_texts import each_text
from batchlens.core.wording import counted
from batchlens.readers.compression import unpacked_name
from batchlens.readers.file_changes import refusing_changes
from batchlens.readers.formats.format import Format, SourceFile, size_of
from batchlens.readers.formats.tagged import Tagging, find_tagging, tokens_of
from batchlens.readers.room import MEMORY_PER_BYTE, require_room
from batchlens.readers.text_file import FIRST_BLOCK_BYTES, PREVIEW_LETTERS, TextBlock, TextFile

# As fastText wants them.
_LEADING_LABELS = r"^(?:__label__\S+[ \t]+(?:, )?)+"
_TEXT_SUFFIXES = ("", ".txt", ".text", ".md", ".rst", ".tokens", ".raw", ".conll", ".conllu")
_JOINED_AT_ONCE = 500_000


def has_words(texts: pl.Series) -> Bools:
    """False where `str.split` would give nothing."""
    found = each_text(texts, lambda some: some.str.contains(r"[^\s\x1c-\x1f]"))
    return found.fill_null(False).to_numpy()


def read_prose(file: TextFile, options: ReadOptions) -> Corpus:
    corpus, _ = _read([file], options, file.path.name, None)
    if options.examples:
        return corpus
    starts = each_text(corpus.texts.head(100), lambda texts: texts.str.head(PREVIEW_LETTERS))
    is_labelled = starts.str.contains(_LEADING_LABELS).to_numpy().mean() > 0.9
    return _with_labels_apart(corpus, options) if is_labelled else corpus


def _read_tagged(file: SourceFile) -> Corpus | None:
    tagging = _tagging_of(file.text, file.options)
    return _read([file.text], file.options, file.path.name, tagging)[0] if tagging else None


def _tagging_of(file: TextFile, options: ReadOptions) -> Tagging | None:
    if options.examples not in (None, "sentence", "stream"):
        return None
    return find_tagging(file.head, is_certain=options.examples == "sentence")


def _with_labels_apart(corpus: Corpus, options: ReadOptions) -> Corpus:
    written = corpus.texts.str.extract(_LEADING_LABELS, 0).str.extract_all(r"__label__\S+")
    labels = written.list.join(", ").str.replace_all("__label__", "", literal=True)
    texts = corpus.texts.str.replace(_LEADING_LABELS, "")
    kept = has_words(texts)
    empty = [] if kept.all() else [SkippedLines("no text", corpus.lines[~kept])]
    decisions = {**corpus.notes.decisions, "label_column": options.label_column or "__label__"}
    format, skipped = "text with a label in front of each line", (*corpus.notes.skipped, *empty)
    notes = replace(corpus.notes, format=format, decisions=decisions, skipped=skipped)
    kept_labels = None if options.label_column == "none" else labels.filter(kept)
    return Corpus(texts.filter(kept), corpus.lines[kept], kept_labels, notes=notes)


def read_folder(source: SourceFile) -> Corpus:
    """Subfolders name the classes, as in reviews/good/1.txt and reviews/bad/1.txt."""
    folder, options, found = source.path, source.options, source.entries
    named = {name: path for name, path in source.files.items() if is_named_as_text(path)}
    paths = [*named.values()]
    if not paths:
        raise InputError(f"The folder {folder.name} is empty of text files and tables.")
    if options.first_rows is None:
        require_room(folder.name, size_of(paths) * MEMORY_PER_BYTE, len(paths))
    files = [TextFile(path, options) for path in paths]
    with refusing_changes(*paths):
        taggings = {_tagging_of(file, options) for file in files[:: len(files) // 5 + 1]}
        tagging = taggings.pop() if len(taggings) == 1 or options.examples == "sentence" else None
        corpus, file_of = _read(files, options, folder.name, tagging)
    names = pl.Series([*named])
    classes = names.str.extract(r"^(?:.*/)?([^/]+)/[^/]+$")
    labelled = classes.null_count() == 0 and classes.n_unique() > 1 and not corpus.is_stream
    left_out = f", {len(found) - len(paths):,} others left out" if len(found) > len(paths) else ""
    decisions = {name: v for name, v in corpus.notes.decisions.items() if name != "separator"}
    if labelled:
        decisions["label_column"] = options.label_column or "subfolder"
    format = f"folder of {counted(len(paths), 'text file')}{left_out}"
    notes = replace(corpus.notes, format=format, decisions=decisions)
    labels = classes.gather(file_of) if labelled and options.label_column != "none" else None
    return replace(corpus, files=names.gather(file_of), labels=labels, notes=notes)


def is_named_as_text(path: Path) -> bool:
    return Path(unpacked_name(path.name)).suffix in _TEXT_SUFFIXES


def _read(
    files: Sequence[TextFile], options: ReadOptions, name: str, tagging: Tagging | None
) -> tuple[Corpus, Ints]:
    """The corpus, and the index of each example's file."""
    unit = options.examples or ("sentence" if tagging else "line")
    lines, filled, file_starts, ends_open = _all_lines(files, options.first_rows, tagging)
    if not filled.any():
        raise InputError(f"{name} is empty: it holds no text. Choose another file.")
    blank = np.flatnonzero(~filled)
    starts: Ints
    aside = blank[:0]
    if tagging:
        is_aside = lines.is_null().to_numpy()
        aside, blank = np.flatnonzero(is_aside), np.flatnonzero(~filled & ~is_aside)
        texts, starts = _sentences(lines, filled, np.union1d(blank, file_starts))
        texts, blank = texts + "\n" if unit == "stream" else texts, blank[:0]
    elif unit == "stream":
        ended = len(lines) - ends_open
        texts = pl.concat([each_text(lines[:ended], lambda some: some + "\n"), lines[ended:]])
        starts, blank = np.arange(len(lines)), blank[:0]
    elif unit == "line":
        texts, starts = lines.filter(filled) if len(blank) else lines, np.flatnonzero(filled)
    else:
        starts, stops = _spans(filled, file_starts, by_paragraph=unit == "paragraph")
        texts = _joined(lines, starts, stops)
        span = np.searchsorted(starts, blank) - 1
        blank = blank[(span < 0) | (blank >= stops[span])]

    def locate(indices: Ints) -> tuple[Ints, Ints]:
        file_of = np.searchsorted(file_starts, indices, side="right") - 1
        return indices - file_starts[file_of] + 1, file_of

    preview = files[0].preview
    shown = tuple(preview[index] for index in aside[aside < len(preview)])
    notes = SourceNotes(
        "text with a token on each line" if tagging else "text",
        preview,
        {"kind": "text", "examples": unit, **files[0].decisions(), "separator": "none"},
        skipped=tuple(
            SkippedLines(reason, locate(indices)[0], held)
            for reason, indices, held in (("blank", blank, ()), ("no token", aside, shown))
            if len(indices)
        ),
        is_tagged=tagging is not None,
    )
    numbers, file_of = locate(starts)
    return Corpus(texts, numbers, is_stream=unit == "stream", notes=notes), file_of


def _all_lines(
    files: Sequence[TextFile], limit: int | None, tagging: Tagging | None
) -> tuple[pl.Series, Bools, Ints, bool]:
    """Every line, which hold words, where each file starts, and if the last lacks a line end.

    With a tagging, each line is cut down to its token.
    """
    parts, filled = [pl.Series(dtype=pl.String)], [np.zeros(0, bool)]
    file_starts: list[int] = []
    count, ends_open = 0, False
    for data in one_ahead(_gathered(files, file_starts)):
        lines = TextBlock(data, 1, 1.0).lines()
        parts.append(tokens_of(lines, tagging) if tagging else lines)
        filled.append(has_words(parts[-1]))
        ends_open = not data.endswith(b"\n")
        count += int(filled[-1].sum())
        if limit is not None and count >= limit:
            break
    lines, worded = pl.concat(parts).alias("text"), np.concatenate(filled)
    stop = len(lines) if limit is None or count < limit else np.flatnonzero(worded)[limit - 1] + 1
    return lines[:stop], worded[:stop], np.array(file_starts), ends_open and stop == len(lines)


def _gathered(files: Sequence[TextFile], file_starts: list[int]) -> Iterator[bytes]:
    """Small files are put together, since each call to Polars costs more than reading one."""
    waiting: list[bytes] = []
    size = line_count = 0
    for index, file in enumerate(files):
        if index % 100 == 99:
            report_progress("Reading the folder", index / len(files))
        file_starts.append(line_count)
        for block in file.blocks():
            is_open = not block.data.endswith(b"\n") and file is not files[-1]
            waiting.append(block.data + b"\n" if is_open else block.data)
            size += len(block.data)
            line_count += block.line_count
            if size >= FIRST_BLOCK_BYTES or len(files) == 1:
                yield b"".join(waiting)
                waiting, size = [], 0
    if waiting:
        yield b"".join(waiting)


def _spans(filled: Bools, file_starts: Ints, by_paragraph: bool) -> tuple[Ints, Ints]:
    """The first line of each paragraph or file that holds words, and the line after its last."""
    worded = np.flatnonzero(filled)
    breaks = np.diff(np.searchsorted(file_starts, worded, side="right")) > 0
    if by_paragraph:
        breaks |= np.diff(worded) > 1
    return worded[np.r_[True, breaks]], worded[np.r_[breaks, True]] + 1


def _sentences(tokens: pl.Series, filled: Bools, breaks: Ints) -> tuple[pl.Series, Ints]:
    """The tokens between breaks, joined; and the line of each sentence's first token."""
    places = np.flatnonzero(filled)
    firsts = np.flatnonzero(np.diff(np.searchsorted(breaks, places, side="right"), prepend=-1))
    texts = _joined(tokens.filter(filled), firsts, np.append(firsts[1:], len(places)), " ")
    return texts, places[firsts]


def _joined(lines: pl.Series, starts: Ints, stops: Ints, joint: str = "\n") -> pl.Series:
    parts = []
    cuts = np.flatnonzero(np.diff(starts // _JOINED_AT_ONCE)) + 1
    for first, after in zip(np.split(starts, cuts), np.split(stops, cuts), strict=True):
        report_progress("Joining lines", first[0] / len(lines))
        lengths = after - first
        example = np.repeat(np.arange(len(first)), lengths)
        taken = np.arange(len(example)) + (after - np.cumsum(lengths))[example]
        rows = pl.DataFrame({"example": example, "text": lines.gather(taken)})
        grouped = rows.set_sorted("example").group_by("example", maintain_order=True).agg("text")
        parts.append(grouped["text"].list.join(joint))
    return pl.concat(parts)


FOLDER = Format(lambda file: file.path.is_dir(), read_folder)
TAGGED = Format(lambda file: not file.options.wants_table, _read_tagged)
FORMAT = Format(lambda _: True, lambda file: read_prose(file.text, file.options))
