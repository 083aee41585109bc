"""A model's numbers as three arrays, and the one order in which they make a vector."""

from typing import NamedTuple

import numpy as np

from vbhmm.common.arrays import Floats, Ints

ACTIVE_EXPONENT = 0.25  # see `Counts.active_states`


class Counts(NamedTuple):
    """Expected counts, or anything else with a number for each: a prior, a posterior, ⟨log θ⟩.

    In Hosino et al. the transitions are n_ij and the emissions n_im.
    """

    start: Floats  # (..., K)
    transition: Floats  # (..., K, K)
    emission: Floats  # (..., K, W): the statistics of the emission family

    @classmethod
    def of(cls, chain: Floats, emission: Floats) -> "Counts":
        return cls(chain[..., 0, :], chain[..., 1:, :], emission)

    @property
    def layout(self) -> "Layout":
        return Layout(*self.emission.shape[-2:])

    def flat(self) -> Floats:
        """Return (..., D): the start, then the transitions row by row, then the emissions."""
        batch = self.start.shape[:-1]
        return np.concatenate([part.reshape(*batch, -1) for part in self], axis=-1)

    def uses_all_states(self) -> bool:
        return bool(self.visits().min() > 0.5)

    def chain(self) -> Floats:
        """Return (..., 1 + K, K): the start, and then the transitions."""
        return np.concatenate([self.start[..., None, :], self.transition], axis=-2)

    def select(self, states: Ints) -> "Counts":
        """Keep these states, in this order."""
        transition = self.transition.take(states, axis=0).take(states, axis=1)
        return Counts(self.start[states], transition, self.emission[states])

    def active_states(self) -> Ints:
        """Return the states that hold more than N^¼ of the N expected visits, and more than one.

        An emptied state keeps O(1) visits and a used one O(N). A state can also live on √N visits;
        it adds to the slope of the free energy, so it counts as active.
        """
        visits = self.visits()
        is_active = visits > max(1.0, visits.sum() ** ACTIVE_EXPONENT)
        is_active[visits.argmax()] = True
        return np.flatnonzero(is_active)

    def clusters(self, sizes: tuple[int, ...]) -> list["Counts"]:
        """Undo `joined`."""
        return list(map(self.select, np.split(np.arange(sum(sizes)), np.cumsum(sizes)[:-1])))

    def times(self, factor: float) -> "Counts":
        return Counts(*(part * factor for part in self))

    def visits(self) -> Floats:
        """Return how often each state is entered, blanks included."""
        return self.start + self.transition.sum(axis=-2)


class Layout(NamedTuple):
    """Where each number lies in `Counts.flat()`."""

    n_states: int
    width: int

    @property
    def chain_size(self) -> int:
        """The start and the transitions come first, and take so many entries."""
        return self.n_states * (1 + self.n_states)

    @property
    def size(self) -> int:
        return self.chain_size + self.n_states * self.width

    def rows(self) -> Ints:
        """Return each entry's row: 0 for the start, then K of transitions and K of emissions."""
        lengths = [self.n_states] * (1 + self.n_states) + [self.width] * self.n_states
        return np.repeat(np.arange(len(lengths)), lengths)

    def split(self, flat: np.ndarray) -> Counts:
        """Undo `Counts.flat`. The parts are views."""
        shape = (*flat.shape[:-1], self.n_states, -1)
        return Counts(
            flat[..., : self.n_states],
            flat[..., self.n_states : self.chain_size].reshape(shape),
            flat[..., self.chain_size :].reshape(shape),
        )


def joined(clusters: list[Counts]) -> Counts:
    """Return them as one model, in which no transition leads from one cluster to another."""
    starts, transitions, emissions = zip(*clusters, strict=True)
    transition, first = np.zeros((len(start := np.concatenate(starts)),) * 2), 0
    for block in transitions:
        states = slice(first, first := first + len(block))
        transition[states, states] = block
    return Counts(start, transition, np.concatenate(emissions))
