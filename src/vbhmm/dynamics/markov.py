"""The plain chain: a Dirichlet row for the start, and one for the moves out of each state."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vbhmm.common.arrays import Flags, Floats
from vbhmm.dynamics.entries import START, TRANSITION, Entries, Parameter
from vbhmm.dynamics.rows import Rows
from vbhmm.priors import hyperpriors

_Choose = Callable[[Floats, Flags, float], tuple[Floats, Floats]]
_CHOICES: tuple[tuple[str, int | slice, _Choose], ...] = (
    (START, 0, hyperpriors.for_one_row),
    (TRANSITION, slice(1, None), hyperpriors.for_transitions),
)


@dataclass(frozen=True, eq=False)
class ChainPrior:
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
        chosen = np.empty(counts.shape)
        chosen[:] = self.table
        counts = counts * np.isnan(self.fixed) if self._has_fixed else counts
        price: Floats | float = 0.0
        for rows, is_free, choose in self.open_choices:
            values, cost = choose(counts[..., rows, :], is_free, self.floor)
            np.copyto(chosen[..., rows, :], values, where=is_free)
            price = price + cost
        return chosen, price

    @cached_property
    def _has_fixed(self) -> bool:
        return not np.isnan(self.fixed).all()

    @cached_property
    def open_choices(self) -> list[tuple[int | slice, Flags, _Choose]]:
        """The parts that are tuned. Where no row has two free entries, all priors are equal."""
        is_free = (self.table > 0) & np.isnan(self.fixed)
        parts = (
            (rows, is_free[rows], choose) for name, rows, choose in _CHOICES if name in self.tuned
        )
        return [each for each in parts if each[1].sum(axis=-1).max() > 1]


class Markov(Rows):
    def __init__(self, prior: ChainPrior) -> None:
        entries, numbers = Entries.of(prior.start, prior.transition)
        super().__init__(entries, np.vstack(numbers)[None], np.arange(len(prior.table) - 1))
        self._given, self.is_tuned = prior, bool(prior.open_choices)

    def chosen(self, q: Floats) -> tuple[Floats, Floats | float]:
        table, price = self._given.chosen(self.wiring.moves(q))
        return self.wiring.tally(table), price
