"""Items in columns give the report that they give one by one."""

import numpy as np
import pytest

from batchlens.checks.run import check_feed
from batchlens.core.captured.feed import CapturedFeed
from batchlens.core.captured.item_runs import ItemRun
from batchlens.core.captured.sources import Sampling
from batchlens.core.recipe import Recipe
from tests.checks.making import CAUSAL, END, IGNORE, PAD, START, alarms, texts


def random_columns(random):
    rows = texts(random.integers(99), random.integers(1, 30, 60))
    spoil = random.choice([list, list, lambda row: [START, *row], lambda row: [*row[:-1], 5000]])
    rows = [spoil(row) if random.random() < 0.2 else row for row in rows]
    fills = [33 - len(row) for row in rows] if random.random() < 0.4 else [0] * len(rows)
    pairs = list(zip(rows, fills, strict=True))
    optional = {
        "attention_mask": [[1] * len(row) + [0] * fill for row, fill in pairs],
        "rejected_input_ids": [[row, [*row[:3], END], row * 2][random.integers(3)] for row in rows],
        "labels": random.choice(
            [
                lambda: [row + [IGNORE] * fill for row, fill in pairs],
                lambda: [[*row[1 : random.integers(1, 9)], END] for row in rows],
                lambda: random.integers(0, 3, len(rows)).tolist(),
            ]
        )(),
    }
    columns = {"input_ids": [row + [PAD] * fill for row, fill in pairs]}
    return columns | {name: own for name, own in optional.items() if random.random() < 0.7}


def flat(column):
    if isinstance(column[0], int):
        return np.array(column), None
    return np.concatenate(column), np.cumsum([0, *map(len, column)])


@pytest.mark.parametrize("seed", range(30))
def test_runs_change_no_answer(seed):
    random = np.random.default_rng(seed)
    run = ItemRun(60, {name: flat(column) for name, column in random_columns(random).items()})
    recipe = Recipe().changed(**random.choice([{}, CAUSAL | {"vocab_size": 1000}]))
    items, sampling = [run.item(index) for index in range(60)], Sampling(of_items=True)
    alone, joined = (
        check_feed(CapturedFeed(items, recipe, sampling=sampling, in_runs=in_runs)).as_json()
        for in_runs in (None, lambda: [run])
    )
    assert joined == alone


def test_a_second_text_is_the_same_row_in_a_block_of_any_width():
    pairs = zip(texts(lengths=range(3, 43)), texts(1, lengths=range(60, 20, -1)), strict=True)
    items = [{"chosen_input_ids": one, "rejected_input_ids": other} for one, other in pairs]
    assert alarms(items, held_out=items[10:]) == ["split-leak"]
