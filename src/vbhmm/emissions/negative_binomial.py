"""Overdispersed counts: negative binomial, with a mean μ, a shape r and the variance μ + μ²/r.

With p = μ/(μ + r), the probability of x is Γ(x + r)/Γ(r) · pˣ(1 − p)ʳ/x!. Its first factor is a
polynomial in r, and the power l of each term is taken as a latent variable:

    T = (1, l, x − l),    η = (r log(1 − p), log p + log r, log p).

Given r, a beta prior on p is conjugate. It is so wide that no scale needs to be chosen.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import betainc, betaln, digamma, gammaln

from vbhmm.common.arrays import Floats, stack, unstack
from vbhmm.common.errors import InputError
from vbhmm.data.columns import Column
from vbhmm.emissions.conditional import Conditional
from vbhmm.emissions.counted import Counted
from vbhmm.emissions.family import register
from vbhmm.emissions.integrated import Integrated
from vbhmm.emissions.latent import Latent
from vbhmm.emissions.quadrature import Curve, bisected
from vbhmm.emissions.units import step_of_counts

_MEDIAN_SHAPE = 4.0  # under the prior
# Of p's prior. With the first below ½, a spare state would gain by emitting only zeros.
_OF_COUNTS, _OF_SHAPE = 0.5, 0.25
_SCATTER = 0.7  # of random states' log-means


@register
@dataclass
class NegativeBinomial(Counted, Latent, Integrated):
    kind, parameter_names = "negative-binomial", ("mean", "shape")

    @classmethod
    def for_data(cls, column: Column, weights: Floats) -> Self:
        return cls(column.name, resolution=step_of_counts(column.values, weights))

    @property
    def usual_prior(self) -> Floats:
        return np.zeros(3)

    def statistics(self, column: Column) -> tuple[Floats, Floats]:
        natural = np.array([0.0, np.log(_MEDIAN_SHAPE), 0.0])
        return stack(*self.completed(natural, column.values)), -gammaln(column.values + 1)

    def log_weight(self, natural: Floats, values: Floats) -> Floats:
        of_shape = _log_ways(values, np.exp(natural[..., 1] - natural[..., 2]))
        return natural[..., 0] + natural[..., 2] * values + of_shape

    def completed(self, natural: Floats, values: Floats) -> list[Floats]:
        shape = np.exp(natural[..., 1] - natural[..., 2])
        power = np.minimum(shape * (digamma(values + shape) - digamma(shape)), values)
        return [np.ones(len(values)), power, values - power]

    def log_evidence_given(self, statistics: Floats, value: Floats) -> Floats:
        shape = _MEDIAN_SHAPE * value
        return statistics[..., 1] * np.log(shape) + betaln(*_beta(statistics, shape))

    def expected_natural_given(self, statistics: Floats, value: Floats) -> tuple[Floats, Floats]:
        one, other = _beta(statistics, shape := _MEDIAN_SHAPE * value)
        both = digamma(one + other)
        log_p, log_rest = digamma(one) - both, digamma(other) - both
        kl = (one - _OF_COUNTS) * log_p + (other - _OF_SHAPE) * log_rest - betaln(one, other)
        natural = stack(shape * log_rest, log_p + np.log(shape), log_p)
        return natural, kl + betaln(_OF_COUNTS, _OF_SHAPE)

    def estimate(self, statistics: Floats, prior: Floats) -> Floats:
        one, other = _beta(statistics, shape := _MEDIAN_SHAPE * self.typical_value(statistics))
        return stack(shape * one / other, shape)

    def quantile(self, statistics: Floats, prior: Floats, probability: float) -> Floats:
        logs, weights = self.nodes(statistics, is_fine=True)
        given = _beta(statistics[:, None], shapes := _MEDIAN_SHAPE * np.exp(logs))

        def below(mean: Floats) -> Floats:
            return np.vecdot(betainc(*given, mean[:, None] / (mean[:, None] + shapes)), weights)

        mean = bisected(below, self.estimate(statistics, prior)[:, 0], probability)
        return stack(mean, _MEDIAN_SHAPE * self.value_at(statistics, probability))

    def natural(self, parameters: Floats) -> Floats:
        if (parameters <= 0).any():
            raise InputError("a mean and a shape must be above 0")
        mean, shape = unstack(parameters)
        log_p = -np.log1p(shape / mean)
        return stack(-shape * np.log1p(mean / shape), log_p + np.log(shape), log_p)

    def conditional(self, fixed: Floats) -> Conditional:
        mean, shape = fixed
        if np.isnan(mean):
            return self.at(shape / _MEDIAN_SHAPE)
        return Curve(lambda value: stack(mean, _MEDIAN_SHAPE * value), self.natural)

    def log_density_at(self, parameters: Floats, values: Floats) -> Floats:
        return self.log_weight(self.natural(parameters), values)

    def tails_at(self, parameters: Floats, values: Floats) -> tuple[Floats, Floats]:
        (mean, shape), x = unstack(parameters), values
        below = betainc(shape, np.maximum(x, 1), shape / (mean + shape)) * (x > 0)
        return below, betainc(x + 1, shape, mean / (mean + shape))

    def sample(self, parameters: Floats, column: Column, rng: np.random.Generator) -> np.ndarray:
        mean, shape = parameters
        return rng.poisson(np.minimum(rng.gamma(shape, mean / shape, len(column.values)), 1e15))

    def moments(self, parameters: Floats) -> tuple[Floats, Floats]:
        mean, shape = parameters.T
        return mean, mean + mean**2 / shape

    def split(self, statistics: Floats, contrast: float, rng: np.random.Generator) -> Floats:
        """What the halves' means no longer leave to their shapes, those gain."""
        ((mean, shape),) = self.estimate(statistics[None], self.usual_prior)
        apart = np.tanh(np.tanh(contrast * rng.normal() / 2) * np.sqrt(1 / mean + 1 / shape))
        narrower = 1 / np.maximum(1 / shape - apart**2, 0.1 / shape)
        return statistics[0] / 2 * _of_one_step(mean * (1 + np.array([apart, -apart])), narrower)

    def random_states(self, statistics: Floats, n_states: int, rng: np.random.Generator) -> Floats:
        mean = (statistics[1:].sum() + 1) / (statistics[0] + 1)
        return _of_one_step(mean * rng.lognormal(0, _SCATTER, n_states), _MEDIAN_SHAPE)

    def tilts(self, statistics: Floats, prior: Floats) -> Floats:
        """log μ to first order, and log r."""
        mean, shape = self.estimate(statistics, prior).T
        return np.stack([stack(0.0, 1.0, mean / shape), stack(0 * mean, 1.0, -1.0)], axis=1)


def _beta(statistics: Floats, shape: Floats) -> tuple[Floats, Floats]:
    """The parameters of p's posterior."""
    n, power, rest = unstack(statistics)
    return _OF_COUNTS + power + rest, _OF_SHAPE + n * shape


def _log_ways(values: Floats, shape: Floats) -> Floats:
    """log Γ(x + r) − log Γ(r) − log x!, which stays precise where x or r is large."""
    return -betaln(values + 1, shape) - np.log(values + shape)


def _of_one_step(means: Floats, shape: float) -> Floats:
    """The mean of T."""
    power = shape * np.log1p(means / shape)
    return stack(1.0, power, np.maximum(means - power, 0.0))
