"""What users know beside the observations: the states of steps, and the groups of sequences."""

from collections.abc import Iterable, Mapping, Set
from typing import Any

import numpy as np

from vbhmm.common.arrays import Ints
from vbhmm.common.errors import InputError, located
from vbhmm.common.labels import listed, positions, spelling
from vbhmm.data import building
from vbhmm.data.alignment import for_each, go_by_label, reindexed
from vbhmm.data.channels import require_aligned
from vbhmm.data.forms import familiar, flatten, is_pandas, is_series_of_steps
from vbhmm.data.outcomes import UNKNOWN, Labelled, numbered
from vbhmm.data.sequences import Alphabet, Sequences, as_symbols, in_order, is_gap
from vbhmm.data.timeline import as_times

MAX_GROUPS = 100  # each has a pass of its own


def known_states(
    states: Any, data: Sequences, labels: Alphabet | None = None, n_indices: float = np.inf
) -> tuple[Ints, Alphabet]:
    """The state of each step or UNKNOWN, and the labels of the first states, if they have any.

    Labels are numbered in their order, or by `labels`. Whole numbers are no labels but the
    states' own indices if they count from 0, or if all lie below `n_indices`.
    """
    with located("states"):
        given = beside(familiar(states), data)
    numbers = _as_whole(given.alphabet)
    if numbers is not None and not labels:
        if min(numbers, default=0) < 0:
            raise InputError(f"states: {min(numbers)} is no state; leave a gap where it is unknown")
        if max(numbers, default=-1) < max(n_indices, len(set(numbers))):
            return np.array([*numbers, UNKNOWN])[given.codes], ()
    if labels is None:  # 1 and 2 are floats in a column with gaps
        labels = tuple(int(s) if numbers and isinstance(s, float) else s for s in given.alphabet)
    numbers = positions(given.alphabet, labels)
    if min(numbers, default=0) < 0:
        raise InputError(f"states: the model has no state {given.alphabet[numbers.index(-1)]!r}")
    return np.array([*numbers, UNKNOWN])[given.codes], labels


def _as_whole(labels: Alphabet) -> list[int] | None:
    texts = list(map(spelling, labels))
    are_whole = all(text.removeprefix("-").isdecimal() and len(text) < 10 for text in texts)
    return list(map(int, texts)) if are_whole else None


def state_names(labels: Alphabet, n_states: int) -> Alphabet:
    """The labels of the known states, and then numbers that none of them has."""
    taken = [number for label in labels for number in _as_whole((label,)) or ()]
    first = max([len(labels), *(number + 1 for number in taken)])
    return (*labels, *range(first, first + n_states - len(labels)))


def beside(states: Any, data: Sequences) -> Sequences:
    """With a symbol for each step of the data. They may be shaped like the data as those were
    handed over, with padding and without holes."""
    lengths, places = data.given.lengths, data.given.places
    lengths = data.lengths if lengths is None else lengths
    if is_series_of_steps(states) and (matched := _by_step_label(states, data)) is not None:
        states, lengths, places = matched, data.lengths, None
    elif is_pandas(states) and not is_series_of_steps(states):
        states = for_each("it", states, data.labels)
        have_titles = states.ndim == 2 and hasattr(data.times, "nlevels")
        if have_titles and go_by_label(data.times, states.columns):
            states, lengths, places = reindexed(states, data.times, 1), data.lengths, None
    if isinstance(states, Sequences):
        given = as_symbols(states) if len(states.channels) == 1 else states
    else:
        given = _coded_like(states, data, lengths)
    if places is None or not np.array_equal(given.lengths, lengths):
        require_aligned(given, "data", data)
        return given
    codes = np.full(len(data.codes), len(given.alphabet))
    codes[places] = given.codes
    return data.recoded(codes, given.alphabet)


def _by_step_label(states: Any, data: Sequences) -> Any:
    """A Series in the order of the data's steps. None if it goes by position."""
    import pandas

    given = data.given
    if given.steps is not None and given.steps.equals(states.index):
        return None
    if given.steps is not None and given.places is None:
        labels = given.steps
    elif (times := data.times_at()) is not None:
        labels = pandas.Index(times)
        if labels.dtype.kind == "M" and (dates := as_times(states.index)) is not None:
            states = states.set_axis(dates)  # they may be text, as the data's were
    else:
        return None
    if not go_by_label(labels, states.index):
        return None
    if not labels.is_unique:
        raise InputError("the data's index has a label twice; pass an array to go by position")
    return reindexed(states, labels)


