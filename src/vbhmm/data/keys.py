"""Find the columns that say whose a row is and when: the id and the time.

A rule asks what holds of nearly all rows, and not in which order they stand where it can avoid it.
So a repeated, a late or a missing stamp changes nothing, and nor does a shuffle.
"""

import re
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from vbhmm.common.arrays import Ints
from vbhmm.common.errors import InputError, warn
from vbhmm.data import times
from vbhmm.data.cells import Cells
from vbhmm.data.course import FEWEST_TO_RISE, Course
from vbhmm.data.grid import nearly_all
from vbhmm.data.header import ROLE_TITLES, TIME_WORD
from vbhmm.data.numerals import is_number
from vbhmm.data.options import NO_OPTIONS, Options
from vbhmm.data.table import FrameTable, Table

if TYPE_CHECKING:
    from pandas import Index

_YEARS = 1000, 2200
_ALSO_QUANTITIES = {"time", "t", "step", "position"}  # a response time, a distance, a place
_ROW_NUMBERS = re.compile(r"index|row.*|#|n[or]\.?|(.*[_. ])?id")


class Keys(NamedTuple):
    id: int | None = None
    time: int | None = None
    clock: int | None = None  # of the day, if it stands apart from the date


def of(
    table: Table,
    options: Options,
    free: list[int],
    member: Ints | None = None,
    is_open: bool = False,
) -> Keys:
    """Find them among the `free` columns, unless the options name them.

    `member` is each row's sequence, if that is given. `is_open` says that nothing names the
    observations, so that one of the free columns must be left for them.
    """
    header = table.header
    id, time = (_named(table, options, role) for role in ("id", "time"))
    if header.is_ours:  # its own times may tie, or be unknown
        return Keys(0 if options.id is None else id, 1 if options.time is None else time)
    free = [place for place in free if place not in (id, time)]
    if options.id is None:
        id = _titled_id(table, free, member)
    free = [place for place in free if place != id]
    seeks_id = id is None and options.id is None and member is None
    if member is None:
        member = np.zeros(len(table), np.intp) if id is None else numbered(table.cells(id))
    n_data = sum(place >= table.n_index for place in free) - is_open
    may_be_key = [place for place in free if place < table.n_index or n_data > 0]
    likely = [time] if time is not None else []
    if options.time is None:
        likely = _likely_times(table, may_be_key)
    for place in likely if seeks_id else []:
        if place == time or place < table.n_index or _says_time(table, place):
            n_left = n_data - (place >= table.n_index and time is None)
            others = [p for p in free if p != place and (p < table.n_index or n_left > 0)]
            if (id := _id_beside(table, place, others, options)) is not None:
                member, likely = numbered(table.cells(id)), [p for p in likely if p != id]
                break
    if options.time is None:
        time = _time_among(table, likely, member, options, is_open)
    if time is None:
        return Keys(None if seeks_id else id)
    if seeks_id and id is None:
        _refuse_sequences_without_ids(table, time, options)
    return Keys(id, *_with_clock(table, time, [p for p in may_be_key if p not in (id, time)]))


def in_index(index: "Index", member: Ints | None = None) -> tuple[Table, Keys]:
    """Return the levels of a pandas index as a table, and their roles."""
    import pandas

    table = FrameTable(pandas.DataFrame(index=index))
    return table, of(table, NO_OPTIONS, list(range(table.n_index)), member)


def times_in(index: "Index") -> times.Times | None:
    """Return the times that an index of one level holds, if it does."""
    table, found = in_index(index, np.zeros(len(index), np.intp))
    return None if index.nlevels > 1 or found.time is None else times.of(table.cells(found.time))


def numbered(cells: Cells) -> Ints:
    """Return a number from 0 for each row, which is the same for equal cells."""
    return np.unique(cells.factors[1], return_inverse=True)[1]


def _named(table: Table, options: Options, role: str) -> int | None:
    name = getattr(options, role)
    is_given = name is not None and (name or table.header.find(name))
    return table.header.column(name, role) if is_given else None


