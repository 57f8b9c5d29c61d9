"""Saving that never leaves half a file, and never replaces an input."""

import io
import os
import platform
import re
import secrets
import shutil
import stat
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any, BinaryIO

from batchlens.core.errors import InputError
from batchlens.core.runtime.progress import report_progress
from batchlens.readers.paths import real_path

_BYTES_AT_ONCE = 2**24
# A draft is named for its machine and its process, so that others can tell when it is abandoned.
_MACHINE = f"{zlib.crc32(os.fsencode(platform.node())):08x}"
_DRAFT = re.compile(r"\..*\.batchlens-([0-9a-f]{8})-(\d{1,9})-[0-9a-f]{8}\.tmp", re.DOTALL)
_LONGEST_SAVE_SECONDS = 24 * 3600

_drafts: set[Path] = set()
_inputs: ContextVar[tuple[Path, ...]] = ContextVar("inputs", default=())


class _DraftFile(io.FileIO):
    # Why a write failed. Torch puts an error of its own in the place of a full disk or a Cancel.
    failure: BaseException | None = None

    def write(self, data: Any) -> int:
        try:
            report_progress("Saving")
            return super().write(memoryview(data)[:_BYTES_AT_ONCE])
        except BaseException as error:
            self.failure = self.failure or error
            raise


@contextmanager
def sparing(inputs: Iterable[Path]) -> Iterator[None]:
    """Within this, nothing is saved over one of these files, or a file in one of these folders."""
    token = _inputs.set((*_inputs.get(), *inputs))
    try:
        yield
    finally:
        _inputs.reset(token)


@contextmanager
def saving(path: Path, *, sync: bool = True) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is whole.

    Without `sync`, which is for many small files, it is safe from a kill but not from a power cut.
    """
    target = real_path(path)
    owner = f"{_MACHINE}-{os.getpid()}-{secrets.token_hex(4)}"
    draft = target.parent / f".{target.name[:50]}.batchlens-{owner}.tmp"
    try:
        _require_replaceable(path)
        if sync:
            _remove_abandoned_drafts(target.parent)
        _drafts.add(draft)
        try:
            with _writing(draft, sync) as file:
                yield file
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


def save_text(path: Path, text: str) -> None:
    with saving(path) as file:
        # A stray byte of a file's name becomes \udcXX, which JSON and Python read back.
        file.write(text.encode(errors="backslashreplace"))


def discard_drafts() -> None:
    """For a process that must exit while it is still saving."""
    for draft in list(_drafts):
        with suppress(OSError):
            draft.unlink()


@contextmanager
def _writing(draft: Path, sync: bool) -> Iterator[BinaryIO]:
    raw = _DraftFile(draft, "x")
    try:
        with io.BufferedWriter(raw) as file:
            yield file
            if sync:
                file.flush()
                os.fsync(file.fileno())
    finally:
        if raw.failure:
            raise raw.failure


def _require_replaceable(path: Path) -> None:
    try:
        status = path.stat()
    except FileNotFoundError:
        return
    if not stat.S_ISREG(status.st_mode):
        raise InputError(f"Cannot save {path}: it is a folder, a pipe or a device. Name a file.")
    for given in _inputs.get():
        if any(os.path.samestat(status, other) for other in _files_of(given, set())):
            what = f"part of the input {given}" if given.is_dir() else f"the input {given}"
            raise InputError(f"Saving {path.name} would destroy {what}. Use another name.")


def _files_of(path: Path, seen: set[Path]) -> Iterator[os.stat_result]:
    """The file, or all that the folder holds, also behind links."""
    with suppress(OSError):
        status = path.stat()
        if not stat.S_ISDIR(status.st_mode):
            yield status
        elif (folder := real_path(path)) not in seen:
            seen.add(folder)
            for inner in folder.iterdir():
                yield from _files_of(inner, seen)


def _remove_abandoned_drafts(folder: Path) -> None:
    with suppress(OSError):
        for draft in folder.glob(".*.batchlens-*.tmp"):
            if owner := _DRAFT.fullmatch(draft.name):
                import psutil

                is_dead = owner[1] == _MACHINE and not psutil.pid_exists(int(owner[2]))
                with suppress(OSError):
                    if is_dead or time.time() - draft.stat().st_mtime > _LONGEST_SAVE_SECONDS:
                        draft.unlink()
