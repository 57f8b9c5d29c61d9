"""The Time-Series-Library's and Informer's `(seq_x, seq_y, seq_x_mark, seq_y_mark)`.

`seq_y` begins `label_len` steps inside `seq_x`, and the target is the last column of both.
"""

import numpy as np

from batchlens.core.batch import Batch, Role
from batchlens.core.batch.features import TARGET, numbered
from batchlens.integrations.forecasting.fields import documented

_ROLES = {"0": Role.VALUES, "1": Role.TARGETS, "2": Role.COVARIATES, "3": Role.KNOWN}
# Its M4 dataset pads short series, and gives masks in place of the marks.
_MASKS = {"2": Role.MASK, "3": Role.DECODER_MASK}
TELLTALES = set(_ROLES)


def read(batch: Batch, dataset: object) -> Batch | None:
    arrays = [field.values for field in batch.fields]
    if [values.ndim for values in arrays] != [3] * 4 or arrays[0].dtype.kind != "f":
        return None
    x, y, x_mark, y_mark = (values.shape for values in arrays)
    if (x[:2], y[:2], x[2], x_mark[2]) != (x_mark[:2], y_mark[:2], y[2], y_mark[2]):
        return None
    # Four tensors of one shape may be anything.
    if x == y == x_mark and not hasattr(dataset, "label_len"):
        return None
    *others, last = numbered(max(x[2], 1))
    target = getattr(dataset, "target", None)
    names = [*others, (target if isinstance(target, str) else last) + TARGET]
    is_masked = x == x_mark and all(np.isin(marks, (0, 1)).all() for marks in arrays[2:])
    if is_masked:
        return documented(batch, _ROLES | _MASKS, {"0": names, "1": names})
    return documented(batch, _ROLES, {"0": names, "1": names, "2": "time mark", "3": "time mark"})
