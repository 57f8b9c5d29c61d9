"""From a table of readings to windows."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, get_args

from batchlens.core.recipe.settings.declaration import Kind, setting

Fill = Literal["drop", "forward", "mask"]
Scale = Literal["none", "standard", "minmax"]
Repeats = Literal["drop", "allow", "first", "last"]
# The times at which data may rest, from short to long. A break for lunch counts as a night.
Pause = Literal["none", "night", "weekend", "holiday"]
PAUSES: tuple[Pause, ...] = get_args(Pause)


def code_text(code: float) -> str:
    return repr(float(code)).removesuffix(".0")


def _slides(windowing: "Windowing") -> bool:
    return not windowing.whole_series


@dataclass(frozen=True)
class Columns:
    TITLE = "Columns"
    KINDS = (Kind.SERIES,)

    features: tuple[str, ...] = setting((), "Features", "the columns of x")
    target: tuple[str, ...] = setting((), "Targets", "the columns of y", unset="as features")
    missing: tuple[str, ...] = setting(
        (),
        "Missing codes",
        "a number that stands for 'no reading', COLUMN=NUMBER for one column, or 'none' or "
        "COLUMN=none to keep the codes that the values prove",
    )
    fill: Fill = setting(
        "drop", "Missing values", "drop the window, fill forward, or keep it with a mask"
    )
    scale: Scale = setting("none", "Scale", "scaling, fitted on the training rows")

    def with_only_codes(self, name: str, codes: Iterable[float]) -> tuple[str, ...]:
        """`missing`, changed to give one column exactly these codes."""
        others = (one for one in self.missing if one.rpartition("=")[0].lower() != name.lower())
        return (*others, f"{name}=none", *(f"{name}={code_text(code)}" for code in sorted(codes)))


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
        "drop",
        "Time gaps",
        "drop or allow windows that cross a time gap or a change of rate",
        shown_if=_slides,
    )
    longest_pause: Pause = setting(
        "holiday", "Longest pause", "the longest kind of closing time that is no gap"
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
