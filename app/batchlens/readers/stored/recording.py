"""The layout of a recording, and finding what one holds.

    run1/                              the path given to `record` or `watch`
      take-001/                        one run; "take-001-rank-2-of-4" with ranks
        recording.json                 format, version, facts
        tokenizer/  held-out/          if they were given
        batch-00000812-epoch-001.safetensors
        calls.bin                      from `watch`: a row for each forward call

Each file appears whole or not at all, and calls.bin changes only at its end, so a recording can be
read at any moment. The names alone give the order: opening reads no batch.
"""

import os
import re
from collections import defaultdict
from dataclasses import asdict, dataclass, field
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from batchlens.core.arrays import Array
from batchlens.core.batch.calls import CALL
from batchlens.core.captured.sources import Sampling
from batchlens.core.errors import InputError
from batchlens.core.runtime.memory import require_memory
from batchlens.readers.stored.documents import damaged, read_document, save_document

_FORMAT = "recording"
# Version 2 added calls.bin, and names without an epoch.
_VERSION = 2
_MOST_STEPS = 2**48
MANIFEST = "recording.json"
CALLS = "calls.bin"
TOKENIZER_FOLDER = "tokenizer"
HELD_OUT_FOLDER = "held-out"
TAKE_NAME = re.compile(r"take-(\d+)(?:-rank-(\d+)(?:-of-(\d+))?)?")
_BATCH_NAME = re.compile(r"batch-(\d+)(?:-epoch-(\d+))?\.safetensors")


class Rank(NamedTuple):
    number: int
    # Of the whole run; None where the launcher does not say.
    ranks: int | None


ALONE = Rank(0, 1)


def take_name(number: int, rank: Rank) -> str:
    if rank == ALONE:
        return f"take-{number:03}"
    return f"take-{number:03}-rank-{rank.number}" + (f"-of-{rank.ranks}" if rank.ranks else "")


def rank_of(take: Path) -> Rank:
    named = TAKE_NAME.fullmatch(take.name)
    if named is None or named[2] is None:
        return ALONE
    return Rank(int(named[2]), int(named[3]) if named[3] else None)


def batch_name(step: int, epoch: int | None) -> str:
    return f"batch-{step:08}{'' if epoch is None else f'-epoch-{epoch:03}'}.safetensors"


@dataclass(frozen=True)
class Manifest:
    # Seconds since 1970.
    started: float
    facts: dict[str, Any]
    # Set by `show`, which takes only the beginning of a source, and may take a Dataset's items.
    sampling: Sampling = field(default_factory=Sampling)


class RecordedBatch(NamedTuple):
    """One recorded batch. The step counts on across epochs; for an item it is the index."""

    step: int
    rank: int
    # None where only a model was watched, which is not told.
    epoch: int | None
    folder: Path
    name: str


def is_recording(folder: Path) -> bool:
    return (folder / MANIFEST).is_file() or bool(_takes(folder))


def newest_takes(folder: Path) -> list[Path]:
    """The folder of each rank of the run that began last, or `folder` if it is itself a take."""
    if (folder / MANIFEST).is_file():
        return [folder]
    # Ranks number their takes without asking one another, so compare within a rank only.
    by_rank: dict[Rank, list[Path]] = defaultdict(list)
    for take in _takes(folder):
        by_rank[rank_of(take)].append(take)
    if len(by_rank) < 2:
        return [takes[-1] for takes in by_rank.values()]
    last = max(by_rank, key=lambda rank: _started(by_rank[rank][-1]))
    return [
        by_rank[rank][-1]
        for rank in sorted(rank for rank in by_rank if rank.ranks == last.ranks)
        if not _is_left_over(by_rank[rank], by_rank[last])
    ]


def _is_left_over(takes: list[Path], leading: list[Path]) -> bool:
    """Whether a rank has saved nothing in the run that the `leading` rank's last take is from."""
    if len(leading) < 2:
        return False
    own, before, newest = map(_started, (takes[-1], *leading[-2:]))
    return own < ((before + newest) / 2 if len(takes) != len(leading) else before)


def _started(take: Path) -> float:
    return read_manifest(take).started


def previous_take(folder: Path) -> Path | None:
    """The take before the one that opening `folder` shows, unless the run had ranks."""
    takes = _takes(folder)
    has_ranks = any(rank_of(take).number for take in takes)
    return None if has_ranks or len(takes) < 2 else takes[-2]


def list_entries(takes: list[Path]) -> list[RecordedBatch]:
    entries = []
    for take in takes:
        rank = rank_of(take).number
        matches = map(_BATCH_NAME.fullmatch, os.listdir(take))  # noqa: PTH208 (4x quicker)
        entries += [
            RecordedBatch(int(named[1]), rank, int(named[2]) if named[2] else None, take, named[0])
            for named in matches
            if named
        ]
    return sorted(entries, key=attrgetter("step", "rank", "name"))


def read_calls(takes: list[Path]) -> dict[int, Array]:
    """Each rank's rows; nothing unless the run was watched. Half a row at the end is left out."""
    if not any((take / CALLS).is_file() for take in takes):
        return {}
    return {rank_of(take).number: _read_calls(take / CALLS) for take in takes}


def _read_calls(path: Path) -> Array:
    size = path.stat().st_size if path.is_file() else 0
    require_memory(2 * size, f"Reading {path.name}", "Open one rank's take.")
    calls = np.fromfile(path, CALL, size // CALL.itemsize) if size else np.empty(0, CALL)
    if ((calls["step"] < 0) | (calls["step"] > _MOST_STEPS) | (calls["has_loss"] > 1)).any():
        raise InputError(f"{path} is damaged. Move it away to open the batches without the losses.")
    return calls


def recording_state(folder: Path) -> object:
    """A value that changes when the recording grows. It is cheap enough to poll."""
    try:
        paths = [path for take in newest_takes(folder) for path in (take, take / CALLS)]
        return [(path.name, path.stat().st_mtime_ns) for path in paths if path.exists()]
    except (OSError, InputError):
        return None


def write_manifest(take: Path, manifest: Manifest) -> None:
    """Readers take no notice of a folder until this is in it."""
    save_document(take / MANIFEST, _FORMAT, _VERSION, asdict(manifest))


def read_manifest(take: Path) -> Manifest:
    stored = read_document(take / MANIFEST, _FORMAT, _VERSION)
    try:
        taken = stored["sampling"]
        sampling = Sampling(
            of_items=bool(taken["of_items"]),
            is_partial=bool(taken["is_partial"]),
            total=None if taken["total"] is None else int(taken["total"]),
            lacks_length=bool(taken["lacks_length"]),
            has_holes=bool(taken.get("has_holes")),
        )
        return Manifest(float(stored["started"]), dict(stored["facts"]), sampling)
    except (ValueError, LookupError, TypeError, OverflowError) as error:
        raise damaged(take / MANIFEST, _FORMAT, f"{error!r:.200}") from error


def _takes(folder: Path) -> list[Path]:
    """In the order of their numbers."""
    numbered = [
        (int(named[1]), take)
        for take in folder.glob("take-*")
        if (named := TAKE_NAME.fullmatch(take.name)) and (take / MANIFEST).is_file()
    ]
    return [take for _, take in sorted(numbered)]
