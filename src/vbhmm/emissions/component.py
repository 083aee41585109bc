"""The fitted posterior of one family, with its estimates and their intervals."""

from typing import NamedTuple

import numpy as np

from vbhmm.common.arrays import Floats
from vbhmm.common.intervals import dirichlet_interval
from vbhmm.emissions.family import Family
from vbhmm.emissions.fixed import left_over
from vbhmm.emissions.partly_fixed import given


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
        learned = given(self.family, self.fixed).estimate(self.statistics, self.prior)
        if not self.family.symbols:
            return learned
        return np.where(np.isnan(self.fixed), learned * left_over(self.fixed), self.fixed)

    def shown(self) -> Floats:
        """Return the estimate, with NaN for a number on which no data bear."""
        if self.family.symbols:
            return self.estimate()
        is_known = self.family.is_informed(self.statistics, self.prior) | ~np.isnan(self.fixed)
        return np.where(is_known, self.estimate(), np.nan)

    def interval(self, tails: tuple[float, float], inflation: Floats) -> Floats:
        """Return the estimate and the bounds of each learned parameter, as (3, K, P)."""
        family, fitted = self.family, (self.statistics, self.prior)
        if family.symbols:
            return dirichlet_interval(self.posterior, tails, inflation) * left_over(self.fixed)
        posterior = given(family, self.fixed)
        estimate = posterior.estimate(*fitted)
        bounds = np.array([posterior.quantile(*fitted, p) for p in tails])
        return np.array([estimate, *family.widened(estimate, bounds, np.sqrt(inflation))])

    def log_evidence(self) -> float:
        """Return log Z for all states of a family of numbers, without the values' log h(x)."""
        return float(given(self.family, self.fixed).log_evidence(self.statistics, self.prior).sum())

    def retuned(self, family: Family, statistics: Floats) -> tuple["Component", float]:
        """Return it for a `Family.refined`, under a prior that is chosen anew, and that price."""
        prior, price = given(family, self.fixed).best_prior(statistics, self.prior)
        prior = np.broadcast_to(prior, statistics.shape)
        return Component(family, prior + statistics, prior, self.fixed), float(price)

    def tilts(self) -> Floats:
        """Return the `Family.tilts` of a family of numbers."""
        return self.family.tilts(self.statistics, self.prior)

    def own_units(self) -> Floats:
        """Return the `Family.own_units` of a family of numbers."""
        return self.family.own_units(self.statistics, self.prior)
