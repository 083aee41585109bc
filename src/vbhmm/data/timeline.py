"""The order of the rows, the time of each step, and the holes in a regular grid of times."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from vbhmm.common.arrays import Ints
from vbhmm.common.errors import warn
from vbhmm.data import times
from vbhmm.data.cells import Cells, Texts
from vbhmm.data.coded import Coded, Given, step_positions, steps_of
from vbhmm.data.columns import CATEGORICAL, Column
from vbhmm.data.forms import cells_of, only_counts
from vbhmm.data.grid import TimeGrid, coming, nearly_all, regular_grid
from vbhmm.data.numerals import BadCell, is_number
from vbhmm.data.options import Options
from vbhmm.data.times import Times

if TYPE_CHECKING:
    from pandas import Index

_ORDER_NAMES = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
_HOUR = np.timedelta64(1, "h")


class Timeline(NamedTuple):
    lengths: Ints  # holes included
    places: Ints | None = None  # of each given value among all steps, unless none moves
    times: "Index | list[str] | None" = None  # of the positions, if all sequences share them
    step_times: np.ndarray | None = None  # otherwise those of the steps
    remark: str = ""  # for the description

    def spread(self, column: Column) -> Column:
        """Return a column of the given values in the order of the steps, with gaps in the holes."""
        if self.places is None:
            return column
        values = np.full(self.lengths.sum(), column.gap, column.values.dtype)
        values[self.places] = column.values
        return column._replace(values=values)

    def filled(self, columns: list[Column], given: Given, are_channels: bool = True) -> Coded:
        """Return the data that these columns make. One of symbols need not be a channel."""
        columns = list(map(self.spread, columns))
        if not are_channels and columns[0].kind == CATEGORICAL:
            columns = [columns[0]._replace(name="")]
        data = Coded.from_columns(columns, self.lengths)
        data.times, data.step_times = self.times, self.step_times
        data.given = given._replace(places=self.places)
        return data

    def with_times(self, labels: "Index", is_text: bool = False) -> "Timeline":
        """Give each step its label. They are shared if all sequences begin as the longest does."""
        lengths = self.lengths
        first = lengths.cumsum()[lengths.argmax()] - lengths.max()
        longest = labels[first : first + lengths.max()]
        if len(lengths) == 1 or labels.equals(longest.take(step_positions(lengths))):
            return self._replace(times=longest.tolist() if is_text else longest)
        return self._replace(step_times=np.asarray(labels))


def as_given(member: Ints) -> Timeline:
    """Keep the order of each sequence's rows. `member` is the sequence of each row."""
    return Timeline(np.bincount(member), _places(np.argsort(member, kind="stable")))


def _places(order: Ints) -> Ints | None:
    return None if (np.diff(order) > 0).all() else np.argsort(order)


def by_time(
    cells: Cells, member: Ints, options: Options, named: Callable[[int, int], str], title: str = ""
) -> Timeline:
    """Sort each sequence's rows, and find the holes. `named` says where two rows stand."""
    readings = times.readings(cells, options.date_order)
    orders = {how: _in_time(each.instants, member) for how, each in readings.items()}
    (how, order), *others = orders.items()
    lengths = np.bincount(member)
    for other, differently in others:
        if (differs := order != differently).any():
            one, two = order[differs.argmax()], differently[differs.argmax()]
            raise BadCell(
                one,
                f"whether {cells[one]!r} comes before {cells[two]!r} depends on which number is "
                f"the day; pass --date-order {how} or {other}",
            )
    if how and not others and not options.date_order:
        warn(f"dates are read {_ORDER_NAMES[how]}, as no other order fits them all")
    instants = readings[how].instants[order]
    if len(ties := np.flatnonzero((np.diff(member[order]) == 0) & (instants[1:] == instants[:-1]))):
        where = named(*order[ties[0] : ties[0] + 2])
        warn(f"rows with the same id and time keep their order: {len(ties):,}, such as {where}")
    found = None if options.verbatim else _on_grid(list(readings.values()), order, lengths)
    if found is None:
        remark = ", with uneven times" * (not options.verbatim)
        line = Timeline(lengths, _places(order), remark=remark)
        labels = readings[how].labels.take(readings[how].codes[order])
    else:
        grid, labels = found
        places = grid.places[np.argsort(order)] if grid.n_holes else _places(order)
        line = Timeline(grid.lengths, places, remark=_on_holes(grid.n_holes))
    return line.with_times(labels.rename(title or None), isinstance(cells, Texts))


