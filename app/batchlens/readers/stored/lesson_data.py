"""Small data that travels inside a lesson, and is a file again while the program runs."""

import atexit
import functools
import hashlib
import re
import shutil
import tempfile
from pathlib import Path

from batchlens.core.errors import InputError
from batchlens.readers.paths import real_path

MOST_BYTES = 256_000
_PREFIX = "batchlens-lesson-"


def copy_of(path: Path) -> str | None:
    """Its bytes as text that JSON can hold; None for a large file, a folder or a lost one."""
    try:
        if path.is_file() and path.stat().st_size <= MOST_BYTES:
            return path.read_bytes().decode(errors="surrogateescape")
    except OSError:
        pass
    return None


def scratch_file(name: str, copy: str) -> Path:
    """Only the last part of `name` is used, since the lesson may be a stranger's."""
    content = copy.encode(errors="surrogateescape")
    if len(content) > MOST_BYTES:
        raise InputError(f"A lesson holds data of {MOST_BYTES // 1000} kB at most.")
    name = re.split(r"[/\\:\0]", name)[-1].strip(". ")[-100:] or "data"
    try:
        path = _scratch_folder() / f"{_PREFIX}{hashlib.sha256(content).hexdigest()[:12]}" / name
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(content)
    except OSError as error:
        raise InputError(f"Cannot unpack {name}: {error.strerror}.") from error
    return path


def is_scratch(path: Path) -> bool:
    return path.parent.name.startswith(_PREFIX)


@functools.cache
def _scratch_folder() -> Path:
    folder = tempfile.mkdtemp(prefix=_PREFIX)
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return real_path(Path(folder))
