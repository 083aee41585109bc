"""An autoregression, as a rival of an HMM of measurements.

Each channel of measurements is a linear function of its own last values, plus normal noise. At the
beginning of a sequence and after a gap, a regression on fewer values takes its place.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from vbhmm.common.arrays import Flags, Floats
from vbhmm.data.coded import step_positions
from vbhmm.data.sequences import Sequences
from vbhmm.diagnostics.chains import Chain, Predicted, log_mean
from vbhmm.diagnostics.scoring import log_mean_density
from vbhmm.emissions.family import Family
from vbhmm.emissions.gaussian import Gaussian
from vbhmm.emissions.normal_gamma import SHAPE

HIGHEST_ORDER = 4


def autoregression(
    data: Sequences, scored: Sequences, channels: list[Family], chains: list[Chain], weights: Floats
) -> Chain:
    """A channel of counts or symbols follows whichever of `chains` suits it best.

    The values that are gaps in `scored` serve only to predict others.
    """
    position = step_positions(data.lengths)
    parts: list[Predicted] = []
    for index, channel in enumerate(channels):
        if isinstance(channel, Gaussian):
            values, is_scored = data.columns[index].values, ~scored.columns[index].is_gap
            parts.append(_Lagged(channel, values, position == 0, is_scored))
        else:
            by_order = (chain.parts[index] for chain in chains)
            parts.append(max(by_order, key=lambda part: part.log_evidence(weights[part.is_seen])))
    return Chain(parts)


def _normal_evidence(n: float, squares: float, variance: float) -> float:
    """Return that of n residuals with this sum of squares, without the mean and the units."""
    before, after = SHAPE * np.log(variance / 2), (SHAPE + n / 2) * np.log((variance + squares) / 2)
    return float(before - after + gammaln(SHAPE + n / 2) - gammaln(SHAPE))


class _Regression(NamedTuple):
    """The posterior under a normal-gamma prior."""

    log_evidence: float
    coefficients: Floats
    root: Floats  # of the coefficients' covariance, over the variance of the noise
    variance: float


class _Lagged:
    def __init__(
        self, channel: Gaussian, values: Floats, is_first: Flags, is_scored: Flags
    ) -> None:
        self._channel, self.is_seen, self._values = channel, is_scored, values[is_scored]
        z, step = np.nan_to_num((values - channel.centre) / channel.scale), np.arange(len(values))
        is_fresh = is_first | np.roll(np.isnan(values), 1)
        self._n_before = (step - np.maximum.accumulate(step * is_fresh))[is_scored]  # unbroken
        lags = (np.roll(z, back) for back in range(1, HIGHEST_ORDER + 1))
        self._design, self._z = np.column_stack([np.ones(len(z)), *lags])[is_scored], z[is_scored]

    def _regressions(self, order: int, weights: Floats) -> list[_Regression]:
        """Return one for each prior. Coefficients are near 1 if the noise has its variance."""
        design, z, n = self._design[:, : order + 1], self._z, weights.sum()
        spreads, axes = np.linalg.eigh((design.T * weights) @ design)
        along, squares, found = (weights * z) @ design @ axes, weights @ z**2, []
        for prior in self._channel.candidate_variances:
            precisions = np.maximum(spreads, 0) + prior
            left = max(squares - along**2 @ (1 / precisions), 0.0)
            fit = _normal_evidence(n, left + n * self._channel.blur, prior)
            found.append(
                _Regression(
                    fit - np.log(precisions / prior).sum() / 2,
                    axes @ (along / precisions),
                    axes / np.sqrt(precisions),
                    (prior + left) / (2 * SHAPE + n),
                )
            )
        return found

    def _by_order(self, weights: Floats) -> Floats:
        """Return the log-evidence of each order from 1, in standard units."""

        def of(order: int, is_used: Flags) -> float:
            found = self._regressions(order, weights * is_used)
            return log_mean([each.log_evidence for each in found])

        early = np.cumsum([of(n, self._n_before == n) for n in range(HIGHEST_ORDER)])
        return early + [of(n, self._n_before >= n) for n in range(1, HIGHEST_ORDER + 1)]

    def log_evidence(self, weights: Floats) -> float:
        units = weights.sum() * np.log(np.sqrt(2 * np.pi) * self._channel.scale)
        return log_mean(self._by_order(weights)) - float(units)

    def predict(self, weights: Floats) -> Floats:
        """Use the order and the prior that suit the training steps best."""
        channel, scores = self._channel, np.zeros((2, len(weights)))
        orders = np.minimum(self._n_before, 1 + self._by_order(weights).argmax())
        for order in np.unique(orders).tolist():
            found = self._regressions(order, weights * (orders >= order))
            best, has_order = max(found, key=lambda each: each.log_evidence), orders == order
            design = self._design[has_order, : order + 1]
            variance = best.variance * (1 + ((design @ best.root) ** 2).sum(axis=1))
            scores[0, has_order] = log_mean_density(
                channel.centre + channel.scale * design @ best.coefficients,
                channel.scale * np.sqrt(variance),
                self._values[has_order],
                channel.resolution,
            )
        return scores
