"""Chats that are rendered together must come out as they do one by one."""

import random

import pytest

from batchlens.core.chat import Chat
from batchlens.core.chat.layout import lay_out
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


def test_the_outer_spaces_of_an_answer_are_its_own(tmp_path):
    """As with DeepSeek, the question's turn ends in the header, and a second answer has none."""
    template = ChatTemplate(
        "{% for m in messages %}{% if m.role == 'user' %}<|user|>{{ m.content }}<|assistant|>"
        "{% else %}{{ m.content }}<|end|>{% endif %}{% endfor %}"
    )
    messages = [*turns("Why? ", "\nSo."), {"role": "assistant", "content": " Thus. "}]
    for count in (1, 8):
        path = written(tmp_path, [{"messages": messages}] * count)
        rendered = chat_rendering.render_chats(read_source(path, ReadOptions(), True), template)
        found_turns, answers = (
            [rendered.texts[0][start:stop] for _, start, stop, _ in spans.filter(chat=0).rows()]
            for spans in (rendered.turns, rendered.answers)
        )
        assert answers == ["\nSo.<|end|>", " Thus. <|end|>"]
        assert found_turns == ["<|user|>Why? <|assistant|>", *answers]


UNDERSTOOD_OF_CALLS = [
    "f.name ~ f.arguments | tojson ~ call.id",
    "f.arguments if f.arguments is string else f.arguments | tojson",
    "(f.name ~ tools[0] | tojson) | trim",
    "'!' if 'tea' in f.arguments | tojson else f.name",
]
OPAQUE_OF_CALLS = [
    "f.arguments",
    "f | tojson",
    "tools | tojson",
    "f.arguments | tojson(indent=1)",
    "f.arguments | length",
    "f.arguments | list | first",
    "f.arguments.a",
    "f.arguments['a']",
    "f.arguments.get('a')",
    "'a' in f.arguments",
    "f.arguments == {'a': 1}",
    "tools | map(attribute='name') | join",
    "dict(f.arguments).a",
    "dict(**f.arguments).a",
    "namespace(f.arguments).a",
    "call.id[-2:]",
]


@pytest.mark.parametrize("expression", UNDERSTOOD_OF_CALLS + OPAQUE_OF_CALLS)
def test_tool_calls_together_as_one_by_one(expression, tmp_path):
    dice, records = random.Random(0), []
    for number in range(40):
        arguments = {key: dice.choice([*WORDS, 1, [None]]) for key in dice.choices("abc", k=2)}
        function = {"name": dice.choice(["find", "add"]), "arguments": arguments}
        asking = {"role": "assistant", "tool_calls": [{"id": f"c{number}", "function": function}]}
        records.append({"messages": [*turns("Go."), asking], "tools": [{"name": function["name"]}]})
    each = f"{{% set f = call.function %}}{{{{ {expression} }}}}"
    calls = "{% for call in m.tool_calls %}" + each + "{% endfor %}"
    template = ChatTemplate(template_of("c").source.replace("<|end|>", calls + "<|end|>"))
    chats = read_source(written(tmp_path, records), ReadOptions(), True)
    given = [Chat(record["messages"], {"tools": record["tools"]}) for record in records]
    assert [*map(chats.chat, range(40))] == given
    rendered = chat_rendering.render_chats(chats, template)
    assert rendered.texts.to_list() == [*map(template.render, given)]
    answers = [lay_out(template, chat).answers[0][:2] for chat in given]
    assert rendered.answers.select("start", "stop").rows() == answers
    assert len(chats.shapes) == 1
    is_quick = skeleton_of(template, chats.shape(0)) is not None
    assert is_quick == (expression in UNDERSTOOD_OF_CALLS)
