"""TRL's trainers, which are Hugging Face's with other batches and losses."""

from collections.abc import Iterable, Iterator
from typing import Any

from batchlens.integrations.setup import Setup, descends_from

# With the rows that make one example.
_PREFERENCE_TRAINERS = {"DPOTrainer": 2, "RewardTrainer": 2, "KTOTrainer": 1}
_GENERATES = (
    "This trainer makes its batches while it trains, so only the prompts were checked. "
    'To see the completions too, call batchlens.watch(trainer, "run1") before trainer.train().'
)


def describe(setup: Setup) -> None:
    trainer = setup.trainer
    if not descends_from(trainer, "trl"):
        return
    for name, rows in _PREFERENCE_TRAINERS.items():
        if descends_from(trainer, "trl", name):
            setup.fewest_rows = rows
            setup.measured.learn("the trainer", {"task": "preference"})
    if hasattr(trainer, "num_generations") and setup.loader is not None:
        setup.loader = _Prompts(trainer, setup.loader)
        setup.held_out = [_Prompts(trainer, loader) for loader in setup.held_out]
        setup.calls = [setup.predict] if setup.predict else []
        # It repeats each prompt on purpose, and no prompt is trained on.
        setup.measured.learn("the trainer", {"task": "generation", "training": False})
        setup.measured.notes.append(_GENERATES)


class _Prompts:
    """The examples of a trainer that generates, as the batches that it will generate from."""

    def __init__(self, trainer: Any, loader: Iterable[Any]) -> None:
        self._trainer, self._loader = trainer, loader

    def __len__(self) -> int:
        return len(self._loader)  # type: ignore[arg-type]

    def __iter__(self) -> Iterator[Any]:
        processor = self._trainer.processing_class
        tokenizer = getattr(processor, "tokenizer", processor)
        for examples in self._loader:
            ids = self._trainer._tokenize_prompts([example["prompt"] for example in examples])[0]
            yield dict(tokenizer.pad({"input_ids": ids}, padding_side="left", return_tensors="pt"))
