"""Find a table's separator and header, from the top of the file as the CSV parser reads it."""

import csv
import io
import re
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate, islice, pairwise, zip_longest
from statistics import median_low
from typing import NamedTuple

from vbhmm.common.errors import InputError, warn
from vbhmm.data.gaps import is_no_value
from vbhmm.data.header import ROLE_TITLES, TIME_WORD, Header, are_numbered
from vbhmm.data.numerals import is_number
from vbhmm.data.options import Options
from vbhmm.io.readers import stacked, workbook

# Of the top of the file, where the header is looked for. The longer is for long blocks of notes.
_SAMPLED_CHARACTERS = (2**15, 2**20)
_SAMPLED_ROWS = 200  # below a header, to tell what its columns hold
_TRIED_ROWS = 20  # as wide as the data, for a header whose titles say nothing
_CERTAIN, _LIKELY = 2, 1
_SYMBOL_TITLES = set(ROLE_TITLES["symbol"])
_QUOTED_AND_SPACED = re.compile(r'"[^"\n]*"( "[^"\n]*")+\r?\n')  # the titles of R's write.table
Rows = list[list[str]]


class Dialect(NamedTuple):
    separator: str
    n_skipped: int  # records above the header
    is_padded: bool  # spaces stand around the separators, and mean nothing
    depth: int  # rows of the header, or 0 if there is none


def find_dialect(text: str, suffix: str, options: Options) -> Dialect:
    """The separator is the one under which a header is found that all rows fit. Failing that, it
    is the one that divides the most rows."""
    if options.separator and (len(options.separator) > 1 or options.separator in '"\r\n'):
        raise InputError(f"a table's separator is one character, not {options.separator!r}")
    if suffix in workbook.SUFFIXES:
        options = replace(options, separator=",")
    elif not options.separator and _QUOTED_AND_SPACED.match(text):
        options = replace(options, separator=" ")
    if options.columns is None or not options.header:
        is_bare = not any(title.strip() and not title.isdecimal() for title in options.titles())
        if is_bare and (block := bare_block(text, options.separator)):
            return block
    for size in _SAMPLED_CHARACTERS:
        top = text[:size]
        separator, place, fits = _best_in(top, suffix, options)
        rows = _rows(top, separator)[place:]
        has_rows = len(rows) > 2  # or the header itself may be cut off
        if size >= len(text) or (has_rows and (fits or not options.header)):
            break
    depth = stacked.depth(list(map(Header.of, rows[:_SAMPLED_ROWS]))) if options.header else 0
    return Dialect(separator, place, _is_padded(rows, separator, options), depth)


def bare_block(text: str, separator: str | None) -> Dialect | None:
    """Return the dialect of rows of measurements with no header, as numpy or a logger writes."""
    lines = text[: _SAMPLED_CHARACTERS[1]].splitlines()
    n_comments = next((n for n, line in enumerate(lines) if line.strip() and line[0] != "#"), 0)
    top = "\n".join(lines[n_comments : max(len(lines) - 1, n_comments + 2)][:_SAMPLED_ROWS])
    for own in separator or ";\t,| ":
        rows = [Header.of(row) for row in _rows(top, own, skip_spaces=True) if any(row)]
        cells = [
            cell for row in rows for cell in row[_is_stamp(row[:1]) :] if not is_no_value(cell)
        ]
        widths = [len(row) for row in rows]
        if not (cells and all(map(is_number, cells)) and median_low(widths) == max(widths)):
            continue
        if n_comments and own != " " and lines[n_comments - 1].count(own) + 1 == widths[0] > 1:
            return None  # that comment has the titles
        has_fraction = any(
            re.search(r"[.,]\d|[eE]-", cell) for cell in rows[0][_is_stamp(rows[0]) :]
        )
        if has_fraction and widths[0] > 1 and not _rise_evenly(rows[0]):
            return Dialect(own, n_comments, own == " ", depth=0)
    return None


