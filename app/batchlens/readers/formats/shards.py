"""What all files of bare token ids share: one stream over memory maps, and a folder of them."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

import numpy as np

from batchlens.core.arrays import Ints
from batchlens.core.errors import InputError
from batchlens.core.source_notes import SourceNotes
from batchlens.core.text.lazy_ints import lazy_ints
from batchlens.core.text.stored_documents import merged
from batchlens.core.text.stored_ids import Shard, StoredIds
from batchlens.readers.file_changes import file_stamp
from batchlens.readers.formats.format import Format, SourceFile

_PART_WORDS = {
    "train": ("train", "training"),
    "validation": ("validation", "valid", "val", "dev", "eval"),
    "test": ("test",),
}
_PREVIEW_LINES, _IDS_ON_A_LINE = 30, 16


@dataclass(frozen=True)
class ShardFile:
    format: str
    shard: Shard
    # As in `StoredIds`.
    read_documents: Callable[[], Ints] | None = None
    usual_end: int | None = None
    likelier_dtype: str | None = None
    # Nothing in the file says its dtype.
    is_raw: bool = False


# Gives None for a file of another format.
ShardReader = Callable[[SourceFile], ShardFile | None]


def shard_format(read: ShardReader) -> Format[StoredIds]:
    def open_file(file: SourceFile) -> StoredIds | None:
        if (found := read(file)) is None:
            return None
        return as_stream([found], [Path(found.shard.path).name], found.format, {})

    return Format(lambda file: file.path.is_file(), open_file)


def whole_shard(path: Path, dtype: np.dtype[np.integer], offset: int, count: int) -> Shard:
    """For a header that promises `count` ids after `offset` bytes."""
    held = (path.stat().st_size - offset) // dtype.itemsize
    if held != count:
        raise InputError(
            f"{path.name} should hold {count:,} tokens, but has room for {max(held, 0):,}. "
            "It is cut short or damaged: write or copy it again."
        )
    return Shard(str(path.absolute()), dtype, offset, count)


def part_named(name: str) -> str | None:
    """The part that a file or a split belongs to by its name, such as fineweb_val_000000.bin."""
    for word in reversed(re.findall("[a-z]+", name.lower())):
        for part, words in _PART_WORDS.items():
            if word in words:
                return part
    return None


def by_part(names: Sequence[str]) -> dict[str, list[str]]:
    """All is for training unless the names tell of a training part and another."""
    ordered = sorted(names, key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(20), name))
    parts = {
        part: [n for n in ordered if (part_named(n) or "train") == part] for part in _PART_WORDS
    }
    return (
        {part: own for part, own in parts.items() if own} if parts["train"] else {"train": ordered}
    )


def numbered_parts(sizes: Mapping[str, int]) -> dict[str, range]:
    """For `SourceNotes.parts`, from the number of examples in each."""
    stops = accumulate(sizes.values())
    parts = {
        p: range(stop - n + 1, stop + 1) for (p, n), stop in zip(sizes.items(), stops, strict=True)
    }
    return parts if len(parts) > 1 else {}


def as_stream(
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
    return StoredIds(
        ids,
        shards.edges,
        notes,
        tuple(names),
        shards=tuple(shards.shards),
        read_documents=_Documents(readers, shards.edges) if len(readers) == len(files) else None,
        usual_end=files[0].usual_end,
        likelier_dtype=files[0].likelier_dtype,
    )


@dataclass(frozen=True)
class _Documents:
    readers: Sequence[Callable[[], Ints]]
    edges: Ints

    def __call__(self) -> Ints:
        each = [read() + start for read, start in zip(self.readers, self.edges, strict=False)]
        return merged(each)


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
