"""Gaussian channels with one covariance for all states, each of which has its own coefficients.

The prior is that of `normal_wishart.py` with one Λ, so it is still conjugate. The posterior of Λ
takes the residuals of all states. So the axis before the last must always have all K of them.
"""

import numpy as np

from vbhmm.common.arrays import Flags, Floats, diagonal, lower_root
from vbhmm.emissions import normal_wishart
from vbhmm.emissions.family import Choices
from vbhmm.emissions.linear_gaussian import LinearGaussian
from vbhmm.emissions.products import as_matrix


class Tied(LinearGaussian):
    kind = "tied-gaussian"

    @property
    def is_shared(self) -> Flags:
        return self._joined(0.0, 1.0, 1.0) > 0

    def expected_natural(self, statistics: Floats, prior: Floats) -> tuple[Floats, Floats]:
        if statistics.ndim == 1:
            return super().expected_natural(statistics, prior)
        root, size = lower_root(as_matrix(statistics + prior)), self._n_channels
        noise = root[..., -size:, -size:]
        repeated = as_matrix(prior)[..., -size:, -size:] * (1 - 1 / statistics.shape[-2])
        noise[:] = lower_root((noise @ noise.mT - repeated).sum(axis=-3, keepdims=True))
        freedom = size + statistics[..., :1].sum(axis=-2, keepdims=True) + 0 * statistics[..., :1]
        before = diagonal(as_matrix(prior))
        natural, kl = normal_wishart.expectations(root, before, freedom, size)
        of_precision = normal_wishart.expectations(noise, before[..., -size:], freedom, size)[1]
        return natural, kl - of_precision * (1 - 1 / statistics.shape[-2])

    def tuned(
        self, statistics: Floats, prior: Floats, is_free: Flags, choices: Choices
    ) -> tuple[Floats, Floats | float]:
        candidates = self.candidate_priors
        evidence = self.log_evidence(
            statistics[..., None, :, :] + 0 * candidates[:, None], candidates[:, None]
        )
        best = candidates[evidence.sum(axis=-1).argmax(axis=-1)]
        return best[..., None, :], float(np.log(len(candidates)))

    def _posterior(self, statistics: Floats, prior: Floats) -> normal_wishart.NormalWishart:
        found = super()._posterior(statistics, prior)
        scatter, freedom = (each.sum(axis=0) + 0 * each for each in found[2:])
        return found._replace(scatter=scatter, freedom=freedom)
