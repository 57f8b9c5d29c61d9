"""The menus and their shortcuts."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QMenu

from batchlens.core.recipe import Recipe
from batchlens.core.recipe.settings.declaration import Kind
from batchlens.gui import help
from batchlens.gui.main_window import MainWindow
from batchlens.gui.panels.welcome import Entries
from batchlens.gui.widgets.basics import named
from batchlens.gui.widgets.buttons import menu_button, tool_button, without_mnemonic
from batchlens.teaching.lesson import LANGUAGES
from batchlens.teaching.words import tr

_Key = QKeySequence.StandardKey
_Shortcut = QKeySequence.StandardKey | str
_BUILT = (Kind.TEXT, Kind.SERIES, Kind.TABULAR)


class Menus(QObject):
    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window = window
        self._updates: list[Callable[[], None]] = []
        self._panel_switches: list[QAction] = []
        bar, whole = window.menuBar(), QMenu(window)
        for title, fill in (
            ("&File", self._file),
            ("&Edit", self._edit),
            ("&View", self._view),
            ("&Lessons", self._lessons),
            ("&Help", self._help),
        ):
            menu = bar.addMenu(title)
            menu.aboutToShow.connect(self._refresh)
            fill(menu)
            whole.addMenu(menu)
        self._fill_presenter_bar(whole)
        window.document.recipe_changed.connect(self._refresh)
        self._refresh()

    def _file(self, menu: QMenu) -> None:
        window, files = self._window, self._window.files
        self._add(menu, "&Open…", files.choose_file, _Key.Open)
        self._add(menu, "Open &Folder…", files.choose_folder, "Ctrl+Shift+O")
        _listing(menu.addMenu("Open &Recent"), window.recent_entries)
        _listing(menu.addMenu("Open Sa&mple"), window.sample_entries)
        self._add(menu, "Re&load", files.reload, "Ctrl+R", self._is_open)
        menu.addSeparator()
        self._add(menu, "&Save", files.save, _Key.Save, self._is_open)
        save_as = partial(files.save_recipe, asks_where=True)
        self._add(menu, "Save Recipe &As…", save_as, "Ctrl+Shift+S", self._is_open)
        menu.addSeparator()
        for text, suffixes, kinds, key in (
            ("Export &Tensors…", (".npz", ".pt"), _BUILT, "Ctrl+E"),
            ("Export P&yTorch Script…", (".py",), _BUILT, ""),
            ("Export &Vocabulary…", (".json", ".csv"), (Kind.TEXT,), ""),
            ("Export R&eport…", (".html",), tuple(Kind), ""),
        ):
            self._add(
                menu, text, partial(files.export, *suffixes), key, partial(self._is_open, kinds)
            )
        self._add(menu, "Save &Picture…", window.save_picture, "Ctrl+P", self._is_open)
        menu.addSeparator()
        self._add(menu, "&Close", files.close, "Ctrl+W", self._is_open)
        self._add(menu, "&Quit", window.close, "Ctrl+Q").setMenuRole(QAction.MenuRole.QuitRole)

    def _edit(self, menu: QMenu) -> None:
        window, document = self._window, self._window.document
        self._add(menu, "&Undo", document.undo, _Key.Undo, lambda: document.history.can_undo)
        self._add(menu, "&Redo", document.redo, _Key.Redo, lambda: document.history.can_redo)
        self._add(
            menu,
            "Reset &Settings",
            lambda: document.set_recipe(Recipe(document.recipe.read_options)),
            "",
            self._is_open,
        )
        menu.addSeparator()
        self._add(menu, "&Copy as Tensor", window.copy, _Key.Copy, self._is_open)
        self._add(menu, "Copy &Picture", window.copy_picture, "Ctrl+Shift+C", self._is_open)
        menu.addSeparator()
        find = partial(document.view_requested.emit, "reading/find")
        self._add(menu, "&Find…", find, "Ctrl+F", partial(self._is_open, (Kind.TEXT, Kind.BATCHES)))
        step, is_text = window.workspace.selection.step, partial(self._is_open, (Kind.TEXT,))
        self._add(menu, "&Next Occurrence", partial(step, False), "F3", is_text)
        self._add(menu, "Pre&vious Occurrence", partial(step, True), "Shift+F3", is_text)
        self._add(menu, "Cance&l or Deselect", window.escape, "Esc")

    def _view(self, menu: QMenu) -> None:
        window, workspace = self._window, self._window.workspace
        for text, by, key in (
            ("&Next Tab", 1, "Ctrl+Tab"),
            ("Pre&vious Tab", -1, "Ctrl+Shift+Tab"),
        ):
            self._add(menu, text, partial(workspace.tabs.turn, by), key, self._is_open)
        for text, by, key in (("Next &Batch", 1, "Ctrl+]"), ("Previous B&atch", -1, "Ctrl+[")):
            self._add(menu, text, partial(window.document.step_batch, by), key, self._is_open)
        self._add(menu, "Show Next Findin&g", workspace.findings.show_next, "F8", self._is_open)
        menu.addSeparator()
        for text, panel, key in (
            ("&Settings Panel", workspace.settings, "Ctrl+1"),
            ("Selected &Cell Panel", workspace.selection, "Ctrl+2"),
            ("&Findings Panel", workspace.findings, "Ctrl+3"),
        ):
            toggle = partial(workspace.toggle, panel)
            self._panel_switches.append(self._add(menu, text, toggle, key, is_on=panel.isVisible))
        self._add(menu, "&Reset Layout", workspace.reset_layout)
        menu.addSeparator()
        themes, group = menu.addMenu("&Theme"), QActionGroup(self)
        for text, choice in (("&System", None), ("&Light", "light"), ("&Dark", "dark")):
            is_chosen = partial(lambda choice: window.theme_choice == choice, choice)
            choose = partial(window.set_theme, choice)
            group.addAction(self._add(themes, text, choose, is_on=is_chosen))
        present = self._switch_presenting
        self._add(menu, "&Presentation", present, "F5", is_on=lambda: window.is_presenting)

    def _switch_presenting(self) -> None:
        window, lessons = self._window, self._window.lessons
        # The audience is not meant to see the editor.
        if lessons.is_editing and not (lessons.is_on_stage or window.is_presenting):
            lessons.set_editing(False)
            lessons.switch_stage()
        window.set_presenting(not window.is_presenting)

    def _lessons(self, menu: QMenu) -> None:
        """It is in the lessons' language."""
        window, lessons, files = self._window, self._window.lessons, self._window.files
        is_open, is_on = self._is_open, lambda: lessons.is_active
        start, languages, group = menu.addMenu(""), menu.addMenu(""), QActionGroup(self)
        _listing(start, window.lesson_entries)
        for code, name in LANGUAGES.items():
            is_chosen = partial(lambda code: lessons.language == code, code)
            choose = partial(lessons.translate, code)
            group.addAction(self._add(languages, name, choose, is_on=is_chosen))
        self._add(menu, "", partial(window.turn_page, 1), "PgDown", is_open)
        self._add(menu, "", partial(window.turn_page, -1), "PgUp", is_open)
        self._add(menu, "", lessons.switch_stage, "I", is_on)
        menu.addSeparator()
        self._add(menu, "", window.classroom.panel.editor.add_page, "Ctrl+L", is_open)
        for act in (partial(files.save_lesson, True), files.export_handout, files.export_slides):
            self._add(menu, "", act, "", is_on)

        def name_entries() -> None:
            names = (
                tr("&Start"),
                tr("Lan&guage"),
                tr("&Next Page (or Batch)"),
                tr("&Previous Page (or Batch)"),
                tr("Stage or &Inspector"),
                tr("&Add This View as a Page"),
                tr("Save &Lesson As…"),
                tr("Export as P&DF…"),
                tr("&Export as Slides…"),
            )
            entries = (action for action in menu.actions() if not action.isSeparator())
            for action, name in zip(entries, names, strict=True):
                action.setText(name)
            menu.setTitle(tr("&Lessons"))

        name_entries()
        lessons.changed.connect(name_entries)
        lessons.changed.connect(self._refresh)

    def _help(self, menu: QMenu) -> None:
        window = self._window
        self._add(menu, "&Manual", partial(help.show_manual, window), "F1")
        self._add(menu, "&Keyboard Shortcuts", partial(help.show_shortcuts, window), "Ctrl+/")
        self._add(menu, "&About Batchlens", partial(help.show_about, window)).setMenuRole(
            QAction.MenuRole.AboutRole
        )

    def _fill_presenter_bar(self, whole: QMenu) -> None:
        """What a lecturer needs within reach of the mouse while the menu bar is hidden."""
        window = self._window
        settings, cell, _ = self._panel_switches
        menu = named(menu_button("Men&u", whole), "Menu")
        for button in (
            tool_button("Settings", "Show or hide the settings (Ctrl+1)", settings.trigger),
            tool_button("Cell", "Show or hide the selected cell (Ctrl+2)", cell.trigger),
            menu,
            tool_button("Exit", "End the presentation (F5)", lambda: window.set_presenting(False)),
        ):
            window.workspace.presenter_buttons.addWidget(button)

    def _add(
        self,
        menu: QMenu,
        text: str,
        act: Callable[[], object],
        key: _Shortcut = "",
        when: Callable[[], bool] | None = None,
        is_on: Callable[[], bool] | None = None,
    ) -> QAction:
        """`when` says whether it is enabled, and `is_on` whether it is ticked."""
        action = menu.addAction(text)
        # Or macOS would guess from the text, and move "Settings Panel" into Preferences.
        action.setMenuRole(QAction.MenuRole.NoRole)
        action.setShortcut(QKeySequence(key))
        action.triggered.connect(lambda: act())
        # The window holds it too, so that its key works while the menu bar is hidden.
        self._window.addAction(action)
        if when:
            self._updates.append(lambda: action.setEnabled(when()))
        if is_on:
            action.setCheckable(True)
            self._updates.append(lambda: action.setChecked(is_on()))
        return action

    def _is_open(self, kinds: tuple[Kind, ...] = tuple(Kind)) -> bool:
        feed = self._window.document.feed
        return feed is not None and feed.kind in kinds

    def _refresh(self) -> None:
        for update in self._updates:
            update()


def _listing(menu: QMenu, entries: Callable[[], Entries]) -> None:
    def fill() -> None:
        menu.clear()
        for text, choose in entries():
            action = menu.addAction(without_mnemonic(text))
            action.setMenuRole(QAction.MenuRole.NoRole)
            action.triggered.connect(lambda _=False, choose=choose: choose())
        if menu.isEmpty():
            menu.addAction("None yet").setEnabled(False)

    menu.aboutToShow.connect(fill)
