"""Priors that the data choose: what the choice costs, and that the free energy stays a bound."""

from itertools import product

import numpy as np
import oracles
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import logsumexp

from vbhmm import HMM, VBHMM, Sequences, load
from vbhmm.emissions.emissions import Emissions
from vbhmm.inference.trellis import Trellis
from vbhmm.optimize.objective import Objective
from vbhmm.optimize.priors import PRIOR_NAMES, Priors
from vbhmm.priors import hyperpriors
from vbhmm.search import edits

AUTO = dict.fromkeys(PRIOR_NAMES, "auto")
VALUES = np.array([0.03, 0.1, 0.3, 1, 3, 10])


def chances(usual, share):
    """As docs/models.md gives them."""
    steps = np.abs(np.arange(6) - usual)
    others = np.array([1 / step**2 if step else 0 for step in steps])
    return share * (steps == 0) + (1 - share) * others / others.sum()


def log_evidence(counts, prior):
    pairs = zip(np.atleast_2d(counts), np.atleast_2d(prior + 0 * counts), strict=True)
    return sum(oracles.log_beta(n + a) - oracles.log_beta(a) for n, a in pairs)


@pytest.mark.parametrize("seed", range(4))
def test_each_choice_is_the_best_of_all_with_its_price(seed):
    rng = np.random.default_rng(seed)
    counts = 200 * np.array([rng.dirichlet(np.full(3, 10 ** rng.uniform(-2, 1))) for _ in range(3)])
    wide = np.hstack([counts, rng.poisson(counts.repeat(6, axis=1) / 50)])  # for the whole grid
    top = np.log(chances(3, 0.5))

    by_pair = {
        (s, m): log_evidence(counts, np.where(np.eye(3), VALUES[s], VALUES[m])) + top[s] + top[m]
        for s, m in product(range(6), repeat=2)
    }
    prior, price = hyperpriors.for_transitions(counts, counts >= 0, 0.0)
    assert_allclose(log_evidence(counts, prior) - price, max(by_pair.values()))

    by_rows = (
        log_evidence(wide, VALUES[rows, None])
        + top[common]
        + np.log(chances(common, 0.8))[rows].sum()
        for common, *rows in product(range(6), repeat=4)
    )
    prior, price = hyperpriors.for_each_row(wide, wide >= 0, 0.0, None)
    assert_allclose(log_evidence(wide, prior) - price, max(by_rows))


def test_the_free_energy_bounds_the_evidence_of_a_prior_that_is_drawn_from_the_grid():
    counts = np.array([40, 9, 3, 1, 1, *[0.0] * 13])
    data = Sequences([[symbol] for symbol in range(18)], counts)
    each = np.array([log_evidence(counts, value) for value in VALUES])
    joint = (
        each
        + np.log([chances(common, 0.8) for common in range(6)])
        + np.log(chances(3, 0.5))[:, None]
    )
    model, plain = VBHMM(1).fit(data), VBHMM(1, emission_prior=1).fit(data)
    assert_allclose(model.free_energy_, -joint.max())
    assert -logsumexp(joint) < model.free_energy_ < -logsumexp(joint) + 2
    assert_allclose(plain.auto_gain_, joint.max() - each[3])


def test_every_grid_has_probabilities_that_sum_to_one():
    grids = [hyperpriors.Grid.around(np.logspace(-3, 3, size), 1.0) for size in (2, 7, 60)]
    assert_allclose([np.exp(-grid.prices).sum() for grid in grids], 1)


