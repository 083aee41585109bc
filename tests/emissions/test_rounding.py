"""A rounded value stands for its interval: against quadrature, and at each threshold."""

from itertools import pairwise, product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import logsumexp

from vbhmm import VBHMM, Sequences
from vbhmm.emissions.emissions import Emissions
from vbhmm.emissions.gaussian import Gaussian
from vbhmm.emissions.linear_gaussian import LinearGaussian
from vbhmm.emissions.units import pieces_for, standard_units, step_of_counts
from vbhmm.inference.trellis import Trellis
from vbhmm.optimize.descent import Descent
from vbhmm.optimize.objective import Objective
from vbhmm.optimize.priors import Priors
from vbhmm.optimize.steps import em_step
from vbhmm.priors import hyperpriors
from vbhmm.search import edits

# A truth in scipy's terms and in ours, and the step to which it is rounded.
TRUTHS = {
    "gaussian": (stats.norm(20.2, 0.4), [20.2, 0.4], 1),
    "student": (stats.t(4, 20.2, 0.5), [20.2, 0.5, 4], 1),
    "gamma": (stats.gamma(0.7, scale=2), [1.4, 2 * 0.7**0.5, 0.0], 1),
    "von-mises": (stats.vonmises(8, 0.3), [0.3, 8], np.pi / 4),
    "poisson": (stats.poisson(9), [9], 5),
    "negative-binomial": (stats.nbinom(6, 0.4), [9, 6], 5),
}


def rounded(kind, size, seed=0):
    truth, _, step = TRUTHS[kind]
    return (truth.rvs(size, random_state=seed) / step).round() * step + 0.0


def family_for(kind, values):
    data = Sequences.from_channels({"x": values}, kind)
    return Emissions.for_data(data).families[0]


@pytest.mark.parametrize("kind", TRUTHS)
def test_a_value_has_the_probability_of_its_interval(kind):
    truth, parameters, step = TRUTHS[kind]
    family, parameters = family_for(kind, values := rounded(kind, 500)), np.array([parameters])
    column = family.column(x := np.unique(values))
    below, above = truth.cdf(x - step / 2), truth.sf(x + step / 2)
    exact = np.log((1 - below - above) / step)
    assert_allclose(family.log_likelihoods(parameters, column)[0], exact, atol=0.01)
    assert_allclose(family.tails(parameters[0], column)[0], below, atol=1e-3)
    assert_allclose(family.tails(parameters[0], column)[1], above, atol=1e-3)
    slack = exact - family.hidden(column).log_weights(family.natural(parameters))[0]
    assert (slack > -1e-9).all() and (slack < 0.005).all()


@pytest.mark.parametrize("kind", [*TRUTHS, "joint"])
def test_what_a_value_adds_to_the_statistics_is_the_slope_of_its_weight(kind):
    rng = np.random.default_rng(0)
    family, column, parameters = _joint() if kind == "joint" else _single(kind)
    hidden, natural = family.hidden(column), family.natural(parameters)
    visits = rng.random((1, len(column.values)))
    slopes = [
        (visits * (hidden.log_weights(natural + h) - hidden.log_weights(natural - h))).sum() / 2e-5
        for h in 1e-5 * np.eye(family.width)
    ]
    assert_allclose(hidden.statistics(natural, visits)[0], slopes, rtol=1e-3, atol=1e-3)


def _single(kind):
    family = family_for(kind, values := rounded(kind, 500))
    return family, family.column(np.append(values[:20], np.nan)), np.array([TRUTHS[kind][1]])


def _joint():
    family = LinearGaussian.of([Gaussian(name, 0.0, 2.0, 1.0, n_pieces=16) for name in "ab"], ())
    values = np.array([*product([-1.0, 0, 1], [0.0, 1]), (np.nan, 1), (np.nan, np.nan)])
    column = family.gathered(
        [g.column(x) for g, x in zip(family.marginals, values.T, strict=True)], None
    )
    return family, column, np.array([[0.1, 0.7, 0.3, 0.8, 0.5]])


def test_correlated_channels_have_about_the_probability_of_their_box():
    family, column, parameters = _joint()
    truth = stats.multivariate_normal([0.1, 0.3], [[0.49, 0.28], [0.28, 0.64]], seed=0)
    boxes = [truth.cdf(x + 0.5, lower_limit=x - 0.5) for x in column.values[:-2]]
    exact = np.log([*boxes, np.diff(stats.norm.cdf([0.5, 1.5], 0.3, 0.8))[0], 1.0])
    assert_allclose(family.log_likelihoods(parameters, column)[0], exact, atol=0.02)
    slack = exact - family.hidden(column).log_weights(family.natural(parameters))[0]
    assert (slack > -1e-3).all() and (slack < 0.02).all()


def test_the_free_energy_bounds_the_evidence_of_the_intervals_closely():
    values = rounded("gaussian", 200)
    own = VBHMM(1).fit(Sequences.from_channels({"x": values}, "gaussian")).posterior_.parameters
    family, (weight, _, variance) = own.emissions.families[0], own.prior.emission[0]
    z, counts = np.unique((values - family.centre) / family.scale, return_counts=True)
    means, logs = np.linspace(-1, 2, 300)[:, None], np.linspace(-1.5, 2.5, 300)
    precision, half = np.exp(logs), 0.5 / family.scale
    joint = stats.gamma.logpdf(precision, 0.5, scale=2 / variance) + logs
    joint = joint + stats.norm.logpdf(means, 0, (weight * precision) ** -0.5)
    for value, count in zip(z, counts, strict=True):
        edges = (stats.norm.cdf(value + side, means, precision**-0.5) for side in (half, -half))
        joint += count * np.log(np.subtract(*edges) + 1e-300)
    evidence = logsumexp(joint) + np.log(3 / 299 * 4 / 299)
    assert 0 < own.free_energy - own.price + evidence < 1.5


