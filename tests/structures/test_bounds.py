"""The free energy of each structure bounds its evidence, which quadrature or enumeration gives."""

from itertools import pairwise, product

import numpy as np
import pytest
from made import as_data, lingering
from scipy import stats
from scipy.special import betaln, gammaln, logsumexp

from vbhmm import VBHMM
from vbhmm.posterior.stays import sub_state_table

FLAT = {"transition_prior": 1.0, "start_prior": 1.0, "tol": 1e-6}
LOG_SPREADS = np.linspace(-6, 6, 241)  # of σ; 1/σ² is gamma with the shape ½ and the rate 0.03²/2
SPREADS = np.exp(LOG_SPREADS)
OF_SPREADS = stats.gamma(0.5, scale=2 / 0.03**2).logpdf(SPREADS**-2) + np.log(2 * 0.05 / SPREADS**2)


def gap(model, log_evidence):
    """By how much F̄, without the price of any choice, lies above minus the log evidence."""
    return model.free_energy_ - model.posterior_.parameters.price + log_evidence


def standard(model, values):
    """Return the values in standard units, the log of that change, and the prior's κ and v."""
    own = model.posterior_.parameters
    family, prior = own.emissions.marginals[0].base, own.prior.emission[0]
    return (
        (values - family.centre) / family.scale,
        -values.size * np.log(family.scale),
        prior[-3],
        prior[-1],
    )


def over_precision(z, covariance, variance):
    """Return log p(z), if z ~ N(0, covariance(1/τ)) and τ has the prior of a Gaussian state."""
    logs = np.linspace(-4, 9, 131)
    given = [stats.multivariate_normal.logpdf(z, cov=covariance(np.exp(-each))) for each in logs]
    return logsumexp(
        given + stats.gamma(0.5, scale=2 / variance).logpdf(np.exp(logs)) + logs
    ) + np.log(0.1)


@pytest.mark.parametrize("name", ["subjects", "trend", "cycle"])
def test_shared_effects_on_measurements(name):
    time, rng = np.arange(24), np.random.default_rng(0)
    design = {
        "subjects": np.eye(6).repeat(4, axis=0),
        "trend": np.sqrt(3) * (2 * time[:, None] / 23 - 1),
        "cycle": np.sqrt(2) * np.column_stack([f(2 * np.pi * time / 3) for f in (np.cos, np.sin)]),
    }[name]
    values = design @ rng.normal(1, 1, design.shape[1]) + rng.normal(0, 0.5, 24)
    model = VBHMM(1, structure={name: {"subjects": "levels", "trend": 1, "cycle": 3}[name]}, **FLAT)
    model.fit(as_data(values.reshape(6 if name == "subjects" else 1, -1)))
    z, units, weight, variance = standard(model, values)
    given = [
        over_precision(
            z, lambda v, s=s: v * (np.eye(24) + 1 / weight) + s**2 * design @ design.T, variance
        )
        for s in SPREADS[40:180:4]
    ]
    # Most of the gap is that the mean of the subjects is taken to be independent of the state's.
    assert 0 < gap(model, logsumexp(given + OF_SPREADS[40:180:4]) + np.log(4) + units) < 2.5


def test_subjects_levels_on_counts():
    rng = np.random.default_rng(0)
    counts = rng.poisson(6 * np.exp(rng.normal(0, 0.7, (8, 1))), (8, 5))
    model = VBHMM(1, structure={"subjects": "levels"}, **FLAT).fit(as_data(counts, "poisson"))
    rate = model.posterior_.parameters.prior.emission[0, 0]
    logs = np.linspace(-4, 7, 1101)  # of a subject's rate, and of the state's
    by_subject = stats.poisson(np.exp(logs)[:, None, None]).logpmf(counts).sum(axis=2)
    of_state = stats.expon(scale=1 / rate).logpdf(np.exp(logs[::5])) + logs[::5] + np.log(0.05)
    given = []
    for spread in SPREADS[60:170:2]:
        around = stats.norm(logs[::5, None], spread).pdf(logs) * 0.01
        given.append(logsumexp(np.log(around @ np.exp(by_subject) + 1e-300).sum(axis=1) + of_state))
    assert 0 < gap(model, logsumexp(given + OF_SPREADS[60:170:2]) + np.log(2)) < 2.5


