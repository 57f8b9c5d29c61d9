"""Laying pieces of a series over each other where they hold the same steps."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from batchlens.checks.hashing import Hashes, Lookup, SpanHasher
from batchlens.core.arrays import Array, Bools, Ints
from batchlens.core.runtime.progress import allow_cancel
from batchlens.core.stretches import spread

# Comparing this many steps shows whether the windows agree about a column.
_COMPARED = 4096


@dataclass(frozen=True, eq=False)
class Pieces:
    """Stretches of a series, end to end. Each has steps with inputs, then some with none."""

    # For each piece.
    sizes: Ints
    input_sizes: Ints
    # For each step. The first `input_columns` of the values are inputs, and NaN is no value.
    keys: Hashes
    values: Array
    input_columns: int
    # (kinds, steps): numbers that add up where pieces overlap.
    counts: Ints

    @classmethod
    def end_to_end(cls, parts: Sequence["Pieces"]) -> "Pieces":
        return cls(
            np.concatenate([part.sizes for part in parts]),
            np.concatenate([part.input_sizes for part in parts]),
            np.concatenate([part.keys for part in parts]),
            np.concatenate([part.values for part in parts]),
            parts[0].input_columns,
            np.concatenate([part.counts for part in parts], axis=1),
        )

    @cached_property
    def firsts(self) -> Ints:
        return np.asarray(self.sizes.cumsum() - self.sizes)

    @cached_property
    def inputs_left(self) -> Ints:
        """For each step, how many inputs its piece has from there on."""
        ends = (self.firsts + self.input_sizes).repeat(self.sizes)
        return np.asarray(ends - np.arange(len(self.keys)))


@dataclass(frozen=True, eq=False)
class Stitched:
    pieces: Pieces
    # Some pieces led back to themselves, as in a series that repeats itself.
    has_cycle: bool
    # For each column, whether overlapping pieces gave it different values.
    disputed: Bools


def stitched(pieces: Pieces, overlaps: Sequence[int]) -> Stitched:
    """`overlaps` are the fewest steps to share. The longest, and so the safest, comes first."""
    parents, offsets = _links(pieces, overlaps)
    has_cycle = _break_cycles(parents, offsets)
    for _ in range(len(parents).bit_length()):
        offsets, parents = offsets + offsets[parents], parents[parents]
    roots, owners = np.unique(parents, return_inverse=True)
    sizes, input_sizes = np.zeros((2, len(roots)), np.int64)
    np.maximum.at(sizes, owners, offsets + pieces.sizes)
    np.maximum.at(input_sizes, owners, offsets + pieces.input_sizes)
    places = spread((sizes.cumsum() - sizes)[owners] + offsets, pieces.sizes)
    total, split, is_input = int(sizes.sum()), pieces.input_columns, pieces.inputs_left > 0
    values = np.full((total, pieces.values.shape[1]), np.nan, np.float32)
    # Each step is copied once, from the last piece that has it, and has all of it if one does.
    is_whole = is_input & ~np.isnan(pieces.values[:, :split].sum(1))
    inputs = _sources(places, is_whole, total)
    inputs = np.where(inputs < 0, _sources(places, is_input, total), inputs)
    values[inputs >= 0, :split] = pieces.values[inputs[inputs >= 0], :split]
    if split < values.shape[1]:
        later = _sources(places, ~np.isnan(pieces.values[:, split]), total)
        values[later >= 0, split:] = pieces.values[later[later >= 0], split:]
    counts = np.array([np.bincount(places, row, total) for row in pieces.counts], np.int32)
    some = np.linspace(0, len(places) - 1, min(len(places), _COMPARED)).astype(int)
    differing = np.count_nonzero(np.abs(values[places[some]] - pieces.values[some]) > 0, axis=0)
    joined = Pieces(sizes, input_sizes, pieces.keys[inputs], values, split, counts)
    return Stitched(joined, has_cycle, 100 * differing > len(some))


def _sources(places: Ints, has_value: Bools, total: int) -> Ints:
    sources = np.full(total, -1)
    sources[places[has_value]] = np.flatnonzero(has_value)
    return sources


def _links(pieces: Pieces, overlaps: Sequence[int]) -> tuple[Ints, Ints]:
    """For each piece, another in which it begins, and how far in; else itself and 0."""
    firsts, left, hasher = pieces.firsts, pieces.inputs_left, SpanHasher(pieces.keys)
    parents, offsets = np.arange(len(firsts)), np.zeros(len(firsts), np.int64)
    changes = np.append(0, (pieces.keys[1:] != pieces.keys[:-1]).cumsum())
    is_free = np.ones(len(firsts), bool)
    for overlap in overlaps:
        allow_cancel()
        free = np.flatnonzero(is_free & (pieces.input_sizes >= overlap))
        if overlap > 1:  # a flat stretch may lie anywhere
            free = free[changes[firsts[free] + overlap - 1] > changes[firsts[free]]]
        if not len(free):
            continue
        runs, heads = hasher.runs(overlap), firsts[free]
        hits = np.flatnonzero(Lookup(runs[heads]).look(runs) & (left[: len(runs)] >= overlap))
        owners = np.searchsorted(firsts, hits, "right") - 1
        is_head = hits == firsts[owners]
        # Among equal runs, the one whose piece goes on for longest comes first.
        order = np.lexsort((is_head, -left[hits], runs[hits]))
        hits, is_head = hits[order], is_head[order]
        best = hits[np.searchsorted(runs[hits], runs[heads])]
        # The piece that wins there must itself begin inside another.
        if len(inner := hits[~is_head]):
            slots = np.searchsorted(runs[inner], runs[heads]).clip(max=len(inner) - 1)
            best = np.where(best == heads, inner[slots], best)
        shared = np.minimum(left[best], left[heads])
        fits = (best != heads) & (hasher.spans(best, shared) == hasher.spans(heads, shared))
        linked, best = free[fits], best[fits]
        parents[linked] = np.searchsorted(firsts, best, "right") - 1
        offsets[linked], is_free[linked] = best - firsts[parents[linked]], False
    return parents, offsets


def _break_cycles(parents: Ints, offsets: Ints) -> bool:
    """Makes a root of the lowest piece in each. Returns whether there were any."""
    ancestors, lowest = parents, np.arange(len(parents))
    for _ in range(len(parents).bit_length()):
        ancestors, lowest = ancestors[ancestors], np.minimum(lowest, lowest[ancestors])
    roots = lowest[ancestors]
    has_cycle = bool(offsets[roots].any() or (parents[roots] != roots).any())
    parents[roots], offsets[roots] = roots, 0
    return has_cycle
