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


def read(batch: Batch, dataset: object) -> Batch | None:
    roles = {
        field.name: role
        for field in batch.fields
        for prefix, role in _BY_PREFIX.items()
        if field.name.startswith(prefix)
    }
    return documented(batch, roles | _ROLES, {})
