"""The fitted posterior of one family, with its estimates and their intervals."""

from typing import NamedTuple

import numpy as np

from vbhmm.common.arrays import Floats
from vbhmm.common.intervals import dirichlet_interval
from vbhmm.emissions.family import Family
from vbhmm.emissions.fixed import left_over


class Component(NamedTuple):
    """Each table has a row for each state."""

    family: Family
    posterior: Floats
    prior: Floats
    fixed: Floats  # parameters, with NaN where they are learned

    @property
    def statistics(self) -> Floats:
        return self.posterior - self.prior

    def estimate(self) -> Floats:
        learned = self.family.estimate(self.statistics, self.prior)
        return np.where(np.isnan(self.fixed), learned * left_over(self.fixed), self.fixed)

    def shown(self) -> Floats:
        """Return the estimate, with NaN for a number on which no data bear."""
        if self.family.symbols:
            return self.estimate()
        is_known = self.family.is_informed(self.statistics, self.prior) | ~np.isnan(self.fixed)
        return np.where(is_known, self.estimate(), np.nan)

    def interval(self, tails: tuple[float, float], inflation: Floats) -> Floats:
        """(3, K, P): the estimate and the bounds of each parameter that is learned."""
        family, given = self.family, (self.statistics, self.prior)
        if family.symbols:
            return dirichlet_interval(self.posterior, tails, inflation) * left_over(self.fixed)
        estimate = family.estimate(*given)
        bounds = np.array([family.quantile(*given, p) for p in tails])
        return np.array([estimate, *family.widened(estimate, bounds, np.sqrt(inflation))])

    def tilts(self) -> Floats:
        """Return the `Family.tilts` of a family of numbers."""
        return self.family.tilts(self.statistics, self.prior)

    def own_units(self) -> Floats:
        """Return the `Family.own_units` of a family of numbers."""
        return self.family.own_units(self.statistics, self.prior)
