"""What the user's objects state about a training run."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from batchlens.core.measured import Measured

# Takes a batch as the loader gives it, and returns the loss or the model's output.
Call = Callable[[Any], Any]


@dataclass(eq=False)
class Setup:
    """Each library's `describe` fills in what it knows.

    All that is called here is called on a copy of the whole setup, and may change that copy.
    """

    trainer: Any = None
    model: Any = None
    tokenizer: Any = None
    loader: Iterable[Any] | None = None
    held_out: list[Iterable[Any]] = field(default_factory=list)
    # Ways to call the model as training does. The first that works is used.
    calls: list[Call] = field(default_factory=list)
    # Gives the logits, which a training call may never build.
    predict: Call | None = None
    # The fewest rows that a call takes: two where they are a chosen and a rejected one.
    fewest_rows: int = 1
    # Steps that the model puts before those of the batch.
    virtual_steps: int = 0
    measured: Measured = field(default_factory=Measured)


class LoaderOf:
    """A loader that is made when it is read, so that making it changes only a copy."""

    def __init__(self, make: Callable[[], Collection[Any]]) -> None:
        self.make = make

    def __iter__(self) -> Iterator[Any]:
        return iter(self.make())

    def __len__(self) -> int:
        return len(self.make())


def descends_from(value: object, library: str, name: str | None = None) -> bool:
    """Tells a library's objects without importing it."""
    return any(
        kind.__module__.partition(".")[0] == library and name in (None, kind.__name__)
        for kind in type(value).__mro__
    )
