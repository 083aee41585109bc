"""Which of a table's records are data. Each guess that could change valid data gets a note."""

from dataclasses import replace

import numpy as np

from vbhmm.common.arrays import Flags
from vbhmm.common.errors import InputError, warn
from vbhmm.data.header import Header, counts_up
from vbhmm.data.numerals import is_number
from vbhmm.data.options import Options
from vbhmm.io.readers.table import TextTable, counted


def data_rows(table: TextTable, options: Options) -> TextTable:
    filled = ~table.is_blank[table.codes]
    reach = np.zeros(len(table.widths), np.int32)  # each row's width up to its last filled cell
    reach[table.cell_rows()[filled]] = table.cell_columns()[filled] + 1
    if not reach.any() and not (table.header and table.codes.any()):
        if not table.header:
            raise InputError("every cell is empty")
        raise InputError(
            f"line {table.header_line} is the header and no row follows; pass --no-header if it "
            "is data"
        )
    if not table.header_line:
        table = replace(table, header=Header(str(place + 1) for place in range(reach.max())))
    elif reach.max() > len(table.header):
        table = _with_row_names(table, reach)
    table = table.without(_empty_rows(table))
    return table.without(_repeated_headers(table, options))


def _with_row_names(table: TextTable, reach: np.ndarray) -> TextTable:
    """R's write.table leaves the title of its row names out. Any other extra cell is an error."""
    size, is_row = len(table.header), table.widths > 0
    names = table.column(0)[is_row]
    are_names = 1 < len(names) == len(np.unique(names))
    # A wide table's own ids are as distinct as row names, and a long table's are not.
    may_be_ids = table.header.id_columns() and not table.header.usual_for("time")
    if are_names and (table.widths[is_row] == size + 1).all() and not may_be_ids:
        warn("the header is one title short, so the first column is read as row names, as R's")
        return replace(table, header=Header(["", *table.header]))
    first = int(np.argmax(reach > size))
    raise InputError(
        f"line {table.lines[first]} has {reach[first]} cells, but the header on line "
        f"{table.header_line} has {size}; pass --no-header if the file has none"
    )


def _empty_rows(table: TextTable) -> Flags:
    """In a table of one column an empty line is an empty cell, and so a gap."""
    is_empty_line = table.widths == 0
    if len(table.header) == 1:
        return _empty_lines_that_are_no_gaps(table, is_empty_line)
    is_empty_line |= (table.widths == 1) & table.is_blank[table.column(0)]
    is_empty = np.ones(len(table.widths), dtype=bool)
    is_empty[table.cell_rows()[table.codes > 0]] = False
    if table.is_verbatim and not table.header.is_ours:
        return is_empty_line
    if len(lines := table.lines[is_empty & ~is_empty_line]):
        warn(f"rows of empty cells are skipped: {counted(lines)}; --verbatim keeps them")
    return is_empty | is_empty_line


def _empty_lines_that_are_no_gaps(table: TextTable, is_empty: Flags) -> Flags:
    """Those at the end of the file, and those of a file that has one after every line."""
    if table.is_verbatim:
        return np.zeros_like(is_empty)
    full = np.flatnonzero(~is_empty)
    within = np.flatnonzero(is_empty[: full[-1]])
    is_spaced = len(full) > 2 and full[0] == bool(table.header_line) and (np.diff(full) == 2).all()
    if is_spaced:
        warn("every other line is empty, and is skipped; --verbatim reads them as gaps")
        return is_empty
    if len(within):
        warn(f"empty lines are read as gaps: {counted(table.lines[within])}")
    return np.arange(len(is_empty)) > full[-1]


def _repeated_headers(table: TextTable, options: Options) -> Flags:
    """As in files that were joined. A row that equals the header is data if it can be."""
    header, is_equal = table.header, np.zeros(len(table.widths), dtype=bool)
    if not table.header_line or options.verbatim:
        return is_equal
    code_of = {title: -1 for title in header}
    code_of |= {text: code for code, text in enumerate(table.texts) if text in code_of}
    rows = np.arange(len(table.widths))
    for place, title in enumerate(header):
        cells = table.codes.take(table.offsets[rows] + place, mode="clip")
        if not len(rows := rows[(cells == code_of[title]) & (place < table.widths[rows])]):
            return is_equal
    is_equal[rows] = True
    values = {table.texts[code] for code in np.unique(table.without(is_equal).codes)} - {""}
    is_foreign = values.isdisjoint(header) and not (
        counts_up(header) and all(map(is_number, values))
    )
    found = f"rows that equal the header ({counted(table.lines[rows])})"
    if values and len(header) > 1 and (is_foreign or _has_other_columns(header, options)):
        warn(f"{found} are skipped; --verbatim reads them as data")
        return is_equal
    if not values.issuperset(header):
        warn(f"{found} are read as data")
    return np.zeros_like(is_equal)


def _has_other_columns(header: Header, options: Options) -> bool:
    """Than symbols. An id, a time or a column that is not read hardly ever holds its own title."""
    if options.columns and len(header.chosen(options.columns)) < len(header):
        return True
    return any(
        [
            header.id_columns(),
            header.usual_for("time"),
            options.given("id", "time", "weight", "group"),
        ]
    )
