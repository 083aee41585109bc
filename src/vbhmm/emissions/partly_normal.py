"""The posterior of `normal_gamma.py` when the mean μ or the precision τ is fixed.

With μ fixed, τ keeps its gamma prior, and its rate gains half the squares about μ. With τ fixed,
μ keeps its normal prior. A state's last three statistics are its moments (1, z, z²), and its first
is its number of values. The two counts differ for Student's t, where a value has a latent weight.
"""

import numpy as np
from scipy.special import gammaincinv, ndtri

from vbhmm.common.arrays import TINY, Floats, stack, unstack
from vbhmm.emissions import gamma
from vbhmm.emissions.conditional import Conditional, Known
from vbhmm.emissions.measured import WEIGHTS, Measured
from vbhmm.emissions.normal_gamma import SHAPE, mean_and_variance
from vbhmm.emissions.units import FINEST
from vbhmm.priors.hyperpriors import shared_by_most


def partly_normal(family: Measured, mean: float, sd: float) -> Conditional:
    """Return the posterior of a mean and an sd in the data's units, of which one may be NaN."""
    if np.isnan(sd):
        return _GivenMean(family, mean)
    given_sd = _GivenSd(family, sd)
    if np.isnan(mean):
        return given_sd
    centre = np.array((mean - family.centre) / family.scale)
    return Known(np.array([mean, sd]), given_sd.natural(centre, 0.0))


def _natural(width: int, mean_log: Floats, mean: Floats, precision: Floats) -> Floats:
    """Return ⟨η⟩ for a known μ, from the means of log τ and of τ."""
    natural = np.zeros((*np.broadcast(mean, precision).shape, width))
    natural[..., -3:] = stack(-precision * mean**2 / 2, precision * mean, -precision / 2)
    natural[..., 0] += mean_log / 2
    return natural


def _with_entry(prior: Floats, index: int, values: Floats) -> Floats:
    return np.where(np.arange(-prior.shape[-1], 0) == index, values[..., None], prior)


class _GivenMean(Conditional):
    def __init__(self, family: Measured, mean: float) -> None:
        self._family, self._mean = family, mean
        self._centre = np.array((mean - family.centre) / family.scale)

    def _shape_and_squares(self, statistics: Floats) -> tuple[Floats, Floats]:
        mass, total, squares = unstack(statistics[..., -3:])
        about_mean = squares - self._centre * (2 * total - self._centre * mass)
        return SHAPE + statistics[..., 0] / 2, np.maximum(about_mean, 0.0)

    def expected_natural(self, statistics: Floats, prior: Floats) -> tuple[Floats, Floats]:
        shape, squares = self._shape_and_squares(statistics)
        prior_rate = mean_and_variance(prior[..., -3:])[1] / 2
        rate = prior_rate + squares / 2
        mean_log, kl = gamma.mean_log_and_kl(shape, rate, SHAPE, prior_rate)
        return _natural(statistics.shape[-1], mean_log, self._centre, shape / rate), kl

    def best_prior(self, statistics: Floats, prior: Floats) -> tuple[Floats, Floats | float]:
        if not self._family.is_tunable:
            return prior, 0.0
        variances, prices = self._family.variances
        shape, squares = self._shape_and_squares(statistics[..., None, :])
        evidence = SHAPE * np.log(variances) - shape * np.log(variances + squares)
        chosen, price = shared_by_most(evidence, prices)
        return _with_entry(prior, -1, variances[chosen]), price

    def _deblurred(self, statistics: Floats, prior: Floats) -> tuple[Floats, Floats]:
        """Return the shape and the rate of τ, with the blur taken out."""
        (shape, squares), family = self._shape_and_squares(statistics), self._family
        rate = (squares + mean_and_variance(prior[..., -3:])[1]) / 2
        blur = family.fitted_blur + (FINEST * self._centre) ** 2
        rate = family.deblurred_rate(statistics[:, -3], shape, rate, 2 * rate, blur)[0]
        centres = np.full(len(rate), self._centre)
        return shape, rate * family.on_one_value(statistics[:, 0], centres, rate / shape)[1]

    def estimate(self, statistics: Floats, prior: Floats) -> Floats:
        shape, rate = self._deblurred(statistics, prior)
        return stack(self._mean, self._family.scale * np.sqrt(rate / shape))

    def quantile(self, statistics: Floats, prior: Floats, probability: float) -> Floats:
        shape, rate = self._deblurred(statistics, prior)
        variance = rate / gammaincinv(shape, 1 - probability)
        return stack(self._mean, self._family.scale * np.sqrt(variance))


class _GivenSd(Conditional):
    def __init__(self, family: Measured, sd: float) -> None:
        self._family, self._sd = family, sd
        # A state that is narrower than the blur could explain no value at all.
        self._precision = np.array((family.scale / max(sd, family.least_sd)) ** 2)

    def natural(self, mean: Floats, spread: Floats | float) -> Floats:
        """Return ⟨η⟩ if μ has this mean, and a variance of `spread` over τ."""
        natural = _natural(self._family.width, np.log(self._precision), mean, self._precision)
        natural[..., -3] -= spread / 2
        return natural

    def _weight_and_mean(self, statistics: Floats, prior: Floats) -> tuple[Floats, Floats]:
        weight, total, _ = unstack((statistics + prior)[..., -3:])
        return weight, total / weight

    def expected_natural(self, statistics: Floats, prior: Floats) -> tuple[Floats, Floats]:
        (weight, mean), before = self._weight_and_mean(statistics, prior), prior[..., -3]
        surprise = self._precision * (mean - prior[..., -2] / before) ** 2 + 1 / weight
        return self.natural(mean, 1 / weight), (before * surprise - 1 + np.log(weight / before)) / 2

    def best_prior(self, statistics: Floats, prior: Floats) -> tuple[Floats, Floats | float]:
        if not self._family.is_tunable:
            return prior, 0.0
        mass, total, _ = unstack(statistics[..., None, -3:])
        share = WEIGHTS.values / (WEIGHTS.values + mass)
        evidence = (np.log(share) - self._precision * share * total**2 / (mass + TINY)) / 2
        chosen, price = shared_by_most(evidence, WEIGHTS.prices)
        return _with_entry(prior, -3, WEIGHTS.values[chosen]), price

    def quantile(self, statistics: Floats, prior: Floats, probability: float) -> Floats:
        weight, mean = self._weight_and_mean(statistics, prior)
        reach = ndtri(probability) / np.sqrt(self._precision * weight)
        return stack(self._family.centre + self._family.scale * (mean + reach), self._sd)