def _coded_like(states: Any, data: Sequences, lengths: Ints) -> Sequences:
    if isinstance(states, list | tuple) and len(states) == len(data) < lengths.sum():
        pairs = zip(states, lengths.tolist(), strict=True)
        states = [[None] * length if row is None else row for row, length in pairs]
    is_column = getattr(states, "shape", ())[1:] == (1,)
    flat = flatten(states, [len(states)] if is_column else None)
    given = building.coded(flat._replace(rows=None))
    if len(given) == 1 or len(given) == len(given.codes):  # end to end, as with `lengths`
        for own in (lengths, data.lengths):
            if own.sum() == len(given.codes):
                return Sequences.from_codes(given.codes, own, None, given.alphabet)
    if len(given) != len(data) or np.array_equal(given.lengths, data.lengths):
        return given
    ends = building.unpadded_lengths(given.codes < len(given.alphabet), given)
    is_padded = flat.is_table and (ends <= lengths).all() and (lengths <= given.lengths).all()
    padded = data.given.padded_lengths
    if is_padded or (padded is not None and np.array_equal(given.lengths, padded)):
        return building.shortened(given, lengths)
    return given


def in_order_of_passage(
    known: Ints, labels: Alphabet, data: Sequences, only_onward: bool, starts_in_first: bool
) -> tuple[Ints, Alphabet]:
    """Renumber labelled states so that the sequences can pass them, and else keep their order."""
    steps = np.flatnonzero((known != UNKNOWN) & np.repeat(data.counts > 0, data.lengths))
    sequence, states = np.searchsorted(data.offsets, steps, "right") - 1, known[steps]
    precedes = np.zeros((len(labels), len(labels)), dtype=bool)
    if only_onward:
        is_within = np.diff(sequence) == 0
        precedes[states[:-1][is_within], states[1:][is_within]] = True
    if starts_in_first:
        precedes[states[steps == data.offsets[sequence]]] = True
    np.fill_diagonal(precedes, False)
    order, left = list[int](), list(range(len(labels)))
    while left:
        is_free = ~precedes[np.ix_(left, left)].any(axis=0)
        if not is_free.any():
            rules = ["start in the first"] * starts_in_first + ["never go back"] * only_onward
            raise InputError(
                f"states: {listed(tuple(labels[state] for state in left))} have no order in which "
                f"all sequences {' and '.join(rules)}"
            )
        order.append(left.pop(is_free.argmax()))
    return np.append(np.argsort(order), UNKNOWN)[known], tuple(labels[state] for state in order)


def labelled(data: Sequences, states: Ints) -> Sequences:
    """With each step's state as a part of its outcome."""
    is_blank = (data.codes == len(data.alphabet)) & (states == UNKNOWN)
    codes, firsts = numbered([data.codes, states - UNKNOWN], is_blank)
    pairs = Labelled(data.alphabet, data.codes[firsts].astype(np.intp), states[firsts])
    return data.recoded(codes, pairs)


def group_numbers(
    groups: Any, data: Sequences, known: Alphabet | None = None
) -> tuple[Ints, Alphabet]:
    """The group of each sequence, as a position in the labels that occur, or in those `known`."""
    groups = for_each("groups", familiar(groups), data.labels)
    if isinstance(groups, str | Mapping | Set) or not isinstance(groups, Iterable):
        raise InputError("groups must be a list with one label for each sequence")
    if getattr(groups, "ndim", 1) != 1:
        raise InputError("groups must be one label for each sequence; join several into one")
    if isinstance(groups, np.ndarray) and groups.dtype.kind == "M":
        groups = groups.astype("datetime64[us]")  # finer ones would become integers
    given = groups.tolist() if hasattr(groups, "tolist") else list(groups)
    if len(given) != len(data):
        raise InputError(f"there are {len(data):,} sequences but {len(given):,} labels of groups")
    try:
        distinct = list(dict.fromkeys(given))
    except TypeError as error:
        raise InputError(f"a group must be a label such as a string or int: {error}") from None
    if any(map(is_gap, distinct)):
        first = next(place for place, label in enumerate(given) if is_gap(label))
        raise InputError(f"{data.name_of(first)} has no group; give it one, such as 'unknown'")
    if len(distinct) > MAX_GROUPS:
        raise InputError(f"there are {len(distinct):,} groups; the limit is {MAX_GROUPS}")
    labels = tuple(in_order(distinct)) if known is None else known
    number_of = dict(zip(distinct, positions(distinct, labels), strict=True))
    if new := [label for label, number in number_of.items() if number < 0]:
        raise InputError(f"the model has no group {new[0]!r}; its groups are {listed(labels)}")
    return np.array([number_of[label] for label in given]), labels
