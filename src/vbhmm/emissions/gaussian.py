"""Measurements, with a normal-gamma prior on each state's mean μ and precision τ.

They are taken in standard units z, so that their own units and origin change nothing:

    T = (1, z, z² + δ²/12),    η = (½ log τ − ½ τ μ², τ μ, −½ τ).

δ is the data's resolution. A value stands for the interval that rounds to it, and T is the mean
over that interval. So a state gains nothing by narrowing onto one rounded value.
"""

from typing import Any, Self

import numpy as np
from scipy.special import expit, gammaincinv, stdtrit

from vbhmm.common import checks, gamma
from vbhmm.common.arrays import TINY, Floats
from vbhmm.common.errors import InputError
from vbhmm.data.outcomes import GAUSSIAN, Column
from vbhmm.emissions.channel import Channel, PerState, mixed_moments

# The prior is one observation's worth of a state that is a tenth as wide as the data, and whose
# mean may lie anywhere among them. Wider states cost little more.
_SHAPE, _RATE, _MEAN_WEIGHT = 0.5, 0.005, 0.01
_TAIL = 0.01  # on each side, which the standard units ignore, so that outliers do not set them
_FARTHEST = 1e6  # standard units; beyond, squares lose the width of a state to rounding


def _posterior(n: Floats, total: Floats, squares: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """The weight and the centre of μ, and the shape and the rate of τ."""
    weight = _MEAN_WEIGHT + n
    spread = np.maximum(squares - total**2 / weight, 0.0)
    return weight, total / weight, _SHAPE + n / 2, _RATE + spread / 2


class NormalGamma(PerState):
    width = 3

    def mean_natural_and_kl(self, counts: Floats) -> tuple[Floats, Floats]:
        weight, mean, shape, rate = _posterior(*self._apart(counts))
        mean_log, kl = gamma.mean_log_and_kl(shape, rate, _SHAPE, _RATE)
        precision = shape / rate
        square = precision * mean**2 + 1 / weight  # ⟨τ μ²⟩
        kl += (_MEAN_WEIGHT * square - 1 + np.log(weight / _MEAN_WEIGHT)) / 2
        natural = self._together((mean_log - square) / 2, precision * mean, -precision / 2)
        return natural, kl.sum(axis=-1)

    def fisher_root(self, counts: Floats) -> Floats:
        """η varies with τ, with μ given τ, and by a rest in its first entry, all uncorrelated."""
        weight, mean, shape, rate = _posterior(*self._apart(counts))
        by_precision, by_mean = np.sqrt(shape) / rate, np.sqrt(shape / rate / weight)
        rest = np.sqrt(gamma.residual_variance(shape) / 4 + 0.5 / weight**2)
        none = np.zeros_like(rest)
        return self._diagonal(
            [
                [(rate / shape - mean**2) / 2 * by_precision, -mean * by_mean, rest],
                [mean * by_precision, by_mean, none],
                [-by_precision / 2, none, none],
            ]
        )

    def feasible(self, counts: Floats, n_steps: Floats) -> Floats:
        n, total, squares = self._apart(counts)
        shrink = (n > 0) * n_steps / np.maximum(n, np.maximum(n_steps, TINY))
        n, total, squares = n * shrink, total * shrink, squares * shrink
        return self._together(n, total, np.maximum(squares, total**2 / (_MEAN_WEIGHT + n)))

    def unconstrained(self, counts: Floats) -> Floats:
        n, total, squares = self._apart(counts)
        centre = total / np.sqrt(_MEAN_WEIGHT + n)
        return self._together(np.sqrt(n), centre, np.sqrt(np.maximum(squares - centre**2, 0.0)))

    def constrained(self, coordinates: Floats) -> Floats:
        root, centre, spread = self._apart(coordinates)
        n = root**2
        return self._together(n, centre * np.sqrt(_MEAN_WEIGHT + n), centre**2 + spread**2)

    def shifted(self, counts: Floats, change: Floats) -> Floats:
        """A state's statistics all go as far as its number of steps does."""
        n, wanted = self._apart(counts)[0], self._apart(change)[0]
        made = super().shifted(n, wanted) - n
        share = np.divide(made, wanted, out=np.ones_like(made), where=made > wanted + 1e-9 * n)
        return counts + change * np.repeat(share, self.width, axis=-1)


class Gaussian(Channel):
    kind, width, parameters = GAUSSIAN, 3, ("mean", "sd")

    def __init__(self, name: str, centre: float, scale: float, resolution: float) -> None:
        self.name, self.centre = name, checks.number("centre", centre, -np.inf)
        self.scale = checks.number("scale", scale, TINY)
        self.resolution = checks.number("resolution", resolution)

    @classmethod
    def for_data(cls, column: Column, weights: Floats) -> Self:
        values, which = np.unique(column.values, return_inverse=True)
        if len(values) == 1:
            raise InputError(f"every value is {values[0]:g}, so there is nothing to measure")
        shares = np.bincount(which, weights) / weights.sum()
        below, above = np.cumsum(shares), np.cumsum(shares[::-1])[::-1]
        inner = values[np.minimum(below, above) > _TAIL * (1 + 1e-9)]
        tamed = values.clip(inner[0], inner[-1]) if len(inner) > 1 else values
        centre = float(shares @ tamed)
        scale = float(np.sqrt(shares @ (tamed - centre) ** 2))
        if abs(farthest := values[np.abs(values - centre).argmax()] - centre) > _FARTHEST * scale:
            raise InputError(
                f"{farthest + centre:g} lies over {_FARTHEST:g} deviations from the other values; "
                "if it marks a missing value, make it a gap"
            )
        return cls(column.name, centre, scale, float(np.median(np.diff(values))))

    def describe(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in ("name", "centre", "scale", "resolution")}

    def prior(self, strength: Floats) -> Floats:
        return np.tile([_MEAN_WEIGHT, 0.0, 2 * _RATE], (len(strength), 1))

    def conjugate(self, prior: Floats) -> NormalGamma:
        return NormalGamma(len(prior))

    def features(self, values: Floats) -> tuple[Floats, Floats]:
        is_seen, z = ~np.isnan(values), np.nan_to_num((values - self.centre) / self.scale)
        blur = (self.resolution / self.scale) ** 2 / 12
        statistics = np.column_stack([is_seen, z, z**2 + blur * is_seen])
        return statistics, -np.log(np.sqrt(2 * np.pi) * self.scale) * is_seen

    def n_observed(self, statistics: Floats) -> Floats:
        return statistics[..., 0]

    def best_log_likelihood(self, statistics: Floats) -> Floats:
        _, _, shape, rate = _posterior(*np.moveaxis(statistics, -1, 0))
        return statistics[..., 0] / 2 * np.log(shape / rate)

    def divide(self, statistics: Floats, contrast: float, rng: np.random.Generator) -> Floats:
        n, total, squares = statistics
        mean, sides = total / (n + TINY), np.array([1.0, -1.0])
        spread, (apart, wider) = max(squares - total * mean, 0.0), contrast * rng.normal(size=2)
        between = np.tanh(apart / 2)
        means = mean + sides * between * np.sqrt(spread / (n + TINY))
        within = spread * (1 - between**2) * expit(sides * np.tanh(wider / 2))
        return np.column_stack([np.full(2, n / 2), n / 2 * means, within + n / 2 * means**2])

    def scatter(self, statistics: Floats, n_states: int, rng: np.random.Generator) -> Floats:
        means = rng.normal(size=n_states)
        return np.column_stack([np.ones(n_states), means, means**2 + rng.uniform(0.1, 1, n_states)])

    def _of(self, posterior: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        n, total, squares = (posterior - self.prior(posterior)).T
        return _posterior(np.maximum(n, 0.0), total, squares)

    def _in_units(self, mean: Floats, precision: Floats) -> Floats:
        return np.column_stack([self.centre + self.scale * mean, self.scale / np.sqrt(precision)])

    def estimate(self, posterior: Floats) -> Floats:
        """The deviation is that of the mean precision."""
        _, mean, shape, rate = self._of(posterior)
        return self._in_units(mean, shape / rate)

    def quantile(self, posterior: Floats, probability: float) -> Floats:
        weight, mean, shape, rate = self._of(posterior)
        reach = stdtrit(2 * shape, probability) * np.sqrt(rate / shape / weight)
        return self._in_units(mean + reach, gammaincinv(shape, 1 - probability) / rate)

    def tilts(self, posterior: Floats) -> Floats:
        """With m for the mean of μ, these give τ(μ − m) and, but for a small square, ½ log τ."""
        return np.array([[[0, 1, 2 * m], [1, m, m**2]] for m in self._of(posterior)[1]])

    def natural(self, parameters: Floats) -> Floats:
        mean, deviation = ((parameters - [self.centre, 0]) / self.scale).T
        if (deviation < 1 / _FARTHEST).any() or (np.abs(mean) > _FARTHEST).any():
            raise InputError("an sd must be above 0, and on the scale of the data, as must a mean")
        precision = deviation**-2
        first = np.log(precision) - precision * mean**2
        return np.column_stack([first / 2, precision * mean, -precision / 2])

    def log_density(self, parameters: Floats, values: Floats) -> Floats:
        mean, deviation = parameters.T[..., None]
        with np.errstate(over="ignore"):  # such a value has density zero
            result = -(((values - mean) / deviation) ** 2) / 2 - np.log(deviation)
        return np.where(np.isnan(values), 0.0, result - np.log(2 * np.pi) / 2)

    def sample(self, parameters: Floats, size: int, rng: np.random.Generator) -> Floats:
        return rng.normal(parameters[0], parameters[1], size)

    def forecast(self, parameters: Floats, states: Floats) -> dict[Any, Floats]:
        return mixed_moments(parameters[:, 0], parameters[:, 1] ** 2, states)
