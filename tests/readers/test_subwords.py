import json
import runpy
import sys

import pytest
import tokenizers

from batchlens.cli import main
from batchlens.core.errors import InputError
from batchlens.readers.subwords import load_subwords, save_subwords
from tests.tiny_tokenizer import END, byte_pairs, word_pieces


def saved(folder, definition, **configs):
    (folder / "tokenizer.json").write_text(definition, encoding="utf-8")
    for name, config in configs.items():
        (folder / f"{name}.json").write_text(json.dumps(config))
    return folder / "tokenizer.json"


def test_a_file_brings_its_vocabulary_and_special_tokens(tmp_path):
    subwords = load_subwords(saved(tmp_path, word_pieces()))
    assert subwords.encode(["Green teapot", "", "milk"]) == [[8, 6, 7], [], [1]]
    assert (len(subwords), subwords.prefix, subwords.suffix) == (10, (2,), (3,))
    specials = subwords.specials
    assert (specials.pad, specials.unknown, specials.start, specials.end) == (0, 1, 2, (3,))
    assert [subwords.token(i) for i in (7, 10, -100, 2**40)] == ["##pot", None, None, None]
    assert subwords.decode([2, 6, 7, -100]) == "[CLS] teapot"


def test_the_configs_beside_it_name_the_special_tokens(tmp_path):
    saved(
        tmp_path,
        byte_pairs(),
        tokenizer_config={"pad_token": {"content": "!"}, "eos_token": "<|endoftext|>"},
        generation_config={"eos_token_id": [5, END]},
    )
    specials = load_subwords(str(tmp_path)).specials
    assert (specials.pad, specials.end, specials.start) == (0, (END, 5), None)


def test_byte_level_tokens_read_as_text(tmp_path):
    subwords = load_subwords(saved(tmp_path, byte_pairs()))
    (ids,) = subwords.encode(["a tea é"])
    assert [subwords.token(i) for i in ids] == ["a", " tea", " ", "<0xC3>", "<0xA9>"]
    assert subwords.decode(ids) == "a tea é"
    assert len(set(subwords.tokens())) == len(subwords)


@pytest.mark.parametrize(
    ("definition", "text", "pieces"),
    [
        (word_pieces(), "Café,  milk TEApot", ["Café", ",", "milk", "TEA", "pot"]),
        (byte_pairs(), "é tea<|endoftext|>", ["é", "é", " tea", "<|endoftext|>"]),
    ],
    ids=["word pieces", "byte pairs"],
)
def test_spans_are_the_same_with_and_without_the_librarys_offsets(
    tmp_path, definition, text, pieces
):
    subwords = load_subwords(saved(tmp_path, definition))
    assert [text[start:end] for start, end in subwords.spans(text)] == pieces
    assert subwords.aligned_spans(text, subwords.encode([text])[0]) == subwords.spans(text)


def test_stored_padding_and_cutting_are_ignored_and_the_object_keeps_them():
    cutting = {"direction": "Right", "max_length": 3, "strategy": "LongestFirst", "stride": 0}
    padding = {"strategy": {"Fixed": 8}, "direction": "Right", "pad_to_multiple_of": None}
    padding |= {"pad_id": 0, "pad_type_id": 0, "pad_token": "[PAD]"}
    own = tokenizers.Tokenizer.from_str(word_pieces(truncation=cutting, padding=padding))
    before = own.to_str()
    assert load_subwords(own).encode(["a a a a a", "a"]) == [[4] * 5, [4]]
    assert own.to_str() == before


def test_a_transformers_tokenizer_is_taken_as_it_stands_and_can_be_saved(tmp_path):
    transformers = pytest.importorskip("transformers")
    own = transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizers.Tokenizer.from_str(byte_pairs()), eos_token="<|endoftext|>"
    )
    assert load_subwords(own).specials.pad is None
    own.pad_token = own.eos_token
    save_subwords(load_subwords(own), tmp_path / "saved")
    again = load_subwords(tmp_path / "saved")
    assert (again.specials.pad, again.specials.end) == (END, (END,))
    assert again.encode(["green tea"]) == [own("green tea")["input_ids"]]


def test_a_tokenizer_written_in_python_splits_text_until_it_is_saved(tmp_path):
    own = pytest.importorskip("transformers").ByT5Tokenizer()
    subwords = load_subwords(own)
    assert [*subwords.encode(["hi"])[0], *subwords.suffix] == own("hi")["input_ids"]
    save_subwords(subwords, tmp_path / "saved")
    again = load_subwords(tmp_path / "saved")
    assert [again.token(i) for i in own("hi")["input_ids"]] == ["h", "i", "</s>"]
    with pytest.raises(InputError, match="not split text"):
        again.encode(["hi"])


@pytest.fixture
def letters(tmp_path):
    tokens = ["<pad>", "<s>", "</s>", "<unk>", "|", "A", "L"]
    (tmp_path / "vocab.json").write_text(json.dumps({t: i for i, t in enumerate(tokens)}))
    (tmp_path / "tokenizer_config.json").write_text('{"tokenizer_class": "Wav2Vec2CTCTokenizer"}')
    return tmp_path


@pytest.mark.parametrize("file", ["", "vocab.json"])
def test_a_folder_with_no_definition_is_read_by_transformers(letters, file):
    pytest.importorskip("transformers")
    subwords = load_subwords(letters / file)
    assert subwords.encode(["ALL A"]) == [[5, 6, 6, 4, 5]]
    assert (subwords.decode([5, 6, 6, 4, 5]), subwords.specials.pad) == ("ALL A", 0)
    assert subwords.spans("ALL A") == [(step, step + 1) for step in range(5)]


def test_a_script_uses_such_a_tokenizer_too(letters, tmp_path_factory):
    pytest.importorskip("transformers")
    folder = tmp_path_factory.mktemp("script")
    (folder / "a.txt").write_text("ALL A\n")
    options = ["--tokenizer", str(letters), "--no-eos", "-o", str(folder / "a.py")]
    assert main(["export", str(folder / "a.txt"), *options]) == 0
    batch = runpy.run_path(str(folder / "a.py"))["whole_part"]()
    assert batch["input_ids"].tolist() == [[5, 6, 6, 4, 5]]


def test_without_transformers_the_message_says_so(letters, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(InputError, match="pip install transformers"):
        load_subwords(letters)


def test_a_tokenizers_own_code_is_never_run(letters):
    pytest.importorskip("transformers")
    (letters / "own.py").write_text(f"open({str(letters / 'ran')!r}, 'w').close()")
    config = {"tokenizer_class": "Own", "auto_map": {"AutoTokenizer": ["own.Own", None]}}
    (letters / "tokenizer_config.json").write_text(json.dumps(config))
    with pytest.raises(InputError, match="never runs"):
        load_subwords(letters)
    assert not (letters / "ran").exists()


@pytest.mark.parametrize("content", ["", "{}", "[1]", word_pieces()[:300]], ids=len)
def test_a_damaged_file_gets_a_message(tmp_path, content):
    with pytest.raises(InputError, match="not a usable tokenizer"):
        load_subwords(saved(tmp_path, content))
