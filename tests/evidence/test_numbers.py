from itertools import product

import numpy as np
import oracles
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import gammaln, logsumexp

from vbhmm import VBHMM, Sequences, learning_coefficient, log_evidence
from vbhmm.data.side import SideData, with_side_data
from vbhmm.emissions.emissions import Emissions
from vbhmm.evidence.target import Target
from vbhmm.inference.layout import Counts

PRIORS = {"x": {"mean": 70, "sd": 2, "weight": 0.1}, "n": {"mean": 3}}
CHANNELS = {
    "x": [[71.2, 69.8, None, 78.5], [78.5, 70.1], [79.9]],
    "n": [[0, None, 1, 7], [5, 0], [9]],
    "s": [["a", "a", "b", None], ["b", "a"], ["b"]],
}
DOSE = {"dose": [[0.5, 1, 2, 3], [1, 0], [2]]}
UNIFORM = {"start_prior": 1, "transition_prior": 1, "emission_prior": 1}


def of_channels(channels):
    kinds = {"x": "gaussian", "n": "poisson", "s": "categorical"}
    return Sequences.from_channels(channels, {name: kinds[name] for name in channels})


def log_marginal(column, prior):
    """Return the evidence of one state's values."""
    n = len(x := column.values[~column.is_gap])
    if column.alphabet:
        ones = np.ones(len(column.alphabet))
        return oracles.log_beta(np.bincount(x, minlength=len(ones)) + 1) - oracles.log_beta(ones)
    if column.kind == "poisson":
        log_integral = gammaln(1 + x.sum()) - (1 + x.sum()) * np.log(n + 1 / prior["mean"])
        return log_integral - np.log(prior["mean"]) - gammaln(x + 1).sum()
    shape = prior["sd"] ** 2 * (np.eye(n) + 1 / prior["weight"])
    return stats.multivariate_t(np.full(n, prior["mean"]), shape, df=1).logpdf(x) if n else 0.0


def over_all_paths(data, priors, known=()):
    follows, terms = np.setdiff1d(np.arange(data.n_steps), data.offsets), []
    for path in map(np.array, product(range(2), repeat=data.n_steps)):
        if any(path[step] != state for step, state in known):
            continue
        chain = np.ones((3, 2))
        np.add.at(chain, (2, path[data.offsets]), 1)
        np.add.at(chain, (path[follows - 1], path[follows]), 1)
        emitted = (
            log_marginal(column.take(np.flatnonzero(path == state)), priors.get(column.name))
            for column, state in product(data.columns, range(2))
        )
        terms.append(sum(map(oracles.log_beta, chain)) + sum(emitted))
    return logsumexp(terms)


def assert_covers(result, exact):
    assert result.reliable, result.doubts
    assert abs(result.value - exact) < 3 * result.standard_error < 0.9


@pytest.mark.parametrize("names", ["x", "n", "xsn"])
def test_two_states_against_every_hidden_path(names):
    data = of_channels({name: CHANNELS[name] for name in names})
    priors = {name: PRIORS[name] for name in names if name in PRIORS}
    exact = over_all_paths(data, priors)
    assert_covers(log_evidence(data, 2, channel_priors=priors), exact)
    assert -VBHMM(2, channel_priors=priors, **UNIFORM).fit(data).free_energy_ < exact


def test_known_states_leave_only_the_paths_through_them():
    states = [[1, None, None, 1], [None, 0], [None]]
    data = with_side_data(of_channels(CHANNELS), SideData(states=states))
    exact = over_all_paths(data, PRIORS, known=[(0, 1), (3, 1), (5, 0)])
    assert_covers(log_evidence(data, 2, channel_priors=PRIORS), exact)


def test_many_sequences_whose_states_are_all_known_have_a_closed_form():
    symbols, states = np.random.default_rng(0).integers(2, size=(2, 60, 3))
    counts = np.ones((5, 2))
    for rows, entries in (4, states[:, 0]), (states[:, :-1], states[:, 1:]), (2 + states, symbols):
        np.add.at(counts, (rows, entries), 1)
    data = with_side_data(Sequences(symbols), SideData(states=states))
    assert_covers(log_evidence(data, 2), sum(map(oracles.log_beta, counts)))


def test_coarse_values_stand_for_their_intervals():
    values, seen = np.array([69.0, 70, 71]), np.array([9, 160, 31])
    data = Sequences.from_channels({"x": values}, "gaussian", counts=seen, lengths=[1, 1, 1])
    (mean, log_precision), step = np.mgrid[69.5:70.7:0.004, 0:4:0.004], 0.004
    sd = np.exp(-log_precision / 2)
    joint = stats.norm.logpdf(mean, 70, sd / 0.1**0.5) + log_precision
    joint += stats.gamma.logpdf(sd**-2, 0.5, scale=2 / 2**2)
    for value, count in zip(values, seen, strict=True):
        below, above = (stats.norm.cdf(value + side, mean, sd) for side in (-0.5, 0.5))
        joint += count * np.log(above - below + 1e-300)
    result = log_evidence(data, 1, channel_priors={"x": PRIORS["x"]})
    assert_covers(result, logsumexp(joint) + 2 * np.log(step))


@pytest.mark.parametrize("is_coarse", [False, True])
def test_the_gradients_are_those_of_the_prior_and_the_likelihood(is_coarse):
    rng = np.random.default_rng(0)
    coarse = {"x": rng.normal(70, 0.4, 200).round(), "n": rng.poisson(30, 200).round(-1)}
    data = of_channels(coarse if is_coarse else CHANNELS)
    emissions = Emissions.for_data(data).under(PRIORS)
    assert all(each.is_coarse == is_coarse for each in emissions.families[:2])
    prior = Counts(np.ones(2), np.ones((2, 2)), emissions.prior(np.ones((2, emissions.width))))
    target = Target(data, prior, emissions)
    at, steps = target.draw_prior(1, rng), 1e-5 * np.eye(target.dimension)
    here, up, down = (target.evaluate(at + each) for each in (0, steps, -steps))
    assert_allclose(here.prior_gradient[0], (up.log_prior - down.log_prior) / 2e-5, atol=1e-5)
    assert_allclose(here.gradient[0], (up.log_likelihood - down.log_likelihood) / 2e-5, atol=1e-4)


@pytest.mark.parametrize("side", [{"groups": ["u", "v", "u"]}, {"transition_covariates": DOSE}])
def test_what_one_plain_chain_leaves_out_is_named(side):
    plain = Sequences(CHANNELS["s"])
    with pytest.warns(UserWarning, match=f"{next(iter(side))} are left out"):
        result = log_evidence(with_side_data(plain, SideData(**side)), 2, n_particles=8)
    assert result == log_evidence(plain, 2, n_particles=8)


def test_a_prior_that_would_come_from_the_data_is_refused():
    data = of_channels(CHANNELS)
    with pytest.raises(ValueError, match="channel 'x' is gaussian, and its prior would take"):
        log_evidence(data, 2, channel_priors={"n": PRIORS["n"]})
    side = SideData(emission_covariates=DOSE)
    with pytest.raises(ValueError, match="cannot take emission_covariates"):
        log_evidence(with_side_data(data, side), 2, channel_priors=PRIORS)


def test_a_truth_of_numbers_has_no_expected_counts():
    with pytest.raises(ValueError, match="channel 'x' holds numbers, whose patterns cannot"):
        learning_coefficient(VBHMM(1).fit(of_channels(CHANNELS)).hmm_, 2, 1)
