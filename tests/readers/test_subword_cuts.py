"""Encoding each distinct word once gives the ids that the library gives for the whole text."""

import json
import random

import polars as pl
import pytest
import tokenizers

from batchlens.core.chat.records import example_of
from batchlens.core.chat.template import ChatTemplate
from batchlens.core.recipe.settings.text import Tokenizing
from batchlens.core.source_notes import SourceNotes
from batchlens.core.text.chat_rendering import render_chats
from batchlens.core.text.chat_tokens import tokenize_chats
from batchlens.core.text.chats import ChatCollector
from batchlens.core.text.subword_ids import encode_all
from batchlens.readers.subword_cuts import WORD_PATTERNS
from batchlens.readers.subword_tokenizer import SubwordTokenizer
from tests.chats import turns
from tests.odd_text import ADDED, odd_texts

pytestmark = pytest.mark.skipif(
    hasattr(tokenizers.Tokenizer, "compile"), reason="tokenizers 1.x has no trainers"
)


def kind(name, **settings):
    return {"type": name, **settings}


def byte_level(prefix=False, regex=True):
    return kind("ByteLevel", add_prefix_space=prefix, trim_offsets=True, use_regex=regex)


def metaspace(scheme="always", split=True):
    return kind("Metaspace", replacement="▁", prepend_scheme=scheme, split=split)


def by_pattern(pattern, behavior="Isolated", invert=False):
    return kind("Split", pattern={"Regex": pattern}, behavior=behavior, invert=invert)


BERT = kind(
    "BertNormalizer", clean_text=True, handle_chinese_chars=True, strip_accents=None, lowercase=True
)
SPACES = kind("Replace", pattern={"String": " "}, content="▁")
RUNS = kind("Replace", pattern={"Regex": " {2,}"}, content="▁")
AT_SPACES = kind("Split", pattern={"String": " "}, behavior="MergedWithPrevious", invert=False)
PATTERNS = sorted(WORD_PATTERNS)
# The model, the normalizers and the pre-tokenizers.
PROVED = {
    "gpt2": ("BPE", [], [byte_level()]),
    "roberta with a space": ("BPE", [kind("NFKC"), kind("Lowercase")], [byte_level(prefix=True)]),
    "smollm2": ("BPE", [], [kind("Digits", individual_digits=True), byte_level()]),
    "falcon": ("BPE", [], [kind("Punctuation", behavior="Contiguous"), byte_level()]),
    "olmo": ("BPE", [], [by_pattern(PATTERNS[0], "Removed", True), byte_level(regex=False)]),
    "bert": ("WordPiece", [BERT], [kind("BertPreTokenizer")]),
    "words": ("WordPiece", [kind("NFD"), kind("StripAccents")], [kind("Whitespace")]),
    "t5": ("Unigram", [kind("NFKC")], [kind("WhitespaceSplit"), metaspace()]),
    "xlm-r": (
        "Unigram",
        [kind("NFKC"), kind("Strip", strip_left=False, strip_right=True), RUNS],
        [metaspace()],
    ),
    "mistral": ("BPE", [], [metaspace("first", split=False)]),
    "llama 2": ("BPE", [kind("Prepend", prepend="▁"), SPACES], []),
    "gemma": ("BPE", [SPACES], [AT_SPACES]),
    **{
        f"pattern {number}": ("BPE", [kind("NFC")], [by_pattern(pattern), byte_level(regex=False)])
        for number, pattern in enumerate(PATTERNS)
    },
}
UNPROVED = {
    "a letter put in front": ("BPE", [kind("Prepend", prepend="a"), SPACES], []),
    "an unknown pattern": ("BPE", [], [by_pattern(r"\w+ \w+"), byte_level(regex=False)]),
    "no words at all": ("BPE", [], [byte_level(regex=False)]),
    "dropped letters": ("BPE", [BERT], [byte_level()]),
    "a stripped start": ("BPE", [kind("Strip", strip_left=True, strip_right=True)], [metaspace()]),
    "the first word apart": ("BPE", [], [kind("WhitespaceSplit"), metaspace("first")]),
    "unigram on whole texts": ("Unigram", [], [metaspace(split=False)]),
}


def trained(model, normalizers, splitters, added=None):
    blank = tokenizers.Tokenizer(
        tokenizers.models.Unigram()
        if model == "Unigram"
        else getattr(tokenizers.models, model)(unk_token="<unk>")
    )
    steps = {
        "normalizer": kind("Sequence", normalizers=normalizers),
        "pre_tokenizer": kind("Sequence", pretokenizers=splitters),
    }
    tokenizer = tokenizers.Tokenizer.from_str(json.dumps(json.loads(blank.to_str()) | steps))
    unknown = {"unk_token": "<unk>"} if model == "Unigram" else {}
    trainer = getattr(tokenizers.trainers, model.replace("BPE", "Bpe") + "Trainer")(
        vocab_size=700, special_tokens=["<unk>"], show_progress=False, **unknown
    )
    texts = odd_texts(0, 150)
    # SentencePiece learns from words, even where the tokenizer then gets whole texts.
    tokenizer.train_from_iterator(texts if splitters else " ".join(texts).split(" "), trainer)
    tokenizer.add_special_tokens(ADDED if added is None else added)
    return tokenizer


