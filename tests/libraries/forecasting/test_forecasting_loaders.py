"""Planted leaks and healthy twins, in the loaders of the forecasting libraries."""

import itertools

import numpy as np
import pytest

import batchlens
from batchlens.core.recipe import Recipe
from batchlens.readers.opening import open_feed
from tests.libraries.forecasting import loaders
from tests.libraries.forecasting.loaders import COLUMNS, CUT, HORIZON, STEPS, panel

# The libraries warn about each other's versions.
pytestmark = pytest.mark.filterwarnings("ignore")


def gluonts_tft(frame, cut=CUT):
    return loaders.gluonts(frame, cut, "TemporalFusionTransformerEstimator")


each_library = pytest.mark.parametrize(
    "library",
    [
        loaders.pytorch_forecasting,
        loaders.darts,
        loaders.gluonts,
        gluonts_tft,
        loaders.neuralforecast,
        loaders.time_series_library,
    ],
)


def report_on(made):
    return batchlens.check(made[0], held_out=made[1])


def alarms(made):
    return [finding.code for finding in report_on(made).findings if finding.severity != "note"]


def scaled(frame, rows, method):
    def scale(values):
        fitted = values[frame.step[values.index] < rows]
        if method == "minmax":
            return (values - fitted.min()) / np.ptp(fitted)
        return (values - fitted.mean()) / fitted.std(ddof=0)

    return frame.assign(**frame.groupby("shop")[COLUMNS].transform(scale))


def with_feature(name, feature):
    frame = panel()
    return frame.assign(**{name: frame.groupby("shop").load.transform(feature).fillna(40)})


@each_library
def test_healthy_loaders_are_cleared(library):
    report = report_on(library(panel()))
    assert report.passed, report
    assert {"split-leak", "scaler-leak", "future-in-feature"}.isdisjoint(
        skipped.code for skipped in report.skipped
    )


@each_library
@pytest.mark.parametrize("cut", [CUT + HORIZON, STEPS])
def test_training_runs_into_the_validation_targets(library, cut):
    assert alarms(library(panel(), cut)) == ["split-leak"]


@each_library
@pytest.mark.parametrize("method", ["standard", "minmax"])
@pytest.mark.parametrize("shops", [1, 3])
def test_a_scaler_fitted_on_all_rows(library, method, shops):
    assert alarms(library(scaled(panel(shops), STEPS, method))) == ["scaler-leak"]
    assert alarms(library(scaled(panel(shops), CUT, method))) == []


@each_library
@pytest.mark.parametrize(
    ("feature", "offset"),
    [(lambda load: load.shift(-1), 1), (lambda load: load.rolling(5, center=True).mean(), 2)],
)
def test_a_feature_that_looks_ahead(library, feature, offset):
    finding = report_on(library(with_feature("heat", feature))).findings[0]
    assert (finding.code, f"(offset +{offset})" in finding.message) == ("future-in-feature", True)
    assert alarms(library(with_feature("heat", lambda load: load.rolling(5).mean().shift(6)))) == []


@pytest.mark.parametrize("library", [loaders.pytorch_forecasting, loaders.darts, gluonts_tft])
def test_a_recent_target_passed_as_known(library):
    assert alarms(library(with_feature("price", lambda load: load.shift(1)))) == [
        "future-in-feature"
    ]
    assert alarms(library(with_feature("heat", lambda load: load.shift(1)))) == []


def test_pytorch_forecasting_fits_its_own_scalers_on_what_it_is_given():
    frame = panel()
    whole = loaders.forecasting_set(frame)
    made = [
        type(whole).from_dataset(whole, part, **options).to_dataloader(batch_size=64)
        for part, options in ((frame[frame.step < CUT], {}), (frame, {"min_prediction_idx": CUT}))
    ]
    assert alarms(made) == ["scaler-leak"]


def test_several_targets():
    for cut, wanted in ((CUT, []), (STEPS, ["split-leak"])):
        assert alarms(loaders.pytorch_forecasting(panel(), cut, target=["load", "heat"])) == wanted


@pytest.mark.parametrize(
    ("library", "roles"),
    [
        (loaders.pytorch_forecasting, {"0.decoder_cont": "known", "1.0": "targets"}),
        (loaders.darts, {"past_covariates": "covariates", "future_covariates": "known"}),
        (loaders.gluonts, {"feat_static_cat": "static", "past_target": "values"}),
        (loaders.neuralforecast, {"temporal": "values", "temporal.available_mask": "mask"}),
        (loaders.time_series_library, {"1": "targets", "3": "known"}),
    ],
)
def test_roles_of_a_loader_a_list_and_a_recording(library, roles, tmp_path):
    loader = library(panel())[0]
    batches = list(batchlens.record(loader, tmp_path))
    for source in (library(panel())[0], batches, batches[0], tmp_path):
        report = batchlens.check(source)
        assert report.passed, report
        assert roles.items() <= report.roles.items()


@each_library
def test_a_list_of_batches_names_its_features_by_field_and_place(library, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("batchlens.api.show.has_display", lambda: False)
    batches = list(itertools.islice(library(panel())[0], 2))
    list(batchlens.record(batches, "run"))
    for path in (batchlens.show(batches), tmp_path / "run"):
        fields = open_feed(path, Recipe()).batch(0).fields
        named = [f for f in fields if f.role in ("values", "covariates", "known", "targets")]
        assert all(field.feature_names for field in named if field.values.size)


@pytest.mark.parametrize(
    "library",
    [
        loaders.pytorch_forecasting,
        loaders.darts,
        loaders.neuralforecast,
        loaders.time_series_library,
    ],
)
def test_datasets(library):
    for cut, wanted in ((CUT, []), (STEPS, ["split-leak"])):
        assert alarms([loader.dataset for loader in library(panel(), cut)]) == wanted


@pytest.mark.parametrize(
    ("library", "field", "name"),
    [
        (loaders.pytorch_forecasting, "0.decoder_cont", "heat (not known ahead)"),
        (loaders.darts, "past_covariates", "heat"),
        (loaders.gluonts, "future_time_feat", "time_feat 6"),
        (loaders.neuralforecast, "temporal", "load (target)"),
        (loaders.time_series_library, "0", "load (target)"),
    ],
)
def test_show_names_the_features_and_hides_the_settings_for_text(
    library, field, name, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("batchlens.api.show.has_display", lambda: False)
    feed = open_feed(batchlens.show(library(panel())[0], limit=2), Recipe())
    next(iter(batchlens.record(library(panel())[0], "run")))
    for each in (feed, open_feed(tmp_path / "run", Recipe())):
        assert name in each.batch(0).named(field).feature_names
    assert {"tokenizer", "pad_id"} <= feed.unused_settings()


def test_looking_leaves_a_gluonts_stream_where_it_was():
    def first_targets(look):
        loader = loaders.gluonts(panel())[0]
        look(loader)
        return next(iter(loader))["future_target"].tolist()

    assert first_targets(batchlens.check) == first_targets(lambda _: None)
