"""A shard, or a folder of them, as one stream of ids over memory maps."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from batchlens.core.arrays import Ints
from batchlens.core.errors import InputError
from batchlens.core.runtime.progress import report_progress
from batchlens.core.source_notes import SourceNotes
from batchlens.core.stretches import merged
from batchlens.core.text.lazy_ints import lazy_ints
from batchlens.core.text.stored_ids import Shard, StoredIds
from batchlens.core.wording import counted
from batchlens.readers.file_changes import file_stamp
from batchlens.readers.formats.format import Format, SourceFile
from batchlens.readers.formats.llmc_shard import read_llmc
from batchlens.readers.formats.megatron_shard import read_megatron
from batchlens.readers.formats.npy_shard import read_npy
from batchlens.readers.formats.parts import by_part, numbered_parts
from batchlens.readers.formats.raw_shard import read_raw
from batchlens.readers.formats.shards import ShardFile

# Each gives None for a file of another format.
_READERS = (read_megatron, read_llmc, read_npy, read_raw)
_SUFFIXES = (".bin", ".npy")
_PREVIEW_LINES, _IDS_ON_A_LINE = 30, 16


def _read_shard(file: SourceFile) -> ShardFile | None:
    return next(filter(None, (read(file) for read in _READERS)), None)


def _open_file(file: SourceFile) -> StoredIds | None:
    if (found := _read_shard(file)) is None:
        return None
    return _as_stream([found], [Path(found.shard.path).name], found.format, {})


def _open_folder(folder: SourceFile) -> StoredIds | None:
    """In the order of the names, which also tell the parts."""
    paths = folder.unless_mostly_text(_SUFFIXES)
    files: dict[str, ShardFile] = {}
    for name, path in paths.items():
        report_progress("Opening shards", len(files) / len(paths))
        if found := _read_shard(SourceFile(path, folder.options)):
            files[name] = found
    if not files:
        return None
    formats = {file.format: name for name, file in files.items() if file.shard.count}
    if len(formats) > 1:
        kinds = ", ".join(f"{name} is {format}" for format, name in formats.items())
        raise InputError(
            f"The shards in {folder.path.name} differ: {kinds}. "
            "Open one of them, or move the others away."
        )
    parts = by_part([*files])
    names = [name for own in parts.values() for name in own]
    format = f"folder of {counted(len(names), 'shard')} ({files[names[0]].format})"
    if len(files) < len(paths):
        format += f", {len(paths) - len(files):,} other .bin or .npy files left out"
    sizes = {part: len(own) for part, own in parts.items()}
    return _as_stream([files[name] for name in names], names, format, numbered_parts(sizes))


def _as_stream(
    files: Sequence[ShardFile], names: Sequence[str], format: str, parts: Mapping[str, range]
) -> StoredIds:
    shards = _MappedShards([file.shard for file in files])
    if not (count := int(shards.edges[-1])):
        raise InputError(f"{names[0]} is empty: it holds no tokens.")
    ids = lazy_ints(count, shards.read)
    head = ids[: _PREVIEW_LINES * _IDS_ON_A_LINE].tolist()
    lines = (head[at : at + _IDS_ON_A_LINE] for at in range(0, len(head), _IDS_ON_A_LINE))
    notes = SourceNotes(
        format,
        tuple(" ".join(map(str, line)) for line in lines),
        {"dtype": files[0].shard.dtype.name} if files[0].is_raw else {},
        parts=parts,
    )
    readers = [file.read_documents for file in files if file.read_documents]
    documents = partial(_documents, readers, shards.edges) if len(readers) == len(files) else None
    return StoredIds(
        ids,
        shards.edges,
        notes,
        tuple(names),
        shards=tuple(shards.shards),
        read_documents=documents,
        usual_end=files[0].usual_end,
        likelier_dtype=files[0].likelier_dtype,
    )


def _documents(readers: Sequence[Callable[[], Ints]], edges: Ints) -> Ints:
    return merged(*(read() + start for read, start in zip(readers, edges, strict=False)))


class _MappedShards:
    """A file is mapped for one read only. So its pages never add up in this process, a folder
    needs no open files, and a file that was written again gives a message and no crash.
    """

    def __init__(self, shards: Sequence[Shard]) -> None:
        self.shards = shards
        self.edges: Ints = np.cumsum([0, *(shard.count for shard in shards)])
        self._stamps = [file_stamp(Path(shard.path)) for shard in shards]
        self._dtype = np.result_type(*{shard.dtype.newbyteorder("=") for shard in shards})

    def read(self, where: Ints | slice) -> Ints:
        if isinstance(where, slice):
            ids = np.empty(where.stop - where.start, self._dtype)
            first, last = np.searchsorted(self.edges, [where.start, where.stop - 1], "right") - 1
            for number in range(first, last + 1) if len(ids) else ():
                edge = self.edges[number]
                start, stop = max(where.start, edge), min(where.stop, self.edges[number + 1])
                if start < stop:
                    some = self._mapped(number)[start - edge : stop - edge]
                    ids[start - where.start : stop - where.start] = some
            return ids
        if len(self.shards) == 1:
            return np.asarray(self._mapped(0)[where], self._dtype)
        ids = np.empty(where.shape, self._dtype)
        numbers = np.searchsorted(self.edges, where, "right") - 1
        for number in np.flatnonzero(np.bincount(numbers.ravel())).tolist():
            own = numbers == number
            ids[own] = self._mapped(number)[where[own] - self.edges[number]]
        return ids

    def _mapped(self, number: int) -> Ints:
        shard = self.shards[number]
        path = Path(shard.path)
        if file_stamp(path) != self._stamps[number]:
            raise InputError(f"{path.name} has changed since it was opened. Open it again.")
        try:
            return np.memmap(path, shard.dtype, "r", shard.offset, (shard.count,))
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot read {path}: {error}.") from error


FILE = Format(lambda file: file.path.is_file(), _open_file)
FOLDER = Format(lambda file: file.path.is_dir(), _open_folder)
