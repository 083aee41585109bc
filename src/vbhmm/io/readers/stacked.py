"""Headers of two or three rows, as pandas writes the levels of a MultiIndex, or of units."""

from itertools import takewhile, zip_longest

from vbhmm.data.gaps import is_no_value
from vbhmm.data.header import Header, are_numbered
from vbhmm.data.numerals import is_number

_MOST_LEVELS = 3


def depth(rows: list[Header]) -> int:
    """How many of these rows make the header. A row counts only if it can hardly be data."""
    if len(rows) < 3 or len(rows[0]) < 2 or rows[0][0].startswith("#") or not rows[1]:
        return 1
    if are_numbered(rows[0][-2:]) and not any(map(is_number, rows[0])):  # as t1, t2: time steps
        return 1
    for n_levels in range(2, min(_MOST_LEVELS + 1, len(rows) - 1)):
        if _names_the_index(rows[:n_levels], rows[n_levels], rows[n_levels + 1 :]):
            return n_levels + 1
    n_levels = 1
    while n_levels < min(_MOST_LEVELS, len(rows) - 1) and _is_level(rows, n_levels):
        n_levels += 1
    return n_levels


def _names_the_index(levels: list[Header], row: Header, body: list[Header]) -> bool:
    """Under the levels, pandas writes a row with nothing but the titles of the index."""
    width = max(map(len, body))
    if not 0 < len(row) < width == len(levels[-1]) or not all(map(_is_word, row)):
        return False
    if any(not level or (level[0] and not _is_word(level[0])) for level in levels):
        return False
    if levels[0].usual_for("id") or any(row[0] in each[:1] for each in body):
        return False
    is_grouped = not levels[0][0] and len(set(levels[0])) < width
    has_dates = all(each[0][:1].isdigit() for each in body if each) and not levels[0].usual_for(
        "time"
    )
    return bool(has_dates or row.usual_for("id") or row.usual_for("time") or is_grouped)


def _is_level(rows: list[Header], place: int) -> bool:
    top, body = rows[0], [each for each in rows[place + 1 :] if each]
    row = _without_merged(top, rows[place])
    if (
        not (body and row)
        or row.usual_for("id")
        or row[0].lower() == "year"
        or row.usual_for("time")
    ):
        return False
    is_full = len(row) == max(map(len, body))
    lacks_index = not row[0] and all(each[0] for each in body)
    if lacks_index and is_full and not top[0]:  # an index with no name
        return True
    values = {cell for each in body for cell in each} - {""}
    if not all(map(_is_word, filter(None, [*top, *row]))) or not values.isdisjoint([*top, *row]):
        return False
    columns = zip_longest(*body, fillvalue="")
    under_words = [cells for word, cells in zip(row[1:], list(columns)[1:], strict=False) if word]
    are_numbers = all(is_number(c) or is_no_value(c) for cells in under_words for c in cells)
    if lacks_index and len(top) >= len(row):  # units
        return are_numbers
    has_fraction = any(is_number(cell) and not cell.isdecimal() for cell in values)
    parts_equal_titles = len(set(top) - {""}) < len(top) - (not top[0])
    return (
        is_full and len(top) == len(row) and (parts_equal_titles or (are_numbers and has_fraction))
    )


def _without_merged(top: Header, row: Header) -> Header:
    """A first title that is merged over two rows of a sheet stands in both."""
    is_merged = len(row) > 1 and row[:1] == top[:1] and row != top
    return Header(["", *row[1:]]) if is_merged else row


def _is_word(cell: str) -> bool:
    return not (cell[:1].isdigit() or is_number(cell) or is_no_value(cell))


def joined(rows: list[Header]) -> Header:
    """Return the one header that these rows make."""
    if len(rows) < 2:
        return rows[0] if rows else Header()
    width = max(map(len, rows))
    has_names = len(rows) > 2 and len(rows[-1]) < width
    levels = [[*row, *[""] * (width - len(row))] for row in rows[: len(rows) - has_names]]
    index = rows[-1] if has_names else list(takewhile(lambda cell: not cell, levels[0][:1]))
    levels = [level[len(index) :] for level in levels]
    for level in levels[:-1]:  # a sheet saved as CSV has a merged title in its first column alone
        for place in range(1, len(level)):
            level[place] = level[place] or level[place - 1]
    return Header.of_levels(list(index), levels)
