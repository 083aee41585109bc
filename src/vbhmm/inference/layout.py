"""A model's numbers as three arrays, and the one order in which they make a vector."""

from typing import NamedTuple

import numpy as np

from vbhmm.common.arrays import Floats, Ints


class Counts(NamedTuple):
    """Expected counts, or anything else with a number for each: a prior, a posterior, ⟨log θ⟩.

    In Hosino et al. the transitions are n_ij and the emissions n_im.
    """

    start: Floats  # (..., K)
    transition: Floats  # (..., K, K)
    emission: Floats  # (..., K, W): the statistics of the emission family

    @property
    def layout(self) -> "Layout":
        return Layout(*self.emission.shape[-2:])

    def flat(self) -> Floats:
        """(..., D): the start, then the transitions row by row, then the emissions."""
        batch = self.start.shape[:-1]
        return np.concatenate([part.reshape(*batch, -1) for part in self], axis=-1)

    def uses_all_states(self) -> bool:
        return bool(self.visits().min() > 0.5)

    def chain(self) -> Floats:
        """(1 + K, K): the start, and then the transitions."""
        return np.vstack(self[:2])

    def times(self, factor: float) -> "Counts":
        return Counts(*(part * factor for part in self))

    def visits(self) -> Floats:
        """How often each state is entered, blanks included."""
        return self.start + self.transition.sum(axis=-2)


class Layout(NamedTuple):
    """Where each number lies in `Counts.flat()`."""

    n_states: int
    width: int

    @property
    def chain_size(self) -> int:
        """The start and the transitions, which come first."""
        return self.n_states * (1 + self.n_states)

    @property
    def size(self) -> int:
        return self.chain_size + self.n_states * self.width

    def rows(self) -> Ints:
        """The row of each entry: 0 for the start, then K of transitions and K of emissions."""
        lengths = [self.n_states] * (1 + self.n_states) + [self.width] * self.n_states
        return np.repeat(np.arange(len(lengths)), lengths)

    def split(self, flat: np.ndarray) -> Counts:
        """The inverse of `Counts.flat`, as views."""
        shape = (*flat.shape[:-1], self.n_states, -1)
        return Counts(
            flat[..., : self.n_states],
            flat[..., self.n_states : self.chain_size].reshape(shape),
            flat[..., self.chain_size :].reshape(shape),
        )


def joined(clusters: list[Counts]) -> Counts:
    """As one model, in which no transition leads from one cluster to another."""
    start, transitions, emission = zip(*clusters, strict=True)
    rows = [
        [own if i == j else np.zeros((len(own), len(other))) for j, other in enumerate(transitions)]
        for i, own in enumerate(transitions)
    ]
    return Counts(np.concatenate(start), np.block(rows), np.concatenate(emission))
