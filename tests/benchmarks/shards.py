"""The first picture of a huge shard of tokens, against that of a tiny one."""

from pathlib import Path

import numpy as np

from measuring import python, race

PEERS = Path(__file__).with_name("peers.py")


def shard(bench):
    ids = np.random.default_rng(3).integers(0, 50_257, 2**20, np.uint16)
    huge, tiny = bench.folder / "huge.bin", bench.folder / "tiny.bin"
    ids[:10_000].tofile(tiny)
    with huge.open("wb") as file:
        for _ in range(bench.sized(2048)):
            ids.tofile(file)
    row, (shape, memory), (tiny_shape, tiny_memory) = race(
        lambda: python(PEERS, "first_picture", huge),
        lambda: python(PEERS, "first_picture", tiny),
        "the same for 20 kB",
        rounds=5,
    )
    huge.unlink()
    assert shape == tiny_shape
    return row | {"memory_ratio": memory / tiny_memory}


JOBS = [shard]
