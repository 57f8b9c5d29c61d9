"""Chats that are rendered together must come out as they do one by one."""

import random

import pytest

from batchlens.core.chat import Chat
from batchlens.core.chat.skeleton import skeleton_of
from batchlens.core.chat.template import ChatTemplate
from batchlens.core.recipe.settings.read_options import ReadOptions
from batchlens.core.text import chat_rendering
from batchlens.readers.source import read_source
from tests.chats import turns, written

WORDS = ["tea", "Tea", " ", "\n", "</think>", "x", "é🙂", '"', "stop", "ab", "a", "b"]
UNDERSTOOD = [
    "c",
    "c | trim",
    "c.lstrip()",
    "'!' if c.endswith(('b', '\\n')) else c",
    "'!' if c.rstrip('b') == 'a' else c",
    "(c | trim) ~ c",
    "'!' if (c | trim).endswith('a') else c | trim",
    "'!' if c.startswith(' ') else c | trim",
    "c.lstrip('\\nx')",
    "c.split('</think>')[-1]",
    "c.replace('tea', 'coffee')",
    "'!' if 'stop' in c else c",
    "'!' if c == 'x' else c",
    "c if c.startswith('a') else '-' ~ c",
    "c if c | length > 0 else '-'",
    "[c, c] | join('|')",
    "(m.role + ' ' + c) | trim",
]
OPAQUE = [
    "c | upper",
    "c | tojson",
    "c[:3]",
    "c[0]",
    "c | length",
    "c | list | join('.')",
    "m",
    "'!' if c < 'b' else c",
    "'!' if c in 'tea x' else c",
    "'!' if c in ['x', 'a'] else c",
    "'!' if 'ab' in 'a' + c else c",
    "'!' if c == messages[0].content else c",
    "{'x': '!'}.get(c, c)",
    "'%5s' % c",
    "'{:>5}'.format(c)",
    "c if c is lower else '!'",
    "messages | map(attribute='content') | sort | first",
    "messages | map(attribute='content') | join | length",
]
OTHERS = ["messages | selectattr('content', 'equalto', 'x') | list | length"]


def template_of(expression):
    each = "{% set c = m.content %}<|{{ m.role }}|>{{ EXPRESSION }}<|end|>\n"
    loop = "{% for m in messages %}" + each.replace("EXPRESSION", expression) + "{% endfor %}"
    return ChatTemplate(loop + "{{ '<|assistant|>' if add_generation_prompt }}")


@pytest.mark.parametrize("expression", UNDERSTOOD + OPAQUE + OTHERS)
def test_together_as_one_by_one(expression, tmp_path, monkeypatch):
    dice, template = random.Random(0), template_of(expression)
    texts = ["".join(dice.choices(WORDS, k=dice.randint(1, 3))) for _ in range(240)]
    records = [{"messages": turns(*texts[i : i + 2])} for i in range(0, len(texts), 2)]
    chats = read_source(written(tmp_path, records), ReadOptions(), True)
    together = chat_rendering.render_chats(chats, template)
    monkeypatch.setattr(chat_rendering, "_WORTH_A_SKELETON", 10**9)
    alone = chat_rendering.render_chats(chats, template)
    assert together.texts.to_list() == [template.render(Chat(r["messages"])) for r in records]
    assert together.answers.equals(alone.answers)
    assert together.turns.equals(alone.turns)
    if expression not in OTHERS:
        skeleton = skeleton_of(template, Chat(turns("a", "b")))
        assert (skeleton is not None) == (expression in UNDERSTOOD)
