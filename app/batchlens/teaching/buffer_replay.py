"""A shuffle buffer at any moment of an epoch, worked out from the order that it gave."""

from dataclasses import dataclass, replace

import numpy as np

from batchlens.core.arrays import Ints
from batchlens.core.order.epoch import plan_epoch
from batchlens.core.recipe.settings.batching import Ordering
from batchlens.core.runtime.progress import report_progress

MOST_SLOTS = 200


@dataclass(frozen=True)
class Moment:
    # How many things have gone into the buffer, and how many have come out.
    entered: int
    drawn: int
    # What each of the first `MOST_SLOTS` slots holds.
    slots: list[int | None]


class BufferReplay:
    """The things in the buffer are examples, or batches if the shuffle comes after batching.

    Each tick moves one thing: the buffer fills, then draws and refills alternate, then it empties.
    """

    def __init__(self, count: int, ordering: Ordering) -> None:
        self.count = count
        self.size = min(count, count if ordering.shuffle else max(ordering.shuffle_buffer, 1))
        only_the_shuffle = replace(ordering, drop_last=False, shuffle_stage="examples")
        self.order = plan_epoch(count, None, only_the_shuffle).order
        self._draw_of = np.empty(count, np.int64)
        self._draw_of[self.order] = np.arange(count)
        slots = self._slots()
        shown = np.flatnonzero(slots < MOST_SLOTS)
        slots = slots[shown].astype(np.uint8)
        by_slot = shown[np.argsort(slots, kind="stable")]
        self._tenants = np.split(by_slot, np.cumsum(np.bincount(slots)))[:-1]

    @property
    def ticks(self) -> int:
        return 2 * self.count

    def at(self, tick: int) -> Moment:
        entered = min(tick, (tick + self.size) // 2, self.count)
        drawn = tick - entered
        slots: list[int | None] = []
        for tenants in self._tenants:
            arrived = tenants[: np.searchsorted(tenants, entered)]
            is_held = len(arrived) and self._draw_of[arrived[-1]] >= drawn
            slots.append(int(arrived[-1]) if is_held else None)
        return Moment(entered, drawn, slots)

    def _slots(self) -> Ints:
        """Each thing took the slot of the one drawn before it came; follow that to the first."""
        slots = np.concatenate([np.arange(self.size), self.order[: self.count - self.size]])
        slots = slots.astype(np.min_scalar_type(self.count))
        while self.size > 1 and slots.max() >= self.size:
            report_progress("Replaying the shuffle")
            slots = slots[slots]
        return slots if self.size > 1 else np.zeros_like(slots)
