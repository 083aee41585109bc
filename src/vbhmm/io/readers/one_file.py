"""One file: its text, its format, and the reader that goes with that."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from vbhmm.common.errors import InputError, located, warn
from vbhmm.data import building, gaps, kinds, tables
from vbhmm.data.coded import Alphabet, Coded
from vbhmm.data.columns import CATEGORICAL
from vbhmm.data.forms import Flat
from vbhmm.data.header import UNNAMED
from vbhmm.data.numerals import is_number
from vbhmm.data.options import Known, Options, as_list, symbols_of
from vbhmm.data.sequences import Sequences
from vbhmm.data.table import Table
from vbhmm.io.readers import chromhmm, contents, dialect, fasta, table, workbook
from vbhmm.io.readers import text as plain_text
from vbhmm.io.readers.records import MAX_CHARACTERS, Records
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


class FileData(NamedTuple):
    """The data, and what a command needs to know of how they were read."""

    data: Sequences
    description: str
    remembered: dict[str, Any]  # the options that a model of these data needs for the next file
    states: Sequences | None = None  # those that are known
    is_wide: bool = False
    format: str = ""  # as that of its `Source`


class Source(NamedTuple):
    path: Path
    suffix: str
    text: str
    format: str  # one of `FORMATS`, or "table" if it may be wide or long

    @classmethod
    def of(cls, path: Path, options: Options, room: int = MAX_CHARACTERS) -> "Source":
        with located(path):
            suffix = contents.suffix_of(path)
            if suffix in workbook.SUFFIXES and options.format not in (None, "wide", "long"):
                raise InputError(f"a workbook is a wide or a long table, not {options.format}")
            text = contents.text_of(path, options, room)
            is_chromhmm = suffix not in _TABLES and chromhmm.looks_like(text, path.name)
            format = options.format or ("chromhmm" if is_chromhmm else None)
            if is_chromhmm and format != "chromhmm":
                warn("this looks like a ChromHMM file; if it is one, leave --format out")
            return cls(path, suffix, text, format or _format_of(text, suffix, options))

    @property
    def is_table(self) -> bool:
        return self.format in ("table", "wide", "long")

    def table(self, options: Options) -> table.TextTable:
        with located(self.path):
            return data_rows(table.parse(self.text, self.suffix, options), options)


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
) -> FileData:
    """Of symbols or of numbers, as `kind` says or else a model's `known` symbols or the data do."""
    cells, own = source.table(options) if source.is_table else None, symbols_of(known)
    with located(source.path):
        if cells is not None:
            return read_table(cells, options, known, kind)
        kind = kind or (None if own is None else CATEGORICAL)
        refuse_table_options(options, source.format)
        text = source.text.replace("\r\n", "\n").replace("\r", "\n")
        if source.format == "fasta":
            return _read_fasta(text, source.suffix, options, own, kind)
        options = replace(options, separator=options.separator or text_separator)
        return _read_text(text, options, own, kind)


def read_table(
    cells: Table, options: Options, known: Known = None, kind: str | None = None
) -> FileData:
    data, description, states, is_wide = tables.read(cells, options, known, kind)
    _mention_lookalikes(data)
    kept = _remembered(options)
    if options.symbol and options.covariate_kinds():
        kept["symbol"] = options.symbol  # the layout no longer tells it
    known_states = None if states is None else Sequences.of(states)
    return FileData(Sequences.of(data), description, kept, known_states, is_wide)


def _remembered(options: Options, **settled: Any) -> dict[str, Any]:
    return {"tokens": None, "fold_case": options.fold_case, "missing": options.missing} | settled


