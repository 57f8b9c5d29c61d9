"""pytorch-forecasting's `TimeSeriesDataSet`: a batch is `(x, (target, weight))`."""

from dataclasses import replace

from batchlens.core.batch import Batch, Field, Role
from batchlens.core.batch.features import NOT_KNOWN_AHEAD
from batchlens.integrations.forecasting.fields import Names, by_position, documented, feature_count

TELLTALES = {"0.groups", "0.encoder_target", "0.target_scale"}

_TARGET_FIELDS = ("0.encoder_target", "0.decoder_target", "1.0")
_ROLES = {
    "0.encoder_target": Role.VALUES,
    "0.encoder_cont": Role.COVARIATES,
    "0.encoder_cat": Role.COVARIATES,
    "0.encoder_lengths": Role.LENGTHS,
    "0.decoder_cont": Role.KNOWN,
    "0.decoder_cat": Role.KNOWN,
    "0.decoder_lengths": Role.LENGTHS,
    "0.decoder_time_idx": Role.TIME,
    # An item has these in place of the encoder's and the decoder's.
    "0.x_cont": Role.KNOWN,
    "0.x_cat": Role.KNOWN,
    "0.groups": Role.STATIC,
    "1.0": Role.TARGETS,
}


def read(batch: Batch, dataset: object) -> Batch | None:
    def listed(*attributes: str) -> list[str]:
        return [name for each in attributes for name in getattr(dataset, each, None) or ()]

    names: dict[str, Names] = dict.fromkeys(_TARGET_FIELDS, listed("target_names") or "target")
    names["0.groups"] = listed("group_ids") or "group"
    unknown = listed("_time_varying_unknown_reals", "_time_varying_unknown_categoricals")
    for kind, word, columns in (
        ("cont", "real", listed("reals")),
        ("cat", "categorical", listed("flat_categoricals")),
    ):
        names[f"0.encoder_{kind}"] = columns or word
        # The decoder's tensors hold every column, and the model picks the known ones.
        for field in (f"0.decoder_{kind}", f"0.x_{kind}"):
            names[field] = [
                name + NOT_KNOWN_AHEAD if name in unknown or not columns else name
                for name in columns or by_position(word, feature_count(batch, field))
            ]
    return documented(Batch(tuple(map(_targets_last, batch.fields))), _ROLES, names)


def _targets_last(field: Field) -> Field:
    """Several targets come as a list of (batch, length) tensors."""
    if field.name not in (*_TARGET_FIELDS, "0.target_scale") or field.values.ndim != 3:
        return field
    # An item's batch axis was put in front of the list.
    order = (0, 2, 1) if len(field.values) == 1 else (1, 2, 0)
    return replace(field, values=field.values.transpose(order))
