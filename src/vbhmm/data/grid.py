"""Find the regular grid on which times lie, so that its holes can become gaps.

Times are numbered by each calendar that suits them: months, weekdays, days, or their own value.
They lie on a grid if those numbers advance by multiples of one step, and mostly by just one.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from vbhmm.common.arrays import Flags, Ints

_JITTER = 0.1  # of a step; it covers months written as 1990.08 and 1990.17, and a logger's delays
_STEPS_TO_SHOW_JITTER, _ROUNDING = 3, 1e-6  # with fewer, any times would fit some grid
# Beyond these, the fit would spend its time on gaps, and the times only order the steps.
_GAPS_PER_STEP, _GAPS_ALWAYS_ALLOWED, _MOST_GAPS = 10, 10_000, 10_000_000
_HOUR, _DAY, _MONTH = np.timedelta64(1, "h"), np.timedelta64(1, "D"), np.timedelta64(1, "M")
_DAYS_OF_DRIFT = 4  # a month's first or last working day moves by so many
_DAYS_TO_SHOW_A_WEEK = 28  # of a working week other than Monday to Friday
_MONDAY = np.datetime64("1970-01-05")

# From the given step before a hole and a number in the calendar, to the hole's time.
TimeOf = Callable[[Ints, np.ndarray], np.ndarray]


class Grid(NamedTuple):
    places: Ints  # of the given steps among all steps, end to end
    lengths: Ints  # holes included
    times: np.ndarray  # of all steps

    @property
    def n_holes(self) -> int:
        return len(self.times) - len(self.places)

    def filled(self, values: np.ndarray, gap: Any) -> np.ndarray:
        """A value for each given step, spread over all steps with `gap` in the holes."""
        if not self.n_holes:
            return values
        spread = np.full(len(self.times), gap, values.dtype)
        spread[self.places] = values
        return spread


def regular_grid(times: np.ndarray, lengths: Ints) -> Grid | None:
    """The grid of these numbers, datetime64 or timedelta64, which are given end to end.

    None means that they only order the steps: they are uneven, tied or not rising within a
    sequence, or nearly all of the grid would be holes. No sequence grows at its ends.
    """
    if len(times) == len(lengths) and _are_times(times):
        return Grid(np.arange(len(times)), lengths, times)
    found = _numbered(times, lengths)
    return None if found is None else _with_holes(times, lengths, *found)


def coming(times: np.ndarray, lengths: Ints, horizon: int) -> np.ndarray | None:
    """The next times on the grid, if there is one, for each sequence in turn."""
    if (found := _numbered(times, lengths)) is None:
        return None
    (places, numbers, time_of), last = found, lengths.cumsum() - 1
    first = last - lengths + 1
    step = (numbers[last] - numbers[first]).sum(dtype=float) / (places[last] - places[first]).sum()
    before, ahead = np.repeat(last, horizon), np.tile(np.arange(horizon) + 1, len(last))
    return time_of(before, _advanced(numbers[before], step * ahead, step)).astype(times.dtype)


def _are_times(times: np.ndarray) -> bool:
    return times.dtype.kind in "iufMm" and bool(np.isfinite(times).all())


def _numbered(times: np.ndarray, lengths: Ints) -> tuple[Ints, np.ndarray, TimeOf] | None:
    """Each step's place on the grid, and its number in the calendar of that grid."""
    is_move = np.ones(len(times) - 1, dtype=bool)  # from a step to the next of its sequence
    is_move[lengths.cumsum()[:-1] - 1] = False
    if not (_are_times(times) and is_move.any() and (times[1:] > times[:-1])[is_move].all()):
        return None
    for numbers, time_of in _calendars(times, is_move):
        if (strides := _strides(np.diff(numbers)[is_move].astype(float))) is not None:
            advances = np.ones(len(times), np.int64)
            advances[1:][is_move] = strides
            return advances.cumsum() - 1, numbers, time_of
    return None


def _advanced(numbers: np.ndarray, ahead: np.ndarray, step: float) -> np.ndarray:
    if numbers.dtype.kind == "f":  # 0.3, and not 0.30000000000000004
        return np.round(numbers + ahead, 6 - int(np.log10(step)))
    return numbers + np.rint(ahead).astype(numbers.dtype)


def _strides(differences: np.ndarray) -> Ints | None:
    """How many steps of the grid each difference spans, if there is a grid."""
    if (least := differences.min()) <= differences.max() / (2 * _MOST_GAPS):
        return None
    strides = np.rint(differences / differences[differences < 1.5 * least].mean())
    n_gaps, allowed = (strides - 1).sum(), _GAPS_PER_STEP * len(strides)
    if n_gaps > np.clip(allowed, _GAPS_ALWAYS_ALLOWED, _MOST_GAPS):
        return None
    step = differences.sum() / strides.sum()
    uses = np.bincount(strides.astype(np.intp))
    tolerance = _JITTER if uses[1] >= _STEPS_TO_SHOW_JITTER or not n_gaps else _ROUNDING
    if np.abs(differences - strides * step).max() > tolerance * step:
        return None
    # Events at random times are multiples of the clock's resolution too, but seldom just one.
    is_dense = uses.argmax() == 1 and n_gaps <= 2 * len(strides)
    is_usual = uses[1] >= max(2, len(strides) / 2)
    return strides.astype(np.int64) if is_dense or is_usual else None


