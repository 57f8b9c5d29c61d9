"""Preference pairs, rollouts and classes that give nothing to learn from."""

from collections.abc import Sequence

import numpy as np

from batchlens.checks.registry import NOTE, WARNING, Rule
from batchlens.checks.rows import CheckedRows, Hit, Needs, called
from batchlens.checks.tracker import ShareTracker, Tracker, Verdict
from batchlens.core.arrays import Array, Bools, Ints
from batchlens.core.batch import Role
from batchlens.core.batch.field_names import words_of
from batchlens.integrations.trl_fields import PAIR_SIDES, halves

_FLAT = 1e-6
# Fewer rollouts may be the one group of a single prompt, and fewer rows one class by chance.
_LARGEST_GROUP = _FEWEST_OF_A_CLASS = 16
_MANY_OF_A_CLASS = 64
_SAME_TOKENS = "Chosen and rejected are the same tokens"

_NO_SIGNAL = Rule(
    "no-signal",
    WARNING,
    effect="Nothing tells good from bad, so the model learns nothing, or one answer for all.",
    fix="Check that the reward differs within a group: print it for one prompt's completions. "
    "Sample with a temperature above 0.",
)


IDENTICAL_PAIR = Rule(
    "identical-pair",
    WARNING,
    effect="Such a pair has no gradient, and holds the loss at 0.693.",
    fix="Drop these pairs after truncating. If the rows are full, the prompt has pushed the "
    "answers out: raise the maximum length, or cut the prompt instead.",
)


@IDENTICAL_PAIR
class IdenticalPairs(ShareTracker):
    NOUN = "pair"

    def add_texts(self, texts: Sequence[CheckedRows]) -> None:
        texts = [rows for rows in texts if rows.ids is not None]
        # A file's pairs are compared over all of it.
        if not texts or texts[0].is_built or texts[0].is_rollout:
            return
        if sides := _sides(texts):
            chosen, same = sides[0], _are_same(*sides)
            self.count(chosen, Hit(chosen.name, same, _SAME_TOKENS), same, chosen.count)
        elif len(texts) == 2 and texts[0].facts.task is None and texts[0].count == texts[1].count:
            self.needs = Needs("task") if _are_same(*texts).any() else self.needs
        elif len(texts) == 1 and (pairs := _same_in_both_halves(rows := texts[0])) is not None:
            same = np.hstack([pairs, np.zeros_like(pairs)]).reshape(-1)
            self.count(rows, Hit(rows.name, same, _SAME_TOKENS), pairs, pairs.size)


def _sides(texts: Sequence[CheckedRows]) -> list[CheckedRows] | None:
    if len({rows.count for rows in texts}) > 1:
        return None
    for words in PAIR_SIDES:
        sides = [rows for word in words for rows in texts if word in words_of(rows.name)]
        if len(sides) == 2:
            return sides
    # KTO's second text is no rival of its first, and its labels are classes.
    is_pair = texts[0].facts.task == "preference" and not texts[0].whole.field(Role.CLASSES)
    return list(texts[-2:]) if is_pair and len(texts) > 1 else None


def _are_same(one: CheckedRows, other: CheckedRows) -> Bools:
    return _shared(_at_the_front(one), _at_the_front(other)) > np.maximum(
        one.lengths, other.lengths
    )


def _at_the_front(rows: CheckedRows) -> Ints:
    """Each row's real ids, then -1, and one -1 more."""
    assert rows.ids is not None
    packed = np.full((rows.count, rows.width + 1), -1)
    packed[np.arange(rows.width + 1) < rows.lengths[:, None]] = rows.ids[rows.attended]
    return packed


def _shared(one: Array, other: Array) -> Ints:
    """How many steps two rows begin alike."""
    width = min(one.shape[-1], other.shape[-1])
    differs = one[..., :width] != other[..., :width]
    return np.asarray(np.where(differs.any(-1), differs.argmax(-1), width))


