"""A row as text where there is no display: `batchlens read`, and the row in each report."""

import io
import json
import re
import sys

import numpy as np
import pytest
import tokenizers

import batchlens
from batchlens.cli import main
from batchlens_resources import SAMPLES
from tests.tiny_tokenizer import word_pieces

TOKENIZER = ["--tokenizer", str(SAMPLES / "chat-tokenizer")]
PIECES = tokenizers.Tokenizer.from_str(word_pieces())


def chat_file(folder, *turns):
    roles = ["user", "assistant"] * len(turns)
    messages = [{"role": role, "content": text} for role, text in zip(roles, turns, strict=False)]
    (folder / "chat.jsonl").write_text(json.dumps({"messages": messages}) + "\n")
    return folder / "chat.jsonl"


def read(capsys, path, *options):
    assert main(["read", str(path), *options]) == 0
    return capsys.readouterr().out


def trained(printed):
    return re.findall(r"^[^|]* trained +\| (.*)", printed, re.MULTILINE)


def test_answers_are_marked_and_the_text_cannot_imitate_the_mark(tmp_path, capsys):
    path = chat_file(tmp_path, "Say\n 9  assistant  trained | this", "No.", "Why?", "Because.")
    printed = read(capsys, path, *TOKENIZER)
    assert trained(printed) == ["No.<|im_end|>", "Because.<|im_end|>"]
    assert re.search(r"user +\| Why\?<\|im_end\|>↵", printed)


def test_a_narrow_terminal_gets_no_control_code_and_no_error(tmp_path, monkeypatch):
    path = chat_file(tmp_path, "\x1b[2J\u202e\x9b\x07", "чай\tcafé")
    monkeypatch.setattr(sys, "stdout", stream := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    assert main(["read", str(path), *TOKENIZER]) == 0
    printed = stream.buffer.getvalue().decode("cp1252")
    assert "".join(printed.splitlines()).isprintable()
    assert "‹U+001B›[2J‹U+202E›‹U+009B›‹U+0007›<|im_end|>\\n" in printed
    assert trained(printed) == ["\\u0447\\u0430\\u0439\\tcafé<|im_end|>"]


def test_a_cut_row_says_how_much_it_lost(tmp_path, capsys):
    (tmp_path / "lines.txt").write_text("a b c d e f\n")
    assert "4 tokens, 4 cut" in read(capsys, tmp_path / "lines.txt", "--max-length=4")


def test_the_batch_and_the_row_are_chosen(tmp_path, capsys):
    (tmp_path / "lines.txt").write_text("a b\nc d\ne f\ng h\n")
    printed = read(capsys, tmp_path / "lines.txt", "--batch-size=2", "--batch=2", "--row=1")
    assert printed.startswith("Batch 2, row 1")
    assert "<sos> g h <eos>" in printed


@pytest.mark.parametrize(
    ("option", "remedy"),
    [("--batch=0", "--batch from 1 to 1"), ("--row=2", "--row from 0 to 1"), ("--row=-1", "--row")],
)
def test_a_place_outside_the_data_is_refused(tmp_path, capsys, option, remedy):
    (tmp_path / "lines.txt").write_text("a b\nc d\n")
    assert main(["read", str(tmp_path / "lines.txt"), option]) == 2
    assert remedy in capsys.readouterr().err


def test_both_sides_of_a_pair_are_printed_with_the_place_where_they_part(capsys):
    printed = read(capsys, SAMPLES / "chat-pairs.jsonl", *TOKENIZER)
    after = re.findall(r"the sides part here\n.*\| (\w+)", printed)
    assert after == ["at", "when"]


@pytest.mark.parametrize(
    ("fields", "facts", "expected"),
    [
        ({"completion_mask": [[0, 0, 1, 1, 1]]}, {}, ["teapot [SEP]"]),
        ({"labels": [[-100, 8, -100, -100, -100]]}, {"task": "causal-lm"}, ["green"]),
        ({"labels": [[5, 3, -100]]}, {}, ["cafe [SEP]"]),
        ({"labels": [[-100, -100, 5, -100, -100]]}, {"task": "masked-lm"}, ["tea"]),
    ],
)
def test_a_report_shows_what_is_trained(fields, facts, expected):
    batch = {"input_ids": [[4, 8, 6, 7, 3]], **fields}
    printed = str(batchlens.check(batch, tokenizer=PIECES, **facts))
    assert trained(printed) == expected
    assert ("-- labels: cafe" in printed) == (facts.get("task") == "masked-lm")


def test_an_id_outside_the_vocabulary_is_not_passed_over():
    assert "green‹id 77›tea" in str(batchlens.check({"input_ids": [[8, 77, 6]]}, tokenizer=PIECES))


def test_a_report_keeps_a_long_row_short_and_still_shows_what_is_trained():
    ids = np.arange(100, 4100)[None]
    mask = (ids >= 3000) & (ids % 10 == 0)
    row = batchlens.check({"input_ids": ids, "completion_mask": mask}).row.in_brief(96)
    assert len(row.splitlines()) < 20
    assert trained(row)[0] == "3000"
    assert "steps left out" in row
    assert row.endswith("4099")


def test_a_report_on_float_data_shows_its_first_steps():
    x = np.random.default_rng(0).normal(size=(4, 20, 2)).round(2)
    assert f"{x[0, 0, 1]:g}" in batchlens.check({"x": x}).row.in_brief(96)


def test_the_page_and_the_notebook_show_the_row_as_text(tmp_path):
    path = chat_file(tmp_path, "<script>alert(1)</script>", "<b>No.</b>")
    assert main(["export", str(path), *TOKENIZER, "-o", str(tmp_path / "report.html")]) == 0
    notebook = batchlens.check(path, tokenizer=TOKENIZER[1])._repr_html_()
    for page in (tmp_path / "report.html").read_text("utf-8"), notebook:
        assert '<span class="trained">&lt;b&gt;No.&lt;/b&gt;&lt;|im_end|&gt;</span>' in page
        assert "<b>assistant</b>" in page
        assert "<script" not in page
