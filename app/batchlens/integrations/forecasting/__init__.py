"""The batches of forecasting libraries, with the roles that their docs give each field."""

from dataclasses import replace

from batchlens.core.batch import Batch
from batchlens.core.captured.interpretation import as_one_row, is_documented
from batchlens.integrations.forecasting import (
    darts,
    gluonts,
    neuralforecast,
    pytorch_forecasting,
    time_series_library,
)

_LIBRARIES = (pytorch_forecasting, darts, gluonts, neuralforecast, time_series_library)


def with_library_roles(part: Batch, origin: object = None, *, is_item: bool = False) -> Batch:
    """`part` as it is, unless a library made it. Its loader or dataset names the features."""
    names = {field.name for field in part.fields}
    for library in _LIBRARIES:
        if names >= library.TELLTALES and not is_documented(part):
            dataset = getattr(origin, "dataset", origin)
            if batch := library.read(as_one_row(part) if is_item else part, dataset):
                return _only_row(batch) if is_item else batch
    return part


def _only_row(batch: Batch) -> Batch:
    return Batch(tuple(replace(f, values=f.values[0, ...], axes=f.axes[1:]) for f in batch.fields))
