"""Whether a table has a row for each step, or a row for each sequence. If in doubt, it asks."""

import re
from itertools import groupby
from shlex import quote

from vbhmm.common.errors import InputError
from vbhmm.data import keys, kinds, times
from vbhmm.data.columns import CATEGORICAL
from vbhmm.data.groups import group_columns
from vbhmm.data.header import TIME_WORD, are_numbered, counts_up, name_times, pattern_of
from vbhmm.data.numerals import is_number
from vbhmm.data.options import Options
from vbhmm.data.table import Table

NARROW = 3  # columns; sequences as short as this say next to nothing about hidden states
_SAMPLED_COLUMNS = 20
# Titles that a program made up, and so say nothing of what a column is.
MADE_UP = re.compile(r"([vxy]|col|column|var)?[_. ]?#")


class StepsOrSequences(InputError):
    """The rows of a block of measurements could be either."""


def is_long(table: Table, options: Options, kind: str | None) -> bool:
    """`kind` is that of the observations, if a model or an option has settled it."""
    header = table.header
    if options.format or options.columns is not None:
        return options.format == "long"
    if options.given("time", "symbol", "channels", "known") or header.is_ours:
        return True
    ids = [header.column(options.id, "id")] if options.id else header.id_columns()
    taken = {*ids, *range(table.n_index), *group_columns(header, options)}
    taken |= set(header.find(options.weight) if options.weight else ())
    free = [place for place in range(len(header)) if place not in taken]
    free = [place for place in free if place not in header.remark_columns()] or free
    ids = [place for place in ids if header[place]]
    has_row_ids = bool(ids) and 2 * keys.numbered(table.cells(ids[0])).max() + 2 > len(table)
    run = _numbered_run(table, free)
    others = [place for place in free if place not in run]
    has_time = any(_may_be_time(table, place) for place in others)
    has_title = bool(header.usual_for("symbol", list(taken)))
    if has_title and (header.usual_for("time") or (has_time and len(run) <= NARROW)):
        return True
    if len(free) == 1:  # unless it is the first step of a wide table, or a row of data
        title = header[free[0]]
        if table.header_line and is_number(title):
            return header[0] == ""  # a Series, which pandas titles 0
        return "#" not in pattern_of(title) or _are_measured(table, free, options, kind)
    is_indexed = any(_may_be_time(table, place) for place in range(table.n_index))
    is_measured = not (kind or has_time or has_row_ids) and any(
        _are_measured(table, [place], options, None) for place in others
    )
    if not run:
        if has_row_ids and not has_time:
            return False
        return has_time or bool(ids) or has_title or is_measured or (is_indexed and not kind)
    titles = [header[place] for place in run]
    if name_times(titles) and table.has_titles:
        return False
    if not _are_measured(table, run, options, kind):
        return (has_time or is_measured) and len(run) <= NARROW
    if has_time or (is_indexed and not has_row_ids and len(table) > len(run) and not kind):
        return True
    if has_row_ids or kind:
        return False
    return len(run) <= NARROW if others else _is_tall(table, run, options)


def _numbered_run(table: Table, free: list[int]) -> list[int]:
    """The longest run of columns whose titles differ only in a number."""
    header = table.header
    if are_numbered([header[place] for place in free]):
        return free
    runs = (list(run) for _, run in groupby(free, key=lambda place: pattern_of(header[place])))
    numbered = (run for run in runs if are_numbered([header[place] for place in run]))
    return max(numbered, key=len, default=[])


def _may_be_time(table: Table, place: int) -> bool:
    title, cells = table.header[place].lower(), table.cells(place)
    if place in table.header.usual_for("time") or times.holds_dates(cells):
        return True
    return bool(TIME_WORD.search(title)) and times.of(cells) is not None


def _are_measured(table: Table, places: list[int], options: Options, kind: str | None) -> bool:
    if kind:
        return kind != CATEGORICAL
    if len(places) == 1:
        with table.placing(places[0]):
            return kinds.of(table.cells(places[0]), options, table.header[places[0]]) != CATEGORICAL
    if not table.has_titles and len(table) >= len(places):  # a clock may stand among them
        places = places[1:] if times.holds_dates(table.cells(places[0])) else places
    sample = table.block(places[:: 1 + len(places) // _SAMPLED_COLUMNS]).cells
    return kinds.of(sample, options, "" if table.has_titles else None) != CATEGORICAL


def _is_tall(table: Table, run: list[int], options: Options) -> bool:
    """For nothing but numbered columns of measurements. Between the shapes that speak for steps
    and those that speak for sequences lie some that are asked about."""
    titles, n_rows = [table.header[place] for place in run], len(table)
    is_worded = not (MADE_UP.fullmatch(pattern := pattern_of(titles[0])) or len(pattern) < 3)
    if table.header_line and all(map(is_number, titles)) and not counts_up(titles):
        return False  # the header is likelier a row of data
    if n_rows <= (NARROW if is_worded else len(run)):
        return False
    if len(run) <= NARROW and n_rows >= 2 * len(run) and pattern != "t#":
        return True
    has_clock = n_rows > len(run) and keys.of(table, options, run[:1]).time is not None
    # A first column of 1, 2, 3 and so on may as well number the sequences.
    may_be_ids = len(run) > NARROW + 1 and table.cells(run[0]).numbers(options)[-1] == n_rows
    if has_clock and not may_be_ids:
        return True
    rows = f"each of the {n_rows:,} rows"
    if len(run) <= _SAMPLED_COLUMNS // 2 and not has_clock:
        steps = f"--channels {quote(','.join(titles))}"
    else:
        steps = "--format long"
    raise StepsOrSequences(
        f"pass {steps} if {rows} is a time step, or --format wide if each is a sequence"
    )
