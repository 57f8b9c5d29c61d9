"""A corpus or a series meets the checks of its batches, with its later parts held out."""

import numpy as np
import pytest

import batchlens
from tests.checks.making import alarms, walk

SPLIT = {"split": (0.8, 0.2)}


def sentences(count, words=14, seed=0):
    drawn = np.random.default_rng(seed).integers(40, size=(count, words))
    return [" ".join(f"w{word}" for word in row) for row in drawn]


@pytest.fixture
def corpus(tmp_path):
    def write(lines):
        (tmp_path / "lines.txt").write_text("\n".join(lines))
        return tmp_path / "lines.txt"

    return write


@pytest.fixture
def series(tmp_path):
    def write(**columns):
        rows = [",".join(map(str, row)) for row in zip(*columns.values(), strict=True)]
        (tmp_path / "table.csv").write_text("\n".join([",".join(columns), *rows]))
        return tmp_path / "table.csv"

    return write


@pytest.mark.parametrize("words", [5, 14])
def test_test_lines_that_are_training_lines(corpus, words):
    lines = sentences(160, words)
    (finding,) = batchlens.check(corpus(lines + lines[:40]), **SPLIT).findings
    assert (finding.code, finding.places[0].line) == ("split-leak", 161)
    assert "40 of 40 held-out examples" in finding.message
    assert alarms(corpus(lines + lines[:40])) == []
    assert alarms(corpus(lines + sentences(40, words, seed=1)), **SPLIT) == []


def test_lines_that_differ_in_one_word_are_different(corpus):
    lines = sentences(160)
    others = [line.replace(" ", " w1 ", 1) for line in lines[:40]]
    lines = [line.replace(" ", " w2 ", 1) for line in lines]
    assert batchlens.check(corpus(lines + others), **SPLIT).codes == []


def test_short_lines_repeat_in_any_corpus(corpus):
    lines = sentences(200)
    lines[::4] = np.random.default_rng(0).choice(["yes", "no", "thank you", "see you"], 50)
    lines[1] = lines[-1] = "good night"
    assert "split-leak" not in batchlens.check(corpus(lines), **SPLIT).codes


@pytest.mark.parametrize(("copies", "severity"), [(1, "note"), (5, "error")])
def test_a_stray_long_twin_is_a_note(corpus, copies, severity):
    lines = sentences(1000)
    lines[-copies:] = lines[:copies]
    (finding,) = batchlens.check(corpus(lines), **SPLIT).findings
    assert (finding.code, finding.severity) == ("split-leak", severity)


def test_a_stream_whose_end_repeats_an_earlier_passage(corpus):
    lines, options = sentences(80), {**SPLIT, "examples": "stream", "max_length": 16}
    assert alarms(corpus(lines + lines[3:23]), **options) == ["split-leak"]
    assert alarms(corpus(lines + sentences(20, seed=1)), **options) == []


def test_the_numbers_are_those_of_the_whole_file(corpus):
    report = batchlens.check(
        corpus(["a b c d e f"] * 300 + ["a"] * 100), batch_size=2, max_length=6
    )
    sizes = report.as_json()["sizes"]["input_ids"]
    assert (sizes["rows"], sizes["cut_rows"], sizes["padding"]) == (400, 300, 1 / 8)
    assert "32 of its 200 batches" in str(report)


def test_start_tokens_in_the_text_are_one_finding(corpus):
    assert alarms(corpus([f"<sos> {line}" for line in sentences(9)])) == ["special-token-in-text"]


def test_a_counter_that_outgrows_float32_late_in_the_file(series):
    path = series(level=walk(5000)[:, 0], total=2**24 - 4900 + np.arange(5000))
    assert alarms(path, window=8, features="level,total") == ["float32-collapse"]
    assert alarms(path, window=8, features="level,total", scale="standard") == []


def test_readings_that_the_file_holds_twice(series):
    level = walk(800)[:, 0]
    assert alarms(series(level=np.r_[level, level[50:250]]), window=8, **SPLIT) == ["split-leak"]
    assert alarms(series(level=level), window=8, **SPLIT) == []
    assert alarms(series(level=np.tile(level[:250], 4)), window=8, **SPLIT) == []


def test_a_file_that_was_standardised_before_the_split(series):
    level = walk(500)[:, 0].astype(float) + np.arange(500) / 9
    for fitted, wanted in ((level, ["scaler-leak"]), (level[:400], [])):
        path = series(level=(level - fitted.mean()) / fitted.std())
        assert alarms(path, window=8, **SPLIT) == wanted
