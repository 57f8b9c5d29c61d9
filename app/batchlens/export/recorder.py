"""Writing a recording: one take, within its limits."""

import errno
import itertools
from collections import deque
from pathlib import Path

from batchlens.core.batch import Batch
from batchlens.core.errors import InputError
from batchlens.readers.stored import recording
from batchlens.readers.stored.batch_file import encode_batch
from batchlens.readers.stored.saving import saving

_NO_SPACE = (errno.ENOSPC, errno.EDQUOT)


def new_take(folder: Path, rank: recording.Rank = recording.ALONE) -> Path:
    """An empty folder that no other process, earlier or at this moment, has been given."""
    folder.mkdir(parents=True, exist_ok=True)
    names = (recording.TAKE_NAME.fullmatch(take.name) for take in folder.iterdir())
    used = [int(n[1]) for n in names if n and n[0] == recording.take_name(int(n[1]), rank)]
    numbers = itertools.count(max(used, default=0) + 1)
    while True:
        take = folder / recording.take_name(next(numbers), rank)
        try:
            take.mkdir()
        except FileExistsError:
            continue
        return take


def save_batch(path: Path, content: list[memoryview]) -> None:
    # A dying process loses nothing that it has written, so waiting for the disk would only
    # slow training.
    with saving(path, sync=False) as file:
        file.writelines(content)


class Recorder:
    """Keeps the first and the latest batches. The first may fill half of `max_bytes`."""

    def __init__(self, take: Path, first: int, latest: int, max_bytes: int) -> None:
        self.take = take
        self._first_wanted, self._latest_wanted, self._max_bytes = first, latest, max_bytes
        self._first: list[tuple[Path, int]] = []
        self._latest: deque[tuple[Path, int]] = deque()
        self._bytes = 0

    @property
    def wants_more(self) -> bool:
        return len(self._first) < self._first_wanted or self._latest_wanted > 0

    def add(self, batch: Batch, step: int, epoch: int) -> None:
        content = encode_batch(batch)
        size = sum(map(len, content))
        if size > self._max_bytes:
            raise InputError(f"It takes {size:,} bytes, and max_bytes is {self._max_bytes:,}.")
        first_share = self._max_bytes // 2 if self._latest_wanted else self._max_bytes
        if self._bytes + size > first_share:
            self._first_wanted = len(self._first)
        if not self.wants_more:
            return
        # The newest batch matters most: it may be the one that ends the run.
        while self._bytes + size > self._max_bytes:
            self._drop_one()
        path = self.take / recording.batch_name(step, epoch)
        self._write(path, content)
        self._bytes += size
        among_first = len(self._first) < self._first_wanted
        (self._first if among_first else self._latest).append((path, size))
        if len(self._latest) > self._latest_wanted:
            self._drop_one()

    def _write(self, path: Path, content: list[memoryview]) -> None:
        while True:
            try:
                save_batch(path, content)
            except InputError as error:
                disk_is_full = getattr(error.__cause__, "errno", None) in _NO_SPACE
                # The very first batch stays, to show how the run began.
                if not disk_is_full or not (self._latest or len(self._first) > 1):
                    raise
                self._drop_one()
            else:
                return

    def _drop_one(self) -> None:
        path, size = self._latest.popleft() if self._latest else self._first.pop()
        self._first_wanted = len(self._first)
        self._bytes -= size
        path.unlink(missing_ok=True)
