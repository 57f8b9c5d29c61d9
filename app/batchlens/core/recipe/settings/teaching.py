"""The layer probe, and the training code that lessons put faults into."""

from dataclasses import dataclass
from typing import Literal

from batchlens.core.recipe.settings.declaration import Kind, setting

Layer = Literal["mean", "rnn", "gru", "lstm", "attention"]
ExerciseName = Literal[
    "shuffle",
    "feature-axis",
    "time-first",
    "targets",
    "ids",
    "collate",
    "mask",
    "dataset-items",
    "dataset-length",
    "classify",
    "scaler",
    "split",
    "end-token",
]


@dataclass(frozen=True)
class Probing:
    TITLE = "Layer probe"
    KINDS = (Kind.TEXT, Kind.SERIES, Kind.BATCHES)

    layer: Layer = setting("lstm", "Layer", "the layer that the batch is run through")
    bidirectional: bool = setting(
        False,
        "Bidirectional",
        "run the recurrent layer in both directions",
        shown_if=lambda probing: probing.is_recurrent,
    )
    probe_padding: Literal["as-is", "right", "left"] = setting(
        "as-is", "Padding", "move the batch's padding to one side for the probe"
    )
    mask_from: Literal["batch", "id-zero", "value"] = setting(
        "batch",
        "Mask from",
        "the batch's own mask or lengths; ids != 0, as mask_zero; or a value, as Masking",
    )
    masking_value: float = setting(
        0.0,
        "Masking value",
        "a step is hidden when all of its features equal this",
        shown_if=lambda probing: probing.mask_from == "value",
    )
    custom_layer: Literal["none", "keeps-mask", "loses-mask"] = setting(
        "none", "Custom layer", "put a layer in between that hands the mask on, or does not"
    )

    @property
    def is_recurrent(self) -> bool:
        return self.layer in ("rnn", "gru", "lstm")


@dataclass(frozen=True)
class Exercise:
    TITLE = "Exercise"
    KINDS = (Kind.TEXT, Kind.SERIES)

    exercise: ExerciseName | None = setting(
        None, "Exercise", "pass the data through a lesson's training code", unset="none"
    )
    mistake: bool = setting(
        False,
        "Make the mistake",
        "switch the exercise's mistake on",
        shown_if=lambda exercise: exercise.has_mistake,
    )

    @property
    def has_mistake(self) -> bool:
        """The mistake of "classify" lies in the order settings."""
        return self.exercise not in (None, "classify")
