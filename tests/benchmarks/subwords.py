"""Prose to the ids of well-known tokenizers, which come from the Hugging Face Hub."""

import itertools

import numpy as np
import polars as pl

import inputs
from batchlens.core.recipe.settings.text import Tokenizing
from batchlens.core.text.corpus import Corpus
from batchlens.core.text.tokenizers import tokenize
from batchlens.readers.subword_tokenizer import SubwordTokenizer
from batchlens.readers.subwords import load_subwords
from measuring import race


def _against_the_library(bench, name):
    import tokenizers

    texts = inputs.corpus(bench, bench.sized(300_000)).read_text().splitlines()
    corpus, loaded = Corpus(pl.Series(texts), np.arange(len(texts))), load_subwords(name)
    # A new tokenizer for each run, since the library remembers the words that it has met.
    own = [SubwordTokenizer(name, loaded.definition, loaded.config) for _ in range(3)]
    peers = [tokenizers.Tokenizer.from_str(loaded.definition) for _ in range(3)]
    peers = [peer.compile() if hasattr(peer, "compile") else peer for peer in peers]
    call = "encode_batch_fast" if hasattr(peers[0], "encode_batch_fast") else "encode_batch"
    row, source, rows = race(
        lambda: tokenize(corpus, Tokenizing(name), own.pop()),
        lambda: [one.ids for one in getattr(peers.pop(), call)(texts, add_special_tokens=False)],
        f"tokenizers {tokenizers.__version__} {call}",
        rounds=3,
    )
    ids = np.fromiter(itertools.chain.from_iterable(rows), np.uint32)
    assert np.array_equal(source.codes, ids)
    return row


def subwords(bench):
    return _against_the_library(bench, "openai-community/gpt2")


def subwords_wordpiece(bench):
    return _against_the_library(bench, "google-bert/bert-base-uncased")


def subwords_unigram(bench):
    return _against_the_library(bench, "google-t5/t5-small")


JOBS = [subwords, subwords_wordpiece, subwords_unigram]
