"""The normal-gamma prior of a state's mean μ and precision τ.

As statistics it is (κ, κm, κm² + v): μ has the weight of κ observations at m, and τ that of one
observation with the variance v. Unless the user gives the prior, m is 0.
"""

import numpy as np
from scipy.special import expit

from vbhmm.common.arrays import TINY, Floats, stack, unstack
from vbhmm.emissions import gamma
from vbhmm.emissions.per_state import Coupled

SHAPE = 0.5  # so a state that is r times as wide as the prior expects costs only log r more


def updated(
    n: Floats, total: Floats, squares: Floats, prior_weight: Floats, prior_variance: Floats
) -> tuple[Floats, Floats, Floats, Floats]:
    """The weight and the centre of μ, and the shape and the rate of τ."""
    weight = prior_weight + n
    spread = np.maximum(squares - total**2 / weight, 0.0)
    return weight, total / weight, SHAPE + n / 2, (prior_variance + spread) / 2


def mean_and_variance(prior: Floats) -> tuple[Floats, Floats]:
    """Its m and v."""
    mean = prior[..., 1] / prior[..., 0]
    return mean, prior[..., 2] - prior[..., 1] * mean


def posterior(statistics: Floats, prior: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    (n, total, squares), (mean, variance) = unstack(statistics), mean_and_variance(prior)
    pull = prior[..., 1]
    return updated(n, total + pull, squares + pull * mean, prior[..., 0], variance)


def expectations(
    weight: Floats, mean: Floats, shape: Floats, rate: Floats, prior: Floats
) -> tuple[Floats, Floats, Floats, Floats, Floats]:
    """The means of log τ, τ μ², τ μ and τ; and the KL divergence."""
    expected, variance = mean_and_variance(prior)
    mean_log, kl = gamma.mean_log_and_kl(shape, rate, SHAPE, variance / 2)
    precision = shape / rate
    square = precision * mean**2 + 1 / weight
    surprise = precision * (mean - expected) ** 2 + 1 / weight
    kl += (prior[..., 0] * surprise - 1 + np.log(weight / prior[..., 0])) / 2
    return mean_log, square, precision * mean, precision, kl


def expected_natural(statistics: Floats, prior: Floats) -> tuple[Floats, Floats]:
    mean_log, square, product, precision, kl = expectations(*posterior(statistics, prior), prior)
    return stack((mean_log - square) / 2, product, -precision / 2), kl


def fisher_root(statistics: Floats, prior: Floats) -> Floats:
    """η varies with τ, with μ given τ, and by a rest in its first entry, all uncorrelated."""
    weight, mean, shape, rate = posterior(statistics, prior)
    by_precision, by_mean = np.sqrt(shape) / rate, np.sqrt(shape / rate / weight)
    rest = np.sqrt(gamma.residual_variance(shape) / 4 + 0.5 / weight**2)
    rows = (
        stack((rate / shape - mean**2) / 2 * by_precision, -mean * by_mean, rest),
        stack(mean * by_precision, by_mean, 0.0),
        stack(-by_precision / 2, 0.0, 0.0),
    )
    return np.stack(rows, axis=-2)


def own_units(means: Floats, shape: Floats, rate: Floats) -> Floats:
    pairs = zip(means, np.sqrt(rate / shape), strict=True)
    return np.array([[[1, 0, 0], [m, sd, 0], [m**2, 2 * m * sd, sd**2]] for m, sd in pairs])


def split(statistics: Floats, contrast: float, rng: np.random.Generator) -> Floats:
    n, total, squares = statistics
    mean, sides = total / (n + TINY), np.array([1.0, -1.0])
    spread, (apart, wider) = max(squares - total * mean, 0.0), contrast * rng.normal(size=2)
    between = np.tanh(apart / 2)
    means = mean + sides * between * np.sqrt(spread / (n + TINY))
    within = spread * (1 - between**2) * expit(sides * np.tanh(wider / 2))
    return np.column_stack([np.full(2, n / 2), n / 2 * means, within + n / 2 * means**2])


def random_states(n_states: int, rng: np.random.Generator) -> Floats:
    means = rng.normal(size=n_states)
    return np.column_stack([np.ones(n_states), means, means**2 + rng.uniform(0.1, 1, n_states)])


def roots(statistics: Floats) -> Floats:
    """Coordinates in which any jump is valid; `squared` undoes them."""
    n, total, squares = unstack(statistics)
    centre = total / np.sqrt(n + TINY)
    return stack(np.sqrt(n), centre, np.sqrt(np.maximum(squares - centre**2, 0.0)))


def squared(coordinates: Floats) -> Floats:
    root, centre, spread = unstack(coordinates)
    return stack(root**2, centre * root, centre**2 + spread**2)


class Moments(Coupled):
    """A sum of squares is valid only if it is at least the squared sum over the count."""

    def feasible(self, counts: Floats, n_steps: Floats) -> Floats:
        n, total, squares = unstack(self._by_state(counts))
        shrink = (n > TINY) * n_steps / np.maximum(n, np.maximum(n_steps, TINY))
        n, total, squares = n * shrink, total * shrink, squares * shrink
        return self._flat(stack(n, total, np.maximum(squares, total**2 / (n + TINY))))

    def unconstrained(self, counts: Floats) -> Floats:
        return self._flat(roots(self._by_state(counts)))

    def constrained(self, coordinates: Floats) -> Floats:
        return self._flat(squared(self._by_state(coordinates)))
