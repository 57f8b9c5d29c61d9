import re
import sys
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, trainers

from batchlens.core.recipe import Recipe
from batchlens.core.recipe.settings.text import Tokenizing
from batchlens.core.recipe.stages import Stages
from batchlens.core.text import distinct, subword_ids, tokenizers
from batchlens.core.text.building import build_text_feed
from batchlens.core.text.tokenizers import token_spans, tokenize
from batchlens.readers.subwords import load_subwords
from tests.corpora import corpus_of

SPACES = "".join(letter for letter in map(chr, range(sys.maxunicode)) if letter.isspace())
texts = st.lists(st.text("abBÉя字_1.,!😀    " + SPACES).filter(str.strip), min_size=1)


def split(lines, **settings):
    done = tokenize(corpus_of(lines), Tokenizing(**settings))
    tokens = done.tokens.to_list()
    assert len(set(tokens)) == len(tokens)
    return [[tokens[code] for code in row] for row in np.split(done.codes, done.offsets[1:-1])]


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(distinct, "_CHUNK_BYTES", 40)
    monkeypatch.setattr(tokenizers, "_PIECE_BYTES", 20)
    for module in (tokenizers, distinct):
        monkeypatch.setattr(module, "CHUNK_TOKENS", 7)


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


def trained(kind, lines):
    """The three ways in which trained tokenizers treat spaces and the start of a text."""
    if kind == "word pieces":
        tokenizer = Tokenizer(models.WordPiece(unk_token="[UNK]"))
        tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
        trainer = trainers.WordPieceTrainer(vocab_size=60, special_tokens=["[UNK]", "<|end|>"])
    else:
        tokenizer = Tokenizer(models.BPE())
        trainer = trainers.BpeTrainer(vocab_size=90, special_tokens=["<|end|>"])
        if kind == "bytes":
            tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel()
        else:
            steps = [normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")]
            tokenizer.normalizer = normalizers.Sequence(steps)
    trainer.show_progress = False
    tokenizer.train_from_iterator(lines, trainer)
    return tokenizer


@pytest.mark.parametrize("kind", ["word pieces", "bytes", "merges across spaces"])
def test_a_long_line_gets_the_ids_that_the_library_gives_it_whole(kind, monkeypatch):
    monkeypatch.setattr(subword_ids, "_CHUNK_BYTES", 800)
    monkeypatch.setattr(tokenizers, "_PIECE_BYTES", 100)
    words = ["the ", "river ", "isn't", "  ", "rising", ", ", "雨", "。", "<|end|>", "2026 "]
    random = np.random.default_rng(0)
    lines = ["".join(random.choice(words, count)) for count in (3, 4000, 5, 900)]
    tokenizer = trained(kind, lines)
    subwords = load_subwords(tokenizer)
    with mock.patch.object(subwords, "encode", wraps=subwords.encode) as encode:
        source = tokenize(corpus_of(lines), Tokenizing(), subwords)
    rows = [row.tolist() for row in np.split(source.codes, source.offsets[1:-1])]
    assert rows == [tokenizer.encode(line).ids for line in lines]
    assert max(len(text) for call in encode.call_args_list for text in call.args[0]) < 4000


def test_cutting_a_long_line_leaves_its_final_sigmas_right():
    line = "ΟΔΟΣ.ΣΑΣ ΟΣΟΣ," * 30
    assert split([line], tokenizer="characters", lowercase=True) == [list(line.lower())]


@pytest.mark.parametrize("name", ["whitespace", "words", "characters"])
def test_the_text_around_a_token_of_a_long_line_is_short(name):
    lines = ["one more", " ".join(f"é{number}, 字" for number in range(60))]
    feed = build_text_feed(corpus_of(lines), Recipe().changed(tokenizer=name), Stages())
    for index, token in enumerate(split(lines, tokenizer=name)[1]):
        text, first, spans = feed.text_around(1, index)
        assert text[slice(*spans[index - first])] == token
        assert len(text) < 60
