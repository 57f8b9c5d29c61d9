"""How often a series repeats itself with no leak, as one of small counts does."""

import math
from dataclasses import dataclass

import numpy as np

from batchlens.checks.hashing import Hashes
from batchlens.core.arrays import Array, Ints

ROWS_BEYOND_CHANCE = 16
_NEARLY_ALL = 0.8
_SAMPLED = 64
# Runs may repeat this many times more often, in all, than the training rows happened to show.
_UNSEEN_REPEATS = 8
_ODDS_AGAINST_CHANCE = 1000


@dataclass(frozen=True)
class Coincidence:
    """The chances that two steps are equal."""

    unrelated: float = 0
    # Two steps of one window, and the two after a pair of equal ones.
    near: float = 0
    onward: float = 0

    @classmethod
    def of(cls, series: Array) -> "Coincidence":
        """`series` is (windows, steps)."""
        _, counts = np.unique(series[:, -1], return_counts=True)
        values = len(np.unique(series))
        # Windows overlap, but each brings a new step, so fewer values than windows are repeats.
        at_least = 1 / values if values < len(series) else 0
        unrelated = max(float(counts @ (counts - 1)) / len(series) ** 2, at_least)
        sample = series[:_SAMPLED, :_SAMPLED]
        near = max(_equal_pairs(sample), unrelated)
        return cls(unrelated, near, max(near, _equal_pairs(np.diff(sample))))

    def of_finding_a_run(self, length: int, own: Hashes) -> float:
        """The chance that an unrelated run is among the training rows, whose runs are `own`."""
        rows = max(len(own), 1)
        seen = twin_share(own)
        # A few rows may not repeat among themselves even where there are few values to take.
        independent = 1 - (1 - self.unrelated**length) ** rows
        drifting = 1 - (1 - self.near * self.onward ** (length - 1)) ** (rows + length)
        return max(seen, independent, min(drifting, seen + _UNSEEN_REPEATS / rows))


def copies_of_each(counts: Ints) -> int:
    """k where nearly every row comes k times, as over several epochs; otherwise 1."""
    times = int(np.bincount(counts, minlength=2).argmax())
    return times if times > 1 and (counts % times == 0).mean() >= _NEARLY_ALL else 1


def twin_share(hashes: Hashes) -> float:
    """The share of the rows that repeat another, which estimates how often a new row would."""
    _, counts = np.unique(hashes, return_counts=True)
    copies = copies_of_each(counts) if len(counts) >= ROWS_BEYOND_CHANCE else 1
    return float(counts[counts > copies].sum() / max(len(hashes), 1))


def _equal_pairs(rows: Array) -> float:
    """The share of the pairs within a row that are equal."""
    one, other = np.triu_indices(rows.shape[1], 1)
    return float((rows[:, one] == rows[:, other]).mean()) if len(one) and len(rows) else 0


def is_beyond_chance(hits: int, tries: int, chance: float) -> bool:
    expected = tries * chance
    # Neighbouring windows match or miss together, so a mere excess is not enough.
    if hits <= min(3 * expected + 3 * math.sqrt(expected), tries * (chance + 0.6)):
        return False
    return tries * surprise(hits / tries, chance) >= math.log(_ODDS_AGAINST_CHANCE)


def surprise(seen: float, chance: float) -> float:
    """By Chernoff's bound, n tries reach the share `seen` at most exp(-n * this) of the time."""
    chance = max(chance, 1e-300)
    misses = (1 - seen) * math.log((1 - seen) / (1 - chance)) if seen < 1 else 0
    return seen * math.log(seen / chance) + misses
