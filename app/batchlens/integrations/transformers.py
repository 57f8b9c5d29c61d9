"""Hugging Face's models and its `Trainer`."""

import contextlib
from collections.abc import Mapping
from functools import partial
from typing import Any

from batchlens.integrations.setup import LoaderOf, Setup, descends_from

# By the ending of the model's class name, which is how the library's Auto classes group them.
_TASKS = {
    "ForCausalLM": "causal-lm",
    "LMHeadModel": "causal-lm",
    "ForMaskedLM": "masked-lm",
    "ForSequenceClassification": "classification",
    "ForTokenClassification": "tagging",
    "ForCTC": "ctc",
}
# Rotary scalings that reach beyond `max_position_embeddings` by their factor.
_STRETCHING = ("linear", "dynamic", "yarn")


def describe(setup: Setup) -> None:
    model = pretrained_model(setup.model)
    if model is not None:
        # The user's own call may rework the batch on its way.
        describe_model(setup, model, gets_the_batch=not setup.calls)
    if (trainer := setup.trainer) is None:
        return
    setup.tokenizer = _tokenizer(trainer)
    setup.loader = LoaderOf(partial(plain_loader, trainer, "get_train_dataloader"))
    if isinstance(trainer.eval_dataset, Mapping):
        parts: list[tuple[str, ...]] = [(name,) for name in trainer.eval_dataset]
    else:
        parts = [] if trainer.eval_dataset is None else [()]
    setup.held_out = [
        LoaderOf(partial(plain_loader, trainer, "get_eval_dataloader", *part)) for part in parts
    ]
    setup.calls = [partial(_loss, trainer)]
    setup.measured.learn("the trainer", {"training": True})


def pretrained_model(model: Any) -> Any:
    """The model itself, or what PEFT, `torch.compile` or a parallel wrapper holds."""
    while not descends_from(model, "transformers", "PreTrainedModel"):
        if descends_from(model, "peft", "PeftModel"):
            model = model.get_base_model()
        elif type(model).__name__ in ("OptimizedModule", "DataParallel", "DistributedDataParallel"):
            model = next(model.children())
        else:
            return None
    return model


def describe_model(setup: Setup, model: Any, *, gets_the_batch: bool) -> None:
    task = _task(model)
    facts: dict[str, object] = {"task": task}
    # A model of sound counts the positions of its text. One with several texts will not say.
    with contextlib.suppress(ValueError):
        if model.main_input_name == "input_ids":
            facts["max_positions"] = _max_positions(model.config.get_text_config())
    with contextlib.suppress(NotImplementedError, AttributeError):  # it takes no tokens
        facts["vocab_size"] = model.get_input_embeddings().num_embeddings
    if task in ("classification", "tagging") and model.config.num_labels > 1:
        facts["num_labels"] = model.config.num_labels
    stops = getattr(getattr(model, "generation_config", None), "eos_token_id", None)
    if task == "causal-lm" and stops is not None:
        facts["stop_id"] = tuple(stops) if isinstance(stops, list | tuple) else (stops,)
    if gets_the_batch:
        facts["consumer"] = "huggingface"
    setup.measured.learn("the model", facts)
    if task == "causal-lm":
        setup.predict = partial(_logits, setup.model)


def _task(model: Any) -> str | None:
    for kind in type(model).__mro__:
        for ending, task in _TASKS.items():
            if kind.__name__.endswith(ending):
                return task
    if not model.can_generate():
        return None
    return "seq2seq" if model.config.is_encoder_decoder else "causal-lm"


def _max_positions(config: Any) -> int | None:
    positions = getattr(config, "max_position_embeddings", None)
    if not isinstance(positions, int) or positions < 1:
        return None
    rope = getattr(config, "rope_parameters", None) or getattr(config, "rope_scaling", None) or {}
    is_stretched = rope.get("rope_type", rope.get("type")) in _STRETCHING
    return int(positions * (rope.get("factor") or 1)) if is_stretched else positions


def _tokenizer(trainer: Any) -> Any:
    own = getattr(trainer, "processing_class", None)
    of_collator = getattr(trainer.data_collator, "tokenizer", None)
    candidates = own, getattr(own, "tokenizer", None), of_collator
    return next((one for one in candidates if hasattr(one, "added_tokens_decoder")), None)


def _alone(trainer: Any) -> None:
    """Only one rank may be looking, so nothing may wait for the others."""
    if trainer.accelerator.num_processes > 1:
        for name in ("prepare", "gather", "gather_for_metrics", "reduce", "pad_across_processes"):
            setattr(trainer.accelerator, name, lambda value, *_, **__: value)


def plain_loader(trainer: Any, method: str, *arguments: object) -> Any:
    """Without Accelerate's wrapper, which reports to state that the whole process shares."""
    _alone(trainer)
    loader = getattr(trainer, method)(*arguments)
    return getattr(loader, "base_dataloader", loader)


def _loss(trainer: Any, batch: Any) -> Any:
    _alone(trainer)
    # `train` sets this before its first step.
    vars(trainer).setdefault("current_gradient_accumulation_steps", 1)
    with trainer.accelerator.autocast(), trainer.compute_loss_context_manager():
        return trainer.compute_loss(trainer.model, trainer._prepare_inputs(batch))


def _logits(model: Any, batch: Any) -> Any:
    names = ("input_ids", "attention_mask", "position_ids")
    return model(**{name: batch[name] for name in names if name in batch}, use_cache=False).logits
