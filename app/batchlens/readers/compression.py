"""Files that are compressed as one stream, and are unpacked as they are read."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from batchlens.core.errors import InputError

# The first bytes of each kind.
_KINDS = {
    b"\x1f\x8b": "gzip",
    **{b"BZh%d1AY&SY" % level: "bzip2" for level in range(1, 10)},
    b"\xfd7zXZ\0": "xz",
    b"\x28\xb5\x2f\xfd": "zstd",
}
_SUFFIXES = (".gz", ".bz2", ".xz", ".zst", ".zstd")


def unpacked_name(name: str) -> str:
    """In lower case: "Sales.CSV.gz" gives "sales.csv"."""
    name = name.lower()
    return name.rpartition(".")[0] if name.endswith(_SUFFIXES) else name


@contextmanager
def unpacking(stored: io.BufferedReader, name: str) -> Iterator[io.BufferedReader]:
    """The file itself if it is not compressed."""
    start = stored.peek(10)
    if (kind := next((_KINDS[magic] for magic in _KINDS if start.startswith(magic)), None)) is None:
        yield stored
        return
    import bz2
    import gzip
    import lzma
    import zlib

    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    modules: dict[str, Any] = {"gzip": gzip, "bzip2": bz2, "xz": lzma, "zstd": zstd}
    try:
        with modules[kind].open(stored) as file:
            yield file
    except (EOFError, OSError, zlib.error, lzma.LZMAError, zstd.ZstdError):
        raise InputError(f"{name} is a damaged or cut {kind} file. Copy it again.") from None
