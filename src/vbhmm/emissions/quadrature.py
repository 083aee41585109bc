"""The posterior of one positive *value* that has no closed form.

Its logarithm has a normal prior, and the trapezoid rule integrates it out. The nodes close in on
the posterior, however narrow that is, and the rule's error then falls faster than any power of
their spacing.
"""

from abc import abstractmethod
from collections.abc import Callable

import numpy as np
from scipy.special import log_ndtr

from vbhmm.common.arrays import TINY, Floats, unstack
from vbhmm.emissions.conditional import Conditional

_SPREAD = 2.5  # of the prior of the logarithm, whose mean is 0
_RANGE = -15.0, 20.0  # the prior has 10⁻⁹ of its mass outside
_NEGLIGIBLE = 30.0  # nats below the posterior's peak
_PROBES, _FEWEST_INSIDE = 32, 6  # of a zoom; they then lie at most three sds apart
_NODES, _NODES_FOR_QUANTILES = 48, 600
_MOST_ZOOMS = 6  # enough for 10¹² steps
_LOG_REACH, _BISECTIONS = 200.0, 36  # a quantile is sought so far from the estimate, to 10⁻⁸
_OVERLAP, _FADING = 1.6, 0.35  # of the two sides of a valley, in the logarithm
Pair = tuple[Floats, Floats]
Function = Callable[[Floats], Floats]


class Quadrature(Conditional):
    """The methods that end in `_given` get statistics as (..., 1, W), and G values of the
    parameter as (..., G)."""

    @abstractmethod
    def log_evidence_given(self, statistics: Floats, value: Floats) -> Floats:
        """Return log Z as (..., G), up to terms that do not depend on the value."""

    @abstractmethod
    def expected_natural_given(self, statistics: Floats, value: Floats) -> tuple[Floats, Floats]:
        """Return what `expected_natural` does, as (..., G, W) and (..., G)."""

    def _log_joint(self, statistics: Floats, logs: Floats) -> Floats:
        return self.log_evidence_given(statistics, np.exp(logs)) + _log_prior(logs)

    def _located(
        self, statistics: Floats, low: Floats, high: Floats
    ) -> tuple[Floats, Floats, Floats, Floats]:
        """Return the ends of the logarithm's posterior, its peak and its width, as (..., 1)."""
        for zoom in range(_MOST_ZOOMS + 1):
            logs = low + (spacing := (high - low) / (_PROBES - 1)) * np.arange(_PROBES)
            joint = self._log_joint(statistics, logs)
            is_inside = joint > joint.max(axis=-1, keepdims=True) - _NEGLIGIBLE
            below, above = (
                spacing * np.maximum(each.argmax(axis=-1, keepdims=True) - 1, 0)
                for each in (is_inside, is_inside[..., ::-1])
            )
            is_coarse = is_inside.sum(axis=-1, keepdims=True) < _FEWEST_INSIDE
            if zoom == _MOST_ZOOMS or not is_coarse.any():
                break
            low, high = low + below * is_coarse, high - above * is_coarse
        top = joint.argmax(axis=-1, keepdims=True).clip(1, _PROBES - 2)
        before, at, after = unstack(np.take_along_axis(joint, top + np.arange(-1, 2), axis=-1))
        bend = np.maximum((2 * at - before - after)[..., None], (spacing / _SPREAD) ** 2)
        peak = low + spacing * (top + ((after - before)[..., None] / bend / 2).clip(-1, 1))
        return low + below, high - above, peak, spacing / np.sqrt(bend)

    def _grid(self, statistics: Floats, number: int) -> Pair:
        """Return the nodes, and the logarithms of their prior probabilities."""
        ends = (np.full(statistics.shape[:-1], each) for each in _RANGE)
        return self._grid_between(statistics, number, *ends)

    def _grid_between(self, statistics: Floats, number: int, low: Floats, high: Floats) -> Pair:
        low, high, peak, width = self._located(statistics, low, high)
        first, last = (np.arcsinh((end - peak) / width) for end in (low, high))
        even = first + (step := (last - first) / (number - 1)) * np.arange(number)
        logs = peak + width * np.sinh(even)  # dense at the peak, and sparse along a tail
        return logs, _log_prior(logs) + np.log(width * step * np.cosh(even))

    def _rule(self, statistics: Floats, number: int) -> tuple[Floats, Floats, Floats]:
        """Return the nodes, their posterior probabilities, and the logs of their prior ones."""
        logs, log_prior = self._grid(statistics := statistics[..., None, :], number)
        joint = self.log_evidence_given(statistics, np.exp(logs)) + log_prior
        weights = np.exp(joint - joint.max(axis=-1, keepdims=True))
        return logs, weights / weights.sum(axis=-1, keepdims=True), log_prior

    def nodes(self, statistics: Floats, is_fine: bool = False) -> tuple[Floats, Floats]:
        """Return the logarithms of G values, and their posterior probabilities."""
        return self._rule(statistics, _NODES_FOR_QUANTILES if is_fine else _NODES)[:2]

    def expected_natural(self, statistics: Floats, prior: Floats) -> tuple[Floats, Floats]:
        logs, weights, log_prior = self._rule(statistics, _NODES)
        natural, kl = self.expected_natural_given(statistics[..., None, :], np.exp(logs))
        kl = kl + np.log(np.maximum(weights, TINY)) - log_prior
        return (weights[..., None, :] @ natural)[..., 0, :], np.vecdot(weights, kl)

    def typical_value(self, statistics: Floats) -> Floats:
        """(K, W) → (K,): return the posterior's geometric mean."""
        return np.exp(np.vecdot(*self.nodes(statistics)))

    def value_at(self, statistics: Floats, probability: float) -> Floats:
        """(K, W) → (K,): return the posterior's quantile."""
        rules = zip(*self.nodes(statistics, is_fine=True), strict=True)
        return np.exp([np.interp(probability, w.cumsum() - w / 2, logs) for logs, w in rules])


