"""Alphabets whose outcomes have parts: a value in each channel, or a symbol and its known state.

Such data are coded like any other, by the number of each step's outcome. Measurements make
nearly as many outcomes as steps, so these alphabets are arrays and not tuples of tuples.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from vbhmm.common.arrays import Flags, Ints

KINDS = CATEGORICAL, POISSON, GAUSSIAN = "categorical", "poisson", "gaussian"
UNKNOWN = -1  # in place of a state


class Column(NamedTuple):
    """One channel, at each step or in each outcome."""

    name: str
    kind: str
    alphabet: tuple[Any, ...]  # of a categorical channel
    values: np.ndarray  # positions in it, with its length for a gap; or numbers, with NaN

    @property
    def is_gap(self) -> Flags:
        if self.kind == CATEGORICAL:
            return self.values == len(self.alphabet)
        return np.isnan(self.values)

    def take(self, chosen: Ints) -> "Column":
        return self._replace(values=self.values[chosen])

    def with_blank(self) -> "Column":
        gap = len(self.alphabet) if self.kind == CATEGORICAL else np.nan
        return self._replace(values=np.append(self.values, gap))

    def objects(self) -> np.ndarray:
        """The values as users gave them, with None for a gap."""
        if self.kind == CATEGORICAL:
            return np.fromiter((*self.alphabet, None), object)[self.values]
        numbers = np.nan_to_num(self.values).astype(int if self.kind == POISSON else float)
        return np.where(self.is_gap, np.array(None), numbers.astype(object))


class Outcomes:
    """The distinct combinations of the channels' values."""

    def __init__(self, columns: list[Column]) -> None:
        self.columns = columns

    def __len__(self) -> int:
        return len(self.columns[0].values)

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        return zip(*(column.objects() for column in self.columns), strict=True)

    def __getitem__(self, code: int) -> tuple[Any, ...]:
        return next(iter(self.take(np.array([code]))))

    def take(self, codes: Ints) -> "Outcomes":
        return Outcomes([column.take(codes) for column in self.columns])


class Labelled:
    """The distinct pairs of an outcome of `plain`, or its blank, and a state or UNKNOWN."""

    def __init__(self, plain: Any, codes: Ints, states: Ints) -> None:
        self.plain, self.codes, self.states = plain, codes, states
        self.plain_codes = np.append(codes, len(plain))  # with that of the blank pair

    def __len__(self) -> int:
        return len(self.codes)

    def take(self, codes: Ints) -> "Labelled":
        own, plain = compacted(self.codes[codes], self.plain)
        return Labelled(plain, own, self.states[codes])


def compacted(codes: Ints, alphabet: Any) -> tuple[Ints, Any]:
    """Without the outcomes that do not occur, unless they are symbols."""
    if isinstance(alphabet, tuple):
        return codes, alphabet
    is_kept = np.zeros(len(alphabet) + 1, dtype=bool)
    is_kept[codes] = is_kept[-1] = True
    return (is_kept.cumsum() - 1)[codes], alphabet.take(np.flatnonzero(is_kept[:-1]))


def numbered(parts: list[np.ndarray], is_blank: Flags) -> tuple[Ints, Ints]:
    """Number the distinct rows of these columns as they first appear, and the blank last.

    Returns the number of each row, and the first row that has each number.
    """
    keys, n_keys = np.zeros(len(is_blank), np.int64), 1
    for part in parts:
        codes = np.unique(part, return_inverse=True)[1] if part.dtype.kind == "f" else part
        if n_keys * (size := int(codes.max()) + 1) >= 2**63:
            keys, n_keys = np.unique(keys, return_inverse=True)[1], len(keys)
        keys, n_keys = keys * size + codes, n_keys * size
    _, firsts, inverse = np.unique(keys, return_index=True, return_inverse=True)
    order = np.lexsort([firsts, is_blank[firsts]])
    return np.argsort(order)[inverse], firsts[order[: (~is_blank[firsts]).sum()]]


def joined(columns: list[Column]) -> tuple[Ints, Outcomes]:
    """From the channels at each step, to the code of each step and their alphabet."""
    is_blank = np.all([column.is_gap for column in columns], axis=0)
    codes, firsts = numbered([column.values for column in columns], is_blank)
    return codes, Outcomes(columns).take(firsts)
