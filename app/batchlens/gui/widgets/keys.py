"""What a key or a click asks for."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QInputEvent, QKeyEvent

# Beyond the end of anything, so that a move stops there.
_FAR = 2**62
_MOVES: dict[int, tuple[int, int]] = {
    Qt.Key.Key_Up: (-1, 0),
    Qt.Key.Key_Down: (1, 0),
    Qt.Key.Key_Left: (0, -1),
    Qt.Key.Key_Right: (0, 1),
    Qt.Key.Key_Home: (0, -_FAR),
    Qt.Key.Key_End: (0, _FAR),
}


def move_of(event: QKeyEvent) -> tuple[int, int]:
    """How far the arrows, Home and End go down and across. Other keys go nowhere."""
    return _MOVES.get(event.key(), (0, 0))


def is_enter(event: QKeyEvent) -> bool:
    return event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)


def with_shift(event: QInputEvent) -> bool:
    return bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)


def with_control(event: QInputEvent) -> bool:
    return bool(event.modifiers() & Qt.KeyboardModifier.ControlModifier)
