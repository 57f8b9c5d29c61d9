"""From a table of readings to windows."""

from dataclasses import dataclass
from typing import Literal

from batchlens.core.recipe.settings.declaration import Kind, setting

Fill = Literal["drop", "forward", "mask"]
Scale = Literal["none", "standard", "minmax"]
Repeats = Literal["drop", "allow", "first", "last"]


def _slides(windowing: "Windowing") -> bool:
    return not windowing.whole_series


@dataclass(frozen=True)
class Columns:
    TITLE = "Columns"
    KINDS = (Kind.SERIES,)

    features: tuple[str, ...] = setting((), "Features", "the columns of x")
    target: tuple[str, ...] = setting((), "Targets", "the columns of y", unset="as features")
    missing: tuple[float, ...] = setting(
        (), "Missing codes", "a number that stands for 'no reading'", unset="none"
    )
    fill: Fill = setting(
        "drop", "Missing values", "drop the window, fill forward, or keep it with a mask"
    )
    scale: Scale = setting("none", "Scale", "scaling, fitted on the training rows")


@dataclass(frozen=True)
class Windowing:
    TITLE = "Windows"
    KINDS = (Kind.SERIES,)

    window: int | None = setting(None, "Window", "input steps", minimum=1, shown_if=_slides)
    horizon: int = setting(
        1, "Horizon", "target steps after the inputs; 0 for none", minimum=0, shown_if=_slides
    )
    stride: int = setting(1, "Stride", "the step between windows", minimum=1, shown_if=_slides)
    gaps: Literal["drop", "allow"] = setting(
        "drop", "Time gaps", "drop or allow windows that cross a time gap", shown_if=_slides
    )
    repeats: Repeats = setting(
        "drop",
        "Repeated times",
        "drop or allow windows that hold a time twice, or use only its first or last row",
    )
    whole_series: bool = setting(
        False, "Whole series", "batch whole series, padded and masked, in place of windows"
    )
    time_first: bool = setting(False, "Time first", "put the step axis before the batch axis")
