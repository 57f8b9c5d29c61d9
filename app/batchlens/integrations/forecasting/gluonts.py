"""GluonTS's instance splitters: `past_` fields cover the inputs, `future_` fields the horizon."""

from batchlens.core.batch import Batch, Role
from batchlens.integrations.forecasting.fields import documented

TELLTALES = {"past_target"}

_ROLES = {
    "past_target": Role.VALUES,
    "past_observed_values": Role.MASK,
    "past_is_pad": Role.PADDING_MASK,
    "future_target": Role.TARGETS,
    "future_observed_values": Role.DECODER_MASK,
}
_BY_PREFIX = {
    "past_": Role.COVARIATES,
    "future_": Role.KNOWN,
    # The Temporal Fusion Transformer's, which span the inputs and the horizon.
    "feat_dynamic_": Role.KNOWN,
    "feat_static_": Role.STATIC,
}
_MASKS = {"past_observed_values", "past_is_pad", "future_observed_values"}


def read(batch: Batch, dataset: object) -> Batch | None:
    roles = {
        field.name: role
        for field in batch.fields
        for prefix, role in _BY_PREFIX.items()
        if field.name.startswith(prefix)
    }
    # A loader is a stream, which does not give away its dataset's columns.
    names = {name: _stem(name) for name in (*roles, *_ROLES) if name not in _MASKS}
    return documented(batch, roles | _ROLES, names)


def _stem(name: str) -> str:
    """The name in the dataset, before the splitter cut the field in two."""
    is_only_past = name.startswith("past_feat_")
    return name if is_only_past else name.removeprefix("past_").removeprefix("future_")
