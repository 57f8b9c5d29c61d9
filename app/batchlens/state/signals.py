"""How the state tells the views, with the two habits of Qt's signals that they rely on."""

import sys
from collections.abc import Callable
from typing import Generic, TypeVarTuple

Arguments = TypeVarTuple("Arguments")


class Signal(Generic[*Arguments]):
    def __init__(self) -> None:
        self._slots: dict[Callable[[*Arguments], object], None] = {}

    def connect(self, slot: Callable[[*Arguments], object]) -> None:
        """A method of a widget is disconnected when the widget is destroyed."""
        self._slots[slot] = None
        if destroyed := getattr(getattr(slot, "__self__", None), "destroyed", None):
            destroyed.connect(lambda: self._slots.pop(slot, None))

    def emit(self, *arguments: *Arguments) -> None:
        """A fault in one slot is reported, and the others still hear."""
        for slot in list(self._slots):
            try:
                if slot in self._slots:
                    slot(*arguments)
            except Exception as error:
                sys.excepthook(type(error), error, error.__traceback__)
