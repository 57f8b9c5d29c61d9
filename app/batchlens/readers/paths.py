"""Paths that lead to no plain file, or to one that cannot be read."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from batchlens.core.errors import InputError


def refuse_pipe(path: Path) -> None:
    """Opening one could wait for ever. A missing file is left to its reader."""
    try:
        mode = path.stat().st_mode
    except FileNotFoundError:
        return
    except OSError as error:
        raise InputError(f"Cannot open {path}: {error.strerror}.") from error
    if not (stat.S_ISREG(mode) or stat.S_ISDIR(mode)):
        raise InputError(f"{path} is a pipe or a device. Save its content to a file first.")


@contextmanager
def explaining_failures(path: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Check its name and its folder.") from None
    except OSError as error:
        raise InputError(
            f"{path} cannot be read: {error.strerror or error}. "
            "Check its permissions, and that no other program has locked it."
        ) from None


def real_path(path: Path) -> Path:
    """As `Path.resolve`, which raises on a loop of links."""
    return Path(os.path.realpath(path))
