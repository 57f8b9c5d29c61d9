"""64-bit fingerprints of rows and of runs of steps."""

from collections.abc import Container

import numpy as np
from numpy.typing import NDArray

from batchlens.checks.rows import CheckedRows
from batchlens.core.arrays import CACHED_ROWS, Array, Bools, Ints
from batchlens.core.batch import Axis, Field, Role
from batchlens.core.batch.steps import by_step, find_real_steps
from batchlens.core.runtime.progress import allow_cancel
from batchlens.core.stretches import spread

Hashes = NDArray[np.uint64]

_ODD = np.uint64(0x9E3779B97F4A7C15)
_ODD_INVERSE = np.uint64(pow(int(_ODD), -1, 2**64))
_HALF = np.uint64(32)
# A hash's top bits index a table that rules out nearly all hashes before any search.
_SIEVE_BITS = 20
_CONTENT = (Role.IDS, Role.VALUES, Role.DECODER_IDS, Role.LABELS, Role.TARGETS, Role.CLASSES)


def scrambled(values: Array) -> Hashes:
    if values.dtype.kind == "f":
        values = np.asarray(values, np.float32, order="C").view(np.uint32)
    mixed = values.astype(np.uint64)
    mixed += np.uint64(1)
    mixed *= _ODD
    mixed ^= mixed >> _HALF
    return mixed


def step_hashes(values: Array) -> Hashes:
    """One for all the features of each step, which lie along the last axis."""
    weights = scrambled(np.arange(values.shape[-1])) | np.uint64(1)
    return scrambled(scrambled(values + 0.0) @ weights)  # -0.0 is 0.0


def run_hashes(series: Array, length: int) -> Hashes:
    """One for each run of `length` steps in each row of (rows, steps)."""
    # A polynomial hash from running sums, which wrap around, so any length costs the same.
    steps = series.shape[1]
    sums = np.zeros((len(series), steps + 1), np.uint64)
    np.cumsum(scrambled(series) * np.full(steps, _ODD).cumprod(), axis=1, out=sums[:, 1:])
    runs = sums[:, length:] - sums[:, :-length]
    runs *= np.full(runs.shape[1], _ODD_INVERSE).cumprod()
    return runs


class SpanHasher:
    """The same hash for spans of one long row, at any places and of any lengths."""

    def __init__(self, keys: Hashes) -> None:
        self._sums = np.append(np.uint64(0), (keys * np.full(len(keys), _ODD).cumprod()).cumsum())
        self._inverses = np.full(len(keys), _ODD_INVERSE).cumprod()

    def runs(self, length: int) -> Hashes:
        runs = self._sums[length:] - self._sums[:-length]
        return np.asarray(runs * self._inverses[: len(runs)])

    def spans(self, starts: Ints, lengths: Ints) -> Hashes:
        sums = self._sums[starts + lengths] - self._sums[starts]
        return np.asarray(sums * self._inverses[starts])


def distinct(hashes: Hashes) -> Hashes:
    """Sorted. Several times faster than `np.unique` on values as scattered as these."""
    ordered = np.sort(hashes, axis=None)
    return np.concatenate([ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]])


class Lookup:
    """Counts how often each of some hashes comes by."""

    def __init__(self, hashes: Hashes) -> None:
        self._wanted = distinct(hashes)
        self._counts = np.zeros(len(self._wanted), np.int64)
        self._sieve = np.zeros(2**_SIEVE_BITS, bool)
        self._sieve[self._wanted >> (64 - _SIEVE_BITS)] = True

    def look(self, hashes: Hashes) -> Bools:
        matches: Bools = self._sieve[(hashes >> (64 - _SIEVE_BITS)).view(np.int64)]
        likely = hashes[matches]
        slots = np.searchsorted(self._wanted, likely).clip(max=len(self._wanted) - 1)
        exact = self._wanted[slots] == likely
        np.add.at(self._counts, slots[exact], 1)
        matches[matches.copy()] = exact
        return matches

    def counts(self, wanted: Hashes) -> Ints:
        return self._counts[np.searchsorted(self._wanted, wanted)]


