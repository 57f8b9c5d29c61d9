"""Calling the user's model repeatably, and leaving it as it was.

The caller passes a copy of the model, whose modules and buffers are its own. Its parameters are
the user's, since a second set might not fit, so those are guarded here.
"""

import contextlib
import inspect
import pickle
import random
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from batchlens.core.arrays import Bools
from batchlens.core.batch import Axis, Batch, Role
from batchlens.core.batch.steps import by_step, input_field
from batchlens.integrations.setup import Call, Setup
from batchlens.pytorch.crops import rebuilt
from batchlens.pytorch.observer import Observer, Stage, StageReached, first_output, loss_in

# A fused loss would build the gradient of the whole output layer, which nobody reads.
_LARGE_PARAMETER = 2**22
# In training these draw random numbers or mix the rows' statistics, by design.
_NOISY_LAYERS = (
    nn.modules.dropout._DropoutNd,
    nn.modules.batchnorm._NormBase,
    nn.RNNBase,
    nn.MultiheadAttention,
)


class ModelCallError(Exception):
    """Its text completes "needs ..."."""


def described(error: Exception) -> str:
    said = str(error).strip().partition("\n")[0].rstrip(".")
    return f"{type(error).__name__}: {said:.200}"


@dataclass(frozen=True, eq=False)
class Response:
    """What one call gave for the first copy of the row."""

    # The prediction, in whatever shape.
    output: Tensor
    # (steps, features): the last output that has the steps of the inputs.
    states: Tensor | None
    # Whether `states` are the prediction itself, not a layer on the way to it.
    ends_in_states: bool
    # Where they were made. A twin can stop there, before any logits and reference model.
    stage: Stage | None
    # Of the loss at `states`.
    gradient: Tensor | None
    draws_randomly: bool
    observer: Observer


class ModelCaller:
    def __init__(self, setup: Setup, template: object) -> None:
        """`template` is a batch as the loader gave it."""
        self._setup, self._template = setup, template
        model = setup.model
        self.parameters: list[Tensor] = list(model.parameters())
        self._modules: list[nn.Module] = list(model.modules())
        self._owned = {id(tensor): tensor for tensor in (*self.parameters, *model.buffers())}
        self.device = next((p.device for p in self.parameters), torch.device("cpu"))
        self._storages: dict[int, Tensor] = {}
        self._overwritten: list[tuple[Tensor, Tensor]] = []
        devices = [None] if self.device.type == "cpu" else [None, self.device]
        # Each way to call it, with the device that the batch is moved to first, if any.
        self.ways: list[tuple[Call, torch.device | None]] = [
            (call, device) for call in setup.calls for device in devices
        ] or [(partial(_plain_call, model), self.device)]
        self.way = self.ways[0]
        # Of the latest call, also if it failed.
        self.observer: Observer | None = None
        # What the calls so far have shown of the model's tables and loss.
        self.seen_facts: dict[str, Any] = {}

    @contextlib.contextmanager
    def guarded(self) -> Iterator[None]:
        if any(map(nn.parameter.is_lazy, self._owned.values())):
            raise ModelCallError("a model whose lazy layers have had their first call")
        is_sharded = any(hasattr(p, "ds_id") or hasattr(p, "placements") for p in self.parameters)
        if is_sharded or any("FullySharded" in type(m).__name__ for m in self._modules):
            raise ModelCallError("a model that is not sharded over ranks")
        saved = [(p, p.data, p.grad, p.requires_grad) for p in self.parameters]
        with contextlib.ExitStack() as stack:
            stack.callback(_restore_parameters, saved)
            stack.enter_context(self._attributes_kept())
            stack.enter_context(warnings.catch_warnings(action="ignore"))
            stack.enter_context(torch.inference_mode(False))
            stack.enter_context(torch.enable_grad())
            if "torch._dynamo" in sys.modules and hasattr(torch.compiler, "set_stance"):
                stack.enter_context(torch.compiler.set_stance("force_eager"))
            for parameter in self.parameters:
                self._storages[_address(parameter)] = parameter
                parameter.grad = None
                if parameter.numel() > _LARGE_PARAMETER:
                    parameter.requires_grad = False
            self.set_training(True)
            yield

    def set_training(self, is_training: bool) -> None:
        for module in self._modules:
            module.training = is_training and not isinstance(module, _NOISY_LAYERS)

    @contextlib.contextmanager
    def _attributes_kept(self) -> Iterator[None]:
        """A state that the model carries from call to call would differ between twins."""
        saved = [(m, dict(vars(m)), dict(m._buffers)) for m in self._modules]
        try:
            yield
        finally:
            for module, attributes, buffers in saved:
                vars(module).clear()
                vars(module).update(attributes)
                if isinstance(module._buffers, dict):  # a scripted module's are not
                    module._buffers.update(buffers)
            while self._overwritten:
                tensor, values = self._overwritten.pop()
                tensor.copy_(values)

    def _before_write(self, tensor: object) -> None:
        if isinstance(tensor, Tensor):
            owner = self._storages.get(_address(tensor), self._owned.get(id(tensor)))
            if owner is not None:
                # A second handle on the memory, so that the user's graph sees no write.
                self._overwritten.append((owner.data, owner.detach().clone()))

    def call(
        self,
        batch: Batch,
        *,
        nudged: Bools | None = None,
        wants_gradient: bool = False,
        until: Stage | None = None,
        call: Call | None = None,
    ) -> Response:
        inputs = input_field(batch)
        assert inputs is not None
        values = by_step(inputs)
        observer = self.observer = Observer(
            (values.shape[0], values.shape[1]),
            torch.tensor(values.astype(np.int64)) if inputs.role is Role.IDS else None,
            self._owned,
            self._before_write,
            None if nudged is None else torch.tensor(nudged),
            until,
        )
        function, device = (call, self.device) if call else self.way
        try:
            with self._attributes_kept(), _same_random_numbers(self.device) as has_drawn:
                given = rebuilt(self._template, batch.arrays(), device)
                result = None
                with contextlib.suppress(StageReached), observer.watching():
                    result = function(given)
                is_time_first = inputs.axes[0] is Axis.STEP
                read = partial(self.by_step, shape=values.shape[:2], is_time_first=is_time_first)
                return _response(result, observer, read, wants_gradient, has_drawn())
        except ModelCallError:
            raise
        except Exception as error:
            need = f"a model that can be called on part of a batch; it raised {described(error)}"
            raise ModelCallError(need) from error
        finally:
            observer.forget_outputs()
            self.seen_facts |= observer.facts

    def by_step(self, output: Tensor, shape: tuple[int, ...], is_time_first: bool) -> Tensor | None:
        """The first copy's (steps, features), if the output has these steps or all but the last."""
        copies, width = shape
        virtual = self._setup.virtual_steps
        leading = [(1, 0, 2), (0, 1, 2)] if is_time_first else [(0, 1, 2), (1, 0, 2)]
        for steps, skipped in ((width + virtual, virtual), (width, 0), (width - 1, 0)):
            for layout in [*leading, (0, 2, 1)] if output.ndim == 3 else ():
                if output.permute(layout).shape[:2] == (copies, steps):
                    return output.permute(layout)[0, skipped:]
            if output.ndim == 2 and len(output) == copies * steps and steps > 1:
                return output[::copies] if is_time_first else output[:steps]
        return None


