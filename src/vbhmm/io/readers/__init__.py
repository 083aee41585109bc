"""Read sequences from FASTA, text, tables and ChromHMM files. Symbols are text: 01 is not 1."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from vbhmm.common.errors import InputError, located
from vbhmm.common.labels import listed
from vbhmm.data.channels import from_channels
from vbhmm.data.covariates import split_off
from vbhmm.data.outcomes import CATEGORICAL
from vbhmm.data.sequences import Sequences, as_alphabet, as_sequences, as_symbols, steps_of
from vbhmm.io.readers import chromhmm, groups, table, times, workbook
from vbhmm.io.readers.one_file import Source, read_source, refuse_table_options
from vbhmm.io.readers.options import Options, Symbols, as_list
from vbhmm.io.readers.reading import FileData, Known, as_channel, symbols_of
from vbhmm.io.readers.records import MAX_CHARACTERS
from vbhmm.io.readers.rows import data_rows


def read(
    path: str | Path | Sequence[str | Path],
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
    """Read sequences from a file, as `vbhmm fit` does.

    What is not given is found from the file, and each guess that could matter is a warning.
    docs/formats.md has the rules.

    Parameters
    ----------
    path : str, Path or list of them
        A file, which may be compressed, or several that hold a channel each.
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
        All symbols, in order.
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
    paths = [path] if isinstance(path, str | PathLike) else path
    return read_files(list(map(Path, paths)), Options(**options)).data


def read_files(
    paths: list[Path],
    options: Options,
    known: Known = None,
    text_separator: str | None = None,
) -> FileData:
    """For files that a model is applied to: its `known` symbols, and the separator of its text."""
    if not paths:
        raise InputError("there is no file to read")
    if options.covariate_kinds():
        return _with_covariates(paths, options, known, text_separator)
    sources: list[Source] = []
    for path in paths:
        room = MAX_CHARACTERS - sum(len(each.text) for each in sources)
        sources.append(Source.of(path, options, room))
    format = sources[0].format
    if options.sheet is not None and workbook.SUFFIXES.isdisjoint(s.suffix for s in sources):
        raise InputError(f"{paths[0]}: --sheet is for workbooks")
    if any(each.format == "chromhmm" for each in sources):
        reading = _of_chromhmm(sources, options)
    elif len(sources) > 1 or (options.channels and not sources[0].has_channels(options)):
        reading = _of_a_channel_each(sources, options, known, text_separator)
    else:
        reading = read_source(sources.pop(), options, known, text_separator)
        if reading.channel[1] != CATEGORICAL and not reading.data.channels:
            with located(paths[0]):
                reading = as_channel(reading, reading.channel[0])
    if options.group_file:
        reading.data.groups = _groups_in(Path(options.group_file), options, reading.data)
    elif options.group:
        reading.remembered["group"] = options.group
    if options.known_file:
        own = replace(_for_symbols_alone(options), alphabet=None, sheet=None)
        source = Source.of(Path(options.known_file), own)
        states = read_source(source, own, kind=CATEGORICAL, may_be_empty=True).data
        reading = reading._replace(states=_like(states, reading.data))
    return reading._replace(format=format)


def _with_covariates(
    paths: list[Path], options: Options, known: Known, text_separator: str | None
) -> FileData:
    """They are read as channels are, and so are plain symbols beside them."""
    roles, channels = options.covariate_kinds(), options.channel_kinds()
    if is_plain := not channels:
        channels = {(name := str(options.symbol)): CATEGORICAL}
        known = {name: known} if isinstance(known, tuple) else known
    both: Any = channels | {name: kind for own in roles.values() for name, kind in own.items()}
    own = replace(options, channels=both, emission_covariates=None, transition_covariates=None)
    own = replace(own, symbol=None, alphabet=None) if is_plain else own
    try:
        found = read_files(paths, own, known, text_separator)
    except InputError as error:  # the user did not give all of these names to that option
        raise InputError(str(error).replace("--channels: no column", "no column")) from None
    data = split_off(found.data, roles)
    if is_plain:
        declared = options.alphabet and as_alphabet(as_list(options.alphabet))
        data = as_sequences(as_symbols(data), declared or None)
        found.remembered["symbol"] = options.symbol  # the layout no longer tells it
    return found._replace(data=data)


