"""Batchlens against a peer on the same generated input, in one run, with both answers compared.

python tests/benchmarks/run.py [--only NAME,...] [--json] [--scale 0.1]

Each file here lists its functions in `JOBS`. A job returns the row of `race`, or yields one row
for each of its inputs and peers, with the input's name under "input".
"""

import argparse
import ast
import compileall
import importlib
import itertools
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from measuring import Bench, PeerMissing


def listed_jobs():
    """Each job's file. They are not imported: a child's peak memory includes its parent's."""
    return {
        name.id.replace("_", "-"): path.stem
        for path in sorted(Path(__file__).parent.glob("*.py"))
        for statement in ast.parse(path.read_bytes()).body
        if ast.unparse(statement).startswith("JOBS = ")
        for name in statement.value.elts
    }


def main():
    jobs = listed_jobs()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default=",".join(jobs), help=", ".join(jobs))
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the inputs' sizes")
    arguments = parser.parse_args()
    names = arguments.only.split(",")
    if unknown := set(names) - jobs.keys():
        parser.error(f"there is no benchmark {', '.join(unknown)}")
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

    # As pip does on installing, and has done for the peers.
    compileall.compile_dir(Path(__file__).parents[2] / "app", quiet=2)

    if len(names) == 1:
        rows = rows_of(names[0], jobs[names[0]], arguments.scale)
    else:
        rows = itertools.chain.from_iterable(in_new_process(one, arguments.scale) for one in names)
    if arguments.json:
        print(json.dumps(list(rows), indent=2))
    else:
        for row in rows:
            print(described(row), flush=True)


def in_new_process(name, scale):
    command = [sys.executable, __file__, "--only", name, "--scale", str(scale), "--json"]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def rows_of(name, module, scale):
    job = getattr(importlib.import_module(module), name.replace("-", "_"))
    with tempfile.TemporaryDirectory() as folder:
        try:
            rows = job(Bench(Path(folder), scale))
            for row in [rows] if isinstance(rows, dict) else rows:
                yield {"name": name, **row, "ratio": row["peer_s"] / row["ours_s"]}
        except PeerMissing as missing:
            print(f"{name}: left out, because {missing} is not installed", file=sys.stderr)


def described(row):
    memory = f", memory {row['memory_per_file']:.1f}x the file" if "memory_per_file" in row else ""
    if "memory_ratio" in row:
        memory = f", memory {row['memory_ratio']:.2f}x the peer's"
    return (
        f"{row['name']:18} {row.get('input', ''):22} {row['ours_s']:9.4f} s  against "
        f"{row['peer_s']:9.4f} s {row['ratio']:6.2f}x  {row['peer']}{memory}"
    )


if __name__ == "__main__":
    main()
