"""Transition covariates on a chain of stages, as effects on the moves between its states."""

import numpy as np

from vbhmm.common.arrays import TINY, Floats
from vbhmm.dynamics.logits import Logits
from vbhmm.inference.cases import ANY_GROUP, Cases
from vbhmm.posterior.parameters import Inflation, Parameters
from vbhmm.posterior.stays import as_states
from vbhmm.posterior.sub_states import between_states
from vbhmm.priors.variances import Variances, sensible

_NUDGE = 1e-5  # of a log-odds
_JITTER = 1e-10  # it keeps a covariance positive definite


def plain_logits(parameters: Parameters) -> Logits:
    assert parameters.form.design
    return Logits(as_states(parameters, None)[0], parameters.form.design)


class PlainOdds:
    """The plain chain that has the same mean stays and moves, near the covariates' means.

    Its `logits` have these `means`, and their variances come from the delta method.
    """

    def __init__(self, parameters: Parameters) -> None:
        stages = parameters.dynamics
        assert isinstance(stages, Logits)
        self._stages, self._chain = stages, parameters.chain
        self.logits = plain_logits(parameters)
        units = np.eye(stages.design.width)
        inputs = units[0] + np.vstack([0 * units[0], units[1:], -units[1:]]) / 2
        groups = np.arange(len(stages.groups)) if stages.groups else np.array([ANY_GROUP])
        of_case, tiled = groups.repeat(len(inputs)), np.tile(inputs, (len(groups), 1))
        self._cases = Cases(of_case, tiled, None, None, np.ones(len(of_case)))
        self._against = np.zeros(self.logits.layout.shape[0], np.intp)
        for label in self.logits.layout.labels():
            self._against[label.number] = label.against

        here, regression = self._log_odds(self._chain), np.linalg.pinv(inputs).T
        self.means: Floats = here @ regression
        slopes = np.zeros((*self.means.shape, *stages.layout.shape, len(units)))
        for logit, outcome in zip(*stages.layout.cells(stages.layout.free), strict=True):
            # A coefficient acts as the intercept does, times its input.
            stages.split(nudged := self._chain.copy())[1][logit, outcome, 0, 0] += _NUDGE
            by_input = (self._log_odds(nudged) - here) / _NUDGE
            slopes[..., logit, outcome, :] = regression.T @ (by_input[..., None] * inputs)
        self._slopes = slopes.reshape(len(self.means), self.means[0].size, stages.shape[0], -1)

    def _log_odds(self, chain: Floats) -> Floats:
        """(logits, outcomes, inputs)."""
        stages, layout, cases = self._stages, self.logits.layout, self._cases
        tables = [between_states(t, stages.state_of) for t in np.exp(stages.mean(chain, cases))]
        shares = layout.by_logit(np.array([tables]), cases)[1]
        logs = np.log(shares.reshape(*layout.shape, len(stages.groups) or 1, -1).sum(axis=2) + TINY)
        return logs - logs[np.arange(len(logs)), self._against, None]

    def covariance(self, inflation: Inflation | None) -> Floats:
        """(logits, outcomes · Q, outcomes · Q). The correlations are VB's own."""
        slopes = self._slopes.swapaxes(1, 2)
        found = np.sum(slopes @ self._stages.covariance(self._chain) @ slopes.mT, axis=1)
        found += _JITTER * np.eye(found.shape[1])
        if not inflation:
            return found
        return found * np.sqrt(inflation.odds[:, None] * inflation.odds[..., None])

    def inflation(self, variances: Variances) -> Floats:
        """(logits, outcomes · Q). A stay that enters at a later stage can move on more slowly and
        last as long, so the errors of the stages' logits must be taken together."""
        slopes = self._slopes.reshape(*self._slopes.shape[:2], -1)
        true = np.vecdot(slopes @ variances.true[: slopes.shape[2], : slopes.shape[2]], slopes)
        return sensible((true + _JITTER) / self.covariance(None).diagonal(0, 1, 2))
