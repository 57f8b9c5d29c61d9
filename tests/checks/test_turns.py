import numpy as np
import pytest

import batchlens
from batchlens.core.chat.template import ChatTemplate
from tests.checks.chatting import FAMILIES, Chats, saved, tokenizer
from tests.checks.making import IGNORE, alarms, only_finding, padded

COUNT = 24


@pytest.fixture(params=FAMILIES)
def chats(request):
    return Chats(request.param)


@pytest.fixture
def found(tmp_path):
    def codes(chats, rows, side="right", **facts):
        facts = {"task": "causal-lm", "consumer": "huggingface"} | facts
        batches = chats.batches(rows, side=side) if isinstance(rows[0], tuple) else rows
        return alarms(batches, tokenizer=saved(chats.tokenizer, tmp_path), **facts)

    return codes


def rows_of(chats, roles=("user", "assistant") * 2, **how):
    return [chats.row(chats.messages(roles), **how) for _ in range(COUNT)]


def joined(rows):
    return tuple([step for row in rows for step in row[part]] for part in (0, 1))


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize(
    "how",
    [{}, {"trains": lambda *_: True}, {"trains": lambda number, _: number == 3}, {"early": 1}],
    ids=["answers", "all", "last answer", "header"],
)
def test_the_usual_ways_to_train_pass(chats, found, how, side):
    assert found(chats, rows_of(chats, **how), side) == []


@pytest.mark.parametrize("trains", [lambda _, role: role == "user", lambda number, _: number > 0])
def test_prompts_that_are_trained(chats, found, trains):
    assert found(chats, rows_of(chats, trains=trains)) == ["wrong-role-trained"]


def test_a_tools_result_that_is_trained_with_the_answers(found):
    chats, roles = Chats(), ("user", "assistant", "tool", "assistant")
    assert found(chats, rows_of(chats, roles)) == []
    rows = rows_of(chats, roles, trains=lambda _, role: role != "user")
    assert found(chats, rows) == ["wrong-role-trained"]


@pytest.mark.parametrize("early", [-1, -2, 7])
def test_a_span_that_starts_in_the_wrong_place(chats, found, early):
    rows = [chats.row(chats.messages(least=9), early=early) for _ in range(COUNT)]
    assert found(chats, rows) == ["answer-misaligned"]


def test_masked_reasoning_passes(found):
    chats = Chats()
    thought = "<think>grey gulls</think>"
    messages = [chats.messages(("user", "assistant")) for _ in range(COUNT)]
    for _, answer in messages:
        answer["content"] = f"{thought} {answer['content']}"
    assert found(chats, [chats.row(m, early=-len(chats.encode(thought))) for m in messages]) == []


def test_a_completion_mask_stands_for_labels(chats, found):
    for early, wanted in ((0, []), (-2, ["answer-misaligned"])):
        batches = chats.batches(rows_of(chats, early=early))
        for batch in batches:
            batch["completion_mask"] = (batch.pop("labels") != IGNORE).astype(int)
        assert found(chats, batches, task=None) == wanted


@pytest.mark.parametrize(
    ("long_ones", "wanted"), [(3, []), (12, ["answers-cut"]), (24, ["answers-cut"])]
)
def test_truncation_counts_if_it_takes_many_ends(chats, found, long_ones, wanted):
    messages = [chats.messages(("user", "assistant")) for _ in range(COUNT)]
    for _, answer in messages[:long_ones]:
        answer["content"] += " grey clouds" * 30
    rows = [(ids[:64], labels[:64]) for ids, labels in map(chats.row, messages)]
    assert found(chats, rows) == wanted


def test_wrapped_packing_cuts_no_answer(chats, found):
    long = [
        chats.row(chats.messages(("user", "assistant"), least=30, most=40), lambda *_: True)
        for _ in range(COUNT)
    ]
    ids, labels = joined(long)
    rows = [(ids[at : at + 70], labels[at : at + 70]) for at in range(0, len(ids) - 70, 70)]
    chats.rng.shuffle(rows)
    assert found(chats, rows) == []


def test_an_empty_answer(chats, found):
    messages = [chats.messages() for _ in range(COUNT)]
    messages[9][1]["content"] = "<otters>"
    assert found(chats, [*map(chats.row, messages)]) == []
    messages[9][1]["content"] = ""
    assert found(chats, [*map(chats.row, messages)]) == ["empty-answer"]


def test_a_dropped_tool_call_is_named_as_the_cause(tmp_path):
    chats = Chats()
    messages = chats.messages(("user", "assistant", "tool", "assistant"))
    messages[1]["content"] = ""
    batches = chats.batches([chats.row(messages), chats.row(chats.messages())])
    finding = only_finding(batches, tokenizer=saved(chats.tokenizer, tmp_path))
    assert "drops tool calls" in finding.fix


@pytest.mark.parametrize(
    "roles",
    [
        ("human", "gpt"),
        ("user", "system", "assistant"),
        ("user", "assistant", "system", "user", "assistant"),
    ],
)
@pytest.mark.parametrize("family", ["spelled roles", "framed roles"])
def test_roles_that_are_unknown_or_out_of_place(found, roles, family):
    chats = Chats(family)
    rows = rows_of(chats, roles, trains=lambda *_: True)
    assert found(chats, rows) == ["broken-turns"]


