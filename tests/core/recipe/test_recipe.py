import subprocess
import sys

import pytest

from batchlens.core.errors import InputError
from batchlens.core.recipe import Recipe


def test_text_and_python_values_give_the_same_recipe():
    typed = Recipe().changed(max_length="7", split="0.8, 0.2", lowercase="yes", pad_side="LEFT")
    assert typed == Recipe().changed(
        max_length=7, split=[0.8, 0.2], lowercase=True, pad_side="left"
    )
    assert Recipe().changed(split="80/20").splitting.split == (80, 20)
    assert Recipe().changed(**typed.options()) == typed


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"max_length": 0}, "--max-length must be at least 1"),
        ({"batch_size": "many"}, "--batch-size must be a whole number"),
        ({"batch_size": 10**30}, "at most"),
        ({"split": "nan,1"}, "--split"),
        ({"scale": "log"}, "one of none, standard, minmax"),
        ({"max_lenght": 3}, "Did you mean 'max_length'"),
    ],
)
def test_a_bad_value_is_named(settings, message):
    with pytest.raises(InputError, match=message):
        Recipe().changed(**settings)


def test_the_core_and_the_checks_load_neither_qt_nor_torch():
    program = """
import importlib, pkgutil, sys
import batchlens
assert not {"polars", "torch", "PySide6"} & sys.modules.keys()
batchlens.load, batchlens.check, batchlens.record, batchlens.show
assert not {"polars", "torch", "PySide6"} & sys.modules.keys()
for package in map(importlib.import_module, ("batchlens.core", "batchlens.checks")):
    for module in pkgutil.walk_packages(package.__path__, package.__name__ + "."):
        importlib.import_module(module.name)
print(sorted({"polars", "torch", "PySide6"} & sys.modules.keys()))
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout.strip() == "['polars']", done.stderr
