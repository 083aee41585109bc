"""Measurements, with a normal-gamma prior on each state's mean μ and precision τ.

They are taken in standard units z, so that their own units and origin change nothing:

    T = (1, z, z² + δ²/12),    η = (½ log τ − ½ τ μ², τ μ, −½ τ).

δ is the data's resolution. A value stands for the interval that rounds to it, and T is the mean
over that interval. With that *blur*, a state gains nothing by narrowing onto one rounded value.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, gammaincinv, ndtr, stdtrit

from vbhmm.common import checks
from vbhmm.common.arrays import TINY, Flags, Floats, stack, unstack
from vbhmm.common.errors import InputError
from vbhmm.components import hyperpriors, normal_gamma
from vbhmm.components.family import Choices, Family, register
from vbhmm.components.hyperpriors import Grid
from vbhmm.components.normal_gamma import SHAPE, updated
from vbhmm.components.units import FINEST, standard_units
from vbhmm.data.outcomes import GAUSSIAN, MEASUREMENTS, Column

# Those of a state that is a tenth as wide as the data, and whose mean may lie anywhere among them.
_USUAL_WEIGHT, _USUAL_VARIANCE = 0.01, 0.01
_WEIGHTS = Grid.around(np.logspace(-14, 0, 15), _USUAL_WEIGHT)
_VARIANCES = 10.0 ** np.arange(-26, 3, 0.5)
CANDIDATE_VARIANCES = np.logspace(0, -14, 15).tolist()
_NARROWEST = 1e-6  # of the blur: the variance that is reported for a state of one exact value
_BLUR_IN_PRIOR = 3  # steps' worth, at most; a prior tuned to such states has learned the blur too


@register
@dataclass
class Gaussian(Family):
    centre: float
    scale: float
    resolution: float
    is_deblurred: bool = True  # a reported sd is that of the values, and not of their intervals

    kind, support, parameter_names, signed = GAUSSIAN, MEASUREMENTS, ("mean", "sd"), (1,)

    def __post_init__(self) -> None:
        self.centre = checks.number("centre", self.centre, -np.inf)
        self.scale = checks.number("scale", self.scale, TINY)
        self.resolution = checks.number("resolution", self.resolution)
        self.blur = (self.resolution / self.scale) ** 2 / 12
        # No state is narrower than the blur, so no prior need be.
        lowest = min(self.blur / 2, _USUAL_VARIANCE)
        self._variances = Grid.around(_VARIANCES[lowest <= _VARIANCES], _USUAL_VARIANCE)

    @classmethod
    def for_data(cls, column: Column, weights: Floats) -> Self:
        return cls(column.name, *standard_units(column.values, weights))

    @property
    def usual_prior(self) -> Floats:
        return np.array([_USUAL_WEIGHT, 0.0, _USUAL_VARIANCE])

    @property
    def candidate_variances(self) -> list[float]:
        return [each for each in CANDIDATE_VARIANCES if each >= min(self.blur / 10, 1.0)]

    @property
    def candidate_priors(self) -> Floats:
        variances = self.candidate_variances
        return np.array(sorted({(w, 0.0, v) for v in variances for w in (v, _USUAL_WEIGHT)}))

    def tuned(
        self, statistics: Floats, prior: Floats, is_free: Flags, choices: Choices
    ) -> tuple[Floats, Floats | float]:
        n, total, squares = (statistics[..., place, None, None] for place in range(3))
        weights, variances = _WEIGHTS.values[:, None], self._variances.values
        weight, _, shape, rate = updated(n, total, squares, weights, variances)
        evidence = np.log(weights / weight).sum(axis=-3) / 2 - (shape * np.log(rate)).sum(axis=-3)
        evidence += len(prior) * SHAPE * np.log(variances)
        weight, variance, price = hyperpriors.best_pair(evidence, _WEIGHTS, self._variances)
        return np.stack([weight, 0 * weight, variance], axis=-1)[..., None, :], price

    def conjugate(self, prior: Floats) -> normal_gamma.Moments:
        return normal_gamma.Moments(self, prior)

    def statistics(self, column: Column) -> tuple[Floats, Floats]:
        z = (column.values - self.centre) / self.scale
        log_base = np.full(len(z), -np.log(np.sqrt(2 * np.pi) * self.scale))
        return stack(1.0, z, z**2 * (1 + FINEST**2) + self.blur), log_base

    def expected_natural(self, statistics: Floats, prior: Floats) -> tuple[Floats, Floats]:
        return normal_gamma.expected_natural(statistics, prior)

    def fisher_root(self, statistics: Floats, prior: Floats) -> Floats:
        return normal_gamma.fisher_root(statistics, prior)

    def best_log_likelihood(self, statistics: Floats) -> Floats:
        n, total, squares = unstack(statistics)
        variance = (squares - total**2 / (n + TINY)) / (n + TINY)
        return -n / 2 * np.log(np.maximum(variance, self._variances.values[0]))

    def split(self, statistics: Floats, contrast: float, rng: np.random.Generator) -> Floats:
        n, total, squares = statistics
        mean, sides = total / (n + TINY), np.array([1.0, -1.0])
        spread, (apart, wider) = max(squares - total * mean, 0.0), contrast * rng.normal(size=2)
        between = np.tanh(apart / 2)
        means = mean + sides * between * np.sqrt(spread / (n + TINY))
        within = spread * (1 - between**2) * expit(sides * np.tanh(wider / 2))
        return np.column_stack([np.full(2, n / 2), n / 2 * means, within + n / 2 * means**2])

    def random_states(self, statistics: Floats, n_states: int, rng: np.random.Generator) -> Floats:
        means = rng.normal(size=n_states)
        return np.column_stack([np.ones(n_states), means, means**2 + rng.uniform(0.1, 1, n_states)])

    def _deblurred(
        self, statistics: Floats, prior: Floats
    ) -> tuple[Floats, Floats, Floats, Floats]:
        """As `updated`, with the blur taken out of the rate."""
        (n, total, squares), (prior_weight, _, variance) = statistics.T, prior.T
        weight, mean, shape, rate = updated(
            n := np.maximum(n, 0.0), total, squares, prior_weight, variance
        )
        if self.is_deblurred:
            spread = np.maximum(2 * rate - prior_weight * mean**2, variance)
            blur = self.blur + (FINEST * mean) ** 2
            share = np.maximum(1 - blur * (n + np.minimum(n, _BLUR_IN_PRIOR)) / spread, 0.0)
            rate = np.maximum(rate * share, shape * _NARROWEST * blur)
            mean = total / (n + prior_weight * share + TINY)  # a narrower state is pulled less
        return weight, mean, shape, rate

    def _in_units(self, mean: Floats, precision: Floats) -> Floats:
        return np.column_stack([self.centre + self.scale * mean, self.scale / np.sqrt(precision)])

    def estimate(self, statistics: Floats, prior: Floats) -> Floats:
        """The deviation is that of the mean precision."""
        _, mean, shape, rate = self._deblurred(statistics, prior)
        return self._in_units(mean, shape / rate)

    def quantile(self, statistics: Floats, prior: Floats, probability: float) -> Floats:
        weight, mean, shape, rate = self._deblurred(statistics, prior)
        reach = stdtrit(2 * shape, probability) * np.sqrt(rate / shape / weight)
        return self._in_units(mean + reach, gammaincinv(shape, 1 - probability) / rate)

    @property
    def lowest(self) -> Floats:
        """Without the sd of rounding as a floor, the likelihood would have no maximum."""
        return np.array([-np.inf, max(np.sqrt(self.blur), 1e-15) * self.scale])

    def maximum_likelihood(self, statistics: Floats) -> Floats:
        _, mean, square = (statistics / (statistics[:, :1] + TINY)).T
        deviation = np.sqrt(np.maximum(square - mean**2 - self.blur, 0.0))
        return stack(self.centre + self.scale * mean, self.scale * deviation)

    def tilts(self, statistics: Floats, prior: Floats) -> Floats:
        """τ(μ − m); and, but for a small square, ½ log τ."""
        return np.tile(np.eye(3)[[1, 0]], (len(statistics), 1, 1))

    def own_units(self, statistics: Floats, prior: Floats) -> Floats:
        _, means, shape, rate = normal_gamma.posterior(statistics, prior)
        pairs = zip(means, np.sqrt(rate / shape), strict=True)
        return np.array([[[1, 0, 0], [m, sd, 0], [m**2, 2 * m * sd, sd**2]] for m, sd in pairs])

    def natural(self, parameters: Floats) -> Floats:
        mean, deviation = ((parameters - [self.centre, 0]) / self.scale).T
        if not (deviation > np.maximum(np.abs(mean), FINEST) * FINEST / 1e4).all():
            raise InputError("an sd must be above 0, and on the scale of the data, as must a mean")
        # A state that is narrower than the blur could explain no value at all.
        precision = 1 / np.maximum(deviation**2, self.blur * self.is_deblurred)
        first = np.log(precision) - precision * mean**2
        return np.column_stack([first / 2, precision * mean, -precision / 2])

    def log_density(self, parameters: Floats, column: Column) -> Floats:
        mean, deviation = unstack(parameters)
        with np.errstate(over="ignore"):  # such a value has density zero
            squares = ((column.values - mean) / deviation) ** 2
        return -squares / 2 - np.log(np.sqrt(2 * np.pi) * deviation)

    def tails(self, parameters: Floats, column: Column) -> tuple[Floats, Floats]:
        z = (column.values - parameters[..., 0]) / parameters[..., 1]
        return ndtr(z), ndtr(-z)

    def sample(self, parameters: Floats, column: Column, rng: np.random.Generator) -> Floats:
        return rng.normal(parameters[0], parameters[1], len(column.values))

    def moments(self, parameters: Floats) -> tuple[Floats, Floats]:
        return parameters[:, 0], parameters[:, 1] ** 2
