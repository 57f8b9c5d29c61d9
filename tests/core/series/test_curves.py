import numpy as np
import pytest

from batchlens.core.series.curves import Curve


@pytest.mark.parametrize("seed", range(30))
def test_an_envelope_holds_a_spike_near_its_place_and_nothing_from_outside(seed):
    random = np.random.default_rng(seed)
    first, stop = random.integers(1, 500), random.integers(2_000, 99_000)
    values = random.random(100_000)
    values[random.integers(100_000, size=500)] = np.nan
    spike = random.choice([first, stop - 1, random.integers(first, stop)])
    values[[first - 1, stop, spike]] = 99, -99, 5
    order = random.permutation(len(values))
    shuffled = np.empty_like(values)
    shuffled[order] = values
    edges = np.linspace(first, stop, 101).astype(int)
    lows, highs = Curve("v", shuffled, order).envelope(edges)
    assert (lows.min(), highs.max()) == (np.nanmin(values[first:stop]), 5)
    assert abs(highs.argmax() - (np.searchsorted(edges, spike, side="right") - 1)) <= 1
