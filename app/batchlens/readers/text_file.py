"""A file of text, compressed or not, as blocks of whole lines in UTF-8 that end in a line feed."""

import codecs
import io
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from batchlens.core.errors import InputError, Remedy
from batchlens.core.recipe.settings.read_options import ReadOptions
from batchlens.core.runtime.progress import report_progress
from batchlens.readers.compression import unpacking
from batchlens.readers.encoding import encoding_of
from batchlens.readers.paths import explaining_failures
from batchlens.readers.room import MEMORY_PER_BYTE, MEMORY_PER_ROW, RoomWatch

LONGEST_LINE = 256_000_000
FIRST_BLOCK_BYTES = 2**20
BLOCK_BYTES = 4 * 2**20
PREVIEW_LINES = 200
PREVIEW_LETTERS = 500
_HEAD_LINES = 2000
_RETURN_AND_FEED = int.from_bytes(b"\r\n", "little")

_OTHER_FORMATS = {
    b"PK\x03\x04": "a zip archive. Unpack it first.",
    b"%PDF-": "a PDF. Save its text as a plain text file.",
    b"{\\rtf": "rich text. Save it as plain text.",
    b"SQLite format 3": "a database. Export one of its tables as CSV.",
    b"version https://git-lfs": "a Git LFS pointer. Fetch the data with 'git lfs pull'.",
}


@dataclass(frozen=True)
class TextBlock:
    # Only the last block of a file can lack a final line feed.
    data: bytes
    first_line: int
    share_done: float

    @cached_property
    def line_count(self) -> int:
        return count_bytes(self.data, "\n") + (not self.data.endswith(b"\n"))

    @property
    def for_polars(self) -> bytes:
        """Polars takes "x^" for the start of compressed data, so that gets a line in front."""
        return b"\n" + self.data if self.lines_in_front else self.data

    @property
    def lines_in_front(self) -> int:
        return int(self.data.startswith(b"x"))

    def lines(self) -> pl.Series:
        if self.line_count == 1:
            # A corpus can be one enormous line, which `read_lines` would copy several times.
            return pl.Series([self.data.removesuffix(b"\n")]).cast(pl.String)
        return pl.read_lines(self.for_polars).to_series().slice(self.lines_in_front)


def count_bytes(data: bytes, letter: str) -> int:
    """In pieces that fit the cache, this is several times faster than `bytes.count`."""
    codes, piece = np.frombuffer(data, np.uint8), 100_000
    starts = range(0, len(codes), piece)
    return sum(int(np.count_nonzero(codes[at : at + piece] == ord(letter))) for at in starts)


def _read_to_line_end(file: io.BufferedReader, size: int, is_compressed: bool) -> bytes:
    if is_compressed:
        return file.read(size) + file.readline(FIRST_BLOCK_BYTES)
    # Looking ahead for the line's end spares a copy of the block.
    start = file.tell()
    file.seek(start + size)
    size += len(file.readline(FIRST_BLOCK_BYTES))
    file.seek(start)
    return file.read(size)


