"""Find the regular grid on which times lie, so that its holes can become gaps.

Times are numbered by each calendar that suits them: months, weekdays, days, or their own value.
They lie on a grid if nearly all those numbers advance by multiples of one step, and enough of them
by just one. The few that do not, such as a repeated or a late stamp, are steps like any other.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from vbhmm.common.arrays import Flags, Floats, Ints

_JITTER = 0.1  # of a step; it covers months written as 1990.08 and 1990.17, and a logger's delays
_STEPS_TO_SHOW_JITTER, _ROUNDING = 3, 1e-6  # with fewer, any times would fit some grid
_ODD_SHARE, _ODD_MOVES = 0.1, 2  # may lie off the grid; one late stamp makes two such moves
_GUESSES = (0, 0.02, 0.1, 0.25, 0.5)  # the quantiles of the moves that are tried as the step
# The share of single steps that shows a sparse grid. Events at random times lie on the ticks of
# their clock too, so a step under an hour needs more.
_SPARSE_SHARE, _SPARSE_SHARE_OF_TICKS, _STEPS_TO_SHOW_SPARSE = 0.05, 0.2, 5
_UNIX_TIME = 1e8  # numbers beyond it count seconds or less
# Beyond these, the fit would spend its time on gaps, and the longest holes are shortened.
_GAPS_PER_STEP, _GAPS_ALWAYS_ALLOWED, _MOST_GAPS = 20, 10_000, 10_000_000
_HOUR, _DAY, _MONTH = np.timedelta64(1, "h"), np.timedelta64(1, "D"), np.timedelta64(1, "M")
_DAYS_OF_DRIFT = 4  # a month's first or last working day moves by so many
_WEEKS_TO_SHOW_DAYS_OFF = 4  # other than a weekend without any row
_DAY_OFF = 0.2  # at most, of the rows that a usual day of the week has
_MONDAY = np.datetime64("1970-01-05")

# From the given step before a hole and a number in the calendar, to the hole's time.
TimeOf = Callable[[Ints, np.ndarray], np.ndarray]


class TimeGrid(NamedTuple):
    places: Ints  # of the given steps among all steps, end to end
    lengths: Ints  # holes included
    times: np.ndarray  # of all steps

    @property
    def n_holes(self) -> int:
        return len(self.times) - len(self.places)


class _Numbering(NamedTuple):
    places: Ints  # of the given steps on the grid
    numbers: np.ndarray  # of those steps in the grid's calendar
    step: float
    time_of: TimeOf

    def times_after(self, before: Ints, n_steps: Ints) -> np.ndarray:
        own, ahead = self.numbers[before], self.step * n_steps
        if own.dtype.kind == "f":  # 0.3, and not 0.30000000000000004
            return self.time_of(before, np.round(own + ahead, 6 - int(np.log10(self.step))))
        return self.time_of(before, own + np.rint(ahead).astype(own.dtype))


def regular_grid(times: np.ndarray, lengths: Ints) -> TimeGrid | None:
    """The grid of these numbers, datetime64 or timedelta64, which are given end to end.

    None means that they are uneven, and only order the steps. No sequence grows at its ends.
    """
    if len(times) == len(lengths) and _are_times(times):
        return TimeGrid(np.arange(len(times)), lengths, times)
    if (found := _numbered(times, lengths)) is None:
        return None
    places = found.places
    if places[-1] < len(times):
        return TimeGrid(places, lengths, times)
    all_times, is_hole = np.empty(places[-1] + 1, times.dtype), np.ones(places[-1] + 1, bool)
    all_times[places], is_hole[places] = times, False
    holes = np.flatnonzero(is_hole)
    before = places.searchsorted(holes) - 1
    all_times[holes] = found.times_after(before, holes - places[before])
    return TimeGrid(places, np.diff(places[lengths.cumsum() - 1], prepend=-1), all_times)


def coming(times: np.ndarray, lengths: Ints, horizon: int) -> np.ndarray | None:
    """The next times on the grid, if there is one, for each sequence in turn."""
    if (found := _numbered(times, lengths)) is None:
        return None
    before, ahead = np.repeat(lengths.cumsum() - 1, horizon), np.arange(horizon) + 1
    return found.times_after(before, np.tile(ahead, len(lengths))).astype(times.dtype)


def nearly_all(holds: Flags) -> bool:
    """Whether it fails for no more rows than a few wrong stamps would explain."""
    n_odd = len(holds) - np.count_nonzero(holds)
    is_shown = len(holds) - n_odd >= _STEPS_TO_SHOW_JITTER
    return bool(n_odd <= is_shown * max(_ODD_MOVES, _ODD_SHARE * len(holds)))


def _are_times(times: np.ndarray) -> bool:
    return times.dtype.kind in "iufMm" and bool(np.isfinite(times).all())


def _numbered(times: np.ndarray, lengths: Ints) -> _Numbering | None:
    is_move = np.ones(len(times) - 1, dtype=bool)  # from a step to the next of its sequence
    is_move[lengths.cumsum()[:-1] - 1] = False
    rises = (times[1:] > times[:-1])[is_move]
    if not (_are_times(times) and is_move.any() and nearly_all(rises)):
        return None
    if times.dtype.kind in "Mm":
        has_ticks = (np.diff(times)[is_move].astype("m8[s]") < _HOUR).mean() > _SPARSE_SHARE / 2
    else:
        has_ticks = times.min() > _UNIX_TIME
    share = _SPARSE_SHARE_OF_TICKS if has_ticks else _SPARSE_SHARE
    for numbers, time_of in _calendars(times, is_move):
        moves = np.diff(numbers)[is_move].astype(float)
        if not (moves > 0).any():
            continue
        for guess in np.unique(np.quantile(moves[moves > 0], _GUESSES, method="lower"))[::-1]:
            if (found := _strides(moves, rises, guess, share)) is not None:
                advances = np.ones(len(times), np.int64)
                advances[1:][is_move] = found[0]
                return _Numbering(advances.cumsum() - 1, numbers, found[1], time_of)
    return None


def _strides(
    moves: Floats, rises: Flags, guess: float, sparse_share: float
) -> tuple[Ints, float] | None:
    """Return how many steps each move spans, and the step, if there is a grid near this guess.
    `rises` says which moves are more than a tie."""
    if np.abs(moves).max() / 2**52 > guess:
        return None
    step = moves[np.abs(moves / guess - 1) < 0.25].mean()
    strides = np.rint(moves / step)
    is_near = (np.abs(moves / step - strides) < _JITTER) & (strides > 0)
    if not is_near.any():
        return None
    if (np.abs(moves - guess) <= _ROUNDING * guess).sum() > 0.9 * (strides == 1).sum():
        step = guess
    else:  # the stamps are rounded or delayed, and long moves tell the step best
        step = moves[is_near].sum() / strides[is_near].sum()
    is_exact = (strides == 1).sum() < _STEPS_TO_SHOW_JITTER and strides.max() > 1
    fits = (np.abs(moves / step - strides) <= (_ROUNDING if is_exact else _JITTER)) & (strides > 0)
    if not (fits.all() if is_exact else nearly_all(fits)):
        return None
    # A stamp that is over half a step off takes its neighbour's place, and leaves no hole.
    is_crowded = np.pad((strides == 0) & rises, 1)
    gaps = np.maximum(strides - 1 - (is_crowded[:-2] | is_crowded[2:]), 0)
    n_single, n_moves = (fits & (strides == 1)).sum(), len(moves)
    room = np.clip(_GAPS_PER_STEP * n_moves, _GAPS_ALWAYS_ALLOWED, _MOST_GAPS)
    is_usual = n_single >= max(2, n_moves / 2)
    is_dense = gaps.sum() <= 2 * n_moves and np.bincount(gaps.astype(np.intp)).argmax() == 0
    is_sparse = n_single >= max(_STEPS_TO_SHOW_SPARSE, sparse_share * n_moves)
    if not (is_usual or is_dense or (is_sparse and gaps.sum() <= room)):
        return None
    return 1 + _shortened(gaps, room).astype(np.int64), float(step)


def _shortened(gaps: Floats, room: float) -> Floats:
    """Cut the longest holes to one length, so that all of them fit into the room."""
    if gaps.sum() <= room:
        return gaps
    ordered = np.sort(gaps)
    left = (room - ordered.cumsum() + ordered) // np.arange(len(gaps), 0, -1)
    return np.minimum(gaps, left[(left < ordered).argmax()])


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
    if not nearly_all((whole > 0) & (np.abs(differences - whole * _DAY) <= _HOUR)):
        return
    of_day = np.sort(times - times.astype("M8[D]"))[len(times) // 2]
    days = (times - of_day + 12 * _HOUR).astype("M8[D]")  # the nearest, as a stamp may be late

    def calendar(numbers: Ints, day_of: TimeOf) -> tuple[np.ndarray, TimeOf]:
        return numbers, lambda before, own: times[before] + (day_of(before, own) - days[before])

    months = days.astype("M8[M]")
    # Days are counted from the start of their month, or from that of the next.
    into = [days - (months + edge * _MONTH).astype("M8[D]") for edge in (0, 1)]
    drifts = [np.abs(each - np.sort(each)[len(each) // 2]) for each in into]
    edge = int(drifts[1].sum() < drifts[0].sum())
    if nearly_all(whole > 3 * 7) and nearly_all(drifts[edge] <= _DAYS_OF_DRIFT * _DAY):
        yield calendar(months.astype(np.int64), _day_in_month(into[edge], edge))
    if (whole < 7).mean() > _ODD_SHARE and not all(week := _working_days(days, whole)):
        first = np.busday_offset(days.min(), 0, "backward", weekmask=week)
        numbers = np.busday_count(first, days, weekmask=week)
        yield calendar(numbers, lambda _, own: np.busday_offset(first, own, weekmask=week))
    yield calendar(days.astype(np.int64), lambda _, own: own.astype("M8[D]"))


def _working_days(days: np.ndarray, moves: Ints) -> list[bool]:
    """Return which days from Monday to Sunday belong to the grid. A stray row adds none."""
    uses = np.bincount((days - _MONDAY).astype(np.int64) % 7, minlength=7)
    usual = np.sort(uses)[-3]
    is_used = uses > max(1, _DAY_OFF * usual)
    # Where many days are missing, chance alone can leave a day of the week nearly empty.
    weeks = moves.sum() / 7
    if usual >= _WEEKS_TO_SHOW_DAYS_OFF * (1 if usual > 0.8 * weeks else 4):
        return list(is_used.tolist())
    has_weekends = uses[5:].any() or moves.min() > 1
    return [day < 5 or bool(has_weekends) for day in range(7)]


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
    if (days := spelled_days(times)) is not None:
        for numbers, day_of in _dates(days, is_move):
            yield numbers, _in_digits(day_of)


def spelled_days(numbers: np.ndarray) -> np.ndarray | None:
    """Return the dates, if all these numbers spell one as 20240131 does."""
    if not 18000000 <= numbers.min() <= numbers.max() < 22000000:
        return None
    spelled = numbers.astype(np.int64)
    months = ((spelled // 10000 - 1970) * 12 + spelled // 100 % 100 - 1).astype("M8[M]")
    days = months.astype("M8[D]") + (spelled % 100 - 1) * _DAY
    return days if (_as_digits(days) == numbers).all() else None


def _part_of_year(base: int, per_year: int) -> TimeOf:
    return lambda _, numbers: numbers // per_year * base + numbers % per_year + 1


def _in_digits(day_of: TimeOf) -> TimeOf:
    return lambda before, numbers: _as_digits(day_of(before, numbers))


def _as_digits(days: np.ndarray) -> Ints:
    months = days.astype("M8[M]")
    years, month = np.divmod(months.astype(np.int64), 12)
    return (years + 1970) * 10000 + (month + 1) * 100 + (days - months).astype(np.int64) + 1
