"""Each family's free energy, against closed forms, enumeration, quadrature and hmmlearn."""

from itertools import product

import numpy as np
import oracles
import pytest
from hmmlearn.vhmm import VariationalGaussianHMM
from numpy.testing import assert_allclose
from scipy import integrate, special, stats

from vbhmm import VBHMM, Sequences
from vbhmm.emissions.emissions import Emissions
from vbhmm.emissions.gaussian import Gaussian
from vbhmm.inference.layout import Counts
from vbhmm.inference.trellis import Trellis
from vbhmm.optimize.lbfgs import LBFGS
from vbhmm.optimize.objective import Objective
from vbhmm.optimize.priors import Priors
from vbhmm.optimize.steps import em_step, extrapolated_step, newton_step

UNIT = {"start_prior": 1, "transition_prior": 1, "emission_prior": 1, "start": "learn"}
ROWS = {
    "categorical": [["a", "c", None, "b"], ["c", None], ["b"]],
    "poisson": [[0, 7, None, 3], [9, 7], [None]],
    "gaussian": [[-0.3, None, None, 0.4], [-3.1, -2.5], [1.2]],
}
CHOICES = [*([kind] for kind in ROWS), list(ROWS)]
COUNTS = [5, 2, 3]


def of_kinds(kinds, counts=COUNTS):
    channels = {kind: ROWS[kind] for kind in kinds}
    return Sequences.from_channels(channels, {kind: kind for kind in kinds}, counts=counts)


def objective_for(data, n_states, emissions=None):
    emissions = emissions or Emissions.for_data(data)
    prior = Priors.parse(emissions, **UNIT, topology="full").of_size(n_states)
    return Objective.plain(Trellis(data), emissions, prior)


def somewhere(kinds):
    """An objective, three posteriors at which its states differ, and the visits behind them."""
    data, rng = of_kinds(kinds), np.random.default_rng(0)
    objective = objective_for(data, 2)
    visits = rng.uniform(0, 4, (3, 2, objective.trellis.n_outcomes))
    emission = objective.outcomes.sufficient_statistics(
        visits, np.arange(objective.trellis.n_outcomes)
    )
    counts = Counts(rng.uniform(0, 4, (3, 2)), rng.uniform(0, 4, (3, 2, 2)), emission)
    return data, objective, objective.pack(counts), visits


def by_quadrature(channel, values, visits):
    """⟨log p(x)⟩ as a function of x, and the KL divergence, after so many visits to each value."""
    seen = [(x, n) for x, n in zip(values, visits, strict=True) if x is not None]
    x, n = (np.array(each) for each in zip(*seen, strict=True))
    if channel.kind == "categorical":
        counts = np.array([n[x == symbol].sum() for symbol in channel.alphabet])
        mean_log = oracles.mean_log(1 + counts)
        kl = oracles.log_beta(np.ones(3)) - oracles.log_beta(1 + counts) + counts @ mean_log
        return lambda value: mean_log[channel.alphabet.index(value)], kl
    if channel.kind == "poisson":
        grid = np.linspace(1e-9, 40, 4001)
        log_prior = stats.expon(scale=channel.typical).logpdf(grid) + np.log(grid[1] - grid[0])

        def log_p(value):
            return stats.poisson.logpmf(value, grid)
    else:
        # The mean in units of its own spread, and the log of the precision.
        centre = n @ x / n.sum()
        u, log_tau = np.meshgrid(np.linspace(-9, 9, 181), np.linspace(-12, 4, 321))
        sd = np.exp(-log_tau / 2)
        mean = centre + u * sd / np.sqrt(n.sum())
        log_prior = stats.norm.logpdf(mean, channel.centre, 10 * sd)
        log_prior += stats.gamma.logpdf(sd**-2, 0.5, scale=200 / channel.scale**2) + log_tau
        log_prior += np.log(0.1 * sd / np.sqrt(n.sum()) * 0.05)

        def log_p(value):
            return stats.norm.logpdf(value, mean, sd) - (channel.resolution / sd) ** 2 / 24

    log_likelihood = sum(count * log_p(value) for value, count in seen)
    log_evidence = special.logsumexp(log_prior + log_likelihood)
    posterior = np.exp(log_prior + log_likelihood - log_evidence)
    kl = (posterior * log_likelihood).sum() - log_evidence
    return lambda value: (posterior * log_p(value)).sum(), kl


