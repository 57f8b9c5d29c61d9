"""sentence-transformers: a batch holds several texts, and the loss embeds each by itself."""

from functools import partial
from typing import Any

from batchlens.integrations.setup import Setup, descends_from
from batchlens.integrations.transformers import describe_model, pretrained_model


def describe(setup: Setup) -> None:
    model = setup.model
    if not descends_from(model, "sentence_transformers"):
        return
    if encoder := next(filter(None, map(pretrained_model, model.modules())), None):
        describe_model(setup, encoder, gets_the_batch=True)
    if hasattr(tokenizer := getattr(model, "tokenizer", None), "added_tokens_decoder"):
        setup.tokenizer = tokenizer
    if setup.trainer is not None:
        setup.calls = [partial(_embedding, setup.trainer)]


def _embedding(trainer: Any, batch: Any) -> Any:
    """Of the first text. A contrastive loss says nothing about a single row."""
    texts, _ = trainer.collect_features(trainer._prepare_inputs(batch))
    with trainer.accelerator.autocast():
        return trainer.model(texts[0])["sentence_embedding"]
