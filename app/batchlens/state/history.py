"""The recipes that one source has had, for Undo and Redo, and which of them is saved."""

from collections import deque
from pathlib import Path

from batchlens.core.recipe import SETTINGS, Recipe

_STEPS_KEPT = 500
# Stepping one number several times in a row is one change to take back.
_SAME_GESTURE_SECONDS = 0.6


class History:
    def __init__(self, recipe: Recipe, saved_as: Path | None = None) -> None:
        self.current = recipe
        self.saved: Recipe | None = recipe
        self.saved_as = saved_as
        self._past: deque[Recipe] = deque(maxlen=_STEPS_KEPT)
        self._future: list[Recipe] = []
        self._gesture: tuple[list[str], float] | None = None

    @property
    def can_undo(self) -> bool:
        return bool(self._past)

    @property
    def can_redo(self) -> bool:
        return bool(self._future)

    @property
    def is_unsaved(self) -> bool:
        return self.current != self.saved

    def push(self, recipe: Recipe, now: float | None = None) -> None:
        names = [name for name in SETTINGS if recipe.value(name) != self.current.value(name)]
        if not names:
            return
        is_step = now is not None and len(names) == 1 and SETTINGS[names[0]].item_type is int
        last = self._gesture
        if not (
            now and is_step and last and last[0] == names and now - last[1] < _SAME_GESTURE_SECONDS
        ):
            self._past.append(self.current)
        self._gesture = (names, now) if now and is_step else None
        self._future.clear()
        self.current = recipe

    def undo(self) -> bool:
        return self._move(self._past, self._future)

    def redo(self) -> bool:
        return self._move(self._future, self._past)

    def _move(self, source: deque[Recipe] | list[Recipe], to: deque[Recipe] | list[Recipe]) -> bool:
        if not source:
            return False
        to.append(self.current)
        self.current, self._gesture = source.pop(), None
        return True
