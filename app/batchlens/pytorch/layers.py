"""The small seeded layers of the probe, each with and without a mask.

A layer takes vectors (batch, length, DIM) and a mask (batch, length) that is true on the steps
to keep, or None. It gives its state after each step, and one output for each row.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from batchlens.core.recipe.settings.teaching import Probing
from batchlens.core.runtime.progress import report_progress

DIM = 6
UNITS = 6
_HEADS = 2
_WEIGHT_RANGE = 0.6

Layer = Callable[[Tensor, Tensor | None], tuple[Tensor, Tensor]]
Module = TypeVar("Module", bound=nn.Module)


def seeded(kind: type[Module], *sizes: int, **options: Any) -> Module:
    """A module whose weights do not come from, or disturb, torch's global random state."""
    module = kind(*sizes, device="meta", **options)
    generator = torch.Generator().manual_seed(0)
    weights = {
        name: torch.empty(weight.shape).uniform_(-_WEIGHT_RANGE, _WEIGHT_RANGE, generator=generator)
        for name, weight in module.state_dict().items()
    }
    module.load_state_dict(weights, assign=True)
    return module.requires_grad_(False)


def embed(ids: Tensor) -> Tensor:
    """Look each id up in a table. Only the rows in use exist, and each is seeded by its id."""
    used, rows = ids.unique(return_inverse=True)  # type: ignore[no-untyped-call]
    generator = torch.Generator()
    table = [torch.randn(DIM, generator=generator.manual_seed(one)) for one in used.tolist()]
    return nn.functional.embedding(rows, torch.stack(table))


def project(values: Tensor, real: Tensor) -> Tensor:
    """A linear layer, after each feature is brought within 1 so that no gate saturates."""
    largest = values.where(real[..., None], 0).abs().amax(dim=(0, 1))
    scaled = (values / largest.where(largest > 0, 1)).float()
    vectors: Tensor = seeded(nn.Linear, values.shape[2], DIM)(scaled)
    return vectors


def build_layer(probing: Probing) -> Layer:
    layer: Layer = running_mean
    if probing.is_recurrent:
        layer = Recurrent(probing)
    elif probing.layer == "attention":
        layer = SelfAttention()
    if probing.custom_layer == "none":
        return layer
    keeps_mask = probing.custom_layer == "keeps-mask"
    return lambda vectors, mask: layer(vectors.tanh(), mask if keeps_mask else None)


def _zeroed(vectors: Tensor, mask: Tensor | None) -> Tensor:
    """`where`, not a product, which would let NaN padding through."""
    return vectors if mask is None else vectors.where(mask[..., None], 0)


def running_mean(vectors: Tensor, mask: Tensor | None) -> tuple[Tensor, Tensor]:
    """The mean of the steps so far. After the last step, that is mean pooling."""
    counted = torch.ones(vectors.shape[:2]) if mask is None else mask
    states = _zeroed(vectors, mask).cumsum(1) / counted.cumsum(1).clamp(min=1)[..., None]
    return states, states[:, -1]


class SelfAttention:
    """Every step looks at every kept step; the output is the mean over the kept steps."""

    def __init__(self) -> None:
        self._attention = seeded(nn.MultiheadAttention, DIM, _HEADS, batch_first=True)

    def __call__(self, vectors: Tensor, mask: Tensor | None) -> tuple[Tensor, Tensor]:
        vectors = vectors if mask is None else vectors.where(vectors.isfinite(), 0)
        # Here true means "ignore". A row with nothing to look at would give NaN.
        ignored = None if mask is None else ~mask & mask.any(dim=1, keepdim=True)
        states, _ = self._attention(
            vectors, vectors, vectors, key_padding_mask=ignored, need_weights=False
        )
        return _zeroed(states, mask), running_mean(states, mask)[1]


class Recurrent:
    """Without a mask, torch's own layer. With one, its cell, run one step at a time."""

    def __init__(self, probing: Probing) -> None:
        kinds: dict[str, tuple[type[nn.RNNBase], type[nn.RNNCellBase]]] = {
            "rnn": (nn.RNN, nn.RNNCell),
            "gru": (nn.GRU, nn.GRUCell),
            "lstm": (nn.LSTM, nn.LSTMCell),
        }
        layer, cell = kinds[probing.layer]
        self._layer = seeded(
            layer, DIM, UNITS, batch_first=True, bidirectional=probing.bidirectional
        )
        self._cells = [seeded(cell, DIM, UNITS) for _ in self._layer.all_weights]
        for one, weights in zip(self._cells, self._layer.all_weights, strict=True):
            one.load_state_dict(dict(zip(one.state_dict(), weights, strict=True)))

    def __call__(self, vectors: Tensor, mask: Tensor | None) -> tuple[Tensor, Tensor]:
        if mask is None:
            states, _ = self._layer(vectors)
        else:
            vectors = _zeroed(vectors, mask)
            passes = [_carry(self._cells[0], vectors, mask)]
            passes += [_carry(c, vectors.flip(1), mask.flip(1)).flip(1) for c in self._cells[1:]]
            states = torch.cat(passes, dim=2)
        # The forward pass ends at the last step, and the backward pass at the first.
        return states, torch.cat([states[:, -1, :UNITS], states[:, 0, UNITS:]], dim=1)


def _carry(cell: nn.RNNCellBase, vectors: Tensor, mask: Tensor) -> Tensor:
    """Masking as Keras does it: on a masked step, the state goes on unchanged."""
    hidden = memory = torch.zeros(len(vectors), UNITS)
    states = []
    for vector, keep in zip(vectors.unbind(1), mask[..., None].unbind(1), strict=True):
        if isinstance(cell, nn.LSTMCell):
            new_hidden, new_memory = cell(vector, (hidden, memory))
            memory = new_memory.where(keep, memory)
        else:
            new_hidden = cell(vector, hidden)
        hidden = new_hidden.where(keep, hidden)
        states.append(hidden)
    report_progress("Running the layer")
    return torch.stack(states, dim=1)
