"""A family with one parameter that has only a few values.

That parameter takes the values of a grid, with equal prior probabilities. Given any one of them,
the others are conjugate. The posterior is then a mixture over the grid, and nothing is
approximated: F̄ stays a true bound on the evidence of this model.
"""

from abc import abstractmethod

import numpy as np

from vbhmm.common.arrays import Floats, log_normalise
from vbhmm.emissions.family import Family

_LEVELS = (np.arange(400) + 0.5) / 400  # quantiles that stand for a posterior given a grid value


class OnGrid(Family):
    """The two methods that end in `_given` get statistics and priors as (..., 1, W). Their
    results have a row for each of the G values of the grid in that place."""

    @abstractmethod
    def expected_natural_given(self, statistics: Floats, prior: Floats) -> tuple[Floats, Floats]:
        """As `expected_natural`: (..., G, W) and (..., G)."""

    @abstractmethod
    def quantile_given(self, statistics: Floats, prior: Floats, probability: float) -> Floats:
        """As `quantile`: (K, G, P), with the grid's value among the parameters."""

    def _over_grid(self, statistics: Floats, prior: Floats) -> tuple[Floats, Floats, Floats]:
        """The posterior probability of each value of the grid, and ⟨η⟩ and the KL given it."""
        statistics = statistics[..., None, :]
        natural, kl = self.expected_natural_given(statistics, prior[..., None, :])
        log_weights = log_normalise(np.vecdot(statistics, natural) - kl)[0]
        return np.exp(log_weights), natural, kl + log_weights + np.log(kl.shape[-1])

    def expected_natural(self, statistics: Floats, prior: Floats) -> tuple[Floats, Floats]:
        weights, natural, kl = self._over_grid(statistics, prior)
        return (weights[..., None] * natural).sum(axis=-2), np.vecdot(weights, kl)

    def estimate(self, statistics: Floats, prior: Floats) -> Floats:
        medians = self.quantile_given(statistics[:, None], prior[..., None, :], 0.5)
        return (self._over_grid(statistics, prior)[0][..., None] * medians).sum(axis=-2)

    def quantile(self, statistics: Floats, prior: Floats, probability: float) -> Floats:
        given = statistics[:, None], prior[..., None, :]
        values = np.hstack([self.quantile_given(*given, level) for level in _LEVELS])
        weights = np.tile(self._over_grid(statistics, prior)[0], len(_LEVELS))
        spread = np.broadcast_to(weights[..., None], values.shape)
        return np.quantile(values, probability, axis=1, weights=spread, method="inverted_cdf")
