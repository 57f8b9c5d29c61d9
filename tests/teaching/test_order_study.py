import itertools
import random

import numpy as np
import pytest
import torch
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import BatchSampler, DataLoader

from batchlens.core.recipe import Recipe
from batchlens.core.recipe.settings.batching import Ordering
from batchlens.readers.opening import open_feed
from batchlens.teaching.buffer_replay import MOST_SLOTS, BufferReplay
from batchlens.teaching.order_study import compare_orderings, pipeline_stages
from batchlens.teaching.pipeline_calls import data_loader_call, tf_data_call
from batchlens.teaching.prefetch import timeline
from batchlens_resources import SAMPLES


def reviews(**settings):
    return open_feed(SAMPLES / "sorted-reviews.csv", Recipe().changed(**settings))


@pytest.mark.parametrize(("count", "size"), [(1, 5), (9, 0), (40, 2), (40, 7), (40, 40), (256, 3)])
def test_the_replay_is_a_buffer_that_moves_one_thing_a_tick(count, size):
    replay = BufferReplay(count, Ordering(shuffle_buffer=size, seed=3))
    moments = [replay.at(tick) for tick in range(replay.ticks + 1)]
    entered, left = [], []
    for before, after in itertools.pairwise(moments):
        ((old, new),) = [(a, b) for a, b in zip(before.slots, after.slots, strict=True) if a != b]
        assert None in (old, new)
        if old is None:
            entered.append(new)
        else:
            assert None not in before.slots or before.entered == count
            left.append(old)
    assert entered == list(range(count))
    assert left == replay.order.tolist()


def test_a_large_buffer_shows_its_first_slots():
    replay = BufferReplay(5000, Ordering(shuffle_buffer=1000))
    moment = replay.at(5000)
    assert len(set(moment.slots)) == MOST_SLOTS
    assert set(moment.slots) <= set(range(moment.entered)) - set(replay.order[: moment.drawn])


@pytest.mark.parametrize("how", [{}, {"shuffle": True}, {"shuffle_buffer": 5, "epoch": 2}])
def test_the_replay_gives_the_order_that_the_feed_has(how):
    feed = reviews(**how)
    assert BufferReplay(200, feed.recipe.ordering).order.tolist() == feed.epoch.order.tolist()
    feed = reviews(shuffle_stage="batches", **how)
    firsts = [feed.epoch.items(batch)[0] // 32 for batch in range(7)]
    assert BufferReplay(7, feed.recipe.ordering).order.tolist() == firsts


@pytest.mark.parametrize("extra", [{}, {"max_length": 12, "drop_last": True}, {"pad_multiple": 8}])
def test_each_study_agrees_with_the_batches_of_its_ordering(extra):
    for study in compare_orderings(reviews(**extra)):
        feed = reviews(**extra | vars(study.ordering))
        batches = [feed.batch(index).arrays() for index in range(feed.batch_count)]
        masks = [batch["attention_mask"] for batch in batches]
        assert study.padding == pytest.approx([1 - mask.mean() for mask in masks])
        assert study.padding_share == pytest.approx(1 - np.concatenate(masks, axis=None).mean())
        assert [dict(mix).get(1, 0) for mix in study.classes] == [
            b["labels"].mean() for b in batches
        ]
        assert study.one_class_batches == sum(len(set(b["labels"])) == 1 for b in batches)
        assert study.source_positions.tolist() == feed.epoch.order.tolist()


def test_the_stages_follow_the_order_of_shuffle_and_batch():
    stages = pipeline_stages(reviews(shuffle_buffer=3, shuffle_stage="batches", max_length=9), 2)
    assert [(stage.name, stage.count, stage.element) for stage in stages] == [
        ("source", "200 examples", "text"),
        ("map", "200 examples", "int64 (length 4 to 9)"),
        ("batch(32)", "7 batches, one of 8", "int64 (32, 9)"),
        ("shuffle(3)", "7 batches, one of 8", "int64 (32, 9)"),
        ("prefetch(2)", "7 batches, one of 8", "int64 (32, 9)"),
    ]


@pytest.mark.parametrize("shuffle", [{}, {"shuffle": True}, {"shuffle_buffer": 3}])
@pytest.mark.parametrize("stage", ["examples", "batches"])
@pytest.mark.parametrize(("group", "drop"), list(itertools.product([False, True], repeat=2)))
def test_the_data_loader_call_runs_and_batches_alike(shuffle, stage, group, drop):
    feed = reviews(shuffle_stage=stage, group_by_length=group, drop_last=drop, **shuffle)
    lengths = feed.item_lengths.tolist()
    random.seed(0)
    names = {
        "DataLoader": DataLoader,
        "BatchSampler": BatchSampler,
        "random": random,
        "dataset": [torch.full((length,), item) for item, length in enumerate(lengths)],
        "length_of": lengths.__getitem__,
        "pad": lambda rows: pad_sequence(rows, batch_first=True),
    }
    exec(data_loader_call(feed, ahead=0), names)
    theirs = [batch[:, 0].tolist() for batch in names["loader"]]
    ours = [feed.epoch.items(batch).tolist() for batch in range(feed.batch_count)]
    assert sorted(map(len, theirs)) == sorted(map(len, ours))
    assert (theirs == ours) == (not shuffle)
    assert (sorted(theirs) == sorted(ours)) == (not shuffle or stage == "batches")
    if group:
        assert all(rows == sorted(rows, key=lengths.__getitem__) for rows in theirs)


def test_the_tf_data_call_shuffles_on_the_chosen_side_of_the_batch():
    def calls(**settings):
        return [
            line.split("#")[0].strip() for line in tf_data_call(reviews(**settings), 2).split("\n")
        ]

    batch = ".padded_batch(32, drop_remainder=False)"
    assert calls(shuffle=True)[3:6] == [".shuffle(200)", batch, ".prefetch(2)"]
    assert calls(shuffle=True, shuffle_stage="batches")[3:5] == [batch, ".shuffle(7)"]


def test_prefetch_hides_the_faster_of_loading_and_stepping():
    assert timeline(10, load=3, step=5, ahead=0).end == 10 * (3 + 5)
    assert timeline(10, load=3, step=5, ahead=1).end == 3 + 10 * 5
    assert timeline(10, load=7, step=5, ahead=4).end == 10 * 7 + 5
    assert timeline(5, load=1, step=10, ahead=2).loads == [0, 1, 2, 11, 21]
