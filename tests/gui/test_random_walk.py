"""A seeded random walk over the real window. WALK_ACTIONS=10000 takes the long one."""

import gc
import importlib
import os
import random
import sys

import psutil
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractScrollArea,
    QApplication,
    QComboBox,
    QFileDialog,
    QInputDialog,
    QLineEdit,
    QMenu,
    QMessageBox,
    QPlainTextEdit,
    QWidget,
)

from batchlens.core.errors import InputError
from batchlens.core.feed import Feed
from batchlens.core.recipe import SETTINGS
from batchlens.gui.tabs import TABS
from batchlens.gui.widgets.figure import Figure
from batchlens.gui.widgets.grid_key import Overview
from batchlens.gui.widgets.passage_overview import PassageOverview
from batchlens.readers.opening import open_feed
from batchlens.readers.stored.lessons import bundled_lessons
from batchlens_resources import SAMPLES
from tests.gui.sources import write_sources

ACTIONS = int(os.environ.get("WALK_ACTIONS", "200"))
SEED = int(os.environ.get("WALK_SEED", "0"))
KEY_NAMES = "Left Right Up Down Home End Plus Minus 0 1 PageDown PageUp F3 F8 Escape Return Space"
KEYS = [getattr(Qt.Key, f"Key_{name}") for name in KEY_NAMES.split()]
TYPED = ["", "3", "the", "<b>&", "مرحبا 字", "{{ messages[0].content }}", "{% if", "-1", "9" * 30]
# They end the walk, open windows of their own, or ask for folders.
LEFT_ALONE = ("Quit", "Manual", "Keyboard Shortcuts", "About Batchlens", "Presentation")
SPECIAL_VALUES = {
    "tokenizer": ["words", "characters", str(SAMPLES / "tokenizer.json")],
    "vocabulary_from": [str(SAMPLES / "cafe.txt")],
    "held_out": [str(SAMPLES / "never-stops.json")],
    "resample": ["2h", "1d"],
    "split": ["0.8,0.2", "0.5,0.25,0.25", "1,0", "3,3"],
}


class Walker:
    def __init__(self, driver, files):
        self.driver, self.window, self.document = driver, driver.window, driver.document
        self.files, self.lessons = files, bundled_lessons()
        self.dice = random.Random(SEED)
        self.seen = set()

    def step(self):
        weights = {
            self.open: 5, self.change: 22, self.document.undo: 6, self.document.redo: 2,
            self.document.cancel: 2, self.switch_view: 16, self.resize: 3, self.click: 12,
            self.press: 12, self.use_control: 14, self.window.files.close: 1, self.start_lesson: 2,
            self.window.files.reload: 1, self.restyle: 1, self.window.copy: 2,
            self.type: 6, self.use_menu: 6, self.teach: 6, self.turn_wheel: 3, self.compare: 1,
        }  # fmt: skip
        self.dice.choices(list(weights), list(weights.values()))[0]()
        QApplication.processEvents()
        if self.window.workspace.isVisible() and self.driver.view():
            self.seen.add(self.document.view_name.partition("/")[0])

    def open(self):
        self.window.files.open(*self.dice.choice(self.files))

    def start_lesson(self):
        lesson = self.dice.choice(self.lessons)
        self.window.lessons.start(lesson, self.dice.randrange(len(lesson.pages)))

    def teach(self):
        player = self.window.lessons
        if player.is_active:
            acts = [
                lambda: self.driver.qtbot.keyClick(self.window.classroom.stage, Qt.Key.Key_Space),
                lambda: player.set_editing(True),
                lambda: player.translate(self.dice.choice(["en", "id", "ru"])),
                player.switch_stage,
            ]
            self.dice.choice(acts)()

    def use_menu(self):
        actions = [a for a in self.window.actions() if a.iconText() not in LEFT_ALONE]
        self.dice.choice(actions).trigger()

    def compare(self):
        self.document.view_requested.emit(f"compare/{self.dice.choice(self.files)[0]}")

    def change(self):
        if feed := self.document.feed:
            fitting = [
                s for s in SETTINGS.values() if set(s.about.kinds) & set(feed.setting_kinds())
            ]
            declared = self.dice.choice(fitting)
            plain = {
                bool: [True, False],
                int: [0, 1, 2, 3, 7, 40, 300],
                float: [0, -9999],
                str: ["<b>"],
            }
            offered = (
                SPECIAL_VALUES.get(declared.name)
                or declared.choices
                or feed.choices().get(declared.name)
            )
            values = [*(offered or plain[declared.item_type]), declared.default]
            self.document.change(**{declared.name: self.dice.choice(values)})

    def switch_view(self):
        if count := len(self.window.workspace.tabs.bar.group_of):
            self.window.workspace.tabs.turn(self.dice.randrange(count))

    def resize(self):
        self.window.resize(self.dice.randrange(500, 1900), self.dice.randrange(400, 1100))

    def restyle(self):
        self.window.set_theme(self.dice.choice(["light", "dark"]))
        self.window.set_presenting(self.dice.random() < 0.3)

    def any_shown(self, *kinds):
        widgets = self.window.centralWidget().findChildren(QWidget)
        shown = [w for w in widgets if isinstance(w, kinds) and w.isVisible() and w.isEnabled()]
        return self.dice.choice(shown) if shown else None

    def type(self):
        if box := self.any_shown(QLineEdit, QPlainTextEdit):
            box.selectAll()
            QApplication.clipboard().setText(self.dice.choice(TYPED))
            box.paste()
            self.driver.qtbot.keyClick(box, Qt.Key.Key_Return)

    def turn_wheel(self):
        if area := self.any_shown(QAbstractScrollArea):
            where, turn = area.rect().center(), QPoint(0, self.dice.choice([-480, 120, 960]))
            keys = self.dice.choice([Qt.NoModifier, Qt.ControlModifier])
            event = QWheelEvent(
                where, where, QPoint(), turn, Qt.NoButton, keys, Qt.NoScrollPhase, False
            )
            QApplication.sendEvent(area.viewport(), event)

    def click(self):
        if area := self.any_shown(QAbstractScrollArea, Figure, Overview, PassageOverview):
            where = QPoint(
                self.dice.randrange(area.width() + 1), self.dice.randrange(area.height() + 1)
            )
            self.driver.qtbot.mouseClick(
                area.childAt(where) or area, Qt.MouseButton.LeftButton, pos=where
            )

    def press(self):
        if area := self.any_shown(QAbstractScrollArea):
            self.driver.qtbot.keyClick(area, self.dice.choice(KEYS))

    def use_control(self):
        control = self.any_shown(QAbstractButton, QComboBox)
        if isinstance(control, QComboBox):
            self.driver.qtbot.keyClick(control, self.dice.choice([Qt.Key.Key_Down, Qt.Key.Key_Up]))
        elif control and not (hasattr(control, "menu") and control.menu()):
            control.click()

    def expect_nothing_stale(self):
        """Once the work is done, the window shows what a fresh start with its recipe gives."""
        self.driver.settle()
        document = self.document
        if document.feed is None:
            return
        try:
            fresh = open_feed(document.source, document.recipe)
            expected = fresh.batch(document.selection.batch).arrays() if fresh.batch_count else {}
        except InputError:
            return
        assert not document.is_provisional
        shown = document.batch.arrays() if document.batch else {}
        assert {name: values.tobytes() for name, values in shown.items()} == {
            name: values.tobytes() for name, values in expected.items()
        }
        for panel in getattr(self.driver.view(), "panels", ()):
            assert panel.field in document.batch.fields


