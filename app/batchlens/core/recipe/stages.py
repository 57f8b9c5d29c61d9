"""Caching for the pipeline: a change of setting redoes only the stages that read it."""

from collections.abc import Callable
from typing import Any, TypeVar, TypeVarTuple, cast

import numpy as np

Result = TypeVar("Result")
Inputs = TypeVarTuple("Inputs")


class Stages:
    """Remembers the last call of each stage.

    Settings are compared by value. Arrays and the results of earlier stages, which are
    `eq=False` dataclasses, are compared by identity.
    """

    def __init__(self) -> None:
        self._last: dict[object, tuple[tuple[Any, ...], object]] = {}

    def run(self, stage: Callable[[*Inputs], Result], *inputs: *Inputs) -> Result:
        last = self._last.get(stage)
        if last is None or not all(map(_same, last[0], inputs)):
            last = self._last[stage] = (inputs, stage(*inputs))
        return cast(Result, last[1])


def _same(one: object, other: object) -> bool:
    if isinstance(one, np.ndarray) or isinstance(other, np.ndarray):
        return one is other
    return one is other or one == other
