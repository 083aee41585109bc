"""Free coordinates for the states of a Poisson or a Gaussian channel whose prior is given.

A rate λ has the coordinate log λ. A normal has its mean μ and the log of its precision τ, in the
family's standard units. In the shapes below, B counts particles and P a state's coordinates.
"""

import numpy as np

from vbhmm.common.arrays import Floats, stack, unstack
from vbhmm.emissions.gaussian import Gaussian
from vbhmm.emissions.normal_gamma import SHAPE, mean_and_variance
from vbhmm.emissions.poisson import Poisson


def _exp(logs: Floats) -> Floats:
    """Keep a wild proposal from overflowing. No prior has any mass so far out."""
    return np.exp(logs.clip(-100, 100))


class Rates:
    size = 1

    def __init__(self, family: Poisson) -> None:
        self._rate, self._shape = family.usual_prior

    def draw(self, shape: tuple[int, int], rng: np.random.Generator) -> Floats:
        """Return (B, K, P) from the prior."""
        return stack(np.log(rng.gamma(self._shape, 1 / self._rate, shape)))

    def natural(self, position: Floats) -> Floats:
        return stack(-_exp(position[..., 0]), position[..., 0])

    def prior(self, position: Floats) -> tuple[Floats, Floats, Floats]:
        """Return its log-density but for a constant, the gradient of that, and a precision."""
        pull = self._rate * _exp(position)
        log_density = (self._shape * position - pull)[..., 0]
        return log_density, self._shape - pull, np.maximum(pull, self._shape)

    def likelihood(self, position: Floats, statistics: Floats) -> tuple[Floats, Floats]:
        """Return the gradient of η · statistics, and the Fisher information, which is diagonal."""
        expected = statistics[..., :1] * _exp(position)
        return statistics[..., 1:] - expected, expected


class MeansAndSds:
    """The methods are those of `Rates`."""

    size = 2

    def __init__(self, family: Gaussian) -> None:
        self._weight, self._blur = family.usual_prior[0], family.fitted_blur
        self._mean, self._variance = mean_and_variance(family.usual_prior)

    def draw(self, shape: tuple[int, int], rng: np.random.Generator) -> Floats:
        precision = rng.gamma(SHAPE, 2 / self._variance, shape)
        return stack(rng.normal(self._mean, (self._weight * precision) ** -0.5), np.log(precision))

    def natural(self, position: Floats) -> Floats:
        """Return an η that cancels the blur in T, which only VB's bound needs."""
        mean, log_precision = unstack(position)
        precision = _exp(log_precision)
        first = log_precision - precision * (mean**2 - self._blur)
        return stack(first / 2, precision * mean, -precision / 2)

    def prior(self, position: Floats) -> tuple[Floats, Floats, Floats]:
        mean, log_precision = unstack(position)
        precision, off, shape = _exp(log_precision), mean - self._mean, SHAPE + 0.5
        pull = precision * (self._weight * off**2 + self._variance) / 2
        gradient = stack(-self._weight * precision * off, shape - pull)
        return shape * log_precision - pull, gradient, stack(self._weight * precision, SHAPE)

    def likelihood(self, position: Floats, statistics: Floats) -> tuple[Floats, Floats]:
        (n, total, squares), (mean, log_precision) = unstack(statistics), unstack(position)
        precision = _exp(log_precision)
        spread = squares - 2 * mean * total + n * (mean**2 - self._blur)
        gradient = stack(precision * (total - n * mean), (n - precision * spread) / 2)
        return gradient, stack(n * precision, n / 2)
