import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QPushButton

from batchlens.gui.theme import theme

GAUGE = (
    "River gauge;\nday;depth\n"
    + "".join(f"{day}.07.2025;{'dry' if day == 27 else f'{day},5'}\n" for day in range(28, 16, -1))
    + "Total;1\n"
)


@pytest.fixture
def saved(tmp_path):
    def save(text, name="data.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return save


def click_cell(driver, table, row, column=1):
    driver.click(table.viewport(), table.cell_rect(row, column).center())


def cell_pixels(driver, table, row, column):
    box = table.cell_rect(row, column)
    return driver.pixels(table.viewport())[box.top() : box.bottom(), box.left() + 2 : box.right()]


def test_source_marks_its_lines_and_lists_what_was_left_out(driver, saved):
    view = driver.open(saved(GAUGE), "source")
    assert (
        view.summary.text() == "Read as table with 2 columns. 2 lines skipped, 1 cell unreadable."
    )
    assert [view.preview.texts(row) for row in range(4)] == [
        ["1", "skipped", "River gauge;"],
        ["2", "header", "day;depth"],
        ["3", "", "28.07.2025;28,5"],
        ["4", "unreadable cell", "27.07.2025;dry"],
    ]
    assert len({tuple(cell_pixels(driver, view.preview, row, 2)[0, -1]) for row in range(4)}) == 4
    assert [view.left_out.texts(row) for row in range(view.left_out.count)] == [
        ["4", "no number in depth", "dry"],
        ["1", "above the table", "River gauge;"],
        ["15", "totals", "Total;1"],
    ]
    assert view.form.editors["separator"].control.currentText() == "semicolon (auto)"
    click_cell(driver, view.left_out, 2)
    assert view.preview.current == 14
    driver.press(view.left_out, Qt.Key.Key_Return)
    assert driver.view().status.text() == "Line 15 was skipped: totals."


def test_a_line_of_the_preview_becomes_the_header(driver, saved):
    view = driver.open(saved("10,20\n" + "1.5,2\n3.5,4\n" * 4), "source")
    assert list(driver.document.feed.table.columns) == ["column 1", "column 2"]
    click_cell(driver, view.preview, 0)
    driver.click(view.header_button)
    assert list(driver.document.feed.table.columns) == ["10", "20"]
    assert view.preview.texts(0) == ["1", "header", "10,20"]


def test_the_window_asks_for_the_date_order(driver, saved):
    driver.open(saved("day,v\n02/03/2025,1\n05/04/2025,3\n06/09/2025,2\n11/10/2025,7\n"))
    buttons = {b.text(): b for b in driver.window.findChildren(QPushButton) if b.isVisible()}
    driver.click(buttons["Month first: 3 February 2025"])
    assert driver.view("data").table.texts(0) == ["2", "2025-02-03", "1"]


def test_series_rows_and_windows_follow_each_other(driver, saved):
    view = driver.open(saved(GAUGE), "data", window=3)
    table, document = view.table, driver.document
    assert [table.texts(row) for row in (0, 1)] == [
        ["3", "2025-07-28", "28.5"],
        ["4", "2025-07-27", "⚠ dry"],
    ]
    click_cell(driver, table, 8, 2)
    chosen = document.selection
    assert (
        document.batch.named(chosen.field).values[chosen.row, chosen.step, chosen.feature] == 20.5
    )
    document.select(row=0, step=0, field="y")
    driver.settle()
    assert table.texts(table.current)[1] == "2025-07-20"
    backgrounds = [tuple(cell_pixels(driver, table, row, 1)[0, -1]) for row in range(7, 12)]
    canvas, accent = (QColor(colour).getRgb()[:3] for colour in (theme().canvas, theme().accent))
    assert backgrounds[:2] == [canvas, accent]
    assert len(set(backgrounds[2:]) - {canvas, accent}) == 1
    click_cell(driver, table, 1)
    assert (document.selection.row, view.status.text()) == (
        None,
        "Line 4 is in no batch of the train part.",
    )


def test_text_rows_by_key_and_by_line_number(driver, saved, qtbot):
    lines = "".join(f"line number {number}\n\n" for number in range(50_000))
    view = driver.open(saved(lines, "a.txt"), "data", batch_size=10)
    driver.press(view.table, Qt.Key.Key_End)
    assert (driver.document.selection.batch, driver.document.selection.row) == (4999, 9)
    assert view.copy_text() == "99,999\t3\tline number 49999"
    qtbot.keyClicks(view.line_box, "47")
    driver.press(view.line_box, Qt.Key.Key_Return)
    assert view.status.text() == "Line 47 is in row 3 of batch 3."
    assert view.table.current in view.table.rows_in_sight
    driver.document.select(batch=100, row=2)
    driver.settle()
    assert view.table.texts(view.table.current)[-1] == "line number 1002"
    driver.press(view.table, Qt.Key.Key_Return)
    assert driver.document.view_name.startswith("batch")


def test_right_to_left_text_starts_at_the_right(driver, saved):
    table = driver.open(saved("good morning\nصباح الخير\n", "a.txt"), "data").table
    latin, arabic = (cell_pixels(driver, table, row, 2).min(axis=(0, 2)) < 150 for row in (0, 1))
    assert np.flatnonzero(latin).max() < len(latin) / 2 < np.flatnonzero(arabic).min()


def test_with_time_across_the_header_each_value_leads_to_its_own_step(driver, saved):
    path = saved("town,2001,2002,2003,2004,2005,2006\nAsh,1,2,3,4,5,6\nElm,7,8,oops,10,11,12\n")
    view = driver.open(path, "data", window=2, horizon=0, fill="mask")
    click_cell(driver, view.table, 4)
    document = driver.document
    selected = document.selection
    assert document.batch.named("x").values[selected.row, selected.step].tolist() == [5]
    unreadable = next(f for f in document.report.findings if f.code == "unreadable-cells")
    assert [place.series_rows for place in unreadable.places] == [(8, 9)]


def test_what_a_folder_left_out_is_listed_with_its_file(driver, saved, tmp_path):
    (tmp_path / "months").mkdir()
    for month, bad_day, last in [(5, 9, ""), (6, 4, "Total,1\n")]:
        days = (
            f"2025-0{month}-{d:02},{'dry' if d == bad_day else d + 0.5}\n" for d in range(1, 29)
        )
        saved("day,depth\n" + "".join(days) + last, f"months/{month}.csv")
    view = driver.open(tmp_path / "months", "source")
    assert [view.left_out.texts(row)[:3] for row in range(view.left_out.count)] == [
        ["5.csv", "10", "no number in depth"],
        ["6.csv", "5", "no number in depth"],
        ["6.csv", "30", "totals"],
    ]
    assert view.preview_title.text() == "First lines of 5.csv, as they are"
    assert [view.preview.texts(row)[1] for row in (4, 9)] == ["", "unreadable cell"]
    click_cell(driver, view.left_out, 1)
    assert view.preview.current is None
