"""`batchlens.watch`: the loss of every forward call, and the batch behind each spike."""

import os
import weakref
from collections.abc import Mapping
from numbers import Real
from pathlib import Path
from typing import Any, Self

from batchlens.api.journal import Journal
from batchlens.api.keywords import naming_keywords
from batchlens.api.listeners import Calls, listen
from batchlens.api.takes import TakeContext, checked_limits, context_of, logger
from batchlens.core.captured.intake import is_array
from batchlens.core.errors import InputError
from batchlens.core.recipe import SETTINGS
from batchlens.integrations import setup_of
from batchlens.integrations.parallelism import ranks_share_batches
from batchlens.integrations.setup import descends_from
from batchlens.integrations.steps import training_step_of

# By the id of what is watched, whose taps keep these alive.
_watched: weakref.WeakValueDictionary[int, Calls] = weakref.WeakValueDictionary()


@naming_keywords()
def watch(
    target: object,
    path: str | os.PathLike[str],
    *,
    first: int = 500,
    latest: int = 500,
    spikes: int = 10_000,
    max_bytes: int = 1_000_000_000,
    **facts: object,
) -> "Watcher":
    """Record under `path` what a trainer or a model is fed in training, and the loss that follows.

        batchlens.watch(trainer, "run1")
        trainer.train()

    Every forward call leaves its loss and a few numbers. The `first` and the `latest` batches are
    kept, and those of the worst `spikes`, within `max_bytes` for each rank. The facts are those of
    `check`. Open the result with `batchlens run1`, also while it grows.
    """
    limits = checked_limits(first=first, latest=latest, spikes=spikes, max_bytes=max_bytes)
    # Whether a batch is a spike shows only after it has been saved as the latest.
    limits["latest"] = max(latest, 1)
    is_model = descends_from(target, "torch", "Module")
    if not (is_model or training_step_of(target)):
        raise InputError(
            f"watch takes a trainer or a torch.nn.Module, not a {type(target).__name__}. "
            "For a loader, use batchlens.record."
        )
    if descends_from(target, "torch", "ScriptModule"):
        raise InputError("A TorchScript model takes no hooks. Wrap it in an nn.Module of your own.")
    context = _context_of(target, facts, is_model=is_model)
    # A notebook's cell that runs twice must not record twice.
    if earlier := _watched.get(id(target)):
        earlier.close()
    journal = Journal(Path(path).expanduser().absolute(), context, limits)
    calls = _watched[id(target)] = Calls(journal)
    listen(target, calls)
    return Watcher(calls)


def _context_of(target: object, given: Mapping[str, object], *, is_model: bool) -> TakeContext:
    """What the user states overrules what the trainer knows."""
    if ranks_share_batches(target):
        given = {"ranks_share_batches": True, **given}
    stated = context_of(given)
    if is_model:
        setup = setup_of(None, target)
    else:
        setup = setup_of(target) if descends_from(target, "transformers") else None
    if setup is None:
        return stated
    subwords = stated.subwords
    if subwords is None and setup.tokenizer is not None:
        try:
            subwords = context_of({"tokenizer": setup.tokenizer}).subwords
        except InputError as error:
            logger.warning("batchlens: the trainer's tokenizer is not recorded. %s", error)
    known = {name: value for name, value in setup.measured.facts.items() if name in SETTINGS}
    if known.get("task") == "generation":  # said of the prompts, which the trainer completes
        known["task"] = "rollout"
    facts = context_of(known | {"training": True}).facts | stated.facts
    return TakeContext(facts, subwords, stated.held_out)


class Watcher:
    """It need not be kept or closed: the recording is whole when the program ends."""

    def __init__(self, calls: Calls) -> None:
        self._calls = calls

    def log(self, loss: Any, **fields: object) -> None:
        """Give the loss of the latest forward call, and what the model did not get: `labels=y`."""
        if not (isinstance(loss, Real) or is_array(loss)):
            raise InputError(f"log takes the loss as a tensor or a number, not {loss!r:.60}.")
        self._calls.guarded(self._calls.log)(loss, fields)

    def close(self) -> None:
        """Stop recording, and leave the trainer and the model as they were."""
        self._calls.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
