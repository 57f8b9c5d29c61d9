import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QAccessible, QColor

from batchlens.gui.theme import theme
from batchlens.gui.widgets.row_list import ListColumn, RowList


@pytest.fixture
def table(driver, qtbot):
    table = RowList("Numbers")
    qtbot.addWidget(table)
    table.resize(500, 300)
    table.show()
    return table


def fill(table, count, width=3):
    """Returns the list of all rows that are asked for."""
    asked = []

    def column(index):
        def cells(rows):
            asked.extend(rows)
            return [f"{row}.{index}" for row in rows]

        return ListColumn(f"c{index}", cells, is_number=True)

    table.show_rows([column(index) for index in range(width)], count)
    return asked


@pytest.mark.parametrize("count", [1, 10**7, 3 * 10**8])
def test_the_keys_reach_both_ends_and_only_rows_in_sight_are_read(driver, table, count):
    asked = fill(table, count)
    for key, row in [(Qt.Key.Key_End, count - 1), (Qt.Key.Key_Home, 0)]:
        driver.press(table, key)
        driver.press(table, Qt.Key.Key_Q)
        assert (table.current, table.currentIndex().data()) == (row, f"{row}.1")
        box = table.cell_rect(row, 1)
        assert table.viewport().rect().contains(box)
        drawn = driver.pixels(table.viewport())[box.top(), box.left()]
        assert QColor(*drawn.tolist()).name() == theme().accent
    assert len(asked) < 2000


def test_the_first_column_stays_and_can_be_clicked(driver, qtbot, table):
    fill(table, 50, width=2000)
    pinned = table.verticalHeader().viewport()
    table.go_to(2, 0)
    before = driver.pixels(pinned)
    table.go_to(2, 1500)
    assert table.viewport().rect().contains(table.cell_rect(2, 1500))
    assert len({*map(tuple, before[: table.row_height].reshape(-1, 3))}) > 3
    assert (driver.pixels(pinned)[:100] == before[:100]).all()
    with qtbot.waitSignal(table.chosen) as chosen:
        driver.click(pinned, QPoint(4, table.cell_rect(5, 0).center().y()))
    assert chosen.args == [5, 0]


def test_a_screen_reader_gets_cells_and_their_headings(table):
    fill(table, 10**6)
    reader = QAccessible.queryAccessibleInterface(table)
    assert reader.role() == QAccessible.Role.Table
    assert reader.text(QAccessible.Text.Name) == "Numbers"
    assert [reader.child(n).text(QAccessible.Text.Name) for n in (3, 4, 7)] == ["c2", "0.0", "0.2"]


def test_a_row_is_found_at_once_in_a_table_that_has_changed_shape(driver, table):
    fill(table, 5, width=9)
    table.go_to(4, 8)
    driver.settle()
    fill(table, 100_000, width=2)
    table.go_to(70_000)
    driver.settle()
    assert 70_000 in table.rows_in_sight