def test_subjects_pace():
    """With the states known, the counts of stays and moves are all that the chain sees."""
    rng = np.random.default_rng(0)
    switches = rng.random((10, 39)) < rng.uniform(0.03, 0.6, (10, 1))
    states = np.pad(switches, ((0, 0), (1, 0))).cumsum(axis=1) % 2
    model = VBHMM(2, structure={"subjects": "pace"}, emission_prior=1.0, start="first", **FLAT)
    model.fit([["a"] * 40] * 10, states=states.tolist())
    odds, u = np.linspace(-5, 3, 41), np.linspace(-9, 9, 181)

    def of_state(k):
        here, total = states[:, :-1] == k, odds[:, None, None] + u[:, None]
        return (here & switches).sum(1) * total - here.sum(1) * np.log1p(np.exp(total))

    both = np.exp(of_state(0)[:, None] + of_state(1))
    prior = stats.logistic.logpdf(odds) + np.log(0.2)
    given = [
        logsumexp(np.log(stats.norm(0, s).pdf(u) * 0.1 @ both).sum(axis=2) + prior + prior[:, None])
        for s in SPREADS[80:170:2]
    ]
    assert 0 < gap(model, logsumexp(given + OF_SPREADS[80:170:2]) + np.log(2)) < 2.5


@pytest.mark.parametrize("phi", [-0.5, 0.7])
def test_autoregressive_noise(phi):
    values = lingering((1, 40), np.random.default_rng(0), phi)[0]
    model = VBHMM(1, structure={"autocorrelation": 1}, **FLAT).fit(values)
    z, units, weight, variance = standard(model, values)
    phis, logs = np.linspace(-1.5, 1.5, 151)[:, None], np.linspace(-8, 3, 111)
    # Given φ and ρ, it is a regression of the innovations on one column.
    y, x, rho = z[1:] - phis * z[:-1], 1 - phis, np.exp(logs)
    precision = weight + 39 * x**2 + rho
    left = (
        (y**2).sum(1)[:, None]
        + rho * z[0] ** 2
        - (x * y.sum(1)[:, None] + rho * z[0]) ** 2 / precision
    )
    given = gammaln(20.5) - gammaln(0.5) + np.log(variance) / 2 - 20.5 * np.log(variance + left)
    given += np.log(weight * rho / precision) / 2 - 20 * np.log(np.pi)
    prior = stats.norm.logpdf(phis) - rho + logs + np.log(0.02 * 0.1)
    assert 0 < gap(model, logsumexp(given + prior) + units) < 2.0


def normal_evidence(groups, weight, variance):
    """Of groups of values with one precision, and a mean each."""
    n = sum(map(len, groups))
    left = sum(each @ each - each.sum() ** 2 / (weight + len(each)) for each in groups)
    shrinkage = sum(np.log(weight / (weight + len(each))) for each in groups) / 2
    of_precision = gammaln((n + 1) / 2) - gammaln(0.5) - (n + 1) / 2 * np.log(variance + left)
    return shrinkage + of_precision + np.log(variance) / 2 - n / 2 * np.log(np.pi)


TWO_HEAPS = np.array([0.11, -0.32, 0.23, 0.052, 5.1, 4.83, 5.42, 5.07, -0.13, 4.9])


def test_shapes():
    model = VBHMM(1, structure={"shapes": 2}, **FLAT).fit(TWO_HEAPS)
    z, units, *prior = standard(model, TWO_HEAPS)
    given = [
        sum(normal_evidence([z[np.equal(parts, c)]], *prior) for c in (0, 1))
        + betaln(0.5 + sum(parts), 10.5 - sum(parts))
        - betaln(0.5, 0.5)
        for parts in product((0, 1), repeat=10)
    ]
    # VB keeps to one of the two orders of the parts.
    assert gap(model, logsumexp(given) + units) == pytest.approx(np.log(2), abs=0.05)


def test_a_tied_covariance():
    model = VBHMM(2, covariance="tied", **FLAT).fit(TWO_HEAPS)
    z, units, *prior = standard(model, TWO_HEAPS)

    def of_path(path):
        moves = np.bincount(2 * path[:-1] + path[1:], minlength=4).reshape(2, 2)
        of_chain = betaln(*(1 + moves.T)).sum() - np.log(2)
        return of_chain + normal_evidence([z[path == k] for k in (0, 1)], *prior)

    given = [of_path(np.array(path)) for path in product((0, 1), repeat=10)]
    assert gap(model, logsumexp(given) + units) == pytest.approx(np.log(2), abs=0.05)


def test_durations():
    """The evidence is a mean over draws from the prior, with the states known."""
    states = np.repeat([0, 1, 0, 1, 0, 1], [3, 2, 3, 3, 2, 2])
    model = VBHMM(2, structure={"durations": 2}, emission_prior=1.0, **FLAT)
    model.fit(["a"] * 15, states=states.tolist())
    assert sub_state_table(model.posterior_.parameters).shape == (5, 4)
    rng, n = np.random.default_rng(0), 200_000
    (first, entry, advance), leave = rng.beta(0.5, 0.5, (3, 2, n)), rng.random((2, n))
    early, late = first[0] / 2, (1 - first[0]) / 2
    for before, state in pairwise(states):
        if before == state:
            early, late = (
                early * (1 - advance[state]),
                early * advance[state] + late * (1 - leave[state]),
            )
        else:
            early, late = late * leave[before] * np.array([entry[state], 1 - entry[state]])
    assert 0 < gap(model, np.log((early + late).mean())) < 4.0
