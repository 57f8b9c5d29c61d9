"""One editor for each type of setting."""

from collections.abc import Sequence
from html import escape
from typing import Any

from PySide6.QtCore import QEvent, QObject, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QAction, QKeyEvent, QKeySequence, QMouseEvent
from PySide6.QtWidgets import (
    QAbstractSpinBox,
    QCheckBox,
    QComboBox,
    QFileDialog,
    QLineEdit,
    QMenu,
    QPushButton,
    QSizePolicy,
    QStyleOptionComboBox,
    QWidget,
)

from batchlens.core.recipe.settings.declaration import Setting
from batchlens.gui.widgets.basics import entries_of
from batchlens.gui.widgets.buttons import without_mnemonic
from batchlens.gui.widgets.layouts import row

_TYPING_PAUSE_MS = 600
# More letters than fit on a button; measuring thousands of names is slow.
_MOST_SHOWN = 300
# Choices whose option names are not what the field calls them.
_PLAIN_WORDS = {"code-point": "alphabetical", "first-seen": "first seen"}
_BROWSE = "Choose a file…"


class Editor(QWidget):
    """`edited` carries what the user chose, unchecked; `show_value` never emits it."""

    edited = Signal(object)

    def __init__(self, declared: Setting, control: QWidget) -> None:
        super().__init__()
        self.declared, self.control = declared, control
        control.setAccessibleName(declared.about.label)
        control.setAccessibleDescription(declared.about.help)
        help = f"{declared.option}: {declared.about.help}"
        control.setToolTip(f"<p>{escape(help)}</p>")
        control.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        control.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        control.installEventFilter(self)
        self.setLayout(row(control))
        self.setFocusProxy(control)

    def sizeHint(self) -> QSize:
        return QSize(self.fontMetrics().horizontalAdvance("0") * 12, super().sizeHint().height())

    def show_value(self, value: Any, automatic: str | None, choices: Sequence[str]) -> None:
        """`automatic` is what the setting came to, if it is unset."""
        raise NotImplementedError

    def unset_text(self, automatic: str | None) -> str:
        unset = self.declared.about.unset
        needs_mark = automatic and unset == "auto" and not automatic.endswith(")")
        return f"{automatic} (auto)" if needs_mark else automatic or unset

    def eventFilter(self, _watched: QObject, event: QEvent) -> bool:
        # Scrolling the form must not change whichever setting passes under the pointer.
        if event.type() == QEvent.Type.Wheel and not self.control.hasFocus():
            event.ignore()
            return True
        return False


class Switch(Editor):
    def __init__(self, declared: Setting) -> None:
        self._box = QCheckBox(declared.about.label)
        super().__init__(declared, self._box)
        self._box.clicked.connect(lambda: self.edited.emit(self._box.isChecked()))

    def sizeHint(self) -> QSize:
        return self._box.sizeHint()

    def show_value(self, value: Any, automatic: str | None, choices: Sequence[str]) -> None:
        self._box.setChecked(value)


class _ElidingBox(QComboBox):
    def initStyleOption(self, option: QStyleOptionComboBox) -> None:
        super().initStyleOption(option)
        option.currentText = _fitted(self, option.currentText)


def _fitted(field: QWidget, text: str) -> str:
    """To the room that its arrow leaves."""
    room = field.width() - 30
    return field.fontMetrics().elidedText(text[:_MOST_SHOWN], Qt.TextElideMode.ElideRight, room)


class Choice(Editor):
    def __init__(self, declared: Setting) -> None:
        self._box = _ElidingBox()
        super().__init__(declared, self._box)
        self._box.activated.connect(lambda: self.edited.emit(self._box.currentData()))

    def show_value(self, value: Any, automatic: str | None, choices: Sequence[str]) -> None:
        entries: dict[Any, str] = (
            {None: self.unset_text(automatic)} if self.declared.optional else {}
        )
        if self.declared.item_type is bool:
            entries |= {True: "yes", False: "no"}
        entries |= {choice: choice for choice in choices or self.declared.choices}
        if self.declared.choices:
            entries |= {name: words for name, words in _PLAIN_WORDS.items() if name in entries}
        entries.setdefault(value, str(value))
        if entries_of(self._box) != list(entries.values()):
            self._box.clear()
            for data, text in entries.items():
                self._box.addItem(text, data)
            self._box.view().setMinimumWidth(min(self._box.view().sizeHintForColumn(0) + 30, 500))
        self._box.setCurrentIndex(list(entries).index(value))


class _Typed(Editor):
    """Applies on Enter or on leaving the field. Empty means unset."""

    def __init__(self, declared: Setting, line: QLineEdit, control: QWidget) -> None:
        super().__init__(declared, control)
        self._line, self._shown = line, ""
        line.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        # With nothing half typed, Undo and Redo are the window's: they take back the setting.
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.ShortcutOverride:
            keys = (QKeySequence.StandardKey.Undo, QKeySequence.StandardKey.Redo)
            if any(map(event.matches, keys)):
                return not self._line.isModified()
            # On X11 a field would take Ctrl+E, which exports, to mean End.
            return QKeySequence(event.keyCombination()) == QKeySequence("Ctrl+E")
        return super().eventFilter(watched, event)

    def commit(self) -> None:
        self._line.setModified(False)
        if self._line.text() != self._shown:
            text = self._line.text()
            self.edited.emit((text if text.isspace() else text.strip()) or self.declared.default)

    def show_value(self, value: Any, automatic: str | None, choices: Sequence[str]) -> None:
        items = value if self.declared.many else () if value is None else (value,)
        self._shown = ",".join(
            str(item).removesuffix(".0" if isinstance(item, float) else "") for item in items
        )
        self._line.setPlaceholderText(self.unset_text(automatic))
        if not self._line.isModified() and self._line.text() != self._shown:
            self._line.setText(self._shown)


