"""What the controls inside a view hold, as text under their names, so that a lesson can keep it.

No view lists its controls: each is found by its kind. Settings are left to the recipe.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, Protocol, runtime_checkable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractScrollArea,
    QAbstractSlider,
    QComboBox,
    QGraphicsView,
    QLineEdit,
    QSpinBox,
    QTableView,
    QWidget,
)

from batchlens.gui.widgets.editors import Editor


@runtime_checkable
class Zoomable(Protocol):
    def shown_part(self) -> tuple[float, ...]: ...
    def show_part(self, part: Sequence[float]) -> None: ...


class _Control(NamedTuple):
    widget: QWidget
    value: str
    # Acts as the user would, so that the view hears of it.
    put: Callable[[str], object]
    aspect: str = ""


def read_controls(view: QWidget) -> dict[str, str]:
    return {name: one.value for name, one in _named(view) if one.widget.isVisibleTo(view)}


def restore_controls(view: QWidget, values: Mapping[str, str]) -> None:
    """A control that is not named, or whose value makes no sense, stays as it is."""
    for name, control in _named(view):
        if values.get(name, control.value) != control.value and control.widget.isEnabledTo(view):
            with suppress(ValueError, OverflowError):
                control.put(values[name])


def _named(view: QWidget) -> Iterator[tuple[str, _Control]]:
    seen: Counter[str] = Counter()
    for control in _controls_in(view):
        widget = control.widget.focusProxy() or control.widget
        name = (widget.accessibleName() or widget.property("text") or "") + control.aspect
        seen[name] += 1
        yield name if seen[name] == 1 else f"{name} {seen[name]}", control


def _controls_in(widget: QWidget) -> Iterator[_Control]:
    """Each is read only after those before it were set, since one control may move another."""
    if isinstance(widget, Zoomable):
        part = " ".join(f"{number:.15g}" for number in widget.shown_part())
        yield _Control(widget, part, partial(_zoom, widget), ": zoom")
    match widget:
        case QAbstractButton() if widget.isCheckable():
            yield _Control(widget, "on" if widget.isChecked() else "off", lambda _: widget.click())
        case QComboBox() if widget.count():
            yield _Control(widget, _choice(widget, widget.currentIndex()), partial(_choose, widget))
        case QLineEdit():
            yield _Control(widget, widget.text(), partial(_type, widget))
        case QSpinBox() | QAbstractSlider():
            yield _Control(widget, str(widget.value()), lambda text: _set(widget, int(text)))
        case QAbstractScrollArea():
            # These two are moved by their zoom.
            if not isinstance(widget, Zoomable | QGraphicsView):
                yield from _of_scroll_area(widget)
        case _ if not isinstance(widget, Editor):
            for child in widget.children():
                if isinstance(child, QWidget) and not child.isWindow():
                    yield from _controls_in(child)


def _of_scroll_area(area: QAbstractScrollArea) -> Iterator[_Control]:
    if isinstance(area, QTableView) and area.horizontalHeader().isSortIndicatorShown():
        header = area.horizontalHeader()
        order = f"{header.sortIndicatorSection()} {header.sortIndicatorOrder().value}"

        def sort(text: str) -> None:
            column, direction = map(int, text.split())
            if column in range(header.count()):
                header.setSortIndicator(column, Qt.SortOrder(direction))

        yield _Control(area, order, sort, ": sorting")
    bars = {": down": area.verticalScrollBar(), ": across": area.horizontalScrollBar()}
    for aspect, bar in bars.items():
        yield _Control(area, f"{bar.value() / _length(bar):.9g}", partial(_scroll, bar), aspect)


def _length(bar: QAbstractSlider) -> int:
    """Of all that it scrolls over. A share of this is the same place at any size."""
    return max(bar.maximum() + bar.pageStep(), 1)


def _scroll(bar: QAbstractSlider, share: str) -> None:
    _set(bar, round(float(share) * _length(bar)))


def _set(widget: QSpinBox | QAbstractSlider, number: int) -> None:
    # Qt takes 32 bits.
    widget.setValue(min(max(number, widget.minimum()), widget.maximum()))


def _zoom(widget: Zoomable, text: str) -> None:
    part = [float(word) for word in text.split()]
    if all(map(math.isfinite, part)):
        widget.show_part(part)


def _choice(box: QComboBox, index: int) -> str:
    data: Any = box.itemData(index)
    return data if isinstance(data, str) else box.itemText(index)


def _choose(box: QComboBox, choice: str) -> None:
    index = [_choice(box, each) for each in range(box.count())].index(choice)
    box.setCurrentIndex(index)
    box.activated.emit(index)


def _type(line: QLineEdit, text: str) -> None:
    line.setText(text)
    line.textEdited.emit(text)
