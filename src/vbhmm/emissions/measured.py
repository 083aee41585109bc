"""What the families of measurements share: standard units, and the choice of their priors' scales.

In standard units z, the data's own units and origin change nothing. T is the mean over a value's
interval, as in `rounding.py`, so z² gains a *blur* of δ²/12. With that, a state gains nothing by
narrowing onto one rounded value.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtr

from vbhmm.common import checks
from vbhmm.common.arrays import TINY, Floats, stack
from vbhmm.data.columns import MEASUREMENTS, Column
from vbhmm.emissions.normal_gamma import SHAPE, updated
from vbhmm.emissions.rounding import Rounded
from vbhmm.emissions.units import FINEST, pieces_for, standard_units
from vbhmm.priors import hyperpriors
from vbhmm.priors.hyperpriors import Grid

# Those of a state that is a tenth as wide as the data, and whose mean may lie anywhere among them.
USUAL_WEIGHT, USUAL_VARIANCE = 0.01, 0.01
WEIGHTS = Grid.around(np.logspace(-14, 0, 15), USUAL_WEIGHT)
_VARIANCES = 10.0 ** np.arange(-26, 3, 0.5)
_CANDIDATE_VARIANCES = np.logspace(0, -14, 15).tolist()
_BLUR_IN_PRIOR = 3  # steps' worth, at most; a prior tuned to such states has learned the blur too
NARROWEST = 1e-6  # of the blur: the variance that is reported for a state of one exact value


@dataclass
class Measured(Rounded):
    centre: float
    scale: float
    resolution: float

    support = MEASUREMENTS
    is_tunable = True  # unless the user gave its prior

    def __post_init__(self) -> None:
        self.centre = checks.number("centre", self.centre, -np.inf)
        self.scale = checks.number("scale", self.scale, TINY)
        super().__post_init__()
        self.blur = (self.resolution / self.scale) ** 2 / 12
        self.fitted_blur = self.blur / self.n_pieces**2  # what a fit's statistics have of it
        # No state is narrower than the blur, so no prior need be.
        lowest = min(self.blur / 2, USUAL_VARIANCE)
        self.variances = Grid.around(_VARIANCES[lowest <= _VARIANCES], USUAL_VARIANCE)
        self.log_base = -np.log(np.sqrt(2 * np.pi) * self.scale)
        # Without the sd of rounding as a floor, the likelihood would have no maximum.
        least = self.sd_of_one_value if self.is_coarse else self.resolution / np.sqrt(12)
        self.least_sd = max(least, 1e-15 * self.scale)

    @classmethod
    def for_data(cls, column: Column, weights: Floats) -> Self:
        centre, scale, resolution = standard_units(column.values, weights)
        n_pieces = pieces_for(column.values, weights, resolution)
        return cls(column.name, centre, scale, resolution, n_pieces=n_pieces)

    def for_scoring(self, parameters: Floats) -> Floats:
        wider = parameters.copy()
        wider[..., 1] = np.maximum(wider[..., 1], self.sd_of_one_value)
        return wider

    @staticmethod
    def deblurred_rate(
        n: Floats, shape: Floats, rate: Floats, spread: Floats, blur: Floats
    ) -> tuple[Floats, Floats]:
        """Take the blur of n values out of the rate of τ. Return that, and the share of their
        summed squares, `spread`, that is left."""
        share = np.maximum(1 - blur * (n + np.minimum(n, _BLUR_IN_PRIOR)) / spread, 0.0)
        return np.maximum(rate * share, shape * NARROWEST * blur), share

    def on_one_value(self, n: Floats, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
        """Return the mean to report for each state, and a factor for its variance.

        A state that keeps to one interval fits with any narrow normal inside it, and is reported
        as that value. All are in standard units.
        """
        if not self.is_coarse:
            return mean, np.ones(len(mean))
        half, deviation = self.half_width / self.scale, np.sqrt(variance)
        nearest = (mean / half).round() * half  # the centre is a value, or midway between two
        off = np.abs(mean - nearest)
        outside = ndtr((off - half) / deviation) + ndtr((-off - half) / deviation)
        # The blur of the pieces alone pushes a share of about 1/3J² out of the interval.
        is_one = (n > 1) & (n * outside < 0.5 + n * 0.75 / self.n_pieces**2) & (off < half / 4)
        return np.where(is_one, nearest, mean), np.where(is_one, NARROWEST, 1.0)

    def sharpened(self, statistics: Floats, finer: Self) -> Floats:
        """The last three are the moments."""
        mass, total, squares = statistics[:, -3:].T
        mean, square = total / (mass + TINY), squares / (mass + TINY)
        variance = np.maximum(square - mean**2 - self.fitted_blur, TINY)
        mean, factor = self.on_one_value(mass, mean, variance)
        square = mean**2 + variance * (factor == 1) + finer.fitted_blur
        return np.column_stack([statistics[:, :-2], mass * mean, mass * square])

    def with_square(self, values: Floats) -> tuple[Floats, Floats]:
        """z, and z² with its blur."""
        z = (values - self.centre) / self.scale
        return z, z**2 * (1 + FINEST**2) + self.blur

    @property
    def candidate_variances(self) -> list[float]:
        return [each for each in _CANDIDATE_VARIANCES if each >= min(self.blur / 10, 1.0)]

    @property
    def candidate_scales(self) -> Floats:
        """(·, 3): priors as in `normal_gamma.py`."""
        variances = self.candidate_variances
        return np.array(sorted({(w, 0.0, v) for v in variances for w in (v, USUAL_WEIGHT)}))

    def best_scales(self, n: Floats, moments: Floats) -> tuple[Floats, Floats]:
        """From (..., K) and (..., K, 3), each state's prior as (..., K, 3); and their price."""
        mass, total, squares = (moments[..., place, None, None] for place in range(3))
        weights, variances = WEIGHTS.values[:, None], self.variances.values
        weight, _, _, rate = updated(mass, total, squares, weights, variances)
        shape = SHAPE + n[..., None, None] / 2
        evidence = np.log(rate, out=rate)  # in place, as this is much of a small fit's time
        evidence *= -shape
        evidence += np.log(weights / weight) / 2
        evidence += SHAPE * np.log(variances)
        prices = (WEIGHTS.prices[:, None] + self.variances.prices).ravel()
        places, price = hyperpriors.shared_by_most(evidence.reshape(*n.shape, -1), prices)
        rows, columns = np.divmod(places, len(variances))
        return stack(WEIGHTS.values[rows], 0.0, variances[columns]), price
