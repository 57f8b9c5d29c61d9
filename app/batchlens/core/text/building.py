"""The text pipeline: a token source, parts, vocabulary, order, and then a feed."""

import dataclasses

import numpy as np

from batchlens.core.arrays import Ints
from batchlens.core.errors import InputError, Remedy
from batchlens.core.lexicon import SpecialIds, Subwords
from batchlens.core.order.epoch import plan_epoch
from batchlens.core.order.splits import require_part
from batchlens.core.recipe import Recipe
from batchlens.core.recipe.stages import Stages
from batchlens.core.runtime.memory import require_memory
from batchlens.core.runtime.progress import report_progress
from batchlens.core.text.classes import number_classes
from batchlens.core.text.corpus import Corpus
from batchlens.core.text.feed import TextFeed
from batchlens.core.text.padding import Framing
from batchlens.core.text.rows import split_examples, split_stream
from batchlens.core.text.token_source import TokenSource
from batchlens.core.text.tokenizers import joiner, tokenize
from batchlens.core.text.vocabulary import TokenCounts, Vocabulary, build_vocabulary, specials_alone
from batchlens.core.wording import counted

DEFAULT_BLOCK = 64
_BYTES_PER_BATCH = 16


def build_text_feed(
    data: Corpus | TokenSource,
    recipe: Recipe,
    stages: Stages,
    given: Vocabulary | Subwords | None = None,
) -> TextFeed:
    """`given` takes the place of a vocabulary built from the training part."""
    splitting = recipe.splitting
    subwords = None if isinstance(given, Vocabulary) else given
    source = (
        stages.run(tokenize, data, recipe.tokenizing, subwords)
        if isinstance(data, Corpus)
        else data
    )
    if source.is_stream:
        block = recipe.padding.max_length or DEFAULT_BLOCK
        parts = stages.run(split_stream, source, splitting.split, block)
    else:
        parts = stages.run(split_examples, source, splitting.split, splitting.split_seed)
    require_part(splitting.part, tuple(parts.rows))
    lengths = parts.rows[splitting.part].lengths
    if not len(lengths) or not len(source.codes):
        whole = Remedy("Use all for training", {"split": (), "part": "train"})
        raise InputError(
            f"The {splitting.part} part is empty: the data has only "
            f"{counted(len(source.lengths), 'example')} and {counted(len(source.codes), 'token')}.",
            [whole] if splitting.split else [],
        )
    report_progress("Building the vocabulary")
    rules = recipe.vocabulary
    reserved = (given if isinstance(given, Vocabulary) else specials_alone(rules)).reserved
    token_counts = stages.run(TokenCounts, parts, reserved)
    vocabulary: Vocabulary | Subwords
    if given is None:
        vocabulary, id_of_code = stages.run(
            build_vocabulary, token_counts, rules, joiner(recipe.tokenizing)
        )
    else:
        vocabulary, id_of_code = given, stages.run(_ids_in, given, source)
    framing = _framing(recipe, vocabulary, source.is_stream)
    corpus = None if source.is_stream else source.corpus
    classes = None if corpus is None else stages.run(number_classes, corpus)
    require_memory(
        len(lengths) // recipe.ordering.batch_size * _BYTES_PER_BATCH,
        f"An epoch of {len(lengths):,} rows",
        "Set a higher --max-length or --batch-size, or open less of the data.",
    )
    kept = lengths if source.is_stream else stages.run(Framing.kept_lengths, framing, lengths)
    epoch = stages.run(
        plan_epoch, len(kept), kept if recipe.ordering.group_by_length else None, recipe.ordering
    )
    return TextFeed(
        recipe, source, parts, token_counts, vocabulary, id_of_code, framing, kept, classes, epoch
    )


def pad_id_of(specials: SpecialIds) -> int:
    """GPT-2 and its kin have no pad token; their users pad with the end token."""
    return next(i for i in (specials.pad, *specials.end, 0) if i is not None)


def _ids_in(given: Vocabulary | Subwords, source: TokenSource) -> Ints:
    if isinstance(given, Vocabulary):
        return given.encode(source.tokens)
    return np.arange(len(source.tokens))


def _framing(recipe: Recipe, vocabulary: Vocabulary | Subwords, is_stream: bool) -> Framing:
    rules, specials = recipe.padding, vocabulary.specials
    prefix: tuple[int, ...] = () if specials.start is None else (specials.start,)
    suffix = specials.end[:1]
    if not isinstance(vocabulary, Vocabulary):
        prefix, suffix = vocabulary.prefix, vocabulary.suffix or suffix
    pad = pad_id_of(specials)
    if is_stream:
        return Framing(
            (), (), pad, dataclasses.replace(rules, max_length=rules.max_length or DEFAULT_BLOCK)
        )
    return Framing(prefix if rules.sos else (), suffix if rules.eos else (), pad, rules)
