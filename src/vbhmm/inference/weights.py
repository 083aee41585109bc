"""What the kernel takes and what it counts."""

from typing import NamedTuple

import numpy as np

from vbhmm.common.arrays import Floats, Ints


class Weights(NamedTuple):
    """Log-weights of a batch of chains. Nothing need be normalised, and −inf forbids.

    A path's weight is the product of its start, transition, emission and end weights. They are
    an HMM's probabilities, a Boltzmann chain's exp(−energy), or VB's exp⟨log θ⟩.
    """

    start: Floats  # (B, K)
    transition: Floats  # (B, K, K), from row to column
    emission: Floats  # (B, K, M + 1); the last column is the weight of a gap
    end: Floats | None = None  # (B, K)
    data: Floats | None = None  # (B, distinct sequences): counts, if each model has its own

    @classmethod
    def of(cls, logs: "Counts") -> "Weights":
        """From log-probabilities or their means, under which a gap has weight 1."""
        gap = np.zeros((*logs.start.shape, 1))
        return cls(logs.start, logs.transition, np.concatenate([logs.emission, gap], axis=-1))

    def models(self, chosen: slice | Ints) -> "Weights":
        return Weights._make(None if part is None else part[chosen] for part in self)


class Counts(NamedTuple):
    """A number for each start, transition and emission: counts, or Dirichlet parameters."""

    start: Floats  # (..., K)
    transition: Floats  # (..., K, K)
    emission: Floats  # (..., K, M)

    def flat(self) -> Floats:
        """All of them in one vector of length K + K² + KM."""
        batch = self.start.shape[:-1]
        return np.concatenate([part.reshape(*batch, -1) for part in self], axis=-1)

    @classmethod
    def from_flat(cls, flat: Floats, n_states: int) -> "Counts":
        shape = (*flat.shape[:-1], n_states, -1)
        cut = n_states * (n_states + 1)
        return cls(
            flat[..., :n_states],
            flat[..., n_states:cut].reshape(shape),
            flat[..., cut:].reshape(shape),
        )

    def times(self, factor: float) -> "Counts":
        return Counts(*(part * factor for part in self))

    def visits(self) -> Floats:
        """How often each state is entered, gaps included."""
        return self.start + self.transition.sum(axis=-2)
