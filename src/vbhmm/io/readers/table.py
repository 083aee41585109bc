"""The cells of a CSV or TSV file. Python's csv module says what they are."""

import csv
import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice

import numpy as np

from vbhmm.common.arrays import Flags, Ints
from vbhmm.common.errors import InputError, warn
from vbhmm.common.spreadsheets import unguarded
from vbhmm.data.cells import Numbering, Texts
from vbhmm.data.forms import Flat
from vbhmm.data.header import Header
from vbhmm.data.numerals import Hints
from vbhmm.data.options import Options
from vbhmm.data.table import Table
from vbhmm.io.readers import stacked, workbook
from vbhmm.io.readers.dialect import Dialect, find_dialect
from vbhmm.io.readers.records import MAX_CHARACTERS, renumbered

_ROWS_AT_A_TIME = 10_000  # as Python lists, which take ten times the memory of codes


@dataclass
class TextTable(Table):
    header: Header
    header_line: int  # 0 if the columns are only numbered
    texts: list[str]  # the distinct cells; the first is the empty one
    codes: Ints  # of all cells, row after row
    widths: Ints  # of each row; 0 for an empty line
    lines: Ints  # on which each row begins
    is_verbatim: bool
    hints: Hints
    files: Texts | None = None  # that of each row, if it joins several

    noun = "line"

    def __post_init__(self) -> None:
        self.has_titles = bool(self.header_line)
        self.n_index = next((place for place, title in enumerate(self.header) if title), 0)

    def __len__(self) -> int:
        return len(self.widths)

    @cached_property
    def offsets(self) -> Ints:
        return self.widths.cumsum() - self.widths

    @cached_property
    def is_blank(self) -> Flags:
        return np.array([not text.strip() for text in self.texts])

    def cell_rows(self) -> Ints:
        return np.repeat(np.arange(len(self.widths), dtype=np.int32), self.widths)

    def cell_columns(self) -> Ints:
        firsts = np.repeat(self.offsets.astype(np.int32), self.widths)
        return np.arange(len(self.codes), dtype=np.int32) - firsts

    def column(self, place: int) -> Ints:
        """The code of each row's cell."""
        return self.codes.take(self.offsets + place, mode="clip") * (place < self.widths)

    def without(self, rows: Flags) -> "TextTable":
        if not rows.any():
            return self
        codes = self.codes[np.repeat(~rows, self.widths)]
        return replace(self, codes=codes, widths=self.widths[~rows], lines=self.lines[~rows])

    def _cells(self, codes: Ints) -> Texts:
        used, codes = renumbered(codes)
        texts = [self.texts[code] for code in used.tolist()]
        texts = list(map(unguarded, texts)) if self.header.is_ours else texts
        return Texts(texts, codes, self.hints, self.is_verbatim)

    def _column(self, place: int) -> Texts:
        return self._cells(self.column(place))

    def block(self, places: list[int]) -> Flat:
        position_of = np.full(max(self.widths.max(), len(self.header)), -1, np.int32)
        position_of[places] = np.arange(len(places))
        position = position_of[self.cell_columns()]
        is_step = (position >= 0) & (self.codes > 0)
        rows, position = self.cell_rows()[is_step], position[is_step]
        lengths = np.ones(len(self), np.intp)
        np.maximum.at(lengths, rows, position + np.intp(1))
        if lengths.sum() > MAX_CHARACTERS:  # gaps that the file does not spell out, in that order
            raise InputError(f"these columns make more than the limit of {MAX_CHARACTERS:,} steps")
        codes = np.zeros(lengths.sum(), np.int32)
        codes[(lengths.cumsum() - lengths)[rows] + position] = self.codes[is_step]
        titles = [self.header[place] for place in places] if self.has_titles else None
        return Flat(self._cells(codes), lengths, is_table=True, columns=titles)

    def number_of(self, row: int) -> int:
        return int(self.lines[row])

    def rows(self, *rows: int) -> str:
        return super().rows(*rows) + ("" if self.files is None else f" of {self.files[rows[0]]}")

    def is_short(self, row: int) -> bool:
        return bool(self.widths[row] < len(self.header))

    def default_names(self, number: int) -> list[str]:
        return [str(row + 1) for row in range(number)]


