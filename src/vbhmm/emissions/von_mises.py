"""Angles, with a mean direction μ and a concentration κ.

    T = (1, cos x, sin x),    η = (−log I₀(κ), κ cos μ, κ sin μ).

μ has a uniform prior. Given κ, its posterior is von Mises too, around the sum of the directions.
T is the mean over the interval that rounds to an angle, as in `rounding.py`.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import i0e, i1e

from vbhmm.common.arrays import TINY, Floats, stack, unstack
from vbhmm.common.errors import InputError
from vbhmm.data.columns import Column, Support
from vbhmm.emissions.conditional import Conditional
from vbhmm.emissions.family import register
from vbhmm.emissions.integrated import Integrated
from vbhmm.emissions.quadrature import Curve
from vbhmm.emissions.rounding import Rounded
from vbhmm.emissions.units import pieces_for, resolution_of

_TURN = 2 * np.pi
_ANGLES = Support("an angle in radians, from −2π to 2π", lambda x: np.abs(x) <= _TURN + 0.02)
_LEAST_BLUR = 1e-8  # 1 − cos would lose a narrower state to rounding
_DEVIATIONS = np.append(0, np.geomspace(1e-9, np.pi, 1500))  # at which μ's posterior is summed


@register
@dataclass
class VonMises(Rounded, Integrated):
    resolution: float
    has_negatives: bool  # if so, angles are given from −π to π, and otherwise from 0 to 2π

    kind, support, signed = "von-mises", _ANGLES, (1, 2)
    parameter_names = ("mean", "concentration")

    def __post_init__(self) -> None:
        super().__post_init__()
        # The mean of a direction over the interval is so long, and that over a piece.
        widths = min(self.resolution, _TURN / 4), min(self.resolution / self.n_pieces, _TURN / 4)
        self._length, self._fitted_length = np.sinc(np.divide(widths, _TURN)) * (1 - _LEAST_BLUR)

    @classmethod
    def for_data(cls, column: Column, weights: Floats) -> Self:
        angles = (column.values % _TURN).round(12)
        resolution = min(resolution_of(angles, weights), _TURN / 4)
        n_pieces = pieces_for(angles, weights, resolution)
        has_negatives = bool(weights @ (column.values < 0) > weights @ (column.values > np.pi))
        return cls(column.name, resolution, has_negatives, n_pieces=n_pieces)

    @property
    def usual_prior(self) -> Floats:
        return np.zeros(3)

    def statistics(self, column: Column) -> tuple[Floats, Floats]:
        x = column.values
        directions = (self._length * each(x) for each in (np.cos, np.sin))
        return stack(1.0, *directions), np.full(len(x), -np.log(_TURN))

    def log_evidence_given(self, statistics: Floats, value: Floats) -> Floats:
        n, length = _sizes(statistics)
        return np.log(i0e(value * length)) - n * np.log(i0e(value)) - value * (n - length)

    def expected_natural_given(self, statistics: Floats, value: Floats) -> tuple[Floats, Floats]:
        _, cosines, sines = unstack(statistics)
        scaled = i0e(sharpness := value * _sizes(statistics)[1])
        alignment = i1e(sharpness) / scaled
        along = value * alignment / (np.hypot(cosines, sines) + TINY)
        natural = stack(-value - np.log(i0e(value)), along * cosines, along * sines)
        return natural, sharpness * (alignment - 1) - np.log(scaled)

    def wrapped(self, angles: Floats) -> Floats:
        lowest = -np.pi * self.has_negatives
        return (angles - lowest) % _TURN + lowest

    def _direction(self, statistics: Floats) -> Floats:
        return self.wrapped(np.arctan2(statistics[:, 2], statistics[:, 1]))

    def _deblurred(self, statistics: Floats) -> Floats:
        return statistics / np.array([1, self._fitted_length, self._fitted_length])

    def sharpened(self, statistics: Floats, finer: Self) -> Floats:
        length = finer._fitted_length
        return self._deblurred(statistics) * np.array([1, length, length])

    def estimate(self, statistics: Floats, prior: Floats) -> Floats:
        return stack(self._direction(statistics), self.typical_value(self._deblurred(statistics)))

    def quantile(self, statistics: Floats, prior: Floats, probability: float) -> Floats:
        """Those of μ lie within π of its estimate, so an interval is never cut in two."""
        statistics, found = self._deblurred(statistics), []
        given = *self.nodes(statistics, is_fine=True), _sizes(statistics)[1]
        for logs, weights, length in zip(*given, strict=True):
            sharpness = np.exp(logs) * length
            falls = np.exp(-2 * np.sin(_DEVIATIONS[:, None] / 2) ** 2 * sharpness)
            density = falls @ (weights / i0e(sharpness))
            within = np.append(0, np.cumsum(np.diff(_DEVIATIONS) * (density[1:] + density[:-1])))
            deviation = np.interp(abs(2 * probability - 1) * within[-1], within, _DEVIATIONS)
            concentration = np.exp(np.interp(probability, weights.cumsum() - weights / 2, logs))
            found.append([np.copysign(deviation, probability - 0.5), concentration])
        return np.array(found) + stack(self._direction(statistics), 0.0)

    @property
    def lowest(self) -> Floats:
        return np.array([-np.inf, 0.0])

    @property
    def highest(self) -> Floats:
        """Beyond the concentration of rounding, the likelihood would have no maximum."""
        most = self.sd_of_one_value**-2 if self.is_coarse else 0.5 / (1 - self._length)
        return np.array([np.inf, most])

    def for_scoring(self, parameters: Floats) -> Floats:
        return np.minimum(parameters, [np.inf, 1 / (self.sd_of_one_value**2 + TINY)])

    def natural(self, parameters: Floats) -> Floats:
        if (parameters[..., 1] < 0).any():
            raise InputError("a concentration must not be negative")
        return _natural(np.minimum(parameters, self.highest))

    def conditional(self, fixed: Floats) -> Conditional:
        mean, concentration = np.minimum(fixed, self.highest)
        if np.isnan(mean):
            return self.at(concentration)
        return Curve(lambda value: stack(mean, value), _natural, self._deblurred)

    def tilts(self, statistics: Floats, prior: Floats) -> Floats:
        """κ sin(μ − m), and log I₀(κ)."""
        m = self._direction(statistics)
        return np.stack([stack(0.0, -np.sin(m), np.cos(m)), stack(-1.0, 0.0, 0 * m)], axis=1)

    def log_density_at(self, parameters: Floats, values: Floats) -> Floats:
        mean, concentration = unstack(parameters)
        fall = 2 * concentration * np.sin((values - mean) / 2) ** 2
        return -fall - np.log(_TURN * i0e(concentration))

    def tails(self, parameters: Floats, column: Column) -> tuple[Floats, Floats]:
        """The circle is cut where the range of the angles begins. A value on the cut would lie
        infinitely far out, so each stands for the interval that rounds to it."""
        from scipy.stats import vonmises  # slow to import

        (mean, concentration), half = unstack(parameters), min(self.resolution, _TURN / 4) / 2
        x = self.wrapped(np.nan_to_num(column.values) + half) - half
        cut = vonmises.cdf(-np.pi * self.has_negatives - half - mean, concentration)
        low, high = (vonmises.cdf(x + side - mean, concentration) - cut for side in (-half, half))
        return np.clip(low, 1e-15, 1), np.clip(1 - high, 1e-15, 1)

    def has_mass(self, column: Column) -> bool:
        return True

    def sample(self, parameters: Floats, column: Column, rng: np.random.Generator) -> Floats:
        return self.wrapped(rng.vonmises(parameters[0], parameters[1], len(column.values)))

    def moments(self, parameters: Floats) -> tuple[Floats, Floats]:
        """The mean direction, and the square of the circular sd."""
        mean, concentration = parameters.T
        length = np.clip(i1e(concentration) / i0e(concentration), TINY, 1.0)
        return self.wrapped(mean), -2 * np.log(length)

    def pooled_moments(
        self, means: Floats, variances: Floats, states: Floats
    ) -> dict[object, Floats]:
        resultant = np.vecdot(states, np.exp(1j * means - variances / 2))
        sd = np.sqrt(-2 * np.log(np.clip(np.abs(resultant), TINY, 1.0)))
        return {"mean": self.wrapped(np.angle(resultant)), "sd": sd}


def _natural(parameters: Floats) -> Floats:
    mean, concentration = unstack(parameters)
    first = -concentration - np.log(i0e(concentration))
    return stack(first, concentration * np.cos(mean), concentration * np.sin(mean))


def _sizes(statistics: Floats) -> tuple[Floats, Floats]:
    """The number of angles, and the length of their sum, which no data could make greater."""
    n, cosines, sines = unstack(statistics)
    return n, np.minimum(np.hypot(cosines, sines), n)
