import json

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from batchlens.core.errors import InputError
from batchlens.core.recipe import Recipe
from batchlens.pytorch.layers import DIM, UNITS, seeded
from batchlens.pytorch.probe import probe_feed
from batchlens.readers.opening import open_feed
from batchlens.teaching.probe_input import MOST_ROWS, MOST_STEPS
from batchlens_resources import SAMPLES

LAYERS = [{"layer": name} for name in ("mean", "rnn", "gru", "lstm", "attention")] + [
    {"layer": name, "bidirectional": True} for name in ("rnn", "gru", "lstm")
]


def probe(path=SAMPLES / "reviews.txt", **settings):
    return probe_feed(open_feed(path, Recipe().changed(**settings)))


@pytest.fixture
def probe_arrays(tmp_path):
    def run(arrays, **settings):
        np.savez(tmp_path / "batch.npz", **arrays)
        return probe(tmp_path / "batch.npz", **settings)

    return run


def test_without_other_evidence_the_padding_is_what_the_mask_hides(probe_arrays):
    result = probe_arrays({"ids": [[7, 8, 9], [3, 2, 0], [5, 0, 0]]}, mask_from="id-zero")
    assert result.source.real.sum(axis=1).tolist() == [3, 2, 1]
    assert result.masked.error < 1e-5 < 0.01 < result.unmasked.error


@pytest.mark.parametrize("side", ["right", "left"])
@pytest.mark.parametrize("layer", LAYERS, ids=str)
def test_a_mask_makes_padding_harmless(layer, side):
    result = probe(pad_side=side, **layer)
    padding = ~result.source.real
    assert result.masked.error < 1e-5 < 0.05 < result.unmasked.error
    assert not result.masked.gradients[padding].any()
    assert result.unmasked.gradients[padding].all()
    np.testing.assert_allclose(result.masked.gradients, result.alone.gradients, atol=1e-4)


def test_the_masked_run_equals_a_packed_sequence():
    result = probe(bidirectional=True)
    lstm = seeded(nn.LSTM, DIM, UNITS, batch_first=True, bidirectional=True)
    real = result.source.real
    packed = pack_padded_sequence(
        torch.tensor(result.vectors), real.sum(axis=1), batch_first=True, enforce_sorted=False
    )
    states, (last, _) = lstm(packed)
    states = pad_packed_sequence(states, batch_first=True)[0].numpy()
    np.testing.assert_allclose(result.masked.states[real], states[real], atol=1e-5)
    np.testing.assert_allclose(result.masked.outputs, torch.cat(list(last), dim=1), atol=1e-5)


def test_the_state_is_carried_unchanged_over_masked_steps():
    result = probe(SAMPLES / "cafe.txt")
    assert (result.masked.states[1, 4:] == result.masked.states[1, 3]).all()
    assert (result.unmasked.states[1, 4:] != result.unmasked.states[1, 3]).all()


def test_the_probe_repeats_and_leaves_the_global_random_state_alone():
    state = torch.get_rng_state()
    assert probe(layer="attention").summary() == probe(layer="attention").summary()
    assert probe().summary() == probe().summary()
    assert torch.equal(state, torch.get_rng_state())


def test_a_custom_layer_keeps_or_loses_the_mask():
    assert probe(custom_layer="keeps-mask").masked.error < 1e-5
    lost = probe(custom_layer="loses-mask")
    assert lost.masked.error == lost.unmasked.error > 0.05


def test_a_mask_from_id_zero_hides_a_real_zero(tmp_path):
    path = tmp_path / "text.txt"
    path.write_text("a b\na <pad> c d\n")
    result = probe(path, mask_from="id-zero")
    assert (result.masked.errors > 1e-5).tolist() == [False, True]
    assert result.source.notes == ("This mask hides 1 real step.",)


def test_a_mask_from_a_value_needs_every_feature_to_equal_it(probe_arrays):
    x = np.array([[[1, 2], [0, 3], [0, 0]], [[4, 5], [0, 0], [6, 7]]], np.float32)
    result = probe_arrays({"x": x, "lengths": np.array([2, 3])}, mask_from="value")
    assert result.source.mask.tolist() == [[True, True, False], [True, False, True]]
    assert (result.masked.errors > 1e-5).tolist() == [False, True]
    with pytest.raises(InputError, match="--mask-from value"):
        probe_arrays({"x": x}, mask_from="id-zero")


@pytest.mark.parametrize("layer", LAYERS, ids=str)
def test_holes_empty_rows_and_nan_padding_are_masked_exactly(probe_arrays, layer):
    random = np.random.default_rng(0)
    mask = random.random((6, 30)) < 0.6
    mask[2] = False
    x = np.where(mask[..., None], random.normal(1e6, 1e6, (6, 30, 3)), np.nan)
    summary = probe_arrays({"x": x, "attention_mask": mask}, **layer).summary()
    assert summary["masked_error"] < 1e-5
    assert summary["unmasked_error"] is None
    json.dumps(summary, allow_nan=False)


def test_nan_on_a_real_step_is_refused(probe_arrays):
    with pytest.raises(InputError, match="NaN"):
        probe_arrays({"x": np.array([[[1.0], [np.nan]], [[2.0], [3.0]]])})


@pytest.mark.parametrize("side", ["right", "left"])
def test_whole_series_are_padded_on_either_side(tmp_path, side):
    path = tmp_path / "two.csv"
    rows = [
        f"2025-01-{d:02},{name},{d * 1.5}" for name, n in (("a", 4), ("b", 9)) for d in range(1, n)
    ]
    path.write_text("date,sensor,level\n" + "\n".join(rows))
    result = probe(
        path, series_column="sensor", whole_series=True, time_first=True, probe_padding=side
    )
    assert result.source.real[0].tolist() == sorted(
        [True] * 3 + [False] * 5, reverse=side == "right"
    )
    assert result.masked.error < 1e-5 < result.unmasked.error


def test_a_huge_batch_with_huge_ids_is_bounded_and_stays_padded(probe_arrays):
    mask = np.arange(3000) < np.linspace(2, 3000, 70)[:, None]
    ids = np.random.default_rng(0).integers(2**40, 2**40 + 50, mask.shape) * mask
    result = probe_arrays({"input_ids": ids, "attention_mask": mask}, layer="gru")
    assert result.vectors.shape == (MOST_ROWS, MOST_STEPS, DIM)
    assert result.source.real.sum(axis=1)[[0, -1]].tolist() == [2, 192]
    assert result.masked.error < 1e-5 < result.unmasked.error
    assert "first 64 of 70 rows" in str(result)
    assert "3,000 to 256 steps" in str(result)


def test_equal_ids_look_up_equal_vectors_in_any_batch():
    result, other = probe(SAMPLES / "cafe.txt"), probe()
    assert (result.vectors[0, 1] == result.vectors[2, 1]).all()
    assert (result.vectors[0, 1] != result.vectors[0, 2]).all()
    assert (result.vectors[0, 0] == other.vectors[5, 0]).all()
