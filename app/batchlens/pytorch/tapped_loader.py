"""A `DataLoader` whose every pass goes through a tap, also after a library has rebuilt it.

Lightning builds a new loader of the same type, so the tap is in the type. Accelerate and a resumed
`Trainer` build a plain one from the attributes, so it is in `collate_fn` as well, and
`DataLoader.__iter__` is made to look there. Other loaders are not affected.
"""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from torch.utils.data import DataLoader

Tap = Callable[[Iterator[Any]], Iterator[Any]]


@dataclass(frozen=True)
class _Carrier:
    """A collate function that carries the tap. The tapping itself is not for a worker to do."""

    collate: Callable[[Any], Any]
    tap: Tap

    def __call__(self, items: Any) -> Any:
        return self.collate(items)

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("collate"), name)

    def __reduce__(self) -> Any:
        return functools.partial, (self.collate,)


class _Tapped:
    __slots__ = ()


def tapped(loader: DataLoader[Any], tap: Tap) -> Any:
    """Shares all its attributes with `loader`, which itself stays untapped."""
    kind: Any = type(loader)

    def iterate(self: Any) -> Iterator[Any]:
        # A DataLoader draws its seed in `iter`, so that must happen now, as it would without us.
        return tap(iter(loader) if vars(self) is vars(loader) else kind.__iter__(self))

    def get_collate(self: Any) -> _Carrier:
        return _Carrier(vars(self).get("collate_fn") or loader.collate_fn, tap)

    def set_collate(self: Any, collate: Any) -> None:
        vars(self)["collate_fn"] = collate.collate if isinstance(collate, _Carrier) else collate

    members = {
        "__iter__": iterate,
        "collate_fn": property(get_collate, set_collate),
        "__reduce_ex__": lambda self, _: (tapped, (_untapped(self, kind), tap)),
        "__module__": kind.__module__,
    }
    if hasattr(kind, "__del__"):
        members["__del__"] = lambda _: None
    twin: Any = object.__new__(type(kind.__name__, (kind, _Tapped), members))
    object.__setattr__(twin, "__dict__", vars(loader))
    return twin


def _untapped(twin: Any, kind: Any) -> Any:
    plain = object.__new__(kind)
    vars(plain).update(vars(twin))
    return plain


_iterate = DataLoader.__iter__


@functools.wraps(_iterate)
def _iterate_rebuilt(self: DataLoader[Any]) -> Any:
    batches = _iterate(self)
    if isinstance(self.collate_fn, _Carrier) and not isinstance(self, _Tapped):
        return self.collate_fn.tap(batches)
    return batches


DataLoader.__iter__ = _iterate_rebuilt  # type: ignore[method-assign]
