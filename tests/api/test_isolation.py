"""Training gets the same batches whether or not someone looks at its loader."""

import collections
import functools
import gc
import itertools
import multiprocessing
import random
import threading
import tracemalloc

import numpy as np
import pytest
import torch
from torch.utils.data import (
    BatchSampler,
    ConcatDataset,
    DataLoader,
    Dataset,
    IterableDataset,
    RandomSampler,
    Subset,
    default_collate,
)

import batchlens
from batchlens.readers.batches import read_stored
from batchlens_resources import SAMPLES

ROWS = 24
module_generator = None
module_count = 0


class Noisy(Dataset):
    def __init__(self, noise):
        self.noise, self.lock = noise, threading.Lock()

    def __len__(self):
        return ROWS

    def __getitem__(self, index):
        with self.lock:
            return torch.full((3, 2), index + float(self.noise()))


class Stream(IterableDataset):
    def __init__(self, rows):
        self.rows = rows

    def __iter__(self):
        return (torch.full((3, 2), float(row)) for row in itertools.islice(self.rows, 8))


class Resuming(IterableDataset):
    __slots__ = ("place",)

    def __init__(self):
        self.place = 0

    def __iter__(self):
        for _ in range(ROWS):
            self.place += 1
            yield torch.full((3, 2), float(self.place))


class ShuffledInPlace:
    def __init__(self, indices):
        self.indices = indices

    def __iter__(self):
        np.random.shuffle(self.indices)
        return iter(np.reshape(self.indices, (6, -1))[:, :4] % ROWS)


class ByClass:
    """Uses up each class's own list of indices."""

    def __init__(self, classes):
        self.classes = classes

    def __iter__(self):
        for _ in range(4):
            yield [self.classes[number].pop() for number in (0, 0, 299)]


def plain(**options):
    return DataLoader(torch.arange(ROWS * 6.0).reshape(-1, 3, 2), **options)


def seeded():
    return torch.Generator().manual_seed(1)


def noisy(noise, wrap=lambda dataset: dataset):
    return DataLoader(wrap(Noisy(noise)), 4, shuffle=True)


def with_module_state():
    global module_generator, module_count
    module_generator, module_count = np.random.default_rng(2), 0

    def noise():
        global module_count
        module_count += 1
        return module_generator.random() + module_count

    return noisy(noise)


def with_class_state():
    class Shared(Noisy):
        generator = random.Random(4)

        def __getitem__(self, index):
            return super().__getitem__(index) + self.generator.random()

    return DataLoader(Shared(float), 4)


def with_closure():
    generator = seeded()
    return plain(
        batch_size=4, collate_fn=lambda rows: torch.stack(rows) + torch.rand(1, generator=generator)
    )


