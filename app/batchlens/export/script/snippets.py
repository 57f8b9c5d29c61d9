"""Pieces of code that the scripts of all kinds of data have in common."""

import itertools
import math
from collections.abc import Sequence

from batchlens.export.script.draft import Code


def cut_expressions(count: str, shares: tuple[float, ...]) -> list[str]:
    """For `count` things, the index at which each part after the first begins."""
    total, cuts = sum(shares), []
    for share in itertools.accumulate(shares[:-1]):
        percent = round(100 * share / total)
        if math.isclose(100 * share / total, percent, rel_tol=1e-15):
            cuts.append(f"{count} * {percent} // 100")
        else:
            cuts.append(f"int({count} * {share!r} / {total!r} + 1e-7)")
    return cuts


def part_setting(names: Sequence[str], chosen: str) -> str:
    """For a script that numbers the parts."""
    legend = ", ".join(f"{number} is {name}" for number, name in enumerate(names))
    return f"PART = {names.index(chosen)}  # {legend}"


def dataset_class(name: str, counted: str, item: Code, **given: str) -> Code:
    """`dataset`, as long as `counted`. `item` is the body of `__getitem__`.

    The class takes the `given` expressions, and keeps each under its name.
    """
    init = [f"    def __init__(self, {', '.join(given)}):"]
    init += [*(f"        self.{attribute} = {attribute}" for attribute in given), ""]
    return [
        f"class {name}(Dataset):",
        *(init if given else []),
        "    def __len__(self):",
        f"        return len({counted})",
        "",
        "    def __getitem__(self, index):",
        *(f"        {line}" for line in item),
        f"dataset = {name}({', '.join(given.values())})",
    ]
