"""Taking values from training without making it wait for its device."""

from typing import Any

import numpy as np
import torch
from torch.nn.utils.rnn import PackedSequence

from batchlens.core.captured.intake import DEEPEST_NESTING, array_attributes, named_parts


class HostCopy:
    """A batch or a loss as it is now. The device makes the copy in its own turn."""

    def __init__(self, source: object) -> None:
        self._devices: set[torch.device] = set()
        # Not to be read before it has arrived.
        self.value: Any = self._copied(source, 0)
        self._events = [_event_on(device) for device in self._devices]

    @property
    def has_arrived(self) -> bool:
        return all(event.query() for event in self._events)

    def wait(self) -> None:
        for event in self._events:
            event.synchronize()

    def _copied(self, value: Any, depth: int) -> Any:
        if isinstance(value, torch.Tensor):
            if value.device.type != "cpu":
                self._devices.add(value.device)
            return value.detach().to("cpu", non_blocking=True, copy=True)
        if isinstance(value, np.ndarray):
            return value.copy()
        if isinstance(value, int | float | str) or depth > DEEPEST_NESTING:
            return value
        if isinstance(value, PackedSequence):
            return PackedSequence(*[self._copied(part, depth + 1) for part in value])
        if parts := named_parts(value) or array_attributes(value):
            return {name: self._copied(part, depth + 1) for name, part in parts.items()}
        if isinstance(value, list | tuple):
            copies = [self._copied(part, depth + 1) for part in value]
            return copies if isinstance(value, list) else tuple(copies)
        return value


def _event_on(device: torch.device) -> Any:
    """Marks the end of all that the device has been asked so far."""
    backend = torch.get_device_module(device)
    event = backend.Event()
    # Apple's devices have only one stream.
    event.record(*[backend.current_stream(device)] if hasattr(backend, "current_stream") else [])
    return event
