"""Exported scripts are run, and must give the very tensors that Batchlens does."""

import gzip
import itertools
import json
import random
import re
import runpy
import subprocess
import sys
from contextlib import suppress
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

from batchlens.core.errors import InputError
from batchlens.core.recipe import Recipe
from batchlens.core.runtime.progress import Cancelled, watching_progress
from batchlens.export.files import export_file
from batchlens.export.script.draft import Draft
from batchlens.export.tensors import part_arrays
from batchlens.readers.opening import open_feed
from tests.tiny_tokenizer import byte_pairs, word_pieces

WORDS = ["a", "Green", "teapot,", "café", "tea", "<pad>", '"""', "back\\slash", "x²", "ΟΔΟΣ"]
ODD_NAME = 'it\'s """ a \\ {name}'


def sentences(count, seed=0):
    dice = random.Random(seed)
    return [" ".join(dice.choices(WORDS, k=dice.randint(3, 9))) for _ in range(count)]


def hours(count):
    return [datetime(2025, 3, 13) + timedelta(hours=hour) for hour in range(count)]


def rows(template, count=30):
    return "".join(template.format(t=t, i=i, v=i * 7 % 11) for i, t in enumerate(hours(count)))


def assert_same(got, wanted):
    assert list(got) == list(wanted)
    for name, values in wanted.items():
        np.testing.assert_array_equal(np.asarray(got[name]), values, name, strict=True)


def compare(path, folder, **options):
    feed = open_feed(path, Recipe().changed(**options))
    wanted = part_arrays(feed)
    script = folder / "pipeline.py"
    export_file(feed, path, script)
    names = runpy.run_path(str(script))
    assert_same(names["whole_part"](), wanted)
    assert len(names["loader"]) == feed.batch_count
    for batch, index in zip(names["loader"], range(feed.batch_count), strict=True):
        assert_same(batch, feed.batch(index).arrays())
    return script, names


def written(path, content):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def drawn(seed, **choices):
    dice = random.Random(seed)
    choices |= {
        "batch_size": [1, 2],
        "drop_last": [False, False, True],
        "shuffle": [False, False, True],
        "shuffle_buffer": [0, 3],
        "shuffle_stage": ["examples", "batches"],
        "group_by_length": [False, True],
        "epoch": [0, 3],
        "split": [(), (0.8, 0.2), (1 / 3, 1 / 3, 1 / 3)],
    }
    options = {name: dice.choice(values) for name, values in choices.items()}
    return options | {"part": dice.choice(["train", "test"]) if options["split"] else "train"}


@pytest.mark.parametrize("seed", range(60))
def test_text_settings(tmp_path, seed):
    text = "\r\n".join(line + "\r\n " * (len(line) % 2) for line in sentences(130))
    subwords = [written(tmp_path / f"{f.__name__}.json", f()) for f in (word_pieces, byte_pairs)]
    options = drawn(
        seed,
        examples=["line", "paragraph", "stream"],
        tokenizer=["whitespace", "words", "characters", *map(str, subwords)],
        vocabulary_order=["code-point", "frequency", "first-seen"],
        top_k=[None, 4],
        min_count=[1, 40],
        max_length=[None, 1, 7],
        pad_to=["max-length", "longest"],
        pad_multiple=[1, 4],
        split_seed=[None, 5],
        first_rows=[None, 100],
        **{name: ["left", "right"] for name in ("pad_side", "cut_side")},
        **{name: [False, True] for name in ("lowercase", "sos", "eos", "keep_eos")},
    )
    compare(written(tmp_path / "a.txt", text), tmp_path, **options)


@pytest.mark.parametrize("seed", range(60))
def test_series_settings(tmp_path, seed):
    dice = random.Random(seed)
    rains = ["", "-99"] * (seed % 2) + [0, 2, 5, 3.5] * 15
    lines = [
        f"{time},{sensor},{dice.random():.3f},{dice.choice(rains)}"
        for i, time in enumerate(hours(90))
        for sensor in "bac"[: 1 + seed % 3]
        for _ in range({20: 0, 41: 2}.get(i, 1))
    ]
    lines = lines[:: dice.choice([1, -1])]
    path = written(tmp_path / "a.csv", "\n".join(["time,sensor,wind,rain", *lines, ""]))
    options = drawn(
        seed,
        features=[(), ("rain",), ("rain", "wind")],
        target=[(), ("wind",)],
        missing=[(), (-99,)],
        fill=["drop", "forward", "mask"],
        scale=["none", "standard", "minmax"],
        window=[1, 4],
        horizon=[0, 1, 3],
        stride=[1, 2],
        gaps=["drop", "allow"],
        repeats=["drop", "allow", "first", "last"],
        whole_series=[False, False, True],
        time_first=[False, True],
        time_column=[(), (), ("none",)],
    )
    if options["whole_series"]:
        options |= {"drop_last": False} | ({"fill": "mask"} if seed % 2 else {})
    if len(options["split"]) == 2 and not options["time_column"] and seed % 4 < 2:
        options |= {"split": (), "split_at": ("2025-03-15",)}
    compare(path, tmp_path, **options)


