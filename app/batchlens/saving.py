"""Saving that never leaves half a file."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from batchlens.core.errors import InputError

_drafts: set[Path] = set()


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
            with draft.open("xb") as file:
                yield file
                if sync:
                    file.flush()
                    os.fsync(file.fileno())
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
