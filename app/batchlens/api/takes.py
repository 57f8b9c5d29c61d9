"""What `record` and `show` store beside the batches: facts, a tokenizer and held-out data."""

import os
import time
from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from batchlens.core.batch import Batch
from batchlens.core.errors import InputError
from batchlens.core.opened.sources import Sampling, source_of
from batchlens.core.recipe import SETTINGS, Recipe
from batchlens.export.recorder import save_batch
from batchlens.readers import recording
from batchlens.readers.batch_file import encode_batch

if TYPE_CHECKING:
    from batchlens.readers.subword_tokenizer import SubwordTokenizer

# What one look at a source may put on the disk.
LARGEST_SAMPLE_BYTES = 1_000_000_000


@dataclass(frozen=True, eq=False)
class Companions:
    facts: dict[str, Any]
    subwords: "SubwordTokenizer | None"
    held_out: object

    def save(self, take: Path, sampling: Sampling) -> None:
        """The manifest comes last, so a reader finds everything or nothing."""
        if self.subwords is not None:
            from batchlens.readers.subwords import save_subwords

            save_subwords(self.subwords, take / recording.TOKENIZER_FOLDER)
        if self.held_out is not None:
            save_held_out(self.held_out, take / recording.HELD_OUT_FOLDER)
        recording.write_manifest(take, recording.Manifest(time.time(), self.facts, sampling))


def companions_of(given: Mapping[str, object]) -> Companions:
    """Checks the facts now, so that a mistake in them shows at the call that made it."""
    facts = dict(given)
    tokenizer, held_out = facts.pop("tokenizer", None), facts.pop("held_out", None)
    recipe = Recipe().changed(**facts)
    if stray := [name for name in facts if SETTINGS[name].section != "facts"]:
        raise InputError(f"{stray[0]} is an option for a file, not a fact about your own batches.")
    if tokenizer is None:
        return Companions(recipe.options(), None, held_out)
    from batchlens.readers.subwords import load_subwords

    return Companions(recipe.options(), load_subwords(tokenizer), held_out)


def save_held_out(held_out: object, folder: Path) -> None:
    folder.mkdir()
    if isinstance(held_out, str | os.PathLike):
        from batchlens.readers.batches import read_stored

        stored = read_stored(Path(held_out))
        count = save_sample(folder, enumerate(stored.batches))
        sampling = stored.sampling
        if count < len(stored.batches):
            sampling = replace(sampling, is_partial=True)
    else:
        source = source_of(held_out)
        with closing(source.take()) as batches:
            count = save_sample(folder, enumerate(batches))
            sampling = source.sampling(count, gave_up=next(batches, None) is not None)
    recording.write_manifest(folder, recording.Manifest(time.time(), {}, sampling))


def save_sample(take: Path, numbered: Iterable[tuple[int, Batch]]) -> int:
    """Save batches until they run out or fill the limit, and return how many that was."""
    count = size = 0
    for number, batch in numbered:
        content = encode_batch(batch)
        save_batch(take / recording.batch_name(number, 0), content)
        count, size = count + 1, size + sum(map(len, content))
        if size >= LARGEST_SAMPLE_BYTES:
            break
    return count
