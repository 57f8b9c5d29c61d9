"""How a batch's labels line up with its tokens, and what each position learns to predict."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from batchlens.core.arrays import Array, Bools, Ints
from batchlens.core.batch import Axis, Batch, Field, Role
from batchlens.core.batch.steps import by_step, extent, moved, real_steps, step_field
from batchlens.core.recipe.settings.facts import Facts

# Likeliest first: unshifted, shifted once, shifted twice, shifted the wrong way.
OFFSETS = (0, 1, 2, -1)
_COPIED_SHARE = 0.9
# Their labels stand beside their own token, and are no copy of it.
_UNSHIFTED_TASKS = ("masked-lm", "classification", "tagging")


@dataclass(frozen=True, eq=False)
class Labels:
    """All arrays are (batch, length of the labels)."""

    field: Field
    values: Array
    # The labels that enter the loss: not ignored, and not under a loss mask.
    trained: Bools
    # The tokens that the labels stand beside, and their real steps: the decoder's if it has any.
    tokens: Array | None
    real: Bools | None
    of_decoder: bool
    facts: Facts

    def compare(self, offset: int) -> tuple[Bools, Bools]:
        """Where a label has a token `offset` steps on, and where it differs from that token."""
        assert self.tokens is not None
        assert self.real is not None
        comparable = self.trained & moved(self.real, offset) & (self.values >= 0)
        if offset:
            comparable &= self.real
        return comparable, comparable & (self.values != moved(self.tokens, offset))

    def following(self, offset: int, at_least: int = 1) -> Bools:
        """The rows whose labels are their tokens, `offset` steps on."""
        comparable, differing = self.compare(offset)
        enough = comparable.any(1) if at_least == 1 else comparable.sum(1) >= at_least
        return np.asarray(enough & ~differing.any(1))

    @cached_property
    def _best_match(self) -> tuple[int | None, float]:
        best, best_share = None, _COPIED_SHARE
        if self.tokens is None or self.facts.task in _UNSHIFTED_TASKS:
            return best, best_share
        for offset in OFFSETS:
            comparable, differing = (int(np.count_nonzero(c)) for c in self.compare(offset))
            if comparable and 1 - differing / comparable > best_share:
                best, best_share = offset, 1 - differing / comparable
            if best_share == 1:
                break
        return best, best_share

    @property
    def offset(self) -> int | None:
        """k where `labels[t]` is `tokens[t + k]`; None for tags, masked-LM and translations."""
        return self._best_match[0]

    @property
    def is_exact(self) -> bool:
        """Whether the offset holds for every label, not just for nearly all."""
        return self._best_match[1] == 1

    @property
    def shift(self) -> int:
        """The model's own shift: as stated, or else the one that makes these labels right."""
        if self.facts.task in _UNSHIFTED_TASKS:
            return 0
        if self.facts.model_shifts is not None:
            return int(self.facts.model_shifts)
        if self.of_decoder or not self.facts.is_causal:
            return 0
        return int(self.offset == 0)

    def untrained_tails(self) -> Ints:
        """For each row with a label, how many real steps follow the last token that it trains."""
        assert self.real is not None
        last = extent(self.trained)[1]
        return (extent(self.real)[1] - last - (self.offset or 0))[last > 0]

    def predictions(self) -> tuple[Array, Bools]:
        """What each position is trained to predict after the model's shift, and whether it is."""
        return moved(self.values, self.shift), moved(self.trained, self.shift)


def read_labels(batch: Batch, facts: Facts, real: Bools | None = None) -> Labels | None:
    """None without a label for each step. Pass `real_steps(batch, facts)` if it is at hand."""
    batch = batch.texts()[0]
    field = batch.field(Role.LABELS)
    # Hugging Face's loss takes these in place of the labels, and as they stand.
    if (shifted := batch.named("shift_labels")) and Axis.STEP in shifted.axes:
        field, facts = shifted, replace(facts, model_shifts=False)
    if field is None or Axis.STEP not in field.axes or field.values.dtype.kind not in "iu":
        return None
    values = by_step(field)
    if values.ndim != 2:
        return None
    trained = values != facts.ignore_id
    if field.ragged_lengths is not None:
        trained &= np.arange(values.shape[1]) < field.ragged_lengths[:, None]
    if loss_mask := step_field(batch, values.shape, Role.LOSS_MASK):
        trained &= by_step(loss_mask) != 0
    if batch.field(Role.DECODER_IDS) or facts.task == "seq2seq":
        decoder = step_field(batch, values.shape, Role.DECODER_IDS)
        if decoder is None:
            return Labels(field, values, trained, None, None, True, facts)
        return Labels(field, values, trained, by_step(decoder), trained, True, facts)
    real = real_steps(batch, facts) if real is None else real
    if real is None or real.shape != values.shape or facts.task == "ctc":
        return Labels(field, values, trained, None, None, False, facts)
    ids = step_field(batch, values.shape, Role.IDS)
    return Labels(field, values, trained, by_step(ids) if ids else None, real, False, facts)
