"""The shards of llm.c: a header of 256 int32 (magic number, version, count), and then the ids."""

import struct

import numpy as np

from batchlens.core.errors import InputError
from batchlens.readers.formats.format import SourceFile
from batchlens.readers.formats.shards import ShardFile, whole_shard

_HEADER_BYTES = 1024
# By magic number and version: the dtype, and the token before each document (GPT-2, Llama 3).
_KINDS = {(20240520, 1): ("<u2", 50256), (20240801, 7): ("<u4", 128000)}
# Its checkpoints, tokenizers and evaluation files have other dates as their magic numbers.
_DATES = range(20240101, 20300101)


def read_llmc(file: SourceFile) -> ShardFile | None:
    with file.path.open("rb") as stored:
        header = stored.read(_HEADER_BYTES)
    if len(header) < _HEADER_BYTES or any(header[_HEADER_BYTES // 4 :]):
        return None
    magic, version, count = struct.unpack_from("<3i", header)
    if magic not in _DATES:
        return None
    if (magic, version) not in _KINDS:
        raise InputError(
            f"{file.path.name} has an llm.c header (magic number {magic}, version {version}), "
            "but not that of a shard of tokens. Open a file that write_datafile wrote."
        )
    name, end = _KINDS[magic, version]
    shard = whole_shard(file.path, np.dtype(name), _HEADER_BYTES, count)
    return ShardFile(f"llm.c shard of {shard.dtype.name} ids", shard, usual_end=end)
