"""Quantiles of the beta distribution that can be trusted."""

import numpy as np
from scipy.special import betainc, betaincinv, expit

from vbhmm.common.arrays import TINY, Floats, normalise

_TOLERANCE = 1e-6  # of the probability; betainc is that good up to the largest counts
_LOG_ODDS, _BISECTIONS = 750.0, 64  # all of a float's range, to its last bit
_NODES = 96  # of a quadrature over quantiles; a probability is then good to 0.004 at worst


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


def the_rest(rows: Floats) -> Floats:
    """Each row's total without each entry. Taking a huge entry off would lose the small ones."""
    sides = [np.pad(rows[:, ::step], ((0, 0), (1, 0))).cumsum(1) for step in (1, -1)]
    return sides[0][:, :-1] + sides[1][:, -2::-1]


def _shapes(rows: Floats, inflation: Floats | float) -> Floats:
    """Of each entry's beta distribution, with so many times the variance.

    Shapes stop at 1: below, the interval would shrink onto an end and not grow.
    """
    shapes = np.array([rows, the_rest(rows)])
    return np.maximum(shapes / inflation, np.minimum(shapes, 1.0))


def dirichlet_quantile(rows: Floats, probability: float, inflation: Floats | float = 1.0) -> Floats:
    """Of each entry. A parameter of zero forbids its entry."""
    (own, rest), quantile = _shapes(rows, inflation), (rows > 0).astype(float)
    is_free = (own > 0) & (rest > 0)
    quantile[is_free] = beta_quantile(own[is_free], rest[is_free], probability)
    return quantile


def dirichlet_interval(rows: Floats, tails: tuple[float, float], inflation: Floats) -> Floats:
    """Return each entry's mean and two bounds. An inflated interval contains the plain one."""
    plain, wider = ([dirichlet_quantile(rows, p, by) for p in tails] for by in (1.0, inflation))
    lower, upper = np.minimum(plain[0], wider[0]), np.maximum(plain[1], wider[1])
    return np.array([normalise(rows), lower, upper])


def difference_quantile(rows: Floats, probability: float, inflation: Floats) -> Floats:
    """Of each entry of these independent Dirichlet rows, less that of the first row."""
    nodes, weights = np.polynomial.legendre.leggauss(_NODES)
    taken_off = np.array([dirichlet_quantile(rows[:1], (x + 1) / 2, inflation[:1]) for x in nodes])
    a, b = np.maximum(_shapes(rows, inflation), TINY)
    low, high = np.full(rows.shape, -1.0), np.ones(rows.shape)
    for _ in range(_BISECTIONS // 2):
        middle = (low + high) / 2
        below = np.tensordot(weights / 2, betainc(a, b, (middle + taken_off).clip(0, 1)), 1)
        low, high = np.where(below < probability, [middle, high], [low, middle])
    return (low + high) / 2
