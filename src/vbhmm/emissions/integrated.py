"""A family with one positive parameter whose posterior has no closed form.

Given its value the other parameters are conjugate, and `quadrature.py` integrates it out.
"""

from copy import copy
from typing import Self

import numpy as np

from vbhmm.common.arrays import TINY, Floats
from vbhmm.emissions.family import Family
from vbhmm.emissions.quadrature import Pair, Quadrature


class Integrated(Quadrature, Family):
    """A subclass defines the two methods of `Quadrature` that end in `_given`."""

    _fixed_value: float | None = None

    def at(self, value: float) -> Self:
        """Return the `Conditional` in which the integrated parameter is fixed at this value."""
        other = copy(self)
        other._fixed_value = max(value, TINY)  # noqa: SLF001
        return other

    def _grid(self, statistics: Floats, number: int) -> Pair:
        if self._fixed_value is None:
            return super()._grid(statistics, number)
        zeros = np.zeros(statistics.shape[:-1])
        return zeros + np.log(self._fixed_value), zeros