def _without_returns(data: bytes) -> bytes:
    # Dropping one byte is several times faster than replacing two.
    dropped = data.replace(b"\r", b"")
    pairs = (np.frombuffer(data, "<u2", (len(data) - odd) // 2, odd) for odd in (0, 1))
    before_feeds = sum(np.count_nonzero(some == _RETURN_AND_FEED) for some in pairs)
    if before_feeds == len(data) - len(dropped):
        return dropped
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")


class TextFile:
    def __init__(self, path: Path, read_options: ReadOptions, content: bytes | None = None) -> None:
        """`content` is read in place of the file."""
        self.path, self.content = path, content
        # Unless it is given, None until the file has been opened.
        self.encoding = read_options.encoding
        self.reads_all = read_options.first_rows is None
        try:
            "a".encode(self.encoding or "ascii")
        except (LookupError, UnicodeError):
            raise InputError(
                f"--encoding {self.encoding!r} is not known. Try utf-8, cp1252 or utf-16."
            ) from None

    @cached_property
    def head(self) -> list[str]:
        """The first lines: the sample from which the layout is worked out."""
        data = b""
        for more, share, _ in self._with_line_feeds():
            data += more
            if share < 1 and (count_bytes(data, "\n") >= 50 or len(data) > BLOCK_BYTES):
                data = data[: data.rfind(b"\n") + 1 or None]
                break
        lines = data.removesuffix(b"\n").split(b"\n", _HEAD_LINES)[:_HEAD_LINES] if data else []
        return [line.decode(errors="ignore") for line in lines]

    @property
    def preview(self) -> tuple[str, ...]:
        return tuple(line[:PREVIEW_LETTERS] for line in self.head[:PREVIEW_LINES])

    def decisions(self) -> dict[str, str]:
        return {"encoding": codecs.lookup(self.encoding or "utf-8").name}

    def whole(self) -> str:
        return "".join(block.data.decode() for block in self.blocks())

    def blocks(self, kept_per_line: int | None = None, joined: int = 1) -> Iterator[TextBlock]:
        """The bytes kept of a line, if the reader knows them, decide whether the file fits.

        After the first, each block is as long as so many usual ones `joined`.
        """
        line, size, room = 1, 0, RoomWatch(self.path.name, self.reads_all)
        # It hands over its bytes without a copy, which counts for one enormous line.
        unfinished = io.BytesIO()
        for data, share, next_line in self._with_line_feeds(joined):
            size += len(data)
            first_end = data.find(b"\n") + 1 or len(data)
            end = data.rfind(b"\n") + 1 if share < 1 else len(data)
            if unfinished.tell() + first_end > LONGEST_LINE:
                raise InputError(
                    f"Line {line:,} of {self.path.name} is longer than the limit of "
                    f"{LONGEST_LINE // 10**6} MB. Break the text into shorter lines."
                )
            if share < 1:
                as_text = max(size * MEMORY_PER_BYTE, next_line * MEMORY_PER_ROW)
                kept = as_text if kept_per_line is None else next_line * kept_per_line
                room.require(kept, next_line, share)
            if end:
                whole = data[:end]
                if unfinished.tell():
                    unfinished.write(whole)
                    whole, unfinished = unfinished.getvalue(), io.BytesIO()
                yield TextBlock(whole, line, share)
                line = next_line
            unfinished.write(data[end:])
        if unfinished.tell():
            yield TextBlock(unfinished.getvalue(), line, 1.0)

    def _with_line_feeds(self, joined: int = 1) -> Iterator[tuple[bytes, float, int]]:
        """Pieces of UTF-8, each with the share that is done and the line on which it ends."""
        decoder, line, after_return, was_ascii = None, 1, False, True
        for data, share in self._raw(joined):
            self.encoding = self.encoding or encoding_of(data)
            is_first = decoder is None
            decoder = decoder or codecs.getincrementaldecoder(self.encoding)()
            is_ascii = data.isascii()
            try:
                if not (is_ascii and self.encoding == "utf-8") or decoder.getstate()[0]:
                    data = decoder.decode(data, final=share == 1).encode()
            except UnicodeError as error:
                raise self._undecodable(error, line, was_ascii) from None
            if is_first:
                data = data.removeprefix(codecs.BOM_UTF8)
                if data.startswith(bytes(8)) or data.count(0, 0, 1000) > 100:
                    raise self._binary()
            if after_return:
                data = data.removeprefix(b"\n")
            after_return = data.endswith(b"\r")
            data = _without_returns(data) if b"\r" in data else data
            line += count_bytes(data, "\n")
            was_ascii = was_ascii and is_ascii
            yield data, share, line

    def _binary(self) -> InputError:
        return InputError(
            f"{self.path.name} is a binary file, not text. Open plain text, CSV, JSON Lines "
            "or Parquet; if it is text after all, name its encoding with --encoding."
        )

    def _undecodable(self, error: UnicodeError, line: int, was_ascii: bool) -> InputError:
        """`line` is the line on which the bytes that failed begin."""
        encoding = self.decisions()["encoding"]
        data, start = getattr(error, "object", b""), getattr(error, "start", 0)
        before = data[:start].decode(encoding, "replace") if isinstance(data, bytes) else ""
        if encoding == "utf-8" and line == 1 and b"\0" in data[:1000]:
            return self._binary()
        lines = before.replace("\r\n", "\n").replace("\r", "\n").split("\n")
        # Accents that were read right would be garbled by another encoding.
        may_be_older = encoding == "utf-8" and was_ascii and before.isascii()
        return InputError(
            f"Line {line + len(lines) - 1:,} of {self.path.name} is not {encoding} text after "
            f"{lines[-1][-30:]!r}. Mend that line or, if the whole file has another encoding, "
            "name it with --encoding.",
            [Remedy("Read as cp1252", {"encoding": "cp1252"})] if may_be_older else [],
        )

    def _stored(self) -> io.BufferedReader:
        if self.content is None:
            return self.path.open("rb")
        return io.BufferedReader(io.BytesIO(self.content))

    def _raw(self, joined: int) -> Iterator[tuple[bytes, float]]:
        with (
            explaining_failures(self.path),
            self._stored() as stored,
            unpacking(stored, self.path.name) as file,
        ):
            size = self.path.stat().st_size if self.content is None else len(self.content)
            data = _read_to_line_end(file, FIRST_BLOCK_BYTES, file is not stored)
            for magic, advice in _OTHER_FORMATS.items():
                if data.startswith(magic):
                    raise InputError(f"{self.path.name} is not plain text: it is {advice}")
            while data:
                share = stored.tell() / (max(size, stored.tell()) + 1) if file.peek(1) else 1.0
                if share < 1:
                    report_progress(f"Reading {self.path.name}", share)
                yield data, share
                data = _read_to_line_end(file, joined * BLOCK_BYTES, file is not stored)
