"""Controls for a view that has pages, and settings of its own."""

from collections.abc import Mapping
from functools import partial

from PySide6.QtWidgets import QButtonGroup, QMenu, QToolButton, QWidget, QWidgetAction

from batchlens.gui.panels.form import SettingsForm
from batchlens.gui.widgets.buttons import menu_button, toggle_button
from batchlens.gui.widgets.layouts import column, holder, row
from batchlens.state.document import Document


class PageButtons(QWidget):
    """They ask through the document, so that a saved lesson step knows the page."""

    def __init__(self, document: Document, view: str, pages: Mapping[str, str]) -> None:
        """`pages` gives each name's title."""
        super().__init__()
        self.buttons: dict[str, QToolButton] = {}
        group = QButtonGroup(self)
        for page, title in pages.items():
            ask = partial(document.view_requested.emit, f"{view}/{page}")
            button = self.buttons[page] = toggle_button(title, f"{page.title()} page", ask)
            group.addButton(button)
        self.setLayout(row(*self.buttons.values(), spacing=2))
        self.turn_to("")

    def turn_to(self, page: str) -> None:
        """An unknown page means the first."""
        self.page = page if page in self.buttons else next(iter(self.buttons))
        self.buttons[self.page].setChecked(True)


def settings_button(text: str, form: SettingsForm) -> QToolButton:
    """Keeps a few settings at hand where there is no room for them, as at a projector."""
    menu = QMenu()
    button = menu_button(text, menu)
    menu.setParent(button, menu.windowFlags())
    action, panel = QWidgetAction(menu), holder(column(form, 1, margin=8))
    action.setDefaultWidget(panel)
    menu.addAction(action)

    def make_room() -> None:
        # A menu keeps its size while open, and a setting may bring up others.
        digit, line = form.fontMetrics().horizontalAdvance("0"), form.fontMetrics().height()
        panel.setFixedSize(34 * digit, len(form.editors) * (line + 13) + 16)
        action.changed.emit()

    menu.aboutToShow.connect(make_room)
    return button