@pytest.mark.parametrize("with_positions", [False, True])
def test_packed_chats_each_have_their_system_turn(found, with_positions):
    chats = Chats()
    system = [{"role": "system", "content": "watch quiet harbours"}]
    packs = [
        [chats.row(system + chats.messages()) for _ in range(1 + number % 3)] for number in range(8)
    ]
    batches = chats.batches([*map(joined, packs)], size=8)
    if with_positions:
        positions = [[step for ids, _ in pack for step in range(len(ids))] for pack in packs]
        batches[0]["position_ids"] = padded(positions, 0)
    assert found(chats, batches) == []


def test_an_end_that_is_doubled_or_absent(chats, found):
    (end,) = chats.encode(chats.end)
    rows = rows_of(chats)
    assert found(chats, [([*i, end], [*labels, end]) for i, labels in rows]) == ["broken-turns"]
    places = [labels.index(end) for _, labels in rows]
    without = [
        (ids[:at] + ids[at + 1 :], labels[:at] + labels[at + 1 :])
        for at, (ids, labels) in zip(places, rows, strict=True)
    ]
    assert found(chats, without) == ["broken-turns"]


def test_an_end_of_turn_that_is_not_the_end_token(found):
    chats = Chats(eos_token="<stop>")
    rows, (end,) = rows_of(chats), chats.encode(chats.end)
    assert found(chats, rows) == []
    masked = [
        (ids, [IGNORE if label == end else label for label in labels]) for ids, labels in rows
    ]
    assert found(chats, masked) == ["eos-not-trained"]


@pytest.mark.parametrize("is_inside", [False, True])
def test_a_generation_block_is_named_where_it_leaves_out_the_end(tmp_path, is_inside):
    chats, block = Chats(), "{% generation %}{{ m.content }}{% endgeneration %}<|close|>"
    block = "{% generation %}{{ m.content }}<|close|>{% endgeneration %}" if is_inside else block
    source = chats.tokenizer.config["chat_template"].replace("{{ m.content }}<|close|>", block)
    (batch,) = chats.batches(rows_of(chats), size=COUNT)
    batch["labels"][batch["labels"] == chats.encode(chats.end)[0]] = IGNORE
    folder = saved(tokenizer(source, eos_token=chats.end), tmp_path)
    (finding,) = batchlens.check(batch, tokenizer=folder).findings
    assert (finding.code, "generation block" in finding.fix) == ("eos-not-trained", not is_inside)


@pytest.mark.parametrize("family", ["spelled roles", "framed roles"])
def test_a_prompt_has_to_open_the_answer(found, family):
    chats = Chats(family)

    def prompts(is_opened, prefill=""):
        rows = [
            chats.ids(chats.messages(["user"]), is_opened) + chats.encode(prefill) for _ in range(6)
        ]
        ids = padded(rows, chats.tokenizer.specials.pad, "left")
        return {"prompt_ids": ids, "prompt_mask": (ids != chats.tokenizer.specials.pad).astype(int)}

    for prefill in ("", "grey otters"):
        assert found(chats, [prompts(True, prefill)], task="generation") == []
    assert found(chats, [prompts(False)], task="generation") == ["generation-prompt-missing"]
    rollout = prompts(False) | {"advantages": np.linspace(-1, 1, 6)}
    assert found(chats, [rollout], task=None) == ["generation-prompt-missing"]


def test_a_template_that_closes_no_turn(found):
    chats = Chats("one marker for each role")
    source = chats.tokenizer.config["chat_template"].replace("<|close|>", "")
    chats.tokenizer = tokenizer(source)
    chats.template = ChatTemplate.of(chats.tokenizer.chat_format)
    rows = [chats.ids(chats.messages()) + chats.encode("<stop>") for _ in range(COUNT)]
    assert found(chats, [(ids, ids) for ids in rows]) == []


def test_a_picture_that_is_masked_in_a_trained_question(found):
    chats, rows = Chats(), []
    for _ in range(COUNT):
        messages = chats.messages()
        messages[0]["content"] = "<image>" * 3 + messages[0]["content"]
        ids = chats.ids(messages)
        rows.append((ids, [IGNORE if [step] == chats.encode("<image>") else step for step in ids]))
    assert found(chats, rows) == []


def test_masked_lm_has_no_turns(found):
    chats = Chats()
    rows = rows_of(chats, ("human", "gpt"), trains=lambda *_: False)
    rows = [(ids, [*labels[:6], 40, *labels[7:]]) for ids, labels in rows]
    assert found(chats, rows, task="masked-lm") == []


def test_turns_are_said_to_be_unread_without_a_tokenizer():
    chats = Chats()
    answers = rows_of(chats)
    for rows, is_skipped in ((answers, True), ([(ids, ids) for ids, _ in answers], False)):
        skipped = batchlens.check(chats.batches(rows)).skipped
        assert ("wrong-role-trained" in [each.code for each in skipped]) is is_skipped
