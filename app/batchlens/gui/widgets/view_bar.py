"""One row that leads to every view: the groups, then the views of the chosen group."""

from collections.abc import Mapping

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QTabBar, QWidget

from batchlens.gui.theme import theme
from batchlens.gui.widgets.basics import named
from batchlens.gui.widgets.layouts import row


class _Tabs(QTabBar):
    def __init__(self) -> None:
        super().__init__(expanding=False, drawBase=False, usesScrollButtons=True)

    def fill(self, titles: list[str]) -> None:
        if titles != [self.tabText(index) for index in range(self.count())]:
            while self.count():
                self.removeTab(0)
            for title in titles:
                self.addTab(title)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if self.hasFocus():
            with QPainter(self) as painter:
                painter.setPen(QColor(theme().text))
                painter.drawRect(self.tabRect(self.currentIndex()).adjusted(0, 1, -1, -2))


class ViewBar(QWidget):
    # The user chose the view with this title.
    chosen = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.groups, self.views = named(_Tabs(), "Groups of views"), named(_Tabs(), "Views")
        self.groups.setProperty("isSegmented", True)
        self.groups.setUsesScrollButtons(False)
        self._row = row(self.groups, self.views, 0, spacing=14)
        self._row.setContentsMargins(6, 2, 8, 0)
        self.setLayout(self._row)
        self.setFocusProxy(self.views)
        self.group_of: Mapping[str, str] = {}
        # The view to which each group returns.
        self._last_seen: dict[str, str] = {}
        self.groups.currentChanged.connect(self._choose_group)
        self.views.currentChanged.connect(lambda at: self.chosen.emit(self.views.tabText(at)))

    def add_at_end(self, widget: QWidget) -> None:
        self._row.addWidget(widget, 1, Qt.AlignmentFlag.AlignVCenter)

    def list_views(self, group_of: Mapping[str, str]) -> None:
        """Each view's title with that of its group, in their order."""
        self.group_of, self._last_seen = group_of, {}

    def show_current(self, title: str) -> None:
        group = self.group_of[title]
        self._last_seen[group] = title
        for tabs, titles, current in (
            (self.groups, list(dict.fromkeys(self.group_of.values())), group),
            (self.views, self._views_of(group), title),
        ):
            with QSignalBlocker(tabs):
                tabs.fill(titles)
                tabs.setCurrentIndex(titles.index(current))

    def paintEvent(self, _event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(0, self.height() - 1, self.width(), 1, QColor(theme().line))
            box = self.groups.geometry().adjusted(0, 5, 0, -5)
            painter.fillRect(box.right() + 7, box.top(), 1, box.height(), QColor(theme().line))

    def _views_of(self, group: str) -> list[str]:
        return [title for title, its_group in self.group_of.items() if its_group == group]

    def _choose_group(self, index: int) -> None:
        group = self.groups.tabText(index)
        self.chosen.emit(self._last_seen.get(group, self._views_of(group)[0]))
