"""What needs no library installed. tests/libraries/forecasting has their real loaders."""

import numpy as np

import batchlens
from tests.checks.making import alarms, walk, windows


def test_documented_roles_can_be_corrected():
    x, y = windows(walk()[:, 0], 12, 3).values()
    batch = {"feat_static_cat": np.zeros((len(x), 1), int), "past_target": x, "future_target": y}
    roles = {"feat_static_cat": "static", "past_target": "values", "future_target": "targets"}
    assert batchlens.check(batch).roles == roles
    corrected = batchlens.check(batch, roles={"future_target": "other"})
    assert corrected.roles == roles | {"future_target": "other"}


def test_a_name_alone_does_not_make_a_forecast():
    report = batchlens.check({"past_target": np.arange(4), "x": windows(walk(11))["x"]})
    assert (report.roles["x"], "task" in report.inferred) == ("values", False)


def test_own_fields_can_be_known_in_advance():
    load = walk(300, 1)
    for lag, wanted in ((1, ["future-in-feature"]), (4, [])):
        batch = windows(load[lag:], 12, 4) | {"plan": windows(load[:-lag], 12, 4)["y"]}
        assert alarms(batch, roles={"plan": "known"}) == wanted
