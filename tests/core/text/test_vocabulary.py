"""Special tokens, the order of ids, and vocabularies from files."""

import json
import random
from pathlib import Path

import pytest

from batchlens.checks.run import check_feed
from batchlens.core.errors import InputError
from batchlens.core.recipe import Recipe
from batchlens.export.files import export_file
from batchlens.export.tensors import part_arrays
from batchlens.readers.opening import open_feed
from tests.export.test_script import compare, sentences, written

STORED = Path(__file__).parents[2] / "stored"


@pytest.fixture
def sky(tmp_path):
    return written(tmp_path / "sky.txt", "red sky\nred hot sun\n")


def opened(path, **options):
    return open_feed(path, Recipe().changed(**options))


def ids(path, **options):
    return part_arrays(opened(path, **options))["input_ids"].tolist()


@pytest.mark.parametrize(
    ("specials", "wanted"),
    [
        ("pad", [[1, 2, 0], [1, 3, 4]]),
        ("unk,pad", [[2, 3, 1], [2, 4, 5]]),
        ("pad,eos", [[2, 3, 1, 0], [2, 4, 5, 1]]),
        ("sos,eos", [[0, 2, 3, 1, 1], [0, 2, 4, 5, 1]]),
        ("none", [[0, 1, 0], [0, 2, 3]]),
    ],
)
def test_only_the_named_special_tokens_exist(sky, tmp_path, specials, wanted):
    options = {"specials": specials, "vocabulary_order": "first-seen"}
    assert ids(sky, **options) == wanted
    assert all(f.severity == "note" for f in check_feed(opened(sky, **options)).findings)
    export_file(opened(sky, **options), sky, tmp_path / "saved.json")
    assert ids(sky, vocabulary_from=tmp_path / "saved.json") == wanted


@pytest.mark.parametrize("seed", range(12))
def test_first_seen_follows_the_training_part_and_the_script_agrees(tmp_path, seed):
    dice, lines = random.Random(seed), sentences(40, seed)
    path = written(tmp_path / "a.txt", "\n".join(lines))
    specials = dice.sample(["pad", "unk", "sos", "eos"], seed % 5)
    options = {"specials": specials, "vocabulary_order": "first-seen"}
    options |= {"split": (0.8, 0.2), "split_seed": seed}
    feed = opened(path, **options)
    words = [word for i in feed.parts.rows["train"].examples for word in lines[i].split()]
    wanted = dict.fromkeys([*(f"<{name}>" for name in specials), *words])
    assert feed.tokens_by_id.to_list() == list(wanted)
    compare(path, tmp_path, **options, top_k=4 if "unk" in specials else None)


@pytest.mark.parametrize("options", [{"split": (0.5, 0.5)}, {"top_k": 1}])
def test_a_token_without_an_id_is_refused_by_name(sky, options):
    with pytest.raises(InputError, match=r"no id for 'hot'.*no <unk>") as refusal:
        opened(sky, specials="pad", **options)
    assert ids(sky, **options, **refusal.value.remedies[0].changes)


@pytest.mark.parametrize(
    ("entries", "wanted"),
    [
        ({"<pad>": 0, "sun": 1, "red": 2, "sky": 3, "hot": 9}, [[2, 3, 0], [2, 9, 1]]),
        ({"<OOV>": 1, "red": 2}, [[2, 1, 0], [2, 1, 1]]),
        ({"": 0, "[UNK]": 1, "red": 2}, [[2, 1, 0], [2, 1, 1]]),
        ({"<s>": 0, "<pad>": 1, "</s>": 2, "<unk>": 3}, [[0, 3, 3, 2, 1], [0, 3, 3, 3, 2]]),
        ({"red": 0, "sky": 1, "hot": 2, "sun": 3, "SOS": 4}, [[0, 1, 0], [0, 2, 3]]),
    ],
)
def test_a_plain_file_keeps_its_ids(sky, tmp_path, entries, wanted):
    plain = written(tmp_path / "plain.json", "\ufeff" + json.dumps(entries, indent=1))
    assert ids(sky, vocabulary_from=plain) == wanted
    compare(sky, tmp_path, vocabulary_from=str(plain))
    export_file(opened(sky, vocabulary_from=plain), sky, tmp_path / "saved.json")
    assert ids(sky, vocabulary_from=tmp_path / "saved.json") == wanted


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"red": 1, "sky": 2}', "no id for 'hot', 'sun'"),
        ('{"red": 1, "sky": 1}', "same id"),
        ('{"red": 1, "sky": -2}', "id of 'sky'"),
        ('{"red": 1, "sky": 99999999999}', "id of 'sky'"),
        ('{"0": "red"}', "id of '0'"),
        ('{"red": 1,}', "line 1"),
        ('{"\\ud800": 1}', "half of a character"),
        ("{}", "no tokens"),
    ],
)
def test_a_faulty_plain_file_is_explained(sky, tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        opened(sky, vocabulary_from=written(tmp_path / "plain.json", text))


def test_records_in_json_are_still_a_corpus(sky, tmp_path):
    lines = [json.dumps({"id": i, "text": "the red sky at night is fine"}) for i in range(3)]
    other = written(tmp_path / "other.json", "\n".join(lines))
    assert "night" in opened(sky, vocabulary_from=other).tokens_by_id


def test_a_vocabulary_of_version_2_opens(sky):
    assert ids(sky, vocabulary_from=STORED / "vocabulary-version-2.json") == [[2, 3, 1], [2, 0, 0]]
