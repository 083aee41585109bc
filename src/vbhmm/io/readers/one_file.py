"""One file: its text, its format, and the reader that goes with that."""

import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from vbhmm.common.errors import InputError, located, warn
from vbhmm.data.outcomes import CATEGORICAL
from vbhmm.data.sequences import Alphabet
from vbhmm.io.readers import (
    chromhmm,
    contents,
    fasta,
    gaps,
    kinds,
    one_table,
    symbols,
    table,
    workbook,
)
from vbhmm.io.readers import text as plain_text
from vbhmm.io.readers.numbers import is_number
from vbhmm.io.readers.options import Options
from vbhmm.io.readers.reading import UNNAMED, FileData, Known, remembered, symbols_of
from vbhmm.io.readers.records import MAX_CHARACTERS
from vbhmm.io.readers.rows import data_rows

_TABLES = {".csv", ".tsv", ".tab", *workbook.SUFFIXES}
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


class Source(NamedTuple):
    path: Path
    suffix: str
    text: str
    format: str  # one of `FORMATS`, or "table" if it may be wide or long

    @classmethod
    def of(cls, path: Path, options: Options, room: int = MAX_CHARACTERS) -> "Source":
        with located(path):
            suffix = contents.suffix_of(path)
            if suffix == ".zip":
                raise InputError("this is an archive; unpack it, and name the file within")
            if suffix in workbook.SUFFIXES and options.format not in (None, "wide", "long"):
                raise InputError(f"a workbook is a wide or a long table, not {options.format}")
            text = contents.text_of(path, options, room)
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
    known: Known = None,
    text_separator: str | None = None,
    kind: str | None = None,
    may_be_empty: bool = False,
) -> FileData:
    """Of symbols or of numbers, as `kind` says or else a model's `known` symbols or the data do.
    `may_be_empty` lets every step be a gap."""
    own = symbols_of(known)
    kind = kind or (None if own is None else CATEGORICAL)
    with located(source.path):
        if source.format not in ("fasta", "text"):
            cells = data_rows(table.parse(source.text, source.suffix, options), options)
            return one_table.read(cells, options, known, kind, may_be_empty)
        refuse_table_options(options, source.format)
        text = source.text.replace("\r\n", "\n").replace("\r", "\n")
        if source.format == "fasta":
            return _read_fasta(text, source.suffix, options, own, kind)
        options = replace(options, separator=options.separator or text_separator)
        return _read_text(text, options, own, kind, may_be_empty)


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
    if not options.given("tokens", "separator", "alphabet") and _has_titles_over_numbers(top):
        return "table"
    return "text" if options.header and not names_columns else "table"


def _has_titles_over_numbers(top: str) -> bool:
    """A line of words, and then lines of as many cells that end with fractions."""
    titles, *rows = (re.split(r"[\s,;|]+", line.strip()) for line in top.split("\n")[:4])
    ends = [row[-1] for row in rows if len(row) == len(titles)]
    are_numbers = len(ends) == len(rows) and all(map(is_number, ends))
    is_worded = not any(is_number(title) or gaps.is_no_value(title) for title in titles)
    return is_worded and are_numbers and any("." in end for end in ends)


def _read_fasta(
    text: str, suffix: str, options: Options, known: Alphabet | None, kind: str | None
) -> FileData:
    records = fasta.records(text)
    vague = fasta.vague_letters(records, suffix, known)
    blanks = gaps.by_default(vague, options, str.upper, known or ())
    data = symbols.coded(records, options, str.upper, blanks)
    kept = remembered(options, fold_case=False)
    return FileData(data, records.description, kept, channel=(UNNAMED, kind or CATEGORICAL))


def _read_text(
    text: str, options: Options, known: Alphabet | None, kind: str | None, may_be_empty: bool
) -> FileData:
    if kind not in (None, CATEGORICAL):
        options = replace(options, tokens="words")
    may_be_numbers = kind != CATEGORICAL and options.alphabet is None
    records, tokens = plain_text.records(text, options, may_be_numbers)
    if kind is None:
        kind = kinds.of(records, options) if tokens in (None, "words") else CATEGORICAL
        if kind != CATEGORICAL and not options.format:
            plain_text.require_lines_to_be_sequences(records, text, options)
    if kind != CATEGORICAL:
        records = plain_text.as_numbers(records)
    data = symbols.of_kind(kind, records, options, known, may_be_empty)
    if not tokens and kind == CATEGORICAL:
        symbols.mention_lookalikes(data)
    settled = {"tokens": tokens} if tokens else {"separator": options.separator}
    return FileData(
        data, records.description, remembered(options, **settled), channel=(UNNAMED, kind)
    )
