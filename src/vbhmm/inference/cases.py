"""The circumstances on which the start and the transitions may depend."""

from typing import NamedTuple

import numpy as np

from vbhmm.common.arrays import Floats, Ints
from vbhmm.inference.passages import Passages

ANY_GROUP = -1  # for data whose groups are not given


class Cases(NamedTuple):
    """The T distinct circumstances of some data. A chain gives a table of weights to each.

    A table has the start in its first row, and then the moves out of each state. The table of a
    step is that of the move into it.
    """

    groups: Ints  # (T,), in order
    inputs: Floats  # (T, ·): the covariates, as the chain takes them
    of_sequence: Ints | None = None  # if a sequence keeps one case throughout
    of_step: Ints | None = None  # if it does not
    n_steps: Floats = np.ones(1)  # (T,): how common each case of a step is
    passages: Passages | None = None  # in continuous time; `of_step` then counts these

    def of_steps(self, tables: Floats, state_of: Ints, as_drawn: bool = False) -> Floats:
        """Turn the tables of the cases into those that `of_step` counts.

        They give the likelihood. Those `as_drawn` are probabilities, even of exact endings.
        """
        if self.passages is None:
            return tables
        if as_drawn:
            return self.passages.chances(tables, state_of)
        return self.passages.weighed(tables[None], state_of)[0][0]

    def at_steps(self, lengths: Ints) -> Ints | None:
        """Return the case of each step, or None if all have the first."""
        return self.of_step if self.of_sequence is None else np.repeat(self.of_sequence, lengths)


ONE_CASE = Cases(np.array([ANY_GROUP]), np.empty((1, 0)))
