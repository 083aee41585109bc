"""Read sequences from FASTA, text, tables and ChromHMM files. Symbols are text: 01 is not 1."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from vbhmm.common.errors import InputError, located
from vbhmm.data import forms, groups, objects
from vbhmm.data.coded import resized
from vbhmm.data.columns import CATEGORICAL
from vbhmm.data.options import Known, Options, Symbols
from vbhmm.data.sequences import Sequences
from vbhmm.io.readers import several, workbook
from vbhmm.io.readers.one_file import FileData, Source, read_source, read_table
from vbhmm.io.readers.records import MAX_CHARACTERS


def read(
    path: str | Path | Sequence[str | Path] | Any,
    *,
    format: str | None = None,
    tokens: str | None = None,
    separator: str | None = None,
    columns: Symbols | None = None,
    id: str | None = None,
    time: str | None = None,
    symbol: str | None = None,
    weight: str | None = None,
    channels: Symbols | Mapping[str, str] | None = None,
    emission_covariates: Symbols | Mapping[str, str] | None = None,
    transition_covariates: Symbols | Mapping[str, str] | None = None,
    group: Symbols | None = None,
    group_file: str | Path | None = None,
    date_order: str | None = None,
    header: bool = True,
    missing: Symbols | None = None,
    alphabet: Symbols | None = None,
    fold_case: bool = False,
    verbatim: bool = False,
    encoding: str | None = None,
    sheet: str | int | None = None,
    decimal: str | None = None,
) -> Sequences:
    """Read sequences from a file or a data frame, as `vbhmm fit` does.

    What is not given is found from the data, and each guess that could matter is a warning.
    docs/formats.md and docs/tables.md have the rules.

    Parameters
    ----------
    path : str, Path, list of them, or data frame
        A file, which may be compressed, or several that hold a sequence or a channel each. A data
        frame of pandas, polars or pyarrow is read as its file would be.
    format : {"fasta", "text", "wide", "long", "chromhmm"}, optional
        A wide table has a row for each sequence, and a long one a row for each step.
    tokens : {"words", "characters", "letters"}, optional
        What the symbols of a text are.
    separator : str, optional
        What divides a text's symbols, or a table's cells.
    columns : str or list, optional
        The time steps of a wide table, as titles and ranges such as "t1:t9".
    id, time, symbol, weight : str, optional
        The columns that hold these.
    channels : str, list or dict, optional
        Columns to read as channels, each perhaps with its kind, as in "rt:gaussian,correct".
    emission_covariates, transition_covariates : str, list or dict, optional
        Further columns, which a fit then takes as its covariates. "site:categorical" says that
        numbers are labels.
    group : str or list, optional
        The columns that give each sequence's group.
    group_file : str or Path, optional
        Another table that has those columns.
    date_order : {"dmy", "mdy", "ymd"}, optional
        For dates such as 01/02/2024.
    header : bool, default True
        Whether a table has titles. Without them its columns are 1, 2 and so on.
    missing : str or list, optional
        Further spellings of a gap.
    alphabet : str or list, optional
        All symbols, in order. With channels, they are those of each that is given no other kind.
    fold_case : bool, default False
        Read symbols in lower case.
    verbatim : bool, default False
        Keep spaces, empty rows, repeated headers and NA as they stand.
    encoding : str, optional
        Of a file that is not in Unicode or cp1252.
    sheet : str or int, optional
        Of a workbook, by its name or its number from 1.
    decimal : {"point", "comma"}, optional
        The decimal mark.

    Returns
    -------
    Sequences

    Examples
    --------
    >>> from pathlib import Path
    >>> from vbhmm import read
    >>> _ = Path("visits.csv").write_text("id,time,state\\n7,2,ill\\n7,1,well\\n")
    >>> list(read("visits.csv"))
    [['well', 'ill']]
    """
    options = {name: value for name, value in locals().items() if name != "path"}
    if isinstance(path, str | PathLike):
        return read_files([Path(path)], Options(**options)).data
    if len(getattr(frame := forms.familiar(path), "shape", ())) == 2 or forms.is_pandas(frame):
        return _read_frame(frame.to_frame() if frame.ndim == 1 else frame, Options(**options))
    paths: list[Any] = list(path) if forms.is_sequence(path) else [path]
    if odd := [each for each in paths if not isinstance(each, str | PathLike)]:
        raise InputError(f"expected a file, several or a data frame, not {type(odd[0]).__name__}")
    return read_files(list(map(Path, paths)), Options(**options)).data


def _read_frame(frame: Any, options: Options) -> Sequences:
    unused = options.given("tokens", "separator", "encoding", "sheet")
    unused += ["format"] * (options.format not in (None, "wide", "long"))
    if unused := unused + ["header"] * (not options.header):
        raise InputError(f"this {unused[0]} is for a file, and not for a data frame")
    forms.check_measurements([frame])
    return _completed(read_table(objects.as_table(frame), options), options).data


def read_files(
    paths: list[Path],
    options: Options,
    known: Known = None,
    text_separator: str | None = None,
) -> FileData:
    """For files that a model is applied to: its `known` symbols, and the separator of its text."""
    if not paths:
        raise InputError("there is no file to read")
    sources: list[Source] = []
    for path in paths:
        room = MAX_CHARACTERS - sum(len(each.text) for each in sources)
        sources.append(Source.of(path, options, room))
    if options.sheet is not None and workbook.SUFFIXES.isdisjoint(s.suffix for s in sources):
        raise InputError(f"{paths[0]}: --sheet is for workbooks")
    first, is_chromhmm = sources[0], any(each.format == "chromhmm" for each in sources)
    if len(sources) > 1 or is_chromhmm or (options.channels and not first.is_table):
        reading = several.read(sources, options, known, text_separator)
    else:
        reading = read_source(first, options, known, text_separator)
    with located(paths[0]):
        objects.require_symbols(reading.data)
        if options.alphabet is not None and not any(c.alphabet for c in reading.data.columns):
            raise InputError("--alphabet lists symbols, but every channel holds numbers")
    return _completed(reading, options)._replace(format=first.format)


def _completed(reading: FileData, options: Options) -> FileData:
    """With the groups and the known states that stand in files of their own."""
    if options.group_file:
        own = Options(format="wide", group=options.group, encoding=options.encoding)
        table = Source.of(path := Path(options.group_file), own).table(own)
        with located(path):
            own = replace(options, group_file=None)
            reading.data.groups = groups.of_other_table(table, own, reading.data)
    elif options.group:
        reading.remembered["group"] = options.group
    if not options.known_file:
        return reading
    own = replace(several.for_symbols_alone(options), alphabet=None, sheet=None)
    source, data = Source.of(Path(options.known_file), own), reading.data
    states = read_source(source, own, kind=CATEGORICAL).data
    if groups.is_numbered(states) or groups.is_numbered(data):
        states.names = None
    fits = len(states) == len(data) and (states.lengths <= data.lengths).all()
    return reading._replace(states=resized(states, data.lengths) if fits else states)
