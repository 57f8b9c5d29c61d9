"""Previous, a number to type, next."""

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QSpinBox, QWidget

from batchlens.gui.widgets.basics import named
from batchlens.gui.widgets.buttons import icon_button
from batchlens.gui.widgets.layouts import row


class Counter(QWidget):
    # The user chose this number.
    chosen = Signal(int)

    def __init__(self, noun: str) -> None:
        super().__init__()
        self.number = named(QSpinBox(prefix=f"{noun} "), noun)
        self.number.setKeyboardTracking(False)
        self.number.setButtonSymbols(QSpinBox.ButtonSymbols.NoButtons)
        self.number.valueChanged.connect(self.chosen)
        self.previous = icon_button("chevron-left", f"Previous {noun}", self.number.stepDown)
        self.next = icon_button("chevron-right", f"Next {noun}", self.number.stepUp)
        self.line = row(self.previous, self.number, self.next, spacing=3)
        self.setLayout(self.line)

    def show_number(self, number: int, numbers: range) -> None:
        with QSignalBlocker(self.number):
            self.number.setRange(numbers.start, max(numbers.stop - 1, numbers.start))
            self.number.setValue(number)
        self.setEnabled(len(numbers) > 1)
