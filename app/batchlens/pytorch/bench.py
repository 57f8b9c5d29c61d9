"""The user's rows and model, set up for experiments: which rows, how much of each, which call."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from batchlens.core.arrays import Array, Bools
from batchlens.core.batch import Axis, Batch, Field, Role
from batchlens.core.batch.documents import borders_by_field, is_sentence_pair
from batchlens.core.batch.labels import read_labels
from batchlens.core.batch.steps import (
    Evidence,
    by_step,
    find_real_steps,
    input_field,
    repeated_tail,
)
from batchlens.core.recipe.settings.facts import Facts
from batchlens.integrations.setup import Setup
from batchlens.pytorch.crops import Crop, SampleRow, steps_of
from batchlens.pytorch.model_calls import ModelCaller, ModelCallError, Response

# The work of one call is its parameters times its steps. Large models get the shortest crops.
_USUAL_WORK, _MOST_WORK = 2e9, 4e10
_FEWEST_STEPS, _MOST_STEPS = 32, 256
_READING_STEPS = 128
_RECENT_RESPONSES = 3
# Healthy twins differ by exactly 0, except where sums are taken in another order.
ROUNDING = 1e-4
# That is so where steps are routed to experts, and coarse in 16 bits.
_HALF_ROUNDING = 0.1


class Bench:
    def __init__(
        self, setup: Setup, caller: ModelCaller, facts: Facts, rows: list[SampleRow]
    ) -> None:
        self.setup, self.caller, self.facts, self.rows = setup, caller, facts, rows
        self._size = sum(parameter.numel() for parameter in caller.parameters) or 1
        self.steps = int(np.clip(_USUAL_WORK / self._size, _FEWEST_STEPS, _MOST_STEPS))
        self.steps = min(self.steps, facts.max_positions or self.steps)
        self.copies = setup.fewest_rows
        self.can_crop = True
        self._responses: dict[Crop, Response] = {}

    def crop_from(self, row: SampleRow, start: int, stop: int | None = None) -> Crop:
        width = len(row.real)
        if not self.can_crop:
            return Crop(row, 0, width, self.copies, 2**31)
        stop = min(start + self.steps, width if stop is None else stop)
        return Crop(row, start, stop, self.copies, self.steps)

    def text_crop(self, row: SampleRow) -> Crop:
        """The beginning of the text, or of its labelled part after a long prompt."""
        first, end = row.extent
        labelled = first + int(row.labelled[first:].argmax())
        is_late = labelled - first > self.steps * 2 // 3
        start = min(labelled - self.steps // 3, end - self.steps) if is_late else first
        return self.crop_from(row, max(start, first), end)

    @property
    def fullest_row(self) -> SampleRow:
        def labelled(row: SampleRow) -> int:
            return int((row.labelled & row.real)[self.text_crop(row).steps].sum())

        return max(self.rows, key=labelled)

    def reading_crop(self, row: SampleRow) -> Crop:
        """From the row's beginning, so that losses have their context, if that reaches a label."""
        first, end = row.extent
        stop = min(first + min(_READING_STEPS, self.facts.max_positions or end), end)
        crop = self.text_crop(row)
        return (
            replace(crop, start=first, stop=stop) if self.can_crop and crop.stop <= stop else crop
        )

    def last_crop(self, row: SampleRow) -> Crop:
        first, end = row.extent
        return self.crop_from(row, max(end - self.steps, first), end)

    @property
    def is_causal(self) -> bool:
        return self.facts.task == "causal-lm" or self.setup.predict is not None

    @property
    def has_responded(self) -> bool:
        return bool(self._responses)

    def first_response(self) -> Response:
        """Finds the smallest batch that the model takes, and a way to call it."""
        row, failures = self.fullest_row, []
        for way in self.caller.ways:
            self.caller.way = way
            for size in self._sizes(row):
                self.can_crop, self.copies = size
                try:
                    return self._steady_response(row)
                except ModelCallError as error:
                    failures.append(error)
        # The least changed batch fails for the truest reason.
        raise failures[-1]

    def _sizes(self, row: SampleRow) -> Iterator[tuple[bool, int]]:
        fewest = self.setup.fewest_rows
        yield True, fewest
        whole_steps = max(by_step(row.inputs).shape[1:])
        for copies in sorted({fewest, 2, max(row.batch.size, fewest)}):
            for can_crop, steps in (True, self.steps), (False, whole_steps):
                is_affordable = copies * steps * self._size <= _MOST_WORK
                if (can_crop, copies) != (True, fewest) and is_affordable:
                    yield can_crop, copies

    def _steady_response(self, row: SampleRow) -> Response:
        try:
            response = self.response(self.text_crop(row))
        except ModelCallError:
            seen = self.caller.observer
            assert seen is not None
            limit = seen.facts.get("max_positions", seen.sliced_table or self.steps)
            if not 0 < limit < self.steps:
                raise
            self.steps = limit
            response = self.response(self.text_crop(row))
        if response.draws_randomly:  # as dropped layers do, which training alone has
            self.caller.set_training(False)
            self._responses.clear()
        return self.response(self.text_crop(row))

    def response(self, crop: Crop, *, states_suffice: bool = False) -> Response:
        """To the crop as it is."""
        first = next(iter(self._responses.values()), None)
        if crop not in self._responses:
            until = first.stage if first and states_suffice else None
            self._responses[crop] = self.caller.call(crop.batch(), wants_gradient=True, until=until)
        elif self._responses[crop] is not first:
            self._responses[crop] = self._responses.pop(crop)
        # Each holds a crop's logits, so only the first and the latest few are kept.
        for old in list(self._responses)[1:-_RECENT_RESPONSES]:
            del self._responses[old]
        return self._responses[crop]

    def floor(self, response: Response) -> float:
        """The least change between twins that is no rounding."""
        seen = response.observer
        return _HALF_ROUNDING if seen.routes and seen.is_half else ROUNDING

    def require_repeatable(self, crop: Crop) -> None:
        before = self.response(crop)
        again = self.caller.call(crop.batch(), until=before.observer.until)
        if change(before.output.flatten(), again.output.flatten()) > self.floor(before):
            raise ModelCallError("a model that gives the same output for the same batch")

    def changed(
        self, batch: Batch, field: Field, steps: Bools, *, any_token: bool = False
    ) -> Batch:
        """Other values at these steps. Special tokens stay, since a model may look for them."""
        values = steps_of(batch, field)
        if values.dtype.kind == "f":
            noise = np.random.default_rng(0).normal(size=values[0, steps].shape)
            spread = np.nan_to_num(np.nan_to_num(values[0]).std(0))
            values[:, steps] = np.nan_to_num(values[0, steps]) + noise * np.where(spread, spread, 1)
            return batch
        facts = self.facts
        special = [facts.pad_id, facts.bos_id, facts.ignore_id, *facts.eos_id]
        ordinary = np.setdiff1d(by_step(field), [one for one in special if one is not None])
        ordinary = ordinary[ordinary >= 0]
        if len(ordinary):
            steps = steps if any_token else steps & np.isin(values[0], ordinary)
            following = np.searchsorted(ordinary, values[0, steps], side="right")
            values[:, steps] = ordinary[following % len(ordinary)]
        return batch


