"""What the families of measurements share: standard units, and the choice of their priors' scales.

In standard units z, the data's own units and origin change nothing. A value stands for the interval
that rounds to it, whose width δ is the data's resolution, and T is the mean over that interval. So
z² gains δ²/12. With that *blur*, a state gains nothing by narrowing onto one rounded value.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from vbhmm.common import checks
from vbhmm.common.arrays import TINY, Floats, stack
from vbhmm.components import hyperpriors
from vbhmm.components.family import Family
from vbhmm.components.hyperpriors import Grid
from vbhmm.components.normal_gamma import SHAPE, updated
from vbhmm.components.units import FINEST, standard_units
from vbhmm.data.outcomes import MEASUREMENTS, Column

# Those of a state that is a tenth as wide as the data, and whose mean may lie anywhere among them.
USUAL_WEIGHT, USUAL_VARIANCE = 0.01, 0.01
WEIGHTS = Grid.around(np.logspace(-14, 0, 15), USUAL_WEIGHT)
_VARIANCES = 10.0 ** np.arange(-26, 3, 0.5)
_CANDIDATE_VARIANCES = np.logspace(0, -14, 15).tolist()


@dataclass
class Measured(Family):
    centre: float
    scale: float
    resolution: float

    support = MEASUREMENTS

    def __post_init__(self) -> None:
        self.centre = checks.number("centre", self.centre, -np.inf)
        self.scale = checks.number("scale", self.scale, TINY)
        self.resolution = checks.number("resolution", self.resolution)
        self.blur = (self.resolution / self.scale) ** 2 / 12
        # No state is narrower than the blur, so no prior need be.
        lowest = min(self.blur / 2, USUAL_VARIANCE)
        self.variances = Grid.around(_VARIANCES[lowest <= _VARIANCES], USUAL_VARIANCE)
        self.log_base = -np.log(np.sqrt(2 * np.pi) * self.scale)
        # Without the sd of rounding as a floor, the likelihood would have no maximum.
        self.least_sd = max(np.sqrt(self.blur), 1e-15) * self.scale
        # A normal density with this sd gives one rounded value all the probability.
        self.sd_of_one_value = self.resolution / np.sqrt(2 * np.pi)

    @classmethod
    def for_data(cls, column: Column, weights: Floats) -> Self:
        return cls(column.name, *standard_units(column.values, weights))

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
        """From (..., K) and (..., K, 3), that prior as (..., 1, 3); and its price."""
        mass, total, squares = (moments[..., place, None, None] for place in range(3))
        weights, variances = WEIGHTS.values[:, None], self.variances.values
        weight, _, _, rate = updated(mass, total, squares, weights, variances)
        shape = SHAPE + n[..., None, None] / 2
        evidence = np.log(weights / weight).sum(axis=-3) / 2 - (shape * np.log(rate)).sum(axis=-3)
        evidence += n.shape[-1] * SHAPE * np.log(variances)
        weight, variance, price = hyperpriors.best_pair(evidence, WEIGHTS, self.variances)
        return stack(weight, 0.0, variance)[..., None, :], price