LABELLED = [{"text": text, "label": "ab"[i % 2]} for i, text in enumerate(sentences(12))]
CHATS = [
    {"messages": [{"role": "user", "content": text}, {"role": "assistant", "content": "tea"}]}
    for text in sentences(6)
]
AUTUMN = [datetime(2025, 10, 26) + timedelta(minutes=30 * n) for n in [*range(6), *range(4, 12)]]
FILES = {
    "packed.txt.gz": gzip.compress("\n".join(sentences(9)).encode()),
    "wide.txt": "\n".join(sentences(9)).encode("utf-16"),
    "odd ['\"\\].txt": "\n".join(sentences(9)),
    "flat.jsonl": "\n".join(map(json.dumps, LABELLED)),
    "broken.jsonl": "\n".join([*map(json.dumps, LABELLED), "", '{"text": "cut']),
    "nested.jsonl": "\n".join(json.dumps({"review": record}) for record in LABELLED),
    "chat.jsonl": "\n".join(map(json.dumps, CHATS)),
    "array.json": json.dumps(LABELLED, indent=1),
    "quoted.csv": pl.DataFrame(LABELLED).write_csv(),
    "spilling.csv": "label,text\n"
    + rows("1,tea for {v} of us\n")
    + '0,tea, "hot", now\n,no label\n',
    "names.csv": pl.DataFrame({"at": hours(20), ODD_NAME: [1.5, 0.5] * 10}).write_csv(),
    "report.csv": (
        "Cellar\r\n\r\nwhen;warm (°C)\r\n"
        + rows("{t:%d.%m.%Y %H:%M};1.2{v:02},5\r\n")
        + "Total;9\r\n"
    ).encode("cp1252"),
    "german.csv": ("Keller\nZeit;Wärme\n" + rows("{t:%d.%m.%Y %H:%M};{v},5\n")).encode("cp1252"),
    "dressed.csv": "date,cost\n" + rows('{t},"$1,2{v:02}.5"\n') + "2025-03-14 06:00,(3K)\n",
    "ragged.csv": "a,b\n" + rows("{v}.5,{v}\n") + "1,2,3\n\n# note\n" + rows("{v},2\n"),
    "spaces.dat": "a   b\n" + rows("  {v}.5   {v}\n"),
    "unix.csv": "timestamp,level\n" + rows("17000000{i:02},{v}\n"),
    "steps.csv": "step,loss\n" + rows("{i},{v}.5\n") + "40,1\n",
    "autumn.csv": "time,load\n" + "".join(f"{t},{i % 5}\n" for i, t in enumerate(AUTUMN)),
    "offsets.csv": "time,load\n" + rows("{t:%Y-%m-%dT%H:%M}+02:00,{v}\n"),
    "readings.jsonl": rows('{{"time": "{t}", "level": {v}.5}}\n'),
}


