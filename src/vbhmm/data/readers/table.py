"""The cells of a CSV or TSV file. Python's csv module says what they are."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from itertools import chain, islice

import numpy as np

from vbhmm.common.arrays import Flags, Floats, Ints
from vbhmm.common.errors import InputError, warn
from vbhmm.common.spreadsheets import unguarded
from vbhmm.data.readers.header import Header
from vbhmm.data.readers.layout import Layout, find_layout
from vbhmm.data.readers.options import Options
from vbhmm.data.readers.records import MAX_CHARACTERS, Numbering, renumbered

_ROWS_AT_A_TIME = 10_000  # as Python lists, which take ten times the memory of codes
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d{1,3})?")
_FOOTER = re.compile(r"(grand )?(total|sum|mean|average)s?\b.*", re.I)


@dataclass(frozen=True)
class Table:
    header: Header
    header_line: int  # 0 if the columns are only numbered
    texts: list[str]  # the distinct cells; the first is the empty one
    codes: Ints  # of all cells, row after row
    widths: Ints  # of each row; 0 for an empty line
    lines: Ints  # on which each row begins
    is_verbatim: bool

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

    def row(self, index: int) -> list[str]:
        return [
            self.texts[code] for code in self.codes[self.offsets[index] :][: self.widths[index]]
        ]

    def without(self, rows: Flags) -> "Table":
        if not rows.any():
            return self
        codes = self.codes[np.repeat(~rows, self.widths)]
        return replace(self, codes=codes, widths=self.widths[~rows], lines=self.lines[~rows])

    def labels(self, codes: Ints, what: str) -> tuple[list[str], Ints]:
        """The distinct texts of these cells, and each cell's position among them."""
        used, codes = renumbered(codes)
        texts = [self.texts[code] for code in used.tolist()]
        if self.header.is_ours:
            return list(map(unguarded, texts)), codes
        if self.is_verbatim:
            return texts, codes
        trimmed = [text.strip() for text in texts]
        if len(set(trimmed) - {""}) < sum(map(bool, trimmed)):
            warn(f"{what} that differ only in spaces around them are joined; --verbatim parts them")
            numbering = Numbering()
            codes = numbering.of(trimmed)[codes]
            return list(numbering), codes
        for text in (text for text in texts if text.isspace() or "\n" in text):
            advice = (
                f"if it is a gap, pass --missing {text!r}"
                if text.isspace()
                else "check its quotation marks"
            )
            warn(f"{text[:30]!r} is read as one of the {what}; {advice}")
            break
        return texts, codes

    def distinct(self, place: int) -> tuple[list[str], Ints, Ints]:
        """A column's distinct texts, trimmed; the line of one cell with each; and each row's."""
        used, codes = renumbered(self.column(place))
        lines = np.empty(len(used), dtype=self.lines.dtype)
        lines[codes[::-1]] = self.lines[::-1]
        return [self.texts[code].strip() for code in used.tolist()], lines, codes

    def where(self, line: int, place: int) -> str:
        return f"line {line}, column {self.header[place]!r}"

    def weights(self, name: str) -> Floats:
        place = self.header.column(name, "weight")
        texts, lines, codes = self.distinct(place)
        weights = np.empty(len(texts))
        for index, (text, line) in enumerate(zip(texts, lines, strict=True)):
            try:
                weights[index] = as_number(text)
            except InputError as error:
                raise InputError(f"{self.where(line, place)}: {error}") from None
            if not 0 <= weights[index] < np.inf:
                raise InputError(
                    f"{self.where(line, place)}: the weight {text} is negative or too large"
                )
        return weights[codes]

    def mention_no_symbols(self, rows: Ints) -> None:
        """These rows begin sequences of nothing but gaps. A footer is no sequence."""
        for index in rows[-3:].tolist():
            cells = self.row(index)
            is_short = len(cells) < len(self.header)
            if not self.is_verbatim and (is_short or any(map(_FOOTER.fullmatch, cells[:1]))):
                raise InputError(
                    f"line {self.lines[index]} has no symbol; remove it if it is a note or a total"
                )
        if len(rows) and not self.is_verbatim:
            warn(f"sequences with no symbol are read as gaps: {counted(self.lines[rows])}")


def counted(lines: Ints | list[int]) -> str:
    return f"line {lines[0]}" + (f" and {len(lines) - 1:,} more" if len(lines) > 1 else "")


def is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text))


def as_number(text: str) -> Decimal:
    """To every digit. A decimal comma is accepted unless it could also separate thousands."""
    if "," in text and re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        raise InputError(f"the comma in {text!r} is ambiguous; use a decimal point")
    if not is_number(text):
        raise InputError(f"{text!r} is not a number")
    return Decimal(text.replace(",", "."))


def parse(text: str, suffix: str, options: Options) -> Table:
    """Every record from the header on, as the file has it."""
    with _cells_of_any_length():
        layout = find_layout(text, suffix, options)
        records = _records(text, layout)
        notes = [line for line, cells in islice(records, layout.n_skipped) if Header.of(cells)]
        header_line, titles = next(records) if options.header else (0, [])
        numbering = Numbering({"": 0})
        pieces: list[list[Ints]] = [[np.empty(0, np.int32)] for _ in ("codes", "widths", "lines")]
        while chunk := list(islice(records, _ROWS_AT_A_TIME)):
            lines, rows = zip(*chunk, strict=True)
            cells = chain.from_iterable(rows)
            pieces[0].append(numbering.of(map(str.strip, cells) if layout.is_padded else cells))
            pieces[1].append(np.fromiter(map(len, rows), np.int32))
            pieces[2].append(np.array(lines, np.int32))
    if notes:
        warn(f"lines above the header on line {header_line} are skipped: {counted(notes)}")
    header = Header.of(titles)
    header.has_channels = bool(options.channels)
    codes, widths, lines_of_rows = map(np.concatenate, pieces)
    is_verbatim = options.verbatim or header.is_ours
    return Table(header, header_line, list(numbering), codes, widths, lines_of_rows, is_verbatim)


@contextmanager
def _cells_of_any_length() -> Iterator[None]:
    before = csv.field_size_limit(MAX_CHARACTERS)
    try:
        yield
    finally:
        csv.field_size_limit(before)


def _records(text: str, layout: Layout) -> Iterator[tuple[int, list[str]]]:
    """Each with the line on which it begins."""
    dialect = {"delimiter": layout.separator, "skipinitialspace": layout.is_padded}
    taken: list[str] = []

    def lines() -> Iterator[str]:
        # One empty line more, for a quotation mark that is left open on the last to swallow.
        for line in chain(io.StringIO(text, newline=""), ["\n"]):
            taken.append(line)
            yield line

    number, held = 1, None
    for cells in csv.reader(lines(), **dialect):  # type: ignore[arg-type]
        if len(taken) > 1:
            # A stray mark would swallow rows without a word, so such a record must be flawless.
            try:
                list(csv.reader(taken, strict=True, **dialect))  # type: ignore[arg-type]
            except csv.Error:
                raise InputError(
                    f"line {number}: a quotation mark opens here and is not closed"
                ) from None
        if held:
            yield held
        held, number = (number, cells), number + len(taken)
        taken.clear()
