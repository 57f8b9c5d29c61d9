"""The questions that go with opening and saving."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget

_Button = QMessageBox.StandardButton


def ask_where(
    parent: QWidget, title: str, formats: dict[str, str], name: str, folder: str = ""
) -> Path | None:
    """`formats` gives the name of each suffix."""
    filters = {f"{kind} (*{suffix})": suffix for suffix, kind in formats.items()}
    dialog = QFileDialog(parent, title, folder, ";;".join(filters))
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    # The dialog adds the suffix itself, so that it asks before the right file is replaced.
    dialog.setDefaultSuffix(next(iter(formats)))
    dialog.filterSelected.connect(lambda chosen: dialog.setDefaultSuffix(filters[chosen]))
    dialog.selectFile(name)
    is_accepted = dialog.exec()
    dialog.deleteLater()
    return Path(dialog.selectedFiles()[0]) if is_accepted else None


def confirm(parent: QWidget, question: str, yes: str, no: str) -> bool:
    """Enter and Esc both say no."""
    box = QMessageBox(QMessageBox.Icon.Question, "Batchlens", question, parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    agreed = box.addButton(yes, QMessageBox.ButtonRole.AcceptRole)
    box.setDefaultButton(box.addButton(no, QMessageBox.ButtonRole.RejectRole))
    box.exec()
    box.deleteLater()
    return box.clickedButton() is agreed


def may_discard(parent: QWidget, what: str, save: Callable[[], bool]) -> bool:
    buttons = _Button.Save | _Button.Discard | _Button.Cancel
    answer = QMessageBox.question(parent, "Batchlens", f"Save the {what}?", buttons, _Button.Save)
    return answer == _Button.Discard or (answer == _Button.Save and save())
