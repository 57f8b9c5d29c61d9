"""The checkout's own environment, .venv, with the pinned versions."""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PINNED = ROOT / "build_spec" / "pinned.txt"
FOLDER = ROOT / ".venv"
PYTHON_IN_FOLDER = "Scripts/python.exe" if os.name == "nt" else "bin/python"
PYTHON = FOLDER / PYTHON_IN_FOLDER


def prepare(with_tools: bool) -> Path:
    """Make or update the environment if need be, and return its Python."""
    if sys.version_info < (3, 11):  # noqa: UP036 - this runs before pip can say so
        sys.exit("Batchlens needs Python 3.11 or later.")
    wanted = PINNED.read_bytes() + (ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)
    digest = hashlib.sha256(wanted).hexdigest()
    stamp = FOLDER / "installed"
    accepted = (f"{digest} tools",) if with_tools else (f"{digest} tools", digest)
    if stamp.exists() and stamp.read_text() in accepted:
        return PYTHON
    print(f"Installing into {FOLDER}. The first time takes a few minutes.", flush=True)
    try:
        if not stamp.exists():
            venv.create(FOLDER, with_pip=True, symlinks=os.name != "nt")
        target = ".[dev]" if with_tools else "."
        install = [str(PYTHON), "-m", "pip", "install", "-c", str(PINNED), "-e", target]
        subprocess.run(install, cwd=ROOT, check=True)
    except subprocess.CalledProcessError:
        sys.exit("The installation failed; the lines above say why.")
    subprocess.run([PYTHON, "-m", "compileall", "-q", ROOT / "app"], check=True)
    stamp.write_text(f"{digest} tools" if with_tools else digest)
    return PYTHON