class Text(_Typed):
    def __init__(self, declared: Setting) -> None:
        line = QLineEdit()
        super().__init__(declared, line, line)
        line.editingFinished.connect(self.commit)


class PathOrName(_Typed):
    """A file to browse for, or a name to choose or type."""

    def __init__(self, declared: Setting) -> None:
        self._box = QComboBox(editable=True, insertPolicy=QComboBox.InsertPolicy.NoInsert)
        line = self._box.lineEdit()
        assert line is not None
        super().__init__(declared, line, self._box)
        line.editingFinished.connect(self.commit)
        self._box.activated.connect(self.commit)

    def show_value(self, value: Any, automatic: str | None, choices: Sequence[str]) -> None:
        entries = [*choices, _BROWSE]
        if entries_of(self._box) != entries:
            self._box.clear()
            self._box.addItems(entries)
            self._box.setCurrentIndex(-1)
        super().show_value(value, automatic, choices)

    def commit(self) -> None:
        if self._line.text() != _BROWSE:
            super().commit()
            return
        self._line.setText(self._shown)
        if path := QFileDialog.getOpenFileName(self, self.declared.about.label)[0]:
            self.edited.emit(path)


class _Stepper(QAbstractSpinBox):
    stepped = Signal(int)

    def stepBy(self, steps: int) -> None:
        self.stepped.emit(steps)

    def stepEnabled(self) -> QAbstractSpinBox.StepEnabledFlag:
        flag = QAbstractSpinBox.StepEnabledFlag
        return flag.StepUpEnabled | flag.StepDownEnabled


class Count(_Typed):
    def __init__(self, declared: Setting) -> None:
        stepper = _Stepper()
        super().__init__(declared, stepper.lineEdit(), stepper)
        self._automatic: str | None = None
        self._pause = QTimer(self, singleShot=True, interval=_TYPING_PAUSE_MS)
        self._pause.timeout.connect(self._commit_if_whole)
        self._line.textEdited.connect(lambda: self._pause.start())
        stepper.editingFinished.connect(self.commit)
        stepper.stepped.connect(self._step)

    def show_value(self, value: Any, automatic: str | None, choices: Sequence[str]) -> None:
        self._automatic = automatic
        super().show_value(value, automatic, choices)

    def _commit_if_whole(self) -> None:
        if self._line.text().isdecimal():
            self.commit()

    def _step(self, by: int) -> None:
        start = self._line.text() or self._automatic or ""
        lowest = self.declared.about.minimum
        start = start.partition(" ")[0].replace(",", "")  # "50,256 (tokenizer)"
        value = int(start) + by if start.removeprefix("-").isdecimal() else int(lowest or 0)
        self._line.setModified(False)
        if lowest is None or value >= lowest:
            self.edited.emit(value)
        elif self.declared.optional:
            self.edited.emit(None)


class _StayOpenMenu(QMenu):
    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        action = self.actionAt(event.position().toPoint())
        if action and action.isCheckable():
            action.trigger()
        else:
            super().mouseReleaseEvent(event)


class Several(Editor):
    """Any number of the offered choices, such as columns."""

    def __init__(self, declared: Setting) -> None:
        self._button = QPushButton()
        self._button.setProperty("isField", True)
        super().__init__(declared, self._button)
        self._value: Sequence[str] = ()
        self._automatic: str | None = None
        self._choices: Sequence[str] = ()
        self._text = ""
        self.menu = _StayOpenMenu(self)
        self.menu.setStyleSheet("QMenu { menu-scrollable: 1; }")
        self.menu.aboutToShow.connect(self._fill)
        self.menu.triggered.connect(self._toggle)
        self._button.setMenu(self.menu)

    def show_value(self, value: Any, automatic: str | None, choices: Sequence[str]) -> None:
        self._value, self._automatic, self._choices = value, automatic, choices
        self._text = ", ".join(value) or self.unset_text(automatic)
        self._button.setAccessibleDescription(self._text)
        self.resizeEvent(None)
        self._tick()

    @property
    def _chosen(self) -> Sequence[str]:
        listed = set((self._automatic or "").split(", "))
        return self._value or [c for c in self._choices if listed.issuperset(c.split(", "))]

    def _tick(self) -> None:
        chosen = {*self._chosen} if self.menu.actions() else ()
        for action in self.menu.actions():
            action.setChecked(action.data() in chosen)

    def resizeEvent(self, _event: object) -> None:
        # A style sheet's padding does not reach the text of a button with a menu.
        self._button.setText(without_mnemonic(_fitted(self, f" {self._text}")))

    def _fill(self) -> None:
        self.menu.clear()
        self.menu.addAction(self.declared.about.unset.capitalize())
        self.menu.addSeparator()
        for choice in self._choices:
            action = self.menu.addAction(without_mnemonic(choice))
            action.setData(choice)
            action.setCheckable(True)
        self._tick()

    def _toggle(self, action: QAction) -> None:
        name = action.data()
        others = [choice for choice in self._chosen if choice not in (name, "none")]
        if name in (None, "none"):
            self.edited.emit([name] if action.isChecked() else [])
        else:
            self.edited.emit([*others, name] if action.isChecked() else others)


def editor_type(
    declared: Setting, has_choices: bool
) -> type[Switch | Choice | Text | PathOrName | Count | Several]:
    if declared.about.is_path:
        return PathOrName
    if declared.many:
        return Several if has_choices else Text
    if declared.item_type is bool:
        return Choice if declared.optional else Switch
    if declared.choices or has_choices:
        return Choice
    return Count if declared.item_type is int else Text
