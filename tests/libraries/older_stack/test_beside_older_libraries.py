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


def test_transformers_still_trains():
    script = """if True:
        import batchlens, torch, transformers
        config = transformers.GPT2Config(vocab_size=9, n_embd=4, n_layer=1, n_head=1)
        ids = torch.tensor([[1, 2, 3]])
        transformers.GPT2LMHeadModel(config)(ids, labels=ids).loss.backward()
        print(batchlens.check({"input_ids": ids}, vocab_size=3).codes)
    """
    assert "id-out-of-range" in python("-c", script)


def test_requests_does_not_warn_of_our_chardet():
    python("-W", "error", "-c", "import chardet, requests")


def test_batchlens_works_on_these_versions():
    tests = ["api/test_record.py", "readers/test_subwords.py", "readers/test_hub.py"]
    python("-m", "pytest", "-q", "-x", *(f"tests/{name}" for name in tests))
