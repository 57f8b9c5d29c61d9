from datetime import UTC, datetime

import pytest

from batchlens.gui.widgets.plot_ruler import calendar_ticks, clock_ticks, number_ticks


@pytest.mark.parametrize(
    ("left", "right", "labels"),
    [
        ("1968-03-01", "1991-01-01", ["1970", "1975", "1980", "1985", "1990"]),
        ("2025-10-15", "2026-03-02", ["Nov", "Dec", "2026", "Feb", "Mar"]),
        ("2026-02-28T13:00", "2026-03-01T13:00", ["18:00", "1 Mar", "06:00", "12:00"]),
    ],
)
def test_calendar_ticks(left, right, labels):
    left, right = (
        datetime.fromisoformat(end).replace(tzinfo=UTC).timestamp() for end in (left, right)
    )
    positions, found = calendar_ticks(left, right, (right - left) / 6)
    assert found == labels
    assert left <= positions.min() < positions.max() <= right


def test_number_ticks():
    assert number_ticks(-100, 4200, 1500)[1] == ["0", "2,000", "4,000"]
    assert number_ticks(0.05, 0.5, 0.15)[1] == ["0.2", "0.4"]


def test_times_of_day_are_not_shown_as_seconds():
    assert clock_ticks(82_000, 90_000, 3000)[1] == ["23:00", "24:00", "25:00"]
    assert clock_ticks(3599.9, 3601.2, 0.4)[1] == ["01:00:00", "01:00:00.5", "01:00:01"]
