import numpy as np
import pytest

from batchlens.core.batch.turns import NO_TURN, TurnPart, read_turns
from batchlens.core.chat.template import ChatTemplate
from batchlens.readers.subwords import load_subwords
from batchlens_resources import SAMPLES
from tests.chats import TOKENIZER

BRACKETS = ChatTemplate(
    "{% for m in messages %}"
    "{{ '[INST] ' + m.content + ' [/INST]' if m.role == 'user' else m.content + '</s>' }}"
    "{% endfor %}"
)


def parts(text, template=None):
    subwords = load_subwords(TOKENIZER)
    ids = np.array(subwords.encode([text])[0])
    found = read_turns(ids, subwords, template)
    return [
        (role, *(subwords.decode(ids[(found.turn == turn) & (found.part == p)]) for p in (2, 3)))
        for turn, role in enumerate(found.roles)
    ]


def test_a_packed_row_that_is_cut_at_both_ends():
    text = (
        "open.<|im_end|>\n<|im_start|>system\nBe kind<|im_end|>\n<|im_start|>gpt\nHi<|im_end|>\n"
        "<|im_start|>user\nNo end<|im_start|>assistant\n<|im_end|>\n<|im_start|>assistant\nCut"
    )
    assert parts(text) == [
        ("system", "Be kind", "<|im_end|>"),
        ("gpt", "Hi", "<|im_end|>"),
        ("user", "No end", ""),
        ("assistant", "", "<|im_end|>"),
        ("assistant", "Cut", ""),
    ]


def test_padding_lies_in_no_turn():
    subwords = load_subwords(TOKENIZER)
    ids = np.array(subwords.encode(["<|im_start|>assistant\nYes<|im_end|><|im_end|><|pad|>"])[0])
    found = read_turns(ids, subwords)
    assert found.turn[-3:].tolist() == [0, NO_TURN, NO_TURN]
    assert found.part[[0, -4, -3]].tolist() == [TurnPart.HEADER, TurnPart.CONTENT, TurnPart.END]
    assert (found.roles, (found.turn == 0).sum()) == (["assistant"], len(ids) - 2)


def test_an_answer_with_no_header_of_its_own():
    found = parts("[INST] Open? [/INST]Yes</s>", BRACKETS)
    assert [(role, text.strip(), end) for role, text, end in found] == [
        ("user", "Open?", ""),
        ("assistant", "Yes", "</s>"),
    ]


@pytest.mark.parametrize("source", [None, "{% if %}", "{{ raise_exception('no') }}"])
def test_no_usable_template_gives_no_turns(source):
    subwords = load_subwords(str(SAMPLES / "tokenizer.json"))
    assert read_turns(np.arange(9), subwords, source and ChatTemplate(source)) is None
