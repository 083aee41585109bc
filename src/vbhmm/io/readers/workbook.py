"""A sheet of an Excel or OpenDocument workbook, as the CSV that its cells stand for."""

import csv
import io
import re
import zipfile
from collections.abc import Iterable, Iterator
from datetime import datetime, time, timedelta
from xml.etree import ElementTree

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from vbhmm.common.errors import InputError, warn
from vbhmm.common.labels import listed
from vbhmm.data.cells import UNCOMPUTED
from vbhmm.io.readers.records import MAX_BYTES, MAX_CHARACTERS

SUFFIXES = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_LINES_OF_A_COVER = 10  # a sheet of one column that is no longer gives way to a later table
Range = tuple[tuple[int, int], tuple[int, int]]  # the row and the column of two corners
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
# A formula's column, row, further attributes and stored value. calamine gives only the value.
_FORMULA = re.compile(rb'<c r="([A-Z]+)(\d+)"([^>]*)><f(?:[^>]*/>|[^>]*>[^<]*</f>)(?:<v>([^<]*))?')


def as_csv(content: bytes, sheet: str | int | None) -> str:
    text = io.StringIO()
    try:
        parts = _parts(content)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        is_ods = parts is not None and "content.xml" in parts.namelist()
        rows = _rows(cells := _sheet(book, sheet, has_merged_cells=not is_ods))
        merged = _merged_in_ods(parts, cells.name) if parts and is_ods else cells.merged_cell_ranges
        _fill_merged_cells(rows, merged)
        for row, column in _uncomputed(parts, cells.name) if parts else ():
            rows += [[] for _ in range(row + 1 - len(rows))]
            rows[row] += [""] * (column + 1 - len(rows[row]))
            rows[row][column] = UNCOMPUTED
    except (CalamineError, zipfile.BadZipFile, ElementTree.ParseError) as error:
        raise InputError(f"the workbook cannot be read: {error}") from None
    first = min(
        (next(n for n, cell in enumerate(row) if cell) for row in rows if any(row)), default=0
    )
    csv.writer(text).writerows(row[first:] for row in rows)
    return text.getvalue()


def _parts(content: bytes) -> zipfile.ZipFile | None:
    """A sheet is unpacked whole, so its size must be known beforehand."""
    if not content.startswith(b"PK"):
        return None
    archive = zipfile.ZipFile(io.BytesIO(content))
    if sum(part.file_size for part in archive.infolist()) > MAX_BYTES:
        raise InputError(
            f"the workbook unpacks to more than the limit of {MAX_BYTES:,} bytes; save the sheet "
            "as CSV"
        )
    return archive


def _sheet(
    book: CalamineWorkbook, wanted: str | int | None, has_merged_cells: bool
) -> CalamineSheet:
    if wanted is None:
        names = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    else:
        names = [_named(book.sheet_names, wanted)]
    chosen = None
    for name in names:
        sheet = book.get_sheet_by_name(name, load_merged_cells=has_merged_cells)
        is_table = sheet.height > (1 if sheet.width > 1 else _LINES_OF_A_COVER)
        chosen = sheet if is_table or (sheet.height and chosen is None) else chosen
        if is_table:
            break
    if chosen is None:
        raise InputError(f"there is no cell in {listed(names)}")
    if len(names) > 1:
        warn(f"of the sheets {listed(names)}, {chosen.name!r} is read; --sheet names another")
    return chosen


def _rows(sheet: CalamineSheet) -> list[list[str]]:
    """From the cell A1 on."""
    _require_room(sheet.end or (0, 0))
    return [list(map(_spelled, row)) for row in sheet.to_python(skip_empty_area=False)]


def _require_room(corner: tuple[int, int]) -> None:
    if (corner[0] + 1) * (corner[1] + 1) > MAX_CHARACTERS:
        raise InputError(f"the sheet spans more than the limit of {MAX_CHARACTERS:,} cells")


def _fill_merged_cells(rows: list[list[str]], ranges: Iterable[Range]) -> None:
    """Every cell of a range gets its value, unless it is a title or a note beside the table."""
    table = [n for n, row in enumerate(rows) if sum(map(bool, row)) > 1]
    values = {cell for n in table for cell in rows[n]}
    for (top, left), (bottom, right) in ranges if table else ():
        value = "".join(rows[top][left : left + 1]) if top < len(rows) else ""
        if value and (table[0] <= top <= table[-1] or value in values):
            _require_room((bottom, right))
            rows += [[""] * left for _ in range(len(rows), bottom + 1)]
            for row in rows[top : bottom + 1]:
                row[left : right + 1] = [value] * (right + 1 - left)


def _merged_in_ods(parts: zipfile.ZipFile, sheet: str) -> Iterator[Range]:
    """calamine gives those of Excel's formats alone."""

    def number(element: ElementTree.Element, what: str) -> int:
        text = element.get(f"{_ODS}number-{what}", "1")
        return int(text) if text.isdecimal() else 1

    if b"-spanned" not in (content := parts.read("content.xml")):
        return
    tables, top = ElementTree.fromstring(content).iter(f"{_ODS}table"), 0
    for row in next(t for t in tables if t.get(f"{_ODS}name") == sheet).iter(f"{_ODS}table-row"):
        left = 0
        for cell in row:
            height, width = number(cell, "rows-spanned"), number(cell, "columns-spanned")
            if height * width > 1:
                yield (top, left), (top + height - 1, left + width - 1)
            left += number(cell, "columns-repeated")
        top += number(row, "rows-repeated")


def _uncomputed(parts: zipfile.ZipFile, sheet: str) -> Iterator[tuple[int, int]]:
    """The row and the column of each formula that the program which wrote it did not compute."""
    if "xl/workbook.xml" not in parts.namelist():
        return
    book, links = (
        ElementTree.fromstring(parts.read(f"xl/{name}"))
        for name in ("workbook.xml", "_rels/workbook.xml.rels")
    )
    own = next(each for each in book.iterfind(".//{*}sheet") if each.get("name") == sheet)
    link = next(each for each in links if each.get("Id") in own.attrib.values())
    formulas = _FORMULA.findall(parts.read("xl/" + link.attrib["Target"].removeprefix("/xl/")))
    # XlsxWriter stores 0 for every formula, and asks for a calculation when the file is opened.
    are_stand_ins = book.find("{*}calcPr[@fullCalcOnLoad]") is not None
    are_stand_ins &= all(value in (b"", b"0") for *_, value in formulas)
    for letters, row, attributes, value in formulas:
        if are_stand_ins or not (value or b't="str"' in attributes):
            column = sum((each - 64) * 26**n for n, each in enumerate(reversed(letters)))
            _require_room(corner := (int(row) - 1, column - 1))
            yield corner


def _named(names: list[str], wanted: str | int) -> str:
    """By its name, or else by its number from 1."""
    known = {str(number): name for number, name in enumerate(names, start=1)}
    known |= {name.strip().lower(): name for name in names}
    if (name := known.get(str(wanted).strip().lower())) is None:
        raise InputError(f"--sheet: there is no sheet {wanted!r}; the sheets are {listed(names)}")
    return name


def _spelled(cell: object) -> str:
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")  # a workbook keeps every number as a float
    if isinstance(cell, datetime) and cell.time() == time():
        return str(cell.date())
    if isinstance(cell, timedelta):
        return str(cell).replace(",", "")
    return str(cell)
