"""The forecaster's settings in the exported script."""

import random

import numpy as np
import pytest

from tests.export.test_script import compare
from tests.series_tables import shops

PANEL = {"window": 3, "horizon": 2, "target": "units"}
PLAIN_RULES = [
    {"known": "price,promo", "static": "region,shop", "calendar": "weekday,month,dayofyear"},
    {"features": "units,sky,price", "categories": "price", "scale": "standard", "shuffle": True},
    {"scale": "standard", "scale_per_series": True, "folds": 3, "fold": 2, "split_gap": 2},
    {"scale": "minmax", "scale_per_series": True, "split": "0.6,0.2,0.2", "split_gap": 1},
    {"split": "0.6,0.4", "split_by": "series", "split_seed": 3, "part": "test"},
    {"folds": 3, "split_by": "series", "static": "region", "time_first": True},
    {"folds": 2, "split_at": "2026-02-01", "part": "test"},
    {"resample": "1w", "aggregate": "sum", "take_last": "price", "common_end": True},
    {"resample": "1mo", "window": 1, "horizon": 1},
    {"resample": "8h", "fill": "forward", "fill_limit": 1, "window": 1, "horizon": 1},
    {"series_column": "region", "repeats": "sum"},
    {"horizon": 0, "split": "0.7,0.3"},
    {"horizon": 0, "target": (), "label_column": "sky", "window": 2, "split": "0.7,0.3"},
    {"whole_series": True, "label_column": "region", "static": "shop", "fill": "mask"},
    {"latest": True, "calendar": "day", "static": "region", "split": "0.8,0.2", "scale": "minmax"},
    {"pivot": "shop", "target": "units_Ash"},
]


@pytest.mark.parametrize("options", PLAIN_RULES)
def test_each_setting_is_a_rule_and_needs_no_saved_values(tmp_path, options):
    shops().to_csv(tmp_path / "shops.csv", index=False)
    script, _ = compare(tmp_path / "shops.csv", tmp_path, **PANEL | options)
    assert "As Batchlens found" not in script.read_text()
    assert "read and cleaned" not in script.read_text()


@pytest.mark.parametrize("horizon", [0, 2])
@pytest.mark.parametrize("time_column", ["date", "none"])
def test_a_forecast_is_exported_with_its_dates(tmp_path, horizon, time_column):
    shops().to_csv(tmp_path / "shops.csv", index=False)
    options = {"latest": True, "horizon": horizon, "time_column": time_column}
    _, names = compare(tmp_path / "shops.csv", tmp_path, series_column="shop", **PANEL | options)
    last = {"date": np.datetime64("2026-02-13"), "none": 39}[time_column]
    assert names["whole_part"]()["target_time"][0, -1] == last + horizon


@pytest.mark.parametrize("seed", range(25))
def test_settings_together_on_an_untidy_file(tmp_path, seed):
    dice, frame = random.Random(seed), shops(seed, days=70).sample(frac=0.96, random_state=seed)
    frame.loc[np.random.default_rng(seed).random(len(frame)) < 0.04, ["units", "region"]] = None
    frame.to_csv(tmp_path / "shops.csv", index=False)
    choices = {
        "known": [(), "price,promo"],
        "static": [(), "region"],
        "calendar": [(), "weekday"],
        "horizon": [0, 1, 2],
        "resample": [None, "1d", "2d"],
        "aggregate": ["mean", "sum", "last"],
        "fill": ["drop", "forward", "mask"],
        "fill_limit": [None, 1],
        "scale": ["none", "standard", "minmax"],
        "scale_per_series": [False, True],
        "split": [(), (0.6, 0.2, 0.2)],
        "split_gap": [0, 2],
        "folds": [None, 2],
        "time_first": [False, True],
        "shuffle": [False, True],
    }
    options = {name: dice.choice(values) for name, values in choices.items()}
    if seed % 4 == 0:
        options |= {"latest": True, "fill": "mask"}
    compare(tmp_path / "shops.csv", tmp_path, series_column="shop", **PANEL | options)