def _is_stamp(row: list[str]) -> bool:
    return bool(row) and not is_number(row[0]) and bool(re.match(r"\d+[-/.:]\d+", row[0]))


def _rise_evenly(row: list[str]) -> bool:
    """As the times do that title a wide table."""
    with suppress(ValueError):
        rises = [float(after) - float(before) for before, after in pairwise(row)]
        return len(rises) > 2 and 0 < max(rises) < 1.1 * min(rises)
    return False


def _best_in(top: str, suffix: str, options: Options) -> tuple[str, int, bool]:
    """A separator, the place of the header, and whether all rows below it fit it."""
    merits: dict[tuple[str, int], tuple[bool, bool, int, int]] = {}
    for separator in options.separator or ("\t,;| " if suffix in (".tsv", ".tab") else ",;\t| "):
        # R's write.table divides by spaces. So does prose, and so they are the last resort.
        is_last_resort = separator == " " and not options.separator
        if is_last_resort and (not options.header or any(merit[0] for merit in merits.values())):
            break
        if separator not in top and any(other not in top for other, _ in merits):
            continue  # it would give the same one column
        rows = [Header.of(row) for row in _rows(top, separator, skip_spaces=True)]
        place, is_known, fits = (
            _header_among(rows, options) if options.header else (0, False, False)
        )
        widths = [len(row) for row in rows[place:]]
        if not is_last_resort or (is_known and not re.search("[,;|]", "".join(rows[place]))):
            merits[separator, place] = is_known, fits, sum(w > 1 for w in widths), sum(widths)
    separator, place = max(merits, key=merits.__getitem__)
    return separator, place, merits[separator, place][1]


def _rows(top: str, separator: str, skip_spaces: bool = False) -> Rows:
    lines = io.StringIO(top, newline="")
    return list(csv.reader(lines, delimiter=separator, skipinitialspace=skip_spaces))


def _is_padded(rows: Rows, separator: str, options: Options) -> bool:
    """If the header is, or else a space follows every separator."""
    if options.verbatim or not rows or Header.of(rows[0]).is_ours:
        return False
    later = [cell for row in rows[options.header :] for cell in row[1:] if cell]
    is_padded = any(map(str.strip, later)) and all(cell[0] == " " for cell in later)
    if is_padded := is_padded or (options.header and any(t != t.strip() for t in rows[0])):
        warn("spaces around the cells are dropped; --verbatim keeps them")
    return is_padded or separator == " "


def _header_among(rows: list[Header], options: Options) -> tuple[int, bool, bool]:
    """Its place; whether its titles show it to be one; and whether all rows below it fit it."""
    widest_from = [*accumulate(map(len, reversed(rows)), max)][::-1]
    top = next((place for place, row in enumerate(rows) if len(row) > 1), 0)
    if stacked.depth(rows[top:][:_SAMPLED_ROWS]) > 1:
        return top, True, True
    if _is_over_row_names(rows[:_SAMPLED_ROWS]):
        return 0, True, True
    named, best = options.titles(), None
    for place, row in enumerate(rows):
        # A note may name columns too. It gives way to a wider row, and a comment to any.
        if not row or not (best is None or len(row) > len(rows[best]) or _is_comment(rows[best])):
            continue
        sureness = _sureness(row, options, named)
        if (
            sureness == _LIKELY
            and options.columns is None
            and any(rows[:place])
            and _are_values(row)
        ):
            break
        if sureness == _LIKELY and not _are_notes(rows, place):
            break  # what lies above may be data, and then so is all that follows
        if sureness:
            best = place
            if widest_from[place] == len(row) and not _is_comment(row):
                break
    if best is not None:
        return best, True, widest_from[best] == len(rows[best])
    if (above := _above_numbers(rows)) is not None and widest_from[above] == len(rows[above]):
        return above, True, True
    widths = [len(row) for row in rows if row] or [0]
    # No titles are known, so an error will follow. It should name the likeliest header.
    usual = max(median_low(widths), min(2, max(widths)))
    return next((place for place, row in enumerate(rows) if len(row) >= usual), 0), False, False


