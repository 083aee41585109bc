"""From what users hand over to `Sequences`: symbols coded, padding dropped and holes filled."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from vbhmm.common.arrays import Flags, Ints
from vbhmm.common.errors import InputError
from vbhmm.common.labels import positions
from vbhmm.data.alignment import for_each
from vbhmm.data.forms import Flat
from vbhmm.data.sequences import (
    Alphabet,
    Given,
    Sequences,
    UnknownSymbol,
    as_alphabet,
    in_order,
    is_gap,
    step_positions,
    steps_of,
)
from vbhmm.data.timeline import arranged, numbers_rows, only_counts

_AT_A_TIME = 2**20  # steps whose codes are held as 64-bit integers


def coded(flat: Flat, alphabet: Iterable[Hashable] | None = None) -> Sequences:
    """Its values as symbols. If all are gaps, the alphabet is empty unless it is given."""
    values = flat.values
    try:
        distinct = np.unique(values) if isinstance(values, np.ndarray) else dict.fromkeys(values)
    except TypeError as error:
        raise InputError(f"a symbol must be a label such as a string or int: {error}") from None
    seen = distinct.tolist() if isinstance(distinct, np.ndarray) else list(distinct)
    if alphabet is None:
        alphabet = in_order([symbol for symbol in seen if not is_gap(symbol)]) or None
    labels = () if alphabet is None else as_alphabet(alphabet)
    own = np.array(_encode(seen, labels), np.min_scalar_type(len(labels)))
    if isinstance(distinct, np.ndarray):
        parts = (values[first : first + _AT_A_TIME] for first in range(0, len(values), _AT_A_TIME))
        codes = np.concatenate([own[distinct.searchsorted(part)] for part in parts])
    else:
        code_of = dict(zip(seen, own.tolist(), strict=True))
        codes = np.fromiter(map(code_of.__getitem__, values), own.dtype, len(values))
    return named(Sequences.from_codes(codes, flat.lengths, None, labels), flat)


def _encode(symbols: list[Any], alphabet: Alphabet) -> list[int]:
    seen = [symbol for symbol in symbols if not is_gap(symbol)]
    place = dict(zip(seen, positions(seen, alphabet), strict=True))
    for symbol, position in place.items():
        if position < 0:
            raise UnknownSymbol(symbol, alphabet)
    return [len(alphabet) if is_gap(symbol) else place[symbol] for symbol in symbols]


def named(data: Sequences, flat: Flat) -> Sequences:
    if flat.rows is not None and not only_counts(flat.rows):
        data.names = tuple(flat.rows)
    return data


def unpadded_lengths(is_seen: Flags, data: Sequences) -> Ints:
    """Up to the last step that is seen. A sequence of nothing but gaps keeps one, and its place."""
    if is_seen[data.lengths.cumsum() - 1].all():
        return data.lengths
    position = step_positions(data.lengths)
    return np.maximum.reduceat(position * is_seen, data.offsets) + 1


def shortened(data: Sequences, lengths: Ints) -> Sequences:
    if np.array_equal(lengths, data.lengths):
        return data
    short, steps = data.recoded(data.codes, data.alphabet), steps_of(data.offsets, lengths)
    short.codes, short.lengths, short.given = data.codes[steps], lengths, Given()
    short.step_times = None if data.step_times is None else data.step_times[steps]
    return short


def put_on_timeline(data: Sequences, flat: Flat) -> None:
    """Give it the times of `flat`, of which it may lack the padding, and gaps for their holes."""
    places, lengths, steps = None, data.lengths, flat.steps
    if steps is not None and len(steps) > len(data.codes):
        steps = steps[steps_of(flat.lengths.cumsum() - flat.lengths, lengths)]
    if flat.columns is not None and not only_counts(flat.columns):
        own, _, data.times = arranged(flat.columns, np.array([len(flat.columns)]), may_sort=False)
        if own is not None:
            lengths = own[data.lengths - 1] + 1
            places = own[steps_of(np.zeros_like(lengths), data.lengths)]
            places += np.repeat(lengths.cumsum() - lengths, data.lengths)
    elif steps is not None and not only_counts(steps):
        places, lengths, labels = arranged(steps, lengths, may_sort=True)
        if len(data) == 1:
            data.times = labels
        elif not numbers_rows(labels):
            data.step_times = np.asarray(labels)
    data.given = Given(flat.rows is not None, steps, flat.lengths, data.lengths, places)
    if places is not None:
        codes = np.full(lengths.sum(), len(data.alphabet), data.codes.dtype)
        codes[places] = data.codes
        data.codes, data.lengths = codes, lengths


def weigh_and_name(
    data: Sequences, counts: ArrayLike | None, names: Iterable[Hashable] | None
) -> None:
    if names is not None and data.labels is None:
        data.set_names(names)
        names = None
    if counts is not None:
        data.set_counts(for_each("counts", counts, data.labels))
    if names is not None:
        data.set_names(names)
