"""Every number that a bundled lesson states, and every finding that it promises."""

import re
from pathlib import Path

import numpy as np
import pytest
from torch.utils.data import DataLoader

from batchlens.checks.run import check_feed
from batchlens.core.errors import InputError
from batchlens.core.recipe import Recipe
from batchlens.pytorch.probe import probe_feed
from batchlens.readers.opening import open_feed
from batchlens.readers.stored.lessons import bundled_lessons
from batchlens.teaching.exercises import _dataset
from batchlens.teaching.order_study import compare_orderings
from batchlens_resources import SAMPLES

STEPS = {
    f"{lesson.name} {number}": step
    for lesson in bundled_lessons()
    for number, step in enumerate(lesson.steps, 1)
}


def feed_of(name, mistake=False, **settings):
    step = STEPS[name]
    changes = step.mistake.changes if mistake else {}
    return open_feed(Path(step.source), step.recipe.changed(**changes | settings))


def array(feed, field="input_ids"):
    return feed.batch(0).arrays()[field]


def joined(feed, field="input_ids"):
    batches = map(feed.batch, range(feed.batch_count))
    return np.concatenate([batch.arrays()[field] for batch in batches], axis=None)


def rows(feed):
    return feed.describe()["rows"]


def words(feed):
    return [line.split() for line in feed.corpus.texts]


def tea(feed):
    return feed.encode("tea")[1][0]


def unknown_percent(feed):
    ids = joined(feed)
    return round(100 * np.mean(ids[~np.isin(ids, (0, 2, 3))] == 1))


def sizes(feed):
    return [feed.batch(index).size for index in range(feed.batch_count)]


def padding_percent(feed):
    return round(100 * (1 - joined(feed, "attention_mask").mean()))


def moves(feed):
    return np.arange(feed.item_count) - feed.epoch.order


def shared_steps(feed):
    first, second = array(feed, "x")[:2, :, 0]
    return [len(np.intersect1d(first, second)), len(first)]


def trained_ends(feed):
    return (array(feed, "labels") == 3).sum()


def torch_on_two_axes(feed):
    raised, silent = probe_feed(feed).axis_trials
    assert "RuntimeError: input.size(-1) must be equal to input_size" in raised
    sizes = [int(re.search(r"input_size=(\d+)", trial)[1]) for trial in (raised, silent)]
    steps = re.search(r"no error, but \((\d+), \d+\)", silent)[1]
    return [*array(feed, "x").shape, *sizes, 1, int(steps)]


def sales():
    return np.loadtxt(SAMPLES / "sales.csv", delimiter=",", skiprows=1, usecols=1)


