"""The layer probe, and the training code that lessons put faults into."""

from dataclasses import dataclass
from typing import Literal

from batchlens.core.settings.declaration import Kind, setting


@dataclass(frozen=True)
class Probing:
    TITLE = "Layer probe"
    KINDS = (Kind.TEXT, Kind.SERIES, Kind.BATCHES)

    layer: Literal["mean", "rnn", "gru", "lstm", "attention"] = setting(
        "lstm", "Layer", "the layer that the batch is run through"
    )


@dataclass(frozen=True)
class Exercise:
    TITLE = "Exercise"
    KINDS = (Kind.TEXT, Kind.SERIES)

    exercise: str | None = setting(
        None, "Exercise", "pass the data through a lesson's training code", unset="none"
    )
    mistake: bool = setting(False, "Make the mistake", "switch the exercise's mistake on")
