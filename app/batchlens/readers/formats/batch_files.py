"""Telling batches that someone else built from other data: recordings, array files and JSON."""

import re
from dataclasses import dataclass
from pathlib import Path

from batchlens.readers.compression import unpacking
from batchlens.readers.encoding import encoding_of
from batchlens.readers.formats.array_files import ARRAY_SUFFIXES, one_axis_of_ids
from batchlens.readers.formats.format import Format, SourceFile, is_named_json

_HEAD_BYTES = 2**20

_NUMBER = r"(?:-?\d|true|false|NaN|-?Infinity)"
_NESTED_NUMBERS = rf"\[\s*\[[\s\[\],]{{0,200}}{_NUMBER}"
_TOKEN_FIELD = re.compile(
    r'"(?:\w{0,40}(?:input|token|chosen)_ids|input_ids_\w{1,9}|attention_mask)"'
    rf'\s*:\s*\[[\s\[]{{0,200}}(?:{_NUMBER}|"-?\d+")'
)
_ARRAY_FIELD = re.compile(rf'"\s*:\s*{_NESTED_NUMBERS}')
_TENSOR_FIELD = re.compile(rf'"(?:x|X|inputs?|ids|src|mask|past_values)"\s*:\s*{_NESTED_NUMBERS}')
_BARE_ARRAY = re.compile(rf"\s*{_NESTED_NUMBERS}")
_TEXT_VALUE = re.compile(r'"\s*:[\s\[]{0,200}"|"columns"\s*:|[\d\[]\s*,?\s*"[^"]*"\s*[,\]]')


@dataclass(frozen=True)
class BatchFiles:
    """They are read where they lie, and anew for each feed, since a recording grows."""

    path: Path


def holds_batches(path: Path) -> bool:
    if path.is_dir():
        from batchlens.readers.stored.recording import is_recording

        return is_recording(path)
    return path.suffix.lower() in ARRAY_SUFFIXES or _holds_json_batches(path)


def _holds_json_batches(path: Path) -> bool:
    """Token ids, or nested lists of numbers with no text beside them, make it batches.

    Records of text with their spans or embeddings are a corpus, and flat columns are a series.
    """
    if not is_named_json(path):
        return False
    try:
        with path.open("rb") as stored, unpacking(stored, path.name) as file:
            start = file.read(_HEAD_BYTES)
    except Exception:  # the reader that gets the file next says what is wrong with it
        return False
    head = start.decode(encoding_of(start), "ignore")
    if _TOKEN_FIELD.search(head) or _TENSOR_FIELD.search(head):
        return True
    has_arrays = bool(_BARE_ARRAY.match(head) or _ARRAY_FIELD.search(head))
    return has_arrays and not _TEXT_VALUE.search(head)


def _supports(file: SourceFile) -> bool:
    is_told_otherwise = file.options.kind or file.options.dtype
    return not is_told_otherwise and holds_batches(file.path) and one_axis_of_ids(file.path) is None


FORMAT = Format(_supports, lambda file: BatchFiles(file.path))
