"""What `record` and `show` store beside the batches: facts, a tokenizer and held-out data."""

import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from batchlens.api.keywords import as_options, recipe_of_facts
from batchlens.api.looks import Budget, read_held_out
from batchlens.core.batch import Batch
from batchlens.core.captured.sources import Sampling
from batchlens.export.recorder import save_batch
from batchlens.readers.stored import recording
from batchlens.readers.stored.batch_file import encode_batch

if TYPE_CHECKING:
    from batchlens.readers.subword_tokenizer import SubwordTokenizer

# For what is saved beside the recorded batches, and for a `show` with a limit.
DISK_BUDGET = Budget(size=1_000_000_000)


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


def context_of(given: Mapping[str, object]) -> TakeContext:
    """Checks the facts now, so that a mistake in them shows at the call that made it."""
    facts = as_options(given)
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
