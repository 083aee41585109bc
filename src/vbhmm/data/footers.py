"""Rows at the end of a table that are a total or a note, and no data."""

import re

from vbhmm.common.arrays import Ints
from vbhmm.common.errors import InputError, warn
from vbhmm.data.table import Table

_FOOTER = re.compile(r"(grand )?(total|sum|mean|average)s?\b.*", re.I)


def _first_cell(table: Table, row: int) -> str:
    return str(table.cells(0)[row]).strip()


def refuse_a_total(table: Table, begins_with_ids: bool) -> None:
    """In the last row, under a column of numbers or dates, or of longer sequences' ids."""
    if table.is_verbatim or min(len(table), len(table.header)) < 2:
        return
    if not _FOOTER.fullmatch(_first_cell(table, -1)):
        return
    codes = table.cells(0).factors[1]
    is_id = begins_with_ids and (codes == codes[-2]).sum() > 1
    if (codes == codes[-1]).sum() == 1 and (is_id or _first_cell(table, -2)[:1].isdigit()):
        raise InputError(f"{table.rows(len(table) - 1)} looks like a total; remove it")


def mention_no_symbols(table: Table, rows: Ints) -> None:
    """These rows begin sequences of nothing but gaps. A footer is no sequence."""
    if table.is_verbatim or not len(rows):
        return
    for row in rows[-3:].tolist():
        if table.is_short(row) or _FOOTER.fullmatch(_first_cell(table, row)):
            raise InputError(
                f"{table.rows(row)} has no symbol; remove it if it is a note or a total"
            )
    warn(f"sequences with no symbol are read as gaps: {table.counted(rows)}")