def change(before: Tensor, after: Tensor) -> Array:
    """How far each vector along the last axis moved, as a share of its size."""
    before, after = (torch.nan_to_num(one.float(), 0, 0, 0) for one in (before, after))
    size = torch.maximum(before.norm(dim=-1), after.norm(dim=-1))
    # A single number may happen to lie near zero.
    size = size.clamp(min=max(float(size.mean()) / 4, 1e-12))
    return np.asarray(((after - before).norm(dim=-1) / size).cpu())


def sample_rows(batches: Sequence[Batch], facts: Facts) -> list[SampleRow]:
    """The rows that hold a sequence, from batches with roles."""
    rows = []
    for number, batch in enumerate(batches):
        inputs = input_field(batch)
        if inputs is None or Axis.BATCH not in inputs.axes or not inputs.values.size:
            continue
        if any(field.ragged_lengths is not None for field in batch.fields):
            continue
        text = batch.text_of(inputs)
        real, evidence = find_real_steps(text, inputs, facts)
        if evidence is Evidence.NONE and (tails := _unmarked_padding(inputs)) is not None:
            real = ~tails
        labels = read_labels(text, facts, real)
        has_decoder = facts.task == "seq2seq" or batch.field(Role.DECODER_IDS) is not None
        labelled = real
        if labels is not None and not has_decoder and labels.trained.shape == real.shape:
            labelled = labels.trained
        elif (mask := text.field(Role.LOSS_MASK)) and mask.batch_first.shape == real.shape:
            labelled = mask.batch_first != 0
        starts = _document_starts(text, real)
        row = SampleRow(number, batch, 0, real[0], labelled[0], starts[0], has_decoder)
        rows += [
            replace(row, index=i, real=real[i], labelled=labelled[i], starts=starts[i])
            for i in np.flatnonzero(real.any(1)).tolist()
        ]
    return rows


def _unmarked_padding(inputs: Field) -> Bools | None:
    """A series may end in a flat stretch, but hardly in zeros for each of several features."""
    values = by_step(inputs)
    tails = repeated_tail(values)
    if tails is None or inputs.role is Role.IDS:
        return tails
    return tails if values[0, 0].size > 1 and not values[tails].any() else None


def _document_starts(text: Batch, real: Bools) -> Bools:
    for account in borders_by_field(text, real):
        if not is_sentence_pair(account) and (starts := account.starts & account.covered).any():
            return starts
    return np.zeros_like(real)