def _titled_id(table: Table, free: list[int], member: Ints | None) -> int | None:
    others = [place for place in range(len(table.header)) if place not in free]
    if len(found := table.header.usual_for("id", others)) > 1:
        raise InputError("several columns could be the id; name one with --id")
    if not found:  # the outer level of an index, as pandas.concat makes it
        is_outer = table.n_index > 1 and 0 in free and not _likely_times(table, [0])
        found = [0] * (is_outer and not table.cells(0).is_empty().any())
    if not found:
        return None
    own = numbered(table.cells(found[0]))
    if member is not None:
        return found[0] if (np.diff(own)[np.diff(member) == 0] == 0).all() else None
    numbers_the_rows = len(own) >= FEWEST_TO_RISE and own.max() + 1 > 0.9 * len(own)
    return None if numbers_the_rows else found[0]


def _says_time(table: Table, place: int) -> bool:
    """Whether its title or its values do."""
    title = table.header[place].lower()
    has_title = title in ROLE_TITLES["time"] or TIME_WORD.search(title)
    return bool(has_title) or times.holds_dates(table.cells(place))


def _holds_numbers(cells: Cells) -> bool:
    """An index of years may have stayed text."""
    return cells.holds_numbers(NO_OPTIONS) or is_number(str(cells[0]))


def _likely_times(table: Table, free: list[int]) -> list[int]:
    """Return the columns that may be the time, the likeliest first."""
    header, usual = table.header, ROLE_TITLES["time"]
    first = next((p for p in range(len(header)) if p not in header.id_columns()), None)
    merits = {}
    for place in free:
        title, cells = header[place].lower(), table.cells(place)
        is_dated, rank = times.holds_dates(cells), (*usual, title).index(title)
        if title in usual and len(header.find(header[place])) > 1:
            raise InputError("several columns could be the time; name one with --time")
        is_placed = (place < table.n_index or place == first) and not _ROW_NUMBERS.fullmatch(title)
        if (is_said := _says_time(table, place)) or (is_placed and _holds_numbers(cells)):
            merits[place] = not is_dated, rank, not is_said, place
    return sorted(merits, key=merits.__getitem__)


def _time_among(
    table: Table, likely: list[int], member: Ints, options: Options, is_open: bool
) -> int | None:
    """The first that tells most rows of a sequence apart, or else the first with many ties."""
    tied = None
    for place in likely:
        title, cells = table.header[place].lower(), table.cells(place)
        is_dated = times.holds_dates(cells)
        is_said = is_dated or title in ROLE_TITLES["time"]
        if (found := times.of(cells, options.date_order)) is None:
            if (is_said and title not in _ALSO_QUANTITIES) or title == "time":
                return place  # and reading it names the bad cell
            found = _without_mistakes(cells)
            if found is None:
                continue
        course = Course(found.instants, member)
        if is_dated or (is_said and title not in _ALSO_QUANTITIES):
            is_time = course.varies or title in ROLE_TITLES["time"]
        else:
            is_time = _are_times(table, place, course, is_open)
        if is_time and (len(likely) == 1 or course.is_distinct):
            return place
        tied = place if tied is None and is_time else tied
    return tied


def _without_mistakes(cells: Cells) -> times.Times | None:
    """Return numbers with their few gaps filled, so that those are reported and hide no time."""
    import pandas

    if not cells.holds_numbers(NO_OPTIONS):
        return None
    try:
        numbers = cells.numbers(NO_OPTIONS)
    except InputError:
        return None
    if not nearly_all(is_finite := np.isfinite(numbers)):
        return None
    filled = pandas.Index(pandas.Series(np.where(is_finite, numbers, np.nan)).ffill().bfill())
    return times.Times(filled, filled, np.arange(len(filled)))


