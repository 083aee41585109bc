"""Read sequences from FASTA, text and CSV files. Symbols are always text: 01 is not 1."""

import gzip
import unicodedata
import warnings
import zlib
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from vbhmm.data.readers import lines, long, table, wide
from vbhmm.data.readers.options import Options, Records
from vbhmm.data.sequences import Sequences

MAX_CHARACTERS = 100_000_000
_FASTA = {".fa", ".fasta", ".fas", ".fna", ".faa", ".ffn"}
_TABLES = {".csv", ".tsv", ".tab"}
_WORKBOOKS = {".xls", ".xlsx", ".ods"}
_OF_TABLES = ("columns", "id", "time", "symbol", "weight")
_OFTEN_MISSING = {"na", "n/a", "nan", "null", "#n/a"}


class Reading(NamedTuple):
    data: Sequences
    description: str
    options: Options  # with `tokens` as the reader settled it


def read(path: str | Path, **options: Any) -> Sequences:
    """The sequences in a file, which may be gzipped. The options are those of `vbhmm fit`:
    format, tokens, columns, id, time, symbol, weight, header, missing, fold_case and encoding."""
    return read_file(Path(path), Options(**options)).data


def read_file(path: Path, options: Options) -> Reading:
    try:
        suffix = Path(path.name.lower().removesuffix(".gz")).suffix
        if suffix in _WORKBOOKS:
            raise ValueError("this is a workbook; save the sheet as CSV")
        text = _text_of(path, options.encoding)
        records = _records(text, suffix, options)
        data = _coded(records, options)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    return Reading(data, records.description, replace(options, tokens=records.tokens))


def _text_of(path: Path, encoding: str) -> str:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding=encoding) as file:
            text = file.read(MAX_CHARACTERS + 1)
    except UnicodeError as error:
        raise ValueError(
            f"{error}; name the file's encoding, as in --encoding cp1252 or utf-16"
        ) from None
    except (gzip.BadGzipFile, EOFError, zlib.error, LookupError) as error:
        raise ValueError(str(error)) from None
    if len(text) > MAX_CHARACTERS:
        raise ValueError(f"the file has more than the limit of {MAX_CHARACTERS:,} characters")
    if "\0" in text:
        raise ValueError("the file holds NUL bytes, so it is binary or needs --encoding utf-16")
    text = text.rstrip().removesuffix("\x1a")  # the end-of-file mark of DOS
    if not text.strip():
        raise ValueError("the file is empty")
    return unicodedata.normalize("NFC", text)  # é is one symbol, however it was typed


def _records(text: str, suffix: str, options: Options) -> Records:
    format = options.format
    if format is None and (
        suffix in _FASTA or (suffix not in _TABLES and lines.looks_like_fasta(text))
    ):
        format = "fasta"
    if (
        format is None
        and suffix not in _TABLES
        and options.header
        and not options.given(*_OF_TABLES)
    ):
        format = "text"
    if format in ("fasta", "text"):
        if unused := options.given(*_OF_TABLES):
            raise ValueError(f"--{unused[0]} is for tables, but this file is read as {format}")
        return lines.fasta(text) if format == "fasta" else lines.plain(text, options)
    cells = table.parse(text, suffix, options.header)
    is_long = format == "long" or (format is None and long.looks_long(cells, options))
    return long.records(cells, options) if is_long else wide.records(cells, options)


def _coded(records: Records, options: Options) -> Sequences:
    is_fasta = records.description == lines.FASTA
    fold = str.upper if is_fasta else str.lower if options.fold_case else str
    missing = ("N" if is_fasta else "") if options.missing is None else options.missing
    named = [*missing.split(","), missing] if isinstance(missing, str) else missing
    gaps = {"", *(fold(str(token).strip()) for token in named)}

    @cache
    def symbol(token: str) -> str | None:
        return None if fold(token) in gaps else fold(token)

    rows = [list(map(symbol, row)) for row in records.rows]
    data = Sequences(rows, records.weights, names=records.names)
    if is_fasta and options.missing is None and set("EFILPQ") <= set(data.alphabet):
        warnings.warn(
            "this looks like protein, but N is read as a gap; --missing '' keeps it", stacklevel=4
        )
    if options.missing is None and (
        found := [s for s in data.alphabet if s.lower() in _OFTEN_MISSING]
    ):
        warnings.warn(
            f"{found[0]!r} is read as a symbol; if it is a gap, pass --missing {found[0]}",
            stacklevel=4,
        )
    if records.tokens is None and len({s.lower() for s in data.alphabet}) < len(data.alphabet):
        warnings.warn("some symbols differ only in case; --fold-case joins them", stacklevel=4)
    return data
