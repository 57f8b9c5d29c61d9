"""A column of many series that is not spelled out, as its values stand only once in the file."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from batchlens.core.arrays import Array, Ints
from batchlens.core.stretches import spread


@dataclass(frozen=True, eq=False)
class SharedColumn(NDArrayOperatorsMixin):
    """Series i has the rows from `edges[i]`, and they take `values` from `firsts[i]` on.

    With time across the header, the series share its times, and the rows of one share their line.
    """

    values: Array
    firsts: Ints
    edges: Ints
    # 0 where all the rows of a series have one value.
    stride: int = 1

    @classmethod
    def by_series(cls, values: Array, edges: Ints) -> "SharedColumn":
        return cls(values, np.arange(len(values)), edges, stride=0)

    def __len__(self) -> int:
        return int(self.edges[-1])

    def __getitem__(self, rows: Ints | slice | int | np.integer[Any]) -> Any:
        if isinstance(rows, slice):
            rows = np.arange(*rows.indices(len(self)))
        rows = np.where(rows < 0, rows + len(self), rows)
        series = self.edges.searchsorted(rows, side="right") - 1
        return self.values[self.firsts[series] + (rows - self.edges[series]) * self.stride]

    def __array__(self, dtype: object = None, copy: object = None) -> Array:
        counts = np.diff(self.edges)
        if not self.stride:
            return self.values[self.firsts].repeat(counts)
        slices = map(slice, self.firsts.tolist(), (self.firsts + counts).tolist())
        return np.concatenate([self.values[some] for some in slices])

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, /, *inputs: Any, **options: Any) -> Any:
        """Arithmetic spells out its result; with a single number, only that."""
        is_plain = method == "__call__" and ufunc.nout == 1 and not options
        if is_plain and all(one is self or np.size(one) == 1 for one in inputs):
            pooled = (self.values if one is self else one for one in inputs)
            return np.asarray(replace(self, values=ufunc(*pooled)))
        arrays = (np.asarray(one) if isinstance(one, SharedColumn) else one for one in inputs)
        return getattr(ufunc, method)(*arrays, **options)

    def sorted(self) -> "SharedColumn":
        """For `values` that ascend."""
        begun, ended = (
            np.bincount(places, minlength=len(self.values) + 1)
            for places in (self.firsts, self.firsts + np.diff(self.edges))
        )
        return self.by_series(self.values, np.append(0, (begun - ended).cumsum()[:-1].cumsum()))

    def view(self, dtype: type[np.generic]) -> "SharedColumn":
        return replace(self, values=self.values.view(dtype))

    def rows_stepping_to(self, places: Ints) -> tuple[Ints, Ints]:
        """The rows at ascending `places` of `values` that begin no series; which place each has."""
        low = places.searchsorted(self.firsts, side="right")
        counts = places.searchsorted(self.firsts + np.diff(self.edges)) - low
        which = spread(low, counts)
        return places[which] + (self.edges[:-1] - self.firsts).repeat(counts), which