def test_the_scales_are_those_of_the_best_student_and_negative_binomial_predictions():
    rng = np.random.default_rng(0)
    values = {"x": rng.normal(3, 2, 40), "n": rng.poisson(7, 40)}
    found = (
        VBHMM(1)
        .fit(Sequences.from_channels(values, {"x": "gaussian", "n": "poisson"}))
        .posterior_.parameters
    )
    (gaussian, _), (weight, _, variance, rate, shape) = (
        found.emissions.families,
        found.prior.emission[0],
    )
    z, total = (values["x"] - gaussian.centre) / gaussian.scale, 0.0
    for step in range(40):
        past, n = z[:step], weight + step
        width = np.sqrt((variance + past @ past - past.sum() ** 2 / n) / (1 + step) * (n + 1) / n)
        total += stats.t(1 + step, past.sum() / n, width).logpdf(z[step]) - np.log(gaussian.scale)
        events = stats.nbinom(shape + values["n"][:step].sum(), (rate + step) / (rate + step + 1))
        total += events.logpmf(values["n"][step])
    assert found.price > 2 * np.log(2)
    assert_allclose(found.free_energy, found.price - total, atol=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_em_never_rises_though_the_prior_changes_on_the_way(seed):
    rng, states = np.random.default_rng(seed), np.arange(200) // 20 % 3
    values = {
        "x": rng.normal(30 * states),
        "n": rng.poisson(10.0**states),
        "s": states + rng.integers(2, size=200),
    }
    data = Sequences.from_channels(values, {"n": "poisson"})
    priors = Priors.parse(Emissions.for_data(data), **AUTO, start="learn", topology="full")
    objective = priors.objective(Objective, Trellis(data), 3)
    pooled = objective.unpack(
        objective.evaluate(np.zeros((1, objective.size))).expected[0]
    ).emission.sum(0)
    points = objective.evaluate(
        objective.pack(edits.random_counts(priors.emissions, pooled, 3, rng))[None]
    )
    prices = {priors.chosen(objective.unpack(points.counts[0]))[1]}
    for _ in range(40):
        before, points = points.free_energy, objective.evaluate(points.expected)
        assert points.free_energy <= before + 1e-7
        prices.add(priors.chosen(objective.unpack(points.counts[0]))[1])
    assert len(prices) > 1


def test_staying_is_priced_apart_from_moving_and_the_choice_is_saved(tmp_path):
    truth = HMM(
        np.full(4, 0.25),
        0.97 * np.eye(4) + 0.03 * np.roll(np.eye(4), 1, 1),
        0.01 + 0.96 * np.eye(4),
    )
    model = VBHMM(4, effort=0).fit(truth.sample(20, 100, 0))
    prior = np.array(model.priors_["transition_prior"])
    assert prior.diagonal().min() >= 3 and prior[~np.eye(4, dtype=bool)].max() <= 0.3
    model.save(tmp_path / "model.json")
    assert load(tmp_path / "model.json").priors_ == model.priors_


def zipf(n_symbols):
    weights = 1 / np.arange(1, n_symbols + 1)
    return weights / weights.sum()


@pytest.mark.parametrize("n_symbols", [100, 300, 1000])
def test_independent_words_need_one_state(n_symbols):
    words = np.random.default_rng(0).choice(n_symbols, (200, 20), p=zipf(n_symbols))
    assert VBHMM().fit(words).n_states_ == 1


def test_each_class_of_words_keeps_its_own_spread():
    """A few words make up one class, and thousands another, as in tagged text."""
    rng, sizes = np.random.default_rng(0), (4, 30, 4000)
    moves = [[0.1, 0.3, 0.6], [0.2, 0.1, 0.7], [0.3, 0.4, 0.3]]
    tags = HMM(np.full(3, 1 / 3), moves, np.eye(3)).sample_paths(500, 12, rng)[1]
    words = np.choose(
        tags, [rng.choice(size, tags.shape, p=zipf(size)) + 10 * size for size in sizes]
    )
    emission = VBHMM().fit(words, states=tags).emission_table()
    assert_allclose(emission.loc[0, 40], np.mean(words[tags == 0] == 40), atol=0.005)
    assert_allclose(emission.loc[1, 300], np.mean(words[tags == 1] == 300), atol=0.005)
