"""The plain chain: a Dirichlet row for the start, and one for the moves out of each state."""

from typing import NamedTuple

import numpy as np

from vbhmm.common.arrays import Floats
from vbhmm.dynamics.entries import START, TRANSITION, Entries, Parameter
from vbhmm.dynamics.rows import Rows
from vbhmm.priors import hyperpriors

_CHOICES = (
    (START, 0, hyperpriors.for_one_row),
    (TRANSITION, slice(1, None), hyperpriors.for_transitions),
)


class ChainPrior(NamedTuple):
    """What the user has said of one cluster's chain. Every kind of chain is built from this."""

    table: Floats  # (1 + K, K): Dirichlet parameters of the start and the moves; a zero forbids
    fixed: Floats  # probabilities in that shape, with NaN where they are learned
    tuned: tuple[str, ...] = ()  # the parts that the data choose
    floor: float = 0.0  # of what they choose

    @property
    def start(self) -> Parameter:
        return Parameter(START, self.table[0], self.fixed[0])

    @property
    def transition(self) -> Parameter:
        return Parameter(TRANSITION, self.table[1:], self.fixed[1:])

    def chosen(self, counts: Floats) -> tuple[Floats, Floats | float]:
        """Return the best table for each of these counts, (..., 1 + K, K), and its price."""
        is_free = (self.table > 0) & np.isnan(self.fixed)
        chosen, counts = np.empty(counts.shape), counts * is_free
        chosen[:] = self.table
        price: Floats | float = 0.0
        for name, rows, choose in _CHOICES:
            if name in self.tuned and is_free[rows].sum(axis=-1).max() > 1:  # else all are equal
                values, cost = choose(counts[..., rows, :], is_free[rows], self.floor)
                np.copyto(chosen[..., rows, :], values, where=is_free[rows])
                price = price + cost
        return chosen, price


class Markov(Rows):
    def __init__(self, prior: ChainPrior) -> None:
        entries, numbers = Entries.of(prior.start, prior.transition)
        super().__init__(entries, np.vstack(numbers)[None], np.arange(len(prior.table) - 1))
        self._given, self.is_tuned = prior, START in prior.tuned or TRANSITION in prior.tuned

    def chosen(self, q: Floats) -> tuple[Floats, Floats | float]:
        table, price = self._given.chosen(self._between_sub_states(q))
        return self.tally(table), price
