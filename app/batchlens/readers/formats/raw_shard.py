"""Token ids with no header, as `ndarray.tofile` and nanoGPT's prepare.py write them."""

import re

import numpy as np

from batchlens.core.errors import InputError
from batchlens.core.text.stored_ids import Shard
from batchlens.readers.formats.format import SourceFile
from batchlens.readers.formats.shards import ShardFile

_SAMPLES, _SAMPLE_BYTES = 8, 2**15
# How a checkpoint of torch begins: as a zip file, or as a pickle.
_CHECKPOINT = re.compile(rb"PK\x03\x04|\x80[\x02-\x05]\x8a\x0a|\x80[\x04\x05]\x95|GGUF")
# In ids, one byte in ten is a control character. In text, next to none is.
_CONTROLS = re.compile(rb"[\x00-\x08\x0e-\x1a]")
# Ids below 2**20 leave this much in the upper half of 32 bits.
_LARGEST_UPPER_HALF = 15


def read_raw(file: SourceFile) -> ShardFile | None:
    path, stated = file.path, file.options.dtype
    is_named_so = path.suffix.lower() == ".bin" and not file.options.encoding
    if not (stated or is_named_so) or file.stored_table:
        return None
    size = path.stat().st_size
    with path.open("rb") as stored:
        sample = b""
        for start in sorted({size * n // _SAMPLES // _SAMPLE_BYTES for n in range(_SAMPLES)}):
            stored.seek(start * _SAMPLE_BYTES)
            sample += stored.read(_SAMPLE_BYTES)
    if not stated and _CHECKPOINT.match(sample):
        raise InputError(f"{path.name} is a model or a pickle, and not a file of token ids.")
    if not stated and sample and not _CONTROLS.search(sample):
        return None
    likeliest = _likeliest(sample, size)
    dtype = np.dtype(stated or likeliest).newbyteorder("<")
    if size % dtype.itemsize:
        raise InputError(
            f"{path.name} has {size:,} bytes, which is no whole number of {dtype.name} ids. "
            "It is cut short, or needs another --dtype."
        )
    is_doubted = dtype.itemsize not in (1, np.dtype(likeliest).itemsize)
    return ShardFile(
        f"raw {dtype.name} token ids",
        Shard(str(path.absolute()), dtype, 0, size // dtype.itemsize),
        likelier_dtype=likeliest if is_doubted else None,
        is_raw=True,
    )


def _likeliest(sample: bytes, size: int) -> str:
    """In 16-bit ids, the even and the odd ones are alike. In wider ids they are not."""
    for name, width in ("int64", 4), ("uint32", 2):
        halves = np.frombuffer(sample, f"<u{width}", len(sample) // (2 * width) * 2)
        lower, upper = (int(halves[side::2].max(initial=0)) for side in (0, 1))
        is_wide = upper == 0 if name == "int64" else upper <= _LARGEST_UPPER_HALF
        # A file that is cut short is still what it was, if there is enough of it to tell.
        is_told = size % (2 * width) == 0 or size > _SAMPLE_BYTES
        if is_wide and is_told and lower > upper * (_LARGEST_UPPER_HALF + 1):
            return name
    return "uint16"
