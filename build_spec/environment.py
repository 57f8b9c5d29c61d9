"""The checkout's own environment, .venv, with the pinned versions.

Run as a program, it installs the developers' tools too.
"""

import hashlib
import os
import platform
import re
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PINNED = ROOT / "build_spec" / "pinned.txt"
FOLDER = ROOT / ".venv"
PYTHON_IN_FOLDER = "Scripts/python.exe" if os.name == "nt" else "bin/python"
PYTHON = FOLDER / PYTHON_IN_FOLDER
PYPI = "https://pypi.org/simple"
CPU_INDEX = "https://download.pytorch.org/whl/cpu"

# Each holds all of those before it.
_EXTRAS = ("", "test", "dev")
# Compiling NumPy or Polars would take an hour, and then most likely fail. odfpy has no wheel.
_WHEELS_ONLY = ("--only-binary", ":all:", "--no-binary", "odfpy")
_NO_SUCH_WHEEL = re.compile("No matching distribution|ResolutionImpossible")
_SECONDS_TO_ANSWER = 5


def prepare(extra: str = "") -> Path:
    """Make or update the environment if need be, and return its Python."""
    if sys.version_info < (3, 11):  # noqa: UP036 - this runs before pip can say so
        sys.exit("Batchlens needs Python 3.11 or later.")
    wanted = PINNED.read_bytes() + (ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)
    digest = hashlib.sha256(wanted).hexdigest()
    stamp = FOLDER / "installed"
    accepted = [f"{digest} {each}" for each in _EXTRAS[_EXTRAS.index(extra) :]]
    if stamp.exists() and stamp.read_text() in accepted:
        return PYTHON
    _say(f"Installing into {FOLDER}. The first time takes a few minutes.")
    try:
        if not stamp.exists():
            venv.create(FOLDER, with_pip=True, symlinks=os.name != "nt")
        install(PYTHON, "-e", f".[{extra}]" if extra else ".")
    except subprocess.CalledProcessError:
        sys.exit("The installation failed; the lines above say why.")
    except KeyboardInterrupt:
        sys.exit("The installation was stopped. The same command goes on with it.")
    subprocess.run([PYTHON, "-m", "compileall", "-q", ROOT / "app"], check=True)
    stamp.write_text(accepted[0])
    return PYTHON


def install(python: Path, *targets: str) -> None:
    """At the pinned versions, or else at any that the targets allow."""
    # Elsewhere, PyPI's torch is the CPU build.
    is_pinned = sys.platform != "linux" or _install_cpu_torch(python)
    if is_pinned and _install_wheels(python, "--constraint", str(PINNED), *targets):
        return
    system = f"Python {platform.python_version()} on {platform.platform()}"
    _say(f"A pinned version has no wheel for {system}. Trying the ranges in pyproject.toml.")
    if not _install_wheels(python, *targets):
        sys.exit(
            f"pip found no wheel for {system} of the package that it names above. If the index "
            "could be reached, that package does not support this Python or this system. "
            f"To try another Python, such as 3.11, first delete {python.parents[1]}."
        )


def _install_cpu_torch(python: Path) -> bool:
    """Leaves torch to the main installation where it can. False if this took an unpinned one."""
    (pinned,) = re.findall(r"^torch==(\S+)", PINNED.read_text(), re.MULTILINE)
    wanted = f"{pinned}+cpu"
    is_there = any(python.parents[1].glob(f"lib/*/site-packages/torch-{pinned}[.+]*"))
    if is_there or wanted in _cpu_versions(python):
        return True
    if _has_own_index(python):
        reason = "pip is set to use an index of your own, which lists no CPU build of torch"
    elif versions := _cpu_versions(python, "--index-url", CPU_INDEX):
        version = wanted if wanted in versions else versions[0]
        options = ["--no-deps", "--index-url", CPU_INDEX, f"torch=={version}"]
        subprocess.run([python, "-m", "pip", "install", *options], check=True)
        return version == wanted
    else:
        reason = f"{CPU_INDEX} cannot be reached, or has no torch for this Python"
    _say(
        f"{reason}.\nSo pip takes the usual torch, which may bring 3 GB of CUDA that Batchlens "
        "does not need.\nTo avoid that, press Ctrl+C, and set PIP_EXTRA_INDEX_URL to "
        f"{CPU_INDEX} or a mirror of it."
    )
    return True


def _cpu_versions(python: Path, *options: str) -> list[str]:
    """Those that suit this Python and system, newest first; none if the index is silent."""
    impatient = ("--retries", "0", "--timeout", str(_SECONDS_TO_ANSWER))
    listing = _ask_pip(python, "index", "versions", "torch", *impatient, *options)
    return re.findall(r"[\d.]+\+cpu\b(?!\.)", listing.partition("Available versions:")[2])


def _has_own_index(python: Path) -> bool:
    """Whoever has put another index in PyPI's place may not want pip to look anywhere else."""
    settings = _ask_pip(python, "config", "list")
    indexes = re.findall(r"\.index-url='(.*?)/?'$", settings, re.MULTILINE)
    return ".no-index=" in settings or any(index != PYPI for index in indexes)


def _ask_pip(python: Path, *words: str) -> str:
    command = [str(python), "-m", "pip", "--no-input", *words]
    # A `quiet` in pip's settings would silence the answer.
    environment = os.environ | {"PIP_QUIET": "0"}
    return subprocess.run(command, env=environment, capture_output=True, text=True).stdout


def _install_wheels(python: Path, *words: str) -> bool:
    """False if a wheel is missing; any other failure raises."""
    command = [str(python), "-m", "pip", "install", *_WHEELS_ONLY, *words]
    complaints = []
    with subprocess.Popen(
        command, cwd=ROOT, stderr=subprocess.PIPE, text=True, errors="replace"
    ) as pip:
        for line in pip.stderr or ():
            sys.stderr.write(line)
            complaints.append(line)
    if pip.returncode and not any(map(_NO_SUCH_WHEEL.search, complaints)):
        raise subprocess.CalledProcessError(pip.returncode, command)
    return pip.returncode == 0


def _say(message: str) -> None:
    print(message, flush=True)


if __name__ == "__main__":
    prepare("dev")
