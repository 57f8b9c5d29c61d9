"""Text to the ids of well-known tokenizers, which come from the Hugging Face Hub."""

import itertools
import sysconfig
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import polars as pl

import inputs
from batchlens.core.recipe.settings.text import Tokenizing
from batchlens.core.text.corpus import Corpus
from batchlens.core.text.tokenizers import tokenize
from batchlens.readers.subword_tokenizer import SubwordTokenizer
from batchlens.readers.subwords import load_subwords
from measuring import race

_ROUNDS = 3


def _texts(bench):
    yield "prose", inputs.corpus(bench, bench.sized(300_000)).read_text().splitlines()
    modules = sorted(Path(sysconfig.get_path("stdlib")).glob("[!t]*/*.py"))
    lines = [line for path in modules for line in path.read_text("latin-1").split("\n") if line]
    yield "Python's library", lines[: bench.sized(150_000)]


def _library(definition):
    import tokenizers

    peer = tokenizers.Tokenizer.from_str(definition)
    peer = peer.compile() if hasattr(peer, "compile") else peer
    encode = getattr(peer, "encode_batch_fast", peer.encode_batch)

    def ids(texts):
        rows = (one.ids for one in encode(texts, add_special_tokens=False))
        return np.fromiter(itertools.chain.from_iterable(rows), np.uint32)

    return ids


def _gigatoken(definition):
    import awkward
    import gigatoken

    peer = gigatoken.Tokenizer.from_json(definition)
    return lambda texts: awkward.flatten(peer.encode_batch(texts)).to_numpy()


def _against(loaded, texts, make_peer, peer_name):
    corpus = Corpus(pl.Series(texts), np.arange(len(texts)))
    # A new tokenizer for each run, since the libraries remember the words that they have met.
    own = [SubwordTokenizer(loaded.name, loaded.definition, loaded.config) for _ in range(_ROUNDS)]
    peers = [make_peer(loaded.definition) for _ in range(_ROUNDS)]
    row, source, ids = race(
        lambda: tokenize(corpus, Tokenizing(loaded.name), own.pop()),
        lambda: peers.pop()(texts),
        peer_name,
        _ROUNDS,
    )
    assert np.array_equal(source.codes, ids)
    return row


def _rows(bench, name, peers):
    loaded = load_subwords(name)
    for (kind, texts), (peer_name, make_peer) in itertools.product(_texts(bench), peers.items()):
        yield {"input": kind, **_against(loaded, texts, make_peer, peer_name)}


def subwords(bench):
    fastest = {"gigatoken": _gigatoken} if find_spec("gigatoken") else {}
    return _rows(bench, "openai-community/gpt2", {"tokenizers": _library, **fastest})


def subwords_wordpiece(bench):
    return _rows(bench, "google-bert/bert-base-uncased", {"tokenizers": _library})


def subwords_unigram(bench):
    return _rows(bench, "google-t5/t5-small", {"tokenizers": _library})


JOBS = [subwords, subwords_wordpiece, subwords_unigram]
