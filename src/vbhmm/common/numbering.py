"""Number the distinct rows of some columns, with as little sorting as their values allow."""

from collections.abc import Iterable

import numpy as np

from vbhmm.common.arrays import Flags, Ints

_FEW = 2**10  # among so many values, a binary search for each row beats sorting the rows
_SMALL_TABLE = 2**16  # entries; a table of all keys may be so large even for a few rows


def numbered(parts: Iterable[np.ndarray], is_blank: Flags) -> tuple[Ints, Ints]:
    """Number the distinct rows of these columns as they first appear, and all blank ones last.

    A column holds floats, or integers from 0. Returns the number of each row, and the first row
    that has each number but the blank's.
    """
    n_rows, rows = len(is_blank), np.flatnonzero(~is_blank)
    chosen = slice(None) if len(rows) == n_rows else rows
    keys, n_keys = np.zeros(len(rows), np.int64), 1
    for part in parts if len(rows) else ():
        if (found := _ranks(part[chosen])) is None:
            keys, n_keys = np.arange(len(rows)), len(rows)
            break
        ranks, size = found
        if n_keys * size >= 2**63:
            keys, n_keys = np.unique(keys, return_inverse=True)[1], len(keys)
        keys *= size
        keys += ranks
        n_keys *= size
    if n_keys > max(len(rows), _SMALL_TABLE):
        keys, n_keys = np.unique(keys, return_inverse=True)[1], len(keys)
    first_of = np.full(n_keys, n_rows)
    np.minimum.at(first_of, keys, rows)
    is_first = np.zeros(n_rows + 1, dtype=bool)
    is_first[first_of] = True
    firsts = np.flatnonzero(is_first[:-1])
    number_of = np.empty(n_keys, np.min_scalar_type(len(firsts)))
    number_of[keys[is_first[:-1][chosen]]] = np.arange(len(firsts))
    numbers = np.full(n_rows, len(firsts), number_of.dtype)
    numbers[chosen] = number_of[keys]
    return numbers, firsts


def _ranks(values: np.ndarray) -> tuple[Ints, int] | None:
    """Return an integer for each value and their bound, or None if no two values are equal."""
    if values.dtype.kind != "f":
        return values, int(values.max()) + 1
    if values.min() >= 0 and (largest := values.max()) < _SMALL_TABLE:
        whole = values.astype(np.uint16)  # as counts are
        if np.array_equal(whole, values):
            return whole, int(largest) + 1
    if (size := len(distinct := np.unique(values))) == len(values):
        return None
    if size <= _FEW:
        return distinct.searchsorted(values), size
    return np.unique(values, return_inverse=True)[1], size
