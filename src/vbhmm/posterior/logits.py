"""The posterior of a start and transitions that depend on covariates."""

from typing import NamedTuple

import numpy as np

from vbhmm.common import checks
from vbhmm.common.arrays import Floats, log_normalise
from vbhmm.data.design import Design
from vbhmm.dynamics.logit import Logit, Prior
from vbhmm.inference.layout import Counts

_COPIES = 8  # of the tables, in a pass of the kernel


class Logits(NamedTuple):
    """Its rows are the start, and then each state's transitions."""

    design: Design
    prior: Prior
    tables: Floats  # as `dynamics/logit.py` keeps them

    @classmethod
    def under(cls, prior: Counts, design: Design, tables: Floats) -> "Logits":
        return cls(design, Prior.like(prior.chain(), design.width), tables)

    @property
    def means(self) -> Floats:
        """(1 + K, K, Q)."""
        return self.tables[:, :, 0]

    def with_means(self, means: Floats) -> "Logits":
        return self._replace(
            tables=np.concatenate([means[:, :, None], self.tables[:, :, 1:]], axis=2)
        )

    def covariance(self) -> Floats:
        """(1 + K, K · Q, K · Q): VB's own."""
        return Logit(self.prior, np.zeros((1, self.design.width))).rows(self.tables).covariance

    def log_probabilities(self, inputs: Floats) -> Floats:
        """(inputs, 1 + K, K), at the posterior mean."""
        checks.memory(
            8 * _COPIES * len(inputs) * self.prior.allowed.size,
            f"{len(inputs):,} distinct values of the transition covariates",
            "Pass fewer steps at a time, or round the covariates",
        )
        scores = np.moveaxis(self.means @ inputs.T, -1, 0)
        return log_normalise(np.where(self.prior.allowed, scores, -np.inf))[0]
