"""`check` reads the model's residuals, and tells their dependence from their distribution."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from plain import Plain
from scipy import stats
from scipy.signal import lfilter

from vbhmm import Sequences, check
from vbhmm.diagnostics.residuals import portmanteau, smooth_test


def calm_and_wild(rng):
    values = rng.normal(size=1000) * (1 + 2 * (np.arange(1000) // 25 % 2))
    return stats.norm.ppf(stats.rankdata(values) / 1001)


def with_a_wild_value(rng):
    return np.append(lfilter([1], [1, -0.4], rng.normal(size=999)), 1e6)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("draw", "words"),
    [
        (lambda rng: rng.normal(size=1000), ["pass their tests"]),
        (lambda rng: lfilter([1], [1, -0.8], rng.normal(size=1000)), ["the level depends"]),
        (calm_and_wild, ["the spread depends"]),
        (lambda rng: rng.gamma(3, size=1000), ["not normal"]),
        (with_a_wild_value, ["the level depends", "not normal"]),
    ],
)
def test_each_departure_gets_its_own_remark(draw, words):
    values = draw(np.random.default_rng(0))
    remarks = check(Plain(1).fit(values), values).remarks
    said = [each for each in remarks if "residuals" in each]
    assert len(said) == len(words) and all(map(str.__contains__, said, words))
    assert any("no clear misfit" in each for each in remarks) == (words == ["pass their tests"])


def test_the_portmanteau_is_close_to_that_of_ljung_and_box():
    n = 20_000
    values = lfilter([1], [1, -0.03], np.random.default_rng(0).normal(size=n))
    centred, lags = values - values.mean(), np.arange(1, 11)
    correlations = np.array([centred[lag:] @ centred[:-lag] for lag in lags]) / (centred @ centred)
    found = portmanteau(values, np.ones(n), np.arange(n))
    statistic = n * (n + 2) * (correlations**2 / (n - lags)).sum()
    assert_allclose(stats.chi2.isf(found.p, 10), statistic, rtol=0.05)
    assert_allclose(found.observed, correlations[found.at - 1], rtol=1e-3)


@pytest.mark.parametrize("test", [portmanteau, smooth_test])
def test_p_values_are_even_with_gaps_weights_and_short_sequences(test):
    rng, position = np.random.default_rng(0), np.arange(600) % 6
    weights = np.repeat(rng.uniform(0.2, 3, 100), 6) * (rng.random(600) < 0.8)
    found = np.array([test(rng.normal(size=600), weights, position).p for _ in range(400)])
    assert stats.binomtest(int((found < 0.1).sum()), 400, 0.1).pvalue > 0.001


@pytest.mark.slow
def test_a_misfit_is_seen_in_the_last_of_many_channels():
    rng = np.random.default_rng(0)
    channels = {f"c{n}": rng.integers(2, size=300) for n in range(14)}
    data = Sequences.from_channels(channels | {"last": np.arange(300) // 10 % 2}, "categorical")
    counts = check(Plain(1).fit(data), data).simulation
    assert "last" in set(counts.channel[counts.is_off])


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["gaussian", "student", "gamma"])
def test_a_state_of_one_exact_value_is_no_misfit(kind):
    is_off = np.arange(400) // 20 % 2
    values = np.where(is_off, 2.0, np.random.default_rng(0).normal(20, 1, 400))
    data = Sequences.from_channels({"x": values}, kind)
    assert not check(Plain(2, effort=0).fit(data), data).residuals.is_off.any()
