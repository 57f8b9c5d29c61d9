"""Change what must not matter, and see whether the model's output moves.

Twins have one shape, so a healthy model gives exactly the same output for both.
"""

from dataclasses import replace

import numpy as np
from torch import Tensor

from batchlens.core.arrays import Array, Bools
from batchlens.core.batch import Axis, Batch, Field, Role
from batchlens.core.batch.labels import read_labels
from batchlens.core.batch.steps import by_step, is_uniform, moved
from batchlens.core.finding import Place
from batchlens.core.measured import Influence, MeasuredFault, MeasuredRow
from batchlens.core.wording import counted
from batchlens.pytorch.bench import ROUNDING, Bench, change
from batchlens.pytorch.crops import Crop, SampleRow, steps_of
from batchlens.pytorch.model_calls import ModelCallError, Response

MEASURED = "measuring the model"
_NO_STATES = "a model with an output for each step"
# Calls of different shapes round differently: in float32 (or TF32), and in 16 bits.
_SHAPE_ROUNDING = {False: 0.01, True: 0.25}
_MOST_PADDING = 8


def row_record(bench: Bench, row: SampleRow) -> MeasuredRow:
    return bench.setup.measured.rows.setdefault((row.number, row.index), MeasuredRow())


def _accuse(bench: Bench, code: str, crop: Crop, name: str, steps: Bools, statement: str) -> None:
    bench.require_repeatable(crop)
    found = np.flatnonzero(steps)
    if crop.row.runs_beside_inputs(crop.row.batch.named(name) or crop.row.inputs):
        found += crop.start
    place = Place(crop.row.number, name, crop.row.index, (int(found[0]), int(found[-1]) + 1))
    bench.setup.measured.faults[code] = MeasuredFault(statement, place)


def _percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.1 else f"{100 * share:.2g}%"


def _filled(values: Array, width: int) -> Array:
    """A model that was given all steps but the last has no output for that one."""
    return np.pad(values, (0, width - len(values)))


def trained_steps(bench: Bench, crop: Crop) -> Bools | None:
    """The steps whose output gets gradient from the training loss."""
    gradient = bench.response(crop).gradient
    if gradient is None or crop.row.has_decoder:
        return None
    trained = _filled((gradient != 0).any(-1).cpu().numpy(), len(crop.real))
    row_record(bench, crop.row).gets_gradient.update(enumerate(trained.tolist(), crop.start))
    return trained


def influence(bench: Bench, crop: Crop, steps: Bools, twin: Response) -> Array:
    """How far each step's output moved in a twin whose `steps` were changed."""
    base = bench.response(crop)
    if base.states is None or twin.states is None or base.states.shape != twin.states.shape:
        raise ModelCallError(_NO_STATES)
    changes = change(base.states, twin.states)
    changes[changes <= bench.floor(base)] = 0
    first, last = np.flatnonzero(steps)[[0, -1]] + crop.start
    row_record(bench, crop.row).influences.append(
        Influence(
            (int(first), int(last) + 1),
            (crop.start, crop.start + len(changes)),
            tuple((np.flatnonzero(changes) + crop.start).tolist()),
        )
    )
    return _filled(changes, len(steps))


def twin_of(
    bench: Bench, crop: Crop, steps: Bools, *, keeps_ids: bool, whole: bool = False
) -> Response:
    """A model may find its padding by the id, so there the embeddings change and the ids stay."""
    base = bench.response(crop)
    until = None if whole else base.stage
    if keeps_ids and base.observer.embeds_ids:
        return bench.caller.call(crop.batch(), nudged=steps, until=until)
    batch = bench.changed(crop.batch(), crop.row.inputs, steps, any_token=keeps_ids)
    return bench.caller.call(batch, until=until)


def gradient(bench: Bench) -> None:
    crop = bench.text_crop(bench.fullest_row)
    trained = trained_steps(bench, crop)
    if trained is not None and (bench.is_causal or bench.response(crop).ends_in_states):
        bench.setup.measured.results.append(
            f"the loss sends gradient to {trained.sum():,} of {counted(len(trained), 'step')} "
            f"tried in batch {crop.row.number + 1:,}, row {crop.row.index:,}"
        )