def _response(
    result: object, observer: Observer, read: Any, wants_gradient: bool, has_drawn: bool
) -> Response:
    outputs, loss = observer.outputs, loss_in(result)
    if (returned := first_output(result)) is not None:
        outputs.append(returned)
    if not outputs:
        raise ModelCallError("a model that returns a tensor of floats")
    stepped = [output for output in outputs if read(output) is not None]
    gradient = None
    if wants_gradient and loss is not None and loss.requires_grad:
        gradient = _last_gradient(loss, [output for output in stepped if output.requires_grad])
    return Response(
        outputs[-1].detach(),
        read(stepped[-1]).detach() if stepped else None,
        bool(stepped) and stepped[-1] is outputs[-1],
        observer.stage_of(stepped[-1]) if stepped else None,
        None if gradient is None else read(gradient),
        has_drawn,
        observer,
    )


def _last_gradient(loss: Tensor, outputs: list[Tensor]) -> Tensor | None:
    # The call may have run its own backward pass, which frees the graph.
    with contextlib.suppress(RuntimeError):
        for output in reversed(outputs):
            (gradient,) = torch.autograd.grad(loss, output, retain_graph=True, allow_unused=True)
            if gradient is not None:
                return gradient
    return None


def _plain_call(model: Any, batch: Any) -> Any:
    if isinstance(model, nn.DataParallel | nn.parallel.DistributedDataParallel):
        model = model.module
    model = getattr(model, "_orig_mod", model)  # `torch.compile` hides the signature
    if not isinstance(batch, Mapping):
        return model(batch[0] if isinstance(batch, list | tuple) else batch)
    taken = inspect.signature(model.forward).parameters
    takes_all = any(parameter.kind is parameter.VAR_KEYWORD for parameter in taken.values())
    return model(**{name: part for name, part in batch.items() if takes_all or name in taken})


def _address(tensor: Tensor) -> int:
    try:
        return tensor.untyped_storage().data_ptr() or id(tensor)
    except (RuntimeError, NotImplementedError):  # sparse, or a wrapper of other tensors
        return id(tensor)


def _restore_parameters(saved: list[tuple[Tensor, Tensor, Tensor | None, bool]]) -> None:
    for parameter, data, gradient, requires_grad in saved:
        if _address(parameter) != _address(data) and type(parameter) is nn.Parameter:
            parameter.data = data
        parameter.grad, parameter.requires_grad = gradient, requires_grad


@contextlib.contextmanager
def _same_random_numbers(device: torch.device) -> Iterator[Callable[[], bool]]:
    """Gives a function that tells whether any have been drawn since."""
    generators: list[tuple[Any, Any]] = [
        (torch.get_rng_state, torch.set_rng_state),
        (random.getstate, random.setstate),
        (np.random.get_state, np.random.set_state),
    ]
    if device.type not in ("cpu", "meta"):
        own = torch.get_device_module(device.type)
        get, put = own.get_rng_state, own.set_rng_state
        generators.append((partial(get, device), partial(put, device=device)))
    saved = [(get, put, get()) for get, put in generators]
    try:
        yield lambda: any(_bytes_of(get()) != _bytes_of(state) for get, _, state in saved)
    finally:
        for _, put, state in saved:
            put(state)


def _bytes_of(state: object) -> bytes:
    return pickle.dumps(state.tolist() if isinstance(state, Tensor) else state)
