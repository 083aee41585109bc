from itertools import product

import numpy as np
import oracles
import pytest
from hmmlearn.hmm import CategoricalHMM
from numpy.testing import assert_allclose, assert_array_equal
from plain import Plain
from scipy.special import logsumexp
from scipy.stats import chisquare, kstest, norm

from vbhmm import HMM, BoltzmannChain, Sequences

TWO = HMM([0.8, 0.2], [[0.7, 0.3], [0.4, 0.6]], [[0.8, 0.15, 0.05], [0.1, 0.25, 0.65]])
LEFT_TO_RIGHT = HMM([1, 0], [[0.6, 0.4], [0, 1]], [[0.8, 0.2], [0, 1]])


def random_chain(rng, n_states, n_symbols, spread, forbidden=0.0):
    shapes = [(n_states,), (n_states, n_states), (n_states, n_symbols)]
    energies = [rng.uniform(-spread, spread, shape) for shape in shapes]
    for part in energies:
        part[rng.random(part.shape) < forbidden] = np.inf
    return BoltzmannChain(*energies)


def enumerate_chain(chain, length, end_state=None):
    """Every pattern, and its unnormalised log-weight."""
    patterns = list(product(range(len(chain.alphabet)), repeat=length))
    end = (
        None if end_state is None else np.where(np.arange(chain.n_states) == end_state, 0, -np.inf)
    )
    logs = -chain.start_energy, -chain.transition_energy, -chain.emission_energy
    return patterns, np.array([logsumexp(oracles.paths(row, *logs, end)[1]) for row in patterns])


def test_hmm_matches_hmmlearn():
    peer = CategoricalHMM(2, n_features=3)
    peer.startprob_, peer.transmat_, peer.emissionprob_ = TWO.start, TWO.transition, TWO.emission
    data = TWO.sample(1, 5000, random_state=0)
    column = data.codes.astype(int)[:, None]
    assert_allclose(TWO.log_prob(data), peer.score(column), rtol=1e-12)
    assert_allclose(TWO.marginals(data)[0], peer.predict_proba(column), atol=1e-9)
    assert_array_equal(TWO.decode(data)[0], peer.predict(column))


@pytest.mark.parametrize("end_state", [None, 1])
def test_chain_samples_follow_the_enumerated_distribution(end_state):
    chain = random_chain(np.random.default_rng(0), 3, 2, 1)
    _, weight = enumerate_chain(chain, 4, end_state)
    data, states = chain.sample_paths(40_000, 4, random_state=1, end_state=end_state)
    seen = np.bincount(data.codes.reshape(-1, 4) @ [8, 4, 2, 1], minlength=16)
    assert chisquare(seen, 40_000 * np.exp(weight - logsumexp(weight))).pvalue > 1e-3
    assert set(states[:, -1]) == ({0, 1, 2} if end_state is None else {1})


@pytest.mark.parametrize(("n_sequences", "length"), [(1, 6001), (3, 2), (90, 70)])
@pytest.mark.parametrize("end_state", [None, 1])
@pytest.mark.parametrize("forbidden", [0, 0.2])
def test_a_sampled_path_inverts_each_steps_distribution(n_sequences, length, end_state, forbidden):
    chain = random_chain(np.random.default_rng(1), 3, 2, 1, forbidden)
    emitted = np.exp(-chain.emission_energy).sum(axis=1)
    move = np.exp(-chain.transition_energy)
    ahead = [emitted * (1 if end_state is None else np.arange(3) == end_state)]
    for _ in range(length - 1):
        ahead.append(emitted * (move @ ahead[-1]) / ahead[-1].sum())
    rng, weight, expected = np.random.default_rng(2), np.exp(-chain.start_energy)[None], []
    for following in reversed(ahead):
        running = (weight * following).cumsum(axis=1)
        expected.append((running / running[:, -1:] <= rng.random((n_sequences, 1))).sum(axis=1))
        weight = move[expected[-1]]
    assert_array_equal(chain.sample_paths(n_sequences, length, 2, end_state)[1].T, expected)


