"""What a forecast starts from."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from vbhmm.common.arrays import Floats, Ints, draw_from_rows
from vbhmm.inference.weights import moved


class Outlook(NamedTuple):
    """What is known of the steps that follow some sequences."""

    states: Floats  # (sequences, K): the probabilities at the last step of each
    transition: Floats  # (tables, K, K)
    table_of: Ints  # (sequences or 1, horizon)
    inputs: Floats  # (sequences, horizon, ·): of any emission covariates

    def moves(self) -> Iterator[Floats]:
        """Yield the transitions into each step ahead, as `moved` takes them."""
        is_shared = len(self.table_of) == 1
        return (self.transition[tables[0] if is_shared else tables] for tables in self.table_of.T)

    def states_ahead(self) -> Iterator[Floats]:
        states = self.states
        for each in self.moves():
            yield (states := moved(states, each))

    def paths(self, last: Floats, rng: np.random.Generator) -> Ints:
        """Draw (horizon, paths) after one sequence, from each path's probabilities at its end."""
        found = np.empty((self.table_of.shape[1], len(last)), np.intp)
        for step, transition in enumerate(self.moves()):
            found[step] = draw_from_rows(last @ transition, rng)
            last = np.eye(len(transition))[found[step]]
        return found
