"""The package as users install it: in a new environment, outside the checkout."""

import shutil
import subprocess
import sys
import tomllib
import venv
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from batchlens.core.batch.colours import token_colours
from batchlens.core.recipe import Recipe
from batchlens.readers.opening import open_feed
from batchlens_resources import SAMPLES
from build_spec.environment import install

pytestmark = pytest.mark.install

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def run(*words, cwd=None):
    done = subprocess.run(words, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-4000:] + done.stderr[-4000:]
    return done.stdout


def pip(folder, *words):
    return run(folder / "bin" / "python", "-m", "pip", *words)


def expect_the_sample(screen, folder):
    first_word = open_feed(SAMPLES / "reviews.txt", Recipe()).batch(0).fields[0].values[0, 1]
    screen.expect_window(
        [folder / "bin" / "batchlens", "--sample"], "reviews", token_colours(first_word)
    )


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


@pytest.fixture
def environment(tmp_path, monkeypatch):
    # The long walk is for the pinned versions.
    monkeypatch.delenv("WALK_ACTIONS", raising=False)
    venv.create(tmp_path / "environment", with_pip=True)
    yield tmp_path / "environment"
    shutil.rmtree(tmp_path / "environment")


def test_a_git_url_installs_beside_transformers_and_changes_nothing(environment, screen):
    install(environment / "bin" / "python", "torch", "transformers")
    before = set(pip(environment, "freeze").splitlines())
    pip(environment, "install", f"git+{ROOT.as_uri()}")
    assert before <= set(pip(environment, "freeze").splitlines())
    pip(environment, "check")
    run(
        environment / "bin" / "python", "-c", "import batchlens; from transformers import GPT2Model"
    )
    expect_the_sample(screen, environment)


def test_the_wheel_passes_the_tests_on_the_lowest_versions(environment, wheel, screen):
    declared = PROJECT["dependencies"]
    lowest = [
        f"{requirement.name}=={bound.version}"
        for requirement in map(Requirement, declared)
        for bound in requirement.specifier
        if bound.operator == ">="
    ]
    assert len(lowest) == len(declared)
    # Old torch wheels for Linux bring gigabytes of CUDA, so the pinned one stands in here.
    lowest = [each for each in lowest if not each.startswith("torch")]
    # pandas comes later, in a version that suits the lowest NumPy.
    tools = set(PROJECT["optional-dependencies"]["test"]) - {"pandas"}
    install(environment / "bin" / "python", "torch", *sorted(tools))
    pip(environment, "install", wheel, "pandas", *lowest)
    expect_the_sample(screen, environment)
    options = ["-q", "--numprocesses=2", "--dist=worksteal", "-pno:cacheprovider"]
    run(environment / "bin" / "python", "-m", "pytest", *options, cwd=ROOT)