@pytest.mark.parametrize("length", [3, 8, 6001])
def test_a_state_that_cannot_reach_the_end_is_never_sampled(length):
    onward = [[0, 0, 0], [np.inf, 0, 0], [np.inf, np.inf, 0]]
    chain = BoltzmannChain(np.zeros(3), onward, np.zeros((3, 2)))
    states = chain.sample_paths(2, length, 0, end_state=1)[1]
    assert (states[:, -1] == 1).all() and (np.diff(states) >= 0).all()


def test_left_to_right_samples_use_nothing_forbidden():
    data, states = LEFT_TO_RIGHT.sample_paths(500, 6, random_state=0)
    assert (np.diff(states) >= 0).all() and not states[:, 0].any()
    assert data.codes[states.ravel() == 1].all()


@pytest.mark.parametrize("n", [1000, 10**10])
def test_pattern_counts_are_multinomial(n):
    expected = TWO.expected_counts(n, 2).counts
    draws = [TWO.sample_counts(n, 2, random_state=seed).counts for seed in range(150)]
    assert all(draw.sum() == n and (draw == draw.round()).all() for draw in draws)
    statistics = [((draw - expected) ** 2 / expected).sum() for draw in draws]
    assert kstest(statistics, "chi2", args=(8,)).pvalue > 1e-3


def test_pattern_counts_from_one_seed_are_coupled():
    def deviation(n):
        expected = TWO.expected_counts(n, 3).counts
        return (TWO.sample_counts(n, 3, random_state=5).counts - expected) / np.sqrt(expected)

    assert_allclose(deviation(10**7), deviation(10**10), atol=0.02)


@pytest.mark.parametrize("forbidden", [0, 0.35])
@pytest.mark.parametrize("spread", [1, 100])
def test_a_chain_with_an_end_state_is_an_hmm(spread, forbidden):
    rng = np.random.default_rng(3)
    compared = 0
    for _ in range(40):
        chain = random_chain(rng, rng.integers(1, 5), 2, spread, forbidden)
        length, end = rng.integers(1, 5), rng.integers(chain.n_states)
        patterns, weight = enumerate_chain(chain, length, end)
        if np.isneginf(weight).all():
            with pytest.raises(ValueError, match="no path"):
                chain.log_prob(patterns, end_state=end)
            continue
        compared += 1
        assert_allclose(chain.log_partition(length, end), logsumexp(weight), atol=1e-10, rtol=0)
        for model in (chain, chain.to_hmm(end)):
            assert_allclose(
                model.log_prob(patterns, end), weight - logsumexp(weight), atol=1e-10, rtol=0
            )
    assert compared >= 15


@pytest.mark.parametrize(
    "transition_energy",
    [
        [[np.inf, 3], [-40, np.inf]],  # periodic
        [[-100, 100], [100, -100]],  # two eigenvalues that differ by e^-200
        [[-100, 100], [100, -100 + 1e-9]],
    ],
)
def test_hard_eigenproblems_convert(transition_energy):
    chain = BoltzmannChain([0, 1], transition_energy, [[0, 1], [1, 0]])
    patterns, weight = enumerate_chain(chain, 4, 1)
    assert_allclose(chain.to_hmm().log_prob(patterns, 1), weight - logsumexp(weight), atol=1e-10)


@pytest.mark.parametrize("reducible", [False, True])
def test_conversion_holds_for_a_long_sequence_with_extreme_energies(reducible):
    rng = np.random.default_rng(4)
    chain = random_chain(rng, 3, 3, 100)
    if reducible:
        steps = np.where(np.eye(3) + np.eye(3, k=1) > 0, chain.transition_energy, np.inf)
        chain = BoltzmannChain(chain.start_energy, steps, chain.emission_energy)
    sequence = rng.integers(3, size=100_000)
    ours = chain.log_prob(sequence, end_state=2)
    assert np.isfinite(ours)
    assert_allclose(chain.to_hmm(2).log_prob(sequence, end_state=2), ours, rtol=1e-12)


def test_partition_function_of_a_long_ising_chain():
    chain = BoltzmannChain([0, 0], [[-0.7, 0.7], [0.7, -0.7]], [[0.0], [0.0]])
    assert_allclose(chain.log_partition(10**5), np.log(2) + 99_999 * np.log(2 * np.cosh(0.7)))
    states = chain.sample_paths(1, 10**5, random_state=0)[1]
    assert_allclose((np.diff(states) == 0).mean(), 1 / (1 + np.exp(-1.4)), atol=0.005)


