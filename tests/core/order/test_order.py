import pickle
from collections import Counter

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from batchlens.core.errors import InputError
from batchlens.core.order import shuffles
from batchlens.core.order.epoch import plan_epoch
from batchlens.core.order.splits import split_by_share
from batchlens.core.recipe.settings.batching import Ordering


@example(150_000, 7, 0)
@example(150_000, 70_000, 1)
@settings(deadline=None)
@given(st.integers(1, 300), st.integers(1, 299), st.integers(0, 99))
def test_the_buffer_shuffle_is_the_plain_algorithm(extra, size, seed):
    count = size + extra
    random = np.random.default_rng(seed)
    buffer, expected = list(range(size)), []
    for incoming, slot in enumerate(random.integers(size, size=extra), size):
        expected.append(buffer[slot])
        buffer[slot] = incoming
    order = np.concatenate([*shuffles.buffer_shuffle(count, size, np.random.default_rng(seed))])
    assert order.tolist() == [*expected, *random.permutation(buffer)]
    assert (order - np.arange(count)).max() <= size - 1


def test_dealing_onto_piles_makes_every_order_equally_likely(monkeypatch):
    monkeypatch.setattr(shuffles, "MOST_SHUFFLED_AT_ONCE", 0)
    monkeypatch.setattr(shuffles, "PILES", 2)
    random = np.random.default_rng(0)
    seen = Counter(tuple(np.concatenate([*shuffles.full_shuffle(3, random)])) for _ in range(6000))
    assert len(seen) == 6
    assert all(900 < times < 1100 for times in seen.values())


@pytest.mark.parametrize(("count", "how"), [(1000, "shuffle"), (1_000_001, "shuffle_buffer")])
def test_a_seed_gives_numpys_own_permutation(count, how):
    ordering = Ordering(seed=3, **{how: True if how == "shuffle" else count})
    expected = np.random.default_rng([3, 0]).permutation(count)
    assert np.array_equal(plan_epoch(count, None, ordering).order, expected)


@pytest.mark.parametrize("stage", ["examples", "batches"])
@pytest.mark.parametrize("how", [{"shuffle": True}, {"shuffle_buffer": 50}])
def test_the_first_batches_of_millions_are_those_of_the_whole_order(how, stage):
    epoch = plan_epoch(1_200_000, None, Ordering(shuffle_stage=stage, **how))
    early = np.concatenate([epoch.items(batch) for batch in range(3000)])
    # A loader's workers may get the epoch by pickle.
    order = pickle.loads(pickle.dumps(epoch)).order
    assert np.array_equal(early, order[: len(early)])
    assert np.array_equal(np.sort(order), np.arange(1_200_000))


orderings = st.builds(
    Ordering,
    batch_size=st.integers(1, 9),
    drop_last=st.booleans(),
    shuffle=st.booleans(),
    shuffle_buffer=st.integers(0, 20),
    shuffle_stage=st.sampled_from(["examples", "batches"]),
    group_by_length=st.booleans(),
)


@given(st.integers(0, 200), orderings)
def test_an_epoch_holds_each_example_once(count, ordering):
    epoch = plan_epoch(count, np.arange(count) % 7 + 1, ordering)
    full, rest = divmod(count, ordering.batch_size)
    sizes = [rest] * (rest > 0 and not ordering.drop_last) + [ordering.batch_size] * full
    assert sorted(np.diff(epoch.edges)) == sizes
    assert len(set(epoch.order.tolist())) == sum(sizes)
    for batch in range(len(epoch)):
        assert epoch.locate(epoch.items(batch)[-1]) == (batch, len(epoch.items(batch)) - 1)


def test_the_seed_and_the_epoch_decide_the_order():
    def order(**settings):
        return plan_epoch(50, None, Ordering(shuffle=True, **settings)).order.tolist()

    assert order(seed=1) == order(seed=1)
    assert len({tuple(order(**each)) for each in ({}, {"seed": 1}, {"epoch": 1})}) == 3


def test_shares():
    parts = {"train": range(7), "validation": range(7, 8), "test": range(8, 10)}
    assert split_by_share(10, (0.7, 0.1, 0.2)) == split_by_share(10, (70, 10, 20)) == parts
    with pytest.raises(InputError, match=r"add up to 1\.2"):
        split_by_share(10, (0.8, 0.4))
