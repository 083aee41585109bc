"""Amounts such as the length of a step: zero with the probability p, and otherwise gamma.

With the shape a and the rate b, and with z in units of the data's typical amount,

    T = (1, [x = 0], z, log z, blur),    η = (c, log p − c, −b, a, −a),
    c = log(1 − p) + a log b − log Γ(a).

The blur is what log z loses on average over the interval that rounds to a value. p has Jeffreys's
prior. The prior of 1/mean = b/a is gamma, and so wide that no scale needs to be chosen: a mean that
is r times the data's smallest amount costs a tenth of log r.

Where small amounts were rounded to zero, it is hidden whether a zero is a true one. p is then the
mass of the true zeros alone.
"""

from copy import copy
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import betaincinv, betaln, digamma, gammainc, gammaincc, gammaln, xlog1py, xlogy

from vbhmm.common import checks
from vbhmm.common.arrays import TINY, Flags, Floats, log, stack, unstack
from vbhmm.common.errors import InputError
from vbhmm.data.columns import Column, Support
from vbhmm.emissions import gamma
from vbhmm.emissions.conditional import Conditional, Factors, Known
from vbhmm.emissions.family import LEAST_SEEN, register
from vbhmm.emissions.integrated import Integrated
from vbhmm.emissions.quadrature import Curve, CurveWithValley, bisected
from vbhmm.emissions.rounding import Pieces, Rounded, Tabled, middles
from vbhmm.emissions.units import Histogram, affordable_pieces, resolution_of

_AMOUNTS = Support(
    "0 or a positive number up to 1e+50", lambda x: (x == 0) | ((x >= 1e-50) & (x <= 1e50))
)
_WEIGHT, _JEFFREYS = 0.1, 0.5  # the shapes of the priors of 1/mean and of p
# Given an sd far below the amounts, their likelihood is lowest at this share of their mean. Below
# it lies a second peak, at which they are freaks of a tiny mean.
_VALLEY = 0.28
_FEW = 1e-12  # amounts, so that a state with none has an average too
_FEWEST_LOWEST = 3  # values in the interval next to zero's, to show that amounts reach down there
# The edges of the pieces of a zero, as logarithms of parts of its interval. A density may be
# steep there, and what lies below the last edge only goes unclaimed.
_BELOW = -40 * np.linspace(0, 1, 65) ** 2.5


