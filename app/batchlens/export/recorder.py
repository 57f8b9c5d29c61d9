"""Writing a recording: one take, within its limits."""

import errno
import heapq
import itertools
import time
from collections import deque
from pathlib import Path
from typing import NamedTuple

from batchlens.core.batch import Batch
from batchlens.core.errors import InputError
from batchlens.readers.stored import recording
from batchlens.readers.stored.batch_file import encode_batch
from batchlens.readers.stored.saving import saving

_NO_SPACE = (errno.ENOSPC, errno.EDQUOT)
# Windows neither deletes nor replaces a file while a reader, such as the window, has it open.
_READER_SECONDS, _RETRY_SECONDS = 0.5, 0.01
_SHARING_VIOLATION = 32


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


class _SavedBatch(NamedTuple):
    step: int
    path: Path
    size: int


class Recorder:
    """Keeps the first batches, the latest, and spikes. The first may fill half of `max_bytes`."""

    def __init__(
        self, take: Path, first: int, latest: int, max_bytes: int, spikes: int = 0
    ) -> None:
        self.take = take
        self._first_wanted, self._latest_wanted, self._max_bytes = first, latest, max_bytes
        self._spikes_wanted = spikes
        self._first: list[_SavedBatch] = []
        self._latest: deque[_SavedBatch] = deque()
        # The rise of each spike that is still among the first or the latest, by its step.
        self._rises: dict[int, float] = {}
        # Those that are not, as a heap with the mildest on top, and of equal ones the newest.
        self._spikes: list[tuple[float, int, _SavedBatch]] = []
        self._newest: _SavedBatch | None = None
        self._bytes = self._reserved = 0
        # Dropped, but still held by a reader.
        self._to_delete: list[Path] = []

    @property
    def wants_more(self) -> bool:
        return len(self._first) < self._first_wanted or self._latest_wanted > 0

    def reserve(self, size: int) -> None:
        """Another file of the take has this size. It takes at most half of the batches' room."""
        self._reserved = min(size, self._max_bytes // 2)

    def add(self, batch: Batch, step: int, epoch: int | None) -> None:
        """The newest step may be added again, and then replaces itself."""
        content = encode_batch(batch)
        size = sum(map(len, content))
        if size > self._max_bytes:
            raise InputError(f"It takes {size:,} bytes, and max_bytes is {self._max_bytes:,}.")
        if (newest := self._newest) and newest.step == step:
            (self._latest or self._first).pop()
            self._bytes, self._newest = self._bytes - newest.size, None
        first_share = self._max_bytes // 2 if self._latest_wanted else self._max_bytes
        if self._bytes + size > first_share:
            self._first_wanted = len(self._first)
        if not self.wants_more:
            return
        # The newest batch matters most: it may be the one that ends the run.
        while self._bytes and self._bytes + self._reserved + size > self._max_bytes:
            self._drop_one()
        saved = _SavedBatch(step, self.take / recording.batch_name(step, epoch), size)
        self._write(saved.path, content)
        self._bytes, self._newest = self._bytes + size, saved
        among_first = len(self._first) < self._first_wanted
        (self._first if among_first else self._latest).append(saved)
        if len(self._latest) > self._latest_wanted:
            self._drop_one()

    def mark_spike(self, step: int, rise: float) -> None:
        """Keep the newest batch longer than milder ones. A rise of 0 takes that back."""
        self._rises.pop(step, None)
        if rise and self._newest and self._newest.step == step:
            self._rises[step] = rise

    def _write(self, path: Path, content: list[memoryview]) -> None:
        patience = time.monotonic() + _READER_SECONDS
        while True:
            try:
                save_batch(path, content)
            except InputError as error:
                is_held = isinstance(error.__cause__, PermissionError) and path.exists()
                if is_held and time.monotonic() < patience:
                    time.sleep(_RETRY_SECONDS)
                    continue
                disk_is_full = getattr(error.__cause__, "errno", None) in _NO_SPACE
                # The very first batch stays, to show how the run began.
                if not disk_is_full or not (self._latest or self._spikes or len(self._first) > 1):
                    raise
                self._drop_one()
            else:
                return

    def _drop_one(self) -> None:
        """Removes the batch that matters least, or else sets it apart as a spike."""
        if self._latest:
            saved = self._latest.popleft()
        elif len(self._first) > 1 or not self._spikes:
            saved = self._first.pop()
        else:
            saved = heapq.heappop(self._spikes)[2]
        self._first_wanted = len(self._first)
        if rise := self._rises.pop(saved.step, 0):
            heapq.heappush(self._spikes, (rise, -saved.step, saved))
            if len(self._spikes) <= self._spikes_wanted:
                return
            saved = heapq.heappop(self._spikes)[2]
        self._bytes -= saved.size
        self._to_delete = [path for path in (*self._to_delete, saved.path) if not _deleted(path)]


def _deleted(path: Path) -> bool:
    try:
        path.unlink(missing_ok=True)
    except PermissionError as error:
        if getattr(error, "winerror", None) != _SHARING_VIOLATION:
            raise
        return False
    return True
