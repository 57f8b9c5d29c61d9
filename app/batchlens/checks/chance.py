"""How often rows repeat with no fault behind it."""

import math

import numpy as np

from batchlens.checks.hashing import Hashes
from batchlens.core.arrays import Ints

ROWS_BEYOND_CHANCE = 16
_NEARLY_ALL = 0.8
# What chance gives less often than this is no coincidence.
RARE = 1e-3


def copies_of_each(counts: Ints) -> int:
    """k where nearly every row comes k times, as over several epochs; otherwise 1."""
    times = int(np.bincount(counts, minlength=2).argmax())
    return times if times > 1 and (counts % times == 0).mean() >= _NEARLY_ALL else 1


def twin_share(hashes: Hashes) -> float:
    """The share of the rows that repeat another, which estimates how often a new row would."""
    _, counts = np.unique(hashes, return_counts=True)
    copies = copies_of_each(counts) if len(counts) >= ROWS_BEYOND_CHANCE else 1
    return float(counts[counts > copies].sum() / max(len(hashes), 1))


def is_beyond_chance(hits: int, tries: int, chance: float) -> bool:
    expected = tries * chance
    # Neighbouring windows match or miss together, so a mere excess is not enough.
    if hits <= min(3 * expected + 3 * math.sqrt(expected), tries * (chance + 0.6)):
        return False
    return tries * surprise(hits / tries, chance) >= -math.log(RARE)


def surprise(seen: float, chance: float) -> float:
    """By Chernoff's bound, n tries reach the share `seen` at most exp(-n * this) of the time."""
    chance = max(chance, 1e-300)
    misses = (1 - seen) * math.log((1 - seen) / (1 - chance)) if seen < 1 else 0
    return seen * math.log(seen / chance) + misses
