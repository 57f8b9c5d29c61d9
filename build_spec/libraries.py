"""Run the tests on large outside libraries: `python build_spec/libraries.py [NAME ...]`.

Each folder of tests/libraries holds tests and a requirements.txt, and gets an environment of its
own. That lies over .venv, so torch and Qt are installed only once.
"""

import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

from environment import PYTHON_IN_FOLDER, ROOT, prepare

SUITES = ROOT / "tests" / "libraries"


def prepare_overlay(suite: Path) -> Path:
    """An environment with the suite's requirements, and this Python's packages behind them."""
    folder, requirements = ROOT / f".venv-{suite.name}", suite / "requirements.txt"
    python, stamp = folder / PYTHON_IN_FOLDER, folder / "installed"
    if not (stamp.exists() and stamp.read_text() == requirements.read_text()):
        venv.create(folder, clear=True, symlinks=sys.platform != "win32")
        packages = Path(sysconfig.get_path("purelib", vars={"base": folder}))
        behind = f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})"
        (packages / "behind.pth").write_text(behind)
        # With no dependencies resolved, nothing can bring in a CUDA build of torch.
        install = ["-m", "pip", "install", "-q", "--no-deps", "--no-compile", "-r"]
        subprocess.run([python, *install, requirements], check=True)
        stamp.write_text(requirements.read_text())
    return python


def main(names: list[str]) -> int:
    suites = [file.parent for file in sorted(SUITES.glob("*/requirements.txt"))]
    return max(
        subprocess.call([prepare_overlay(suite), "-m", "pytest", "-q", "-m", "library", suite]) != 0
        for suite in [SUITES / name for name in names] or suites
    )


if __name__ == "__main__":
    if Path(sys.prefix) != (python := prepare("dev")).parents[1]:
        sys.exit(subprocess.call([python, *sys.argv]))
    sys.exit(main(sys.argv[1:]))