def with_rows_changed_in_place(count):
    def collate(rows):
        for row in rows:
            row["ids"].append(7)
            row["x"] += 1
        return default_collate([{"x": row["x"], "n": len(row["ids"])} for row in rows])

    rows = [{"ids": [5], "x": torch.zeros(3, 2)} for _ in range(count)]
    return DataLoader(rows, count // 4, collate_fn=collate)


LOADERS = {
    "global generators": lambda: noisy(lambda: random.random() + np.random.rand() + torch.rand(1)),
    "own generator": lambda: plain(batch_size=4, shuffle=True, generator=seeded()),
    "persistent workers": lambda: plain(
        batch_size=4, shuffle=True, num_workers=2, persistent_workers=True
    ),
    "ours": lambda: batchlens.load(SAMPLES / "reviews.txt", shuffle=True, batch_size=8).loader(),
    "subset": lambda: noisy(np.random.default_rng(0).random, lambda d: Subset(d, range(20))),
    "concatenation": lambda: noisy(random.Random(0).random, lambda d: ConcatDataset([d, d])),
    "many concatenated": lambda: DataLoader(
        ConcatDataset([Subset(Noisy(np.random.RandomState(n).rand), [0]) for n in range(300)]), 75
    ),
    "partial": lambda: noisy(functools.partial(torch.rand, 1, generator=seeded())),
    "batch sampler": lambda: plain(
        batch_sampler=BatchSampler(RandomSampler(range(ROWS), generator=seeded()), 4, False)
    ),
    "array shuffled in place": lambda: plain(batch_sampler=ShuffledInPlace(np.arange(600))),
    "list shuffled in place": lambda: plain(batch_sampler=ShuffledInPlace(list(range(600)))),
    "list of classes": lambda: plain(batch_sampler=ByClass([[*range(ROWS)] for _ in range(300)])),
    "dict of classes": lambda: plain(
        batch_sampler=ByClass({n: [*range(ROWS)] for n in range(300)})
    ),
    "closure": with_closure,
    "module state": with_module_state,
    "class state": with_class_state,
    "few rows changed": lambda: with_rows_changed_in_place(16),
    "many rows changed": lambda: with_rows_changed_in_place(400),
    "position in a slot": lambda: DataLoader(Resuming(), 4),
    "iterator of a list": lambda: DataLoader(Stream(iter(list(range(99)))), 2),
    "deque": lambda: noisy(collections.deque(range(999)).popleft),
}


def train(loader, look):
    def as_lists(batch):
        return [part.tolist() for part in (batch.values() if isinstance(batch, dict) else batch)]

    torch.manual_seed(0), random.seed(0), np.random.seed(0)
    seen = []
    look(loader)
    for _ in range(2):
        for step, batch in enumerate(loader):
            seen.append(as_lists(batch))
            if step == 1:
                look(loader)
    return seen, torch.rand(1).item(), random.random(), np.random.rand()


@pytest.mark.parametrize("name", LOADERS)
def test_checking_before_and_inside_the_loop_changes_nothing(name):
    def look(loader):
        assert batchlens.check(loader, limit=3, held_out=loader).checked

    assert train(LOADERS[name](), look) == train(LOADERS[name](), lambda _: None)


def test_showing_changes_nothing_with_workers_that_are_spawned(tmp_path, monkeypatch):
    def loader():
        options = {"multiprocessing_context": "spawn", "persistent_workers": True}
        rows = list(torch.arange(1800.0).reshape(-1, 3, 2))
        return DataLoader([row.numpy() for row in rows], 75, True, num_workers=1, **options)

    def look(loader):
        if loader._iterator is not None and not list(tmp_path.iterdir()):
            workers = multiprocessing.active_children()
            batchlens.show(loader)
            assert multiprocessing.active_children() == workers

    monkeypatch.chdir(tmp_path)
    alone = loader()
    alone.multiprocessing_context = None
    assert train(loader(), look) == train(alone, lambda _: None)
    assert len(list(tmp_path.rglob("batch-*"))) == 4


def test_a_look_gives_the_batches_that_training_gets_next(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    loader = with_module_state()
    shown = read_stored(batchlens.show(loader)).batches
    assert [b.fields[0].values.tolist() for b in shown] == [b.tolist() for b in loader]


def test_an_open_file_keeps_its_place(tmp_path):
    (tmp_path / "rows").write_text("\n".join(map(str, range(99))))
    with (tmp_path / "rows").open() as first, (tmp_path / "rows").open() as second:
        looked = train(DataLoader(Stream(first), 2), batchlens.check)
        assert looked == train(DataLoader(Stream(second), 2), lambda _: None)


def test_a_running_generator_inside_is_refused_and_not_used_up():
    rows = (row for row in range(99))
    with pytest.raises(batchlens.InputError, match=r"running generator.*for part in source"):
        batchlens.check(DataLoader(Stream(rows), 2))
    assert next(rows) == 0


def test_a_dataset_that_is_its_own_iterator_keeps_its_place():
    class Counter(Resuming):
        def __iter__(self):
            return self

        def __next__(self):
            self.place += 1
            return np.full(3, self.place)

    dataset = Counter()
    batchlens.check(dataset, limit=5)
    assert dataset.place == 0


def test_a_generator_that_is_passed_goes_on_after_the_batches_taken():
    batches = (np.full((2, 3), number) for number in range(9))
    batchlens.check(batches, limit=2)
    assert next(batches).max() == 2


def test_the_copy_does_not_close_what_the_original_holds(tmp_path):
    class Logging(Noisy):
        def __del__(self):
            self.log.close()

    dataset = Logging(float)
    dataset.log = (tmp_path / "log").open("w")
    batchlens.check(dataset)
    gc.collect()
    assert not dataset.log.closed


def test_large_data_is_not_copied():
    class Windows(Dataset):
        def __init__(self):
            self.values = np.zeros((40_000_000, 1))
            self.rows = [{"ids": list(range(200))} for _ in range(20_000)]

        def __len__(self):
            return 50

        def __getitem__(self, index):
            return self.values[index : index + 4], self.rows[index]["ids"]

    dataset = Windows()
    batchlens.check(dataset)
    tracemalloc.start()
    batchlens.check(dataset)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10_000_000


def test_tensors_stay_resizable(tmp_path):
    batch = {
        "input_ids": torch.ones(2, 3, dtype=torch.long),
        "x": torch.ones(2, requires_grad=True),
    }
    batchlens.check(batch)
    list(batchlens.record([batch], tmp_path))
    assert all(tensor.untyped_storage().resizable() for tensor in batch.values())
