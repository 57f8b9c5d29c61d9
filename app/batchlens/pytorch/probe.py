"""The layer probe: each sequence alone, padded without a mask, and padded with one."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from batchlens.core.feed import Feed
from batchlens.core.runtime.progress import report_progress
from batchlens.pytorch.layers import UNITS, Layer, build_layer, embed, project, seeded
from batchlens.teaching.probe_input import ProbeInput, probe_input
from batchlens.teaching.probe_result import Probe, ProbeRun


class _Pass(NamedTuple):
    states: Tensor
    outputs: Tensor
    gradients: Tensor


def probe_feed(feed: Feed, batch_index: int = 0) -> Probe:
    source = probe_input(feed, batch_index)
    real = torch.tensor(source.real)
    if source.has_ids:
        vectors = embed(torch.tensor(source.values.astype(np.int64)))
    else:
        vectors = project(torch.tensor(source.values.astype(np.float64)), real)
    layer = build_layer(feed.recipe.probing)
    with _one_thread():
        unmasked = _run(layer, vectors, None)
        masked = _run(layer, vectors, torch.tensor(source.mask))
        alone = _run_alone(layer, vectors, real, like=masked)
    return Probe(
        feed.recipe.probing,
        source,
        vectors.numpy(),
        _compared(alone, alone, real),
        _compared(unmasked, alone, real),
        _compared(masked, alone, real),
        _axis_trials(source),
    )


def _run(layer: Layer, vectors: Tensor, mask: Tensor | None) -> _Pass:
    report_progress("Running the layer")
    vectors = vectors.clone().requires_grad_()
    with torch.enable_grad():
        states, outputs = layer(vectors, mask)
        (gradients,) = torch.autograd.grad(outputs.sum(), vectors)
    return _Pass(states.detach(), outputs.detach(), gradients.norm(dim=2))


def _run_alone(layer: Layer, vectors: Tensor, real: Tensor, like: _Pass) -> _Pass:
    """Only the real steps. Rows of one length need no padding, so they go in together."""
    alone = _Pass(*map(torch.zeros_like, like))
    lengths = real.sum(dim=1)
    for length in set(lengths.tolist()) - {0}:
        rows = lengths == length
        cells = real & rows[:, None]
        run = _run(layer, vectors[cells].unflatten(0, (-1, length)), None)  # type: ignore[no-untyped-call]
        alone.states[cells] = run.states.flatten(0, 1)
        alone.outputs[rows] = run.outputs
        alone.gradients[cells] = run.gradients.flatten()
    return alone


@contextmanager
def _one_thread() -> Iterator[None]:
    """On layers this small, more threads only wait for each other."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def _compared(one: _Pass, alone: _Pass, real: Tensor) -> ProbeRun:
    in_states = (one.states - alone.states).where(real[..., None], 0).abs().amax(dim=(1, 2))
    in_outputs = (one.outputs - alone.outputs).abs().amax(dim=1)
    errors = in_states.maximum(in_outputs)
    return ProbeRun(one.states.numpy(), one.outputs.numpy(), one.gradients.numpy(), errors.numpy())


def _axis_trials(source: ProbeInput) -> tuple[str, ...]:
    """Hand (batch, length) values to `nn.LSTM` as they are, and quote what torch does."""
    if source.has_ids or source.field.values.ndim != 2:
        return ()
    values = torch.tensor(source.values[..., 0].astype(np.float32))
    trials = []
    for input_size in sorted({1, values.shape[1]}):
        try:
            states, _ = seeded(nn.LSTM, input_size, UNITS, batch_first=True)(values)
            outcome = f"no error, but {tuple(states.shape)}: one sequence of {len(states)} steps"
        except RuntimeError as error:
            outcome = f"RuntimeError: {error}"
        trials.append(f"nn.LSTM(input_size={input_size}) on {tuple(values.shape)} gives {outcome}")
    return tuple(trials)
