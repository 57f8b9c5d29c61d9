"""Timing. Ours and the peer take turns, so that a busy moment falls on both."""

import os
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path


@dataclass(frozen=True)
class Bench:
    folder: Path
    scale: float

    def sized(self, count):
        return max(round(count * self.scale), 1)


class PeerMissing(Exception):
    pass


def require(*packages):
    for package in packages:
        if find_spec(package) is None:
            raise PeerMissing(package)


def race(ours, peer, peer_name, rounds):
    """The row of median times, and the last answer of each."""
    times, answers = {ours: [], peer: []}, {}
    for _ in range(rounds):
        for runner in (ours, peer):
            start = time.perf_counter()
            answers[runner] = runner()
            times[runner].append(time.perf_counter() - start)
    ours_s, peer_s = map(statistics.median, times.values())
    return {"ours_s": ours_s, "peer": peer_name, "peer_s": peer_s}, answers[ours], answers[peer]


def python(*words):
    """What a whole process prints, and its peak memory in bytes."""
    with subprocess.Popen([sys.executable, *map(str, words)], stdout=subprocess.PIPE) as process:
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, f"{words} failed"
    return printed, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
