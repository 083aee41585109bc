"""The log-likelihood, AIC and BIC are at a maximum, with the structure of the fit."""

import numpy as np
import pytest
from hmmlearn.hmm import CategoricalHMM, GaussianHMM, PoissonHMM
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import expit, xlogy

from vbhmm import HMM, VBHMM, Sequences, check
from vbhmm.diagnostics import maximum
from vbhmm.diagnostics.criteria import n_parameters
from vbhmm.posterior import predictor

TRUTH = HMM([0.5, 0.5], [[0.9, 0.1], [0.2, 0.8]], [[0.7, 0.2, 0.1], [0.1, 0.2, 0.7]])
DATA, STATES = TRUTH.sample_paths(12, 20, 0)


def n_in_all_states(model):
    return n_parameters(model.posterior_.parameters, np.ones(model.n_states_, bool))


def highest(model, data, **given):
    data = model.posterior_.predictor.encode(data, **given)
    no_state = np.zeros(model.n_states_, bool)
    found = maximum.climb(model.posterior_.parameters, data, *[no_state] * 2)
    assert found.is_reached
    return found.log_likelihood


def by_counting(before, after):
    counts = np.zeros((np.max(before) + 1, np.max(after) + 1))
    np.add.at(counts, (before, after), 1)
    return xlogy(counts, counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)).sum()


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["categorical", "poisson", "gaussian"])
def test_the_criteria_are_those_at_which_hmmlearn_ends(kind):
    rng, options = np.random.default_rng(0), {"n_iter": 2000, "tol": 1e-5, "init_params": ""}
    values = {
        "categorical": DATA.codes.astype(int),
        "poisson": rng.poisson(2 + 5 * STATES.ravel()),
        "gaussian": rng.normal(1e3 + 2.5 * STATES.ravel()),
    }[kind]
    data = Sequences.from_channels({"x": values}, {"x": kind}, lengths=DATA.lengths)
    model = VBHMM(2, effort=0).fit(data)
    emission = model.hmm_.emission["x"].copy()
    if kind == "categorical":
        peer = CategoricalHMM(2, n_features=3, **options)
        peer.emissionprob_ = emission
    elif kind == "poisson":
        peer = PoissonHMM(2, **options)
        peer.lambdas_ = emission
    else:
        peer = GaussianHMM(2, covars_prior=0, **options)
        peer.means_, peer.covars_ = emission[:, :1], emission[:, 1:] ** 2
    peer.startprob_, peer.transmat_ = model.hmm_.start.copy(), model.hmm_.transition.copy()
    given = values[:, None], DATA.lengths
    peer.fit(*given)
    found = [check(model, data).criteria[name] for name in ("log_likelihood", "AIC", "BIC")]
    assert_allclose(found, [peer.score(*given), peer.aic(*given), peer.bic(*given)], atol=0.02)
    assert found[0] > model.score(data)


def test_zeros_and_fixed_values_stay():
    fixed = {"emission": [[0.5, None, None], [0.1, 0.2, 0.7]]}
    model = VBHMM(2, start="first", topology="left-to-right", fixed=fixed, effort=0).fit(DATA)

    def cost(free):
        stay, share = expit(free)
        emission = [[0.5, share / 2, (1 - share) / 2], [0.1, 0.2, 0.7]]
        return -HMM([1, 0], [[stay, 1 - stay], [0, 1]], emission).log_prob(DATA).sum()

    assert n_in_all_states(model) == 2
    assert_allclose(highest(model, DATA), -minimize(cost, [2.0, 0.0]).fun, atol=0.01)


def test_only_free_parameters_count():
    fixed = {"emission": [[0.2, None, None], None, None]}
    model = VBHMM(3, start="first", topology="forward", fixed=fixed, effort=0).fit(DATA[:3])
    assert n_in_all_states(model) == 0 + (2 + 1) + (1 + 2 + 2)


def test_known_states_count_as_data():
    model = VBHMM(2).fit(DATA, states=STATES)
    exact = by_counting(0 * STATES[:, 0], STATES[:, 0]) + by_counting(STATES[:, :-1], STATES[:, 1:])
    exact += by_counting(STATES.ravel(), DATA.codes.astype(int))
    assert_allclose(highest(model, DATA, states=STATES), exact, atol=0.01)


def test_groups_share_the_rows_that_they_share_in_the_fit():
    chains = (HMM([1, 0], [[p, 1 - p], [0.3, 0.7]], np.eye(2)) for p in (0.9, 0.2))
    rows = np.vstack([chain.sample_paths(20, 20, seed)[1] for seed, chain in enumerate(chains)])
    groups = np.repeat([0, 1], 20)
    model = VBHMM(2, fixed={"emission": np.eye(2)}, effort=0).fit(rows, groups=groups)
    assert model.differing_rows_ == [("transition", 0)]
    context = np.where(rows[:, :-1] == 0, groups[:, None], 2)
    exact = by_counting(context, rows[:, 1:])
    assert_allclose(highest(model, rows, groups=groups), exact, atol=0.01)
    assert_allclose(highest(model, rows), by_counting(rows[:, :-1], rows[:, 1:]), atol=0.01)


