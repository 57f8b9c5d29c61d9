"""Laying pieces of a series over each other where they hold the same steps.

Equal steps may also be a coincidence. Coincidences show themselves: the same run of steps is
found twice, with different steps beside it. So such runs join nothing, and their share says how
often a run of that length matches by chance.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from batchlens.checks.hashing import Hashes, Lookup, SpanHasher, distinct, scrambled
from batchlens.core.arrays import Array, Bools, Floats, Ints
from batchlens.core.runtime.progress import allow_cancel
from batchlens.core.stretches import spread

# Comparing this many steps shows whether the windows agree about a column.
_COMPARED = 4096
# The joins of one length are made if there are this many times more than chance gives.
_BEYOND_CHANCE = 5
_NEIGHBOUR_BITS = np.uint64(16)


@dataclass(frozen=True, eq=False)
class Pieces:
    """Stretches of a series, end to end. Each has steps with keys, then some with none."""

    # For each piece. One that loops leads back to itself, as a periodic series does.
    sizes: Ints
    keyed_sizes: Ints
    loops: Bools
    # For each step. The first `input_columns` of the values are inputs, and NaN is no value.
    keys: Hashes
    values: Array
    input_columns: int
    # (2 parts, kinds, steps): numbers that add up where pieces overlap.
    counts: Ints
    # A number for where each step came from, of which the lowest is kept.
    origins: Ints
    # What a step of both parts adds to the evidence against a coincidence, in nats; else NaN.
    evidence: Floats
    # For each column, whether overlapping pieces gave it different values.
    disputed: Bools

    @classmethod
    def end_to_end(cls, parts: Sequence["Pieces"]) -> "Pieces":
        return cls(
            np.concatenate([part.sizes for part in parts]),
            np.concatenate([part.keyed_sizes for part in parts]),
            np.concatenate([part.loops for part in parts]),
            np.concatenate([part.keys for part in parts]),
            np.concatenate([part.values for part in parts]),
            parts[0].input_columns,
            np.concatenate([part.counts for part in parts], axis=2),
            np.concatenate([part.origins for part in parts]),
            np.concatenate([part.evidence for part in parts]),
            np.logical_or.reduce([part.disputed for part in parts]),
        )

    def only(self, kept: Bools) -> "Pieces":
        steps = kept.repeat(self.sizes)
        return Pieces(
            self.sizes[kept],
            self.keyed_sizes[kept],
            self.loops[kept],
            self.keys[steps],
            self.values[steps],
            self.input_columns,
            self.counts[..., steps],
            self.origins[steps],
            self.evidence[steps],
            self.disputed,
        )

    @cached_property
    def firsts(self) -> Ints:
        return np.asarray(self.sizes.cumsum() - self.sizes)

    @cached_property
    def keys_left(self) -> Ints:
        """For each step, how many keys its piece has from there on."""
        ends = (self.firsts + self.keyed_sizes).repeat(self.sizes)
        return np.asarray(ends - np.arange(len(self.keys)))

    @cached_property
    def hasher(self) -> SpanHasher:
        return SpanHasher(self.keys)

    def ambiguous(self, length: int) -> tuple[Hashes, float, int]:
        """The runs that have several neighbours, their share, and how many runs have any."""
        starts = np.flatnonzero(self.keys_left > length)
        runs, found, count = self.hasher.runs(length), [], 0
        for own, neighbours in ((starts, starts + length), (starts + 1, starts)):
            # One sort brings the neighbours of each run together.
            beside = scrambled(self.keys[neighbours]) >> (np.uint64(64) - _NEIGHBOUR_BITS)
            pairs = distinct(runs[own] << _NEIGHBOUR_BITS | beside) >> _NEIGHBOUR_BITS
            found.append(pairs[1:][pairs[1:] == pairs[:-1]] << _NEIGHBOUR_BITS)
            count = max(len(pairs), 1)
        # A coincidence stays hidden where the steps beside it are equal too.
        changes = np.count_nonzero(self.keys[starts + length] != self.keys[starts + length - 1])
        share = sum(map(len, found)) / count * len(starts) / max(int(changes), 1)
        return np.concatenate(found), min(share, 1), count

    def chance_of_a_match(self, length: int) -> float:
        """That `length` steps from elsewhere equal some of these."""
        chance = 1.0
        # What is too rare to be seen follows from shorter runs, which would have to go on.
        for shorter in sorted({max(length * quarters // 4, 1) for quarters in range(1, 5)})[::-1]:
            _, share, count = self.ambiguous(shorter)
            chance = min(chance, count * ((share or 1 / count) / count) ** (length / shorter))
            if share:
                break
        return chance


def stitched(pieces: Pieces, most: int, least: int, *, by_targets: bool = False) -> Pieces:
    """Joins those that share `most` steps, which is the safest, and so on down to `least`.

    The keys are those of the inputs, unless `by_targets` says that they go on over the horizon.
    """
    overlap = most
    while overlap >= least:
        allow_cancel()
        if links := _links(pieces, overlap):
            pieces = _merged(pieces, *links)
            is_shared = pieces.counts.any(1).all(0)
            if (is_new := is_shared & np.isnan(pieces.evidence)).any():
                # A step that repeats the one before it says little.
                changes = np.append(True, pieces.keys[1:] != pieces.keys[:-1])
                rate = changes[pieces.keys_left > 0].mean()
                tells = changes & (by_targets | pieces.counts[:, 0].all(0))
                worth = tells * -math.log(pieces.chance_of_a_match(overlap)) / (overlap * rate)
                # So does the first shared step, if a value may just last from part to part.
                limit = np.where(np.roll(is_shared, 1), np.inf, -np.log1p(-rate))
                pieces.evidence[is_new] = np.minimum(worth, limit)[is_new]
        overlap = 3 * overlap // 4
    return pieces


def _links(pieces: Pieces, overlap: int) -> tuple[Ints, Ints] | None:
    """For each piece, another in which it begins, and how far in; else itself and 0."""
    firsts, left, hasher = pieces.firsts, pieces.keys_left, pieces.hasher
    heads = firsts[(pieces.keyed_sizes >= overlap) & ~pieces.loops]
    if not len(heads):
        return None
    runs = hasher.runs(overlap)
    hits = np.flatnonzero(Lookup(runs[heads]).look(runs) & (left[: len(runs)] >= overlap))
    if len(hits) == len(distinct(runs[heads])):
        return None
    ambiguous, share, count = pieces.ambiguous(overlap)
    is_ambiguous = Lookup(ambiguous).look(runs[hits] << _NEIGHBOUR_BITS)
    hits, tries = hits[~is_ambiguous], len(heads)
    is_first = np.zeros(len(left), bool)
    is_first[firsts] = True
    heads = np.intersect1d(heads, hits[is_first[hits]], assume_unique=True)
    if not len(heads):
        return None
    # Among equal runs, the one whose piece goes on for longest comes first.
    hits = hits[np.lexsort((is_first[hits], -left[hits], runs[hits]))]
    best = hits[np.searchsorted(runs[hits], runs[heads])]
    # The piece that wins there must itself begin inside another.
    if len(inner := hits[~is_first[hits]]):
        slots = np.searchsorted(runs[inner], runs[heads]).clip(max=len(inner) - 1)
        best = np.where((best == heads) & (runs[inner[slots]] == runs[heads]), inner[slots], best)
    shared = np.minimum(left[best], left[heads])
    fits = (best != heads) & (hasher.spans(best, shared) == hasher.spans(heads, shared))
    # A match by chance joins two pieces only where one of them ends.
    chances = tries * min(tries * (overlap // 3 + 1) / count, 1) * _BEYOND_CHANCE
    joins = int(fits.sum())
    is_plain = joins > chances * (share + 1 / count)
    if not (is_plain or (joins and joins > chances * pieces.chance_of_a_match(overlap))):
        return None
    linked, best = np.searchsorted(firsts, heads[fits]), best[fits]
    parents, offsets = np.arange(len(firsts)), np.zeros(len(firsts), np.int64)
    parents[linked] = np.searchsorted(firsts, best, "right") - 1
    offsets[linked] = best - firsts[parents[linked]]
    return parents, offsets


def _break_cycles(parents: Ints, offsets: Ints) -> Bools:
    """Makes a root of the lowest piece in each. Returns the pieces that led into one."""
    ancestors, lowest = parents, np.arange(len(parents))
    for _ in range(len(parents).bit_length()):
        ancestors, lowest = ancestors[ancestors], np.minimum(lowest, lowest[ancestors])
    roots = lowest[ancestors]
    loops = (offsets[roots] > 0) | (parents[roots] != roots)
    parents[roots], offsets[roots] = roots, 0
    return np.asarray(loops)


def _merged(pieces: Pieces, parents: Ints, offsets: Ints) -> Pieces:
    loops = _break_cycles(parents, offsets) | pieces.loops
    for _ in range(len(parents).bit_length()):
        offsets, parents = offsets + offsets[parents], parents[parents]
    roots, owners = np.unique(parents, return_inverse=True)
    sizes, keyed_sizes = np.zeros((2, len(roots)), np.int64)
    np.maximum.at(sizes, owners, offsets + pieces.sizes)
    np.maximum.at(keyed_sizes, owners, offsets + pieces.keyed_sizes)
    places = spread((sizes.cumsum() - sizes)[owners] + offsets, pieces.sizes)
    total, split = int(sizes.sum()), pieces.input_columns

    def sources(has_value: Bools) -> Ints:
        found = np.full(total, -1)
        found[places[has_value]] = np.flatnonzero(has_value)
        return found

    # Each step is copied once, from the last piece that has it, and has all of it if one does.
    values = np.full((total, pieces.values.shape[1]), np.nan, np.float32)
    inputs = sources(~np.isnan(pieces.values[:, :split].sum(1)))
    inputs = np.where(inputs < 0, sources(pieces.counts[:, 0].sum(0) > 0), inputs)
    values[inputs >= 0, :split] = pieces.values[inputs[inputs >= 0], :split]
    if split < values.shape[1]:
        later = sources(~np.isnan(pieces.values[:, split]))
        values[later >= 0, split:] = pieces.values[later[later >= 0], split:]
    counts = [[np.bincount(places, kind, total) for kind in part] for part in pieces.counts]
    origins, evidence = np.full(total, np.iinfo(np.int64).max), np.full(total, np.nan)
    np.minimum.at(origins, places, pieces.origins)
    is_shared = ~np.isnan(pieces.evidence)
    evidence[places[is_shared]] = pieces.evidence[is_shared]
    some = np.linspace(0, len(places) - 1, min(len(places), _COMPARED)).astype(int)
    differing = np.count_nonzero(np.abs(values[places[some]] - pieces.values[some]) > 0, axis=0)
    return Pieces(
        sizes,
        keyed_sizes,
        np.bincount(owners, loops) > 0,
        pieces.keys[sources(pieces.keys_left > 0)],
        values,
        split,
        np.array(counts, np.int32),
        origins,
        evidence,
        pieces.disputed | (100 * differing > len(some)),
    )
