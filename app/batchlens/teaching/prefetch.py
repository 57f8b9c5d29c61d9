"""A model of prefetching, in which every load and every training step takes a fixed time."""

from dataclasses import dataclass


@dataclass(frozen=True)
class PrefetchSchedule:
    # When each batch starts to load, and when the model starts on it.
    loads: list[float]
    steps: list[float]
    end: float


def timeline(batches: int, load: float, step: float, ahead: int) -> PrefetchSchedule:
    """One loader may be `ahead` batches in front of the model; with 0 the two take turns."""
    loads: list[float] = []
    steps: list[float] = []
    loader_free = model_free = 0.0
    for batch in range(batches):
        if not ahead:
            loader_free = model_free
        elif batch >= ahead:
            loader_free = max(loader_free, steps[batch - ahead])
        loads.append(loader_free)
        loader_free += load
        steps.append(max(loader_free, model_free))
        model_free = steps[-1] + step
    return PrefetchSchedule(loads, steps, model_free)
