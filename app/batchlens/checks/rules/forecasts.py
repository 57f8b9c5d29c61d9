"""How a window's targets stand to its inputs."""

from dataclasses import replace

import numpy as np

from batchlens.checks.chance import RARE
from batchlens.checks.registry import ERROR, NOTE, Rule
from batchlens.checks.rows import CheckedRows, Hit, Needs, called
from batchlens.checks.rules.row_leaks import BY_CHANCE
from batchlens.checks.tracker import Tracker, Verdict
from batchlens.checks.windows import MOST_TARGETS, repeats_of, windows_of
from batchlens.core.arrays import Array, Ints
from batchlens.core.batch import Role
from batchlens.core.batch.steps import is_uniform
from batchlens.core.wording import counted

# An overlap this long is context for a decoder, not a slip of an index.
_DELIBERATE_OVERLAP = 4
_IF_CONTEXT = (
    "Nothing, if the repeated steps start a decoder, as with Informer's label_len, and the loss "
    "leaves them out. Otherwise start the target one step after the window."
)


@Rule(
    "target-in-input",
    ERROR,
    effect="The model can copy the answer, so it scores well and forecasts nothing.",
    fix="Start the target one step after the window: x = s[i : i + n], y = s[i + n].",
    explained_by=("future-in-feature",),
)
class TargetInInput(Tracker):
    def start(self) -> None:
        self._candidates: Ints | None = None
        self._shapes: tuple[tuple[int, ...], ...] = ()
        # How many targets also equal each other step of their window, and the target before.
        self._rivals: Ints | int = 0

    def add(self, rows: CheckedRows) -> None:
        if self._candidates is not None and not len(self._candidates):
            return
        x, y = windows_of(rows) or (None, None)
        if x is None or y is None or rows.facts.task != "forecast":
            if y is not None and rows.facts.task is None:
                self.needs = Needs("task")
            return
        y = _rounded(y, rows.input.dtype if rows.input else "")
        self._shapes = self._shapes or (x.shape[1:], y.shape[1:])
        if self._shapes != (x.shape[1:], y.shape[1:]):
            return
        self._candidates = repeats_of(x, y, self._candidates)
        slips = [c for c in self._candidates.tolist() if self._is_slip(x, y, *c[1:])]
        if not slips:
            return
        steps = {(target, feature): step for target, step, feature in slips}
        # The match that is least often just a flat stretch.
        target, feature = min(steps, key=lambda c: (x[:, :, c[1]] == y[:, :1, c[0]]).sum())
        step, first = steps[target, feature], y[:, 0, target]
        rivals = (x[:, :, feature] == first[:, None]).sum(0)
        rivals[step] = np.count_nonzero(first[1:] == first[:-1])
        self._rivals += rivals
        cells = np.zeros((rows.count, rows.width), bool)
        cells[:, step] = True
        which = "the last step" if step == rows.width - 1 else f"step {step}"
        of = f" (feature {feature})" if x.shape[2] > 1 else ""
        what = f"The target repeats {which} of {called(rows.name)}{of}"
        hit = Hit(rows.name, cells, what)
        if rows.width - step < y.shape[1] and _has_time_marks(rows, y.shape[1]):
            hit = replace(hit, severity=NOTE, fix=_IF_CONTEXT)
        self.tally.add(rows, hit)

    def _is_slip(self, x: Array, y: Array, step: int, feature: int) -> bool:
        assert self._candidates is not None
        width, horizon, overlap = x.shape[1], y.shape[1], x.shape[1] - step
        is_moved = horizon == width and step > 0 and (overlap > 1 or width == 2)
        if is_moved or _DELIBERATE_OVERLAP <= overlap < horizon:
            return False
        if overlap == 1:
            return True
        # A calendar column, or an exactly periodic series, repeats itself honestly.
        series = x[:, :, feature]
        if step:
            is_periodic = np.array_equal(series[:, :step], series[:, overlap:])
        else:  # each window is one whole period
            is_periodic = len(series) > 1 and is_uniform(np.sort(series, axis=1))
        targets = int(np.count_nonzero(self._candidates[:, 1] == step))
        return not is_periodic and targets >= min(y.shape[2], MOST_TARGETS)

    def conclude(self) -> Verdict:
        tally = self.tally
        if tally.hit is None or self._candidates is None or not len(self._candidates):
            return self.needs
        # Any step of any input could have matched, each as often as the best of the others does.
        chance = np.max(self._rivals) / tally.rows
        if tally.rows < 2 or np.prod(self._shapes[0]) * chance**tally.rows > RARE:
            return BY_CHANCE
        often = f"{tally.rows:,} of {counted(tally.rows, 'window')}"
        return tally.verdict(f"{tally.hit.what} in {often}", self.run.unit)


def _rounded(y: Array, dtype: str) -> Array:
    """Mixed precision narrows the inputs and leaves the targets as they are."""
    if dtype == "bfloat16":  # the upper half of a float32, with ties to even
        bits = y.astype(np.float32).view(np.uint32)
        return np.asarray((bits + 0x7FFF + (bits >> 16 & 1)) >> 16 << 16).view(np.float32)
    return y.astype(np.float16) if dtype == "float16" else y


def _has_time_marks(rows: CheckedRows, target_steps: int) -> bool:
    """Informer and its successors take (x, y, x_mark, y_mark), and start y inside x."""
    marks = rows.fields(Role.OTHER, Role.COVARIATES, Role.KNOWN)
    steps = [field.values.shape[1] for field in marks if field.values.ndim == 3]
    return steps == [rows.width, target_steps]
