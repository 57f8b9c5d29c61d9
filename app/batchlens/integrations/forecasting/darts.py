"""darts' `TorchTrainingBatch`, and the samples that it is made of."""

from collections.abc import Sequence

from batchlens.core.batch import Batch, Role
from batchlens.integrations.forecasting.fields import documented

TELLTALES = {"past_target"}

_ROLES = {
    "past_target": Role.VALUES,
    "past_covariates": Role.COVARIATES,
    "historic_future_covariates": Role.COVARIATES,
    "future_covariates": Role.KNOWN,
    "static_covariates": Role.STATIC,
    "future_target": Role.TARGETS,
}


def read(batch: Batch, dataset: object) -> Batch | None:
    # GluonTS calls its targets the same.
    if not {field.name for field in batch.fields} <= {*_ROLES, "sample_weight"}:
        return None
    targets, known = _components(dataset, "series"), _components(dataset, "future_covariates")
    names = {
        "past_target": targets,
        "past_covariates": _components(dataset, "past_covariates"),
        "historic_future_covariates": known,
        "future_covariates": known,
        "future_target": targets,
    }
    return documented(batch, _ROLES, names)


def _components(dataset: object, attribute: str) -> Sequence[str]:
    series = getattr(dataset, attribute, None)
    # Any other sequence may load its series when asked.
    is_at_hand = isinstance(series, list | tuple) and series
    return list(getattr(series[0], "components", ())) if series and is_at_hand else ()