@pytest.mark.parametrize("kinds", CHOICES, ids="+".join)
def test_the_free_energy_is_that_of_enumerated_paths_and_integrated_parameters(kinds):
    data, objective, counts, visits = somewhere(kinds)
    columns, total = objective.trellis.outcomes.columns, 0.0
    outcomes = list(zip(*(each.objects() for each in columns), strict=True))
    emission = np.zeros((2, len(outcomes)))
    for (place, channel), state in product(enumerate(objective.emissions.families), range(2)):
        values = [each[place] for each in outcomes]
        mean_log, kl = by_quadrature(channel, values, visits[0, state])
        emission[state] += [0.0 if x is None else mean_log(x) for x in values]
        total += kl
    start, transition, _ = objective.unpack(counts[0])
    for row in (start, *transition):
        total += row @ oracles.mean_log(1 + row) - oracles.log_beta(1 + row)
    logs, expected = (oracles.mean_log(1 + start), oracles.mean_log(1 + transition), emission), 0
    for row, count in zip(data, data.counts, strict=True):
        coded = [outcomes.index(x) if x in outcomes else None for x in row]
        weight, mean, _ = oracles.count_moments(coded, *logs)
        expected, total = expected + count * mean, total - count * weight
    points = objective.evaluate(counts)
    assert_allclose(points.free_energy[0], total, rtol=1e-8)
    assert_allclose(points.expected[0, :6], expected[:6], atol=1e-7)
    sufficient_statistics = objective.outcomes.sufficient_statistics
    emitted = sufficient_statistics(expected[6:].reshape(2, -1), np.arange(len(outcomes)))
    assert_allclose(points.expected[0, 6:], emitted.ravel(), atol=1e-6)


def one_state(channel, values):
    """The log evidence, from the textbook's predictive distributions."""
    total = 0.0
    for place, value in enumerate(values):
        past = np.array(values[:place])
        if channel.kind == "categorical":
            total += np.log((1 + np.sum(past == value)) / (3 + place)) if place else -np.log(3)
        elif channel.kind == "poisson":
            rate = 1 / channel.typical + place
            total += stats.nbinom(1 + past.sum(), rate / (rate + 1)).logpmf(value)
        else:
            n, centred = 0.01 + place, past - channel.centre
            squares = 0.01 * channel.scale**2 + centred @ centred - centred.sum() ** 2 / n
            width = np.sqrt(squares / (1 + place) * (n + 1) / n)
            total += stats.t(1 + place, channel.centre + centred.sum() / n, width).logpdf(value)
    return total


@pytest.mark.parametrize("kinds", CHOICES, ids="+".join)
def test_one_state_has_a_closed_form(kinds):
    data = of_kinds(kinds, counts=None)
    emissions = Emissions.for_data(data)
    emissions = Emissions(
        [
            Gaussian(c.name, c.centre, c.scale, 0) if c.kind == "gaussian" else c
            for c in emissions.families
        ]
    )
    objective = objective_for(data, 1, emissions)
    reached = objective.evaluate(objective.evaluate(np.zeros((1, objective.size))).expected)
    observed = ([x for row in ROWS[kind] for x in row if x is not None] for kind in kinds)
    exact = sum(map(one_state, emissions.families, observed))
    assert_allclose(reached.free_energy, -exact, rtol=1e-10)


def test_a_rounded_measurement_bounds_the_probability_of_its_interval():
    channel = Gaussian("x", centre=1.0, scale=2.0, resolution=0.5)
    statistics, log_base = channel.statistics(channel.column(np.array([3.0])))
    found = channel.natural(np.array([[2.0, 0.7]])) @ statistics[0] + log_base
    mean_log = integrate.quad(stats.norm(2, 0.7).logpdf, 2.75, 3.25)[0] / 0.5
    assert_allclose(found, mean_log)