def _of_chromhmm(sources: list[Source], options: Options) -> FileData:
    for each in sources:
        with located(each.path):
            if each.format != "chromhmm":
                raise InputError(
                    "this is not one of ChromHMM's binarised files, as others here are"
                )
            refuse_table_options(options, "chromhmm")
    kinds = options.channel_kinds()
    if set(kinds.values()) - {CATEGORICAL, None}:
        raise InputError("--channels: the marks of ChromHMM's files are categorical")
    data = chromhmm.sequences({str(each.path): each.text for each in sources}, list(kinds))
    return FileData(data, "ChromHMM's binarised marks, a sequence for each file", {})


def _for_symbols_alone(options: Options) -> Options:
    return replace(options, channels=None, group=None, group_file=None, weight=None, known=None)


def _of_a_channel_each(
    sources: list[Source], options: Options, known: Known, text_separator: str | None
) -> FileData:
    stems = [each.path.name.partition(".")[0] for each in sources]
    kinds = options.channel_kinds() or dict.fromkeys(stems)
    if len(kinds) != len(sources):
        raise InputError(
            f"each of these {len(sources)} files is read as one channel, so --channels must give "
            f"as many different names, not {listed(list(kinds))}"
        )
    if options.alphabet is not None:
        raise InputError("--alphabet cannot be combined with channels")
    names, readings = stems if set(stems) == set(kinds) else list(kinds), dict[str, FileData]()
    for name, source in zip(names, sources, strict=True):
        # Weights, groups and known states are the first file's.
        own = _for_symbols_alone(options) if readings else replace(options, channels=None)
        symbols = symbols_of(known, name)
        readings[name] = read_source(source, own, symbols, text_separator, kinds[name], True)
    first = next(iter(readings.values()))
    parts = {name: readings[name].data for name in kinds}
    if all(each.is_wide for each in readings.values()) and len(set(map(len, parts.values()))) == 1:
        lengths = np.max([part.lengths for part in parts.values()], axis=0)
        parts = {name: _padded(part, lengths) for name, part in parts.items()}
    named = next((part for part in parts.values() if not groups.is_numbered(part)), first.data)
    for part in parts.values():
        part.names = named.names if groups.is_numbered(part) else part.names
    _require_same_times({name: readings[name] for name in kinds})
    data = from_channels(parts, {name: readings[name].channel[1] for name in parts})
    data.groups = first.data.groups
    each_file = ", in a file for each channel" * (len(sources) > 1)
    return first._replace(data=data, description=first.description + each_file)


def _require_same_times(readings: dict[str, FileData]) -> None:
    """Long tables of equal lengths may still cover different years."""
    starts = {
        name: own.tolist()
        for name, each in readings.items()
        if not each.is_wide and (own := each.data.times_at(each.data.offsets)) is not None
    }
    for (name, own), (other, others) in pairwise(starts.items()):
        for one, two in dict.fromkeys(zip(own, others, strict=False)):
            if times.differ(one, two):
                raise InputError(
                    f"channel {name!r} begins at {one!r}, but {other!r} at {two!r}; give them the "
                    "same rows, with empty cells for what is missing"
                )


def _padded(data: Sequences, lengths: np.ndarray) -> Sequences:
    """A row of a wide table ends with its last symbol, and in another channel it may go on."""
    codes = np.full(lengths.sum(), len(data.alphabet))
    codes[steps_of(lengths.cumsum() - lengths, data.lengths)] = data.codes
    padded = Sequences.from_codes(codes, lengths, data.counts, data.alphabet)
    padded.names, padded.times = data.names, data.times
    return padded


def _like(states: Sequences, data: Sequences) -> Sequences:
    if groups.is_numbered(states) or groups.is_numbered(data):
        states.names = None
    fits = len(states) == len(data) and (states.lengths <= data.lengths).all()
    return _padded(states, data.lengths) if fits else states


def _groups_in(path: Path, options: Options, data: Sequences) -> tuple[str, ...]:
    own = Options(format="wide", group=options.group, encoding=options.encoding)
    source = Source.of(path, own)
    with located(path):
        cells = data_rows(table.parse(source.text, source.suffix, own), own)
        return groups.of_other_table(cells, replace(options, group_file=None), data)
