"""Put what comes beside the data, such as known states and covariates, on the data's steps.

A Series goes by its times if the data have times too, and else by its labels. All else is shaped
like the data, either as those were handed over or with their holes filled.
"""

from typing import TYPE_CHECKING, Any

import numpy as np

from vbhmm.common.arrays import Ints
from vbhmm.common.errors import InputError
from vbhmm.common.labels import positions
from vbhmm.data import keys, timeline, times
from vbhmm.data.alignment import for_each, go_by_label, reindexed
from vbhmm.data.building import require_aligned, unpadded_lengths
from vbhmm.data.coded import Coded, Given, as_symbols, resized, steps_of
from vbhmm.data.course import Course
from vbhmm.data.forms import flatten, is_pandas, is_series_of_steps
from vbhmm.data.grid import regular_grid
from vbhmm.data.options import NO_OPTIONS
from vbhmm.data.sequences import only_gaps
from vbhmm.data.times import Times

if TYPE_CHECKING:
    from pandas import Index, Series


def beside(values: Any, data: Coded, horizon: int = 0) -> Coded:
    """Return a symbol for each step of the data, and for so many more after each sequence."""
    longer = with_steps_ahead(data, horizon)
    if is_series_of_steps(values):
        if (rows := _rows_by_time(values.index, data, horizon)) is not None:
            alphabet, codes = flatten(values, None).cells.symbols(NO_OPTIONS)
            return longer.with_symbols(np.append(codes, len(alphabet))[rows], alphabet)
        if not horizon:
            values = _by_label(values, data)
    lengths, places = longer.given_lengths, longer.given.places
    if is_pandas(values) and not is_series_of_steps(values):
        values = for_each("it", values, data.labels)
        have_titles = values.ndim == 2 and hasattr(longer.times, "nlevels")
        if have_titles and go_by_label(data.times, values.columns):
            values, lengths, places = reindexed(values, data.times, 1), data.lengths, None
    if isinstance(values, Coded):
        given, is_flat = as_symbols(_only_channel(values)), False
    else:
        given, is_flat = _coded_like(values, longer, lengths)
    is_as_given = np.array_equal(given.lengths, lengths)
    if (
        places is None
        or not is_as_given
        or (isinstance(values, Coded) and len(places) == data.n_steps)
    ):
        require_aligned(given, "data", longer)
        return given
    if not is_flat:  # the rows of several sequences may have alternated
        places = places[np.argsort(longer.offsets.searchsorted(places, "right"), kind="stable")]
    codes = np.full(longer.lengths.sum(), len(given.alphabet))
    codes[places] = given.codes
    return longer.with_symbols(codes, given.alphabet)


def _only_channel(values: Coded) -> Coded:
    if len(values.channels) > 1:
        raise InputError("it has channels of its own")
    return values.replace(known=None)


def with_steps_ahead(data: Coded, horizon: int) -> Coded:
    """Return the shape of the data, as if each sequence had been handed over with more steps."""
    if not horizon:
        return data.replace(known=None)
    longer = only_gaps(data.lengths + horizon)
    longer.names, longer.given = data.names, Given(data.given.has_index)
    if (places := data.given.places) is not None:
        member = data.offsets.searchsorted(places, "right") - 1
        ahead = steps_of(longer.offsets + data.lengths, np.full(len(data), horizon))
        places = np.append(places + horizon * member, ahead)
        order = np.argsort(longer.offsets.searchsorted(places, "right"), kind="stable")
        longer.given = longer.given._replace(
            lengths=data.given_lengths + horizon, places=places[order]
        )
    return longer


