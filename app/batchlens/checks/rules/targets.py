"""Rows in which nothing is trained."""

from collections import Counter
from dataclasses import replace

import numpy as np

from batchlens.checks.registry import ERROR, NOTE, WARNING, Rule
from batchlens.checks.rows import CheckedRows, Hit, Needs, Outcome, called
from batchlens.checks.rules.label_padding import is_reversed
from batchlens.checks.tracker import ShareTracker, Tracker, Verdict
from batchlens.core.arrays import Bools
from batchlens.core.batch import Role
from batchlens.core.batch.labels import Labels
from batchlens.core.batch.steps import (
    any_within,
    by_step,
    moved,
    step_field,
)

# Masked-LM draws about one token in seven, so this many tokens never go without.
_TOKENS_WITHOUT_A_MASK = 200
_FEWEST_TAGS = 5
_FEWEST_CHUNKS = 4

NO_TARGETS = Rule(
    "no-targets",
    ERROR,
    effect="Such a row teaches nothing, and a batch of them gives a NaN loss.",
    fix="Raise the maximum length, cut the prompt instead of the answer, or drop these rows. "
    "If all rows are hit, check the marker that finds the answer.",
    explained_by=("empty-row", "labels-misaligned", "mask-inverted", "broken-turns", "answers-cut"),
    # Truncation takes one answer's end, and another answer whole.
    rivals=("answers-cut",),
    needs_collation=True,
)


@NO_TARGETS
def no_targets(rows: CheckedRows) -> Outcome:
    labels, task = rows.labels, rows.facts.task
    if labels is None or labels.field.role is Role.LOSS_MASK:
        return _nothing_marked(rows)
    if is_reversed(rows, labels):
        return None
    trained = labels.trained
    if labels.real is not None and not labels.of_decoder and labels.shift:
        trained = trained & moved(labels.real, -1)  # a label needs a step before it
    idle = ~any_within(trained, 1)
    if not idle.any():
        return None
    if task == "masked-lm":
        idle &= idle.all() and rows.lengths.sum() >= _TOKENS_WITHOUT_A_MASK
    elif task is None and not idle.all() and _may_be_drawn(labels, ~idle):
        return Needs("task")
    what = "Every label is ignored"
    if labels.trained[idle].any():
        what = "No label is left after the model's shift"
    return Hit(labels.field.name, idle, what)


def _nothing_marked(rows: CheckedRows) -> Outcome:
    roles = (Role.LOSS_MASK, Role.MASK) if rows.is_completion else (Role.LOSS_MASK,)
    mask = step_field(rows.batch, rows.attended.shape, *roles)
    if mask is None or rows.ids is None or not (rows.facts.task is None or rows.facts.is_causal):
        return None
    idle = ~any_within(by_step(mask), 1) & ~rows.dropped
    fix = None
    if rows.is_completion:
        fix = "Keep a completion's first end token in the mask, even if it is its first token."
    return Hit(mask.name, idle, f"{called(mask.name)} is all zero", fix=fix)


@NO_TARGETS
class PackingRemainder(Tracker):
    """Wrapped packing leaves one short row, which may hold nothing to train."""

    def start(self) -> None:
        self._lengths: Counter[int] = Counter()
        self._idle_length = 0

    def add(self, rows: CheckedRows) -> None:
        if len(self._lengths) > 2 or rows.ids is None:
            return
        self._lengths.update(rows.lengths.tolist())
        hit = no_targets(rows)
        if isinstance(hit, Hit) and hit.cells is not None and hit.cells.any():
            fix = "It is what packing left over, and can be dropped."
            self.tally.add(rows, replace(hit, severity=NOTE, fix=fix))
            self._idle_length = int(rows.lengths[hit.cells][0])

    def conclude(self) -> Verdict:
        lengths = self._lengths
        if self.tally.rows != 1 or len(lengths) != 2:
            return None
        short, full = sorted(lengths)
        if self._idle_length != short or lengths[short] > 1 or lengths[full] < _FEWEST_CHUNKS:
            return None
        return super().conclude()


def _may_be_drawn(labels: Labels, busy: Bools) -> bool:
    """Masked-LM labels are few, and unlike an answer they do not run to the end of the text."""
    if labels.real is None:
        return False
    trained, real = labels.trained[busy], labels.real[busy]
    count = np.count_nonzero(trained)
    if labels.offset in (0, 1) and count > 1:
        return bool((labels.untrained_tails() > 0).all())
    return bool(count < _FEWEST_TAGS or 2 * count <= np.count_nonzero(real))


@NO_TARGETS
class DroppedCompletions(ShareTracker):
    """A trainer may mask the completions that were cut off. That is a fault if it is most."""

    NOUN, MORE_THAN, FEWEST = "completion", 0.5, 4

    def add(self, rows: CheckedRows) -> None:
        if rows.is_completion:
            fix = (
                "They reach the length limit with no end token. Raise the limit, and check that "
                "the end token is the one that the model writes."
            )
            hit = Hit(rows.name, rows.dropped, "The mask is all zero", WARNING, fix)
            self.count(rows, hit, rows.dropped, rows.count)
