"""λ where it is derived, and the generalisation error's control variate."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from vbhmm import HMM, VBHMM, Sequences, learning_coefficient
from vbhmm.inference.layout import Counts
from vbhmm.replication.experiments.prior_study import _score_axes

COIN, DIE = HMM([1], [[1]], [[0.4, 0.6]]), HMM([1], [[1]], [[0.5, 0.3, 0.2]])
TWO = HMM([1, 0], [[0.7, 0.3], [0.4, 0.6]], [[0.9, 0.1], [0.2, 0.8]])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("truth", "length", "size", "phi0", "derived"),
    [
        (DIE, 3, 1, 1, 1),
        (TWO, 4, 2, 1, 2),
        (DIE, 3, 2, 1, 1.5),
        (DIE, 3, 2, 0.5, 1.25),
        (COIN, 3, 2, 4, 1),
    ],
)
def test_it_is_the_derived_value_within_its_error(truth, length, size, phi0, derived):
    found = learning_coefficient(truth, length, size, phi0)
    assert found.reliable and 0 < found.standard_error < 0.04
    assert abs(found.value - derived) < 3 * found.standard_error


def test_a_range_in_which_the_truth_is_only_just_seen_raises_a_doubt():
    faint = HMM([1, 0], TWO.transition, [[0.55, 0.45], [0.45, 0.55]])
    found = learning_coefficient(faint, 4, 2, n=(1e2, 1e9), n_particles=64, n_runs=4)
    assert any("too small for a limit" in doubt for doubt in found.doubts)


@pytest.mark.parametrize(
    ("arguments", "named", "message"),
    [
        ((TWO, 4, 1), {}, "n_states"),
        ((TWO.transition, 4, 2), {}, "truth must be an HMM"),
        ((TWO, 4, 2, "auto"), {}, "transition_prior"),
        ((TWO, 4, 2), {"topology": "left-to-right"}, "forbids"),
        ((TWO, 4, 2), {"n": 1e6}, "smallest and a largest"),
        ((TWO, 4, 2), {"n": (1e6, 2e6)}, "ten times"),
        ((TWO, 13, 2), {}, "limit for exact Bayes"),
        ((TWO, 4, 11), {}, "limit for exact Bayes"),
    ],
)
def test_what_it_cannot_estimate_is_named(arguments, named, message):
    with pytest.raises(ValueError, match=message):
        learning_coefficient(*arguments, **named)


def test_the_scores_of_one_sequence_are_d0_uncorrelated_numbers_of_unit_variance():
    axes = _score_axes(Counts(TWO.start, TWO.transition, TWO.emission), 4)
    p = TWO.expected_counts(1, 4).counts
    assert_allclose(axes @ p, 0, atol=1e-12)
    assert_allclose(axes * p @ axes.T, np.eye(4), atol=1e-12)


def test_one_state_of_two_channels_has_half_of_its_three_parameters():
    data = Sequences.from_channels({"coin": "hhtht", "die": "abcab"})
    found = learning_coefficient(VBHMM(1).fit(data).hmm_, 2, 1, n=(1e3, 1e6), n_particles=64)
    assert abs(found.value - 1.5) < 3 * found.standard_error < 0.2
