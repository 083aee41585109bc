"""Alphabets whose outcomes have parts: a value in each channel, or a symbol and its known state.

Such data are coded like any other, by the number of each step's outcome. Measurements make
nearly as many outcomes as steps, so these alphabets are arrays and not tuples of tuples.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from vbhmm.common.arrays import Flags, Floats, Ints

UNKNOWN = -1  # in place of a state
CATEGORICAL, POISSON, GAUSSIAN = "categorical", "poisson", "gaussian"  # what data may be taken for


class Support(NamedTuple):
    """The values that a kind of channel takes."""

    description: str  # it completes "... is not"
    holds: Callable[[Floats], Flags]
    is_whole: bool = False


# Beyond these bounds, a log-probability is mostly rounding, or a square is inf.
COUNTS = Support(
    "a whole number from 0 to 1e+09", lambda x: (x >= 0) & (x <= 1e9) & (x == np.floor(x)), True
)
MEASUREMENTS = Support("a finite number", lambda x: np.abs(x) <= 1e100)
KINDS: dict[str, Support] = {}  # each emission family registers its own


class Column(NamedTuple):
    """One channel, at each step or in each outcome, with all that its values may depend on.

    A family of several channels takes one whose values have a column for each.
    """

    name: str
    kind: str
    alphabet: tuple[Any, ...]  # of a categorical channel
    values: np.ndarray  # positions in it, with its length for a gap; or numbers, with NaN
    covariates: Floats | None = None  # (·, inputs), with NaN for what is not known

    @property
    def is_gap(self) -> Flags:
        if self.kind == CATEGORICAL:
            return self.values == len(self.alphabet)
        return np.isnan(self.values).all(axis=1) if self.values.ndim > 1 else np.isnan(self.values)

    @property
    def is_whole(self) -> bool:
        return KINDS[self.kind].is_whole

    def _with(self, values: np.ndarray, change: Callable[[Floats], Floats]) -> "Column":
        """With new values, and the same change to the covariates."""
        covariates = None if self.covariates is None else change(self.covariates)
        return Column(self.name, self.kind, self.alphabet, values, covariates)

    def take(self, chosen: Ints | Flags | slice) -> "Column":
        return self._with(self.values[chosen], lambda table: table[chosen])

    def with_blank(self) -> "Column":
        gap = len(self.alphabet) if self.kind == CATEGORICAL else np.nan
        return self._with(np.append(self.values, gap), lambda each: np.pad(each, ((0, 1), (0, 0))))

    def identity(self, is_blank: Flags) -> list[np.ndarray]:
        """Steps that agree in all of these are alike. Nothing tells one blank from another."""
        inputs = () if self.covariates is None else self.covariates.T
        return [self.values, *(np.where(is_blank, 0.0, each) for each in inputs)]

    def objects(self) -> np.ndarray:
        """The values as users gave them, with None for a gap."""
        if self.kind == CATEGORICAL:
            return np.fromiter((*self.alphabet, None), object)[self.values]
        numbers = np.nan_to_num(self.values).astype(int if self.is_whole else float)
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
    codes, firsts = numbered(
        [key for column in columns for key in column.identity(is_blank)], is_blank
    )
    return codes, Outcomes(columns).take(firsts)
