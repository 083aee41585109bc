from itertools import product

import numpy as np
import oracles
import pytest
from numpy.testing import assert_allclose

from vbhmm import HMM, Sequences, log_evidence
from vbhmm.emissions.categorical import with_blank
from vbhmm.emissions.emissions import Emissions
from vbhmm.evidence import tempering
from vbhmm.evidence.target import Target
from vbhmm.inference.layout import Counts
from vbhmm.inference.scores import counts_by_sequence
from vbhmm.inference.trellis import Trellis
from vbhmm.inference.weights import Weights
from vbhmm.optimize.priors import Priors
from vbhmm.replication.experiments.predictive import averaged_probabilities, maximum_likelihood
from vbhmm.replication.experiments.quadrature import complexity

TWO = HMM([1, 0], [[0.7, 0.3], [0.4, 0.6]], [[0.9, 0.1], [0.2, 0.8]])
UNIFORM = {"transition_prior": 1, "emission_prior": 1, "start": "first"}
TINY = [[0, 0, 1], [1, None, 1], [0, 1]]


def prior_for(n_states, n_symbols, **arguments):
    defaults = {
        "start_prior": 1,
        "transition_prior": 1,
        "emission_prior": 1,
        "start": "learn",
        "topology": "full",
    }
    return Priors.parse(Emissions.of_symbols(range(n_symbols)), **defaults | arguments).of_size(
        n_states
    )


def assert_covers(result, exact):
    assert result.reliable, result.doubts
    assert abs(result.value - exact) < 3 * result.standard_error < 0.9


def test_counts_by_sequence_match_enumeration():
    logs = Counts(
        *(np.random.default_rng(0).normal(size=(1, *shape)) for shape in ((2,), (2, 2), (2, 2)))
    )
    given = Weights(logs.start, logs.transition, with_blank(logs.emission))
    weights, counts = counts_by_sequence(Trellis(Sequences(TINY), share=False), given)
    for lane, row in enumerate(TINY):
        weight, mean, _ = oracles.count_moments(row, *(part[0] for part in logs))
        assert_allclose([weights[0, lane], *counts[0, :, lane]], [weight, *mean], atol=1e-12)


@pytest.mark.parametrize(
    "data", [Sequences([[0, 1, 1], [2]], counts=[1e6, 30]), Sequences([0, 1, 1, 2] * 200)]
)
@pytest.mark.slow
def test_one_state_has_a_closed_form(data):
    totals = np.bincount(data.codes, np.repeat(data.counts, data.lengths))
    exact = oracles.log_beta(totals + 1) - oracles.log_beta(np.ones(3))
    assert_covers(log_evidence(data, 1, n_particles=512), exact)


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"transition_prior": 0.01, "emission_prior": 0.2},
        {"start": "first", "topology": "left-to-right"},
        {"transition_prior": [[0, 2], [1, 0.3]], "emission_prior": [[1, 2], [3, 0.5]]},
    ],
)
def test_tiny_data_against_every_hidden_path(arguments):
    assert_covers(
        log_evidence(TINY, 2, **arguments), oracles.log_evidence(TINY, prior_for(2, 2, **arguments))
    )


def figure_1(n, **options):
    truth = HMM([1], [[1]], [[0.4, 0.6]])
    data = truth.expected_counts(n, 4)
    result = log_evidence(data, 2, topology="left-to-right", **UNIFORM, **options)
    return result, data.counts @ truth.log_prob(data) - complexity(n)


@pytest.mark.parametrize("n", [1e2, 1e5, 1e8])
def test_a_singular_model_against_quadrature(n):
    assert_covers(*figure_1(n))


@pytest.mark.slow
def test_intervals_cover_the_exact_value_in_34_of_40_seeds():
    exact = oracles.log_evidence(TINY, prior_for(2, 2))
    results = [log_evidence(TINY, 2, random_state=seed) for seed in range(40)]
    assert sum(abs(each.value - exact) <= 1.96 * each.standard_error for each in results) >= 34


@pytest.mark.slow
def test_a_regular_model_has_slope_d_over_2():
    excess, errors = [], []
    for n in (1e4, 1e8):
        data = TWO.expected_counts(n, 4)
        result = log_evidence(data, 2, **UNIFORM)
        excess.append(data.counts @ TWO.log_prob(data) - result.value)
        errors.append(result.standard_error)
    assert_allclose(np.diff(excess) / np.log(1e4), 2, atol=0.1)


def test_too_few_particles_are_not_reliable():
    assert not log_evidence(TWO.expected_counts(1e8, 4), 3, n_particles=6, **UNIFORM).reliable


