"""neuralforecast's `TimeSeriesLoader`: whole series, which the model cuts into windows itself."""

from dataclasses import replace

from batchlens.core.batch import Axis, Batch, Field, Role
from batchlens.core.batch.features import TARGET
from batchlens.integrations.forecasting.fields import documented

TELLTALES = {"temporal", "temporal_cols", "y_idx"}

_ROLES = {"temporal": Role.VALUES, "static": Role.STATIC}
_MASK = "available_mask"


def read(batch: Batch, dataset: object) -> Batch | None:
    arrays = batch.arrays()
    temporal, columns = arrays["temporal"], list(map(str, arrays["temporal_cols"].ravel()))
    if temporal.ndim != 3 or temporal.shape[1] != len(columns):
        return None
    targets = arrays["y_idx"].ravel().tolist()
    names = [name + TARGET if i in targets else name for i, name in enumerate(columns)]
    static = arrays["static_cols"].ravel().tolist() if "static_cols" in arrays else "static"
    if (described := documented(batch, _ROLES, {"static": static})) is None:
        return None
    axes = (Axis.BATCH, Axis.FEATURE, Axis.STEP)
    fields = [
        replace(field, axes=axes, feature_names=tuple(names)) if field.name == "temporal" else field
        for field in described.fields
    ]
    if _MASK in columns:  # one of the channels says which steps are padding
        mask = temporal[:, columns.index(_MASK)]
        fields.append(Field(f"temporal.{_MASK}", mask, Role.MASK, (Axis.BATCH, Axis.STEP)))
    return Batch(tuple(fields))
