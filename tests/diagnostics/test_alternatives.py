"""The checks name what a model's emissions lack, and nothing where they lack nothing."""

import numpy as np
import pytest
from plain import Plain
from scipy.signal import lfilter

from vbhmm import Sequences, check

IS_HIGH = np.arange(600) // 30 % 2


def advice(values, kinds, **arguments):
    data = Sequences.from_channels(values, kinds)
    remarks = check(Plain(max_states=5, effort=0, **arguments).fit(data), data).remarks
    return [each for each in remarks if "far better" in each and "--structure" not in each]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:the free energy is lowest at the bound")
@pytest.mark.parametrize(
    ("draw", "kind", "option"),
    [
        (
            lambda rng: rng.negative_binomial(2, 2 / (6 + 36 * IS_HIGH)),
            "poisson",
            "x:negative-binomial",
        ),
        (lambda rng: rng.standard_t(2, 600) + 6 * IS_HIGH, "gaussian", "kinds={'x': 'student'}"),
        (lambda rng: rng.gamma(0.8, 1 + 9 * IS_HIGH), "gaussian", "--channels x:gamma"),
        (lambda rng: rng.vonmises(np.pi * IS_HIGH, 2), "gaussian", "--channels x:von-mises"),
        (
            lambda rng: lfilter([1], [1, -0.9], rng.normal(size=600)),
            "gaussian",
            "lags=1, or --lags 1",
        ),
    ],
)
def test_the_first_remark_gives_the_option(draw, kind, option):
    assert option in advice({"x": draw(np.random.default_rng(0))}, kind)[0]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:the free energy is lowest at the bound")
def test_a_diagonal_covariance_and_too_few_lags_are_named():
    rng = np.random.default_rng(0)
    x = rng.normal(size=600)
    both = {"x": x, "y": x + rng.normal(3 * IS_HIGH, 0.4)}
    assert "--covariance full" in advice(both, "gaussian", covariance="diagonal")[0]
    assert "--lags 2" in advice({"x": lfilter([1], [1, -1.2, 0.7], x)}, "gaussian", lags=1)[0]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_a_right_model_gets_no_advice(seed):
    rng = np.random.default_rng(seed)
    values = {"x": rng.normal(10 + 3 * IS_HIGH).round(1) * 1e3, "n": rng.poisson(2 + 5 * IS_HIGH)}
    values["x"][rng.random(600) < 0.1] = np.nan
    assert not advice(values, {"x": "gaussian", "n": "poisson"})


@pytest.mark.slow
def test_too_few_states_are_not_blamed_on_the_emissions():
    values = np.random.default_rng(0).normal(np.arange(600) // 30 % 4 * 3)
    assert not advice({"x": values}, "gaussian", n_states=2)
