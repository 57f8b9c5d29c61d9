"""All the experiments on the user's model, in order."""

import contextlib
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from batchlens.core.batch import Axis, Batch
from batchlens.core.batch.steps import by_step
from batchlens.core.recipe.settings.facts import Facts
from batchlens.integrations.setup import Setup
from batchlens.pytorch import experiments
from batchlens.pytorch.bench import Bench, sample_rows
from batchlens.pytorch.crops import Crop, SampleRow
from batchlens.pytorch.experiments import MEASURED, trained_steps
from batchlens.pytorch.model_calls import ModelCaller, ModelCallError, described
from batchlens.pytorch.token_losses import token_losses, tokenizer

# Gives the first batches with their roles, and the facts, as far as they are known by now.
Interpret = Callable[[], tuple[Sequence[Batch], Facts]]

_EXPERIMENTS = {
    "label-shift": experiments.label_shift,
    "sees-future": experiments.future,
    "wrong-tokenizer": tokenizer,
    "padding-changes-output": experiments.padding,
    "documents-leak": experiments.documents,
}
_CODES = tuple(_EXPERIMENTS)[1:]
_SHORT = 6
# A model may return anything, and what is done with that fails in these ways.
_OBSTACLES = (ModelCallError, RuntimeError, ValueError, IndexError, TypeError)


def measure(setup: Setup, template: object, interpret: Interpret, picture_seconds: float) -> None:
    """Fills `setup.measured`. Until `picture_seconds` are up, it goes on for the window's sake."""
    deadline, measured = time.monotonic() + picture_seconds, setup.measured
    caller = ModelCaller(setup, template)
    try:
        with caller.guarded():
            bench = _prepared_bench(setup, caller, interpret)
            experiments.gradient(bench)
            for code, experiment in _EXPERIMENTS.items():
                try:
                    experiment(bench)
                except _OBSTACLES as error:
                    measured.needs[code] = _need(error)
            more = _pictures(bench)
            with contextlib.suppress(*_OBSTACLES):
                while time.monotonic() < deadline and next(more, False):
                    pass
    except _OBSTACLES as error:
        measured.needs.update(dict.fromkeys(_CODES, _need(error)))


def _need(error: Exception) -> str:
    if isinstance(error, ModelCallError):
        return str(error)
    return f"a batch and an output of the usual shapes; reading these raised {described(error)}"


def _prepared_bench(setup: Setup, caller: ModelCaller, interpret: Interpret) -> Bench:
    """What the first call shows can change how the batches are read, and so which rows to use."""
    batches, facts = interpret()
    bench = _bench(setup, caller, batches, facts)
    try:
        bench.first_response()
    except ModelCallError:
        # If the row was too long for it, a short one shows how long a row may be.
        row = bench.fullest_row
        start, end = row.extent
        with contextlib.suppress(ModelCallError):
            caller.call(
                Crop(row, start, min(start + _SHORT, end), setup.fewest_rows, _SHORT).batch()
            )
    setup.measured.learn(MEASURED, _facts_seen(bench))
    again, facts = interpret()
    other = _bench(setup, caller, again, facts)
    if bench.has_responded and _reading(other) == _reading(bench):
        bench.facts = facts
        return bench
    other.first_response()
    return other


def _bench(setup: Setup, caller: ModelCaller, batches: Sequence[Batch], facts: Facts) -> Bench:
    rows = sample_rows(batches, facts)
    if not rows:
        raise ModelCallError("batches of sequences, as tensors")
    return Bench(setup, caller, facts, rows)


def _reading(bench: Bench) -> list[object]:
    return [
        (row.real.tolist(), row.labelled.tolist(), [(f.role, f.axes) for f in row.batch.fields])
        for row in bench.rows
    ]


def _facts_seen(bench: Bench) -> dict[str, object]:
    seen, known, row = dict(bench.caller.seen_facts), bench.facts, bench.fullest_row
    observer = bench.caller.observer
    if observer is None:
        return {}
    values = [f.values for f in row.batch.fields if f.values.dtype.kind == "i"]
    # A call may turn -100 into its own ignore id, and an embedding may pad with another id.
    if any((one == known.ignore_id).any() for one in values):
        seen.pop("ignore_id", None)
    if known.pad_id is not None:
        seen.pop("pad_id", None)
    if observer.layout_fits is not None:
        seen["batch_first"] = observer.layout_fits == (row.inputs.axes[0] is Axis.BATCH)
    if known.task is None and observer.targets is not None and bench.has_responded:
        crop = bench.text_crop(row)
        following = by_step(row.inputs)[row.index, crop.steps][1:]
        targets = observer.targets.flatten().cpu().numpy()
        for copied in (np.tile(following, crop.copies), following.repeat(crop.copies)):
            if np.array_equal(targets, copied):
                seen["task"] = "causal-lm"
    if known.max_positions is None and "max_positions" not in seen:
        seen["max_positions"] = _table_of_positions(bench, observer.sliced_table)
    return {name: value for name, value in seen.items() if value != getattr(known, name)}


def _table_of_positions(bench: Bench, sliced: int | None) -> int | None:
    """A tensor that is cut to the row's length is one if the cut follows a shorter row."""
    if sliced is not None:
        crop = bench.text_crop(bench.fullest_row)
        with contextlib.suppress(ModelCallError):
            bench.caller.call(replace(crop, stop=crop.stop - 1).batch())
    observer = bench.caller.observer
    return sliced if observer and observer.sliced_table == sliced else None


def _pictures(bench: Bench) -> Iterator[bool]:
    """One call at a time, by turns, so that a short time gives some of each."""
    losses = (token_losses(bench, bench.reading_crop(row)) is not None for row in bench.rows)
    gradients = (trained_steps(bench, bench.text_crop(row)) is not None for row in bench.rows)
    # Each ends at the first row that has no such picture.
    turns = [losses, _single_steps(bench), gradients]
    while turns := [turn for turn in turns if next(turn, False)]:
        yield True


def _single_steps(bench: Bench) -> Iterator[bool]:
    """For the rows of the experiments, with the faults first, and then for the others."""
    measured = bench.setup.measured
    faulty = {(fault.place.batch, fault.place.row) for fault in measured.faults.values()}
    tried = {key for key, record in measured.rows.items() if record.influences}

    def order(row: SampleRow) -> tuple[bool, bool]:
        key = (row.number, row.index)
        return key not in faulty, key not in tried

    for row in sorted(bench.rows, key=order):
        earlier = experiments.row_record(bench, row).influences
        crop = bench.crop_from(row, earlier[-1].watched[0] if earlier else 0)
        if row.has_decoder or bench.response(crop).states is None:
            return
        for step in range(len(crop.real)):
            chosen = np.arange(len(crop.real)) == step
            twin = experiments.twin_of(bench, crop, chosen, keeps_ids=True)
            experiments.influence(bench, crop, chosen, twin)
            yield True
