import numpy as np
import pytest

from batchlens.core.batch.spikes import SpikeDetector


def spikes_in(losses):
    detector, found = SpikeDetector(), []
    for index, loss in enumerate(losses):
        if detector.rise(loss):
            found.append(index)
        detector.add(loss)
    return found


def falling(seed, noise, count=2000, half_life=200):
    level = 1 + 9 * 0.5 ** (np.arange(count) / half_life)
    return level * (1 + noise * np.random.default_rng(seed).normal(size=count))


@pytest.mark.parametrize("noise", [0, 0.02, 0.2])
def test_noise_is_hardly_ever_a_spike(noise):
    assert sum(len(spikes_in(falling(seed, noise))) for seed in range(10)) <= 2


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
@pytest.mark.parametrize(("place", "half_life"), [(5, 200), (40, 8), (1500, 200)])
def test_a_jump_is_found_early_in_a_steep_fall_and_at_any_scale(scale, place, half_life):
    losses = scale * falling(place, 0.03, half_life=half_life)
    losses[place] *= 2.5
    assert spikes_in(losses) == [place]


def test_a_negative_loss_can_spike_and_a_new_level_stops_being_one():
    assert spikes_in([-3] * 20 + [-1] * 20) == [20, 21, 22, 23]
