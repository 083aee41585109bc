"""`log_prob(average=True)`, against the posterior predictive written out path by path."""

from itertools import product

import numpy as np
import oracles
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.special import expit, gammaln, logsumexp

from vbhmm import VBHMM, Sequences
from vbhmm.cli import main
from vbhmm.emissions.normal_gamma import SHAPE
from vbhmm.posterior.effects import coefficients

TRAINING = [[0, 0, 0, 0, 1, 2, 2, 1], [2, 1, 1, 2, 2, 0, 0, 0], [0, 0, 0, 0, 0, 1, 2, 2]]


def posterior(model):
    return model.start_posterior_, model.transition_posterior_, model.emission_posterior_


@pytest.fixture(scope="module")
def model():
    return VBHMM(2, transition_prior=0.3, emission_prior=0.3).fit(TRAINING)


def test_with_one_state_the_average_is_the_dirichlet_multinomial():
    single, row = VBHMM(1).fit(TRAINING), [1] * 30 + [0, 2]
    urn = single.emission_posterior_[0]
    expected = oracles.log_beta(urn + np.bincount(row)) - oracles.log_beta(urn)
    assert_allclose(single.log_prob([row], average=True), expected, rtol=1e-12)
    assert expected > single.log_prob([row])[0] + 5


@pytest.mark.parametrize("row", [[1], [1, 1, 1, 1, 1, 1], [0, None, 0, 0, 0, 0], [2, 2, 2, 2, 0]])
def test_the_average_matches_enumeration(model, row):
    exact, plain = oracles.log_evidence([row], posterior(model)), model.log_prob([row])[0]
    assert_allclose(model.log_prob([row], average=True), exact, atol=0.03)
    assert abs(exact - plain) > 2 * 0.03 or len(row) == 1


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("row", [[0, 2] * 5, [0, 1] * 5])
def test_a_sequence_whose_first_draws_are_rough_gets_more(model, row):
    """The first round alone misses by 0.6 nats. The tolerance is three times the error aimed at."""
    exact = oracles.log_evidence([row], posterior(model))
    assert_allclose(model.log_prob([[1], row], average=True)[1], exact, atol=0.3)


def test_a_sequence_scores_the_same_in_any_company(model):
    rows = [[0, 1, 1], [2], [0, 2] * 5, [0, 0, 2, 2, 1, 0]]
    alone = [model.log_prob([row], average=True)[0] for row in rows]
    assert_allclose(model.log_prob(rows, average=True), alone, rtol=1e-12)


def test_a_forbidden_sequence_stays_impossible():
    fitted = VBHMM(2, emission_prior=[[1, 1, 0], [1, 1, 0]]).fit(
        Sequences([[0, 1]], alphabet=range(3))
    )
    assert_array_equal(np.isneginf(fitted.log_prob([[0, 2], [0, 1]], average=True)), [True, False])


def test_a_rough_average_warns_and_a_very_long_sequence_is_refused(model):
    with pytest.warns(UserWarning, match="standard error"):
        model.log_prob([[0, 1, 0, 2] * 25], average=True)
    with pytest.raises(ValueError, match="up to 100,000 steps"):
        model.log_prob([[0] * 100_001], average=True)


def test_the_command_averages_when_asked(model, tmp_path, capsys):
    model.save(tmp_path / "model.json")
    (tmp_path / "new.txt").write_text("1 1 1 1 1 1\n")
    assert (
        main(["score", str(tmp_path / "model.json"), str(tmp_path / "new.txt"), "--average"]) == 0
    )
    printed = float(capsys.readouterr().out.split(",")[-1])
    assert_allclose(printed, model.log_prob([[1] * 6], average=True), rtol=1e-5)


def log_urns(balls, uses):
    """Return the log-probability of these draws from each row's urn."""
    balls, uses = np.atleast_2d(balls, uses)
    return np.sum(gammaln(balls + uses) - gammaln(balls)) - np.sum(
        gammaln((balls + uses).sum(axis=1)) - gammaln(balls.sum(axis=1))
    )


def moves_of(path):
    return np.bincount(2 * np.array(path[:-1]) + path[1:], minlength=4).reshape(2, 2)


SEEN = {"emission": np.eye(2)}  # then the path is the sequence, and no draw has an error
GIVEN = {"transition_prior": 1.0, "start_prior": 1.0, "effort": 0}


def test_each_group_has_its_own_urns():
    rows, new = [[0] * 20 + [1] * 20, [0, 1] * 20], [0, 0, 1, 1, 1, 0, 1]
    fitted = VBHMM(2, fixed=SEEN, **GIVEN).fit(rows, groups=["calm", "restless"])
    assert fitted.differing_rows_ == [("transition", 0), ("transition", 1)]
    expected = [np.log(3 / 4) + log_urns(1 + moves_of(row), moves_of(new)) for row in rows]
    found = fitted.log_prob([new, new], groups=["calm", "restless"], average=True)
    assert_allclose(found, expected, rtol=1e-9)


def test_a_fixed_entry_takes_no_part_in_its_urn():
    fixed = {"emission": [[0.25, np.nan, np.nan]]}
    fitted = VBHMM(1, emission_prior=0.5, fixed=fixed).fit([[0, 0, 1, 1, 1, 2]])
    expected = 2 * np.log(0.25) + 4 * np.log(0.75) + log_urns([3.5, 1.5], [1, 3])
    assert_allclose(fitted.log_prob([[0, 2, 2, 0, 1, 2]], average=True), expected, rtol=1e-9)


