"""The tabs. A view is built when first shown, and only the top one is kept up to date."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import cast

from PySide6.QtWidgets import QStackedWidget, QWidget

from batchlens.core.batch import Batch, Role
from batchlens.core.batch.passage import readable_fields
from batchlens.core.batch.steps import input_field
from batchlens.core.errors import InputError
from batchlens.core.feed import Feed
from batchlens.core.recipe.settings.declaration import Kind
from batchlens.gui.views.view import View
from batchlens.gui.widgets.basics import named
from batchlens.gui.widgets.layouts import column
from batchlens.gui.widgets.view_bar import ViewBar
from batchlens.state.document import Document, Problem

_BUILT = (Kind.TEXT, Kind.SERIES, Kind.TABULAR)
_OF_ROWS = (Kind.TEXT, Kind.BATCHES)
_ALIASES = {"tokens": "batch/tokens", "mask": "batch/mask", "lengths": "encoding"}
# Data that has one of these views opens on it.
_OWN_VIEWS = ("items", "chat")
_FIRST_VIEW = {
    Kind.TEXT: "batch",
    Kind.SERIES: "windows",
    Kind.BATCHES: "batch",
    Kind.TABULAR: "features",
}


@dataclass(frozen=True)
class Tab:
    """The tab "order" is the class `OrderView` in views/order.py."""

    name: str
    kinds: tuple[Kind, ...]
    applies: Callable[[Feed], bool] = lambda _feed: True
    can_show: Callable[[Batch, Feed], object] = lambda _batch, _feed: True

    def view_class(self) -> type[View]:
        """Slow the first time, when it imports the view and the libraries that it draws with."""
        module = importlib.import_module(f"batchlens.gui.views.{self.name}")
        return cast(type[View], getattr(module, f"{self.name.title()}View"))


_GROUPS = {
    "Dataset": (
        Tab("source", _BUILT),
        Tab("data", _BUILT, lambda feed: not feed.has_stored_ids),
        Tab("documents", (Kind.TEXT,), lambda feed: feed.has_stored_ids),
        Tab("vocabulary", (Kind.TEXT,)),
        Tab("encoding", (Kind.TEXT,), lambda feed: not feed.has_stored_ids),
        Tab("items", (Kind.BATCHES,), lambda feed: feed.of_items),
        Tab("fields", (Kind.BATCHES,)),
    ),
    "Batches": (
        Tab("windows", (Kind.SERIES,)),
        Tab("features", (Kind.TABULAR,)),
        Tab("chat", (Kind.TEXT,), lambda feed: feed.chats is not None),
        Tab("batch", tuple(Kind)),
        Tab("reading", _OF_ROWS, can_show=lambda batch, feed: readable_fields(batch, feed.facts)),
        Tab("attention", _OF_ROWS, can_show=lambda batch, _feed: input_field(batch)),
        Tab("compare", (Kind.BATCHES,)),
    ),
    "Training": (
        Tab(
            "split",
            (Kind.BATCHES,),
            lambda feed: bool(feed.held_out),
            lambda batch, _feed: (field := input_field(batch)) and field.role is Role.VALUES,
        ),
        Tab("order", tuple(Kind), lambda f: Kind.BATCHES not in f.setting_kinds()),
        Tab("run", tuple(Kind)),
        Tab("probe", (Kind.TEXT, Kind.SERIES, Kind.BATCHES)),
    ),
}
TABS = {tab: group for group, tabs in _GROUPS.items() for tab in tabs}
_VIEW_CLASSES: dict[Tab, type[View]] = {}


def tabs_for(feed: Feed | None, batch: Batch | None = None) -> list[Tab]:
    return [
        tab
        for tab in TABS
        if feed and feed.kind in tab.kinds and tab.applies(feed)
        if batch is None or tab.can_show(batch, feed)
    ]


def require_view(name: str, feed: Feed, batch: Batch | None) -> None:
    names = [tab.name for tab in tabs_for(feed, batch)]
    names += [alias for alias, meant in _ALIASES.items() if meant.partition("/")[0] in names]
    if name.partition("/")[0] not in names:
        raise InputError(
            f"There is no view {name!r} for {feed.kind}. Use one of {', '.join(names)}."
        )


class ViewTabs(QWidget):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self.bar = ViewBar()
        self._stack = QStackedWidget()
        # Shown while a view is being imported.
        self._stack.addWidget(QWidget())
        self.setLayout(column(self.bar, self._stack, spacing=0))
        self._tabs: list[Tab] = []
        self._index = 0
        self._views: dict[str, View] = {}
        self._up_to_date: set[str] = set()
        # A view that was asked for while its data was still on the way.
        self._asked: str | None = None
        self._page: str | None = None
        self._is_new_source = self._takes_focus = True
        self.bar.chosen.connect(self._choose)
        document.source_changed.connect(self._forget_views)
        document.source_reread.connect(self._drop_hidden_views)
        document.feed_changed.connect(self._follow_feed)
        document.selection_changed.connect(self._follow_selection)
        document.fell_back.connect(self._offer_to_finish)
        document.view_requested.connect(self.show_view)

    @property
    def current(self) -> View | None:
        return self._views.get(self._tabs[self._index].name) if self._tabs else None

    def show_view(self, name: str) -> None:
        self._asked = _ALIASES.get(name, name)
        if not self._document.is_outdated:
            self._turn_to_asked(None)

    def turn(self, by: int) -> None:
        self._index = (self._index + by) % len(self._tabs)
        self._show_current()

    def _choose(self, title: str) -> None:
        self._index = list(self.bar.group_of).index(title)
        self._show_current()

    def _forget_views(self) -> None:
        # A view holds on to its feed, and with it all of the previous file.
        self._is_new_source = self._takes_focus = True
        for name in list(self._views):
            self._drop(name)

    def _drop(self, name: str) -> None:
        view = self._views.pop(name)
        self._stack.removeWidget(view)
        view.discard()

    def _follow_feed(self) -> None:
        feed, previous = self._document.feed, self._document.view_name.partition("/")[0]
        self._up_to_date.clear()
        for view in self._views.values():
            view.cancel_work()
        tabs = tabs_for(feed, self._document.batch)
        names = [tab.name for tab in tabs]
        if tabs != self._tabs:
            self._tabs, self._index = tabs, 0
            for name in self._views.keys() - set(names):
                self._drop(name)
            self.bar.list_views({tab.name.title(): TABS[tab] for tab in tabs})
        if feed is not None:
            stays = previous in names and not self._is_new_source
            self._is_new_source = False
            first = next((name for name in names if name in _OWN_VIEWS), _FIRST_VIEW[feed.kind])
            first = "run" if feed.call_log else first
            self._turn_to_asked(previous if stays else first)

    def _drop_hidden_views(self) -> None:
        """After a reload, each would keep its own copy of the file in memory."""
        for name in self._views.keys() - {self._document.view_name.partition("/")[0]}:
            self._drop(name)

    def _turn_to_asked(self, otherwise: str | None) -> None:
        names = [tab.name for tab in self._tabs]
        asked, _, page = (self._asked or "").partition("/")
        self._asked = None
        if asked == "data" and "documents" in names:
            asked = "documents"
        name = asked if asked in names else otherwise
        if name is not None:
            self._index = names.index(name)
            self._show_current(page=page if name == asked else None)

    def _show_current(self, page: str | None = None) -> None:
        tab = self._tabs[self._index]
        self.bar.show_current(tab.name.title())
        if page is not None or self._document.view_name.partition("/")[0] != tab.name:
            self._document.view_name = f"{tab.name}/{page}" if page else tab.name
            self._page = page
        # Or Qt would pass the focus of the view that is left to whatever button comes first.
        shown, focused = self._stack.currentWidget(), self.window().focusWidget()
        if shown is not self.current and shown and focused and shown.isAncestorOf(focused):
            self._takes_focus = True
        if tab not in _VIEW_CLASSES:
            self._stack.setCurrentIndex(0)
            self._import(tab)
            return
        if tab.name not in self._views:
            view = named(_VIEW_CLASSES[tab](self._document), f"{tab.name.title()} view")
            self._views[tab.name] = view
            self._stack.addWidget(view)
            if view.controls:
                # On a small screen they move closer, and do not widen the window.
                view.controls.setMinimumWidth(1)
        view = self._views[tab.name]
        self._stack.setCurrentWidget(view)
        if self._takes_focus:
            self._takes_focus = False
            view.setFocus()
        if tab.name not in self._up_to_date:
            self._up_to_date.add(tab.name)
            view.take_feed()
        page, self._page = self._page, None
        if page is not None:
            view.show_page(page)
        view.show_selection()

    def _import(self, tab: Tab) -> None:
        jobs, show = self._document.jobs, partial(self._show_imported, tab)
        if not jobs.is_working_on(tab):
            # Cancelled, it would leave the tab blank.
            jobs.run(
                tab, tab.view_class, show, activity="Loading the view", patience=0, can_cancel=False
            )

    def _show_imported(self, tab: Tab, view_class: type[View]) -> None:
        _VIEW_CLASSES[tab] = view_class
        if self._tabs:
            self._show_current()

    def _offer_to_finish(self) -> None:
        """Cancel stops a view's own work too, which may leave it blank."""
        self._up_to_date -= {name for name, view in self._views.items() if view.is_unfinished}
        if (view := self.current) and view.is_unfinished:

            def finish() -> None:
                self._document.set_problem(None)
                self.redraw()

            message = "This view was stopped before it was complete."
            self._document.set_problem(Problem(message, (("Finish it", finish),), is_error=False))

    def redraw(self) -> None:
        self._up_to_date.clear()
        if self._tabs:
            self._show_current()

    def _follow_selection(self) -> None:
        if view := self.current:
            view.show_selection()
