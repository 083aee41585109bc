"""Long tables: a row for each time step, with an id, a time and what was observed."""

from collections.abc import Hashable
from dataclasses import replace
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from vbhmm.common.arrays import Ints
from vbhmm.common.errors import InputError
from vbhmm.data import footers, groups, kinds, roles, timeline, times
from vbhmm.data.cells import Cells, Stamps, Texts
from vbhmm.data.coded import Coded, Given, is_gap
from vbhmm.data.columns import CATEGORICAL, Column
from vbhmm.data.header import UNNAMED
from vbhmm.data.keys import Keys
from vbhmm.data.options import NO_OPTIONS, Known, Options, symbols_of
from vbhmm.data.table import Table
from vbhmm.data.timeline import Timeline

MAX_SEQUENCES = 10_000_000  # each takes over 100 bytes
MAX_CHANNELS = 1000


class Reading(NamedTuple):
    data: Coded
    description: str
    states: Coded | None = None  # those that are known
    is_wide: bool = False


def read(
    table: Table,
    options: Options,
    known: Known = None,
    kind: str | None = None,
    lengths: Ints | None = None,
) -> Reading:
    """`lengths` cuts the rows into sequences. The other arguments are as in `roles.of`."""
    header = table.header
    found = roles.of(table, options, kind, members_of(lengths))
    check_channels(len(found.observed))
    footers.refuse_a_total(table, begins_with_ids=found.keys.id == 0)
    names, member = _members(table, found.keys, lengths, options)
    firsts = np.unique(member, return_index=True)[1]
    is_filled = ~np.all(
        [table.cells(place).is_empty() for place in found.observed.values()], axis=0
    )
    footers.mention_no_symbols(table, firsts[np.bincount(member, is_filled) == 0])
    line, given = _placed(table, found.keys, member, options)

    def column(name: str, place: int, kind: str, options: Options = options) -> Column:
        own = symbols_of(known, name) or (None if found.are_channels else symbols_of(known))
        with table.placing(place):
            return table.cells(place).column(name, kind, options, own)

    columns = [column(name, place, found.kinds[name]) for name, place in found.observed.items()]
    is_alone = found.keys.time is None or options.time is not None
    if is_alone and not (table.has_titles or found.are_channels):
        columns = [columns[0]._replace(name=UNNAMED)]
    data, plain = line.filled(columns, given, found.are_channels), replace(options, alphabet=None)
    for role, covariates in options.covariate_kinds().items():
        places = {name: header.column(name, role) for name in covariates}
        own = (
            column(name, p, covariates[name] or kinds.of_covariate(table.cells(p), plain), plain)
            for name, p in places.items()
        )
        setattr(data, role, tuple(map(line.spread, own)))
    if shown := names or table.default_names(len(data)):
        data.set_names(shown)

    def by_sequence(values: np.ndarray, what: str) -> np.ndarray:
        if (differs := values != values[firsts][member]).any():
            row = int(differs.argmax())
            whose = "the sequence" if names is None else f"id {names[member[row]]!r}"
            raise InputError(
                f"{table.rows(firsts[member[row]], row)} give {whose} two different {what}"
            )
        return values[firsts]

    if options.weight:
        data.set_counts(by_sequence(table.weights(options), "weights"))
    if options.has_own_groups:
        labels, of_row = groups.by_row(table, options)
        data.groups = tuple(labels[code] for code in by_sequence(of_row, "groups").tolist())
    states = None
    if options.known:
        known_column = column("", header.column(options.known, "known"), CATEGORICAL, plain)
        states = line.filled([known_column], given, are_channels=False)
        states.names = data.names
    return Reading(data, _description(table, found) + line.remark, states)


def check_channels(number: int) -> None:
    if number > MAX_CHANNELS:
        raise InputError(f"there are {number:,} channels; the limit is {MAX_CHANNELS:,}")


def check_sequences(number: int, what: str) -> None:
    if number > MAX_SEQUENCES:
        raise InputError(f"there are {number:,} {what}; the limit is {MAX_SEQUENCES:,}")


def members_of(lengths: Ints | None) -> Ints | None:
    return None if lengths is None else np.repeat(np.arange(len(lengths)), lengths)


def arranged(
    table: Table, keys: Keys, lengths: Ints | None, options: Options
) -> tuple[list[Hashable] | None, Timeline, Given]:
    """Return the sequences' names, where each row goes, and how the rows were given."""
    names, member = _members(table, keys, lengths, options)
    return names, *_placed(table, keys, member, options)


