"""Tests of the residuals, which are independent and standard normal if the model is right.

Dependence is tested on their ranks, and the test of their distribution allows for dependence. So
neither fault is taken for the other, and no wild value decides a test.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.special import chdtrc, eval_legendre, ndtr, ndtri

from vbhmm.common.arrays import TINY, Floats, Ints
from vbhmm.common.errors import InputError
from vbhmm.data.coded import step_positions
from vbhmm.diagnostics.part import Part
from vbhmm.posterior.model import Posterior
from vbhmm.posterior.residuals import residuals
from vbhmm.posterior.tables import table

if TYPE_CHECKING:
    from pandas import DataFrame

VALUES, SIZES, DISTRIBUTION = "values", "sizes", "distribution"
_LAGS, _DEGREES = 10, 4
_FALSE_ALARMS = 0.01  # the chance that any test of a right model fails


class Result(NamedTuple):
    """A test's p-value, and the place where the residuals are furthest off."""

    p: float
    at: float  # a lag, or the value of a residual
    observed: float  # the autocorrelation there, or the share of the residuals up to it
    expected: float


def tested(model: Posterior, part: Part, rng: np.random.Generator) -> "DataFrame":
    found: dict[str, Floats] = {}
    with suppress(InputError):  # symbols have no residuals, and a user's own kind need not
        found = residuals(model.predictor, part.data, rng, spreads_ties=True)
    position = step_positions(part.data.lengths)
    rows = [
        (name, test, *result)
        for name, values in found.items()
        for test, result in _tests(values, part.weights, position)
    ]
    results = table(rows, columns=["channel", "test", *Result._fields])
    return results.assign(is_off=results.p < _FALSE_ALARMS / max(len(rows), 1))


def _tests(values: Floats, weights: Floats, position: Ints) -> Iterator[tuple[str, Result]]:
    if np.isnan(values).all():
        return
    weights, scores = weights * ~np.isnan(values), _normal_scores(values)
    for test, own in ((VALUES, scores), (SIZES, _normal_scores(np.abs(scores)))):
        if result := portmanteau(np.nan_to_num(own), weights, position):
            yield test, result
    yield DISTRIBUTION, smooth_test(np.nan_to_num(values), weights, position)


def _normal_scores(values: Floats) -> Floats:
    """Replace each value by the normal quantile of its rank. Gaps stay NaN."""
    seen = np.sort(values[~np.isnan(values)])
    ranks = (seen.searchsorted(values) + seen.searchsorted(values, "right")) / 2
    return np.where(np.isnan(values), np.nan, ndtri(ranks / len(seen)))


def _lagged_products(values: Floats, weights: Floats, position: Ints) -> Iterator[Floats]:
    """Yield each lag's weighted products, which are zero across a gap or a sequence's end."""
    values = values * np.sqrt(weights)
    for lag in range(1, _LAGS + 1):
        yield values[lag:] * values[:-lag] * (position[lag:] >= lag)


def _centred(values: Floats, weights: Floats) -> Floats:
    return values - np.average(values, weights=weights)


def portmanteau(values: Floats, weights: Floats, position: Ints) -> Result | None:
    """Run Ljung and Box's test, with each lag's variance taken from its own products.

    It then holds for any number of pairs, and for values whose sizes depend on each other.
    """
    values = _centred(values, weights)
    sums, squares = np.transpose(
        [(each.sum(), each @ each) for each in _lagged_products(values, weights, position)]
    )
    if not squares.any():
        return None
    statistics = sums**2 / (squares + TINY)
    worst = int(statistics.argmax())
    pairs = list(_lagged_products(np.ones(len(values)), weights, position))[worst].sum()
    correlation = sums[worst] / (pairs + TINY) / np.average(values**2, weights=weights)
    p = chdtrc(np.count_nonzero(squares), statistics.sum())
    return Result(float(p), worst + 1, float(np.clip(correlation, -1, 1)), 0.0)


def smooth_test(values: Floats, weights: Floats, position: Ints) -> Result:
    """Run Neyman's smooth test, with variances that grow with any autocorrelation."""
    statistic = 0.0
    for degree in range(1, _DEGREES + 1):
        terms = np.sqrt(2 * degree + 1) * eval_legendre(degree, 2 * ndtr(values) - 1)
        products = _lagged_products(_centred(terms, weights), weights**2, position)
        variance = weights @ weights + max(2 * sum(each.sum() for each in products), 0.0)
        statistic += (weights @ terms) ** 2 / variance
    order = np.argsort(values)
    observed, expected = weights[order].cumsum() / weights.sum(), ndtr(values[order])
    worst = np.abs(observed - expected).argmax()
    p = chdtrc(_DEGREES, statistic)
    return Result(float(p), values[order[worst]], observed[worst], expected[worst])