@register
@dataclass
class GammaWithZeros(Rounded, Integrated):
    typical: float  # the geometric mean of the amounts above zero
    smallest: float
    resolution: float

    kind, support, signed = "gamma", _AMOUNTS, (3,)
    parameter_names = ("mean", "sd", "zero mass")  # the first two are those above zero

    def __post_init__(self) -> None:
        self.typical = checks.number("typical", self.typical, TINY)
        self.smallest = checks.number("smallest", self.smallest, TINY)
        super().__post_init__()
        self._zeros: Conditional = _ZeroMass()

    @classmethod
    def for_data(cls, column: Column, weights: Floats) -> Self:
        values, weights = (each[column.values > 0] for each in (column.values, weights))
        if not len(values):
            return cls(column.name, 1.0, 1.0, 0.0)
        typical = float(np.exp(np.average(np.log(values), weights=weights)))
        resolution, histogram = resolution_of(values, weights), Histogram.of(values, weights)
        lowest = histogram.between(resolution / 2, 1.5 * resolution)
        is_coarse = lowest >= _FEWEST_LOWEST or histogram.has_peak(resolution)
        n_pieces = affordable_pieces(len(histogram.values)) if is_coarse else 1
        return cls(column.name, typical, float(values.min()), resolution, n_pieces=n_pieces)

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

    def _widths(self, values: Floats) -> Floats:
        """Return those of the intervals. An amount below the resolution was not rounded to it."""
        return np.minimum(values, self.resolution)

    def pieces(self, values: Floats) -> Pieces:
        amounts, size = values[values > 0][:, None], self.n_pieces
        widths = self._widths(amounts)
        x = amounts + widths * middles(size)
        x, blur = x.ravel(), ((widths / size / x) ** 2 / 24).ravel()
        statistics = stack(1.0, 0.0, x / self.typical, np.log(x / self.typical), blur)
        log_base, sizes = blur - np.log(x * size), np.full(len(amounts), size)
        if values[0] == 0:  # a true zero, and then pieces that are uniform in log x
            edges = np.log(self.half_width / self.typical) + _BELOW
            steps, logs = np.diff(edges), (edges[1:] + edges[:-1]) / 2
            small = stack(1.0, 0.0, np.diff(np.exp(edges)) / steps, logs, 0.0)
            statistics = np.vstack([[1.0, 1.0, 0.0, 0.0, 0.0], small, statistics])
            log_base = np.concatenate([[0.0], np.log(-steps), log_base])
            sizes = np.append(len(edges), sizes)
        return Pieces(Tabled(statistics, log_base), sizes, 0.0)

    def sharpened(self, statistics: Floats, finer: Self) -> Floats:
        ratio = finer.resolution / finer.n_pieces / (self.resolution / self.n_pieces)
        return statistics * [1, 1, 1, 1, min(ratio**2, 1.0)]

    def _rate_given(self, statistics: Floats, shape: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the shape and the rate of b's posterior, and the rate of its prior."""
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
        first = value * mean_log - gammaln(value)
        of_zeros, kl_of_zeros = self._zeros.expected_natural(statistics, self.usual_prior)
        return stack(first, -first, -shape / rate, value, -value) + of_zeros, kl + kl_of_zeros

    def estimate(self, statistics: Floats, prior: Floats) -> Floats:
        value = self.typical_value(statistics := _deblurred(statistics))
        shape, rate, _ = self._rate_given(statistics, value)
        mean = self.typical * value * rate / shape
        return stack(mean, mean / np.sqrt(value), *self._zeros.estimate(statistics, prior).T)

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
        return stack(*found, *self._zeros.quantile(statistics, prior, probability).T)

    @property
    def lowest(self) -> Floats:
        """Without the sd of rounding as a floor, the likelihood would have no maximum."""
        rounding = min(self.resolution, self.smallest) / (6 if self.is_coarse else np.sqrt(12))
        least = self.smallest / (100 if self.is_coarse else 2)
        return np.array([least, max(rounding, 1e-6 * self.smallest), 0.0])

    @property
    def highest(self) -> Floats:
        return np.array([np.inf, np.inf, 1.0])

    def own_units(self, statistics: Floats, prior: Floats) -> Floats:
        means = self.estimate(statistics, prior)[:, 0] / self.typical
        return np.array([np.diag([1, 1, mean, 1, 1]) for mean in means])

    def tilts(self, statistics: Floats, prior: Floats) -> Floats:
        """The tilts are log a − log b and ½ log a − log b, to first order; and log p."""
        rows = [[0, 0, 1, 1, 0], [0, 0, 1, 0.5, 0], [1, 1, 0, 0, 0]]
        return np.tile(np.array(rows, float), (len(statistics), 1, 1))

    def natural(self, parameters: Floats) -> Floats:
        mean, deviation, zero_mass = unstack(parameters)
        if not ((mean > 0) & (deviation > 0) & (zero_mass >= 0) & (zero_mass <= 1)).all():
            raise InputError("a mean and an sd must be above 0, and a zero mass between 0 and 1")
        deviation = np.maximum(deviation, self.lowest[1])  # or it could explain no value at all
        return self._of_amounts(stack(mean, deviation)) + _of_zero_mass(zero_mass)

    def _of_amounts(self, parameters: Floats) -> Floats:
        """Return the term of η that depends on the mean and the sd."""
        mean, deviation = unstack(parameters)
        rate = (shape := (mean / deviation) ** 2) * self.typical / mean
        first = shape * np.log(rate) - gammaln(shape)
        return stack(first, -first, -rate, shape, -shape)

    def conditional(self, fixed: Floats) -> Conditional:
        """With the mean or the sd fixed, the shape keeps its prior and gives the other."""
        mean, deviation, zero_mass = np.maximum(fixed, [0.0, self.lowest[1], 0.0])
        zeros = self._zeros if np.isnan(zero_mass) else Known(fixed[2:], _of_zero_mass(zero_mass))
        if np.isnan(mean) and np.isnan(deviation):
            other = copy(self)
            other._zeros = zeros  # noqa: SLF001
            return other
        return Factors(self._amounts_given(mean, deviation), zeros)

    def rules_out(self, fixed: Floats, column: Column) -> Flags:
        """A zero among coarse values may also be a small amount."""
        zero_mass, x = fixed[:, 2:], column.values
        return ((zero_mass == 1) & (x > 0)) | ((zero_mass == 0) & (x == 0) & (not self.is_coarse))

    def _amounts_given(self, mean: float, deviation: float) -> Conditional:
        if np.isnan(deviation):
            return Curve(lambda a: stack(mean, mean / np.sqrt(a)), self._of_amounts, _deblurred)
        if not np.isnan(mean):
            return Known(both := stack(mean, deviation), self._of_amounts(both))

        def valley(statistics: Floats) -> Floats:
            average = self.typical * statistics[..., 2] / (_above_zero(statistics) + _FEW)
            return 2 * np.log(_VALLEY * np.maximum(average / deviation, 1.0))

        return CurveWithValley(
            valley, lambda a: stack(deviation * np.sqrt(a), deviation), self._of_amounts, _deblurred
        )

    def for_scoring(self, parameters: Floats) -> Floats:
        """A state far below the resolution stays there."""
        mean, deviation, zero_mass = unstack(parameters)
        least = np.minimum(self.sd_of_one_value, mean)
        return stack(mean, np.maximum(deviation, least), zero_mass)

    def log_density_at(self, parameters: Floats, values: Floats) -> Floats:
        mean, deviation, zero_mass = unstack(parameters)
        shape, above = (mean / deviation) ** 2, np.where(values == 0, 1.0, values)
        scaled = shape * above / mean
        density = shape * np.log(scaled) - scaled - gammaln(shape) - np.log(above)
        return np.where(values == 0, xlogy(1, zero_mass), xlog1py(1, -zero_mass) + density)

    def log_mean_density(self, parameters: Floats, values: Floats) -> Floats:
        """The density of a zero is its probability."""
        amounts = self.log_mean_over(parameters, values, self._widths(values))
        return np.where(values == 0, log(self._below(parameters, self.half_width)), amounts)

    def _below(self, parameters: Floats, x: Floats | float) -> Floats:
        mean, deviation, zero_mass = unstack(parameters)
        amounts = gammainc((mean / deviation) ** 2, x * mean / deviation**2)
        return zero_mass * (x > 0) + (1 - zero_mass) * amounts

    def tails(self, parameters: Floats, column: Column) -> tuple[Floats, Floats]:
        parameters = self.for_scoring(parameters) if self.is_coarse else parameters
        (mean, deviation, zero_mass), half, x = unstack(parameters), self.half_width, column.values
        above = gammaincc((mean / deviation) ** 2, (x + half) * mean / deviation**2)
        return self._below(parameters, x - np.minimum(half, x / 2)), (1 - zero_mass) * above

    def has_mass(self, column: Column) -> Flags:
        return (column.values == 0) | self.is_coarse

    def is_informed(self, statistics: Floats, prior: Floats) -> Flags:
        """Amounts that were all rounded to zero say nothing of their mean and sd."""
        mean, deviation, _ = self.estimate(statistics, prior).T
        visible = gammaincc((mean / deviation) ** 2, self.half_width * mean / deviation**2)
        amounts = _above_zero(statistics) * visible
        return stack(amounts, amounts, statistics[:, 0]) >= LEAST_SEEN

    def sample(self, parameters: Floats, column: Column, rng: np.random.Generator) -> Floats:
        (mean, deviation, zero_mass), size = parameters, len(column.values)
        amounts = rng.gamma((mean / deviation) ** 2, deviation**2 / mean, size)
        is_seen = (rng.random(size) >= zero_mass) & (amounts >= self.half_width)
        return np.clip(amounts, 1e-50, 1e50) * is_seen

    def moments(self, parameters: Floats) -> tuple[Floats, Floats]:
        mean, deviation, zero_mass = parameters.T
        return (1 - zero_mass) * mean, (1 - zero_mass) * (deviation**2 + zero_mass * mean**2)


def _above_zero(statistics: Floats) -> Floats:
    return np.maximum(statistics[..., 0] - statistics[..., 1], 0.0)


def _of_zero_mass(zero_mass: Floats) -> Floats:
    """Return the term of η that depends on p, kept finite."""
    zero_mass = np.clip(zero_mass, 1e-100, 1 - 1e-16)
    return _of_logs(np.log(zero_mass), np.log1p(-zero_mass))


def _of_logs(log_zero: Floats, log_other: Floats) -> Floats:
    return stack(log_other, log_zero - log_other, 0.0, 0.0, 0.0)


class _ZeroMass(Conditional):
    """The posterior of p is a beta distribution, whatever the amounts are."""

    def _beta(self, statistics: Floats) -> tuple[Floats, Floats]:
        return _JEFFREYS + statistics[..., 1], _JEFFREYS + _above_zero(statistics)

    def expected_natural(self, statistics: Floats, prior: Floats) -> tuple[Floats, Floats]:
        zeros, others = self._beta(statistics)
        log_zero, log_other = (digamma(each) - digamma(zeros + others) for each in (zeros, others))
        kl = (zeros - _JEFFREYS) * log_zero + (others - _JEFFREYS) * log_other
        kl += betaln(_JEFFREYS, _JEFFREYS) - betaln(zeros, others)
        return _of_logs(log_zero, log_other), kl

    def estimate(self, statistics: Floats, prior: Floats) -> Floats:
        zeros, others = self._beta(statistics)
        return stack(zeros / (zeros + others))

    def quantile(self, statistics: Floats, prior: Floats, probability: float) -> Floats:
        return stack(betaincinv(*self._beta(statistics), probability))


def _deblurred(statistics: Floats) -> Floats:
    """A reported sd is that of the values, and not of their intervals."""
    return statistics * [1, 1, 1, 1, 0]
