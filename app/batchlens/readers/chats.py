"""Files of chats, and chat templates that the user gives."""

import json
import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from batchlens.core.chat.records import LABEL_KEYS, READ_KEYS, Example, example_of
from batchlens.core.errors import InputError
from batchlens.core.lexicon import ChatFormat
from batchlens.core.recipe.settings.read_options import ReadOptions
from batchlens.core.recipe.settings.text import is_jinja
from batchlens.core.source_notes import SkippedLines, SourceNotes
from batchlens.core.text.chats import ChatCollector, Chats
from batchlens.readers.formats.format import Format, SourceFile
from batchlens.readers.formats.nested_records import NestedRecords, nested_records, records_of_cells
from batchlens.readers.paths import explaining_failures
from batchlens.readers.tables.table import LineTally, Table
from batchlens.readers.text_file import PREVIEW_LETTERS, TextFile

_SAMPLE = 100
_LARGEST_CONFIG = 20_000_000
_PROSE = re.compile(r"\S+\s+\S+\s+\S")


def chats_in_table(table: Table, file: SourceFile) -> Chats | None:
    """A cell can hold a list of turns as text."""
    stored = records_of_cells(table, file.has_model) if _may_hold_chats(file) else None
    return _read_chats(stored, file)


def _may_hold_chats(file: SourceFile) -> bool:
    """Not if the options ask for its lines or its columns."""
    options = file.options
    if options.kind not in (None, "text") or options.examples:
        return False
    return not options.text_column and options.label_column in (None, "none")


def _read_chats(stored: NestedRecords | None, file: SourceFile) -> Chats | None:
    """A prompt and its answer, with no list of turns, make a chat only if there is a model."""
    if stored is None:
        return None
    sample = list(islice(stored.records, _SAMPLE))
    read = [example_of(record) for _, record in sample if not isinstance(record, SkippedLines)]
    examples = [one for one in read if one]
    if 2 * len(examples) <= len(read) or not (
        file.has_model or any(one.has_turns or len(one.chats) > 1 for one in examples)
    ):
        return None
    sides = Counter(len(example.chats) for example in examples).most_common(1)[0][0]
    reader = _ChatReader(sides, file.options)
    reader.take(chain(sample, stored.records))
    # Read as a table, a file that mixes chats with other texts loses neither.
    return None if reader.has_other_prose and not file.has_model else reader.finish(stored)


def template_source(value: str | None) -> str | None:
    """The Jinja that --chat-template names: itself, or a file's, which may be a config in JSON."""
    if value is None or value == "none":
        return None
    if is_jinja(value):
        return value
    path = Path(value)
    with explaining_failures(path):
        if path.stat().st_size > _LARGEST_CONFIG:
            raise InputError(f"{path.name} is too large for a chat template.")
        text = TextFile(path, ReadOptions()).whole()
    with suppress(ValueError, TypeError, RecursionError):
        text = ChatFormat.of(dict(json.loads(text))).templates.get("default", "")
    if not is_jinja(text):
        raise InputError(
            f"{path.name} holds no chat template. Give a Jinja file, such as a model's "
            "chat_template.jinja, or a tokenizer_config.json that has one."
        )
    return text


class _ChatReader:
    def __init__(self, sides: int, options: ReadOptions) -> None:
        self._sides, self._limit = sides, options.first_rows
        self._keeps_labels = options.label_column is None
        self._collector = ChatCollector()
        self._skipped = LineTally()
        self._used: dict[str, None] = {}
        self._keys: dict[str, bool] = {}
        self.has_other_prose = False

    def take(self, records: Iterable[tuple[int, Any]]) -> None:
        collector = self._collector
        for line, record in records:
            likeness, texts = _likeness(record)
            if not (likeness and collector.add_like(likeness, texts, line)):
                self._add(record, line, likeness, texts)
            if len(collector.labels) == self._limit:
                return

    def _add(self, record: Any, line: int, likeness: Hashable, texts: list[str]) -> None:
        example = example_of(record)
        if example is None or len(example.chats) != self._sides:
            self._skip(record, line, example)
            return
        labelled = example if self._keeps_labels else example._replace(label=None)
        # What the quick way would take must be just what was taken.
        taken = self._collector.add(labelled, line)
        if taken == texts and example.label is None:
            self._collector.remember(likeness)
        self._used |= dict.fromkeys(example.keys)
        for key, value in record.items() if isinstance(record, dict) else ():
            is_unread = key not in example.keys and value not in taken
            self._keys[key] = self._keys.get(key) or (is_unread and _has_prose(value))

    def _skip(self, record: Any, line: int, example: Example | None) -> None:
        if isinstance(record, SkippedLines):
            self._skipped.add(record.reason, record.lines, record.texts)
            return
        reason = "no chat in it" if isinstance(record, dict | list) else "not a JSON record"
        if example is not None:
            reason = "not a pair" if self._sides == 2 else "a pair among single chats"
        self.has_other_prose |= isinstance(record, dict) and _has_prose(record)
        self._skipped.add(reason, np.array([line]), [str(record)[:PREVIEW_LETTERS]])

    def finish(self, stored: NestedRecords) -> Chats:
        kind = "preference pairs" if self._sides == 2 else "chats"
        labels = [key for key in self._used if key in LABEL_KEYS and self._keeps_labels]
        decisions = {
            **stored.decisions(),
            "text_column": ", ".join(key for key in self._used if key not in labels),
            "label_column": next(iter(labels), "none"),
        }
        notes = SourceNotes(
            f"{stored.format}, {kind}",
            stored.preview,
            decisions,
            tuple(self._keys),
            tuple(SkippedLines(*entry) for entry in self._skipped.entries(np.inf)),
            parts=stored.parts,
            unread_columns=tuple(key for key, is_lost in self._keys.items() if is_lost),
        )
        return self._collector.finish(notes)


def _likeness(record: Any) -> tuple[Hashable, list[str]]:
    """For a plain list of turns: what it shares with the records of its shape, and its texts.

    Most chats are that plain, and this takes a tenth of the time of reading one in full.
    """
    if type(record) is not dict:
        return None, []
    key = "messages" if "messages" in record else "conversations"
    turns: Any = record.get(key)
    try:
        speaker, said = ("role", "content") if "role" in turns[0] else ("from", "value")
        roles = [turn[speaker] for turn in turns if len(turn) == 2]
        texts = [turn[said] for turn in turns]
        if len(roles) < len(texts) or not all(map(str.strip, texts)):
            return None, []
        others = tuple(_others(record, key)) if len(record) > 1 else ()
        likeness = (key, speaker, *roles, others)
        hash(likeness)
    except (LookupError, TypeError):
        return None, []
    return likeness, texts


def _others(record: dict[str, Any], key: str) -> Iterator[tuple[str, str]]:
    return (
        (name, repr(value) if name in READ_KEYS or type(value) is list else "")
        for name, value in record.items()
        if name != key
    )


def _has_prose(value: Any) -> bool:
    waiting = [value]
    while waiting:
        one = waiting.pop()
        if isinstance(one, dict | list):
            waiting += one.values() if isinstance(one, dict) else one
        elif isinstance(one, str) and _PROSE.search(one):
            return True
    return False


FORMAT = Format(
    lambda file: _may_hold_chats(file) and not file.options.separator,
    lambda file: _read_chats(nested_records(file), file),
)
