"""The series behind a run's windows, which overlap and come in any order."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from batchlens.checks.blocks import blocks_of
from batchlens.checks.hashing import scrambled, step_hashes
from batchlens.checks.rows import CheckedRows
from batchlens.checks.stitching import Pieces, stitched
from batchlens.checks.windows import Thread, WindowColumn, Windows
from batchlens.core.arrays import Array, Bools, Floats, Ints
from batchlens.core.batch import Batch, Role
from batchlens.core.batch.features import TARGET
from batchlens.core.captured.feed import CapturedFeed
from batchlens.core.finding import Place
from batchlens.core.runtime.progress import report_progress

_MOST_BYTES, _WAITING_BYTES = 2**28, 2**23
# Without held-out data, this much of the windows shows how the features are made.
_SAMPLE_BYTES = 2**23
# Until all windows are there, chance is underrated, so joins need this much or half a window.
_SAFE_OVERLAP = 32
_STEPS_COMPARED = 256
_ROWS_IN_A_BATCH = 2**32
_RARE = 0.01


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
    # For each step, as in `Pieces`. Its origin is the first training window that holds it.
    evidence: Floats
    origins: Ints
    # The chance that a window from elsewhere would lie in it. It is 1 for a periodic series.
    chance: float
    is_periodic: bool

    @property
    def is_certain(self) -> bool:
        return self.chance < _RARE

    @cached_property
    def _parts_of_pieces(self) -> Bools:
        parts = self.training.steps, self.held_out.steps
        return np.logical_or.reduceat(parts, self.edges[:-1], axis=1)

    @property
    def has_both_parts(self) -> Bools:
        """For each piece."""
        return np.asarray(self._parts_of_pieces.all(0))

    @property
    def is_training_whole(self) -> bool:
        """Whether its windows join into no more pieces than there seem to be series."""
        training, held_out = self._parts_of_pieces.sum(1)
        return bool(training <= held_out and 2 * training < np.count_nonzero(self.training.ends))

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

    def doubts(self, steps: Bools) -> Floats:
        """For each shared stretch that holds some of these, the chance of such a coincidence."""
        is_shared = ~np.isnan(self.evidence)
        is_first = np.append(True, ~is_shared[:-1])
        is_first[self.edges[:-1]] = True
        stretches = is_first.cumsum()
        evidence = np.bincount(stretches[is_shared], self.evidence[is_shared], stretches[-1] + 1)
        return np.asarray(np.exp(-evidence[np.unique(stretches[steps])]))

    def places(self, steps: Bools) -> Iterator[Place]:
        """The first training window that holds each of these steps, in the order of the run."""
        for origin in np.unique(self.origins[steps]).tolist():
            batch, row = divmod(origin, _ROWS_IN_A_BATCH)
            yield Place(batch, self.columns[0].field, row)


class Rebuilder:
    """Keeps each step once, so its memory grows with the series and not with the windows."""

    def __init__(self, held_out: Callable[[], Iterator[CheckedRows]] | None) -> None:
        # What it would need to compare all the windows.
        self.lacks: str | None = None
        # Whether it had to forget the training steps that lie apart from all held-out ones.
        self.has_forgotten = False
        self._held_out = held_out
        self._first: Windows | None = None
        self._last: CheckedRows | None = None
        self._pieces: list[Pieces] = []
        self._kept = self._waiting = self._width = self._horizon = 0
        self._seen = 0

    def add(self, rows: CheckedRows) -> None:
        """Several checks may give it the same training rows."""
        if rows is self._last or self.lacks or (not self._held_out and self._seen > _SAMPLE_BYTES):
            return
        self._last, windows = rows, Windows.of(rows)
        if windows and self._first is None:
            # The held-out windows come first, so that the others can be forgotten.
            self._first = windows
            for held_out in self._held_out() if self._held_out else ():
                self._take(Windows.of(held_out), None)
        batches, within = np.divmod(np.arange(rows.count), rows.batch_size)
        numbers = np.take(rows.block.numbers, batches, mode="clip")
        self._take(windows, numbers * _ROWS_IN_A_BATCH + within)

    def _take(self, windows: Windows | None, origins: Ints | None) -> None:
        """Held-out windows have no `origins`."""
        if windows is None or self._first is None or self.lacks:
            return
        if windows.past.shape[2] != self._first.past.shape[2]:
            self.lacks = "the same inputs in every batch"
            return
        if windows.ahead.shape[2] != self._first.ahead.shape[2]:
            shape = len(windows.past), 0, self._first.ahead.shape[2]
            windows = replace(windows, ahead=np.zeros(shape, np.float32))
        pieces = _pieces_of(windows, origins)
        if not len(pieces.sizes):
            return
        self._width = max(self._width, windows.past.shape[1])
        self._horizon = max(self._horizon, windows.ahead.shape[1])
        self._pieces.append(pieces)
        self._waiting += _bytes_of(pieces)
        self._seen += _bytes_of(pieces)
        # Each compaction handles the kept steps again, so it waits for several times as many.
        if self._waiting > max(_WAITING_BYTES, min(4 * self._kept, _MOST_BYTES)):
            self._compact()

    def _compact(self) -> None:
        pieces = self._stitched(min(_SAFE_OVERLAP, self._width // 2 + 1))
        if _bytes_of(pieces) > _MOST_BYTES:
            is_held_out = np.logical_or.reduceat(pieces.counts[1].any(0), pieces.firsts)
            pieces, self.has_forgotten = pieces.only(is_held_out), True
        if _bytes_of(pieces) > _MOST_BYTES:
            self.lacks = "a shorter series"
        self._pieces, self._kept, self._waiting = [pieces], _bytes_of(pieces), 0

    @property
    def _most(self) -> int:
        """How many inputs two neighbouring windows can share."""
        return max(self._width - 1, 1)

    def _stitched(self, least: int) -> Pieces:
        pieces, self._pieces = Pieces.end_to_end(self._pieces), []
        return stitched(pieces, self._most, least)

    @cached_property
    def series(self) -> RebuiltSeries | None:
        """Once all the training rows are there."""
        if self._first is None or not any(len(pieces.sizes) for pieces in self._pieces):
            return None
        report_progress("Rebuilding the series")
        pieces, columns, x, y = self._stitched(1), self._first.columns, self._first.x, self._first.y
        split, thread = pieces.input_columns, Thread.of(x, y)
        # Targets that differ from window to window, as changes since its end do, have no time.
        horizon = 0 if pieces.disputed[split : split + 1].any() else self._horizon
        horizon -= _drop_context(pieces, thread) if horizon else 0
        are_apart = 2 * len(pieces.sizes) > np.count_nonzero(pieces.counts[:, 1])
        chance = pieces.chance_of_a_match(self._most)
        if horizon or (split > 1 and are_apart):
            pieces = _keyed_by_targets(pieces, thread, x, y if horizon else None)
            pieces = stitched(pieces, self._most + horizon, 1, by_targets=True)
        if horizon and are_apart:  # then only their targets can lie in other windows
            chance = pieces.chance_of_a_match(horizon)
        pieces.values[:, pieces.disputed] = np.nan
        twins = _continue_inputs(pieces)
        histories = {c: found for c, found in twins.items() if columns[c].role is Role.TARGETS}
        marked = [c for c in range(split) if columns[c].name.endswith(TARGET)]
        training, held_out = (
            Coverage(inputs, ends, _after(ends, horizon) & (targets > 0))
            for inputs, ends, targets in pieces.counts
        )
        # Training may draw a window many times, but held-out windows repeat only if the data does.
        ends = np.array([training.ends, held_out.ends])
        surplus = np.add.reduceat(2 * (ends > 1) - (ends > 0), pieces.firsts, axis=1)
        do_repeat = (surplus > 0).all(0) | (surplus.sum(1) > 0).all()
        is_periodic = (pieces.loops | do_repeat).repeat(pieces.sizes)
        return RebuiltSeries(
            pieces.values,
            columns,
            split,
            np.append(pieces.firsts, len(pieces.values)),
            training,
            held_out,
            horizon,
            {c: [c] for c in marked} or histories,
            next(iter([*marked, *histories.get(split + thread.target, ())]), thread.feature),
            y is not None and _is_repeated(x, y),
            np.where(is_periodic, 0, pieces.evidence),
            pieces.origins,
            1 if is_periodic.any() else chance,
            bool(is_periodic.any()),
        )


def _drop_context(pieces: Pieces, thread: Thread) -> int:
    """Moves targets that begin inside the inputs, to start a decoder, back by as many steps."""
    values, split, context = pieces.values, pieces.input_columns, thread.first_new or 0
    # A feature that looks ahead gives the same impression, beside an input that they continue.
    if not context or _twins(values[:, :split], values[:, split + thread.target]):
        return 0
    values[:, split:] = np.roll(values[:, split:], -context, axis=0)
    pieces.counts[:, 2] = np.roll(pieces.counts[:, 2], -context, axis=1)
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


def _keyed_by_targets(pieces: Pieces, thread: Thread, x: Array, y: Array | None) -> Pieces:
    """One piece's targets may be the next one's inputs, and other inputs may tell no time."""
    inputs, later = np.split(pieces.values, [pieces.input_columns], axis=1)
    if y is None:
        steps = inputs[:, [thread.feature]]
    else:
        feature = _continued_input(inputs, later[:, thread.target], thread.feature)
        has_all = y.shape[2] == x.shape[2] and feature == thread.target
        own, ahead = [np.s_[: y.shape[2]]] * 2 if has_all else ([feature], [thread.target])
        steps = np.where(np.isnan(later[:, ahead]), inputs[:, own], later[:, ahead])
    known = np.add.reduceat(~np.isnan(steps[:, 0]), pieces.firsts, dtype=np.int64)
    return replace(pieces, keys=step_hashes(steps), keyed_sizes=known)


def _continued_input(inputs: Array, targets: Array, guess: int) -> int:
    """The input that equals the targets at the same steps, or else holds most of their values."""
    if same := [c for c, line in _twins(inputs, targets).items() if line == (1, 0)]:
        return guess if guess in same else same[0]
    values = np.unique(targets[~np.isnan(targets)][:_STEPS_COMPARED])
    held = np.array([np.isin(values, column).sum() for column in inputs.T])
    return int(held.argmax()) if held.max() > 2 * held[guess] else guess


def rebuilt_series(feed: CapturedFeed) -> RebuiltSeries | None:
    """Of its batches and its held-out batches."""

    def rows_of(batches: Iterable[Batch]) -> Iterator[CheckedRows]:
        for block in blocks_of(enumerate(batches), None):
            report_progress("Rebuilding the series")
            whole = block.stacked(feed.facts)
            yield CheckedRows(block, whole, whole.texts()[0], feed.facts, None)

    held_out = [*map(feed.interpretation.with_roles, feed.held_out or ())]
    rebuilder = Rebuilder(partial(rows_of, held_out))
    with np.errstate(all="ignore"):
        for rows in rows_of(map(feed.batch, range(feed.batch_count))):
            rebuilder.add(rows)
        return rebuilder.series


def _pieces_of(windows: Windows, origins: Ints | None) -> Pieces:
    """One for each window that has inputs."""
    (rows, width, split), horizon = windows.past.shape, windows.ahead.shape[1]
    part = int(origins is None)
    is_real = np.arange(width + horizon) >= width - windows.lengths[:, None]
    changes = (windows.keys[:, 1:] != windows.keys[:, :-1]) & is_real[:, : width - 1]
    is_flat = ~changes.any(1) & (windows.lengths > 1)
    # A flat window could lie anywhere, so it gets keys that only its copies in its part share.
    keys = windows.keys + is_flat[:, None] * scrambled(scrambled(2 * np.arange(width) + part))
    values = np.full((rows, width + horizon, split + windows.ahead.shape[2]), np.nan, np.float32)
    values[:, :width, :split], values[:, width:, split:] = windows.past, windows.ahead
    values[is_flat, width:] = np.nan
    counts = np.zeros((2, 3, rows, width + horizon), np.int8)
    inputs, ends, targets = counts[part]
    inputs[:, :width], ends[:, width - 1] = 1, 1
    targets[:, width:] = ~np.isnan(windows.ahead[..., :1]).all(2)
    origins = np.full(rows, np.iinfo(np.int64).max) if origins is None else origins
    is_kept = windows.lengths > 0
    cells, lengths = (is_real & is_kept[:, None]).ravel(), windows.lengths[is_kept]
    kept, sizes = slice(None) if cells.all() else cells, lengths + horizon
    return Pieces(
        sizes,
        lengths,
        np.zeros(len(sizes), bool),
        np.pad(keys, ((0, 0), (0, horizon))).ravel()[kept],
        values.reshape(len(cells), -1)[kept],
        split,
        counts.reshape(2, 3, -1)[..., kept],
        origins[is_kept].repeat(sizes),
        np.full(sizes.sum(), np.nan),
        np.zeros(values.shape[2], bool),
    )


def _bytes_of(pieces: Pieces) -> int:
    """Stitching needs several numbers for each step, beside its values."""
    return pieces.values.nbytes + 48 * len(pieces.keys)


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