def span_hashes(codes: Ints, starts: Ints, lengths: Ints) -> Hashes:
    """One for each `codes[start : start + length]`."""
    hashes = scrambled(lengths)
    for at in (starts, starts + lengths // 2, starts + lengths - 1):
        hashes = hashes * _ODD + scrambled(codes.take(at, mode="clip") * (lengths > 0))
    # Three tokens tell most rows apart, so only the rest are read in full.
    alike = np.flatnonzero(has_twin(hashes))
    for rows in np.array_split(alike, int(lengths[alike].sum()) // CACHED_ROWS + 1):
        allow_cancel()
        sizes = lengths[rows]
        steps = spread(np.zeros_like(sizes), sizes)
        tokens = scrambled(codes.take(starts[rows].repeat(sizes) + steps))
        sums = np.cumsum(np.append(np.uint64(0), scrambled(tokens + scrambled(steps) * _ODD)))
        hashes[rows] += np.diff(sums[np.append(0, sizes.cumsum())])
    return hashes


def has_twin(hashes: Hashes) -> Bools:
    ordered = np.sort(hashes)
    return Lookup(ordered[1:][ordered[1:] == ordered[:-1]]).look(hashes)


def content_roles(rows: CheckedRows) -> set[Role]:
    """The roles of the fields that tell one example from another."""
    return {field.role for field in rows.whole.fields if _is_content(field, rows)}


def _is_content(field: Field, rows: CheckedRows) -> bool:
    if Axis.BATCH not in field.axes or (field.role, rows.facts.task) == (Role.LABELS, "masked-lm"):
        return False
    return field.role in _CONTENT


def row_hashes(rows: CheckedRows, roles: Container[Role] = tuple(Role)) -> Hashes:
    """The same for the same example, whatever its padding and the order of its roles."""
    hashes = np.zeros(rows.count, np.uint64)
    for field in sorted(rows.whole.fields, key=lambda field: field.role):
        if field.role not in roles or not _is_content(field, rows):
            continue
        values = by_step(field) if Axis.STEP in field.axes else field.batch_first[:, None]
        if len(values) != rows.count or not values.size:
            continue
        if field.role is Role.LABELS and rows.facts.is_causal:
            # They repeat the inputs, and add only how much of them is trained.
            values = np.count_nonzero(_labelled(values, rows), tuple(range(1, values.ndim)))
            hashes = hashes * _ODD + scrambled(values)
            continue
        steps = scrambled(values)
        if steps.ndim > 2:
            steps = steps.reshape(*steps.shape[:2], -1)
            steps = steps @ (scrambled(np.arange(steps.shape[2])) | np.uint64(1))
        if field.role is Role.LABELS and values.ndim == 2:
            kept = _labelled(values, rows)
        elif field is rows.input:
            kept = rows.real
        elif field.role is Role.IDS and Axis.STEP in field.axes:
            kept = find_real_steps(rows.whole, field, rows.facts)[0]
            if rows.block.widens:
                kept &= np.arange(kept.shape[1]) < rows.block.widths_of(field)[:, None]
        elif field.role is Role.DECODER_IDS and values.ndim == 2:
            kept = values != rows.facts.pad_id
        else:
            kept = rows.real if steps.shape == rows.real.shape else np.ones(steps.shape, bool)
        weights = scrambled(np.arange(steps.shape[1] + 1)) | np.uint64(1)
        steps *= kept
        if (kept[:, 1:] > kept[:, :-1]).any():  # a step is weighted by its place among the kept
            sums = np.einsum("rs,rs->r", steps, weights[kept.cumsum(1)])
        else:
            sums = steps @ weights[1:]
        hashes = hashes * _ODD + sums
    return hashes


def _labelled(labels: Array, rows: CheckedRows) -> Bools:
    kept: Bools = labels != rows.facts.ignore_id
    return kept if rows.facts.pad_id is None else kept & (labels != rows.facts.pad_id)
