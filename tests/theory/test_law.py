"""The steps of docs/law.md that can be computed, and the law against blind fits."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import digamma, gammaln

from vbhmm import VBHMM, Sequences, theory
from vbhmm.common.errors import InputError

PRIORS = [0.02, 0.2, 0.5, 0.6, 0.8, 1, 1.3, 1.7, 2.5, 4, 9]


def random_truth(K0, M, seed=0):
    rng = np.random.default_rng(seed)
    return rng.dirichlet(np.full(K0, 2), K0), rng.dirichlet(np.full(M, 2), K0)


def weights_of_sequences(transition, emission, T):
    """With an axis for each step."""
    forward = np.eye(len(transition))[0]
    for _ in range(T - 1):
        forward = (forward[..., None, :] * emission.T) @ transition
    return forward @ emission


def cost(support, prior):
    """(★), summed over the rows."""
    used = support.sum(axis=-1)
    return np.where(used, (used - 1) / 2 + (support.shape[-1] - used) * prior, 0).sum(axis=-1)


def supports(n_rows, width):
    rows = list(product([0, 1], repeat=width))[1:]
    return np.array(list(product(rows, repeat=n_rows)))


def cheapest(K0, K, M, phi0, xi0, n_emitting):
    """Of all supports that steps 3 to 5 allow, where so many states must emit each symbol."""
    costs, d0 = [], K0 * (K0 + M - 2)
    for L in range(K0, K + 1):
        emitted = supports(L, M)
        emitted = emitted[emitted[:, 0].all(1) & (emitted.sum(1) >= min(L, n_emitting)).all(1)]
        sizes = np.array(list(product(range(1, L + 1), repeat=L)))
        moves = np.arange(K) < sizes[..., None]
        parts = [
            np.unique(np.c_[own.sum((1, 2)) - L, cost(own, prior)], axis=0)
            for own, prior in ((moves, phi0), (emitted, xi0))
        ]
        n_free, total = (parts[0][:, None] + parts[1]).reshape(-1, 2).T
        costs.append(total[n_free >= d0].min())
    return min(costs)


@pytest.mark.parametrize(
    ("K0", "K", "M"),
    [(1, 1, 3), (1, 2, 3), (1, 4, 2), (1, 3, 3), (2, 2, 2), (2, 4, 3), (2, 5, 2), (3, 5, 2)],
)
def test_no_support_is_cheaper_than_the_law_and_one_attains_it(K0, K, M):
    for phi0, xi0 in product(PRIORS, [0.02, 0.3, 1.5]):
        least = cheapest(K0, K, M, phi0, xi0, max(K0, 2))
        if K0 == 1:
            empty = cost(np.arange(K)[None] < 1, phi0) + (M - 1) / 2
            least = min(least, (empty + cheapest(K0, K, M, phi0, xi0, 1)) / 2)
        assert_allclose(theory.slope(K0, K, M, phi0, xi0), least)


def test_it_is_theorem_1_for_a_large_emission_prior_or_a_small_transition_prior():
    for K0, extra, M, phi0, xi0 in product([1, 2, 5], [0, 1, 4], [2, 7], PRIORS, PRIORS):
        if xi0 >= 0.5 or phi0 <= 0.5:
            sizes = K0, K0 + extra, M
            assert_allclose(theory.slope(*sizes, phi0, xi0), theory.equation_8(*sizes, phi0))


def twins(transition, emission, K):
    """The model of the upper bound whose spare states divide the symbols."""
    K0, M = emission.shape
    states = [(state, np.ones(M)) for state in range(K0)]  # a parent, and a share of each symbol
    while len(states) < K:
        wide = [n for n, (_, share) in enumerate(states) if n and np.count_nonzero(share) > 1]
        parent, share = states[place := (wide or [len(states) - 1])[0]]
        part = share * (np.arange(M) == share.argmax()) if wide else share / 2
        states[place : place + 1] = (parent, share - part), (parent, part)
    parents, shares = map(np.array, zip(*states, strict=True))
    mass = (own := emission[parents] * shares).sum(axis=1)
    return transition[np.ix_(parents, parents)] * mass, own / mass[:, None]


def excess(truth, counts, priors, n, T):
    """KL − Σ log Z̃ + log p₀ on expected counts, for the prior plus these counts."""
    kl, weights = 0, []
    for own, prior in zip(counts, priors, strict=True):
        alpha, size = own + prior, own.shape[1]
        mean_log = digamma(alpha) - digamma(alpha.sum(1, keepdims=True))
        kl += (gammaln(alpha.sum(1)) - gammaln(size * prior)).sum()
        kl += (gammaln(prior) - gammaln(alpha) + own * mean_log).sum()
        weights.append(np.exp(mean_log))
    true = weights_of_sequences(*truth, T)
    return kl + n * (true * np.log(true / weights_of_sequences(*weights, T))).sum()


def slope_of(value, low=1e8, high=1e10):
    return (value(high) - value(low)) / np.log(high / low)


@pytest.mark.parametrize(("K0", "K", "M"), [(1, 2, 3), (1, 3, 3), (1, 5, 2), (2, 3, 3), (2, 4, 2)])
def test_each_posterior_of_the_upper_bound_has_its_slope(K0, K, M):
    truth, T, xi0 = random_truth(K0, M), K + 1, 0.1
    in_use = twins(*truth, K)
    assert_allclose(weights_of_sequences(*in_use, T), weights_of_sequences(*truth, T))
    empty = np.pad(truth[0], (0, K - K0)), np.pad(truth[1], ((0, K - K0), (0, 0)))

    def faint(n):
        moves, emitted = np.full((K, K), n**0.5), np.zeros((K, M))
        moves[0, 0], emitted[0], emitted[1:, 0] = n, n * truth[1][0], n**0.5
        return moves, emitted

    ways = [lambda n, own=own: [n * each for each in own] for own in (empty, in_use)]
    for phi0 in PRIORS:
        slopes = [
            slope_of(lambda n, way=way, phi0=phi0: excess(truth, way(n), (phi0, xi0), n, T))
            for way in ways + [faint] * (K0 == 1)
        ]
        assert_allclose(min(slopes), theory.slope(K0, K, M, phi0, xi0), atol=0.01)


@pytest.mark.parametrize(("K0", "M", "T"), [(1, 2, 2), (2, 2, 4), (3, 3, 4), (3, 2, 6), (4, 4, 4)])
@pytest.mark.parametrize("seed", range(3))
def test_random_truths_meet_the_conditions_of_rank_and_dimension(K0, M, T, seed):
    truth = random_truth(K0, M, seed)

    def rank(length, m):
        table = weights_of_sequences(*truth, length)
        cuts = (table.take(m, step).reshape(M**step, -1) for step in range(length))
        return max(map(np.linalg.matrix_rank, cuts))

    assert all(rank(T, m) == K0 for m in range(M))
    assert K0 == 1 or rank(T - 1, 0) < K0
    columns = []
    for part, table in enumerate(truth):
        for row, entry in product(range(K0), range(1, table.shape[1])):
            moved = [each.astype(complex) for each in truth]  # a complex step is exact
            moved[part][row, [0, entry]] += [-1e-30j, 1e-30j]
            columns.append(weights_of_sequences(*moved, T).imag.ravel() * 1e30)
    assert np.linalg.matrix_rank(columns) == K0 * (K0 + M - 2)


@pytest.mark.parametrize(
    ("K0", "K", "M", "phi0", "xi0"),
    [(2, 3, 3, 0.3, 0.1), (2, 3, 3, 3, 0.1), (1, 3, 2, 4, 0.2), (1, 2, 4, 2, 0.1)],
    ids=["empty", "in use", "in use, with one true state", "faint"],
)
def test_blind_fits_follow_the_law(K0, K, M, phi0, xi0):
    true = weights_of_sequences(*random_truth(K0, M), T := K + 1).ravel()
    patterns = np.array(list(product(range(M), repeat=T)))

    def fitted(n):
        model = VBHMM(K, start="first", transition_prior=phi0, emission_prior=xi0)
        return model.fit(Sequences(patterns, n * true)).free_energy_ + n * true @ np.log(true)

    assert_allclose(slope_of(fitted), theory.slope(K0, K, M, phi0, xi0), atol=0.05)


@pytest.mark.parametrize("arguments", [(2, 1, 3, 1, 1), (1, 2, 1, 1, 1), (1, 2, 3, 1, 0)])
def test_bad_arguments(arguments):
    with pytest.raises(InputError):
        theory.slope(*arguments)
