"""The posteriors of a family's states, laid end to end for the optimiser."""

from copy import copy
from typing import Self

import numpy as np

from vbhmm.common.arrays import TINY, Floats
from vbhmm.emissions.conditional import Conditional
from vbhmm.priors.conjugate import Conjugate


class PerState(Conjugate):
    """It takes any statistics to be valid that have the right signs."""

    def __init__(self, posterior: Conditional, prior: Floats, signed: tuple[int, ...]) -> None:
        self._posterior, self._prior = posterior, prior
        n_states, self._width = prior.shape[-2:]
        self.size = n_states * self._width
        self._is_signed = np.array([w in signed for w in range(self._width)] * n_states)

    def _by_state(self, counts: Floats) -> Floats:
        return counts.reshape(*counts.shape[:-1], -1, self._width)

    def _flat(self, by_state: Floats) -> Floats:
        return by_state.reshape(*by_state.shape[:-2], -1)

    def under(self, prior: Floats) -> Conjugate:
        other = self.copied()
        other._prior = self._by_state(prior)  # noqa: SLF001
        return other

    def with_posterior(self, posterior: Conditional) -> Self:
        other = copy(self)
        other._posterior = posterior  # noqa: SLF001
        return other

    def mean_natural_and_kl(self, counts: Floats) -> tuple[Floats, Floats]:
        natural, kl = self._posterior.expected_natural(self._by_state(counts), self._prior)
        return self._flat(natural), kl.sum(axis=-1)

    def fisher_root(self, counts: Floats) -> Floats:
        blocks = self._posterior.fisher_root(self._by_state(counts), self._prior)
        spread = np.einsum("...kij,kl->...kilj", blocks, np.eye(blocks.shape[-3]))
        return spread.reshape(*blocks.shape[:-3], self.size, self.size)

    def feasible(self, counts: Floats, n_steps: Floats) -> Floats:
        own = self._by_state(np.where(self._is_signed, counts, np.maximum(counts, 0.0)))
        shrink = n_steps / np.maximum(own[..., 0], np.maximum(n_steps, TINY))
        return self._flat(own * shrink[..., None])

    def unconstrained(self, counts: Floats) -> Floats:
        return np.copysign(np.sqrt(np.abs(counts)), counts)

    def constrained(self, coordinates: Floats) -> Floats:
        return coordinates * np.where(self._is_signed, np.abs(coordinates), coordinates)

    def shifted(self, counts: Floats, change: Floats) -> Floats:
        return np.where(self._is_signed, counts + change, super().shifted(np.abs(counts), change))


class Coupled(PerState):
    """For statistics whose validity depends on each other, so that none can move alone."""

    def shifted(self, counts: Floats, change: Floats) -> Floats:
        """A state's statistics all go as far as its number of steps does."""
        n, wanted = counts[..., :: self._width], change[..., :: self._width]
        made = Conjugate.shifted(self, n, wanted) - n
        share = np.divide(made, wanted, out=np.ones_like(made), where=made > wanted + 1e-9 * n)
        return counts + change * np.repeat(share, self._width, axis=-1)
