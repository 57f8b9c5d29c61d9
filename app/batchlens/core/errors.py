"""The one error and the one warning that users are meant to see."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Remedy:
    """A change of settings that the window offers as one undoable click."""

    label: str
    changes: Mapping[str, object]


class InputError(ValueError):
    """The input or the options cannot be used. The message names the cause and the remedy."""

    def __init__(self, message: str, remedies: Sequence[Remedy] = ()) -> None:
        super().__init__(message)
        self.remedies = tuple(remedies)


class DataWarning(UserWarning):
    """The data was loaded, and `check` would report an error or a warning about it."""