def same_ids(tokenizer, texts):
    subwords = SubwordTokenizer("trained", tokenizer.to_str(), {})
    source = encode_all(pl.Series(texts, dtype=pl.String), subwords)
    encodings = tokenizer.encode_batch(texts, add_special_tokens=False)
    for index, (text, encoding) in enumerate(zip(texts, encodings, strict=True)):
        start, stop = source.offsets[index : index + 2]
        assert source.codes[start:stop].tolist() == encoding.ids, text
    return subwords


@pytest.mark.parametrize("name", PROVED)
def test_words_give_the_ids_of_the_whole_text(name):
    assert same_ids(trained(*PROVED[name]), odd_texts(1, 300)).word_cuts is not None


@pytest.mark.parametrize("name", UNPROVED)
def test_other_definitions_are_left_to_the_library(name):
    assert same_ids(trained(*UNPROVED[name]), odd_texts(1, 20)).word_cuts is None


@pytest.mark.parametrize("name", ["gpt2", "bert", "t5", "xlm-r", "mistral", "llama 2", "pattern 3"])
def test_added_tokens_of_any_spelling_and_any_flags(name):
    plain, chance = trained(*PROVED[name], added=[]).to_str(), random.Random(name)
    spellings = [*ADDED, "tea.", "a b", " the", "  ", "\n", "a<", "<|", "TEA", "é", ",a", "<s><s>"]
    flags = ("lstrip", "rstrip", "normalized", "single_word")
    for seed in range(12):
        tokenizer = tokenizers.Tokenizer.from_str(plain)
        some = chance.sample(spellings, 3)
        # The library itself fails on a token of spaces that is stripped or normalized away.
        usable = () if any(map(str.isspace, some)) else flags[: 3 + (seed == 0)]
        for spelling in some:
            chosen = {flag: flag in usable and chance.random() < 0.3 for flag in flags}
            tokenizer.add_tokens([tokenizers.AddedToken(spelling, **chosen)])
        same_ids(tokenizer, odd_texts(seed, 120))


def test_a_chat_is_cut_into_words_that_come_again():
    cuts = same_ids(trained(*PROVED["smollm2"]), ["", "a"]).word_cuts
    words, counts = cuts.split(pl.Series(["<|im_start|>user\nHi,  чай ты<|im_end|>\n", "", " a"]))
    assert words.to_list() == [
        "<|im_start|>user",
        "\nHi",
        ",",
        "  чай",
        " ты",
        "<|im_end|>\n",
        " a",
    ]
    assert counts.tolist() == [6, 0, 1]


@pytest.mark.parametrize("texts", [[], [""], ["", ""], ["a"], [" "]], ids=str)
def test_next_to_no_text(texts):
    same_ids(trained(*PROVED["gpt2"]), texts)


@pytest.mark.parametrize(
    "steps",
    [PROVED["llama 2"], PROVED["mistral"], ("BPE", [], [metaspace("always", split=False)])],
)
@pytest.mark.parametrize("turn", ["<s>{{ m.content }}</s>", "{{ m.content }} </s> "])
def test_answers_are_found_without_offsets_where_spaces_are_added(steps, turn, monkeypatch):
    tokenizer, dice = trained(*steps, added=["<s>", "</s>"]), random.Random(0)
    subwords = SubwordTokenizer("trained", tokenizer.to_str(), {"eos_token": "</s>"})
    letters = [token for token in subwords.tokens() if len(token) == 1 and token.isalpha()]
    collector = ChatCollector()
    for line in range(60):
        texts = [dice.choice(["", " "]) + " ".join(dice.choices(letters, k=3)) for _ in range(4)]
        collector.add(example_of(turns(*texts)), line)
    template = ChatTemplate("{% for m in messages %}" + turn + "{% endfor %}", stops=("</s>",))
    rendered = render_chats(collector.finish(SourceNotes()), template)
    monkeypatch.setattr(subwords, "spans", None)
    tokens = tokenize_chats(rendered, Tokenizing("trained"), subwords)
    found = zip(tokens.answer_starts, tokens.answer_stops, strict=True)
    for (chat, start, stop, _), (first, after) in zip(rendered.answers.rows(), found, strict=True):
        spans = tokenizer.encode(rendered.texts[chat]).offsets
        inside = [index for index, span in enumerate(spans) if span[0] < stop and span[1] > start]
        assert [*range(first, after)] == [tokens.source.offsets[chat] + index for index in inside]
