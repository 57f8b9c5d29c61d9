"""One text of a row: its counts, its overview and its tokens."""

import numpy as np
from PySide6.QtWidgets import QWidget

from batchlens.core.batch.passage import Passage
from batchlens.core.batch.passage_script import Script
from batchlens.gui.widgets.basics import label
from batchlens.gui.widgets.layouts import Grown, column
from batchlens.gui.widgets.passage_overview import PassageOverview
from batchlens.gui.widgets.passage_text import PassageText

# A shorter row can be taken in at a glance.
_FEWEST_FOR_OVERVIEW = 100


class PassagePane(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.title = label(muted=True, wrap=True, shrinks=True)
        self.text = PassageText()
        self.overview = PassageOverview(self.text)
        self.setLayout(column(self.title, self.overview, Grown(self.text)))

    def show_script(self, script: Script, longest: int, is_alone: bool) -> None:
        """`longest` is the most pieces that a text on show has: all are set alike."""
        passage = script.passage
        name, between = passage.field.name, "   " if is_alone else "\n"
        self.title.setText(
            f"{name}  {passage.field.signature()}{between}row {passage.row}: {passage.counts()}"
        )
        self.text.setAccessibleName(f"{name} as text")
        self.text.show_script(script, longest if is_alone else 2 * longest)
        if longest >= _FEWEST_FOR_OVERVIEW:
            self.overview.follow_text()
        else:
            self.overview.hide()
        self.text.scroll_to(_opening_step(passage))


def _opening_step(passage: Passage) -> int:
    if passage.losses is not None:
        return int(np.isnan(passage.losses).argmin())
    if passage.parting and passage.parting.step is not None:
        return passage.parting.step
    return int(passage.trained.argmax())
