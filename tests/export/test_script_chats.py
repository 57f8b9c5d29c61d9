import random
import subprocess
import sys

import polars as pl
import pytest

from batchlens_resources import SAMPLES
from tests.chats import CALL, TOKENIZER, turns, written
from tests.export.test_script import compare

SOURCES = "chats.jsonl", "chats.jsonl", "chat-pairs.jsonl", "reviews.txt"


def assert_lint_free(script):
    lint = ["check", "--isolated", "--select", "E,W,F,I,B,UP,SIM,C4", "--no-cache", str(script)]
    result = subprocess.run([sys.executable, "-m", "ruff", *lint], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


def test_a_plain_file_needs_only_its_template_beside_the_script(tmp_path):
    script, _ = compare(SAMPLES / "chats.jsonl", tmp_path, tokenizer=TOKENIZER, max_length=64)
    assert {path.name for path in tmp_path.iterdir()} == {script.name, "pipeline.template.jinja"}
    assert "As Batchlens found" not in script.read_text()


@pytest.mark.parametrize(
    "record",
    [
        {"instruction": "Open?", "output": 'Yes """', "label": True},
        {
            "messages": [*turns("Maps?"), {"role": "assistant", "tool_calls": [CALL]}],
            "tools": [CALL],
        },
    ],
)
def test_other_forms_are_saved_as_messages(record, tmp_path):
    script, _ = compare(written(tmp_path, [record] * 3), tmp_path, tokenizer=TOKENIZER)
    assert (tmp_path / "pipeline.chats.jsonl").exists()
    assert_lint_free(script)


@pytest.mark.parametrize("seed", range(24))
def test_any_settings(seed, tmp_path):
    dice = random.Random(seed)
    name = SOURCES[seed % 4]
    script, _ = compare(
        SAMPLES / name,
        tmp_path,
        tokenizer=dice.choice([TOKENIZER, "words"]),
        max_length=dice.choice([None, 1, 9, 40]),
        pack=dice.choice(["wrapped", "best-fit", "none"]) if "pairs" not in name else "none",
        train_on=dice.choice(["answers", "last-answer", "all"]),
        cut_side=dice.choice(["left", "right"]),
        pad_side=dice.choice(["left", "right"]),
        pad_to=dice.choice(["max-length", "longest"]),
        pad_multiple=dice.choice([1, 8]),
        keep_eos=dice.random() < 0.3,
        split=dice.choice(["", "0.7,0.3"]),
        split_seed=dice.choice([None, 1]),
        shuffle=dice.random() < 0.5,
        group_by_length=dice.random() < 0.5,
        batch_size=3,
    )
    assert_lint_free(script)


@pytest.mark.parametrize("part", ["train", "validation", "test"])
@pytest.mark.parametrize(
    ("record_of", "options"),
    [
        (lambda text: {"messages": turns("Open?", text)}, {"tokenizer": TOKENIZER}),
        (lambda text: {"messages": turns("Open?", text)}, {"pack": "wrapped", "max_length": 9}),
        (lambda text: {"prompt": "Open?", "chosen": text, "rejected": "No."}, {}),
        (lambda text: {"text": text}, {}),
        (lambda text: {"text": text}, {"examples": "stream", "max_length": 4}),
        (lambda text: {"text": text}, {"pack": "best-fit", "max_length": 16}),
    ],
)
def test_data_that_came_with_its_parts(record_of, options, part, tmp_path):
    folder = tmp_path / "data"
    folder.mkdir()
    for name, count in {"train": 7, "val": 3, "test": 2}.items():
        records = [record_of(f"We open the {name} room at {hour}.") for hour in range(count)]
        pl.DataFrame(records).write_parquet(folder / f"{name}.parquet")
    compare(folder, tmp_path, part=part, **options)


@pytest.mark.parametrize("split_seed", [None, 1])
def test_good_and_bad_answers_keep_their_labels_in_a_part(split_seed, tmp_path):
    records = [{"instruction": "Open?", "output": f"At {n}.", "label": n < 8} for n in range(12)]
    options = {"split": "0.5,0.5", "part": "test", "split_seed": split_seed}
    compare(written(tmp_path, records), tmp_path, tokenizer=TOKENIZER, **options)
