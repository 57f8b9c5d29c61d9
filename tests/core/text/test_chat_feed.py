import random

import numpy as np
import pytest

import batchlens
from batchlens.core.errors import InputError
from batchlens.core.text.occurrences import Cell, next_occurrence
from batchlens.export.tensors import part_arrays
from batchlens_resources import SAMPLES
from tests.chats import CALL, CHATML, TOKENIZER, decoded, opened, turns, written

CHATS, PAIRS = SAMPLES / "chats.jsonl", SAMPLES / "chat-pairs.jsonl"
TWICE = [{"messages": turns("Open?", "Yes é🙂", "user", "Yes é🙂 too")}]
END = "<|im_end|>"


def test_ids_are_those_of_transformers(tmp_path):
    tokenizer = pytest.importorskip("transformers").AutoTokenizer.from_pretrained(TOKENIZER)
    records = [{"messages": turns(f" {n}?\n", f"é{END}" * n)} for n in range(12)]
    data = batchlens.load(written(tmp_path, records), tokenizer=tokenizer)
    for record, item in zip(records, data.dataset(), strict=True):
        wanted = tokenizer.apply_chat_template(record["messages"])["input_ids"]
        assert item["input_ids"].tolist() == wanted


@pytest.mark.parametrize("copies", [1, 9])
@pytest.mark.parametrize("tokenizer", [TOKENIZER, "characters"])
def test_train_on(tokenizer, copies, tmp_path):
    path, options = written(tmp_path, TWICE * copies), {"tokenizer": tokenizer}
    answers, last, whole = (
        opened(path, train_on=choice, chat_template=CHATML, **options)
        for choice in ("answers", "last-answer", "all")
    )
    assert decoded(answers, "labels") == [f"Yes é🙂{END}Yes é🙂 too{END}"] * copies
    assert decoded(last, "labels") == [f"Yes é🙂 too{END}"] * copies
    assert decoded(whole, "labels") == decoded(whole)


def test_a_token_is_found_on_both_sides_of_a_pair():
    feed = opened(PAIRS, tokenizer=TOKENIZER)
    end, arrays = feed.specials.end[0], feed.batch(0).arrays()
    wanted = [
        Cell(0, 0, int(step), name)
        for name in ("chosen_input_ids", "rejected_input_ids")
        for step in np.flatnonzero(arrays[name][0] == end)
    ]
    found = [Cell(0, 0, -1)]
    for _ in wanted:
        found.append(next_occurrence(feed, end, found[-1]))
    assert found[1:] == wanted


def test_a_tokenizer_that_does_not_spell_the_text(tmp_path):
    template = "{% for m in messages %}{{ m.role }}: {{ m.content }}{{ eos_token }}{% endfor %}"
    path = written(tmp_path, [{"messages": turns("tea or milk", "green tea", "hot", "yes")}] * 9)
    feed = opened(path, tokenizer=SAMPLES / "tokenizer.json", chat_template=template)
    assert decoded(feed, "labels") == ["green tea</s> yes</s>"] * 9


def test_a_generation_block_says_what_is_trained(tmp_path):
    template = (
        "{% for m in messages %}<|im_start|>{% if m.role == 'user' %}{{ m.content }}{% else %}"
        "{% generation %}A:{{ m.content }}{% endgeneration %}{% endif %}<|im_end|>{% endfor %}"
    )
    feed = opened(written(tmp_path, TWICE), chat_template=template, train_on="last-answer")
    assert decoded(feed, "labels") == ["A:Yes é🙂 too"]


def test_answers_in_a_prompt_or_with_no_weight_are_not_trained(tmp_path):
    *prompt, answer = turns("a", "b", "c", "d")
    records = [
        {"prompt": prompt, "completion": [answer]},
        {"messages": [prompt[0], {**prompt[1], "weight": 0}, prompt[2], answer]},
    ]
    assert decoded(opened(written(tmp_path, records)), "labels") == [f"d{END}"] * 2


def test_a_prompt_and_a_completion_with_no_template(tmp_path):
    path = written(tmp_path, [{"prompt": "Open?", "completion": "Yes."}])
    feed = opened(path, chat_template="none")
    assert (decoded(feed), decoded(feed, "labels")) == ([f"Open?\nYes.{END}"], [f"Yes.{END}"])
    path = written(tmp_path, [{"prompt": "The room is", "chosen": " quiet", "rejected": " red"}])
    assert decoded(opened(path, chat_template="none"), "chosen_input_ids") == [
        f"The room is quiet{END}"
    ]


