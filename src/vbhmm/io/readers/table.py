"""The cells of a CSV or TSV file. Python's csv module says what they are."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice

import numpy as np

from vbhmm.common.arrays import Flags, Floats, Ints
from vbhmm.common.errors import InputError, warn
from vbhmm.common.spreadsheets import unguarded
from vbhmm.io.readers import numbers, stacked
from vbhmm.io.readers.dialect import Dialect, find_dialect
from vbhmm.io.readers.header import Header
from vbhmm.io.readers.options import Options
from vbhmm.io.readers.records import MAX_CHARACTERS, Numbering, Records, renumbered

_ROWS_AT_A_TIME = 10_000  # as Python lists, which take ten times the memory of codes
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
    hints: numbers.Hints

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

    def sample(self, place: int) -> Records:
        """A column as it stands, to tell what it holds."""
        texts, _, codes = self.distinct(place)
        return Records(texts, codes, np.array([len(codes)]), [], "", hints=self.hints)

    def where(self, line: int, place: int) -> str:
        return f"line {line}, column {self.header[place]!r}"

    @contextmanager
    def placing(self, place: int, texts: list[str] | None = None) -> Iterator[None]:
        """Says where a bad cell stands. It counts among `texts`, or this column's distinct ones."""
        try:
            yield
        except numbers.BadCell as error:
            own, lines, _ = self.distinct(place)
            index = error.index if texts is None else own.index(texts[error.index].strip())
            raise InputError(f"{self.where(lines[index], place)}: {error}") from None

    def weights(self, name: str) -> Floats:
        place = self.header.column(name, "weight")
        texts, lines, codes = self.distinct(place)
        with self.placing(place):
            weights = np.array(list(map(float, numbers.every(texts, self.hints))))
        if (is_bad := (weights < 0) | np.isinf(weights)).any():
            where, text = self.where(lines[is_bad.argmax()], place), texts[is_bad.argmax()]
            raise InputError(f"{where}: the weight {text} is negative or too large")
        return weights[codes]

    def refuse_a_total(self, begins_with_ids: bool) -> None:
        """In the last row, under a column of numbers or dates, or of longer sequences' ids."""
        first = self.column(0)
        if self.is_verbatim or len(first) < 2 or (first == first[-1]).sum() > 1:
            return
        above, last = (self.texts[code].strip() for code in first[-2:])
        is_id = begins_with_ids and not self.header.is_ours and (first == first[-2]).sum() > 1
        if (is_id or above[:1].isdigit()) and _FOOTER.fullmatch(last) and len(self.header) > 1:
            raise InputError(f"line {self.lines[-1]} looks like a total; remove it")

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


def parse(text: str, suffix: str, options: Options) -> Table:
    """Every record from the header on, as the file has it."""
    with _cells_of_any_length():
        dialect = find_dialect(text, suffix, options)
        records = _records(text, dialect)
        notes = [line for line, cells in islice(records, dialect.n_skipped) if Header.of(cells)]
        top = list(islice(records, dialect.depth if options.header else 0))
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
        warn(f"lines above the header on line {header_line} are skipped: {counted(notes)}")
    if len(top) == 2 and top[0][1][0]:  # pandas leaves the first cell empty, and so no doubt
        warn(f"lines {header_line} and {top[1][0]} are both read as the header")
    header = stacked.joined([Header.of(cells) for _, cells in top])
    header.has_channels = bool(options.channels)
    codes, widths, lines_of_rows = map(np.concatenate, pieces)
    is_verbatim = options.verbatim or header.is_ours
    # A table of one column shows no separator, unless quotation marks hide its commas.
    shows_separator = len(header) > 1 or widths.max(initial=0) > 1 or dialect.separator == ","
    texts = list(numbering)
    hints = numbers.Hints(options.decimal, dialect.separator if shows_separator else None, texts)
    return Table(header, header_line, texts, codes, widths, lines_of_rows, is_verbatim, hints)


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