def _is_over_row_names(rows: list[Header]) -> bool:
    """R's write.table leaves out the title of its row names. A second header has no numbers."""
    if len(rows) < 3 or not rows[0] or any(map(is_number, rows[0])) or _is_comment(rows[0]):
        return False
    body = rows[1:-1]  # the last of a sample may be cut off
    if any(len(row) != len(rows[0]) + 1 for row in body):
        return False
    has_fractions = any(is_number(cell) and not cell.isdecimal() for cell in body[0])
    is_named = has_fractions and not body[0].id_columns() and not _is_stamp(body[0][1:])
    return is_named or all(row[0].isdecimal() for row in body)


def _above_numbers(rows: list[Header]) -> int | None:
    """The row of words over a column of numbers, if all before it is notes or names no time."""
    filled = [place for place, row in enumerate(rows) if row]
    filled = filled[:-1] if len(filled) > 3 else filled  # the last of a sample may be cut off
    width = max((len(rows[place]) for place in filled[-3:]), default=0)
    wide_enough = (index for index, place in enumerate(filled) if len(rows[place]) >= width)
    for index in islice(wide_enough, _TRIED_ROWS):
        place, below = filled[index], [rows[each] for each in filled[index + 1 :][:_SAMPLED_ROWS]]
        if any(map(is_number, rows[place])):
            break
        for column in zip_longest(*below, fillvalue=""):
            values = (cell for cell in column if not is_no_value(cell))
            if is_number(next(values, "")) and all(map(is_number, values)):
                *above, is_timed = (
                    TIME_WORD.search(" ".join(r).lower()) for r in rows[: place + 1]
                )
                return place if (is_timed and not any(above)) or _are_notes(rows, place) else None
    return None


def _sureness(row: Header, options: Options, named: list[str]) -> int:
    """Titles that are words leave no doubt. Numbered ones could be symbols too."""
    if named or options.columns is not None:
        with suppress(InputError):
            places = [row.column(title, "") for title in named]
            places += [] if options.columns is None else row.chosen(options.columns)
            return _CERTAIN if any(not row[place].isdecimal() for place in places) else _LIKELY
    if not _SYMBOL_TITLES.isdisjoint(map(str.lower, row)):
        return _CERTAIN if row.usual_for("time") or row.usual_for("id") else _LIKELY
    if not (are_numbered(row[-2:]) or are_numbered(row[-3:-1])):
        return 0  # most rows of data end here, and cheaply
    ids = row.id_columns()
    return _LIKELY * are_numbered([title for place, title in enumerate(row) if place not in ids])


def _are_values(row: Header) -> bool:
    """Numbers that do not count up, as the titles of time steps would."""
    if not all(map(is_number, row)):
        return False
    if not all(cell.isdecimal() and len(cell) < 19 for cell in row):
        return True
    rises = [int(after) - int(before) for before, after in pairwise(row)]
    return rises != [1] if len(rises) < 2 else min(rises) < 1


def _is_comment(row: list[str]) -> bool:
    return row[0].startswith("#")


def _are_notes(rows: list[Header], place: int) -> bool:
    """Whether all above this row is narrower, worded, or set off by an empty line, and is not
    made of the values below."""
    above = rows[:place]
    if not any(above):
        return True
    values = {cell for row in rows[place:] for cell in row}
    last_empty = max((index for index, row in enumerate(above) if not row), default=-1)
    for index, row in enumerate(above):
        cells = [cell for cell in row if cell]
        is_worded = any(" " in cell or cell.startswith("#") or cell.endswith(":") for cell in cells)
        is_apart = is_worded or index < last_empty or len(cells) < sum(map(bool, rows[place]))
        if cells and (not is_apart or (len(cells) > 1 and values.issuperset(cells))):
            return False
    return True
