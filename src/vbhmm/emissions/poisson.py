"""Counts, with T(x) = (1, x) and η = (−λ, log λ).

The prior of a rate is exponential. Its mean is that of all the data, unless it is tuned or given.
"""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from scipy.special import gammainc, gammaincc, gammaincinv, gammaln, xlogy

from vbhmm.common import checks
from vbhmm.common.arrays import TINY, Flags, Floats, stack, unstack
from vbhmm.common.errors import InputError
from vbhmm.data.columns import POISSON, Column
from vbhmm.emissions import gamma
from vbhmm.emissions.counted import Counted
from vbhmm.emissions.family import Choices, checked_prior, register
from vbhmm.emissions.units import step_of_counts
from vbhmm.priors.hyperpriors import Grid, shared_by_most

_SHAPE = 1.0  # below ½, a spare state would gain by emitting only zeros, as for symbols
_SCATTER = 0.7  # of random states' log-rates
# Of the data's mean, for the prior's. Rare states can lie far above it, but few far below.
_MULTIPLES = 2.0 ** np.arange(-4, 28)


@register
@dataclass
class Poisson(Counted):
    typical: float
    given: dict[str, float] | None = field(default=None, kw_only=True)

    kind, parameter_names = POISSON, ("rate",)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.typical = checks.number("typical", self.typical, TINY)
        self._means = Grid.around(self.typical * _MULTIPLES, self.typical)
        if self.given is not None:
            self.given = checked_prior(self.given, {"mean": (1e-8, 1e15)})

    @classmethod
    def for_data(cls, column: Column, weights: Floats) -> Self:
        # One event more, so that counts that are all zero have a prior too.
        typical = float((weights @ column.values + 1) / (weights.sum() or 1))
        return cls(column.name, typical, resolution=step_of_counts(column.values, weights))

    @property
    def usual_prior(self) -> Floats:
        return np.array([_SHAPE / (self.given["mean"] if self.given else self.typical), _SHAPE])

    @property
    def candidate_priors(self) -> Floats:
        return stack(np.logspace(0, -3, 4) / self.typical, _SHAPE)

    def tuned(
        self, statistics: Floats, prior: Floats, is_free: Flags, choices: Choices
    ) -> tuple[Floats, Floats | float]:
        if self.given:
            return prior, 0.0
        n, total, means = statistics[..., :1], statistics[..., 1:], self._means
        rates = _SHAPE / means.values
        # Less a term that no prior changes, which would swamp the rest when counts are large.
        shrinkage = np.log1p((rates - rates[-1]) / (rates[-1] + n))
        evidence = _SHAPE * np.log(rates) - (_SHAPE + total) * shrinkage
        places, price = shared_by_most(evidence, means.prices)
        return np.where([True, False], rates[places][..., None], prior), price

    def statistics(self, column: Column) -> tuple[Floats, Floats]:
        return stack(1.0, column.values), -gammaln(column.values + 1)

    def expected_natural(self, statistics: Floats, prior: Floats) -> tuple[Floats, Floats]:
        shape, rate = _posterior(statistics, prior)
        mean_log, kl = gamma.mean_log_and_kl(shape, rate, _SHAPE, prior[..., 0])
        return stack(-shape / rate, mean_log), kl

    def estimate(self, statistics: Floats, prior: Floats) -> Floats:
        return np.divide(*_posterior(statistics, prior))[:, None]

    def quantile(self, statistics: Floats, prior: Floats, probability: float) -> Floats:
        shape, rate = _posterior(statistics, prior)
        return stack(gammaincinv(shape, probability) / rate)

    def natural(self, parameters: Floats) -> Floats:
        if (parameters <= 0).any():
            raise InputError("a rate must be above 0")
        return stack(-parameters[..., 0], np.log(parameters[..., 0]))

    def log_density_at(self, parameters: Floats, values: Floats) -> Floats:
        rate = parameters[..., 0]
        return values * np.log(rate) - rate - gammaln(values + 1)

    def tails_at(self, parameters: Floats, values: Floats) -> tuple[Floats, Floats]:
        return gammaincc(values, parameters[..., 0]), gammainc(values + 1, parameters[..., 0])

    def sample(self, parameters: Floats, column: Column, rng: np.random.Generator) -> np.ndarray:
        return rng.poisson(parameters[0], len(column.values))

    def moments(self, parameters: Floats) -> tuple[Floats, Floats]:
        return parameters[:, 0], parameters[:, 0]

    def best_log_likelihood(self, statistics: Floats) -> Floats:
        n, total = unstack(statistics)
        return xlogy(total, (total + TINY) / (n + TINY))

    def split(self, statistics: Floats, contrast: float, rng: np.random.Generator) -> Floats:
        n, total = statistics
        in_deviations = np.tanh(contrast * rng.normal() / 2)
        moved = total * np.tanh(in_deviations * np.sqrt(n / (total + TINY)))
        return np.array([[n, total + moved], [n, total - moved]]) / 2

    def random_states(self, statistics: Floats, n_states: int, rng: np.random.Generator) -> Floats:
        return stack(1.0, self.typical * rng.lognormal(0, _SCATTER, n_states))

    def fisher_root(self, statistics: Floats, prior: Floats) -> Floats:
        shape, rate = _posterior(statistics, prior)
        root, rest = np.sqrt(shape), np.sqrt(gamma.residual_variance(shape))
        return np.stack([stack(-root / rate, 0.0), stack(1 / root, rest)], axis=-2)

    def tilts(self, statistics: Floats, prior: Floats) -> Floats:
        return np.tile([[0.0, 1.0]], (len(statistics), 1, 1))

    def own_units(self, statistics: Floats, prior: Floats) -> Floats:
        rates = self.estimate(statistics, prior)[:, 0]
        return np.array([np.diag([1.0, max(rate, 1.0)]) for rate in rates])


def _posterior(statistics: Floats, prior: Floats) -> tuple[Floats, Floats]:
    """The shape and the rate of λ."""
    return _SHAPE + statistics[..., 1], prior[..., 0] + statistics[..., 0]
