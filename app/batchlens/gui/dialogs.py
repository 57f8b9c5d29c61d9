"""The questions that go with saving."""

from collections.abc import Callable
from pathlib import Path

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


def may_discard(parent: QWidget, what: str, save: Callable[[], bool]) -> bool:
    buttons = _Button.Save | _Button.Discard | _Button.Cancel
    answer = QMessageBox.question(parent, "Batchlens", f"Save the {what}?", buttons, _Button.Save)
    return answer == _Button.Discard or (answer == _Button.Save and save())
