"""The empty window: a place to paste, recent files, and cards for the main jobs and the lessons."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QFont, QIcon, QKeySequence, QShortcut
from PySide6.QtWidgets import QFrame, QLabel, QListWidget, QPlainTextEdit, QScrollArea, QWidget

from batchlens.gui.panels.language_box import LanguageBox
from batchlens.gui.widgets.basics import bolded, heading, label, named
from batchlens.gui.widgets.buttons import button
from batchlens.gui.widgets.card import Card, CardGrid
from batchlens.gui.widgets.layouts import Grown, column, holder, row
from batchlens.teaching.lesson import Lesson
from batchlens.teaching.words import tr
from batchlens_resources import ICONS

Entries = Sequence[tuple[str, Callable[[], object]]]

# In lines of text.
_WIDEST_PAGE, _PASTE_HEIGHT = 72, 6
# Each job's title, note, sample and sketch.
_JOBS = (
    (
        "Text",
        "Tokens, padding and masks",
        "reviews.txt",
        "SabcdS---- SefS------ SaghbijkS- SlcmnS----",
    ),
    (
        "Chats",
        "Templates and what is trained",
        "chats.jsonl",
        "Sabcde.... ....SKKKKK Sfgh...... ...SKKKKKK",
    ),
    (
        "Time series",
        "Windows, gaps and splits",
        "sales.csv",
        "12435Y.... .24356Y... ..43567Y.. ...35679Y.",
    ),
    (
        "Your own batches",
        "What is wrong with them",
        "never-stops.json",
        "abcdefE--- aghE------ aibjklmnE- aocpqE----",
    ),
)
_LESSON_SKETCHES = {
    "order": "abcd .... dcba",
    "shapes": "0246 1357 3579",
    "windows": "XXY.. .XXY. ..XXY",
    "tokens": "a.bcd e.fg. h.ijk",
    "unknown-words": "abUc Udea fgbU",
    "masks": "KKK- KK-- KKKK",
    "dataset": "-abc Xdef -ghi",
    "shuffle": "0369 .... 6093",
    "leakage": "XXXYY XXEEY XXXYY",
    "never-stops": "abE- cE-- defE",
    "chat-templates": "Sab. .SKK Scd.",
    "packing": "aaabb ccddd eeee-",
}
_PADDED_ROWS = "abc- de-- fghi"


class _RecentFiles(QListWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Recent files")
        self.setSpacing(2)
        self.setProperty("isField", True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
        self._entries: Entries = ()
        self.itemClicked.connect(self._choose)
        self.itemActivated.connect(self._choose)

    def show_entries(self, entries: Entries) -> None:
        self._entries = entries
        self.clear()
        self.addItems([text for text, _ in entries])
        if titled := self.parentWidget():
            titled.setVisible(bool(entries))

    def _choose(self) -> None:
        self._entries[self.currentRow()][1]()


class Welcome(QScrollArea):
    # The text in the box.
    pasted = Signal(str)
    # The name of a file among the samples.
    sample_chosen = Signal(str)
    lesson_chosen = Signal(object)
    language_chosen = Signal(str)

    def __init__(self, choose_file: Callable[[], object]) -> None:
        super().__init__(widgetResizable=True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        line = self.fontMetrics().height()
        self.box = named(QPlainTextEdit(tabChangesFocus=True), "Sentences or a tensor")
        self.box.setProperty("isField", True)
        self.box.setPlaceholderText(
            "One sentence on each line, or a tensor as Python prints it:\n"
            "tensor([[5, 8, 2], [7, 2, 0]])"
        )
        self.box.setFixedHeight(_PASTE_HEIGHT * line)
        self.show_button = button(
            "Show the batch", lambda: self.pasted.emit(self.box.toPlainText())
        )
        self.show_button.setProperty("isPrimary", True)
        for keys in "Ctrl+Return", "Ctrl+Enter":
            enter = QShortcut(QKeySequence(keys), self.box, self.show_button.click)
            enter.setContext(Qt.ShortcutContext.WidgetShortcut)
        self.open_button = button("Open a file…", choose_file)
        actions = row(
            self.show_button, self.open_button, label("or drop a file here", muted=True), 1
        )
        self.recent = _RecentFiles()
        self.recent.setFixedHeight(self.box.height() + 6 + self.open_button.sizeHint().height())
        pasting = column(heading("Paste sentences or a tensor"), self.box, actions)
        recent = holder(column(heading("Recent files"), self.recent, 1))
        start = row(Grown(holder(pasting)), Grown(recent), spacing=16)

        self.jobs, self.lessons = CardGrid(), CardGrid()
        self.jobs.show_cards(
            [
                Card(title, sketch, partial(self.sample_chosen.emit, sample), note)
                for title, note, sample, sketch in _JOBS
            ]
        )
        jobs = column(heading("Try a sample"), self.jobs)
        self._lessons_heading, self.language = heading(""), LanguageBox(self.language_chosen.emit)
        lessons = column(row(self._lessons_heading, self.language, 1), self.lessons)
        content = holder(column(1, _masthead(), start, jobs, lessons, 2, spacing=14))
        content.setMaximumWidth(_WIDEST_PAGE * line)
        self.setWidget(holder(row(1, Grown(content, 100), 1, margin=14)))
        self.setFocusProxy(self.box)
        # A dropped file goes to the window, which opens it.
        self.box.setAcceptDrops(False)
        self.box.viewport().setAcceptDrops(False)

    def show_lessons(self, lessons: Sequence[Lesson]) -> None:
        self._lessons_heading.setText(tr("Lessons").upper())
        self.language.show_language(lessons[0].language)
        cards = []
        for number, lesson in enumerate(lessons, 1):
            sketch = _LESSON_SKETCHES.get(lesson.name or "", _PADDED_ROWS)
            start = partial(self.lesson_chosen.emit, lesson)
            cards.append(Card(f"{number}. {lesson.title}", sketch, start))
        self.lessons.show_cards(cards)


def _masthead() -> QWidget:
    logo, title, font = QLabel(), label("Batchlens"), QFont()
    logo.setPixmap(QIcon(str(ICONS / "batchlens.svg")).pixmap(52, 52))
    font.setPointSize(20)
    title.setFont(bolded(font))
    pitch = label("See what your model is fed: tokens, masks, windows and batches.", muted=True)
    return holder(row(logo, column(title, pitch, spacing=0), 1, spacing=12))
