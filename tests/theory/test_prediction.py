"""The predicted free energy, against blind fits and closed forms."""

import numpy as np
import oracles
import pytest
from numpy.testing import assert_allclose

from vbhmm import HMM, VBHMM, theory
from vbhmm.inference.layout import Counts
from vbhmm.theory.information import fisher_information

TWO = HMM([1, 0], [[0.7, 0.3], [0.4, 0.6]], [[0.8, 0.15, 0.05], [0.1, 0.25, 0.65]])
ONWARD = HMM([1, 0], [[0.6, 0.4], [0, 1]], TWO.emission)
ANYWHERE = HMM([0.3, 0.7], TWO.transition, TWO.emission)
ONWARD_ANYWHERE = HMM([0.7, 0.3], ONWARD.transition, TWO.emission)
ONE = HMM([1], [[1]], [[0.2, 0.8]])


@pytest.mark.parametrize("n", [3, 1e4])
def test_one_state_has_a_closed_form(n):
    counts = 5 * n * ONE.emission[0]
    expected = counts @ np.log(ONE.emission[0]) - oracles.log_beta(counts + 0.5) + np.log(np.pi)
    assert_allclose(theory.free_energy(ONE, n, 5, 1, 2, emission_prior=0.5), expected)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("truth", "structure", "size", "phi0", "xi0", "active"),
    [
        (TWO, {"start": "first"}, 2, 3, 1, 2),
        (TWO, {"start": "first"}, 3, 0.5, 2, 2),
        (TWO, {"start": "first"}, 4, 1, 0.5, 2),
        (TWO, {"start": "first"}, 3, 1.4, 1, 2),
        (TWO, {"start": "first"}, 4, 4, 1, 4),
        (ONE, {"start": "first"}, 3, 1, 1, 1),
        (ONWARD, {"start": "first", "topology": "left-to-right"}, 4, 2, 1, 2),
        (ONWARD, {"start": "first", "topology": "left-to-right"}, 4, 4, 1, 4),
        (ANYWHERE, {}, 3, 0.5, 1, 2),
        (ANYWHERE, {}, 3, 4, 1, 3),
        (ONWARD_ANYWHERE, {"topology": "left-to-right"}, 3, 3, 1, 2),
    ],
)
def test_a_blind_fit_has_the_predicted_value(truth, structure, size, phi0, xi0, active):
    data = truth.expected_counts(1e7, 5)
    model = VBHMM(size, transition_prior=phi0, emission_prior=xi0, start_prior=1, **structure).fit(
        data
    )
    assert model.n_active_states_ == active
    measured = model.free_energy_ + data.counts @ truth.log_prob(data)
    assert_allclose(theory.free_energy(truth, 1e7, 5, size, phi0, xi0), measured, atol=0.005)


@pytest.mark.parametrize("phi0", [0.1, 4])
def test_it_grows_as_theorem_1_says(phi0):
    low, high = (theory.free_energy(TWO, n, 5, 3, phi0) for n in (1e10, 1e12))
    assert_allclose((high - low) / np.log(100), theory.equation_8(2, 3, 3, phi0), atol=1e-5)


@pytest.mark.parametrize("phi0", [0.1, 3])
def test_the_shift_off_the_truth_is_right_to_first_order(phi0):
    data = TWO.expected_counts(1000, 5)  # the price of the truth alone is 0.02 nats too high
    model = VBHMM(2, transition_prior=phi0, emission_prior=1, start="first").fit(data)
    measured = model.free_energy_ + data.counts @ TWO.log_prob(data)
    assert_allclose(theory.free_energy(TWO, 1000, 5, 2, phi0), measured, atol=0.004)


@pytest.mark.parametrize(("truth", "phi0"), [(ONE, 1.35), (TWO, 1.4)])
def test_a_blind_fit_prunes_from_about_n_star(truth, phi0):
    size = truth.n_states + 1
    n_star = theory.n_star(truth, 5, size, phi0)
    learner = VBHMM(size, transition_prior=phi0, emission_prior=1, start="first")
    active = [
        learner.fit(truth.expected_counts(n, 5)).n_active_states_ for n in (n_star / 2, 2 * n_star)
    ]
    assert active == [size, size - 1]


