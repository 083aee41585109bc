"""A typed column: the values of one channel or covariate, with their kind."""

from collections.abc import Callable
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
    """The values of a channel or a covariate. Those of `Sequences` are one for each step.

    A family of several channels takes one whose values have a column for each. Only a family's
    column has `covariates`, which are the inputs of its regression.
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

    @property
    def gap(self) -> float:
        """The value that marks a gap."""
        return len(self.alphabet) if self.kind == CATEGORICAL else np.nan

    def take(self, chosen: Ints | Flags | slice) -> "Column":
        covariates = None if self.covariates is None else self.covariates[chosen]
        return Column(self.name, self.kind, self.alphabet, self.values[chosen], covariates)

    def with_gaps(self, is_gap: Flags) -> "Column":
        """Return the column with these values turned into gaps."""
        return self._replace(values=np.where(is_gap, self.gap, self.values))

    def with_blank(self) -> "Column":
        """Return the column with one more value, which is a gap."""
        covariates = None if self.covariates is None else np.pad(self.covariates, ((0, 1), (0, 0)))
        return self._replace(values=np.append(self.values, self.gap), covariates=covariates)

    def narrowed(self) -> "Column":
        """Return a copy in the smallest type that holds its symbols, or in floats."""
        dtype = np.min_scalar_type(len(self.alphabet)) if self.kind == CATEGORICAL else float
        return self._replace(values=self.values.astype(dtype))

    def objects(self) -> np.ndarray:
        """Return the values as users gave them, with None for a gap."""
        if self.kind == CATEGORICAL:
            return np.fromiter((*self.alphabet, None), object)[self.values]
        numbers = np.nan_to_num(self.values).astype(int if self.is_whole else float)
        return np.where(self.is_gap, np.array(None), numbers.astype(object))
