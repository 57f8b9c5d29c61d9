"""The findings that the bundled lessons promise, and their exercises."""

from pathlib import Path

import pytest
from torch.utils.data import DataLoader

from batchlens.checks.run import check_feed
from batchlens.core.errors import InputError
from batchlens.core.recipe import Recipe
from batchlens.readers.opening import open_feed
from batchlens.readers.stored.lessons import bundled_lessons
from batchlens.teaching.exercises import _dataset
from batchlens_resources import SAMPLES

PAGES = {
    f"{lesson.name} {number}": page
    for lesson in bundled_lessons()
    for number, page in enumerate(lesson.pages, 1)
}


def feed_of(name, mistake=False, **settings):
    page = PAGES[name]
    changes = page.mistake.changes if mistake else {}
    return open_feed(Path(page.source), page.recipe.changed(**changes | settings))


@pytest.mark.parametrize("name", [n for n, s in PAGES.items() if s.mistake and s.mistake.finding])
def test_a_mistake_raises_its_finding_and_nothing_is_wrong_without_it(name):
    def alarms(mistake):
        findings = check_feed(feed_of(name, mistake)).findings
        return [finding.code for finding in findings if finding.severity != "note"]

    assert alarms(mistake=True) == [PAGES[name].mistake.finding]
    assert alarms(mistake=False) == []


@pytest.mark.parametrize(
    ("exercise", "error"), [("dataset-length", TypeError), ("dataset-items", KeyError)]
)
def test_a_real_loader_fails_on_the_mistaken_datasets_only(exercise, error):
    feed = feed_of("dataset 3")
    assert len(list(DataLoader(_dataset(feed, exercise, mistake=False), batch_size=3))) == 3
    with pytest.raises(error):
        list(DataLoader(_dataset(feed, exercise, mistake=True), batch_size=3))


@pytest.mark.parametrize(
    ("sample", "exercise", "need"),
    [
        ("cafe.txt", "scaler", "a series"),
        ("sales.csv", "mask", "a text"),
        ("sales.csv", "split", "a test part"),
        ("cafe.txt", "classify", "a label column"),
    ],
)
def test_an_exercise_says_what_it_needs(sample, exercise, need):
    with pytest.raises(InputError, match=need):
        open_feed(SAMPLES / sample, Recipe().changed(exercise=exercise))