def test_n_star_is_infinite_above_the_threshold_and_one_with_no_spare_state():
    assert (theory.n_star(TWO, 5, 3, 2), theory.n_star(TWO, 5, 2, 2)) == (np.inf, 1)


def test_fisher_information_of_coin_tosses():
    coin = Counts(np.ones(1), np.ones((1, 1)), np.array([[0.3, 0.7]]))
    assert_allclose(fisher_information(coin, np.array([[0, 0, 1.0, -1]]), 4), 4 / 0.21)


@pytest.mark.parametrize("seed", range(3))
def test_twins_that_differ_by_epsilon_are_its_fourth_power_from_the_truth(seed):
    """The second state is split, in all M + 1 ways at once, with any share and persistence."""
    rng = np.random.default_rng(seed)
    (share, persistence), in_emission = rng.uniform(0.2, 0.7, 2), rng.normal(size=3)
    in_leaving, in_entering = rng.normal(size=2)
    shares, sides = np.array([share, 1 - share]), np.array([1 - share, -share])  # mean 0
    patterns = TWO.expected_counts(1, 5)

    def divergence(epsilon):
        leaving = TWO.transition[1, 0] + epsilon * in_leaving * sides
        entering = TWO.transition[0, 1] * (shares + epsilon * in_entering * np.array([1, -1]))
        among = (1 - persistence) * shares + persistence * np.eye(2)
        twins = np.column_stack([leaving, (1 - leaving[:, None]) * among])
        emitted = TWO.emission[1] + epsilon * np.outer(sides, in_emission - in_emission.mean())
        model = HMM([1, 0, 0], [[0.7, *entering], *twins], [TWO.emission[0], *emitted])
        return patterns.counts @ (TWO.log_prob(patterns) - model.log_prob(patterns))

    assert_allclose(np.log2(divergence(0.008) / divergence(0.004)), 4, atol=0.05)


@pytest.mark.parametrize(
    ("arguments", "named", "message"),
    [
        ((TWO, 100, 5, 1, 1), {}, "n_states must be a whole number from 2"),
        ((TWO, 0, 5, 2, 1), {}, "n must be"),
        ((TWO, 100, 5, 2, np.ones((3, 3))), {}, r"one number or have shape \(2, 2\)"),
        ((TWO, 100, 5, 7, np.ones((7, 7))), {}, "n_states must be a whole number from 2 to 6"),
        ((TWO, 100, 5, 2, np.eye(2)), {}, "forbids"),
        ((TWO, 100, 5, 2, "auto"), {}, "transition_prior"),
        ((TWO, 100, 5, 2, 1), {"topology": "left-to-right"}, "forbids"),
        ((ANYWHERE, 100, 5, 2, 1), {"start": "first"}, "forbids"),
    ],
)
def test_what_cannot_be_predicted_is_named(arguments, named, message):
    with pytest.raises(ValueError, match=message):
        theory.free_energy(*arguments, **named)


@pytest.mark.parametrize("n", [10**6, 10**12])
def test_a_truth_whose_states_can_hardly_be_told_apart_gets_a_prediction(n):
    """Its Fisher information spans more orders of magnitude than a float has digits."""
    truth = HMM(
        [1, 0],
        [[0.985188428, 0.0148115722], [0.985378702, 0.0146212975]],
        [
            [0.0954318054, 0.00816688115, 2.30425005e-05, 0.00995292103, 0.88642535],
            [0.00576463997, 0.0331552672, 0.0213115393, 0.264211677, 0.675556876],
        ],
    )
    priors = {"transition_prior": 0.1, "emission_prior": 2}
    predicted = theory.free_energy(truth, n, 4, 3, **priors)
    assert 0 < predicted < theory.bic(3, 5) * np.log(n)