@pytest.mark.parametrize("kind", [*TRUTHS, "joint"])
def test_no_step_raises_the_free_energy(kind):
    rng = np.random.default_rng(1)
    if kind == "joint":
        both = rng.multivariate_normal([0, 0], [[0.3, 0.25], [0.25, 0.3]], 200).round()
        data = Sequences.from_channels(dict(zip("ab", both.T, strict=True)), "gaussian")
    else:
        data = Sequences.from_channels({"x": rounded(kind, 200)}, kind)
    emissions, auto = (
        Emissions.for_data(data, "full"),
        dict.fromkeys(("start_prior", "transition_prior", "emission_prior"), "auto"),
    )
    objective = Priors.parse(emissions, start="learn", topology="full", **auto).objective(
        Objective, Trellis(data), 3
    )
    assert emissions.marginals[0].is_coarse
    pooled = objective.outcomes.sufficient_statistics(np.ones(200), objective.trellis.codes)
    starts = objective.pack_all([edits.random_counts(emissions, pooled, 3, rng) for _ in range(3)])
    descent, path = Descent(objective, starts, em_step, 0.0, 99), []
    for _ in range(30):
        descent.advance(1)
        path.append(descent.points.free_energy.copy())
    assert np.diff(path, axis=0).max() < 1e-4 and (path[-1] < path[0]).all()


def test_the_states_priors_are_the_best_of_all_combinations():
    rng = np.random.default_rng(0)
    prices = -np.log(rng.dirichlet(np.ones(4)))
    for evidence in rng.normal(0, 6, (20, 3, 4)):

        def net(common, places, evidence=evidence):
            paid = [-np.log(0.99) if p == common else prices[p] - np.log(0.01) for p in places]
            return evidence[range(3), places].sum() - sum(paid) - prices[common]

        places, price = hyperpriors.shared_by_most(evidence, prices)
        best = max(net(c, list(own)) for c, *own in product(range(4), repeat=4))
        assert evidence[range(3), places].sum() - price == pytest.approx(best)


def units(values):
    return standard_units(*(each.astype(float) for each in np.unique(values, return_counts=True)))


@pytest.mark.parametrize("seed", range(30))
def test_a_few_odd_values_hardly_change_the_units(seed):
    rng = np.random.default_rng(seed)
    exact = rng.normal(20, sd := rng.uniform(0.3, 5), size := rng.integers(300, 2000))
    numbers = 1, 2, size // 100, size // 100 + 1
    for values, code, number in product((exact, exact.round()), (0, -999.9, 20.37, 1e37), numbers):
        centre, scale, resolution = units(values)
        after = units(np.append(values, [code] * number))
        assert abs(after[0] - centre) <= max(sd / 10, resolution)
        if values is exact:
            assert 0.9 < after[1] / scale < 2 and after[2] < sd / 100
        else:
            assert after[2] == pytest.approx(1)


def test_differences_of_rounded_values_keep_their_resolution():
    prices = (1000 + np.random.default_rng(0).normal(0, 0.02, 5000).cumsum()).round(2)
    assert units(np.diff(prices))[2] == pytest.approx(0.01)


def test_estimates_do_not_jump_where_intervals_begin_to_be_cut():
    noise, found = np.random.default_rng(0).normal(size=1000), []
    for sd in np.arange(1.0, 2.2, 0.15):
        model = VBHMM(1).fit(Sequences.from_channels({"x": (sd * noise).round()}, "gaussian"))
        found.append((model.hmm_.emissions.families[0].is_coarse, model.hmm_.tables[0][0, 1] / sd))
    assert {is_coarse for is_coarse, _ in found} == {True, False}
    assert all(abs(one[1] - other[1]) < 0.04 for one, other in pairwise(found))


@pytest.mark.parametrize("ties", [0, 2, 10, 300])
def test_ties_alone_are_no_rounding(ties):
    values = np.append(np.random.default_rng(0).normal(100, 2, 400), np.zeros(ties))
    assert pieces_for(values, np.ones(len(values)), units(values)[2]) == 1


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("odd", [[], [7], [999] * 5])
def test_one_odd_count_does_not_change_their_step(seed, odd):
    rng = np.random.default_rng(seed)
    for rate in (0.01, 3, 40, 1e4, 1e7):
        values = np.append(rng.poisson(rate, 300), odd).astype(float)
        assert step_of_counts(values, np.ones(len(values))) == 1
    values = np.append((rng.poisson(80, 300) / 10).round() * 10, odd)
    assert step_of_counts(values, np.ones(len(values))) == 10


def test_one_angle_does_not_change_their_range():
    angles = np.random.default_rng(0).uniform(0, 2 * np.pi, 100)
    assert not family_for("von-mises", np.append(angles, -0.1)).has_negatives
    assert family_for("von-mises", np.append(angles - np.pi, 6.0)).has_negatives


def test_chance_seldom_makes_a_peak_among_many_finely_rounded_values():
    draws = (np.random.default_rng(seed).normal(0, 3, 60_000).round(2) for seed in range(40))
    assert sum(pieces_for(each, np.ones(len(each)), 0.01) > 1 for each in draws) <= 2
