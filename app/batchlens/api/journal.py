"""A watched run on its way to disk. It holds nothing of the model, so it can outlive it."""

import os
from collections import deque
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from batchlens.api.takes import TakeContext, TrainingGuard, own_take
from batchlens.core.batch import Batch
from batchlens.core.batch.calls import numbers_of
from batchlens.core.batch.spikes import row_to_blame
from batchlens.core.captured.intake import to_batch
from batchlens.core.captured.interpretation import Interpretation
from batchlens.core.captured.sources import Sampling
from batchlens.core.recipe import Recipe
from batchlens.export.call_recorder import CallRecorder
from batchlens.export.recorder import Recorder
from batchlens.pytorch.host_copy import HostCopy

# Training waits for its device only if it runs this many copies ahead of it.
_MOST_ON_THE_WAY = 128


class _JournalEntry(NamedTuple):
    copy: HostCopy
    write: Callable[[CallRecorder, Any], None]
    begins_call: bool = False


class Journal:
    """Writes each thing once its copy has arrived, and in order."""

    def __init__(self, folder: Path, context: TakeContext, limits: dict[str, int]) -> None:
        self._folder, self._context, self._limits = folder, context, limits
        self._start()

    def _start(self) -> None:
        self.guard = TrainingGuard()
        self._process = os.getpid()
        self._on_the_way: deque[_JournalEntry] = deque()
        self._recorder: CallRecorder | None = None
        self._take: Path | None = None
        self._batch = Batch(())
        self._interpretation: Interpretation | None = None

    def begin_call(self, batch: HostCopy, step: int, epoch: int | None) -> None:
        if self._process != os.getpid():  # a rank that was forked with the model
            self._start()
        self._add(_JournalEntry(batch, partial(self._write_call, step, epoch), begins_call=True))

    def add_fields(self, fields: HostCopy) -> None:
        self._add(_JournalEntry(fields, self._write_fields))

    def set_loss(self, loss: HostCopy) -> None:
        """It holds the `loss`, and what `label_losses` gives."""
        self._add(_JournalEntry(loss, self._write_loss))

    def close(self) -> None:
        if self._process == os.getpid():
            with self.guard("the end of the run"):
                self._write_arrived(wait=True)
            if self._recorder:
                self._recorder.close()

    def _add(self, entry: _JournalEntry) -> None:
        self._on_the_way.append(entry)
        self._write_arrived(wait=len(self._on_the_way) > _MOST_ON_THE_WAY)

    def _write_arrived(self, *, wait: bool) -> None:
        waiting = self._on_the_way
        try:
            for entry in waiting if wait else ():
                entry.copy.wait()
            while waiting and waiting[0].copy.has_arrived:
                self._write(waiting.popleft())
        except RuntimeError:
            # The device has failed. The oldest batch was sent before the model worked on it,
            # and whatever follows it may never have come.
            for entry in waiting:
                self._write(entry)
                if entry.begins_call:
                    break
            waiting.clear()

    def _write(self, entry: _JournalEntry) -> None:
        with self.guard("a forward call"):
            self._recorder = self._recorder or self._begin_take()
            try:
                entry.write(self._recorder, entry.copy.value)
            finally:
                self._recorder.write_row()

    def _begin_take(self) -> CallRecorder:
        self._take = self._take or own_take(self._folder)
        self._context = self._context.save_what_can_be(self._take, Sampling())
        return CallRecorder(self._take, Recorder(self._take, **self._limits))

    def _write_call(self, step: int, epoch: int | None, recorder: CallRecorder, fed: Any) -> None:
        recorder.begin(step, epoch)
        self._batch = Batch(())
        self._write_fields(recorder, fed)

    def _write_fields(self, recorder: CallRecorder, source: object) -> None:
        fields = {field.name: field for field in (*self._batch.fields, *to_batch(source).fields)}
        batch = self._batch = Batch(tuple(fields.values()))
        with self.guard("a batch"):
            recorder.set_batch(batch)
        if self._interpretation is None:
            # Corrections may name a field that only `log` adds; the window applies them.
            stated = {n: v for n, v in self._context.facts.items() if n not in ("roles", "axes")}
            facts, lexicon = Recipe().changed(**stated).facts, self._context.subwords
            self._interpretation = Interpretation([batch], facts, lexicon, of_items=False)
        reading = self._interpretation
        recorder.set_numbers(numbers_of(reading.apply(batch), reading.facts))

    def _write_loss(self, recorder: CallRecorder, parts: Any) -> None:
        arrays, row = to_batch(parts).arrays(), None
        if "losses" in arrays and self._interpretation:
            batch = self._interpretation.apply(self._batch)
            row = row_to_blame(batch, arrays["losses"], arrays["counted"] != 0)
        recorder.set_loss(arrays["loss"], row)
