"""What each outside library's objects mean. None of them is imported before the user has."""

import os

from batchlens.core.errors import InputError
from batchlens.integrations import lightning, peft, sentence_transformers, transformers, trl
from batchlens.integrations.setup import Call, Setup, descends_from

# A later one builds on an earlier one, and overrules it.
_LIBRARIES = (transformers, peft, trl, sentence_transformers, lightning)


def setup_of(source: object, model: object = None, call: Call | None = None) -> Setup | None:
    """None if `source` is no trainer and there is no model. `call` replaces a library's own."""
    trainer = source if descends_from(source, "transformers", "Trainer") else None
    if model is None:
        model = getattr(trainer, "model", None)
    elif trainer is not None:
        raise InputError("A trainer has its own model. Leave model= out.")
    if descends_from(source, "torch", "Module") or lightning.is_trainer(source):
        raise InputError(
            f"This {type(source).__name__} holds no batches. Pass the loader, and the model as "
            "model=."
        )
    if call is not None and (model is None or not callable(call)):
        raise InputError("call= takes a function of the batch, and needs the model as model=.")
    if model is None:
        return None
    if isinstance(source, str | os.PathLike):
        raise InputError("model= needs the batches that it is fed. Pass the loader, not a file.")
    if not descends_from(model, "torch", "Module"):
        raise InputError(f"model= takes a torch.nn.Module, not a {type(model).__name__}.")
    setup = Setup(trainer, model, calls=[call] if call else [])
    for library in _LIBRARIES:
        library.describe(setup)
    if call is not None:
        setup.calls = [call]
    return setup
