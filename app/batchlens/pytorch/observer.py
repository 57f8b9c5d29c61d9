"""Watching one call of a model from inside: its tables, its layers' outputs and its loss."""

import threading
from collections import Counter, deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.modules.module import register_module_forward_hook, register_module_forward_pre_hook
from torch.overrides import TorchFunctionMode

_LAST_OUTPUTS = 8
# RoBERTa, BART and OPT count their positions from 2.
_LATEST_FIRST_POSITION = 2
# Fewer steps count upwards by chance.
_FEWEST_POSITIONS = 4
_LOSSES = (functional.cross_entropy, functional.nll_loss)
_WRITERS = ("__setitem__", "__iadd__", "__isub__", "__imul__", "__itruediv__")
_HALF = (torch.bfloat16, torch.float16)


# A layer, and how many times it has run by then.
Stage = tuple[nn.Module, int]


class StageReached(BaseException):
    """Ends a call early. Not an `Exception`, which the user's code might catch."""


class Observer(TorchFunctionMode):
    """`ids` are the input ids as (copies, steps), and None for float inputs."""

    def __init__(
        self,
        shape: tuple[int, int],
        ids: Tensor | None,
        owned: Mapping[int, Tensor],
        before_write: Callable[[Tensor], None],
        nudged: Tensor | None,
        until: Stage | None,
    ) -> None:
        """`owned` are the model's tensors by id. The embeddings of `nudged` steps are changed."""
        super().__init__()
        self._shape, self._ids, self._nudged = shape, ids, nudged
        self._owned, self._before_write = owned, before_write
        self.facts: dict[str, Any] = {}
        # Whether the first layer that states its layout got the steps where it wants them.
        self.layout_fits: bool | None = None
        # The length of the first tensor of the model's that was cut to the number of steps.
        self.sliced_table: int | None = None
        self.embeds_ids = self.is_half = self.routes = False
        self.targets: Tensor | None = None
        self._outputs: dict[bool, deque[Tensor]] = {
            has_grad: deque(maxlen=_LAST_OUTPUTS) for has_grad in (False, True)
        }
        self.until = until
        self._runs: Counter[tuple[int, bool]] = Counter()
        self._stages: deque[tuple[Tensor, int, Stage]] = deque(maxlen=_LAST_OUTPUTS)
        self._thread = threading.get_ident()

    @property
    def outputs(self) -> list[Tensor]:
        """Those of the last layers, but not of a reference model that runs without gradients."""
        return list(self._outputs[True] or self._outputs[False])

    def stage_of(self, output: Tensor) -> Stage | None:
        """None unless a layer gave it just as it is now."""
        for given, version, stage in self._stages:
            if given is output and version == output._version:
                return stage
        return None

    def forget_outputs(self) -> None:
        """They hold on to the activations of the whole call."""
        for outputs in self._outputs.values():
            outputs.clear()
        self._stages.clear()

    @contextmanager
    def watching(self) -> Iterator[None]:
        with (
            register_module_forward_pre_hook(self._before_layer),
            register_module_forward_hook(self._after_layer),
            self,
        ):
            yield

    def _before_layer(self, layer: nn.Module, arguments: tuple[Any, ...]) -> None:
        if not isinstance(layer, nn.RNNBase | nn.MultiheadAttention) or not arguments:
            return
        given, (copies, steps) = arguments[0], self._shape
        is_first = self.layout_fits is None and threading.get_ident() == self._thread
        if is_first and isinstance(given, Tensor) and given.ndim == 3 and copies != steps:
            taken = tuple(given.shape[:2]) if layer.batch_first else tuple(given.shape[1::-1])
            self.layout_fits = {(copies, steps): True, (steps, copies): False}.get(taken)  # type: ignore[arg-type]

    def _after_layer(self, layer: nn.Module, _arguments: object, result: object) -> None:
        if threading.get_ident() != self._thread or isinstance(layer, nn.modules.loss._Loss):
            return
        outputs = self._outputs[torch.is_grad_enabled()]
        output = first_output(result)
        self._runs[run := (id(layer), torch.is_grad_enabled())] += 1
        if output is not None and not (outputs and outputs[-1] is output):
            outputs.append(output)
            self.is_half |= output.dtype in _HALF
            if torch.is_grad_enabled():
                self._stages.append((output, output._version, (layer, self._runs[run])))
                if (layer, self._runs[run]) == self.until:
                    raise StageReached

    def __torch_function__(
        self, func: Any, types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        kwargs, name = kwargs or {}, getattr(func, "__name__", "")
        if func is functional.embedding:
            return self._embedding(*args, **kwargs)
        if func in _LOSSES:
            self._loss(args[0], args[1], kwargs["ignore_index"])
        elif name == "__getitem__" and id(args[0]) in self._owned:
            self._sliced(*args)
        elif name == "topk":
            self.routes = True
        elif args and (name in _WRITERS or (name.endswith("_") and not name.endswith("__"))):
            for tensor in args[0] if isinstance(args[0], list | tuple) else args[:1]:
                self._before_write(tensor)
        return func(*args, **_without_dropout(func, kwargs))

    def _embedding(self, indices: Tensor, table: Tensor, **options: Any) -> Tensor:
        nudged = self._matching_ids(indices)
        if nudged is not None:
            self.embeds_ids = True
            self.facts.setdefault("vocab_size", len(table))
            self.facts.setdefault("pad_id", options["padding_idx"])
        elif (first := self._first_position(indices)) is not None:
            self.facts |= {"max_positions": len(table) - first, "absolute_positions": True}
        _require_within(indices, len(table), "an embedding")
        if options["max_norm"] is not None:  # it would rewrite the table
            table = table.clone()
        vectors = functional.embedding(indices, table, **options)
        if nudged is None or not nudged.any():
            return vectors
        noise = torch.randn(table.shape[1], generator=torch.Generator().manual_seed(0))
        size = table[:256].detach().float().std()
        return vectors + (nudged[..., None] * noise.to(vectors.device) * size).to(vectors.dtype)

    def _matching_ids(self, indices: Tensor) -> Tensor | None:
        """Where these are the input ids, perhaps turned or less the last: the steps to nudge."""
        if self._ids is None or indices.ndim != 2:
            return None
        ids = self._ids.to(indices)
        nudged = torch.zeros_like(ids) if self._nudged is None else self._nudged.expand_as(ids)
        for kept in (slice(None), slice(-1)):
            for axis in (0, 1):
                if torch.equal(ids[:, kept].transpose(0, axis), indices):
                    return nudged[:, kept].transpose(0, axis).to(indices.device)
        return None

    def _first_position(self, indices: Tensor) -> int | None:
        """Where these count the steps of the row."""
        steps = self._shape[1]
        if indices.ndim > 2 or steps not in indices.shape or steps < _FEWEST_POSITIONS:
            return None
        row = indices.movedim(indices.shape.index(steps), -1).reshape(-1, steps)[0]
        counts = bool((row.diff() == 1).all()) and 0 <= row[0] <= _LATEST_FIRST_POSITION
        return int(row[0]) if counts else None

    def _sliced(self, table: Tensor, index: object) -> None:
        """`self.positions[:, :length]` may be a table of positions too."""
        for axis, part in enumerate(index if isinstance(index, tuple) else (index,)):
            if part is None or part is Ellipsis:
                return
            is_prefix = isinstance(part, slice) and not part.start and part.step is None
            if is_prefix and isinstance(part.stop, int) and part.stop == self._shape[1]:
                self.sliced_table = self.sliced_table or table.shape[axis]

    def _loss(self, scores: Tensor, targets: Tensor, ignore_index: int) -> None:
        if not targets.is_floating_point():
            self.targets, classes = targets, scores.shape[min(1, scores.ndim - 1)]
            if ignore_index < classes:  # or else it follows the crop, as a span's end does
                self.facts.setdefault("ignore_id", ignore_index)
            _require_within(targets[targets != ignore_index], classes, "the loss")


def _without_dropout(func: Any, options: dict[str, Any]) -> dict[str, Any]:
    if func is functional.dropout:
        return options | {"training": False}
    return options | {"dropout_p": 0.0} if "dropout_p" in options else options


def _require_within(indices: Tensor, size: int, taker: str) -> None:
    """On a GPU the kernel's own check would end the user's CUDA context."""
    if len(outside := indices[(indices < 0) | (indices >= size)]):
        raise IndexError(f"{taker} of size {size:,} was given the index {int(outside[-1]):,}")


def _tensors(result: object) -> Iterator[Tensor]:
    if isinstance(result, Tensor):
        if result.is_floating_point() and not result.is_nested:
            yield result
    elif isinstance(result, Mapping | list | tuple):
        for part in result.values() if isinstance(result, Mapping) else result:
            yield from _tensors(part)


def first_output(result: object) -> Tensor | None:
    """Models put their prediction first, after the loss if they return one."""
    return next((tensor for tensor in _tensors(result) if tensor.ndim), None)


def loss_in(result: object) -> Tensor | None:
    if isinstance(result, Mapping):
        result = result.get("loss")
    return next((tensor for tensor in _tensors(result) if not tensor.ndim), None)
