"""How near some columns come to what a scaler makes of them."""

from dataclasses import dataclass

import numpy as np

from batchlens.core.arrays import Array, Bools, Floats, Ints

INEXACT, _FLOAT32 = 1e-3, 1e-7


@dataclass(frozen=True, eq=False)
class Moments:
    """Of several sets of values at once."""

    count: Floats
    total: Floats
    squares: Floats

    @classmethod
    def of(cls, values: Array, weights: Array, firsts: Ints) -> "Moments":
        """(pieces, columns), for pieces of (steps, columns) that begin at `firsts`."""
        sums = np.zeros((3, len(firsts), values.shape[1]))
        for index, column in enumerate(values.T):
            is_known = np.isfinite(column)
            terms, known = (weights * is_known).astype(np.float64), np.where(is_known, column, 0)
            for power in sums:
                power[:, index] = np.add.reduceat(terms, firsts)
                terms *= known
        return cls(*sums)

    def pooled(self, chosen: Bools | slice = slice(None)) -> "Moments":
        """The chosen sets along the first axis, as one."""
        return Moments(*(part[chosen].sum(0) for part in (self.count, self.total, self.squares)))

    def only(self, chosen: Bools) -> "Moments":
        return Moments(self.count[chosen], self.total[chosen], self.squares[chosen])

    def running(self) -> "Moments":
        """Each set along the first axis with all those before it."""
        return Moments(*(part.cumsum(0) for part in (self.count, self.total, self.squares)))

    @np.errstate(all="ignore")
    def off_standard(self) -> Floats:
        """How far from mean 0 and deviation 1, be it the population's or the sample's."""
        mean = self.total / self.count
        spread = np.maximum(self.squares - self.count * mean**2, 0)
        deviations = np.sqrt([spread / self.count, spread / (self.count - 1)])
        off = np.maximum(np.abs(mean), np.abs(deviations - 1).min(0))
        return np.where(self.count < 4, np.inf, off.clip(min=_FLOAT32))

    def off_but_for_one_step(self) -> Floats:
        """The step that brings the mean to 0 may also bring the deviation to exactly 1."""
        excess = self.squares + self.total**2 - self.count
        fits = np.minimum(np.abs(excess - 1), np.abs(excess)) < np.minimum(
            self.count / 1e6, INEXACT
        )
        return np.where(
            fits & (self.total % 1 > 0) & (self.count >= 4), _FLOAT32, self.off_standard()
        )
