import json

import numpy as np
import pytest

from batchlens.core.errors import InputError
from batchlens.readers.stored.recipes import read_recipe
from tests.series_tables import feed_of, table

RANDOM = np.random.default_rng(0)
TEMPERATURES = RANDOM.normal(8, 6, 200).round(1)


def codes_of(series, **options):
    columns = feed_of(series, **options).describe()["columns"]
    return {name: c["missing_codes"] for name, c in columns.items() if "missing_codes" in c}


@pytest.mark.parametrize(
    ("readings", "codes"),
    [
        (TEMPERATURES, [-9999]),
        (TEMPERATURES, [-200]),
        (TEMPERATURES, [-99.9] * 3),
        (TEMPERATURES, [9999, 8888]),
        (TEMPERATURES, [65535]),
        (TEMPERATURES, [-3276.8]),
        (RANDOM.normal(20, 2, 200).round(1), [255]),
        (RANDOM.integers(15, 25, 200), [127] * 3),
        (TEMPERATURES, [-128]),
        (TEMPERATURES, [float(np.float32(-999.9))]),
        (TEMPERATURES, [1e20]),
        (RANDOM.integers(0, 360, 200), [999] * 5),
        (RANDOM.uniform(0, 5e6, 200), [-9999]),
        (RANDOM.uniform(400, 2700, 200), [-200] * 3),
        (np.linspace(40, 60, 50), [-1, -1, -1]),
    ],
)
def test_a_proved_code_stays_out_of_the_scaler(readings, codes):
    series = table(v=np.insert(readings.astype(float), 9, codes))
    assert set(codes_of(series)["v"]) == set(codes)
    assert feed_of(series, scale="standard").scalers["v"].scale == pytest.approx(readings.std())


@pytest.mark.parametrize(
    "values",
    [
        [*np.linspace(-210, 150, 50), -200, -200, -200],
        [*np.linspace(-195, 150, 50), -200, -200, -200],
        [*np.linspace(-60, 60, 50), -200],
        [*np.linspace(0, 400, 50), 999],
        [*range(50), 255],
        [199, 249, 299, 349, 399, 999] * 9,
        [0, 999, 0, 0] * 9,
        [*np.linspace(0, 20, 50), -1, -1, -1],
        [-1, 0] * 9,
    ],
)
def test_without_proof_a_value_stays_a_reading(values):
    assert codes_of(table(v=values)) == {}


def test_the_price_of_one_item_is_no_code():
    prices = [*np.linspace(5, 90, 40), *[999] * 10]
    assert codes_of(table(groups="p" * 40 + "q" * 10, price=prices)) == {}


def test_the_top_of_a_scale_that_other_columns_fill_is_no_code():
    corner = [*RANDOM.integers(0, 9, 200), 255, 255, 255]
    middle = np.linspace(0, 255, 203).round()
    assert codes_of(table(corner=corner, left=middle, right=middle[::-1])) == {}
    assert codes_of(table(heat=corner, wind=middle)) == {"heat": [255]}


def test_proof_in_one_column_reaches_only_columns_where_the_code_lies_apart():
    series = table(
        sure=[*TEMPERATURES, -200],
        likely=[*np.linspace(-60, 60, 200), -200],
        dead=[-200] * 201,
        flow=np.linspace(-300, 100, 201),
    )
    assert list(codes_of(series)) == ["sure", "likely", "dead"]


@pytest.mark.parametrize(
    ("missing", "codes"),
    [
        ((), {"a": [-9999], "Heat, °C": [-9999]}),
        ("none", {}),
        ("none,0", {"a": [0], "Heat, °C": [0]}),
        ("A=none", {"Heat, °C": [-9999]}),
        ("0,a=none,a=3", {"a": [3], "Heat, °C": [-9999, 0]}),
        ("heat, °c=0", {"a": [-9999], "Heat, °C": [-9999, 0]}),
    ],
)
def test_codes_can_be_added_or_switched_off_for_all_columns_or_one(missing, codes):
    values = [3, 0, -9999, 5, 7, 4, 6]
    assert codes_of(table(**{"a": values, "Heat, °C": values}), missing=missing) == codes


@pytest.mark.parametrize(
    ("missing", "words"), [("lots", "not 'lots'"), ("v=x", "not 'v=x'"), ("w=0", "names 'w'")]
)
def test_what_is_no_code_is_refused(missing, words):
    with pytest.raises(InputError, match=words):
        feed_of(table(v=TEMPERATURES), missing=missing)


def test_the_codes_of_a_version_1_recipe_still_hold(tmp_path):
    saved = {"format": "batchlens-recipe", "version": 1, "source": "./a.csv"}
    (path := tmp_path / "a.batchlens").write_text(
        json.dumps(saved | {"settings": {"missing": [0.0, 2.5]}})
    )
    options = read_recipe(path)[1].options()
    assert codes_of(table(v=[1, 0, 2.5, 3]), **options) == {"v": [0, 2.5]}
