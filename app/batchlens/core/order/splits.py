"""Train, validation and test parts."""

import itertools
import math

from batchlens.core.errors import InputError, Remedy
from batchlens.core.recipe.settings.batching import Part

_NAMES: dict[int, tuple[Part, ...]] = {
    1: ("train",),
    2: ("train", "test"),
    3: ("train", "validation", "test"),
}


def part_names(count: int) -> tuple[Part, ...]:
    if count not in _NAMES:
        raise InputError(f"A split has two or three parts, not {count}: for example 0.8,0.2.")
    return _NAMES[count]


def split_by_share(count: int, shares: tuple[float, ...]) -> dict[Part, range]:
    """Consecutive stretches of `count` things: 10 by (0.8, 0.2) gives 0-7 and 8-9."""
    shares = shares or (1.0,)
    names = part_names(len(shares))
    total = sum(shares)
    if not any(math.isclose(total, whole, rel_tol=0.011) for whole in (1, 100)):
        raise InputError(f"The shares of --split add up to {total:g}, not 1: try 0.8,0.2.")
    # The small addend keeps 0.7 + 0.1 of ten from flooring to seven.
    ends = [math.floor(count * share / total + 1e-7) for share in itertools.accumulate(shares)]
    edges = [0, *ends[:-1], count]
    return {name: range(*edge) for name, edge in zip(names, itertools.pairwise(edges), strict=True)}


def require_part(part: Part, names: tuple[Part, ...]) -> None:
    if part not in names:
        example = "0.8,0.1,0.1" if part == "validation" else "0.8,0.2"
        raise InputError(
            f"There is no {part} part: make one with --split {example}.",
            [Remedy("Show the training part", {"part": "train"})],
        )