def test_a_stuck_branch_is_noticed_although_most_particles_move(monkeypatch):
    def move_all_but_the_emptiest(target, particles, power, rng):
        stuck = np.flatnonzero(particles.rarest_share < np.quantile(particles.rarest_share, 0.3))
        before = particles.take(stuck)
        accepted = move(target, particles, power, rng)
        particles.put(stuck, before)
        accepted[stuck] = False
        return accepted

    move = tempering.move
    monkeypatch.setattr(tempering, "move", move_all_but_the_emptiest)
    assert "stuck" in " ".join(figure_1(1e4)[0].doubts)


def test_a_problem_that_is_too_large_is_refused():
    with pytest.raises(ValueError, match="limit for exact Bayes is 100"):
        log_evidence(TINY, 12)
    with pytest.raises(ValueError, match="limit for exact Bayes is 20,000"):
        log_evidence([0, 1] * 20_000, 2)


def test_the_averaged_prediction_is_the_evidence_of_one_more_sequence():
    posterior = Counts(
        np.array([2.0, 0.5]), np.array([[3, 0.2], [0, 1.0]]), np.array([[1, 4.0], [0.3, 2]])
    )
    expected = [oracles.log_evidence([row], posterior) for row in product((0, 1), repeat=4)]
    assert_allclose(np.log(averaged_probabilities(posterior, 4)), expected)


@pytest.mark.parametrize(
    ("emission", "n"), [(TWO.emission, 1000), ([[0.6, 0.4], [0.45, 0.55]], 1e8)]
)
def test_maximum_likelihood_reaches_the_truth_on_its_expected_counts(emission, n):
    priors = Priors.parse(
        Emissions.of_symbols(range(2)),
        start_prior=1,
        transition_prior=0.5,
        emission_prior=0.5,
        start="first",
        topology="full",
    )
    truth = HMM(TWO.start, TWO.transition, emission)
    data = truth.expected_counts(n, 5)
    fit = maximum_likelihood(Trellis(data), priors, 2, np.random.default_rng(0))[1]
    fitted = HMM(*(part / part.sum(axis=-1, keepdims=True) for part in fit))
    assert data.counts @ (truth.log_prob(data) - fitted.log_prob(data)) < 0.05
    assert_allclose(fitted.emission, emission, atol=0.005)


@pytest.mark.slow
def test_a_sampler_that_is_stuck_gives_up():
    with pytest.raises(ValueError, match="A prior as small as 1e-08"):
        log_evidence([0, 0, 1, 1], 1, emission_prior=1e-8)


TWO_CHANNELS = {"a": [[0, 0, 1], [1, None], [0]], "b": [["x", None, "z"], ["y", "y"], ["x"]]}


def test_categorical_channels_against_every_hidden_path():
    data, terms = Sequences.from_channels(TWO_CHANNELS), []
    follows = np.setdiff1d(np.arange(data.n_steps), data.offsets)

    def log_marginal(rows, entries, width, prior):
        counts = np.zeros((2, width + 1))
        np.add.at(counts, (rows, entries), 1)
        before = oracles.log_beta(np.full(width, prior))
        return sum(oracles.log_beta(row[:width] + prior) - before for row in counts)

    for path in map(np.array, product(range(2), repeat=data.n_steps)):
        term = log_marginal(0, path[data.offsets], 2, 1.0)
        term += log_marginal(path[follows - 1], path[follows], 2, 1.0)
        terms.append(
            term + sum(log_marginal(path, c.values, len(c.alphabet), 0.5) for c in data.columns)
        )
    assert_covers(log_evidence(data, 2, emission_prior=0.5), np.logaddexp.reduce(terms))


def test_the_scores_of_channels_are_the_gradient_of_their_likelihood():
    rng = np.random.default_rng(0)
    channels = {name: rng.integers(size, size=(40, 3)) for name, size in (("a", 2), ("b", 3))}
    prior = Counts(np.ones(2), np.ones((2, 2)), np.ones((2, 5)))
    target = Target(Sequences.from_channels(channels), prior)
    assert target.has_scores and target.dimension == 1 + 2 + 2 * (1 + 2)
    at, steps = target.draw_prior(1, rng), 1e-5 * np.eye(target.dimension)
    up, down = (target.evaluate(at + each).log_likelihood for each in (steps, -steps))
    assert_allclose(target.evaluate(at).gradient[0], (up - down) / 2e-5, atol=1e-6)


def test_a_channel_of_numbers_without_a_prior_is_refused_by_name():
    with pytest.raises(
        ValueError, match=r"channel 'n' is poisson, and its prior would take its scale"
    ):
        log_evidence(Sequences.from_channels({"n": [3, 0, 2]}, "poisson"), 1)
