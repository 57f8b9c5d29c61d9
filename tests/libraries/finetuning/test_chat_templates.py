"""Every chat template that TRL ships, against transformers' own `apply_chat_template`."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
import trl
from datasets import Dataset
from jinja2 import TemplateError
from transformers import AutoTokenizer

from batchlens.core.batch.turns import TurnPart, read_turns
from batchlens.core.chat import Chat
from batchlens.core.chat.layout import Flaw, lay_out
from batchlens.core.chat.template import ChatTemplate
from batchlens.core.lexicon import chat_format_of
from batchlens.core.recipe import Recipe
from batchlens.export.tensors import part_arrays
from batchlens.readers.opening import open_feed
from batchlens.readers.subwords import load_subwords
from batchlens_resources import SAMPLES

TEMPLATES = sorted((Path(trl.__file__).parent / "chat_templates").glob("*.jinja"))
PARAMETERS = {"type": "object", "properties": {"town": {"type": "string", "description": "Où"}}}
TOOL = {"name": "forecast", "description": "The weather <today>", "parameters": PARAMETERS}
FUNCTION = {"name": "forecast", "arguments": {"town": "Åre"}}
CALL = {"id": "call00009", "type": "function", "function": FUNCTION}


def turns(*texts):
    return [{"role": ("user", "assistant")[i % 2], "content": text} for i, text in enumerate(texts)]


def in_parts(messages):
    return [{**one, "content": [{"type": "text", "text": one["content"]}]} for one in messages]


# So many of one shape are rendered together, but for those that the template treats otherwise.
PLAIN = [turns(f"Question {n}?", f"First {n} é🙂", f"More {n}?", f"Second {n}.") for n in range(8)]
AWKWARD = [
    turns(" padded\n", "\n\nanswer ", "user", "assistant"),
    turns("Why?", "<think>\nhm\n</think>\n\nSo.", "And?", "<think>\nwell\n</think>\n\nThus."),
    turns("Go /no_think", 'a "b" \\ c', "<tool_response>x</tool_response>", "Fine."),
]
RECORDS = [
    *({"messages": messages} for messages in PLAIN + AWKWARD),
    {"messages": in_parts(PLAIN[0])},
    {"messages": [{"role": "system", "content": "Be brief."}, *turns("Hello", "Hi.")]},
    {"messages": [*turns("Sum?"), {"role": "assistant", "content": "4", "thinking": "2 and 2"}]},
    {"messages": turns("Hello", "Hi."), "chat_template_kwargs": {"enable_thinking": False}},
    {
        "messages": [
            *turns("Weather?"),
            {"role": "assistant", "content": "", "tool_calls": [CALL]},
            {"role": "tool", "name": "forecast", "tool_call_id": "call00009", "content": "Snow"},
            {"role": "assistant", "content": "It snows."},
        ],
        "tools": [{"type": "function", "function": TOOL}],
    },
]


@pytest.fixture(scope="module", params=TEMPLATES, ids=lambda path: path.stem)
def tokenizer(request):
    """The sample tokenizer, with the template and its markers as special tokens."""
    source = request.param.read_text(encoding="utf-8")
    tokenizer = AutoTokenizer.from_pretrained(SAMPLES / "chat-tokenizer", chat_template=source)
    markers = sorted(set(re.findall(r"<[^<>\s'\"\\]{2,30}>|\[/?[A-Z_]{3,30}\]", source)))
    tokens = {"bos_token": "<s>", "eos_token": "</s>", "extra_special_tokens": markers}
    tokenizer.add_special_tokens(tokens)
    return tokenizer


def reference(tokenizer, record):
    has_block = bool(re.search(r"\{%-?\s*generation", tokenizer.chat_template))
    try:
        return tokenizer.apply_chat_template(
            record["messages"],
            tools=record.get("tools"),
            return_assistant_tokens_mask=has_block,
            **record.get("chat_template_kwargs", {}),
        )
    except (TemplateError, TypeError):
        return None


def opened_chats(path, records, tokenizer, **options):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return open_feed(path, Recipe().changed(**options), load_subwords(tokenizer))


def rows_of(path, records, tokenizer, **options):
    arrays = part_arrays(opened_chats(path, records, tokenizer, **options))
    real = arrays.pop("attention_mask").astype(bool)
    return [{k: v[row][real[row]] for k, v in arrays.items()} for row in range(len(real))]


def test_ids_and_labels(tokenizer, tmp_path):
    pairs = [(record, want) for record in RECORDS if (want := reference(tokenizer, record))]
    rows = rows_of(tmp_path / "chats.jsonl", [record for record, _ in pairs], tokenizer)
    for (record, want), row in zip(pairs, rows, strict=True):
        assert row["input_ids"].tolist() == want["input_ids"]
        trained = row["labels"] != -100
        assert (row["labels"] == row["input_ids"])[trained].all()
        if "assistant_masks" in want:
            assert trained.tolist() == [*map(bool, want["assistant_masks"])]
        learned, whole = (tokenizer.decode(row["input_ids"][kept]) for kept in (trained, ...))
        for message in record["messages"] if record["messages"] in PLAIN else ():
            is_answer = message["role"] == "assistant" and message["content"] in whole
            assert (message["content"] in learned) == is_answer


def test_together_as_one_by_one(tokenizer, tmp_path):
    """One chat of a shape is rendered by itself, and eight together."""
    *asking, result, _ = RECORDS[-1]["messages"]
    after_tool = [*asking, {**result, "content": " Snow\n"}, turns("", " It snows. ")[1]]
    for record in {"messages": AWKWARD[0]}, {**RECORDS[-1], "messages": after_tool}:
        if want := reference(tokenizer, record):
            alone, together = (
                opened_chats(tmp_path / f"{n}.jsonl", [record] * n, tokenizer) for n in (1, 8)
            )
            one, other = (part_arrays(feed) for feed in (alone, together))
            assert one["input_ids"][0].tolist() == want["input_ids"]
            assert all((one[name] == other[name]).all() for name in one)
            first_turns = together.chat_tokens.rendered.turns.filter(chat=0)
            assert alone.chat_tokens.rendered.turns.equals(first_turns)


def test_a_healthy_chat_has_its_end_trained(tokenizer, request):
    template = ChatTemplate.of(chat_format_of(load_subwords(tokenizer)))
    form = list if reference(tokenizer, {"messages": PLAIN[0]}) else in_parts
    layout = lay_out(template, Chat(form(PLAIN[0])))
    assert {answer.message for answer in layout.answers} == {1, 3}
    flaws = layout.flaws() & (Flaw.NO_END | Flaw.END_OUTSIDE_BLOCK)
    # GLM ends an answer with the next turn's header, which its last answer does not have.
    has_no_end = request.node.callspec.id.startswith("glm") and "training" not in request.node.name
    assert flaws == (Flaw.NO_END if has_no_end else Flaw(0))


def test_turns_are_found_in_the_ids(tokenizer):
    wants = (reference(tokenizer, {"messages": form(PLAIN[0])}) for form in (list, in_parts))
    rows = (np.array(want["input_ids"]) for want in wants if want)
    ids = next(row for row in rows if "Second" in tokenizer.decode(row))
    found = read_turns(ids, load_subwords(tokenizer))
    for role, own, other in ("assistant", "First 0", "More 0"), ("user", "More 0", "Second 0"):
        of_role = np.isin(found.turn, np.flatnonzero(np.array(found.roles) == role))
        text = tokenizer.decode(ids[of_role & (found.part == TurnPart.CONTENT)])
        assert own in text
        assert other not in text


@pytest.mark.parametrize(("ours", "theirs"), [("best-fit", "bfd"), ("wrapped", "wrapped")])
def test_packing_is_that_of_trl(ours, theirs, tmp_path):
    tokenizer = AutoTokenizer.from_pretrained(SAMPLES / "chat-tokenizer")
    sizes = np.random.default_rng(0).integers(1, 70, 300)
    records = [{"messages": turns(f"{n}?", " a" * size)} for n, size in enumerate(sizes)]
    ids = [reference(tokenizer, record)["input_ids"] for record in records]
    want = trl.pack_dataset(Dataset.from_dict({"input_ids": ids}), 80, theirs)["input_ids"]
    rows = rows_of(tmp_path / "chats.jsonl", records, tokenizer, pack=ours, max_length=80)
    assert [row["input_ids"].tolist() for row in rows] == list(want)
