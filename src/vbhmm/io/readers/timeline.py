"""The order of a table's steps, the time of each, and the holes in a regular grid of times."""

from typing import NamedTuple

import numpy as np

from vbhmm.common.arrays import Ints
from vbhmm.common.errors import InputError, warn
from vbhmm.data.grid import Grid, regular_grid
from vbhmm.data.sequences import step_positions
from vbhmm.io.readers import times
from vbhmm.io.readers.numbers import BadCell, Hints
from vbhmm.io.readers.options import Options
from vbhmm.io.readers.table import Table

_ORDER_NAMES = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}


class Timeline(NamedTuple):
    order: Ints  # the rows, by sequence and time
    lengths: Ints  # holes included
    places: Ints | None = None  # of those rows among all steps, if there are holes
    times: list[str] | None = None  # of the positions, if all sequences share them
    step_times: np.ndarray | None = None  # otherwise those of the steps
    remark: str = ""  # for the description

    def steps(self, by_row: Ints, gap: int) -> Ints:
        if self.places is None:
            return by_row[self.order]
        codes = np.full(self.lengths.sum(), gap, by_row.dtype)
        codes[self.places] = by_row[self.order]
        return codes


def on_holes(number: int) -> str:
    return (
        f", with gaps for the {number:,} missing times"
        if number > 1
        else ", with a gap for the missing time"
    )


def of_rows(table: Table, place: int | None, member: Ints, options: Options) -> Timeline:
    """`member` is the sequence of each row. The sort is stable, so ties keep the file's order."""
    lengths = np.bincount(member)
    if place is None:
        return Timeline(np.argsort(member, kind="stable"), lengths)
    texts, _, codes = table.distinct(place)
    with table.placing(place):
        readings = times.readings(texts, options.date_order, table.hints)
    orders = {how: np.lexsort((each.ranks[codes], member)) for how, each in readings.items()}
    (how, order), *others = orders.items()
    for other, differently in others:
        if (differs := order != differently).any():
            rows = order[differs.argmax()], differently[differs.argmax()]
            raise InputError(
                f"{table.where(table.lines[rows[0]], place)}: whether {texts[codes[rows[0]]]!r} "
                f"comes before {texts[codes[rows[1]]]!r} depends on which number is the day; "
                f"pass --date-order {how} or {other}"
            )
    if how and not others and not options.date_order:
        warn(f"dates are read {_ORDER_NAMES[how]}, as no other order fits them all")
    for note in readings[how].notes:
        warn(note)
    codes = codes[order]
    ties = np.flatnonzero(
        (np.diff(member[order]) == 0) & (np.diff(readings[how].ranks[codes]) == 0)
    )
    if len(ties):
        one, other_line = table.lines[order[ties[0] : ties[0] + 2]]
        warn(
            f"rows with the same id and time keep the file's order: {len(ties):,}, such as lines "
            f"{one} and {other_line}"
        )
    if table.header.is_ours:
        return _ours(table, Timeline(order, lengths), texts, codes)
    if table.is_verbatim:
        return _with_times(Timeline(order, lengths), texts, codes)
    found = None if len(ties) else _grid(readings, texts, codes, lengths)
    if found is None:
        remark = ", with uneven times that only order the steps"
        return _with_times(Timeline(order, lengths, remark=remark), texts, codes)
    if not found[0].n_holes:
        return _with_times(Timeline(order, lengths), texts, codes)
    grid, texts = found
    line = Timeline(order, grid.lengths, grid.places, remark=on_holes(grid.n_holes))
    return _with_times(line, texts, grid.times)


def of_titles(titles: list[str]) -> Grid | None:
    """Of a wide table's columns, if they are times with holes. Its times are the new titles."""
    try:
        readings = times.readings(titles, None, Hints())
    except BadCell:
        return None
    found = _grid(readings, titles, np.arange(len(titles)), np.array([len(titles)]))
    if found is None or not found[0].n_holes:
        return None
    grid, texts = found
    return grid._replace(times=np.array(texts, dtype=object)[grid.times])


def _grid(
    readings: dict[str, times.Times], texts: list[str], codes: Ints, lengths: Ints
) -> tuple[Grid, list[str]] | None:
    """Its times are positions in the texts, to which those of the holes are added. Of two orders
    of day and month, the one that leaves fewer holes is taken."""
    grids = [
        (grid, each, each.values)
        for each in readings.values()
        if each.values is not None and (grid := regular_grid(each.values[codes], lengths))
    ]
    if not grids:
        return None
    grid, reading, values = min(grids, key=lambda found: found[0].n_holes)
    all_codes = grid.filled(codes, -1)
    if grid.n_holes:
        holes, of_hole = np.unique(grid.times[all_codes < 0], return_inverse=True)
        # Where another sequence has that time, it is spelled as there.
        code_of = dict(zip(values.tolist(), range(len(texts)), strict=True))
        lacking = [time for time in holes.tolist() if time not in code_of]
        code_of |= {time: code for code, time in enumerate(lacking, start=len(texts))}
        all_codes[all_codes < 0] = np.array([code_of[time] for time in holes.tolist()])[of_hole]
        texts = [*texts, *map(reading.spelled, lacking)]
    return grid._replace(times=all_codes), texts


def _ours(table: Table, line: Timeline, positions: list[str], codes: Ints) -> Timeline:
    """paths.csv is in the order of its positions, and has any times beside them."""
    if (place := table.header.our_time()) is None:
        return _with_times(line, positions, codes)
    texts, codes = table.labels(table.column(place), "times")
    return _with_times(line, texts, codes[line.order])


def _with_times(line: Timeline, texts: list[str], codes: Ints) -> Timeline:
    """They are shared if each sequence has the first so many of the longest one's."""
    lengths = line.lengths
    offsets = lengths.cumsum() - lengths
    longest = codes[offsets[lengths.argmax()] :][: lengths.max()]
    if (codes == longest[step_positions(lengths)]).all():
        return line._replace(times=[texts[code] for code in longest.tolist()])
    return line._replace(step_times=np.array(texts, dtype=object)[codes])
