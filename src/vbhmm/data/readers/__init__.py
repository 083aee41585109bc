"""Read sequences from FASTA, text and CSV files. Symbols are always text: 01 is not 1."""

import gzip
import re
import unicodedata
import zlib
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from vbhmm.common.errors import InputError
from vbhmm.data.readers import fasta, long, symbols, table, wide
from vbhmm.data.readers import text as plain_text
from vbhmm.data.readers.options import Options
from vbhmm.data.readers.records import MAX_CHARACTERS
from vbhmm.data.readers.rows import data_rows
from vbhmm.data.sequences import Alphabet, Sequences

_TABLES = {".csv", ".tsv", ".tab"}
_WORKBOOKS = {".xls", ".xlsx", ".ods"}
_OF_TABLES = ("columns", "id", "time", "symbol", "weight", "date_order")
# Formats that would pass for text: how each begins, and what to convert it to.
_OTHER_FORMATS = {
    "FASTQ": (r"@.*\n[A-Za-z.\n-]+(\n\+|\Z)", "FASTA"),
    "SAM": (r"@(HD|SQ)\t", "FASTA"),
    "GenBank": (r"LOCUS  +\S+ +\d+ (bp|aa)", "FASTA"),
    "EMBL": (r"ID   \S+;", "FASTA"),
    "an alignment": (r"CLUSTAL.* alignment|# STOCKHOLM|#NEXUS", "FASTA"),
    "XML": (r"<\?xml ", "CSV"),
    "JSON": (r'[\[\s]*\{\s*"[^"]*"\s*:|\[\s*\[\s*["\d].*,', "CSV"),
}


class Reading(NamedTuple):
    data: Sequences
    description: str
    remembered: dict[str, Any]  # the options that a model of these data needs for the next file


def read(path: str | Path, **options: Any) -> Sequences:
    """The sequences in a file, which may be gzipped. The options are those of `vbhmm fit`: format,
    tokens, separator, columns, id, time, symbol, weight, date_order, header, missing, alphabet,
    fold_case, verbatim and encoding. Each guess that could matter is a warning."""
    return read_file(Path(path), Options(**options)).data


def read_file(
    path: Path, options: Options, known: Alphabet | None = None, text_separator: str | None = None
) -> Reading:
    """For a file that a model is applied to: its `known` symbols, and the separator of its text."""
    try:
        suffix = Path(path.name.lower().removesuffix(".gz")).suffix
        if suffix in _WORKBOOKS:
            raise InputError("this is a workbook; save the sheet as CSV")
        text = _text_of(path, options.encoding)
        format = options.format or _format_of(text, suffix, options)
        if format not in ("fasta", "text"):
            return _read_table(text, suffix, options)
        if unused := options.given(*_OF_TABLES):
            flag = unused[0].replace("_", "-")
            raise InputError(f"--{flag} is for tables, but this file is read as {format}")
        text = text.replace("\r\n", "\n").replace("\r", "\n")
        if format == "fasta":
            return _read_fasta(text, suffix, options, known)
        return _read_text(text, replace(options, separator=options.separator or text_separator))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _text_of(path: Path, encoding: str) -> str:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding=encoding, newline="") as file:
            text = file.read(MAX_CHARACTERS + 1)
    except UnicodeError as error:
        raise InputError(
            f"{error}; name the file's encoding, as in --encoding cp1252 or utf-16"
        ) from None
    except (gzip.BadGzipFile, EOFError, zlib.error, LookupError) as error:
        raise InputError(str(error)) from None
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"the file has more than the limit of {MAX_CHARACTERS:,} characters")
    if "\0" in text:
        raise InputError("the file holds NUL bytes, so it is binary or needs --encoding utf-16")
    if text[-10:].rstrip().endswith("\x1a"):  # the end-of-file mark of DOS
        text = text[: text.rindex("\x1a")]
    if not text or text.isspace():
        raise InputError("the file is empty")
    return unicodedata.normalize("NFC", text)  # é is one symbol, however it was typed


def _format_of(text: str, suffix: str, options: Options) -> str:
    if suffix in _TABLES:
        return "table"
    top = "\n".join(text[:5000].lstrip().splitlines())
    for name, (beginning, wanted) in _OTHER_FORMATS.items():
        if re.match(beginning, top) or (name == "FASTQ" and suffix in (".fq", ".fastq")):
            raise InputError(f"this is {name}; convert it to {wanted}, or pass --format text")
    if suffix in fasta.SUFFIXES or fasta.looks_like(text):
        return "fasta"
    return "text" if options.header and not options.given(*_OF_TABLES) else "table"


def _remembered(options: Options, **settled: Any) -> dict[str, Any]:
    return {"tokens": None, "fold_case": options.fold_case, "missing": options.missing} | settled


def _read_fasta(text: str, suffix: str, options: Options, known: Alphabet | None) -> Reading:
    records = fasta.records(text)
    gaps = fasta.default_gaps(records, suffix, known) if options.missing is None else []
    data = symbols.coded(records, options, str.upper, gaps)
    return Reading(data, records.description, _remembered(options, fold_case=False))


def _read_text(text: str, options: Options) -> Reading:
    records, tokens = plain_text.records(text, options)
    data = symbols.coded(records, options, str.lower if options.fold_case else str, [])
    if tokens:
        return Reading(data, records.description, _remembered(options, tokens=tokens))
    symbols.mention_lookalikes(data)
    return Reading(data, records.description, _remembered(options, separator=options.separator))


def _read_table(text: str, suffix: str, options: Options) -> Reading:
    cells = data_rows(table.parse(text, suffix, options), options)
    is_long = options.format == "long" or (
        not options.format and long.looks_long(cells.header, options)
    )
    records = long.records(cells, options) if is_long else wide.records(cells, options)
    data = symbols.coded(records, options, str.lower if options.fold_case else str, [])
    symbols.mention_lookalikes(data)
    return Reading(data, records.description, _remembered(options))
