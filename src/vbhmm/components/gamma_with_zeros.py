"""Amounts such as the length of a step: zero with the probability p, and otherwise gamma.

With the shape a and the rate b, and with z in units of the data's typical amount,

    T = (1, [x = 0], z, log z, blur),    η = (c, log p − c, −b, a, −a),
    c = log(1 − p) + a log b − log Γ(a).

The blur is what log z loses on average over the interval that rounds to a value. p has Jeffreys's
prior. The prior of 1/mean = b/a is gamma, and so wide that no scale needs to be chosen: a mean that
is r times the data's smallest amount costs a tenth of log r.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import betaincinv, betaln, digamma, gammainc, gammaincc, gammaln, xlog1py, xlogy

from vbhmm.common import checks
from vbhmm.common.arrays import TINY, Flags, Floats, stack, unstack
from vbhmm.components import gamma
from vbhmm.components.family import register
from vbhmm.components.integrated import Integrated, bisected
from vbhmm.components.units import resolution_of
from vbhmm.data.outcomes import Column, Support

_AMOUNTS = Support(
    "0 or a positive number up to 1e+50", lambda x: (x == 0) | ((x >= 1e-50) & (x <= 1e50))
)
_WEIGHT, _JEFFREYS = 0.1, 0.5  # the shapes of the priors of 1/mean and of p


@register
@dataclass
class GammaWithZeros(Integrated):
    typical: float  # the geometric mean of the amounts above zero
    smallest: float
    resolution: float

    kind, support, signed = "gamma", _AMOUNTS, (3,)
    parameter_names = ("mean", "sd", "zero mass")  # the first two are those above zero

    def __post_init__(self) -> None:
        self.typical = checks.number("typical", self.typical, TINY)
        self.smallest = checks.number("smallest", self.smallest, TINY)
        self.resolution = checks.number("resolution", self.resolution)

    @classmethod
    def for_data(cls, column: Column, weights: Floats) -> Self:
        values, weights = (each[column.values > 0] for each in (column.values, weights))
        if not len(values):
            return cls(column.name, 1.0, 1.0, 0.0)
        typical = float(np.exp(np.average(np.log(values), weights=weights)))
        return cls(column.name, typical, float(values.min()), resolution_of(values, weights))

    @property
    def usual_prior(self) -> Floats:
        return np.zeros(5)

    def statistics(self, column: Column) -> tuple[Floats, Floats]:
        is_zero = column.values == 0
        above = np.where(is_zero, self.typical, column.values)
        # An amount far below the resolution was not rounded to it.
        relative = np.where(is_zero | (above < self.resolution / 2), 0.0, self.resolution / above)
        z, log_base = column.values / self.typical, np.where(is_zero, 0.0, -np.log(above))
        return stack(
            1.0, is_zero * 1.0, z, np.log(above / self.typical), relative**2 / 24
        ), log_base

    def _rate_given(self, statistics: Floats, shape: Floats) -> tuple[Floats, Floats, Floats]:
        """The shape and the rate of b's posterior, and the rate of its prior."""
        prior = _WEIGHT * self.smallest / self.typical / shape
        return _WEIGHT + shape * _above_zero(statistics), prior + statistics[..., 2], prior

    def log_evidence_given(self, statistics: Floats, value: Floats) -> Floats:
        shape, rate, prior = self._rate_given(statistics, value)
        logs = statistics[..., 3] - statistics[..., 4]
        of_rate = gammaln(shape) - shape * np.log(rate) + _WEIGHT * np.log(prior)
        return value * logs - _above_zero(statistics) * gammaln(value) + of_rate

    def expected_natural_given(self, statistics: Floats, value: Floats) -> tuple[Floats, Floats]:
        shape, rate, prior = self._rate_given(statistics, value)
        mean_log, kl = gamma.mean_log_and_kl(shape, rate, _WEIGHT, prior)
        zeros, others = _zero_mass(statistics)
        log_zero, log_other = (digamma(each) - digamma(zeros + others) for each in (zeros, others))
        kl = kl + (zeros - _JEFFREYS) * log_zero + (others - _JEFFREYS) * log_other
        first = log_other + value * mean_log - gammaln(value)
        natural = stack(first, log_zero - first, -shape / rate, value, -value)
        return natural, kl + betaln(_JEFFREYS, _JEFFREYS) - betaln(zeros, others)

    def estimate(self, statistics: Floats, prior: Floats) -> Floats:
        value = self.typical_value(statistics := _deblurred(statistics))
        shape, rate, _ = self._rate_given(statistics, value)
        mean, (zeros, others) = self.typical * value * rate / shape, _zero_mass(statistics)
        return stack(mean, mean / np.sqrt(value), zeros / (zeros + others))

    def quantile(self, statistics: Floats, prior: Floats, probability: float) -> Floats:
        logs, weights = self.nodes(statistics := _deblurred(statistics), is_fine=True)
        shape, rate, _ = self._rate_given(statistics[:, None], value := np.exp(logs))
        # The mean is a/b and the sd √a/b, so either is below t if b is above its numerator over t.
        tops = self.typical * rate * np.array([value, np.sqrt(value)])
        found = bisected(
            lambda bounds: np.vecdot(gammaincc(shape, tops / bounds[..., None]), weights),
            self.estimate(statistics, prior)[:, :2].T,
            probability,
        )
        return stack(*found, betaincinv(*_zero_mass(statistics), probability))

    @property
    def lowest(self) -> Floats:
        """Without the sd of rounding as a floor, the likelihood would have no maximum."""
        rounding = min(self.resolution, self.smallest) / np.sqrt(12)
        return np.array([self.smallest / 2, max(rounding, 1e-6 * self.smallest), 0.0])

    @property
    def highest(self) -> Floats:
        return np.array([np.inf, np.inf, 1.0])

    def own_units(self, statistics: Floats, prior: Floats) -> Floats:
        means = self.estimate(statistics, prior)[:, 0] / self.typical
        return np.array([np.diag([1, 1, mean, 1, 1]) for mean in means])

    def tilts(self, statistics: Floats, prior: Floats) -> Floats:
        """log a − log b and ½ log a − log b, to first order; and log p."""
        rows = [[0, 0, 1, 1, 0], [0, 0, 1, 0.5, 0], [1, 1, 0, 0, 0]]
        return np.tile(np.array(rows, float), (len(statistics), 1, 1))

    def log_density(self, parameters: Floats, column: Column) -> Floats:
        mean, deviation, zero_mass = unstack(parameters)
        shape, above = (mean / deviation) ** 2, np.where(column.values == 0, 1.0, column.values)
        scaled = shape * above / mean
        density = shape * np.log(scaled) - scaled - gammaln(shape) - np.log(above)
        return np.where(column.values == 0, xlogy(1, zero_mass), xlog1py(1, -zero_mass) + density)

    def tails(self, parameters: Floats, column: Column) -> tuple[Floats, Floats]:
        (mean, deviation, zero_mass), x = unstack(parameters), column.values
        given = (mean / deviation) ** 2, x * mean / deviation**2
        below = zero_mass * (x > 0) + (1 - zero_mass) * gammainc(*given)
        return below, (1 - zero_mass) * gammaincc(*given)

    def has_mass(self, column: Column) -> Flags:
        return column.values == 0

    def sample(self, parameters: Floats, column: Column, rng: np.random.Generator) -> Floats:
        (mean, deviation, zero_mass), size = parameters, len(column.values)
        amounts = rng.gamma((mean / deviation) ** 2, deviation**2 / mean, size)
        return np.clip(amounts, 1e-50, 1e50) * (rng.random(size) >= zero_mass)

    def moments(self, parameters: Floats) -> tuple[Floats, Floats]:
        mean, deviation, zero_mass = parameters.T
        return (1 - zero_mass) * mean, (1 - zero_mass) * (deviation**2 + zero_mass * mean**2)


def _above_zero(statistics: Floats) -> Floats:
    return np.maximum(statistics[..., 0] - statistics[..., 1], 0.0)


def _zero_mass(statistics: Floats) -> tuple[Floats, Floats]:
    """The parameters of its beta posterior."""
    return _JEFFREYS + statistics[..., 1], _JEFFREYS + _above_zero(statistics)


def _deblurred(statistics: Floats) -> Floats:
    """A reported sd is that of the values, and not of their intervals."""
    return statistics * [1, 1, 1, 1, 0]
