"""`batchlens.record`: keep what a training loop was fed, without changing it."""

import contextlib
import os
import sys
import weakref
from collections.abc import Iterable, Iterator, Sized
from pathlib import Path
from typing import Any, Generic, TypeVar

from batchlens.api.isolation import is_looking
from batchlens.api.keywords import naming_keywords
from batchlens.api.takes import TrainingGuard, checked_limits, context_of, own_take
from batchlens.core.captured.intake import to_batch
from batchlens.core.captured.shuffling import stated_facts
from batchlens.core.captured.sources import Sampling, length_of
from batchlens.core.errors import InputError
from batchlens.export.recorder import Recorder
from batchlens.integrations.forecasting import with_library_roles

UserBatch = TypeVar("UserBatch")


@naming_keywords()
def record(
    loader: Iterable[Any],
    path: str | os.PathLike[str],
    *,
    first: int = 500,
    latest: int = 500,
    max_bytes: int = 1_000_000_000,
    **facts: object,
) -> Any:
    """Pass on the loader's batches unchanged, saving each under `path` before it is handed over.

        for batch in batchlens.record(loader, "run1", tokenizer=tokenizer):
            ...

    The `first` and the `latest` batches are kept, within `max_bytes` for each rank. The facts are
    those of `check`, and are stored with the batches. Open the result with `batchlens run1`.
    """
    limits = checked_limits(first=first, latest=latest, max_bytes=max_bytes)
    if not (isinstance(loader, Iterable) or hasattr(loader, "__getitem__")):
        raise InputError(f"record wants a DataLoader or another iterable, not {loader!r:.60}.")
    facts = {**stated_facts(loader), **facts}
    folder = Path(path).expanduser().absolute()
    tape = _tape_for(loader, _Tape(folder, limits, facts, getattr(loader, "dataset", None)))
    if isinstance(loader, Iterator):
        return tape.recorded(loader)
    if (torch := sys.modules.get("torch")) and isinstance(loader, torch.utils.data.DataLoader):
        from batchlens.pytorch.tapped_loader import tapped

        return tapped(loader, tape.recorded)
    return (SizedRecordedLoader if isinstance(loader, Sized) else RecordedLoader)(loader, tape)


class _Tape:
    """Counts steps and epochs, and keeps every failure to record away from the training loop."""

    def __init__(
        self, folder: Path, limits: dict[str, int], facts: dict[str, object], dataset: object
    ) -> None:
        self._folder, self._limits = folder, limits
        # It names the features of a forecast.
        self._dataset = dataset
        self._context = context_of(facts)
        tokenizer = self._context.subwords
        self._purpose = (folder, limits, self._context.facts, tokenizer and tokenizer.config)
        self._recorder: Recorder | None = None
        self._take: Path | None = None
        self._steps = self._epochs = 0
        self._sampling = Sampling()
        self._process = os.getpid()
        self._guard = TrainingGuard()

    def can_stand_for(self, other: "_Tape") -> bool:
        return self._purpose == other._purpose and (self._take is None or self._take.is_dir())

    def recorded(self, batches: Iterator[UserBatch]) -> Iterator[UserBatch]:
        """One pass over the loader."""
        if is_looking.get():
            return batches
        if self._process != os.getpid():  # a rank that was started with a copy of the loader
            self._process, self._recorder, self._take = os.getpid(), None, None
            self._steps = self._epochs = 0
        self._epochs += 1
        if self._epochs == 1:
            self._sampling = Sampling(total=length_of(batches))
        kind = SizedRecordedIterator if isinstance(batches, Sized) else RecordedIterator
        return kind(batches, self, self._epochs - 1)

    def save(self, batch: object, epoch: int) -> None:
        step, self._steps = self._steps, self._steps + 1
        with self._guard(f"batch {step}"):
            self._recorder = self._recorder or self._begin()
            if self._recorder.wants_more:
                self._recorder.add(with_library_roles(to_batch(batch), self._dataset), step, epoch)

    def _begin(self) -> Recorder:
        self._take = self._take or own_take(self._folder)
        self._context = self._context.save_what_can_be(self._take, self._sampling)
        return Recorder(self._take, **self._limits)


_tapes: weakref.WeakKeyDictionary[object, _Tape] = weakref.WeakKeyDictionary()


def _tape_for(loader: object, fresh: _Tape) -> _Tape:
    """Calling `record` inside the epoch loop continues one recording, within one size cap."""
    with contextlib.suppress(TypeError):  # a list cannot be remembered in this way
        earlier = _tapes.get(loader)
        if earlier is not None and earlier.can_stand_for(fresh):
            return earlier
        _tapes[loader] = fresh
    return fresh


class RecordedLoader(Generic[UserBatch]):
    """Stands in for the loader: its attributes, such as `sampler`, are the loader's own."""

    _loader: Any
    _tape: _Tape

    def __init__(self, loader: Iterable[UserBatch], tape: _Tape) -> None:
        vars(self).update(_loader=loader, _tape=tape)

    def __iter__(self) -> Iterator[UserBatch]:
        # A DataLoader draws its seed in `iter`, so that must happen now, as it would without us.
        return self._tape.recorded(iter(self._loader))

    def __getattr__(self, name: str) -> Any:
        if name == "_loader" or name.startswith("__"):  # asked of a half-made copy
            raise AttributeError(name)
        return getattr(self._loader, name)

    def __setattr__(self, name: str, value: object) -> None:
        setattr(self._loader, name, value)

    def __repr__(self) -> str:
        return f"batchlens.record({self._loader!r:.200})"


class SizedRecordedLoader(RecordedLoader[UserBatch]):
    def __len__(self) -> int:
        return len(self._loader)


class RecordedIterator(RecordedLoader[UserBatch]):
    """One pass. Unlike a generator, it carries on after the loader has raised an error."""

    _epoch: int

    def __init__(self, batches: Iterator[UserBatch], tape: _Tape, epoch: int) -> None:
        super().__init__(batches, tape)
        vars(self).update(_epoch=epoch)

    def __iter__(self) -> Iterator[UserBatch]:
        return self

    def __next__(self) -> UserBatch:
        batch: UserBatch = next(self._loader)
        self._tape.save(batch, self._epoch)
        return batch


class SizedRecordedIterator(RecordedIterator[UserBatch], SizedRecordedLoader[UserBatch]):
    pass