def test_a_refusal_names_the_line(tmp_path):
    template = "{{ raise_exception('One turn only') if messages[1:] }}a"
    path = written(tmp_path, [{"messages": turns("a")}] * 9 + TWICE)
    with pytest.raises(InputError, match=r"Line 10: .*One turn only"):
        opened(path, chat_template=template)


def test_forms_that_the_template_fails_on_are_simplified_and_counted(tmp_path):
    parts = [{"type": "text", "text": "Maps"}, {"type": "text", "text": "?"}]
    messages = [*turns(parts), {"role": "assistant", "content": None, "tool_calls": [CALL]}]
    feed = opened(written(tmp_path, [{"messages": messages}]))
    assert decoded(feed)[0].endswith(f"user\nMaps?{END}\n<|im_start|>assistant\n{END}\n")
    counts = feed.describe()["chat"]
    assert (counts["simplified_chats"], counts["incomplete_chats"]) == (1, 1)


def test_a_pair_is_one_example_with_two_sides(tmp_path):
    start = turns("a", "b", "c")
    record = {side: [*start, turns("", side)[1]] for side in ("chosen", "rejected")}
    feed = opened(written(tmp_path, [record] * 5), split="0.6,0.4", part="test")
    assert feed.describe()["parts"] == {"train": 3, "test": 2}
    for side in record:
        assert decoded(feed, f"{side}_labels") == [f"{side}{END}"] * 2
    batch = feed.batch(0)
    origin = feed.origin(batch, 1, 0, "rejected_input_ids")
    assert (origin.row, origin.line) == (4, 5)
    assert origin.read_text().text == decoded(feed, "rejected_input_ids")[1]
    assert [text.fields[0].name for text in batch.texts()] == [f"{s}_input_ids" for s in record]


def test_rows_with_a_verdict_keep_it(tmp_path):
    records = [{"prompt": "a", "completion": "b", "label": good} for good in (True, False, True)]
    path = written(tmp_path, records)
    assert part_arrays(opened(path))["label"].tolist() == [True, False, True]
    with pytest.raises(InputError, match="cannot be packed"):
        opened(path, pack="wrapped")


@pytest.mark.parametrize("seed", range(40))
def test_what_is_shown_and_counted_is_what_is_fed(seed):
    dice = random.Random(seed)
    path = dice.choice([CHATS, PAIRS])
    feed = opened(
        path,
        tokenizer=dice.choice([TOKENIZER, TOKENIZER, "words"]),
        max_length=dice.choice([None, 9, 33, 50]),
        pack=dice.choice(["none", "wrapped", "best-fit"]) if path is CHATS else "none",
        train_on=dice.choice(["answers", "last-answer", "all"]),
        cut_side=dice.choice(["left", "right"]),
        pad_side=dice.choice(["left", "right"]),
        split=dice.choice(["", "0.7,0.3"]),
        shuffle=True,
    )
    arrays, chats, real = part_arrays(feed), feed.chats, 0
    for row, item in enumerate(feed.epoch.order.tolist()):
        for chat, field, tokens, first in chats.pieces(item, next(iter(arrays.values())).shape[1]):
            shown, steps = chats.shown(chat), range(first, first + len(tokens))
            assert arrays[field][row, steps].tolist() == shown.ids[tokens].tolist()
            labels = arrays[field.replace("input_ids", "labels")][row, steps]
            wanted = np.where(shown.trained, shown.ids, -100)[tokens]
            wanted[0] = -100 if "position_ids" in arrays else wanted[0]
            assert labels.tolist() == wanted.tolist()
            real += len(tokens)
    assert real == sum(v.sum() for name, v in arrays.items() if name.endswith("mask"))
    if chats.has_template:
        counts = chats.role_counts()
        trained = sum((v != -100).sum() for name, v in arrays.items() if name.endswith("labels"))
        assert sum(count.tokens for count in counts) == real
        assert sum(count.cut for count in counts) == feed.steps_cut.sum()
        assert "position_ids" in arrays or sum(count.trained for count in counts) == trained