def _are_times(table: Table, place: int, course: Course, is_open: bool) -> bool:
    """Whether numbers are, given their title and their place."""
    title, values = table.header[place].lower(), course.values
    is_whole = nearly_all(values == np.floor(values))
    if title in ("time", "t"):
        is_likely = (not is_open or len(values) < FEWEST_TO_RISE) and (is_whole or course.is_even)
        if course.runs_one_way or is_likely or course.is_a_shuffled_clock:
            return True
        raise InputError(
            f"the column {table.header[place]!r} is in no order, and may hold times or "
            f"measurements; pass --time {table.header[place]!r} to sort by it, or --time ''"
        )
    if title in _ALSO_QUANTITIES:
        is_short = len(values) < FEWEST_TO_RISE
        return is_whole and (course.runs_one_way or is_short or course.is_a_shuffled_clock)
    if place < table.n_index and not title:
        are_years = nearly_all((values >= _YEARS[0]) & (values <= _YEARS[1]))
        return (are_years or not is_whole) and course.is_distinct  # others number the rows
    if title == "year" or TIME_WORD.search(title) or place < table.n_index:
        is_in_order = course.runs_one_way or course.is_a_shuffled_clock
        is_time = title == "year" or (is_in_order and not course.comes_round)
        return is_time and course.varies and course.is_distinct
    if len(values) < FEWEST_TO_RISE or not (course.runs_one_way and course.is_distinct):
        return False
    if course.is_regular:
        return True
    if is_time := is_open and bool(course.falls.sum() <= 1):
        warn(f"the column {table.header[place]!r} rises, and is read as the time; see --time ''")
    return is_time


def _refuse_sequences_without_ids(table: Table, time: int, options: Options) -> None:
    """Sorted by their times, the rows of several sequences would be dealt into each other."""
    if (
        len(table) < FEWEST_TO_RISE
        or (found := times.of(table.cells(time), options.date_order)) is None
    ):
        return
    course = Course(found.instants, np.zeros(len(table), np.intp))
    restarts = min(course.falls, course.rises, key=np.count_nonzero)
    are_runs = 0 < restarts.mean() < 1 / 4 and nearly_all(course.rises | course.falls)
    is_clock = found.instants.dtype.kind == "m"  # which starts again at midnight
    if are_runs and not is_clock and not course.is_distinct:
        raise InputError(
            f"the times start again at {table.rows(int(restarts.argmax()) + 1)}, but no column "
            "tells the sequences apart; name one with --id, or pass --time '' to keep the order"
        )


def _id_beside(table: Table, time: int, others: list[int], options: Options) -> int | None:
    """Return a column under each of whose values this time starts again."""
    if not others or (found := times.of(table.cells(time), options.date_order)) is None:
        return None
    instants = found.instants
    n_times = len(np.unique(instants))
    for place in others if n_times < len(table) else []:
        cells = table.cells(place)
        if _says_time(table, place) or len(cells.factors[0]) > len(table) / 2:
            continue
        own = numbered(cells)
        course, is_edge = Course(instants, own), np.diff(own) != 0
        if not is_edge.any() or not nearly_all(course.differs):
            continue
        is_forward = course.rises.sum() >= course.falls.sum()
        goes_back = (instants[1:] < instants[:-1]) == is_forward
        in_blocks = is_edge.sum() <= own.max() + 2 and (goes_back & is_edge).any()
        is_panel = n_times <= 0.75 * len(table) and 2 * len(table) >= (own.max() + 1) * n_times
        if (in_blocks and course.runs_one_way) or (is_panel and course.differs.mean() > 0.97):
            return place
    return None


def _with_clock(table: Table, time: int, others: list[int]) -> tuple[int, int | None]:
    """A logger writes the date and the time of day in two columns."""

    def kind(place: int) -> str:
        cells = table.cells(place)
        found = times.of(cells) if times.holds_dates(cells) else None
        if found is None or (own := found.instants).dtype.kind == "m":
            return "" if found is None else "clock"
        return "day" if (own == own.astype("M8[D]")).all() else ""

    dated = [place for place in others if times.holds_dates(table.cells(place))]
    if dated and (own := kind(time)):
        for place in dated:
            if {own, kind(place)} == {"day", "clock"} and abs(place - time) == 1:
                return (time, place) if own == "day" else (place, time)
    return time, None
