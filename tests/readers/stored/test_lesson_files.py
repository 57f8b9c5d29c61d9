import json
import shutil
from pathlib import Path

import pytest

from batchlens.core.errors import InputError
from batchlens.core.finding import Place
from batchlens.core.recipe import Recipe
from batchlens.readers.stored.lessons import bundled_lessons, find_lesson, read_lesson, save_lesson
from batchlens.teaching.lesson import Lesson, Page
from batchlens_resources import SAMPLES

PAGE = {"text": "Look.", "view": "tokens"}
VERSION_1 = {
    "format": "batchlens-lesson",
    "version": 1,
    "title": "Mine",
    "source": "sample:cafe.txt",
    "settings": {"max_length": 9, "eos": False},
    "steps": [PAGE | {"settings": {"max_length": 4}, "select": {"row": 1, "step": 2}}],
}


def written(tmp_path, document):
    path = tmp_path / "mine.lesson"
    path.write_text(json.dumps(document))
    return path


def test_a_file_of_the_first_version_opens(tmp_path):
    recipe = Recipe().changed(max_length=4, eos=False)
    page = Page("Look.", str(SAMPLES / "cafe.txt"), recipe, "tokens", Place(0, None, 1, (2, 3)))
    assert find_lesson(str(written(tmp_path, VERSION_1))) == Lesson("mine", "Mine", (page,))


@pytest.mark.parametrize("lesson", bundled_lessons(), ids=lambda lesson: lesson.name)
def test_a_saved_lesson_reopens_the_same_and_names_no_installed_path(tmp_path, lesson):
    path = tmp_path / f"{lesson.name}.lesson"
    save_lesson(path, lesson)
    assert read_lesson(path) == lesson
    assert "batchlens_resources" not in path.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("version", "pages", "change"), [(1, 7, "custom_layer"), (2, 4, "top_k"), (3, 3, "max_length")]
)
def test_files_of_earlier_releases_open_whole(tmp_path, version, pages, change):
    lesson = read_lesson(Path(__file__).with_name("lessons") / f"version-{version}.lesson", "ru")
    assert (len(lesson.pages), lesson.language) == (pages, "en")
    assert change in next(page.mistake for page in lesson.pages if page.mistake).changes
    save_lesson(tmp_path / f"{lesson.name}.lesson", lesson)
    assert read_lesson(tmp_path / f"{lesson.name}.lesson") == lesson


def test_small_data_travels_inside_the_lesson_byte_for_byte(tmp_path):
    data, content = tmp_path / "чай.txt", "зелёный чай\r\n".encode("cp1251")
    data.write_bytes(content)
    save_lesson(tmp_path / "a.lesson", Lesson("a", "", (Page("", str(data), Recipe(), "batch"),)))
    data.unlink()
    save_lesson(tmp_path / "b.lesson", read_lesson(tmp_path / "a.lesson"))
    copy = Path(read_lesson(tmp_path / "b.lesson").pages[0].source)
    assert (copy.name, copy.read_bytes(), data.exists()) == (data.name, content, False)


def test_a_copy_is_never_unpacked_where_the_lesson_says(tmp_path):
    name = str(tmp_path / "planted.txt")
    (page,) = read_lesson(
        written(tmp_path, VERSION_1 | {"source": name, "data": {name: "a"}})
    ).pages
    assert (Path(page.source).read_text(), Path(name).exists()) == ("a", False)


def test_a_lesson_moves_with_its_data(tmp_path):
    (tmp_path / "a").mkdir()
    data = shutil.copy(SAMPLES / "cafe.txt", tmp_path / "a")
    page = Page("", str(data), Recipe().changed(vocabulary_from=data), "batch")
    save_lesson(tmp_path / "a/mine.lesson", Lesson("mine", "Mine", (page,)))
    (tmp_path / "a").rename(tmp_path / "b")
    (moved,) = read_lesson(tmp_path / "b/mine.lesson").pages
    assert moved.source == moved.recipe.value("vocabulary_from") == str(tmp_path / "b/cafe.txt")


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        ({"version": 99}, "newer Batchlens"),
        ({"steps": []}, "no pages"),
        ({"steps": ["text"]}, "'text'"),
        ({"title": None}, "'title'"),
        ({"source": 3}, "'source'"),
        ({"settings": [1]}, "'settings'"),
        ({"settings": {"windw": 3}}, "Did you mean 'window'"),
        ({"settings": {"exercise": "os.system"}}, "must be one of"),
        ({"steps": [PAGE | {"select": {"row": -1}}]}, "'select'"),
        ({"steps": [PAGE | {"mistake": {"settings": {"top_k": 0}}}]}, "at least 1"),
    ],
)
def test_a_damaged_lesson_is_refused_with_the_cause(tmp_path, damage, cause):
    with pytest.raises(InputError, match=cause):
        read_lesson(written(tmp_path, VERSION_1 | damage))


def test_an_unknown_name_lists_the_lessons():
    with pytest.raises(InputError, match="order, shapes, windows"):
        find_lesson("window")
