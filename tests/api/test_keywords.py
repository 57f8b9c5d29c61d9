import numpy as np
import pytest

import batchlens
from batchlens.api.keywords import with_keywords
from batchlens_resources import SAMPLES

BATCH = {"input_ids": np.array([[2, 6, 7, 3], [2, 4, 3, 0]])}
REVIEWS = SAMPLES / "reviews.txt"


@pytest.mark.parametrize(
    ("command", "python"),
    [
        ("Set a lower --max-length or --stride.", "Set a lower max_length= or stride=."),
        ("Use --window 3, or --gaps allow.", "Use window=3, or gaps='allow'."),
        ("Use --split 0.8,0.2.", "Use split=[0.8, 0.2]."),
        ("Use --missing=-9 --missing=8888.", "Use missing=[-9, 8888]."),
        ("Use --keep-eos or --tokenizer words.", "Use keep_eos=True or tokenizer='words'."),
        ("--training must be true or false", "training= must be true or false"),
        ("--split-at 2024-03-01 leaves none", "split_at= 2024-03-01 leaves none"),
        ("'a --window' of x--stride.csv isn't --odd", "'a --window' of x--stride.csv isn't --odd"),
    ],
)
def test_options_become_keywords(command, python):
    assert with_keywords(command) == python


@pytest.mark.parametrize(
    ("call", "wanted"),
    [
        (lambda: batchlens.load(REVIEWS, max_length=-1), "^max_length= must"),
        (lambda: batchlens.load(REVIEWS).loader(batch_size=0), "^batch_size= must"),
        (lambda: batchlens.load(REVIEWS).dataset("test"), r"split=\[0.8, 0.2\]"),
        (lambda: batchlens.check(BATCH, pad_id="x"), "^pad_id= must"),
        (lambda: batchlens.show(BATCH, task="x"), "^task= must"),
        (lambda: batchlens.record([BATCH], "unused", vocab_size=0), "^vocab_size= must"),
    ],
)
def test_every_call_names_keywords(call, wanted):
    with pytest.raises(batchlens.InputError, match=wanted):
        call()


def test_the_fix_of_a_finding_names_keywords():
    findings = batchlens.check(REVIEWS, max_length=4).findings
    assert "raise max_length=" in next(f.fix for f in findings if f.code == "truncation")
