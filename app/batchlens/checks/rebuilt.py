"""The series behind a run's windows, which overlap and come in any order."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from batchlens.checks.blocks import blocks_of
from batchlens.checks.hashing import SpanHasher, distinct, has_twin, scrambled
from batchlens.checks.rows import CheckedRows
from batchlens.checks.stitching import Pieces, stitched
from batchlens.checks.windows import Thread, WindowColumn, Windows
from batchlens.core.arrays import Array, Bools, Ints
from batchlens.core.batch import Batch, Role
from batchlens.core.batch.features import TARGET
from batchlens.core.captured.feed import CapturedFeed
from batchlens.core.runtime.progress import report_progress

_MOST_BYTES, _WAITING_BYTES = 2**28, 2**23
# Without held-out data, this much of the windows shows how the features are made.
_SAMPLE_BYTES = 2**23
_SAFE_OVERLAP, _LEAST_OVERLAP = 32, 3
_STEPS_COMPARED = 256
# Shares of the steps that differ from each other. The more do, the fewer match by chance.
_MANY, _NEARLY_ALL = 0.4, 0.9


class Coverage(NamedTuple):
    """For each step, what the windows of one part do with it."""

    # How many have it as an input, and as their last input.
    inputs: Ints
    ends: Ints
    targets: Bools

    @property
    def steps(self) -> Bools:
        return np.asarray((self.inputs > 0) | self.targets)


@dataclass(frozen=True, eq=False)
class RebuiltSeries:
    """Each step once. The pieces, which no window joins, are in no known order."""

    # (steps, columns), with NaN where no window holds a value or where they disagree.
    values: Array
    columns: tuple[WindowColumn, ...]
    input_columns: int
    # Piece i has the steps from edges[i] up to edges[i + 1].
    edges: Ints
    training: Coverage
    held_out: Coverage
    horizon: int
    # For each column of the targets, the inputs that hold its earlier values.
    histories: dict[int, list[int]]
    # The input that stands for the whole series.
    lead: int
    # Whether the first target also stands among the inputs of its own window.
    is_target_repeated: bool
    has_cycle: bool
    # Whether the steps differ so much that no windows were joined by chance.
    is_certain: bool

    @cached_property
    def has_both_parts(self) -> Bools:
        """For each piece."""
        parts = self.training.steps, self.held_out.steps
        return np.asarray(np.logical_or.reduceat(parts, self.edges[:-1], axis=1).all(0))

    @cached_property
    def scored(self) -> Bools:
        """The held-out targets; without targets, the last step of each held-out window."""
        return self.held_out.targets if self.horizon else self.held_out.ends > 0

    @cached_property
    def training_rows(self) -> Bools:
        """With those that the training windows missed, and the first held-out ones look back at."""
        if not self.horizon:
            return self.training.steps
        sizes, so_far = np.diff(self.edges), np.append(0, self.scored.cumsum())
        is_earlier = so_far[1:] == so_far[self.edges[:-1]].repeat(sizes)
        is_looked_at = is_earlier & self.has_both_parts.repeat(sizes) & self.held_out.steps
        return np.asarray(self.training.steps | is_looked_at)

    @cached_property
    def leaked(self) -> Bools:
        return self.scored & self.training.steps

    @property
    def is_clear(self) -> bool:
        """Whether the windows overlap so much that a leak would have joined them, and none did."""
        are_joined = self.training.inputs.sum() > 2 * np.count_nonzero(self.training.inputs)
        return bool(self.is_certain and are_joined and self.scored.any() and not self.leaked.any())


class Rebuilder:
    """Keeps each step once, so its memory grows with the series and not with the windows."""

    def __init__(self) -> None:
        # What it would need to take in all that it was given.
        self.lacks: str | None = None
        self._first: Windows | None = None
        self._last: tuple[CheckedRows, Windows | None] | None = None
        self._pieces: list[Pieces] = []
        self._kept = self._waiting = self._seen = self._width = self._horizon = 0
        self._has_cycle = False
        self._disputed: Bools = np.zeros(1, bool)
        self._series: RebuiltSeries | None = None

    def add(self, rows: CheckedRows, *, wants_all: bool) -> Windows | None:
        """Several checks may give it the same training rows. Returns their windows."""
        if not wants_all and self._seen > _SAMPLE_BYTES:
            return None
        if self._last is None or self._last[0] is not rows:
            self._last = rows, Windows.of(rows)
            self._take(self._last[1], is_held_out=False)
        return self._last[1]

    def finished(self, held_out: Iterable[CheckedRows] = ()) -> RebuiltSeries | None:
        """`held_out` is read by the first call alone."""
        if self._series is None and self._first is not None and self._pieces:
            for rows in held_out:
                self._take(Windows.of(rows), is_held_out=True)
            self._stitch(_SAFE_OVERLAP)
            if _distinct_share(self._pieces[0]) > _MANY:
                self._stitch(_LEAST_OVERLAP)
            self._has_cycle |= _ends_in_a_repeat(self._pieces[0], max(self._width - 1, 1))
            self._series = self._read(self._pieces.pop(), self._first)
        return self._series

    def _take(self, windows: Windows | None, *, is_held_out: bool) -> None:
        if windows is None or self.lacks:
            return
        first = self._first = self._first or windows
        if windows.past.shape[2] != first.past.shape[2]:
            self.lacks = "the same inputs in every batch"
            return
        if windows.ahead.shape[2] != first.ahead.shape[2]:
            shape = len(windows.past), 0, first.ahead.shape[2]
            windows = replace(windows, ahead=np.zeros(shape, np.float32))
        pieces = _pieces_of(windows, is_held_out)
        if not len(pieces.sizes):
            return
        self._width = max(self._width, windows.past.shape[1])
        self._horizon = max(self._horizon, windows.ahead.shape[1])
        self._pieces.append(pieces)
        self._waiting += _bytes_of(pieces)
        self._seen += _bytes_of(pieces)
        if self._waiting > max(_WAITING_BYTES, self._kept):
            self._stitch(_SAFE_OVERLAP)

    def _stitch(self, least: int) -> None:
        most = max(self._width - 1, 1)
        half = max(self._width // 2, min(_LEAST_OVERLAP, most))
        overlaps = sorted({most, half, min(least, half)}, reverse=True)
        result = stitched(Pieces.end_to_end(self._pieces), overlaps)
        self._pieces, self._kept, self._waiting = [result.pieces], _bytes_of(result.pieces), 0
        self._has_cycle |= result.has_cycle
        self._disputed = self._disputed | result.disputed
        if self._kept > _MOST_BYTES:
            self.lacks = "a shorter series"

    def _read(self, pieces: Pieces, first: Windows) -> RebuiltSeries:
        split, columns, x, y = pieces.input_columns, first.columns, first.x, first.y
        pieces.values[:, self._disputed] = np.nan
        is_certain = (
            not (self._has_cycle or self._disputed[split : split + 1].any())
            and int(pieces.input_sizes.sum()) >= _SAFE_OVERLAP
            and _distinct_share(pieces) > _NEARLY_ALL
        )
        thread = Thread.of(x, y)
        horizon = self._horizon - _drop_context(pieces, thread)
        twins = _continue_inputs(pieces)
        histories = {c: found for c, found in twins.items() if columns[c].role is Role.TARGETS}
        marked = [c for c in range(split) if columns[c].name.endswith(TARGET)]
        lead = next(iter([*marked, *histories.get(split + thread.target, ())]), thread.feature)
        if len(pieces.sizes) > 1 and any(histories.values()):
            pieces = _joined_by_targets(pieces, lead)
        training, held_out = (
            Coverage(inputs, ends, _after(ends, horizon) & (targets > 0))
            for inputs, ends, targets in np.split(pieces.counts, 2)
        )
        return RebuiltSeries(
            pieces.values,
            columns,
            split,
            np.append(pieces.firsts, len(pieces.values)),
            training,
            held_out,
            horizon,
            {c: [c] for c in marked} or histories,
            lead,
            y is not None and _is_repeated(x, y),
            self._has_cycle,
            is_certain,
        )


def _drop_context(pieces: Pieces, thread: Thread) -> int:
    """Moves targets that begin inside the inputs, to start a decoder, back by as many steps."""
    values, split, context = pieces.values, pieces.input_columns, thread.first_new or 0
    # A feature that looks ahead gives the same impression, beside an input that they continue.
    if not context or _twins(values[:, :split], values[:, split + thread.target]):
        return 0
    values[:, split:] = np.roll(values[:, split:], -context, axis=0)
    pieces.counts[2::3] = np.roll(pieces.counts[2::3], -context, axis=1)
    return context


def _continue_inputs(pieces: Pieces) -> dict[int, list[int]]:
    """Fills the inputs from the columns over the horizon. Returns the inputs that each fills."""
    values, split = pieces.values, pieces.input_columns
    twins = {c: _twins(values[:, :split], values[:, c]) for c in range(split, values.shape[1])}
    for later, found in twins.items():
        for earlier, (slope, level) in found.items():
            holes = np.isnan(values[:, earlier])
            values[holes, earlier] = values[holes, later] * slope + level
    return {later: list(found) for later, found in twins.items()}


def _joined_by_targets(pieces: Pieces, lead: int) -> Pieces:
    """One piece's targets may be the next one's inputs, as at the border of two parts."""
    by_lead = replace(pieces, keys=scrambled(scrambled(pieces.values[:, lead] + 0.0)))
    if (share := _distinct_share(by_lead)) <= _MANY:
        return pieces
    known = np.add.reduceat(~np.isnan(pieces.values[:, lead]), pieces.firsts, dtype=np.int64)
    by_lead = replace(by_lead, input_sizes=np.maximum(known, pieces.input_sizes))
    return stitched(by_lead, [8, _LEAST_OVERLAP] if share > _NEARLY_ALL else [8]).pieces


def rebuilt_series(feed: CapturedFeed) -> RebuiltSeries | None:
    """Of its batches and its held-out batches."""

    def rows_of(batches: Iterable[Batch]) -> Iterator[CheckedRows]:
        for block in blocks_of(enumerate(batches), None):
            report_progress("Rebuilding the series")
            whole = block.stacked(feed.facts)
            yield CheckedRows(block, whole, whole.texts()[0], feed.facts, None)

    rebuilder = Rebuilder()
    with np.errstate(all="ignore"):
        for rows in rows_of(map(feed.batch, range(feed.batch_count))):
            rebuilder.add(rows, wants_all=True)
        return rebuilder.finished(rows_of(map(feed.interpretation.with_roles, feed.held_out or ())))


def _pieces_of(windows: Windows, is_held_out: bool) -> Pieces:
    """One for each window that has inputs."""
    (rows, width, split), horizon = windows.past.shape, windows.ahead.shape[1]
    is_real = np.arange(width + horizon) >= width - windows.lengths[:, None]
    changes = (windows.keys[:, 1:] != windows.keys[:, :-1]) & is_real[:, : width - 1]
    is_flat = ~changes.any(1) & (windows.lengths > 1)
    # A flat window could lie anywhere, so it gets keys that only its copies in its part share.
    keys = windows.keys + is_flat[:, None] * scrambled(
        scrambled(2 * np.arange(width) + is_held_out)
    )
    values = np.full((rows, width + horizon, split + windows.ahead.shape[2]), np.nan, np.float32)
    values[:, :width, :split], values[:, width:, split:] = windows.past, windows.ahead
    values[is_flat, width:] = np.nan
    counts = np.zeros((6, rows, width + horizon), np.int8)
    inputs, ends, targets = counts[3:] if is_held_out else counts[:3]
    inputs[:, :width], ends[:, width - 1] = 1, 1
    targets[:, width:] = ~np.isnan(windows.ahead[..., :1]).all(2)
    is_kept = windows.lengths > 0
    cells, lengths = (is_real & is_kept[:, None]).ravel(), windows.lengths[is_kept]
    kept = slice(None) if cells.all() else cells
    return Pieces(
        lengths + horizon,
        lengths,
        np.pad(keys, ((0, 0), (0, horizon))).ravel()[kept],
        values.reshape(len(cells), -1)[kept],
        split,
        counts.reshape(6, -1)[:, kept],
    )


def _bytes_of(pieces: Pieces) -> int:
    """Stitching needs several numbers for each step, beside its values."""
    return pieces.values.nbytes + 48 * len(pieces.keys)


def _distinct_share(pieces: Pieces) -> float:
    keys = pieces.keys[pieces.inputs_left > 0]
    return len(distinct(keys)) / len(keys)


def _ends_in_a_repeat(pieces: Pieces, length: int) -> bool:
    """As a series does that has settled into a cycle, whose later rounds then lie on the first."""
    ends = (pieces.firsts + pieces.input_sizes)[pieces.input_sizes > length]
    runs = SpanHasher(pieces.keys).runs(length)
    return len(ends) > 0 and bool(has_twin(runs)[ends - length].all())


def _after(ends: Ints, horizon: int) -> Bools:
    """The steps within `horizon` after some window's last input."""
    before = np.append(np.zeros(horizon + 1, np.int64), ends.cumsum())
    return np.asarray(before[horizon:-1] > before[: len(ends)])


