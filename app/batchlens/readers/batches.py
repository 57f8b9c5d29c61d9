"""Opening batches that someone else built: recordings, array files and JSON."""

import dataclasses
import functools
import itertools
import logging
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import Any, TypeVar

from batchlens.core.batch import Batch
from batchlens.core.batch.calls import CallLog, outcome_of
from batchlens.core.captured.feed import CapturedFeed
from batchlens.core.captured.intake import to_batch
from batchlens.core.captured.interpretation import as_one_row, is_documented
from batchlens.core.captured.item_runs import ItemRun
from batchlens.core.captured.sources import Form, Sampling, source_of
from batchlens.core.errors import InputError
from batchlens.core.lexicon import Lexicon
from batchlens.core.recipe import Recipe
from batchlens.core.recipe.settings.facts import Facts
from batchlens.core.recipe.settings.read_options import ReadOptions
from batchlens.core.wording import counted
from batchlens.integrations.forecasting import with_library_roles
from batchlens.readers.formats.array_files import (
    ARRAY_SUFFIXES,
    read_arrays,
    reading,
    require_plausible,
)
from batchlens.readers.formats.batch_files import holds_batches
from batchlens.readers.formats.format import SourceFile
from batchlens.readers.formats.json_batches import JsonRecords
from batchlens.readers.paths import refuse_pipe
from batchlens.readers.stored import recording
from batchlens.readers.stored.measured import read_measured

Element = TypeVar("Element")

# A recording cannot point Batchlens at another file.
_STORED_FACTS = {fact.name for fact in dataclasses.fields(Facts)} - {"held_out"}


class Lazy(Sequence[Element]):
    """Makes each element when it is asked for, and keeps none."""

    def __init__(self, count: int, make: Callable[[int], Element]) -> None:
        self._indices, self._make = range(count), make

    def __len__(self) -> int:
        return len(self._indices)

    def __iter__(self) -> Iterator[Element]:
        return map(self._make, self._indices)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self._make(one) for one in self._indices[index]]
        return self._make(self._indices[index])


@dataclass(frozen=True)
class Stored:
    """What a path holds, before any role is guessed."""

    batches: Sequence[Batch]
    sampling: Sampling
    passes: Sequence[int] | None = None
    ranks: Sequence[int] | None = None
    titles: Sequence[str] | None = None
    notes: Sequence[str] = ()
    facts: Mapping[str, object] | None = None
    # The take whose tokenizer and held-out batches go with these.
    take: Path | None = None
    state: object = None
    call_log: CallLog | None = None
    # All the batches again, with like items joined.
    in_runs: Callable[[], Iterable[Batch | ItemRun]] | None = None
    # The later parts of a dataset that was saved with its splits.
    held_out: "Stored | None" = None

    def with_batch_axis(self) -> Sequence[Batch]:
        if not self.sampling.of_items:
            return self.batches
        return Lazy(len(self.batches), lambda index: as_one_row(self.batches[index]))


class RecordedFeed(CapturedFeed):
    take: Path

    def describe(self) -> dict[str, Any]:
        return super().describe() | (self.call_log.describe() if self.call_log else {})

    def resolved(self) -> Mapping[str, str]:
        is_stored = (self.take / recording.TOKENIZER_FOLDER).is_dir()
        return {**super().resolved(), **({"tokenizer": "recorded"} if is_stored else {})}