@pytest.mark.parametrize("length", [40, 20_000])
def test_the_gaussian_bound_is_that_of_hmmlearn(length):
    """The longer takes the compiled recursion, and its far values have weights below e⁻¹⁰⁰⁰."""
    rng = np.random.default_rng(0)
    states = np.repeat(rng.integers(3, size=length // 5), 5)
    values = rng.normal(np.array([-1.0, 0.0, 1.0])[states], np.array([0.02, 0.3, 0.5])[states])
    data = Sequences.from_channels({"x": values}, {"x": "gaussian"})
    objective = objective_for(data, 3, Emissions([Gaussian("x", 0.0, 1.0, 0.0)]))
    statistics = np.eye(3)[states].T @ np.vander(values, 3, increasing=True)
    counts = Counts(rng.random(3), length * rng.random((3, 3)) / 5, statistics)

    n, total, squares = statistics.T
    peer = VariationalGaussianHMM(3, covariance_type="full", n_iter=1, init_params="")
    peer.startprob_prior_, peer.startprob_posterior_ = np.ones(3), 1 + counts.start
    peer.transmat_prior_, peer.transmat_posterior_ = np.ones((3, 3)), 1 + counts.transition
    peer.beta_prior_, peer.beta_posterior_ = np.full(3, 0.01), 0.01 + n
    peer.means_prior_, peer.means_posterior_ = np.zeros((3, 1)), (total / (0.01 + n))[:, None]
    peer.dof_prior_, peer.dof_posterior_ = np.ones(3), 1 + n
    peer.scale_prior_ = np.full((3, 1, 1), 0.01)
    peer.scale_posterior_ = (0.01 + squares - total**2 / (0.01 + n))[:, None, None]
    peer.covars_ = peer.scale_posterior_ / peer.dof_posterior_[:, None, None]
    # hmmlearn leaves the density's constant out.
    bound = peer.fit(values[:, None]).monitor_.history[0] - length * np.log(2 * np.pi) / 2
    points = objective.evaluate(objective.pack(counts)[None])
    assert_allclose(objective.free_energy(counts), points.free_energy[0], rtol=1e-12)
    assert_allclose(-points.free_energy[0], bound, rtol=1e-9)
    assert_allclose(1 + objective.unpack(points.expected[0]).transition, peer.transmat_posterior_)


@pytest.mark.parametrize("kinds", CHOICES, ids="+".join)
def test_the_curvature_is_the_derivative_of_an_em_step(kinds):
    _, objective, counts, _ = somewhere(kinds)
    covariance, root = (each[0] for each in objective.curvature(counts[:1]))
    nudge = 1e-5 * np.eye(objective.size)
    above, below = (objective.evaluate(counts[0] + side * nudge).expected for side in (1, -1))
    assert_allclose(covariance @ root @ root.T, (above - below).T / 2e-5, atol=1e-6)


@pytest.mark.parametrize("step", [em_step, extrapolated_step, newton_step, LBFGS])
def test_every_step_descends_to_a_fixed_point(step):
    _, objective, counts, _ = somewhere(list(ROWS))
    points, stride, lbfgs = objective.evaluate(counts), np.full(3, 10.0), LBFGS(objective, 3)
    for _ in range(100 if step is em_step else 25):
        before = points.free_energy
        if step is LBFGS:
            points, _ = lbfgs.step(points, np.arange(3))
        else:
            points, stride, _ = step(objective, points, stride)
        assert (points.free_energy <= before + 1e-9).all()
    assert_allclose(points.expected, points.counts, atol=1e-4)


@pytest.mark.parametrize("contrast", [0.1, 5.0])
def test_twins_share_out_their_parent_and_an_empty_one_too(contrast):
    _, objective, counts, _ = somewhere(list(ROWS))
    for parent in (objective.unpack(counts[0]).emission[0], np.zeros(objective.emissions.width)):
        twins = objective.emissions.split(parent, contrast, np.random.default_rng(0))
        assert_allclose(twins.sum(axis=0), parent, atol=1e-12)
        assert np.allclose(*twins) == (not parent.any())


def test_a_fit_reports_the_free_energy_of_its_posterior():
    data = of_kinds(list(ROWS))
    found = VBHMM(2).fit(data).posterior_.parameters
    objective = Objective.plain(Trellis(data), found.emissions, found.prior)
    counts = Counts(*map(np.subtract, found.posterior, found.prior))
    assert_allclose(objective.free_energy(counts) + found.price, found.free_energy)
