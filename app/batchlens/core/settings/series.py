"""From a table of readings to windows."""

from dataclasses import dataclass
from typing import Literal

from batchlens.core.settings.declaration import Kind, setting


@dataclass(frozen=True)
class Columns:
    TITLE = "Columns"
    KINDS = (Kind.SERIES,)

    features: tuple[str, ...] = setting((), "Features", "the columns of x")
    target: tuple[str, ...] = setting((), "Targets", "the columns of y", unset="as features")
    missing: tuple[float, ...] = setting(
        (), "Missing codes", "a number that stands for 'no reading'", unset="none"
    )
    fill: Literal["drop", "forward", "mask"] = setting(
        "drop", "Missing values", "drop the window, fill forward, or keep it with a mask"
    )
    scale: Literal["none", "standard", "minmax"] = setting(
        "none", "Scale", "scaling, fitted on the training rows"
    )


@dataclass(frozen=True)
class Windowing:
    TITLE = "Windows"
    KINDS = (Kind.SERIES,)

    window: int | None = setting(None, "Window", "input steps", minimum=1)
    horizon: int = setting(1, "Horizon", "target steps after the inputs; 0 for none", minimum=0)
    stride: int = setting(1, "Stride", "the step between windows", minimum=1)
    whole_series: bool = setting(
        False, "Whole series", "batch whole series, padded and masked, in place of windows"
    )
    time_first: bool = setting(False, "Time first", "put the step axis before the batch axis")
