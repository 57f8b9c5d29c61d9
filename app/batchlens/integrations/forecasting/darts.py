"""darts' `TorchTrainingBatch`, and the samples that it is made of."""

from batchlens.core.batch import Batch, Role
from batchlens.integrations.forecasting.fields import Names, documented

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
    targets = _components(dataset, "series") or "target"
    known = _components(dataset, "future_covariates") or "future covariate"
    static = getattr(_first(dataset, "series"), "static_covariates", None)
    names: dict[str, Names] = {
        "past_target": targets,
        "past_covariates": _components(dataset, "past_covariates") or "past covariate",
        "historic_future_covariates": known,
        "future_covariates": known,
        "static_covariates": list(getattr(static, "columns", ())) or "static covariate",
        "future_target": targets,
    }
    return documented(batch, _ROLES, names)


def _components(dataset: object, attribute: str) -> list[str]:
    return list(getattr(_first(dataset, attribute), "components", ()))


def _first(dataset: object, attribute: str) -> object:
    series = getattr(dataset, attribute, None)
    # Any other sequence may load its series when asked.
    return series[0] if isinstance(series, list | tuple) and series else None
