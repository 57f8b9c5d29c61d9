"""A zip archive, read as the one file or the folder that it holds."""

import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from batchlens.core.errors import InputError
from batchlens.core.runtime.memory import require_memory
from batchlens.core.runtime.progress import report_progress
from batchlens.readers.formats.format import SourceFile

MOST_MEMBERS = 500_000
_UNPACK = "Unpack it yourself, and open the file that you need."


@contextmanager
def unpacked(file: SourceFile) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="batchlens-") as temporary:
        folder = Path(temporary, file.path.name)
        try:
            with zipfile.ZipFile(file.path) as archive:
                paths = _unpack(archive, folder)
        except InputError:
            raise
        except Exception as error:  # each way to compress a member has errors of its own
            raise InputError(
                f"{file.path.name} is a zip archive that cannot be read ({error!s:.100}). {_UNPACK}"
            ) from None
        yield paths[0] if len(paths) == 1 else folder


def _unpack(archive: zipfile.ZipFile, folder: Path) -> list[Path]:
    # macOS adds a hidden twin of each file.
    members = [
        member
        for member in archive.infolist()
        if not member.is_dir() and not member.filename.rpartition("/")[2].startswith(".")
    ]
    names = {member.filename for member in members}
    if "[Content_Types].xml" in names:
        raise InputError(f"{folder.name} is an office document. Save its text as plain text.")
    if not 0 < len(members) <= MOST_MEMBERS:
        raise InputError(f"{folder.name} holds {len(members):,} files. {_UNPACK}")
    size, done, paths = sum(member.file_size for member in members), 0, []
    require_memory(size, f"Reading {folder.name}", _UNPACK)
    if size > shutil.disk_usage(folder.parent).free / 2:
        raise InputError(f"{folder.name} unpacks to {size / 1e9:,.1f} GB. {_UNPACK}")
    for member in members:
        report_progress(f"Unpacking {folder.name}", done / (size + 1))
        paths.append(Path(archive.extract(member, folder)))
        done += member.file_size
    return paths
