import numpy as np
import pandas as pd


def test_the_source_view_lists_codes_and_switches_each(driver, tmp_path):
    readings = np.random.default_rng(0).uniform(0, 400, (60, 2)).round(1)
    readings[[5, 30], 0], readings[9, 1] = -9999, 999
    path = tmp_path / "river.csv"
    days = pd.date_range("2024-01-01", periods=60, name="day")
    pd.DataFrame(readings, days, ["level", "flow"]).to_csv(path)
    codes = driver.open(path, "source").codes
    assert [codes.table.texts(row) for row in range(codes.table.count)] == [
        ["level", "-9999", "2", "missing"],
        ["flow", "999", "1", "a reading"],
    ]

    def missing_after_switching(row):
        driver.click(codes.table.viewport(), codes.table.cell_rect(row, 0).center())
        driver.click(codes.switch)
        return [column.missing for column in driver.document.feed.table.columns.values()]

    assert missing_after_switching(1) == [2, 1]
    assert missing_after_switching(0) == [0, 1]
    assert codes.switch.text() == "Treat as missing"
    assert missing_after_switching(0) == [2, 1]


def test_the_ledger_counts_pauses_until_they_are_gaps(driver, tmp_path):
    days = pd.bdate_range("2024-01-01", periods=30, name="day").delete(7)
    path = tmp_path / "prices.csv"
    pd.DataFrame({"close": np.arange(29) % 7 + 0.5}, days).to_csv(path)
    ledger = driver.open(path, "windows", window=2, horizon=0).ledger
    assert ledger.pauses.text().endswith("5 weekends in 5 windows, 1 holiday in 1 window")
    ledger = driver.open(path, "windows", window=2, horizon=0, longest_pause="none").ledger
    assert (ledger.pauses.isVisible(), ledger.kept.text()) == (False, "= 22 kept")
