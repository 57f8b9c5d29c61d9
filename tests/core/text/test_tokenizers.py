import re
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from batchlens.core.recipe.settings.text import Tokenizing
from batchlens.core.text import tokenizers
from batchlens.core.text.corpus import Corpus
from batchlens.core.text.tokenizers import token_spans, tokenize

SPACES = "".join(letter for letter in map(chr, range(sys.maxunicode)) if letter.isspace())
texts = st.lists(st.text("abBÉя字_1.,!😀    " + SPACES).filter(str.strip), min_size=1)


def split(lines, **settings):
    done = tokenize(Corpus.of(lines), Tokenizing(**settings))
    tokens = done.tokens.to_list()
    assert len(set(tokens)) == len(tokens)
    return [[tokens[code] for code in row] for row in np.split(done.codes, done.offsets[1:-1])]


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(tokenizers, "_CHUNK_BYTES", 40)
    monkeypatch.setattr(tokenizers, "_CHUNK_TOKENS", 7)


@given(texts, st.booleans())
def test_whitespace_is_str_split(lines, lowercase):
    expected = [(line.lower() if lowercase else line).split() for line in lines]
    assert split(lines, lowercase=lowercase) == expected


@given(texts)
def test_words_agree_with_the_usual_pattern(lines):
    assert split(lines, tokenizer="words") == [re.findall(r"\w+|[^\w\s]", line) for line in lines]


@given(texts)
def test_characters_are_code_points(lines):
    assert split(lines, tokenizer="characters") == [list(line) for line in lines]


def test_more_characters_than_fit_in_a_byte():
    lines = [chr(0x4E00 + number) * 2 for number in range(600)]
    assert split(lines, tokenizer="characters") == [list(line) for line in lines]


def test_words_keep_marks_and_special_tokens_whole():
    line = "cafe\u0301, नमस्ते! كَتَبَ <unk>"
    assert split([line], tokenizer="words") == [["cafe\u0301", ",", "नमस्ते", "!", "كَتَبَ", "<unk>"]]


@given(texts, st.sampled_from(["whitespace", "words", "characters"]))
def test_spans_point_at_the_tokens(lines, name):
    spans = token_spans(lines[0], Tokenizing(name), None)
    assert [lines[0][start:stop] for start, stop in spans] == split(lines, tokenizer=name)[0]
