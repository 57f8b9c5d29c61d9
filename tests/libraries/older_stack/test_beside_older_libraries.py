import json
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[3]


def python(*words):
    done = subprocess.run([sys.executable, *words], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-6000:] + done.stderr[-4000:]
    return done.stdout


def test_pip_would_replace_nothing():
    wanted = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    plan = python("-m", "pip", "install", "-q", "--dry-run", "--no-index", "--report=-", *wanted)
    assert json.loads(plan)["install"] == []


def test_the_libraries_still_import_without_a_warning():
    python("-W", "error", "-c", "import requests, batchlens; from transformers import GPT2Model")


def test_batchlens_works_on_these_versions():
    python("-m", "pytest", "-q", "-x", "tests/api", "tests/core", "tests/readers", "tests/pytorch")