def _is_repeated(x: Array, y: Array) -> bool:
    """Only nearly, since mixed precision rounds the inputs."""
    x, first = x[:_STEPS_COMPARED], y[:_STEPS_COMPARED, :1, :1]
    return bool((np.abs(x - first) <= np.abs(first) / 128).all(0).any())


def _twins(inputs: Array, later: Array) -> dict[int, tuple[float, float]]:
    """The inputs that are `later * slope + level` at the steps that have both."""
    shared = np.flatnonzero(~np.isnan(later) & ~np.isnan(inputs).all(1))
    shared = shared[:: len(shared) // _STEPS_COMPARED + 1]
    source, copies = later[shared].astype(np.float64), inputs[shared].astype(np.float64)
    if len(shared) < 4 or not np.ptp(source) > 0:
        return {}
    centred = source - source.mean()
    slopes = centred @ copies / (centred @ centred)
    levels = copies.mean(0) - slopes * source.mean()
    errors = np.abs(copies - source[:, None] * slopes - levels).max(0)
    rounding = 1e-6 * (np.abs(copies).max(0) + np.abs(slopes) * np.abs(source).max())
    fitting = np.flatnonzero((errors <= rounding) & (np.ptp(copies, axis=0) > 100 * rounding))
    is_same = (copies == source[:, None]).all(0)
    return {int(c): (1.0, 0.0) if is_same[c] else (slopes[c], levels[c]) for c in fitting}
