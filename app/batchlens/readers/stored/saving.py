"""Saving that never leaves half a file."""

import io
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from batchlens.core.errors import InputError
from batchlens.core.runtime.progress import report_progress

_drafts: set[Path] = set()
_BYTES_AT_ONCE = 2**24


class _CancellableFile(io.FileIO):
    def write(self, data: Any) -> int:
        report_progress("Saving")
        return super().write(memoryview(data)[:_BYTES_AT_ONCE])


@contextmanager
def saving(path: Path, *, sync: bool = True) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is whole.

    Without `sync` it is still safe from a kill, but not from a power cut.
    """
    target = path.resolve()
    draft = target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}.tmp")
    _drafts.add(draft)
    try:
        try:
            with io.BufferedWriter(_CancellableFile(draft, "x")) as file:
                yield file
                if sync:
                    file.flush()
                    os.fsync(file.fileno())
            # After Cancel, the old file stays.
            report_progress("Saving")
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            _drafts.discard(draft)
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot save {path}: {error.strerror or error}.") from error


def discard_drafts() -> None:
    """For a process that must exit while other threads are still saving."""
    for draft in list(_drafts):
        with suppress(OSError):
            draft.unlink()


def save_text(path: Path, text: str) -> None:
    with saving(path) as file:
        file.write(text.encode())
