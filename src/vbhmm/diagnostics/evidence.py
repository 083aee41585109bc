"""One channel of a rival, whose steps are shared among contexts or components.

Each of those has a row of statistics, and a conjugate prior. The prior is one of a short list,
and the evidence is the mean over that list, so that a rival pays for its choice as the HMM does.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln

from vbhmm.common.arrays import Floats, log_sum
from vbhmm.data.outcomes import Column
from vbhmm.emissions.categorical import count_symbols
from vbhmm.emissions.family import Family
from vbhmm.priors.hyperpriors import APART

CONCENTRATIONS = np.logspace(-3, 3, 13).tolist()


def log_mean(log_values: ArrayLike) -> float:
    return float(log_sum(np.array(log_values)) - np.log(np.size(log_values)))


def dirichlet_evidence(counts: Floats, totals: Floats, width: int, prior: float) -> float:
    """Of rows with these totals. Entries without a count may be left out."""
    by_entry = (gammaln(counts + prior) - gammaln(prior)).sum()
    return float(by_entry - (gammaln(totals + width * prior) - gammaln(width * prior)).sum())


class Evidence:
    """For these values of a channel, gaps among them.

    `concentration` is the one prior of symbols, if it is not to be chosen.
    """

    def __init__(self, family: Family, column: Column, concentration: float | None = None) -> None:
        self.family, self.column, self.hidden = family, column, family.hidden(column)
        if family.symbols:
            self.priors = np.array(CONCENTRATIONS if concentration is None else [concentration])
        else:
            self.priors = family.candidate_priors
            self.by_value, self.log_base = family.observed_statistics(column)

    def counted(self, weights: Floats, parameters: Floats | None) -> tuple[Floats, float]:
        """From a weight for each row and value: each row's statistics, and the sum of log h(x).

        What is hidden takes its posterior from the rows' `parameters`, and its entropy is part of
        that sum. Without them it is guessed, and the result bounds nothing.
        """
        if self.family.symbols:
            return count_symbols(self.family.width, weights, self.column.values), 0.0
        if not self.hidden or parameters is None:
            return weights @ self.by_value, float(weights.sum(axis=0) @ self.log_base)
        statistics = self.hidden.statistics(natural := self.family.natural(parameters), weights)
        total = (weights * self.hidden.log_weights(natural)).sum()
        return statistics, float(total - (statistics * natural).sum())

    def _by_prior(self, statistics: Floats) -> list[float]:
        if not (family := self.family).symbols:
            return [float(family.log_evidence(statistics, prior).sum()) for prior in self.priors]
        totals = statistics.sum(axis=1)
        return [dirichlet_evidence(statistics, totals, family.width, each) for each in self.priors]

    def best_prior(self, statistics: Floats) -> Floats:
        return self.priors[np.argmax(self._by_prior(statistics))]

    def log_evidence(self, statistics: Floats, log_base: float) -> float:
        if self.family.symbols:
            return log_mean(self._by_prior(statistics)) + log_base
        # A row of numbers may have a prior of its own, as a state may.
        each = np.array([self.family.log_evidence(statistics, prior) for prior in self.priors])
        apart = log_sum(each, axis=0) + np.log(APART / len(each))
        return log_mean(np.logaddexp(each + np.log1p(-APART), apart).sum(axis=1)) + log_base
