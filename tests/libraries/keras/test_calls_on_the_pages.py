"""The Keras and tf.data calls that the lessons show, run as written and held to the torch code."""

import re
from dataclasses import replace
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf
import torch

from batchlens.core.recipe import Recipe
from batchlens.pytorch.scenes import SCENES
from batchlens.readers.opening import open_feed
from batchlens.readers.stored.lessons import bundled_lessons
from batchlens.teaching.material import material_of
from batchlens.teaching.pipeline_calls import tf_data_call
from batchlens_resources import SAMPLES

Dataset = tf.data.Dataset
NAMES = vars(keras.layers) | vars(keras.utils) | {"tf": tf, "Dataset": Dataset}
PAGES = [page for lesson in bundled_lessons() for page in lesson.pages]
CALL = re.compile(r"(?:Keras|tf\.data): (.*?)(?: — |    |$)")
CHECKS = {}


def check(*scenes):
    return lambda function: CHECKS.update(dict.fromkeys(scenes, function))


def listed(dataset):
    return [np.asarray(one).tolist() for one in dataset]


@check("mean-of-words")
def _(run, v):
    np.testing.assert_allclose(run(), v.output.detach(), atol=1e-6)


@check("lstm-of-words")
def _(run, v):
    output = run(embedding=keras.layers.Embedding(len(v.vocabulary), 4))
    assert output.shape == v.output.shape
    assert not np.allclose(output[0], output[1])


@check("vocabulary")
def _(run, v):
    layer = keras.layers.TextVectorization()
    run(TextVectorization=lambda: layer)
    counts, known = v.Counter(" ".join(v.texts).split()), layer.get_vocabulary()
    assert known[:2] == ["", "[UNK]"]
    assert [counts[word] for word in known[2:]] == sorted(counts.values(), reverse=True)


@check("embedding-table")
def _(run, v):
    assert run().shape == v.vectors.shape


@check("top-words")
def _(run, v):
    layer = run()
    layer.adapt(v.texts)
    assert len(layer.get_vocabulary(include_special_tokens=False)) == 20


@check("pad-right", "pad-left")
def _(run, v):
    assert run().tolist() == v.ids.tolist()


@check("mask-from-lengths")
def _(run, v):
    assert listed(run()) == v.mask.tolist()


@check("mask-polarity")
def _(run, v):
    layer, x, real = keras.layers.MultiHeadAttention(1, 4), v.x.detach().numpy(), v.real.numpy()

    def output(x):
        return run(MultiHeadAttention=lambda *_: layer, x=x[None], real=real[None])[0].numpy()

    assert run(x=x[None], real=real[None]).shape == (1, *x.shape)
    np.testing.assert_allclose(output(x)[real], output(x + 9 * ~real[:, None])[real], atol=1e-6)


@check("masking-by-value")
def _(run, v):
    vectors = v.vectors.detach().numpy()[None].copy()
    vectors[0, 0], vectors[0, 1, :3] = 0, 0
    assert listed(run().compute_mask(vectors)[0]) == [False] + [True] * (len(v.row) - 1)


@check("three-axes")
def _(run, v):
    assert run().shape == (None, *v.x.shape[1:])


@check("windows")
def _(run, v):
    assert listed(run(0))[0] == v.x[..., 0].tolist()
    assert (
        listed(run(1, dataset=Dataset.from_tensor_slices(v.series.numpy()))) == v.x[..., 0].tolist()
    )


@check("tensor-dataset")
def _(run, v):
    assert listed(list(run())[1]) == [one.tolist() for one in v.item]


@check("mapped-items")
def _(run, v):
    vectorizer = keras.layers.TextVectorization()
    vectorizer.adapt(v.texts)
    mapped = run(dataset=Dataset.from_tensor_slices(v.texts), vectorizer=vectorizer)
    assert [len(ids) for ids in mapped] == [len(row) for row in v.words]


@check("unshuffled")
def _(run, v):
    assert listed(run(dataset=Dataset.range(len(v.labels)))) == [one.tolist() for one in v.batches]


@check("buffer")
def _(run, v):
    moves = np.arange(len(v.labels)) - listed(run(dataset=Dataset.range(len(v.labels))))
    assert -moves.min() == len(v.buffer) - 1 < moves.max()


@check("small-buffer")
def _(run, v):
    batches = listed(run(dataset=Dataset.from_tensor_slices(v.labels)))
    assert [len(one) for one in batches] == [len(one) for one in v.batches]
    assert all(len(set(one)) == 2 for one in batches[:-1])


@check("shuffled-batches")
def _(run, _v):
    right, wrong = (run(index, dataset=Dataset.range(12)) for index in (0, 1))
    assert sorted(listed(right)) != sorted(listed(right))
    assert sorted(listed(wrong)) == sorted(listed(wrong)) == np.arange(12).reshape(3, 4).tolist()


@check("grouped-by-length")
def _(run, v):
    rows = Dataset.from_tensor_slices(v.mixed).map(lambda length: tf.ones([length]))
    grouped, mixed = (
        sum(map(np.size, listed(one))) for one in (run(dataset=rows), rows.padded_batch(4))
    )
    assert sum(v.mixed) <= grouped < mixed


@check("prefetch")
def _(run, _v):
    assert listed(run(dataset=Dataset.range(4))) == [0, 1, 2, 3]


@pytest.mark.parametrize(
    "page",
    [one for one in PAGES if CALL.search(SCENES[one.scene].elsewhere.split("\n")[0])],
    ids=lambda page: page.scene,
)
def test_a_call_does_what_its_page_shows(page):
    keras.utils.set_random_seed(0)
    scene, runs = SCENES[page.scene], []
    spy = replace(scene, draw=lambda v: runs.append(v) or scene.draw(v))
    material = material_of(open_feed(Path(page.source), page.recipe))
    shown = spy.perform(material, page.recipe_for_scene(page.recipe))
    calls = [call for line in shown.elsewhere for call in CALL.findall(line)]
    arrays = {
        name: one.detach().numpy() if torch.is_tensor(one) else one
        for name, one in vars(runs[0]).items()
    }
    CHECKS[page.scene](lambda at=0, **given: eval(calls[at], arrays | NAMES | given), runs[0])


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"drop_last": True},
        {"shuffle": True, "shuffle_stage": "batches"},
        {"shuffle_buffer": 10},
        {"shuffle": True, "group_by_length": True},
    ],
    ids=str,
)
def test_the_order_view_s_pipeline_gives_the_same_examples(settings):
    feed = open_feed(SAMPLES / "sorted-reviews.csv", Recipe().changed(**settings))
    names = {"source": Dataset.from_tensor_slices(feed.item_lengths), "tf": tf}
    names["encode"] = lambda length: tf.ones([length], tf.int32)
    exec(tf_data_call(feed, ahead=2), names)
    theirs = [np.sum(batch, axis=1).tolist() for batch in names["batches"]]
    ours = [feed.item_lengths[feed.batch(at).items].tolist() for at in range(feed.batch_count)]
    assert sorted(np.concatenate(theirs)) == sorted(np.concatenate(ours))
    if "shuffle_buffer" not in settings and "group_by_length" not in settings:
        assert sorted(theirs) == sorted(ours)
