"""Writing a watched run: a row for every forward call, and the batches that are worth keeping."""

import math
from pathlib import Path

import numpy as np

from batchlens.core.arrays import Array
from batchlens.core.batch import Batch
from batchlens.core.batch.calls import CALL, BatchNumbers
from batchlens.core.batch.spikes import SpikeDetector
from batchlens.export.recorder import Recorder
from batchlens.readers.stored import recording


class CallRecorder:
    """All that is known of the latest call is on disk at once: the process may die in it."""

    def __init__(self, take: Path, recorder: Recorder) -> None:
        self._recorder, self._detector = recorder, SpikeDetector()
        self._file = (take / recording.CALLS).open("wb", buffering=0)
        self._iteration, self._step = -1, 0
        self._epoch: int | None = None
        self._numbers = BatchNumbers()
        self._loss: float | None = None
        self._rise, self._worst_row = 0.0, -1

    def begin(self, step: int, epoch: int | None) -> None:
        if self._loss is not None:
            self._detector.add(self._loss)
        self._iteration += 1
        self._step, self._epoch = step, epoch
        self._numbers, self._loss, self._rise, self._worst_row = BatchNumbers(), None, 0.0, -1
        self._recorder.reserve((self._iteration + 1) * CALL.itemsize)

    def set_batch(self, batch: Batch) -> None:
        self._recorder.add(batch, self._iteration, self._epoch)
        self._recorder.mark_spike(self._iteration, self._rise)

    def set_numbers(self, numbers: BatchNumbers) -> None:
        self._numbers = numbers

    def set_loss(self, losses: Array, worst_row: int | None = None) -> None:
        """One number, or one for each row. Their mean is the loss of the call."""
        with np.errstate(all="ignore"):
            self._loss = float(losses.sum(dtype=np.float64) / losses.size)
        self._rise = self._detector.rise(self._loss)
        is_by_row = losses.size > 1 and losses.shape[0] == losses.size == self._numbers.rows
        if is_by_row:
            worst_row = int(losses.argmax())
        self._worst_row = -1 if worst_row is None else worst_row
        self._recorder.mark_spike(self._iteration, self._rise)

    def write_row(self) -> None:
        loss = math.nan if self._loss is None else self._loss
        row = self._step, loss, self._rise, self._loss is not None, self._worst_row
        self._file.seek(self._iteration * CALL.itemsize)
        self._file.write(np.array(row + self._numbers, CALL).tobytes())

    def close(self) -> None:
        self._file.close()