def one_below_another(tables: dict[str, TextTable], ids: list[str] | None) -> TextTable:
    """Join the tables of these files, which have the same titles. `ids` make a further column."""
    first, numbering, blocks = next(iter(tables.values())), Numbering({"": 0}), []
    for number, own in enumerate(tables.values()):
        recoding = numbering.of(own.texts)
        places = (own.header.column(title, "channels") if title else 0 for title in first.header)
        columns = [recoding[own.column(place)] for place in places]
        columns += [np.full(len(own), numbering[ids[number]])] if ids else []
        blocks.append(np.column_stack(columns).astype(np.int32))
    codes, texts = np.concatenate(blocks), list(map(str, numbering))
    return replace(
        first,
        header=Header([*first.header, *["id"] * bool(ids)]),
        texts=texts,
        codes=codes.ravel(),
        widths=np.full(len(codes), codes.shape[1]),
        lines=np.concatenate([own.lines for own in tables.values()]),
        hints=first.hints._replace(cells=texts),
        files=Texts(list(tables), np.repeat(np.arange(len(blocks)), list(map(len, blocks)))),
    )


def counted(lines: Ints | list[int]) -> str:
    return f"line {lines[0]}" + (f" and {len(lines) - 1:,} more" if len(lines) > 1 else "")


def parse(text: str, suffix: str, options: Options) -> TextTable:
    """Every record from the header on, as the file has it."""
    with _cells_of_any_length():
        dialect = find_dialect(text, suffix, options)
        records = _records(text, dialect)
        notes = [line for line, cells in islice(records, dialect.n_skipped) if Header.of(cells)]
        top = list(islice(records, dialect.depth))
        header_line = top[0][0] if top else 0
        numbering = Numbering({"": 0})
        pieces: list[list[Ints]] = [[np.empty(0, np.int32)] for _ in ("codes", "widths", "lines")]
        while chunk := list(islice(records, _ROWS_AT_A_TIME)):
            lines, rows = zip(*chunk, strict=True)
            cells = chain.from_iterable(rows)
            pieces[0].append(numbering.of(map(str.strip, cells) if dialect.is_padded else cells))
            pieces[1].append(np.fromiter(map(len, rows), np.int32))
            pieces[2].append(np.array(lines, np.int32))
    if notes:
        first = f"the header on line {header_line}" if top else "the first row"
        warn(f"lines above {first} are skipped: {counted(notes)}")
    if len(top) == 2 and top[0][1][0]:  # pandas leaves the first cell empty, and so no doubt
        warn(f"lines {header_line} and {top[1][0]} are both read as the header")
    header = stacked.joined([Header.of(cells) for _, cells in top])
    header.has_channels = bool(options.channels)
    codes, widths, lines_of_rows = map(np.concatenate, pieces)
    is_verbatim = options.verbatim or header.is_ours
    # A table of one column shows no separator, unless quotation marks hide its commas.
    shows_separator = len(header) > 1 or widths.max(initial=0) > 1 or dialect.separator == ","
    texts, separator = list(map(str, numbering)), dialect.separator if shows_separator else None
    hints = Hints(options.decimal, separator, texts, suffix in workbook.SUFFIXES)
    return TextTable(header, header_line, texts, codes, widths, lines_of_rows, is_verbatim, hints)


@contextmanager
def _cells_of_any_length() -> Iterator[None]:
    before = csv.field_size_limit(MAX_CHARACTERS)
    try:
        yield
    finally:
        csv.field_size_limit(before)


def _records(text: str, dialect: Dialect) -> Iterator[tuple[int, list[str]]]:
    """Each with the line on which it begins."""
    rules = {"delimiter": dialect.separator, "skipinitialspace": dialect.is_padded}
    taken: list[str] = []

    def lines() -> Iterator[str]:
        # One empty line more, for a quotation mark that is left open on the last to swallow.
        for line in chain(io.StringIO(text, newline=""), ["\n"]):
            taken.append(line)
            yield line

    number, held = 1, None
    for cells in csv.reader(lines(), **rules):  # type: ignore[arg-type]
        if len(taken) > 1:
            # A stray mark would swallow rows without a word, so such a record must be flawless.
            try:
                list(csv.reader(taken, strict=True, **rules))  # type: ignore[arg-type]
            except csv.Error:
                raise InputError(
                    f"line {number}: a quotation mark opens here and is not closed"
                ) from None
        if held:
            yield held
        held, number = (number, cells), number + len(taken)
        taken.clear()
