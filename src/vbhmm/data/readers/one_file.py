"""One file: its text, its format, and the reader that goes with that."""

import gzip
import re
import unicodedata
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from vbhmm.common.errors import InputError, warn
from vbhmm.data.channels import from_channels, in_channel
from vbhmm.data.outcomes import CATEGORICAL
from vbhmm.data.readers import chromhmm, fasta, long, symbols, table, wide
from vbhmm.data.readers import text as plain_text
from vbhmm.data.readers.options import Options
from vbhmm.data.readers.records import MAX_CHARACTERS, Records
from vbhmm.data.readers.rows import data_rows
from vbhmm.data.sequences import Alphabet, Sequences

_TABLES = {".csv", ".tsv", ".tab"}
_WORKBOOKS = {".xls", ".xlsx", ".ods"}
_OF_TABLES = ("columns", "id", "time", "symbol", "weight", "date_order", "known")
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
    states: Sequences | None = None  # those that are known
    is_wide: bool = False
    format: str = ""  # as that of its `Source`


@contextmanager
def naming(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


class Source(NamedTuple):
    path: Path
    suffix: str
    text: str
    format: str  # one of `FORMATS`, or "table" if it may be wide or long

    @classmethod
    def of(cls, path: Path, options: Options, room: int = MAX_CHARACTERS) -> "Source":
        with naming(path):
            suffix = Path(path.name.lower().removesuffix(".gz")).suffix
            if suffix in _WORKBOOKS:
                raise InputError("this is a workbook; save the sheet as CSV")
            text = _text_of(path, options.encoding, room)
            is_chromhmm = suffix not in _TABLES and chromhmm.looks_like(text, path.name)
            format = options.format or ("chromhmm" if is_chromhmm else None)
            if is_chromhmm and format != "chromhmm":
                warn("this looks like a ChromHMM file; if it is one, leave --format out")
            return cls(path, suffix, text, format or _format_of(text, suffix, options))

    def has_channels(self, options: Options) -> bool:
        """As columns. Otherwise the whole file is one channel."""
        return self.format in ("table", "long") and not options.given("columns", "symbol")


def refuse_table_options(options: Options, format: str) -> None:
    if unused := options.given(*_OF_TABLES) + ["group"] * options.has_own_groups:
        flag = unused[0].replace("_", "-")
        other = f"; name another file with --{flag}-file" * (flag in ("group", "known"))
        raise InputError(f"--{flag} is for tables, but this file is read as {format}{other}")


def read_source(
    source: Source,
    options: Options,
    known: Alphabet | None = None,
    text_separator: str | None = None,
    kind: str = CATEGORICAL,
    may_be_empty: bool = False,
) -> Reading:
    """Of symbols, or of numbers if `kind` says so. `may_be_empty` lets every step be a gap."""
    with naming(source.path):
        if source.format not in ("fasta", "text"):
            return _read_table(source, options, kind, may_be_empty)
        refuse_table_options(options, source.format)
        text = source.text.replace("\r\n", "\n").replace("\r", "\n")
        if source.format == "fasta":
            return _read_fasta(text, source.suffix, options, known)
        options = replace(options, separator=options.separator or text_separator)
        if kind != CATEGORICAL:
            options = replace(options, tokens="words")
        records, tokens = plain_text.records(text, options)
        data = symbols.of_kind(kind, records, options, may_be_empty)
        if tokens:
            return Reading(data, records.description, _remembered(options, tokens=tokens))
        symbols.mention_lookalikes(data)
        return Reading(data, records.description, _remembered(options, separator=options.separator))


def _text_of(path: Path, encoding: str, room: int) -> str:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding=encoding, newline="") as file:
            text = file.read(room + 1)
    except UnicodeError as error:
        raise InputError(
            f"{error}; name the file's encoding, as in --encoding cp1252 or utf-16"
        ) from None
    except (gzip.BadGzipFile, EOFError, zlib.error, LookupError) as error:
        raise InputError(str(error)) from None
    if len(text) > room:
        subject = "the file has" if room == MAX_CHARACTERS else "with it, the files have"
        raise InputError(f"{subject} more than the limit of {MAX_CHARACTERS:,} characters")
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
    titles = set(re.split(r'[\s,;|"]+', top.lower()))
    names_columns = options.given(*_OF_TABLES) or options.has_own_groups
    if options.channels and all(name.lower() in titles for name in options.channel_kinds()):
        return "table"
    return "text" if options.header and not names_columns else "table"


def _remembered(options: Options, **settled: Any) -> dict[str, Any]:
    return {"tokens": None, "fold_case": options.fold_case, "missing": options.missing} | settled


def _read_fasta(text: str, suffix: str, options: Options, known: Alphabet | None) -> Reading:
    records = fasta.records(text)
    gaps = fasta.default_gaps(records, suffix, known) if options.missing is None else []
    data = symbols.coded(records, options, str.upper, gaps)
    return Reading(data, records.description, _remembered(options, fold_case=False))


def _read_table(source: Source, options: Options, kind: str, may_be_empty: bool) -> Reading:
    cells = data_rows(table.parse(source.text, source.suffix, options), options)
    is_long = options.format == "long" or (
        not options.format and long.looks_long(cells.header, options)
    )
    if not is_long:
        records = wide.records(cells, options, are_numbers=kind != CATEGORICAL)
        data = symbols.of_kind(kind, records, options, may_be_empty)
        symbols.mention_lookalikes(data)
        return Reading(data, records.description, _remembered(options), is_wide=True)

    columns, states = long.records(cells, options), None
    if options.known:
        states = symbols.of_kind(CATEGORICAL, columns.pop(), replace(options, alphabet=None), True)
    if kinds := options.channel_kinds():
        data = _of_columns(columns, kinds, options)
    else:
        data = symbols.of_kind(kind, columns[0], options, may_be_empty)
        symbols.mention_lookalikes(data)
    return Reading(data, columns[0].description, _remembered(options), states)


def _of_columns(columns: list[Records], kinds: dict[str, str], options: Options) -> Sequences:
    if options.alphabet is not None:
        raise InputError("--alphabet cannot be combined with channels")
    channels = {}
    for (name, kind), records in zip(kinds.items(), columns, strict=True):
        with in_channel(name):
            channels[name] = symbols.of_kind(kind, records, options, may_be_empty=True)
        symbols.mention_lookalikes(channels[name])
    return from_channels(channels, kinds)