@pytest.mark.parametrize("name", FILES)
def test_untidy_files(tmp_path, name):
    if sys.platform == "win32" and '"' in name:
        pytest.skip("Windows allows no such name")
    script, _ = compare(written(tmp_path / name, FILES[name]), tmp_path, window=2)
    # The length of the temporary folder's path is not the script's doing.
    script.write_text(script.read_text("utf-8").replace(tmp_path.as_posix(), ""), "utf-8")
    lint = ["check", "--isolated", "--select", "E,W,F,I,B,UP,SIM,C4", "--no-cache", str(script)]
    result = subprocess.run([sys.executable, "-m", "ruff", *lint], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


@pytest.mark.parametrize("records", [LABELLED, CHATS, {"at": hours(20), "level": [3, 1] * 10}])
def test_parquet(tmp_path, records):
    pl.DataFrame(records).write_parquet(tmp_path / "a.parquet")
    compare(tmp_path / "a.parquet", tmp_path)


@pytest.mark.parametrize("unit", ["line", "paragraph", "file", "stream"])
def test_folder_with_classes_and_mixed_files(tmp_path, unit):
    text = "\n" + "\n\n".join(sentences(4))
    written(tmp_path / "data" / "notes.png", b"\0")
    written(tmp_path / "data" / "good" / "1.txt", text)
    written(tmp_path / "data" / "good" / "2.md", text.encode("utf-16"))
    written(tmp_path / "data" / "bad" / "1.txt.gz", gzip.compress(text.encode()))
    compare(tmp_path / "data", tmp_path, examples=unit)


def test_vocabulary_from_a_corpus_or_a_saved_one(tmp_path):
    other = written(tmp_path / "other.csv", FILES["spilling.csv"])
    export_file(open_feed(other, Recipe()), other, tmp_path / "saved.json")
    path = written(tmp_path / "a.txt", "\n".join(sentences(9)))
    for vocabulary in (other, tmp_path / "saved.json"):
        compare(path, tmp_path, vocabulary_from=str(vocabulary), lowercase=True)


def test_second_pass_is_the_next_epoch(tmp_path):
    path = written(tmp_path / "a.txt", "\n".join(sentences(20)))
    _, names = compare(path, tmp_path, shuffle=True)
    later = open_feed(path, Recipe().changed(shuffle=True, epoch=1))
    assert_same(next(iter(names["loader"])), later.batch(0).arrays())


def test_runs_as_a_short_program_without_batchlens(tmp_path):
    script, _ = compare(written(tmp_path / "data" / "a.txt", "one two\nthree\n"), tmp_path)
    # Only a long temporary path is wrapped over three lines.
    text = re.sub(r"Path\(\n +(.*)\n\)", r"Path(\1)", script.read_text())
    assert len([line for line in text.splitlines() if line]) <= 50
    barred = "import runpy, sys; sys.modules['batchlens'] = None; "
    run = barred + "runpy.run_path(sys.argv[1], run_name='__main__')"
    printed = subprocess.check_output([sys.executable, "-c", run, script], cwd=tmp_path, text=True)
    assert "input_ids (2, 4)" in printed


def test_refuses_opened_batches(tmp_path):
    np.savez(tmp_path / "a.npz", input_ids=np.ones((2, 3), np.int64))
    with pytest.raises(InputError, match="no pipeline"):
        export_file(open_feed(tmp_path / "a.npz", Recipe()), tmp_path / "a.npz", tmp_path / "a.py")


def exported(path, script, **options):
    feed = open_feed(path, Recipe().changed(**options))
    return [beside.name for beside in export_file(feed, path, script)]


@pytest.mark.parametrize(
    "name",
    [
        *("packed.txt.gz", "wide.txt", "flat.jsonl", "array.json", "quoted.csv", "names.csv"),
        *("unix.csv", "steps.csv", "offsets.csv", "readings.jsonl", "german.csv"),
    ],
)
def test_a_tidy_file_is_read_directly(tmp_path, name):
    assert exported(written(tmp_path / name, FILES[name]), tmp_path / "a.py", window=2) == []


@pytest.mark.parametrize("scale", ["standard", "minmax"])
def test_the_usual_steps_are_rules_and_not_stated_values(tmp_path, scale):
    lines = rows("{t},a,{v}\n{t},b,{v}.5\n", 90).replace(",a,3\n", ",a,-99\n").splitlines()
    path = written(tmp_path / "a.csv", "\n".join(["time,sensor,v", *lines[:40], *lines[60:]]))
    options = {"split": (0.8, 0.2), "missing": (-99,), "fill": "forward", "window": 3}
    script, _ = compare(path, tmp_path, scale=scale, **options)
    assert "As Batchlens found" not in script.read_text()


def test_a_file_that_changed_since_it_was_opened_is_exported_as_it_was_shown(tmp_path):
    path = written(tmp_path / "a.txt", "one two\n")
    feed = open_feed(path, Recipe())
    export_file(feed, written(path, "three\n"), tmp_path / "a.py")
    assert_same(runpy.run_path(str(tmp_path / "a.py"))["whole_part"](), part_arrays(feed))


def test_cleaned_data_replaces_no_file_and_is_saved_once(tmp_path):
    path = written(tmp_path / "a.csv", FILES["dressed.csv"])
    theirs = written(tmp_path / "a.data.parquet", "mine")
    (tmp_path / "a-2.data.parquet").mkdir()
    for _ in range(2):
        assert exported(path, tmp_path / "a.py") == ["a-3.data.parquet"]
    assert exported(path, tmp_path / "a.py", first_rows=9, window=2)[:1] != ["a-3.data.parquet"]
    assert theirs.read_text() == "mine"


def test_a_script_moves_with_its_cleaned_data(tmp_path):
    path = written(tmp_path / "here" / "a.csv", FILES["dressed.csv"])
    _, names = compare(path, path.parent)
    path.unlink()
    moved = path.parent.rename(tmp_path / "there") / "pipeline.py"
    assert np.array_equal(runpy.run_path(str(moved))["values"], names["values"])


def test_cancel_at_any_moment_leaves_no_cleaned_data(tmp_path):
    path = written(tmp_path / "a.csv", FILES["dressed.csv"])
    feed = open_feed(path, Recipe())
    for moment in itertools.count():
        reports = itertools.count()

        def cancel(*_, moment=moment, reports=reports):
            if next(reports) >= moment:
                raise Cancelled

        with suppress(Cancelled), watching_progress(cancel):
            assert export_file(feed, path, tmp_path / "a.py")
            break
        assert list(tmp_path.iterdir()) == [path]
    assert moment > 0


@pytest.mark.parametrize("size", [3, 500])
@pytest.mark.parametrize("rule", ["made = np.arange(SIZE)", "made = np.ones(1)[SIZE]"])
def test_values_that_a_rule_does_not_give_are_stated_or_saved(tmp_path, size, rule):
    wanted = np.where(np.arange(size) % 2, np.nan, 0.1)
    draft = Draft(tmp_path / "a.csv", tmp_path / "a.py")
    draft.declare(f"SIZE = {size}")
    draft.derive([rule], made=wanted)
    assert len(draft.save()) == (size == 500)
    np.testing.assert_array_equal(runpy.run_path(str(tmp_path / "a.py"))["made"], wanted)


@pytest.mark.parametrize("dtype", ["float32", "datetime64[us]", "U3", "bool"])
def test_values_without_a_rule_keep_their_type(tmp_path, dtype):
    wanted = np.arange(3).astype(dtype)
    draft = Draft(tmp_path / "a.csv", tmp_path / "a.py")
    draft.derive([], made=wanted)
    draft.save()
    made = runpy.run_path(str(tmp_path / "a.py"))["made"]
    np.testing.assert_array_equal(made, wanted, strict=True)


@pytest.mark.parametrize("name", ["^a.*$", "*", "time", "series", ODD_NAME])
@pytest.mark.parametrize("cell", ["{v}.5", "${v}.5"])
def test_a_column_may_have_any_name(tmp_path, name, cell):
    header = 'at,shop,"{}"\n'.format(name.replace('"', '""'))
    text = header + rows(f"{{t}},north,{cell}\n{{t}},south,{cell}\n")
    compare(written(tmp_path / "it's #1.csv", text), tmp_path, window=2)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux allows such a name")
def test_a_folder_whose_name_is_not_utf8(tmp_path):
    path = written(tmp_path / "caf\udce9" / "a.csv", FILES["steps.csv"])
    compare(path, path.parent, window=2)


@pytest.mark.parametrize("sensors", ["a", "ab"])
def test_codes_filling_and_the_stride_are_rules_that_keep_to_the_gaps(tmp_path, sensors):
    lines = [
        f"{time},{sensor},{-9999 if i in (7, 31) else i * 7 % 11}"
        for sensor in sensors
        for i, time in enumerate(hours(90))
        if i != 30
    ]
    path = written(tmp_path / "a.csv", "\n".join(["time,sensor,wind", *lines]))
    script, _ = compare(path, tmp_path, window=4, stride=6, fill="forward")
    assert "As Batchlens found" not in script.read_text()


def test_a_change_of_rate_parts_the_windows(tmp_path):
    times = [*hours(30), *hours(200)[30::5]]
    path = written(tmp_path / "a.csv", "time,v\n" + "".join(f"{t},{t.hour}.5\n" for t in times))
    assert len(compare(path, tmp_path, window=4)[1]["starts"]) == len(times) - 4 - 4
