"""The effects of transition covariates, corrected as `linear_response.py` describes.

A tilt moves their means, and their variances are held. The map whose fixed point is tilted is a
plain gradient step, for which the response is the inverse of F̄'s Hessian.
"""

import numpy as np

from vbhmm.common.arrays import Floats, normalise
from vbhmm.dynamics.logit import USUAL_PRIOR, Rows, information
from vbhmm.optimize.objective import Objective
from vbhmm.posterior.parameters import Inflation, Parameters
from vbhmm.search.covariates.objective import CovariateData, CovariateObjective
from vbhmm.search.mixtures.objective import Mixture, Stratum


class InMeans(CovariateObjective):
    """Its logits are the means times the number of steps, which gives them the size of counts."""

    def __init__(
        self, strata: list[Stratum], like: Mixture, parts: list[list[Objective]], of: Parameters
    ) -> None:
        assert of.logits
        self._logits, self._cluster = of.logits, of.cluster_of_state
        super().__init__(strata, like, parts, CovariateData(strata[0].data, of.logits.design))
        self.mixture = like._replace(logits=of.logits.means * self.total_steps)

    @property
    def _shape(self) -> tuple[int, ...]:
        return self._logits.means.shape

    def _rows(self, logits: Floats) -> Rows:
        tables = np.repeat(self._logits.tables[None], len(logits), axis=0)
        tables[..., 0, :] = logits.reshape(-1, *self._shape) / self.total_steps
        return self.logit.rows(tables)

    def _updated(self, rows: Rows, moves: Floats) -> Floats:
        # The data cannot see a shift of all states' coefficients, and on much data their rounding
        # would drown the prior that does. So that shift is held still.
        allowed, fitted = (
            self.logit.prior.allowed[rows.place, :, None],
            self._logits.means[rows.place],
        )
        shift = allowed * np.mean(rows.means - fitted, axis=1, where=allowed, keepdims=True)
        return (rows.means - shift) * self.total_steps + self.logit.gradient(rows, moves)

    def natural(self, counts: Floats) -> Floats:
        shares, means = self._apart(counts)[0], counts[:, self._of_counts :] / self.total_steps
        return np.hstack([0 * shares, *self._emissions(counts)[0], means])

    def inflation(self, responses: list[Floats], emission: list[Floats]) -> Inflation:
        """From each row's response. Mean probabilities get the variances that follow from it."""
        vector = self.pack(self.mixture)[None]
        rows = self._rows(vector[:, self._of_counts :])
        moves = self.expectations(vector, rows)[1]
        vague = np.linalg.inv(self.logit.prior.matrix())
        allowed = self.logit.prior.allowed
        centring = allowed[..., None] * (
            np.eye(allowed.shape[1]) - normalise(allowed.astype(float))[:, None]
        )
        contrasts = np.kron(centring, np.eye(self._shape[2]))
        wider = rows.covariance + contrasts @ (np.array(responses) - rows.covariance) @ contrasts
        covariance = np.array(list(map(_no_narrower, wider, rows.covariance, vague)))
        # How a row's expected counts change with its coefficients.
        slopes = information(rows.shares, moves.sum(axis=1), self.logit.inputs)[
            :, :: self._shape[2]
        ]
        of_counts, counts = slopes @ covariance @ slopes.mT, moves.sum(axis=-1)
        chain = _over_dirichlet(of_counts.diagonal(0, 1, 2), counts)
        members = np.eye(self._cluster.max() + 1)[self._cluster]
        shares = _over_dirichlet(
            (members.T @ of_counts[0] @ members).diagonal(), counts[0] @ members
        )
        # The only group, and then all groups together.
        shares, start, transition = (np.array([each] * 2) for each in (shares, chain[0], chain[1:]))
        return Inflation(shares, start, transition, emission, covariance)


def _no_narrower(response: Floats, own: Floats, prior: Floats) -> Floats:
    """Than VB's own, in any direction. Off a minimum, as between twins, the data decide nothing."""
    root = np.linalg.cholesky((own + own.T) / 2)
    whitened = np.linalg.solve(root, np.linalg.solve(root, response + response.T).T) / 2
    ratios, directions = np.linalg.eigh(whitened)
    if ratios.min() <= 0:
        return prior
    return (root @ directions * np.maximum(ratios, 1.0)) @ (root @ directions).T


def _over_dirichlet(variances: Floats, counts: Floats) -> Floats:
    return np.maximum(variances / (counts * (1 - normalise(counts)) + USUAL_PRIOR), 1.0)
