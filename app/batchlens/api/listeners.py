"""Finding the forward calls of training, each with its batch and its loss."""

import inspect
import weakref
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from batchlens.api.isolation import is_looking
from batchlens.api.journal import Journal
from batchlens.api.takes import logger
from batchlens.core.captured.intake import is_array
from batchlens.integrations.setup import descends_from
from batchlens.integrations.steps import (
    LABELS_IN_STEP,
    TrainingStep,
    mean_over_own_labels,
    training_step_of,
)
from batchlens.pytorch import taps
from batchlens.pytorch.host_copy import HostCopy
from batchlens.pytorch.label_losses import label_losses

_Arguments = tuple[Any, ...]
_Keywords = dict[str, Any]


class Calls:
    """What the listeners and `Watcher.log` know of the latest call."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self.undo: list[taps.Undo] = []
        # It also runs when the program ends.
        self._finish = weakref.finalize(self, journal.close)
        self.has_begun = False
        self._has_loss = self._has_evaluated = False
        # What would record a call in evaluation mode, should it turn out to be training.
        self._doubtful: list[Callable[[], object]] = []

    def guarded(self, listener: Callable[..., object]) -> Callable[..., None]:
        def listen(*arguments: object) -> None:
            if self._finish.alive and not is_looking.get():
                with self._journal.guard("a forward call"):
                    listener(*arguments)

        return listen

    def begin(self, batch: object, step: int, epoch: int | None = None) -> None:
        self._doubtful.clear()
        self._begin(HostCopy(_without_switches(batch)), step, epoch)

    def begin_in_doubt(self, batch: object, step: int) -> None:
        self._doubtful = [partial(self._begin, HostCopy(_without_switches(batch)), step, None)]

    def note_evaluation(self) -> None:
        self._has_evaluated = True

    def set_loss(self, loss: object, by_label: Mapping[str, object]) -> None:
        copy = HostCopy({"loss": loss, **by_label})
        if self._doubtful:
            self._doubtful.append(partial(self._set_loss, copy))
        else:
            self._set_loss(copy)

    def confirm(self) -> None:
        while self._doubtful:
            self._doubtful.pop(0)()

    def log(self, loss: object, fields: Mapping[str, object]) -> None:
        self.confirm()
        is_of_evaluation = self._has_evaluated and self._has_loss
        if self.has_begun and (getattr(loss, "requires_grad", False) or not is_of_evaluation):
            if fields:
                self._journal.add_fields(HostCopy(fields))
            self.set_loss(loss, label_losses(loss))

    def close(self) -> None:
        if self._finish.alive and not self.has_begun:
            logger.warning("batchlens: watch saw no forward call in training, and saved nothing.")
        while self.undo:
            self.undo.pop()()
        self._finish()

    def _begin(self, batch: HostCopy, step: int, epoch: int | None) -> None:
        self.has_begun, self._has_loss, self._has_evaluated = True, False, False
        self._journal.begin_call(batch, step, epoch)

    def _set_loss(self, loss: HostCopy) -> None:
        self._has_loss = True
        self._journal.set_loss(loss)


def listen(target: Any, calls: Calls) -> None:
    undo, guarded = calls.undo, calls.guarded
    if step := training_step_of(target):
        whole = _StepListener(calls, step)
        before, after = guarded(whole.before), guarded(whole.after)
        undo.append(taps.tap_method(step.owner, step.method, before, after))
    if descends_from(target, "torch", "Module"):
        forward = _ForwardListener(calls, target, step)
        undo.append(taps.tap_forward(target, guarded(forward.before), guarded(forward.after)))
        undo.append(taps.tap_optimizers(target, forward.count_step))


class _ForwardListener:
    """For a model in a loop that Batchlens does not know."""

    def __init__(self, calls: Calls, model: Any, step: TrainingStep | None) -> None:
        self._calls, self._model, self._training_step = calls, model, step
        self._names = _positional_names(model)
        self._step, self._has_stepped = 1, False
        self._has_warned = False
        # A forward may call its own model.
        self._depth = 0
        self._fed: _Keywords | None = None

    def before(self, arguments: _Arguments, keywords: _Keywords) -> None:
        self._depth += 1
        if self._depth > 1 or self._has_trainer:
            return
        if not taps.computes_gradients():
            self._calls.note_evaluation()
            return
        # Several optimizers, or none of them yet, still make one step.
        self._step, self._has_stepped = self._step + self._has_stepped, False
        names = [*self._names, *map(str, range(len(self._names), len(arguments)))]
        self._fed = dict(zip(names, arguments, strict=False)) | keywords
        values = list(self._fed.values())
        # As in `model(batch)`, where the argument's name would only lengthen those of its parts.
        is_whole = len(values) == 1 and not is_array(values[0])
        begin = self._calls.begin if self._model.training else self._calls.begin_in_doubt
        begin(values[0] if is_whole else self._fed, self._step)

    def after(self, output: Any) -> None:
        self._depth = max(self._depth - 1, 0)
        if self._depth or self._fed is None:
            return
        fed, self._fed = self._fed, None
        if (loss := taps.loss_in(output)) is not None:
            own = mean_over_own_labels(loss.detach(), fed, self._model)
            self._calls.set_loss(own, label_losses(loss, output))
        if self._model.training:
            return
        # `from_pretrained` gives a model in evaluation mode, and many train it so.
        if output is None:
            self._calls.confirm()
        taps.after_backward(output, self._calls.guarded(self._calls.confirm))

    def count_step(self) -> None:
        # Ctrl+C in a forward call skips the hook that ends it.
        self._has_stepped, self._depth = True, 0
        if not (self._calls.has_begun or self._has_warned or is_looking.get()):
            self._has_warned = True
            logger.warning(
                "batchlens: the model is being trained, but watch sees no call of it. Watch the "
                "object that the loop calls, and call it as model(...), not model.forward(...)."
            )

    @property
    def _has_trainer(self) -> bool:
        return self._training_step is not None and self._training_step.is_training


class _StepListener:
    """One call is one batch of the trainer, however often the model runs for it."""

    def __init__(self, calls: Calls, step: TrainingStep) -> None:
        self._calls, self._step = calls, step
        self._given: _Keywords | None = None
        self._fed: Any = None
        self._untap: taps.Undo | None = None
        self._has_begun = False
        self._of_output: Mapping[str, object] = {}

    def before(self, arguments: _Arguments, keywords: _Keywords) -> None:
        if not (self._step.is_training and taps.computes_gradients()):
            return
        model, batch = self._step.model_and_batch([*arguments, *keywords.values()])
        self._given = keywords
        if model is not None and isinstance(batch, Mapping):
            # The trainer may take the labels out of this very mapping.
            self._fed = dict(batch)
            guarded, self._has_begun = self._calls.guarded, False
            before, after = guarded(self._hear_forward), guarded(self._hear_output)
            self._untap = taps.tap_forward(model, before, after)
        else:
            self._calls.begin(batch, *self._step.position())

    def _hear_forward(self, _arguments: _Arguments, keywords: _Keywords) -> None:
        """What the model gets overrules what the trainer got."""
        if not self._has_begun and taps.computes_gradients():
            self._fed |= keywords
            self._begin()

    def _hear_output(self, output: object) -> None:
        if taps.computes_gradients():
            self._of_output = label_losses(None, output)

    def _begin(self) -> None:
        if not self._has_begun:
            self._has_begun = True
            self._calls.begin(self._fed, *self._step.position())

    def after(self, result: Any) -> None:
        if untap := self._untap:
            self._untap = None
            untap()
            self._begin()
        given, fed, of_output = self._given, self._fed, self._of_output
        self._given, self._fed, self._of_output = None, None, {}
        loss = result if is_array(result) else taps.loss_in(result)
        if given is not None and loss is not None:
            own = self._step.own_loss(loss.detach(), given, fed or {})
            self._calls.set_loss(own, of_output or label_losses(loss))


def _positional_names(model: Any) -> list[str]:
    """Wrappers, such as a compiled or a parallel model, take any arguments for their one child."""
    parameters = inspect.signature(model.forward).parameters.values()
    names = [one.name for one in parameters if one.kind <= one.POSITIONAL_OR_KEYWORD]
    children = list(model.children())
    return names if names or len(children) != 1 else _positional_names(children[0])


def _without_switches(batch: object) -> object:
    """Such as `use_cache=False`, which are no part of the data."""
    if not isinstance(batch, Mapping):
        return batch
    return {
        name: value
        for name, value in batch.items()
        if name != LABELS_IN_STEP and not isinstance(value, bool | str | None)
    }
