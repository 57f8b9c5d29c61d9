"""Where a split by shares falls, as arithmetic in the script."""

import itertools
import math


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
