"""The script of a token file pads, cuts and packs each kind of field as Batchlens does."""

import random

import polars as pl
import pytest

from tests.export.test_script import compare

BESIDE_THE_IDS = {
    "labels of the steps": lambda dice, row: {"labels": [dice.choice([-100, id]) for id in row]},
    "labels of a decoder": lambda dice, _: {"labels": [7] * dice.randint(1, 12)},
    "a class": lambda dice, _: {"label": dice.choice([0, 1, None])},
    "a mask": lambda _, row: {"attention_mask": [True] * len(row)},
}


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("beside", BESIDE_THE_IDS)
def test_any_settings(tmp_path, beside, seed):
    dice = random.Random(f"{beside} {seed}")
    rows = [[5, 6], *(dice.choices(range(3, 90), k=dice.randint(0, 9)) for _ in range(29))]
    records = [{"input_ids": row, **BESIDE_THE_IDS[beside](dice, row)} for row in rows]
    pl.DataFrame(records).write_parquet(tmp_path / "a.parquet")
    choices = {
        "max_length": [None, 5],
        "pack": ["none", "wrapped", "best-fit"],
        "pad_side": ["left", "right"],
        "cut_side": ["left", "right"],
        "pad_multiple": [1, 4],
        "pad_to": ["longest", "max-length"],
        "split": ["", "0.7,0.3"],
        "split_seed": [None, 1],
        "group_by_length": [False, True],
    }
    options = {name: dice.choice(values) for name, values in choices.items()}
    compare(tmp_path / "a.parquet", tmp_path, batch_size=3, **options)
