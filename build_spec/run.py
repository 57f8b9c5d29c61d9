"""Install the pinned versions into .venv, then open the window or run the tests.

python build_spec/run.py                 the window, with a sample
python build_spec/run.py FILE ...        any `batchlens` command line
python build_spec/run.py --test ...      the tests; the rest goes to pytest
"""

import subprocess
import sys

from environment import ROOT, prepare


def main(words: list[str]) -> int:
    if words[:1] == ["--test"]:
        return subprocess.call([prepare(with_tools=True), "-m", "pytest", *words[1:]], cwd=ROOT)
    return subprocess.call([prepare(with_tools=False), "-m", "batchlens", *(words or ["--sample"])])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