def label_shift(bench: Bench) -> None:
    """Change one label, and see at which step the gradient changes."""
    crop = bench.text_crop(bench.fullest_row)
    base, labels = bench.response(crop), read_labels(crop.row.batch, bench.facts)
    if not bench.is_causal or labels is None or base.gradient is None:
        return
    inner = np.flatnonzero((crop.row.labelled[crop.steps] & crop.real)[2:-1]) + 2
    if not len(inner) or not crop.row.runs_beside_inputs(labels.field):
        return
    step = int(inner[len(inner) // 2])
    chosen = np.arange(len(crop.real)) == step
    batch = bench.changed(crop.batch(), labels.field, chosen, any_token=True)
    twin = bench.caller.call(batch, wants_gradient=True).gradient
    if twin is None:
        return
    changes = (twin - base.gradient).float().norm(dim=-1)
    if int((changes > changes.max() / 4).sum()) != 1:
        return
    shift = step - int(changes.argmax())
    if shift in (0, 1):
        bench.setup.measured.learn(MEASURED, {"model_shifts": bool(shift)})
    elif labels.offset is not None and labels.offset + shift != 1:
        ahead = counted(labels.offset + shift, "step")
        what = f"The loss shifts the labels by {shift}, so a step predicts the token {ahead} on"
        _accuse(bench, "label-shift", crop, labels.field.name, chosen, what)


def padding(bench: Bench) -> None:
    """Compare a row with and without its padding, and ask a twin whether that is just rounding."""
    padded = [row for row in bench.rows if row.extent != (0, len(row.real))]
    if not padded:
        return
    row = max(padded, key=lambda row: min(len(row.real) - row.real.sum(), row.real.sum()))
    if not bench.can_crop:
        raise ModelCallError("a model that takes rows of any length")
    (first, end), width = row.extent, len(row.real)
    most = max(min(_MOST_PADDING, bench.steps // 4), bench.steps - (end - first))
    if is_left := first > width - end:
        crop = bench.crop_from(row, max(first - most, 0), end)
    else:
        crop = bench.crop_from(row, max(min(end + most, width) - bench.steps, first))
    bare = replace(crop, start=max(crop.start, first), stop=min(crop.stop, end))
    pads = ~crop.real
    # The loss of preferences has no labels to pad, and costs a reference model's call too.
    is_unlabelled = bench.facts.task == "preference" and bench.is_causal
    base = bench.response(crop, states_suffice=is_unlabelled)
    predicts_steps = bench.is_causal and base.stage is not None
    alone = bench.caller.call(bare.batch(), until=base.stage if predicts_steps else None)
    by_states = base.output.shape != alone.output.shape
    twin = twin_of(bench, crop, pads, keeps_ids=True, whole=not by_states)
    if by_states:
        by_content = influence(bench, crop, pads, twin)[crop.real].max()
        by_amount = _change_of_real_steps(base, alone, bare.start - crop.start)
        _padding_in_loss(bench, crop)
    else:
        by_content, by_amount = (
            float(change(base.output.flatten(), other.output.flatten())) for other in (twin, alone)
        )
    is_read = by_content > bench.floor(base) and by_amount > ROUNDING
    is_counted = by_amount > _SHAPE_ROUNDING[base.observer.is_half] and not base.draws_randomly
    if is_left and row.inputs.role is Role.IDS and not is_read:
        if row.batch.field(Role.POSITIONS) is None and not base.draws_randomly:
            bench.setup.measured.learn(MEASURED, {"absolute_positions": bool(is_counted)})
        is_counted = False
    if is_read or (is_counted and not base.observer.is_half):
        what = (
            f"The model's output moves by {_percent(by_amount)} when "
            f"{counted(int(pads.sum()), 'step')} of padding are taken off a row"
        )
        _accuse(bench, "padding-changes-output", crop, row.inputs.name, pads, what)
    else:
        bench.setup.measured.results.append("the output does not depend on what the padding holds")


def _change_of_real_steps(padded: Response, alone: Response, first: int) -> float:
    if padded.states is None or alone.states is None:
        raise ModelCallError(_NO_STATES)
    same = padded.states[first : first + len(alone.states)]
    return float(change(same, alone.states[: len(same)]).max(initial=0))


def _padding_in_loss(bench: Bench, crop: Crop) -> None:
    trained = trained_steps(bench, crop)
    # The step before a text is the one that predicts its first token.
    pads = ~crop.real & ~moved(crop.real[None], 1)[0]
    if trained is None or not pads.any() or not trained.any():
        return
    is_labelled = crop.row.labelled[crop.steps][pads].any()
    # Where a model shifts, the first label on padding is predicted by the last real step.
    is_spared = not trained[pads].any() and pads.sum() > 1
    if is_labelled and is_spared:
        bench.setup.measured.cleared.append("padding-in-loss")
    elif not is_labelled and trained[pads].all() and bench.response(crop).ends_in_states:
        what = "The loss sends gradient to the outputs on padding"
        _accuse(bench, "padding-in-loss", crop, crop.row.inputs.name, pads, what)


def documents(bench: Bench) -> None:
    row = next((row for row in bench.rows if row.starts.any()), None)
    if row is None:
        return
    border = int(row.starts.argmax())
    crop = bench.crop_from(row, max(border - bench.steps // 2, row.extent[0]), row.extent[1])
    before = (np.arange(crop.start, crop.stop) < border) & crop.real
    bench.response(crop, states_suffice=True)
    changes = influence(bench, crop, before, twin_of(bench, crop, before, keeps_ids=True))
    leaks = (changes > 0) & crop.real & ~before
    if leaks.any():
        what = (
            f"A document's output moves by {_percent(changes[leaks].max())} when the document "
            "packed before it changes"
        )
        _accuse(bench, "documents-leak", crop, row.inputs.name, leaks, what)
    else:
        bench.setup.measured.results.append("a packed document does not see the one before it")


def future(bench: Bench) -> None:
    """Change the later steps of whatever holds the answers, and watch the earlier outputs."""
    crop = bench.text_crop(bench.fullest_row)
    answers = _fields_with_answers(crop.row.batch, is_causal=bench.is_causal)
    if not answers:
        return
    is_own = bench.setup.measured.is_causal = answers[0] is crop.row.inputs
    changes = (
        _with_later_inputs(bench, crop) if is_own else _with_later_targets(bench, crop, answers)
    )
    if changes is None:
        return
    kind = "step" if is_own else "target"
    if (seers := changes > bench.floor(bench.response(crop))).any():
        what = (
            f"The output at {counted(int(seers.sum()), 'step')} moves by up to "
            f"{_percent(changes.max())} when later {kind}s change"
        )
        _accuse(bench, "sees-future", crop, answers[0].name, seers, what)
    else:
        bench.setup.measured.results.append(f"no output depends on a later {kind}")


def _later_half(steps: Bools) -> Bools:
    return np.arange(len(steps)) >= int(np.flatnonzero(steps)[steps.sum() // 2])


def _with_later_inputs(bench: Bench, crop: Crop) -> Array:
    """How far the earlier steps move. Those that are not trained may well see the whole prompt."""
    trained = trained_steps(bench, crop)
    watched = (crop.row.labelled[crop.steps] if trained is None else trained) & crop.real
    if watched.sum() < 2:
        raise ModelCallError("a row with at least two trained steps")
    later = _later_half(watched) & crop.real
    changes = influence(bench, crop, later, twin_of(bench, crop, later, keeps_ids=False))
    return np.where(watched & ~later, changes, 0)


def _with_later_targets(bench: Bench, crop: Crop, targets: list[Field]) -> Array | None:
    """None where one prediction is made for the whole row, which has no earlier steps."""
    batch, before = crop.batch(), _by_answer_step(bench, crop, bench.response(crop), targets[0])
    watched = _not_filler(steps_of(batch, targets[0])[0])
    if before is None or watched.sum() < 2:
        return None
    later = _later_half(watched)
    for field in targets:
        bench.changed(batch, field, later)
    after = _by_answer_step(bench, crop, bench.caller.call(batch), targets[0])
    return None if after is None else np.where(later, 0, _filled(change(before, after), len(later)))


def _fields_with_answers(batch: Batch, *, is_causal: bool) -> list[Field]:
    """The inputs alone if they hold their own next steps; else targets and a decoder's inputs."""
    stepped = [field for field in batch.fields if {Axis.BATCH, Axis.STEP} <= set(field.axes)]
    inputs, *others = sorted(
        (field for field in stepped if field.role in (Role.IDS, Role.VALUES)),
        key=lambda field: (field.text, field.role is not Role.IDS),
    )
    targets = [f for f in stepped if f.role in (Role.DECODER_IDS, Role.LABELS, Role.TARGETS)]
    is_forecast = inputs.role is Role.VALUES and any(_precedes(inputs, one) for one in targets)
    if is_causal or is_forecast:
        return [inputs]
    if targets:
        targets += [field for field in others if any(_precedes(field, one) for one in targets)]
    else:
        targets = [field for field in others if field.role is Role.IDS]
    return [f for f in targets if by_step(f).shape[1] == by_step(targets[0]).shape[1]]


def _precedes(inputs: Field, targets: Field) -> bool:
    """Whether one of the targets' columns is one of the inputs', a step later."""
    given, wanted = (np.atleast_3d(by_step(field)) for field in (inputs, targets))
    if given.shape[:2] != wanted.shape[:2] or given.ndim + wanted.ndim > 6 or given.shape[1] < 3:
        return False
    given, wanted = given[0, 1:9], wanted[0, :-1][:8]
    columns = {tuple(column) for column in given.T.tolist()}
    return any(tuple(c.tolist()) in columns and not is_uniform(c) for c in wanted.T)


def _not_filler(values: Array) -> Bools:
    """All but what repeats at the end."""
    differs = (values != values[-1]).reshape(len(values), -1).any(1)
    return np.arange(len(values)) <= int(np.flatnonzero(differs).max(initial=-1)) + 1


def _by_answer_step(bench: Bench, crop: Crop, response: Response, field: Field) -> Tensor | None:
    values, output = steps_of(crop.batch(), field), response.output
    if field.role is Role.IDS and output.shape[-1] <= values.max():
        return None  # it does not score these tokens, so they are a second input
    if values.dtype.kind == "f" and output.shape == values.shape[:2]:
        output = output[..., None]
    return bench.caller.by_step(output, values.shape[:2], field.axes[0] is Axis.STEP)
