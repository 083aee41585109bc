"""Measurements, with a normal-gamma prior on each state's mean μ and precision τ.

In the standard units of `measured.py`, and with its blur,

    T = (1, z, z²),    η = (½ log τ − ½ τ μ², τ μ, −½ τ).
"""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import gammaincinv, ndtr, stdtrit

from vbhmm.common.arrays import TINY, Flags, Floats, stack, unstack
from vbhmm.common.errors import InputError
from vbhmm.data.columns import GAUSSIAN, Column
from vbhmm.emissions import normal_gamma
from vbhmm.emissions.conditional import Conditional
from vbhmm.emissions.family import Choices, checked_prior, register
from vbhmm.emissions.measured import USUAL_VARIANCE, USUAL_WEIGHT, Measured
from vbhmm.emissions.partly_normal import partly_normal
from vbhmm.emissions.rounding import log_mean_normal
from vbhmm.emissions.units import FINEST

_PRIOR_RANGES = {"mean": (-1e30, 1e30), "sd": (1e-30, 1e30), "weight": (1e-8, 1e8)}
_FARTHEST_PRIOR = 1e5  # a ratio of two lengths; beyond it, rounding swallows the smaller's square


@register
@dataclass
class Gaussian(Measured):
    is_deblurred: bool = True  # a reported sd is that of the values, and not of their intervals
    given: dict[str, float] | None = field(default=None, kw_only=True)

    kind, parameter_names, signed = GAUSSIAN, ("mean", "sd"), (1,)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._prior = USUAL_WEIGHT, 0.0, USUAL_VARIANCE
        self.is_tunable = self.given is None
        if self.given is not None:
            self.given = checked_prior(self.given, _PRIOR_RANGES)
            weight, sd = self.given["weight"], self.given["sd"] / self.scale
            mean = (self.given["mean"] - self.centre) / self.scale
            if max(sd, 1 / sd, abs(mean), abs(mean) * weight**0.5 / sd) > _FARTHEST_PRIOR:
                raise InputError(
                    f"the prior is not on the scale of the values, which lie about "
                    f"{self.scale:.3g} from {self.centre:.3g}"
                )
            self._prior = weight, weight * mean, weight * mean**2 + sd**2

    @property
    def usual_prior(self) -> Floats:
        return np.array(self._prior)

    @property
    def candidate_priors(self) -> Floats:
        return self.candidate_scales

    def tuned(
        self, statistics: Floats, prior: Floats, is_free: Flags, choices: Choices
    ) -> tuple[Floats, Floats | float]:
        if self.given:
            return prior, 0.0
        return self.best_scales(statistics[..., 0], statistics)

    def conjugate(self, prior: Floats) -> normal_gamma.Moments:
        return normal_gamma.Moments(self, prior, self.signed)

    def statistics(self, column: Column) -> tuple[Floats, Floats]:
        log_base = np.full(len(column.values), self.log_base)
        return stack(1.0, *self.with_square(column.values)), log_base

    def expected_natural(self, statistics: Floats, prior: Floats) -> tuple[Floats, Floats]:
        return normal_gamma.expected_natural(statistics, prior)

    def fisher_root(self, statistics: Floats, prior: Floats) -> Floats:
        return normal_gamma.fisher_root(statistics, prior)

    def best_log_likelihood(self, statistics: Floats) -> Floats:
        n, total, squares = unstack(statistics)
        variance = (squares - total**2 / (n + TINY)) / (n + TINY)
        return -n / 2 * np.log(np.maximum(variance, self.variances.values[0]))

    def split(self, statistics: Floats, contrast: float, rng: np.random.Generator) -> Floats:
        return normal_gamma.split(statistics, contrast, rng)

    def random_states(self, statistics: Floats, n_states: int, rng: np.random.Generator) -> Floats:
        return normal_gamma.random_states(n_states, rng)

    def _deblurred(
        self, statistics: Floats, prior: Floats
    ) -> tuple[Floats, Floats, Floats, Floats]:
        """As `normal_gamma.posterior`, with the blur taken out of the rate."""
        (n, total, squares), (prior_weight, pull, _) = statistics.T, prior.T
        n, (expected, variance) = np.maximum(n, 0.0), normal_gamma.mean_and_variance(prior)
        weight, mean, shape, rate = normal_gamma.posterior(stack(n, total, squares), prior)
        if self.is_deblurred:
            spread = np.maximum(2 * rate - prior_weight * (mean - expected) ** 2, variance)
            blur = self.fitted_blur + (FINEST * mean) ** 2
            rate, share = self.deblurred_rate(n, shape, rate, spread, blur)
            # A narrower state is pulled less.
            mean = (total + pull * share) / (n + prior_weight * share + TINY)
        mean, factor = self.on_one_value(n, mean, rate / shape)
        return weight, mean, shape, rate * factor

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
        return np.array([-np.inf, self.least_sd])

    def tilts(self, statistics: Floats, prior: Floats) -> Floats:
        """τ(μ − m); and, but for a small square, ½ log τ."""
        return np.tile(np.eye(3)[[1, 0]], (len(statistics), 1, 1))

    def own_units(self, statistics: Floats, prior: Floats) -> Floats:
        return normal_gamma.own_units(*normal_gamma.posterior(statistics, prior)[1:])

    def natural(self, parameters: Floats) -> Floats:
        mean, deviation = unstack((parameters - [self.centre, 0]) / self.scale)
        if not (deviation > np.maximum(np.abs(mean), FINEST) * FINEST / 1e4).all():
            raise InputError("an sd must be above 0, and on the scale of the data, as must a mean")
        # A state that is narrower than the blur could explain no value at all.
        precision = 1 / np.maximum(
            deviation**2, (self.least_sd / self.scale) ** 2 * self.is_deblurred
        )
        first = np.log(precision) - precision * mean**2
        return stack(first / 2, precision * mean, -precision / 2)

    def conditional(self, fixed: Floats) -> Conditional:
        return partly_normal(self, *fixed)

    def log_density_at(self, parameters: Floats, values: Floats) -> Floats:
        mean, deviation = unstack(parameters)
        with np.errstate(over="ignore"):  # such a value has density zero
            squares = ((values - mean) / deviation) ** 2
        return -squares / 2 - np.log(np.sqrt(2 * np.pi) * deviation)

    def log_mean_density(self, parameters: Floats, values: Floats) -> Floats:
        mean, deviation = unstack(parameters)
        standard = log_mean_normal((values - mean) / deviation, self.resolution / deviation)
        return standard - np.log(deviation)

    def tails(self, parameters: Floats, column: Column) -> tuple[Floats, Floats]:
        mean, deviation = unstack(self.for_scoring(parameters) if self.is_coarse else parameters)
        z, half = (column.values - mean) / deviation, self.half_width / deviation
        return ndtr(z - half), ndtr(-z - half)

    def sample(self, parameters: Floats, column: Column, rng: np.random.Generator) -> Floats:
        return rng.normal(parameters[0], parameters[1], len(column.values))

    def moments(self, parameters: Floats) -> tuple[Floats, Floats]:
        return parameters[:, 0], parameters[:, 1] ** 2
