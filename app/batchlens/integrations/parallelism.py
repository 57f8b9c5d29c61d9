"""Whether the ranks of a run split the model, and so are meant to get the same batches."""

import sys
from typing import Any

from batchlens.integrations.setup import descends_from


def ranks_share_batches(target: Any) -> bool:
    """`target` is a trainer or a model. False also where it does not say."""
    distributed = sys.modules.get("torch.distributed")
    if not (distributed and distributed.is_available() and distributed.is_initialized()):
        return False
    return bool(_ranks_with_one_batch(target) >= distributed.get_world_size() > 1)


def _ranks_with_one_batch(target: Any) -> int:
    if descends_from(target, "transformers", "Trainer"):
        config = getattr(target.accelerator, "parallelism_config", None)
        of_tensors = target.get_tp_size() if hasattr(target, "get_tp_size") else 1
        return max(of_tensors, getattr(config, "non_data_parallel_size", 1))
    if not descends_from(target, "torch", "Module"):
        return 1
    # FSDP also shards the weights, but gives each rank its own data.
    if any(descends_from(module, "torch", "FSDPModule") for module in target.modules()):
        return 1
    weights = (one for one in target.parameters() if descends_from(one, "torch", "DTensor"))
    sharded = (one for one in weights if all(place.is_shard() for place in one.placements))
    return max((one.device_mesh.size() for one in sharded), default=1)
