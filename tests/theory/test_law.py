"""The steps of docs/law.md that can be computed, and the law against blind fits."""

from functools import partial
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


def weights_of_sequences(transition, emission, T, start=None):
    """With an axis for each step."""
    forward = np.eye(len(transition))[0] if start is None else np.ravel(start)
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


def kl_and_weights(counts, prior):
    prior = np.broadcast_to(prior, counts.shape)
    alpha = counts + prior
    mean_log = digamma(alpha) - digamma(alpha.sum(1, keepdims=True))
    kl = (gammaln(alpha.sum(1)) - gammaln(prior.sum(1))).sum()
    return kl + (gammaln(prior) - gammaln(alpha) + counts * mean_log).sum(), np.exp(mean_log)


def excess(truth, counts, priors, n, T):
    """KL − Σ log Z̃ + log p₀ on expected counts. A third table of counts is for the start."""
    kl, weights = zip(*map(kl_and_weights, counts, priors), strict=True)
    true = weights_of_sequences(*truth, T)
    fitted = weights_of_sequences(*weights[:2], T, *weights[2:])
    return sum(kl) + n * (true * np.log(true / fitted)).sum()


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


def test_smaller_priors_beat_the_formulas_of_the_other_settings():
    truth = random_truth(1, 2)
    b = truth[1][0]

    def slope(counts, priors):
        return slope_of(lambda n: excess(truth, map(np.array, counts(n)), priors, n, T=4))

    matrix = [[0.1, 2], [0.1, 2]]
    onward = slope(lambda n: ([[0, n], [0, n]], [n * b, n * b]), (matrix, 1))
    assert_allclose([onward, theory.with_matrix_prior(1, 2, matrix)], [1.2, 2], atol=0.01)

    def at_the_start(n):
        return [[n, 0, 0]] * 3, [n * b, [n, 0], [0, n]], [[n, *(n * b)]]

    assert_allclose(slope(at_the_start, (0.05, 0.05, 1)), 1.9, atol=0.01)
    no_way_back = [[1, 1], [1e-9, 1]]
    faint = slope(lambda n: ([[n, n**0.5], [0, n]], [n * b, [n**0.5, 0]]), (no_way_back, 0.1))
    assert_allclose([faint, theory.corrected_left_to_right(1, 2, 2, 1, 4)], [1.3, 1.5], atol=0.01)


def random_rarities(shape, rng):
    """The γ of weights n^−γ, in thirds. Each row has a weight of order 1."""
    rarity = rng.choice([0, 1 / 3, 2 / 3, 1], shape, p=[0.1, 0.25, 0.25, 0.4])
    return rarity - rarity.min(axis=-1, keepdims=True)


def order_of_visits(rarity, n_moves):
    """The exponent of n·R, for the heaviest path of up to so many moves."""
    order = np.where(np.arange(rarity.shape[-1]), -np.inf, np.ones(rarity.shape[:-1]))
    for _ in range(n_moves):
        order = np.maximum(order, (order[..., None] - rarity).max(axis=-2))
    return order


@pytest.mark.parametrize("T", [2, 3, 4, 6])
@pytest.mark.parametrize("seed", range(3))
def test_the_counts_follow_the_heaviest_paths(T, seed):
    rng, K = np.random.default_rng(seed), 5
    rarities = random_rarities((K, K), rng), random_rarities((K, 2), rng)
    rarities[0][0, 0] = rarities[1][0] = 0  # so that every Z̃(x) is of order 1
    true = weights_of_sequences(*random_truth(2, 2), T)

    def log_count(n, part, entry):
        """A count is the derivative of Σ log Z̃ in the entry's log-weight."""
        weights = [n**-each + 0j for each in rarities]
        weights[part][entry] *= 1 + 1e-30j
        return np.log(n * (true * np.angle(weights_of_sequences(*weights, T))).sum())

    for part, rarity in enumerate(rarities):
        orders = order_of_visits(rarities[0], T - 2 + part)[:, None] - rarity
        for entry in zip(*np.nonzero(np.isfinite(orders)), strict=True):
            found = slope_of(partial(log_count, part=part, entry=entry), 1e20, 1e30)
            assert_allclose(found, orders[entry], atol=1e-4)


