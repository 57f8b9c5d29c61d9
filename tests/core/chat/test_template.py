import pytest

from batchlens.core.chat import Chat, sandbox
from batchlens.core.chat.template import ChatTemplate
from batchlens.core.errors import InputError
from tests.chats import turns

CHAT = Chat(turns("Hé <b>", "Yes"))
DOUBLING = (
    "{% set n = namespace(s=START) %}{% for i in range(99) %}{% set n.s = STEP %}{% endfor %}"
)


def render(source, **options):
    return ChatTemplate(source, (("eos_token", "</s>"),)).render(CHAT, **options)


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("{{ messages[0] | tojson }}", '{"role": "user", "content": "Hé <b>"}'),
        ("{% for m in messages %}{{ m.role }}{% break %}{% endfor %}{{ eos_token }}", "user</s>"),
        ("  {% generation %}\n{{ messages[1].content }}{% endgeneration %}\n", "Yes"),
        ("{{ strftime_now('%Y') | length }} {{ tools is none }}{{ bos_token }}", "4 True"),
        ("{% macro m() %}<{{ caller() }}>{% endmacro %}{% call m() %}a{% endcall %}", "<a>"),
        ("{% for a, b in [(1, 2)] %}{{ '%s' % a ~ '{}'.format(b) }}{% endfor %}", "12"),
    ],
)
def test_what_templates_expect(source, text):
    assert render(source) == text


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("{{ raise_exception('Roles must alternate') }}", "refuses the chat: “Roles must"),
        ("a\n{% if %}", "not valid Jinja on its line 2"),
        ("a\n\n{{ messages[0].content + 1 }}", "fails on its line 3"),
        ("{{ messages.append(1) }}", "unsafe"),
        ("{{ messages.__class__.__name__ }}", "unsafe"),
        ("{% include 'other' %}", "no loader"),
        ("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "calls itself"),
        ("{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}", "loop"),
        ("{{ 'ab' * 10**10 }}", "more than"),
        ("{{ 9 ** (9 ** 9) }}", "more than"),
        ("{{ 'a' | center(10**10) }}", "more than"),
        ("{{ 'a'.ljust(10**10) }}", "more than"),
        ("{{ '%9999999999s' % 'a' }}{{ 1 }}", "more than"),
        ("{{ '{:9999999999}'.format('a') }}", "more than"),
        ("{{ ('a' * 10**5).replace('a', 'b' * 10**5) }}", "more than"),
        ("{% for a in range(99999) %}{{ 'a' * 99999 }}{% endfor %}", "more than"),
        (DOUBLING.replace("START", "'a'").replace("STEP", "n.s ~ n.s"), "more than"),
        (DOUBLING.replace("START", "'a'").replace("STEP", "n.s + n.s"), "more than"),
        (DOUBLING.replace("START", "[1]").replace("STEP", "[n.s, n.s]"), "more than"),
        ("{{ 1 }}" * 30_000, "longer than"),
    ],
    ids=lambda value: value[:40],
)
def test_a_faulty_template_gets_a_message(source, words, monkeypatch):
    monkeypatch.setattr(sandbox, "MOST_SECONDS", 0.1 if words == "loop" else 20)
    monkeypatch.setattr(sandbox, "_MOST_ITEMS", 100_000)
    with pytest.raises(InputError, match=words):
        render(source)
