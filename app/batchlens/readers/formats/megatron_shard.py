"""Megatron's indexed dataset: the ids in a .bin, and their sequences and documents in an .idx."""

import struct
from functools import partial
from pathlib import Path

import numpy as np

from batchlens.core.arrays import Ints
from batchlens.core.errors import InputError
from batchlens.core.runtime.memory import require_memory
from batchlens.readers.formats.format import SourceFile
from batchlens.readers.formats.shards import ShardFile, whole_shard

_MAGIC = b"MMIDIDX\0\0"
# After the magic: the version, the dtype's code, and the lengths of the arrays that follow. Those
# are each sequence's length (int32) and first byte (int64), and each document's first sequence.
_HEADER = struct.Struct("<9sQBQQ")
_DTYPES = {1: "u1", 2: "i1", 3: "<i2", 4: "<i4", 5: "<i8", 8: "<u2"}


def read_megatron(file: SourceFile) -> ShardFile | None:
    if file.path.suffix not in (".bin", ".idx"):
        return None
    index, data = file.path.with_suffix(".idx"), file.path.with_suffix(".bin")
    if not index.is_file() or not SourceFile(index, file.options).starts_with(_MAGIC):
        return None
    if not data.is_file():
        raise InputError(f"{index.name} is a Megatron index. Put {data.name} beside it.")
    with index.open("rb") as stored:
        header = stored.read(_HEADER.size).ljust(_HEADER.size, b"\0")
    _, version, code, sequences, documents = _HEADER.unpack(header)
    if version != 1 or index.stat().st_size < _HEADER.size + 12 * sequences + 8 * documents:
        raise _damaged(index)
    if code not in _DTYPES:
        raise InputError(f"{data.name} holds no token ids: its index gives the dtype code {code}.")
    dtype, count = np.dtype(_DTYPES[code]), 0
    if sequences:
        (length,) = np.fromfile(index, "<i4", 1, offset=_HEADER.size + 4 * sequences - 4)
        (start,) = np.fromfile(index, "<i8", 1, offset=_HEADER.size + 12 * sequences - 8)
        count = int(start) // dtype.itemsize + int(length)
    return ShardFile(
        f"Megatron dataset of {dtype.name} ids",
        whole_shard(data, dtype, 0, count),
        partial(_document_offsets, index, sequences, documents, count),
    )


def _document_offsets(index: Path, sequences: int, documents: int, count: int) -> Ints:
    require_memory(24 * (sequences + documents), index.name, "Open fewer shards.")
    try:
        lengths = np.fromfile(index, "<i4", sequences, offset=_HEADER.size)
        firsts = np.fromfile(index, "<i8", documents, offset=_HEADER.size + 12 * sequences)
        starts = np.append(0, np.cumsum(lengths, dtype=np.int64))
        if starts[-1] != count or lengths.min(initial=0) < 0:
            raise _damaged(index)
        return np.concatenate([[0], starts[firsts], [count]])
    except (OSError, ValueError, IndexError) as error:
        raise _damaged(index) from error


def _damaged(index: Path) -> InputError:
    return InputError(f"{index.name} is a damaged or cut Megatron index. Write or copy it again.")
