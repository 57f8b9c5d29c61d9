"""What `record` and `show` store beside the batches: facts, a tokenizer and held-out data."""

import math
import os
import time
from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from batchlens.core.batch import Batch
from batchlens.core.captured.sources import Sampling, source_of
from batchlens.core.errors import InputError
from batchlens.core.recipe import SETTINGS, Recipe
from batchlens.export.recorder import save_batch
from batchlens.readers.stored import recording
from batchlens.readers.stored.batch_file import encode_batch

if TYPE_CHECKING:
    from batchlens.readers.subword_tokenizer import SubwordTokenizer


class Budget(NamedTuple):
    """How long one look at a source may take, and how many bytes it may put on the disk."""

    seconds: float = math.inf
    size: int = 1_000_000_000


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


def companions_of(given: Mapping[str, object]) -> TakeContext:
    """Checks the facts now, so that a mistake in them shows at the call that made it."""
    facts = dict(given)
    tokenizer, held_out = facts.pop("tokenizer", None), facts.pop("held_out", None)
    recipe = Recipe().changed(**facts)
    if stray := [name for name in facts if SETTINGS[name].section != "facts"]:
        raise InputError(f"{stray[0]} is an option for a file, not a fact about your own batches.")
    if tokenizer is None:
        return TakeContext(recipe.options(), None, held_out)
    from batchlens.readers.subwords import load_subwords

    return TakeContext(recipe.options(), load_subwords(tokenizer), held_out)


def save_held_out(held_out: object, folder: Path, budget: Budget) -> None:
    folder.mkdir()
    if isinstance(held_out, str | os.PathLike):
        from batchlens.readers.batches import read_stored

        stored = read_stored(Path(held_out))
        count, _ = save_sample(folder, enumerate(stored.batches), budget)
        is_partial = stored.sampling.is_partial or count < len(stored.batches)
        sampling = replace(stored.sampling, is_partial=is_partial)
    else:
        source = source_of(held_out)
        with closing(source.take()) as batches:
            count, gave_up = save_sample(folder, enumerate(batches), budget)
        sampling = source.sampling(count, gave_up=gave_up)
    recording.write_manifest(folder, recording.Manifest(time.time(), {}, sampling))


def save_sample(
    take: Path, numbered: Iterable[tuple[int, Batch]], budget: Budget
) -> tuple[int, bool]:
    """Returns how many batches were saved, and whether the budget ran out."""
    count = size = 0
    deadline = None
    for number, batch in numbered:
        # The first may have waited for workers to start, which says nothing about the rest.
        deadline = deadline or time.monotonic() + budget.seconds
        content = encode_batch(batch)
        save_batch(take / recording.batch_name(number, 0), content)
        count, size = count + 1, size + sum(map(len, content))
        if size >= budget.size or time.monotonic() > deadline:
            return count, True
    return count, False