@pytest.fixture
def answered_dialogs(monkeypatch):
    monkeypatch.setattr(QMessageBox, "question", lambda *_: QMessageBox.StandardButton.Discard)
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(SAMPLES / "cafe.txt"), ""))
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: "")
    monkeypatch.setattr(QInputDialog, "exec", lambda _: 1)
    monkeypatch.setattr(QInputDialog, "textValue", lambda _: "a b\n<pad>")
    monkeypatch.setattr(QMessageBox, "exec", lambda _: 0)
    monkeypatch.setattr(QMenu, "exec", lambda *_: None)
    monkeypatch.setattr(QFileDialog, "exec", lambda _: 0)


def test_a_random_walk_raises_nothing_shows_nothing_stale_and_does_not_grow(
    driver, tmp_path, answered_dialogs, monkeypatch
):
    # The larger samples then show their first rows while the rest is read.
    monkeypatch.setattr("batchlens.readers.opening._SLOW_BYTES", 1500)
    monkeypatch.setattr("batchlens.readers.opening._PREVIEW_ROWS", 30)
    (tmp_path / "empty.txt").touch()
    (tmp_path / "markup.txt").write_text('<b> =1+1 "it\'s" <img src=x>\n&amp; <pad> مرحبا 字\n')
    (tmp_path / "shops.csv").write_text(
        "day,shop,sold\n"
        + "".join(
            f"2026-03-{day:02},{shop},{day * 7 % 11}\n" for day in range(13, 29) for shop in "AB"
        )
    )
    plain = [*sorted(SAMPLES.iterdir()), *sorted(tmp_path.iterdir()), tmp_path / "gone"]
    (tmp_path / "kinds").mkdir()
    kinds = list(write_sources(tmp_path / "kinds").values())
    walker = Walker(driver, [*((path, {}) for path in plain), *kinds, *kinds])
    # A library that is first needed late would count as growth.
    for library in ("pyqtgraph", "tokenizers", "chardet", "torch.fx.experimental.symbolic_shapes"):
        importlib.import_module(library)
    sizes = []
    for number in range(1, ACTIONS + 1):
        walker.step()
        if walker.dice.random() < 0.4:
            walker.expect_nothing_stale()
        if number % (ACTIONS // 2) == 0:
            driver.window.files.close()
            driver.open(SAMPLES / "reviews.txt", "probe")
            gc.collect()
            feeds = sum(Feed in type(each).__mro__ for each in gc.get_objects())
            megabytes = psutil.Process().memory_info().rss // 10**6
            sizes.append(
                (len(QApplication.allWidgets()), feeds, sys.getallocatedblocks(), megabytes)
            )
    print(f"widgets, feeds, Python's blocks and megabytes, halfway and at the end: {sizes}")
    widgets, feeds, blocks, megabytes = (late - early for early, late in zip(*sizes, strict=True))
    if ACTIONS >= 3000:
        assert walker.seen == {tab.name for tab in TABS}
    assert widgets <= 30
    assert feeds <= 0
    # PySide keeps a wrapper for each widget that the walker has looked at.
    assert blocks <= 20_000 + 5 * ACTIONS
    # What the allocators hold back swings by about 100 MB either way.
    assert megabytes <= 200
