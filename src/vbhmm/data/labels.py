"""What users know beside the observations: the states of steps, and the groups of sequences."""

from collections.abc import Iterable, Mapping, Set

import numpy as np

from vbhmm.common.arrays import Ints
from vbhmm.common.errors import InputError, located
from vbhmm.common.labels import listed, positions, spelling
from vbhmm.data.alignment import for_each
from vbhmm.data.beside import beside
from vbhmm.data.coded import Alphabet, in_order, is_gap
from vbhmm.data.columns import UNKNOWN
from vbhmm.data.forms import familiar
from vbhmm.data.sequences import Sequences

MAX_GROUPS = 100  # each has a pass of its own


def with_states(data: Sequences, states: object) -> Sequences:
    """Return the data with these known states, which keep the labels that the user gave them."""
    with located("states"):
        (given,) = beside(familiar(states), data).columns
    size = len(given.alphabet)
    known = np.array([*range(size), UNKNOWN], np.min_scalar_type(-2 - size))[given.values]
    return data.replace(known=known, known_labels=given.alphabet)


def numbered_states(
    data: Sequences, labels: Alphabet | None = None, n_indices: float = np.inf
) -> tuple[Sequences, Alphabet]:
    """Give the known states a model's numbers. Also return the labels of its first states, if any.

    Labels are numbered in their order, or by `labels`. Whole numbers are no labels but the
    states' own indices if they count from 0, or if all lie below `n_indices`.
    """
    if data.known is None or data.known_labels is None:
        return data, labels or ()
    numbers, labels = _numbers_of(data.known_labels, labels, n_indices)
    known = np.array([*numbers, UNKNOWN], np.int32)[data.known]
    return data.replace(known=known if known.max() >= 0 else None, known_labels=None), labels


def _numbers_of(
    given: Alphabet, labels: Alphabet | None, n_indices: float
) -> tuple[list[int], Alphabet]:
    numbers = _as_whole(given)
    if numbers is not None and not labels:
        if min(numbers, default=0) < 0:
            raise InputError(f"states: {min(numbers)} is no state; leave a gap where it is unknown")
        if max(numbers, default=-1) < max(n_indices, len(set(numbers))):
            return numbers, ()
    if labels is None:  # 1 and 2 are floats in a column with gaps
        labels = tuple(int(s) if numbers and isinstance(s, float) else s for s in given)
    numbers = positions(given, labels)
    if min(numbers, default=0) < 0:
        raise InputError(f"states: the model has no state {given[numbers.index(-1)]!r}")
    return numbers, labels


def _as_whole(labels: Alphabet) -> list[int] | None:
    texts = list(map(spelling, labels))
    are_whole = all(text.removeprefix("-").isdecimal() and len(text) < 10 for text in texts)
    return list(map(int, texts)) if are_whole else None


def state_names(labels: Alphabet, n_states: int) -> Alphabet:
    """Return the labels of the known states, and then numbers that none of them has."""
    taken = [number for label in labels for number in _as_whole((label,)) or ()]
    first = max([len(labels), *(number + 1 for number in taken)])
    return (*labels, *range(first, first + n_states - len(labels)))


def in_order_of_passage(
    data: Sequences, labels: Alphabet, only_onward: bool, starts_in_first: bool
) -> tuple[Sequences, Alphabet]:
    """Renumber labelled states so that the sequences can pass them, and else keep their order."""
    if (known := data.known) is None:
        return data, labels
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
    known = np.append(np.argsort(order), UNKNOWN).astype(known.dtype)[known]
    return data.replace(known=known), tuple(labels[state] for state in order)


def group_numbers(
    groups: object, data: Sequences, known: Alphabet | None = None
) -> tuple[Ints, Alphabet]:
    """Return the number of each sequence's group, and the labels: any `known`, or those seen."""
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
        first = next(number for number, label in enumerate(given) if is_gap(label))
        raise InputError(f"{data.name_of(first)} has no group; give it one, such as 'unknown'")
    if len(distinct) > MAX_GROUPS:
        raise InputError(f"there are {len(distinct):,} groups; the limit is {MAX_GROUPS}")
    labels = tuple(in_order(distinct)) if known is None else known
    number_of = dict(zip(distinct, positions(distinct, labels), strict=True))
    if new := [label for label, number in number_of.items() if number < 0]:
        raise InputError(f"the model has no group {new[0]!r}; its groups are {listed(labels)}")
    return np.array([number_of[label] for label in given]), labels
