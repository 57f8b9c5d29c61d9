import pytest

import batchlens
from batchlens_resources import SAMPLES
from tests.chats import CALL, TOKENIZER, turns, written

GOOD = {"messages": turns("Open?", "Yes.")}


def findings(path, **options):
    report = batchlens.check(path, tokenizer=TOKENIZER, **options)
    return {finding.code: finding for finding in report.findings}


@pytest.mark.parametrize("tokenizer", [TOKENIZER, "whitespace"])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("chats.jsonl", {}),
        ("chats.jsonl", {"train_on": "all"}),
        ("chats.jsonl", {"train_on": "last-answer"}),
        ("chats.jsonl", {"pack": "best-fit", "max_length": 128}),
        ("chats.jsonl", {"pack": "wrapped", "max_length": 128}),
        ("chat-pairs.jsonl", {}),
        ("reviews.txt", {"pack": "wrapped", "max_length": 64}),
    ],
)
def test_healthy_files_pass(name, options, tokenizer):
    report = batchlens.check(SAMPLES / name, tokenizer=tokenizer, **options)
    assert report.passed, report


def test_cut_answers_are_shown_at_their_last_step():
    assert "answers-cut" not in findings(SAMPLES / "chats.jsonl", max_length=64)
    found = findings(SAMPLES / "chats.jsonl", max_length=44)["answers-cut"]
    place = found.places[1]
    assert (found.severity, place.line, place.row, place.steps) == ("warning", 4, 3, (43, 44))


def test_truncation_is_told_once():
    few, many = (findings(SAMPLES / "chats.jsonl", max_length=length) for length in (64, 44))
    assert "truncation" in few
    assert "truncation" not in many
    assert "tokens" in many["answers-cut"].message
    whole = findings(SAMPLES / "chats.jsonl", max_length=8)
    assert [*whole] == ["answers-cut"]
    assert "No answer is left" in whole["answers-cut"].effect


@pytest.mark.parametrize(("good", "severity"), [(3, "warning"), (30, "note")])
def test_records_that_hold_no_chat_are_told(good, severity, tmp_path):
    found = findings(written(tmp_path, [GOOD] * good + [{"messages": []}]))["records-skipped"]
    assert (found.severity, [place.line for place in found.places]) == (severity, [good + 1])


@pytest.mark.parametrize(
    ("ending", "eos", "codes"),
    [
        ("", True, []),
        ("", False, ["eos-missing"]),
        ("<|im_end|>", True, ["broken-turns"]),
        ("<|im_end|>", False, []),
    ],
)
def test_without_a_template_an_answer_ends_once(ending, eos, codes, tmp_path):
    path = written(tmp_path, [{"prompt": "Open?", "completion": f"Yes.{ending}"}] * 2)
    assert [*findings(path, chat_template="none", eos=eos)] == codes


@pytest.mark.parametrize(
    ("answer", "code", "words"),
    [
        ({"role": "assistant", "content": " "}, "empty-answer", "empty in the file"),
        ({"role": "assistant", "content": "", "tool_calls": [CALL]}, "empty-answer", "leaves out"),
        ({"role": "gpt", "content": "Yes."}, "broken-turns", "'gpt'"),
        ({"role": "system", "content": "Be brief."}, "broken-turns", "system turn"),
        ({"role": "assistant", "content": "Yes.<|im_end|>"}, "broken-turns", "ends twice"),
    ],
)
def test_a_faulty_chat_is_found_with_its_line(answer, code, words, tmp_path):
    found = findings(written(tmp_path, [GOOD, {"messages": [*turns("Maps?"), answer]}]))[code]
    assert words in found.message
    assert [place.line for place in found.places] == [2]


def test_pairs_that_are_the_same_as_given_or_as_cut(tmp_path):
    sides = [("Yes", "No"), ("Yes", "Yes"), ("Yes " * 30 + "a", "Yes " * 30 + "b")]
    path = written(tmp_path, [{"prompt": "?", "chosen": c, "rejected": r} for c, r in sides])
    assert [place.line for place in findings(path)["identical-pair"].places] == [2]
    assert "(1 only after truncation)" in findings(path, max_length=40)["identical-pair"].message


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        ("{% generation %}{{ m.content }}{% endgeneration %}<|im_end|>", "generation block"),
        ("{{ m.content }}", "no end token"),
        ("{% generation %}{{ m.content }}<|im_end|>{% endgeneration %}", None),
    ],
)
def test_a_template_that_trains_no_end(answer, words):
    template = (
        "{% for m in messages %}<|im_start|>{{ m.role }}\n{% if m.role == 'assistant' %}"
        + answer
        + "{% else %}{{ m.content }}{% endif %}{% endfor %}"
    )
    found = findings(SAMPLES / "chats.jsonl", chat_template=template).get("eos-not-trained")
    assert words in found.message if words else found is None


def test_what_the_model_will_not_get_is_noted(tmp_path):
    path = written(tmp_path, [GOOD, {**GOOD, "tools": [CALL]}])
    assert [place.line for place in findings(path)["chat-template"].places] == [2]
    plain = {finding.code: finding.message for finding in batchlens.check(path).findings}
    assert "no chat template" in plain["chat-template"]
