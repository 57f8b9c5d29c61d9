import io
import re
import subprocess
import sys
import warnings

import pytest
import tokenizers

import batchlens
from batchlens_resources import MANUAL, SAMPLES
from tests.tiny_tokenizer import word_pieces


def test_a_warning_of_check_is_a_python_warning_at_the_call():
    with pytest.warns(batchlens.DataWarning, match="truncation: .*max_length=") as caught:
        batchlens.load(SAMPLES / "reviews.txt", max_length=4)
    assert [warning.filename for warning in caught] == [__file__]


def test_healthy_data_loads_without_a_warning():
    with warnings.catch_warnings(action="error"):
        assert batchlens.load(SAMPLES / "reviews.txt").describe()["examples"]


@pytest.mark.parametrize("call", [batchlens.load, batchlens.check])
@pytest.mark.parametrize(
    ("sample", "options"),
    [
        ("reviews.txt", {"window": 5}),
        ("reviews.txt", {"held_out": [[5, 6]]}),
        ("sensors.csv", {"split_seed": 3}),
        ("sensors.csv", {"tokenizer": tokenizers.Tokenizer.from_str(word_pieces())}),
    ],
)
def test_a_keyword_that_does_nothing_for_the_data_is_refused(call, sample, options):
    with pytest.raises(batchlens.InputError, match=f"{next(iter(options))}="):
        call(SAMPLES / sample, **options)


def test_a_seed_may_wait_for_a_loader_that_shuffles():
    data = batchlens.load(SAMPLES / "reviews.txt", seed=3)
    wanted = batchlens.load(SAMPLES / "reviews.txt").loader(shuffle=True, seed=3)
    assert list(data.loader(shuffle=True).batch_sampler) == list(wanted.batch_sampler)


def test_data_can_be_printed_to_any_stream(tmp_path, monkeypatch):
    (tmp_path / "чай.txt").write_text("tea for two")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "cp1252"))
    assert b"\\u0447" in repr(batchlens.load(tmp_path / "чай.txt")).encode("cp1252")


def test_the_manual_s_example_runs_where_workers_are_spawned(tmp_path):
    blocks = re.findall("```python\n(.*?)```", (MANUAL / "commands.md").read_text("utf-8"), re.S)
    (example,) = [block for block in blocks if "num_workers" in block]
    spawning = "import multiprocessing\nmultiprocessing.set_start_method('spawn', force=True)\n"
    (tmp_path / "example.py").write_text(spawning + example)
    command = [sys.executable, tmp_path / "example.py"]
    done = subprocess.run(command, cwd=SAMPLES, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "<sos>" in done.stdout
