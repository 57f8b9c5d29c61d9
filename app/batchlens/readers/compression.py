"""Files that are compressed as one stream, and are unpacked as they are read."""

import io
import sys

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


def unpacking(stored: io.BufferedReader) -> io.BufferedReader:
    """The file itself if it is not compressed. Damage raises `DamagedStreamError`."""
    start = stored.peek(10)
    kind = next((name for magic, name in _KINDS.items() if start.startswith(magic)), None)
    return stored if kind is None else io.BufferedReader(_Unpacked(kind, stored))


class DamagedStreamError(OSError):
    pass


class _Unpacked(io.RawIOBase):
    """Each module has errors of its own, with no base in common."""

    def __init__(self, kind: str, stored: io.BufferedReader) -> None:
        import bz2
        import gzip
        import lzma

        if sys.version_info >= (3, 14):
            from compression import zstd
        else:
            from backports import zstd

        files = {"gzip": gzip.open, "bzip2": bz2.open, "xz": lzma.open, "zstd": zstd.open}
        self._kind = kind
        self._file: io.BufferedIOBase = files[kind](stored)  # type: ignore[operator]

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "memoryview") -> int:  # type: ignore[override]
        try:
            return self._file.readinto(buffer)
        except MemoryError:
            raise
        except Exception as error:
            raise DamagedStreamError(self._kind) from error
