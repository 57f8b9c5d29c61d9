import random
import re
from contextlib import suppress
from pathlib import Path

import pytest
import torch

from batchlens.core.errors import InputError
from batchlens.core.recipe import Recipe
from batchlens.pytorch.scenes import SCENES, perform
from batchlens.readers.opening import open_feed
from batchlens.readers.stored.lessons import bundled_lessons, find_lesson
from batchlens.teaching.captions import filled
from batchlens.teaching.figures import Printout, TileTable
from batchlens.teaching.lesson import LANGUAGES
from batchlens.teaching.material import Material, material_of

RAISING = {
    "feature-axis": "RuntimeError: input.size(-1) must be equal to input_size",
    "scaled-ids": "RuntimeError: Expected tensor for argument #1 'indices'",
    "stack-rows": "RuntimeError: stack expects each tensor to be equal size",
    "missing-part": "KeyError: 'y'",
    "no-length": "TypeError: object of type 'Windows' has no len()",
}


def performed(page):
    feed = open_feed(Path(page.source), page.recipe)
    return perform(page.scene, material_of(feed), page.recipe_for_scene(page.recipe)), feed


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_page_runs_and_fills_its_captions(language):
    pages = [page for lesson in bundled_lessons(language) for page in lesson.pages]
    assert {page.scene for page in pages} == set(SCENES)
    for page in pages:
        shown, _ = performed(page)
        assert not re.search("[{}]", filled(page.text, shown.right.values)), page.scene
        assert (shown.wrong is None) == (page.mistake is None), page.scene
        if shown.wrong:
            assert not re.search("[{}]", filled(page.mistake.text, shown.wrong.values)), page.scene
            assert shown.wrong.parts != shown.right.parts, page.scene
            last = shown.wrong.parts[-1]
            error = last.text if isinstance(last, Printout) else ""
            assert error.startswith(RAISING[page.scene]) if page.scene in RAISING else not error


def test_the_stage_and_the_inspector_agree():
    for page in find_lesson("windows").pages[:4]:
        shown, feed = performed(page)
        assert shown.right.values["x"] == str(feed.batch(0).arrays()["x"].shape)
    shown, feed = performed(find_lesson("padding").pages[2])
    tiles = [[tile.token or 0 for tile in row] for row in shown.right.parts[0].rows]
    ids = feed.batch(0).arrays()["input_ids"]
    assert tiles == (ids * (ids > 3)).tolist()


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_mask_decides_whether_the_tiny_model_learns(language):
    state = torch.get_rng_state()
    shown, _ = performed(find_lesson("masks", language).pages[-1])
    assert float(shown.right.values["last"]) < 0.3 < 1.2 < float(shown.wrong.values["last"])
    assert torch.equal(torch.get_rng_state(), state)


@pytest.mark.parametrize("seed", range(12))
def test_any_data_is_drawn_or_refused(seed):
    dice, words = random.Random(seed), ["a", "чай", "<pad>", "<eos>", "{id}", "x" * 90, "b,"]
    count = dice.choice([0, 1, 2, 3, 9])
    texts = [" ".join(dice.choices(words, k=dice.choice([1, 1, 2, 30]))) for _ in range(count)]
    readings = [[dice.choice([0.0, 1e9, -2.5])] for _ in range(dice.choice([3, 10, 40]))]
    chat = [(dice.choice(["user", "assistant"]), text) for text in texts]
    material = Material(texts, [dice.randrange(2) for _ in texts], readings, chat)
    numbers = {name: dice.choice([1, 2, 9]) for name in ("window", "stride", "batch_size")}
    recipe = Recipe().changed(max_length=dice.choice([3, 40]), horizon=seed % 3, **numbers)
    for name in SCENES.keys() - {"training"}:
        with suppress(InputError):
            shown = SCENES[name].perform(material, recipe)
            for figure in filter(None, (shown.right, shown.wrong)):
                assert all(any(one.rows) for one in figure.parts if isinstance(one, TileTable)), (
                    name
                )


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_shuffled_rows_move_and_stay_whole(language):
    before, after = performed(find_lesson("order", language).pages[3])[0].right.parts
    assert before.rows != after.rows
    assert set(map(tuple, before.rows)) == set(map(tuple, after.rows))


def test_the_shuffle_pages_show_what_they_say():
    small_buffer, late = (performed(page)[0] for page in find_lesson("shuffle").pages[3:5])
    for figure in (small_buffer.right, small_buffer.wrong):
        counts = [tile for row in figure.parts[0].rows[1:] for tile in row]
        assert sum(int(tile.text) for tile in counts) == figure.values["count"]
        assert sum(tile.is_marked for tile in counts) == figure.values["one_class"]
    first, second = (set(map(frozenset, epoch.rows)) for epoch in late.right.parts)
    assert not first & second
    first, second = (list(map(frozenset, epoch.rows)) for epoch in late.wrong.parts)
    assert first != second
    assert set(first) == set(second)


def test_a_lesson_can_only_name_a_scene():
    with pytest.raises(InputError, match="has no scene"):
        perform("print(1)", Material(), Recipe())


def test_the_buffer_page_shows_the_moves_that_it_quotes():
    shown = performed(find_lesson("shuffle").pages[2])[0].right
    earlier, later = (
        [int(tile.text) for tile in (*row[::2], row[3])] for row in shown.parts[1].rows
    )
    assert later[1] - later[0] == later[2] == shown.values["later"]
    assert 0 < earlier[0] - earlier[1] == -earlier[2] <= shown.values["most"]


def test_the_embedding_page_marks_the_rows_that_it_leaves_out():
    weights = performed(find_lesson("tokens").pages[4])[0].right.parts[0]
    ids = [int(name.split()[-1]) if name else None for name in weights.row_names]
    assert ids == [None, 2, 3, None, 5, 6, None]
    assert [row[0].text == "…" for row in weights.rows] == [one is None for one in ids]
