"""Noticing that a file has changed."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from batchlens.core.errors import InputError

FileStamp = tuple[int, int] | None


def file_stamp(path: Path) -> FileStamp:
    """Changes whenever the file does."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size


@contextmanager
def refusing_changes(*paths: Path) -> Iterator[None]:
    """Around a whole read. A change is also the true cause of any other error on the way.

    Folders may change: a recording grows while it is open.
    """
    stamps = {path: file_stamp(path) for path in paths}
    try:
        yield
    except Exception:
        _require_unchanged(stamps)
        raise
    _require_unchanged(stamps)


def _require_unchanged(stamps: dict[Path, FileStamp]) -> None:
    for path, stamp in stamps.items():
        if file_stamp(path) != stamp and not path.is_dir():
            raise InputError(
                f"{path.name} changed while it was being read. "
                "Open it again once it is complete, or open a copy of it."
            )