@pytest.mark.parametrize("prior", [0.05, 0.5, 3])
def test_the_kl_term_is_the_average_cost_of_the_supports(prior):
    orders = np.random.default_rng(0).integers(-1, 4, (12, 3)) / 3
    found = slope_of(lambda n: kl_and_weights(n**orders, prior)[0], 1e9, 1e11)
    assert_allclose(found, np.mean([cost(orders > t, prior) for t in (0.1, 0.5, 0.9)]), atol=0.02)


def cheapest_on_short_sequences(rarities, K0, M, T, phi0):
    """By steps 2 to 4, for ξ₀ ≥ ½."""
    left, seen = order_of_visits(rarities, T - 2), order_of_visits(rarities, T - 1)
    moves = np.mean([cost(left[..., None] - rarities > t, phi0) for t in (0.1, 0.5, 0.9)], axis=0)
    return (moves + seen.clip(0).sum(axis=1) * (M - 1) / 2)[(left == 1).sum(axis=1) >= K0].min()


@pytest.mark.parametrize(("K0", "K"), [(1, 4), (2, 4), (1, 6), (2, 6), (3, 6)])
def test_late_states_gain_nothing_from_two_steps_more_than_true_states(K0, K):
    drawn = random_rarities((10_000, K, K), np.random.default_rng(0))
    furthest = np.array(list(product([*range(K0 + 1), K], repeat=4)))  # where a state can move
    chains = np.pad(np.arange(K) > furthest[..., None], ((0, 0), (0, K - 4), (0, 0)))
    rarities = np.concatenate([drawn, chains, 1 - supports(K, K) if K == 4 else chains[:0]])
    assert (order_of_visits(drawn, K0 + 1) > order_of_visits(drawn, K0).clip(0)).any()
    for phi0 in 0.6, 1.2, 2, 9:
        least = cheapest_on_short_sequences(rarities, K0, 2, K0 + 2, phi0)
        assert_allclose(least, theory.slope(K0, K, 2, phi0, 1))
    if K0 < 3:
        least = cheapest_on_short_sequences(rarities, K0, 2, K0 + 1, 1.5)
        assert least < theory.slope(K0, K, 2, 1.5, 1) - 0.5


def test_the_bound_for_late_states_is_no_lower_than_the_law():
    phi0 = np.linspace(0.5, 6, 111)
    for K0, spare, M, xi0 in product([2, 3], range(2, 9), [2, 3, 6], [0.01, 0.1, 0.25, 0.5]):
        K, P = K0 + spare, K0 + (M * xi0 < 0.5)
        least = np.array([theory.slope(K0, K, M, each, xi0) for each in phi0])
        for L in range(P + 1, K):
            zeros = min((L - K0) * M, (L - 1) * (M - 1)) + (K - L) * (M - 1)
            moves = P * ((L - 1) / 2 + (K - L) * phi0) + (L - P) * (K - 1) / 2
            assert (moves + K * (M - 1) / 2 - zeros * (0.5 - xi0) > least - 1e-9).all()


def rank_of_jacobian(truth, T):
    columns = []
    for part, table in enumerate(truth):
        for row, entries in enumerate(table):
            first, *others = np.flatnonzero(entries)
            for entry in others:
                moved = [each.astype(complex) for each in truth]  # a complex step is exact
                moved[part][row, [first, entry]] += [-1e-30j, 1e-30j]
                columns.append(weights_of_sequences(*moved, T).imag.ravel() * 1e30)
    return np.linalg.matrix_rank(columns)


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
    shorter = weights_of_sequences(*truth, T - 1)
    assert max(np.linalg.matrix_rank(shorter.reshape(M**cut, -1)) for cut in range(T)) == K0
    assert rank_of_jacobian(truth, T) == K0 * (K0 + M - 2)


