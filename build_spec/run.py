"""Install the pinned versions into .venv, then open the window or run the tests.

python build_spec/run.py                 the window, with a sample
python build_spec/run.py FILE ...        any `batchlens` command line
python build_spec/run.py --test ...      the tests; the rest goes to pytest
"""

import subprocess
import sys

from environment import ROOT, prepare

# Each process holds its own torch and Qt, so a large machine does not get one for every core.
_ALL_TESTS = ["-q", "--numprocesses=auto", "--maxprocesses=4", "--dist=worksteal"]


def main(words: list[str]) -> int:
    if words[:1] == ["--test"]:
        options = words[1:] or _ALL_TESTS
        return subprocess.call([prepare("test"), "-m", "pytest", *options], cwd=ROOT)
    return subprocess.call([prepare(), "-m", "batchlens", *(words or ["--sample"])])


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