def open_batches(path: Path, recipe: Recipe, subwords: Lexicon | None = None) -> CapturedFeed:
    stored = read_stored(path, recipe.read_options.first_rows)
    held_out = None if recipe.facts.held_out is None else Path(recipe.facts.held_out)
    if stored.take is not None:
        if subwords is None and (stored.take / recording.TOKENIZER_FOLDER).is_dir():
            from batchlens.readers.subwords import load_subwords

            subwords = load_subwords(stored.take / recording.TOKENIZER_FOLDER)
        if held_out is None and (stored.take / recording.HELD_OUT_FOLDER).is_dir():
            held_out = stored.take / recording.HELD_OUT_FOLDER
    others = stored.held_out if held_out is None else read_stored(held_out)
    feed = (CapturedFeed if stored.take is None else RecordedFeed)(
        stored.batches,
        recipe,
        subwords,
        None if others is None else others.with_batch_axis(),
        held_out_sampling=Sampling() if others is None else others.sampling,
        sampling=stored.sampling,
        passes=stored.passes,
        ranks=stored.ranks,
        titles=stored.titles,
        notes=stored.notes,
        defaults=stored.facts,
        in_runs=stored.in_runs,
    )
    if stored.take is not None:
        feed.take, feed.state, feed.call_log = stored.take, stored.state, stored.call_log
        feed.measured = read_measured(stored.take)
    return feed


def read_stored(path: Path, first_rows: int | None = None) -> Stored:
    refuse_pipe(path)
    with reading(path):
        status = path.stat()
        if not holds_batches(path):
            return _read_table(path, first_rows)
        if path.is_dir():
            return _with_library_roles(_read_recording(path))
        key = (path.absolute(), status.st_mtime_ns, status.st_size, status.st_ino)
        batches = _open_files[key] = _open_files.get(key) or _read_file(path)
        stored = _with_library_roles(Stored(batches, batches.sampling))
        if batches.records and stored.sampling.of_items and not is_documented(stored.batches[0]):
            return replace(stored, in_runs=partial(batches.records.in_runs, batches.__getitem__))
        return stored


def _read_table(path: Path, first_rows: int | None) -> Stored:
    from batchlens.readers.formats.id_table import items_by_part

    table = SourceFile(path, ReadOptions(first_rows=first_rows)).stored_table
    if table is None or not table.holds_ids:
        raise InputError(
            f"{path.name} holds no batches. Give a recording, a table of token ids, or a "
            f"{', '.join(ARRAY_SUFFIXES)} or JSON file of batches."
        )

    def stored(runs: list[ItemRun]) -> Stored:
        places = [(run, index) for run in runs for index in range(run.count)]
        items = Lazy(len(places), lambda number: ItemRun.item(*places[number]))
        return Stored(items, Sampling(True, total=len(items)), in_runs=lambda: runs)

    first, *later = items_by_part(table).values()
    return replace(stored([first]), held_out=stored(later) if later else None)


def _with_library_roles(stored: Stored) -> Stored:
    def batch(index: int) -> Batch:
        return with_library_roles(stored.batches[index], is_item=stored.sampling.of_items)

    return replace(stored, batches=Lazy(len(stored.batches), batch))


class _FileBatches(Lazy[Batch]):
    sampling: Sampling
    records: JsonRecords | None


# While a feed uses a file, a change of facts does not read it again.
_open_files: weakref.WeakValueDictionary[object, _FileBatches] = weakref.WeakValueDictionary()


def _read_file(path: Path) -> _FileBatches:
    records = None if path.suffix.lower() in ARRAY_SUFFIXES else JsonRecords(path)
    parts = [read_arrays(path)] if records is None else Lazy(len(records), records.__getitem__)
    try:
        source = source_of(parts[0] if len(parts) == 1 else list(parts[:2]))
    except InputError as error:
        raise InputError(f"Cannot use {path.name}. {error}") from error
    if source.form is Form.LOADER:
        raise ValueError("it holds neither a batch nor a list of batches")
    if len(parts) == 1:
        parts, records = source.origin, None

    def batch(index: int) -> Batch:
        with reading(path):
            return require_plausible(to_batch(parts[index]), path)

    batches = _FileBatches(len(parts), batch)
    batches.sampling, batches.records = Sampling(source.holds_items, total=len(parts)), records
    return batches