def _rows_by_time(index: "Index", data: Coded, horizon: int) -> Ints | None:
    """Return the row for each step, or −1. None means that one side has no such times."""
    import pandas

    if not horizon and data.given.steps is not None and data.given.steps.equals(index):
        return None
    table, found = keys.in_index(index, None if index.nlevels > 1 else np.zeros(len(index), int))
    if found.time is None or (theirs := timeline.of_steps(data)) is None:
        return None
    with table.placing(found.time):
        own = times.of(table.cells(found.time)) or times.readings(table.cells(found.time))[""]
    if (comparable := _comparable(own, theirs)) is None:
        return None
    stamps, wanted = comparable
    member = apart = np.repeat(np.arange(len(data)), data.lengths)
    whose = np.zeros(len(stamps), np.intp)
    if found.id is not None:
        labels, codes = table.cells(found.id).factors
        if data.names is None and len(labels) != len(data):
            raise InputError(f"it has {len(labels):,} ids, but there are {len(data):,} sequences")
        first_seen = np.argsort(np.argsort(np.unique(codes, return_index=True)[1]))
        whose = np.array(first_seen if data.names is None else positions(labels, data.names))[codes]
    elif len(data) > 1 and not Course(stamps, whose).is_distinct:
        if len(stamps) != data.given_lengths.sum() + horizon * len(data):
            raise InputError("its times repeat, but it has no ids; pass an array to go by position")
        whose = np.repeat(np.arange(len(data)), data.given_lengths + horizon)
    else:  # all sequences share it
        member = np.zeros_like(member)

    def keyed(sequence: Ints, when: np.ndarray, are_apart: Ints) -> "Index":
        """Rows with one time go to the steps with that time in turn."""
        turn = pandas.Series(when).groupby([are_apart, when]).cumcount()
        return pandas.MultiIndex.from_arrays([sequence, when, turn])

    offered = keyed(whose, stamps, whose)
    rows = offered.get_indexer(keyed(member, wanted, apart))
    rows = np.where(
        rows < 0, offered.get_indexer(keyed(member, wanted, np.arange(len(rows)))), rows
    )
    if rows.max() < 0:
        raise InputError("it has no time in common with the data; pass an array to go by position")
    if not horizon:
        return np.asarray(rows)
    parts = []
    for first, length in zip(data.offsets, data.lengths, strict=True):
        steps = slice(first, first + length)
        later = np.flatnonzero((whose == member[first]) & (stamps > wanted[steps].max()))
        parts += [rows[steps], _rows_ahead(wanted[steps], stamps, later, horizon)]
    return np.concatenate(parts)


def _comparable(one: Times, other: Times) -> tuple[np.ndarray, np.ndarray] | None:
    """If only one of them has a zone, both are read on the local clock."""
    is_local = (one.local is None) != (other.local is None)
    first, second = (
        each.local[each.codes] if is_local and each.local is not None else each.instants
        for each in (one, other)
    )
    if len({each.dtype.kind.replace("f", "i").replace("u", "i") for each in (first, second)}) > 1:
        return None
    common = np.result_type(first, second)
    return first.astype(common), second.astype(common)


def _rows_ahead(past: np.ndarray, stamps: np.ndarray, later: Ints, horizon: int) -> Ints:
    """Those of the next steps on the grid that the past and the later stamps make, if they do."""
    later = later[np.argsort(stamps[later], kind="stable")]
    both = np.append(past, stamps[later])
    grid = regular_grid(both, np.array([len(both)]))
    ahead = np.arange(len(later))
    if grid is not None:
        ahead = grid.places[len(past) :] - grid.places[len(past) - 1] - 1
    rows = np.full(horizon, -1)
    rows[ahead[ahead < horizon]] = later[ahead < horizon]
    return rows


def _by_label(values: "Series", data: Coded) -> Any:
    """Return it in the order of the rows that were handed over, unless it goes by position."""
    import pandas

    labels = data.given.steps
    if labels is None and (own := data.times_at()) is not None and data.given.places is None:
        labels = pandas.Index(own)
    if labels is None or not go_by_label(labels, values.index):
        return values
    if not labels.is_unique:
        raise InputError("the data's index has a label twice; pass an array to go by position")
    return reindexed(values, labels)


def _coded_like(values: Any, data: Coded, lengths: Ints) -> tuple[Coded, bool]:
    """Return them as symbols, and whether they came end to end."""
    if isinstance(values, list | tuple) and len(values) == len(data) < lengths.sum():
        pairs = zip(values, lengths.tolist(), strict=True)
        values = [[None] * length if row is None else row for row, length in pairs]
    is_column = getattr(values, "shape", ())[1:] == (1,)
    flat = flatten(values, [len(values)] if is_column else None)
    alphabet, codes = flat.cells.symbols(NO_OPTIONS)
    given = Coded.from_codes(codes, flat.lengths, None, alphabet)
    if len(given) == 1 or len(given) == len(codes):  # as with `lengths`
        for own in (lengths, data.lengths):
            if own.sum() == len(codes):
                return Coded.from_codes(codes, own, None, alphabet), True
    if len(given) != len(data) or np.array_equal(given.lengths, data.lengths):
        return given, False
    ends = unpadded_lengths(codes < len(alphabet), given.lengths)
    is_padded = flat.is_table and (ends <= lengths).all() and (lengths <= given.lengths).all()
    padded = data.given.padded_lengths
    if is_padded or (padded is not None and np.array_equal(given.lengths, padded)):
        return resized(given, lengths), False
    return given, False
