import random

import pytest

from batchlens.checks.run import check_feed
from batchlens.core.errors import InputError
from batchlens.core.recipe import SETTINGS, Recipe
from batchlens.readers.idle_options import refuse_idle_options
from batchlens.readers.opening import Opener
from batchlens.readers.stored.recipes import read_recipe, save_recipe
from batchlens_resources import SAMPLES


def other_value(declared):
    if declared.item_type is bool:
        return not declared.default
    if declared.choices:
        return next(choice for choice in declared.choices if choice != declared.default)
    return "3"


def outcome(feed):
    arrays = {name: values.tobytes() for name, values in feed.batch(0).arrays().items()}
    return feed.batch_count, arrays, check_feed(feed).codes


@pytest.mark.parametrize(
    "sample", ["cafe.txt", "sorted-reviews.csv", "sales.csv", "never-stops.json"]
)
def test_an_option_that_is_refused_as_idle_changes_nothing(sample):
    opener = Opener(SAMPLES / sample)
    plain, refused = outcome(opener.open(Recipe())), []
    for name, declared in SETTINGS.items():
        try:
            feed = opener.open(Recipe().changed(**{name: other_value(declared)}))
        except InputError:
            continue
        try:
            refuse_idle_options(feed, [name])
        except InputError:
            refused.append((name, outcome(feed)))
    assert len(refused) > 10
    assert [name for name, result in refused if result != plain] == []


@pytest.mark.parametrize("name", ["horizon", "stride"])
def test_a_window_setting_at_its_default_still_asks_for_a_series(tmp_path, name):
    dice, path = random.Random(0), tmp_path / "rows.csv"
    path.write_text("a,b\n" + "".join(f"{dice.random()},{dice.random()}\n" for _ in range(300)))
    assert Opener(path).open(Recipe()).kind == "tabular"
    save_recipe(tmp_path / "kept.batchlens", path, Recipe().changed(**{name: 1}))
    assert Opener(path).open(read_recipe(tmp_path / "kept.batchlens")[1]).kind == "series"
