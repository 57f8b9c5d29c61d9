"""Which features are exact linear functions of a target's later values.

Each feature is fitted on the target's values around it, the earliest first. One that the earlier
values fit badly and the later ones fit exactly was computed from them.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from batchlens.checks.hashing import run_hashes
from batchlens.core.arrays import Array, Floats, Ints
from batchlens.core.runtime.progress import allow_cancel

# How many steps to look ahead: the first that the rows allow. Twice as many are looked back.
REACHES = (168, 48, 24, 12, 6, 3, 1)
_SHORT_REACH, _SPARE_ROWS = 12, 6
# A fit is exact within rounding, which may come to this share of a feature's deviation.
_FLOAT32, _ROUNDED = 2e-7, 0.03
# The earlier values alone must fit this many times worse.
_WORSE = 5
_FEWEST_CHANGES = 6
_AT_ONCE, _MOST_FITS = 256, 64


class IndexedByRows(Protocol):
    def __getitem__(self, rows: Ints, /) -> Array: ...


class Lead(NamedTuple):
    feature: int
    # The latest step of the target that it needs, counted from its own.
    offset: int
    rows: int


def find_leads(
    target: Array,
    edges: Ints,
    features: Sequence[IndexedByRows],
    known: int = 0,
    most: int = REACHES[0],
) -> list[Lead]:
    """Series i has the rows from edges[i] to edges[i + 1]. Offsets up to `known` are allowed."""
    leads = list(_Fitter(target, edges, features, known, most).leads())
    if not leads and len(edges) > 2:  # each series may have a scale of its own
        longest = int(np.diff(edges).argmax())
        leads = list(_Fitter(target, edges[longest : longest + 2], features, known, most).leads())
    return leads


class _Fitter:
    def __init__(
        self, target: Array, edges: Ints, features: Sequence[IndexedByRows], known: int, most: int
    ) -> None:
        self._target, self._features, self._known = target, features, known
        self._reaches = [reach for reach in REACHES if reach <= most]
        holes = np.flatnonzero(~np.isfinite(target[edges[0] : edges[-1]])) + edges[0]
        # The unbroken stretches of the target.
        self._firsts = np.sort(np.append(edges[:-1], holes + 1))
        self._stops = np.sort(np.append(edges[1:], holes))
        self._fits = self._refits = 0

    def leads(self) -> Iterator[Lead]:
        for first in range(0, len(self._features), _AT_ONCE):
            yield from self._leads(range(len(self._features))[first : first + _AT_ONCE])

    def _leads(self, chosen: range) -> Iterator[Lead]:
        most = REACHES[0]
        for reach in self._reaches:
            if reach > most:
                continue
            offsets = np.arange(min(self._known, 0) - 2 * reach, reach + 1)
            needed = 3 * len(offsets) // 2 + _SPARE_ROWS
            rows = self._rows(offsets, 2 * needed + 64)
            if len(rows) < needed or self._fits == _MOST_FITS:
                continue
            values = np.column_stack([self._features[i][rows] for i in chosen]).astype(np.float64)
            is_whole = np.isfinite(values).all(1)
            if is_whole.sum() >= needed:
                around = self._target[rows[is_whole, None] + offsets].astype(np.float64)
                # Rows that repeat would let any fit be exact.
                _, once = np.unique(run_hashes(around, len(offsets)), return_index=True)
                if len(once := np.sort(once)) >= needed:
                    self._fits += 1
                    yield from self._fitted(around[once], values[is_whole][once], offsets, chosen)
                    # A long fit bends to a few odd rows, which stand out from a short one.
                    most = _SHORT_REACH if reach > _SHORT_REACH else 0
            elif len(chosen) > 1:  # one feature's holes must not hide another
                yield from self._leads(chosen[: len(chosen) // 2])
                yield from self._leads(chosen[len(chosen) // 2 :])
                return

    def _rows(self, offsets: Ints, most: int) -> Ints:
        """Rows with the target known at all the offsets, spread evenly."""
        firsts = self._firsts - offsets[0]
        counts = np.maximum(self._stops - offsets[-1] - firsts, 0)
        total, ends = int(counts.sum()), counts.cumsum()
        numbers = np.linspace(0, total - 1, min(total, most)).astype(int)
        stretch = np.searchsorted(ends, numbers, "right")
        return np.asarray(firsts[stretch] + numbers - (ends - counts)[stretch])

    def _fitted(
        self, around: Floats, values: Floats, offsets: Ints, chosen: range
    ) -> Iterator[Lead]:
        allow_cancel()
        allowed = int(np.count_nonzero(offsets <= self._known))
        errors, residuals = _errors(around, values)
        # A few odd rows, such as filled holes, spoil a fit that is exact elsewhere.
        typical = 4 * np.median(np.abs(residuals), axis=0)
        gains = errors[allowed] > 1.5 * np.minimum(errors[-1], typical)
        has_odd = (np.abs(residuals).max(0) > 6 * errors[-1]) & (offsets[-1] <= _SHORT_REACH)
        for index in (*np.flatnonzero(gains), *np.flatnonzero(has_odd & ~gains)):
            own, kept = errors[:, index], np.arange(len(values))
            left = residuals[:, index]
            for _ in range(3):
                offset = _exact_from(own, allowed, values[kept, index], around[kept, allowed - 1])
                if offset is not None:
                    yield Lead(chosen[index], int(offsets[offset]), len(kept))
                    break
                room = len(kept) - 4 * len(offsets) // 3 - _SPARE_ROWS
                odd = np.abs(left) > 3 * left.std()
                if not 0 < odd.sum() < room or self._refits == _MOST_FITS:
                    break
                self._refits, kept = self._refits + 1, kept[~odd]
                own, left = (a[:, 0] for a in _errors(around[kept], values[kept, index, None]))


def _errors(around: Floats, values: Floats) -> tuple[Floats, Floats]:
    """Row k has each feature's error with the first k offsets. Also the whole fit's residuals."""
    around, values = around - around.mean(0), values - values.mean(0)
    basis = np.linalg.qr(around).Q
    explained = basis.T @ values
    residuals = values - basis @ explained
    squares = np.vstack([explained**2, (residuals**2).sum(0)])[::-1].cumsum(0)[::-1]
    return np.sqrt(squares / (len(values) - 1 - np.arange(len(squares)))[:, None]), residuals


def _exact_from(errors: Floats, allowed: int, feature: Floats, target: Floats) -> int | None:
    """Which offset makes the fit exact, if that is none of the allowed ones."""
    deviation = feature.std()
    if np.count_nonzero(np.diff(feature)) < _FEWEST_CHANGES:
        return None
    gain = deviation / target.std()
    floor = _FLOAT32 * (np.abs(feature).max() + gain * np.abs(target).max())
    rounding = _resolution(feature) + gain * _resolution(target)
    error = max(errors[-1], floor)
    if error > floor + min(rounding / 2, _ROUNDED * deviation) or errors[allowed] < _WORSE * error:
        return None
    return int(np.argmax(errors[1:] <= 1.25 * error))


def _resolution(values: Floats) -> float:
    gaps = np.diff(np.unique(values))
    return float(gaps.min()) if len(gaps) else 0.0