def _with_holes(
    times: np.ndarray, lengths: Ints, places: Ints, numbers: np.ndarray, time_of: TimeOf
) -> Grid:
    if places[-1] < len(times):
        return Grid(places, lengths, times)
    all_times, is_hole = np.empty(places[-1] + 1, times.dtype), np.ones(places[-1] + 1, bool)
    all_times[places], is_hole[places] = times, False
    holes = np.flatnonzero(is_hole)
    before = places.searchsorted(holes) - 1
    step = (numbers[before + 1] - numbers[before]) / (places[before + 1] - places[before])
    ahead = step * (holes - places[before])
    all_times[holes] = time_of(before, _advanced(numbers[before], ahead, step.min()))
    return Grid(places, np.diff(places[lengths.cumsum() - 1], prepend=-1), all_times)


def _calendars(times: np.ndarray, is_move: Flags) -> Iterator[tuple[np.ndarray, TimeOf]]:
    if times.dtype.kind in "iuf":
        yield from _spelled_dates(times, is_move)
        yield times, lambda _, numbers: numbers
        return
    if times.dtype.kind == "M" and np.datetime_data(times.dtype)[0] not in "YMW":
        yield from _dates(times, is_move)
    yield times.astype(np.int64), lambda _, numbers: numbers.astype(times.dtype)


def _dates(times: np.ndarray, is_move: Flags) -> Iterator[tuple[np.ndarray, TimeOf]]:
    """For times that are whole days apart, give or take the hour of daylight saving."""
    differences = np.diff(times)[is_move]
    whole = np.rint(differences / _DAY).astype(np.int64)
    if whole.min() < 1 or np.abs(differences - whole * _DAY).max() > _HOUR:
        return
    days = times.astype("M8[D]")
    if (np.diff(days)[is_move] != whole * _DAY).any():  # that hour crosses midnight
        days = (times + _HOUR).astype("M8[D]")

    def calendar(numbers: Ints, day_of: TimeOf) -> tuple[np.ndarray, TimeOf]:
        return numbers, lambda before, own: times[before] + (day_of(before, own) - days[before])

    months = days.astype("M8[M]")
    # Days are counted from the start of their month, or from that of the next.
    into = [days - (months + edge * _MONTH).astype("M8[D]") for edge in (0, 1)]
    edge = int(np.ptp(into[1]) < np.ptp(into[0]))
    if whole.min() > 7 and np.ptp(into[edge]) <= _DAYS_OF_DRIFT * _DAY:
        yield calendar(months.astype(np.int64), _day_in_month(into[edge], edge))
    is_used = np.bincount((days - _MONDAY).astype(np.int64) % 7, minlength=7) > 0
    if whole.sum() < _DAYS_TO_SHOW_A_WEEK or is_used.sum() < 3:
        is_used = np.arange(7) < (7 if is_used[5:].any() or whole.min() > 1 else 5)
    if not is_used.all() and whole.min() < 7:
        first, week = days.min(), is_used.tolist()
        numbers = np.busday_count(first, days, weekmask=week)
        yield calendar(numbers, lambda _, own: np.busday_offset(first, own, weekmask=week))
    yield calendar(days.astype(np.int64), lambda _, own: own.astype("M8[D]"))


def _day_in_month(into: np.ndarray, edge: int) -> TimeOf:
    def day_of(before: Ints, numbers: np.ndarray) -> np.ndarray:
        months = numbers.astype("M8[M]")
        last = (months + _MONTH).astype("M8[D]") - _DAY
        return np.minimum((months + edge * _MONTH).astype("M8[D]") + into[before], last)

    return day_of


def _spelled_dates(times: np.ndarray, is_move: Flags) -> Iterator[tuple[np.ndarray, TimeOf]]:
    """For 20240131, 202401 and the quarter 20241, which jump at the end of a month or year."""
    low, high = times.min(), times.max()
    if not 18000 <= low <= high < 22000000 or (times % 1).any():
        return
    spelled = times.astype(np.int64)
    for base, per_year in ((10, 4), (100, 12)):
        years, parts = np.divmod(spelled, base)
        if 1800 * base <= low <= high < 2200 * base and 1 <= parts.min() <= parts.max() <= per_year:
            yield years * per_year + parts - 1, _part_of_year(base, per_year)
    if low >= 18000000:
        months = ((spelled // 10000 - 1970) * 12 + spelled // 100 % 100 - 1).astype("M8[M]")
        days = months.astype("M8[D]") + (spelled % 100 - 1) * _DAY
        if (_as_digits(days) == spelled).all():
            for numbers, day_of in _dates(days, is_move):
                yield numbers, _in_digits(day_of)


def _part_of_year(base: int, per_year: int) -> TimeOf:
    return lambda _, numbers: numbers // per_year * base + numbers % per_year + 1


def _in_digits(day_of: TimeOf) -> TimeOf:
    return lambda before, numbers: _as_digits(day_of(before, numbers))


def _as_digits(days: np.ndarray) -> Ints:
    months = days.astype("M8[M]")
    years, month = np.divmod(months.astype(np.int64), 12)
    return (years + 1970) * 10000 + (month + 1) * 100 + (days - months).astype(np.int64) + 1
