"""Batchlens against a peer on the same generated input, in one run, with both answers compared.

python tests/benchmarks/run.py [--only NAME,...] [--json] [--scale 0.1]
"""

import argparse
import compileall
import importlib
import json
import os
import sys
import tempfile
from pathlib import Path

from measuring import Bench, PeerMissing

# Whole processes come first: a child's peak memory includes that of the process that started it.
JOBS = {
    "corpus": "processes",
    "corpus-keras": "processes",
    "csv": "processes",
    "start-window": "processes",
    "start-render": "processes",
    "shard": "shards",
    "grid-frame": "frames",
    "grid-jump": "frames",
    "reading-frame": "frames",
    "plot-frame": "frames",
    "epoch": "training",
    "check": "training",
    "record": "training",
    "chats": "chats",
    "subwords": "subwords",
    "subwords-wordpiece": "subwords",
    "subwords-unigram": "subwords",
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default=",".join(JOBS), help=", ".join(JOBS))
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the inputs' sizes")
    arguments = parser.parse_args()
    names = arguments.only.split(",")
    if unknown := set(names) - JOBS.keys():
        parser.error(f"there is no benchmark {', '.join(unknown)}")
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

    # As pip does on installing, and has done for the peers.
    compileall.compile_dir(Path(__file__).parents[2] / "app", quiet=2)

    rows = []
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), arguments.scale)
        for name in (name for name in JOBS if name in names):
            job = getattr(importlib.import_module(JOBS[name]), name.replace("-", "_"))
            try:
                row = {"name": name, **job(bench)}
            except PeerMissing as missing:
                print(f"{name}: left out, because {missing} is not installed", file=sys.stderr)
                continue
            rows.append(row | {"ratio": row["peer_s"] / row["ours_s"]})
            print(described(rows[-1]), file=sys.stderr if arguments.json else None, flush=True)
    if arguments.json:
        print(json.dumps(rows, indent=2))


def described(row):
    memory = f", memory {row['memory_per_file']:.1f}x the file" if "memory_per_file" in row else ""
    if "memory_ratio" in row:
        memory = f", memory {row['memory_ratio']:.2f}x the peer's"
    return (
        f"{row['name']:18} {row['ours_s']:9.4f} s  against {row['peer_s']:9.4f} s "
        f"{row['ratio']:5.1f}x  {row['peer']}{memory}"
    )


if __name__ == "__main__":
    main()
