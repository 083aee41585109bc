"""Spare states that stay active: blends, the drift, and matrices of priors."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from vbhmm import HMM, VBHMM, theory
from vbhmm.fitting.known_truth import priors_for
from vbhmm.inference.layout import Counts
from vbhmm.replication.plan.ensembles import draw_truth
from vbhmm.theory.lines import Lines

TWO = HMM([1, 0], [[0.7, 0.3], [0.4, 0.6]], [[0.8, 0.15, 0.05], [0.1, 0.25, 0.65]])
BY_COLUMN = np.tile([1, 4, 0.25, 4], (4, 1))


def lines(truth, length, size, prior):
    model = Counts(truth.start, truth.transition, truth.emission)
    return Lines(model, priors_for(truth, prior, 1, None, None), size, length)


def blind(truth, data, size, prior):
    model = VBHMM(size, transition_prior=prior, emission_prior=1, start="first", effort=0).fit(data)
    return model.free_energy_ + data.counts @ truth.log_prob(data), model.n_active_states_


@pytest.mark.slow
def test_blends_give_the_blind_fit_where_twins_are_far_too_high():
    truth = draw_truth(2005, "full", 0.3, 2, 3, 8).hmm()
    measured, _ = blind(truth, truth.expected_counts(1e8, 4), 4, 4)
    assert lines(truth, 4, 4, 4).with_twins(1e8) > measured + 10
    assert_allclose(theory.free_energy(truth, 1e8, 4, 4, 4), measured, atol=0.05)


@pytest.mark.slow
def test_noise_gains_what_blind_fits_gain_on_the_same_draws():
    coin, seeds = HMM([1], [[1]], [[0.5, 0.3, 0.2]]), np.random.SeedSequence(0).spawn(3)
    gains = lines(coin, 4, 3, 4).noise_gains(np.array([1e8]), seeds)[0, :, 0]
    noiseless, _ = blind(coin, coin.expected_counts(1e8, 4), 3, 4)
    noisy = [blind(coin, coin.sample_counts(10**8, 4, seed), 3, 4)[0] for seed in seeds]
    assert_allclose(gains, noiseless - np.array(noisy), atol=0.03)


def test_one_twin_of_one_state_gains_a_chi_square_that_does_not_drift():
    """The first symbol and the later ones then have a distribution each: 2 (M − 1) parameters."""
    coin, seeds = HMM([1], [[1]], [[0.4, 0.6]]), np.random.SeedSequence(1).spawn(60)
    low, high = lines(coin, 3, 2, 4).noise_gains(np.array([1e8, 1e10]), seeds)[..., 0]
    assert_allclose(low, high, atol=0.01)
    assert stats.kstest(2 * high, stats.chi2(2).cdf).pvalue > 0.01


@pytest.mark.parametrize("phi0", [0.1, 1, 1.75, 4])
def test_a_matrix_with_equal_entries_or_a_larger_diagonal_gives_theorem_1(phi0):
    for diagonal in 0, 9:
        matrix = phi0 + diagonal * np.eye(4)
        assert_allclose(theory.with_matrix_prior(2, 3, matrix), theory.equation_8(2, 4, 3, phi0))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("prior", "slope", "active"),
    [
        (0.3 + 3 * np.eye(4), 4.2, 2),
        (0.1 * BY_COLUMN, 3.85, 2),
        (0.1 * BY_COLUMN.T, 3.25, 2),
        (BY_COLUMN, 6.75, 3),
    ],
)
def test_a_blind_fit_has_the_free_energy_that_is_predicted_for_a_matrix(prior, slope, active):
    low, high = (theory.free_energy(TWO, n, 4, 4, prior) for n in (1e8, 1e10))
    assert_allclose(
        [(high - low) / np.log(100), theory.with_matrix_prior(2, 3, prior)], slope, atol=0.01
    )
    assert_allclose(blind(TWO, TWO.expected_counts(1e8, 4), 4, prior), (low, active), atol=0.03)


@pytest.mark.parametrize("matrix", [1, [1, 1], [[1, 1]], np.eye(2), [[1]]])
def test_what_is_no_matrix_of_priors_for_the_truth_is_refused(matrix):
    with pytest.raises(ValueError, match=r"square matrix|K must be"):
        theory.with_matrix_prior(2, 3, matrix)