def test_counts_beside_symbols_match_enumeration():
    rng = np.random.default_rng(0)
    states = np.repeat([0, 1, 0, 1], 4)
    table = {"n": rng.poisson(2 + 6 * states), "s": np.where(rng.random(16) < 0.8, states, 1)}
    kinds = {"n": "poisson", "s": "categorical"}
    fitted = VBHMM(2, emission_prior=1.0, **GIVEN).fit(Sequences.from_channels(table, kinds=kinds))
    counts, symbols = fitted.posterior_.parameters.components
    rate, shape = counts.posterior.T
    assert_allclose(shape / rate, fitted.emission_table("n")["rate"])
    n, s, terms = np.array([0, 0, 5, 15, 14, 16]), np.array([0, 0, 1, 0, 1, 1]), []
    for path in map(np.array, product(range(2), repeat=6)):
        visits, total = np.bincount(path, minlength=2), np.bincount(path, n, 2)
        term = gammaln(shape + total) - gammaln(shape) + shape * np.log(rate)
        term = (term - (shape + total) * np.log(rate + visits)).sum() - gammaln(n + 1).sum()
        term += log_urns(symbols.posterior, np.bincount(2 * path + s, minlength=4).reshape(2, 2))
        term += log_urns(fitted.transition_posterior_, moves_of(path))
        terms.append(term + log_urns(fitted.start_posterior_, np.eye(2)[path[0]]))
    found = fitted.log_prob({"n": n, "s": s}, average=True)
    assert_allclose(found, logsumexp(terms), atol=0.05)
    assert abs(fitted.log_prob({"n": n, "s": s})[0] - found[0]) > 0.2


@pytest.mark.parametrize("sd", [np.nan, 2.0])
def test_normal_values_match_quadrature(sd):
    """The fit takes each value for an interval of 0.04, which the quadrature leaves out."""
    old, new = np.random.default_rng(0).normal(5, 2, 8), np.array([9.1, np.nan, 11.3, 3.2])
    priors = {"x": {"mean": 4.0, "sd": 2.0, "weight": 0.5}}
    fixed = None if np.isnan(sd) else {"emission": {"x": [[np.nan, sd]]}}
    fitted = VBHMM(1, channel_priors=priors, fixed=fixed).fit(old)
    mean, deviation = np.meshgrid(np.linspace(-25, 35, 601), np.geomspace(0.2, 40, 300))
    deviation = deviation if np.isnan(sd) else 0 * deviation + sd
    prior = stats.norm.logpdf(mean, 4, deviation / np.sqrt(0.5))
    prior += stats.gamma.logpdf(deviation**-2, SHAPE, scale=1 / (4 * SHAPE)) - 2 * np.log(deviation)
    before, after = (
        logsumexp(prior + stats.norm.logpdf(x[:, None, None], mean, deviation).sum(axis=0))
        for x in (old, np.append(old, new[~np.isnan(new)]))
    )
    assert_allclose(fitted.log_prob(new, average=True), after - before, atol=1e-3)


def test_an_outlier_may_come_from_the_state_with_the_heavier_tails():
    """At the posterior mean only the wide state could emit it, so those paths would miss it."""
    rng, states = np.random.default_rng(0), np.repeat([0, 1], [200, 3])
    fitted = VBHMM(2, **GIVEN).fit(rng.normal(10 * states, 2 - 1.5 * states), states=states)
    first = fitted.log_prob([60.5], average=True)
    assert first > fitted.log_prob([60.5]) + 100
    grid = np.linspace(-100, 100, 4001)
    total = np.exp(fitted.log_prob(grid, np.ones(len(grid), int), average=True)).sum() * 0.05
    assert_allclose(total, 1, atol=1e-3)


@pytest.mark.filterwarnings("error")
def test_transition_covariates_match_quadrature():
    """The tolerance is three times the error aimed at."""
    rng = np.random.default_rng(0)
    light = rng.normal(size=100)
    path = (rng.logistic(size=100) < 2 * light).astype(int)
    fixed = SEEN | {"start": [0.5, 0.5]}
    fitted = VBHMM(2, fixed=fixed, effort=0).fit(path, transition_covariates={"light": light})
    logits, means, covariance = coefficients(fitted.posterior_.parameters, None)
    (number,) = (each.number for each in logits.layout.labels() if each.state == 0)
    new, contrast = np.zeros(15), np.kron([-1, 1], np.eye(2))
    root = np.linalg.cholesky(contrast @ covariance[number] @ contrast.T)
    nodes, weights = np.polynomial.hermite_e.hermegauss(40)
    slopes = contrast @ means[number].ravel() + np.array(list(product(nodes, nodes))) @ root.T
    stays = expit(-slopes @ logits.design.rows(new[1:, None]).T).prod(axis=1)
    expected = np.log(0.5 * np.average(stays, weights=np.outer(weights, weights).ravel()))
    given = {"transition_covariates": {"light": new}}
    assert_allclose(fitted.log_prob([0] * 15, average=True, **given), expected, atol=0.3)
    assert expected > fitted.log_prob([0] * 15, **given) + 0.6
    with pytest.warns(UserWarning, match="standard error"):  # few draws reach such coefficients
        fitted.log_prob([0] * 15, average=True, transition_covariates={"light": new + 2})


def test_values_with_a_hidden_part_are_refused_with_the_reason():
    data = Sequences.from_channels({"x": np.random.default_rng(0).normal(size=50)}, kinds="student")
    with pytest.raises(ValueError, match="no closed form for channel 'x'"):
        VBHMM(1).fit(data).log_prob(data, average=True)
