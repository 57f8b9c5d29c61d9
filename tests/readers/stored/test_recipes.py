import random
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from batchlens.core.errors import InputError
from batchlens.core.recipe import Recipe
from batchlens.readers.opening import open_feed
from batchlens.readers.stored.recipes import read_recipe, save_recipe

STORED = Path(__file__).parents[2] / "stored"


def test_a_version_1_recipe_and_vocabulary_open():
    feed = open_feed(STORED / "version-1.batchlens", Recipe())
    assert feed.batch(0).fields[0].values.tolist() == [[0, 2, 4, 5, 3]]


def test_a_recipe_moves_with_its_data(tmp_path):
    old = shutil.copytree(STORED, tmp_path / "old")
    recipe = Recipe().changed(top_k=3, vocabulary_from=old / "birds.txt", tokenizer="words")
    save_recipe(old / "mine.batchlens", old / "birds.txt", recipe)
    new = old.rename(tmp_path / "new")
    moved = recipe.changed(vocabulary_from=new / "birds.txt")
    assert read_recipe(new / "mine.batchlens") == (new / "birds.txt", moved)


def test_a_newer_version_asks_for_an_upgrade(tmp_path):
    (tmp_path / "r.batchlens").write_text('{"format": "batchlens-recipe", "version": 99}')
    with pytest.raises(InputError, match="newer Batchlens"):
        read_recipe(tmp_path / "r.batchlens")


@pytest.mark.parametrize("name", ["version-1.batchlens", "vocabulary-version-1.json"])
def test_damage_gives_a_message_or_opens(name, tmp_path):
    folder = shutil.copytree(STORED, tmp_path / "stored")
    whole, dice, refused = (folder / name).read_bytes(), random.Random(0), 0
    for _ in range(150):
        cut = dice.randrange(len(whole))
        junk = dice.choice([b"", b"null", b"[[]]", b"\xff", b"-1", b'"', b"{}", b"\\ud800"])
        (folder / name).write_bytes(whole[:cut] + junk + whole[cut + dice.choice([0, 1, 6, 999]) :])
        try:
            open_feed(folder / "version-1.batchlens", Recipe()).describe()
        except InputError:
            refused += 1
    assert refused > 50


def test_a_kill_during_a_save_leaves_the_old_file_whole(tmp_path):
    path = tmp_path / "kept.txt"
    path.write_text("old")
    program = """
import os, pathlib, sys
from batchlens.readers.stored.saving import saving
with saving(pathlib.Path(sys.argv[1])) as file:
    file.write(b"half")
    file.flush()
    os._exit(9)
"""
    assert subprocess.run([sys.executable, "-c", program, path]).returncode == 9
    assert path.read_text() == "old"