def test_end_factor_is_the_whole_gap_without_an_end_state():
    chain = random_chain(np.random.default_rng(5), 3, 2, 2)
    hmm = chain.to_hmm()
    patterns, weight = enumerate_chain(chain, 3)
    logs = np.log(hmm.start), np.log(hmm.transition), np.log(hmm.emission)
    tilted = np.array(
        [logsumexp(oracles.paths(p, *logs, chain.log_end_factor())[1]) for p in patterns]
    )
    assert np.ptp(tilted - weight) < 1e-12
    assert np.ptp(hmm.log_prob(patterns) - weight) > 0.01


def test_hmm_to_chain_and_back():
    back = BoltzmannChain.from_hmm(TWO).to_hmm()
    for name in ("start", "transition", "emission"):
        assert_allclose(getattr(back, name), getattr(TWO, name), atol=1e-14)


def test_a_reducible_chain_needs_an_end_state_and_gains_a_stop_state():
    chain = BoltzmannChain.from_hmm(LEFT_TO_RIGHT)
    with pytest.raises(ValueError, match="end_state"):
        chain.to_hmm()
    assert_array_equal(chain.to_hmm(end_state=1).transition[2], [0, 0, 1])


def test_a_forbidden_sequence_has_probability_zero_and_a_named_position():
    only_one_way = HMM([1, 0], [[0.5, 0.5], [0, 1]], np.eye(2), alphabet="ab")
    data = [list("aab"), list("abba")]
    assert_allclose(only_one_way.log_prob(data), [np.log(0.25), -np.inf])
    for method in (only_one_way.decode, only_one_way.marginals):
        with pytest.raises(ValueError, match=r"sequence 1.*'a' at position 3"):
            method(data)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: HMM([1, 0], [[0.5, 0.4], [0, 1]], np.eye(2)), "row 0 of transition sums to 0.9"),
        (lambda: HMM([1], [[1]], [[1.5, -0.5]]), "emission must be finite and not negative"),
        (lambda: HMM([1, 0], [[1]], np.eye(2)), r"transition must have shape \(2, 2\)"),
        (lambda: HMM([1], [[1]], [[1]], alphabet="ab"), "1 emission columns, but 2 symbols"),
        (lambda: BoltzmannChain([np.nan], [[0]], [[0]]), "start_energy.*NaN"),
        (lambda: BoltzmannChain([0], [[-np.inf]], [[0]]), "transition_energy must lie within"),
        (lambda: TWO.log_prob([0], end_state=2), "end_state must be a whole number from 0 to 1"),
        (lambda: TWO.sample_counts(10**11, 3), "n must be a whole number from 1 to 10,000,000,000"),
        (lambda: TWO.sample_counts(10, 30), "sample sequences instead"),
        (lambda: TWO.sample(10**6, 10**6), "n_sequences × length"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_chain_in_which_no_state_may_start_has_no_marginals():
    with pytest.raises(ValueError, match="cannot produce sequence 0"):
        BoltzmannChain([np.inf], [[0]], [[0, 0]]).marginals([0, 1])


def test_a_fit_of_channels_has_an_hmm_too():
    data = Sequences.from_channels({"x": [0.1, 0.3, 0.2, 5.1, 5.4, 5.2] * 9, "y": "aabbba" * 9})
    hmm = Plain(2, effort=0, random_state=0).fit(data).hmm_
    assert isinstance(hmm, HMM)
    assert (hmm.alphabet, list(hmm.emission)) == ((), ["x", "y"])
    (mean, sd), of_a = hmm.emission["x"].T, hmm.emission["y"][:, 0]
    expected = np.log(hmm.start @ (norm.pdf(0.2, mean, sd) * of_a))
    assert_allclose(hmm.log_prob({"x": [0.2], "y": ["a"]}), expected)
    with pytest.raises(ValueError, match="needs an HMM of plain symbols"):
        BoltzmannChain.from_hmm(hmm)
    with pytest.raises(ValueError, match="'x' holds numbers, whose patterns cannot be listed"):
        hmm.sample_counts(10, 2)