def _mention_lookalikes(data: Coded) -> None:
    for alphabet in (each.alphabet for each in data.columns):
        first_seen: dict[str, str] = {}
        for symbol in (each for each in alphabet if isinstance(each, str)):
            if (other := first_seen.setdefault(symbol.lower(), symbol)) != symbol:
                warn(f"{other!r} and {symbol!r} are read as two symbols; --fold-case joins them")
                break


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
    block = (
        None if options.given("tokens", "alphabet") else dialect.bare_block(text, options.separator)
    )
    if block and text.count("\n") > top.partition("\n")[0].count(block.separator) + 1:
        return "table"  # more lines than numbers on a line may be steps, as in any table
    if not options.given("tokens", "separator", "alphabet") and _has_titles_over_numbers(top):
        return "table"
    return "text" if options.header and not names_columns else "table"


def _has_titles_over_numbers(top: str) -> bool:
    """A line of words, and then lines of as many cells, which end with numbers. Spaces divide
    prose too, so with them it takes a fraction, or titles in quotation marks as R writes them."""
    lines = top.split("\n")
    while len(lines) > 1 and lines[0][:1] in "#%" and lines[1][:1] in ("#", "%"):
        del lines[0]  # the last comment has the titles
    is_spaced = not re.search(r"[\t,;|]", lines[0])
    between = r"[\s,;|]+" if is_spaced else r"\s*[\t,;|]\s*"
    titles, *rows = (re.split(between, line.strip()) for line in lines[:4])
    if not rows or any(len(row) - len(titles) not in (0, 1) for row in rows):  # R adds row names
        return False
    if all(re.fullmatch(r'"\w[^"]*"', title) for title in titles):
        return True
    is_worded = not any(is_number(title) or gaps.is_no_value(title) for title in titles)
    are_numbers = all(is_number(row[-1]) or gaps.is_no_value(row[-1]) for row in rows)
    has_fraction = any("." in cell and is_number(cell) for row in rows for cell in row)
    return (
        is_worded and are_numbers and (has_fraction or (not is_spaced and is_number(rows[0][-1])))
    )


def _read_fasta(
    text: str, suffix: str, options: Options, known: Alphabet | None, kind: str | None
) -> FileData:
    records = fasta.records(text)
    vague = fasta.vague_letters(records, suffix, known)
    blanks = gaps.by_default(vague, options, str.upper, known or ())
    letters = ("" if letter in blanks else letter for letter in records.cells.factors[0])
    records = records._replace(cells=records.cells.respelled(letters))
    alphabet = options.alphabet and [s.upper() for s in as_list(options.alphabet)]
    upper = replace(
        options,
        alphabet=options.alphabet.upper() if isinstance(options.alphabet, str) else alphabet,
        missing=sorted(map(str.upper, gaps.named(options))),
        fold_case=False,
    )
    return _of_records(records, kind or CATEGORICAL, upper, _remembered(options, fold_case=False))


def _read_text(text: str, options: Options, known: Alphabet | None, kind: str | None) -> FileData:
    if kind not in (None, CATEGORICAL):
        options = replace(options, tokens="words")
    may_be_numbers = kind != CATEGORICAL and options.alphabet is None
    records, tokens = plain_text.records(text, options, may_be_numbers)
    if kind is None:
        # As in a list, integers are symbols where there is no table.
        records.cells.are_integers = not re.search(r"\d[.,]\d|\d[eE]-", text)
        kind = kinds.of(records.cells, options) if tokens in (None, "words") else CATEGORICAL
    if kind != CATEGORICAL:
        records = plain_text.as_numbers(records)
    records = records._replace(cells=records.cells.cleared(kind, options, known or ()))
    settled = {"tokens": tokens} if tokens else {"separator": options.separator}
    found = _of_records(records, kind, options, _remembered(options, **settled))
    if not tokens:
        _mention_lookalikes(found.data)
    return found


def _of_records(records: Records, kind: str, options: Options, kept: dict[str, Any]) -> FileData:
    flat = Flat(records.cells, records.lengths, rows=records.names)
    data = building.of_flats({UNNAMED: flat}, {UNNAMED: kind}, options, are_channels=False)[0]
    return FileData(Sequences.of(data), records.description, kept)
