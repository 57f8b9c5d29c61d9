"""Whole processes, from start to exit."""

import json
import math
from pathlib import Path

import inputs
from measuring import python, race, require

PEERS = Path(__file__).with_name("peers.py")


def agrees(peer, ours):
    if isinstance(peer, dict):
        return all(agrees(value, ours[key]) for key, value in peer.items())
    return math.isclose(peer, ours, rel_tol=1e-9)


def describe_against(peer, peer_name, path, *options):
    """`peer` is a function of peers.py, or the words that start another program."""
    words = (PEERS, peer, path) if isinstance(peer, str) else peer
    row, (ours, memory), (theirs, _) = race(
        lambda: python("-m", "batchlens", "describe", path, *options, "--json"),
        lambda: python(*words),
        peer_name,
        rounds=3,
    )
    assert agrees(json.loads(theirs.splitlines()[-1]), json.loads(ours)), (theirs, ours)
    return row | {"memory_per_file": memory / path.stat().st_size}


def corpus(bench):
    return describe_against(
        "counter", "Counter and a dict", inputs.corpus(bench, bench.sized(10**6))
    )


def corpus_keras(bench):
    require("keras", "tensorflow")
    return describe_against(
        "keras", "Keras TextVectorization", inputs.corpus(bench, bench.sized(10**6))
    )


def against_importing_torch(*words):
    row, (printed, _), _ = race(
        lambda: python(*words), lambda: python("-c", "import torch"), "import torch", rounds=5
    )
    return row, printed


def start_window(bench):
    row, shape = against_importing_torch(PEERS, "first_picture", inputs.corpus(bench, 200))
    assert json.loads(shape)[0] == 32
    return row


def start_render(bench):
    path, picture = inputs.corpus(bench, 200), bench.folder / "tokens.png"
    row, _ = against_importing_torch(
        "-m", "batchlens", "render", path, "--view", "tokens", "-o", picture
    )
    assert picture.stat().st_size > 20_000
    return row


JOBS = [corpus, corpus_keras, start_window, start_render]
