"""Whole processes on text and on token files, from start to exit."""

import json
from pathlib import Path

import inputs
import text_inputs
from measuring import python, race, require
from processes import describe_against

PEERS = Path(__file__).with_name("text_peers.py")


def _corpora(bench):
    yield "short lines", inputs.corpus(bench, bench.sized(10**6))
    yield "Cyrillic paragraphs", text_inputs.paragraphs(bench, bench.sized(10**8))


def corpus(bench):
    """`describe` on 100 MB of text, which splits it, builds the vocabulary and gives ids."""
    peers = {"categories": "Polars, split into categories", "counter": "Counter and a dict"}
    for name, path in _corpora(bench):
        for peer, peer_name in peers.items():
            yield {"input": name} | describe_against((PEERS, peer, path), peer_name, path)


def corpus_keras(bench):
    """The same against Keras."""
    require("keras", "tensorflow")
    for name, path in _corpora(bench):
        row = describe_against((PEERS, "keras", path), "Keras TextVectorization", path)
        yield {"input": name} | row


def words_chinese(bench):
    """`describe --tokenizer words` on 50 MB of Chinese, against a program that only counts."""
    for name, is_segmented in ("no spaces", False), ("spaces between words", True):
        path = text_inputs.chinese(bench, bench.sized(5 * 10**7), is_segmented)
        peer = (PEERS, "pattern", path), "a regular expression and Counter"
        yield {"input": name} | describe_against(*peer, path, "--tokenizer", "words")


def _check_against_parsing(path):
    row, (report, _), (count, _) = race(
        lambda: python("-m", "batchlens", "check", path),
        lambda: python(PEERS, "parsing", path),
        "json.loads alone",
        rounds=3,
    )
    assert f"No findings in {json.loads(count):,} items" in report.decode(), report
    return row


def check_tokenized(bench):
    """`check` on 50 MB of JSON Lines with input_ids, attention_mask and labels. The peer parses
    each line and does nothing more, so a ratio of 0.5 means twice the time of parsing.
    """
    for name, lengths, width in ("long rows", (100, 900), 0), ("short, padded rows", (10, 60), 64):
        path = text_inputs.tokenized(bench, bench.sized(5 * 10**7), lengths, width)
        yield {"input": name} | _check_against_parsing(path)


JOBS = [corpus, corpus_keras, words_chinese, check_tokenized]
