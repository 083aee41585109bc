"""Quantiles of the beta distribution that can be trusted."""

import numpy as np
from scipy.special import betainc, betaincinv, expit

from vbhmm.common.arrays import Floats

_TOLERANCE = 1e-6  # of the probability; betainc is that good up to the largest counts
_LOG_ODDS, _BISECTIONS = 750.0, 64  # all of a float's range, to its last bit


def beta_quantile(a: Floats, b: Floats, probability: float) -> Floats:
    """SciPy's inverse is far off for some large parameters, so each answer is checked."""
    quantile = betaincinv(a, b, probability)
    wrong = ~(np.abs(betainc(a, b, quantile) - probability) < _TOLERANCE)
    a, b = a[wrong], b[wrong]
    low, high = np.full(len(a), -_LOG_ODDS), np.full(len(a), _LOG_ODDS)
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        is_below = betainc(a, b, expit(middle)) < probability
        low, high = np.where(is_below, middle, low), np.where(is_below, high, middle)
    quantile[wrong] = expit(high)
    return quantile