def _same_in_both_halves(rows: CheckedRows) -> Bools | None:
    """(batches, pairs). None unless each batch holds its chosen rows and then its rejected ones."""
    task, pairs = rows.facts.task, rows.batch_size // 2
    if rows.batch_size % 2 or rows.count % rows.batch_size or rows.whole.field(Role.CLASSES):
        return None
    first, second = halves(pairs)
    lengths = rows.lengths.reshape(-1, rows.batch_size)
    is_told = task == "preference"
    if not is_told:
        # Training on next tokens with labels is not done on pairs.
        has_labels = rows.labels is not None and rows.labels.field.role is Role.LABELS
        may_be_pairs = task in (None, "causal-lm") and pairs > 1 and not has_labels
        if not (may_be_pairs and (lengths[:, first] == lengths[:, second]).any()):
            return None
    ids = _at_the_front(rows).reshape(*lengths.shape, -1)
    shared = _shared(ids[:, first], ids[:, second])
    same = shared > lengths[:, first]
    if not is_told:
        # The two sides share their prompt, which no other row does. All alike is a second view.
        with_another = _shared(ids[:, first], np.roll(ids[:, second], 1, axis=1))
        if same.all() or (shared > with_another).mean() < 0.9:
            return None
    return np.asarray(same)


@_NO_SIGNAL
class FlatAdvantages(Tracker):
    def start(self) -> None:
        self._has_signal = False
        self._prompts: set[bytes] = set()

    def add_texts(self, texts: Sequence[CheckedRows]) -> None:
        rows = texts[0]
        if self._has_signal or (field := rows.advantages) is None:
            return
        self._has_signal = not (np.abs(field.values) < _FLAT).all()
        self.tally.add(rows, Hit(field.name, np.ones(rows.count, bool), "Every advantage is zero"))
        for each in texts:
            if each.is_prompt and each.ids is not None and len(self._prompts) < 2:
                pairs = zip(each.ids, each.attended, strict=True)
                self._prompts.update(ids[real].tobytes() for ids, real in pairs)

    def conclude(self) -> Verdict:
        if self._has_signal or self.tally.hit is None:
            return None
        if len(self._prompts) == 1 or not (self._prompts or self.run.rows > _LARGEST_GROUP):
            return Needs("the rollouts of more prompts")
        return super().conclude()


@_NO_SIGNAL
class OneClass(Tracker):
    def start(self) -> None:
        self._classes: set[float] = set()
        self._is_told = False

    def add_texts(self, texts: Sequence[CheckedRows]) -> None:
        rows, facts = texts[0], texts[0].facts
        # Beside several texts, a label may be the place of the right one, which is always first.
        has_rivals = len(texts) > 1 and facts.task != "preference"
        if len(self._classes) > 1 or facts.training is False or has_rivals or rows.is_built:
            return
        if facts.task == "tagging" and rows.labels is not None:
            field, values = rows.labels.field, rows.labels.values[rows.labels.trained]
        elif (classes := rows.whole.field(Role.CLASSES)) and classes.values.size == rows.count:
            field, values = classes, classes.values[classes.values != facts.ignore_id]
        else:
            return
        self._classes.update(np.unique(values)[:2].tolist())
        self._is_told = facts.task in ("classification", "tagging", "preference")
        self._is_told |= bool(facts.training) and self.run.rows >= _MANY_OF_A_CLASS
        if len(self._classes) == 1:
            what = f"{called(field.name)} holds only the class {min(self._classes)}"
            fix = "Check how the labels are mapped, and shuffle before you take a part of the data."
            severity = NOTE if facts.task == "preference" else None
            self.tally.add(rows, Hit(field.name, np.ones(rows.count, bool), what, severity, fix))

    def conclude(self) -> Verdict:
        run = self.run
        if len(self._classes) != 1 or run.rows < _FEWEST_OF_A_CLASS:
            return None
        if run.sampling.is_partial or run.batches == 1:
            return Needs("a whole pass, since every row so far has the same class")
        if not self._is_told:
            return Needs("task")
        return super().conclude()