def test_a_label_on_the_transitions_gives_each_of_its_levels_a_table():
    rng = np.random.default_rng(0)
    levels, rows = rng.integers(2, size=(2, 30, 12))
    rows |= levels * rng.integers(2, size=rows.shape)
    given = {"transition_covariates": {"level": np.array(["a", "b"])[levels].tolist()}}
    model = VBHMM(2, fixed={"emission": np.eye(2)}, effort=0).fit(rows, **given)
    exact = by_counting(levels[:, 0], rows[:, 0])
    exact += by_counting(2 * rows[:, :-1] + levels[:, 1:], rows[:, 1:])
    found = check(model, rows, **given).criteria
    assert_allclose([found["log_likelihood"], found["parameters"]], [exact, 6], atol=0.01)


def test_an_entry_that_a_small_prior_has_killed_comes_back():
    quiet, mixed = [[1] + [0] * 19] + [[0] * 20] * 4, [[0, 1] * 10] * 5
    given = {"emission_prior": [[1, 1e-8], [1, 1]], "fixed": {"transition": np.eye(2)}}
    model = VBHMM(2, **given, effort=0).fit(quiet + mixed)
    assert model.hmm_.emission[0, 1] < 1e-9
    exact = by_counting([0] * 100, np.ravel(quiet)) + 110 * np.log(0.5)
    assert_allclose(highest(model, quiet + mixed), exact, atol=0.01)


def test_clusters_have_their_shares_and_counts_are_weights():
    counts = np.array([7.5, 2.5, 0])
    data = Sequences([list("abaab" * 3), list("cdddd" * 3), list("ac")], counts)
    exact = 7.5 * (np.log(0.75) + 9 * np.log(0.6) + 6 * np.log(0.4))
    exact += 2.5 * (np.log(0.25) + 3 * np.log(0.2) + 12 * np.log(0.8))
    assert_allclose(highest(VBHMM(1, n_clusters=2, effort=0).fit(data), data), exact, atol=0.01)


def test_no_state_is_narrower_than_the_rounding():
    data = Sequences.from_channels({"x": [0.5] * 30 + [2.5] * 30}, {"x": "gaussian"})
    chain = 29 * np.log(29 / 30) + np.log(1 / 30)
    exact = chain - 60 * np.log(2 * np.pi * 2**2 / 12) / 2
    assert_allclose(highest(VBHMM(2, effort=0).fit(data), data), exact, atol=0.05)


def test_a_climb_that_is_cut_short_says_so(monkeypatch):
    model = VBHMM(2, effort=0).fit(DATA)
    top = highest(model, DATA)
    monkeypatch.setattr(maximum, "_BUDGET", 0)
    monkeypatch.setattr(predictor, "MOST_STEPS", 50)
    found = check(model, DATA)
    assert model.score(DATA) < found.criteria["log_likelihood"] < top
    assert any("cut short" in remark for remark in found.remarks)


@pytest.mark.parametrize("seed", range(3))
def test_the_climb_does_not_fill_an_empty_state(seed):
    values = np.random.default_rng(seed).normal(size=130)
    model = VBHMM(2, lags=4, effort=0).fit(values)
    design = np.column_stack([np.ones(126), *(values[4 - lag : -lag] for lag in range(1, 5))])
    variance = np.linalg.lstsq(design, values[4:])[1][0] / 126
    found = check(model, values).criteria
    assert model.n_active_states_ == 1 and found["parameters"] == 6
    assert model.score(values) <= found["log_likelihood"]
    assert_allclose(found["log_likelihood"], -63 * np.log(2 * np.pi * np.e * variance), atol=0.01)


@pytest.mark.parametrize("has_covariate", [False, True])
def test_empty_states_add_nothing_to_the_likelihood_of_symbols(has_covariate):
    rng = np.random.default_rng(0)
    rows = rng.choice(3, size=(3, 60), p=[0.1, 0.8, 0.1])
    rows[:, 0] = 0, 2, 1
    given = {"transition_covariates": {"u": rng.normal(size=rows.shape)}} if has_covariate else {}
    model = VBHMM(3, effort=0).fit(rows, **given)
    found = check(model, rows, **given).criteria
    assert model.n_active_states_ == 1 and found["parameters"] == 2
    exact = max(by_counting(0 * rows, rows), model.score(rows, **given))
    assert_allclose(found["log_likelihood"], exact, atol=0.01)


def test_the_climb_does_not_narrow_the_state_of_an_outlier():
    values = np.append(np.random.default_rng(0).normal(size=200), 50)
    model = VBHMM(2, effort=0).fit(values)
    found = check(model, values).criteria
    assert 0 <= found["log_likelihood"] - model.score(values) < 1 and found["parameters"] == 7


def test_a_maximum_far_from_the_fit_is_passed_over():
    data = TRUTH.sample(40, 40, 0)
    model = VBHMM(2, transition_prior=[[6e4, 4e4], [4e4, 6e4]], effort=0).fit(data)
    found = check(model, data)
    assert_allclose(found.criteria["log_likelihood"], model.score(data))
    assert any("another model" in remark for remark in found.remarks)
