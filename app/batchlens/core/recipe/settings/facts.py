"""What users know about their model that its batches cannot show."""

from dataclasses import dataclass
from typing import Any, Literal

from batchlens.core.recipe.settings.declaration import Kind, setting

Task = Literal[
    "causal-lm",
    "masked-lm",
    "seq2seq",
    "generation",
    "classification",
    "tagging",
    "ctc",
    "preference",
    "rollout",
    "forecast",
]
Consumer = Literal["huggingface", "torch-transformer", "sdpa", "rnn"]
# Token files, which are read as text, need these facts too.
_OF_IDS = (Kind.BATCHES, Kind.TEXT)


def _fact(label: str, help: str, minimum: int | None = None, is_rare: bool = True) -> Any:
    return setting(None, label, help, unset="unknown", minimum=minimum, is_rare=is_rare)


@dataclass(frozen=True)
class Facts:
    TITLE = "Your model"
    KINDS = (Kind.BATCHES,)

    task: Task | None = _fact("Task", "what the model is trained to do", is_rare=False)
    consumer: Consumer | None = _fact(
        "Model type", "the kind of model that takes the batch", is_rare=False
    )
    pad_id: int | None = _fact("Pad id", "the id of the padding token", is_rare=False)
    bos_id: int | None = _fact("Start id", "the id of the start token")
    eos_id: tuple[int, ...] = setting(
        (), "End ids", "the id or ids of the end token", unset="unknown", kinds=_OF_IDS
    )
    stop_id: tuple[int, ...] = setting(
        (), "Stop ids", "the ids at which generation stops", unset="unknown", is_rare=True
    )
    vocab_size: int | None = setting(
        None, "Vocabulary size", "rows of the embedding", unset="unknown", minimum=1, kinds=_OF_IDS
    )
    num_labels: int | None = _fact("Number of labels", "how many classes or tags", minimum=1)
    max_positions: int | None = _fact("Max positions", "the longest row that the model takes", 1)
    ignore_id: int = setting(-100, "Ignore index", "the label that the loss ignores", is_rare=True)
    model_shifts: bool | None = _fact("Shifts labels", "the model shifts the labels itself")
    batch_first: bool | None = _fact("Batch first", "the model wants the batch axis first")
    absolute_positions: bool | None = _fact(
        "Absolute positions", "the model embeds absolute positions"
    )
    training: bool | None = _fact("Training", "the batches are for training")
    shuffled: bool | None = _fact("Shuffled", "each epoch is meant to have a new order")
    ranks_share_batches: bool | None = _fact(
        "Ranks share batches", "all ranks split the model and not the data"
    )
    mask_value: float | None = _fact(
        "Mask value", "the number that marks a padded step in float data"
    )
    held_out: str | None = setting(
        None, "Held-out data", "the validation or test batches", unset="none", is_path=True
    )
    roles: tuple[str, ...] = setting((), "Roles", "corrections to guessed roles: FIELD=ROLE")
    axes: tuple[str, ...] = setting(
        (), "Axes", "corrections to guessed axes: FIELD=length:batch:features"
    )

    @property
    def is_causal(self) -> bool:
        """Whether labels, where there are any, are the text's own next tokens."""
        return self.task in ("causal-lm", "preference", "rollout")


def fact_text(value: object) -> str:
    if isinstance(value, tuple | list):
        return ", ".join(map(str, value))
    return str(value).lower() if isinstance(value, bool) else str(value)