# From the step's feed, with its mistake on, to the numbers of its text, in order.
NUMBERS = {
    "order 1": lambda f: [len(words(f)[0]) * (sorted(words(f)[0]) == sorted(words(f)[1]))],
    "shapes 1": lambda f: 2 * [*array(f, "x").shape],
    "shapes 2": lambda f: array(f, "x").shape,
    "shapes 3": lambda f: (array(f, "x").shape[1], *array(f, "x").shape[:2]),
    "shapes 4": torch_on_two_axes,
    "windows 1": lambda f: [
        *(f.items.shape.window, rows(f)),
        *(rows(f), f.items.shape.window, 1, f.item_count),
        *array(f, "x").shape,
    ],
    "windows 2": lambda f: [
        *shared_steps(feed_of("windows 1")),
        f.starts[1],
        *(rows(f), array(f, "x").shape[1], f.starts[1], 1, f.item_count),
    ],
    "windows 3": lambda f: [f.item_count],
    "windows 4": lambda f: [
        f.items.shape.horizon,
        f.item_count,
        *array(f, "x").shape,
        *array(f, "y").shape,
    ],
    "tokens 1": lambda f: [
        *(f.describe()[key] for key in ("examples", "tokens", "distinct_tokens")),
        len(f.specials.all),
        len(f.lexicon),
    ],
    "tokens 2": lambda f: [tea(f)],
    "tokens 3": lambda f: [tea(f)],
    "tokens 4": lambda f: [*array(f).shape, *probe_feed(f).vectors.shape],
    "unknown-words 1": lambda f: [f.item_count, len(f.lexicon) - 4, (f.counts_by_id == 1).sum()],
    "unknown-words 2": lambda f: [f.specials.unknown, len(f.lexicon) - 4, unknown_percent(f)],
    "unknown-words 3": lambda f: [f.item_count, unknown_percent(f)],
    "unknown-words 4": lambda f: [
        len(f.lexicon) * (unknown_percent(f) == 0),
        f.describe()["tokens"],
        sum(map(len, words(f))),
    ],
    "padding 1": lambda f: [*f.item_lengths, (array(f) == 0).sum(), *array(f).shape],
    "padding 4": lambda f: [array(f).shape[1], (array(f) != 3).all(axis=1).sum()],
    "padding 5": lambda f: [(array(f) == 3).any(axis=1).sum()],
    "masks 1": lambda f: [1, array(f, "attention_mask").sum(), 0, (array(f) == 0).sum()],
    "masks 4": lambda f: [probe_feed(f).summary()["masked_gradient_on_padding"]],
    "masks 6": lambda f: [f.specials.pad],
    "dataset 1": lambda f: [f.sampling.total],
    "dataset 2": lambda f: [size for part in f.batches[3].fields for size in part.values.shape],
    "dataset 3": lambda f: [rows(f), joined(f, "x").size],
    "shuffle 1": lambda f: [
        *(f.item_count, sizes(f).count(32), max(sizes(f)), min(sizes(f))),
        *(compare_orderings(f)[0].one_class_batches, f.batch_count),
    ],
    "shuffle 2": lambda f: [f.recipe.ordering.shuffle_buffer],
    "shuffle 3": lambda f: [-moves(f).min(), moves(f).max()],
    "shuffle 5": lambda f: [f.batch_count],
    "shuffle 6": lambda f: [
        padding_percent(feed_of("shuffle 6", group_by_length=False)),
        padding_percent(f),
        f.item_count - sum(sizes(f)),
    ],
    "leakage 1": lambda f: [
        *map(f.items.split.row_count, ("train", "test")),
        *f.items.counts.values(),
    ],
    "leakage 2": lambda f: [round(f.scalers["sales"].offset), round(sales().mean())],
    "leakage 4": lambda f: shared_steps(feed_of("leakage 1")),
    "never-stops 1": lambda f: [array(f)[1, -1]],
    "never-stops 2": lambda f: [-array(f, "labels").min(), trained_ends(f)],
    "never-stops 4": lambda f: [
        -array(f, "labels").min(),
        trained_ends(feed_of("never-stops 4")) - trained_ends(f),
    ],
}


@pytest.mark.parametrize("name", STEPS)
def test_each_stated_number_is_the_real_one(name):
    step = STEPS[name]
    stated = [int(number) for number in re.findall(r"\d+", step.text)]
    measure = NUMBERS.get(name, lambda _feed: [])
    assert list(measure(feed_of(name, mistake=step.mistake is not None))) == stated


@pytest.mark.parametrize("name", [n for n, s in STEPS.items() if s.mistake and s.mistake.finding])
def test_a_mistake_raises_its_finding_and_nothing_is_wrong_without_it(name):
    def alarms(mistake):
        findings = check_feed(feed_of(name, mistake)).findings
        return [finding.code for finding in findings if finding.severity != "note"]

    assert alarms(mistake=True) == [STEPS[name].mistake.finding]
    assert alarms(mistake=False) == []


def test_mean_pooling_ignores_order_and_an_lstm_does_not():
    for name, is_same in (("order 2", True), ("order 3", False)):
        outputs = probe_feed(feed_of(name)).masked.outputs
        assert np.allclose(outputs[0], outputs[1], atol=1e-5) == is_same


def test_shuffling_examples_moves_whole_rows():
    before, after = (array(feed_of(name)).tolist() for name in ("order 1", "order 4"))
    assert before != after
    assert sorted(before) == sorted(after)


def test_unmasked_padding_changes_every_real_step_under_attention_and_left_padding():
    for name in ("masks 3", "masks 5"):
        probe = probe_feed(feed_of(name))
        changed = np.abs(probe.unmasked.states - probe.alone.states).max(axis=2) > 1e-3
        assert changed[1, probe.source.real[1]].all()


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