@pytest.mark.parametrize(("K0", "M"), [(2, 2), (3, 2), (3, 3), (4, 2)])
def test_left_to_right_truths_have_their_full_dimension_from_one_step_more_than_states(K0, M):
    transition, emission = random_truth(K0, M)
    transition = np.triu(np.tril(transition, 1))
    truth = transition / transition.sum(axis=1, keepdims=True), emission
    assert rank_of_jacobian(truth, K0 + 1) == K0 * M - 1


def blind_slope(true, K, phi0, xi0, **options):
    """On the expected counts of these probabilities, which have an axis for each step."""
    patterns, true = np.argwhere(true), true[true > 0]

    def fitted(n):
        model = VBHMM(K, transition_prior=phi0, emission_prior=xi0, **options or {"start": "first"})
        return model.fit(Sequences(patterns, n * true)).free_energy_ + n * true @ np.log(true)

    return slope_of(fitted)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("K0", "K", "M", "T", "phi0", "xi0"),
    [
        pytest.param(2, 3, 3, 4, 0.3, 0.1, id="empty"),
        pytest.param(2, 3, 3, 4, 3, 0.1, id="in use"),
        pytest.param(1, 3, 2, 4, 4, 0.2, id="in use, with one true state"),
        pytest.param(1, 2, 4, 3, 2, 0.1, id="faint"),
        pytest.param(1, 4, 2, 3, 2.4, 1, id="short sequences"),
        pytest.param(1, 4, 2, 2, 0.3, 0.1, id="two steps, with a small prior"),
    ],
)
def test_blind_fits_follow_the_law(K0, K, M, T, phi0, xi0):
    true = weights_of_sequences(*random_truth(K0, M), T)
    assert_allclose(blind_slope(true, K, phi0, xi0), theory.slope(K0, K, M, phi0, xi0), atol=0.05)


@pytest.mark.slow
@pytest.mark.parametrize(("K0", "K", "M", "zeros"), [(1, 2, 3, 3), (1, 3, 2, 3), (2, 3, 3, 3)])
def test_with_a_learned_start_the_first_state_is_split_too(K0, K, M, zeros):
    true = weights_of_sequences(*random_truth(K0, M), K + 1, start=np.full(K0, 1 / K0))
    expected = theory.bic(K, M) + (K - 1) / 2 - zeros * 0.3
    assert_allclose(blind_slope(true, K, 2, 0.2, start_prior=1), expected, atol=0.05)


@pytest.mark.parametrize(
    ("second_row", "emission", "costs"),
    [
        pytest.param([0.4, 0.6], [[0.7, 0.2, 0.1], [0, 0.3, 0.7]], [1.25], id="hidden emission"),
        pytest.param([0.4, 0.6], [[0.7, 0.3, 0], [0.1, 0.2, 0.7]], [2], id="exposed emission"),
        pytest.param([1, 0], [[0.7, 0.2, 0.1], [0.1, 0.2, 0.7]], [1.75], id="hidden transition"),
        pytest.param([1, 0], [[0.7, 0.3, 0], [0.1, 0.2, 0.7]], [2, 3], id="both exposed"),
    ],
)
def test_what_a_true_zero_costs(second_row, emission, costs):
    true = weights_of_sequences(np.array([[0.7, 0.3], second_row]), np.array(emission), T=4)
    expected = theory.bic(2, 3) + sum(costs) - len(costs) / 2
    assert_allclose(blind_slope(true, K=2, phi0=3, xi0=2), expected, atol=0.05)


@pytest.mark.parametrize("arguments", [(2, 1, 3, 1, 1), (1, 2, 1, 1, 1), (1, 2, 3, 1, 0)])
def test_bad_arguments(arguments):
    with pytest.raises(InputError):
        theory.slope(*arguments)
