"""The cells of a CSV or TSV file, as people save them."""

import csv
import io
import math
import re
from dataclasses import dataclass
from itertools import islice
from statistics import median_low

_ID = re.compile(r"(|id|name|seq|sequence|subject|person|user|session|case|individual|.*[_. ]id)")
Row = tuple[int, list[str]]  # a line number, and its cells up to the last that is filled


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[Row]
    header_line: int  # 0 if the columns are only numbered

    def values(self, column: int) -> list[str]:
        return [cells[column] if column < len(cells) else "" for _, cells in self.rows]

    def find(self, name: str) -> list[int]:
        """The columns of that name. Letter case counts only where it tells columns apart."""
        exact = [place for place, title in enumerate(self.header) if title == name.strip()]
        return exact or [
            p for p, title in enumerate(self.header) if title.lower() == name.strip().lower()
        ]

    def column(self, name: str, option: str) -> int:
        found = self.find(str(name))
        if len(found) != 1:
            problem = f"{len(found)} columns are" if found else "no column is"
            raise ValueError(
                f"--{option}: {problem} named {name!r}; the header is {self.listing()}"
            )
        return found[0]

    def listing(self) -> str:
        titles = [repr(title[:30]) for title in self.header]
        return ", ".join(titles if len(titles) <= 9 else [*titles[:6], "...", *titles[-2:]])

    def id_columns(self) -> list[int]:
        """Columns whose titles mark them as ids. R and pandas leave their row names untitled."""
        found = [place for place, title in enumerate(self.header) if _ID.fullmatch(title.lower())]
        return sorted(
            (p for p in found if self.header[p] or p == 0), key=lambda p: not self.header[p]
        )

    def number(self, line: int, column: int, text: str) -> float:
        """A decimal comma is accepted unless it could also separate thousands."""
        place = f"line {line}, column {self.header[column]!r}"
        if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
            raise ValueError(f"{place}: the comma in {text!r} is ambiguous; use a decimal point")
        try:
            value = float(text.replace(",", "."))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise ValueError(f"{place}: {text!r} is not a number")
        return value

    def weights(self, name: str) -> list[float]:
        column = self.column(name, "weight")
        weights = []
        for (line, _), text in zip(self.rows, self.values(column), strict=True):
            weights.append(self.number(line, column, text))
            if weights[-1] < 0:
                raise ValueError(f"line {line}, column {name!r}: the weight {text} is negative")
        return weights


def parse(text: str, suffix: str, has_header: bool) -> Table:
    rows = _rows(text, _separator(text, suffix))
    if not rows:
        raise ValueError("every cell is empty")
    widths = [len(cells) for _, cells in rows]
    if not has_header:
        return Table([str(place + 1) for place in range(max(widths))], rows, 0)
    # Titles and notes above the header are narrower than the table.
    usual = max(median_low(widths), min(2, max(widths)))
    first = next(place for place, width in enumerate(widths) if width >= usual)
    header_line, header = rows[first]
    body = [row for row in rows[first + 1 :] if row[1] != header]
    if not body:
        raise ValueError(
            f"line {header_line} is the header and no row follows; pass --no-header if it is data"
        )
    for line, cells in body:
        if len(cells) > len(header):
            raise ValueError(
                f"line {line} has {len(cells)} cells, but the header on line {header_line} has "
                f"{len(header)}; pass --no-header if the file has none"
            )
    return Table(header, body, header_line)


def _separator(text: str, suffix: str) -> str:
    """The one that divides the most lines; then the one that makes the most cells."""

    def merit(separator: str) -> tuple[int, int]:
        lines = islice(io.StringIO(text), 50)
        widths = [len(next(csv.reader([line[:100_000]], delimiter=separator))) for line in lines]
        return sum(width > 1 for width in widths), sum(widths)

    return max("\t,;|" if suffix in (".tsv", ".tab") else ",;\t|", key=merit)


def _rows(text: str, separator: str) -> list[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    rows, line = [], 1
    try:
        for raw in reader:
            cells = [cell.strip() for cell in raw]
            if any("\n" in cell and separator in cell for cell in cells):
                raise csv.Error("a quotation mark opens here and is not closed on this line")
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                rows.append((line, cells))
            line = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"line {line}: {error}") from None
    return rows