class Curve(Quadrature):
    """The value is all that is free. `parameters` maps values (...) to (..., P), with each entry
    monotonic, and `natural` maps those to η. Estimates come from the `deblurred` statistics.

    The posterior must have one peak, as a narrow second one could fall between the probes.
    """

    def __init__(
        self, parameters: Function, natural: Function, deblurred: Function = np.asarray
    ) -> None:
        self._parameters, self._natural, self._deblurred = parameters, natural, deblurred

    def log_evidence_given(self, statistics: Floats, value: Floats) -> Floats:
        return np.vecdot(statistics, self._natural(self._parameters(value)))

    def expected_natural_given(self, statistics: Floats, value: Floats) -> tuple[Floats, Floats]:
        return self._natural(self._parameters(value)), np.zeros(value.shape)

    def estimate(self, statistics: Floats, prior: Floats) -> Floats:
        return self._parameters(self.typical_value(self._deblurred(statistics)))

    def quantile(self, statistics: Floats, prior: Floats, probability: float) -> Floats:
        sharp, one = self._deblurred(statistics), np.ones(1)
        is_rising = self._parameters(2 * one) > self._parameters(one)
        ends = (self._parameters(self.value_at(sharp, p)) for p in (probability, 1 - probability))
        return np.where(is_rising, *ends)


class CurveWithValley(Curve):
    """The posterior may have two peaks, and `valley` maps statistics to a logarithm between them.

    Each side gets its own nodes. Around the valley, the share of one side fades into the other's.
    """

    def __init__(self, valley: Function, *functions: Function) -> None:
        super().__init__(*functions)
        self._valley = valley

    def _grid(self, statistics: Floats, number: int) -> Pair:
        valley, grids = self._valley(statistics), []
        ends = np.minimum(_RANGE[0], valley), np.maximum(_RANGE[1], valley + 3 * _OVERLAP)
        for side, end in zip((-1, 1), ends, strict=True):
            low, high = np.sort([end, valley - side * _OVERLAP], axis=0)
            logs, log_prior = self._grid_between(statistics, 2 * number, low, high)
            grids.append((logs, log_prior + log_ndtr(side * (logs - valley) / _FADING)))
        logs, log_prior = np.concatenate(grids, axis=-1)
        return np.sort(logs), np.take_along_axis(log_prior, logs.argsort(), axis=-1)


def bisected(below: Function, near: Floats, probability: float) -> Floats:
    """Find the quantiles of positive parameters, from their distribution function."""
    found, step = np.log(near), _LOG_REACH
    for _ in range(_BISECTIONS):
        found += (step := step / 2) * np.sign(probability - below(np.exp(found)))
    return np.exp(found)


def _log_prior(logs: Floats) -> Floats:
    return -((logs / _SPREAD) ** 2) / 2 - np.log(np.sqrt(2 * np.pi) * _SPREAD)
