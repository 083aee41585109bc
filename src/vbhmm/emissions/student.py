"""Measurements with heavy tails: Student's t, with a mean μ, a scale τ^−½ and ν degrees of freedom.

A value is normal with the precision uτ, for a latent u that is gamma with shape and rate a = ν/2.
In the standard units of `measured.py`, and with c(a) = a log a − a − log Γ(a),

    T = (1, u − 1 − log u, u, uz, uz²),    η = (½ log τ + c(a), −a, −½ τ μ², τ μ, −½ τ).

μ and τ have the prior of the Gaussian kind. ν stays above 1, so that the mean exists.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaincinv, poch, stdtr, stdtrit

from vbhmm.common.arrays import TINY, Flags, Floats, stack, unstack
from vbhmm.common.errors import InputError
from vbhmm.data.columns import Column
from vbhmm.emissions import normal_gamma
from vbhmm.emissions.conditional import Conditional, Factors, Known
from vbhmm.emissions.family import Choices, register
from vbhmm.emissions.integrated import Integrated
from vbhmm.emissions.latent import Latent
from vbhmm.emissions.measured import USUAL_VARIANCE, USUAL_WEIGHT, Measured
from vbhmm.emissions.partly_normal import partly_normal
from vbhmm.emissions.per_state import Coupled, PerState
from vbhmm.emissions.quadrature import Curve
from vbhmm.priors.dirichlet import digamma_remainder, log_gamma_remainder

_MEDIAN_EXCESS = 4.0  # of ν over 1, under the prior
_FIRST_DEVIANCE = 0.2  # the mean of u − 1 − log u at about ν = 5


@register
@dataclass
class Student(Measured, Latent, Integrated):
    kind, signed = "student", (3,)
    parameter_names = ("mean", "scale", "degrees of freedom")

    @property
    def usual_prior(self) -> Floats:
        return np.array([0.0, 0.0, USUAL_WEIGHT, 0.0, USUAL_VARIANCE])

    @property
    def candidate_priors(self) -> Floats:
        return _after(0.0, 0.0, self.candidate_scales)

    def tuned(
        self, statistics: Floats, prior: Floats, is_free: Flags, choices: Choices
    ) -> tuple[Floats, Floats | float]:
        scales, price = self.best_scales(statistics[..., 0], statistics[..., 2:])
        return _after(0.0, 0.0, scales), price

    def conjugate(self, prior: Floats) -> PerState:
        return _WeightedMoments(self, prior, self.signed)

    def statistics(self, column: Column) -> tuple[Floats, Floats]:
        guess = stack(1.0, _FIRST_DEVIANCE, 1.0, *self.with_square(column.values))
        return guess, np.full(len(guess), self.log_base)

    def _misfit(self, natural: Floats, z: Floats, square: Floats) -> Floats:
        """Return ⟨½ τ (z − μ)²⟩."""
        return np.maximum(-natural[..., 2] - natural[..., 3] * z - natural[..., 4] * square, 0.0)

    def log_weight(self, natural: Floats, values: Floats) -> Floats:
        a, misfit = -natural[..., 1], self._misfit(natural, *self.with_square(values))
        peak = natural[..., 0] - _constant(a) + _log_peak(a) + self.log_base
        return peak - (a + 0.5) * np.log1p(misfit / a)

    def completed(self, natural: Floats, values: Floats) -> list[Floats]:
        a, (z, square) = -natural[..., 1], self.with_square(values)
        u = (a + 0.5) / (a + self._misfit(natural, z, square))
        deviance = u - 1 - np.log(u) - digamma_remainder(a + 0.5)
        return [np.ones(len(values)), deviance, u, u * z, u * square]

    def log_evidence_given(self, statistics: Floats, value: Floats) -> Floats:
        a = _freedom(value) / 2
        return statistics[..., 0] * _constant(a) - statistics[..., 1] * a

    def expected_natural_given(self, statistics: Floats, value: Floats) -> tuple[Floats, Floats]:
        """Return only what depends on ν."""
        a = _freedom(value) / 2
        return stack(_constant(a), -a), np.zeros(a.shape)

    def expected_natural(self, statistics: Floats, prior: Floats) -> tuple[Floats, Floats]:
        of_freedom, kl = super().expected_natural(statistics, prior)
        mean_log, square, product, precision, of_normal = normal_gamma.expectations(
            *_posterior(statistics, prior), prior[..., 2:]
        )
        constant, minus_a = unstack(of_freedom)
        natural = stack(mean_log / 2 + constant, minus_a, -square / 2, product, -precision / 2)
        return natural, kl + of_normal

    def _deblurred(self, statistics: Floats, prior: Floats) -> tuple[Floats, ...]:
        weight, mean, shape, rate = _posterior(statistics, prior)
        rate = np.maximum(rate - statistics[:, 2] * self.fitted_blur / 2, prior[..., 4] / 2)
        mean, factor = self.on_one_value(statistics[:, 0], mean, rate / shape)
        return weight, mean, shape, rate * factor

    def _in_units(self, mean: Floats, precision: Floats, value: Floats) -> Floats:
        return stack(
            self.centre + self.scale * mean, self.scale / np.sqrt(precision), _freedom(value)
        )

    def estimate(self, statistics: Floats, prior: Floats) -> Floats:
        _, mean, shape, rate = self._deblurred(statistics, prior)
        return self._in_units(mean, shape / rate, self.typical_value(statistics))

    def quantile(self, statistics: Floats, prior: Floats, probability: float) -> Floats:
        weight, mean, shape, rate = self._deblurred(statistics, prior)
        reach = stdtrit(2 * shape, probability) * np.sqrt(rate / shape / weight)
        precision = gammaincinv(shape, 1 - probability) / rate
        return self._in_units(mean + reach, precision, self.value_at(statistics, probability))

    def widened(self, estimate: Floats, bounds: Floats, factor: Floats) -> Floats:
        least = np.array([0.0, 0.0, 1.0])
        return least + super().widened(estimate - least, bounds - least, factor)

    @property
    def lowest(self) -> Floats:
        return np.array([-np.inf, self.least_sd, 1.0])

    def natural(self, parameters: Floats) -> Floats:
        mean, scale, freedom = unstack((parameters - [self.centre, 0, 0]) / [*[self.scale] * 2, 1])
        if not ((scale > 0) & (freedom >= 1)).all():
            raise InputError("a scale must be above 0, and the degrees of freedom at least 1")
        precision, a = 1 / np.maximum(scale**2, (self.least_sd / self.scale) ** 2), freedom / 2
        first = np.log(precision) / 2 + _constant(a)
        return stack(first, -a, -precision * mean**2 / 2, precision * mean, -precision / 2)

    def conditional(self, fixed: Floats) -> Conditional:
        mean, scale, freedom = fixed
        if np.isnan(mean) and np.isnan(scale):
            return self.at((freedom - 1) / _MEDIAN_EXCESS)
        tails: Conditional = Curve(lambda value: stack(_freedom(value)), _of_freedom)
        if not np.isnan(freedom):
            tails = Known(fixed[2:], _of_freedom(fixed[2:]))
        return Factors(partly_normal(self, mean, scale), tails)

    def log_density_at(self, parameters: Floats, values: Floats) -> Floats:
        mean, scale, freedom = unstack(parameters)
        with np.errstate(over="ignore"):  # such a value has density zero
            fall = (freedom + 1) / 2 * np.log1p(((values - mean) / scale) ** 2 / freedom)
        return _log_peak(freedom / 2) - np.log(np.sqrt(2 * np.pi) * scale) - fall

    def tails(self, parameters: Floats, column: Column) -> tuple[Floats, Floats]:
        mean, scale, freedom = unstack(
            self.for_scoring(parameters) if self.is_coarse else parameters
        )
        t, half = (column.values - mean) / scale, self.half_width / scale
        return stdtr(freedom, t - half), stdtr(freedom, -t - half)

    def sample(self, parameters: Floats, column: Column, rng: np.random.Generator) -> Floats:
        return parameters[0] + parameters[1] * rng.standard_t(parameters[2], len(column.values))

    def moments(self, parameters: Floats) -> tuple[Floats, Floats]:
        mean, scale, freedom = parameters.T
        ratio = np.divide(freedom, freedom - 2, out=np.full(len(mean), np.inf), where=freedom > 2)
        return mean, scale**2 * ratio

    def best_log_likelihood(self, statistics: Floats) -> Floats:
        n, _, mass, total, squares = unstack(statistics)
        variance = (squares - total**2 / (mass + TINY)) / (n + TINY)
        return -n / 2 * np.log(np.maximum(variance, self.variances.values[0]))

    def split(self, statistics: Floats, contrast: float, rng: np.random.Generator) -> Floats:
        n, deviance = statistics[:2] / 2
        return _after(n, deviance, normal_gamma.split(statistics[2:], contrast, rng))

    def random_states(self, statistics: Floats, n_states: int, rng: np.random.Generator) -> Floats:
        return _after(1.0, _FIRST_DEVIANCE, normal_gamma.random_states(n_states, rng))

    def tilts(self, statistics: Floats, prior: Floats) -> Floats:
        """The tilts are τ(μ − m), τ and a."""
        return np.tile(np.eye(5)[[3, 4, 1]], (len(statistics), 1, 1))

    def own_units(self, statistics: Floats, prior: Floats) -> Floats:
        units = super().own_units(statistics, prior)
        units[:, 2:, 2:] = normal_gamma.own_units(*_posterior(statistics, prior)[1:])
        return units


def _after(first: Floats | float, second: Floats | float, moments: Floats) -> Floats:
    return stack(first, second, *unstack(moments))


def _freedom(value: Floats) -> Floats:
    return 1 + _MEDIAN_EXCESS * value


def _of_freedom(freedom: Floats) -> Floats:
    """(..., 1) → (..., 5): return the term of η that depends on ν."""
    a = freedom[..., 0] / 2
    return stack(_constant(a), -a, 0.0, 0.0, 0.0)


def _constant(a: Floats) -> Floats:
    return np.log(a) / 2 - log_gamma_remainder(a)


def _log_peak(a: Floats) -> Floats:
    """Return the log-density at the mean, less that of a normal with the same scale."""
    return np.log(poch(a, 0.5) / np.sqrt(a))


def _posterior(statistics: Floats, prior: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """A value counts u times for μ, and once for τ."""
    weight, mean, _, rate = normal_gamma.posterior(statistics[..., 2:], prior[..., 2:])
    return weight, mean, normal_gamma.SHAPE + statistics[..., 0] / 2, rate


class _WeightedMoments(Coupled):
    """The last three statistics have the coordinates of `normal_gamma.Moments`."""

    def unconstrained(self, counts: Floats) -> Floats:
        rows = self._by_state(counts)
        parts = np.sqrt(rows[..., :2]), normal_gamma.roots(rows[..., 2:])
        return self._flat(np.concatenate(parts, axis=-1))

    def constrained(self, coordinates: Floats) -> Floats:
        rows = self._by_state(coordinates)
        parts = rows[..., :2] ** 2, normal_gamma.squared(rows[..., 2:])
        return self._flat(np.concatenate(parts, axis=-1))
