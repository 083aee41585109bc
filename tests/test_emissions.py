"""The learner works through the emission interface, with families that it has never seen."""

import numpy as np
import oracles
import pytest
from numpy.testing import assert_allclose
from other_families import Gaussian, Poisson
from scipy import stats

from vbhmm import HMM, Sequences
from vbhmm.emissions.symbols import Symbols
from vbhmm.inference.trellis import Trellis
from vbhmm.learning.descent import finish
from vbhmm.learning.objective import Objective
from vbhmm.learning.priors import Priors
from vbhmm.learning.search.sizes import Search
from vbhmm.learning.steps import em_step, extrapolated_step, newton_step

UNIT = {"start_prior": 1, "transition_prior": 1, "emission_prior": 1, "start": "learn"}
ROWS = {
    Symbols: [[0, 2, None, 1], [2, 2], [1]],
    Poisson: [[0, 7, None, 3], [9, 7], [1]],
    Gaussian: [[-0.3, -2.5, None, 0.4], [-3.1, -2.5], [1.2]],
}


def priors_for(kind, data):
    return Priors.parse(kind(data.alphabet), **UNIT, topology="full")


def somewhere(kind, n_states=2):
    """An objective, and three posteriors at which its states differ."""
    data, rng = Sequences(ROWS[kind], counts=[5, 2, 3]), np.random.default_rng(0)
    priors = priors_for(kind, data)
    objective = Objective(Trellis(data), priors.family, priors.of_size(n_states))
    visits = rng.uniform(0, 4, (3, n_states, len(data.alphabet)))
    counts = objective.unpack(rng.uniform(0, 4, (3, objective.size)))
    emission = priors.family.tally(visits, np.arange(len(data.alphabet)))
    return data, objective, objective.pack(counts._replace(emission=emission))


def predictive(kind, past):
    """Of the next observation in a model of one state, from the textbook."""
    n, total, squares = 1 + len(past), sum(past), 1 + sum(x * x for x in past)
    if kind is Poisson:
        return stats.nbinom(1 + total, n / (n + 1)).logpmf
    return stats.t(n + 1, total / n, np.sqrt((squares - total**2 / n) / n)).logpdf


@pytest.mark.parametrize("kind", [Poisson, Gaussian])
def test_one_state_has_a_closed_form(kind):
    data, values = Sequences(ROWS[kind]), [x for row in ROWS[kind] for x in row if x is not None]
    priors = priors_for(kind, data)
    objective = Objective(Trellis(data), priors.family, priors.of_size(1))
    exact = sum(predictive(kind, values[:place])(x) for place, x in enumerate(values))
    assert_allclose(finish(objective, objective.prior, 10, 1e-9).free_energy, -exact, rtol=1e-12)


@pytest.mark.parametrize("kind", ROWS)
def test_the_statistics_are_those_of_enumerated_paths(kind):
    data, objective, counts = somewhere(kind)
    family, points = objective.family, objective.evaluate(counts)
    start, transition, natural = objective.unpack(
        objective.conjugate.mean_natural_and_kl(counts[0])[0]
    )
    logs, expected, total = (start, transition, family.log_weights(natural)[:, :-1]), 0, 0
    for row, count in zip(data, data.counts, strict=True):
        coded = [None if x is None else data.alphabet.index(x) for x in row]
        weight, mean, _ = oracles.count_moments(coded, *logs)
        expected, total = expected + count * mean, total + count * weight
    features = np.eye(3) if kind is Symbols else np.vander(data.alphabet, family.width, True)
    emitted = expected[6:].reshape(2, -1) @ features
    assert_allclose(points.expected[0], [*expected[:6], *emitted.ravel()], atol=1e-12)
    assert_allclose(points.free_energy[0], objective.kl(counts[0]) - total)


@pytest.mark.parametrize("kind", ROWS)
def test_the_curvature_is_the_derivative_of_an_em_step(kind):
    _, objective, counts = somewhere(kind)
    covariance, root = (each[0] for each in objective.curvature(counts[:1]))
    nudge = 1e-5 * np.eye(objective.size)
    above, below = (objective.evaluate(counts[0] + side * nudge).expected for side in (1, -1))
    assert_allclose(covariance @ root @ root.T, (above - below).T / 2e-5, atol=1e-6)


@pytest.mark.parametrize("step", [em_step, extrapolated_step, newton_step])
@pytest.mark.parametrize("kind", [Poisson, Gaussian])
def test_every_step_descends_to_a_fixed_point(kind, step):
    _, objective, counts = somewhere(kind)
    points, stride = objective.evaluate(counts), np.full(3, 10.0)
    for _ in range(150 if step is em_step else 25):
        before = points.free_energy
        points, stride, _ = step(objective, points, stride)
        assert (points.free_energy <= before + 1e-9).all()
    assert_allclose(points.expected, points.counts, atol=1e-4)


@pytest.mark.parametrize(("kind", "means"), [(Poisson, [1, 6, 15]), (Gaussian, [-6, -2, 3])])
def test_the_blind_search_finds_the_size_and_the_states(kind, means):
    rng, means = np.random.default_rng(0), np.array(means)
    chain = HMM(np.full(3, 1 / 3), 0.7 * np.eye(3) + 0.1, np.ones((3, 1)))
    centres = means[chain.sample_paths(150, 10, rng)[1]]
    data = Sequences(rng.poisson(centres) if kind is Poisson else rng.normal(centres))
    search = Search(Trellis(data), priors_for(kind, data), rng)
    search.choose(max_states=6)
    assert search.lowest_size() == 3
    n, total = search.best[3].counts.emission.T[:2]
    assert_allclose(np.sort(total / n), means, atol=0.5)
