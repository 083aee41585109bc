"""Counts, with T(x) = (1, x) and η = (−λ, log λ).

The prior of a rate is exponential, with the mean of all the data.
"""

from typing import Any, Self

import numpy as np
from scipy.special import gammaincinv, gammaln, xlogy

from vbhmm.common import checks, gamma
from vbhmm.common.arrays import TINY, Floats
from vbhmm.common.errors import InputError
from vbhmm.data.outcomes import POISSON, Column
from vbhmm.emissions.channel import Channel, PerState, mixed_moments

_SHAPE = 1.0  # below ½, a spare state would gain by emitting only zeros, as for symbols
_SCATTER = 0.7  # of random states' log-rates


class GammaRates(PerState):
    width = 2

    def __init__(self, n_states: int, rate: float) -> None:
        super().__init__(n_states)
        self._rate = rate

    def _posterior(self, counts: Floats) -> tuple[Floats, Floats]:
        n, total = self._apart(counts)
        return _SHAPE + total, self._rate + n

    def mean_natural_and_kl(self, counts: Floats) -> tuple[Floats, Floats]:
        shape, rate = self._posterior(counts)
        mean_log, kl = gamma.mean_log_and_kl(shape, rate, _SHAPE, self._rate)
        return self._together(-shape / rate, mean_log), kl.sum(axis=-1)

    def fisher_root(self, counts: Floats) -> Floats:
        shape, rate = self._posterior(counts)
        root, rest = np.sqrt(shape), np.sqrt(gamma.residual_variance(shape))
        return self._diagonal([[-root / rate, np.zeros_like(rate)], [1 / root, rest]])

    def feasible(self, counts: Floats, n_steps: Floats) -> Floats:
        n, total = self._apart(np.maximum(counts, 0.0))
        shrink = n_steps / np.maximum(n, np.maximum(n_steps, TINY))
        return self._together(n * shrink, total * shrink)


class Poisson(Channel):
    kind, width, parameters = POISSON, 2, ("rate",)

    def __init__(self, name: str, typical: float) -> None:
        self.name, self.typical = name, checks.number("typical", typical, TINY)

    @classmethod
    def for_data(cls, column: Column, weights: Floats) -> Self:
        # One event more, so that counts that are all zero have a prior too.
        return cls(column.name, float((weights @ column.values + 1) / weights.sum()))

    def describe(self) -> dict[str, Any]:
        return {"name": self.name, "typical": self.typical}

    def prior(self, strength: Floats) -> Floats:
        return np.tile([_SHAPE / self.typical, _SHAPE], (len(strength), 1))

    def conjugate(self, prior: Floats) -> GammaRates:
        return GammaRates(len(prior), _SHAPE / self.typical)

    def features(self, values: Floats) -> tuple[Floats, Floats]:
        counts = np.nan_to_num(values)
        return np.column_stack([~np.isnan(values), counts]), -gammaln(counts + 1)

    def n_observed(self, statistics: Floats) -> Floats:
        return statistics[..., 0]

    def best_log_likelihood(self, statistics: Floats) -> Floats:
        n, total = np.moveaxis(statistics, -1, 0)
        return xlogy(total, (total + TINY) / (n + TINY))

    def divide(self, statistics: Floats, contrast: float, rng: np.random.Generator) -> Floats:
        n, total = statistics
        in_deviations = np.tanh(contrast * rng.normal() / 2)
        moved = total * np.tanh(in_deviations * np.sqrt(n / (total + TINY)))
        return np.array([[n, total + moved], [n, total - moved]]) / 2

    def scatter(self, statistics: Floats, n_states: int, rng: np.random.Generator) -> Floats:
        rates = self.typical * rng.lognormal(0, _SCATTER, n_states)
        return np.column_stack([np.ones(n_states), rates])

    def estimate(self, posterior: Floats) -> Floats:
        return posterior[:, 1:] / posterior[:, :1]

    def quantile(self, posterior: Floats, probability: float) -> Floats:
        return gammaincinv(posterior[:, 1:], probability) / posterior[:, :1]

    def tilts(self, posterior: Floats) -> Floats:
        return np.tile([0.0, 1.0], (len(posterior), 1, 1))

    def natural(self, parameters: Floats) -> Floats:
        if (parameters <= 0).any():
            raise InputError("a rate must be above 0")
        return np.hstack([-parameters, np.log(parameters)])

    def log_density(self, parameters: Floats, values: Floats) -> Floats:
        result = values * np.log(parameters) - parameters - gammaln(values + 1)
        return np.where(np.isnan(values), 0.0, result)

    def sample(self, parameters: Floats, size: int, rng: np.random.Generator) -> Floats:
        return rng.poisson(parameters[0], size).astype(float)

    def forecast(self, parameters: Floats, states: Floats) -> dict[Any, Floats]:
        return mixed_moments(parameters[:, 0], parameters[:, 0], states)
