import re

import pytest
from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QTextDocument
from PySide6.QtWidgets import QTextBrowser, QWidget

from batchlens.gui.help import Manual, show_shortcuts
from batchlens_resources import MANUAL

Key, Modifier = Qt.Key, Qt.KeyboardModifier
PAGES = {page.name: page.read_text("utf-8") for page in MANUAL.glob("*.md")}


@pytest.fixture
def manual(qtbot):
    dialog = Manual(None)
    qtbot.addWidget(dialog)
    with qtbot.waitActive(dialog):
        dialog.show()
        dialog.activateWindow()
    return dialog


def listed(manual):
    items = map(manual.pages.item, range(manual.pages.count()))
    return [item.text() for item in items if not item.isHidden()]


def test_enter_visits_every_match_of_every_page_and_starts_again(manual, qtbot):
    manual.text.setFocus()
    qtbot.keyClick(manual.text, Key.Key_F, Modifier.ControlModifier)
    assert manual.search.hasFocus()
    qtbot.keyClicks(manual.search, "COLLATOR")

    def place():
        cursor = manual.text.textCursor()
        assert cursor.selectedText().lower() == "collator"
        assert manual.text.viewport().rect().intersects(manual.text.cursorRect())
        return manual.text.source().fileName(), cursor.position()

    wanted = [name for name, text in PAGES.items() for _ in re.findall("(?i)collator", text)]
    visited = []
    for _ in wanted:
        visited.append(place())
        qtbot.keyClick(manual.search, Key.Key_Return)
    assert sorted(name for name, _ in set(visited)) == sorted(wanted)
    assert len(listed(manual)) == len(set(wanted)) > 1
    assert place() == visited[0]
    qtbot.keyClick(manual.search, Key.Key_Return, Modifier.ShiftModifier)
    assert place() == visited[-1]


def test_a_search_without_matches_says_so_and_escape_clears_it(manual, qtbot):
    manual.search.setText("<b>(no such words")
    assert (listed(manual), manual.status.text()) == ([], "No matches")
    qtbot.keyClick(manual.search, Key.Key_Return)
    qtbot.keyClick(manual.search, Key.Key_Escape)
    assert manual.isVisible()
    assert len(listed(manual)) == len(PAGES)


def test_links_and_pictures_stay_inside_the_package():
    targets = {name for text in PAGES.values() for name in re.findall(r"\]\(([^:#)]+)[#)]", text)}
    assert targets
    assert [name for name in targets if ".." in name or not (MANUAL / name).is_file()] == []


def test_a_picture_fits_the_page(manual):
    manual.text.setSource(QUrl.fromLocalFile(MANUAL / "chats.md"))
    kind = QTextDocument.ResourceType.ImageResource.value
    picture = manual.text.document().resource(kind, QUrl("pictures/chat.png"))
    assert 500 < picture.deviceIndependentSize().width() < manual.text.viewport().width()


def test_the_shortcuts_have_the_keys_of_the_menus_and_of_the_views(qtbot):
    window = QWidget()
    qtbot.addWidget(window)
    window.addAction("&Open").setShortcut("F2")
    show_shortcuts(window)
    lines = window.findChild(QTextBrowser).toPlainText().splitlines()
    assert lines[lines.index("F2") + 1] == "Open"
    assert {"Left, Right", "Space", "Alt+M", "F4, Shift+F4"} <= set(lines)
