"""A model is said to gain only where the order of the steps matters."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from plain import Plain
from scipy import integrate, stats
from scipy.signal import lfilter
from scipy.special import betaln, logsumexp

from vbhmm import Sequences, check
from vbhmm.diagnostics.autoregression import HIGHEST_ORDER, autoregression
from vbhmm.diagnostics.chains import contexts, markov_chain
from vbhmm.diagnostics.scoring import log_mean_density
from vbhmm.emissions import measured
from vbhmm.emissions.emissions import Emissions

CLAIM = "This model predicts held-out data better"


def one(values, kind="gaussian"):
    return Sequences.from_channels({"x": values}, {"x": kind})


def said(checks, words):
    return any(words in remark for remark in checks.remarks)


def together(rng, states):
    channels = {name: np.where(rng.random(len(states)) < 0.9, states, 1 - states) for name in "abc"}
    return Sequences.from_channels(channels, dict.fromkeys("abc", "categorical"))


def with_outlier(rng, states):
    values = rng.normal(4 * states)
    values[77] = 9999
    return one(values)


SHAPES = {
    "overdispersed": lambda rng, s: one(rng.negative_binomial(2, 0.5 - 0.45 * s), "poisson"),
    "skewed": lambda rng, s: one(rng.lognormal(2.5 * s)),
    "heavy-tailed": lambda rng, s: one(rng.standard_t(2, len(s)) + 4 * s),
    "zero-inflated": lambda rng, s: one(rng.gamma(3, size=len(s)) * s),
    "rounded": lambda rng, s: one(rng.normal(2 * s, 0.4).round()),
    "an outlier": with_outlier,
    "channels of symbols": together,
}


@pytest.mark.slow
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("is_shuffled", [True, False])
def test_a_gain_is_claimed_only_if_the_steps_are_in_order(shape, is_shuffled):
    rng, states = np.random.default_rng(0), np.arange(400) // 25 % 2
    data = SHAPES[shape](rng, rng.permutation(states) if is_shuffled else states)
    found = check(Plain(4, effort=0).fit(data), data)
    mixture = found.comparison.loc["independent steps"]
    assert (mixture.gain < -max(2 * mixture.gain_se, 3)) != is_shuffled
    assert said(found, CLAIM) != is_shuffled
    assert found.order_and_shape.is_clear["order"] != is_shuffled
    assert (mixture.free_energy < found.comparison.free_energy["this HMM"]) == is_shuffled


@pytest.mark.slow
def test_groups_that_differ_only_in_their_shares_are_no_structure_in_time():
    rng, groups = np.random.default_rng(0), np.repeat([0, 1], 15)
    data = one(rng.normal(5 * (rng.random((30, 20)) < 0.15 + 0.7 * groups[:, None])))
    found = check(Plain(2, effort=0).fit(data, groups=groups), data, groups=groups)
    assert not said(found, CLAIM) and said(found, "no clear gain over independent steps")


def test_the_mixture_is_not_bound_to_the_size_of_the_model():
    rng = np.random.default_rng(0)
    values = rng.normal(10 * rng.integers(3, size=600))
    found = check(Plain(1).fit(one(values)), one(values))
    true = np.log(stats.norm.pdf(values[:, None], [0, 10, 20]).mean(axis=1)).mean()
    assert_allclose(found.comparison.log_prob["independent steps"], true, atol=0.02)
    assert said(found, "A mixture of independent steps predicts held-out data better")


@pytest.mark.slow
def test_an_autoregression_beats_states_on_its_own_data_with_gaps():
    values = 1e4 + lfilter([1], [1, -1.5, 0.7], np.random.default_rng(0).normal(size=600))
    values[100:110] = np.nan
    found = check(Plain(3, effort=0).fit(one(values)), one(values))
    assert said(found, "An autoregression predicts held-out data better")
    assert_allclose(found.comparison.log_prob["autoregression"], -stats.norm.entropy(), atol=0.08)


def log_student(design, values, weight, variance):
    """The evidence of a regression, from the joint distribution of its values."""
    shape = variance * (np.eye(len(values)) + design @ design.T / weight)
    return stats.multivariate_t(np.zeros(len(values)), shape, df=1).logpdf(values)


def test_the_free_energies_of_measurements_are_those_of_their_joint_distribution(monkeypatch):
    monkeypatch.setattr(measured, "_CANDIDATE_VARIANCES", [0.01])
    values = np.random.default_rng(0).normal(size=30).cumsum()
    data, weights = one(values), np.ones(30)
    (channel,) = channels = Emissions.for_data(data).families
    channel.blur, z = 0.0, (values - channel.centre) / channel.scale
    units = 30 * np.log(channel.scale)
    chain = markov_chain(data, channels, contexts(data, 0)[0])
    assert_allclose(
        chain.free_energy(weights), units - log_student(np.ones((30, 1)), z, 0.01, 0.01)
    )

    def given(order, steps):
        design = np.array([[1, *z[step - order : step]] for step in steps])
        return log_student(design, z[steps], 0.01, 0.01)

    by_order = [
        given(order, np.arange(order, 30)) + sum(given(step, [step]) for step in range(order))
        for order in range(1, HIGHEST_ORDER + 1)
    ]
    found = autoregression(data, data, channels, [], weights).free_energy(weights)
    assert_allclose(found, units - logsumexp(by_order, b=1 / HIGHEST_ORDER))


def test_the_free_energy_of_counts_is_the_integral_over_their_rate():
    values = np.array([0, 3, 1, 7, 2])
    data = one(values, "poisson")
    (channel,) = channels = Emissions.for_data(data).families

    def joint(rate):
        prior = stats.expon.pdf(rate, scale=channel.typical * np.logspace(0, 3, 4)).mean()
        return prior * stats.poisson.pmf(values, rate).prod()

    found = markov_chain(data, channels, contexts(data, 0)[0]).free_energy(np.ones(5))
    assert_allclose(found, -np.log(integrate.quad(joint, 0, 20, epsabs=0)[0]))


@pytest.mark.parametrize("deviation", [1e-9, 0.1, 1.0, 300.0])
def test_rounded_values_have_probabilities_however_narrow_a_state_is(deviation):
    grid = np.arange(-3000, 3000, 0.5)
    scores = log_mean_density(np.array(0.1), np.array(deviation), grid, 0.5)
    assert_allclose(0.5 * np.exp(scores).sum(), 1, rtol=1e-5)


def test_the_free_energy_of_a_mixture_of_lumps_that_lie_apart_is_that_of_counting():
    sizes = np.array([30, 50])
    lumps = np.random.default_rng(0).permutation(np.repeat([0, 1], sizes))
    channels = dict.fromkeys("abcdefgh", lumps)
    data = Sequences.from_channels(channels, dict.fromkeys(channels, "categorical"))
    found = check(Plain(1, emission_prior=1).fit(data), data).comparison
    exact = 8 * np.log(sizes + 1).sum() - betaln(*(sizes + 1))
    assert_allclose(found.free_energy["independent steps"], exact, atol=0.01)
