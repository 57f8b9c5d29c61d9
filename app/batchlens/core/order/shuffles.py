"""Two ways to shuffle the numbers up to `count`.

Both give the order a piece at a time, so that its start is known long before its end.
"""

from collections.abc import Iterator

import numpy as np

from batchlens.core.arrays import CACHED_ROWS, Ints

# More than this many are first dealt onto piles.
MOST_SHUFFLED_AT_ONCE = 1_000_000
PILES = 32


def full_shuffle(count: int, random: np.random.Generator) -> Iterator[Ints]:
    """Every order is equally likely, also when dealing at random and shuffling each pile."""
    if count <= MOST_SHUFFLED_AT_ONCE:
        yield random.permutation(count)
        return
    pile_of_item = random.integers(PILES, size=count, dtype=np.uint8)
    for pile in range(PILES):
        yield random.permutation(np.flatnonzero(pile_of_item == pile))


def buffer_shuffle(count: int, size: int, random: np.random.Generator) -> Iterator[Ints]:
    """The order in which `count` items leave a shuffle buffer that holds `size`.

    The buffer is filled; then each draw takes a random slot, and the next item refills it.
    An item can so move at most `size - 1` places earlier, but any distance later.
    """
    buffer = np.arange(min(size, count))
    for first in range(size, count, CACHED_ROWS):
        slots = random.integers(size, size=min(CACHED_ROWS, count - first))
        # A draw takes whatever the previous draw from its slot put there. Listing the draws by
        # slot, in order of time, finds that without a loop.
        by_slot = np.argsort(slots.astype(np.min_scalar_type(size)), kind="stable")
        slots, refills = slots[by_slot], first + by_slot
        follows = slots[1:] == slots[:-1]
        taken = buffer[slots]
        taken[1:][follows] = refills[:-1][follows]
        is_last = np.append(~follows, True)
        buffer[slots[is_last]] = refills[is_last]
        drawn = np.empty_like(taken)
        drawn[by_slot] = taken
        yield drawn
    yield random.permutation(buffer)