def _in_time(instants: np.ndarray, member: Ints) -> Ints:
    """Return the rows by sequence and time. Ties keep their order, and so does a clock that
    starts again: at midnight if it has no date, and in autumn if it has no zone."""
    order = np.argsort(member, kind="stable")
    follows, moves = np.diff(member[order]) == 0, np.diff(instants[order])
    is_fall = follows & (instants[order][1:] < instants[order][:-1])
    if not is_fall.any():
        return order
    if instants.dtype.kind in "Mm" and nearly_all(~is_fall[follows]) and (follows & ~is_fall).any():
        usual = np.median(moves[follows & ~is_fall].astype(np.int64)).astype(moves.dtype)
        if instants.dtype.kind == "M":
            starts_again = np.abs(moves + _HOUR - usual) <= usual / 10
        else:
            starts_again = (moves < -12 * _HOUR) & (instants.max() < 24 * _HOUR)
        # A single stamp that is out of place jumps away and back.
        is_leap = np.pad(moves > -moves[is_fall].max(), 1)
        if (starts_again & ~is_leap[:-2] & ~is_leap[2:])[is_fall].all():
            return order
    return np.lexsort((instants, member))


def _on_grid(readings: list[Times], order: Ints, lengths: Ints) -> "tuple[TimeGrid, Index] | None":
    """Return the grid and the label of each of its steps. Of two orders of day and month, the one
    that leaves fewer holes is taken."""
    import pandas

    clocks = ((each, *each.clock(order)) for each in readings)
    grids = [(grid, *own) for own in clocks if (grid := regular_grid(own[1], lengths))]
    if not grids:
        return None
    grid, reading, values, typed = min(grids, key=lambda found: found[0].n_holes)
    if not grid.n_holes:
        return grid, reading.labels.take(reading.codes[order])
    if reading.spell is None:
        return grid, typed(grid.times)
    # Where another sequence has the time of a hole, it is spelled as there.
    distinct, of_step = np.unique(grid.times, return_inverse=True)
    texts, given = np.full(len(distinct), None), np.asarray(reading.labels)[reading.codes[order]]
    texts[distinct.searchsorted(values)] = given
    is_lacking = pandas.isna(texts)
    texts[is_lacking] = reading.spell(typed(distinct[is_lacking]))
    texts = texts[of_step]
    texts[grid.places] = given
    return grid, pandas.Index(texts, dtype=object)


def _on_holes(number: int) -> str:
    if number > 1:
        return f", with gaps for the {number:,} missing times"
    return ", with a gap for the missing time" * number


def by_title(titles: "Index | list[str]", lengths: Ints, has_holes: bool) -> Timeline:
    """For rows of these lengths under the titles of a wide table. Dates are put in order."""
    import pandas

    is_text = isinstance(titles, list)
    if not is_text and only_counts(titles):
        return Timeline(lengths)
    cells = Texts(titles, np.arange(len(titles))) if is_text else cells_of(titles)
    try:
        readings = list(times.readings(cells).values())
    except BadCell:
        return Timeline(lengths, times=titles)
    order = np.arange(len(titles))
    if has_holes and len(readings) == 1 and readings[0].instants.dtype.kind == "M":
        order = np.argsort(readings[0].instants, kind="stable")
    found = _on_grid(readings, order, np.array([len(titles)])) if has_holes else None
    if _places(order) is None and (found is None or not found[0].n_holes):
        return Timeline(lengths, times=titles)
    labels = found[1] if found else pandas.Index(titles).take(order)
    place = (found[0].places if found else np.arange(len(titles)))[np.argsort(order)]
    grown = np.maximum.accumulate(place)[lengths - 1] + 1
    places = place[steps_of(np.zeros_like(lengths), lengths)]
    places += np.repeat(grown.cumsum() - grown, lengths)
    remark = _on_holes(len(labels) - len(titles))
    return Timeline(grown, places, labels.tolist() if is_text else labels, remark=remark)


def of_steps(data: Coded) -> Times | None:
    """Return the time of each step, if the data have dates or numbers for them."""
    import pandas

    if (labels := data.times_at()) is None:
        return None
    cells = cells_of(pandas.Index(labels, tupleize_cols=False))
    is_time = times.holds_dates(cells) or is_number(str(cells[0]))
    return times.of(cells) if is_time else None


def times_ahead(data: Coded, horizon: int) -> "Index | None":
    """Return the next times of each sequence in turn, or None unless they are on a grid."""
    if (found := of_steps(data)) is None:
        return None
    values, typed = found.clock(np.arange(data.n_steps))
    ahead = coming(values, data.lengths, horizon)
    return None if ahead is None else typed(ahead).rename("time")
