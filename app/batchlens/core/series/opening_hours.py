"""Pauses that belong to the calendar of the data: weekends, holidays and nightly closes."""

from dataclasses import dataclass

import numpy as np

from batchlens.core.arrays import Array, Bools, Ints
from batchlens.core.recipe.settings.series import PAUSES
from batchlens.core.series.clock import DAY, HOUR, WEEK

NIGHT, WEEKEND, HOLIDAY = range(1, len(PAUSES))
# More working days than this in a row are lost data, not a holiday.
LONGEST_HOLIDAY = 4
# Pauses of one length are usual once there are this many.
_HABIT = 3
# No calendar has more holidays than these few and this share of its working days.
_FEW_HOLIDAYS, _HOLIDAY_SHARE = 8, 0.1
# A close is part of the timetable when it comes on this share of the days or weeks.
_USUAL_SHARE = 0.3
_RARE_SHARE = 0.05
_SATURDAY = 5


@dataclass(frozen=True, eq=False)
class Pauses:
    """Steps that are longer than usual, by the wall clock, and the data around them."""

    before: Ints
    after: Ints
    # The usual step, or the median if the data keeps no steady pace.
    step: float
    is_steady: bool
    # Wall-clock times from all over the data.
    sample: Ints
    # The first and last time of each series.
    openings: Ints
    endings: Ints

    @property
    def days(self) -> tuple[Array, Array]:
        """The dates on which the pauses begin and end."""
        first, last = ((time // DAY).astype("datetime64[D]") for time in (self.before, self.after))
        return first, last

    @property
    def duration(self) -> float:
        return float((self.endings - self.openings).sum(dtype=np.float64))


def closing_kinds(pauses: Pauses) -> Ints:
    """NIGHT, WEEKEND or HOLIDAY for each pause, or 0 if it is none of them."""
    if pauses.step > 1.25 * DAY:
        return np.zeros(len(pauses.before), np.int64)
    is_open = _open_weekdays(pauses)
    first_day, last_day = pauses.days
    days_missed = np.busday_count(first_day + 1, last_day, weekmask=is_open.tolist()).clip(0)
    holidays = days_missed[days_missed <= LONGEST_HOLIDAY].sum()
    most = _FEW_HOLIDAYS * len(pauses.openings) + _HOLIDAY_SHARE * pauses.duration / DAY
    has_holidays = not is_open.all() and holidays <= most
    only_days_off = days_missed <= (_longest_holiday(last_day, days_missed) if has_holidays else 0)
    kinds = np.where(last_day > first_day + 1, WEEKEND, NIGHT)
    kinds[days_missed > 0] = HOLIDAY
    if pauses.step > 0.75 * DAY:
        return np.where(only_days_off & ~is_open.all(), kinds, 0)
    whole_days = (pauses.before % DAY >= DAY - 1.5 * pauses.step) & (
        pauses.after % DAY < pauses.step
    )
    closes = _keeps_timetable(pauses, DAY) | _is_only_night(pauses)
    if not is_open.all():
        half_days = _is_half_day(pauses, closes, days_missed > 0) & ~closes
        kinds[half_days] = HOLIDAY
        closes |= whole_days | half_days
    over_a_weekend = np.busday_count(first_day, last_day, weekmask="Sat") == 1
    weekly = over_a_weekend & (pauses.after - pauses.before > DAY) & _keeps_timetable(pauses, WEEK)
    return np.where(only_days_off & (closes | weekly), kinds, 0)


def _longest_holiday(last_days: Array, days_missed: Ints) -> int:
    """In working days: one more than the data's other holidays, or as many as keep coming back."""
    longest = 1
    for days in range(2, LONGEST_HOLIDAY + 1):
        is_next = longest == days - 1 and (days_missed == longest).any()
        if is_next or len(np.unique(last_days[days_missed == days])) >= _HABIT:
            longest = days
    return longest


def open_steps(pauses: Pauses) -> Ints:
    """How many steps each pause lasts, counting only the days and hours that usually have rows."""

    def slot(time: Ints) -> Array:
        is_daily = pauses.step > 0.75 * DAY
        return np.zeros(len(time)) if is_daily else np.rint(time % DAY / pauses.step)

    slots = np.unique(slot(pauses.sample))
    days = np.busday_count(*pauses.days, weekmask=_open_weekdays(pauses).tolist())
    before, after = (slots.searchsorted(slot(time)) for time in (pauses.before, pauses.after))
    return np.asarray(days * len(slots) + after - before)


def _open_weekdays(pauses: Pauses) -> Bools:
    """From Monday. An odd Saturday session does not make Saturday a working day."""
    counts = np.bincount((pauses.sample // DAY + 3) % 7, minlength=7)
    is_open = counts > counts.max() * _RARE_SHARE
    shows_habit = (pauses.endings - pauses.openings).max() >= 18 * DAY and len(pauses.before) > 1
    if shows_habit and is_open.sum() >= 3:
        return np.asarray(is_open)
    # In less than three weeks only the commonest weekend is believed, and only if one was seen.
    first_day, last_day = pauses.days
    skipped = np.busday_count(first_day + 1, last_day, weekmask="Sat Sun")
    was_seen = ((skipped == 2) & ((last_day - first_day).astype(np.int64) <= 4)).any()
    rests = was_seen and not is_open[_SATURDAY:].any()
    return np.arange(7) < (_SATURDAY if rests else 7)


def _keeps_timetable(pauses: Pauses, period: int) -> Bools:
    """Which pauses begin and end at the same times as on most other days or weeks."""
    often = max(2, _USUAL_SHARE * pauses.duration / period)
    if not pauses.is_steady:
        is_quiet = _is_always_quiet(pauses, period)
        return np.asarray(is_quiet & (is_quiet.sum() >= often))
    slots = round(period / pauses.step) + 1

    def timetable(close_shift: int, open_shift: int) -> Ints:
        closes = np.rint((pauses.before + close_shift) % period / pauses.step).astype(np.int64)
        opens = np.rint((pauses.after + open_shift) % period / pauses.step).astype(np.int64)
        return np.asarray(closes * slots + opens)

    as_written = timetable(0, 0)
    kinds, counts = np.unique(as_written, return_counts=True)
    usual = kinds[counts >= often]
    keeps = np.isin(as_written, usual)
    if len(usual):
        # Times in UTC move by an hour for the summer, and the move comes at a weekend.
        length = pauses.after - pauses.before
        for shift in (-HOUR, HOUR):
            keeps |= (length > 4 * HOUR) & np.isin(timetable(shift, shift), usual)
            moved = np.isin(timetable(shift, 0), usual) | np.isin(timetable(0, shift), usual)
            keeps |= (length > 1.5 * DAY) & moved & _is_changing_season(pauses.after)
    return keeps & _is_always_quiet(pauses, period) if keeps.any() else keeps


def _is_always_quiet(pauses: Pauses, period: int) -> Bools:
    """Which pauses lie at a time of the day or week for which other days have no rows either."""
    times = np.sort(pauses.sample % period)
    times = np.concatenate([times, times + period])
    # Only the middle half counts, which leaves room for the hour of summer time.
    half = (pauses.after - pauses.before) % period // 2
    begins = (pauses.before + half // 2) % period
    inside = np.searchsorted(times, begins + half) - np.searchsorted(times, begins)
    return np.asarray(inside <= _RARE_SHARE * len(pauses.sample) * half / period)


def _is_changing_season(time: Ints) -> Bools:
    month = time.astype("datetime64[us]").astype("datetime64[M]").astype(np.int64) % 12 + 1
    return np.isin(month, (3, 4, 9, 10, 11))


def _is_only_night(pauses: Pauses) -> Bools:
    """Two daytime sessions show their hours by where the data itself begins and ends."""
    opens, closes = pauses.openings[0] % DAY, pauses.endings[0] % DAY
    same_hours = (pauses.after % DAY == opens) & (pauses.before % DAY == closes)
    return np.asarray(same_hours & (6 * HOUR <= opens < 12 * HOUR < closes <= 22 * HOUR))


def _is_half_day(pauses: Pauses, closes: Bools, has_holiday: Bools) -> Bools:
    """An early close on the day before or after a holiday, with the usual opening after it."""
    opens_as_usual = np.isin(pauses.after % DAY, pauses.after[closes] % DAY)
    follows_holiday = np.isin(pauses.before // DAY, pauses.after[has_holiday] // DAY)
    overnight = pauses.after // DAY > pauses.before // DAY
    return np.asarray(opens_as_usual & overnight & (has_holiday | follows_holiday))
