"""Findings about long format and the forecaster's settings."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest

from batchlens.checks.run import check_feed
from batchlens.core.recipe import Recipe
from batchlens.readers.opening import open_feed
from batchlens_resources import SAMPLES
from tests.series_tables import feed_of, feed_of_frame, hours, shops, table


def found(feed):
    return {finding.code: finding for finding in check_feed(feed).findings}


@pytest.mark.parametrize(("scale", "severity"), [("none", "note"), ("standard", "warning")])
def test_long_format_is_offered_a_pivot(scale, severity):
    recipe = Recipe().changed(scale=scale)
    finding = found(open_feed(SAMPLES / "logger.csv", recipe))["unlike-series"]
    assert finding.severity == severity
    mended = open_feed(SAMPLES / "logger.csv", recipe.changed(**finding.remedy.changes))
    assert mended.inputs.names == ("level", "pressure")
    assert "unlike-series" not in found(mended)


@pytest.mark.parametrize("columns", list(permutations(["unit", "what", "code"])))
@pytest.mark.parametrize("seconds_apart", [0, 7])
@pytest.mark.parametrize("count", [2, 3])
def test_the_pivot_is_on_the_quantity_and_not_on_its_unit(tmp_path, columns, seconds_apart, count):
    kinds = [("pressure", "Pa", 1e5), ("air temperature", "°C", 9), ("dew point", "°C", 4)][:count]
    rows = [
        {
            "time": hours(hour) + np.timedelta64(seconds_apart * turn, "s"),
            "what": what,
            "unit": unit,
            "code": f"Q{turn}",
            "value": round(level + np.sin(hour + turn), 2),
        }
        for hour in range(60)
        for turn, (what, unit, level) in enumerate(kinds)
    ]
    feed = feed_of_frame(pd.DataFrame(rows)[["time", *columns, "value"]], tmp_path)
    changes = found(feed)["unlike-series"].remedy.changes
    mended = open_feed(tmp_path / "frame.csv", feed.recipe.changed(**changes, resample="1h"))
    assert mended.inputs.names == tuple(what for what, _, _ in kinds)


def test_a_healthy_panel_with_every_kind_of_input_raises_nothing(tmp_path):
    options = {"known": "price,promo", "static": "region", "calendar": "month,weekday", "folds": 2}
    feed = feed_of_frame(shops(), tmp_path, window=4, horizon=2, scale="standard", **options)
    report = check_feed(feed)
    assert [one.code for one in report.findings if one.severity != "note"] == []
    assert not report.unchecked


def test_a_target_at_the_last_step_among_the_features(tmp_path):
    options = {"target": "units", "horizon": 0}
    assert "target-in-input" not in found(feed_of_frame(shops(), tmp_path, **options))
    copied = found(feed_of_frame(shops(), tmp_path, features="units,price", **options))
    assert copied["target-in-input"].severity == "error"


def test_a_series_without_training_rows_is_named():
    series = table(hours([*range(8), 6, 7]), "aaaaaaaabb")
    feed = feed_of(series, scale="minmax", scale_per_series=True, split="0.6,0.4", window=1)
    assert "('b')" in found(feed)["shared-scaler"].message


def test_findings_about_the_file_point_at_its_lines_after_resampling(tmp_path):
    frame = shops().astype({"units": str})
    frame.loc[100, "units"] = "broken"
    finding = found(feed_of_frame(frame, tmp_path, resample="1w", window=2))["unreadable-cells"]
    assert [(place.line, place.series_rows) for place in finding.places] == [(102, None)]


@pytest.mark.parametrize(("window", "is_told"), [(5, False), (15, True)])
def test_a_gap_matters_to_a_forecast_only_within_its_window(window, is_told):
    feed = feed_of(table(hours([*range(40), *range(50, 60)])), latest=True, window=window)
    assert ("time-gap" in found(feed)) == is_told
