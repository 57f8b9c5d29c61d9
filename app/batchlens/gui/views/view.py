"""What every tab has in common."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Generic, TypeVar

from PySide6.QtCore import QObject, Qt, QTimer
from PySide6.QtWidgets import QWidget

from batchlens.core.feed import BuiltFeed, Feed, SomeFeed
from batchlens.gui.widgets.control_values import read_controls, restore_controls
from batchlens.gui.widgets.layouts import Item, column
from batchlens.state.document import Document

Result = TypeVar("Result")

# How often to call `View.restore`: a search may bring the rows that are then scrolled to.
RESTORING_ROUNDS = 2


class View(QWidget):
    """The tabs call `take_feed` and `show_selection`, and only on the view that is on top."""

    def __init__(self, document: Document) -> None:
        super().__init__()
        self.document = document
        # Buttons and the like, which a saved picture of the view leaves out.
        self.controls: QWidget | None = None
        self._channels: set[tuple[int, str]] = set()
        self._subject: tuple[object, ...] | None = None

    def lay_out(self, *parts: Item, focus: QWidget) -> None:
        """From top to bottom. `focus` gets the keys when the view does."""
        self.setLayout(column(*parts, margin=6))
        self.setFocusProxy(focus)

    @property
    def feed(self) -> Feed:
        """A view exists only while there is one."""
        assert self.document.feed is not None
        return self.document.feed

    @property
    def built_feed(self) -> BuiltFeed:
        assert self.feed.built is not None
        return self.feed.built

    def take_feed(self) -> None:
        self._subject = None
        self.show_feed()

    def turns_to(self, *subject: object) -> bool:
        """Whether this is not yet what the view shows or works on. From now on, it is."""
        is_new, self._subject = subject != self._subject, subject
        return is_new

    def redraw_selection(self) -> None:
        """For a control that changes how the same subject is shown."""
        self._subject = None
        self.show_selection()

    def show_feed(self) -> None:
        """Draw `document.feed`, which is of a kind that this view is listed for.

        Also called when the theme or the font has changed.
        """

    def show_selection(self) -> None:
        """Follow `document.selection`, `.batch` and `.place`. Also called after `show_feed`."""

    def show_page(self, page: str) -> None:
        """Turn to a part of the view, named after the slash in "order/buffer"; "" by default."""

    def control_values(self) -> dict[str, str]:
        """Choices that no widget holds. A lesson's page keeps these, and those of the widgets."""
        return {}

    def set_control_values(self, values: Mapping[str, str]) -> None:
        """Takes back what `control_values` gave, among other values."""

    def kept_controls(self) -> dict[str, str]:
        return self.control_values() | read_controls(self)

    def restore(self, controls: Mapping[str, str]) -> None:
        if controls:
            self.set_control_values(controls)
            restore_controls(self, controls)

    def hint(self, text: str) -> str:
        """Nobody can click a view that is drawn only for a picture."""
        return "" if self.window().testAttribute(Qt.WidgetAttribute.WA_DontShowOnScreen) else text

    def copy_text(self) -> str | None:
        """What Edit > Copy puts on the clipboard."""
        return None

    def run(
        self,
        work: Callable[[], Result],
        on_done: Callable[[Result], object],
        name: str = "Working",
        patience: float | None = None,
    ) -> None:
        """Work in the background. A newer call with this name, or a new feed, cancels it."""
        channel = (id(self), name)

        def finish(result: Result) -> None:
            self._channels.discard(channel)
            on_done(result)

        self._channels.add(channel)
        self.document.jobs.run(channel, work, finish, activity=name, patience=patience)

    @property
    def is_unfinished(self) -> bool:
        """Some of its work was stopped before it could be shown."""
        return not all(map(self.document.jobs.is_working_on, self._channels))

    def cancel_work(self) -> None:
        while self._channels:
            self.document.jobs.cancel(self._channels.pop())

    def discard(self) -> None:
        self.cancel_work()
        self.destroyed.connect(lambda: self.cancel_work())
        # Widgets refer to each other in cycles, which would hold the file until a full
        # collection, and that stalls the window.
        attributes = [vars(part) for part in (self, *self.findChildren(QObject))]
        self.destroyed.connect(lambda: QTimer.singleShot(0, partial(_clear, attributes)))
        self.deleteLater()


class KindView(View, Generic[SomeFeed]):
    """A view that the tabs list for one kind of data."""

    def __init__(self, document: Document, kind: type[SomeFeed]) -> None:
        super().__init__(document)
        self._kind = kind

    @property
    def feed(self) -> SomeFeed:
        return super().feed.narrowed(self._kind)


def _clear(attributes: list[dict[str, object]]) -> None:
    for each in attributes:
        each.clear()
