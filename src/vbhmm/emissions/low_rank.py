"""Gaussian channels whose correlations come from a few factors, in each state its own.

Its statistics and its parameters are those of a full covariance. `factors.py` has its posterior.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from vbhmm.common import checks
from vbhmm.common.arrays import Flags, Floats, diagonal
from vbhmm.emissions import factors, normal_wishart
from vbhmm.emissions.family import Choices
from vbhmm.emissions.linear_gaussian import LinearGaussian
from vbhmm.emissions.products import as_form, as_matrix


@dataclass
class LowRank(LinearGaussian):
    ranks: Sequence[int] = ()  # of a fitted model's states; a search chooses them as it goes

    kind = "low-rank-gaussian"

    def __post_init__(self) -> None:
        super().__post_init__()
        highest, self.has_many_channels = factors.highest_rank(self._n_channels), True
        self.ranks = [checks.whole_number("a rank", each, 0, highest) for each in self.ranks]

    def _factors(self, statistics: Floats) -> list[factors.Factors]:
        states = statistics.reshape(-1, statistics.shape[-1])
        has_all = statistics.shape[-2:-1] == (len(self.ranks),)
        return [
            factors.fitted(
                as_matrix(each),
                self._n_channels,
                self.ranks[k % len(self.ranks)] if has_all else None,
            )
            for k, each in enumerate(states)
        ]

    def fitted_to(self, statistics: Floats) -> Self:
        found = (factors.fitted(each, self._n_channels) for each in as_matrix(statistics))
        return replace(self, ranks=[each.rank for each in found])

    @property
    def n_tied(self) -> float:
        size, ranks = self._n_channels, np.array(self.ranks or [0])
        return float((size * (size - 1) / 2 - ranks * (size - (ranks - 1) / 2)).mean())

    def expected_natural(self, statistics: Floats, prior: Floats) -> tuple[Floats, Floats]:
        statistics = np.broadcast_to(statistics, np.broadcast_shapes(statistics.shape, prior.shape))
        _, natural, kl = zip(*self._factors(statistics), strict=True)
        return np.reshape(natural, statistics.shape), np.reshape(kl, statistics.shape[:-1])

    def tuned(
        self, statistics: Floats, prior: Floats, is_free: Flags, choices: Choices
    ) -> tuple[Floats, Floats | float]:
        """The scales of its priors are learned with the factors."""
        return prior, 0.0

    def _blurred(self, statistics: Floats, prior: Floats) -> normal_wishart.NormalWishart:
        """The factors give the correlations. VB would shrink the variances too, so those are a
        full covariance's, and all intervals are as wide as its would be."""
        found, size = super()._blurred(statistics, prior), self._n_channels
        precision = as_form(self.expected_natural(statistics, prior)[0])[:, -size:, -size:]
        covariance = np.linalg.inv(precision).astype(float)
        ratios = np.sqrt(diagonal(found.scatter) / diagonal(covariance))
        return found._replace(scatter=covariance * ratios[..., None] * ratios[:, None])
