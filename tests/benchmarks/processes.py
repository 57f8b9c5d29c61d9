"""Whole processes, from start to exit."""

import json
import math
import shutil
from pathlib import Path

import inputs
from batchlens_resources import SAMPLES
from measuring import python, race

PEERS = Path(__file__).with_name("peers.py")


def agrees(peer, ours):
    if isinstance(peer, dict):
        return all(agrees(value, ours[key]) for key, value in peer.items())
    return math.isclose(peer, ours, rel_tol=1e-9)


def describe_against(peer, peer_name, path, *options):
    """`peer` is the words that start the other program."""
    row, (ours, memory), (theirs, _) = race(
        lambda: python("-m", "batchlens", "describe", path, *options, "--json"),
        lambda: python(*peer),
        peer_name,
        rounds=3,
    )
    assert agrees(json.loads(theirs.splitlines()[-1]), json.loads(ours)), (theirs, ours)
    return row | {"memory_per_file": memory / path.stat().st_size}


def against_importing_torch(*words):
    row, (printed, _), _ = race(
        lambda: python(*words), lambda: python("-c", "import torch"), "import torch", rounds=5
    )
    return row, printed


def start_window(bench):
    for path in (inputs.corpus(bench, 200), SAMPLES / "reviews.txt"):
        own = shutil.copy(path, bench.folder / "start.txt")
        row, shape = against_importing_torch(PEERS, "first_picture", own)
        assert json.loads(shape)[0] == 32
        yield {"input": path.name, **row}


def start_render(bench):
    picture = bench.folder / "view.png"
    for path, view in ((inputs.corpus(bench, 200), "tokens"), (SAMPLES / "sensors.csv", "windows")):
        row, _ = against_importing_torch(
            "-m", "batchlens", "render", path, "--view", view, "-o", picture
        )
        assert picture.stat().st_size > 20_000
        yield {"input": path.name, **row}


JOBS = [start_window, start_render]
