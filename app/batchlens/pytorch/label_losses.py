"""The loss of each label, taken from what training has worked out already."""

from collections import deque
from typing import Any

from torch import Tensor

# Between a cross-entropy and the loss lie only a few sums and scalings.
_MOST_NODES = 16


def label_losses(loss: object, output: object = None) -> dict[str, Tensor]:
    """`losses`, and which of them are `counted`. Empty unless the loss is a cross-entropy."""
    scores, counted = getattr(output, "log_probs", None), getattr(output, "label_mask", None)
    if isinstance(scores, Tensor) and isinstance(counted, Tensor):  # TRL's fused loss
        return {"losses": -scores.detach(), "counted": counted}
    if (node := _cross_entropy_behind(loss)) is None:
        return {}
    try:
        scores, labels = node._saved_self.detach(), node._saved_target
    except RuntimeError:  # `backward` has freed them
        return {}
    if scores.ndim != labels.ndim + 1 or not labels.ndim:
        return {}
    # torch gives a negative ignore index back as an unsigned number.
    counted = (labels >= 0) & (labels != min(node._saved_ignore_index, scores.shape[1]))
    at = (labels * counted).long().unsqueeze(1)
    return {"losses": -scores.gather(1, at), "counted": counted}


def _cross_entropy_behind(loss: object) -> Any:
    nodes: deque[Any] = deque([getattr(loss, "grad_fn", None)])
    for _ in range(_MOST_NODES):
        if not nodes or (node := nodes.popleft()) is None:
            return None
        if node.name().startswith("NllLoss"):
            # Under offloading or checkpointing, reading a saved tensor would run the user's hook.
            saved = getattr(node, "_raw_saved_self", None)
            return node if getattr(saved, "unpack_hook", True) is None else None
        nodes.extend(before for before, _ in node.next_functions if before is not None)
    return None
