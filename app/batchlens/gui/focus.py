"""Tab order. Qt's own follows the order in which widgets were made, and many are made late."""

from collections.abc import Iterator, Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget


def move_focus(panels: Sequence[QWidget], is_forward: bool) -> bool:
    """Go to the next control of the panels, taken in turn; False if the focus is on none."""
    stops = [stop for panel in panels for stop in _stops(panel)][:: 1 if is_forward else -1]
    # A spin box and its line both have the focus.
    focused = [index for index, stop in enumerate(stops) if stop.hasFocus()]
    if focused:
        reason = Qt.FocusReason.TabFocusReason if is_forward else Qt.FocusReason.BacktabFocusReason
        stops[(focused[-1] + 1) % len(stops)].setFocus(reason)
    return bool(focused)


def _stops(widget: QWidget) -> Iterator[QWidget]:
    # Not `findChildren`, after which PySide keeps closed views, and their data, alive.
    if widget.isVisible() and widget.isEnabled() and not widget.isWindow():
        if widget.focusPolicy() & Qt.FocusPolicy.TabFocus:
            yield widget
        for child in widget.children():
            if isinstance(child, QWidget):
                yield from _stops(child)
