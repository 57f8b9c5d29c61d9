"""How surprised the model is by each token, and whether its tokenizer can be the right one."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from batchlens.core.arrays import Array, Ints
from batchlens.core.batch import Axis, Role
from batchlens.core.batch.labels import read_labels
from batchlens.core.batch.steps import by_step
from batchlens.core.finding import Place
from batchlens.core.measured import MeasuredFault
from batchlens.pytorch.bench import Bench
from batchlens.pytorch.crops import Crop, steps_of
from batchlens.pytorch.experiments import row_record
from batchlens.pytorch.model_calls import ModelCallError

_FEWEST_TO_CLEAR, _FEWEST_TOKENS, _MOST_ROWS = 8, 24, 8
_CONTEXT = 8
# As shares of the loss of chance. SmolLM2 has 0.4 on its own ids, and 1.0 or more on others.
_NEAR_CHANCE = 0.8
# On its own kind of text, a model is about as wrong as it expects to be.
_OVERCONFIDENT = 0.15
# Times the largest singular value of a random matrix of that size.
_LEARNED_STRUCTURE = 1.25


class TokenLosses(NamedTuple):
    field: str
    steps: Ints
    tokens: Ints
    losses: Array
    # The loss that the model expects at each step.
    entropies: Array
    classes: int


def token_losses(bench: Bench, crop: Crop) -> TokenLosses | None:
    """None unless the model predicts tokens. A causal model is scored on every real token."""
    row = crop.row
    batch, labels = crop.batch(), read_labels(row.batch, bench.facts)
    if bench.is_causal and row.inputs.role is Role.IDS:
        field, shift = row.inputs, 1
        scored = crop.real & np.roll(crop.real, 1) & ~row.starts[crop.steps]
    elif labels is not None and bench.facts.task in ("masked-lm", "seq2seq"):
        field, shift = labels.field, 0
        own = steps_of(batch, field)[0]
        scored = (own != bench.facts.ignore_id) & (own != bench.facts.pad_id)
    else:
        return None
    tokens = steps_of(batch, field)
    logits = _logits(bench, crop, tokens.shape, is_time_first=field.axes[0] is Axis.STEP)
    # One step short, a decoder's outputs may stand beside its labels or one step before them.
    if (
        logits is None
        or len(logits) + shift < len(scored)
        or logits.shape[1] <= by_step(field).max()
    ):
        return None
    steps = np.flatnonzero(scored[shift:]) + shift
    scores = logits[steps - shift].float().log_softmax(-1).cpu()
    wanted = tokens[0, steps].astype(np.int64)
    losses = -scores[np.arange(len(steps)), wanted].numpy()
    if row.runs_beside_inputs(field):
        steps = steps + crop.start
        # Where the crop cuts into a text, its first tokens lack the context that they will have.
        is_cut_into = crop.start > row.extent[0]
        kept = np.isfinite(losses) & (steps >= crop.start + (_CONTEXT if is_cut_into else 0))
        pairs = zip(steps[kept].tolist(), losses[kept].astype(float).round(3).tolist(), strict=True)
        row_record(bench, row).losses.update(pairs)
    entropies = torch.special.entr(scores.exp()).sum(-1).numpy()
    return TokenLosses(field.name, steps, wanted, losses, entropies, logits.shape[1])


def _logits(
    bench: Bench, crop: Crop, shape: tuple[int, ...], *, is_time_first: bool
) -> Tensor | None:
    if bench.setup.predict is None:
        return bench.caller.by_step(bench.response(crop).output, shape, is_time_first)
    single = Crop(crop.row, crop.start, crop.stop, 1, crop.other_steps)
    return bench.caller.call(single.batch(), call=bench.setup.predict).states


def tokenizer(bench: Bench) -> None:
    """Stops at the first rows that clear the tokenizer, so only a suspicion costs time."""
    fullest = bench.fullest_row
    # Rows often begin alike, with a system prompt that the model was never trained to write.
    others = [bench.last_crop(row) for row in bench.rows if row is not fullest][:_MOST_ROWS]
    found: list[TokenLosses] = []
    for crop in [bench.text_crop(fullest), *others]:
        if (own := token_losses(bench, crop)) is None:
            return
        if not _is_trained(bench, own.classes):
            raise ModelCallError("a trained model")
        found.append(own)
        count = sum(len(one.losses) for one in found)
        if count >= _FEWEST_TO_CLEAR and not _is_at_chance(found):
            bench.setup.measured.results.append(_summary(found))
            return
        if count >= 4 * _FEWEST_TOKENS:
            break
    # A new task may well have a few answers that the model does not expect.
    is_varied = len({token for one in found for token in one.tokens}) >= _FEWEST_TOKENS / 2
    if count < _FEWEST_TOKENS or not is_varied or not len(found[0].steps):
        raise ModelCallError("more, and more varied, tokens to predict in the first rows")
    steps = int(found[0].steps[0]), int(found[0].steps[-1]) + 1
    place = Place(fullest.number, found[0].field, fullest.index, steps)
    fault = MeasuredFault(f"The model is trained, yet {_summary(found)}", place)
    bench.setup.measured.faults["wrong-tokenizer"] = fault


def _typical(values: list[Array]) -> float:
    """A few new tokens, such as the markers of a chat, do not move the median."""
    return float(np.median(np.concatenate(values)))


def _is_at_chance(found: list[TokenLosses]) -> bool:
    chance, loss = math.log(found[0].classes), _typical([one.losses for one in found])
    surprise = _typical([one.losses - one.entropies for one in found])
    return loss >= _NEAR_CHANCE * chance and surprise >= _OVERCONFIDENT * chance


def _summary(found: list[TokenLosses]) -> str:
    chance, loss = math.log(found[0].classes), _typical([one.losses for one in found])
    return f"a typical token's loss is {loss:.1f}, where blind guessing gives {chance:.1f}"


def _is_trained(bench: Bench, classes: int) -> bool:
    """Fresh weights are independent, and training gives the tokens directions in common."""
    tables = [p for p in bench.caller.parameters if p.ndim == 2 and len(p) == classes]
    if not tables or not tables[-1].is_floating_point():
        return True  # only trained weights are quantized
    table = tables[-1].detach()[:: max(classes // 512, 1), :256].float().cpu()
    of_random = table.square().mean().sqrt() * sum(map(math.sqrt, table.shape))
    return bool(torch.linalg.matrix_norm(table.nan_to_num(), 2) > _LEARNED_STRUCTURE * of_random)
