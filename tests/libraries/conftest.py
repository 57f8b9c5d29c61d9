"""Each folder here is tested in its own environment, which build_spec/libraries.py makes."""

import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent

collect_ignore = [
    requirements.parent.name
    for requirements in HERE.glob("*/requirements.txt")
    if Path(sys.prefix).name != f".venv-{requirements.parent.name}"
]


def pytest_itemcollected(item):
    item.add_marker(pytest.mark.library)