def _members(
    table: Table, keys: Keys, lengths: Ints | None, options: Options
) -> tuple[list[Hashable] | None, Ints]:
    """The sequences' names in order of appearance, and the sequence of each row."""
    member = members_of(lengths)
    if keys.id is None:
        return None, np.zeros(len(table), np.intp) if member is None else member
    cells = table.cells(keys.id).trimmed("ids")
    ids, codes = cells.factors
    own = codes.astype(np.int64) if member is None else member
    if table.header.is_ours and keys.time is not None:
        # Two sequences may have one name. Each of ours begins at position 0.
        begins = table.cells(keys.time).numbers(NO_OPTIONS) == 0
        if np.bincount(codes[begins]).max(initial=0) > 1:
            own = own + len(ids) * begins.cumsum()
    elif (is_unnamed := np.array([is_gap(id) or not str(id).strip() for id in ids])[codes]).any():
        raise InputError(f"{table.rows(int(is_unnamed.argmax()))} has no id")
    elif not (table.is_verbatim or options.verbatim):
        _refuse_a_mistyped_id(table, ids, codes, keys)
    _, firsts, member = np.unique(own, return_index=True, return_inverse=True)
    check_sequences(len(firsts), "ids")
    order = np.argsort(firsts)
    return [ids[code] for code in codes[firsts[order]].tolist()], np.argsort(order)[member]


def _refuse_a_mistyped_id(table: Table, ids: list[Hashable], codes: Ints, keys: Keys) -> None:
    """A few rows of `Ann` or `ann.` among those of `ann` would fall out of their sequence."""
    sizes, usual = np.bincount(codes, minlength=len(ids)), dict[str, int]()
    for code in np.argsort(-sizes, kind="stable").tolist():
        if not isinstance(id := ids[code], str):
            return
        other = usual.setdefault(normalize("NFKC", id).casefold().rstrip("."), code)
        if other == code or not 0 < 4 * sizes[code] <= sizes[other]:
            continue
        rows, others = np.flatnonzero(codes == code), np.flatnonzero(codes == other)
        when = np.arange(len(codes)) if keys.time is None else table.cells(keys.time).factors[1]
        is_among = rows[0] <= others[-1] + 1 and others[0] <= rows[-1] + 1
        if is_among and not np.isin(when[rows], when[others]).any():
            raise InputError(
                f"{table.rows(rows[0])} has the id {id!r} among rows of {ids[other]!r}; spell them "
                "alike, or pass --verbatim if they differ"
            )


def _placed(table: Table, keys: Keys, member: Ints, options: Options) -> tuple[Timeline, Given]:
    title = "" if keys.time is None else table.header[keys.time]
    lengths = np.bincount(member)
    given = Given(False, table.index, lengths, lengths, time_title=title)
    if keys.time is None:
        line = timeline.as_given(member)
        return _with_row_labels(table, line) if keys.id is None else line, given
    if table.header.is_ours:
        return _ours(table, keys.time, member), given
    with table.placing(keys.time):
        return timeline.by_time(
            stamps(table, keys, options), member, options, table.rows, title
        ), given


def stamps(table: Table, keys: Keys, options: Options) -> Cells:
    """Return the time of each row, with any clock added to its date."""
    import pandas

    assert keys.time is not None
    cells = table.cells(keys.time)
    if keys.clock is None:
        return cells
    clock = table.cells(keys.clock)
    if isinstance(cells, Texts):
        pairs, codes = np.unique([cells.factors[1], clock.factors[1]], axis=1, return_inverse=True)
        texts = [f"{cells.factors[0][day]} {clock.factors[0][hour]}" for day, hour in pairs.T]
        return Texts(texts, codes.ravel())
    days, hours = (times.of(each, options.date_order) for each in (cells, clock))
    assert days and hours
    return Stamps(pandas.Index(days.instants + hours.instants))


def _with_row_labels(table: Table, line: Timeline) -> Timeline:
    """An index of words labels the steps, though it does not order them."""
    index = table.index
    if index is None or index.nlevels > 1 or index.dtype.kind in "iu" or line.places is not None:
        return line
    return line.with_times(index)


def _ours(table: Table, position: int, member: Ints) -> Timeline:
    """paths.csv is in the order of its positions, and has any times beside them."""
    import pandas

    with table.placing(position):
        positions = times.readings(table.cells(position))[""].instants
    order = np.lexsort((positions, member))
    place = table.header.our_time()
    labels, codes = table.cells(position if place is None else place).factors
    line = Timeline(np.bincount(member), np.argsort(order))
    texts = ["" if is_gap(label) else str(label) for label in labels]
    return line.with_times(pandas.Index(texts, dtype=object).take(codes[order]), is_text=True)


def _description(table: Table, found: roles.Roles) -> str:
    (name, place), *_ = found.observed.items()
    is_plain = not found.are_channels and found.kinds[name] == CATEGORICAL
    places = found.keys._asdict() | {"symbol": place if is_plain else None}
    parts = [
        f"{role} {table.header[place]!r}" for role, place in places.items() if place is not None
    ]
    return ", ".join(["a long table", *parts])
