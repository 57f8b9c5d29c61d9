"""Lightning's modules, under either of the library's two names."""

from functools import partial
from typing import Any

from batchlens.integrations.setup import Setup, descends_from

_NAMES = ("lightning", "pytorch_lightning")


def is_trainer(value: object) -> bool:
    return any(descends_from(value, name, "Trainer") for name in _NAMES)


def is_module(value: object) -> bool:
    return any(descends_from(value, name, "LightningModule") for name in _NAMES)


def describe(setup: Setup) -> None:
    module = setup.model
    # Otherwise the step updates the weights, through a trainer that may not exist yet.
    if is_module(module) and module.automatic_optimization:
        setup.calls = [partial(_training_step, module)]


def _training_step(module: Any, batch: Any) -> Any:
    module.log = module.log_dict = lambda *_, **__: None
    batch = module.on_before_batch_transfer(batch, 0)
    batch = module.transfer_batch_to_device(batch, module.device, 0)
    batch = module.on_after_batch_transfer(batch, 0)
    takes_index = module.training_step.__code__.co_argcount != 2
    return module.training_step(batch, 0) if takes_index else module.training_step(batch)
