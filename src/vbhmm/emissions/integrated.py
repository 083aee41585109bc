"""A family with one positive parameter whose posterior has no closed form.

Given its value the other parameters are conjugate, and `quadrature.py` integrates it out.
"""

from copy import copy
from typing import Self

import numpy as np

from vbhmm.common.arrays import TINY, Floats
from vbhmm.emissions.family import Family
from vbhmm.emissions.quadrature import Quadrature, Rule


class Integrated(Quadrature, Family):
    """A subclass defines the two methods of `Quadrature` that end in `_given`."""

    _fixed_value: float | None = None

    def at(self, value: float) -> Self:
        """Return the `Conditional` in which the integrated parameter is fixed at this value."""
        other = copy(self)
        other._fixed_value = max(value, TINY)  # noqa: SLF001
        return other

    def _rule(self, statistics: Floats, number: int) -> Rule:
        if self._fixed_value is None:
            return super()._rule(statistics, number)
        ones = np.ones_like(statistics[..., :1])
        return ones * np.log(self._fixed_value), ones, 0 * ones
