"""What `record`, `watch` and `show` share: a take, and what it holds beside the batches."""

import logging
import os
import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from batchlens.api.keywords import recipe_of_facts
from batchlens.api.looks import Budget, read_held_out
from batchlens.core.batch import Batch
from batchlens.core.captured.sources import Sampling
from batchlens.core.errors import InputError
from batchlens.export.recorder import new_take, save_batch
from batchlens.readers.stored import recording
from batchlens.readers.stored.batch_file import encode_batch

if TYPE_CHECKING:
    from batchlens.readers.subword_tokenizer import SubwordTokenizer

# For what is saved beside the recorded batches, and for a `show` with a limit.
DISK_BUDGET = Budget(size=1_000_000_000)

# The innermost launcher first. SLURM_NTASKS is what a job has booked, not what runs.
_RANK_VARIABLES = (
    ("RANK", "WORLD_SIZE"),
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
)

# Not `warnings`: a filter can turn those into errors, and these must never stop training.
logger = logging.getLogger("batchlens")


class TrainingGuard:
    """Keeps every failure to record away from the training loop, and tells of each kind once."""

    def __init__(self) -> None:
        self._warned: set[type] = set()

    @contextmanager
    def __call__(self, what: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if (kind := type(error.__cause__ or error)) not in self._warned:
                self._warned.add(kind)
                logger.warning(
                    "batchlens: %s was not recorded, and training goes on. %s", what, error
                )


def checked_limits(**limits: int) -> dict[str, int]:
    for name, limit in limits.items():
        if not isinstance(limit, int | float) or not limit >= 0:
            raise InputError(f"{name} must be a number that is not negative, not {limit!r}.")
    return limits


def own_take(folder: Path) -> Path:
    """To be asked at the first batch, when a distributed run has its ranks."""
    return new_take(folder, _rank())


def _rank() -> recording.Rank:
    distributed = sys.modules.get("torch.distributed")
    if distributed and distributed.is_available() and distributed.is_initialized():
        return recording.Rank(distributed.get_rank(), distributed.get_world_size())
    for names in _RANK_VARIABLES:
        rank, ranks = (os.environ.get(name, "") for name in names)
        if rank.isdecimal():
            is_known = ranks.isdecimal() and int(ranks) > int(rank)
            return recording.Rank(int(rank), int(ranks) if is_known else None)
    return recording.ALONE


@dataclass(frozen=True, eq=False)
class TakeContext:
    facts: dict[str, Any]
    subwords: "SubwordTokenizer | None"
    held_out: object

    def save(self, take: Path, sampling: Sampling, budget: Budget) -> None:
        """The manifest comes last, so a reader finds everything or nothing."""
        if self.subwords is not None:
            from batchlens.readers.subwords import save_subwords

            save_subwords(self.subwords, take / recording.TOKENIZER_FOLDER)
        if self.held_out is not None:
            save_held_out(self.held_out, take / recording.HELD_OUT_FOLDER, budget)
        recording.write_manifest(take, recording.Manifest(time.time(), self.facts, sampling))

    def save_what_can_be(self, take: Path, sampling: Sampling) -> "TakeContext":
        """The batches matter more than what explains them. Returns what was saved."""
        try:
            self.save(take, sampling, DISK_BUDGET)
        except Exception as error:
            bare = TakeContext(self.facts, None, None)
            bare.save(take, sampling, DISK_BUDGET)
            logger.warning("batchlens: the tokenizer or held-out data was not recorded. %s", error)
            return bare
        return self


def context_of(given: Mapping[str, object]) -> TakeContext:
    """Checks the facts now, so that a mistake in them shows at the call that made it."""
    facts = dict(given)
    tokenizer, held_out = facts.pop("tokenizer", None), facts.pop("held_out", None)
    stated = recipe_of_facts(facts).options()
    if tokenizer is None:
        return TakeContext(stated, None, held_out)
    from batchlens.readers.subwords import load_subwords

    return TakeContext(stated, load_subwords(tokenizer), held_out)


def save_held_out(held_out: object, folder: Path, budget: Budget) -> None:
    batches, sampling = read_held_out(held_out, None, budget)
    folder.mkdir()
    save_sample(folder, enumerate(batches))
    recording.write_manifest(folder, recording.Manifest(time.time(), {}, sampling))


def save_sample(take: Path, numbered: Iterable[tuple[int, Batch]]) -> None:
    for number, batch in numbered:
        save_batch(take / recording.batch_name(number, 0), encode_batch(batch))
