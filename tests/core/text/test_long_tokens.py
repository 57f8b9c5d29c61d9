import pytest

from batchlens.core.errors import InputError
from batchlens.core.recipe.settings.text import Tokenizing
from batchlens.core.text import tokenizers
from tests.corpora import corpus_of


def test_a_token_past_the_limit_is_refused_with_its_line_and_words_split_it(monkeypatch):
    monkeypatch.setattr(tokenizers, "LONGEST_TOKEN", 150_000)
    corpus = corpus_of(["tea " * 50_000, "ab," * 100_000])
    with pytest.raises(InputError, match="Line 2 has a token longer"):
        tokenizers.tokenize(corpus, Tokenizing())
    assert tokenizers.tokenize(corpus, Tokenizing("words")).lengths.tolist() == [50_000, 200_000]