def _read_recording(folder: Path) -> Stored:
    state = recording.recording_state(folder)
    takes = recording.newest_takes(folder)
    manifest = recording.read_manifest(takes[0])
    listed = recording.list_entries(takes)
    # The first batch decides which views there are, so it has to be readable.
    entries = list(itertools.dropwhile(lambda entry: not _recorded_batch(entry).fields, listed))
    if not entries:
        raise InputError(
            f"{takes[0]} holds no batch that can be read. If its run is still starting, open it "
            "once the loop has taken its first batch."
        )
    last = recording.rank_of(takes[-1])
    ranks, all_ranks = len(takes), last.ranks or last.number + 1
    sampling = manifest.sampling
    passes: dict[tuple[int, int], int] = {}
    calls = recording.read_calls(takes)
    log = CallLog(calls, [(entry.step, entry.rank) for entry in entries]) if calls else None

    def pass_of(entry: recording.RecordedBatch) -> int:
        # Where the epochs are unknown, any batch may begin a new one.
        epoch = entry.step if entry.epoch is None else entry.epoch
        return passes.setdefault((entry.rank, epoch), len(passes))

    def title(index: int) -> str:
        entry = entries[index]
        if sampling.of_items:
            return f"item {entry.step:,}"
        parts = [f"iteration {entry.step:,}"]
        if entry.epoch is not None:
            parts.append(f"epoch {entry.epoch}")
        if all_ranks > 1:
            parts.append(f"rank {entry.rank}")
        if log:
            parts.append(outcome_of(log.call(entry.step, entry.rank)))
        return ", ".join(parts)

    notes = [takes[0].name.partition("-rank")[0]] if takes[0] != folder else []
    if all_ranks > 1:
        notes.append(("" if ranks == all_ranks else f"{ranks} of ") + counted(all_ranks, "rank"))
    if not (sampling.of_items or sampling.is_partial):
        steps = {entry.rank: entry.step + 1 for entry in entries}
        if sum(steps.values()) > len(listed):
            notes.append(f"kept from {counted(max(steps.values()), 'iteration')}")
        is_partial = ranks < all_ranks or not _holds_first_epoch(listed, sampling.total)
        # A watched run may have been resumed within an epoch, or know of no epochs.
        is_partial |= log is not None
        # The total shows in a report if some batches turn out to be unreadable.
        sampling = Sampling(is_partial=is_partial, total=len(listed), has_holes=is_partial)
    return Stored(
        Lazy(len(entries), lambda index: _recorded_batch(entries[index])),
        sampling,
        passes=list(map(pass_of, entries)),
        ranks=[entry.rank for entry in entries] if ranks == all_ranks else None,
        titles=Lazy(len(entries), title),
        notes=notes,
        facts={name: value for name, value in manifest.facts.items() if name in _STORED_FACTS},
        take=takes[0],
        state=state,
        call_log=log,
    )


def _holds_first_epoch(entries: Sequence[recording.RecordedBatch], length: int | None) -> bool:
    """Whether every rank has all of it, as far as can be told without the loader's `length`."""
    by_rank = attrgetter("rank")
    for _, group in itertools.groupby(sorted(entries, key=by_rank), by_rank):
        own = list(group)
        unbroken = [entry for step, entry in enumerate(own) if entry.step == step]
        has_ended = len(unbroken) >= (len(own) if length is None else length)
        if not (has_ended or any(entry.epoch for entry in unbroken)):
            return False
    return True


def _recorded_batch(entry: recording.RecordedBatch) -> Batch:
    """Without fields if it is damaged, or if the run has dropped it for a later one."""
    from batchlens.readers.stored.batch_file import read_batch_file

    path = entry.folder / entry.name
    try:
        with reading(path):
            return require_plausible(read_batch_file(path), path)
    except InputError as error:
        if path.exists():
            _say_once(f"batchlens: a batch of {entry.folder} is left out. {error}")
        return Batch(())


_say_once = functools.cache(logging.getLogger("batchlens").warning)
