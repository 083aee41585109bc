"""A sheet of an Excel or OpenDocument workbook, as the CSV that its cells stand for."""

import csv
import io
import zipfile
from collections.abc import Iterator
from datetime import datetime, time, timedelta
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from vbhmm.common.errors import InputError, warn
from vbhmm.common.labels import listed
from vbhmm.io.readers.records import MAX_BYTES

SUFFIXES = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}


def as_csv(content: bytes, sheet: str | int | None, room: int) -> str:
    """It stops soon after `room` characters."""
    text = io.StringIO()
    writer = csv.writer(text)
    try:
        _require_small(content)
        for row in _rows(CalamineWorkbook.from_filelike(io.BytesIO(content)), sheet):
            writer.writerow(map(_spelled, row))
            if text.tell() > room:
                break
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"the workbook cannot be read: {error}") from None
    return text.getvalue()


def _require_small(content: bytes) -> None:
    """A sheet is unpacked whole, so its size must be known beforehand."""
    if content.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(part.file_size for part in archive.infolist()) > MAX_BYTES:
                raise InputError(
                    f"the workbook unpacks to more than the limit of {MAX_BYTES:,} bytes; save "
                    "the sheet as CSV"
                )


def _rows(book: CalamineWorkbook, wanted: str | int | None) -> Iterator[list[Any]]:
    if wanted is None:
        names = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    else:
        names = [_named(book.sheet_names, wanted)]
    for name in names:
        if (sheet := book.get_sheet_by_name(name, load_merged_cells=False)).height:
            if len(names) > 1:
                warn(f"of the sheets {listed(names)}, {name!r} is read; --sheet names another")
            return sheet.iter_rows()
    raise InputError(f"there is no cell in {listed(names)}")


def _named(names: list[str], wanted: str | int) -> str:
    """By its name, or else by its number from 1."""
    known = {str(number): name for number, name in enumerate(names, start=1)}
    known |= {name.strip().lower(): name for name in names}
    if (name := known.get(str(wanted).strip().lower())) is None:
        raise InputError(f"--sheet: there is no sheet {wanted!r}; the sheets are {listed(names)}")
    return name


def _spelled(cell: Any) -> str:
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")  # a workbook keeps every number as a float
    if isinstance(cell, datetime) and cell.time() == time():
        return str(cell.date())
    if isinstance(cell, timedelta):
        return str(cell).replace(",", "")
    return str(cell)
