"""The settings form, made from the declarations. It shows only what fits the open data."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtWidgets import QFormLayout, QToolButton, QWidget

from batchlens.core.errors import InputError
from batchlens.core.feed import Feed
from batchlens.core.recipe import SECTIONS, SETTINGS, Recipe
from batchlens.core.recipe.settings.declaration import Setting
from batchlens.gui.widgets.basics import heading, label
from batchlens.gui.widgets.buttons import link_button
from batchlens.gui.widgets.editors import Editor, Switch, editor_type
from batchlens.gui.widgets.layouts import holder, row
from batchlens.state.document import Document


class SettingsForm(QWidget):
    def __init__(
        self,
        document: Document,
        sections: Sequence[str],
        *,
        headings: bool = True,
        without: Sequence[str] = (),
    ) -> None:
        super().__init__()
        self._document, self._has_headings = document, headings
        self._settings = [
            declared
            for section in sections
            for declared in SETTINGS.values()
            if declared.section == section and declared.name not in without
        ]
        self.editors: dict[str, Editor] = {}
        # Beside the heading of each section that has rare settings.
        self.unfolders: dict[str, QToolButton] = {}
        self._unfolded: set[str] = set()
        self._form = QFormLayout(self)
        self._form.setContentsMargins(0, 0, 0, 0)
        self._form.setVerticalSpacing(4)
        self._form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        self._built_for: object = None
        document.recipe_changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        feed, recipe = self._document.feed, self._document.recipe
        if feed is None:
            return
        choices, resolved, unused = feed.choices(), feed.resolved(), feed.unused_settings()
        wanted = {
            declared.name: editor_type(declared, bool(choices.get(declared.name)))
            for declared in self._settings
            if _fits(declared, feed) and declared.name not in unused
        }
        if wanted != self._built_for:
            self._built_for = wanted
            self._build([kind(SETTINGS[name]) for name, kind in wanted.items()])
        for name, editor in self.editors.items():
            value = recipe.value(name)
            automatic = resolved.get(name) if value in (None, ()) else None
            editor.show_value(value, automatic, choices.get(name, ()))
            # A saved dataset has parts without any split being set.
            has_parts = name == "part" and len(choices.get(name, ())) > 1
            is_open = editor.declared.section in self._unfolded or not self._has_headings
            is_shown = has_parts or _is_in_use(editor.declared, recipe, is_open)
            self._form.setRowVisible(editor, is_shown)
        for section, button in self.unfolders.items():
            button.setText("less" if section in self._unfolded else "more")

    def _build(self, editors: list[Editor]) -> None:
        while self._form.rowCount():
            taken = self._form.takeRow(0)
            for item in (taken.labelItem, taken.fieldItem):
                if item and (widget := item.widget()):
                    widget.blockSignals(True)
                    widget.hide()
                    widget.deleteLater()
        self.editors = {editor.declared.name: editor for editor in editors}
        self.unfolders, section = {}, None
        with_rare = {editor.declared.section for editor in editors if editor.declared.about.is_rare}
        for editor in editors:
            declared = editor.declared
            if self._has_headings and declared.section != section:
                self._form.addRow(
                    title := self._title(declared.section, declared.section in with_rare)
                )
                title.setContentsMargins(0, 12 if section else 0, 0, 0)
                section = declared.section
            editor.edited.connect(partial(self._apply, declared.name))
            if isinstance(editor, Switch):
                self._form.addRow(editor)
            else:
                self._form.addRow(label(declared.about.label), editor)

    def _title(self, section: str, has_rare: bool) -> QWidget:
        name = SECTIONS[section].TITLE
        if not has_rare:
            return heading(name)
        button = link_button(
            "more", f"More or fewer settings: {name}", partial(self._unfold, section)
        )
        self.unfolders[section] = button
        return holder(row(heading(name), 1, button))

    def _unfold(self, section: str) -> None:
        self._unfolded ^= {section}
        self._refresh()

    def _apply(self, name: str, value: object) -> None:
        declared = SETTINGS[name]
        try:
            declared.parse(value)
        except InputError as error:
            self._document.refuse(InputError(f"{error} ({declared.about.help})"))
            self._refresh()
        else:
            self._document.change(**{name: value})


def _fits(declared: Setting, feed: Feed) -> bool:
    return any(kind in declared.about.kinds for kind in feed.setting_kinds())


def _is_in_use(declared: Setting, recipe: Recipe, is_unfolded: bool) -> bool:
    shown_if = declared.about.shown_if
    is_set = recipe.value(declared.name) != declared.default
    has_use = shown_if is None or shown_if(getattr(recipe, declared.section))
    return is_set or (has_use and (is_unfolded or not declared.about.is_rare))
