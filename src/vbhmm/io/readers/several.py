"""Several files, of which each holds a sequence or a channel."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from vbhmm.common.errors import InputError, located
from vbhmm.common.labels import listed
from vbhmm.data import groups, layout, timeline
from vbhmm.data.coded import COVARIATE_ROLES, resized
from vbhmm.data.columns import CATEGORICAL
from vbhmm.data.header import are_numbered
from vbhmm.data.options import Known, Options, symbols_of
from vbhmm.data.sequences import Sequences
from vbhmm.io.readers import chromhmm
from vbhmm.io.readers.one_file import (
    FileData,
    Source,
    read_source,
    read_table,
    refuse_table_options,
)
from vbhmm.io.readers.table import TextTable, one_below_another


def read(
    sources: list[Source], options: Options, known: Known, text_separator: str | None
) -> FileData:
    if any(each.format == "chromhmm" for each in sources):
        return _of_chromhmm(sources, options)
    if (table := _as_one_table(sources, options)) is None:
        return _of_a_channel_each(sources, options, known, text_separator)
    reading = read_table(table, options, known)
    return reading._replace(description=f"{reading.description}, from {len(sources):,} files")


def for_symbols_alone(options: Options) -> Options:
    others = "channels", "group", "group_file", "weight", "known", *COVARIATE_ROLES
    return replace(options, **dict.fromkeys(others))  # type: ignore[arg-type]


def _names(sources: list[Source]) -> list[str]:
    """The shortest that tell the files apart."""
    paths = [each.path for each in sources]
    choices = (
        [path.name.partition(".")[0] for path in paths],
        [path.stem for path in paths],
        [path.parent.name for path in paths],
    )
    return next((own for own in choices if len(set(own)) == len(own)), list(map(str, paths)))


def _as_one_table(sources: list[Source], options: Options) -> TextTable | None:
    """Long tables of the same variables hold different sequences."""
    if not all(each.is_table for each in sources) or options.columns is not None:
        return None
    first = sources[0].table(options)
    titles, named = sorted(map(str.lower, first.header)), options.channel_kinds()
    if not first.has_titles or not all(map(first.header.called, named)):
        return None
    with located(sources[0].path):
        if not layout.is_long(first, options, None):
            return None
    names = _names(sources)
    tables = [first, *(each.table(options) for each in sources[1:])]
    if any(sorted(map(str.lower, each.header)) != titles for each in tables):
        return None
    if not (named or are_numbered(names)) and _are_named_by_file(*tables[:2]):
        return None
    files = dict(zip((str(each.path) for each in sources), tables, strict=True))
    if len(files) < len(sources):
        raise InputError("one of these files is named twice")
    usual = first.header.usual_for("id")
    if not (title := options.id or (usual and first.header[usual[0]])):
        return one_below_another(files, names)
    ids = [set(each.cells(each.header.column(title, "id")).factors[0]) for each in tables]
    return one_below_another(files, None) if ids[0].isdisjoint(ids[1]) else None


def _are_named_by_file(one: TextTable, other: TextTable) -> bool:
    """Whether the title leaves it to the file's name to say which variable it holds: it is
    `value`, or one such as `state` over symbols that the other file does not share."""
    if not (found := one.header.usual_for("symbol")):
        return False
    title = one.header[found[0]]
    own, others = (set(t.cells(t.header.column(title, "symbol")).factors[0]) for t in (one, other))
    return title.lower() == "value" or (own - {""}).isdisjoint(others)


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


def _of_a_channel_each(
    sources: list[Source], options: Options, known: Known, text_separator: str | None
) -> FileData:
    stems = _names(sources)
    kinds = options.channel_kinds() or dict.fromkeys(stems)
    if len(kinds) != len(sources):
        raise InputError(
            f"each of these {len(sources)} files is read as one channel, so --channels must give "
            f"as many different names, not {listed(list(kinds))}"
        )
    if options.covariate_kinds():
        raise InputError("covariates are further columns of the table that holds the channels")
    names, readings = stems if set(stems) == set(kinds) else list(kinds), dict[str, FileData]()
    for name, source in zip(names, sources, strict=True):
        # Weights, groups and known states are the first file's.
        own = for_symbols_alone(options) if readings else replace(options, channels=None)
        symbols = symbols_of(known, name)
        readings[name] = read_source(source, own, symbols, text_separator, kinds[name])
    first = next(iter(readings.values()))
    parts = {name: readings[name].data for name in kinds}
    if all(each.is_wide for each in readings.values()) and len(set(map(len, parts.values()))) == 1:
        # A row ends with its last symbol, and in another channel it may go on.
        lengths = np.max([part.lengths for part in parts.values()], axis=0)
        parts = {name: resized(part, lengths) for name, part in parts.items()}
    named = next((part for part in parts.values() if not groups.is_numbered(part)), first.data)
    for part in parts.values():
        part.names = named.names if groups.is_numbered(part) else part.names
    _require_same_times({name: parts[name] for name in kinds if not readings[name].is_wide})
    data = Sequences.from_channels(parts)
    data.groups = first.data.groups
    each_file = ", in a file for each channel" * (len(sources) > 1)
    return first._replace(data=data, description=first.description + each_file)


def _require_same_times(parts: dict[str, Sequences]) -> None:
    """Long tables of equal lengths may still cover different years."""
    starts = {}
    for name, part in parts.items():
        if (found := timeline.of_steps(part)) is not None:
            spellings = found.labels[found.codes[part.offsets]]
            starts[name] = list(zip(found.instants[part.offsets], spellings, strict=True))
    for (name, own), (other, others) in pairwise(starts.items()):
        for (one, spelled), (two, differently) in zip(own, others, strict=False):
            if one.dtype.kind == two.dtype.kind and one != two:
                raise InputError(
                    f"channel {name!r} begins at {spelled!r}, but {other!r} at {differently!r}; "
                    "give them the same rows, with empty cells for what is missing"
                )
