"""Listening to a model, a method and the optimizers. Each function returns what undoes it.

A copy or a pickle of what is tapped has no tap, and loads without Batchlens.
"""

import functools
import logging
import operator
import weakref
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from typing import Any

import torch
from torch.optim.optimizer import register_optimizer_step_post_hook

from batchlens.core.captured.intake import named_parts

Undo = Callable[[], object]
# Gets the arguments of a call.
Before = Callable[[tuple[Any, ...], dict[str, Any]], object]
# Gets its result, which is None if it raised an error.
After = Callable[[Any], object]

_uncompiled: Callable[[Callable[..., object]], Callable[..., Any]] = torch.compiler.disable
# Returns None for any arguments, and needs only the standard library.
_DO_NOTHING = (logging.getLogger("batchlens").log, logging.NOTSET, "")


class _Hook:
    def __init__(self, model: torch.nn.Module, listener: Callable[..., object]) -> None:
        self._model, self._listener = model, _uncompiled(listener)

    def __call__(self, module: torch.nn.Module, *arguments: object) -> None:
        if module is self._model:  # `DataParallel`'s replicas share its hooks
            self._listener(*arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial, _DO_NOTHING


def tap_forward(model: torch.nn.Module, before: Before, after: After) -> Undo:
    hooks, ending = ExitStack(), _Hook(model, lambda _arguments, output: after(output))
    hooks.enter_context(model.register_forward_pre_hook(_Hook(model, before), with_kwargs=True))
    hooks.enter_context(model.register_forward_hook(ending, always_call=True))
    return hooks.close


class _TappedMethod:
    def __init__(self, method: Callable[..., Any], before: Before, after: After) -> None:
        self.__wrapped__ = method
        self._before, self._after = _uncompiled(before), _uncompiled(after)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        self._before(arguments, keywords)
        result = None
        try:
            result = self.__wrapped__(*arguments, **keywords)
        finally:
            self._after(result)
        return result

    def __getattr__(self, name: str) -> Any:
        if name == "__wrapped__":  # asked of a half-made copy
            raise AttributeError(name)
        return getattr(self.__wrapped__, name)

    def __reduce__(self) -> tuple[Any, ...]:
        return operator.getitem, ((self.__wrapped__,), 0)


def tap_method(owner: object, name: str, before: Before, after: After) -> Undo:
    own, method = vars(owner), getattr(owner, name)
    replaced = {name: method} if name in own else {}
    tapped = own[name] = _TappedMethod(method, before, after)

    def undo() -> None:
        if own.get(name) is tapped:
            del own[name]
            own.update(replaced)

    return undo


def tap_optimizers(model: torch.nn.Module, on_step: Callable[[], object]) -> Undo:
    """Hears of each step of any optimizer that trains the model. Keeps neither argument alive."""
    held_model, held_method = weakref.ref(model), weakref.WeakMethod(on_step)
    is_ours: weakref.WeakKeyDictionary[Any, bool] = weakref.WeakKeyDictionary()

    @_uncompiled
    def hook(optimizer: Any, *_: object) -> None:
        model, on_step = held_model(), held_method()
        if model is None or on_step is None:
            return
        if optimizer not in is_ours:
            trained = {id(one) for group in optimizer.param_groups for one in group["params"]}
            is_ours[optimizer] = not trained.isdisjoint(map(id, model.parameters()))
        if is_ours[optimizer]:
            on_step()

    return register_optimizer_step_post_hook(hook).remove


def after_backward(output: object, then: Callable[[], object]) -> None:
    """Calls `then` for each tensor of `output` that a gradient reaches."""
    if isinstance(output, torch.Tensor) and output.grad_fn is not None:
        output.grad_fn.register_prehook(lambda _gradients: (then(), None)[1])
    parts = output if isinstance(output, tuple | list) else (named_parts(output) or {}).values()
    for part in parts:
        after_backward(part, then)


def loss_in(output: Any) -> Any:
    """What is named "loss", or else a lone number; None if there is neither."""
    named = output.get("loss") if isinstance(output, Mapping) else getattr(output, "loss", None)
    if isinstance(named, torch.Tensor):
        return named
    for part in output if isinstance(output, tuple | list) else [output]:
        if isinstance(part, torch.Tensor) and part.ndim == 0 and part.requires_grad:
            return part
    return None


def computes_gradients() -> bool:
    return torch.is_grad_enabled()
